//! A night's search over schedules: the next one that the target can run, and what each taught.

use std::collections::HashMap;

use itertools::Itertools;
use zoobreak_faults::ZooCfg;
use zoobreak_harness::Spec;
use zoobreak_harness::coverage::Probes;
use zoobreak_search::Guide;
use zoobreak_search::schedules::{Generator, Recipe, Setup};
use zoobreak_summaries::nightly::{NightlyRun, RunStatus};

use super::Plan;
use super::rigs::Rigs;
use crate::CampaignFolder;

/// Where JVMs are reused. Loading ZooKeeper for other settings costs about as much as a run.
const RUNS_PER_SETUP: usize = 3;
/// An older release, or the proxy network, lacks some of what is drawn.
const DRAWS: u64 = 50;

pub(super) struct Schedules<'a> {
    plan: &'a Plan,
    generator: Generator,
    reuses_jvms: bool,
    /// Each with the runs that it has had.
    warm: Vec<(Setup, usize)>,
    running: HashMap<usize, (Recipe, usize)>,
}

impl<'a> Schedules<'a> {
    pub(super) fn new(plan: &'a Plan, guide: Guide, reuses_jvms: bool) -> Self {
        let mut generator = Generator::new(&plan.faults, plan.spec.network.reach());
        generator.is_zookeeper = plan.spec.capabilities().is_zookeeper;
        generator.latitude = plan.latitude.clone();
        generator.other_target = plan.against.as_ref().map(|it| it.other.target.clone());
        generator.observers = plan.overrides.observers;
        generator.has_log_disk = plan.overrides.settings.has_log_disk();
        generator.needs_whole_load = plan.overrides.rate.is_some()
            || plan.overrides.duration.is_some()
            || !plan.overrides.settings.apps.is_empty();
        generator.guide = guide;
        Self {
            plan,
            generator,
            reuses_jvms,
            warm: Vec::new(),
            running: HashMap::new(),
        }
    }

    /// With the settings that were drawn for it.
    pub(super) fn next(&mut self, number: usize, folder: &CampaignFolder) -> (Spec, ZooCfg) {
        let (plan, generator) = (self.plan, &mut self.generator);
        let (setup, runs) = self.warm.pop().unzip();
        let draws = (0..DRAWS).map(|draw| {
            let seed = plan.seed_of(number) ^ (draw << 56);
            let recipe = generator.recipe(setup.clone().filter(|_| draw == 0), seed);
            let mut scenario = match plan.timed {
                true => generator.draw_timed(seed),
                false => generator.scenario(&recipe),
            };
            let mut drawn = scenario.settings.entries();
            let fixed = plan.overrides.settings.entries();
            plan.overrides.apply(&mut scenario);
            let needed = scenario.workload.kind.settings();
            drawn.retain(|key, _| !fixed.contains_key(key) && !needed.contains(&&**key));
            generator.add_faults_on_apps(&mut scenario, seed);
            (recipe, plan.spec_of(number, scenario, folder), drawn)
        });
        let (recipe, spec, drawn) =
            (draws.find_or_last(|it| it.1.prepare().is_ok())).expect("there are draws");
        let runs = runs.unwrap_or(0) + usize::from(Rigs::can_run(&spec));
        self.running.insert(number, (recipe, runs));
        (spec, drawn)
    }

    pub(super) fn learn(&mut self, run: &NightlyRun, probes: Probes) {
        let Some((recipe, runs)) = self.running.remove(&run.number) else {
            return;
        };
        if self.reuses_jvms && runs < RUNS_PER_SETUP {
            self.warm.push((recipe.setup.clone(), runs));
        }
        self.generator
            .learn(recipe, probes, run.outcome == RunStatus::Passed);
    }
}
