//! `recovers`: once everything is healed, a write through each node commits in time.

use itertools::Itertools;
use zoobreak_faults::FaultKind;
use zoobreak_history::words::nodes;
use zoobreak_history::{Event, History, Micros, NodeId, QuorumMessage, Recovery, RunInfo};

use super::{rounds, time, when};
use crate::verdict::{Judgement, Witness};

pub(crate) fn check(info: &RunInfo, history: &History) -> Judgement {
    let attempts = history
        .entries
        .iter()
        .filter_map(|entry| match &entry.event {
            Event::Recovery(recovery) => Some((entry.at, &**recovery)),
            _ => None,
        });
    let attempts: Vec<(Micros, &Recovery)> = attempts.collect();
    if let Some(why) = never_formed(history, &attempts) {
        return Judgement::Unknown(why);
    }
    let (never_started, attempts): (Vec<_>, Vec<_>) = (attempts.into_iter())
        .partition(|(_, it)| it.failure.is_some() && could_never_start(history, it.node));
    let witnesses = attempts.iter().filter_map(|&(at, recovery)| {
        let Recovery { node, round, bound, .. } = *recovery;
        let failure = recovery.failure.as_ref()?;
        let (kind, text) = if recovery.keeps_ending() {
            (Witness::DOES_NOT_START, format!("Node {node} did not come back {}: {failure}.", when(round)))
        } else if let Some(attempts) = recovery.vain_attempts {
            ("does-not-rejoin", format!("Node {node} tried {attempts} times in vain to join a working leader {}: {failure}.", when(round)))
        } else {
            ("does-not-rejoin", format!("Node {node} had not recovered {} {}, the most that the settings explain: {failure}.", time(bound), when(round)))
        };
        Some(Witness { kind: kind.into(), text, at: Some(at), nodes: vec![node], ..Witness::default() })
    });
    let witnesses: Vec<Witness> = witnesses.collect();
    match attempts.iter().map(|(_, recovery)| recovery.waited).max() {
        _ if !witnesses.is_empty() => {
            let stuck: Vec<_> = witnesses
                .iter()
                .flat_map(|witness| witness.nodes.clone())
                .collect();
            Judgement::Invalid(format!("{} did not recover", nodes(stuck)), witnesses)
        }
        _ if let Some((_, first)) = never_started.first() => Judgement::Unknown(format!(
            "node {} could not start even before any fault: {}",
            first.node,
            first.failure.as_deref().unwrap_or_default()
        )),
        Some(slowest)
            if attempts.len()
                >= rounds(info) * history.members(info, history.end()).all().len() =>
        {
            let restart = if rounds(info) > 1 {
                ", and of a restart"
            } else {
                ""
            };
            Judgement::Valid(format!(
                "each node committed a write within {} of the last heal{restart}",
                time(slowest)
            ))
        }
        _ => Judgement::Unknown("the run ended before every node's recovery was tested".into()),
    }
}

/// Servers that never served, and that all fail alike, do so by their settings or their host.
fn never_formed(history: &History, attempts: &[(Micros, &Recovery)]) -> Option<String> {
    let events = || history.entries.iter().map(|entry| &entry.event);
    let started = events().filter_map(|event| match event {
        Event::NodeStarted { node, .. } => Some(node),
        _ => None,
    });
    let has_served = events().any(|event| served(event).is_some());
    let failures = attempts.iter().map(|(_, it)| it.failure.as_deref());
    let failures: Vec<&str> = failures.collect::<Option<_>>()?;
    let keeps_ending = attempts.iter().filter(|(_, it)| it.keeps_ending()).count();
    let (started, first) = (started.unique().count(), failures.first()?);
    (started > 0 && !has_served && [0, started].contains(&keeps_ending)).then(|| {
        format!(
            "the ensemble never formed (node {}: {first})",
            attempts[0].1.node
        )
    })
}

/// Its first process ended by itself, before it had served and before any fault could harm it.
fn could_never_start(history: &History, node: NodeId) -> bool {
    let first_sign = history.entries.iter().find_map(|entry| match &entry.event {
        Event::NodeExited(exit) if exit.node == node => Some(!exit.expected),
        event if served(event) == Some(node) => Some(false),
        // A frozen disk only makes a process wait.
        Event::FaultStarted(fault) if fault.kind != FaultKind::FreezeDisk.name() => {
            fault.nodes.contains(&node).then_some(false)
        }
        _ => None,
    });
    first_sign == Some(true)
}

/// The node that the event shows at work.
fn served(event: &Event) -> Option<NodeId> {
    match event {
        Event::Role(seen) if seen.role.is_serving() => Some(seen.node),
        Event::Quorum(said) if said.message == QuorumMessage::UpToDate => Some(said.learner),
        _ => None,
    }
}
