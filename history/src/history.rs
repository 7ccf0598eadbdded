//! A run's events in memory, and the views of them that several readers need.

use std::collections::BTreeMap;

use crate::{Entry, Event, Extension, FaultStart, Invocation, Micros, Outcome, Phase, Reply};

#[derive(Clone, Debug, Default)]
pub struct History {
    /// In order of time.
    pub entries: Vec<Entry>,
}

/// An invocation with its completion.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'h> {
    pub call: &'h Invocation,
    pub extension: Option<Extension>,
    pub invoked: Micros,
    /// `None` if the history ends first, which leaves the outcome unknown.
    pub completion: Option<(Micros, &'h Outcome)>,
}

impl<'h> Operation<'h> {
    /// When and how the server said that it succeeded.
    pub fn acknowledged(&self) -> Option<(Micros, &'h Reply)> {
        match self.completion {
            Some((at, Outcome::Ok { reply, .. })) => Some((at, reply)),
            _ => None,
        }
    }

    pub fn failed(&self) -> bool {
        matches!(self.completion, Some((_, Outcome::Failed { .. })))
    }
}

/// A fault from its start to its heal.
#[derive(Clone, Copy, Debug)]
pub struct FaultSpan<'h> {
    pub fault: &'h FaultStart,
    pub started: Micros,
    pub healed: Option<Micros>,
    /// Whether it took effect, and how we know.
    pub effect: Option<(bool, &'h str)>,
}

impl History {
    pub fn end(&self) -> Micros {
        self.entries.last().map_or(0, |entry| entry.at)
    }

    pub fn phase_start(&self, phase: Phase) -> Option<Micros> {
        let entry = self
            .entries
            .iter()
            .find(|entry| entry.event == Event::Phase(phase))?;
        Some(entry.at)
    }

    /// In order of invocation.
    pub fn operations(&self) -> Vec<Operation<'_>> {
        let mut operations = Vec::new();
        let mut pending = BTreeMap::new();
        for Entry { at, event } in &self.entries {
            match event {
                Event::Invoke(call) => {
                    pending.insert(call.op, operations.len());
                    operations.push(Operation {
                        call,
                        extension: None,
                        invoked: *at,
                        completion: None,
                    });
                }
                Event::Extended { op, extension } => {
                    if let Some(&index) = pending.get(op) {
                        operations[index].extension = Some(*extension);
                    }
                }
                Event::Complete { op, outcome } => {
                    if let Some(index) = pending.remove(op) {
                        operations[index].completion = Some((*at, outcome));
                    }
                }
                _ => {}
            }
        }
        operations
    }

    /// In order of their start.
    pub fn faults(&self) -> Vec<FaultSpan<'_>> {
        let mut spans = BTreeMap::new();
        for Entry { at, event } in &self.entries {
            match event {
                Event::FaultStarted(fault) => {
                    let span = FaultSpan {
                        fault,
                        started: *at,
                        healed: None,
                        effect: None,
                    };
                    spans.insert(fault.fault, span);
                }
                Event::FaultEffect {
                    fault,
                    took_effect,
                    evidence,
                } => {
                    if let Some(span) = spans.get_mut(fault) {
                        span.effect = Some((*took_effect, evidence));
                    }
                }
                Event::FaultHealed { fault } => {
                    if let Some(span) = spans.get_mut(fault) {
                        span.healed = Some(*at);
                    }
                }
                _ => {}
            }
        }
        spans.into_values().collect()
    }
}
