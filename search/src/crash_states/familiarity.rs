//! How often relations have been tried, alone, in pairs and all together, and how often they failed.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::hash;
use super::relations::VALUES;

/// The most relations in one list.
const RELATIONS: usize = 40;
const FACTS: usize = RELATIONS * VALUES;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "(u32, u32)", into = "(u32, u32)")]
struct Count {
    tried: u32,
    failed: u32,
}

impl From<(u32, u32)> for Count {
    fn from((tried, failed): (u32, u32)) -> Self {
        Self { tried, failed }
    }
}

impl From<Count> for (u32, u32) {
    fn from(count: Count) -> Self {
        (count.tried, count.failed)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Familiarity {
    pairs: Vec<Count>,
    wholes: HashMap<u64, Count>,
}

/// What is known of one list of relations.
pub(super) struct Outlook {
    /// The sum over its pairs, in which one never tried counts 1.
    pub novelty: f32,
    /// From 0 to 1: how likely it is to fail as something else has.
    pub resemblance: f32,
}

impl Default for Familiarity {
    fn default() -> Self {
        let pairs = vec![Count::default(); FACTS * FACTS];
        Self {
            pairs,
            wholes: HashMap::new(),
        }
    }
}

impl Familiarity {
    pub(super) fn is_whole(&self) -> bool {
        self.pairs.len() == FACTS * FACTS
    }

    pub(super) fn outlook(&self, relations: &[u8]) -> Outlook {
        let whole = self
            .wholes
            .get(&hash(relations))
            .copied()
            .unwrap_or_default();
        let (mut novelty, mut resemblance) = (0.0, f32::from(whole.failed > 0));
        for_each_pair(relations, |pair| {
            let (tried, failed) = (
                self.pairs[pair].tried as f32,
                self.pairs[pair].failed as f32,
            );
            novelty += 1.0 / ((1.0 + tried) * (1.0 + tried));
            // One failure blames all of its pairs, so it takes several to make a pattern.
            resemblance = resemblance.max((failed - 1.0) / tried.max(1.0));
        });
        let novelty = novelty / (1.0 + whole.tried as f32).powi(3);
        Outlook {
            novelty,
            resemblance,
        }
    }

    /// A negative `times` takes back a try that came to nothing.
    pub(super) fn tried(&mut self, relations: &[u8], times: i32) {
        self.update(relations, |count| {
            count.tried = count.tried.saturating_add_signed(times)
        });
    }

    pub(super) fn failed(&mut self, relations: &[u8]) {
        self.update(relations, |count| {
            count.failed = count.failed.saturating_add(1)
        });
    }

    fn update(&mut self, relations: &[u8], change: impl Fn(&mut Count)) {
        for_each_pair(relations, |pair| change(&mut self.pairs[pair]));
        change(self.wholes.entry(hash(relations)).or_default());
    }
}

/// A relation by itself is its pair with itself.
fn for_each_pair(relations: &[u8], mut visit: impl FnMut(usize)) {
    let fact = |index: usize| index * VALUES + usize::from(relations[index]);
    for first in 0..relations.len() {
        let row = fact(first) * FACTS;
        (first..relations.len()).for_each(|second| visit(row + fact(second)));
    }
}
