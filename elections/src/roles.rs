//! Each node's role and epoch over time.

use std::collections::BTreeMap;

use zoobreak_history::{
    Entry, Epoch, Event, History, Micros, NodeId, PeerState, QuorumMessage, Role,
};

/// A few polls. A packet from longer ago may have been held up, and so shows nothing of a change.
const POLL_LAG: Micros = 250_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoleSpan {
    pub from: Micros,
    pub to: Micros,
    pub role: Role,
    /// Only of a node that serves.
    pub epoch: Option<Epoch>,
    /// Its log is silent here, so this is only the last role known.
    pub presumed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    /// In order of time, without gaps.
    pub by_node: BTreeMap<NodeId, Vec<RoleSpan>>,
}

impl Roles {
    /// As the nodes answered the harness's polls.
    pub fn of(history: &History) -> Self {
        let mut roles = Self::default();
        for &Entry { at, ref event } in &history.entries {
            match event {
                Event::NodeStarted { node, .. } => roles.set(*node, at, Role::Unresponsive, None),
                Event::NodeExited(exit) => roles.set(exit.node, at, Role::Down, None),
                Event::Role(sample) => roles.set(sample.node, at, sample.role, sample.epoch),
                _ => {}
            }
        }
        roles.end(history.end());
        roles
    }

    /// As [`Self::of`], but a change that a poll found is dated from the packet that showed it first.
    pub fn by_wire_and_polls(history: &History) -> Self {
        let mut signs: BTreeMap<(NodeId, Role), Vec<Micros>> = BTreeMap::new();
        for &Entry { at, ref event } in &history.entries {
            let mut note = |node, role| signs.entry((node, role)).or_default().push(at);
            match event {
                Event::Vote(vote) if vote.state == PeerState::Looking => {
                    note(vote.from, Role::Looking);
                }
                Event::Quorum(event) if event.message == QuorumMessage::UpToDate => {
                    if !event.relayed {
                        note(event.leader, Role::Leader);
                    }
                    note(event.learner, Role::Follower);
                    note(event.learner, Role::Observer);
                }
                _ => {}
            }
        }
        let mut roles = Self::of(history);
        for (&node, spans) in &mut roles.by_node {
            for index in 1..spans.len() {
                let RoleSpan { from, role, .. } = spans[index];
                let earliest = (spans[index - 1].from).max(from.saturating_sub(POLL_LAG));
                let signs = signs.get(&(node, role)).map_or(&[][..], Vec::as_slice);
                let first = signs.get(signs.partition_point(|at| *at <= earliest));
                let changed = first.map_or(from, |at| from.min(*at));
                (spans[index - 1].to, spans[index].from) = (changed, changed);
            }
        }
        roles
    }

    pub fn set(&mut self, node: NodeId, at: Micros, role: Role, epoch: Option<Epoch>) {
        let epoch = epoch.filter(|_| role.is_serving());
        let spans = self.by_node.entry(node).or_default();
        if let Some(last) = spans.last_mut() {
            last.to = at.max(last.from);
            let same_epoch = epoch.is_none() || last.epoch.is_none() || last.epoch == epoch;
            if last.role == role && same_epoch && !last.presumed {
                last.epoch = last.epoch.or(epoch);
                return;
            }
        }
        spans.push(RoleSpan {
            from: at,
            to: at,
            role,
            epoch,
            presumed: false,
        });
    }

    /// From here on, the node's role is only the last one known.
    pub fn presume(&mut self, node: NodeId, at: Micros) {
        if let Some(spans) = self.by_node.get_mut(&node)
            && let Some(last) = spans.last_mut().filter(|last| !last.presumed)
        {
            last.to = at.max(last.from);
            let presumed = RoleSpan {
                from: last.to,
                presumed: true,
                ..*last
            };
            spans.push(presumed);
        }
    }

    /// Ends a role that is only presumed, since other nodes show that this one is gone.
    pub fn presume_down(&mut self, node: NodeId, at: Micros) {
        if let Some(spans) = self.by_node.get_mut(&node)
            && let Some(last) =
                (spans.last_mut()).filter(|last| last.presumed && last.role != Role::Down)
        {
            last.to = at.max(last.from);
            let down = RoleSpan {
                from: last.to,
                role: Role::Down,
                epoch: None,
                ..*last
            };
            spans.push(down);
        }
    }

    /// A start proves that a node which was presumed down really was.
    pub fn start(&mut self, node: NodeId, at: Micros) {
        let last = self
            .by_node
            .get_mut(&node)
            .and_then(|spans| spans.last_mut());
        if let Some(last) = last.filter(|last| last.role == Role::Down) {
            last.presumed = false;
        }
        self.set(node, at, Role::Unresponsive, None);
    }

    /// As far as its own lines show.
    pub fn at(&self, node: NodeId, at: Micros) -> Option<Role> {
        let spans = self.by_node.get(&node)?;
        let span = spans[..spans.partition_point(|span| span.from <= at)].last()?;
        Some(if span.presumed { Role::Down } else { span.role })
    }

    pub fn end(&mut self, at: Micros) {
        let lanes = self.by_node.values_mut();
        for last in lanes.filter_map(|spans| spans.last_mut()) {
            last.to = at.max(last.from);
        }
    }
}
