//! Creates znodes, each of which must be there at the end.

use zoobreak_faults::WorkloadKind;
use zoobreak_history::{CreateMode, paths};

use crate::Stopped;
use crate::worker::Worker;

/// Per parent, so that no listing is huge.
const BUCKET: i64 = 10_000;

pub(super) async fn round(worker: &mut Worker) -> Result<(), Stopped> {
    let value = worker.unique_value();
    let path = format!("{}/{}/{value}", paths::SET, value / BUCKET);
    let created = worker.create(&path, value, CreateMode::Persistent).await?;
    worker.note_evidence(WorkloadKind::Set, created.is_some());
    Ok(())
}
