//! `nightly`: searching schedules and crash states within a budget, and keeping a journal of the runs.

mod acceptance;
mod against;
mod agenda;
mod baseline;
mod circumstances;
mod code;
mod failovers;
mod job;
mod keeping;
mod known_bugs;
mod merge;
mod mishaps;
mod needs;
mod plan;
mod reach;
mod record;
mod rigs;
mod room;
mod schedules;
mod shards;
mod since;
mod states;
mod suite;
mod summary;
mod suspects;
mod tally;
mod tools;
mod trend;
mod turn;

use std::time::{Duration, Instant};

use anyhow::Result;
use zoobreak_summaries::nightly::Nightly;

use crate::{CampaignFolder, Pool};
pub use acceptance::Acceptance;
use agenda::Night;
pub use baseline::Baseline;
use job::Workplace;
pub use plan::{Against, KIND, MAX_SHARDS, NightKind, Plan, StateSearch};
pub use shards::Shards;
use tools::Tools;
pub use zoobreak_search::schedules::Latitude;

/// For the runs that are under way when the budget ends.
const GRACE: Duration = Duration::from_secs(10);

impl Plan {
    /// Goes on from the runs that the folder has, and writes the results, also if it is stopped
    /// or fails.
    pub fn run(&self, folder: &CampaignFolder, pool: &Pool) -> Result<Nightly> {
        let opened = (folder.open_journal()?, Instant::now());
        let tools = Tools::gather(self, folder, pool)?;
        let mut night = Night::open(self, folder, pool, opened, &tools)?;
        tally::mark_started(folder)?;
        // Runs and trials differ in size, so the night itself keeps to the pool's room.
        let unbounded = Pool {
            jobs: usize::MAX,
            stop: &pool.stop.or_after(night.time_left() + GRACE),
            ..*pool
        };
        let workplace = Workplace {
            plan: self,
            folder,
            pool: &unbounded,
            rigs: tools.rigs.as_ref(),
        };
        let worked = unbounded.work_through(&mut night, |(job, claim)| {
            Ok(job.work(&workplace)?.map(|done| (done, claim)))
        });
        let passed = std::mem::take(&mut night.passed);
        let closed = night.close();
        let is_exhausted = worked.and(tools.put_away(&passed, folder)).and(closed);
        if matches!(is_exhausted, Ok(true)) && !pool.stop.is_requested() {
            tally::mark_finished(folder)?;
        }
        let results = Shards::read(&[folder.root().into()])?.conclude(folder);
        is_exhausted.and(results)
    }
}
