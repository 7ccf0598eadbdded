//! `nightly`: searching schedules and crash states within a budget, and keeping a journal of the runs.

mod acceptance;
mod against;
mod agenda;
mod baseline;
mod circumstances;
mod failovers;
mod job;
mod known_bugs;
mod merge;
mod plan;
mod record;
mod shards;
mod since;
mod states;
mod suite;
mod summary;
mod tally;
mod trend;

use std::time::Duration;

use anyhow::Result;
use zoobreak_summaries::nightly::Nightly;

use crate::{CampaignFolder, Pool};
pub use acceptance::Acceptance;
use agenda::Night;
pub use baseline::Baseline;
pub use plan::{Against, KIND, MAX_SHARDS, NightKind, Plan, StateSearch};
pub use shards::Shards;

/// For the runs that are under way when the budget ends.
const GRACE: Duration = Duration::from_secs(10);

impl Plan {
    /// Goes on from the runs that the folder has, and writes the results, also if it is stopped
    /// or fails.
    pub fn run(&self, folder: &CampaignFolder, pool: &Pool) -> Result<Nightly> {
        let mut night = Night::open(self, folder, pool)?;
        tally::mark_started(folder)?;
        // Runs and trials differ in size, so the night itself keeps to the pool's room.
        let unbounded = Pool {
            jobs: usize::MAX,
            stop: &pool.stop.or_after(night.time_left() + GRACE),
            ..*pool
        };
        let worked = unbounded.work_through(&mut night, |job| job.work(self, folder, &unbounded));
        let is_exhausted = night
            .close()
            .and_then(|is_exhausted| worked.map(|()| is_exhausted));
        if matches!(is_exhausted, Ok(true)) && !pool.stop.is_requested() {
            tally::mark_finished(folder)?;
        }
        let results = Shards::read(&[folder.root().into()])?.conclude(folder);
        is_exhausted.and(results)
    }
}
