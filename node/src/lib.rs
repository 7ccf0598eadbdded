//! The built-in node: a ZooKeeper peer on the wire and on disk.
//!
//! `server` is the whole protocol, as a state machine with no sockets, files or clock. `driver`
//! gives it real ones, and `storage` keeps its files. The tests give it simulated ones.
//! All three speak in `messages` about the `database`, and neither of those imports them.
//!
//! It differs from ZooKeeper 3.8.0 on purpose, to be sound where that is not:
//!
//! - At NEWLEADER it syncs the history, then the epoch, and only then acknowledges.
//! - Its snapshots hold only committed writes, and a TRUNC removes later ones.
//! - It refuses to start on a log with a gap, and any disk error ends it.
//! - A leader makes way for a learner with a higher accepted epoch, after 2 × (initLimit + syncLimit)
//!   or 200 tries.
//! - It answers a worse vote of the same round with the better one.
//! - A session resumes only once the proposals then open have committed.
//!
//! A learner beyond `commitLogCount` always gets a SNAP, and it writes no digests.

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
