//! A run's `results.json`.

use serde::{Deserialize, Serialize};

use crate::{Attainment, Check, Exception, Finds, Metrics, NodeVersions, RunFinding, Verdict};

/// The name of the unknown check that stands for metrics that could not be taken.
pub(crate) const METRICS: &str = "metrics";

/// `results.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub verdict: Verdict,
    pub target: String,
    /// All that ran, joined by commas.
    pub version: String,
    #[serde(default)]
    pub node_versions: Vec<NodeVersions>,
    pub network: String,
    /// The faults applied that ZooKeeper does not promise to survive. With any, a violation is
    /// not a ZooKeeper bug.
    pub outside_model: Vec<String>,
    pub checks: Vec<Check>,
    /// The checks that nothing in the run bears on. They have no verdict, and are not in `checks`.
    #[serde(default)]
    pub not_applicable: Vec<String>,
    pub metrics: Metrics,
    /// That of the first finding.
    #[serde(default)]
    pub cause: Option<String>,
    /// The known bug that the first finding is.
    #[serde(default)]
    pub bug: Option<String>,
    /// The different bugs that the violations show.
    #[serde(default)]
    pub findings: Vec<RunFinding>,
    /// From the nodes' logs, which `check_run` does not read.
    #[serde(default)]
    pub exceptions: Vec<Exception>,
    /// What the check `objectives` rests on.
    #[serde(default)]
    pub objectives: Vec<Attainment>,
    /// With a violation, a sentence for each setting of the run that allows it.
    #[serde(default)]
    pub allowed_by: Vec<String>,
    /// For a run that passed, what its scenario aims at and never came to.
    #[serde(default)]
    pub unreached: Vec<String>,
    /// Where the run is not what the user's files and options describe.
    #[serde(default)]
    pub notes: Vec<String>,
}

impl Results {
    pub fn violated(&self) -> impl Iterator<Item = &Check> + Clone {
        (self.checks.iter()).filter(|check| check.verdict == Verdict::Invalid)
    }

    /// On ZooKeeper's own promises, whatever became of the user's objectives and application.
    pub fn safety(&self) -> Verdict {
        let checks = self.checks.iter();
        let promises = checks.filter(|check| Finds::of(&check.name) != Finds::Miss);
        Verdict::overall(promises.map(|check| check.verdict))
    }

    /// For a campaign that weighs the objectives by itself. The application counts.
    pub fn apart_from_objectives(&self) -> Verdict {
        let checks = self.checks.iter().filter(|it| it.name != "objectives");
        Verdict::overall(checks.map(|check| check.verdict))
    }

    /// What follows the word for the verdict, such as ", but its crash point never came".
    pub fn reservation(&self) -> String {
        match self.verdict == Verdict::Valid && !self.unreached.is_empty() {
            true => format!(", but {}", self.unreached.join(", and ")),
            false => String::new(),
        }
    }

    pub fn lost_writes(&self) -> bool {
        (self.violated()).any(|check| Finds::of(&check.name) == Finds::LostWrites)
    }

    /// If not, `metrics` holds zeros that mean nothing.
    pub fn has_metrics(&self) -> bool {
        self.checks.iter().all(|check| check.name != METRICS)
    }
}
