//! Owners create znodes with ACLs and change those, and one stranger tries to get in.

use rand::seq::IndexedRandom;
use zoobreak_history::{CreateMode, Extension, Request, paths};

use crate::Stopped;
use crate::ask::Ask;
use crate::identity::Identity;
use crate::worker::{Answer, Worker};

/// A server counts the znodes that share an ACL, so some do.
const SHARED_ACLS: u32 = 4;

/// The znodes that the client has created and not deleted. A name is used once.
pub(super) type Owned = Vec<Box<str>>;

/// The stranger is the last client, which roams and so tries every server.
pub(super) fn identity(rank: u32, clients: u32) -> Identity {
    match rank > 0 && rank + 1 == clients {
        true => Identity::Stranger,
        false => Identity::Owner,
    }
}

pub(super) async fn round(worker: &mut Worker, owned: &mut Owned) -> Result<(), Stopped> {
    if worker.client.identity == Some(Identity::Stranger) {
        return intrude(worker).await;
    }
    if owned.len() < worker.load.keys as usize {
        if let Some(path) = worker
            .create_by(new_znode("", worker.unique_value()))
            .await?
        {
            worker.set(&path, worker.unique_value(), None).await?;
            read_acl(worker, &path).await?;
            owned.push(path);
        }
        return Ok(());
    }
    let index = worker.any_key() as usize;
    let path = &owned[index];
    match worker.client.below(8) {
        0 => _ = worker.get(path, false).await?,
        1 => _ = worker.set(path, worker.unique_value(), None).await?,
        2 | 5 => _ = worker.delete(&owned.swap_remove(index)).await?,
        choice @ (3 | 4) => {
            let number = match choice {
                3 => worker.unique_value(),
                _ => -i64::from(worker.client.below(SHARED_ACLS)),
            };
            worker
                .call(Ask::about(path, Extension::SetAcl(number)))
                .await?;
        }
        _ => read_acl(worker, path).await?,
    }
    Ok(())
}

pub(crate) fn new_znode(prefix: &str, value: i64) -> Ask {
    let request = Request::Create {
        path: format!("{}/{prefix}{value}", paths::PROTECTED).into(),
        value,
        mode: CreateMode::Persistent,
    };
    Ask::new(request, Extension::WithAcl(value))
}

async fn read_acl(worker: &mut Worker, path: &str) -> Result<(), Stopped> {
    let outcome = worker.call(Ask::about(path, Extension::GetAcl)).await?;
    worker.note_evidence(worker.load.kind, Answer::of(outcome, Some).is_got());
    Ok(())
}

async fn intrude(worker: &mut Worker) -> Result<(), Stopped> {
    let znodes = worker.list(paths::PROTECTED, false).await?;
    let chosen = Vec::from_iter(znodes.choose_multiple(&mut worker.client.rng, 8));
    for path in chosen {
        let path = path.as_str().into();
        let request = match worker.client.below(4) {
            0 => Request::Set {
                path,
                value: worker.unique_value(),
                version: None,
            },
            _ => Request::Get { path, watch: false },
        };
        worker
            .call(Ask::new(request, Extension::AsStranger))
            .await?;
    }
    Ok(())
}
