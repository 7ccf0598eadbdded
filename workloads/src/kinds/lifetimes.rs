//! Creates container and TTL znodes, keeps them alive for a while, and looks until they are gone.

use std::time::Duration;

use tokio::time::Instant;
use zoobreak_history::{CreateMode, Extension, Request, paths};

use crate::ask::Ask;
use crate::worker::{Answer, Worker};
use crate::{Load, Stopped};

const TTL_MS: u32 = 1000;
/// At each znode. With fewer, one could go too soon and not be seen missing in time.
const LOOKS_A_SECOND: u32 = 4;
/// Then a znode that stays is left to the final reads.
const LOOK_AT_MOST: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct ExpiringZnodes {
    living: Vec<ExpiringZnode>,
    container_went: bool,
    ttl_went: bool,
}

struct ExpiringZnode {
    /// A name is used once.
    path: Box<str>,
    is_container: bool,
    /// The next is last.
    steps: Vec<Step>,
    last_step: Instant,
}

#[derive(Clone, Copy)]
enum Step {
    Refresh,
    AddChild,
    RemoveChild,
}

impl Step {
    /// A child stays for longer than a TTL.
    fn delay(self) -> Duration {
        let ms = match self {
            Self::Refresh | Self::AddChild => TTL_MS / 3,
            Self::RemoveChild => TTL_MS,
        };
        Duration::from_millis(ms.into())
    }
}

pub(super) async fn round(
    worker: &mut Worker,
    expiring: &mut ExpiringZnodes,
) -> Result<(), Stopped> {
    let living = &mut expiring.living;
    living.retain(|znode| !znode.steps.is_empty() || znode.last_step.elapsed() < LOOK_AT_MOST);
    // At a low rate, a step that waited for its znode's turn would come after the TTL.
    for znode in living.iter_mut() {
        let is_due = |step: &mut Step| znode.last_step.elapsed() >= step.delay();
        if let Some(step) = znode.steps.pop_if(is_due) {
            return take(worker, znode, step).await;
        }
    }
    let Load {
        keys,
        rate,
        clients,
        ..
    } = worker.load;
    let most = match rate {
        0 => keys,
        _ => keys.min(1 + rate / clients / LOOKS_A_SECOND),
    };
    let index = worker.client.below(most) as usize;
    let Some(znode) = living.get(index) else {
        living.extend(create(worker).await?);
        return Ok(());
    };
    let (path, watch) = (znode.path.clone(), false);
    let outcome = worker.call(Request::Exists { path, watch }).await?;
    if let Answer::Missing = Answer::of(outcome, Some) {
        match living.swap_remove(index).is_container {
            true => expiring.container_went = true,
            false => expiring.ttl_went = true,
        }
        worker.note_evidence(
            worker.load.kind,
            expiring.container_went && expiring.ttl_went,
        );
    }
    Ok(())
}

async fn create(worker: &mut Worker) -> Result<Option<ExpiringZnode>, Stopped> {
    use Step::*;
    let ttl = Extension::Ttl { ms: TTL_MS };
    let (extension, steps) = match worker.client.below(5) {
        0 | 1 => (Extension::Container, vec![RemoveChild, AddChild]),
        2 => (ttl, vec![RemoveChild, AddChild]),
        3 => (ttl, vec![Refresh, Refresh]),
        _ => (ttl, Vec::new()),
    };
    let value = worker.unique_value();
    let request = Request::Create {
        path: format!("{}/{value}", paths::MORTALS).into(),
        value,
        mode: CreateMode::Persistent,
    };
    let created = worker.create_by(Ask::new(request, extension)).await?;
    Ok(created.map(|path| ExpiringZnode {
        path,
        is_container: extension == Extension::Container,
        steps,
        last_step: Instant::now(),
    }))
}

async fn take(worker: &mut Worker, znode: &mut ExpiringZnode, step: Step) -> Result<(), Stopped> {
    let (child, value) = (format!("{}/child", znode.path), worker.unique_value());
    match step {
        Step::Refresh => _ = worker.set(&znode.path, value, None).await?,
        // `Worker::create` would make a parent that has gone anew.
        Step::AddChild => {
            let (path, mode) = (child.into(), CreateMode::Persistent);
            worker.call(Request::Create { path, value, mode }).await?;
        }
        Step::RemoveChild => {
            if let Answer::Other = worker.delete(&child).await? {
                znode.steps.push(step);
            }
        }
    }
    znode.last_step = Instant::now();
    Ok(())
}
