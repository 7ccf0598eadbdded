//! What all of a run's proxies share with the controller.

use std::sync::{Mutex, MutexGuard};

use tokio::sync::Notify;

use super::Protocol;
use super::transcript::Transcript;
use crate::rules::Rules;
use crate::tap::Tap;
use crate::{Flow, Plan};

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
    pub tap: Tap,
    transcript: Transcript,
}

impl Shared {
    pub(super) fn new(plan: Plan, protocol: Protocol) -> Self {
        let state = State {
            rules: Rules::new(plan.seed),
            opened: 0,
            established: Vec::new(),
            held: Vec::new(),
            tap: Tap::new(plan),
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
        let gate = self.tap.gate(flow);
        let admitted = gate.map_or(bytes.len(), |gate| gate.admit(flow, bytes, true));
        if admitted < bytes.len() {
            self.held.push(flow);
        }
        admitted
    }

    pub(super) fn delivered(&mut self, flow: Flow, bytes: &[u8]) {
        self.tap.frame(flow, || self.transcript.frame(flow, bytes));
        self.tap.data(flow, bytes);
    }

    pub(super) fn forget(&mut self, flow: Flow) {
        let is_other = |other: &Flow| other.connection != flow.connection;
        self.established.retain(is_other);
        self.held.retain(is_other);
        self.transcript.forget(flow);
    }
}
