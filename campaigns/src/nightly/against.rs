//! A night's findings on a second target: which run to play next on which, and what came of it.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use zoobreak_bugs::KnownBug;
use zoobreak_checkers::Verdict;
use zoobreak_formats::Release;
use zoobreak_harness::Spec;
use zoobreak_history::RunFolder;
use zoobreak_summaries::against::{Contrast, Side, SideBySide};
use zoobreak_summaries::nightly::RunStatus;

use super::record::Record;
use super::{Against, Plan};
use crate::pool::{self, Attempt, HUNG_AFTER};
use crate::replay::Sought;
use crate::{CampaignFolder, Pool};

const FILE: &str = "against.json";
/// Of one finding, since a regression may hide among the runs of a bug that both have.
const RUNS_PER_FINDING: usize = 3;
/// For each of the pool's, while the verdict hangs on them. Such runs mostly wait.
const PLACES_IN_A_HURRY: usize = 3;

/// One of the night's runs, played again on both.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Rematch {
    pub run: usize,
    /// The finding's, or `None` if the run passed where the other target has a known bug.
    pub name: Option<String>,
    pub sought: Sought,
    pub counts: SideBySide,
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

/// One run of a rematch.
pub(super) struct Turn {
    place: usize,
    side: Side,
    rematch: Rematch,
    number: usize,
    /// `None` unless it came to a verdict.
    shown: Option<bool>,
}

impl Turn {
    /// `None` if it was interrupted.
    pub(super) fn play(
        mut self,
        against: &Against,
        folder: &CampaignFolder,
        pool: &Pool,
    ) -> Result<Option<Self>> {
        let Rematch { run, sought, .. } = &self.rematch;
        let mut spec = Spec::of_run(&RunFolder::open(&folder.run_path(*run))?.read_info()?)?;
        if self.side == Side::Other {
            spec = against.other.spec_like(&spec);
        }
        // An older release may lack what the run needs.
        if spec.prepare().is_err() {
            return Ok(Some(self));
        }
        let path = folder
            .root()
            .join(format!("against/{run:04}-{}", self.number));
        match pool.attempt(&spec, &path, HUNG_AFTER + spec.expected_time()? * 4)? {
            Attempt::Interrupted => return Ok(None),
            Attempt::Crashed(_) => {}
            Attempt::Checked(checked) => {
                let results = &checked.results;
                let is_shown = sought.is_in(results);
                let is_judged = results.verdict != Verdict::Unknown && !checked.was_interrupted();
                self.shown = (is_shown || is_judged).then_some(is_shown);
            }
        }
        pool::prune(&path).map(|()| Some(self))
    }
}

pub(super) struct Rematches<'a> {
    plan: &'a Plan,
    against: &'a Against,
    folder: &'a CampaignFolder,
    all: Vec<Rematch>,
    /// By the place in `all`.
    running: HashMap<usize, Vec<Side>>,
    turns: usize,
    /// The known bugs whose scenarios have begun.
    tried: BTreeSet<String>,
    trying: usize,
    last_was_a_bug: bool,
}

/// What to start beside the search.
pub(super) enum Extra {
    Turn(Box<Turn>),
    KnownBug(Box<Spec>),
}

impl<'a> Rematches<'a> {
    /// `None` without `--against`.
    pub(super) fn open(plan: &'a Plan, folder: &'a CampaignFolder) -> Result<Option<Self>> {
        let all = read(folder)?;
        let turns = all
            .iter()
            .map(|it| it.counts.target.tried + it.counts.other.tried)
            .sum();
        Ok(plan.against.as_ref().map(|against| Self {
            plan,
            against,
            folder,
            all,
            running: HashMap::new(),
            turns,
            tried: BTreeSet::new(),
            trying: 0,
            last_was_a_bug: false,
        }))
    }

    pub(super) fn learn(&mut self, record: &Record) {
        self.trying = self
            .trying
            .saturating_sub(usize::from(record.tries_bug.is_some()));
        self.tried.extend(record.tries_bug.clone());
        let run = record.run.number;
        for found in record
            .found()
            .iter()
            .filter(|it| !it.is_named_in(&self.plan.accepted))
        {
            let (name, bug) = found.identity();
            let (signature, cause) = (found.signature.into(), found.cause.map(String::from));
            self.add(
                run,
                Some(name),
                Sought {
                    signature,
                    cause,
                    bug,
                },
            );
        }
        let has_passed = record.run.outcome == RunStatus::Passed;
        if let Some(bug) = record
            .scenario()
            .filter(|it| has_passed && self.other_has(Some(it)))
        {
            self.add(
                run,
                None,
                Sought {
                    bug: Some(bug.into()),
                    ..Sought::default()
                },
            );
        }
    }

    fn add(&mut self, run: usize, name: Option<String>, sought: Sought) {
        let alike = Vec::from_iter(
            self.all
                .iter()
                .filter(|it| it.name == name && it.sought == sought),
        );
        if alike.len() < RUNS_PER_FINDING && alike.iter().all(|it| it.run != run) {
            let counts = SideBySide {
                was_found: name.is_some(),
                ..SideBySide::default()
            };
            self.all.push(Rematch {
                run,
                name,
                sought,
                counts,
            });
        }
    }

    fn other_has(&self, bug: Option<&str>) -> bool {
        is_known_in(&self.against.other.version, bug)
    }

    pub(super) fn has_regression(&self) -> bool {
        self.all
            .iter()
            .any(|it| it.counts.contrast() == Contrast::Regression)
    }

    /// Whether the night's answer hangs on it: the other target is not known to have it, or seems not to.
    fn is_urgent(&self, it: &Rematch) -> bool {
        let SideBySide { target, other, .. } = it.counts;
        let seems_to_differ = target.shown > other.shown && other.of > 0;
        it.counts.contrast() == Contrast::Unsettled
            && it.name.is_some()
            && (seems_to_differ || !self.other_has(it.sought.bug.as_deref()))
    }

    /// Those that want another run, each with its place and side.
    fn open_ones(&self) -> impl Iterator<Item = (usize, &Rematch, Side)> {
        self.all.iter().enumerate().filter_map(|(place, it)| {
            let mut alike = self
                .all
                .iter()
                .filter(|other| other.name == it.name && other.sought == it.sought);
            let is_proved = alike.any(|it| it.counts.contrast() <= Contrast::Fixed);
            let running = self.running.get(&place).map_or(&[][..], Vec::as_slice);
            Some((
                place,
                it,
                it.counts.next(running, 1).filter(|_| !is_proved)?,
            ))
        })
    }

    /// The search then makes way.
    pub(super) fn is_in_a_hurry(&self) -> bool {
        self.open_ones().any(|(_, it, _)| self.is_urgent(it))
    }

    /// Once the search is over it has all the room, and tries no further known bug.
    pub(super) fn next(&mut self, jobs: usize, is_searching: bool) -> Option<Extra> {
        let is_hurried = self.is_in_a_hurry();
        let places = jobs
            * if is_hurried || !is_searching {
                PLACES_IN_A_HURRY
            } else {
                1
            };
        if self.trying + self.running.values().map(Vec::len).sum::<usize>() >= places {
            return None;
        }
        let turn = self.open_ones().min_by_key(|(place, it, _)| {
            let earlier = self.all[..*place]
                .iter()
                .filter(|other| other.sought == it.sought);
            (!self.is_urgent(it), it.name.is_some(), earlier.count())
        });
        let turn = turn.map(|(place, it, side)| (place, it.clone(), side));
        let wants_bug = is_searching && !is_hurried && (turn.is_none() || !self.last_was_a_bug);
        let bug = self.next_bug().filter(|_| wants_bug);
        self.last_was_a_bug = bug.is_some();
        if let Some(spec) = bug {
            self.tried.insert(spec.name.clone());
            self.trying += 1;
            return Some(Extra::KnownBug(spec.clone().into()));
        }
        let (place, rematch, side) = turn?;
        self.running.entry(place).or_default().push(side);
        self.turns += 1;
        Some(Extra::Turn(Box::new(Turn {
            place,
            side,
            rematch,
            number: self.turns,
            shown: None,
        })))
    }

    /// First those in which the two releases are known to differ, and then those that may be fixed.
    fn next_bug(&self) -> Option<&'a Spec> {
        let all = self.against.known_bugs.iter().zip(1..);
        let own =
            all.filter(|(it, number)| self.plan.owns(*number) && !self.tried.contains(&it.name));
        own.map(|(it, _)| it).min_by_key(|it| {
            let (here, there) = (
                is_known_in(&self.plan.version, Some(&it.name)),
                self.other_has(Some(&it.name)),
            );
            let order = [(true, false), (false, true), (true, true), (false, false)];
            order.iter().position(|it| *it == (here, there))
        })
    }

    /// Returns a line of progress, if that settled it.
    pub(super) fn record(&mut self, turn: &Turn) -> Result<Option<String>> {
        let running = self.running.entry(turn.place).or_default();
        if let Some(place) = running.iter().position(|it| *it == turn.side) {
            running.remove(place);
        }
        let Rematch { run, counts, .. } = &mut self.all[turn.place];
        let is_open = |counts: &SideBySide| counts.next(&[], 1).is_some();
        let was_open = is_open(counts);
        counts.add(turn.side, turn.shown);
        let sentence = counts.sentence(&self.plan.version, &self.against.other.version);
        let news = (was_open && !is_open(counts)).then(|| format!("run {run}  {sentence}"));
        self.folder.write_json(FILE, &self.all).map(|()| news)
    }
}
