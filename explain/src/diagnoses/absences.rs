//! When nodes were down. A killed node logs nothing, so only the others' lines show it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use zoobreak_elections::Roles;
use zoobreak_history::{Micros, NodeId};

#[derive(Default)]
pub(super) struct Absences {
    /// The nodes whose logs have no line until they next start, and since when.
    silent: BTreeMap<NodeId, Micros>,
    /// Whether a node has served since all were last down.
    has_served: bool,
    /// A time in which no log has a line, and the node whose start ended it. Once another starts
    /// too, it is sure that the logs did not merely end.
    suspected: Option<(Range<Micros>, NodeId)>,
}

impl Absences {
    pub(super) fn fall_silent(&mut self, node: NodeId, at: Micros) {
        self.silent.entry(node).or_insert(at);
    }

    /// A node looks for a leader. Any that ran would log its vote.
    pub(super) fn someone_looks(&self, at: Micros, roles: &mut Roles) {
        let at = (self.suspected.as_ref()).map_or(at, |(times, _)| times.start);
        self.silent
            .keys()
            .for_each(|node| roles.presume_down(*node, at));
    }

    /// Returns the time in which all were down, if this start proves one.
    pub(super) fn start(
        &mut self,
        (at, node): (Micros, NodeId),
        logged: &BTreeSet<NodeId>,
        roles: &mut Roles,
    ) -> Option<Range<Micros>> {
        let since = self.silent.values().copied().max();
        if let Some(since) = since
            .filter(|_| self.has_served && logged.len() > 1 && self.silent.len() == logged.len())
        {
            roles.presume_down(node, since);
            self.has_served = false;
            self.suspected = Some((since..at, node));
        }
        self.silent.get(&node)?;
        if (self.suspected.as_ref()).is_some_and(|(_, first)| *first != node) {
            self.someone_looks(at, roles);
        }
        self.silent.remove(&node);
        let proven = self.suspected.take_if(|(_, first)| *first != node);
        proven.map(|(times, _)| times)
    }

    /// If the ensemble serves again, what has not started was not needed for it.
    pub(super) fn someone_serves(&mut self) {
        (self.has_served, self.suspected) = (true, None);
    }
}
