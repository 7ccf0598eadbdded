//! One line of `history.jsonl`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Access, AppEvent, AppId, ClientId, Epoch, Extension, FaultId, Invocation, Members, Micros,
    NodeId, OpId, Outcome, QuorumEvent, SessionChange, SessionId, Sessions, Vote, WatchKind, Znode,
    Zxid,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Micros,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Phase(Phase),
    /// A step of the scenario began, in plain words.
    Step(String),
    Doubt(Doubt),
    /// An optional wait ran out, and the scenario went on.
    WaitRanOut(String),
    /// Threads that wanted to run, for each of the host's cores, on average over the scenario.
    HostLoad(f64),
    /// Microseconds since 1970, by which the lines of the nodes' logs are placed in the history.
    WallClock(Micros),

    /// `target` is a name and version, which a rolling upgrade changes.
    NodeStarted {
        node: NodeId,
        target: String,
    },
    NodeExited(NodeExit),
    /// The settings that a node is about to start with, and did not have before.
    Configured {
        node: NodeId,
        changes: BTreeMap<String, String>,
    },
    /// A change to these has begun. Before the first, all of the run's nodes are members.
    Members(Box<Members>),
    Role(RoleSample),
    Disk(Box<DiskState>),

    Vote(Vote),
    Quorum(QuorumEvent),

    FaultStarted(Box<FaultStart>),
    FaultEffect {
        fault: FaultId,
        took_effect: bool,
        evidence: String,
    },
    FaultHealed {
        fault: FaultId,
    },
    TriggerFired {
        name: String,
        caught: String,
    },
    /// Comes before the fault of a trap, with its verb and what it caught: `trap-message NEWLEADER`.
    Trapped(String),
    /// Where a Java server was at a trap or a crash point.
    Stack(Box<Stack>),
    /// The latest fault took the zone that these clients live in.
    ClientsCutOff(Vec<ClientId>),
    /// A file call was made to fail.
    DiskError {
        node: NodeId,
        /// The node had created a log, and written nothing to it yet.
        #[serde(default)]
        log_is_empty: bool,
    },

    /// The workload's clients. Between these, a gap in acknowledged writes is an outage.
    ClientsStarted,
    ClientsStopped,
    Invoke(Invocation),
    /// Follows the invocation.
    Extended {
        op: OpId,
        extension: Extension,
    },
    Complete {
        op: OpId,
        outcome: Outcome,
    },
    Session {
        client: ClientId,
        session: SessionId,
        node: NodeId,
        change: SessionChange,
    },
    /// In the order of the connection, relative to the same client's completions.
    Watch {
        client: ClientId,
        session: SessionId,
        kind: WatchKind,
        path: Box<str>,
    },

    App {
        app: AppId,
        event: Box<AppEvent>,
    },

    Recovery(Box<Recovery>),
    Replica(Box<ReplicaPart>),
    /// Of the protected znodes in the tree whose parts follow.
    ReplicaAcls(Vec<(Box<str>, Access)>),
    /// Of the node whose tree's parts follow, if it listed them.
    ReplicaSessions(Box<Sessions>),
    GivenTree(Box<GivenTree>),
}

/// The parts of a run, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Starting,
    Scenario,
    /// Everything is healed and each node is read.
    Healing,
    /// Every node is killed, started and read again.
    Restarting,
    /// The nodes are killed for good.
    Stopping,
    Finished,
}

/// Why evidence is missing. A run with any of these is at best inconclusive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// An observer lost its place in the traffic, or could not read a file.
    Observer(String),
    /// A step could not be done, a condition was never met, or a trap never fired.
    Scenario(String),
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeExit {
    pub node: NodeId,
    /// Such as `signal 9` or `exit code 1`.
    pub status: String,
    /// Whether the harness ended it.
    pub expected: bool,
    /// For an unexpected exit, the last error in its log.
    pub last_error: Option<String>,
}

/// A node's answer to `srvr`. Recorded when the role or epoch changes, and a few times a second
/// while the zxid moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoleSample {
    pub node: NodeId,
    pub role: Role,
    pub zxid: Option<Zxid>,
    /// The node's `currentEpoch` file, if it was the same before and after the question.
    pub epoch: Option<Epoch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// No process.
    Down,
    Paused,
    /// A process that does not answer, as while it boots.
    Unresponsive,
    /// It answers that it is not serving: it is electing or synchronising.
    Looking,
    Follower,
    Observer,
    Leader,
}

impl Role {
    pub fn is_serving(self) -> bool {
        matches!(self, Self::Follower | Self::Observer | Self::Leader)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    pub node: NodeId,
    /// Such as `the trap on node 2 before its sync of log.1`.
    pub occasion: String,
    pub thread: String,
    /// The innermost first, from the first in ZooKeeper's own code.
    pub frames: Vec<String>,
}

/// What a stopped node would start from, before any fault edits its files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiskState {
    pub node: NodeId,
    pub accepted_epoch: Option<Epoch>,
    pub current_epoch: Option<Epoch>,
    /// The newest snapshot that is whole.
    pub snapshot: Option<Zxid>,
    /// Every logged transaction, as the first and last of each consecutive run, in log order.
    pub log: Vec<(Zxid, Zxid)>,
    /// Why the log could not be read to its end.
    pub damage: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unfinished: BTreeSet<Unfinished>,
}

/// A file that a node had begun when it stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unfinished {
    LogHeader,
    /// The same, in a log that is not the newest.
    EarlierLogHeader,
    ZeroedLogHeader,
    LogRecord,
    Snapshot,
    Epoch,
    StagedEpoch,
    EmptyStagedEpoch,
    /// ZooKeeper loads it as it would under its final name.
    StagedSnapshotAhead,
}

impl fmt::Display for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LogHeader => "a log file without its header",
            Self::EarlierLogHeader => "a log file without its header, and a later one",
            Self::ZeroedLogHeader => "a log file with zeros for its header",
            Self::LogRecord => "a log file without a transaction",
            Self::Snapshot => "a newest snapshot that is not whole",
            Self::Epoch => "an epoch file without a number",
            Self::StagedEpoch => "a currentEpoch.tmp",
            Self::EmptyStagedEpoch => "a currentEpoch.tmp without a number",
            Self::StagedSnapshotAhead => "a whole snapshot.*.tmp from a later epoch",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultStart {
    pub fault: FaultId,
    /// The step's verb, such as `kill` or `isolate`.
    pub kind: String,
    /// Such as `kill node 3 (leader)`.
    pub description: String,
    pub nodes: Vec<NodeId>,
    /// ZooKeeper does not promise to survive it, so the damage is not a ZooKeeper bug.
    pub outside_model: bool,
    /// It ends no process and heals after a set time, so the ensemble could sit it out.
    #[serde(default)]
    pub passing: bool,
}

/// The two times at the end of a run that every node is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Round {
    AfterHeal,
    AfterRestart,
}

/// Whether a write through a node committed within the bound.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recovery {
    pub node: NodeId,
    pub round: Round,
    pub waited: Micros,
    pub bound: Micros,
    /// What the node did instead.
    pub failure: Option<String>,
    /// The wait ended before the bound, since the node had tried so often to join a working leader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vain_attempts: Option<u32>,
}

impl Recovery {
    /// As against a node that runs and does not rejoin.
    pub fn keeps_ending(&self) -> bool {
        self.waited < self.bound && self.vain_attempts.is_none()
    }
}

/// Some znodes of one node's tree. The tree is whole once the part marked `last` is there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplicaPart {
    pub node: NodeId,
    pub round: Round,
    pub znodes: Vec<Znode>,
    pub last: bool,
    /// No transaction committed while the round's trees were read, so they must be equal.
    pub settled: bool,
}

/// One node's tree, held against the one that the user gave the run to start from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GivenTree {
    pub node: NodeId,
    /// `None` once the ensemble has formed, before the scenario.
    pub round: Option<Round>,
    /// Whose folder had the best history, if each node had its own.
    pub source: Option<NodeId>,
    pub compared: usize,
    pub differing: usize,
    /// Such as `/a is missing`.
    pub examples: Vec<String>,
}
