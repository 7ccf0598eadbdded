//! The recorder, the servers and the counters behind a run's clients.

use std::cell::Cell;
use std::net::SocketAddrV4;
use std::rc::Rc;

use strum::VariantArray;
use zoobreak_faults::WorkloadKind;
use zoobreak_history::{ClientId, NodeId, OpId, Recorder};

use crate::client::Pulse;
use crate::{Entrance, Load};

/// What all clients of a run share.
pub struct Journal {
    pub(crate) recorder: Recorder,
    pub(crate) servers: Vec<(NodeId, SocketAddrV4)>,
    pub(crate) seed: u64,
    pub(crate) pulse: Pulse,
    pub(crate) entrance: Entrance,
    clients: Cell<ClientId>,
    operations: Cell<OpId>,
    values: Cell<i64>,
    expiries: Cell<u64>,
    has_written: Cell<bool>,
    /// For each kind, whether a server has acknowledged what its checks judge.
    evidence: [Cell<bool>; WorkloadKind::VARIANTS.len()],
}

impl Journal {
    pub fn new(recorder: Recorder, servers: Vec<(NodeId, SocketAddrV4)>, seed: u64) -> Rc<Self> {
        Self::through(Entrance::default(), recorder, servers, seed)
    }

    pub fn through(
        entrance: Entrance,
        recorder: Recorder,
        servers: Vec<(NodeId, SocketAddrV4)>,
        seed: u64,
    ) -> Rc<Self> {
        let (clients, operations, values, expiries) = Default::default();
        Rc::new(Self {
            recorder,
            servers,
            seed,
            entrance,
            clients,
            operations,
            values,
            expiries,
            pulse: Pulse::default(),
            has_written: Cell::new(false),
            evidence: Default::default(),
        })
    }

    pub fn operations(&self) -> u64 {
        self.operations.get()
    }

    /// How many times a client was told that its session had expired.
    pub fn expiries(&self) -> u64 {
        self.expiries.get()
    }

    /// Whether any write has been acknowledged.
    pub fn has_written(&self) -> bool {
        self.has_written.get()
    }

    /// Whether each of the workload's checks has something to judge.
    pub fn has_evidence_of(&self, load: &Load) -> bool {
        let has = |kind: WorkloadKind| self.evidence[kind as usize].get();
        load.parts().into_iter().all(|part| match part {
            WorkloadKind::Mixed => WorkloadKind::MIXED.iter().copied().all(has),
            WorkloadKind::ReadOnly => has(WorkloadKind::Register),
            kind => has(kind),
        })
    }

    /// Above 0, and never the same twice in a run.
    pub fn unique_value(&self) -> i64 {
        self.values.update(|value| value + 1);
        self.values.get()
    }

    pub(crate) fn next_client(&self) -> ClientId {
        self.clients.replace(self.clients.get() + 1)
    }

    pub(crate) fn next_operation(&self) -> OpId {
        self.operations.replace(self.operations.get() + 1)
    }

    pub(crate) fn note_written(&self) {
        self.has_written.set(true);
    }

    pub(crate) fn note_evidence(&self, kind: WorkloadKind, acknowledged: bool) {
        self.evidence[kind as usize].update(|had| had || acknowledged);
    }

    pub(crate) fn count_expiry(&self) {
        self.expiries.update(|count| count + 1);
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.servers.iter().map(|(node, _)| *node)
    }
}
