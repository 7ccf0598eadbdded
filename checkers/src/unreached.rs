//! What a scenario aims at and may do without, and this run never came to.
//!
//! A release with a fix often passes a bug's scenario in this way, and so does a server that works
//! otherwise altogether. Such a pass says nothing about the crash that did not happen.

use itertools::{Itertools, chain};
use zoobreak_faults::{Action, FaultKind, Step};
use zoobreak_history::{Event, History, RunInfo};

/// Clauses that can follow "valid, but". Faults that a seed drew aim at nothing, and have none.
pub(crate) fn in_run(info: &RunInfo, history: &History) -> Vec<String> {
    let steps = || info.scenario.steps.iter().flat_map(Step::flatten);

    let freezes = history.faults();
    let freezes = (freezes.iter()).filter(|span| span.fault.kind == FaultKind::FreezeDisk.name());
    let froze = freezes.map(|span| matches!(span.effect, Some((true, _))));
    let froze = froze.collect_vec();
    let has_crash_point = steps().any(|step| step.fault_kind() == Some(FaultKind::FreezeDisk));
    let crash_point = (has_crash_point && (froze.is_empty() || froze.contains(&false)))
        .then(|| "its crash point never came".to_owned());

    let has_fired = |trap: &str| {
        let mut events = history.entries.iter().map(|entry| &entry.event);
        events.any(|event| matches!(event, Event::TriggerFired { name, .. } if name == trap))
    };
    let traps = steps().filter_map(|step| match step {
        Step::Action(Action::TrapFile(trap)) => Some(&trap.name),
        Step::Action(Action::TrapMessage(trap)) => Some(&trap.name),
        _ => None,
    });
    let traps = traps.unique().filter(|name| !has_fired(name));
    let traps = traps.map(|name| format!("its trap `{name}` never fired"));

    let targets = steps().filter_map(|step| match step {
        Step::Action(Action::Start { target, .. } | Action::RollingRestart { target, .. }) => {
            target.as_deref().map(str::trim)
        }
        _ => None,
    });
    let mut targets = targets.filter(|target| *target != "initial").peekable();
    let same_version = (targets.peek().is_some() && targets.all(|target| target == info.target))
        .then(|| "no node changed its version".to_owned());

    chain!(crash_point, traps, same_version).collect()
}
