use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", path.display())]
pub struct StorageError {
    path: PathBuf,
    pub(super) reason: String,
}

pub(super) type Result<T> = std::result::Result<T, StorageError>;

/// Adds the file's name to an error.
pub(super) trait At<T> {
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
