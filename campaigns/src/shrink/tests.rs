use rand::Rng;
use rand_chacha::ChaCha8Rng;
use zoobreak_faults::{Concern, Fault, FaultKind, Parameters};

use super::trial::{Odds, Trial};
use super::*;

struct Imagined {
    rng: ChaCha8Rng,
    chance: fn(&Scenario) -> f64,
    runs: usize,
}

/// A bug that takes a pause and, later, a kill.
fn sure(scenario: &Scenario) -> f64 {
    let mut kinds = scenario.steps.iter().filter_map(Step::fault_kind);
    f64::from(
        kinds.any(|kind| kind == FaultKind::Pause) && kinds.any(|kind| kind == FaultKind::Kill),
    )
}

impl Trial for Imagined {
    fn width(&self) -> usize {
        2
    }

    fn is_over(&self) -> bool {
        false
    }

    fn reproduce(&mut self, scenarios: &[&Scenario]) -> Result<Vec<bool>> {
        self.runs += scenarios.len();
        let hit = |scenario: &&Scenario| self.rng.random_bool((self.chance)(scenario));
        Ok(scenarios.iter().map(hit).collect())
    }

    fn keep(&mut self, scenario: &Scenario, _: Odds) -> Result<()> {
        assert_eq!(scenario.validate(), Ok(()));
        Ok(())
    }
}

fn noisy() -> Scenario {
    let noise =
        r#"{ do = "reset", node = 1 }, { do = "wait", for = "2s" }, { do = "heal" },"#.repeat(4);
    let text = format!(
        r#"nodes = 5
            steps = [{noise} {{ do = "name", node = "leader", as = "A" }}, {{ do = "pause", node = "A", for = "8s" }},
                     {noise} {{ do = "kill", node = [1, 2] }}, {noise}]"#
    );
    Scenario::parse("noisy", &text, &Parameters::default(), |_| {}).unwrap()
}

/// With the number of runs that it took.
fn reduced(whole: Scenario, seed: u64, chance: fn(&Scenario) -> f64) -> (Scenario, usize) {
    let rng = zoobreak_faults::rng(seed, Concern::Search);
    let mut trial = Imagined {
        rng,
        chance,
        runs: 0,
    };
    let small = match start::choose(&whole, &mut trial).unwrap() {
        Some((start, odds)) => reduction::reduce(start, odds, &mut trial).unwrap(),
        None => whole,
    };
    (small, trial.runs)
}

#[test]
fn a_sure_bug_is_cut_to_what_it_needs() {
    let (small, _) = reduced(noisy(), 1, sure);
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
        let (small, _) = reduced(noisy(), seed, |scenario| sure(scenario) / 2.0);
        assert_eq!(sure(&small), 1.0);
        assert!(small.steps.len() <= 6, "{}", small.to_toml());
    }
}

#[test]
fn what_never_reproduces_is_left_whole() {
    assert_eq!(reduced(noisy(), 1, |_| 0.0).0, noisy());
}

#[test]
fn a_bug_that_a_setting_all_but_hides_is_cut_in_few_runs() {
    let steps = r#"steps = [
        { do = "reset", node = 1 }, { do = "wait", for = "2s" }, { do = "heal" },
        { do = "pause", node = 1 }, { do = "kill", node = 2 }, { do = "heal" },
        { do = "reset", node = 2 }, { do = "wait", for = "2s" }, { do = "heal" },
    ]
    settings.snapCount = 100"#;
    let whole = Scenario::parse("hidden", steps, &Parameters::default(), |_| {}).unwrap();
    let hidden = |scenario: &Scenario| {
        sure(scenario)
            * if scenario.settings.zoo_cfg.is_empty() {
                1.0
            } else {
                0.01
            }
    };
    let (small, runs) = reduced(whole, 1, hidden);
    assert_eq!((small.steps.len(), hidden(&small)), (2, 1.0));
    assert!(runs < 40, "{runs}");
}
