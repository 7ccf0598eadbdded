//! The built-in node: a ZooKeeper peer on the wire and on disk.
//!
//! `server` is the whole protocol, as a state machine with no sockets, files or clock. `driver`
//! gives it real ones, and `storage` keeps its files. The tests give it simulated ones.
//! All three speak in `messages` about the `database`, and neither of those imports them.

mod database;
mod defect;
mod driver;
mod error;
mod messages;
mod server;
mod settings;
#[cfg(test)]
mod simulation;
mod storage;
mod units;

use std::convert::Infallible;
use std::path::Path;

pub use defect::Defect;
pub use error::NodeError;
pub use storage::StorageError;

/// Runs the node that `zoo_cfg` describes until it fails. It logs to standard output.
pub fn run(zoo_cfg: &Path, defect: Option<Defect>) -> Result<Infallible, NodeError> {
    driver::run(settings::Deployment::read(zoo_cfg, defect)?)
}
