//! What servers said to each other. The network delivered it to the receiver's kernel, which does
//! not prove that the receiver read it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Epoch, NodeId, SessionId, Zxid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PeerState {
    Looking,
    Following,
    Leading,
    Observing,
}

/// One election notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vote {
    pub from: NodeId,
    pub to: NodeId,
    /// The sender's state.
    pub state: PeerState,
    pub candidate: NodeId,
    /// The candidate's last zxid.
    pub zxid: Zxid,
    pub round: i64,
    /// The candidate's `currentEpoch`.
    pub peer_epoch: Epoch,
}

/// Something on one connection from a follower or observer to a leader's quorum port.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuorumEvent {
    /// Numbers the TCP connection. Each carries at most one epoch handshake.
    pub link: u64,
    pub leader: NodeId,
    pub learner: NodeId,
    /// The `leader` is a follower, which serves this observer in the leader's place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relayed: bool,
    pub message: QuorumMessage,
}

/// In protocol order. Pings and forwarded requests are left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuorumMessage {
    /// FOLLOWERINFO or OBSERVERINFO.
    LearnerInfo {
        accepted_epoch: Epoch,
        observer: bool,
    },
    LeaderInfo {
        epoch: Epoch,
    },
    /// `current_epoch` is -1 if the learner had accepted this epoch before.
    AckEpoch {
        current_epoch: Epoch,
        last_zxid: Zxid,
    },
    /// A SNAP is recorded when it starts.
    Sync {
        kind: SyncKind,
        zxid: Zxid,
    },
    NewLeader {
        epoch: Epoch,
    },
    AckNewLeader {
        epoch: Epoch,
    },
    /// Proves that the leader is established in the link's epoch.
    UpToDate,
    /// A leader's proposal in its own epoch is recorded once, on the first link that carries it.
    Proposal {
        zxid: Zxid,
        txn: Txn,
    },
    /// The learner has logged everything up to here. Sampled, since there is one per proposal.
    Ack {
        zxid: Zxid,
    },
    /// COMMIT or INFORM, thinned like proposals. One that precedes the leader's first UPTODATE
    /// is only an offer: it is void if that leader is never established.
    Commit {
        zxid: Zxid,
        fingerprint: Option<u64>,
    },
    /// The first FIN or RST.
    Closed {
        by: NodeId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SyncKind {
    Diff,
    Trunc,
    Snap,
}

impl fmt::Display for SyncKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Diff => "DIFF",
            Self::Trunc => "TRUNC",
            Self::Snap => "SNAP",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Txn {
    /// A hash of the header, which tells two transactions under one zxid apart.
    pub fingerprint: u64,
    /// Such as `create /zoobreak/set/17`.
    pub summary: Box<str>,
    /// The one that it opens or closes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
}
