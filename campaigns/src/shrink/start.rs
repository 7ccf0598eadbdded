//! Choosing what to cut. The whole run is slow to try and may have failed by luck, where a part of
//! it often fails more readily.

use anyhow::Result;
use itertools::Itertools;
use zoobreak_faults::{FaultKind, Scenario, Settings, Workload, WorkloadKind, ZooCfg};

use super::cuts::Numbered;
use super::trial::{HITS, Odds, Trial};

/// A candidate is given up after so many runs.
const MOST_RUNS: usize = 18;

/// The first candidate to reproduce `HITS` times, where each run goes to the most promising.
pub(super) fn choose(whole: &Scenario, trial: &mut impl Trial) -> Result<Option<(Scenario, Odds)>> {
    let mut candidates = candidates(whole);
    let mut odds = vec![Odds::default(); candidates.len()];
    while !trial.is_over() {
        let picks = most_promising(odds.clone(), trial.width());
        if picks.is_empty() {
            break;
        }
        let hits = trial.reproduce(&picks.iter().map(|&pick| &candidates[pick]).collect_vec())?;
        for (pick, hit) in picks.into_iter().zip(hits) {
            odds[pick].add(&[hit]);
        }
        if let Some(winner) = odds.iter().position(|odds| odds.hits >= HITS) {
            trial.keep(&candidates[winner], odds[winner])?;
            return Ok(Some((candidates.swap_remove(winner), odds[winner])));
        }
    }
    Ok(None)
}

/// The shortest first. Each comes plain as well, since a snapshot or a later write can hide a loss.
fn candidates(whole: &Scenario) -> Vec<Scenario> {
    let plain = |scenario: &Scenario| Scenario {
        settings: Settings {
            zoo_cfg: ZooCfg::new(),
            ..scenario.settings.clone()
        },
        workload: Workload {
            kind: WorkloadKind::Set,
            ..scenario.workload.clone()
        },
        ..scenario.clone()
    };
    // Its crashes are placed by counting file calls, which other settings would change.
    if (whole.steps.iter()).any(|step| step.fault_kind() == Some(FaultKind::FreezeDisk)) {
        return vec![whole.clone()];
    }
    let mut excerpts = Numbered::new(whole).excerpts();
    excerpts.push(whole.clone());
    let both = excerpts
        .into_iter()
        .flat_map(|excerpt| [plain(&excerpt), excerpt]);
    both.unique_by(Scenario::to_toml).collect()
}

/// Each pick counts as a miss for the next, which spreads runs over candidates that look alike.
fn most_promising(mut odds: Vec<Odds>, count: usize) -> Vec<usize> {
    // Laplace's rule of succession, negated so that the first of equals is taken.
    let doubt = |odds: Odds| -((odds.hits + 1) as f64) / (odds.runs + 2) as f64;
    let pick = || {
        let open = (0..odds.len()).filter(|&index| odds[index].runs < MOST_RUNS);
        let best = open.min_by(|&a, &b| doubt(odds[a]).total_cmp(&doubt(odds[b])))?;
        odds[best].add(&[false]);
        Some(best)
    };
    std::iter::from_fn(pick).take(count).collect()
}
