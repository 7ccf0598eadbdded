//! A test that is a matter of chance, and what its runs say of a scenario.

use anyhow::Result;
use zoobreak_faults::Scenario;

/// A scenario is believed after this many hits, so that one lucky run cannot trade a sure one for a
/// shaky one.
pub(super) const HITS: usize = 3;

pub(super) trait Trial {
    /// How many runs can go side by side.
    fn width(&self) -> usize;

    fn is_over(&self) -> bool;

    /// Runs each once.
    fn reproduce(&mut self, scenarios: &[&Scenario]) -> Result<Vec<bool>>;

    /// The smallest so far.
    fn keep(&mut self, scenario: &Scenario, odds: Odds) -> Result<()>;
}

#[derive(Clone, Copy, Default)]
pub(super) struct Odds {
    pub hits: usize,
    pub runs: usize,
}

impl Odds {
    pub(super) fn add(&mut self, outcomes: &[bool]) {
        self.hits += outcomes.iter().filter(|hit| **hit).count();
        self.runs += outcomes.len();
    }

    fn share(self) -> f64 {
        self.hits as f64 / self.runs as f64
    }

    pub(super) fn max(self, other: Self) -> Self {
        if self.share() >= other.share() {
            self
        } else {
            other
        }
    }

    /// How many misses in a row it takes to give up on a cut.
    pub(super) fn screenings(self) -> usize {
        ((0.2_f64.ln() / (1.0 - self.share()).ln()).ceil() as usize).clamp(1, 8)
    }

    /// Its misses are no more than `usual` odds would give, and one for bad luck.
    pub(super) fn is_like(self, usual: Self) -> bool {
        let expected = self.hits.max(HITS) as f64 * (1.0 / usual.share() - 1.0);
        (self.runs - self.hits) as f64 <= expected + 1.0
    }
}
