//! Sets every kind of watch, and makes the changes that fire them.

use rand::seq::IndexedRandom;
use zoobreak_faults::WorkloadKind;
use zoobreak_history::{CreateMode, Outcome, Request};

use crate::worker::{Answer, Worker};
use crate::{ROOT, Stopped};

pub(super) async fn round(worker: &mut Worker) -> Result<(), Stopped> {
    let path = format!("{ROOT}/watch/{}", worker.any_key());
    let flags = format!("{ROOT}/watch/flags");
    let value = worker.unique_value();
    match worker.client.below(8) {
        0..4 => {
            let watched = worker.get(&path, true).await?;
            worker.note_evidence(WorkloadKind::Watch, watched.is_got());
        }
        4 | 5 => {
            if let Answer::Missing = worker.set(&path, value, None).await? {
                worker.client.ensure(&path).await?;
            }
        }
        6 => {
            let raised = worker.list(&flags, true).await?;
            if let Some(flag) = raised.choose(&mut worker.client.rng) {
                worker.get(flag, true).await?;
            }
        }
        _ => {
            // A name is used once, so that the checks can tell which delete an event is for.
            let flag = format!("{flags}/{value}");
            let awaited = Request::Exists {
                path: flag.as_str().into(),
                watch: true,
            };
            let outcome = worker.call(awaited.clone()).await?;
            worker.note_evidence(
                WorkloadKind::Watch,
                !matches!(outcome, Outcome::Unknown { .. }),
            );
            if worker
                .create(&flag, value, CreateMode::Persistent)
                .await?
                .is_some()
            {
                worker.call(awaited).await?;
                worker.delete(&flag).await?;
            }
        }
    }
    Ok(())
}
