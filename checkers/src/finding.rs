//! One bug that a run shows, and its story.

use serde::{Deserialize, Serialize};
use zoobreak_history::{FaultId, Micros, NodeId};

use crate::Witness;
use crate::slug::Cause;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunFinding {
    pub signature: String,
    /// A slug such as `epoch-before-diff`, or `unknown`.
    pub cause: String,
    /// The cause, as a sentence.
    pub explanation: String,
    pub check: String,
    pub witness: Witness,
    /// What led up to it, in order of time.
    #[serde(default)]
    pub story: Vec<Sentence>,
}

impl RunFinding {
    /// As a line of an `--accept` file has it. Stored results may lack `cause`.
    pub fn name(signature: &str, cause: Option<&str>) -> String {
        cause.map_or(signature.into(), |cause| format!("{signature} {cause}"))
    }

    /// Whether a finding can have this cause.
    pub fn is_cause(slug: &str) -> bool {
        Cause::all().any(|cause| cause.slug() == slug)
    }
}

/// One moment of a finding's story, and where to read more about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sentence {
    pub at: Micros,
    pub text: String,
    /// The node whose log tells of it.
    pub node: Option<NodeId>,
    pub fault: Option<FaultId>,
    /// Its number in the report.
    pub election: Option<usize>,
    pub check: Option<String>,
}

impl std::fmt::Display for Sentence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:6.2} s  {}", self.at as f64 / 1e6, self.text)
    }
}
