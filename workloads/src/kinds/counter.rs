//! Reads a counter, and writes one more if nobody else has in between.

use zoobreak_faults::WorkloadKind;
use zoobreak_history::paths;

use crate::Stopped;
use crate::worker::{Answer, Worker};

pub(super) async fn round(worker: &mut Worker) -> Result<(), Stopped> {
    let path = format!("{}/{}", paths::COUNTERS, worker.any_key());
    match worker.get(&path, false).await? {
        Answer::Got((count, stat)) => {
            let set = worker.set(&path, count + 1, Some(stat.version)).await?;
            worker.note_evidence(WorkloadKind::Counter, set.is_got());
        }
        Answer::Missing => worker.client.ensure_holding(&path, Some(0)).await?,
        Answer::Other => {}
    }
    Ok(())
}
