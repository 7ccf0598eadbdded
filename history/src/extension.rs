//! The parts of ZooKeeper's API beyond a [`crate::Request`].
//!
//! Such an operation is recorded as the request that does the same to the data, and an extension.
//! So a check that knows only requests is still right: to it, a setACL is an `exists`.

use serde::{Deserialize, Serialize};

use crate::Operation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extension {
    /// Of a create: the znode gets the ACL of this [number](Access::Numbered).
    WithAcl(i64),
    /// Of a create.
    Container,
    /// Of a create.
    Ttl { ms: u32 },
    /// In place of an exists.
    GetAcl,
    /// In place of an exists.
    SetAcl(i64),
    /// In place of an exists.
    AddWatch { recursive: bool },
    /// Of a create or a listing: the older request, which most programs use.
    WithoutStat,
    /// Of a create: one of the ACLs that a server must refuse.
    WithInvalidAcl(u8),
    /// In place of an exists.
    CountDescendants,
    /// In place of an exists: those of the session whose paths begin so.
    ListEphemerals,
    /// In place of an exists.
    CheckWatches(WatchType),
    /// In place of an exists.
    RemoveWatches(WatchType),
    /// In place of an exists. The first on a server must make the `parents` of the quota's znodes.
    SetQuota { parents: bool },
    /// In place of an exists: how many znodes the quota counts.
    GetQuotaUsage,
    /// The client has an identity that no ACL names.
    AsStranger,
    /// The server had said that it was in read-only mode.
    OnReadOnlyServer,
}

/// Which of a session's watches on one znode are meant, with the protocol's number for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WatchType {
    Children = 1,
    Data = 2,
    Any = 3,
}

impl WatchType {
    pub fn includes(self, other: Self) -> bool {
        self == other || self == Self::Any
    }

    /// The single kinds that it stands for.
    pub fn kinds(self) -> impl Iterator<Item = Self> {
        let kinds = [Self::Data, Self::Children].into_iter();
        kinds.filter(move |it| self.includes(*it))
    }

    fn words(self) -> &'static str {
        match self {
            Self::Children => "a watch on the children of",
            Self::Data => "a watch on the data of",
            Self::Any => "any watch on",
        }
    }
}

/// What a server showed of a znode's ACL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// All rights for the owner, and reading for a guest whose name holds the number.
    Numbered { number: i64, version: i32 },
    /// An ACL that no client sets on a protected znode, such as the open one.
    Other,
    /// The server lists the znode and refuses its owner, so the rest of its stat is unknown.
    Unreadable,
}

impl Operation<'_> {
    /// Whether it goes through the leader's log.
    pub fn is_write(&self) -> bool {
        self.call.request.is_write()
            || matches!(
                self.extension,
                Some(Extension::SetAcl(_) | Extension::SetQuota { .. })
            )
    }

    pub fn is_on_read_only_server(&self) -> bool {
        self.extension == Some(Extension::OnReadOnlyServer)
    }

    /// Whether it creates a znode that the servers may delete while its session lives.
    pub fn creates_mortal(&self) -> bool {
        matches!(
            self.extension,
            Some(Extension::Container | Extension::Ttl { .. })
        )
    }

    /// The request in words, with its extension.
    pub fn describe(&self) -> String {
        let (request, path) = (&self.call.request, self.call.request.path());
        match self.extension {
            None | Some(Extension::WithoutStat) => request.to_string(),
            Some(Extension::WithInvalidAcl(_)) => format!("{request} with an invalid ACL"),
            Some(Extension::CountDescendants) => format!("count the descendants of {path}"),
            Some(Extension::ListEphemerals) => format!("list its ephemeral znodes from {path} on"),
            Some(Extension::CheckWatches(kind)) => format!("ask for {} {path}", kind.words()),
            Some(Extension::RemoveWatches(kind)) => format!("remove {} {path}", kind.words()),
            Some(Extension::SetQuota { .. }) => format!("set a quota on {path}"),
            Some(Extension::GetQuotaUsage) => {
                format!("ask how many znodes count for the quota on {path}")
            }
            Some(Extension::WithAcl(number)) => format!("{request} with ACL {number}"),
            Some(Extension::Container) => format!("{request} as a container"),
            Some(Extension::Ttl { ms }) => format!("{request} with a TTL of {ms} ms"),
            Some(Extension::GetAcl) => format!("get the ACL of {path}"),
            Some(Extension::SetAcl(number)) => format!("give {path} ACL {number}"),
            Some(Extension::AddWatch { recursive: false }) => {
                format!("add a persistent watch on {path}")
            }
            Some(Extension::AddWatch { recursive: true }) => {
                format!("add a recursive watch on {path}")
            }
            Some(Extension::AsStranger) => format!("{request} as a stranger"),
            Some(Extension::OnReadOnlyServer) => format!("{request} in read-only mode"),
        }
    }
}
