//! What clients asked and were told, in the terms of ZooKeeper's API, so that most checks need
//! not know the workload.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Access, ClientId, NodeId, OpId, SessionId, WatchType, Zxid};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    pub op: OpId,
    pub client: ClientId,
    pub session: SessionId,
    /// The server that was asked.
    pub node: NodeId,
    pub request: Request,
}

/// A znode's data is always one integer, in decimal, padded with spaces to the value size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Create {
        path: Box<str>,
        value: i64,
        mode: CreateMode,
    },
    Delete {
        path: Box<str>,
        version: Option<i32>,
    },
    Set {
        path: Box<str>,
        value: i64,
        version: Option<i32>,
    },
    Get {
        path: Box<str>,
        watch: bool,
    },
    Exists {
        path: Box<str>,
        watch: bool,
    },
    Children {
        path: Box<str>,
        watch: bool,
    },
    Sync {
        path: Box<str>,
    },
    /// Only inside a multi, which then needs the znode to be at this version.
    Check {
        path: Box<str>,
        version: i32,
    },
    /// Of writes and checks, or else of gets and listings.
    Multi(Box<[Request]>),
}

impl Request {
    pub fn is_write(&self) -> bool {
        match self {
            Self::Create { .. } | Self::Delete { .. } | Self::Set { .. } | Self::Check { .. } => {
                true
            }
            Self::Multi(parts) => parts.iter().any(Self::is_write),
            _ => false,
        }
    }

    /// Empty for a multi.
    pub fn path(&self) -> &str {
        match self {
            Self::Create { path, .. }
            | Self::Delete { path, .. }
            | Self::Set { path, .. }
            | Self::Get { path, .. }
            | Self::Exists { path, .. }
            | Self::Children { path, .. }
            | Self::Check { path, .. }
            | Self::Sync { path } => path,
            Self::Multi(_) => "",
        }
    }

    /// The operations of a multi, or else the request itself.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Multi(parts) => parts,
            single => std::slice::from_ref(single),
        }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Create { path, .. } => write!(f, "create {path}"),
            Self::Delete { path, .. } => write!(f, "delete {path}"),
            Self::Set {
                path,
                value,
                version,
            } => match version {
                None => write!(f, "set {path} = {value}"),
                Some(version) => write!(f, "set {path} = {value} if at version {version}"),
            },
            Self::Get { path, .. } => write!(f, "get {path}"),
            Self::Exists { path, .. } => write!(f, "exists {path}"),
            Self::Children { path, .. } => write!(f, "list {path}"),
            Self::Sync { path } => write!(f, "sync {path}"),
            Self::Check { path, version } => write!(f, "check that {path} is at version {version}"),
            Self::Multi(parts) => {
                let parts: Vec<String> = parts.iter().map(Self::to_string).collect();
                write!(f, "multi [{}]", parts.join(", "))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CreateMode {
    Persistent,
    Ephemeral,
    Sequential,
    EphemeralSequential,
}

impl CreateMode {
    pub fn is_ephemeral(self) -> bool {
        matches!(self, Self::Ephemeral | Self::EphemeralSequential)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// `zxid` is the last that the server had applied, not always the operation's own.
    Ok { zxid: Zxid, reply: Reply },
    /// The server definitely rejected it.
    Failed { zxid: Zxid, error: Failure },
    /// It may take effect at any later time, or never.
    Unknown { reason: Box<str> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    NoNode,
    NodeExists,
    BadVersion,
    NotEmpty,
    /// Another of ZooKeeper's error codes that rules out an effect.
    Code(i32),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// Of a delete or a sync.
    Done,
    /// The plain create, which is the one inside a multi, has no stat.
    Created {
        path: Box<str>,
        stat: Option<Stat>,
    },
    /// Of a set or an exists.
    Stat(Stat),
    /// `value` is `None` if the data is no integer.
    Data {
        value: Option<i64>,
        stat: Stat,
    },
    Children {
        names: Box<[Box<str>]>,
        stat: Stat,
    },
    Multi(Box<[Reply]>),
    /// Of a getACL or a setACL.
    Acl(Access),
    /// Sorted. Of a listing without a stat, or the paths of ephemeral znodes.
    Names(Box<[Box<str>]>),
    /// Of a znode's descendants.
    Count(i32),
    /// Of a read inside a multi.
    Failed(Failure),
}

impl Reply {
    /// Lines up with [`Request::parts`].
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Multi(parts) => parts,
            single => std::slice::from_ref(single),
        }
    }
}

/// The fields of ZooKeeper's Stat that do not depend on a wall clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub czxid: Zxid,
    pub mzxid: Zxid,
    pub pzxid: Zxid,
    pub version: i32,
    pub children: i32,
    /// The session that owns an ephemeral znode, else 0.
    pub owner: SessionId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Znode {
    pub path: Box<str>,
    pub value: Option<i64>,
    pub stat: Stat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionChange {
    Opened {
        timeout_ms: u32,
    },
    Resumed,
    Disconnected,
    /// A server said so.
    Expired,
    /// The client is about to send its close request.
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WatchKind {
    Created,
    Deleted,
    DataChanged,
    ChildrenChanged,
}

impl WatchKind {
    /// The watches on its znode that such an event is for.
    pub fn uses_up(self) -> WatchType {
        match self {
            Self::Created | Self::DataChanged => WatchType::Data,
            Self::ChildrenChanged => WatchType::Children,
            Self::Deleted => WatchType::Any,
        }
    }
}
