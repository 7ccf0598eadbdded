//! What a night starts next: a schedule, a trial, or a run that confirms a suspect or compares a finding.

use std::collections::BTreeSet;
use std::iter::Peekable;
use std::time::{Duration, Instant};

use anyhow::Result;
use zoobreak_harness::Spec;
use zoobreak_harness::coverage::Probes;
use zoobreak_history::{RunFolder, words};

use super::against::Rematches;
use super::job::{Done, Job, Run};
use super::keeping::{Kept, bytes_on_disk};
use super::needs::Needs;
use super::reach::Reach;
use super::record::{Origin, Record};
use super::rigs::Rigs;
use super::room::{Claim, IN_REUSED_JVMS, Lane, Room, TRIAL};
use super::schedules::Schedules;
use super::states::States;
use super::suspects::Suspects;
use super::tools::Tools;
use super::turn::{Purpose, Turn, stored_spec};
use super::{NightKind, Plan};
use crate::folder::Journal;
use crate::pool::{self, Agenda};
use crate::{CampaignFolder, Pool};

/// Of the pool's time in the whole night, for runs that try to show what is accepted.
const SHARE_OF_EXPECTED: f64 = 0.1;
/// What one more expected run is taken to cost of that.
const AN_EXPECTED_RUN: Duration = Duration::from_secs(15);
/// Of the pool's time so far, for the scenarios of known bugs in which the targets are not known to differ.
const SHARE_OF_KNOWN_BUGS: f64 = 0.08;

pub(super) struct Night<'a> {
    plan: &'a Plan,
    folder: &'a CampaignFolder,
    pool: &'a Pool<'a>,
    tools: &'a Tools,
    journal: Journal,
    numbers: Peekable<Box<dyn Iterator<Item = usize>>>,
    /// Past `--runs`, for confirming what the last of them suspect.
    spare: Box<dyn Iterator<Item = usize>>,
    done: BTreeSet<usize>,
    schedules: Schedules<'a>,
    states: Option<States<'a>>,
    suspects: Suspects,
    rematches: Option<Rematches<'a>>,
    needs: Needs<'a>,
    turns: usize,
    kept: Kept,
    /// The first run of each kind with findings.
    with_findings: Vec<Record>,
    /// The names of the findings that fail the night.
    failing: BTreeSet<String>,
    pub passed: Probes,
    room: Room,
    spent_before: Duration,
    began: Instant,
    on_expected: Duration,
}

impl<'a> Night<'a> {
    /// Goes on from what the folder has.
    pub(super) fn open(
        plan: &'a Plan,
        folder: &'a CampaignFolder,
        pool: &'a Pool<'a>,
        (journal, began): (Journal, Instant),
        tools: &'a Tools,
    ) -> Result<Self> {
        let states = States::open(plan, folder, pool, tools)?;
        let numbers: Box<dyn Iterator<Item = usize>> = Box::new(plan.numbers());
        let mut night = Self {
            plan,
            folder,
            pool,
            tools,
            journal,
            numbers: numbers.peekable(),
            spare: Box::new(plan.numbers_past_the_last()),
            done: BTreeSet::new(),
            schedules: Schedules::new(plan, tools.guide(), tools.rigs.is_some()),
            spent_before: states.as_ref().map_or(Duration::ZERO, States::saved_at),
            states,
            suspects: Suspects::default(),
            rematches: Rematches::open(plan, folder, tools.rigs.is_some())?,
            needs: Needs::open(folder)?,
            turns: 0,
            kept: Kept::default(),
            with_findings: Vec::new(),
            failing: BTreeSet::new(),
            passed: Probes::default(),
            room: Room::of(plan, pool, Reach::new(tools.guide())),
            began,
            on_expected: Duration::ZERO,
        };
        for record in folder.read_runs(|record: &Record| record.run.number)? {
            let ended = Duration::try_from_secs_f64(record.run.ended_s).unwrap_or_default();
            night.spent_before = night.spent_before.max(ended);
            if record.run.kept {
                let path = folder.run_path(record.run.number);
                night.kept.add_bytes(bytes_on_disk(&path));
            }
            night.learn(&record);
        }
        Ok(night)
    }

    /// Returns whether its budget, its runs or its trials are used up, which `--fail-fast` may have
    /// prevented.
    pub(super) fn close(self) -> Result<bool> {
        let spent = self.spent();
        let is_exhausted = spent >= self.plan.search_time()
            || self
                .plan
                .numbers()
                .all(|number| self.done.contains(&number))
            || self
                .states
                .as_ref()
                .is_some_and(|states| !states.has_trials_left());
        self.states.map_or(Ok(()), |states| states.close(spent))?;
        Ok(is_exhausted)
    }

    pub(super) fn time_left(&self) -> Duration {
        self.plan.budget.saturating_sub(self.spent())
    }

    fn spent(&self) -> Duration {
        self.spent_before + self.began.elapsed()
    }

    fn learn(&mut self, record: &Record) {
        let run = &record.run;
        self.done.insert(run.number);
        self.states.iter_mut().for_each(|it| it.learn(record));
        self.rematches.iter_mut().for_each(|it| it.learn(record));
        self.suspects.learn(record, |it| self.plan.expects(it));
        self.needs.learn(record, self.plan);
        if self.kept.is_first_finding(record) {
            self.with_findings.push(record.clone());
        }
        self.kept.learn(record);
        self.note_failures();
    }

    fn note_failures(&mut self) {
        let seconds = self.spent().as_secs_f64();
        for found in self.with_findings.iter().flat_map(Record::found) {
            let fails = match &self.rematches {
                Some(rematches) => rematches.is_regression(&found),
                None => !found.is_among(&self.plan.accepted),
            };
            if fails && self.failing.insert(found.name()) && self.rematches.is_some() {
                (self.pool.progress)(format!("{seconds:5.0}s  regression: {}", found.name()));
            }
        }
    }

    fn record_run(&mut self, mut record: Record) -> Result<()> {
        let path = self.folder.run_path(record.run.number);
        let is_in_suite = matches!(self.plan.kind, NightKind::Suite(_));
        record.run.kept = is_in_suite || self.kept.wants(&record);
        if record.run.kept && !is_in_suite {
            // Of a known bug, the run on new processes is the evidence.
            if record.reused_jvms && record.sighted().iter().all(|it| it.bug().is_some()) {
                let folder = RunFolder::open(&path)?;
                pool::remove_data(&folder, &folder.read_info()?)?;
            }
            record.run.kept = self.kept.make_room(&record, bytes_on_disk(&path));
        }
        if !record.run.kept {
            pool::prune(&path)?;
        }
        record.run.ended_s = self.spent().as_millis() as f64 / 1e3;
        let run = &record.run;
        let why = run.signature.as_ref().or(run.complaint.as_ref());
        let why = why.map(|why| format!(": {why}")).unwrap_or_default();
        let found = record.sighted();
        let label = found.first().and_then(|it| it.recognition?.label());
        let why = why + &label.map(|it| format!(" ({it})")).unwrap_or_default();
        let scenario = record
            .scenario()
            .map(|it| format!("{it}  "))
            .unwrap_or_default();
        (self.pool.progress)(format!(
            "{:5.0}s  run {}  {scenario}{}{why}",
            run.ended_s, run.number, run.outcome
        ));
        self.journal.add(&record)?;
        self.learn(&record);
        Ok(())
    }

    fn record_turn(&mut self, turn: &Turn) -> Result<()> {
        match (&turn.purpose, &mut self.rematches) {
            (Purpose::Needs(place, _), _) => self
                .needs
                .record(*place, turn.shows(&turn.sought) == Some(true)),
            (Purpose::Rematch(side), rematches) => {
                let rematches = rematches.as_mut().expect("there is another target");
                for news in rematches.record(turn, *side)? {
                    (self.pool.progress)(format!("{:5.0}s  {news}", self.spent().as_secs_f64()));
                }
                self.note_failures();
                Ok(())
            }
        }
    }

    fn has_time_for_expected(&self) -> bool {
        self.on_expected
            + self.room.spent_on(Lane::ExpectedTurns)
            + AN_EXPECTED_RUN / self.pool.jobs as u32
            <= self.plan.budget.mul_f64(SHARE_OF_EXPECTED)
    }

    /// In reused JVMs, if that is wanted and can be had.
    fn run(&mut self, lane: Lane, origin: Origin, spec: Spec, reuse: bool) -> Option<(Job, Claim)> {
        let in_reused_jvms = reuse && self.tools.rigs.is_some() && Rigs::can_run(&spec);
        let number = self.numbers.next()?;
        let claim = match (&self.tools.rigs, lane) {
            (Some(_), _) => self.room.claim_for(lane, &spec, in_reused_jvms),
            (None, Lane::Schedules) => self.room.claim(lane, self.room.run),
            (None, Lane::KnownBugs) => self.room.claim(lane, 0),
            (None, _) => self.room.claim(lane, self.room.run.div_ceil(2)),
        };
        let run = Run {
            number,
            origin,
            spec,
            in_reused_jvms,
            repeats: None,
        };
        Some((Job::Run(run.into()), claim))
    }

    fn next_turn(&mut self, is_searching: bool) -> Option<(Job, Claim)> {
        let has_time = !self.time_left().is_zero();
        let is_hurried = (self.rematches.as_ref()).is_some_and(Rematches::is_in_a_hurry);
        // On new processes they keep to places of their own, and the search makes way.
        let weight = IN_REUSED_JVMS * usize::from(self.tools.rigs.is_some());
        if weight > 0 && !self.room.fits(weight, false) {
            return None;
        }
        let may_compare = is_hurried
            || has_time && (!is_searching || weight == 0 || self.has_time_for_expected());
        let rematches = self.rematches.as_mut().filter(|_| may_compare);
        let (lane, turn) = match rematches.and_then(|it| it.next_turn(self.pool.jobs, is_searching))
        {
            Some((turn, true)) => (Lane::Turns, turn),
            Some((turn, false)) => (Lane::ExpectedTurns, turn),
            None if has_time
                && !is_hurried
                && !self.plan.timed
                && self.numbers.peek().is_some() =>
            {
                (Lane::Turns, self.needs.next()?)
            }
            None => return None,
        };
        self.turns += 1;
        let claim = match (weight > 0).then(|| stored_spec(self.folder, turn.run)) {
            Some(_) if turn.in_reused_jvms && turn.seeks_a_stuck_node() => {
                self.room.claim(lane, weight)
            }
            Some(Ok(spec)) => self.room.claim_for(lane, &spec, turn.in_reused_jvms),
            _ => self.room.claim(lane, 0),
        };
        Some((Job::Turn(self.turns, turn.into()), claim))
    }

    fn next_repetition(&mut self) -> Option<(Job, Claim)> {
        if self.room.jobs_in(Lane::Repetitions) >= self.pool.jobs {
            return None;
        }
        let counts = |run, sought: &_| self.rematches.as_ref()?.counts(run, sought);
        // What both targets have decides nothing, and so waits for the search to end.
        let has_time = self.has_time_for_expected()
            && (self.rematches.is_none() || self.spent() >= self.plan.search_time());
        let (first, origin) = self.suspects.due(has_time, counts)?;
        let spec = stored_spec(self.folder, first).ok()?;
        let number =
            (self.numbers.next()).or_else(|| self.spare.find(|it| !self.done.contains(it)))?;
        let spec = Spec {
            seed: spec.seed,
            ..self.plan.as_run(number, spec, self.folder)
        };
        let claim = self.room.claim_for(Lane::Repetitions, &spec, false);
        let run = Run {
            number,
            origin,
            spec,
            in_reused_jvms: false,
            repeats: Some(first),
        };
        Some((Job::Run(run.into()), claim))
    }

    fn next_known_bug(&mut self, number: usize) -> Option<(Job, Claim)> {
        let has_place = self.room.jobs_in(Lane::KnownBugs) < self.pool.jobs;
        let has_share = self.room.spent_on(Lane::KnownBugs)
            < self.spent().mul_f64(SHARE_OF_KNOWN_BUGS)
            && self.spent() > self.plan.budget / 10;
        let spec = self
            .rematches
            .as_mut()
            .filter(|_| has_place)?
            .next_bug(has_share)?;
        let origin = Origin::KnownBug(spec.name.clone());
        let spec = self.plan.as_run(number, spec.clone(), self.folder);
        self.run(Lane::KnownBugs, origin, spec, true)
    }

    fn next_of_searches(&mut self, number: usize, has_time: bool) -> Option<(Job, Claim)> {
        let (plan, spent) = (self.plan, self.spent());
        let has_time_for_expected = self.has_time_for_expected();
        let weight = match self.tools.rigs {
            Some(_) => IN_REUSED_JVMS,
            None => self.room.run,
        };
        let awaits_news = self.states.as_ref().is_some_and(|it| it.awaits_news(spent));
        if let Some(states) = &mut self.states {
            let has_trials = has_time && states.has_trials_left();
            if let Some((suspect, scenario)) =
                states.next_confirmation(spent, has_trials, has_time_for_expected)
            {
                let spec = plan.spec_of(number, scenario, self.folder);
                let reuse = self.tools.rehearses(plan);
                return self.run(Lane::Confirmations, Origin::Suspect(suspect), spec, reuse);
            }
            if states.options.alone
                || !has_trials
                || !self.room.is_turn_of_schedules(weight, awaits_news)
            {
                let trial = (has_trials && self.room.fits_a_trial(awaits_news))
                    .then(|| states.next_trial())?;
                return Some((
                    Job::Trial(trial.into()),
                    self.room.claim(Lane::Trials, TRIAL),
                ));
            }
        }
        if !has_time || !self.room.fits(weight, awaits_news) {
            return None;
        }
        if let NightKind::Suite(specs) = &plan.kind {
            let spec = specs[(number - 1) % specs.len()].clone();
            let spec = match spec.command.is_empty() {
                true => plan.as_run(number, spec, self.folder),
                false => spec.seeded(plan.seed_of(number)),
            };
            return self.run(
                Lane::Schedules,
                Origin::Suite(spec.name.clone()),
                spec,
                false,
            );
        }
        let (spec, drawn) = self.schedules.next(number, self.folder);
        self.run(Lane::Schedules, Origin::Schedule(drawn), spec, true)
    }
}

impl Agenda for Night<'_> {
    type Job = (Job, Claim);
    type Done = (Done, Claim);

    fn next(&mut self) -> Option<Self::Job> {
        while (self.numbers.next_if(|number| self.done.contains(number))).is_some() {}
        if self.plan.fail_fast && !self.failing.is_empty() {
            return None;
        }
        let (has_time, number) = (
            self.spent() < self.plan.search_time(),
            self.numbers.peek().copied(),
        );
        let urgent = (!self.time_left().is_zero())
            .then(|| self.next_repetition())
            .flatten();
        if let Some(job) = urgent.or_else(|| self.next_turn(has_time && number.is_some())) {
            return Some(job);
        }
        let is_held_up = (self.rematches.as_ref()).is_some_and(Rematches::holds_up_the_search);
        let number = number.filter(|_| !is_held_up)?;
        let bug = has_time.then(|| self.next_known_bug(number)).flatten();
        bug.or_else(|| self.next_of_searches(number, has_time))
    }

    fn record(&mut self, (done, claim): Self::Done) -> Result<()> {
        let (share, spent) = (self.room.release(claim), self.spent());
        match done {
            Done::Run(mut record, probes) => {
                record.ran_changes = self.room.reach.ran_changes(&probes);
                // A repetition that shows nothing has taken its time too.
                if record
                    .repeats
                    .is_some_and(|it| self.suspects.plays_expected(it))
                    || claim.lane == Lane::Confirmations && self.plan.expects_all_of(&record)
                {
                    self.on_expected += share;
                }
                if claim.lane == Lane::Schedules {
                    self.room.reach.add_schedule(&probes);
                }
                self.passed.add(&probes);
                self.schedules.learn(&record.run, probes);
                self.record_run(*record)
            }
            Done::Trial(played) => {
                self.room.reach.add_trial(&played.probes);
                self.passed.add(&played.probes);
                let states = self
                    .states
                    .as_mut()
                    .expect("only a search of states has trials");
                states.record_trial(*played, spent)
            }
            Done::Turn(turn) => self.record_turn(&turn),
        }
    }

    fn status(&self) -> Option<String> {
        let (seconds, runs) = (
            self.spent().as_secs_f64(),
            words::count(self.done.len(), "run"),
        );
        let trials = self.states.as_ref().map(|it| format!(", {}", it.status()));
        Some(format!(
            "{seconds:5.0}s  so far {runs}{}",
            trials.unwrap_or_default()
        ))
    }
}
