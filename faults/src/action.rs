//! The steps that are not faults.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::defaults::{is_default, is_one, is_true, one, yes};
use crate::{Configure, FaultKind, FileTrap, MessageTrap, Procedure, Selector, Span, Step};

/// What a `write` step does with each of its znodes, after it has created it. The searches draw them all.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
pub enum WriteKind {
    #[default]
    Create,
    Set,
    Delete,
    /// It is created and set in one transaction.
    Multi,
    SetAcl,
    /// It is ephemeral, and its session is closed.
    CloseSession,
    /// It is ephemeral, and its session stays open.
    KeepSession,
}

impl WriteKind {
    /// Those that the target has. The built-in node has no ACLs.
    pub fn all(is_zookeeper: bool) -> Vec<Self> {
        let all = Self::VARIANTS.iter().copied();
        all.filter(|it| is_zookeeper || *it != Self::SetAcl)
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Action {
    /// Takes `for` or `until`.
    Wait {
        #[serde(rename = "for", skip_serializing_if = "Option::is_none")]
        lasts: Option<Span>,
        #[serde(skip_serializing_if = "Option::is_none")]
        until: Option<Condition>,
        #[serde(skip_serializing_if = "Option::is_none")]
        node: Option<Selector>,
        #[serde(skip_serializing_if = "Option::is_none")]
        trap: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        timeout: Option<Span>,
        /// The scenario goes on, and is conclusive, even if the time runs out.
        #[serde(default, skip_serializing_if = "is_default")]
        optional: bool,
    },
    /// The condition must hold from now until `for` has passed.
    Expect {
        that: Condition,
        #[serde(skip_serializing_if = "Option::is_none")]
        node: Option<Selector>,
        #[serde(rename = "for", default, skip_serializing_if = "Span::is_zero")]
        lasts: Span,
    },
    Name {
        node: Selector,
        #[serde(rename = "as")]
        name: String,
        /// Takes any node if none has the role, instead of waiting for one that has.
        #[serde(default, skip_serializing_if = "is_default")]
        optional: bool,
    },
    Start {
        node: Selector,
        #[serde(skip_serializing_if = "Option::is_none")]
        target: Option<String>,
    },
    Resume {
        node: Selector,
    },
    /// The fault with this name, or everything, which also disarms the optional traps.
    Heal {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    RollingRestart {
        #[serde(default, skip_serializing_if = "is_default")]
        order: Order,
        #[serde(default = "yes", skip_serializing_if = "is_true")]
        graceful: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        target: Option<String>,
    },
    Configure(Configure),
    /// It gets the next id that no node has had.
    AddNode {
        #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        observer: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        by: Procedure,
    },
    /// It never runs again.
    RemoveNode {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        by: Procedure,
    },
    /// Makes a voter of an observer.
    Promote {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        by: Procedure,
    },

    StartClients {},
    StopClients {},
    /// Opens the session that later `write` and `read` steps on the node use.
    Connect {
        node: Selector,
    },
    /// Leaves the sessions of earlier steps to expire, so that later ones open new ones.
    Disconnect {},
    Write {
        node: Selector,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        count: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        kind: WriteKind,
        /// If false, the writes are sent and the scenario goes on at once.
        #[serde(default = "yes", skip_serializing_if = "is_true")]
        acknowledged: bool,
        /// The scenario goes on, and is conclusive, even if the node takes no writes.
        #[serde(default, skip_serializing_if = "is_default")]
        optional: bool,
    },
    /// Creates znodes, each with an ACL of its own, and sets each once.
    WriteWithAcl {
        node: Selector,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        count: u32,
        /// If false, each is deleted again.
        #[serde(default = "yes", skip_serializing_if = "is_true")]
        keep: bool,
    },
    /// Gives one new ACL to all znodes that `write-with-acl` has kept.
    ShareAcl {
        node: Selector,
    },
    /// In the session that `write` steps use. It and its parent have the workload's value size.
    WriteEphemeral {
        node: Selector,
    },
    /// Looks for the znode of the latest acknowledged `write` step.
    Read {
        node: Selector,
        /// Sends a sync first.
        #[serde(default, skip_serializing_if = "is_default")]
        sync: bool,
    },
    /// Asks what a monitoring system would, while the scenario goes on.
    Monitor {
        node: Selector,
    },
    Preload {
        znodes: u32,
        #[serde(default, deserialize_with = "crate::units::size")]
        bytes: u32,
    },

    /// What the kernel does every half minute: all that was written survives a power loss.
    WriteBack {},

    TrapMessage(MessageTrap),
    TrapFile(FileTrap),
    Release {
        trap: String,
        /// A held file call fails with this instead.
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<DiskError>,
    },
    /// Resets the connection of a held message, which then never arrives.
    Cut {
        trap: String,
    },

    Repeat {
        times: u32,
        steps: Vec<Step>,
    },
    /// Replaced, before the run, by faults drawn from the seed.
    Random {
        #[serde(default = "one", skip_serializing_if = "is_one")]
        count: u32,
        /// By default, all that lie inside ZooKeeper's fault model and need no libfaketime.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        faults: Vec<FaultKind>,
        #[serde(default, skip_serializing_if = "is_default")]
        overlap: bool,
    },
}

impl Action {
    pub(crate) const VERBS: [&str; 29] = [
        "wait",
        "expect",
        "name",
        "start",
        "resume",
        "heal",
        "rolling-restart",
        "configure",
        "add-node",
        "remove-node",
        "promote",
        "start-clients",
        "stop-clients",
        "connect",
        "disconnect",
        "write",
        "write-with-acl",
        "share-acl",
        "write-ephemeral",
        "read",
        "monitor",
        "preload",
        "write-back",
        "trap-message",
        "trap-file",
        "release",
        "cut",
        "repeat",
        "random",
    ];

    pub fn wait_for(lasts: Span) -> Self {
        Self::Wait {
            lasts: Some(lasts),
            until: None,
            node: None,
            trap: None,
            timeout: None,
            optional: false,
        }
    }

    /// An acknowledged one, which the scenario gives up if `optional`.
    pub fn write(node: Selector, count: u32, kind: WriteKind, optional: bool) -> Self {
        Self::Write {
            node,
            count,
            kind,
            acknowledged: true,
            optional,
        }
    }

    /// A wait that the scenario may give up.
    pub fn wait_at_most(timeout: Span, until: Condition, trap: Option<String>) -> Self {
        Self::Wait {
            lasts: None,
            until: Some(until),
            node: None,
            trap,
            timeout: Some(timeout),
            optional: true,
        }
    }

    /// The steps inside this one, and the key that they stand under.
    pub(crate) fn inner(&self) -> Option<(&'static str, &[Step])> {
        match self {
            Self::Repeat { steps, .. } => Some(("steps", steps)),
            Self::TrapMessage(MessageTrap { then, .. }) | Self::TrapFile(FileTrap { then, .. }) => {
                Some(("then", then.as_deref()?))
            }
            _ => None,
        }
    }

    /// What a trap does once it has caught something.
    pub fn reaction_mut(&mut self) -> Option<&mut Vec<Step>> {
        match self {
            Self::TrapMessage(MessageTrap { then, .. }) | Self::TrapFile(FileTrap { then, .. }) => {
                then.as_mut()
            }
            _ => None,
        }
    }
}

/// "Since" means since the latest fault began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    /// There is one leader, and every node that runs serves.
    Healthy,
    Leader,
    NoLeader,
    /// A leader serves in an epoch that began since.
    NewLeader,
    /// A client was told, since, that its session had expired.
    SessionExpired,
    /// Each network fault in force has dropped or delayed something.
    NetworkHit,
    /// Each `freeze-disk` in force has come to its call.
    DisksFrozen,
    /// The `trap` has fired.
    Trapped,

    /// These are about `node`.
    Leading,
    Serving,
    NotServing,
    /// It answers, but does not serve.
    Looking,
    /// Its connection to its leader was closed since.
    Dropped,
    Exited,
    /// It has been synchronised since, and the last time in this way.
    SyncedByDiff,
    SyncedByTrunc,
    SyncedBySnap,

    /// A leader has proposed the last zxid of its epoch since.
    RolledOver,
    /// The servers have expired a session of an application since.
    AppExpired,
    /// Every copy is ready, and the applications make progress.
    AppReady,
    /// Each Java-like client that was not lost with its zone has made a write since.
    ClientsServed,
    /// The workload has done something for each of its checks to judge.
    Evidence,
}

impl Condition {
    pub(crate) fn is_about_nodes(self) -> bool {
        use Condition::*;
        matches!(
            self,
            Leading
                | Serving
                | NotServing
                | Looking
                | Dropped
                | Exited
                | SyncedByDiff
                | SyncedByTrunc
                | SyncedBySnap
        )
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    LeaderFirst,
    #[default]
    LeaderLast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum DiskError {
    Eio,
    Enospc,
}
