//! A night's search over crash states: its trials, and the runs that confirm what they suspect.

mod cluster;
mod confirming;
mod store;

use std::fs::File;
use std::time::{Duration, Instant};

use anyhow::Result;
use zoobreak_faults::{Scenario, WriteKind};
use zoobreak_harness::trials::Judgement;
use zoobreak_harness::{Reuse, Spec};
use zoobreak_history::words::count;
use zoobreak_search::crash_states::{Choice, Explorer, Scope};
use zoobreak_summaries::nightly::CrashStates;

use super::plan::{NightKind, StateSearch};
use super::record::Record;
use super::tools::Tools;
use super::{Plan, rigs};
use crate::{CampaignFolder, Pool};
pub(super) use cluster::{Played, TrialCluster};
use confirming::Confirmations;
pub(super) use store::read_results;

/// Also how much of the search a crash can lose.
const SAVE_EVERY: Duration = Duration::from_secs(120);

/// If so many trials were all inconclusive, the rest of the night would go the same way.
const HOPELESS: usize = 8;

pub(super) struct States<'a> {
    plan: &'a Plan,
    folder: &'a CampaignFolder,
    pool: &'a Pool<'a>,
    pub options: StateSearch,
    explorer: Explorer,
    _corpus_lock: File,
    results: CrashStates,
    confirmations: Confirmations,
    idle: Vec<TrialCluster>,
    clusters: usize,
    reuse: Option<Reuse>,
    /// Those that have begun, in all of the night.
    trials: usize,
    saved_at: Duration,
    /// For how long trials had run before those that run now.
    searched: Duration,
    busy_since: Option<Instant>,
}

impl<'a> States<'a> {
    /// `None` if the night searches schedules alone.
    pub(super) fn open(
        plan: &'a Plan,
        folder: &'a CampaignFolder,
        pool: &'a Pool<'a>,
        tools: &Tools,
    ) -> Result<Option<Self>> {
        let NightKind::CrashStates(options) = plan.kind.clone() else {
            return Ok(None);
        };
        let mut results = read_results(folder)?.unwrap_or_default();
        let (explorer, lock) = options.explorer(plan, folder, results.trials)?;
        let kinds = WriteKind::all(plan.spec.capabilities().is_zookeeper);
        let explorer = explorer.writing(&kinds).guided_by(tools.guide());
        results.new_processes = tools.new_processes.clone();
        results.shard = format!("{}/{}", plan.shard.0, plan.shard.1);
        results
            .remark()
            .into_iter()
            .for_each(|remark| (pool.progress)(format!("note: {remark}")));
        Ok(Some(Self {
            confirmations: Confirmations::new(plan, tools.rehearses(plan)),
            idle: Vec::new(),
            clusters: 0,
            reuse: tools.reuse.clone(),
            trials: results.trials,
            searched: Duration::try_from_secs_f64(results.searched_s()).unwrap_or_default(),
            busy_since: None,
            saved_at: Duration::try_from_secs_f64(results.spent_s).unwrap_or_default(),
            plan,
            folder,
            pool,
            options,
            explorer,
            _corpus_lock: lock,
            results,
        }))
    }

    /// How much of the budget was used when it was last saved.
    pub(super) fn saved_at(&self) -> Duration {
        self.saved_at
    }

    pub(super) fn status(&self) -> String {
        let CrashStates { trials, states, .. } = self.results;
        format!(
            "{} and {}",
            count(trials, "trial"),
            count(states, "crash state")
        )
    }

    pub(super) fn has_trials_left(&self) -> bool {
        let is_hopeless =
            self.results.inconclusive == self.results.trials && self.results.trials >= HOPELESS;
        !is_hopeless && self.options.trials.is_none_or(|most| self.trials < most)
    }

    pub(super) fn next_trial(&mut self) -> (TrialCluster, Choice) {
        self.trials += 1;
        self.busy_since.get_or_insert_with(Instant::now);
        let cluster = self.idle.pop().unwrap_or_else(|| {
            self.clusters += 1;
            let path = self
                .folder
                .root()
                .join(format!("{}/{}", rigs::FOLDER, self.clusters));
            TrialCluster::new(
                path,
                cluster_spec(self.plan, self.explorer.scope()),
                self.reuse.clone(),
            )
        });
        (cluster, self.explorer.choose())
    }

    pub(super) fn record_trial(
        &mut self,
        Played {
            cluster,
            choice,
            report,
            probes,
        }: Played,
        spent: Duration,
    ) -> Result<()> {
        self.idle.push(cluster);
        let (results, known) = (&mut self.results, self.explorer.suspects().len());
        results.trials += 1;
        if let Judgement::Inconclusive(why) = &report.judgement {
            results.inconclusive += 1;
            results.last_doubt = Some(why.clone());
        }
        for fault in choice.faults(&report) {
            *results.struck.entry(fault.name().into()).or_default() += 1;
        }
        self.explorer.learn(choice, &report, &probes);
        let (seconds, trials, states) =
            (spent.as_secs_f64(), results.trials, self.explorer.states());
        results.states = states;
        let searched = (self.searched + self.busy_since.map_or(Duration::ZERO, |it| it.elapsed()))
            .as_secs_f64();
        if self.idle.len() == self.clusters {
            (self.searched, self.busy_since) = (Duration::from_secs_f64(searched), None);
        }
        // Ever more seldom, so that a long night has a few hundred.
        if (results.growth.last()).is_none_or(|&(at, _)| searched >= at * 1.02 + 1.0) {
            results.growth.push((searched.round(), states));
        }
        let tell =
            |news: &str| (self.pool.progress)(format!("{seconds:5.0}s  trial {trials}  {news}"));
        for suspect in &self.explorer.suspects()[known..] {
            tell(&format!("suspect: {}", suspect.description));
        }
        match spent >= self.saved_at + SAVE_EVERY {
            true => self.save(spent),
            false => Ok(()),
        }
    }

    /// The description of a suspect that should be confirmed now, and the scenario for it.
    pub(super) fn next_confirmation(
        &mut self,
        spent: Duration,
        has_trials: bool,
        has_time_for_expected: bool,
    ) -> Option<(String, Scenario)> {
        let (suspect, path) = self.confirmations.due(
            self.explorer.suspects(),
            spent,
            has_trials,
            has_time_for_expected,
        )?;
        let scenario = suspect.scenario(path, self.explorer.scope());
        Some((
            suspect.description.clone(),
            with_overrides(self.plan, scenario),
        ))
    }

    pub(super) fn awaits_news(&self, spent: Duration) -> bool {
        self.confirmations
            .awaits_news(self.explorer.suspects(), spent)
    }

    pub(super) fn learn(&mut self, record: &Record) {
        let is_accepted = self.plan.expects_all_of(record);
        (self.confirmations).learn(record, is_accepted, self.explorer.suspects());
    }

    pub(super) fn save(&mut self, spent: Duration) -> Result<()> {
        (self.saved_at, self.results.spent_s) = (spent, spent.as_secs_f64());
        self.results.unconfirmed = self.confirmations.unconfirmed(self.explorer.suspects());
        self.options
            .save(self.plan, self.folder, &self.explorer, &self.results)
    }

    pub(super) fn close(mut self, spent: Duration) -> Result<()> {
        self.idle.clear();
        self.save(spent)
    }
}

fn cluster_spec(plan: &Plan, scope: &Scope) -> Spec {
    Spec {
        scenario: with_overrides(plan, scope.scenario()),
        ..plan.spec.clone()
    }
}

/// The options for the workload and the duration are left to the schedules. The padding of logs
/// changes nothing but how much there is to copy.
fn with_overrides(plan: &Plan, mut scenario: Scenario) -> Scenario {
    let mut settings = plan.overrides.settings.clone();
    settings.zoo_cfg.remove(Scope::PADDING);
    scenario.settings.overlay(&settings);
    scenario.profile = plan.overrides.profile.clone();
    scenario
}
