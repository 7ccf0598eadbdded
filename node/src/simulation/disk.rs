//! A disk that holds what [`crate::storage`] would, and does one operation at a time.

use std::collections::{BTreeMap, VecDeque};

use zoobreak_formats::snapshot::Snapshot;

use crate::database::{Entry, Epochs, Image, fresh_snapshot};
use crate::messages::{DiskOp, Input, Ticket};

pub(super) struct Disk {
    pub(super) queue: VecDeque<(Ticket, DiskOp)>,
    pub(super) stalled: bool,
    pub(super) epochs: Epochs,
    staged_epoch: i64,
    snapshots: BTreeMap<i64, Snapshot>,
    log: Vec<Entry>,
}

impl Default for Disk {
    fn default() -> Self {
        Self {
            queue: VecDeque::new(),
            stalled: false,
            epochs: Epochs::default(),
            staged_epoch: 0,
            snapshots: [(0, fresh_snapshot())].into(),
            log: Vec::new(),
        }
    }
}

impl Disk {
    pub(super) fn image(&self, limit: i64) -> Image {
        let (&zxid, snapshot) = self
            .snapshots
            .range(..=limit)
            .next_back()
            .expect("the first snapshot stays");
        let log = self
            .log
            .iter()
            .filter(|entry| zxid < entry.zxid && entry.zxid <= limit);
        Image {
            zxid,
            snapshot: snapshot.clone(),
            log: log.cloned().collect(),
        }
    }

    pub(super) fn last_zxid(&self) -> i64 {
        let snapshot = self.snapshots.keys().next_back().copied();
        snapshot
            .max(self.log.last().map(|entry| entry.zxid))
            .unwrap_or(0)
    }

    pub(super) fn has_work(&self) -> bool {
        !self.stalled && !self.queue.is_empty()
    }

    /// Gives what the server is to be told.
    pub(super) fn perform_next(&mut self) -> Vec<Input> {
        let (ticket, op) = self.queue.pop_front().expect("there is work");
        match op {
            DiskOp::Append(entry) => self.log.push(entry),
            DiskOp::Truncate(last_kept) => self.log.retain(|entry| entry.zxid <= last_kept),
            DiskOp::Rewind(zxid) => {
                let image = Some(self.image(zxid)).filter(|image| image.last_zxid() == zxid);
                if image.is_some() {
                    self.discard_after(zxid);
                }
                return vec![Input::Rewound(image), Input::Stored(ticket)];
            }
            DiskOp::Checkpoint(zxid, snapshot) => drop(self.snapshots.insert(zxid, snapshot)),
            DiskOp::Install(zxid, snapshot) => {
                self.snapshots.insert(zxid, snapshot);
                self.discard_after(zxid);
            }
            DiskOp::AcceptEpoch(epoch) => self.epochs.accepted = epoch,
            DiskOp::StageEpoch(epoch) => self.staged_epoch = epoch,
            DiskOp::EnterEpoch => self.epochs.current = self.staged_epoch,
        }
        vec![Input::Stored(ticket)]
    }

    fn discard_after(&mut self, zxid: i64) {
        self.log.retain(|entry| entry.zxid <= zxid);
        self.snapshots.retain(|taken_at, _| *taken_at <= zxid);
    }
}
