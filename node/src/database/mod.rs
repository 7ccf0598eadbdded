//! The replicated state: the tree of committed changes, and the log's end beyond it.
//!
//! Only what is known to be committed reaches the tree, and so a snapshot. After a restart that is
//! the snapshot alone: the log waits for a leader's word.

pub(crate) mod path;
mod tree;

use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) use tree::{Applied, Tree, Znode, fresh_snapshot};
use zoobreak_formats::quorum::{Packet, PacketKind};
use zoobreak_formats::snapshot::Snapshot;
use zoobreak_formats::txn::Txn;
use zoobreak_formats::{DecodeError, Jute};

use crate::settings::Settings;

/// A snapshot is due after this much log, which bounds what a restart holds in memory.
const LOG_BYTES_PER_SNAPSHOT: usize = 64 << 20;

/// A transaction that is known to decode, in the bytes that its leader proposed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) zxid: i64,
    bytes: Arc<[u8]>,
}

impl Entry {
    pub(crate) fn new(txn: &Txn) -> Self {
        Self {
            zxid: txn.header.zxid,
            bytes: txn.to_bytes().into(),
        }
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, DecodeError> {
        Ok(Self {
            zxid: Txn::from_bytes(bytes)?.header.zxid,
            bytes: bytes.into(),
        })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn txn(&self) -> Txn {
        Txn::from_bytes(&self.bytes).expect("an entry decodes")
    }

    pub(crate) fn packet(&self, kind: PacketKind) -> Packet {
        Packet::with_data(kind, self.zxid, self.bytes.to_vec())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Epochs {
    /// The highest epoch promised to a would-be leader.
    pub(crate) accepted: i64,
    /// The last epoch whose leader this node synchronised with.
    pub(crate) current: i64,
}

/// What a disk holds: a snapshot taken at `zxid`, and the log after it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Image {
    pub(crate) zxid: i64,
    pub(crate) snapshot: Snapshot,
    pub(crate) log: Vec<Entry>,
}

impl Image {
    pub(crate) fn of_snapshot(zxid: i64, snapshot: Snapshot) -> Self {
        Self {
            zxid,
            snapshot,
            log: Vec::new(),
        }
    }

    pub(crate) fn last_zxid(&self) -> i64 {
        self.log.last().map_or(self.zxid, |entry| entry.zxid)
    }
}

#[derive(Debug)]
pub(crate) struct Database {
    pub(crate) tree: Tree,
    applied_zxid: i64,
    /// The latest applied entries, kept for DIFF.
    cache: VecDeque<Entry>,
    cache_limit: usize,
    unapplied: VecDeque<Entry>,
    entries_per_snapshot: u64,
    entries_since_snapshot: u64,
    bytes_since_snapshot: usize,
}

impl Database {
    pub(crate) fn new(image: Image, settings: &Settings) -> Self {
        // Between half and all of snapCount, by id, so that nodes do not all snapshot at once.
        let half = settings.snap_count.div_ceil(2);
        Self {
            tree: Tree::new(image.snapshot, &settings.membership),
            applied_zxid: image.zxid,
            cache: VecDeque::new(),
            cache_limit: settings.commit_log_count,
            unapplied: image.log.into(),
            entries_per_snapshot: half + half * (settings.id.unsigned_abs() % 8) / 8,
            entries_since_snapshot: 0,
            bytes_since_snapshot: 0,
        }
    }

    pub(crate) fn applied_zxid(&self) -> i64 {
        self.applied_zxid
    }

    pub(crate) fn last_zxid(&self) -> i64 {
        self.unapplied
            .back()
            .map_or(self.applied_zxid, |entry| entry.zxid)
    }

    /// The end of the log, as far as it is in memory.
    pub(crate) fn recent(&self) -> impl Iterator<Item = &Entry> {
        self.cache.iter().chain(&self.unapplied)
    }

    pub(crate) fn next_unapplied(&self) -> Option<&Entry> {
        self.unapplied.front()
    }

    pub(crate) fn append(&mut self, entry: Entry) {
        self.unapplied.push_back(entry);
    }

    pub(crate) fn truncate(&mut self, last_kept: i64) {
        self.unapplied.retain(|entry| entry.zxid <= last_kept);
    }

    pub(crate) fn apply_next(&mut self, committed: i64) -> Option<Applied> {
        let entry = self
            .unapplied
            .pop_front_if(|entry| entry.zxid <= committed)?;
        let applied = self.tree.apply(entry.txn());
        self.applied_zxid = entry.zxid;
        self.entries_since_snapshot += 1;
        self.bytes_since_snapshot += entry.bytes.len();
        if self.cache.len() == self.cache_limit {
            self.cache.pop_front();
        }
        self.cache.push_back(entry);
        Some(applied)
    }

    pub(crate) fn take_due_snapshot(&mut self) -> Option<Snapshot> {
        // A large tree is rewritten only after as much log, so that the cost stays linear.
        let bytes_per_snapshot = LOG_BYTES_PER_SNAPSHOT.max(self.tree.data_bytes());
        if self.entries_since_snapshot < self.entries_per_snapshot
            && self.bytes_since_snapshot < bytes_per_snapshot
        {
            return None;
        }
        (self.entries_since_snapshot, self.bytes_since_snapshot) = (0, 0);
        Some(self.tree.to_snapshot())
    }
}
