//! What can outlast a cluster: the network and the nodes' disks. A JVM is tied to those, so runs
//! that reuse it must share them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use anyhow::{Context, Result};
use itertools::Itertools;
use rand::Rng;
use zoobreak_faults::{Concern, Need};
use zoobreak_history::{NodeId, RunFolder};
use zoobreak_sandbox::{Disk, FileEvent, Host, Links, Moment, Network, Plan};

use super::traps::Traps;
use super::{Blueprint, FileHook};
use crate::NetworkKind;
use crate::apps::hosts_of;
use crate::observers::Feed;
use crate::outside::Direct;
use crate::settings::PORTS_OF_PEERS;

pub(crate) struct Site {
    pub(super) network: Arc<dyn Network>,
    pub(super) traps: Traps,
    pub(super) feed: Feed,
    servers: Host,
    disks: RefCell<HashMap<NodeId, HookedDisk>>,
}

pub(super) type Hooks = Arc<Mutex<Vec<Weak<FileHook>>>>;
type HookedDisk = (Arc<Disk>, Hooks);

impl Site {
    /// With places for so many servers.
    pub(crate) async fn build(blueprint: &Blueprint<'_>, servers: usize) -> Result<Self> {
        let (info, traps, servers) = (blueprint.info, Traps::default(), servers as Host);
        let ((tap, feed), apps) = (Feed::new(), &info.settings.apps);
        let plan = Plan {
            servers,
            observed_ports: match info.has_quorum_tls() {
                true => Vec::new(),
                false => PORTS_OF_PEERS.into(),
            },
            tap,
            gate: (blueprint.needs.contains(&Need::Messages) || !apps.is_empty())
                .then(|| traps.gate()),
            seed: zoobreak_faults::rng(info.seed, Concern::Network).random(),
        };
        let network = match &blueprint.operator {
            Some(_) => Arc::new(Direct),
            None => (NetworkKind::of_run(info)?
                .start(plan, &hosts_of(apps))
                .await)
                .context("cannot make the network")?,
        };
        Ok(Self {
            network,
            traps,
            feed,
            servers,
            disks: RefCell::default(),
        })
    }

    /// Between runs, so that no connection of one is seen in the next.
    pub(crate) fn reset_connections(&self) {
        let hosts = 1..=self.servers;
        self.network.reset(&Links {
            pairs: hosts.clone().cartesian_product(hosts).collect(),
            ports: PORTS_OF_PEERS.into(),
        });
    }

    pub(super) fn disk(&self, node: NodeId, folder: &Path) -> io::Result<HookedDisk> {
        if let Some(known) = self.disks.borrow().get(&node) {
            known.0.write_back();
            return Ok(known.clone());
        }
        let hooks = Hooks::default();
        let (shared, traps) = (hooks.clone(), self.traps.clone());
        let policy = move |event: FileEvent| {
            let ask_hooks = || {
                let hooks = Vec::from_iter(shared.lock().unwrap().iter().flat_map(Weak::upgrade));
                hooks.into_iter().try_for_each(|hook| hook(event))
            };
            // Hooks stand for the disk, so a call meets a trap on its way there and on its way back.
            match event.moment {
                Moment::Before => traps.on_file_call(node, event).and_then(|()| ask_hooks()),
                Moment::After => ask_hooks().and_then(|()| traps.on_file_call(node, event)),
            }
        };
        // In the order of `DiskKind`. A later run on this site may be the first to use the second.
        let (folder, names) = (
            folder.canonicalize()?,
            [RunFolder::DATA_DIR, RunFolder::LOG_DIR],
        );
        let disk = (
            Disk::new(names.map(|name| folder.join(name)).into(), policy),
            hooks,
        );
        self.disks.borrow_mut().insert(node, disk.clone());
        Ok(disk)
    }
}
