//! Reads sightings and notes as they stream by, and keeps what the explanation needs.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::ops::Range;

use zoobreak_history::{Epoch, Micros, NodeId, PeerState, Role};

use super::clocks::Clocks;
use super::rules::{Context, Judge};
use super::{Clue, Explanation, Note};
use crate::elections::{Chronicler, Election, ElectionEnd, Roles, Sighting, Sign, fold_into};
use crate::metrics::Limits;

/// The first so many elections keep their steps, and so do the latest.
const DETAILED_ELECTIONS: usize = 250;
/// When there are this many notes, the older half is judged and dropped.
const MAX_NOTES: usize = 40_000;
/// How far back from an election its cause is looked for.
const LOOK_BACK_MICROS: Micros = 60_000_000;
/// Of lines that flood a log, one is kept for this long.
const FLOOD_MICROS: Micros = 1_000_000;
/// A follower may log that it is in step just before its leader does.
const CLOCK_SLACK_MICROS: Micros = 100_000;

pub struct Explainer {
    chronicler: Chronicler,
    logged: BTreeSet<NodeId>,
    pub limits: Limits,
    elections: Vec<Election>,
    /// How many of them the judge has seen.
    judged: usize,
    judge: Judge,
    notes: Vec<Note>,
    /// When each node last had a kind of flooding line kept.
    floods: BTreeMap<(NodeId, Option<NodeId>), Micros>,
    roles: Roles,
    observers: BTreeSet<NodeId>,
    /// When each epoch first showed as some node's current one.
    epochs: BTreeMap<Epoch, Micros>,
    clocks: Clocks,
}

impl Explainer {
    /// `logged` are the nodes whose logs will be read.
    pub fn new(logged: BTreeSet<NodeId>) -> Self {
        Self {
            chronicler: Chronicler::for_logs(logged.clone()),
            logged,
            limits: Limits::default(),
            elections: Vec::new(),
            judged: 0,
            judge: Judge::default(),
            notes: Vec::new(),
            floods: BTreeMap::new(),
            roles: Roles::default(),
            observers: BTreeSet::new(),
            epochs: BTreeMap::new(),
            clocks: Clocks::default(),
        }
    }

    pub fn sight(&mut self, sighting: &Sighting) {
        let Sighting { at, node, ref sign } = *sighting;
        match *sign {
            Sign::Started => self.roles.set(node, at, Role::Unresponsive, None),
            Sign::Silent => self.roles.presume(node, at),
            Sign::Looking => self.roles.set(node, at, Role::Looking, None),
            Sign::Decided(PeerState::Observing) => drop(self.observers.insert(node)),
            Sign::Established(epoch) => self.roles.set(node, at, Role::Leader, Some(epoch)),
            Sign::Serving if self.observers.contains(&node) => {
                self.roles.set(node, at, Role::Observer, None);
            }
            Sign::Serving => self.roles.set(node, at, Role::Follower, None),
            Sign::Vote(ref vote) => {
                self.clocks.observe(at, vote);
                self.epoch_in_use(at, vote.peer_epoch);
            }
            _ => {}
        }
        for election in self.chronicler.observe(sighting) {
            self.keep(election);
        }
    }

    /// A follower's log names its epoch only in passing.
    pub fn epoch_in_use(&mut self, at: Micros, epoch: Epoch) {
        self.epochs.entry(epoch).or_insert(at);
    }

    /// Whether `note` would keep such a note. Saves quoting each line of a flood.
    pub fn wants(&mut self, at: Micros, node: NodeId, clue: Clue) -> bool {
        let peer = match clue {
            Clue::NoElectionChannel(peer) => Some(peer),
            Clue::ClientRefused => None,
            _ => return true,
        };
        if let Some(peer) = peer {
            self.chronicler.add_voter(peer);
        }
        let next = self.floods.entry((node, peer)).or_default();
        let is_due = at >= *next;
        if is_due {
            *next = at + FLOOD_MICROS;
        }
        is_due
    }

    pub fn note(&mut self, note: Note) {
        self.notes.push(note);
        if self.notes.len() == MAX_NOTES {
            let middle = self.notes[MAX_NOTES / 2].quote.at;
            self.judge_until(middle);
            let old =
                (self.notes).partition_point(|note| note.quote.at + LOOK_BACK_MICROS < middle);
            let old = old.max(MAX_NOTES / 4);
            self.judge.lines(&self.notes[..old]);
            self.notes.drain(..old);
        }
    }

    pub fn finish(mut self, span: Range<Micros>) -> Explanation {
        for election in self.chronicler.finish(span.end) {
            self.keep(election);
        }
        self.judge_until(Micros::MAX);
        self.judge.lines(&self.notes);
        self.roles.end(span.end);
        self.number_epochs();
        Explanation {
            span,
            limits: self.limits,
            elections: self.elections,
            roles: self.roles,
            diagnoses: self.judge.finish(),
            clock_gaps: self.clocks.gaps(),
        }
    }

    fn keep(&mut self, election: Election) {
        fold_into(&mut self.elections, election);
        let aged = self.elections.len().checked_sub(DETAILED_ELECTIONS + 1);
        if let Some(aged) = aged.filter(|index| *index >= DETAILED_ELECTIONS) {
            let election = &mut self.elections[aged];
            election.steps_omitted += mem::take(&mut election.steps).len();
        }
    }

    fn judge_until(&mut self, until: Micros) {
        let due = self
            .elections
            .partition_point(|election| election.started < until);
        let context = Context {
            notes: &self.notes,
            limits: self.limits,
            logged: &self.logged,
            voters: self.chronicler.voters(),
        };
        for election in self.elections.iter().take(due).skip(self.judged) {
            self.judge.election(election, &context);
        }
        self.judged = self.judged.max(due);
    }

    /// Gives each reign and each follower the epoch that other lines show.
    fn number_epochs(&mut self) {
        let first_shown: BTreeMap<Micros, Epoch> = self
            .epochs
            .iter()
            .map(|(epoch, at)| (*at, *epoch))
            .collect();
        let mut until = Micros::MAX;
        let mut reigns = BTreeMap::new();
        for election in self.elections.iter_mut().rev() {
            if let (ElectionEnd::Elected { epoch, .. }, Some(since)) =
                (&mut election.outcome, election.established)
            {
                let shown = first_shown.range(since..until.max(since)).next();
                *epoch = epoch.or(shown.map(|(_, epoch)| *epoch));
                reigns.insert(since, *epoch);
                until = since;
            }
        }
        for spans in self.roles.by_node.values_mut() {
            let mut last = None;
            for span in spans.iter_mut().filter(|span| span.role.is_serving()) {
                let mut begun = reigns.range(..=span.from + CLOCK_SLACK_MICROS);
                let reign = begun.next_back().and_then(|(_, epoch)| *epoch);
                span.epoch = span.epoch.or(if span.presumed { last } else { reign });
                last = span.epoch;
            }
        }
    }
}
