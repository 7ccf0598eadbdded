//! All the nodes together.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use futures_util::future::join_all;
use itertools::Itertools;
use zoobreak_faults::FaultKind;
use zoobreak_formats::data_dir::VERSION_FOLDER;
use zoobreak_history::{Epoch, Micros, NodeId, NodeInfo, Recorder, Role, RunFolder, RunInfo};
use zoobreak_sandbox::{Disk, FileCall, FileEvent, MONITOR, Moment, Network};

use super::node::{Ending, Launch, Node, SlowFsync};
use crate::settings::{self, CLIENT_PORT, DATA_DIR, host};
use crate::target::Target;
use crate::traps::Traps;

pub(super) struct Ensemble {
    nodes: Vec<Rc<Node>>,
    recorder: Recorder,
    /// When every node last served.
    whole_at: Cell<Micros>,
    shut_down: Cell<bool>,
}

impl Ensemble {
    /// Makes the nodes' folders, and starts nothing.
    pub(super) fn new(
        run: &RunFolder,
        info: &RunInfo,
        faults: &BTreeSet<FaultKind>,
        network: &Arc<dyn Network>,
        recorder: &Recorder,
        traps: &Traps,
    ) -> Result<Self> {
        let node = |node: &NodeInfo| -> Result<Rc<Node>> {
            let (id, folder) = (node.id, run.node_dir(node.id));
            let data = folder.join(DATA_DIR);
            fs::create_dir_all(&data)?;
            fs::write(data.join("myid"), format!("{id}\n"))?;
            fs::write(
                folder.join("zoo.cfg"),
                settings::zoo_cfg(id, &info.nodes, &info.settings, &**network),
            )?;
            let slow_fsync = Arc::<Mutex<SlowFsync>>::default();
            let (slow, traps) = (slow_fsync.clone(), traps.clone());
            let policy = move |event: FileEvent| {
                delay_sync(&slow, event);
                traps.on_file_call(id, event)
            };
            let launch = Launch {
                files: data.join(VERSION_FOLDER),
                log: run.node_log_path(id),
                target: RefCell::new((Target::locate(&node.target)?, node.version.clone())),
                defect: info.defect.clone(),
                network: network.clone(),
                monitor_address: network.dial_address(MONITOR, host(id), CLIENT_PORT),
                disk: faults
                    .iter()
                    .any(|kind| kind.needs_file_calls())
                    .then(|| Disk::new(&data, policy))
                    .transpose()?,
                faketime: faults
                    .iter()
                    .any(|kind| kind.needs_fake_clock())
                    .then(crate::clock::library)
                    .transpose()?,
                slow_fsync,
                folder,
            };
            Ok(Node::new(id, node.observer, launch, recorder.clone()))
        };
        let nodes = info
            .nodes
            .iter()
            .map(node)
            .try_collect()
            .context("cannot make the nodes' folders")?;
        Ok(Self {
            nodes,
            recorder: recorder.clone(),
            whole_at: Cell::new(0),
            shut_down: Cell::new(false),
        })
    }

    pub(super) fn node(&self, id: NodeId) -> &Rc<Node> {
        &self.nodes[id as usize - 1]
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = &Rc<Node>> + Clone {
        self.nodes.iter()
    }

    pub(super) fn ids(&self) -> Vec<NodeId> {
        self.ids_where(|_| true)
    }

    pub(super) fn ids_where(&self, test: impl Fn(&Node) -> bool) -> Vec<NodeId> {
        self.nodes()
            .filter(|node| test(node))
            .map(|node| node.id)
            .collect()
    }

    pub(super) async fn start(&self, ids: &[NodeId]) -> Result<()> {
        // The highest first: it wins among equals, so the first leader is nearly always the same.
        for &id in ids.iter().sorted().rev() {
            if !self.shut_down.get() {
                self.node(id).start().await?;
            }
        }
        Ok(())
    }

    /// Signals all at once, and returns how each that was running ended.
    pub(super) async fn end(&self, ids: &[NodeId], ending: Ending) -> Vec<(NodeId, String)> {
        let endings: Vec<_> = ids.iter().map(|&id| self.node(id).end(ending)).collect();
        ids.iter()
            .zip(join_all(endings).await)
            .filter_map(|(&id, exit)| Some((id, exit?)))
            .collect()
    }

    pub(super) async fn shut_down(&self) {
        self.shut_down.set(true);
        self.end(&self.ids(), Ending::Kill).await;
    }

    /// Of two that say so, the one with the later epoch.
    pub(super) fn leader(&self) -> Option<&Rc<Node>> {
        self.nodes()
            .filter(|node| node.role() == Role::Leader)
            .max_by_key(|node| node.epoch())
    }

    pub(super) fn latest_epoch(&self) -> Option<Epoch> {
        self.nodes().filter_map(|node| node.epoch()).max()
    }

    pub(super) fn is_healthy(&self) -> bool {
        let running = self.nodes().filter(|node| node.role() != Role::Down);
        running
            .clone()
            .filter(|node| node.role() == Role::Leader)
            .count()
            == 1
            && running.clone().all(|node| node.role().is_serving())
            && running.map(|node| node.epoch()).all_equal()
    }

    pub(super) fn note_health(&self) {
        if self.nodes().all(|node| node.role().is_serving()) {
            self.whole_at.set(self.recorder.now());
        }
    }

    pub(super) fn unwell_for(&self) -> Duration {
        Duration::from_micros(self.recorder.now() - self.whole_at.get())
    }

    /// Such as `node 3 (leader)` or `nodes 1 (follower), 2 (down)`.
    pub(super) fn describe(&self, ids: &[NodeId]) -> String {
        let each = ids.iter().map(|&id| {
            format!(
                "{id} ({})",
                format!("{:?}", self.node(id).role()).to_lowercase()
            )
        });
        format!(
            "{} {}",
            if ids.len() == 1 { "node" } else { "nodes" },
            each.format(", ")
        )
    }
}

fn delay_sync(slow: &Mutex<SlowFsync>, event: FileEvent) {
    if (event.call, event.moment) == (FileCall::Sync, Moment::Before) {
        let mut slow = slow.lock().unwrap();
        let delay = slow.delay;
        slow.delayed += u64::from(!delay.is_zero());
        drop(slow);
        thread::sleep(delay);
    }
}
