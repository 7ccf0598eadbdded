//! The faults that a generated schedule aims at a user's application.

use rand::Rng;
use rand::seq::IndexedRandom;
use zoobreak_faults::{
    Action, AppPick, Apps, Concern, Condition, Direction, Fault, FaultKind, FaultStep, Planner,
    Reach, Scenario, Span, Step, Traffic,
};

use super::Generator;

const FAULTS_A_RUN: usize = 2;

impl Generator {
    /// They come first, while the ensemble is whole. A scenario without an application gets none.
    pub fn add_faults_on_apps(&self, scenario: &mut Scenario, seed: u64) {
        let allowed = self.faults.iter().filter(|it| Apps::FAULTS.contains(it));
        let allowed = Vec::from_iter(allowed.copied());
        if allowed.is_empty() || scenario.settings.apps.is_empty() {
            return;
        }
        let mut rng = zoobreak_faults::rng(seed, Concern::Apps);
        let mut planner = Planner::new(zoobreak_faults::rng(seed, Concern::Schedule), self.reach);
        let mut steps = Vec::<Step>::new();
        for &kind in allowed.choose_multiple(&mut rng, FAULTS_A_RUN) {
            let node = match rng.random_bool(0.75) {
                true => AppPick::Holder.into(),
                false => AppPick::Any.into(),
            };
            let fault = match kind {
                FaultKind::Isolate => Fault::Isolate {
                    node,
                    direction: Direction::Both,
                    traffic: match self.reach == Reach::Frames && rng.random_bool(0.3) {
                        true => Traffic::Peers,
                        false => Traffic::Usual,
                    },
                },
                _ => planner.fault(kind, Some(node)),
            };
            let mut fault = FaultStep::from(fault);
            fault.optional = true;
            steps.push(Step::Fault(fault));
            // Some outlast the session, whatever its timeout, and the others may not.
            if !kind.is_instant() && kind != FaultKind::Slow && rng.random_bool(0.7) {
                let limit = Span::millis(45_000);
                steps.push(Action::wait_at_most(limit, Condition::AppExpired, None).into());
            }
            steps.extend([
                Action::wait_for(Span::millis(rng.random_range(1000..=3000))).into(),
                Action::Heal { name: None }.into(),
                Action::wait_for(Span::millis(3000)).into(),
            ]);
        }
        scenario.steps.splice(..0, steps);
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_faults::{App, Reach};

    use super::*;

    #[test]
    fn every_fault_that_can_strike_a_copy_is_drawn_and_only_for_an_application() {
        let mut generator = Generator::new(FaultKind::ALL, Reach::Frames);
        let mut apps = Apps::default();
        apps.0.push(App::new("worker".into()));
        let mut struck = std::collections::BTreeSet::new();
        for seed in 0..50 {
            let recipe = generator.recipe(None, seed);
            let plain = generator.scenario(&recipe);
            let mut scenario = plain.clone();
            generator.add_faults_on_apps(&mut scenario, seed);
            assert_eq!(scenario, plain);
            scenario.settings.apps = apps.clone();
            generator.add_faults_on_apps(&mut scenario, seed);
            assert_eq!(scenario.validate(), Ok(()));
            let added = &scenario.steps[..scenario.steps.len() - plain.steps.len()];
            struck.extend(added.iter().filter_map(Step::fault_kind));
        }
        assert_eq!(struck, Apps::FAULTS.iter().copied().collect());
    }
}
