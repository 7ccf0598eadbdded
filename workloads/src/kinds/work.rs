//! Every workload: the basic ones, and those that need more of a server.

use std::str::FromStr;

use super::{Kind, Memory, acl, lifetimes, persistent_watch};
use crate::worker::Worker;
use crate::{Client, Stopped};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Work {
    /// Any server can run these, and the search of schedules draws from them.
    Basic(Kind),
    Acl,
    Lifetimes,
    PersistentWatch,
    ReadOnly,
}

impl Work {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        use Work::*;
        let basic = Kind::ALL.iter().copied().map(Basic);
        basic.chain([Acl, Lifetimes, PersistentWatch, ReadOnly])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Basic(kind) => kind.name(),
            Self::Acl => "acl",
            Self::Lifetimes => "lifetimes",
            Self::PersistentWatch => "persistent-watch",
            Self::ReadOnly => "read-only",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Basic(kind) => kind.summary(),
            Self::Acl => {
                "creates znodes with digest ACLs and changes those, while a stranger tries to get in"
            }
            Self::Lifetimes => "creates container and TTL znodes, and looks until they are gone",
            Self::PersistentWatch => {
                "keeps persistent and recursive watches while changing their znodes"
            }
            Self::ReadOnly => "as register, with clients that accept a server in read-only mode",
        }
    }

    /// What stands for it in a [`crate::Load`].
    pub fn kind(self) -> Kind {
        match self {
            Self::Basic(kind) => kind,
            Self::Acl | Self::Lifetimes | Self::PersistentWatch | Self::ReadOnly => Kind::Register,
        }
    }

    /// Before the client first connects.
    pub(crate) fn equip(self, client: &mut Client, rank: u32, clients: u32) {
        client.identity = (self == Self::Acl).then(|| acl::identity(rank, clients));
        client.accepts_read_only = self == Self::ReadOnly;
    }

    pub(crate) async fn round(
        self,
        worker: &mut Worker,
        memory: &mut Memory,
    ) -> Result<(), Stopped> {
        match self {
            Self::Basic(_) | Self::ReadOnly => self.kind().round(worker, memory).await,
            Self::Acl => acl::round(worker, &mut memory.owned).await,
            Self::Lifetimes => lifetimes::round(worker, &mut memory.mortals).await,
            Self::PersistentWatch => persistent_watch::round(worker, &mut memory.watching).await,
        }
    }
}

impl FromStr for Work {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        named(name, Self::all(), Self::name)
    }
}

pub(super) fn named<T: Copy>(
    name: &str,
    all: impl Iterator<Item = T> + Clone,
    name_of: fn(T) -> &'static str,
) -> Result<T, String> {
    let is_it = |it: &T| name_of(*it).eq_ignore_ascii_case(name.trim());
    all.clone().find(is_it).ok_or_else(|| {
        let known = Vec::from_iter(all.map(name_of));
        match zoobreak_formats::spelling::closest(name, known.iter().copied()) {
            Some(meant) => format!("there is no workload `{name}`; did you mean `{meant}`?"),
            None => format!(
                "there is no workload `{name}`; choose from {}",
                known.join(", ")
            ),
        }
    })
}
