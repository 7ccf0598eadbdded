//! Which nodes make up the ensemble, and which sets of them are a quorum.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Event, History, Micros, NodeId, RunInfo};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Members {
    pub voters: BTreeSet<NodeId>,
    pub observers: BTreeSet<NodeId>,
    /// Each group's nodes with their weights, whether or not they vote now. Without any, a quorum
    /// is a majority.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Vec<(NodeId, u32)>>,
}

impl Members {
    pub const GROUP: &str = "group.";
    pub const WEIGHT: &str = "weight.";

    /// All of the run's nodes, in the groups that its settings give.
    pub fn of_run(info: &RunInfo) -> Self {
        let ids = |observer| {
            let nodes = info.nodes.iter().filter(|node| node.observer == observer);
            nodes.map(|node| node.id).collect()
        };
        Self {
            voters: ids(false),
            observers: ids(true),
            groups: Self::read_groups(&info.settings.zoo_cfg).unwrap_or_default(),
        }
    }

    /// From the `group.N` and `weight.N` lines of a zoo.cfg.
    pub fn read_groups(
        settings: &BTreeMap<String, String>,
    ) -> Result<Vec<Vec<(NodeId, u32)>>, String> {
        let mut weights = BTreeMap::new();
        for (key, value) in settings {
            if let Some(id) = key.strip_prefix(Self::WEIGHT) {
                let (id, weight) = (id.parse::<NodeId>().ok(), value.trim().parse().ok());
                let why = || format!("`{key}` is `{value}`; write it as weight.3=1");
                weights.insert(id.ok_or_else(why)?, weight.ok_or_else(why)?);
            }
        }
        let lines = settings
            .iter()
            .filter(|(key, _)| key.starts_with(Self::GROUP));
        let group = |(key, value): (&String, &String)| {
            let ids = value.trim_end_matches(':').split(':');
            let weighed = |id: NodeId| (id, weights.get(&id).copied().unwrap_or(1));
            let nodes = ids.map(|id| id.trim().parse().map(weighed));
            let nodes = nodes.collect::<Result<Vec<_>, _>>();
            nodes.map_err(|_| format!("`{key}` is `{value}`; write it as group.1=1:2:3"))
        };
        lines.map(group).collect()
    }

    /// What [`Self::read_groups`] reads, for those that vote now.
    pub fn group_lines(&self) -> BTreeMap<String, String> {
        let mut lines = BTreeMap::new();
        for (number, group) in (1..).zip(&self.groups) {
            let mut ids = Vec::new();
            for (id, weight) in group.iter().filter(|(id, _)| self.voters.contains(id)) {
                lines.insert(format!("{}{id}", Self::WEIGHT), weight.to_string());
                ids.push(id.to_string());
            }
            if !ids.is_empty() {
                lines.insert(format!("{}{number}", Self::GROUP), ids.join(":"));
            }
        }
        lines
    }

    pub fn all(&self) -> BTreeSet<NodeId> {
        &self.voters | &self.observers
    }

    pub fn contains(&self, node: NodeId) -> bool {
        self.voters.contains(&node) || self.observers.contains(&node)
    }

    /// With groups, that is more than half the weight of more than half the groups that have any.
    pub fn is_quorum(&self, nodes: &[NodeId]) -> bool {
        if self.groups.is_empty() {
            let votes = self.voters.iter().filter(|voter| nodes.contains(voter));
            return 2 * votes.count() > self.voters.len();
        }
        let (mut weighty, mut won) = (0, 0);
        for group in &self.groups {
            let (mut whole, mut ours) = (0, 0);
            for &(id, weight) in group.iter().filter(|(id, _)| self.voters.contains(id)) {
                whole += u64::from(weight);
                ours += u64::from(weight) * u64::from(nodes.contains(&id));
            }
            weighty += u32::from(whole > 0);
            won += u32::from(2 * ours > whole);
        }
        2 * won > weighty
    }
}

impl History {
    /// Those in force at `time`.
    pub fn members(&self, info: &RunInfo, time: Micros) -> Members {
        let earlier = &self.entries[..self.entries.partition_point(|entry| entry.at <= time)];
        let latest = earlier.iter().rev().find_map(|entry| match &entry.event {
            Event::Members(members) => Some((**members).clone()),
            _ => None,
        });
        latest.unwrap_or_else(|| Members::of_run(info))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(voters: NodeId, lines: &[(&str, &str)]) -> Members {
        let lines = lines.iter().map(|&(key, value)| (key.into(), value.into()));
        Members {
            voters: (1..=voters).collect(),
            observers: [9].into(),
            groups: Members::read_groups(&lines.collect()).unwrap(),
        }
    }

    #[test]
    fn half_the_voters_and_an_observer_are_no_majority() {
        assert!(members(4, &[]).is_quorum(&[1, 2, 4]));
        assert!(!members(4, &[]).is_quorum(&[1, 2, 9]));
    }

    #[test]
    fn a_quorum_of_groups_can_be_a_minority_of_nodes_and_a_majority_can_be_none() {
        let groups = [("group.1", "1:2:3"), ("group.2", "4"), ("group.3", "5:6")];
        assert!(members(5, &groups).is_quorum(&[4, 5]));
        assert!(!members(5, &groups).is_quorum(&[1, 2, 3]));
        assert!(!members(6, &groups).is_quorum(&[4, 5]), "6 has joined");
    }

    #[test]
    fn weights_count_and_a_group_without_weight_does_not() {
        let lines = [
            ("group.1", "1:2:3"),
            ("group.2", "4"),
            ("weight.1", "3"),
            ("weight.4", "0"),
        ];
        assert!(members(4, &lines).is_quorum(&[1]));
        assert!(!members(4, &lines).is_quorum(&[2, 3, 4]));
    }
}
