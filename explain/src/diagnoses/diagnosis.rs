//! A cause, with the lines that show it.

use itertools::Itertools;
use zoobreak_history::NodeId;

use super::Quote;
use super::catalogue::Listed;

macro_rules! kinds {
    ($($variant:ident $name:literal,)*) => {
        /// Each has an entry in the catalogue. Those that code reports have a variant too.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind {
            $($variant,)*
            Listed(Listed),
        }

        impl Kind {
            pub(super) const CODED: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Listed(listed) => listed.name(),
                }
            }
        }
    };
}

kinds! {
    EpochFiles "epoch-files",
    EpochTooHigh "epoch-too-high",
    InitLimit "init-limit",
    QuorumPort "quorum-port",
    SlowFsync "slow-fsync",
    LeaderHung "leader-hung",
    Partition "partition",
    LeaderSilent "leader-silent",
    SyncLimit "sync-limit",
    NoMajority "no-majority",
    NodeCutOff "node-cut-off",
    FrequentElections "frequent-elections",
    Truncation "truncation",
    ClientErrors "client-errors",
    OlderRound "older-round",
    OthersLostData "others-lost-data",
    HistoryLost "history-lost",
    CommittedTruncation "committed-truncation",
    SnapshotPastTruncation "snapshot-past-truncation",
    InterruptedSync "interrupted-sync",
    ClientAhead "client-ahead",
    EnsembleDown "ensemble-down",
    LateAcks "late-acks",
    SplitVote "split-vote",
    NoFollowers "no-followers",
    AcceptAndClose "accept-and-close",
    NoCallback "no-callback",
    DeadElectionLinks "dead-election-links",
    PeerUnreachable "peer-unreachable",
    NotServing "not-serving",
    FollowerDropped "follower-dropped",
    QuorumLost "quorum-lost",
    LeaderClosed "leader-closed",
    JvmPause "jvm-pause",
    DuplicateId "duplicate-id",
    Unexplained "unexplained",
}

impl Kind {
    /// Whether it shows that the ensemble has lost committed transactions.
    pub(super) fn is_a_loss(self) -> bool {
        matches!(self, Self::CommittedTruncation | Self::OthersLostData)
    }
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
    /// The place among the diagnoses of the root cause that this one merely followed from.
    pub follows: Option<usize>,
    /// The places of the elections that it bears on.
    pub elections: Vec<usize>,
    /// A sentence for each known bug that leaves such lines.
    pub bugs: Vec<String>,
    /// What to try, in order. Empty if that would treat a symptom.
    pub steps: Vec<String>,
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

    /// All its steps as one text.
    pub fn advice(&self) -> String {
        match self.steps.is_empty() {
            true => "Treat the cause that it followed from.".to_owned(),
            false => self.steps.join(" "),
        }
    }
}
