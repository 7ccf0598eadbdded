//! What all of a run's proxies share with the controller.

use std::sync::mpsc::{SyncSender, TrySendError};
use std::sync::{Mutex, MutexGuard};

use tokio::sync::Notify;

use super::Protocol;
use super::transcript::Transcript;
use crate::rules::Rules;
use crate::{Flow, Gate, Plan, Traffic};

pub(super) struct Shared {
    pub protocol: Protocol,
    state: Mutex<State>,
    changed: Notify,
}

pub(super) struct State {
    pub rules: Rules,
    pub opened: u64,
    /// Each connection's flow from its dialler. Taking one out resets the connection.
    pub established: Vec<Flow>,
    pub held: Vec<Flow>,
    pub tap_overflowed: bool,
    observed_ports: Vec<u16>,
    tap: SyncSender<Traffic>,
    gate: Option<Box<dyn Gate>>,
    transcript: Transcript,
}

impl Shared {
    pub(super) fn new(plan: Plan, protocol: Protocol) -> Self {
        let state = State {
            rules: Rules::new(plan.seed),
            opened: 0,
            established: Vec::new(),
            held: Vec::new(),
            tap_overflowed: false,
            observed_ports: plan.observed_ports,
            tap: plan.tap,
            gate: plan.gate,
            transcript: Transcript::default(),
        };
        Self {
            protocol,
            state: Mutex::new(state),
            changed: Notify::new(),
        }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.lock());
        self.changed.notify_waiters();
        outcome
    }

    pub(super) async fn until(&self, holds: impl Fn(&mut State) -> bool) {
        loop {
            let changed = self.changed.notified();
            if holds(&mut self.lock()) {
                return;
            }
            changed.await;
        }
    }
}

impl State {
    /// How many of `bytes` may pass now. If not all, the flow is held.
    pub(super) fn admit(&mut self, flow: Flow, bytes: &[u8]) -> usize {
        let observed = self.observes(flow);
        let gate = self.gate.as_mut().filter(|_| observed);
        let admitted = gate.map_or(bytes.len(), |gate| gate.admit(flow, bytes, true));
        if admitted < bytes.len() {
            self.held.push(flow);
        }
        admitted
    }

    pub(super) fn delivered(&mut self, flow: Flow, bytes: &[u8]) {
        if self.observes(flow) {
            let frame = self.transcript.frame(flow, bytes);
            self.tell(Traffic::Frame {
                port: flow.port,
                bytes: frame,
            });
            self.tell(Traffic::Data {
                flow,
                bytes: bytes.to_vec(),
            });
        }
    }

    pub(super) fn closed(&mut self, flow: Flow) {
        if self.observes(flow) {
            self.gate.iter_mut().for_each(|gate| gate.closed(flow));
            self.tell(Traffic::Closed { flow });
        }
    }

    pub(super) fn forget(&mut self, flow: Flow) {
        let is_other = |other: &Flow| other.connection != flow.connection;
        self.established.retain(is_other);
        self.held.retain(is_other);
        self.transcript.forget(flow);
    }

    fn observes(&self, flow: Flow) -> bool {
        self.observed_ports.contains(&flow.port)
    }

    fn tell(&mut self, traffic: Traffic) {
        self.tap_overflowed |= matches!(self.tap.try_send(traffic), Err(TrySendError::Full(_)));
    }
}
