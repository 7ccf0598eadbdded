//! All that the logs gave.

use std::ops::Range;

use itertools::Itertools;
use zoobreak_elections::{Anatomy, Election, ElectionEnd, Limits, LookReason, Roles};
use zoobreak_history::{Micros, words};

use super::diagnosis::Kind;
use super::{ClockGap, Diagnosis, Quote};

/// An excerpt often lacks the lines that matter.
const NO_CAUSE: &str = "Nothing to diagnose. These lines show no election and no cause. That a client \
    or a probe closes a connection is no fault. If something fails, give explain the whole logs of the servers, and that of the client.";

pub struct Explanation {
    /// From the first line to the last.
    pub span: Range<Micros>,
    pub limits: Limits,
    /// With storms folded.
    pub elections: Vec<Election>,
    pub roles: Roles,
    /// Each root cause, the likeliest first, and after each what followed from it.
    pub diagnoses: Vec<Diagnosis>,
    /// What a zoo.cfg or a command's output shows that is no cause of trouble by itself.
    pub notes: Vec<String>,
    pub clock_gaps: Vec<ClockGap>,
    /// One for each of `elections`.
    pub openings: Vec<Opening>,
    /// The times in which every node was down, from the last line before to the first start.
    pub downtimes: Vec<Range<Micros>>,
    pub routine_errors: Option<RoutineErrors>,
}

/// What set an election off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opening {
    /// Such as `node 2 failed with java.lang.NullPointerException`.
    pub cause: String,
    pub quote: Option<Quote>,
    /// The places of the diagnoses that bear on the election.
    pub diagnoses: Vec<usize>,
}

/// The lines at level ERROR that any restart leaves, or any connection that ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoutineErrors {
    pub times: usize,
    pub first: Quote,
}

/// From the loss of one leader until the next is established.
pub struct LeaderlessSpan<'e> {
    pub opener: &'e Election,
    pub span: Range<Micros>,
    /// The logs end first.
    pub at_least: bool,
    pub anatomy: Option<Anatomy>,
    /// Every node was down for a part of it.
    pub were_all_down: bool,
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

    /// What to say in place of the diagnoses, if there are none.
    pub fn all_clear(&self) -> Option<String> {
        self.diagnoses.is_empty().then(|| match &self.routine_errors {
            None if self.elections.is_empty() && self.notes.is_empty() => NO_CAUSE.to_owned(),
            None => "Nothing to diagnose.".to_owned(),
            Some(RoutineErrors { times, first }) => format!(
                "No fault found. The logs hold {} that a restart or a closed connection leaves too, the first at {}:{}: {}",
                words::count(*times, "error"), first.file, first.line, first.text.lines().take(2).join(" ")
            ),
        })
    }

    pub fn leaderless_spans(&self) -> Vec<LeaderlessSpan<'_>> {
        let mut spans = Vec::new();
        let mut opener = None;
        let mut downtimes = self.downtimes.iter().peekable();
        for election in &self.elections {
            let ended = downtimes.next_if(|down| down.end <= election.started);
            let lost = election
                .follows_a_lost_leader()
                .then(|| self.loss(election));
            let start = ended.map(|down| down.start).or(lost);
            opener = opener.or(start.map(|start| (election, start)));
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

    /// Logs do not show when a silence began, so it is taken to have lasted its whole timeout.
    fn loss(&self, opener: &Election) -> Micros {
        let timed_out = opener.trigger.cause == LookReason::LeaderTimedOut;
        let detection = self.limits.sync().filter(|_| timed_out).unwrap_or(0);
        opener.started.saturating_sub(detection)
    }

    fn leaderless<'e>(
        &self,
        (opener, start): (&'e Election, Micros),
        end: Option<Micros>,
    ) -> LeaderlessSpan<'e> {
        let next_down = self.downtimes.partition_point(|down| down.start < start);
        let span = start..end.unwrap_or(self.span.end).max(opener.started);
        let were_all_down = (self.downtimes.get(next_down)).is_some_and(|it| it.end <= span.end);
        let lacked_a_majority = Anatomy::attempts(span.clone(), &self.elections)
            .filter_map(|it| self.openings.get(self.elections.element_offset(it)?))
            .flat_map(|it| &it.diagnoses)
            .any(|place| self.diagnoses[*place].kind == Kind::NoMajority);
        let mut anatomy = Anatomy::of_outage(span.clone(), &self.elections, self.limits);
        if let Some(anatomy) = anatomy.as_mut().filter(|_| lacked_a_majority) {
            anatomy.election.excuse_back_off();
        }
        LeaderlessSpan {
            opener,
            anatomy,
            were_all_down,
            span,
            at_least: end.is_none(),
        }
    }
}
