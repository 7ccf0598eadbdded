//! The workload's clients, and the writes that steps make by hand.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use rand::Rng;
use tokio::task::spawn_local;
use tokio::time::timeout;
use zoobreak_faults::{Concern, Condition, Span, Workload};
use zoobreak_history::{CreateMode, Event, NodeId, Recorder, Reply, Request, RunInfo};
use zoobreak_sandbox::{CLIENTS, Network};
use zoobreak_workloads::{Client, Crowd, Journal, Load, ROOT, Route, Stopped};

use super::{Halt, Outcome, Run};
use crate::settings::{CLIENT_PORT, host};

/// Asked for, so that a step's session outlasts the scenario if `maxSessionTimeout` allows it.
const SCRIPTED_SESSION: Duration = Duration::from_secs(60);

pub(super) struct Clients {
    pub journal: Rc<Journal>,
    load: Load,
    recorder: Recorder,
    crowd: RefCell<Option<Crowd>>,
    /// One for each node that a step has used.
    scripted: RefCell<HashMap<NodeId, Client>>,
    /// The znode of the latest acknowledged `write` step.
    last_written: RefCell<Box<str>>,
}

impl Clients {
    pub(super) fn new(
        info: &RunInfo,
        workload: &Workload,
        network: &dyn Network,
        recorder: &Recorder,
    ) -> Result<Self> {
        let servers = info.nodes.iter().map(|node| {
            (
                node.id,
                network.dial_address(CLIENTS, host(node.id), CLIENT_PORT),
            )
        });
        let seed = zoobreak_faults::rng(info.seed, Concern::Clients).random();
        let load = Load {
            kind: info.workload.parse().map_err(|why: String| anyhow!(why))?,
            clients: workload.clients.unwrap_or(2 * info.nodes.len() as u32),
            rate: workload.rate,
            keys: workload.keys,
            value_size: workload.value_size,
            session_timeout: workload.session_timeout.0,
        };
        let journal = Journal::new(recorder.clone(), servers.collect(), seed);
        Ok(Self {
            journal,
            load,
            recorder: recorder.clone(),
            crowd: RefCell::default(),
            scripted: RefCell::default(),
            last_written: RefCell::new(ROOT.into()),
        })
    }

    pub(super) fn start(&self) {
        self.crowd.borrow_mut().get_or_insert_with(|| {
            self.recorder.record(Event::ClientsStarted);
            Crowd::start(&self.journal, self.load)
        });
    }

    pub(super) async fn stop(&self) {
        if let Some(crowd) = self.dismiss() {
            crowd.stop().await;
        }
    }

    /// Stops them where they stand.
    pub(super) fn abandon(&self) {
        self.dismiss();
    }

    fn dismiss(&self) -> Option<Crowd> {
        self.crowd
            .take()
            .inspect(|_| self.recorder.record(Event::ClientsStopped))
    }

    fn take_scripted(&self, node: NodeId) -> Client {
        let kept = self.scripted.borrow_mut().remove(&node);
        kept.unwrap_or_else(|| Client::new(&self.journal, Route::Pinned(node), SCRIPTED_SESSION))
    }
}

impl Run {
    pub(super) async fn connect(&self, nodes: &[NodeId]) -> Outcome {
        for &node in nodes {
            self.scripted(node, None, "a session", async |client| {
                client.ensure(ROOT).await
            })
            .await?;
        }
        Ok(())
    }

    /// Each write creates a znode. One whose outcome is unknown is made up for by another.
    pub(super) async fn write(
        &self,
        node: NodeId,
        count: u32,
        acknowledged: bool,
        limit: Option<Span>,
    ) -> Outcome {
        let noun = if count == 1 { "write" } else { "writes" };
        let journal = &self.clients.journal;
        if acknowledged {
            self.note(format!("make {count} {noun} on node {node}"));
            let writes = async |client: &mut Client| {
                for _ in 0..count {
                    let path = acknowledged_write(client, journal, "write").await?;
                    self.clients.last_written.replace(path);
                }
                Ok(())
            };
            return self.scripted(node, limit, "a write", writes).await;
        }
        self.note(format!("send {count} {noun} to node {node}"));
        let requests = (0..count).map(|_| create(journal, "write")).collect();
        self.scripted(node, limit, "a session", async |client| {
            client.submit(requests).await
        })
        .await?;
        let mut client = self.clients.take_scripted(node);
        spawn_local(async move { client.collect().await });
        Ok(())
    }

    /// Asks again until the node answers, whether or not it has the znode.
    pub(super) async fn read(&self, nodes: &[NodeId], sync: bool) -> Outcome {
        let path = self.clients.last_written.borrow().clone();
        let get = Request::Get {
            path: path.clone(),
            watch: false,
        };
        let requests = Vec::from_iter(
            sync.then_some(Request::Sync { path })
                .into_iter()
                .chain([get]),
        );
        let read = async |client: &mut Client| {
            for request in &requests {
                while let zoobreak_history::Outcome::Unknown { .. } =
                    client.call(request.clone()).await?
                {}
            }
            Ok(())
        };
        for &node in nodes {
            self.note(format!("read on node {node}"));
            self.scripted(node, None, "a read", read).await?;
        }
        Ok(())
    }

    async fn scripted(
        &self,
        node: NodeId,
        limit: Option<Span>,
        wanted: &str,
        work: impl AsyncFnOnce(&mut Client) -> Result<(), Stopped>,
    ) -> Outcome {
        let mut client = self.clients.take_scripted(node);
        let limit = limit.map_or_else(|| self.patience(), |limit| limit.0);
        let done = timeout(limit, work(&mut client)).await;
        self.clients.scripted.borrow_mut().insert(node, client);
        done.map(drop).map_err(|_| {
            Halt::Stuck(format!(
                "{} did not acknowledge {wanted} within {} s",
                self.ensemble.describe(&[node]),
                limit.as_secs()
            ))
        })
    }

    pub(super) async fn preload(&self, znodes: u32, bytes: u32) -> Outcome {
        self.wait_until(Condition::Leader, &[], None).await?;
        self.note(format!("preload {znodes} znodes of {bytes} bytes"));
        let leader = self
            .ensemble
            .leader()
            .expect("just seen")
            .launch
            .monitor_address;
        let loaded = zoobreak_workloads::preload(leader, znodes, bytes).await;
        loaded.map_err(|error| Halt::Stuck(format!("the preload failed: {error}")))
    }
}

/// Returns its path once a write through the client's node has committed.
pub(super) async fn acknowledged_write(
    client: &mut Client,
    journal: &Journal,
    label: &str,
) -> Result<Box<str>, Stopped> {
    loop {
        match client.call(create(journal, label)).await? {
            zoobreak_history::Outcome::Ok {
                reply: Reply::Created { path, .. },
                ..
            } => return Ok(path),
            zoobreak_history::Outcome::Failed { .. } => client.ensure(ROOT).await?,
            _ => {}
        }
    }
}

fn create(journal: &Journal, label: &str) -> Request {
    let value = journal.unique_value();
    Request::Create {
        path: format!("{ROOT}/{label}-{value}").into(),
        value,
        mode: CreateMode::Persistent,
    }
}
