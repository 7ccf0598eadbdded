//! `compare`: the same scenario and seeds under several variants, interleaved.

mod advice;
mod measures;
mod present;
mod summary;

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use zoobreak_checkers::Verdict;
use zoobreak_faults::Concern;
use zoobreak_harness::Spec;
use zoobreak_reports::comparison;
use zoobreak_summaries::comparison::{Axis, ComparedRun, Comparison};

use crate::folder::{Journal, RESULTS};
use crate::pool::{Agenda, Attempt};
use crate::{CampaignFolder, Pool};
pub use present::Present;

pub const KIND: &str = "compare";
/// A run has hung once it takes this much more than expected.
const HUNG_AFTER: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub axes: Vec<Axis>,
    /// The grid, with the last axis changing fastest.
    pub variants: Vec<Variant>,
    pub repeat: usize,
    pub seed: u64,
    /// What of the user's zoo.cfg was not taken over.
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Variant {
    /// One for each axis.
    pub values: Vec<String>,
    /// Without a seed.
    pub spec: Spec,
}

#[derive(Clone, Copy)]
struct Slot {
    number: usize,
    variant: usize,
    seed: u64,
}

impl Plan {
    pub fn store(&self, folder: &CampaignFolder) -> Result<()> {
        folder.write_plan(KIND, self)
    }

    pub fn read(folder: &CampaignFolder) -> Result<Self> {
        folder.read_plan(KIND)
    }

    /// How many runs are still to do, and a guess at how long they take one after another.
    pub fn remaining(&self, folder: &CampaignFolder) -> Result<(usize, Duration)> {
        let slots = self.slots_besides(&finished_runs(folder)?);
        let time = |slot: &Slot| self.variants[slot.variant].spec.expected_time();
        Ok((slots.len(), slots.iter().map(time).sum::<Result<_, _>>()?))
    }

    /// Does the runs that the folder lacks, and writes the results, also if it is stopped.
    pub fn run(&self, folder: &CampaignFolder, pool: &Pool) -> Result<Comparison> {
        let (journal, runs) = (folder.open_journal()?, finished_runs(folder)?);
        let mut experiment = Experiment {
            plan: self,
            pool,
            journal,
            waiting: self.slots_besides(&runs).into_iter(),
            done_before: runs.len(),
            began: Instant::now(),
            done: runs.len(),
        };
        pool.work_through(&mut experiment, |slot| self.measure(slot, folder, pool))?;
        self.conclude(folder)
    }

    /// Writes the results of the runs that are done.
    pub fn conclude(&self, folder: &CampaignFolder) -> Result<Comparison> {
        let results = summary::summarise(
            self,
            Present::read(folder)?.as_ref(),
            finished_runs(folder)?,
        )?;
        folder.write_json(RESULTS, &results)?;
        folder.write("results.csv", comparison::variants_csv(&results))?;
        folder.write("runs.csv", comparison::runs_csv(&results))?;
        folder.write_report(|| comparison::report(&results))?;
        Ok(results)
    }

    fn label(&self, variant: usize) -> String {
        let values = self.axes.iter().zip(&self.variants[variant].values);
        values
            .map(|(axis, value)| format!("{}={value}", axis.key))
            .join(" ")
    }

    /// Each round has every variant once, on one seed, in an order of its own. So a host that
    /// drifts, or an early stop, favours none.
    fn slots_besides(&self, done: &[ComparedRun]) -> Vec<Slot> {
        let round = |round: usize| {
            let seed = self.seed.wrapping_add(round as u64);
            let mut order = (0..self.variants.len()).collect_vec();
            order.shuffle(&mut zoobreak_faults::rng(seed, Concern::Search));
            order.into_iter().map(move |variant| (variant, seed))
        };
        let slots = (0..self.repeat).flat_map(round).zip(1..);
        let slots = slots.map(|((variant, seed), number)| Slot {
            number,
            variant,
            seed,
        });
        let is_done = |slot: &Slot| {
            done.binary_search_by_key(&slot.number, |run| run.number)
                .is_ok()
        };
        slots.filter(|slot| !is_done(slot)).collect()
    }

    fn measure(
        &self,
        slot: Slot,
        folder: &CampaignFolder,
        pool: &Pool,
    ) -> Result<Option<ComparedRun>> {
        let spec = self.variants[slot.variant].spec.clone().seeded(slot.seed);
        let limit = spec.expected_time()? * 4 + HUNG_AFTER;
        let mut run = ComparedRun {
            number: slot.number,
            folder: CampaignFolder::run_name(slot.number),
            variant: slot.variant,
            seed: slot.seed,
            verdict: Verdict::Unknown,
            version: None,
            complaint: None,
            overloaded: false,
            samples: Default::default(),
        };
        match pool.attempt(&spec, &folder.run_path(slot.number), limit)? {
            Attempt::Interrupted => return Ok(None),
            Attempt::Crashed(why) => run.complaint = Some(why),
            Attempt::Checked(checked) => {
                checked.write_report()?;
                let results = &checked.results;
                run.verdict = results.apart_from_objectives();
                run.complaint = checked
                    .complaint()
                    .filter(|_| run.verdict != Verdict::Valid);
                run.version = Some(results.version.clone());
                run.overloaded = results.metrics.host_was_overloaded();
                // The figures of part of a scenario cannot be compared with those of the whole.
                if !checked.was_interrupted() {
                    run.samples = measures::samples(results);
                }
            }
        }
        Ok(Some(run))
    }
}

fn finished_runs(folder: &CampaignFolder) -> Result<Vec<ComparedRun>> {
    let runs = folder.read_runs(|run: &ComparedRun| run.number)?;
    Ok(runs.into_iter().sorted_by_key(|run| run.number).collect())
}

struct Experiment<'a> {
    plan: &'a Plan,
    pool: &'a Pool<'a>,
    journal: Journal,
    waiting: std::vec::IntoIter<Slot>,
    done: usize,
    done_before: usize,
    began: Instant,
}

impl Agenda for Experiment<'_> {
    type Job = Slot;
    type Done = ComparedRun;

    fn next(&mut self) -> Option<Slot> {
        self.waiting.next()
    }

    fn record(&mut self, run: ComparedRun) -> Result<()> {
        self.journal.add(&run)?;
        self.done += 1;
        let (done, all) = (self.done, self.plan.repeat * self.plan.variants.len());
        let done_now = (done - self.done_before).next_multiple_of(self.pool.jobs);
        let left =
            self.began.elapsed().as_secs_f64() * all.saturating_sub(done) as f64 / done_now as f64;
        let flag = if run.overloaded {
            ", on an overloaded host"
        } else {
            ""
        };
        (self.pool.progress)(format!(
            "{done}/{all}  {}: {}{flag}; about {left:.0} s to go",
            self.plan.label(run.variant),
            run.verdict
        ));
        Ok(())
    }
}
