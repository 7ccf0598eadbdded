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

    /// The run, and whether in reused JVMs. A turn counts for all rematches that agree in this.
    fn plays(&self) -> (usize, bool) {
        (self.run, self.counts.in_reused_jvms)
    }

    /// If the turn played its run. Returns whether that settled it.
    fn add(&mut self, turn: &Turn, side: Side) -> bool {
        let was_open = self.counts.is_open();
        if self.plays() == (turn.run, turn.in_reused_jvms) {
            self.counts.add(side, turn.shows(&self.sought));
        }
        was_open && !self.counts.is_open()
    }

    /// What new processes have shown, and reused JVMs never show again, may need the timing of new processes.
    fn move_if_lost(&mut self) {
        let counts = &self.counts;
        let may_move = counts.in_reused_jvms && counts.was_found && !counts.is_expected;
        if may_move && self.was_on_new_processes && self.is_lost() {
            self.counts = SideBySide {
                was_found: true,
                ..SideBySide::default()
            };
        }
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
    /// By [`Rematch::plays`].
    running: HashMap<(usize, bool), Vec<Side>>,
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
            let mut all = self.all.iter_mut();
            let first = all.find(|it| Some(it.run) == record.repeats && it.is_for(&found.sought()));
            if let Some(first) = first {
                first.was_on_new_processes = true;
            } else if !found.is_named_in(&self.plan.accepted) {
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
        self.move_the_lost();
    }

    fn move_the_lost(&mut self) {
        for it in &mut self.all {
            if self.running.get(&it.plays()).is_none_or(Vec::is_empty) {
                it.move_if_lost();
            }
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
            let running = self.running.get(&it.plays()).map_or(&[][..], Vec::as_slice);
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
        let (_, it, side) = self.open_ones().min_by_key(|(place, it, _)| {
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
        let purpose = Purpose::Rematch(side);
        let turn = Turn::new(it.run, it.sought.clone(), purpose, it.counts.in_reused_jvms);
        self.running.entry(it.plays()).or_default().push(side);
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

    /// Returns a line of progress for each finding that it settled.
    pub(super) fn record(&mut self, turn: &Turn, side: Side) -> Result<Vec<String>> {
        let running = self
            .running
            .entry((turn.run, turn.in_reused_jvms))
            .or_default();
        if let Some(place) = running.iter().position(|it| *it == side) {
            running.remove(place);
        }
        let mut news = Vec::new();
        for it in &mut self.all {
            if it.add(turn, side) {
                let sentence =
                    (it.counts).sentence(&self.plan.version, &self.against.other.version);
                news.push(format!("run {}  {sentence}", it.run));
            }
        }
        self.move_the_lost();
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

    fn seeking(signature: &str) -> Rematch {
        let mut rematch = rematch(1, 10.0, &[]);
        rematch.sought.signature = signature.into();
        rematch
    }

    /// How often the rematch has shown, and in how many runs, after a turn that showed `acl/open`.
    fn after_turn(mut it: Rematch, run: usize, in_reused_jvms: bool) -> (usize, usize) {
        let purpose = Purpose::Rematch(Side::Target);
        let mut turn = Turn::new(run, seeking("watches/late").sought, purpose, in_reused_jvms);
        (turn.found, turn.is_judged) = (vec![seeking("acl/open").sought], true);
        it.add(&turn, Side::Target);
        (it.counts.target.shown, it.counts.target.of)
    }

    #[test]
    fn a_turn_counts_for_every_finding_of_its_run_and_for_no_other() {
        assert_eq!(after_turn(seeking("acl/open"), 1, true), (1, 1));
        assert_eq!(after_turn(seeking("watches/late"), 1, true), (0, 1));
        assert_eq!(after_turn(seeking("acl/open"), 2, true), (0, 0));
        assert_eq!(after_turn(seeking("acl/open"), 1, false), (0, 0));
    }

    #[test]
    fn only_what_new_processes_showed_and_reused_jvms_never_do_is_played_on_new_ones() {
        let moves = |was_on_new_processes, showings: &[bool]| {
            let mut it = Rematch {
                was_on_new_processes,
                ..rematch(1, 10.0, showings)
            };
            it.move_if_lost();
            !it.counts.in_reused_jvms
        };
        assert!(moves(true, &[false; 6]));
        assert!(!moves(false, &[false; 6]) && !moves(true, &[false; 5]) && !moves(true, &[true]));
    }
}
