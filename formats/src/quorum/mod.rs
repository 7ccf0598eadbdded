//! Zab's packets, between a leader and a learner (a follower or an observer).

mod snap_scanner;

pub use snap_scanner::SnapScanner;

use crate::jute::{Data, Jute, Reader, Result, coded, put, record};
use crate::txn::TxnHeader;

/// The version that FOLLOWERINFO and LEADERINFO carry.
pub const PROTOCOL_VERSION: i32 = 0x10000;

/// The string that ends the snapshot behind a SNAP packet.
pub const SNAP_SIGNATURE: &str = "BenWasHere";

coded! {
    PacketKind {
        Request = 1 "REQUEST",
        Proposal = 2 "PROPOSAL",
        Ack = 3 "ACK",
        Commit = 4 "COMMIT",
        Ping = 5 "PING",
        Revalidate = 6 "REVALIDATE",
        Sync = 7 "SYNC",
        Inform = 8 "INFORM",
        CommitAndActivate = 9 "COMMITANDACTIVATE",
        NewLeader = 10 "NEWLEADER",
        FollowerInfo = 11 "FOLLOWERINFO",
        UpToDate = 12 "UPTODATE",
        Diff = 13 "DIFF",
        Trunc = 14 "TRUNC",
        Snap = 15 "SNAP",
        ObserverInfo = 16 "OBSERVERINFO",
        LeaderInfo = 17 "LEADERINFO",
        AckEpoch = 18 "ACKEPOCH",
        InformAndActivate = 19 "INFORMANDACTIVATE",
    }
}

/// The client identities that end a packet are skipped when read, and none are written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Packet {
    pub kind: PacketKind,
    pub zxid: i64,
    pub data: Data,
}

impl Packet {
    pub fn new(kind: PacketKind, zxid: i64) -> Self {
        Self {
            kind,
            zxid,
            data: None,
        }
    }

    pub fn with_data(kind: PacketKind, zxid: i64, data: Vec<u8>) -> Self {
        Self {
            kind,
            zxid,
            data: Some(data),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        self.data.as_deref().unwrap_or_default()
    }

    /// The data as a record: [`LearnerInfo`] for FOLLOWERINFO, an i32 epoch for ACKEPOCH.
    pub fn payload<T: Jute>(&self) -> Result<T> {
        T::from_bytes(self.bytes())
    }

    /// The transaction in a PROPOSAL, INFORM or INFORMANDACTIVATE.
    pub fn txn_bytes(&self) -> Option<&[u8]> {
        match self.kind {
            PacketKind::Proposal | PacketKind::Inform => Some(self.bytes()),
            PacketKind::InformAndActivate => self.bytes().get(size_of::<i64>()..),
            _ => None,
        }
    }

    pub fn txn_header(&self) -> Option<TxnHeader> {
        TxnHeader::from_bytes(self.txn_bytes()?).ok()
    }
}

impl Jute for Packet {
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let (kind, zxid) = reader.read()?;
        let data = reader.buffer()?;
        let _identities: Vec<(String, String)> = reader.read()?;
        Ok(Self {
            kind,
            zxid,
            data: data.map(<[u8]>::to_vec),
        })
    }

    fn write(&self, out: &mut Vec<u8>) {
        // A Java leader walks a request's identities, so there the list is empty, not null.
        let is_request = self.kind == PacketKind::Request;
        let identities: i32 = if is_request { 0 } else { -1 };
        put!(out, self.kind, self.zxid, self.data, identities);
    }
}

record! {
    /// One turn of a SASL login, before the first vote or packet of a connection.
    pub AuthPacket { magic: i64, status: i32, token: Data }
}

impl AuthPacket {
    pub const MAGIC: i64 = 0x5f24_3501_3501_edcc;
}

record! {
    /// The data of FOLLOWERINFO and OBSERVERINFO.
    pub LearnerInfo { sid: i64, protocol_version: i32, config_version: i64 }
}

record! {
    /// Starts the data of a REQUEST. The client's request body follows.
    #[derive(Copy)]
    pub ForwardedHeader { session: i64, cxid: i32, opcode: i32 }
}
