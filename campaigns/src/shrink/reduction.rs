//! Trying cuts against a test that is a matter of chance.

use anyhow::Result;
use itertools::Itertools;
use zoobreak_faults::{Action, Condition, Scenario, Span, Step};

use super::cuts::{self, Cut};

/// A cut is taken after this many hits, so that one lucky run cannot trade a sure scenario for a
/// shaky one.
const HITS: usize = 3;
const FIRST_LOOK: usize = 6;

pub(super) trait Trial {
    /// How many runs can go side by side.
    fn width(&self) -> usize;

    fn is_over(&self) -> bool;

    /// Runs each once.
    fn reproduce(&mut self, scenarios: &[&Scenario]) -> Result<Vec<bool>>;

    /// How readily the scenario that is about to be cut reproduces.
    fn measured(&self, _hits: usize, _runs: usize) {}

    /// The smallest so far.
    fn keep(&mut self, scenario: &Scenario) -> Result<()>;
}

pub(super) fn wait_until_healthy() -> Step {
    Action::wait_at_most(Span::millis(6000), Condition::Healthy, None).into()
}

pub(super) fn reduce(mut best: Scenario, trial: &mut impl Trial) -> Result<Scenario> {
    loop {
        let odds = measure(&best, trial)?;
        trial.measured(odds.hits, odds.runs);
        if odds.hits == 0 {
            return Ok(best);
        }
        let smaller = try_each_cut(best.clone(), odds, trial)?;
        // Where runs miss, some cuts were refused by bad luck, or by a bar that good luck raised.
        if smaller == best || odds.hits == odds.runs {
            return Ok(smaller);
        }
        best = smaller;
    }
}

/// A scenario that misses takes more runs to judge than a sure one.
fn measure(scenario: &Scenario, trial: &mut impl Trial) -> Result<Odds> {
    let mut odds = Odds::default();
    let enough = |odds: Odds| FIRST_LOOK * if odds.hits == odds.runs { 1 } else { 3 };
    while odds.runs < enough(odds) && !trial.is_over() {
        odds.add(&trial.reproduce(&vec![scenario; trial.width()])?);
    }
    Ok(odds)
}

fn try_each_cut(mut best: Scenario, mut odds: Odds, trial: &mut impl Trial) -> Result<Scenario> {
    // A cut that failed is not tried again on the smaller scenarios that follow.
    let mut refused: Vec<Cut> = Vec::new();
    let mut numbered = cuts::Numbered::new(&best);
    while !trial.is_over() {
        let open = numbered.cuts().filter(|(cut, _)| !refused.contains(cut));
        let batch = open
            .take(trial.width().div_ceil(odds.screenings()))
            .collect_vec();
        if batch.is_empty() {
            break;
        }
        let scenarios = batch
            .iter()
            .map(|(_, smaller)| smaller.scenario())
            .collect_vec();
        let mut found = vec![Odds::default(); batch.len()];
        let screenings =
            (0..batch.len()).flat_map(|index| std::iter::repeat_n(index, odds.screenings()));
        for indices in screenings.collect_vec().chunks(trial.width()) {
            let open = indices
                .iter()
                .copied()
                .filter(|&index| found[index].hits == 0)
                .collect_vec();
            let hits =
                trial.reproduce(&open.iter().map(|&index| &scenarios[index]).collect_vec())?;
            open.into_iter()
                .zip(hits)
                .for_each(|(index, hit)| found[index].add(&[hit]));
        }
        let mut taken = None;
        for (((cut, smaller), scenario), mut found) in batch.into_iter().zip(scenarios).zip(found) {
            if found.hits > 0 && taken.is_some() {
                continue;
            }
            while (1..HITS).contains(&found.hits) && found.is_like(odds) && !trial.is_over() {
                found.add(&trial.reproduce(&vec![&scenario; trial.width()])?);
            }
            match found.hits >= HITS && found.is_like(odds) {
                true => taken = Some((smaller, scenario, found)),
                false => refused.push(cut),
            }
        }
        if let Some((smaller, scenario, found)) = taken {
            (numbered, best) = (smaller, scenario);
            // The bar only rises, or a chain of slightly worse cuts would end in a poor scenario.
            odds = Odds {
                hits: odds.hits + found.hits,
                runs: odds.runs + found.runs,
            }
            .max(odds);
            trial.keep(&best)?;
        }
    }
    Ok(best)
}

#[derive(Clone, Copy, Default)]
struct Odds {
    hits: usize,
    runs: usize,
}

impl Odds {
    fn add(&mut self, outcomes: &[bool]) {
        self.hits += outcomes.iter().filter(|hit| **hit).count();
        self.runs += outcomes.len();
    }

    fn share(self) -> f64 {
        self.hits as f64 / self.runs as f64
    }

    fn max(self, other: Self) -> Self {
        if self.share() >= other.share() {
            self
        } else {
            other
        }
    }

    /// How many misses in a row it takes to give up on a cut.
    fn screenings(self) -> usize {
        ((0.2_f64.ln() / (1.0 - self.share()).ln()).ceil() as usize).clamp(1, 8)
    }

    /// Its misses are no more than `usual` odds would give, and one for bad luck.
    fn is_like(self, usual: Self) -> bool {
        let expected = self.hits.max(HITS) as f64 * (1.0 / usual.share() - 1.0);
        (self.runs - self.hits) as f64 <= expected + 1.0
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;
    use rand_chacha::ChaCha8Rng;
    use zoobreak_faults::{Concern, Fault, FaultKind, Parameters};

    use super::*;

    /// A bug that takes a pause and, later, a kill.
    struct Imagined(ChaCha8Rng, f64);

    impl Trial for Imagined {
        fn width(&self) -> usize {
            2
        }

        fn is_over(&self) -> bool {
            false
        }

        fn reproduce(&mut self, scenarios: &[&Scenario]) -> Result<Vec<bool>> {
            let has_bug = |scenario: &Scenario| {
                let mut kinds = scenario.steps.iter().filter_map(Step::fault_kind);
                kinds.any(|kind| kind == FaultKind::Pause)
                    && kinds.any(|kind| kind == FaultKind::Kill)
            };
            Ok(scenarios
                .iter()
                .map(|scenario| has_bug(scenario) && self.0.random_bool(self.1))
                .collect())
        }

        fn keep(&mut self, scenario: &Scenario) -> Result<()> {
            assert_eq!(scenario.validate(), Ok(()));
            Ok(())
        }
    }

    fn noisy() -> Scenario {
        let noise = r#"{ do = "reset", node = 1 }, { do = "wait", for = "2s" }, { do = "heal" },"#
            .repeat(4);
        let text = format!(
            r#"nodes = 5
            steps = [{noise} {{ do = "name", node = "leader", as = "A" }}, {{ do = "pause", node = "A", for = "8s" }},
                     {noise} {{ do = "kill", node = [1, 2] }}, {noise}]"#
        );
        Scenario::parse("noisy", &text, &Parameters::default(), |_| {}).unwrap()
    }

    fn reduced(seed: u64, chance: f64) -> Scenario {
        reduce(
            noisy(),
            &mut Imagined(zoobreak_faults::rng(seed, Concern::Search), chance),
        )
        .unwrap()
    }

    #[test]
    fn a_sure_bug_is_cut_to_what_it_needs() {
        let small = reduced(1, 1.0);
        let [
            Step::Action(Action::Name { .. }),
            Step::Fault(pause),
            Step::Fault(kill),
        ] = &small.steps[..]
        else {
            panic!("{}", small.to_toml());
        };
        assert!(pause.lasts < Some(Span::millis(8000)));
        assert!(matches!(&kill.fault, Fault::Kill { .. }));
        assert_eq!((small.nodes, small.workload.start), (3, false));
    }

    #[test]
    fn a_bug_that_shows_every_other_time_is_kept_and_still_cut() {
        for seed in 0..10 {
            let small = reduced(seed, 0.5);
            assert!(
                Imagined(zoobreak_faults::rng(0, Concern::Search), 1.0)
                    .reproduce(&[&small])
                    .unwrap()[0]
            );
            assert!(small.steps.len() <= 6, "{}", small.to_toml());
        }
    }

    #[test]
    fn what_never_reproduces_is_left_whole() {
        assert_eq!(reduced(1, 0.0), noisy());
    }
}
