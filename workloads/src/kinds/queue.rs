//! The queue recipe: producers create sequential znodes, and consumers delete the lowest.

use zoobreak_faults::WorkloadKind;
use zoobreak_history::{CreateMode, paths};

use crate::Stopped;
use crate::worker::{Answer, Worker};

/// Producers hold back at about this length, which keeps listings short.
const FULL: u32 = 16;

pub(super) async fn round(worker: &mut Worker) -> Result<(), Stopped> {
    let items = worker.list(paths::QUEUE, false).await?;
    if items.len() <= worker.client.below(FULL) as usize {
        let (path, value) = (format!("{}/item-", paths::QUEUE), worker.unique_value());
        let item = worker.create(&path, value, CreateMode::Sequential).await?;
        worker.note_evidence(WorkloadKind::Queue, item.is_some());
        return Ok(());
    }
    // An item is passed over only if another consumer has it.
    for item in &items {
        let taken = match worker.get(item, false).await? {
            Answer::Got(_) => worker.delete(item).await?,
            other => other.map(drop),
        };
        if !matches!(taken, Answer::Missing) {
            break;
        }
    }
    Ok(())
}
