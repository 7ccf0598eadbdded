//! Draws ids from sequential znodes. Most are deleted, which must not free their numbers.

use zoobreak_faults::WorkloadKind;
use zoobreak_history::CreateMode;

use crate::worker::Worker;
use crate::{ROOT, Stopped};

pub(super) async fn round(worker: &mut Worker) -> Result<(), Stopped> {
    let path = format!("{ROOT}/ids/{}/id-", worker.any_key());
    let value = worker.unique_value();
    let id = worker.create(&path, value, CreateMode::Sequential).await?;
    worker.note_evidence(WorkloadKind::UniqueIds, id.is_some());
    if let Some(id) = id
        && worker.client.below(10) > 0
    {
        worker.delete(&id).await?;
    }
    Ok(())
}
