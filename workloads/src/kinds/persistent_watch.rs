//! Each session keeps one persistent watch, and all change the znodes under them.

use zoobreak_history::{CreateMode, Extension, SessionId};

use crate::ask::Ask;
use crate::worker::{Answer, Worker};
use crate::{ROOT, Stopped};

pub(super) async fn round(
    worker: &mut Worker,
    watching: &mut Option<SessionId>,
) -> Result<(), Stopped> {
    let top = format!("{ROOT}/persistent-watch");
    let session = worker.client.session().await?;
    if *watching != Some(session) {
        // One a session, since the events of watches that overlap cannot be told apart.
        let recursive = worker.rank.is_multiple_of(2);
        let path = match recursive {
            true => top.clone(),
            false => format!("{top}/{}", worker.rank % worker.load.keys),
        };
        let add = Ask::about(&path, Extension::AddWatch { recursive });
        *watching = worker
            .call_in(session, add)
            .await?
            .is_got()
            .then_some(session);
    }
    let (key, value) = (format!("{top}/{}", worker.any_key()), worker.unique_value());
    match worker.client.below(4) {
        0 => _ = worker.get(&key, false).await?,
        1 => {
            // A name is used once, so that the check can tell which write an event is for.
            let child = format!("{key}/{value}");
            if let Some(child) = worker.create(&child, value, CreateMode::Persistent).await? {
                worker.delete(&child).await?;
            }
        }
        _ => match worker.set(&key, value, None).await? {
            Answer::Got(_) => worker.note_evidence(worker.load.kind, watching.is_some()),
            Answer::Missing => worker.client.ensure(&key).await?,
            Answer::Other => {}
        },
    }
    Ok(())
}
