//! Every version of a znode has one value, and one set that made it.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use zoobreak_history::{Micros, OpId, Request};

use super::findings::Findings;
use super::grouped::PathId;
use super::ledger::{Answer, Attempt, Ledger, Op, SeenZnode};

/// One version of a znode, as all its sightings show it.
pub(super) struct Version<'h> {
    pub number: i32,
    /// Its writer if that was acknowledged, or else a sighting with its value if there is one.
    pub best: SeenZnode<'h>,
    /// The first reply that showed this version or a later one.
    pub reached_by: Op<'h>,
}

/// The known versions, in order, of each znode that was set and was created only once.
pub(super) type Versions<'h> = FxHashMap<PathId, Vec<Version<'h>>>;

pub(super) fn check<'h>(ledger: &Ledger<'h>, findings: &mut Findings) -> Versions<'h> {
    let mut all = Versions::default();
    for (id, path) in ledger.paths() {
        let sets = ledger.sets.of(id);
        let mut unknown = UnknownSets::new(sets);
        let sightings = ledger.sightings.of(id);
        for life in sightings.chunk_by(|a, b| a.stat.czxid == b.stat.czxid) {
            let versions = merge(path, life, findings);
            unknown.explain(path, &versions, findings);
            if !sets.is_empty() && life.len() == sightings.len() && ledger.creates.of(id).len() <= 1
            {
                all.insert(id, versions);
            }
        }
    }
    all
}

fn merge<'h>(path: &str, life: &[SeenZnode<'h>], findings: &mut Findings) -> Vec<Version<'h>> {
    let mut versions: Vec<Version> = Vec::new();
    for same in life.chunk_by(|a, b| a.stat.version == b.stat.version) {
        let (first, number) = (same[0], same[0].stat.version);
        let writer = same.iter().position(|seen| seen.request.is_write());
        let chosen = writer.or_else(|| same.iter().position(|seen| seen.value.is_some()));
        let best = same[chosen.unwrap_or(0)];
        let conflicts = |&(index, seen): &(usize, &SeenZnode)| {
            seen.stat.mzxid != best.stat.mzxid
                || seen.value.is_some() && seen.value != best.value
                || seen.request.is_write() && Some(index) != writer
        };
        if let Some((_, other)) = same.iter().enumerate().find(conflicts) {
            findings.add("version-forked", &[best.op, other.op], || {
                format!("Two different writes made version {number} of {path}")
            });
        }
        if let Request::Set {
            version: Some(expected),
            ..
        } = best.request
            && expected.checked_add(1) != Some(number)
        {
            findings.add("condition-ignored", &[best.op], || {
                format!("A set of {path} that expected version {expected} made version {number}")
            });
        }
        if let Some(before) = versions
            .last()
            .filter(|before| before.best.stat.mzxid > best.stat.mzxid)
        {
            findings.add("version-went-back", &[before.best.op, best.op], || {
                format!("A later transaction gave {path} a lower version")
            });
        }
        versions.push(Version {
            number,
            best,
            reached_by: first.op,
        });
    }
    for index in (1..versions.len()).rev() {
        let later = versions[index].reached_by;
        if later.returned() < versions[index - 1].reached_by.returned() {
            versions[index - 1].reached_by = later;
        }
    }
    versions
}

/// What a set must expect and write, to have made some version. `None` is any.
type Need = (Option<i32>, Option<i64>);

/// The sets of unknown outcome, each of which can explain one version.
struct UnknownSets<'h> {
    /// By the version expected, if any, and by the value or not at all; in order of invocation.
    queues: FxHashMap<Need, VecDeque<Op<'h>>>,
    used: FxHashSet<OpId>,
}

impl<'h> UnknownSets<'h> {
    fn new(sets: &[Attempt<'h>]) -> Self {
        let mut queues: FxHashMap<Need, VecDeque<Op>> = FxHashMap::default();
        for set in sets.iter().filter(|set| !set.acknowledged()) {
            if let Request::Set { value, version, .. } = *set.request {
                for value in [Some(value), None] {
                    queues
                        .entry((version, value))
                        .or_default()
                        .push_back(set.op);
                }
            }
        }
        let used = FxHashSet::default();
        Self { queues, used }
    }

    /// Versions whose value was seen choose first, as fewer sets fit them.
    fn explain(&mut self, path: &str, versions: &[Version<'h>], findings: &mut Findings) {
        for version in versions.iter().filter(|version| version.number > 0) {
            let (best, number, reached_by) = (version.best, version.number, version.reached_by);
            if best.request.is_write() {
                if reached_by.returned() < best.op.invoked {
                    findings.add("seen-before-sent", &[reached_by, best.op], || {
                        format!("{path} had reached version {number} before its writer was sent")
                    });
                }
            } else if best.value.is_some() && !self.take(number, best.value, reached_by.returned())
            {
                findings.add("never-written", &[best.op], || {
                    format!("No write that was sent in time and did not fail explains this value of {path}")
                });
            }
        }
        let mut explained = 0;
        for version in versions {
            let deadline = version.reached_by.returned();
            let last = version
                .number
                .saturating_sub(version.best.value.is_some().into());
            if let Some(number) =
                (explained..last).find(|before| !self.take(before + 1, None, deadline))
            {
                findings.add("version-skipped", &[version.reached_by], || {
                    format!(
                        "{path} passed version {}, which no write can have made",
                        number + 1
                    )
                });
            }
            explained = version.number;
        }
    }

    /// A conditional set fits only this version, so it is preferred.
    fn take(&mut self, version: i32, value: Option<i64>, deadline: Micros) -> bool {
        [Some(version - 1), None].into_iter().any(|expected| {
            let Some(queue) = self.queues.get_mut(&(expected, value)) else {
                return false;
            };
            while let Some(set) = queue.pop_front_if(|set| set.invoked <= deadline) {
                if self.used.insert(set.call.op) {
                    return true;
                }
            }
            false
        })
    }
}
