//! The few moments of a history that lead from the faults to a violation.
//!
//! Each sentence states only what the history records. Which are told follows from the same trace
//! that gives a finding its cause.

mod words;

use itertools::Itertools;
use zoobreak_history::links::{Link, Stage};
use zoobreak_history::{DiskState, Micros, NodeId, Zxid};

use super::phantom::kept_tail;
use super::promise::BrokenPromise;
use super::{Rules, is_about_leaders};
use crate::{Check, Finds, Sentence, Witness};
use words::Teller;

/// Of a longer story, the last are told.
const MAX_SENTENCES: usize = 16;

/// A moment before it is put in words.
#[derive(Clone, Copy)]
pub(super) enum StoryEvent<'p> {
    Won(&'p Link),
    /// The learner connected, and named its last zxid.
    Returned(&'p Link),
    Synced(&'p Link),
    /// The synchronisation left the learner without this transaction.
    Deprived(&'p Link, Zxid),
    Established(&'p Link),
    Forgot(BrokenPromise<'p>),
    Stopped(Micros, &'p DiskState),
    DiskError(Micros, NodeId),
}

impl Rules<'_, '_> {
    pub(super) fn story(&self, check: &Check, witness: &Witness) -> Vec<Sentence> {
        let at = witness.at.unwrap_or(self.run.history.end());
        let (began, traced) = self.traced(witness, at).unzip();
        // Where the loss began earlier, the story is about that transaction.
        let earlier = (began.map(|zxid| (zxid, zxid)))
            .filter(|(zxid, _)| witness.zxids.is_some_and(|(first, _)| *zxid < first));
        let subject = Witness {
            zxids: earlier.or(witness.zxids),
            ..witness.clone()
        };
        let mut teller = Teller::new(self.run, &self.past, &subject);
        let events = match Finds::of(&check.name) {
            _ if is_about_leaders(witness) => self.two_leaders(at),
            Finds::NoRecovery => self.stuck(witness, at, &teller),
            Finds::Miss if check.name == "application" => Vec::new(),
            // Its witness says it all, and no election is to blame.
            Finds::Miss => return Vec::new(),
            Finds::Cause | Finds::LostWrites | Finds::Symptom => self.loss(witness, traced, at),
        };
        if events.is_empty() || !self.results.outside_model.is_empty() {
            teller.latest_faults(at);
        }
        if events.is_empty() && Finds::of(&check.name) != Finds::Miss {
            let mut established = self.past.links.iter();
            let latest = established.rfind(|it| it.opened <= at && it.stage == Stage::UpToDate);
            latest
                .into_iter()
                .for_each(|it| teller.tell(StoryEvent::Won(it)));
        } else if !events.is_empty() && !is_about_leaders(witness) {
            teller.commit();
        }
        events.into_iter().for_each(|event| teller.tell(event));
        match Finds::of(&check.name) {
            Finds::Miss => teller.application(check, at),
            _ => teller.violation(check, at),
        }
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

    fn loss<'p>(
        &'p self,
        witness: &Witness,
        traced: Option<Vec<StoryEvent<'p>>>,
        at: Micros,
    ) -> Vec<StoryEvent<'p>> {
        let Some((zxid, _)) = witness.zxids else {
            return Vec::new();
        };
        if self.run.terms().committed_in(zxid).is_none() {
            return self.phantom(zxid, at);
        }
        let kept = || Some(self.phantom(kept_tail(&self.past, &witness.nodes, at)?.0, at));
        traced.or_else(kept).unwrap_or_default()
    }

    /// The first transaction that one of the witness's nodes lacks, and how it came to.
    fn traced(&self, witness: &Witness, at: Micros) -> Option<(Zxid, Vec<StoryEvent<'_>>)> {
        self.leads(witness).find_map(|zxid| {
            let (trace, mut nodes) = (self.trace(zxid, at)?, witness.nodes.iter());
            let victim = nodes.find(|node| trace.cause_on(**node).is_some())?;
            Some((zxid, trace.events_of(*victim)))
        })
    }

    /// The first synchronisation that should have removed a transaction that never committed.
    fn phantom(&self, zxid: Zxid, at: Micros) -> Vec<StoryEvent<'_>> {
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
        let events = [
            StoryEvent::Won(link),
            StoryEvent::Returned(link),
            StoryEvent::Synced(link),
        ];
        (events.into_iter())
            .chain(next.map(|(at, disk)| StoryEvent::Stopped(at, disk)))
            .collect()
    }

    fn two_leaders(&self, at: Micros) -> Vec<StoryEvent<'_>> {
        let links = self.past.links.iter();
        let terms = links.filter(|it| it.stage == Stage::UpToDate && it.opened <= at);
        let terms = terms.unique_by(|it| (it.epoch, it.leader)).collect_vec();
        let shared = terms.iter().map(|link| link.epoch).duplicates().next();
        let rivals = terms.into_iter().filter(|it| Some(it.epoch) == shared);
        rivals.map(StoryEvent::Established).collect()
    }

    /// The stop that a fault caused, what the node was doing then, its last disk error and its last
    /// try to join.
    fn stuck(&self, witness: &Witness, at: Micros, teller: &Teller) -> Vec<StoryEvent<'_>> {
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
        let tries = [before, after]
            .into_iter()
            .flatten()
            .map(StoryEvent::Synced);
        let error = self.past.disk_errors.last(node, at);
        tries
            .chain(error.map(|at| StoryEvent::DiskError(at, node)))
            .chain(stop.map(|(at, disk)| StoryEvent::Stopped(at, disk)))
            .collect()
    }
}
