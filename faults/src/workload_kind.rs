//! What the clients can do, and what that needs of a server. `workloads/` has a file for each.

use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, VariantArray};

use crate::checked::advice;

/// `zoobreak list` prints each one's comment.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumMessage,
    VariantArray,
)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum WorkloadKind {
    /// reads, writes and versioned writes of unique values
    #[default]
    Register,
    /// creates znodes, each of which must stay
    Set,
    /// increments counters by versioned writes
    Counter,
    /// enqueues and dequeues sequential znodes
    Queue,
    /// draws ids from sequential znodes
    UniqueIds,
    /// moves amounts between accounts in atomic transfers
    Multi,
    /// takes a lock of ephemeral znodes, writes its fencing token, and now and then crashes
    Lock,
    /// watches data, children and creations while changing them
    Watch,
    /// all of the above in turn
    Mixed,
    /// creates znodes with digest ACLs and changes those, while a stranger tries to get in
    Acl,
    /// creates container and TTL znodes, and looks until they are gone
    Lifetimes,
    /// keeps persistent and recursive watches while changing their znodes
    PersistentWatch,
    /// makes all sorts of requests in a subtree of its own, where each reply can be foretold
    Model,
    /// as register, with clients that accept a server in read-only mode
    ReadOnly,
    /// mixed, and further clients for lock, watch, acl, lifetimes, persistent-watch and model
    All,
}

impl WorkloadKind {
    /// Those that `Mixed` takes in turn.
    pub const MIXED: &[Self] = Self::VARIANTS.split_at(Self::Mixed as usize).0;
    /// Any server can run these, and a seed draws from them.
    pub const BASIC: &[Self] = Self::VARIANTS.split_at(Self::Mixed as usize + 1).0;

    pub fn is_basic(self) -> bool {
        Self::BASIC.contains(&self)
    }

    /// Those that run side by side for it, each with clients of its own.
    pub fn parts(self) -> Vec<Self> {
        if self != Self::All {
            return vec![self];
        }
        // A read-only server needs local sessions, which would change every other part.
        let is_further =
            |kind: &Self| !kind.is_basic() && !matches!(kind, Self::ReadOnly | Self::All);
        // In `Mixed`, a client has too few rounds of these for a fault to meet one.
        let parts = [Self::Mixed, Self::Lock, Self::Watch].into_iter();
        parts
            .chain(Self::VARIANTS.iter().copied().filter(is_further))
            .collect()
    }

    /// Whether servers that are set up for `wider` have all that it needs.
    pub fn runs_beside(self, wider: Self) -> bool {
        let has = wider.settings();
        self.settings().iter().all(|key| has.contains(key))
            && wider.properties().contains(&self.properties())
    }

    /// The lines of zoo.cfg that must be `true` for it.
    pub fn settings(self) -> Vec<&'static str> {
        let of_part = |kind| match kind {
            Self::Lifetimes => Some("extendedTypesEnabled"),
            // From 3.7 on, a read-only server opens no other kind of session.
            Self::ReadOnly => Some("localSessionsEnabled"),
            _ => None,
        };
        self.parts().into_iter().filter_map(of_part).collect()
    }

    /// The system properties that it needs.
    pub fn properties(self) -> String {
        let of_part = |kind| match kind {
            // The check counts on these. By default a leader looks for such znodes once a minute.
            Self::Lifetimes => Some(
                "-Dznode.container.checkIntervalMs=100 -Dznode.container.maxPerMinute=1000000 \
                 -Dznode.container.maxNeverUsedIntervalMs=0",
            ),
            Self::ReadOnly => Some("-Dreadonlymode.enabled=true"),
            _ => None,
        };
        self.parts().into_iter().filter_map(of_part).join(" ")
    }
}

impl FromStr for WorkloadKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names = Vec::from_iter(Self::VARIANTS.iter().map(Self::to_string));
        let place = names
            .iter()
            .position(|it| it.eq_ignore_ascii_case(name.trim()));
        place.map(|place| Self::VARIANTS[place]).ok_or_else(|| {
            let advice = advice(name, names.iter().map(String::as_str));
            format!("there is no workload `{name}`; {advice}")
        })
    }
}

impl TryFrom<String> for WorkloadKind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
