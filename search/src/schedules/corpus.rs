//! The schedules that are worth varying, since they reached states that few others have.

use std::collections::{BTreeSet, HashMap};

use rand::Rng;
use rand::seq::IndexedMutRandom;

use super::outline::Outline;
use super::states::worth;

/// A run is kept if it is among the first so many to reach some state.
const KEPT_PER_STATE: u32 = 3;

#[derive(Default)]
pub(super) struct Corpus {
    runs_by_state: HashMap<String, u32>,
    kept: Vec<Kept>,
}

struct Kept {
    outline: Outline,
    states: BTreeSet<String>,
    children: u32,
}

impl Corpus {
    /// Without an outline, the states only become less rare.
    pub(super) fn add(&mut self, outline: Option<&Outline>, states: &BTreeSet<String>) {
        let mut is_early = false;
        for state in states {
            let runs = self.runs_by_state.entry(state.clone()).or_default();
            *runs += 1;
            is_early |= *runs <= KEPT_PER_STATE;
        }
        if let Some(outline) = outline.filter(|_| is_early) {
            self.kept.push(Kept {
                outline: outline.clone(),
                states: states.clone(),
                children: 0,
            });
        }
    }

    /// The rarer its rarest state, and the fewer children it has had, the likelier.
    pub(super) fn parent(&mut self, rng: &mut impl Rng) -> Option<&Outline> {
        let weight = |kept: &Kept| {
            let rarity = |state: &String| worth(state) / f64::from(self.runs_by_state[state]);
            let rarest = kept.states.iter().map(rarity).fold(0.0, f64::max);
            (rarest / f64::from(1 + kept.children).sqrt()).powi(2)
        };
        let parent = self.kept.choose_weighted_mut(rng, weight).ok()?;
        parent.children += 1;
        Some(&parent.outline)
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_faults::{Concern, FaultKind, Reach, rng};

    use super::*;

    #[test]
    fn the_run_with_a_rare_state_is_preferred_and_late_ordinary_ones_are_not_kept() {
        let outline =
            |seed| Outline::draw(rng(seed, Concern::Search), FaultKind::ALL, Reach::Frames);
        let mut corpus = Corpus::default();
        (0..20).for_each(|seed| corpus.add(Some(&outline(seed)), &["common".into()].into()));
        corpus.add(Some(&outline(99)), &["common".into(), "rare".into()].into());
        assert_eq!(corpus.kept.len(), 4);
        let mut rng = rng(1, Concern::Search);
        let rare = (0..10).filter(|_| corpus.parent(&mut rng) == Some(&outline(99)));
        assert!(rare.count() >= 8);
    }
}
