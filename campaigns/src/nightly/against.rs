//! A night's findings on a second target: which run to play next on which, and what came of it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use zoobreak_bugs::KnownBug;
use zoobreak_formats::Release;
use zoobreak_harness::Spec;
use zoobreak_summaries::against::{Contrast, Showings, Side, SideBySide};
use zoobreak_summaries::nightly::{Finding, RunStatus};

use super::record::{Found, Record};
use super::rigs::Rigs;
use super::turn::{Purpose, Turn, stored_spec};
use super::{Against, Plan};
use crate::CampaignFolder;
use crate::replay::Sought;

const FILE: &str = "against.json";
/// Of one finding, since a regression may hide among the runs of a bug that both have.
const RUNS_PER_FINDING: usize = 3;
/// For each of the pool's, while the verdict hangs on them. Such runs mostly wait.
const PLACES_IN_A_HURRY: usize = 3;
/// Getting the JVMs ready takes this long, however short a run is.
const SHORTEST_RUN_S: f64 = 5.0;

/// One of the night's runs, played again on both.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Rematch {
    pub run: usize,
    /// The finding's, or `None` if the run passed where the other target has a known bug.
    pub name: Option<String>,
    pub sought: Sought,
    pub counts: SideBySide,
    #[serde(default)]
    was_on_new_processes: bool,
    /// Of that run.
    #[serde(default)]
    duration_s: f64,
}

impl Rematch {
    /// A known bug's other names may be another bug that takes its course.
    fn is_for(&self, sought: &Sought) -> bool {
        match sought.bug {
            Some(_) => self.sought == *sought,
            None => self.sought.is_like(sought),
        }
    }

    /// It has never shown again, and gets no more runs.
    fn is_lost(&self) -> bool {
        !self.counts.has_shown() && !self.counts.is_open()
    }

    /// The least is settled soonest: its run is short, and seldom fails to show it on the target.
    fn effort(&self, all: &[Self]) -> u64 {
        let sightings = all.iter().filter(|it| it.sought == self.sought).count();
        let Showings { shown, tried, .. } = self.counts.target;
        let misses = (tried - shown + 1) as f64 / (tried + 1 + sightings) as f64;
        (1000.0 * misses * self.duration_s.max(SHORTEST_RUN_S)) as u64
    }

    /// Whether no other run with its finding would settle that sooner. Runs that are spread over several settle none.
    fn leads(&self, all: &[Self]) -> bool {
        let rivals = all
            .iter()
            .filter(|it| it.name.is_some() && it.is_for(&self.sought) && it.counts.is_open());
        let best = rivals.min_by_key(|it| it.effort(all));
        best.is_none_or(|it| it.run == self.run)
    }
}

pub(super) fn read(folder: &CampaignFolder) -> Result<Vec<Rematch>> {
    Ok(folder.read_optional(FILE)?.unwrap_or_default())
}

/// Whether that version is known to have the bug.
pub(super) fn is_known_in(version: &str, bug: Option<&str>) -> bool {
    let known = bug
        .and_then(KnownBug::named)
        .zip(Release::of_version(version));
    known.is_some_and(|(bug, release)| bug.is_in(release))
}

/// Of those that played this finding again.
pub(super) fn most_telling<'r>(rematches: &[&'r Rematch], found: &Found) -> Option<&'r Rematch> {
    let sought = found.sought();
    let own = (rematches.iter().copied()).filter(|it| it.name.is_some() && it.is_for(&sought));
    own.min_by_key(|it| (it.counts.contrast(), Reverse(it.counts.target.shown)))
}

/// Whether one of them shows that this finding is one.
pub(super) fn is_regression(rematches: &[&Rematch], found: &Found) -> bool {
    most_telling(rematches, found).is_some_and(|it| it.counts.contrast() == Contrast::Regression)
}

pub(super) struct Rematches<'a> {
    plan: &'a Plan,
    against: &'a Against,
    folder: &'a CampaignFolder,
    all: Vec<Rematch>,
    /// By the place in `all`.
    running: HashMap<usize, Vec<Side>>,
    reuses_jvms: bool,
    /// The known bugs whose scenarios have begun.
    tried: BTreeSet<String>,
}

impl<'a> Rematches<'a> {
    /// `None` without `--against`.
    pub(super) fn open(
        plan: &'a Plan,
        folder: &'a CampaignFolder,
        reuses_jvms: bool,
    ) -> Result<Option<Self>> {
        let all = read(folder)?;
        Ok(plan.against.as_ref().map(|against| Self {
            plan,
            against,
            folder,
            all,
            running: HashMap::new(),
            reuses_jvms,
            tried: BTreeSet::new(),
        }))
    }

    pub(super) fn learn(&mut self, record: &Record) {
        self.tried.extend(record.tries_bug.clone());
        for found in record.sighted() {
            let is_known = record.repeats.is_some_and(|first| {
                (self.all.iter())
                    .any(|it| it.run == first && found.is(&it.sought) && found.bug().is_none())
            });
            if !is_known && !found.is_named_in(&self.plan.accepted) {
                self.add(
                    record,
                    Some(found.name()),
                    found.sought(),
                    self.plan.expects(&found),
                );
            }
        }
        let has_passed = record.run.outcome == RunStatus::Passed;
        if let Some(bug) = record
            .scenario()
            .filter(|it| has_passed && self.other_has(Some(it)))
        {
            let sought = Sought {
                bug: Some(bug.into()),
                ..Sought::default()
            };
            self.add(record, None, sought, false);
        }
    }

    fn add(&mut self, record: &Record, name: Option<String>, sought: Sought, is_expected: bool) {
        let run = record.run.number;
        let alike = Vec::from_iter(
            self.all
                .iter()
                .filter(|it| it.name == name && it.sought == sought),
        );
        // A lost one gives its place to another run.
        let placed = alike
            .iter()
            .filter(|it| is_expected || !it.is_lost())
            .count();
        if placed < RUNS_PER_FINDING && alike.iter().all(|it| it.run != run) {
            let can_reuse = || stored_spec(self.folder, run).is_ok_and(|it| Rigs::can_run(&it));
            let counts = SideBySide {
                was_found: name.is_some(),
                is_expected,
                in_reused_jvms: self.reuses_jvms && can_reuse(),
                ..SideBySide::default()
            };
            self.all.push(Rematch {
                run,
                name,
                sought,
                counts,
                was_on_new_processes: !record.reused_jvms,
                duration_s: record.run.duration_s,
            });
        }
    }

    pub(super) fn counts(&self, run: usize, sought: &Sought) -> Option<SideBySide> {
        let own = (self.all.iter()).find(|it| it.run == run && it.sought.is_like(sought));
        own.map(|it| it.counts)
    }

    fn other_has(&self, bug: Option<&str>) -> bool {
        is_known_in(&self.against.other.version, bug)
    }

    pub(super) fn is_regression(&self, found: &Found) -> bool {
        is_regression(&Vec::from_iter(&self.all), found)
    }

    /// Whether the night's answer hangs on it: the other target is not known to have it, or seems not to.
    fn is_urgent(&self, it: &Rematch) -> bool {
        let is_mishap = it.sought.signature.starts_with(Finding::MISHAP);
        it.counts.contrast() == Contrast::Unsettled
            && it.name.is_some()
            && (it.counts.seems_to_differ()
                || !is_mishap && !self.other_has(it.sought.bug.as_deref()))
    }

    /// Those that want another run, each with its place and side.
    fn open_ones(&self) -> impl Iterator<Item = (usize, &Rematch, Side)> {
        self.all.iter().enumerate().filter_map(|(place, it)| {
            let mut alike = self.all.iter().filter(|other| other.is_for(&it.sought));
            let is_proved = alike.any(|it| it.counts.contrast() <= Contrast::Fixed);
            let has_to_wait = self.is_urgent(it) && !it.leads(&self.all);
            let running = self.running.get(&place).map_or(&[][..], Vec::as_slice);
            let side = it.counts.next(running, 1)?;
            (!is_proved && !has_to_wait).then_some((place, it, side))
        })
    }

    /// Whether the night's answer hangs on a run that has not begun.
    pub(super) fn is_in_a_hurry(&self) -> bool {
        self.open_ones().any(|(_, it, _)| self.is_urgent(it))
    }

    pub(super) fn holds_up_the_search(&self) -> bool {
        (self.open_ones()).any(|(_, it, _)| self.is_urgent(it) && it.counts.is_promising())
    }

    /// With whether it is urgent. Once the search is over it has all the room.
    pub(super) fn next_turn(&mut self, jobs: usize, is_searching: bool) -> Option<(Turn, bool)> {
        let (place, it, side) = self.open_ones().min_by_key(|(place, it, _)| {
            let earlier = self.all[..*place]
                .iter()
                .filter(|other| other.sought == it.sought);
            (
                !self.is_urgent(it),
                it.name.is_some(),
                self.is_urgent(it).then(|| it.effort(&self.all)),
                earlier.count(),
            )
        })?;
        let is_urgent = self.is_urgent(it);
        let places = match is_searching && !self.holds_up_the_search() {
            true => jobs,
            false if it.counts.in_reused_jvms => usize::MAX,
            false => PLACES_IN_A_HURRY * jobs,
        };
        if self.running.values().map(Vec::len).sum::<usize>() >= places {
            return None;
        }
        let purpose = Purpose::Rematch(place, side);
        let turn = Turn::new(it.run, it.sought.clone(), purpose, it.counts.in_reused_jvms);
        self.running.entry(place).or_default().push(side);
        Some((turn, is_urgent))
    }

    /// First those in which the two releases are known to differ, then those whose fix may be undone, and then
    /// those that may be fixed. Only the first come without `has_time`.
    pub(super) fn next_bug(&mut self, has_time: bool) -> Option<&'a Spec> {
        let all = self.against.known_bugs.iter().zip(1..);
        let own =
            all.filter(|(it, number)| self.plan.owns(*number) && !self.tried.contains(&it.name));
        let places = own.map(|(it, _)| {
            let has = (
                is_known_in(&self.plan.version, Some(&it.name)),
                self.other_has(Some(&it.name)),
            );
            let order = [(true, false), (false, true), (false, false), (true, true)];
            (order.iter().position(|it| *it == has), it)
        });
        let (_, bug) = places
            .filter(|it| has_time || it.0 < Some(2))
            .min_by_key(|it| it.0)?;
        self.tried.insert(bug.name.clone());
        Some(bug)
    }

    /// Returns a line of progress, if that settled it.
    pub(super) fn record(
        &mut self,
        place: usize,
        side: Side,
        shown: Option<bool>,
    ) -> Result<Option<String>> {
        let running = self.running.entry(place).or_default();
        if let Some(place) = running.iter().position(|it| *it == side) {
            running.remove(place);
        }
        let it = &mut self.all[place];
        let was_open = it.counts.is_open();
        it.counts.add(side, shown);
        let has_stayed_away = running.is_empty() && it.is_lost();
        let (run, counts) = (it.run, &mut it.counts);
        // It may need the timing of new processes.
        if has_stayed_away
            && counts.in_reused_jvms
            && it.was_on_new_processes
            && counts.was_found
            && !counts.is_expected
        {
            *counts = SideBySide {
                was_found: true,
                ..SideBySide::default()
            };
        }
        let sentence = counts.sentence(&self.plan.version, &self.against.other.version);
        let news = (was_open && !counts.is_open()).then(|| format!("run {run}  {sentence}"));
        self.folder.write_json(FILE, &self.all).map(|()| news)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rematch(run: usize, duration_s: f64, showings: &[bool]) -> Rematch {
        let mut counts = SideBySide {
            was_found: true,
            in_reused_jvms: true,
            ..SideBySide::default()
        };
        counts.add(Side::Other, Some(false));
        (showings.iter()).for_each(|&it| counts.add(Side::Target, Some(it)));
        Rematch {
            run,
            name: Some("recovers/stuck".into()),
            sought: Sought::default(),
            counts,
            was_on_new_processes: false,
            duration_s,
        }
    }

    /// Which of these runs of one finding is played, each with its seconds and its showings so far.
    fn leading(runs: &[(f64, &[bool])]) -> Vec<usize> {
        let all = Vec::from_iter(
            runs.iter()
                .zip(1..)
                .map(|(it, run)| rematch(run, it.0, it.1)),
        );
        Vec::from_iter(all.iter().filter(|it| it.leads(&all)).map(|it| it.run))
    }

    #[test]
    fn one_run_of_a_finding_is_played_at_a_time_and_a_short_or_sure_one_first() {
        assert_eq!(leading(&[(15.0, &[]), (15.0, &[])]), [1]);
        assert_eq!(leading(&[(56.0, &[true]), (17.0, &[])]), [2]);
        assert_eq!(leading(&[(20.0, &[true; 3]), (15.0, &[])]), [1]);
        assert_eq!(leading(&[(15.0, &[false; 2]), (20.0, &[])]), [2]);
        assert_eq!(leading(&[(5.0, &[false; 6]), (60.0, &[])]), [2]);
    }
}
