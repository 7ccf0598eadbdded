//! Generated schedules: faults under load, while one node lags. A seed fixes a schedule.

mod episode;
mod on_apps;
mod outline;
mod reached;

use rand::Rng;
use zoobreak_faults::{Action, Concern, FaultKind, Reach, Scenario, Span, WorkloadKind};

use outline::Outline;
pub use reached::{NodePhase, Reached};

/// A run is judged only when it has ended, so short ones find things sooner.
const EPISODES: usize = 2;
/// The share of runs that take `mixed`, which brings the most checks into play, whatever was drawn.
const MIXED: f64 = 0.5;

pub struct Generator {
    faults: Vec<FaultKind>,
    reach: Reach,
}

impl Generator {
    pub fn new(faults: &[FaultKind], reach: Reach) -> Self {
        Self {
            faults: faults.into(),
            reach,
        }
    }

    pub fn draw(&self, seed: u64) -> Scenario {
        let mut rng = zoobreak_faults::rng(seed, Concern::Search);
        let mut outline = Outline::draw(&mut rng, &self.faults);
        if rng.random_bool(MIXED) {
            outline.workload = WorkloadKind::Mixed;
        }
        let episodes = (0..EPISODES).flat_map(|_| self.episode(&outline.faults, &mut rng));
        let mut scenario = outline.scenario(episodes.collect());
        scenario.steps = zoobreak_faults::schedule(&scenario, seed, self.reach);
        self.trim(&mut scenario.steps);
        scenario
    }

    /// Faults one after another by a timer, as Jepsen would inject them, to measure the search against.
    pub fn draw_timed(&self, seed: u64) -> Scenario {
        let mut rng = zoobreak_faults::rng(seed, Concern::Search);
        let outline = Outline::draw(&mut rng, &self.faults);
        let is_timed =
            |kind: &FaultKind| !matches!(kind, FaultKind::TrapMessage | FaultKind::TrapFile);
        let random = Action::Random {
            count: 4,
            faults: outline.faults.iter().copied().filter(is_timed).collect(),
            overlap: true,
        };
        let steps = [Action::wait_for(Span::millis(300)), random];
        outline.scenario(steps.map(Into::into).into())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use zoobreak_faults::{Parameters, Step};

    use super::*;

    fn drawn(faults: &[FaultKind], reach: Reach) -> impl Iterator<Item = Scenario> {
        let generator = Generator::new(faults, reach);
        (0..200).map(move |seed| generator.draw(seed))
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
    fn a_seed_fixes_the_schedule() {
        let texts = || drawn(FaultKind::ALL, Reach::Frames).map(|scenario| scenario.to_toml());
        assert!(texts().eq(texts()));
        assert_eq!(BTreeSet::from_iter(texts()).len(), 200);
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
