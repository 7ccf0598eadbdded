//! Verdicts, witnesses and metrics: pure functions of what a run recorded.

mod contract;
pub mod diagnoses;
pub mod elections;
pub mod linearizability;
pub mod metrics;
mod replication;
mod verdict;

use serde::{Deserialize, Serialize};
use zoobreak_history::{History, RunInfo};

pub use metrics::Metrics;
pub use verdict::{Check, Verdict, Witness};

/// `results.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub verdict: Verdict,
    pub target: String,
    pub version: String,
    pub network: String,
    /// The faults applied that ZooKeeper does not promise to survive. With any, a violation is
    /// not a ZooKeeper bug.
    pub outside_model: Vec<String>,
    pub checks: Vec<Check>,
    pub metrics: Metrics,
}

pub fn check_run(info: &RunInfo, history: &History) -> Results {
    let operations = history.operations();
    let (contract, staleness) = contract::check(info, history, &operations);
    let mut checks = replication::check(info, history, &operations);
    let evidence = checks.pop();
    checks.extend(contract.into_iter().chain(evidence));
    let outside_model = history
        .faults()
        .iter()
        .filter(|span| span.fault.outside_model)
        .map(|span| span.fault.description.clone())
        .collect();
    Results {
        verdict: Verdict::overall(checks.iter().map(|check| check.verdict)),
        target: info.target.clone(),
        version: info.version.clone(),
        network: info.network.clone(),
        outside_model,
        checks,
        metrics: Metrics {
            staleness,
            ..Metrics::measure(info, history, &operations)
        },
    }
}
