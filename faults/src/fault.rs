//! What can be done to an ensemble. `docs/faults.md` gives each fault's exact effect and heal.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::step::is_default;
use crate::{Bandwidth, Offset, Selector, Share, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Fault {
    Kill {
        node: Selector,
    },
    Stop {
        node: Selector,
    },
    Pause {
        node: Selector,
    },
    Restart {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        graceful: bool,
    },
    PowerLoss {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        torn: bool,
    },

    Isolate {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        direction: Direction,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    },
    Partition {
        shape: Shape,
        /// In the smaller half, or the bridge.
        #[serde(skip_serializing_if = "Option::is_none")]
        node: Option<Selector>,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    },
    Block {
        /// From, to.
        links: Vec<(Selector, Selector)>,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    },
    Slow {
        node: Selector,
        /// Only the links with these nodes; otherwise all of `node`'s.
        #[serde(skip_serializing_if = "Option::is_none")]
        peer: Option<Selector>,
        #[serde(default, skip_serializing_if = "is_default")]
        direction: Direction,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
        #[serde(default, skip_serializing_if = "Span::is_zero")]
        delay: Span,
        #[serde(default, skip_serializing_if = "Span::is_zero")]
        jitter: Span,
        #[serde(skip_serializing_if = "Option::is_none")]
        loss: Option<Share>,
        #[serde(skip_serializing_if = "Option::is_none")]
        bandwidth: Option<Bandwidth>,
    },
    HangConnects {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    },
    Silence {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    },
    Reset {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    },
    Flap {
        node: Selector,
        down: Span,
        up: Span,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    },

    SlowFsync {
        node: Selector,
        delay: Span,
    },
    ClockJump {
        node: Selector,
        by: Offset,
    },
    ClockRate {
        node: Selector,
        rate: f64,
    },

    SkewEpoch {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        accepted: i32,
        #[serde(default, skip_serializing_if = "is_default")]
        current: i32,
    },
    Wipe {
        node: Selector,
    },
    Damage {
        node: Selector,
        how: Damage,
    },
}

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
    /// Election and quorum. Clients still reach every node.
    #[default]
    Peers,
    Election,
    Quorum,
    Clients,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    Halves,
    Bridge,
    Ring,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Damage {
    CutLogTail,
    FlipLogBit,
    FlipSnapshotBit,
    RemoveSnapshot,
}

macro_rules! fault_kinds {
    ($($kind:ident $name:literal $summary:literal,)*) => {
        /// A fault's verb, without its aim and size.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum FaultKind { $($kind,)* }

        impl FaultKind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$kind => $summary,)* }
            }
        }
    };
}

fault_kinds! {
    Kill "kill" "SIGKILL",
    Stop "stop" "SIGTERM",
    Pause "pause" "SIGSTOP, and SIGCONT to heal",
    Restart "restart" "end the process and start it again at once",
    PowerLoss "power-loss" "SIGKILL, and discard what was never synced",
    Isolate "isolate" "drop a node's traffic, both ways or one way",
    Partition "partition" "split the ensemble into halves, a bridge or a ring",
    Block "block" "drop the traffic of any set of directed links",
    Slow "slow" "delay, jitter, loss and a bandwidth cap",
    HangConnects "hang-connects" "leave SYNs unanswered",
    Silence "silence" "drop established connections silently; new ones work",
    Reset "reset" "reset established connections",
    Flap "flap" "take a node's links down and up, over and over",
    SlowFsync "slow-fsync" "delay every fsync",
    ClockJump "clock-jump" "move a node's wall clock",
    ClockRate "clock-rate" "restart a node with a fast or slow clock",
    SkewEpoch "skew-epoch" "shift acceptedEpoch, currentEpoch or both",
    Wipe "wipe" "delete a node's data",
    Damage "damage" "cut the log's tail, flip a bit, or remove a snapshot",
    TrapMessage "trap-message" "catch a message before it is delivered, and act",
    TrapFile "trap-file" "catch a call on a log, snapshot or epoch file, and act",
}

impl FaultKind {
    /// ZooKeeper does not promise to survive it.
    pub fn is_outside_model(self) -> bool {
        matches!(self, Self::SkewEpoch | Self::Wipe | Self::Damage)
    }

    /// It is over as soon as it is done, so there is nothing to heal.
    pub fn is_instant(self) -> bool {
        matches!(
            self,
            Self::Restart | Self::Reset | Self::Wipe | Self::Damage
        )
    }

    pub fn ends_process(self) -> bool {
        use FaultKind::*;
        matches!(self, Kill | Stop | Restart | PowerLoss | ClockRate) || self.is_outside_model()
    }

    pub fn needs_file_calls(self) -> bool {
        matches!(self, Self::PowerLoss | Self::SlowFsync | Self::TrapFile)
    }

    pub fn needs_fake_clock(self) -> bool {
        matches!(self, Self::ClockJump | Self::ClockRate)
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Fault {
    pub fn kind(&self) -> FaultKind {
        match self {
            Self::Kill { .. } => FaultKind::Kill,
            Self::Stop { .. } => FaultKind::Stop,
            Self::Pause { .. } => FaultKind::Pause,
            Self::Restart { .. } => FaultKind::Restart,
            Self::PowerLoss { .. } => FaultKind::PowerLoss,
            Self::Isolate { .. } => FaultKind::Isolate,
            Self::Partition { .. } => FaultKind::Partition,
            Self::Block { .. } => FaultKind::Block,
            Self::Slow { .. } => FaultKind::Slow,
            Self::HangConnects { .. } => FaultKind::HangConnects,
            Self::Silence { .. } => FaultKind::Silence,
            Self::Reset { .. } => FaultKind::Reset,
            Self::Flap { .. } => FaultKind::Flap,
            Self::SlowFsync { .. } => FaultKind::SlowFsync,
            Self::ClockJump { .. } => FaultKind::ClockJump,
            Self::ClockRate { .. } => FaultKind::ClockRate,
            Self::SkewEpoch { .. } => FaultKind::SkewEpoch,
            Self::Wipe { .. } => FaultKind::Wipe,
            Self::Damage { .. } => FaultKind::Damage,
        }
    }

    /// What it does to single frames, which a network of whole streams cannot.
    pub fn needs_frames(&self) -> Option<&'static str> {
        match self {
            Self::HangConnects { .. } => Some("`hang-connects` (unanswered SYNs)"),
            Self::Slow {
                loss: Some(loss), ..
            } if loss.0 > 0.0 => Some("`loss` on a slow link"),
            _ => None,
        }
    }

    /// Its `node`, if it has one.
    pub fn aim(&self) -> Option<&Selector> {
        match self {
            Self::Kill { node }
            | Self::Stop { node }
            | Self::Pause { node }
            | Self::Restart { node, .. }
            | Self::PowerLoss { node, .. }
            | Self::Isolate { node, .. }
            | Self::Slow { node, .. }
            | Self::HangConnects { node, .. }
            | Self::Silence { node, .. }
            | Self::Reset { node, .. }
            | Self::Flap { node, .. }
            | Self::SlowFsync { node, .. }
            | Self::ClockJump { node, .. }
            | Self::ClockRate { node, .. }
            | Self::SkewEpoch { node, .. }
            | Self::Wipe { node }
            | Self::Damage { node, .. } => Some(node),
            Self::Partition { node, .. } => node.as_ref(),
            Self::Block { .. } => None,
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
            toml::Value::Integer(shift) => format!("{key} {shift:+}"),
            value => format!("{key} {}", crate::units::plain_text(value)),
        });
        details.collect::<Vec<_>>().join(", ")
    }
}
