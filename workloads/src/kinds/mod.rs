//! The workloads. Each is a round of a few operations, which every client repeats.

mod counter;
mod lock;
mod multi;
mod queue;
mod register;
mod set;
mod unique_ids;
mod watch;

use std::str::FromStr;

use crate::Stopped;
use crate::worker::Worker;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Register,
    Set,
    Counter,
    Queue,
    UniqueIds,
    Multi,
    Lock,
    Watch,
    Mixed,
}

/// What a client keeps from round to round.
#[derive(Default)]
pub(crate) struct Memory {
    versions: register::Versions,
    member: lock::Member,
    rounds: usize,
}

impl Kind {
    /// `Mixed` is last.
    pub const ALL: &[Self] = &[
        Self::Register,
        Self::Set,
        Self::Counter,
        Self::Queue,
        Self::UniqueIds,
        Self::Multi,
        Self::Lock,
        Self::Watch,
        Self::Mixed,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Register => "register",
            Self::Set => "set",
            Self::Counter => "counter",
            Self::Queue => "queue",
            Self::UniqueIds => "unique-ids",
            Self::Multi => "multi",
            Self::Lock => "lock",
            Self::Watch => "watch",
            Self::Mixed => "mixed",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Register => "reads, writes and versioned writes of unique values",
            Self::Set => "creates znodes, each of which must stay",
            Self::Counter => "increments counters by versioned writes",
            Self::Queue => "enqueues and dequeues sequential znodes",
            Self::UniqueIds => "draws ids from sequential znodes",
            Self::Multi => "moves amounts between accounts in atomic transfers",
            Self::Lock => {
                "takes a lock of ephemeral znodes, writes its fencing token, and now and then crashes"
            }
            Self::Watch => "watches data, children and creations while changing them",
            Self::Mixed => "all of the others in turn",
        }
    }

    pub(crate) async fn round(
        self,
        worker: &mut Worker,
        memory: &mut Memory,
    ) -> Result<(), Stopped> {
        match self {
            Self::Register => register::round(worker, &mut memory.versions).await,
            Self::Set => set::round(worker).await,
            Self::Counter => counter::round(worker).await,
            Self::Queue => queue::round(worker).await,
            Self::UniqueIds => unique_ids::round(worker).await,
            Self::Multi => multi::round(worker).await,
            Self::Lock => lock::round(worker, &mut memory.member).await,
            Self::Watch => watch::round(worker).await,
            Self::Mixed => {
                memory.rounds += 1;
                let turn = (memory.rounds + worker.rank as usize) % (Self::ALL.len() - 1);
                Box::pin(Self::ALL[turn].round(worker, memory)).await
            }
        }
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL
            .iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| {
            let known: Vec<&str> = Self::ALL.iter().map(|kind| kind.name()).collect();
            format!(
                "there is no workload `{name}`; there are: {}",
                known.join(", ")
            )
        })
    }
}
