//! The user's own snapshots and logs, which every node starts from a copy of.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use zoobreak_faults::Scenario;
use zoobreak_formats::data_dir::{self, VERSION_FOLDER};

use super::Settings;
use crate::Error;

/// Epoch files are left out: those of a running server may be older than its log, and ZooKeeper
/// makes missing ones from the last zxid.
pub(crate) fn given_files(settings: &Settings) -> Result<Vec<PathBuf>, Error> {
    let Some(folders) = settings.get(Scenario::START_FROM) else {
        return Ok(Vec::new());
    };
    let (mut snapshots, mut logs) = (Vec::new(), Vec::new());
    for folder in folders.split(',').map(|folder| Path::new(folder.trim())) {
        let inner = Some(folder.join(VERSION_FOLDER)).filter(|inner| inner.is_dir());
        let files = inner.as_deref().unwrap_or(folder);
        let unreadable =
            |why| Error::Input(format!("cannot start from {}: {why}", files.display()));
        snapshots.extend(data_dir::snapshots(files).map_err(unreadable)?);
        logs.extend(data_dir::logs(files).map_err(unreadable)?);
    }
    if snapshots.is_empty() {
        return Err(Error::Input(format!(
            "cannot start from {folders}: there is no snapshot. Give the dataDir, and after a comma the dataLogDir if that is another"
        )));
    }
    let check = |file: data_dir::DataFile| match File::open(&file.path) {
        Ok(_) => Ok(file.path),
        Err(why) => Err(Error::Input(format!(
            "cannot read {}: {why}",
            file.path.display()
        ))),
    };
    snapshots.into_iter().chain(logs).map(check).collect()
}

/// The copies are the node's to change, whatever the originals allow.
pub(crate) fn copy_files(files: &[PathBuf], folder: &Path) -> io::Result<()> {
    for file in files {
        fs::create_dir_all(folder)?;
        let copy = folder.join(file.file_name().unwrap_or_default());
        io::copy(&mut File::open(file)?, &mut File::create(copy)?)?;
    }
    Ok(())
}
