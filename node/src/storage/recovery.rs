//! Reading a data folder at start-up.
//!
//! What is read here may have been written just before a kill and never synced, so it is synced now.

use std::fs;
use std::path::Path;

use zoobreak_formats::data_dir::{self, ACCEPTED_EPOCH, CURRENT_EPOCH};
use zoobreak_formats::snapshot::{Snapshot, SnapshotError};
use zoobreak_formats::txn_log::{LogError, LogReader};
use zoobreak_formats::zxid;

use super::{At, Log, Result, Storage, StorageSettings, files};
use crate::server::{Entry, Epochs, Image, fresh_snapshot};

impl Storage {
    pub(crate) fn open(settings: StorageSettings) -> Result<(Self, Epochs, Image)> {
        for folder in [&settings.snapshot_dir, &settings.log_dir] {
            fs::create_dir_all(folder).at(folder)?;
            files::sync(folder)?;
            files::sync_parent(folder)?;
        }
        let storage = Self {
            log: Log::new(settings.clone()),
            settings,
        };
        storage.remove_empty_logs()?;
        let image = match storage.read_image(i64::MAX)? {
            Some(image) => image,
            None => storage.start_afresh()?,
        };
        let epochs = read_epochs(&storage.settings.snapshot_dir, image.last_zxid())?;
        Ok((storage, epochs, image))
    }

    /// A log with no whole record has a name that promises a zxid which the node does not hold.
    fn remove_empty_logs(&self) -> Result<()> {
        let folder = &self.settings.log_dir;
        for log in data_dir::logs(folder).at(folder)? {
            if let None | Some(Err(LogError::Torn { .. })) =
                LogReader::open(&log.path).at(&log.path)?.next()
            {
                files::remove(&log.path)?;
            }
        }
        Ok(())
    }

    fn start_afresh(&self) -> Result<Image> {
        let StorageSettings {
            snapshot_dir,
            log_dir,
            ..
        } = &self.settings;
        if !data_dir::snapshots(snapshot_dir)
            .at(snapshot_dir)?
            .is_empty()
        {
            return Err("No valid snapshots found").at(snapshot_dir);
        }
        if !data_dir::logs(log_dir).at(log_dir)?.is_empty() {
            return Err("No snapshot found, but there are log entries").at(snapshot_dir);
        }
        let image = Image {
            zxid: 0,
            snapshot: fresh_snapshot(),
            log: Vec::new(),
        };
        self.write_snapshot(0, &image.snapshot)?;
        Ok(image)
    }

    /// The newest valid snapshot and the log after it, both no later than `limit`.
    pub(super) fn read_image(&self, limit: i64) -> Result<Option<Image>> {
        let folder = &self.settings.snapshot_dir;
        for file in data_dir::snapshots(folder)
            .at(folder)?
            .iter()
            .rev()
            .filter(|file| file.zxid <= limit)
        {
            let snapshot = match Snapshot::read_file(&file.path) {
                Err(SnapshotError::Invalid(_)) => continue,
                snapshot => snapshot.at(&file.path)?,
            };
            files::sync(&file.path)?;
            let mut image = Image {
                zxid: file.zxid,
                snapshot,
                log: Vec::new(),
            };
            self.read_logs(&mut image, limit)?;
            return Ok(Some(image));
        }
        Ok(None)
    }

    fn read_logs(&self, image: &mut Image, limit: i64) -> Result<()> {
        let folder = &self.settings.log_dir;
        let logs = data_dir::logs(folder).at(folder)?;
        let first = logs
            .iter()
            .rposition(|log| log.zxid <= image.zxid)
            .unwrap_or(0);
        for log in &logs[first..] {
            if self.settings.sync_log {
                files::sync(&log.path)?;
            }
            for record in LogReader::open(&log.path).at(&log.path)? {
                let record = match record {
                    Err(LogError::Torn { .. }) => break,
                    record => record.at(&log.path)?,
                };
                let (last, next) = (image.last_zxid(), record.header.zxid);
                if next <= last || next > limit {
                    continue;
                }
                if next != last + 1 && zxid::counter(next) != 1 {
                    return Err(format!("the log has a gap between {last:#x} and {next:#x}"))
                        .at(&log.path);
                }
                image.log.push(Entry::parse(&record.txn).at(&log.path)?);
            }
        }
        Ok(())
    }
}

fn read_epochs(folder: &Path, last_zxid: i64) -> Result<Epochs> {
    let read = |name| {
        let path = folder.join(name);
        if let Some(epoch) = data_dir::read_number(&path).at(&path)? {
            return files::sync(&path).map(|()| epoch);
        }
        let epoch = zxid::epoch(last_zxid);
        files::replace(&path, epoch.to_string().as_bytes()).map(|()| epoch)
    };
    let (current, accepted) = (read(CURRENT_EPOCH)?, read(ACCEPTED_EPOCH)?);
    // History is stored before the epoch, so it is lawfully ahead if a synchronisation was cut short.
    let interrupted = files::staged(&folder.join(CURRENT_EPOCH)).exists();
    if zxid::epoch(last_zxid) > if interrupted { accepted } else { current } {
        return Err(format!(
            "The current epoch, {current:x}, is older than the last zxid, {last_zxid}"
        ))
        .at(folder);
    }
    if accepted < current {
        return Err(format!(
            "The accepted epoch, {accepted:x} is less than the current epoch, {current:x}"
        ))
        .at(folder);
    }
    Ok(Epochs { accepted, current })
}
