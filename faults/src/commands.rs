//! The user's own commands, by which faults reach a cluster that already runs.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Each is for `/bin/sh`.
pub type Commands = BTreeMap<CommandKind, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CommandKind {
    Kill,
    Start,
    Pause,
    Resume,
    Isolate,
    Heal,
    /// Prints the node's log.
    Log,
}

impl CommandKind {
    /// The command that undoes this one, if it is a fault.
    pub fn undone_by(self) -> Option<Self> {
        match self {
            Self::Kill => Some(Self::Start),
            Self::Pause => Some(Self::Resume),
            Self::Isolate => Some(Self::Heal),
            Self::Start | Self::Resume | Self::Heal | Self::Log => None,
        }
    }
}

impl fmt::Display for CommandKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
