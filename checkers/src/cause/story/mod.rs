//! The few moments of a history that lead from the faults to a violation.
//!
//! Each sentence states only what the history records. Which are told follows from the same trace
//! that gives a finding its cause.

mod words;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_history::{DiskState, FaultId, Micros, NodeId, Zxid};

use super::past::{Link, Stage};
use super::{Rules, is_about_leaders};
use crate::{Check, Finds, Witness};
use words::Teller;

/// Of a longer story, the last are told.
const MAX_SENTENCES: usize = 16;

/// One moment of a finding's story, and where to read more about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sentence {
    pub at: Micros,
    pub text: String,
    /// The node whose log tells of it.
    pub node: Option<NodeId>,
    pub fault: Option<FaultId>,
    /// Its number in the report.
    pub election: Option<usize>,
    pub check: Option<String>,
}

impl std::fmt::Display for Sentence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:6.2} s  {}", self.at as f64 / 1e6, self.text)
    }
}

/// A moment before it is put in words.
#[derive(Clone, Copy)]
pub(super) enum Beat<'p> {
    Won(&'p Link),
    /// The learner connected, and named its last zxid.
    Returned(&'p Link),
    Synced(&'p Link),
    /// The synchronisation left the learner without this transaction.
    Deprived(&'p Link, Zxid),
    Established(&'p Link),
    Stopped(Micros, &'p DiskState),
}

impl Rules<'_, '_> {
    pub(super) fn story(&self, check: &Check, witness: &Witness) -> Vec<Sentence> {
        let at = witness.at.unwrap_or(self.run.history.end());
        let mut teller = Teller::new(self.run, &self.past, witness);
        let beats = match Finds::of(&check.name) {
            _ if is_about_leaders(witness) => self.two_leaders(at),
            Finds::NoRecovery => self.stuck(witness, at, &teller),
            // Its witness says it all, and no election is to blame.
            Finds::Miss => return Vec::new(),
            Finds::Cause | Finds::LostWrites | Finds::Symptom => self.loss(witness, at),
        };
        if beats.is_empty() || !self.results.outside_model.is_empty() {
            teller.latest_faults(at);
        }
        if beats.is_empty() {
            let mut established = self.past.links.iter();
            let latest = established.rfind(|it| it.opened <= at && it.stage == Stage::UpToDate);
            latest.into_iter().for_each(|it| teller.tell(Beat::Won(it)));
        } else if !is_about_leaders(witness) {
            teller.commit();
        }
        beats.into_iter().for_each(|beat| teller.tell(beat));
        teller.violation(check, at);
        // What users feel of it.
        let overlaps = |other: &&Witness| {
            (other.zxids.zip(witness.zxids)).is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
        };
        for harm in self.results.violated() {
            if Finds::of(&harm.name) == Finds::LostWrites
                && let Some(lost) = harm.witnesses.iter().find(overlaps)
            {
                teller.violation(harm, lost.at.unwrap_or(at));
            }
        }
        let sentences = teller.sentences.into_iter().sorted_by_key(|it| it.at);
        let distinct = sentences.unique_by(|it| (it.at, it.text.clone()));
        distinct.tail(MAX_SENTENCES).collect()
    }

    fn loss(&self, witness: &Witness, at: Micros) -> Vec<Beat<'_>> {
        let Some((zxid, _)) = witness.zxids else {
            return Vec::new();
        };
        let Some(trace) = self.trace(zxid, at) else {
            return self.phantom(zxid, at);
        };
        let mut nodes = witness.nodes.iter();
        let victim = nodes.find(|node| trace.cause_on(**node).is_some());
        victim.map_or(Vec::new(), |node| trace.beats_of(*node))
    }

    /// The first synchronisation that should have removed a transaction that never committed.
    fn phantom(&self, zxid: Zxid, at: Micros) -> Vec<Beat<'_>> {
        let had_it = |link: &&Link| {
            let had = link.learner_rank.map(|(_, had)| had);
            link.opened <= at
                && link.epoch > Some(zxid.epoch())
                && had.is_some_and(|had| had >= zxid && had.epoch() == zxid.epoch())
        };
        let Some(link) = self.past.links.iter().find(had_it) else {
            return Vec::new();
        };
        let mut stops = self.past.stops_of(link.learner);
        let next = stops.find(|(stopped, _)| (link.opened..=at).contains(stopped));
        let beats = [Beat::Won(link), Beat::Returned(link), Beat::Synced(link)];
        (beats.into_iter())
            .chain(next.map(|(at, disk)| Beat::Stopped(at, disk)))
            .collect()
    }

    fn two_leaders(&self, at: Micros) -> Vec<Beat<'_>> {
        let links = self.past.links.iter();
        let terms = links.filter(|it| it.stage == Stage::UpToDate && it.opened <= at);
        let terms = terms.unique_by(|it| (it.epoch, it.leader)).collect_vec();
        let shared = terms.iter().map(|link| link.epoch).duplicates().next();
        let rivals = terms.into_iter().filter(|it| Some(it.epoch) == shared);
        rivals.map(Beat::Established).collect()
    }

    /// The stop that a fault caused, what the node was doing then, and its last try to join.
    fn stuck(&self, witness: &Witness, at: Micros, teller: &Teller) -> Vec<Beat<'_>> {
        let Some(&node) = witness.nodes.first() else {
            return Vec::new();
        };
        let stops = || (self.past.stops_of(node)).filter(|(stopped, _)| *stopped <= at);
        let by_fault = stops().rfind(|(stopped, _)| teller.ending(node, *stopped).is_some());
        let stop = by_fault.or(stops().next_back());
        let stopped = stop.map_or(0, |(stopped, _)| stopped);
        let before = (self.past.links_of(node, stopped).next_back())
            .filter(|link| link.stage < Stage::UpToDate);
        let after = (self.past.links_of(node, at)).rfind(|it| it.opened > stopped);
        let tries = [before, after].into_iter().flatten().map(Beat::Synced);
        tries
            .chain(stop.map(|(at, disk)| Beat::Stopped(at, disk)))
            .collect()
    }
}
