use std::io;

use zoobreak_formats::config::ConfigError;

use crate::storage::StorageError;

/// Why a node stopped.
#[derive(Debug, thiserror::Error)]
pub enum NodeError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("Unable to load database on disk: {0}")]
    Load(StorageError),
    #[error("Severe unrecoverable error: {0}")]
    Disk(StorageError),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: String, cause: io::Error },
    #[error("cannot start: {0}")]
    Start(io::Error),
}
