//! Generated schedules: faults under load. Those that reached rare code are drawn again, in part.

mod episode;
mod on_apps;
mod outline;
mod reached;
mod setup;
mod stalls;

use itertools::Itertools;
use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use zoobreak_faults::{
    Action, Concern, Condition, DiskKind, FaultKind, Pick, Reach, Scenario, Span, Step,
    WorkloadKind, WriteKind,
};
use zoobreak_harness::coverage::Probes;

use crate::Guide;
use episode::PATIENCE;
use outline::{LoadSpan, Outline};
pub use reached::{NodePhase, Reached};
use setup::Debts;
pub use setup::{Latitude, Setup};

/// A run is judged only when it has ended, so short ones find things sooner.
const EPISODES: usize = 2;
/// The share of setups and of runs that follow an earlier one. The rest are drawn blindly.
const STEERED: f64 = 0.35;
/// Beyond so many, the run with the commonest code is forgotten.
const MOST_PARENTS: usize = 64;
/// Such a run takes two new JVMs for each node.
const CHANGES_VERSION: f64 = 0.02;
/// Of the runs whose members stay.
const WILDCARD: f64 = 0.15;
const MONITORED: f64 = 0.4;

pub struct Generator {
    pub faults: Vec<FaultKind>,
    pub reach: Reach,
    pub is_zookeeper: bool,
    pub latitude: Latitude,
    /// A second target, to which the nodes may change.
    pub other_target: Option<String>,
    /// If the user has fixed how many there are.
    pub observers: Option<u8>,
    /// If the user has given the nodes one.
    pub has_log_disk: bool,
    /// If the user has asked for a load that cannot end early, such as a slow one.
    pub needs_whole_load: bool,
    pub guide: Guide,
    debts: Debts,
    parents: Vec<(Recipe, Probes)>,
}

/// All that a schedule is made from.
#[derive(Clone)]
pub struct Recipe {
    pub setup: Setup,
    workload: WorkloadKind,
    has_observer: bool,
    /// The seeds of its parts.
    outline: u64,
    episodes: [u64; EPISODES],
    change: u64,
}

impl Generator {
    /// For the built-in node, until its fields say more.
    pub fn new(faults: &[FaultKind], reach: Reach) -> Self {
        Self {
            faults: faults.into(),
            reach,
            is_zookeeper: false,
            latitude: Latitude::default(),
            other_target: None,
            observers: None,
            has_log_disk: false,
            needs_whole_load: false,
            guide: Guide::default(),
            debts: Debts::default(),
            parents: Vec::new(),
        }
    }

    /// On that setup, or on a new one.
    pub fn recipe(&mut self, setup: Option<Setup>, seed: u64) -> Recipe {
        let rng = &mut zoobreak_faults::rng(seed, Concern::Search);
        let parent = self
            .parents
            .choose_weighted(rng, |it| self.guide.rarity(&it.1));
        let parent = (parent.ok().map(|it| it.0.clone())).filter(|_| rng.random_bool(STEERED));
        let setup =
            setup.unwrap_or_else(|| self.draw_setup(parent.as_ref().map(|it| &it.setup), rng));
        let mut recipe = Recipe {
            workload: self.draw_workload(&setup, rng),
            outline: rng.random(),
            episodes: rng.random(),
            change: rng.random(),
            has_observer: self.draw_observer(
                &setup,
                parent.as_ref().map(|it| it.has_observer),
                rng,
            ),
            setup,
        };
        if let Some(parent) = parent {
            recipe.outline = parent.outline;
            if recipe.setup.workload == parent.setup.workload && rng.random_bool(0.3) {
                recipe.workload = parent.workload;
            }
            recipe.episodes[rng.random_range(0..EPISODES)] =
                parent.episodes[rng.random_range(0..EPISODES)];
        }
        recipe
    }

    /// A run that failed passes rare code too, and its like would only fail the same way.
    pub fn learn(&mut self, recipe: Recipe, probes: Probes, has_passed: bool) {
        self.guide.learn(&probes);
        self.parents.extend(has_passed.then_some((recipe, probes)));
        if self.parents.len() > MOST_PARENTS {
            let rarities = self.parents.iter().map(|it| self.guide.rarity(&it.1));
            let commonest = rarities.position_min_by(f64::total_cmp);
            self.parents.swap_remove(commonest.expect("there are some"));
        }
    }

    pub fn scenario(&self, recipe: &Recipe) -> Scenario {
        let rng = |seed| zoobreak_faults::rng(seed, Concern::Search);
        let mut outline = Outline::draw(
            &mut rng(recipe.outline),
            &self.faults,
            recipe.workload,
            recipe.has_observer,
        );
        outline.observers = self.observers.unwrap_or(outline.observers);
        if !self.allows(outline.load, &recipe.setup) {
            outline.load = LoadSpan::Throughout;
        }
        let episode = |outline: &Outline, seed: u64| {
            let drawn = outline.scenario(&recipe.setup, Vec::new());
            let steps = self.episode(outline, seed);
            zoobreak_faults::schedule(&Scenario { steps, ..drawn }, seed, self.reach)
        };
        let [first, last] = recipe.episodes;
        let ending = match outline.load {
            LoadSpan::IntoSnapshots => self.last_snapshots(last),
            LoadSpan::UntilTheLastEpisode => {
                let stop = vec![Action::StopClients {}.into()];
                Some([stop, episode(&outline.quiet(), last)].concat())
            }
            LoadSpan::Throughout | LoadSpan::None => None,
        };
        let evidence = Action::wait_at_most(PATIENCE, Condition::Evidence, None);
        let ending = match ending {
            Some(steps) => [vec![evidence.into()], steps].concat(),
            None => episode(&outline, last),
        };
        let mut parts = vec![episode(&outline, first), ending];
        let rng = &mut rng(recipe.change);
        if let Some(by) = recipe.setup.procedure {
            let change = Self::change_of_members(by, &outline, rng);
            parts.insert(rng.random_range(0..=EPISODES), change);
        }
        let has_own_list =
            recipe.setup.procedure.is_none() && self.is_zookeeper && self.latitude.features;
        if has_own_list && rng.random_bool(WILDCARD) {
            parts.insert(0, vec![Self::wildcard_addresses()]);
        }
        let other = self.other_target.as_ref().filter(|_| self.latitude.changes);
        if let Some(other) = other.filter(|_| rng.random_bool(CHANGES_VERSION)) {
            parts.insert(0, Self::change_of_version(other, rng));
        }
        if outline.is_quiet() {
            // The checks need one write that is sure to be acknowledged.
            parts.insert(
                0,
                vec![Action::write(Pick::Follower.into(), 1, WriteKind::Create, false).into()],
            );
        }
        let mut steps = parts.concat();
        if self.is_zookeeper && rng.random_bool(MONITORED) {
            let node = Pick::All.into();
            let place = rng.random_range(0..=steps.len());
            steps.insert(place, Action::Monitor { node }.into());
        }
        self.trim(&mut steps);
        if self.has_log_disk {
            keep_some_to_one_disk(&mut steps, rng);
        }
        outline.scenario(&recipe.setup, steps)
    }

    fn allows(&self, load: LoadSpan, setup: &Setup) -> bool {
        let may_be_quiet = self.is_zookeeper && self.latitude.load && setup.workload.is_none();
        match load {
            LoadSpan::Throughout => true,
            LoadSpan::IntoSnapshots => !self.needs_whole_load,
            LoadSpan::UntilTheLastEpisode => may_be_quiet && !self.needs_whole_load,
            LoadSpan::None => may_be_quiet,
        }
    }

    /// Faults one after another by a timer, as Jepsen would inject them, to measure the search against.
    pub fn draw_timed(&mut self, seed: u64) -> Scenario {
        let mut rng = zoobreak_faults::rng(seed, Concern::Search);
        let setup = self.draw_setup(None, &mut rng);
        let workload = self.draw_workload(&setup, &mut rng);
        let has_observer = self.draw_observer(&setup, None, &mut rng);
        let mut outline = Outline::draw(&mut rng, &self.faults, workload, has_observer);
        outline.load = LoadSpan::Throughout;
        let is_timed =
            |kind: &FaultKind| !matches!(kind, FaultKind::TrapMessage | FaultKind::TrapFile);
        let random = Action::Random {
            count: 4,
            faults: outline.faults.iter().copied().filter(is_timed).collect(),
            overlap: true,
        };
        let steps = [Action::wait_for(Span::millis(300)), random];
        outline.scenario(&setup, steps.map(Into::into).into())
    }
}

fn keep_some_to_one_disk(steps: &mut [Step], rng: &mut impl Rng) {
    for step in steps {
        if let Step::Fault(step) = step
            && let Some(disk) = step.fault.disk_mut()
        {
            *disk = [DiskKind::Data, DiskKind::Log]
                .into_iter()
                .choose(rng)
                .filter(|_| rng.random());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use strum::VariantArray;
    use zoobreak_faults::knobs::KNOBS;
    use zoobreak_faults::{Parameters, Procedure, Step};

    use super::*;

    fn drawn(faults: &[FaultKind], reach: Reach) -> impl Iterator<Item = Scenario> {
        let mut generator = Generator {
            is_zookeeper: true,
            latitude: Latitude {
                features: true,
                changes: true,
                load: true,
            },
            other_target: Some("3.9.5".into()),
            ..Generator::new(faults, reach)
        };
        (0..1000).map(move |seed| {
            let recipe = generator.recipe(None, seed);
            generator.scenario(&recipe)
        })
    }

    #[test]
    fn every_workload_knob_and_change_is_drawn() {
        let texts = String::from_iter(drawn(FaultKind::ALL, Reach::Frames).map(|it| it.to_toml()));
        let keys = KNOBS
            .iter()
            .flat_map(|knob| knob.keys)
            .map(|key| key.to_string());
        let kinds = WorkloadKind::VARIANTS
            .iter()
            .map(|kind| format!("kind = \"{kind}\""));
        let steps = [
            "add-node",
            "remove-node",
            "promote",
            "3.9.5",
            "observers",
            "weight",
            "forget",
            "wildcard",
            "stall-3",
            "monitor",
        ]
        .map(String::from);
        let missing = keys
            .chain(kinds)
            .chain(steps)
            .filter(|it| !texts.contains(it));
        assert_eq!(missing.collect_vec(), [""; 0]);
    }

    #[test]
    fn any_six_runs_that_reconfigure_have_an_observer_among_them() {
        let mut generator = Generator::new(FaultKind::ALL, Reach::Frames);
        (generator.is_zookeeper, generator.latitude.changes) = (true, true);
        let recipes = (0..1000).map(|seed| generator.recipe(None, seed));
        let own = recipes.filter(|it| it.setup.procedure == Some(Procedure::Reconfig));
        let observed = own.map(|it| it.has_observer).collect_vec();
        let is_mixed = |runs: &[bool]| !runs.iter().all_equal();
        assert!(observed.len() > 100 && observed.windows(6).all(is_mixed));
    }

    /// An ensemble that writes one for each transaction loses its quorum without any fault.
    #[test]
    fn padding_alone_never_calls_for_a_snapshot() {
        let limits = drawn(FaultKind::ALL, Reach::Frames).filter_map(|scenario| {
            let number = |key| Some(scenario.settings.zoo_cfg.get(key)?.parse::<u32>().unwrap());
            let limit = number("snapSizeLimitInKb")?;
            Some(number("preAllocSize").is_some_and(|padding| 2 * padding < limit / 2))
        });
        assert_eq!(limits.dedup().collect_vec(), [true]);
    }

    #[test]
    fn a_run_that_reached_wanted_code_is_followed_and_a_common_one_is_not() {
        let mut generator = Generator::new(FaultKind::ALL, Reach::Frames);
        generator.guide = Guide::towards(vec![1]);
        let parents = (0..10)
            .map(|seed| generator.recipe(None, seed))
            .collect_vec();
        for (place, parent) in parents.iter().enumerate() {
            generator.learn(
                parent.clone(),
                Probes(vec![if place == 3 { 0b11 } else { 0b01 }]),
                true,
            );
        }
        let outlines = (10..110)
            .map(|seed| generator.recipe(None, seed).outline)
            .counts();
        let children = |place: usize| outlines.get(&parents[place].outline).copied().unwrap_or(0);
        assert!((35..65).contains(&children(3)) && children(4) == 0);
    }

    #[test]
    fn every_drawn_scenario_is_one_that_run_accepts() {
        let alone = FaultKind::ALL.chunks(1).map(|kind| (kind, 20));
        for (faults, count) in alone.chain([(FaultKind::ALL, 200)]) {
            for scenario in drawn(faults, Reach::Frames).take(count) {
                let read =
                    Scenario::parse("drawn", &scenario.to_toml(), &Parameters::default(), |_| {});
                assert_eq!(read.unwrap(), scenario);
            }
        }
    }

    #[test]
    fn the_load_ends_early_only_after_its_evidence_and_where_it_may() {
        let stop = Step::from(Action::StopClients {});
        let evidence = Step::from(Action::wait_at_most(PATIENCE, Condition::Evidence, None));
        let ending = drawn(FaultKind::ALL, Reach::Frames).filter(|it| it.steps.contains(&stop));
        let in_order = ending.map(|scenario| {
            let place = |step| scenario.steps.iter().position(|it| it == step);
            place(&evidence).is_some_and(|it| Some(it) < place(&stop))
        });
        assert_eq!(in_order.dedup().collect_vec(), [true]);

        let mut generator = Generator::new(FaultKind::ALL, Reach::Frames);
        for needs_whole_load in [false, true] {
            generator.needs_whole_load = needs_whole_load;
            let ends_early = (0..100).any(|seed| {
                let recipe = generator.recipe(None, seed);
                generator.scenario(&recipe).steps.contains(&stop)
            });
            assert_eq!(ends_early, !needs_whole_load);
        }
    }

    #[test]
    fn a_seed_fixes_the_schedule() {
        let texts = || drawn(FaultKind::ALL, Reach::Frames).map(|scenario| scenario.to_toml());
        assert!(texts().eq(texts()));
        assert_eq!(BTreeSet::from_iter(texts()).len(), 1000);
    }

    #[test]
    fn only_the_faults_that_were_asked_for_are_drawn() {
        use FaultKind::*;
        for allowed in [[Pause, Slow], [TrapMessage, Partition], [TrapFile, Reset]] {
            let steps = drawn(&allowed, Reach::Streams).flat_map(|scenario| scenario.steps);
            let steps = Vec::from_iter(steps);
            let steps = || steps.iter().flat_map(Step::flatten);
            let kinds = BTreeSet::from_iter(steps().filter_map(Step::fault_kind));
            assert_eq!(kinds, allowed.into());
            let needs_frames =
                |step: &Step| matches!(step, Step::Fault(it) if it.fault.needs_frames().is_some());
            assert!(!steps().any(needs_frames));
        }
    }
}
