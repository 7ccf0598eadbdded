//! The workloads. Each is a round of a few operations, which every client repeats.

pub(crate) mod acl;
mod counter;
mod lifetimes;
mod lock;
mod multi;
mod persistent_watch;
mod queue;
mod register;
mod set;
mod unique_ids;
mod watch;
mod work;

use std::str::FromStr;

use zoobreak_history::SessionId;

use crate::Stopped;
use crate::worker::Worker;
pub use work::Work;

macro_rules! kinds {
    ($($variant:ident $name:literal $summary:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($variant),+ }

        impl Kind {
            /// `Mixed` is last.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary),+ }
            }
        }
    };
}

kinds! {
    Register "register" "reads, writes and versioned writes of unique values",
    Set "set" "creates znodes, each of which must stay",
    Counter "counter" "increments counters by versioned writes",
    Queue "queue" "enqueues and dequeues sequential znodes",
    UniqueIds "unique-ids" "draws ids from sequential znodes",
    Multi "multi" "moves amounts between accounts in atomic transfers",
    Lock "lock" "takes a lock of ephemeral znodes, writes its fencing token, and now and then crashes",
    Watch "watch" "watches data, children and creations while changing them",
    Mixed "mixed" "all of the above in turn",
}

/// What a client keeps from round to round.
#[derive(Default)]
pub(crate) struct Memory {
    versions: register::Versions,
    member: lock::Member,
    rounds: usize,
    owned: acl::Owned,
    mortals: lifetimes::Mortals,
    /// The session that has its persistent watch.
    watching: Option<SessionId>,
}

impl Kind {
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
        work::named(name, Self::ALL.iter().copied(), Self::name)
    }
}
