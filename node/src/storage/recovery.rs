//! Reading a data folder at start-up.
//!
//! What is read here may have been written just before a kill and never synced, so it is synced now.

use std::fs;
use std::path::Path;

use zoobreak_formats::data_dir::{self, ACCEPTED_EPOCH, CURRENT_EPOCH};
use zoobreak_formats::data_folder::DataFolder;
use zoobreak_formats::zxid;

use super::error::{At, Result};
use super::files;
use crate::database::{Entry, Epochs, Image, fresh_snapshot};
use crate::defect::Defect;
use crate::settings::StorageSettings;

pub(super) fn recover(settings: &StorageSettings) -> Result<(Epochs, Image)> {
    let (snapshot_dir, log_dir) = (&settings.snapshot_dir, &settings.log_dir);
    for folder in [snapshot_dir, log_dir] {
        fs::create_dir_all(folder).at(folder)?;
        files::sync(folder)?;
        files::sync_parent(folder)?;
    }
    remove_empty_logs(log_dir)?;
    let image = match read_image(settings, i64::MAX)? {
        Some(image) => image,
        None => start_afresh(snapshot_dir, log_dir)?,
    };
    let current = snapshot_dir.join(CURRENT_EPOCH);
    if settings.defect == Some(Defect::AdoptStagedEpoch)
        && let Ok(Some(_)) = data_dir::read_number(&files::staged(&current))
    {
        files::publish(&current)?;
    }
    Ok((read_epochs(snapshot_dir, image.last_zxid())?, image))
}

/// A log with no whole record has a name that promises a zxid which the node does not hold.
fn remove_empty_logs(folder: &Path) -> Result<()> {
    let files = DataFolder::at(folder).at(folder)?;
    for log in &files.logs {
        if files.records(log).at(&log.path)?.next().is_none() {
            files::remove(&log.path)?;
        }
    }
    Ok(())
}

fn start_afresh(snapshot_dir: &Path, log_dir: &Path) -> Result<Image> {
    if !DataFolder::at(snapshot_dir)
        .at(snapshot_dir)?
        .snapshots
        .is_empty()
    {
        return Err("No valid snapshots found").at(snapshot_dir);
    }
    if !DataFolder::at(log_dir).at(log_dir)?.logs.is_empty() {
        return Err("No snapshot found, but there are log entries").at(snapshot_dir);
    }
    let image = Image::of_snapshot(0, fresh_snapshot());
    files::write_snapshot(snapshot_dir, 0, &image.snapshot)?;
    Ok(image)
}

/// The newest valid snapshot and the log after it, both no later than `limit`.
pub(super) fn read_image(settings: &StorageSettings, limit: i64) -> Result<Option<Image>> {
    let (snapshot_dir, log_dir) = (&settings.snapshot_dir, &settings.log_dir);
    let mut folder = DataFolder::at(snapshot_dir).at(snapshot_dir)?;
    folder.logs = DataFolder::at(log_dir).at(log_dir)?.logs;
    folder.snapshots.retain(|file| file.zxid <= limit);
    let Some((file, snapshot)) = folder.snapshot() else {
        return Ok(None);
    };
    let logs = folder
        .logs_after(file.zxid)
        .iter()
        .filter(|_| settings.sync_log);
    logs.chain([file])
        .try_for_each(|it| files::sync(&it.path))?;
    let (mut image, mut entries) = (Image::of_snapshot(file.zxid, snapshot), Vec::new());
    folder
        .replay(file.zxid, limit, |record| {
            entries.push(Entry::parse(&record.txn))
        })
        .at(log_dir)?;
    for entry in entries {
        image.log.push(entry.at(log_dir)?);
    }
    Ok(Some(image))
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
