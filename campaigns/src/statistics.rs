//! Intervals, and differences that chance does not explain. `docs/compare.md` states the method.

use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

/// For a whole comparison, and for each interval.
const RISK: f64 = 0.05;
const FEWEST_RUNS: usize = 3;
pub(crate) const SHUFFLES: usize = 4999;

/// One run's value for each metric, where it has one.
pub(crate) type Samples = Vec<Option<f64>>;

/// Student's 95% interval for the mean. `None` for a single value.
pub(crate) fn interval(values: &[f64]) -> Option<(f64, f64)> {
    let moments = Moments::of(values.iter().copied());
    let student = StudentsT::new(0.0, 1.0, moments.count - 1.0).ok()?;
    let margin = student.inverse_cdf(1.0 - RISK / 2.0) * moments.error_squared().sqrt();
    Some((moments.mean - margin, moments.mean + margin))
}

/// Widened to Poisson's, since five runs without an election do not show that there is never one.
pub(crate) fn count_interval(counts: &[f64]) -> Option<(f64, f64)> {
    let (low, high) = interval(counts)?;
    let total: f64 = counts.iter().sum();
    let poisson = |events: f64, share| {
        let quantile = ChiSquared::new(2.0 * events).map_or(0.0, |chi| chi.inverse_cdf(share));
        quantile / 2.0 / counts.len() as f64
    };
    Some((
        low.min(poisson(total, RISK / 2.0)),
        high.max(poisson(total + 1.0, 1.0 - RISK / 2.0)),
    ))
}

#[derive(Debug)]
pub(crate) struct Difference {
    pub metric: usize,
    pub lower: usize,
    pub higher: usize,
    /// How often chance gives a contrast so strong anywhere in the comparison.
    pub p: f64,
}

/// Westfall and Young's test: a contrast counts if it beats the strongest one, over all metrics
/// and all pairs of groups, that 95% of random dealings of the runs to the groups give.
pub(crate) fn differences(groups: &[Vec<Samples>], shuffles: usize) -> Vec<Difference> {
    let sizes = groups.iter().map(Vec::len).collect_vec();
    let mut runs = groups.iter().flatten().collect_vec();
    let observed = contrasts(&runs, &sizes);
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut strongest_by_chance = |_| {
        runs.shuffle(&mut rng);
        contrasts(&runs, &sizes)
            .iter()
            .map(|contrast| contrast.0)
            .fold(0.0, f64::max)
    };
    let by_chance = (0..shuffles).map(&mut strongest_by_chance).collect_vec();
    let judged = observed.into_iter().map(|(strength, difference)| {
        // The same dealing in another order of summation must count as a tie.
        let as_strong = by_chance
            .iter()
            .filter(|chance| **chance >= strength * (1.0 - 1e-6));
        Difference {
            p: (1 + as_strong.count()) as f64 / (1 + shuffles) as f64,
            ..difference
        }
    });
    judged.filter(|difference| difference.p <= RISK).collect()
}

/// Each difference of two means, in standard errors.
fn contrasts(runs: &[&Samples], sizes: &[usize]) -> Vec<(f64, Difference)> {
    let mut contrasts = Vec::new();
    for metric in 0..runs.first().map_or(0, |run| run.len()) {
        let mut rest = runs.iter();
        let moments =
            |&size: &usize| Moments::of(rest.by_ref().take(size).filter_map(|run| run[metric]));
        let groups = sizes.iter().map(moments).enumerate();
        let groups = groups
            .filter(|(_, group)| group.count >= FEWEST_RUNS as f64)
            .collect_vec();
        let freedom: f64 = groups.iter().map(|(_, group)| group.count - 1.0).sum();
        let pooled = groups.iter().map(|(_, group)| group.squares).sum::<f64>() / freedom;
        for ((i, a), (j, b)) in groups.iter().tuple_combinations() {
            // Two groups can be steady by luck, and the others can be steadier than these two.
            let error_squared =
                (pooled / a.count + pooled / b.count).max(a.error_squared() + b.error_squared());
            let (lower, higher) = if a.mean < b.mean { (*i, *j) } else { (*j, *i) };
            if a.mean != b.mean {
                let strength = (a.mean - b.mean).abs() / error_squared.sqrt();
                let difference = Difference {
                    metric,
                    lower,
                    higher,
                    p: 1.0,
                };
                contrasts.push((strength, difference));
            }
        }
    }
    contrasts
}

#[derive(Default)]
struct Moments {
    count: f64,
    mean: f64,
    /// Of the distances from the mean.
    squares: f64,
}

impl Moments {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut moments = Self::default();
        for value in values {
            let distance = value - moments.mean;
            moments.count += 1.0;
            moments.mean += distance / moments.count;
            moments.squares += distance * (value - moments.mean);
        }
        moments
    }

    fn error_squared(&self) -> f64 {
        self.squares / (self.count - 1.0) / self.count
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    fn normal(rng: &mut ChaCha8Rng) -> f64 {
        (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0
    }

    /// Smooth, skewed, mostly zero, and often missing, in turn.
    fn noise(rng: &mut ChaCha8Rng, metrics: usize) -> Samples {
        let value = |metric| match metric % 4 {
            0 => Some(normal(rng)),
            1 => Some(normal(rng).exp()),
            2 => Some(f64::from(rng.random_bool(0.2))),
            _ => rng.random_bool(0.7).then(|| normal(rng)),
        };
        (0..metrics).map(value).collect()
    }

    fn share(trials: usize, mut happens: impl FnMut(&mut ChaCha8Rng) -> bool) -> f64 {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        (0..trials).filter(|_| happens(&mut rng)).count() as f64 / trials as f64
    }

    #[test]
    fn intervals_cover_the_true_mean_19_times_in_20() {
        for runs in [3, 5, 20] {
            let covered = share(2000, |rng| {
                let (low, high) =
                    interval(&(0..runs).map(|_| 7.0 + normal(rng)).collect_vec()).unwrap();
                (low..high).contains(&7.0)
            });
            assert!((0.935..0.965).contains(&covered), "{runs} runs: {covered}");
        }
        assert_eq!(interval(&[1.0]), None);
    }

    #[test]
    fn intervals_of_counts_cover_rare_events_too() {
        for chance in [0.05, 0.3, 0.9] {
            let covered = share(500, |rng| {
                let counts = (0..5)
                    .map(|_| f64::from(rng.random_bool(chance)))
                    .collect_vec();
                let (low, high) = count_interval(&counts).unwrap();
                (low..high).contains(&chance)
            });
            assert!(covered >= 0.95, "{chance}: {covered}");
        }
    }

    #[test]
    fn one_comparison_in_20_finds_a_false_difference_whatever_its_size() {
        for (variants, metrics) in [(2, 1), (3, 16), (9, 16)] {
            let false_alarms = share(400, |rng| {
                let groups = (0..variants).map(|_| (0..5).map(|_| noise(rng, metrics)).collect());
                !differences(&groups.collect_vec(), 99).is_empty()
            });
            assert!(
                (0.02..0.08).contains(&false_alarms),
                "{variants} x {metrics}: {false_alarms}"
            );
        }
    }

    #[test]
    fn a_real_difference_is_found_and_brings_no_false_ones_along() {
        let false_alarms = share(300, |rng| {
            let mut groups = (0..4)
                .map(|_| (0..5).map(|_| noise(rng, 12)).collect_vec())
                .collect_vec();
            groups[3]
                .iter_mut()
                .for_each(|run| run[0] = run[0].map(|value| value + 20.0));
            let found = differences(&groups, 199);
            let real = found
                .iter()
                .filter(|found| (found.metric, found.higher) == (0, 3));
            assert_eq!(real.count(), 3);
            found.len() > 3
        });
        assert!(false_alarms < 0.08, "{false_alarms}");
    }

    #[test]
    fn five_runs_against_five_can_tell_always_from_never_and_three_cannot() {
        let all = |value, runs| vec![vec![Some(value), Some(0.1)]; runs];
        assert_eq!(differences(&[all(1.0, 5), all(0.0, 5)], SHUFFLES).len(), 1);
        assert!(differences(&[all(1.0, 3), all(0.0, 3)], SHUFFLES).is_empty());
    }
}
