//! The checks of replication: leaders, logs and replicas.

mod agreement;
mod evidence;
mod leaders;
mod lost_writes;
mod recovery;
mod replicas;
mod terms;
#[cfg(test)]
mod tests;
mod truncation;

use itertools::Itertools;
use zoobreak_history::{Doubt, Event, History, Micros, NodeId, Operation, Round, RunInfo};

use crate::Check;

/// How many examples a witness spells out.
const EXAMPLES: usize = 5;

/// The last is `evidence`, which says whether the run can be trusted at all.
pub(crate) fn check(info: &RunInfo, history: &History, operations: &[Operation]) -> Vec<Check> {
    let terms = terms::Terms::read(history, operations);
    let replicas = replicas::read(history);
    vec![
        leaders::check(history, operations, &terms),
        truncation::check(history, operations, &terms),
        lost_writes::check(history, operations, &replicas),
        agreement::check(info, operations, &replicas, &terms),
        recovery::check(info, history),
        evidence::check(history),
    ]
}

/// Why what was seen of the traffic and the files may be incomplete.
fn blind_spot(history: &History) -> Option<&str> {
    history.entries.iter().find_map(|entry| match &entry.event {
        Event::Doubt(Doubt::Observer(why)) => Some(why.as_str()),
        _ => None,
    })
}

fn time(at: Micros) -> String {
    format!("{:.2} s", at as f64 / 1e6)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn nodes(ids: &[NodeId]) -> String {
    match ids {
        [] => "no node".into(),
        [only] => format!("node {only}"),
        [most @ .., last] => format!("nodes {} and {last}", most.iter().format(", ")),
    }
}

/// The first few of `total` items.
fn examples(items: impl Iterator<Item = String>, total: usize) -> String {
    let shown = items.take(EXAMPLES).join("; ");
    match total.saturating_sub(EXAMPLES) {
        0 => shown,
        more => format!("{shown}; and {more} more"),
    }
}

fn when(round: Round) -> &'static str {
    match round {
        Round::AfterHeal => "after everything was healed",
        Round::AfterRestart => "after the final restart",
    }
}
