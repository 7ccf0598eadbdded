//! Groups of nodes that are near each other, and can be lost together.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

use crate::checked::{Checked, advice, require};
use crate::{NodeId, Profile, Sites, Span};

const MOST_ZONES: usize = 15;

/// The nodes of each, by its name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Zones(pub(crate) BTreeMap<String, Vec<NodeId>>);

impl Zones {
    /// Aims at the zone that the leader is in.
    pub const LEADERS: &str = "leader";

    /// The same names, or a, b and c if there are none, with these nodes dealt to them in turn.
    pub fn dealt(&self, nodes: impl Iterator<Item = NodeId>) -> Self {
        let names = match self.0.keys().map(String::as_str).collect_vec() {
            none if none.is_empty() => vec!["a", "b", "c"],
            names => names,
        };
        let dealt = names.into_iter().cycle().map(String::from).zip(nodes);
        Self(dealt.into_group_map().into_iter().collect())
    }

    pub fn or_dealt(&self, nodes: impl Iterator<Item = NodeId>) -> Self {
        match self.node_count() {
            0 => self.dealt(nodes),
            _ => self.clone(),
        }
    }

    pub fn node_count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    pub fn nodes(&self, zone: &str) -> Option<&[NodeId]> {
        self.0.get(zone).map(Vec::as_slice)
    }

    pub fn of(&self, node: NodeId) -> Option<&str> {
        let (name, _) = self.0.iter().find(|(_, nodes)| nodes.contains(&node))?;
        Some(name)
    }

    /// With a site for each node.
    pub fn profile(&self, inside: Span, between: Span) -> Profile {
        let nodes = 1..=self.node_count() as NodeId;
        let trip = |from, to| match self.of(from) == self.of(to) {
            true => inside,
            false => between,
        };
        let row = |from| nodes.clone().map(|to| trip(from, to)).collect();
        Profile::Matrix(Sites {
            round_trips: nodes.clone().map(row).collect(),
            jitter: Span::default(),
        })
    }

    /// `nodes` is a TOML list.
    pub(crate) fn add(&mut self, name: &str, nodes: &str) -> Checked {
        require(
            self.0.len() < MOST_ZONES,
            "there are more zones than there can be nodes",
        )?;
        let list = nodes.parse::<toml::Value>().and_then(|it| it.try_into());
        let nodes: Vec<NodeId> = list.unwrap_or_default();
        require(
            !nodes.is_empty(),
            &format!("the zone `{name}` needs a list of nodes, such as [1, 2]"),
        )?;
        require(
            name != Self::LEADERS,
            &format!("`{name}` aims at the leader's zone; choose another name"),
        )?;
        self.0.insert(name.into(), nodes);
        match self.0.values().flatten().duplicates().next() {
            Some(node) => Err(format!("the zone `{name}` lists node {node} once more")),
            None => Ok(()),
        }
    }

    /// Each node is in a zone, unless there are no zones.
    pub(crate) fn check(&self, count: usize) -> Checked {
        let listed = self.0.values().flatten().copied().sorted().collect_vec();
        require(
            listed.is_empty() || listed.iter().copied().eq(1..=count as NodeId),
            &format!(
                "the `zones` must hold the nodes 1 to {count}, and hold {}. Nodes are numbered from 1, voters first, whatever their ids in zoo.cfg",
                listed.iter().take(20).join(", ")
            ),
        )
    }

    pub(crate) fn check_aim(&self, zone: &str) -> Checked {
        let names = self.0.keys().map(String::as_str).chain([Self::LEADERS]);
        require(
            names.clone().contains(&zone),
            &format!("there is no zone `{zone}`; {}", advice(zone, names)),
        )
    }
}

impl fmt::Display for Zones {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zones = (self.0.iter()).map(|(name, nodes)| format!("{name} = {nodes:?}"));
        zones.format(", ").fmt(f)
    }
}
