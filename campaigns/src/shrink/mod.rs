//! `shrink`: cutting a failing scenario down for as long as it still fails in the same way.

mod cuts;
mod reduction;

use std::time::{Duration, Instant};

use anyhow::Result;
use zoobreak_faults::{Action, Scenario, Step};
use zoobreak_harness::Spec;
use zoobreak_reports::replay::{Replay, Run, Shrunk};

use crate::folder::refuse;
use crate::replay::Original;
use crate::{CampaignFolder, Pool, pool};
use reduction::Trial;

pub const SCENARIO_FILE: &str = "scenario.toml";
/// The result is run so often, and should reproduce in `ENOUGH` of those.
const CONFIRMATIONS: usize = 10;
const ENOUGH: usize = 8;

struct Runs<'a> {
    original: &'a Original,
    folder: &'a CampaignFolder,
    pool: &'a Pool<'a>,
    deadline: Instant,
    /// Those that do not lose writes count as misses, while this is set.
    must_lose_writes: bool,
}

impl Original {
    /// Writes the smallest scenario found, also if it is stopped or out of time.
    pub fn shrink(&self, budget: Duration, folder: &CampaignFolder, pool: &Pool) -> Result<Replay> {
        let Some(signature) = &self.signature else {
            return Err(refuse(
                "the run shows no violation, so there is nothing to shrink".into(),
            ));
        };
        let mut runs = Runs {
            original: self,
            folder,
            pool,
            deadline: Instant::now() + budget,
            must_lose_writes: self.lost_writes,
        };
        let whole = Scenario {
            description: format!("Shrunk from {}; shows {signature}", self.spec.name),
            ..self.spec.scenario.clone()
        };
        runs.keep(&whole)?;
        let mut scenario = reduction::reduce(whole.clone(), &mut runs)?;
        if scenario == whole && std::mem::take(&mut runs.must_lose_writes) {
            scenario = reduction::reduce(scenario, &mut runs)?;
        }

        let hits = |runs: &[Run]| runs.iter().filter(|run| run.reproduced).count();
        let mut confirmed = runs.confirm(&scenario)?;
        // What hangs on a race gets several goes at it.
        if (1..ENOUGH).contains(&hits(&confirmed)) && !pool.stop.is_requested() {
            let times = (3 * CONFIRMATIONS).div_ceil(hits(&confirmed)).min(12) as u32;
            let again = [
                Action::Heal { name: None }.into(),
                reduction::wait_until_healthy(),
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
        runs.keep(&scenario)?;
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

impl Runs<'_> {
    fn spec(&self, scenario: &Scenario) -> Spec {
        Spec {
            scenario: scenario.clone(),
            ..self.original.spec.clone()
        }
    }

    fn confirm(&self, scenario: &Scenario) -> Result<Vec<Run>> {
        (self.pool.progress)(format!(
            "running the {} steps {CONFIRMATIONS} times",
            size(scenario)
        ));
        pool::remove(&self.folder.root().join("runs"))?;
        self.original.try_out(
            &self.spec(scenario),
            1..=CONFIRMATIONS,
            self.folder,
            self.pool,
            true,
        )
    }
}

impl Trial for Runs<'_> {
    fn width(&self) -> usize {
        self.pool.jobs
    }

    fn is_over(&self) -> bool {
        self.pool.stop.is_requested() || Instant::now() >= self.deadline
    }

    fn reproduce(&mut self, scenarios: &[&Scenario]) -> Result<Vec<bool>> {
        let one = |(scenario, number): (&&Scenario, usize)| {
            let runs = self.original.try_out(
                &self.spec(scenario),
                number..=number,
                self.folder,
                self.pool,
                false,
            )?;
            Ok(runs
                .iter()
                .any(|run| run.reproduced && (run.lost_writes || !self.must_lose_writes)))
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = scenarios
                .iter()
                .zip(1..)
                .map(|job| scope.spawn(move || one(job)))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("a crashed run is caught"))
                .collect()
        })
    }

    fn measured(&self, hits: usize, runs: usize) {
        (self.pool.progress)(format!("it reproduces {hits} of {runs}"));
    }

    fn keep(&mut self, scenario: &Scenario) -> Result<()> {
        (self.pool.progress)(format!("{} steps", size(scenario)));
        self.folder.write(SCENARIO_FILE, scenario.to_toml())
    }
}
