//! Telling bugs apart. A signature says what went wrong, and a cause says how that arose.
//!
//! The rules know the protocol and nothing else: no release, no ticket and no scenario.

mod loss;
mod past;
mod phantom;
mod promise;
mod signature;
mod story;
mod stuck;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use zoobreak_history::{DiskState, Event, Micros, NodeId, Zxid};

use crate::observed::Observed;
use crate::slug::Cause;
use crate::verdict::unless_it_panics;
use crate::{Check, Finds, Recognition, Results, RunFinding, Witness};
use loss::Trace;
use past::Past;

/// The violation that names the run, and then each that does not follow from those before it.
pub(crate) fn findings(run: &Observed, results: &Results) -> Vec<RunFinding> {
    if results.violated().next().is_none() {
        return Vec::new();
    }
    let rules = Rules {
        run,
        results,
        past: Past::read(run.history),
    };
    let mut found = Vec::<RunFinding>::new();
    for (check, witness) in signature::by_rank(results) {
        // A rule that panics costs the cause, and not the finding.
        let cause = unless_it_panics(|| rules.cause(check, witness));
        let cause = cause.ok().flatten().unwrap_or(Cause::Unknown);
        let mut finding = RunFinding {
            signature: signature::of(results, check, witness),
            cause: cause.slug(),
            detail: cause.detail(),
            recognition: Recognition::default(),
            explanation: match (cause, results.outside_model.first()) {
                (Cause::Unknown, Some(fault)) => format!(
                    "It follows \"{fault}\", which lies outside ZooKeeper's fault model, so no cause was sought."
                ),
                _ => cause.meaning(),
            },
            check: check.name.clone(),
            witness: witness.clone(),
            story: Vec::new(),
        };
        if !(found.iter()).any(|earlier| follows_from(&finding, cause, earlier)) {
            finding.story = unless_it_panics(|| rules.story(check, witness)).unwrap_or_default();
            found.push(finding);
        }
    }
    found
}

fn follows_from(later: &RunFinding, cause: Cause, earlier: &RunFinding) -> bool {
    let is_stuck = |it: &RunFinding| Finds::of(&it.check) == Finds::NoRecovery;
    let does_not_start = |it: &RunFinding| it.witness.kind == Witness::DOES_NOT_START;
    let is_involved = |node| earlier.witness.nodes.contains(node);
    match (is_stuck(earlier), is_stuck(later), cause) {
        // Each is a finding of its own, so that accepting one hides no other.
        (.., Cause::MissedObjective) => false,
        (.., Cause::InApplication) => later.signature == earlier.signature,
        // Once two leaders have given out zxids, a zxid no longer names one transaction.
        (_, false, _) if is_about_leaders(&earlier.witness) => true,
        (false, false, Cause::Unknown) => true,
        (false, true, Cause::Unknown) => later.witness.nodes.iter().all(is_involved),
        (true, false, Cause::Unknown) => false,
        // A node may only be short of a quorum.
        (true, true, Cause::Unknown) if !does_not_start(later) => true,
        (true, true, _) => (&later.signature, &later.cause) == (&earlier.signature, &earlier.cause),
        _ => later.cause == earlier.cause,
    }
}

fn is_about_leaders(witness: &Witness) -> bool {
    [Witness::TWO_LEADERS, Witness::ZXID_REUSED].contains(&witness.kind.as_str())
}

struct Rules<'a, 'h> {
    run: &'a Observed<'h>,
    results: &'a Results,
    past: Past<'h>,
}

impl Rules<'_, '_> {
    fn cause(&self, check: &Check, witness: &Witness) -> Option<Cause> {
        if Finds::of(&check.name) == Finds::Miss {
            let is_objective = check.name == "objectives";
            return Some(if is_objective {
                Cause::MissedObjective
            } else {
                Cause::InApplication
            });
        }
        // The rules take it that files and clocks change only as the protocol changes them.
        if !self.results.outside_model.is_empty() || self.past.is_incomplete {
            return None;
        }
        // And they read the quorum traffic.
        if !self.run.info.sees_quorum_traffic() {
            return None;
        }
        let at = witness.at.unwrap_or(Micros::MAX);
        match Finds::of(&check.name) {
            _ if is_about_leaders(witness) => phantom::why_two_leaders(&self.past),
            Finds::NoRecovery => self.why_stuck(witness, at),
            Finds::Cause => {
                let cause = self.why_missing(witness.zxids?.0, witness.nodes.get(..1)?, at);
                // No rule can follow a transaction through logs whose zxids go back.
                let is_before = |stop, node| stop <= at && witness.nodes.contains(&node);
                (cause.filter(|it| *it != Cause::Unknown))
                    .or_else(|| loss::why_logged_twice(&self.past, is_before))
            }
            Finds::LostWrites | Finds::Symptom | Finds::Miss => {
                let mut causes = self.leads(witness).filter_map(|zxid| {
                    (self.why_missing(zxid, &witness.nodes, at))
                        .or_else(|| self.why_phantom(zxid, at))
                });
                causes
                    .next()
                    .or_else(|| loss::why_logged_twice(&self.past, |_, _| true))
                    .or_else(|| {
                        // These are too weak as signs to make a further finding of what may follow from the first.
                        let (_, first) = signature::by_rank(self.results).next()?;
                        loss::why_sent_twice(&self.past, &witness.nodes, at)
                            // A DIFF holds only what has committed.
                            .filter(|_| witness.kind != Witness::PHANTOM_SESSION)
                            .or_else(|| Some(phantom::kept_tail(&self.past, &witness.nodes, at)?.1))
                            .filter(|_| first == witness)
                    })
            }
        }
    }

    /// The transactions to follow. Once a replica lacks a znode, later writes to it have no effect
    /// there, so a loss may have begun with an earlier one that only another check names.
    fn leads(&self, witness: &Witness) -> impl Iterator<Item = Zxid> {
        let others = signature::by_rank(self.results).filter_map(|(_, other)| {
            let (own, theirs) = (witness.zxids?.0, other.zxids?.0);
            (theirs < own).then_some(theirs)
        });
        let ends = witness.zxids.into_iter().flat_map(<[Zxid; 2]>::from);
        ends.chain(others.min())
    }

    fn why_missing(&self, zxid: Zxid, nodes: &[NodeId], at: Micros) -> Option<Cause> {
        let trace = self.trace(zxid, at)?;
        nodes.iter().find_map(|node| trace.cause_on(*node))
    }

    /// `None` if it never committed.
    fn trace(&self, zxid: Zxid, until: Micros) -> Option<Trace<'_>> {
        let committed = (zxid, self.run.terms().committed_in(zxid)?);
        let members = self.run.history.members(self.run.info, until);
        Some(Trace::follow(&self.past, committed, members, until))
    }

    /// No check knows of a transaction that a log skips if neither its proposal nor its answer was
    /// seen. It committed no later than the one after it.
    fn why_gap(&self, disk: &DiskState, at: Micros) -> Option<Cause> {
        let mut gaps = (disk.log.iter().tuple_windows())
            .map(|(before, after)| (Zxid(before.1.0 + 1), after.0));
        let (skipped, next) = gaps.find(|&(skipped, next)| {
            disk.snapshot < Some(skipped) && skipped < next && skipped.epoch() == next.epoch()
        })?;
        let (_, &epoch) = self.run.terms().committed.range(next..).next()?;
        let members = self.run.history.members(self.run.info, at);
        Trace::follow(&self.past, (skipped, epoch), members, at).cause_on(disk.node)
    }

    fn why_phantom(&self, zxid: Zxid, at: Micros) -> Option<Cause> {
        let is_committed = self.run.terms().committed_in(zxid).is_some();
        phantom::why_kept(&self.past, zxid, at).filter(|_| !is_committed)
    }

    /// One that the latest leader has proposed.
    fn has_open_reconfig(&self, at: Micros) -> bool {
        let links = self.past.links.iter().filter(|link| link.opened <= at);
        let epoch = links.filter_map(|link| link.epoch).max();
        let last = self.past.reconfigs.iter().rfind(|it| it.0 <= at);
        last.is_some_and(|(_, zxid)| {
            Some(zxid.epoch()) == epoch && !self.run.terms().committed.contains_key(zxid)
        })
    }

    fn why_stuck(&self, witness: &Witness, at: Micros) -> Option<Cause> {
        let node = *witness.nodes.first()?;
        let mut entries = self.run.history.entries.iter();
        let phase = entries.rfind(|it| it.at <= at && matches!(it.event, Event::Phase(_)));
        let why_not_joined = |node| stuck::why_not_joined(&self.past, node, (phase?.at, at));
        let not_joined = || why_not_joined(node);
        if witness.kind != Witness::DOES_NOT_START {
            let mut stuck = signature::by_rank(self.results).filter(|it| it.1.kind == witness.kind);
            let stays_out = |node: &NodeId| why_not_joined(*node) == Some(Cause::StaysInElection);
            let waits =
                self.has_open_reconfig(at) && stuck.any(|it| it.1.nodes.iter().any(stays_out));
            return waits
                .then_some(Cause::ReconfigWaitsForVoter)
                .or_else(not_joined);
        }
        // Some servers refuse a log with a hole.
        let removals = signature::by_rank(self.results).filter(|(check, removal)| {
            Finds::of(&check.name) == Finds::Cause && removal.nodes == [node]
        });
        let disk = self.past.last_stop(node, at)?;
        let mut holes = removals.filter_map(|(_, removal)| Some(removal.zxids?.0));
        let hole = holes.find(|zxid| {
            disk.snapshot < Some(*zxid)
                && !past::logs(disk, *zxid)
                && past::log_end(disk) > Some(*zxid)
        });
        // It reads its logs in order, and so may never have come to a flaw in the last.
        let mut after_holes = disk.log.iter().skip(1).map(|(first, _)| first.to_string());
        let names_a_hole = after_holes.any(|zxid| witness.text.contains(&zxid));
        (stuck::why_not_loaded(&self.past, disk, &witness.text).filter(|_| !names_a_hole))
            .or_else(|| self.why_missing(hole?, &[node], at))
            .or_else(|| self.why_gap(disk, at))
            .or_else(|| not_joined().filter(|cause| *cause != Cause::StaysInElection))
    }
}
