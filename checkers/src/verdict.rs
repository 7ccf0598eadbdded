//! What a check concludes.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};
use zoobreak_history::{Micros, NodeId, OpId, Zxid};

/// More would bury the first, which is usually the cause of the rest.
const MAX_WITNESSES: usize = 10;

/// Mildest first, so that a run's verdict is the maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Valid,
    Unknown,
    Invalid,
}

impl Verdict {
    pub fn overall(verdicts: impl IntoIterator<Item = Self>) -> Self {
        verdicts.into_iter().max().unwrap_or(Self::Unknown)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub verdict: Verdict,
    pub summary: String,
    pub witnesses: Vec<Witness>,
}

/// A [`Check`] before it has a name.
pub enum Judgement {
    Valid(String),
    Unknown(String),
    Invalid(String, Vec<Witness>),
}

impl Judgement {
    pub fn named(self, name: &str) -> Check {
        let (verdict, summary, mut witnesses) = match self {
            Self::Valid(summary) => (Verdict::Valid, summary, Vec::new()),
            Self::Unknown(summary) => (Verdict::Unknown, summary, Vec::new()),
            Self::Invalid(summary, witnesses) => (Verdict::Invalid, summary, witnesses),
        };
        witnesses.truncate(MAX_WITNESSES);
        Check {
            name: name.to_owned(),
            verdict,
            summary,
            witnesses,
        }
    }
}

/// One violation: in words that stand by themselves, and as data.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// The sort of violation, such as `truncated`: the same in every run that shows it.
    pub kind: String,
    pub text: String,
    /// When it became visible.
    pub at: Option<Micros>,
    pub nodes: Vec<NodeId>,
    /// The first and last of the transactions concerned.
    pub zxids: Option<(Zxid, Zxid)>,
    pub operations: Vec<OpId>,
}

impl Witness {
    /// The `kind` for a node whose process keeps ending.
    pub(crate) const DOES_NOT_START: &str = "does-not-start";
    /// The `kind` for a TRUNC or SNAP that took committed transactions from a learner.
    pub const REMOVED_BY_SYNC: &str = "removed-by-sync";
    /// The `kind` for an epoch that two nodes established.
    pub const TWO_LEADERS: &str = "two-leaders";
    pub(crate) const ZXID_REUSED: &str = "zxid-reused";
    /// The `kind` for sessions that differ, though no commit opened or closed them.
    pub(crate) const PHANTOM_SESSION: &str = "phantom-session";
}

pub(crate) fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Result<T, Judgement> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let why = formatted
            .or(panic.downcast_ref().copied())
            .unwrap_or("a panic");
        Judgement::Unknown(format!(
            "zoobreak crashed here, which is its own bug: {why}"
        ))
    })
}
