//! The end of every run: heal, read each node, restart them all, and read each again.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use itertools::Itertools;
use tokio::time::{Instant, sleep};
use zoobreak_history::{Doubt, Event, Micros, NodeId, Phase, Recovery, ReplicaPart, Round};
use zoobreak_workloads::{Client, Route, Tree, TreeReader};

use super::clients::acknowledged_write;
use super::conditions::poll;
use super::load::{TimedOut, fair_timeout};
use super::node::{Ending, Node};
use super::{Outcome, Run};

/// As under a service manager, one more start is tried, in case an earlier fault was to blame.
const STARTS: usize = 2;
const ZNODES_PER_EVENT: usize = 1000;
const READ_AGAIN_AFTER: Duration = Duration::from_millis(50);
const BARRIER_SESSION: Duration = Duration::from_secs(6);

impl Run {
    pub(super) async fn end(self: &Rc<Self>) -> Outcome {
        self.recorder.record(Event::Phase(Phase::Healing));
        self.announce("healing everything, and reading each node".into());
        self.heal_everything().await?;
        let recovered = self.recover(Round::AfterHeal, self.patience()).await?;
        self.clients.stop().await;
        self.read_replicas(Round::AfterHeal, &recovered).await;
        if recovered != self.ensemble.ids() {
            return Ok(());
        }
        self.recorder.record(Event::Phase(Phase::Restarting));
        self.announce("restarting all nodes, and reading each again".into());
        self.ensemble.end(&recovered, Ending::Kill).await;
        let recovered = self
            .recover(
                Round::AfterRestart,
                self.timing.recovery_bound(Duration::ZERO),
            )
            .await?;
        self.read_replicas(Round::AfterRestart, &recovered).await;
        Ok(())
    }

    /// Returns the nodes through which a write committed.
    async fn recover(&self, round: Round, bound: Duration) -> Outcome<Vec<NodeId>> {
        self.ensemble.start(&self.ensemble.ids()).await?;
        let attempts = self
            .ensemble
            .nodes()
            .map(async |node| -> Outcome<Option<NodeId>> {
                let began = self.recorder.now();
                let failure = match fair_timeout(bound, self.commit_through(node)).await {
                    Ok(failure) => failure?,
                    Err(TimedOut {
                        host_overloaded: true,
                    }) => {
                        self.doubt(Doubt::Scenario(format!(
                            "node {} did not recover in time, but the host was overloaded",
                            node.id
                        )));
                        return Ok(None);
                    }
                    Err(_) if node.role().is_serving() => {
                        Some("it serves, but no write through it commits".into())
                    }
                    Err(_) => Some(format!(
                        "it is still {}",
                        format!("{:?}", node.role()).to_lowercase()
                    )),
                };
                let recovered = failure.is_none().then_some(node.id);
                let (waited, bound) = (self.recorder.now() - began, bound.as_micros() as Micros);
                self.recorder.record(Event::Recovery(
                    Recovery {
                        node: node.id,
                        round,
                        waited,
                        bound,
                        failure,
                    }
                    .into(),
                ));
                Ok(recovered)
            });
        Ok(try_join_all(attempts)
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Says why not, if the node's process will not stay up.
    async fn commit_through(&self, node: &Rc<Node>) -> Outcome<Option<String>> {
        let journal = &self.clients.journal;
        for _ in 0..STARTS {
            node.start().await?;
            let mut client = Client::new(journal, Route::Pinned(node.id), BARRIER_SESSION);
            let write = async {
                poll(|| node.role().is_serving()).await;
                acknowledged_write(&mut client, journal, "barrier").await
            };
            tokio::select! {
                _ = write => {
                    client.close().await;
                    return Ok(None);
                }
                () = poll(|| !node.is_running()) => {}
            }
        }
        Ok(Some(format!(
            "its process keeps ending ({})",
            node.last_exit.borrow()
        )))
    }

    /// Reads until one reading is settled, or for as long as a recovery may take.
    async fn read_replicas(&self, round: Round, nodes: &[NodeId]) {
        let deadline = Instant::now() + self.patience();
        let (trees, settled) = loop {
            let out_of_time = Instant::now() >= deadline;
            match self.read_trees(nodes).await {
                Ok(trees) => {
                    let settled = trees
                        .iter()
                        .flat_map(|tree| [tree.between.0, tree.between.1])
                        .all_equal();
                    if settled || out_of_time {
                        break (trees, settled);
                    }
                }
                Err(error) if out_of_time => {
                    return self.doubt(Doubt::Observer(format!(
                        "the nodes' trees could not be read: {error}"
                    )));
                }
                Err(_) => {}
            }
            sleep(READ_AGAIN_AFTER).await;
        };
        for (&node, tree) in nodes.iter().zip(trees) {
            let mut rest = tree.znodes.into_iter();
            loop {
                let znodes = rest.by_ref().take(ZNODES_PER_EVENT).collect();
                let last = rest.len() == 0;
                self.recorder.record(Event::Replica(
                    ReplicaPart {
                        node,
                        round,
                        znodes,
                        last,
                        settled,
                    }
                    .into(),
                ));
                if last {
                    break;
                }
            }
        }
    }

    async fn read_trees(&self, nodes: &[NodeId]) -> io::Result<Vec<Tree>> {
        let opening = nodes
            .iter()
            .map(|&id| TreeReader::open(self.ensemble.node(id).launch.monitor_address));
        let mut readers = try_join_all(opening).await?;
        let trees = try_join_all(readers.iter_mut().map(TreeReader::read)).await?;
        join_all(readers.into_iter().map(TreeReader::close)).await;
        Ok(trees)
    }
}
