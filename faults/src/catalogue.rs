//! Every fault as data. `docs/faults.md` gives each one's exact effect and heal.
//!
//! An entry gives the fault's name, summary, traits and keys; its `aim`; what the planner may `draw`
//! for it; and optionally what the keys' types cannot `check`.

use rand::Rng;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::checked::{Checked, require, within};
use crate::defaults::{is_default, is_one, one};
use crate::fault::Trait::{self, *};
use crate::planner::Dice;
use crate::{
    Bandwidth, Call, Damage, Direction, DiskKind, FileKind, NameChange, Need, Offset, Pick, Reach,
    Selector, Shape, Share, Span, Traffic,
};

macro_rules! catalogue {
    (
        traps: $($trap:ident $trap_name:literal $trap_summary:literal $trap_traits:expr),*;
        $($kind:ident $name:literal $summary:literal [$($traits:expr),*] {
            $($(#[$attribute:meta])* $key:ident: $type:ty,)*
        }
        aim: $aim:expr,
        draw: |$dice:ident| $draw:expr
        $(, check: |$selector:pat_param| $check:expr)?;)*
    ) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
        pub enum Fault {
            $($kind { $($(#[$attribute])* $key: $type,)* },)*
        }

        /// A fault's verb, without its aim and size.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum FaultKind { $($kind,)* $($trap,)* }

        impl FaultKind {
            pub const ALL: &[Self] = &[$(Self::$kind,)* $(Self::$trap,)*];

            /// Its name, summary and traits.
            pub(crate) fn entry(self) -> (&'static str, &'static str, &'static [Trait]) {
                match self {
                    $(Self::$kind => ($name, $summary, &[$($traits),*]),)*
                    $(Self::$trap => ($trap_name, $trap_summary, &$trap_traits),)*
                }
            }
        }

        #[allow(unused_variables, reason = "an entry uses only some of its keys")]
        impl Fault {
            pub fn kind(&self) -> FaultKind {
                match self { $(Self::$kind { .. } => FaultKind::$kind,)* }
            }

            /// Its `node`, if it has one.
            pub fn aim(&self) -> Option<&Selector> {
                match self { $(Self::$kind { $($key),* } => $aim,)* }
            }

            pub(crate) fn draw(kind: FaultKind, dice: Dice) -> Self {
                use Fault::*;
                match kind {
                    $(FaultKind::$kind => { let $dice = dice; $draw })*
                    $(FaultKind::$trap)|* => unreachable!("a trap is no `Fault`"),
                }
            }

            /// `selector` checks one that is not the aim.
            pub(crate) fn check(&self, selector: &dyn Fn(&Selector) -> Checked) -> Checked {
                match self {
                    $(Self::$kind { $($key),* } => { $(let $selector = selector; $check?;)? })*
                }
                Ok(())
            }
        }
    };
}

catalogue! {
    traps:
    TrapMessage "trap-message" "catch a message before it is delivered, and act"
        [Needs(Need::Messages)],
    TrapFile "trap-file" "catch a call on a log, snapshot or epoch file, and act"
        [Needs(Need::FileCalls)];

    Kill "kill" "SIGKILL" [EndsProcess] {
        node: Selector,
    }
    aim: Some(node),
    draw: |dice| Kill { node: dice.nodes };

    Stop "stop" "SIGTERM" [EndsProcess] {
        node: Selector,
    }
    aim: Some(node),
    draw: |dice| Stop { node: dice.nodes };

    Pause "pause" "SIGSTOP, and SIGCONT to heal" [] {
        node: Selector,
    }
    aim: Some(node),
    draw: |dice| Pause { node: dice.nodes };

    Restart "restart" "end the process and start it again at once" [EndsProcess, Instant] {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        graceful: bool,
    }
    aim: Some(node),
    draw: |dice| Restart { node: dice.nodes, graceful: dice.planner.rng.random() };

    PowerLoss "power-loss" "SIGKILL, and discard what was never synced"
        [EndsProcess, Needs(Need::FileCalls)] {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        torn: bool,
        /// So many of each disk's latest unsynced creations, renames and deletions are lost too.
        #[serde(default, skip_serializing_if = "is_default")]
        forget: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        disk: Option<DiskKind>,
    }
    aim: Some(node),
    draw: |dice| PowerLoss {
        node: dice.given.unwrap_or(dice.planner.one_of(&[dice.nodes, Pick::All.into()])),
        torn: dice.planner.rng.random(),
        forget: 0,
        disk: None,
    },
    check: |_| require(!*torn || *forget == 0, "a power loss takes `torn` or `forget`, not both");

    Isolate "isolate" "drop a node's traffic, both ways or one way" [] {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        direction: Direction,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    }
    aim: Some(node),
    draw: |dice| Isolate { node: dice.nodes, direction: dice.direction, traffic: dice.traffic };

    Partition "partition" "split the ensemble into halves, a bridge or a ring" [] {
        shape: Shape,
        /// In the smaller half, or the bridge.
        #[serde(skip_serializing_if = "Option::is_none")]
        node: Option<Selector>,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    }
    aim: node.as_ref(),
    draw: |dice| Partition {
        shape: dice.planner.one_of(&[Shape::Halves, Shape::Bridge, Shape::Ring]),
        node: dice.given,
        traffic: Traffic::Usual,
    };

    Block "block" "drop the traffic of any set of directed links" [] {
        /// From, to.
        links: Vec<(Selector, Selector)>,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    }
    aim: None,
    draw: |dice| Block { links: vec![(dice.one_node, Pick::Any.into())], traffic: Traffic::Usual },
    check: |selector| require(!links.is_empty(), "`links` is empty")
        .and(links.iter().flat_map(|(from, to)| [from, to]).try_for_each(selector));

    Slow "slow" "delay, jitter, loss and a bandwidth cap" [] {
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
    }
    aim: Some(node),
    draw: |dice| Slow {
        node: dice.nodes,
        peer: None,
        direction: dice.direction,
        traffic: dice.traffic,
        delay: dice.planner.millis(5..=400),
        jitter: dice.planner.millis(0..=100),
        loss: (dice.planner.one_of(&[None, None, Some(Share(0.02)), Some(Share(0.2))]))
            .filter(|_| dice.planner.reach == Reach::Frames),
        bandwidth: dice.planner.one_of(&[None, None, Some(Bandwidth { bits_per_second: 200_000 })]),
    },
    check: |selector| peer.iter().try_for_each(selector).and(require(
        !delay.is_zero() || !jitter.is_zero() || loss.is_some() || bandwidth.is_some(),
        "slow needs a delay, jitter, loss or bandwidth",
    ));

    HangConnects "hang-connects" "leave SYNs unanswered" [Needs(Need::Frames)] {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    }
    aim: Some(node),
    draw: |dice| HangConnects { node: dice.nodes, traffic: dice.traffic };

    Silence "silence" "drop established connections silently; new ones work" [] {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    }
    aim: Some(node),
    draw: |dice| Silence { node: dice.nodes, traffic: dice.traffic };

    Reset "reset" "reset established connections" [Instant] {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    }
    aim: Some(node),
    draw: |dice| Reset { node: dice.nodes, traffic: dice.traffic };

    Flap "flap" "take a node's links down and up, over and over" [] {
        node: Selector,
        down: Span,
        up: Span,
        #[serde(default, skip_serializing_if = "is_default")]
        traffic: Traffic,
    }
    aim: Some(node),
    draw: |dice| Flap {
        node: dice.nodes,
        down: dice.planner.millis(50..=600),
        up: dice.planner.millis(50..=600),
        traffic: dice.traffic,
    },
    check: |_| require(*down.min(up) >= Span::millis(1), "`down` and `up` must be at least 1ms");

    SlowFsync "slow-fsync" "delay every fsync" [Needs(Need::FileCalls)] {
        node: Selector,
        delay: Span,
        #[serde(skip_serializing_if = "Option::is_none")]
        disk: Option<DiskKind>,
    }
    aim: Some(node),
    draw: |dice| SlowFsync { node: dice.nodes, delay: dice.planner.millis(20..=1500), disk: None };

    FreezeDisk "freeze-disk" "make every file call hang, from now or from after a given one"
        [Needs(Need::FileCalls), OnlyByName] {
        node: Selector,
        #[serde(skip_serializing_if = "Option::is_none")]
        file: Option<FileKind>,
        #[serde(skip_serializing_if = "Option::is_none")]
        call: Option<Call>,
        #[serde(default = "one", skip_serializing_if = "is_one")]
        nth: u32,
    }
    aim: Some(node),
    draw: |dice| FreezeDisk { node: dice.one_node, file: None, call: None, nth: 1 },
    check: |_| within("nth", *nth, 1..=1_000_000).and(require(
        file.is_some() == call.is_some() && (file.is_some() || *nth == 1),
        "freeze-disk takes `file` and `call` together, and `nth` only with them",
    ));

    ClockJump "clock-jump" "move a node's wall clock" [Needs(Need::FakeClock)] {
        node: Selector,
        by: Offset,
    }
    aim: Some(node),
    draw: |dice| ClockJump {
        node: dice.nodes,
        by: Offset { millis: dice.planner.rng.random_range(-3600..=3600) * 1000 },
    };

    ClockRate "clock-rate" "restart a node with a fast or slow clock"
        [EndsProcess, Needs(Need::FakeClock)] {
        node: Selector,
        rate: f64,
    }
    aim: Some(node),
    draw: |dice| ClockRate { node: dice.one_node, rate: dice.planner.one_of(&[0.5, 2.0]) },
    check: |_| within("rate", *rate, 0.1..=10.0);

    SkewEpoch "skew-epoch" "shift acceptedEpoch, currentEpoch or both" [EndsProcess, OutsideModel] {
        node: Selector,
        #[serde(default, skip_serializing_if = "is_default")]
        accepted: i32,
        #[serde(default, skip_serializing_if = "is_default")]
        current: i32,
    }
    aim: Some(node),
    draw: |dice| {
        let accepted = dice.planner.rng.random_range(1..=5);
        SkewEpoch { node: dice.one_node, accepted, current: dice.planner.one_of(&[0, accepted]) }
    },
    check: |_| require((*accepted, *current) != (0, 0), "skew-epoch needs a shift, such as accepted = 5");

    Wipe "wipe" "delete a node's data" [EndsProcess, Instant, OutsideModel] {
        node: Selector,
    }
    aim: Some(node),
    draw: |dice| Wipe { node: dice.one_node };

    Damage "damage" "cut the log's tail, flip a bit, or remove a snapshot"
        [EndsProcess, Instant, OutsideModel] {
        node: Selector,
        how: Damage,
    }
    aim: Some(node),
    draw: |dice| Self::Damage { node: dice.one_node, how: dice.planner.one_of(crate::Damage::VARIANTS) };

    DiskFull "disk-full" "cut a write short for want of space, and fail all that follow"
        [Needs(Need::FileCalls), Later] {
        node: Selector,
        #[serde(skip_serializing_if = "Option::is_none")]
        disk: Option<DiskKind>,
        /// Only these files.
        #[serde(skip_serializing_if = "Option::is_none")]
        file: Option<FileKind>,
        /// The bytes that still fit.
        #[serde(default = "a_few_bytes", deserialize_with = "crate::units::size")]
        free: u32,
    }
    aim: Some(node),
    draw: |dice| DiskFull {
        disk: None,
        node: dice.one_node,
        file: dice.planner.one_of(&[None, None, Some(FileKind::Log), Some(FileKind::Snapshot)]),
        free: dice.planner.rng.random_range(0..=1000),
    };

    DnsChange "dns-change" "make a node's name not resolve, or move it to another address"
        [EndsProcess, Needs(Need::Frames), Needs(Need::Names), Needs(Need::Apache), Later] {
        node: Selector,
        #[serde(default)]
        how: NameChange,
    }
    aim: Some(node),
    draw: |dice| {
        use NameChange::*;
        DnsChange { node: dice.one_node, how: dice.planner.one_of(&[Unresolvable, Moved, Stale]) }
    };

    ZxidRollover "zxid-rollover" "restart nodes so that, as leaders, they soon run out of zxids"
        [EndsProcess, Needs(Need::Messages), Needs(Need::Apache), Later] {
        node: Selector,
        /// The transactions that an epoch has room for.
        after: u32,
    }
    aim: Some(node),
    draw: |dice| ZxidRollover {
        node: dice.given.unwrap_or(Pick::All.into()),
        after: dice.planner.rng.random_range(20..=100),
    },
    check: |_| within("after", *after, 10..=1_000_000);

    LoseReply "lose-reply" "apply an application's next write, and lose the reply"
        [Instant, OnlyByName] {
        node: Selector,
    }
    aim: Some(node),
    draw: |_dice| LoseReply { node: crate::AppPick::All.into() };
}

/// Less than a transaction takes in the log.
fn a_few_bytes() -> u32 {
    40
}
