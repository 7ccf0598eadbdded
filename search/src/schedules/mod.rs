//! Generated schedules: each is drawn afresh, or varies an earlier one that reached a rare state.

mod corpus;
mod episode;
mod on_apps;
mod outline;
mod states;

use std::collections::BTreeSet;

use rand::Rng;
use zoobreak_faults::{Concern, FaultKind, Reach, Scenario};

use corpus::Corpus;
pub use outline::Outline;
pub use states::{NodePhase, Reached};

/// The share of runs that vary an earlier one.
const MUTATED: f64 = 0.4;

pub struct Generator {
    faults: Vec<FaultKind>,
    reach: Reach,
    corpus: Corpus,
}

impl Generator {
    pub fn new(faults: &[FaultKind], reach: Reach) -> Self {
        Self {
            faults: faults.into(),
            reach,
            corpus: Corpus::default(),
        }
    }

    /// The same seed gives the same schedule, as long as the same has been learnt.
    pub fn draw(&mut self, seed: u64) -> (Scenario, Outline) {
        let mut rng = zoobreak_faults::rng(seed, Concern::Search);
        let mutates = rng.random_bool(MUTATED);
        let outline = match mutates.then(|| self.corpus.parent(&mut rng)).flatten() {
            Some(parent) => parent.mutated(rng, self.reach),
            None => Outline::draw(rng, &self.faults, self.reach),
        };
        (outline.scenario(), outline)
    }

    /// Faults by a timer and no learning, to measure the search against.
    pub fn draw_timed(&self, seed: u64) -> (Scenario, Outline) {
        let rng = zoobreak_faults::rng(seed, Concern::Search);
        let outline = Outline::draw(rng, &self.faults, self.reach);
        (outline.timed_scenario(), outline)
    }

    /// Takes in the states that a run [`Reached`].
    pub fn learn(&mut self, outline: &Outline, states: &BTreeSet<String>, passed: bool) {
        // Varying a run that failed would only find the same again.
        self.corpus.add(passed.then_some(outline), states);
    }
}
