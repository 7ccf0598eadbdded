//! What a night starts next: a schedule, a trial, or a run that confirms a suspect or compares a finding.

use std::collections::{BTreeSet, HashMap};
use std::iter::Peekable;
use std::time::{Duration, Instant};

use anyhow::Result;
use zoobreak_history::words;
use zoobreak_search::schedules::Generator;
use zoobreak_summaries::nightly::RunStatus;

use super::against::{Extra, Rematches};
use super::job::{Done, Job};
use super::record::{Origin, Record};
use super::states::States;
use super::{NightKind, Plan};
use crate::folder::Journal;
use crate::pool::{self, Agenda};
use crate::{CampaignFolder, Pool};

/// Whole run folders, for each signature and for the inconclusive runs. That bounds the disk used.
const KEPT_PER_KIND: usize = 5;
/// What a schedule is expected to take, until it is done.
const A_SCHEDULE: Duration = Duration::from_secs(20);
/// So many times what the schedules get, since they find more in a second.
const TRIALS_GET: u32 = 2;
/// For the trials, where the searches take turns. Their first minute finds the most.
const HEAD_START: Duration = Duration::from_secs(45);

pub(super) struct Night<'a> {
    plan: &'a Plan,
    folder: &'a CampaignFolder,
    pool: &'a Pool<'a>,
    journal: Journal,
    numbers: Peekable<Box<dyn Iterator<Item = usize>>>,
    done: BTreeSet<usize>,
    generator: Generator,
    states: Option<States<'a>>,
    rematches: Option<Rematches<'a>>,
    /// By signature; the inconclusive runs have none.
    kept: HashMap<(Option<String>, bool), usize>,
    spent_before: Duration,
    began: Instant,
    has_new_finding: bool,
    trials_per_run: usize,
    /// How much of the pool the running schedules and trials take, counted in trials.
    load: usize,
    /// How many are running.
    confirmations: usize,
    schedules: usize,
    /// How much of the pool's time each search has had, counted likewise.
    for_schedules: Duration,
    for_states: Duration,
}

impl<'a> Night<'a> {
    /// Goes on from what the folder has.
    pub(super) fn open(
        plan: &'a Plan,
        folder: &'a CampaignFolder,
        pool: &'a Pool<'a>,
    ) -> Result<Self> {
        let (journal, began) = (folder.open_journal()?, Instant::now());
        let states = States::open(plan, folder, pool)?;
        let numbers: Box<dyn Iterator<Item = usize>> = Box::new(plan.numbers());
        let mut night = Self {
            plan,
            folder,
            pool,
            journal,
            numbers: numbers.peekable(),
            done: BTreeSet::new(),
            generator: Generator::new(&plan.faults, plan.spec.network.reach()),
            spent_before: states.as_ref().map_or(Duration::ZERO, States::saved_at),
            states,
            rematches: Rematches::open(plan, folder)?,
            kept: HashMap::new(),
            began,
            has_new_finding: false,
            trials_per_run: Self::trials_per_run(plan, pool),
            load: 0,
            confirmations: 0,
            schedules: 0,
            for_schedules: Duration::ZERO,
            for_states: Duration::ZERO,
        };
        for record in folder.read_runs(|record: &Record| record.run.number)? {
            let ended = Duration::try_from_secs_f64(record.run.ended_s).unwrap_or_default();
            night.spent_before = night.spent_before.max(ended);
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

    /// Two trials keep a core busy, and more would only be more JVMs to warm up.
    fn trials_per_run(plan: &Plan, pool: &Pool) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let most = plan.spec.capabilities().trials_per_run;
        (2 * cores / pool.jobs.max(1)).clamp(1, most)
    }

    fn learn(&mut self, record: &Record) {
        let run = &record.run;
        self.done.insert(run.number);
        self.states
            .iter_mut()
            .for_each(|states| states.learn(record));
        self.rematches.iter_mut().for_each(|it| it.learn(record));
        *self.kept.entry(record.kind()).or_default() += usize::from(run.kept);
        self.has_new_finding |= record.has_new_finding(&self.plan.accepted);
    }

    fn record_run(&mut self, mut record: Record) -> Result<()> {
        let kept_before = self.kept.get(&record.kind()).copied().unwrap_or(0);
        let run = &mut record.run;
        run.ended_s = self.spent().as_millis() as f64 / 1e3;
        run.kept = matches!(self.plan.kind, NightKind::Suite(_))
            || run.outcome != RunStatus::Passed && kept_before < KEPT_PER_KIND;
        if !run.kept {
            pool::prune(&self.folder.run_path(run.number))?;
        }
        let why = run.signature.as_ref().or(run.complaint.as_ref());
        let why = why.map(|why| format!(": {why}")).unwrap_or_default();
        let (run, found) = (&record.run, record.found());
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

    fn next_of_rematches(&mut self, is_searching: bool) -> Option<Job> {
        let has_time = !self.time_left().is_zero();
        let rematches = self
            .rematches
            .as_mut()
            .filter(|it| has_time || it.is_in_a_hurry())?;
        Some(match rematches.next(self.pool.jobs, is_searching)? {
            Extra::Turn(turn) => Job::Turn(turn),
            Extra::KnownBug(spec) => {
                let (number, origin) = (self.numbers.next()?, Origin::KnownBug(spec.name.clone()));
                Job::Run(
                    number,
                    origin,
                    self.plan.as_run(number, *spec, self.folder).into(),
                )
            }
        })
    }

    /// They get their part of the pool's places. The searches take turns in those left over.
    fn is_turn_of_schedules(&self) -> bool {
        let head_start = HEAD_START.min(self.plan.budget / 3) * self.trials_per_run as u32;
        let is_owed = self.schedules < self.pool.jobs / (TRIALS_GET as usize + 1)
            || self.for_schedules * TRIALS_GET + head_start <= self.for_states;
        // Trials make room within a second. Waiting for a run to make it would leave the pool idle.
        is_owed && self.room_beside(self.schedules * self.trials_per_run) >= self.trials_per_run
    }

    /// Counted in trials. Confirmations wait for their nodes one after another, so they take half a run's
    /// room between them. One that the night's verdict hangs on takes a whole, to end sooner.
    fn room_beside(&self, load: usize) -> usize {
        let confirming = match self
            .states
            .as_ref()
            .is_some_and(|it| it.awaits_news(self.spent()))
        {
            true => self.trials_per_run,
            false => self.confirmations.min(1) * self.trials_per_run.div_ceil(2),
        };
        (self.pool.jobs * self.trials_per_run).saturating_sub(load + confirming)
    }
}

impl Agenda for Night<'_> {
    type Job = Job;
    type Done = (Done, Duration);

    fn next(&mut self) -> Option<Job> {
        let (plan, spent) = (self.plan, self.spent());
        while self
            .numbers
            .next_if(|number| self.done.contains(number))
            .is_some()
        {}
        let has_failed =
            (self.rematches.as_ref()).map_or(self.has_new_finding, Rematches::has_regression);
        if plan.fail_fast && has_failed {
            return None;
        }
        let (has_time, number) = (spent < plan.search_time(), self.numbers.peek().copied());
        if let Some(job) = self.next_of_rematches(has_time && number.is_some()) {
            return Some(job);
        }
        let is_held_up = self
            .rematches
            .as_ref()
            .is_some_and(Rematches::is_in_a_hurry);
        let number = number.filter(|_| !is_held_up)?;
        let (room, weight) = (self.room_beside(self.load), self.trials_per_run);
        let is_turn_of_schedules = self.is_turn_of_schedules();
        if let Some(states) = &mut self.states {
            let has_trials = has_time && states.has_trials_left();
            // It does not wait for room, which the trials make within a second.
            if let Some((suspect, scenario)) = states.next_confirmation(spent, has_trials) {
                self.numbers.next();
                self.confirmations += 1;
                let spec = plan.spec_of(number, scenario, self.folder);
                return Some(Job::Run(number, Origin::Suspect(suspect), spec.into()));
            }
            if states.options.alone || !has_trials || !is_turn_of_schedules {
                let (cluster, choice) = (has_trials && room > 0).then(|| states.next_trial())?;
                self.load += 1;
                return Some(Job::Trial(cluster, choice.into()));
            }
        }
        self.numbers.next_if(|_| has_time && room >= weight)?;
        self.load += weight;
        if let NightKind::Suite(specs) = &plan.kind {
            let spec = specs[(number - 1) % specs.len()].clone();
            let spec = match spec.command.is_empty() {
                true => plan.as_run(number, spec, self.folder),
                false => spec.seeded(plan.seed_of(number)),
            };
            return Some(Job::Run(
                number,
                Origin::Suite(spec.name.clone()),
                spec.into(),
            ));
        }
        self.schedules += 1;
        self.for_schedules += A_SCHEDULE * weight as u32;
        let mut scenario = match plan.timed {
            true => self.generator.draw_timed(plan.seed_of(number)),
            false => self.generator.draw(plan.seed_of(number)),
        };
        plan.overrides.apply(&mut scenario);
        (self.generator).add_faults_on_apps(&mut scenario, plan.seed_of(number));
        let spec = plan.spec_of(number, scenario, self.folder);
        Some(Job::Run(number, Origin::Schedule, spec.into()))
    }

    fn record(&mut self, (done, took): Self::Done) -> Result<()> {
        let weight = self.trials_per_run as u32;
        match &done {
            Done::Run(record) if record.is_schedule() => {
                self.schedules -= 1;
                self.load -= self.trials_per_run;
                self.for_schedules = self.for_schedules + took * weight - A_SCHEDULE * weight;
            }
            Done::Run(record) if record.played.is_some() => self.load -= self.trials_per_run,
            Done::Run(record) if record.tries_bug.is_some() => {}
            Done::Turn(_) => {}
            Done::Run(_) => {
                self.confirmations -= 1;
                self.for_states += took * weight.div_ceil(2);
            }
            Done::Trial(_) => {
                self.load -= 1;
                self.for_states += took;
            }
        }
        let spent = self.spent();
        match (done, &mut self.states) {
            (Done::Run(record), _) => self.record_run(*record),
            (Done::Trial(played), Some(states)) => states.record_trial(*played, spent),
            (Done::Trial(_), None) => unreachable!("only a search of states has trials"),
            (Done::Turn(turn), _) => {
                let news = self
                    .rematches
                    .as_mut()
                    .map_or(Ok(None), |it| it.record(&turn))?;
                let line = news.map(|news| format!("{:5.0}s  {news}", spent.as_secs_f64()));
                line.into_iter().for_each(self.pool.progress);
                Ok(())
            }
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
