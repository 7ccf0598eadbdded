//! What runs in reused JVMs have shown, and which of them to play again on new processes.

use std::collections::BTreeMap;

use itertools::Itertools;
use zoobreak_summaries::against::{Contrast, SideBySide};
use zoobreak_summaries::nightly::Suspect;

use super::Plan;
use super::against::{self, Rematch};
use super::reach;
use super::record::{Found, Origin, Record};
use crate::replay::Sought;

/// With one more for each further run that shows it, since another schedule may do better.
const ATTEMPTS: usize = 3;
const MOST_ATTEMPTS: usize = 10;

#[derive(Default)]
pub(super) struct Suspects {
    open: Vec<Open>,
    /// What new processes have shown.
    confirmed: Vec<Kind>,
}

struct Kind {
    sought: Sought,
    is_expected: bool,
}

impl Kind {
    fn of(found: &Found, is_expected: bool) -> Self {
        let sought = found.sought();
        Self {
            sought,
            is_expected,
        }
    }

    /// What is accepted must not stand in for what is only like it.
    fn is(&self, other: &Self) -> bool {
        self.sought.is_like(&other.sought) && self.is_expected == other.is_expected
    }
}

struct Open {
    kind: Kind,
    /// Each with how often it was played again.
    runs: BTreeMap<usize, (Origin, usize)>,
    is_mishap: bool,
    /// The run that is being played again.
    playing: Option<usize>,
}

impl Suspects {
    pub(super) fn learn(&mut self, record: &Record, expects: impl Fn(&Found) -> bool) {
        for open in &mut self.open {
            open.playing.take_if(|run| Some(*run) == record.repeats);
        }
        for found in record.sighted() {
            let kind = Kind::of(&found, expects(&found));
            if !record.reused_jvms {
                self.open.retain(|it| !it.kind.is(&kind));
                self.confirmed.push(kind);
            } else if !self.confirmed.iter().any(|it| it.is(&kind)) {
                let place = self.open.iter().position(|it| it.kind.is(&kind));
                let place = place.unwrap_or_else(|| {
                    self.open.push(Open {
                        kind,
                        runs: BTreeMap::new(),
                        is_mishap: found.is_mishap(),
                        playing: None,
                    });
                    self.open.len() - 1
                });
                (self.open[place].runs).insert(record.run.number, (record.origin(), 0));
            }
        }
    }

    /// Whether that run is being played again for what is expected.
    pub(super) fn plays_expected(&self, run: usize) -> bool {
        (self.open.iter()).any(|it| it.playing == Some(run) && it.kind.is_expected)
    }

    /// The run to play again. `counts` gives a run's rematch, if it has one.
    pub(super) fn due(
        &mut self,
        has_time_for_expected: bool,
        counts: impl Fn(usize, &Sought) -> Option<SideBySide>,
    ) -> Option<(usize, Origin)> {
        let playing = Vec::from_iter(self.open.iter().filter_map(|it| it.playing));
        let ranked = self.open.iter_mut().filter_map(|open| {
            let attempts: usize = open.runs.values().map(|(_, attempts)| attempts).sum();
            let rematches = Vec::from_iter(
                open.runs
                    .keys()
                    .filter_map(|&run| Some((counts(run, &open.kind.sought)?, run))),
            );
            let is_telling = |it: &SideBySide| {
                it.contrast() == Contrast::Regression
                    || it.seems_to_differ() && it.is_promising() && it.target.shown > 1
            };
            let telling = (rematches.iter().filter(|it| is_telling(&it.0)))
                .max_by_key(|it| it.0.target.shown);
            let most = match telling {
                Some(_) => MOST_ATTEMPTS,
                None if open.is_mishap => 0,
                // Its rematches cost less, and say which run shows it best. One attempt is needed whatever they say.
                None if rematches.iter().any(|it| it.0.is_open()) => {
                    usize::from(!open.kind.is_expected)
                }
                None if open.kind.is_expected => usize::from(has_time_for_expected),
                None => MOST_ATTEMPTS.min(ATTEMPTS + open.runs.len() - 1),
            };
            // The latest of those that were played least.
            let least = open.runs.iter().rev().min_by_key(|(_, it)| it.1)?;
            let run = telling
                .filter(|_| attempts.is_multiple_of(2))
                .map_or(*least.0, |it| it.1);
            let rank = (telling.is_none(), open.kind.is_expected, attempts);
            (attempts < most && open.playing.is_none() && !playing.contains(&run))
                .then_some((rank, open, run))
        });
        let (_, open, run) = ranked.min_by_key(|it| it.0)?;
        open.playing = Some(run);
        let (origin, attempts) = open.runs.get_mut(&run)?;
        *attempts += 1;
        Some((run, origin.clone()))
    }
}

/// An exception that was never confirmed is left to the list of exceptions, unless it seems a regression.
pub(super) fn unconfirmed(plan: &Plan, records: &[Record], rematches: &[&Rematch]) -> Vec<Suspect> {
    let (quick, real): (Vec<Found>, Vec<Found>) =
        (records.iter().flat_map(Record::sighted)).partition(|it| it.record.reused_jvms);
    let groups = quick
        .into_iter()
        .into_group_map_by(Found::identity)
        .into_values();
    let suspects = groups.filter_map(|group| {
        let example = group.iter().min_by_key(|it| !it.record.run.kept)?;
        let against = against::most_telling(rematches, example).map(|it| it.counts);
        let seems_regression = against.is_some_and(|it| it.contrast() == Contrast::Regression);
        let runs = Vec::from_iter(group.iter().map(|it| it.record.run.number));
        let repeats_one = |it: &&Record| it.repeats.is_some_and(|run| runs.contains(&run));
        let tried = Vec::from_iter(records.iter().filter(repeats_one).map(|it| it.run.number));
        let kind = Kind::of(example, plan.expects(example));
        let is_confirmed = (real.iter()).any(|it| Kind::of(it, plan.expects(it)).is(&kind));
        (!is_confirmed && (seems_regression || !example.is_mishap())).then(|| Suspect {
            name: example.name(),
            recognition: example.recognition.cloned().unwrap_or_default(),
            expected: kind.is_expected,
            against,
            example: example.record.run.folder.clone(),
            tried,
            follows_changes: reach::singles_out(&runs, records),
            runs,
        })
    });
    suspects
        .sorted_by_key(|it| (it.expected, it.runs[0], it.name.clone()))
        .collect()
}

/// Why a night with this suspect cannot pass.
pub(super) fn doubt(suspect: &Suspect) -> Option<String> {
    let contrast = suspect.against.map(|it| it.contrast());
    let has_repeated = suspect.against.is_some_and(|it| it.target.shown > 0);
    let is_open = match contrast {
        Some(Contrast::Regression) => true,
        Some(Contrast::Shared | Contrast::Fixed) => false,
        Some(Contrast::Unsettled) | None => {
            !suspect.expected
                && (has_repeated || suspect.tried.is_empty() || suspect.follows_changes)
        }
    };
    let Suspect { name, example, .. } = suspect;
    let only = match suspect.follows_changes {
        true => ", only where the changed code ran",
        false => "",
    };
    is_open.then(|| format!("{name} showed in reused JVMs{only}, and is not settled; `zoobreak replay {example}` goes on with it"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nightly::record::tests::record;

    /// Whether `acl/open` in reused JVMs is played again, after new processes have shown `real`.
    fn is_played(real: &str, accepted: &str) -> bool {
        let mut suspects = Suspects::default();
        for (signature, reused_jvms) in [(real, false), ("acl/open", true)] {
            let mut record = record(None, Some(signature));
            record.reused_jvms = reused_jvms;
            suspects.learn(&record, |it| it.signature == accepted);
        }
        suspects.due(true, |_, _| None).is_some()
    }

    #[test]
    fn a_suspect_that_never_showed_again_is_a_doubt_if_it_follows_the_changed_code() {
        let doubt_of = |follows_changes, expected| {
            doubt(&Suspect {
                name: "acl/open".into(),
                recognition: Default::default(),
                expected,
                against: Some(SideBySide::default()),
                example: "runs/0001".into(),
                runs: vec![1],
                tried: vec![2],
                follows_changes,
            })
        };
        let said = doubt_of(true, false).unwrap();
        assert!(said.contains("only where the changed code ran"), "{said}");
        assert_eq!([doubt_of(false, false), doubt_of(true, true)], [None, None]);
    }

    #[test]
    fn a_like_finding_confirms_a_suspect_unless_only_one_of_them_is_accepted() {
        assert!(!is_played("acl/diverged", "") && !is_played("acl/open", "acl/open"));
        assert!(is_played("watches/late", "") && is_played("acl/diverged", "acl/diverged"));
    }
}
