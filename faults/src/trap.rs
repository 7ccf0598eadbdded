//! Traps: catching a message or a file call at the very moment that it happens.
//!
//! A trap is armed by its step, and fires once. What it caught is held until the steps under
//! `then` are done or, without `then`, until a `release` or a `cut`.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::defaults::{is_default, is_one, one};
use crate::{Selector, Step};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MessageTrap {
    pub name: String,
    pub message: Message,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Selector>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Selector>,
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub nth: u32,
    /// The run is conclusive even if the trap never fires.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
    /// These may name the `sender` and the `receiver`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub then: Option<Vec<Step>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileTrap {
    pub name: String,
    pub file: FileKind,
    pub call: Call,
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: Moment,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<Selector>,
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub nth: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
    /// These may name the `caller`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub then: Option<Vec<Step>>,
}

impl MessageTrap {
    pub const SENDER: &str = "sender";
    pub const RECEIVER: &str = "receiver";
}

impl FileTrap {
    pub const CALLER: &str = "caller";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Message {
    /// An election notification.
    Vote,
    /// Also OBSERVERINFO.
    FollowerInfo,
    LeaderInfo,
    AckEpoch,
    Diff,
    Trunc,
    Snap,
    NewLeader,
    #[serde(rename = "ACK-NEWLEADER")]
    AckNewLeader,
    UpToDate,
    Request,
    Proposal,
    /// Of a proposal.
    Ack,
    Commit,
    Inform,
    Ping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FileKind {
    Log,
    Snapshot,
    CurrentEpoch,
    AcceptedEpoch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Call {
    Create,
    Write,
    #[serde(alias = "fsync", alias = "fdatasync")]
    Sync,
    Truncate,
    Rename,
    Delete,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    #[default]
    Before,
    After,
}

impl FileKind {
    /// Also knows the temporary files that are renamed into place.
    pub fn of(file_name: &str) -> Option<Self> {
        match file_name.split('.').next()? {
            "log" => Some(Self::Log),
            "snapshot" => Some(Self::Snapshot),
            "currentEpoch" => Some(Self::CurrentEpoch),
            "acceptedEpoch" => Some(Self::AcceptedEpoch),
            _ => None,
        }
    }
}

macro_rules! displayed_as_written {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
displayed_as_written!(
    Message,
    FileKind,
    Call,
    Moment,
    crate::Condition,
    crate::DiskError
);
