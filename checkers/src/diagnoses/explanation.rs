//! All that the logs gave.

use std::ops::Range;

use zoobreak_history::Micros;

use super::{ClockGap, Diagnosis};
use crate::elections::{Cause, Election, ElectionEnd, Roles, words};
use crate::metrics::{Anatomy, Limits};

pub struct Explanation {
    /// From the first line to the last.
    pub span: Range<Micros>,
    pub limits: Limits,
    /// With storms folded.
    pub elections: Vec<Election>,
    pub roles: Roles,
    pub diagnoses: Vec<Diagnosis>,
    pub clock_gaps: Vec<ClockGap>,
}

/// From the loss of one leader until the next is established.
pub struct LeaderlessSpan<'e> {
    pub opener: &'e Election,
    pub span: Range<Micros>,
    /// The logs end first.
    pub at_least: bool,
    pub anatomy: Option<Anatomy>,
}

impl Explanation {
    /// Such as `12 elections, 3 of which established a leader`.
    pub fn summary(&self) -> String {
        let elections = self.elections.iter();
        let total = elections.clone().map(|election| election.times).sum();
        let elected =
            elections.filter(|election| matches!(election.outcome, ElectionEnd::Elected { .. }));
        format!(
            "{}, {} of which established a leader",
            words::count(total, "election"),
            elected.count()
        )
    }

    pub fn leaderless_spans(&self) -> Vec<LeaderlessSpan<'_>> {
        let mut spans = Vec::new();
        let mut opener = None;
        for election in &self.elections {
            opener = opener.or(election.follows_a_lost_leader().then_some(election));
            match election.outcome {
                ElectionEnd::Elected { .. } => {
                    let span = |opener| self.leaderless(opener, election.established);
                    spans.extend(opener.take().map(span));
                }
                ElectionEnd::Joined { .. } | ElectionEnd::NotJoined { .. } => opener = None,
                _ => {}
            }
        }
        spans.extend(opener.map(|opener| self.leaderless(opener, None)));
        spans
    }

    fn leaderless<'e>(&self, opener: &'e Election, end: Option<Micros>) -> LeaderlessSpan<'e> {
        // Logs do not show when a silence began, so it is taken to have lasted its whole timeout.
        let timed_out = opener.trigger.cause == Cause::LeaderTimedOut;
        let detection = self.limits.sync().filter(|_| timed_out).unwrap_or(0);
        let start = opener.started.saturating_sub(detection);
        let span = start..end.unwrap_or(self.span.end).max(opener.started);
        LeaderlessSpan {
            opener,
            anatomy: Anatomy::of_outage(span.clone(), &self.elections, self.limits),
            span,
            at_least: end.is_none(),
        }
    }
}
