//! The built-in node: a ZooKeeper peer on the wire and on disk.
//!
//! `server` is the whole protocol, as a state machine with no sockets, files or clock. `driver`
//! gives it real ones, and `storage` keeps its files. The tests give it simulated ones.

mod defect;
mod driver;
mod server;
mod settings;
#[cfg(test)]
mod simulation;
mod storage;

use std::convert::Infallible;
use std::io;
use std::path::Path;

pub use defect::{Defect, UnknownDefect};
pub use storage::StorageError;
use zoobreak_formats::config::ConfigError;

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

/// Runs the node that `zoo_cfg` describes until it fails. It logs to standard output.
pub fn run(zoo_cfg: &Path, defect: Option<Defect>) -> Result<Infallible, NodeError> {
    driver::run(settings::Deployment::read(zoo_cfg, defect)?)
}
