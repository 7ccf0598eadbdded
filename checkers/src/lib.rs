//! Verdicts, witnesses and metrics: pure functions of what a run recorded.

pub mod application;
mod cause;
mod checks;
mod contract;
pub mod diagnoses;
pub mod elections;
mod exception;
mod gaps;
pub mod linearizability;
mod loopholes;
pub mod metrics;
mod objectives;
mod observed;
mod replication;
mod results;
mod rollout;
mod unreached;
mod verdict;
mod versions;

pub use cause::{RunFinding, Sentence};
pub use checks::{CHECKERS, Checker, Finds};
pub use exception::Exception;
pub use metrics::Metrics;
pub use objectives::{Attainment, Objective};
pub use results::{Results, check_run};
pub use verdict::{Check, Verdict, Witness};
pub use versions::{NodeVersions, VersionFrom};
