//! Bugs that the node has on request, to prove that the checks find them.
//!
//! Search for `Defect::` to find where each one leaves the correct path.

use strum::{Display, EnumMessage, EnumString, VariantArray};

/// `zoobreak list` prints each one's comment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumMessage, EnumString, VariantArray)]
#[strum(serialize_all = "kebab-case", parse_err_ty = String, parse_err_fn = unknown)]
pub enum Defect {
    /// Half the voters, rounded down, count as a quorum
    MinorityQuorum,
    /// The accepted epoch is derived from the last zxid
    EpochNotStored,
    /// Votes rank by epoch and id alone, and no follower is refused for being ahead
    VoteIgnoresZxid,
    /// The leader commits on its own acknowledgement
    CommitBeforeQuorum,
    /// A peer with an uncommitted tail is sent DIFF
    NoTruncate,
    /// NEWLEADER is acknowledged before the DIFF is logged
    AckBeforeLog,
    /// The log is never synced
    SkipFsync,
    /// A session resumes at once, even on a node behind what it has seen
    ServeStaleSession,
    /// Sessions learned while synchronising never expire
    ForgetSessions,
    /// A joiner wants its own round and zxid in every vote
    StrictRejoin,
    /// acceptedEpoch is overwritten in place, and not replaced by a rename
    EpochInPlace,
    /// A start finishes the rename of a currentEpoch.tmp, whose history may be missing
    AdoptStagedEpoch,
}

fn unknown(name: &str) -> String {
    let names = Vec::from_iter(Defect::VARIANTS.iter().map(Defect::to_string));
    format!(
        "there is no defect {name:?}; choose from {}",
        names.join(", ")
    )
}
