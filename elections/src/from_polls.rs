//! Elections as the answers to `srvr` show them, for a run whose traffic cannot be seen.

use std::collections::{BTreeMap, BTreeSet};

use zoobreak_history::{Epoch, Event, History, Micros, NodeId, Role, RoleSample};

use crate::{Chronicler, Election, Sighting, Sign};

#[derive(Default)]
pub(super) struct Polls {
    /// Of the whole run, since a follower can answer as one before its leader does.
    leaders: BTreeMap<Epoch, NodeId>,
    established: BTreeSet<Epoch>,
    /// The epoch in which each node last served, or `None` if it has looked since.
    serving: BTreeMap<NodeId, Option<Epoch>>,
}

impl Polls {
    pub(super) fn of(history: &History) -> Self {
        let leaders = history
            .entries
            .iter()
            .filter_map(|entry| match entry.event {
                Event::Role(sample) if sample.role == Role::Leader => {
                    Some((sample.epoch?, sample.node))
                }
                _ => None,
            });
        Self {
            leaders: leaders.collect(),
            ..Self::default()
        }
    }

    /// Returns the elections that have ended.
    pub(super) fn read(
        &mut self,
        at: Micros,
        event: &Event,
        chronicler: &mut Chronicler,
    ) -> Vec<Election> {
        let mut ended = Vec::new();
        let mut see = |chronicler: &mut Chronicler, node, sign| {
            ended.extend(chronicler.observe(&Sighting { at, node, sign }));
        };
        match *event {
            Event::NodeStarted { node, .. } => see(chronicler, node, Sign::Started),
            Event::NodeExited(ref exit) => {
                self.serving.remove(&exit.node);
                see(chronicler, exit.node, Sign::Exited);
            }
            // The exits of a cluster that already runs show in no other way.
            Event::Role(RoleSample {
                node,
                role: Role::Down,
                ..
            }) if self.serving.remove(&node).is_some() => {
                see(chronicler, node, Sign::Exited);
            }
            Event::Role(RoleSample {
                node,
                role: Role::Looking,
                ..
            }) => {
                self.serving.insert(node, None);
                see(chronicler, node, Sign::Looking);
            }
            Event::Role(RoleSample {
                node,
                role,
                epoch: Some(epoch),
                ..
            }) if role.is_serving() && self.serving.get(&node) != Some(&Some(epoch)) => {
                // Its time without a leader may have fallen between two polls.
                if self.serving.insert(node, Some(epoch)) != Some(None) {
                    see(chronicler, node, Sign::Looking);
                }
                let leader = self.leaders.get(&epoch).copied();
                if let Some(leader) = leader.filter(|_| self.established.insert(epoch)) {
                    self.serving.insert(leader, Some(epoch));
                    see(chronicler, leader, Sign::Established(epoch));
                }
                if role != Role::Leader {
                    chronicler.decide(at, node, leader);
                    see(chronicler, node, Sign::Serving);
                }
            }
            _ => {}
        }
        ended
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_history::{Entry, NodeInfo, RunInfo};

    use super::super::{ElectionEnd, elections_of};
    use super::*;

    #[test]
    fn each_new_epoch_is_one_election_whichever_node_answers_first() {
        use Role::{Follower, Leader, Looking};
        let answers = [
            (1, Looking, 0),
            (3, Looking, 0),
            (1, Follower, 1),
            (3, Leader, 1),
            (2, Looking, 0),
            (2, Follower, 1),
            // No poll finds node 2 without a leader.
            (1, Looking, 1),
            (2, Leader, 2),
            (1, Follower, 2),
        ];
        let entry = |(second, (node, role, epoch)): (u64, _)| Entry {
            at: second * 1_000_000,
            event: Event::Role(RoleSample {
                node,
                role,
                zxid: None,
                epoch: Some(epoch),
            }),
        };
        let history = History {
            entries: (0..).zip(answers).map(entry).collect(),
        };
        let node = |id| NodeInfo {
            id,
            target: String::new(),
            version: String::new(),
            observer: false,
        };
        let info = RunInfo {
            nodes: (1..=3).map(node).collect(),
            settings: std::collections::BTreeMap::from([(
                RunInfo::QUORUM_TLS.into(),
                "true".into(),
            )])
            .into(),
            ..RunInfo::default()
        };
        let elected = |leader, epoch| ElectionEnd::Elected {
            leader,
            epoch: Some(epoch),
        };
        let outcomes = Vec::from_iter(
            elections_of(&info, &history)
                .into_iter()
                .map(|it| it.outcome),
        );
        assert_eq!(
            outcomes,
            [
                elected(3, 1),
                ElectionEnd::Joined { leader: 3 },
                elected(2, 2)
            ]
        );
    }
}
