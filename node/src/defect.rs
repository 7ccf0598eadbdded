//! Bugs that the node has on request, to prove that the checks find them.
//!
//! Search for `Defect::` to find where each one leaves the correct path.

use std::fmt;
use std::str::FromStr;

macro_rules! defects {
    ($($variant:ident $name:literal $description:literal,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Defect { $(#[doc = $description] $variant),+ }

        impl Defect {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }

            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description),+ }
            }
        }
    };
}

defects! {
    MinorityQuorum "minority-quorum" "Half the voters, rounded down, count as a quorum",
    EpochNotStored "epoch-not-stored" "The accepted epoch is derived from the last zxid",
    VoteIgnoresZxid "vote-ignores-zxid" "Votes rank by epoch and id alone, and no follower is refused for being ahead",
    CommitBeforeQuorum "commit-before-quorum" "The leader commits on its own acknowledgement",
    NoTruncate "no-truncate" "A peer with an uncommitted tail is sent DIFF",
    AckBeforeLog "ack-before-log" "NEWLEADER is acknowledged before the DIFF is logged",
    SkipFsync "skip-fsync" "The log is never synced",
    ServeStaleSession "serve-stale-session" "A session resumes at once, even on a node behind what it has seen",
    ForgetSessions "forget-sessions" "Sessions learned while synchronising never expire",
    StrictRejoin "strict-rejoin" "A joiner wants its own round and zxid in every vote",
    EpochInPlace "epoch-in-place" "acceptedEpoch is overwritten in place, and not replaced by a rename",
    AdoptStagedEpoch "adopt-staged-epoch" "A start finishes the rename of a currentEpoch.tmp, whose history may be missing",
}

impl fmt::Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no defect {0:?}; choose from {names}", names = names())]
pub struct UnknownDefect(String);

fn names() -> String {
    let names: Vec<_> = Defect::ALL.iter().map(|defect| defect.name()).collect();
    names.join(", ")
}

impl FromStr for Defect {
    type Err = UnknownDefect;

    fn from_str(name: &str) -> Result<Self, UnknownDefect> {
        let found = Self::ALL.iter().find(|defect| defect.name() == name);
        found.copied().ok_or_else(|| UnknownDefect(name.to_owned()))
    }
}
