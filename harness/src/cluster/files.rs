//! Where a node keeps its data.

use std::io;
use std::path::{Path, PathBuf};

use zoobreak_faults::DiskKind;
use zoobreak_formats::data_dir::VERSION_FOLDER;
use zoobreak_formats::data_folder::DataFolder;

/// Its `version-2` folders.
#[derive(Clone)]
pub(crate) struct Files {
    /// With the snapshots and the epochs.
    pub data: PathBuf,
    /// The same, unless it has a dataLogDir.
    logs: PathBuf,
}

impl Files {
    pub(crate) fn new([data, logs]: &[PathBuf; 2], has_log_disk: bool) -> Self {
        let logs = if has_log_disk { logs } else { data };
        let [data, logs] = [data, logs].map(|dir| dir.join(VERSION_FOLDER));
        Self { data, logs }
    }

    /// Where a file of this name belongs.
    pub(crate) fn path_of(&self, name: impl AsRef<Path>) -> PathBuf {
        match DiskKind::of(&name) {
            DiskKind::Data => self.data.join(name),
            DiskKind::Log => self.logs.join(name),
        }
    }

    pub(crate) fn all(&self) -> Vec<PathBuf> {
        let mut all = vec![self.data.clone(), self.logs.clone()];
        all.dedup();
        all
    }

    pub(crate) fn existing(&self) -> Vec<PathBuf> {
        self.all().into_iter().filter(|it| it.exists()).collect()
    }

    pub(crate) fn list(&self) -> io::Result<DataFolder<'static>> {
        DataFolder::of_server(&self.existing()).map_err(io::Error::other)
    }
}
