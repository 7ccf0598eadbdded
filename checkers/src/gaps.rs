//! Whether a history is all that its run recorded, up to where it ends.
//!
//! A missing part can hide a violation and can feign one, so no check judges such a history.

use std::collections::BTreeSet;

use itertools::Itertools;
use zoobreak_faults::{FaultKind, Step};
use zoobreak_history::{Event, History, Phase, RunInfo};

/// A run may stop after any of these, and skips none.
const PHASES: [Phase; 4] = [
    Phase::Starting,
    Phase::Scenario,
    Phase::Healing,
    Phase::Restarting,
];

/// The faults that the steps inject, whatever the traps do. `None` for a history that no run made.
pub(crate) fn scheduled_faults(info: &RunInfo) -> Option<Vec<FaultKind>> {
    info.scenario.steps.first()?;
    let faults = info.schedule.iter().filter_map(|step| match step {
        Step::Fault(step) => Some(step.fault.kind()),
        Step::Action(_) => None,
    });
    Some(faults.collect())
}

/// What shows that a part is missing or stands twice.
pub(crate) fn find(info: &RunInfo, history: &History) -> Option<String> {
    let scheduled = scheduled_faults(info)?;
    let sign = broken_sequence(history).or_else(|| undone_step(info, &scheduled, history))?;
    Some(format!("the history is not whole: {sign}"))
}

/// Phases, operations and faults are numbered, and a node's starts and exits alternate.
fn broken_sequence(history: &History) -> Option<String> {
    let (mut phases, mut operations, mut faults) = (PHASES.iter(), 0, 0);
    let mut running = BTreeSet::new();
    history.entries.iter().find_map(|entry| {
        let (follows, what) = match &entry.event {
            Event::Phase(phase) if PHASES.contains(phase) => {
                (phases.next() == Some(phase), "a phase")
            }
            Event::Invoke(call) => {
                operations += 1;
                (call.op == operations - 1, "an operation")
            }
            Event::Complete { op, .. } => (*op < operations, "a reply"),
            Event::FaultStarted(start) => {
                faults += 1;
                (start.fault == faults, "a fault")
            }
            Event::FaultEffect { fault, .. } | Event::FaultHealed { fault } => {
                (*fault <= faults, "the end of a fault")
            }
            Event::NodeStarted { node, .. } => (running.insert(*node), "a node's start"),
            Event::NodeExited(exit) => (running.remove(&exit.node), "a node's exit"),
            _ => return None,
        };
        (!follows).then(|| {
            let seconds = entry.at as f64 / 1e6;
            format!("{what} at {seconds:.2} s does not follow from what is before it")
        })
    })
}

/// A run that finished without a doubt has done every step, unless its duration ended them.
fn undone_step(info: &RunInfo, scheduled: &[FaultKind], history: &History) -> Option<String> {
    history.phase_start(Phase::Finished)?;
    let mut events = history.entries.iter().map(|entry| &entry.event);
    if events.any(|event| matches!(event, Event::Doubt(_))) {
        return None;
    }
    if history.phase_start(Phase::Healing).is_none() {
        return Some("it finishes without having healed".into());
    }
    if info.scenario.duration.is_some() {
        return None;
    }
    let faults = history.faults();
    let mut struck = faults.iter().map(|span| span.fault.kind.as_str());
    let lacking = scheduled
        .iter()
        .find(|kind| !struck.contains(kind.name()))?;
    Some(format!("it lacks a `{lacking}` that the schedule has"))
}
