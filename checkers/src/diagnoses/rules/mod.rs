//! From elections and the notes around them to diagnoses.

mod failed_election;
mod lost_leader;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::RangeInclusive;

use itertools::Itertools;
use zoobreak_history::{Micros, NodeId};

use super::{Clue, Diagnosis, Kind, Note};
use crate::elections::{Election, ElectionEnd, words};
use crate::metrics::Limits;

const MAX_QUOTES: usize = 8;
const SECOND: Micros = 1_000_000;
/// This many leaders lost within an hour are frequent. A rolling restart loses one or two.
const FREQUENT: usize = 3;
const HOUR: Micros = 3600 * SECOND;
/// Sessions that an election cost expire within the longest timeout of the sample zoo.cfg.
const EXPIRY_LAG: Micros = 40 * SECOND;

/// What an election is judged against.
pub(super) struct Context<'a> {
    /// In order of time.
    pub(super) notes: &'a [Note],
    pub(super) limits: Limits,
    pub(super) logged: &'a BTreeSet<NodeId>,
    pub(super) voters: &'a BTreeSet<NodeId>,
}

impl<'a> Context<'a> {
    fn during(
        &self,
        times: RangeInclusive<Micros>,
    ) -> impl Iterator<Item = &'a Note> + Clone + use<'a> {
        let first = self
            .notes
            .partition_point(|note| note.quote.at < *times.start());
        let notes = self.notes[first..].iter();
        notes.take_while(move |note| note.quote.at <= *times.end())
    }
}

/// A limit with its value, if the logs hold the start-up lines that give it.
fn limit(name: &str, value: Option<Micros>) -> String {
    match value {
        Some(value) => format!("{name} × tickTime ({})", words::duration(value)),
        None => format!("{name} × tickTime"),
    }
}

#[derive(Default)]
pub(super) struct Judge {
    /// One diagnosis for each kind and node, however often it is found.
    found: BTreeMap<(Kind, Option<NodeId>), Diagnosis>,
    /// The last few leaders lost: when, and a line that shows it.
    losses: VecDeque<(Micros, Option<Note>)>,
    /// Nodes and times at which the whole process stood still, and an fsync with it.
    hangs: VecDeque<(NodeId, RangeInclusive<Micros>)>,
}

impl Judge {
    pub(super) fn election(&mut self, election: &Election, context: &Context) {
        if election.follows_a_lost_leader() {
            self.lost_leader(election, context);
            if matches!(election.outcome, ElectionEnd::Elected { .. }) {
                self.count_loss(election, context);
                self.client_errors(election, context);
            }
        }
        self.failed_handshake(election, context);
        self.long_wait(election, context);
    }

    /// The lines that need no election to be understood.
    pub(super) fn lines(&mut self, notes: &[Note]) {
        for note in notes {
            let (at, node) = (note.quote.at, note.quote.node);
            let is_over = |(_, times): &mut (NodeId, RangeInclusive<Micros>)| *times.end() < at;
            while self.hangs.pop_front_if(is_over).is_some() {}
            let (kind, finding, doubt) = match note.clue {
                Clue::EpochFilesRefused => (
                    Kind::EpochFiles,
                    format!(
                        "Node {node} exits at start-up: it needs acceptedEpoch ≥ currentEpoch ≥ \
                         the epoch of its last zxid, and its files break that order."
                    ),
                    None,
                ),
                Clue::EpochBelowAccepted { offered, accepted } => (
                    Kind::EpochTooHigh,
                    format!(
                        "Node {node} has acceptedEpoch {accepted}, above the leader's epoch \
                         {offered}, so it hangs up and looks again at once. It is ahead, not \
                         behind, and its votes do not unseat the leader."
                    ),
                    None,
                ),
                Clue::Truncated => (
                    Kind::Truncation,
                    format!("Node {node} dropped transactions that the new leader does not have."),
                    Some("Logs do not show whether any of them had been committed."),
                ),
                Clue::OlderRound => (
                    Kind::OlderRound,
                    format!("Node {node} ignored a vote from an older round, as it should."),
                    None,
                ),
                Clue::SlowFsync(took) if !self.was_hung(node, at) => (
                    Kind::SlowFsync,
                    format!(
                        "Node {node} took {} to sync its transaction log, and acknowledged \
                         nothing meanwhile.",
                        words::duration(took)
                    ),
                    Some("A pause of the whole process during an fsync leaves the same line."),
                ),
                _ => continue,
            };
            self.report(kind, Some(node), finding, doubt, [note]);
        }
    }

    pub(super) fn finish(self) -> Vec<Diagnosis> {
        self.found.into_values().collect()
    }

    fn report<'n>(
        &mut self,
        kind: Kind,
        node: Option<NodeId>,
        finding: String,
        doubt: Option<&str>,
        notes: impl IntoIterator<Item = &'n Note>,
    ) {
        let diagnosis = self.found.entry((kind, node)).or_insert_with(|| Diagnosis {
            kind,
            node,
            times: 0,
            finding,
            doubt: doubt.map(str::to_owned),
            quotes: Vec::new(),
        });
        diagnosis.times += 1;
        // The lines of the first few times show it as well as all would.
        if diagnosis.times > 3 {
            return;
        }
        for note in notes {
            if diagnosis.quotes.len() < MAX_QUOTES && !diagnosis.quotes.contains(&note.quote) {
                diagnosis.quotes.push(note.quote.clone());
            }
        }
        diagnosis.quotes.sort_by_key(|quote| quote.at);
    }

    fn was_hung(&self, node: NodeId, at: Micros) -> bool {
        let mut begun = self
            .hangs
            .iter()
            .take_while(|(_, times)| *times.start() <= at);
        begun.any(|(hung, times)| *hung == node && times.contains(&at))
    }

    fn count_loss(&mut self, election: &Election, context: &Context) {
        let at = election.started;
        let mut near = context.during(at.saturating_sub(SECOND)..=election.ended);
        let sign = near.find(|note| matches!(note.clue, Clue::LostLeader(_) | Clue::QuorumLost));
        self.losses.push_back((at, sign.cloned()));
        if self.losses.len() > FREQUENT {
            self.losses.pop_front();
        }
        let span = at.saturating_sub(self.losses[0].0);
        if self.losses.len() == FREQUENT && span <= HOUR {
            let finding = format!(
                "{FREQUENT} leaders were lost within {}. Where no cause is diagnosed, the leader \
                 closed its connections: it was stopped, or crashed.",
                words::duration(span)
            );
            let notes = self.losses.iter().filter_map(|(_, note)| note.clone());
            let notes = notes.collect_vec();
            self.report(Kind::FrequentElections, None, finding, None, &notes);
        }
    }

    fn client_errors(&mut self, election: &Election, context: &Context) {
        let Election { started, ended, .. } = *election;
        let refused = context
            .during(started..=ended)
            .filter(|note| note.clue == Clue::ClientRefused);
        let expired = context.during(started..=ended + EXPIRY_LAG).take(1000);
        let expired = expired
            .filter(|note| note.clue == Clue::SessionExpired)
            .collect_vec();
        let refusing: BTreeSet<_> = refused.clone().map(|note| note.quote.node).collect();
        let sessions = words::count(expired.len(), "session");
        let findings = [
            (!refusing.is_empty())
                .then(|| format!("{} turned clients away", words::nodes(refusing))),
            (!expired.is_empty()).then(|| format!("{sessions} expired soon after")),
        ];
        let findings = findings.into_iter().flatten().join(", and ");
        if !findings.is_empty() {
            let took = words::duration(election.duration());
            let finding = format!("In an election of {took}, {findings}.");
            let doubt = (!expired.is_empty())
                .then_some("A session also expires when its client has stopped or hung.");
            let notes = refused.take(2).chain(expired.into_iter().take(2));
            self.report(Kind::ClientErrors, None, finding, doubt, notes);
        }
    }
}
