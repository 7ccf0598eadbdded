//! `shrink`: cutting a failing scenario down for as long as it still fails in the same way.
//!
//! It chooses a start that fails readily, tries cuts with the boldest first, and runs the result ten
//! times. If the original lost acknowledged writes, a cut must lose some too.

mod cuts;
mod reduction;
mod runs;
mod start;
#[cfg(test)]
mod tests;
mod trial;

use std::time::{Duration, Instant};

use anyhow::Result;
use zoobreak_faults::{Action, Condition, Scenario, Span, Step};
use zoobreak_summaries::replay::{Replay, ReplayedRun, Shrunk};

use crate::folder::refuse;
use crate::replay::Original;
use crate::{CampaignFolder, Pool};
use runs::Runs;

pub const SCENARIO_FILE: &str = "scenario.toml";
/// The result is run so often, and should reproduce in `ENOUGH` of those.
const CONFIRMATIONS: usize = 10;
const ENOUGH: usize = 8;

impl Original {
    /// Writes the smallest scenario found, also if it is stopped or out of time.
    pub fn shrink(&self, budget: Duration, folder: &CampaignFolder, pool: &Pool) -> Result<Replay> {
        let Some(signature) = self.name() else {
            return Err(refuse(
                "the run shows no violation, so there is nothing to shrink".into(),
            ));
        };
        let mut runs = Runs::new(self, folder, pool, Instant::now() + budget);
        let whole = Scenario {
            description: format!("Shrunk from {}; shows {signature}", self.spec.name),
            ..self.spec.scenario.clone()
        };
        folder.write(SCENARIO_FILE, whole.to_toml())?;
        let mut scenario = match start::choose(&whole, &mut runs)? {
            Some((start, odds)) => {
                runs.demand_the_harm_of(&start);
                reduction::reduce(start, odds, &mut runs)?
            }
            None => whole.clone(),
        };

        let hits = |runs: &[ReplayedRun]| runs.iter().filter(|run| run.reproduced).count();
        let mut confirmed = runs.confirm(&scenario)?;
        // What hangs on a race gets several goes at it.
        if (1..ENOUGH).contains(&hits(&confirmed)) && !pool.stop.is_requested() {
            let times = (3 * CONFIRMATIONS).div_ceil(hits(&confirmed)).min(12) as u32;
            let again = [
                Action::Heal { name: None }.into(),
                Action::wait_at_most(Span::millis(6000), Condition::Healthy, None).into(),
            ];
            let steps = scenario.steps.iter().cloned().chain(again).collect();
            let repeated = Scenario {
                steps: vec![Action::Repeat { times, steps }.into()],
                ..scenario.clone()
            };
            let earlier = hits(&confirmed);
            confirmed = runs.confirm(&repeated)?;
            if hits(&confirmed) > earlier {
                scenario = repeated;
            } else {
                confirmed = runs.confirm(&scenario)?;
            }
        }
        folder.write(SCENARIO_FILE, scenario.to_toml())?;
        let shrunk = Shrunk {
            steps_before: size(&whole),
            steps: size(&scenario),
            toml: scenario.to_toml(),
            command: self.spec.command.clone(),
        };
        self.conclude(confirmed, CONFIRMATIONS, Some(shrunk), folder)
    }
}

fn size(scenario: &Scenario) -> usize {
    scenario.steps.iter().flat_map(Step::flatten).count()
}
