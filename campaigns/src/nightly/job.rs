//! One piece of a night's work, done on a thread of its own.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use zoobreak_harness::Spec;
use zoobreak_search::crash_states::Choice;

use super::Plan;
use super::against::Turn;
use super::record::{Origin, Record};
use super::states::{Played, TrialCluster};
use crate::pool::{Attempt, HUNG_AFTER};
use crate::{CampaignFolder, Pool};

pub(super) enum Job {
    Run(usize, Origin, Box<Spec>),
    Trial(TrialCluster, Box<Choice>),
    Turn(Box<Turn>),
}

pub(super) enum Done {
    Run(Box<Record>),
    Trial(Box<Played>),
    Turn(Box<Turn>),
}

impl Job {
    /// Also returns how long it took, or `None` if it was interrupted.
    pub(super) fn work(
        self,
        plan: &Plan,
        folder: &CampaignFolder,
        pool: &Pool,
    ) -> Result<Option<(Done, Duration)>> {
        let began = Instant::now();
        let done = match self {
            Self::Trial(cluster, choice) => cluster
                .play(*choice, pool.stop)?
                .map(Box::new)
                .map(Done::Trial),
            Self::Turn(turn) => {
                let against = plan.against.as_ref().context("there is no other target")?;
                turn.play(against, folder, pool)?
                    .map(Box::new)
                    .map(Done::Turn)
            }
            Self::Run(number, origin, spec) => {
                let is_asked_for = matches!(origin, Origin::Suite(_));
                let limit = match is_asked_for {
                    true => HUNG_AFTER + spec.expected_time()? * 4,
                    false => HUNG_AFTER,
                };
                let attempt = pool.attempt(&spec, &folder.run_path(number), limit)?;
                if let Attempt::Checked(checked) = &attempt
                    && (is_asked_for || checked.complaint().is_some())
                {
                    checked.write_report()?;
                }
                Record::of(number, origin, &attempt).map(|record| Done::Run(record.into()))
            }
        };
        Ok(done.map(|done| (done, began.elapsed())))
    }
}
