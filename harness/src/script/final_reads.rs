//! The end of every run: heal, read each node, restart them all, and read each again.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::try_join_all;
use itertools::Itertools;
use tokio::time::sleep;
use zoobreak_faults::WriteKind;
use zoobreak_history::{
    Doubt, Event, Micros, NodeId, Phase, Recovery, ReplicaPart, Role, Round, Zxid,
};
use zoobreak_workloads::{Client, Route, Tree};

use super::Given;
use crate::cluster::load::{Standstill, TimedOut, awake, fair_timeout};
use crate::cluster::{Cluster, Ending, Node, StepResult, poll};

/// As under a service manager, one more start is tried, in case an earlier fault was to blame.
const STARTS: usize = 2;
/// A node that is turned away at once makes these in seconds, and would keep a core busy for the
/// rest of the wait. One that times out each time reaches the bound long before.
const VAIN_ATTEMPTS: u32 = 300;
const ZNODES_PER_EVENT: usize = 1000;
const READ_AGAIN_AFTER: Duration = Duration::from_millis(50);
const BARRIER_SESSION: Duration = Duration::from_secs(6);

pub(super) async fn heal_and_read(cluster: &Rc<Cluster>, given: Option<&Given>) -> StepResult {
    let (ensemble, narrator) = (&cluster.ensemble, &cluster.narrator);
    narrator.record(Event::Phase(Phase::Healing));
    narrator.announce("healing everything, and reading each node".into());
    cluster.heal_everything().await?;
    let due = awake() + cluster.patience();
    if let Err(halt) = cluster.finish_change().await {
        cluster.clients.stop().await;
        let judged = cluster.judged_without_reconfig();
        // The nodes have had that time too.
        let left = due.saturating_sub(awake());
        let bound = left.max(cluster.timing.recovery_bound(Duration::ZERO));
        recover(cluster, &judged, Round::AfterHeal, bound).await?;
        return Err(halt);
    }
    let recovered = recover(
        cluster,
        &ensemble.ids(),
        Round::AfterHeal,
        cluster.patience(),
    )
    .await?;
    if recovered == ensemble.ids() {
        // At a low rate the scenario may have been too short. What still lacks, the checks say.
        let gathered = cluster.clients.await_evidence();
        let _ = fair_timeout(cluster.patience(), gathered).await;
        cluster.finish_apps().await?;
        let _ = fair_timeout(cluster.patience(), cluster.clients.await_java_write()).await;
    }
    cluster.end_apps(Duration::ZERO).await;
    cluster.clients.stop().await;
    let read = async |round, nodes: &[NodeId]| {
        read_replicas(cluster, round, nodes).await;
        if let Some(given) = given {
            given.compare(cluster, Some(round), nodes).await;
        }
    };
    read(Round::AfterHeal, &recovered).await;
    if recovered != ensemble.ids() || cluster.operator.is_some() {
        return Ok(());
    }
    narrator.record(Event::Phase(Phase::Restarting));
    narrator.announce("restarting all nodes, and reading each again".into());
    ensemble.end(&recovered, Ending::Kill).await;
    let bound = cluster.timing.recovery_bound(Duration::ZERO);
    let recovered = recover(cluster, &recovered, Round::AfterRestart, bound).await?;
    read(Round::AfterRestart, &recovered).await;
    Ok(())
}

/// Returns the nodes through which a write committed.
async fn recover(
    cluster: &Cluster,
    nodes: &[NodeId],
    round: Round,
    bound: Duration,
) -> StepResult<Vec<NodeId>> {
    let (ensemble, narrator) = (&cluster.ensemble, &cluster.narrator);
    ensemble.start(nodes).await?;
    let (members, hopeful) = (ensemble.members(), RefCell::new(ensemble.ids()));
    let has_committed = Cell::new(false);
    let attempts = ensemble.each(nodes).map(async |node| -> StepResult<_> {
        let began = awake();
        // It is not to blame for the others, whose failures already decide the run.
        let is_left_alone =
            || node.role() == Role::Looking && !members.is_quorum(&hopeful.borrow());
        let is_turned_away = async {
            // Until then the leader may fail too, and the next one take the node.
            poll(|| has_committed.get()).await;
            let enough = ensemble.leaders.vain_attempts(node.id) + VAIN_ATTEMPTS;
            poll(|| ensemble.leaders.vain_attempts(node.id) >= enough).await;
        };
        let still = || format!("it is still {:?}", node.role()).to_lowercase();
        let mut vain_attempts = None;
        let (itself, write) = ([node.id], commit_through(cluster, node));
        let committed = tokio::select! {
            committed = cluster.unless_stuck(&itself, bound, write) => committed,
            () = is_turned_away => {
                vain_attempts = Some(VAIN_ATTEMPTS);
                Ok(Ok(Some(still())))
            }
            () = poll(is_left_alone) => return Ok(None),
        };
        if matches!(committed, Ok(Ok(Some(_)))) {
            hopeful.borrow_mut().retain(|id| *id != node.id);
        }
        let failure = match committed {
            Ok(failure) => failure?,
            Err(TimedOut { host_overloaded }) if host_overloaded => {
                narrator.doubt(Doubt::Scenario(format!(
                    "node {} did not recover in time, but the host was overloaded",
                    node.id
                )));
                return Ok(None);
            }
            // Its supervisor, or someone's game day, may be keeping it down.
            Err(_) if cluster.operator.is_some() => {
                let (node, seconds) = (ensemble.describe(&[node.id]), bound.as_secs());
                let why =
                    format!("no write through {node} committed within {seconds} s of the end");
                narrator.doubt(Doubt::Scenario(why));
                return Ok(None);
            }
            Err(_) if node.role().is_serving() => {
                Some("it serves, but no write through it commits".into())
            }
            Err(_) => Some(still()),
        };
        let recovered = failure.is_none().then_some(node.id);
        has_committed.update(|it| it || recovered.is_some());
        narrator.record(Event::Recovery(Box::new(Recovery {
            node: node.id,
            round,
            waited: (awake() - began).as_micros() as Micros,
            bound: bound.as_micros() as Micros,
            failure,
            vain_attempts,
        })));
        Ok(recovered)
    });
    let recovered = try_join_all(attempts).await?;
    Ok(recovered.into_iter().flatten().collect())
}

/// Says why not, if the node's process will not stay up.
async fn commit_through(cluster: &Cluster, node: &Rc<Node>) -> StepResult<Option<String>> {
    let journal = &cluster.clients.journal;
    for _ in 0..STARTS {
        node.start().await?;
        let mut client = Client::new(journal, Route::Pinned(node.id), BARRIER_SESSION);
        let write = async {
            poll(|| node.role().is_serving()).await;
            client.write(WriteKind::Create, "barrier").await
        };
        tokio::select! {
            _ = write => {
                client.close().await;
                return Ok(None);
            }
            () = commit_under(cluster, node) => return Ok(None),
            () = poll(|| !node.is_running()) => {}
        }
    }
    Ok(Some(format!(
        "its process keeps ending ({})",
        node.last_exit.borrow()
    )))
}

/// A leader that takes no client shows that it works by a write through any other node.
async fn commit_under(cluster: &Cluster, leader: &Node) {
    let journal = &cluster.clients.journal;
    loop {
        poll(|| cluster.shuns_clients(leader)).await;
        let mut client = Client::new(journal, Route::Roaming, BARRIER_SESSION);
        let written = client.write(WriteKind::Create, "barrier").await;
        client.close().await;
        if written.is_ok() && cluster.shuns_clients(leader) {
            return;
        }
    }
}

/// Whether each node was idle between its two syncs, and yet they are at different zxids.
fn stand_apart(betweens: &[(Zxid, Zxid)]) -> bool {
    betweens.iter().all(|it| it.0 == it.1) && !betweens.iter().all_equal()
}

/// Reads until one reading is settled, or for as long as a recovery may take. Nodes that stand
/// apart for a whole election are in separate ensembles, and will not settle.
async fn read_replicas(cluster: &Cluster, round: Round, recovered: &[NodeId]) {
    let deadline = awake() + cluster.patience();
    let (mut read_before, mut apart) = (None, Standstill::default());
    let (nodes, trees, settled) = loop {
        let out_of_time = awake() >= deadline;
        let mut nodes = recovered.to_vec();
        nodes.retain(|&id| !cluster.shuns_clients(cluster.ensemble.node(id)));
        let reading = cluster.read_trees(&nodes).await;
        let betweens = Vec::from_iter(reading.iter().flatten().map(|tree| tree.between));
        let apart_for = apart.length(stand_apart(&betweens).then_some(()), awake());
        match reading {
            Ok(trees) => {
                // Other people's writes move the zxid of a cluster that already runs.
                let znodes = (cluster.operator.as_ref())
                    .map(|_| trees.iter().map(|tree| tree.znodes.clone()).collect_vec());
                let settled =
                    Tree::are_settled(&trees) || znodes.is_some() && znodes == read_before;
                read_before = znodes;
                if settled || out_of_time || apart_for > cluster.timing.one_election() {
                    break (nodes, trees, settled);
                }
            }
            Err(error) if out_of_time => {
                return cluster.narrator.doubt(Doubt::Observer(format!(
                    "the nodes' trees could not be read: {error}"
                )));
            }
            Err(_) => {}
        }
        sleep(READ_AGAIN_AFTER).await;
    };
    for (&node, tree) in nodes.iter().zip(trees) {
        for acls in tree.acls.chunks(ZNODES_PER_EVENT) {
            cluster.narrator.record(Event::ReplicaAcls(acls.into()));
        }
        if let Some(sessions) = tree.sessions {
            (cluster.narrator).record(Event::ReplicaSessions(sessions.into()));
        }
        let mut rest = tree.znodes.into_iter();
        loop {
            let znodes = rest.by_ref().take(ZNODES_PER_EVENT).collect();
            let last = rest.len() == 0;
            let part = ReplicaPart {
                node,
                round,
                znodes,
                last,
                settled,
            };
            cluster.narrator.record(Event::Replica(part.into()));
            if last {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_stand_apart_only_if_no_write_passed_while_they_were_read() {
        let apart =
            |betweens: [(i64, i64); 2]| stand_apart(&betweens.map(|it| (Zxid(it.0), Zxid(it.1))));
        assert!(apart([(5, 5), (9, 9)]));
        assert!(!apart([(5, 5), (5, 5)]) && !apart([(5, 9), (9, 9)]));
    }
}
