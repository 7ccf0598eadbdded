//! The workload's clients, running side by side.

use std::rc::Rc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use zoobreak_faults::WorkloadKind;

use crate::client::JavaClient;
use crate::worker::Worker;
use crate::{Client, Journal, Route};

/// For each part of a workload but the first.
const FURTHER_CLIENTS: u32 = 3;

#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub kind: WorkloadKind,
    /// Those of its parts that the servers cannot run.
    pub without: &'static [WorkloadKind],
    pub clients: u32,
    /// Operations a second, of all clients together. 0 is as fast as they can.
    pub rate: u32,
    pub keys: u32,
    pub value_size: u32,
    pub session_timeout: Duration,
    /// How many requests a client sends before it reads a reply.
    pub in_flight: u32,
    /// A session is known to one server only, until it has created an ephemeral znode.
    pub local_sessions: bool,
}

impl Load {
    pub(crate) fn parts(&self) -> Vec<WorkloadKind> {
        let mut parts = self.kind.parts();
        parts.retain(|it| !self.without.contains(it));
        parts
    }
}

pub struct Crowd {
    stop: watch::Sender<bool>,
    tasks: JoinSet<()>,
}

impl Crowd {
    /// Each server gets one client of its own, and the others roam. Java-like ones run beside them.
    pub fn start(journal: &Rc<Journal>, load: Load) -> Self {
        let (stop, stopped) = watch::channel(false);
        let mut tasks = JoinSet::new();
        let parts = load.parts();
        for (place, &kind) in parts.iter().enumerate() {
            // The first part has two shares of the rate. The others have few clients, and those roam.
            let (shares, clients, pinned) = match place {
                0 => (2, load.clients, usize::MAX),
                _ => (1, load.clients.min(FURTHER_CLIENTS), 0),
            };
            let rate = (u64::from(load.rate) * shares).div_ceil(parts.len() as u64 + 1) as u32;
            let load = Load {
                kind,
                rate,
                clients,
                ..load
            };
            let routes = (journal.nodes().take(pinned).map(Route::Pinned))
                .chain(std::iter::repeat(Route::Roaming));
            for (rank, route) in (0..load.clients).zip(routes) {
                let mut client = Client::new(journal, route, load.session_timeout);
                client.value_size = load.value_size as usize;
                client.stop = Some(stopped.clone());
                crate::kinds::equip(kind, &mut client, rank, load.clients);
                tasks.spawn_local(Worker::new(client, load, rank).run());
            }
        }
        for client in JavaClient::all(journal, load) {
            tasks.spawn_local(client.run(stopped.clone()));
        }
        Self { stop, tasks }
    }

    /// Lets each client finish its operation and close its session.
    pub async fn stop(self) {
        self.stop.send_replace(true);
        self.tasks.join_all().await;
    }
}
