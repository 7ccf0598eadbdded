//! From a run's history to its results and its report.

use std::fs;

use anyhow::{Context, Result};
use zoobreak_checkers::{Results, check_run};
use zoobreak_history::RunFolder;

/// Writes `results.json` and `report.html`.
pub fn conclude(folder: &RunFolder) -> Result<Results> {
    let (info, history) = (folder.read_info()?, folder.read_history()?);
    let results = check_run(&info, &history);
    folder.write_results(&results)?;
    let path = folder.report_path();
    let excerpts = |witness: &_| zoobreak_logs::excerpts(folder, &info, witness);
    let report = zoobreak_reports::run_report(&info, &history, &results, excerpts);
    fs::write(&path, report).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(results)
}
