//! Real runs as the shrinker's test.

use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;
use zoobreak_faults::Scenario;
use zoobreak_harness::Spec;
use zoobreak_history::words;
use zoobreak_summaries::replay::ReplayedRun;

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

    pub(super) fn confirm(&self, scenario: &Scenario) -> Result<Vec<ReplayedRun>> {
        (self.pool.progress)(format!(
            "running the {} {CONFIRMATIONS} times",
            steps(scenario)
        ));
        pool::remove(&self.folder.root().join("runs"))?;
        let specs = vec![self.spec(scenario); CONFIRMATIONS];
        self.original.try_out(&specs, self.folder, self.pool, true)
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
        // A target for each node fixes how many there are.
        let named = Spec::nodes_named_by(&self.original.spec.target);
        let fits = |it: &Scenario| named.is_none_or(|count| count == it.node_ids().count());
        let tried = scenarios.iter().positions(|it| fits(it)).collect_vec();
        let specs = tried
            .iter()
            .map(|&index| self.spec(scenarios[index]))
            .collect_vec();
        let runs = self
            .original
            .try_out(&specs, self.folder, self.pool, false)?;
        let mut outcomes = Vec::new();
        for (index, &scenario) in scenarios.iter().enumerate() {
            let hit = runs
                .iter()
                .find(|run| run.reproduced && tried[run.number - 1] == index);
            let is_harmless = hit.is_some_and(|run| !run.lost_writes);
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
