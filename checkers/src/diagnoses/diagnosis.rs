//! A cause, with the lines that show it.

use itertools::Itertools;
use zoobreak_history::NodeId;

use super::Quote;

/// In the order that they are reported: causes before their symptoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    EpochFiles,
    EpochTooHigh,
    InitLimit,
    QuorumPort,
    SlowFsync,
    LeaderHung,
    Partition,
    LeaderSilent,
    SyncLimit,
    NoMajority,
    NodeCutOff,
    FrequentElections,
    Truncation,
    ClientErrors,
    OlderRound,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    pub kind: Kind,
    /// The node at fault, if one is.
    pub node: Option<NodeId>,
    pub times: usize,
    /// What happened the first time.
    pub finding: String,
    /// What the logs cannot tell apart.
    pub doubt: Option<String>,
    pub quotes: Vec<Quote>,
}

impl Diagnosis {
    pub fn heading(&self) -> String {
        let node = self.node.map(|node| format!("node {node}"));
        let times = (self.times > 1).then(|| format!("{} times", self.times));
        match node.into_iter().chain(times).join(", ") {
            details if details.is_empty() => self.kind.title().to_owned(),
            details => format!("{} ({details})", self.kind.title()),
        }
    }
}
