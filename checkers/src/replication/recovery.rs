//! `recovers`: once everything is healed, a write through each node commits in time.

use zoobreak_history::{Event, History, Micros, Recovery, RunInfo};

use super::{rounds, time, when};
use crate::elections::words::nodes;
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
    let witnesses = attempts.iter().filter_map(|&(at, recovery)| {
        let Recovery { node, round, waited, bound, .. } = *recovery;
        let failure = recovery.failure.as_ref()?;
        let (kind, text) = if waited < bound {
            (Witness::DOES_NOT_START, format!("Node {node} did not come back {}: {failure}.", when(round)))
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
