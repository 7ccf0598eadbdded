//! What the catalogue's faults are made of, and what follows from their entries.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Fault, FaultKind, FileKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    #[default]
    Both,
    In,
    Out,
}

/// Which connections a network fault touches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Traffic {
    /// What a step without the key means: a node's peers, or the servers of an application's copy.
    #[default]
    #[serde(skip)]
    Usual,
    /// Election and quorum. Clients still reach every node.
    Peers,
    Election,
    Quorum,
    Clients,
    All,
}

/// One of the two that a node with a dataLogDir has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DiskKind {
    /// With the snapshots and the epochs.
    Data,
    Log,
}

impl DiskKind {
    /// The setting that gives a node the second.
    pub const SETTING: &str = "dataLogDir";

    pub fn of(file: impl AsRef<Path>) -> Self {
        let name = file.as_ref().file_name().and_then(OsStr::to_str);
        match name.and_then(FileKind::of) {
            Some(FileKind::Log) => Self::Log,
            _ => Self::Data,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    Halves,
    Bridge,
    Ring,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Damage {
    CutLogTail,
    FlipLogBit,
    FlipSnapshotBit,
    RemoveSnapshot,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NameChange {
    /// The node runs on, and its name does not resolve.
    Unresolvable,
    /// The node is killed, and comes back at another address along with its name.
    #[default]
    Moved,
    /// As `Moved`, but the node is back before its name follows.
    Stale,
}

/// What a fault asks of the host or the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Need {
    /// A network that sees single frames, and not only streams.
    Frames,
    /// Seeing each message before it is delivered.
    Messages,
    FileCalls,
    FakeClock,
    /// Server lines with names, which resolve as the run says.
    Names,
    /// What the built-in node lacks.
    Apache,
}

#[derive(PartialEq)]
pub(crate) enum Trait {
    OutsideModel,
    Instant,
    EndsProcess,
    OnlyByName,
    /// `random` draws it only by name, so that a released seed keeps its schedule.
    Later,
    Needs(Need),
}

impl FaultKind {
    pub fn name(self) -> &'static str {
        self.entry().0
    }

    /// By its name, as a history stores it.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    pub fn summary(self) -> &'static str {
        self.entry().1
    }

    /// ZooKeeper does not promise to survive it.
    pub fn is_outside_model(self) -> bool {
        self.has(Trait::OutsideModel)
    }

    /// It is over as soon as it is done, so there is nothing to heal.
    pub fn is_instant(self) -> bool {
        self.has(Trait::Instant)
    }

    pub fn ends_process(self) -> bool {
        self.has(Trait::EndsProcess)
    }

    /// Not even a search draws it unless it is asked for.
    pub fn is_only_by_name(self) -> bool {
        self.has(Trait::OnlyByName)
    }

    pub fn needs(self, need: Need) -> bool {
        self.has(Trait::Needs(need))
    }

    pub fn needs_fake_clock(self) -> bool {
        self.needs(Need::FakeClock)
    }

    pub(crate) fn has(self, wanted: Trait) -> bool {
        self.entry().2.contains(&wanted)
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Fault {
    /// What it does to single frames, which a network of whole streams cannot.
    pub fn needs_frames(&self) -> Option<&'static str> {
        if matches!(self, Self::Slow { loss: Some(loss), .. } if loss.0 > 0.0) {
            return Some("`loss` on a slow link");
        }
        let kind = self.kind();
        kind.needs(Need::Frames)
            .then_some(match kind.needs(Need::Names) {
                true => "`dns-change` (a node at another address)",
                false => "`hang-connects` (unanswered SYNs)",
            })
    }

    /// The one of a node's two disks that it is kept to.
    pub fn disk_mut(&mut self) -> Option<&mut Option<DiskKind>> {
        match self {
            Self::PowerLoss { disk, .. }
            | Self::SlowFsync { disk, .. }
            | Self::DiskFull { disk, .. } => Some(disk),
            _ => None,
        }
    }

    /// Which traffic of an application's copy it strikes.
    pub fn traffic_of_copy(&self) -> Option<Traffic> {
        match self {
            Self::Isolate { node, traffic, .. }
            | Self::Slow { node, traffic, .. }
            | Self::Reset { node, traffic }
                if !node.apps().is_empty() =>
            {
                Some(*traffic)
            }
            _ => None,
        }
    }

    /// Its keys other than the aim, such as `delay 50ms, loss 5%`.
    pub fn details(&self) -> String {
        let table = toml::Table::try_from(self).unwrap_or_default();
        let keys = table
            .iter()
            .filter(|(key, _)| !["do", "node", "links", "peer"].contains(&key.as_str()));
        let details = keys.map(|(key, value)| match value {
            toml::Value::Boolean(_) => key.clone(),
            toml::Value::Integer(shift) if matches!(self, Self::SkewEpoch { .. }) => {
                format!("{key} {shift:+}")
            }
            value => format!("{key} {}", crate::units::plain_text(value)),
        });
        details.collect::<Vec<_>>().join(", ")
    }
}
