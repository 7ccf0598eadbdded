//! What a run or a trial is worth, by the code that it passed.

use zoobreak_harness::coverage::Probes;

/// How many ordinary probes one in the wanted code counts for.
const WANTED: f64 = 200.0;

#[derive(Default)]
pub struct Guide {
    /// By how many runs each probe was passed.
    passes: Vec<u32>,
    /// The probes of the code that the search goes for first, in order.
    wanted: Vec<usize>,
}

impl Guide {
    pub fn towards(mut wanted: Vec<usize>) -> Self {
        wanted.sort_unstable();
        let passes = Vec::new();
        Self { passes, wanted }
    }

    pub fn learn(&mut self, probes: &Probes) {
        (self.passes).resize(self.passes.len().max(8 * probes.0.len()), 0);
        probes.iter().for_each(|probe| self.passes[probe] += 1);
    }

    pub fn has_wanted(&self, probes: &Probes) -> bool {
        (probes.iter()).any(|probe| self.wanted.binary_search(&probe).is_ok())
    }

    /// Of probes that it has learnt. One that no other run passed counts 1, and a common one next to nothing.
    pub fn rarity(&self, probes: &Probes) -> f64 {
        let worth = |probe: usize| {
            let passes = f64::from(self.passes[probe]);
            match self.wanted.binary_search(&probe) {
                Ok(_) => WANTED / passes,
                Err(_) => passes.powi(-2),
            }
        };
        probes.iter().map(worth).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rare_code_is_worth_more_than_common_code_and_wanted_code_more_still() {
        let [common, rare, wanted] = [0b001, 0b011, 0b101].map(|bits| Probes(vec![bits]));
        let mut guide = Guide::towards(vec![2]);
        for probes in [&common, &common, &rare, &wanted, &wanted] {
            guide.learn(probes);
        }
        let worths = [common, rare, wanted].map(|probes| guide.rarity(&probes));
        assert!(worths.is_sorted_by(|a, b| 10.0 * a < *b), "{worths:?}");
    }
}
