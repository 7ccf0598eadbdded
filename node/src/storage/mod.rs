//! ZooKeeper's files. Whatever an operation changes is synced before it counts as done.

mod error;
mod files;
mod log;
mod recovery;
#[cfg(test)]
mod tests;

pub use error::StorageError;
use zoobreak_formats::data_dir::{ACCEPTED_EPOCH, CURRENT_EPOCH};
use zoobreak_formats::data_folder::DataFolder;

use crate::database::{Epochs, Image};
use crate::defect::Defect;
use crate::messages::DiskOp;
use crate::settings::StorageSettings;
use error::{At, Result};
use log::Log;

#[derive(Debug)]
pub(crate) struct Storage {
    settings: StorageSettings,
    log: Log,
}

impl Storage {
    pub(crate) fn open(settings: StorageSettings) -> Result<(Self, Epochs, Image)> {
        let (epochs, image) = recovery::recover(&settings)?;
        let log = Log::new(settings.clone());
        Ok((Self { settings, log }, epochs, image))
    }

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
                files::write_snapshot(folder, zxid, &snapshot)?;
                self.log.roll();
            }
            DiskOp::Install(zxid, snapshot) => {
                files::write_snapshot(folder, zxid, &snapshot)?;
                self.discard_after(zxid)?;
            }
            DiskOp::AcceptEpoch(epoch) if self.settings.defect == Some(Defect::EpochInPlace) => {
                files::overwrite(&folder.join(ACCEPTED_EPOCH), epoch.to_string().as_bytes())?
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

    fn rewind(&mut self, zxid: i64) -> Result<Option<Image>> {
        let image =
            recovery::read_image(&self.settings, zxid)?.filter(|image| image.last_zxid() == zxid);
        if image.is_some() {
            self.discard_after(zxid)?;
        }
        Ok(image)
    }

    /// The log goes first, so that a crash leaves a prefix of the old history.
    fn discard_after(&mut self, zxid: i64) -> Result<()> {
        self.log.truncate(zxid)?;
        let folder = &self.settings.snapshot_dir;
        let snapshots = DataFolder::at(folder).at(folder)?.snapshots;
        snapshots
            .iter()
            .rev()
            .take_while(|file| file.zxid > zxid)
            .try_for_each(|file| files::remove(&file.path))
    }
}
