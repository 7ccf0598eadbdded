//! An ensemble's timeouts over a run, in which steps may change them node by node.

use std::collections::BTreeMap;

use itertools::Itertools;
use zoobreak_elections::Limits;
use zoobreak_history::{Event, History, Members, Micros, NodeId, RunInfo};

pub(crate) struct LimitsOverTime {
    /// From each time on. While the members differ in a limit, it is not known.
    shared: Vec<(Micros, Limits)>,
    /// Of any node at any time.
    pub longest_tick_ms: Option<u32>,
}

impl LimitsOverTime {
    pub(crate) fn of(info: &RunInfo, history: &History) -> Self {
        let (first, mut members) = (Limits::of(info), Members::of_run(info).all());
        let (mut shared, mut longest_tick_ms) = (vec![(0, first)], first.tick_ms);
        let mut own = BTreeMap::<NodeId, Limits>::new();
        for entry in &history.entries {
            match &entry.event {
                Event::Members(now) => members = now.all(),
                Event::Configured { node, changes } => {
                    let limits = own.entry(*node).or_insert(first);
                    let setting = |key| changes.get(key)?.trim().parse().ok();
                    limits.tick_ms = setting("tickTime").or(limits.tick_ms);
                    limits.init_ticks = setting("initLimit").or(limits.init_ticks);
                    limits.sync_ticks = setting("syncLimit").or(limits.sync_ticks);
                    longest_tick_ms = longest_tick_ms.max(limits.tick_ms);
                }
                _ => continue,
            }
            let all = members.iter().map(|id| *own.get(id).unwrap_or(&first));
            let agreed =
                |limit: fn(Limits) -> Option<u32>| all.clone().map(limit).all_equal_value().ok()?;
            let limits = Limits {
                tick_ms: agreed(|limits| limits.tick_ms),
                init_ticks: agreed(|limits| limits.init_ticks),
                sync_ticks: agreed(|limits| limits.sync_ticks),
            };
            shared.push((entry.at, limits));
        }
        Self {
            shared,
            longest_tick_ms,
        }
    }

    pub(crate) fn at(&self, time: Micros) -> Limits {
        self.shared[self.shared.partition_point(|(from, _)| *from <= time) - 1].1
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_history::{Entry, NodeInfo};

    use super::*;

    #[test]
    fn a_limit_is_unknown_while_it_is_rolled_out() {
        let tick = |ms: &str| BTreeMap::from([("tickTime".to_owned(), ms.to_owned())]);
        let info = RunInfo {
            nodes: [1, 2]
                .map(|id| NodeInfo {
                    id,
                    ..NodeInfo::default()
                })
                .into(),
            settings: tick("200").into(),
            ..RunInfo::default()
        };
        let restart = |(at, node)| Entry {
            at,
            event: Event::Configured {
                node,
                changes: tick("500"),
            },
        };
        let mut history = History::default();
        history.entries.extend([(10, 1), (20, 2)].map(restart));
        let limits = LimitsOverTime::of(&info, &history);
        assert_eq!(
            [5, 15, 25].map(|time| limits.at(time).tick_ms),
            [Some(200), None, Some(500)]
        );
        assert_eq!(limits.longest_tick_ms, Some(500));
    }
}
