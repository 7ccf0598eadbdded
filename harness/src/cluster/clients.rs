//! The workload's clients, and the writes that steps make by hand.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::net::SocketAddrV4;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::{join_all, try_join_all};
use rand::Rng;
use tokio::task::spawn_local;
use zoobreak_faults::{Concern, Condition, Span, WriteKind};
use zoobreak_history::{CreateMode, Event, NodeId, Outcome, Recorder, Request};
use zoobreak_sandbox::{CLIENTS, Network};
use zoobreak_workloads::{
    Admin, Client, Crowd, Entrance, Journal, Load, ROOT, Route, Stopped, Tree, TreeReader, Write,
};

use super::load::fair_timeout;
use super::{Blueprint, Cluster, Halt, Node, StepResult, poll};
use crate::observers::ask_sessions;
use crate::settings::host;
use crate::tls;

/// Asked for, so that a step's session outlasts the scenario if `maxSessionTimeout` allows it.
const SCRIPTED_SESSION: Duration = Duration::from_secs(60);

const ENOUGH_OPERATIONS: u64 = 1000;

type OnWrite = Box<dyn Fn(&Write)>;

pub(crate) struct Clients {
    pub journal: Rc<Journal>,
    /// How the znodes of `write` steps begin.
    pub label: RefCell<String>,
    /// Is told of each that is acknowledged.
    pub on_write: RefCell<Option<OnWrite>>,
    load: Load,
    recorder: Recorder,
    crowd: RefCell<Option<Crowd>>,
    /// One for each node that a step has used.
    scripted: RefCell<HashMap<NodeId, Client>>,
    /// The znode of the latest acknowledged `write` step.
    last_written: RefCell<Box<str>>,
}

impl Clients {
    pub(crate) fn new(
        blueprint: &Blueprint,
        network: &dyn Network,
        entrance: Entrance,
        recorder: &Recorder,
    ) -> Self {
        let info = blueprint.info;
        let address = |id| network.dial_address(CLIENTS, host(id), tls::client_port(info));
        let servers = info.nodes.iter().map(|node| (node.id, address(node.id)));
        let seed = zoobreak_faults::rng(info.seed, Concern::Clients).random();
        let journal = Journal::through(entrance, recorder.clone(), servers.collect(), seed);
        Self {
            journal,
            load: blueprint.load,
            recorder: recorder.clone(),
            label: RefCell::new("write".into()),
            on_write: RefCell::default(),
            crowd: RefCell::default(),
            scripted: RefCell::default(),
            last_written: RefCell::new(ROOT.into()),
        }
    }

    pub(crate) fn start(&self) {
        self.crowd.borrow_mut().get_or_insert_with(|| {
            self.recorder.record(Event::ClientsStarted);
            Crowd::start(&self.journal, self.load)
        });
    }

    pub(crate) async fn stop(&self) {
        if let Some(crowd) = self.dismiss() {
            crowd.stop().await;
        }
    }

    /// Whether they have done something for each check to judge.
    pub(crate) fn have_evidence(&self) -> bool {
        self.journal.has_evidence_of(&self.load)
    }

    /// Returns once they have evidence, or have had every chance to:
    /// many operations, and time for any session that was in their way to end.
    pub(crate) async fn await_evidence(&self) {
        let (journal, load) = (&self.journal, self.load);
        let (began, operations) = (Instant::now(), journal.operations());
        let had_every_chance = || {
            journal.operations() > operations + ENOUGH_OPERATIONS
                && began.elapsed() > 2 * load.session_timeout
        };
        poll(|| self.crowd.borrow().is_none() || self.have_evidence() || had_every_chance()).await;
    }

    /// Returns once a Java-like client has written, and so has seen the end of any outage.
    pub(crate) async fn await_java_write(&self) {
        let now = self.recorder.now();
        let served = || self.journal.java_clients_served_since(now).contains(&true);
        poll(|| self.crowd.borrow().is_none() || served()).await;
    }

    /// Stops them where they stand.
    pub(crate) fn abandon(&self) {
        self.dismiss();
    }

    pub(crate) fn disconnect(&self) {
        self.scripted.take();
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

impl Cluster {
    pub(crate) async fn connect(&self, nodes: &[NodeId]) -> StepResult {
        for &node in nodes {
            self.scripted(node, None, "a session", async |client| {
                client.ensure(ROOT).await
            })
            .await?;
        }
        Ok(())
    }

    /// Each write creates a znode. One whose outcome is unknown is made up for by another.
    pub(crate) async fn write(
        &self,
        node: NodeId,
        count: u32,
        kind: WriteKind,
        acknowledged: bool,
        limit: Option<Span>,
    ) -> StepResult {
        let noun = if count == 1 { "write" } else { "writes" };
        let (journal, label) = (&self.clients.journal, self.clients.label.borrow().clone());
        if acknowledged {
            self.narrator
                .note(format!("make {count} {noun} on node {node}"));
            let writes = async |client: &mut Client| {
                for _ in 0..count {
                    let write = client.write(kind, &label).await?;
                    if let Some(tell) = &*self.clients.on_write.borrow() {
                        tell(&write);
                    }
                    self.clients.last_written.replace(write.path);
                }
                Ok(())
            };
            return self.scripted(node, limit, "a write", writes).await;
        }
        self.narrator
            .note(format!("send {count} {noun} to node {node}"));
        let requests = (0..count)
            .map(|_| journal.new_create(&label, CreateMode::Persistent))
            .collect();
        self.scripted(node, limit, "a session", async |client| {
            client.submit(requests).await
        })
        .await?;
        let mut client = self.clients.take_scripted(node);
        spawn_local(async move { client.collect().await });
        Ok(())
    }

    pub(crate) async fn write_with_acl(&self, node: NodeId, count: u32, keep: bool) -> StepResult {
        let verb = if keep { "create" } else { "create and delete" };
        let noun = if count == 1 { "znode" } else { "znodes" };
        (self.narrator).note(format!("{verb} {count} protected {noun} on node {node}"));
        let writes = async |client: &mut Client| {
            for _ in 0..count {
                client.write_with_acl(keep).await?;
            }
            Ok(())
        };
        self.scripted(node, None, "a write", writes).await
    }

    pub(crate) async fn share_acl(&self, nodes: &[NodeId]) -> StepResult {
        for &node in nodes {
            (self.narrator).note(format!("give the protected znodes one ACL on node {node}"));
            (self.scripted(node, None, "a write", Client::share_acl)).await?;
        }
        Ok(())
    }

    pub(crate) async fn write_ephemeral(&self, nodes: &[NodeId]) -> StepResult {
        let size = self.clients.load.value_size as usize;
        for &node in nodes {
            (self.narrator).note(format!("create an ephemeral znode on node {node}"));
            let write = async |client: &mut Client| client.write_ephemeral(size).await;
            self.scripted(node, None, "a write", write).await?;
        }
        Ok(())
    }

    /// Asks again until the node answers, whether or not it has the znode.
    pub(crate) async fn read(&self, nodes: &[NodeId], sync: bool) -> StepResult {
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
                while let Outcome::Unknown { .. } = client.call(request.clone()).await? {}
            }
            Ok(())
        };
        for &node in nodes {
            self.narrator.note(format!("read on node {node}"));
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
    ) -> StepResult {
        if self.shuns_clients(self.ensemble.node(node)) {
            return Err(Halt::Stuck(format!(
                "the scenario needs {wanted} on node {node}, which leads, and leaderServes is no"
            )));
        }
        let mut client = self.clients.take_scripted(node);
        let limit = limit.map_or_else(|| self.patience(), |limit| limit.0);
        let in_time = async {
            let done = fair_timeout(limit, work(&mut client)).await;
            done.map(drop).map_err(|_| {
                Halt::Stuck(format!(
                    "{} did not acknowledge {wanted} within {} s",
                    self.ensemble.describe(&[node]),
                    limit.as_secs()
                ))
            })
        };
        let purpose = format!("the scenario needs {wanted} on node {node}");
        let done = self.while_a_quorum_runs(&purpose, in_time).await;
        self.clients.scripted.borrow_mut().insert(node, client);
        done
    }

    /// The leader, if it takes clients.
    pub(super) fn node_for_clients(&self) -> Option<&Rc<Node>> {
        let takes_clients =
            |node: &&Rc<Node>| node.role().is_serving() && !self.shuns_clients(node);
        let serving = self.ensemble.nodes().filter(takes_clients);
        serving.max_by_key(|node| node.role())
    }

    async fn wait_for_a_server(&self, work: &str) -> StepResult<SocketAddrV4> {
        let purpose = format!("{work} waited for a node that takes clients");
        self.wait(&purpose, None, || self.node_for_clients().is_some())
            .await?;
        Ok(self
            .node_for_clients()
            .expect("just seen")
            .machine
            .monitor_address)
    }

    /// A cluster that already runs is not asked for its sessions, which other people open and close.
    pub(crate) async fn read_trees(&self, ids: &[NodeId]) -> io::Result<Vec<Tree>> {
        let addresses = || (self.ensemble.each(ids)).map(|node| node.machine.monitor_address);
        let readers = addresses().map(|address| TreeReader::open(address, &self.entrance));
        let mut readers = try_join_all(readers).await?;
        let sessions = async |address| match self.operator {
            Some(_) => None,
            None => ask_sessions(address).await,
        };
        let reads = (readers.iter_mut().zip(addresses()))
            .map(|(reader, address)| reader.read(sessions(address)));
        let trees = try_join_all(reads).await?;
        join_all(readers.into_iter().map(TreeReader::close)).await;
        Ok(trees)
    }

    /// In data that the user gave, whatever is there would pass for the run's own writes.
    pub(crate) async fn renew_root(&self) -> StepResult {
        let address = self.wait_for_a_server("the start").await?;
        let renewed = async {
            Admin::open(address, &self.entrance)
                .await?
                .renew_root()
                .await
        };
        let stuck = |error| Halt::Stuck(format!("{ROOT} could not be made: {error}"));
        renewed.await.map_err(stuck)
    }

    pub(crate) async fn preload(&self, znodes: u32, bytes: u32) -> StepResult {
        self.wait_until(Condition::Leader, &[], None).await?;
        self.narrator
            .note(format!("preload {znodes} znodes of {bytes} bytes"));
        let address = self.wait_for_a_server("the preload").await?;
        let loaded = zoobreak_workloads::preload(address, &self.entrance, znodes, bytes).await;
        loaded.map_err(|error| Halt::Stuck(format!("the preload failed: {error}")))
    }
}
