//! Real runs as the shrinker's test.

use std::time::Instant;

use anyhow::Result;
use zoobreak_checkers::elections::words;
use zoobreak_faults::Scenario;
use zoobreak_harness::Spec;
use zoobreak_reports::replay::Run;

use super::trial::{Odds, Trial};
use super::{CONFIRMATIONS, SCENARIO_FILE, size};
use crate::replay::Original;
use crate::{CampaignFolder, Pool, pool};

pub(super) struct Runs<'a> {
    original: &'a Original,
    folder: &'a CampaignFolder,
    pool: &'a Pool<'a>,
    deadline: Instant,
    /// Those that have shown the signature without losing a write.
    harmless: Vec<Scenario>,
    /// Runs that lose no write count as misses, while this is set.
    must_lose_writes: bool,
}

impl<'a> Runs<'a> {
    pub(super) fn new(
        original: &'a Original,
        folder: &'a CampaignFolder,
        pool: &'a Pool,
        deadline: Instant,
    ) -> Self {
        Self {
            original,
            folder,
            pool,
            deadline,
            harmless: Vec::new(),
            must_lose_writes: false,
        }
    }

    /// If the original lost writes, and `start` did whenever it reproduced, so must what is cut from it.
    pub(super) fn demand_the_harm_of(&mut self, start: &Scenario) {
        self.must_lose_writes = self.original.lost_writes && !self.harmless.contains(start);
    }

    fn spec(&self, scenario: &Scenario) -> Spec {
        Spec {
            scenario: scenario.clone(),
            ..self.original.spec.clone()
        }
    }

    pub(super) fn confirm(&self, scenario: &Scenario) -> Result<Vec<Run>> {
        (self.pool.progress)(format!(
            "running the {} {CONFIRMATIONS} times",
            steps(scenario)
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

fn steps(scenario: &Scenario) -> String {
    words::count(size(scenario), "step")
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
            // A target for each node fixes how many there are.
            let nodes = |scenario: &Scenario| scenario.node_ids().count();
            let original = &self.original.spec;
            if original.target.contains(',') && nodes(scenario) != nodes(&original.scenario) {
                return Ok(None);
            }
            let runs = self.original.try_out(
                &self.spec(scenario),
                number..=number,
                self.folder,
                self.pool,
                false,
            )?;
            Ok(runs.into_iter().find(|run| run.reproduced))
        };
        let hits: Vec<Option<Run>> = std::thread::scope(|scope| {
            let threads: Vec<_> = scenarios
                .iter()
                .zip(1..)
                .map(|job| scope.spawn(move || one(job)))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("a crashed run is caught"))
                .collect::<Result<_>>()
        })?;
        let mut outcomes = Vec::new();
        for (&scenario, hit) in scenarios.iter().zip(hits) {
            let is_harmless = hit.as_ref().is_some_and(|run| !run.lost_writes);
            self.harmless.extend(is_harmless.then(|| scenario.clone()));
            let is_hit = hit.is_some() && !(is_harmless && self.must_lose_writes);
            let outcome = match (is_hit, hit) {
                (true, _) => "reproduced",
                (_, Some(_)) => "reproduced, but lost no write",
                (_, None) => "did not reproduce",
            };
            (self.pool.progress)(format!("  tried {}: {outcome}", steps(scenario)));
            outcomes.push(is_hit);
        }
        Ok(outcomes)
    }

    fn keep(&mut self, scenario: &Scenario, Odds { hits, runs }: Odds) -> Result<()> {
        (self.pool.progress)(format!("kept {}: {hits} of {runs}", steps(scenario)));
        self.folder.write(SCENARIO_FILE, scenario.to_toml())
    }
}
