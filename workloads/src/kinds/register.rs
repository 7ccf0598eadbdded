//! Reads, writes and versioned writes of unique values, on a few znodes.

use std::collections::HashMap;

use zoobreak_faults::WorkloadKind;
use zoobreak_history::{Request, paths};

use crate::Stopped;
use crate::worker::{Answer, Worker};

/// The last version that the client saw of each key.
pub(super) type Versions = HashMap<u32, i32>;

pub(super) async fn round(worker: &mut Worker, versions: &mut Versions) -> Result<(), Stopped> {
    let key = worker.any_key();
    let path = format!("{}/{key}", paths::REGISTERS);
    let (value, version) = (worker.unique_value(), versions.entry(key).or_default());
    let answer = match worker.client.below(20) {
        0..8 => worker.set(&path, value, None).await?,
        8..12 => worker.set(&path, value, Some(*version)).await?,
        read => {
            if read == 12 {
                let path = path.as_str().into();
                worker.call(Request::Sync { path }).await?;
            }
            let read = worker.get(&path, false).await?;
            worker.note_evidence(WorkloadKind::Register, read.is_got());
            read.map(|(_, stat)| stat)
        }
    };
    match answer {
        Answer::Got(stat) => *version = stat.version,
        Answer::Missing => worker.client.ensure(&path).await?,
        Answer::Other => {}
    }
    Ok(())
}
