//! Who gets to see a network's traffic: the gate before it is delivered, and the tap after.

use std::sync::mpsc::TrySendError;

use crate::{Flow, Gate, Plan, Traffic};

pub(crate) struct Tap {
    plan: Plan,
    pub overflowed: bool,
}

impl Tap {
    pub(crate) fn new(plan: Plan) -> Self {
        Self {
            plan,
            overflowed: false,
        }
    }

    /// The gate, if there is one and it sees this flow.
    pub(crate) fn gate(&mut self, flow: Flow) -> Option<&mut Box<dyn Gate>> {
        let observed = self.observes(flow);
        self.plan.gate.as_mut().filter(|_| observed)
    }

    pub(crate) fn frame(&mut self, flow: Flow, frame: impl FnOnce() -> Vec<u8>) {
        // A capture is passed around, and what guests say is the user's own.
        if flow.guest().is_none() {
            self.tell(flow, || Traffic::Frame {
                port: flow.port,
                bytes: frame(),
            });
        }
    }

    pub(crate) fn data(&mut self, flow: Flow, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.tell(flow, || Traffic::Data {
                flow,
                bytes: bytes.to_vec(),
            });
        }
    }

    pub(crate) fn closed(&mut self, flow: Flow) {
        if let Some(gate) = self.gate(flow) {
            gate.closed(flow);
        }
        self.tell(flow, || Traffic::Closed { flow });
    }

    fn observes(&self, flow: Flow) -> bool {
        flow.is_to_a_server()
            && (self.plan.observed_ports.contains(&flow.port) || flow.guest().is_some())
    }

    /// Never waits: a slow reader must not change what the servers experience.
    fn tell(&mut self, flow: Flow, traffic: impl FnOnce() -> Traffic) {
        if self.observes(flow) && !self.overflowed {
            self.overflowed = matches!(
                self.plan.tap.try_send(traffic()),
                Err(TrySendError::Full(_))
            );
        }
    }
}
