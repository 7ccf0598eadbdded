//! The terms of the nodes that led one epoch, side by side.

use std::ops::Range;

use askama::Template;
use itertools::Itertools;
use zoobreak_checkers::Witness;
use zoobreak_elections::{Election, ElectionEnd, RoleSpan, Roles};
use zoobreak_history::{Epoch, Micros, NodeId, Role, words};

use crate::link::Link;
use crate::{Clock, palette};

#[derive(Template)]
#[template(path = "two_leaders.html")]
pub(super) struct TwoLeaders {
    terms: Vec<Term>,
}

struct Term {
    leader: NodeId,
    epoch: Epoch,
    election: Link,
    followers: String,
    /// It is empty if no poll found the node leading.
    span: Range<Micros>,
}

impl TwoLeaders {
    pub(super) fn new(witness: &Witness, elections: &[Election], roles: &Roles) -> Option<Self> {
        let at = witness
            .at
            .filter(|_| witness.kind == Witness::TWO_LEADERS)?;
        let terms = elections.iter().zip(1..).filter_map(|(election, number)| {
            let ElectionEnd::Elected { leader, epoch } = election.outcome else {
                return None;
            };
            let from = election.established?;
            let is_term = |span: &&RoleSpan| {
                span.role == Role::Leader && span.to >= from && span.epoch == epoch
            };
            let led = roles.by_node.get(&leader)?.iter().find(is_term);
            let followers = election.syncs.iter().map(|sync| sync.node);
            witness.nodes.contains(&leader).then_some(Term {
                leader,
                epoch: epoch?,
                election: Link::election(number),
                followers: words::nodes(followers.sorted()),
                span: from..led.map_or(from, |span| span.to),
            })
        });
        let mut terms = terms.collect_vec();
        let nearest = terms.iter().min_by_key(|it| it.span.start.abs_diff(at))?;
        let epoch = nearest.epoch;
        terms.retain(|term| term.epoch == epoch);
        (terms.len() > 1).then_some(Self { terms })
    }

    fn place(&self, term: &Term) -> String {
        let start = self.terms[0].span.start;
        let end = self.terms.iter().map(|it| it.span.end).max();
        let length = end.unwrap_or(start).saturating_sub(start).max(1) as f64;
        let percent = |at: Micros| at.saturating_sub(start) as f64 * 100.0 / length;
        let (left, right) = (percent(term.span.start), percent(term.span.end));
        let colour = palette::css(palette::node(term.leader));
        format!(
            "left:{left:.1}%;width:{:.1}%;background:{colour}",
            right - left
        )
    }
}
