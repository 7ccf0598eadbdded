//! The workloads. Each is a round of a few operations, which every client repeats.

pub(crate) mod acl;
mod counter;
mod lifetimes;
mod lock;
mod model;
mod multi;
mod persistent_watch;
mod queue;
mod register;
mod set;
mod unique_ids;
mod watch;

use zoobreak_faults::WorkloadKind;
use zoobreak_history::SessionId;

use crate::worker::Worker;
use crate::{Client, Stopped};

/// What a client keeps from round to round.
#[derive(Default)]
pub(crate) struct Memory {
    versions: register::Versions,
    member: lock::Member,
    rounds: usize,
    owned: acl::Owned,
    expiring: lifetimes::ExpiringZnodes,
    /// The session that has its persistent watch.
    watching: Option<SessionId>,
    subtree: Option<model::Subtree>,
}

/// Before the client first connects.
pub(crate) fn equip(kind: WorkloadKind, client: &mut Client, rank: u32, clients: u32) {
    client.identity = (kind == WorkloadKind::Acl).then(|| acl::identity(rank, clients));
    client.accepts_read_only = kind == WorkloadKind::ReadOnly;
}

pub(crate) async fn round(
    kind: WorkloadKind,
    worker: &mut Worker,
    memory: &mut Memory,
) -> Result<(), Stopped> {
    use WorkloadKind::*;
    match kind {
        Register | ReadOnly => register::round(worker, &mut memory.versions).await,
        Set => set::round(worker).await,
        Counter => counter::round(worker).await,
        Queue => queue::round(worker).await,
        UniqueIds => unique_ids::round(worker).await,
        Multi => multi::round(worker).await,
        Lock => lock::round(worker, &mut memory.member).await,
        Watch => watch::round(worker).await,
        Mixed => {
            memory.rounds += 1;
            let turn = (memory.rounds + worker.rank as usize) % WorkloadKind::MIXED.len();
            Box::pin(round(WorkloadKind::MIXED[turn], worker, memory)).await
        }
        Acl => acl::round(worker, &mut memory.owned).await,
        Lifetimes => lifetimes::round(worker, &mut memory.expiring).await,
        PersistentWatch => persistent_watch::round(worker, &mut memory.watching).await,
        Model => model::round(worker, &mut memory.subtree).await,
        All => unreachable!("each client has one of its parts"),
    }
}
