//! The checks of replication: leaders, logs and replicas.

pub(crate) mod agreement;
pub(crate) mod evidence;
pub(crate) mod given_data;
pub(crate) mod leaders;
pub(crate) mod lost_writes;
pub(crate) mod recovery;
mod replicas;
mod sessions;
mod terms;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod truncation;

use itertools::Itertools;
use zoobreak_history::{Doubt, Event, History, Micros, Round, RunInfo};

pub(crate) use replicas::{Replica, read_replicas};
pub(crate) use terms::Terms;

/// How many examples a witness spells out.
const EXAMPLES: usize = 5;

/// Why what was seen of the traffic and the files may be incomplete.
fn blind_spot(history: &History) -> Option<&str> {
    history.entries.iter().find_map(|entry| match &entry.event {
        Event::Doubt(Doubt::Observer(why)) => Some(why.as_str()),
        _ => None,
    })
}

/// How many times each node is read at the end. Only nodes of our own are restarted for a second.
fn rounds(info: &RunInfo) -> usize {
    if info.control().starts_nodes { 2 } else { 1 }
}

fn time(at: Micros) -> String {
    format!("{:.2} s", at as f64 / 1e6)
}

/// The first few of `total` items.
fn examples(items: impl Iterator<Item = String>, total: usize) -> String {
    let shown = items.take(EXAMPLES).join("; ");
    match total.saturating_sub(EXAMPLES) {
        0 => shown,
        more => format!("{shown}; and {more} more"),
    }
}

pub(crate) fn when(round: Round) -> &'static str {
    match round {
        Round::AfterHeal => "after everything was healed",
        Round::AfterRestart => "after the final restart",
    }
}
