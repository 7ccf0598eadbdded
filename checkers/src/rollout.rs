//! `rollout`: while servers differ in their timeouts, each can still wait for its leader's pings.
//!
//! A leader pings every half of its own tick, and a learner waits for its own `syncLimit` × `tickTime`.
//! Writes fill the gaps, so a run under load shows nothing of a mismatch, and the settings are the evidence.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use zoobreak_elections::{ElectionEnd, LookReason, elections_of};
use zoobreak_history::{Event, History, Micros, NodeId, Role, RunInfo, words};

use crate::verdict::{Judgement, Witness};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pace {
    tick_ms: u64,
    sync_ticks: u64,
}

impl Pace {
    fn with(self, settings: &BTreeMap<String, String>) -> Self {
        let number = |key| settings.get(key)?.trim().parse::<u32>().ok().map(u64::from);
        Self {
            tick_ms: number("tickTime").unwrap_or(self.tick_ms),
            sync_ticks: number("syncLimit").unwrap_or(self.sync_ticks),
        }
    }
}

/// A leader, and a server with other timeouts that ran meanwhile.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pair {
    leader: NodeId,
    learner: NodeId,
    ping_ms: u64,
    window_ms: u64,
}

/// `None` if no node started with another `tickTime` or `syncLimit`.
pub(crate) fn check(info: &RunInfo, history: &History) -> Option<Judgement> {
    let pairs = mixed_pairs(info, history)?;
    let elections = elections_of(info, history);
    let witness = |(pair, &(from, to)): (&Pair, &(Micros, Micros))| {
        let Pair {
            leader,
            learner,
            ping_ms,
            window_ms,
        } = *pair;
        let losses = elections.iter().filter(|it| {
            (from..=to).contains(&it.started)
                && (it.trigger.node, it.trigger.leader) == (learner, Some(leader))
                && matches!(
                    it.trigger.cause,
                    LookReason::LeaderTimedOut | LookReason::LeftLeader
                )
                && matches!(
                    it.outcome,
                    ElectionEnd::Joined { .. } | ElectionEnd::NotJoined { .. }
                )
        });
        let effect = match losses.count() {
            // With less room than syncLimit=1 gives, a ping that is a little late is enough.
            losses @ 1.. if window_ms < 2 * ping_ms => {
                format!("It lost that leader {}", words::count(losses, "time"))
            }
            _ if window_ms <= ping_ms => "It loses that leader whenever nobody writes".into(),
            _ => return None,
        };
        let [ping, window] = [ping_ms, window_ms].map(|it| words::millis(it as f64));
        Some(Witness {
            kind: "pings-too-rare".into(),
            text: format!(
                "Node {learner} waits {window} (syncLimit × tickTime) for leader {leader}, which pings every {ping} (half its tickTime). {effect}. Take two stages, with the shorter tickTime and the longer syncLimit × tickTime in between."
            ),
            at: Some(from),
            nodes: vec![learner, leader],
            ..Witness::default()
        })
    };
    let witnesses: Vec<_> = pairs
        .iter()
        .filter_map(witness)
        .sorted_by_key(|it| it.at)
        .collect();
    if !witnesses.is_empty() {
        let learners = BTreeSet::from_iter(witnesses.iter().map(|it| it.nodes[0]));
        let summary = format!(
            "with these timeouts, an idle leader is lost by {}",
            words::nodes(learners)
        );
        return Some(Judgement::Invalid(summary, witnesses));
    }
    let room = pairs.keys().map(|it| it.window_ms - it.ping_ms).min();
    Some(Judgement::Valid(match room {
        Some(room) => format!(
            "while the timeouts differed, a leader's ping could be {} late",
            words::millis(room as f64)
        ),
        None => "no node ran beside a leader with other timeouts".into(),
    }))
}

/// With the first and the last moment of each.
fn mixed_pairs(info: &RunInfo, history: &History) -> Option<BTreeMap<Pair, (Micros, Micros)>> {
    let first = Pace {
        tick_ms: 0,
        sync_ticks: 0,
    }
    .with(&info.settings.zoo_cfg);
    let (mut paces, mut pairs) = (BTreeMap::new(), BTreeMap::new());
    let (mut running, mut leading) = (BTreeSet::new(), BTreeSet::new());
    let (mut has_changed, mut present) = (false, Vec::new());
    let mut see = |present: &[Pair], at| {
        for pair in present {
            pairs.entry(*pair).or_insert((at, at)).1 = at;
        }
    };
    for entry in &history.entries {
        match &entry.event {
            Event::Configured { node, changes } => {
                let pace = paces.entry(*node).or_insert(first);
                *pace = pace.with(changes);
                has_changed |= *pace != first;
            }
            Event::NodeStarted { node, .. } => {
                running.insert(*node);
            }
            Event::NodeExited(exit) => {
                running.remove(&exit.node);
                leading.remove(&exit.node);
            }
            Event::Role(it) if it.role == Role::Leader && running.contains(&it.node) => {
                leading.insert(it.node);
            }
            Event::Role(it) => {
                leading.remove(&it.node);
            }
            _ => continue,
        }
        see(&present, entry.at);
        let pace = |node| *paces.get(&node).unwrap_or(&first);
        let all = itertools::iproduct!(leading.iter().copied(), running.iter().copied());
        let mixed = all.filter(|&(leader, learner)| pace(leader) != pace(learner));
        present = Vec::from_iter(mixed.map(|(leader, learner)| Pair {
            leader,
            learner,
            ping_ms: pace(leader).tick_ms / 2,
            window_ms: pace(learner).tick_ms * pace(learner).sync_ticks,
        }));
        see(&present, entry.at);
    }
    see(&present, history.end());
    has_changed.then_some(pairs)
}

#[cfg(test)]
mod tests {
    use zoobreak_history::{Entry, RoleSample};

    use super::*;
    use crate::Verdict;

    /// Three nodes start with `old`, and node 3 leads. Then `node` starts with `new`.
    fn verdict(old: [u32; 2], node: NodeId, new: [u32; 2]) -> Option<Verdict> {
        let settings = |values: [u32; 2]| {
            let keys = ["tickTime", "syncLimit"].map(String::from);
            BTreeMap::from_iter(keys.into_iter().zip(values.map(|it| it.to_string())))
        };
        let start = |node| Event::NodeStarted {
            node,
            target: String::new(),
        };
        let leads = Event::Role(RoleSample {
            node: 3,
            role: Role::Leader,
            zxid: None,
            epoch: None,
        });
        let change = Event::Configured {
            node,
            changes: settings(new),
        };
        let events = [start(1), start(2), start(3), leads, change, start(node)];
        let mut history = History::default();
        (history.entries).extend((1..).zip(events).map(|(at, event)| Entry { at, event }));
        let info = RunInfo {
            settings: zoobreak_faults::Settings::from(settings(old)),
            ..RunInfo::default()
        };
        Some(check(&info, &history)?.named("rollout").verdict)
    }

    #[test]
    fn a_window_below_the_leaders_ping_fails_whichever_of_them_changed() {
        assert_eq!(verdict([2000, 5], 1, [50, 15]), Some(Verdict::Invalid));
        assert_eq!(verdict([2000, 5], 1, [50, 20]), Some(Verdict::Invalid));
        assert_eq!(verdict([50, 15], 3, [2000, 5]), Some(Verdict::Invalid));
    }

    #[test]
    fn each_of_two_stages_passes_and_no_change_is_not_judged() {
        assert_eq!(verdict([2000, 5], 1, [50, 200]), Some(Verdict::Valid));
        assert_eq!(verdict([50, 200], 1, [50, 15]), Some(Verdict::Valid));
        assert_eq!(verdict([2000, 5], 3, [50, 15]), Some(Verdict::Valid));
        assert_eq!(verdict([2000, 5], 1, [2000, 5]), None);
    }
}
