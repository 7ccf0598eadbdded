//! Reads sightings and notes as they stream by, and keeps what the explanation needs.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::ops::Range;

use zoobreak_elections::{
    Chronicler, Election, ElectionEnd, Limits, Roles, Sighting, Sign, fold_into,
};
use zoobreak_formats::Release;
use zoobreak_history::{Epoch, Micros, NodeId, PeerState, Role, SyncKind};

use super::absences::Absences;
use super::catalogue::{Ending, Match, Rank, Told, advice_on, bugs_behind};
use super::circumstances::Circumstances;
use super::clocks::Clocks;
use super::rules::{Context, Judge};
use super::{Clue, Explanation, Kind, NO_NODE, Note, Quote, Record, Shown, Side, Trouble};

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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flood {
    Unreachable(NodeId),
    Asked(NodeId),
    Refusals,
    Failures,
}

pub struct Explainer {
    chronicler: Chronicler,
    logged: BTreeSet<NodeId>,
    pub limits: Limits,
    elections: Vec<Election>,
    judge: Judge,
    notes: Vec<Note>,
    /// When each node last had a kind of flooding line kept.
    floods: BTreeMap<(NodeId, Flood), Micros>,
    roles: Roles,
    observers: BTreeSet<NodeId>,
    /// When each epoch first showed as some node's current one.
    epochs: BTreeMap<Epoch, Micros>,
    clocks: Clocks,
    absences: Absences,
    downtimes: Vec<Range<Micros>>,
    served: BTreeSet<NodeId>,
    /// The nodes that are between a SNAP and its NEWLEADER.
    in_snap: BTreeSet<NodeId>,
    releases: BTreeMap<NodeId, Vec<(Micros, Release)>>,
}

impl Explainer {
    /// `logged` are the nodes whose logs will be read.
    pub fn new(logged: BTreeSet<NodeId>) -> Self {
        Self {
            chronicler: Chronicler::for_logs(logged.clone()),
            judge: Judge::new(logged.clone()),
            logged,
            limits: Limits::default(),
            elections: Vec::new(),
            notes: Vec::new(),
            floods: BTreeMap::new(),
            roles: Roles::default(),
            observers: BTreeSet::new(),
            epochs: BTreeMap::new(),
            clocks: Clocks::default(),
            absences: Absences::default(),
            downtimes: Vec::new(),
            in_snap: BTreeSet::new(),
            served: BTreeSet::new(),
            releases: BTreeMap::new(),
        }
    }

    /// The numbers of these were made up, so diagnoses do not use them. A client goes by its file or container.
    pub(crate) fn leave_unnamed(
        &mut self,
        nodes: BTreeSet<NodeId>,
        clients: BTreeMap<NodeId, String>,
    ) {
        (self.judge.unnamed, self.judge.clients) = (nodes, clients);
    }

    pub(crate) fn show(&mut self, shown: Shown) {
        self.judge.show(shown);
    }

    pub(crate) fn client_event(&mut self, told: Told, is_timed: bool, quote: Quote) {
        self.judge.client_event(told, is_timed, quote);
    }

    /// With a `timeout` the leader expires it, and without one a server tells its client so.
    pub(crate) fn session_on_server(
        &mut self,
        session: i64,
        timeout: Option<Micros>,
        quote: Quote,
    ) {
        (self.judge.sessions).on_server(session.cast_unsigned(), timeout, quote);
    }

    pub(crate) fn runs_release(&mut self, (at, node): (Micros, NodeId), release: Release) {
        let releases = self.releases.entry(node).or_default();
        if releases.last().is_none_or(|(_, last)| *last != release) {
            releases.push((at, release));
        }
    }

    pub(crate) fn sight(&mut self, sighting: &Sighting) {
        let Sighting { at, node, ref sign } = *sighting;
        if matches!(sign, Sign::Established(_) | Sign::Serving) {
            self.absences.someone_serves();
            self.served.insert(node);
            self.judge.facts.serves.insert(node, true);
            // From 3.5 on, a node with no snapshot writes one as it starts.
            let release = self.releases.get(&node).and_then(|all| all.last());
            if release.is_some_and(|(_, release)| *release >= Release(3, 5, 0)) {
                self.judge.facts.had_a_snapshot.insert(node);
            }
        } else if matches!(sign, Sign::Started | Sign::Looking) {
            self.judge.facts.serves.insert(node, false);
        }
        match *sign {
            Sign::Started => {
                let downtime = self
                    .absences
                    .start((at, node), &self.logged, &mut self.roles);
                if let Some(times) = downtime {
                    self.judge.all_down(
                        &times,
                        &self.notes,
                        self.chronicler.voters().is_subset(&self.logged),
                    );
                    self.downtimes.push(times);
                }
                self.roles.start(node, at);
            }
            Sign::Silent => {
                self.roles.presume(node, at);
                self.absences.fall_silent(node, at);
            }
            Sign::Looking => {
                self.absences.someone_looks(at, &mut self.roles);
                self.roles.set(node, at, Role::Looking, None);
            }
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
    pub(crate) fn epoch_in_use(&mut self, at: Micros, epoch: Epoch) {
        self.epochs.entry(epoch).or_insert(at);
    }

    /// Whether `note` would keep such a note. Saves quoting each line of a flood.
    pub fn wants(&mut self, at: Micros, node: NodeId, clue: Clue) -> bool {
        let flood = match clue {
            Clue::NoElectionChannel(peer) => {
                self.chronicler.add_voter(peer);
                Flood::Unreachable(peer)
            }
            Clue::ChannelBroken(peer) => {
                self.roles.presume_down(peer, at);
                return true;
            }
            Clue::AskedBy(peer) => Flood::Asked(peer),
            Clue::ClientRefused => Flood::Refusals,
            Clue::Failed(_) => Flood::Failures,
            _ => return true,
        };
        let next = self.floods.entry((node, flood)).or_default();
        let is_due = at >= *next;
        if is_due {
            *next = at + FLOOD_MICROS;
        }
        is_due
    }

    /// `quote` gives the lines of `record`.
    pub fn trouble(
        &mut self,
        (at, node): (Micros, NodeId),
        trouble: Trouble,
        record: &Record,
        quote: impl Fn() -> Quote,
    ) {
        let found = match trouble.0 {
            Match::Known(kind, _) if kind.is_routine_in_snap() && self.in_snap.contains(&node) => {
                Match::Routine
            }
            found => found,
        };
        let kind = self.judge.trouble((at, node), found, record, &quote);
        if Side::of_writer(node) == Side::Client {
            return;
        }
        let serves = &mut self.judge.facts.serves;
        if kind.is_some() && record.ending() != Ending::Unknown {
            serves.insert(node, false);
        } else if kind.is_some_and(|kind| kind.rank() <= Rank::Node) {
            serves.entry(node).or_insert(false);
        }
        let may_cost_its_role = |kind: &Kind| {
            matches!(kind.rank(), Rank::Host | Rank::Node | Rank::Stall)
                || record.ending() != Ending::Unknown
        };
        let clue = kind.filter(may_cost_its_role).map(Clue::Failed);
        if let Some(clue) = clue.filter(|clue| self.wants(at, node, *clue)) {
            let quote = quote();
            self.note(Note { clue, quote });
        }
    }

    pub fn note(&mut self, note: Note) {
        match note.clue {
            Clue::Sync(SyncKind::Snap, _) => _ = self.in_snap.insert(note.quote.node),
            Clue::Sync(..) | Clue::NewLeader | Clue::UpToDate | Clue::Looking | Clue::Started => {
                self.in_snap.remove(&note.quote.node);
            }
            _ => {}
        }
        self.notes.push(note);
        if self.notes.len() == MAX_NOTES {
            let middle = self.notes[MAX_NOTES / 2].quote.at;
            self.judge_until(middle);
            let old =
                (self.notes).partition_point(|note| note.quote.at + LOOK_BACK_MICROS < middle);
            let old = old.max(MAX_NOTES / 4);
            self.judge
                .lines(&self.notes[..old], self.chronicler.voters());
            self.notes.drain(..old);
        }
    }

    pub fn finish(mut self, span: Range<Micros>) -> Explanation {
        for election in self.chronicler.finish(span.end) {
            self.keep(election);
        }
        self.judge_until(Micros::MAX);
        self.judge.lines(&self.notes, self.chronicler.voters());
        let (judge, context) = self.judge_in_context();
        judge.different_quorums(&context);
        for node in &self.logged - &self.served {
            let (judge, context) = self.judge_in_context();
            judge.never_served(node, &context);
        }
        self.roles.end(span.end);
        self.number_epochs();
        let mut explanation = Explanation {
            span,
            limits: self.limits,
            elections: self.elections,
            roles: self.roles,
            diagnoses: Vec::new(),
            notes: Vec::new(),
            clock_gaps: self.clocks.gaps(),
            openings: Vec::new(),
            downtimes: self.downtimes,
            routine_errors: self.judge.routine.take(),
        };
        (self.judge).end_sessions(&explanation.leaderless_spans(), !self.served.is_empty());
        let unnamed = mem::take(&mut self.judge.unnamed);
        let (mut diagnoses, openings, facts) = self.judge.finish(&explanation.elections);
        for diagnosis in &mut diagnoses {
            let releases = diagnosis.node.and_then(|node| self.releases.get(&node));
            let at = diagnosis.quotes.first().map_or(0, |quote| quote.at);
            let then = releases.and_then(|all| all.iter().rfind(|(since, _)| *since <= at));
            diagnosis.bugs = bugs_behind(diagnosis, then.map(|(_, release)| *release));
        }
        let last_releases = self.releases.values().filter_map(|all| all.last());
        let circumstances = Circumstances {
            facts: &facts,
            diagnoses: &diagnoses,
            elections: &explanation.elections,
            roles: &explanation.roles,
            voters: self.chronicler.voters(),
            unnamed: &unnamed,
            releases: last_releases.map(|(_, release)| *release).collect(),
        };
        let advice = Vec::from_iter(diagnoses.iter().map(|it| advice_on(it, &circumstances)));
        for (diagnosis, steps) in diagnoses.iter_mut().zip(advice) {
            diagnosis.steps = steps;
            diagnosis.node =
                (diagnosis.node).filter(|node| *node > NO_NODE && !unnamed.contains(node));
        }
        (explanation.diagnoses, explanation.openings) = (diagnoses, openings);
        explanation
    }

    fn keep(&mut self, election: Election) {
        fold_into(&mut self.elections, election);
        let aged = self.elections.len().checked_sub(DETAILED_ELECTIONS + 1);
        if let Some(aged) = aged.filter(|index| *index >= DETAILED_ELECTIONS) {
            let election = &mut self.elections[aged];
            election.steps_omitted += mem::take(&mut election.steps).len();
        }
    }

    fn judge_in_context(&mut self) -> (&mut Judge, Context<'_>) {
        let context = Context {
            notes: &self.notes,
            elections: &self.elections,
            roles: &self.roles,
            limits: self.limits,
            logged: &self.logged,
            voters: self.chronicler.voters(),
        };
        (&mut self.judge, context)
    }

    fn judge_until(&mut self, until: Micros) {
        let (judge, context) = self.judge_in_context();
        judge.elections_before(until, &context);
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
