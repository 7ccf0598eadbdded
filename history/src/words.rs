//! How times, zxids and lists of nodes read, the same on every page.

use itertools::Itertools;

use crate::{Epoch, Micros, NodeId, PeerState, Zxid};

/// Epoch and counter, as `2:17`.
pub fn zxid(zxid: Zxid) -> String {
    format!("{}:{}", zxid.epoch(), zxid.counter())
}

/// Such as `1:5 to 1:8`, or `1:5` for a range of one.
pub fn zxids((first, last): (Zxid, Zxid)) -> String {
    [first, last].into_iter().dedup().map(zxid).join(" to ")
}

/// The node that syncs a learner. A follower may do that for an observer, and then `relays`.
pub fn source_of_sync(node: NodeId, epoch: Epoch, relays: bool) -> String {
    let role = if relays { "following in" } else { "leading" };
    format!("node {node}, {role} epoch {epoch}")
}

pub fn duration(micros: Micros) -> String {
    let seconds = micros as f64 / 1e6;
    match micros {
        0 => "0 ms".to_owned(),
        1..10_000 => format!("{:.1} ms", seconds * 1e3),
        10_000..1_000_000 => format!("{:.0} ms", seconds * 1e3),
        1_000_000..10_000_000 => format!("{seconds:.2} s"),
        10_000_000..120_000_000 => format!("{seconds:.1} s"),
        120_000_000..7_200_000_000 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn millis(millis: f64) -> String {
    duration((millis * 1e3).round() as Micros)
}

/// Such as `node 1` or `nodes 1, 2 and 3`.
pub fn nodes(ids: impl IntoIterator<Item = NodeId>) -> String {
    match ids.into_iter().collect_vec().as_slice() {
        [] => "no node".to_owned(),
        [only] => format!("node {only}"),
        [rest @ .., last] => format!("nodes {} and {last}", rest.iter().join(", ")),
    }
}

/// Such as `1 vote` or `3 votes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Such as `, 3 times`, and nothing for once.
pub fn repeated(times: usize) -> String {
    match times {
        1 => String::new(),
        times => format!(", {times} times"),
    }
}

pub fn state(state: PeerState) -> &'static str {
    match state {
        PeerState::Looking => "LOOKING",
        PeerState::Following => "FOLLOWING",
        PeerState::Leading => "LEADING",
        PeerState::Observing => "OBSERVING",
    }
}
