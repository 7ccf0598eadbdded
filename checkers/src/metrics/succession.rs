//! Whether a fault called for a new leader, and whether one came.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use zoobreak_elections::{Anatomy, ElectionEnd};
use zoobreak_history::{FaultSpan, Micros, NodeId, Role};

use super::Views;
use super::gaps::{Gap, OUTAGE_MICROS};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Succession {
    /// The stored metrics lack the field, so any lasting fault counts as a failover.
    #[default]
    NotRecorded,
    /// The fault spared the leader, or the leader went on taking writes.
    NotNeeded,
    /// A leader established a new epoch.
    Elected,
    /// As `Elected`, but the old leader was back before anyone had given it up.
    AfterHeal,
    /// Writes stopped, and no leader was elected.
    NoSuccessor,
}

impl Succession {
    /// A whole failover would have taken at least as long as the fault's outage.
    pub fn is_incomplete(self) -> bool {
        matches!(self, Self::AfterHeal | Self::NoSuccessor)
    }
}

impl Views<'_> {
    /// `until` is the next fault's start, and `gap` this one's longest in the writes.
    pub(super) fn succession(
        &self,
        span: &FaultSpan,
        until: Micros,
        gap: Option<&Gap>,
    ) -> Succession {
        if spared_the_servers(span) {
            return Succession::NotNeeded;
        }
        let leads = |node: &NodeId| self.roles.at(*node, span.started) == Some(Role::Leader);
        let leaders = Vec::from_iter(self.roles.by_node.keys().copied().filter(leads));
        let window = span.started..gap.map_or(until, |gap| gap.span.end);
        let later = (self.elections.iter()).filter(|it| (window.end..until).contains(&it.started));
        let mut attempts = Anatomy::attempts(window.clone(), &self.elections).chain(later);
        let elected = attempts.find(|it| matches!(it.outcome, ElectionEnd::Elected { .. }));
        if let Some(election) = elected {
            let first = Anatomy::attempts(window, &self.elections).next();
            let looked = first.unwrap_or(election).started;
            // A fault that is over at once, such as a reset, was not cut short.
            let cuts_short =
                |healed: Micros| span.started + OUTAGE_MICROS < healed && healed < looked;
            let has_died = self.had_role(&leaders, span.started..looked, |it| it == Role::Down);
            return match span.healed.is_some_and(cuts_short) && !has_died && !leaders.is_empty() {
                true => Succession::AfterHeal,
                false => Succession::Elected,
            };
        }
        let hit_the_leader = leaders.is_empty() || span.fault.nodes.iter().any(leads);
        let is_needed = match gap {
            Some(gap) if gap.span.end - gap.span.start <= self.shortest_outage => false,
            Some(gap) => hit_the_leader || gap.unended,
            None => hit_the_leader,
        };
        match is_needed {
            true => Succession::NoSuccessor,
            false => Succession::NotNeeded,
        }
    }

    /// Whether one of the nodes had such a role at some time.
    pub(super) fn had_role(
        &self,
        nodes: &[NodeId],
        during: Range<Micros>,
        is_such: impl Fn(Role) -> bool,
    ) -> bool {
        let lanes = nodes.iter().filter_map(|node| self.roles.by_node.get(node));
        (lanes.flatten())
            .any(|it| it.from <= during.end && it.to > during.start && is_such(it.role))
    }
}

/// It struck an application, or had no effect.
pub(super) fn spared_the_servers(span: &FaultSpan) -> bool {
    span.fault.nodes.is_empty() || matches!(span.effect, Some((false, _)))
}
