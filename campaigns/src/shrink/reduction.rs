//! Trying cuts, one after another.

use anyhow::Result;
use itertools::Itertools;
use zoobreak_faults::Scenario;

use super::cuts::{self, Cut};
use super::trial::{HITS, Odds, Trial};

const FIRST_LOOK: usize = 6;

/// `odds` are those of `best`, which has reproduced.
pub(super) fn reduce(
    mut best: Scenario,
    mut odds: Odds,
    trial: &mut impl Trial,
) -> Result<Scenario> {
    loop {
        let smaller = try_each_cut(&best, odds, trial)?;
        if smaller == best {
            return Ok(best);
        }
        best = smaller;
        odds = measure(&best, trial)?;
        // Where runs miss, some cuts were refused by bad luck, or by a bar that good luck raised.
        if odds.hits == 0 || odds.hits == odds.runs {
            return Ok(best);
        }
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

fn try_each_cut(start: &Scenario, mut odds: Odds, trial: &mut impl Trial) -> Result<Scenario> {
    // A cut that failed is not tried again on the smaller scenarios that follow.
    let mut refused: Vec<Cut> = Vec::new();
    let mut numbered = cuts::Numbered::new(start);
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
            let mut open = indices.to_vec();
            open.retain(|&index| found[index].hits == 0);
            let tried = open.iter().map(|&index| &scenarios[index]).collect_vec();
            for (index, hit) in open.into_iter().zip(trial.reproduce(&tried)?) {
                found[index].add(&[hit]);
            }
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
            numbered = smaller;
            refused.iter_mut().for_each(|cut| numbered.narrow(cut));
            // The bar only rises, or a chain of slightly worse cuts would end in a poor scenario.
            odds = Odds {
                hits: odds.hits + found.hits,
                runs: odds.runs + found.runs,
            }
            .max(odds);
            trial.keep(&scenario, found)?;
        }
    }
    Ok(numbered.scenario())
}
