//! All the nodes together.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use itertools::Itertools;
use zoobreak_history::{Epoch, Members, Micros, NodeId, Recorder, Role, RunFolder};

use super::{Blueprint, Ending, Machine, Node, Site};
use crate::observers::Leaders;

pub(crate) struct Ensemble {
    /// Also those that are yet to be added, and those that were removed.
    nodes: Vec<Rc<Node>>,
    pub(super) members: RefCell<Members>,
    /// The highest id that has been a member.
    last_added: Cell<NodeId>,
    recorder: Recorder,
    pub leaders: Leaders,
    /// When every node last served.
    whole_at: Cell<Micros>,
    shut_down: Cell<bool>,
}

impl Ensemble {
    /// Makes the nodes' folders, and starts nothing.
    pub(super) fn new(
        run: &RunFolder,
        blueprint: &Blueprint,
        site: &Site,
        recorder: &Recorder,
        leaders: Leaders,
    ) -> Result<Self> {
        let mut nodes = Vec::new();
        for (node, server) in blueprint.info.nodes.iter().zip(&blueprint.servers) {
            let machine = Machine::new(node.id, run, blueprint, site, recorder)?;
            nodes.push(Node::new(
                machine,
                server.clone(),
                recorder.clone(),
                (!blueprint.info.leader_serves()).then(|| leaders.clone()),
            ));
        }
        Ok(Self {
            nodes,
            members: blueprint.members.clone().into(),
            last_added: Cell::new(blueprint.members.all().len() as NodeId),
            recorder: recorder.clone(),
            leaders,
            whole_at: Cell::new(0),
            shut_down: Cell::new(false),
        })
    }

    pub(crate) fn node(&self, id: NodeId) -> &Rc<Node> {
        &self.nodes[id as usize - 1]
    }

    /// The members.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Rc<Node>> + Clone {
        self.machines().filter(|node| self.has_member(node.id))
    }

    /// Members or not.
    pub(crate) fn machines(&self) -> impl Iterator<Item = &Rc<Node>> + Clone {
        self.nodes.iter()
    }

    pub(crate) fn members(&self) -> Members {
        self.members.borrow().clone()
    }

    pub(crate) fn has_member(&self, id: NodeId) -> bool {
        self.members.borrow().contains(id)
    }

    /// One that has never been a member.
    pub(crate) fn take_spare(&self) -> Option<NodeId> {
        let spare = self.nodes.get(self.last_added.get() as usize)?;
        self.last_added.set(spare.id);
        Some(spare.id)
    }

    pub(crate) fn each(&self, ids: &[NodeId]) -> impl Iterator<Item = &Rc<Node>> + Clone {
        ids.iter().map(|&id| self.node(id))
    }

    pub(crate) fn ids(&self) -> Vec<NodeId> {
        self.ids_where(|_| true)
    }

    pub(crate) fn ids_where(&self, test: impl Fn(&Node) -> bool) -> Vec<NodeId> {
        self.nodes()
            .filter(|node| test(node))
            .map(|node| node.id)
            .collect()
    }

    /// Passes over those that are no members.
    pub(crate) async fn start(&self, ids: &[NodeId]) -> Result<()> {
        // The highest first: it wins among equals, so the first leader is nearly always the same.
        for &id in ids.iter().sorted().rev() {
            if !self.shut_down.get() && self.has_member(id) {
                self.node(id).start().await?;
            }
        }
        Ok(())
    }

    /// Signals all at once, and returns how each that was running ended.
    pub(crate) async fn end(&self, ids: &[NodeId], ending: Ending) -> Vec<(NodeId, String)> {
        let endings: Vec<_> = self.each(ids).map(|node| node.end(ending)).collect();
        ids.iter()
            .zip(join_all(endings).await)
            .filter_map(|(&id, exit)| Some((id, exit?)))
            .collect()
    }

    /// Nodes that run are killed for `work`, and started again.
    pub(crate) async fn while_stopped(
        &self,
        ids: &[NodeId],
        work: impl FnOnce() -> io::Result<()>,
    ) -> Result<()> {
        let killed = self.end(ids, Ending::Kill).await;
        work()?;
        self.start(&killed.iter().map(|(id, _)| *id).collect_vec())
            .await
    }

    pub(crate) fn write_back(&self) {
        self.nodes().for_each(|node| node.machine.write_back());
    }

    pub(super) async fn shut_down(&self) {
        self.shut_down.set(true);
        join_all(self.machines().map(|node| node.end(Ending::Kill))).await;
    }

    /// Of two that say so, the one with the later epoch.
    pub(crate) fn leader(&self) -> Option<&Rc<Node>> {
        self.nodes()
            .filter(|node| node.role() == Role::Leader)
            .max_by_key(|node| node.epoch())
    }

    pub(crate) fn latest_epoch(&self) -> Option<Epoch> {
        self.nodes().filter_map(|node| node.epoch()).max()
    }

    pub(crate) fn is_healthy(&self) -> bool {
        let running = self.nodes().filter(|node| node.role() != Role::Down);
        running
            .clone()
            .filter(|node| node.role() == Role::Leader)
            .count()
            == 1
            && running.clone().all(|node| node.role().is_serving())
            && running.map(|node| node.epoch()).all_equal()
    }

    pub(crate) fn note_health(&self) {
        if self.nodes().all(|node| node.role().is_serving()) {
            self.whole_at.set(self.recorder.now());
        }
    }

    pub(crate) fn unwell_for(&self) -> Duration {
        Duration::from_micros(self.recorder.now() - self.whole_at.get())
    }

    /// Such as `node 3 (leader)` or `nodes 1 (follower), 2 (down)`.
    pub(crate) fn describe(&self, ids: &[NodeId]) -> String {
        let each = self
            .each(ids)
            .map(|node| format!("{} ({:?})", node.id, node.latest_role(&self.leaders)));
        let noun = if ids.len() == 1 { "node" } else { "nodes" };
        format!("{noun} {}", each.format(", ")).to_lowercase()
    }
}
