//! When a shard began, and how many runs it had done when it finished, so that a journal that was
//! cut does not pass for whole.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::de::IgnoredAny;
use zoobreak_history::{RunFolder, read_text};

use super::Plan;
use super::record::Record;
use crate::CampaignFolder;

/// A file that a shard leaves once it has used its budget. It holds the number of its runs.
const FINISHED: &str = "finished";
/// Between a search's last run and its end, at most.
const LAST_RECORD_TAKES: Duration = Duration::from_secs(1);

const STARTED: &str = "started";

pub(super) fn mark_started(folder: &CampaignFolder) -> Result<()> {
    let now = || humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    folder.write(STARTED, started(folder).unwrap_or_else(now))
}

/// A folder without the file `started` has the time in each run.
pub(super) fn started(folder: &CampaignFolder) -> Option<String> {
    let of_first_run = || {
        let first = folder.checked_runs().into_iter().min()?;
        Some(
            RunFolder::open(&folder.run_path(first))
                .ok()?
                .read_info()
                .ok()?
                .started,
        )
    };
    read_text(&folder.root().join(STARTED))
        .ok()
        .or_else(of_first_run)
}

pub(super) fn mark_finished(folder: &CampaignFolder) -> Result<()> {
    let runs = folder.read_journal::<IgnoredAny>()?.len();
    let runs = runs.max(stated(folder).unwrap_or(0));
    folder.write(FINISHED, format!("{runs}\n"))
}

pub(super) fn is_finished(folder: &CampaignFolder) -> bool {
    folder.root().join(FINISHED).exists()
}

/// `None` also where the file is empty.
pub(super) fn stated(folder: &CampaignFolder) -> Option<usize> {
    let text = read_text(&folder.root().join(FINISHED)).ok()?;
    text.trim().parse().ok()
}

/// The least that a finished shard has done, by all that the folder shows besides the journal.
pub(super) fn at_least(
    plan: &Plan,
    stated: Option<usize>,
    folder: &CampaignFolder,
    records: &[Record],
) -> usize {
    let by_plan = || {
        let own = records.iter().filter(|record| plan.owns(record.run.number));
        let spent = own.clone().map(|record| record.run.ended_s);
        let has_used_budget = spent.fold(0.0, f64::max)
            >= plan.budget.saturating_sub(LAST_RECORD_TAKES).as_secs_f64();
        match own.count() {
            runs if has_used_budget || plan.max_runs.is_some_and(|most| runs >= most) => runs,
            runs => runs + 1,
        }
    };
    let folders = folder.checked_runs().into_iter();
    let folders = folders.filter(|&number| plan.owns(number)).count();
    stated.unwrap_or_else(by_plan).max(folders)
}
