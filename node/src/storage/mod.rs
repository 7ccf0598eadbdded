//! ZooKeeper's files. Whatever an operation changes is synced before it counts as done.

mod files;
mod log;
mod recovery;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use log::Log;
use zoobreak_formats::data_dir::{self, ACCEPTED_EPOCH, CURRENT_EPOCH};
use zoobreak_formats::snapshot::Snapshot;

use crate::server::{DiskOp, Image};

#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", path.display())]
pub struct StorageError {
    path: PathBuf,
    reason: String,
}

type Result<T> = std::result::Result<T, StorageError>;

/// Adds the file's name to an error.
trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: ToString> At<T> for std::result::Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| StorageError {
            path: path.to_owned(),
            reason: cause.to_string(),
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct StorageSettings {
    /// Also holds the epoch files.
    pub(crate) snapshot_dir: PathBuf,
    pub(crate) log_dir: PathBuf,
    pub(crate) sync_log: bool,
    /// Log files grow by this many bytes at a time.
    pub(crate) preallocation: u64,
}

#[derive(Debug)]
pub(crate) struct Storage {
    settings: StorageSettings,
    log: Log,
}

impl Storage {
    /// Appends take effect at the next [`Storage::flush`]; the rest at once, after those before.
    ///
    /// Gives the new image if `op` is a rewind that succeeded.
    pub(crate) fn perform(&mut self, op: DiskOp) -> Result<Option<Image>> {
        if !matches!(op, DiskOp::Append(_)) {
            self.flush()?;
        }
        let folder = &self.settings.snapshot_dir;
        match op {
            DiskOp::Append(entry) => self.log.append(&entry)?,
            DiskOp::Truncate(last_kept) => self.log.truncate(last_kept)?,
            DiskOp::Rewind(zxid) => return self.rewind(zxid),
            DiskOp::Checkpoint(zxid, snapshot) => {
                self.write_snapshot(zxid, &snapshot)?;
                self.log.roll();
            }
            DiskOp::Install(zxid, snapshot) => {
                self.write_snapshot(zxid, &snapshot)?;
                self.discard_after(zxid)?;
            }
            DiskOp::AcceptEpoch(epoch) => {
                files::replace(&folder.join(ACCEPTED_EPOCH), epoch.to_string().as_bytes())?
            }
            DiskOp::StageEpoch(epoch) => {
                files::stage(&folder.join(CURRENT_EPOCH), epoch.to_string().as_bytes())?;
                files::sync(folder)?;
            }
            DiskOp::EnterEpoch => files::publish(&folder.join(CURRENT_EPOCH))?,
        }
        Ok(None)
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        self.log.flush()
    }

    fn write_snapshot(&self, zxid: i64, snapshot: &Snapshot) -> Result<()> {
        let path = self
            .settings
            .snapshot_dir
            .join(data_dir::snapshot_name(zxid));
        files::replace(&path, &snapshot.to_file_bytes())
    }

    fn rewind(&mut self, zxid: i64) -> Result<Option<Image>> {
        let image = self
            .read_image(zxid)?
            .filter(|image| image.last_zxid() == zxid);
        if image.is_some() {
            self.discard_after(zxid)?;
        }
        Ok(image)
    }

    /// The log goes first, so that a crash leaves a prefix of the old history.
    fn discard_after(&mut self, zxid: i64) -> Result<()> {
        self.log.truncate(zxid)?;
        let folder = &self.settings.snapshot_dir;
        let snapshots = data_dir::snapshots(folder).at(folder)?;
        snapshots
            .iter()
            .rev()
            .take_while(|file| file.zxid > zxid)
            .try_for_each(|file| files::remove(&file.path))
    }
}
