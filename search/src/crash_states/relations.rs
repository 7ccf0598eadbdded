//! How a node's files stand to each other, to the acknowledged writes, and to another node's.
//!
//! There is no absolute number here, so that states which differ only in how far the ensemble has
//! come look alike.

use std::cmp::Ordering;

use itertools::Itertools;
use zoobreak_faults::FileKind;
use zoobreak_formats::snapshot::Snapshot;
use zoobreak_formats::txn_log::LogReader;
use zoobreak_history::{Epoch, Zxid};

use super::{Contents, Folder, Write};

/// Every relation has fewer values than this.
pub(super) const VALUES: usize = 5;
pub(super) type Own = [u8; 13];
pub(super) type Between = [u8; 8];

/// What a node would read from its folder.
#[derive(Default)]
pub(super) struct Summary {
    accepted: Epoch,
    current: Epoch,
    /// In the order of the files.
    logged: Vec<Zxid>,
    /// The newest that is whole.
    snapshot: Zxid,
    created_in_snapshot: Vec<Zxid>,
    /// For each kind of file, 0 unless one is unfinished; then how far it has come.
    unfinished: [u8; 4],
}

impl Summary {
    pub(super) fn of(folder: &Folder) -> Self {
        let mut summary = Self::default();
        let zxid_in = |name: &str| i64::from_str_radix(name.split('.').nth(1)?, 16).ok();
        let mut snapshots = Vec::new();
        for (name, contents) in folder.iter().sorted_by_key(|(name, _)| zxid_in(name)) {
            let Some(kind) = FileKind::of(name) else {
                continue;
            };
            let is_whole = match kind {
                _ if name.ends_with(".tmp") => false,
                FileKind::AcceptedEpoch => {
                    number(contents).map(|it| summary.accepted = it).is_some()
                }
                FileKind::CurrentEpoch => number(contents).map(|it| summary.current = it).is_some(),
                FileKind::Log => {
                    let (records, before) =
                        (LogReader::new(contents.reader()), summary.logged.len());
                    summary
                        .logged
                        .extend(records.flatten().map(|record| Zxid(record.header.zxid)));
                    summary.logged.len() > before
                }
                FileKind::Snapshot => {
                    snapshots.extend(zxid_in(name).map(|zxid| (Zxid(zxid), name, contents)));
                    true
                }
            };
            if !is_whole {
                summary.note_unfinished(kind, contents);
            }
        }
        for (zxid, name, contents) in snapshots.into_iter().rev() {
            let Ok(snapshot) = Snapshot::read_named(name.as_ref().as_ref(), contents.reader())
            else {
                summary.note_unfinished(FileKind::Snapshot, contents);
                continue;
            };
            summary.snapshot = zxid;
            summary.created_in_snapshot = snapshot
                .znodes
                .iter()
                .map(|znode| Zxid(znode.stat.czxid))
                .collect();
            break;
        }
        summary
    }

    fn note_unfinished(&mut self, kind: FileKind, contents: &Contents) {
        self.unfinished[kind as usize] = 1 + u8::from(!contents.head().is_empty());
    }

    /// As it ranks in an election.
    pub(super) fn vote(&self) -> (Epoch, Zxid) {
        (self.current, self.last())
    }

    fn last(&self) -> Zxid {
        self.logged.iter().copied().fold(self.snapshot, Zxid::max)
    }

    pub(super) fn own(&self, acknowledged: &[Write], is_observer: bool) -> Own {
        let newest = acknowledged.last().map_or(Zxid(0), |write| write.zxid);
        let is_logged = |write: &Write| self.logged.contains(&write.zxid);
        let is_held = |write: &Write| {
            self.created_in_snapshot.contains(&write.zxid)
                || is_logged(write) && write.zxid > self.snapshot
        };
        let [log, snapshot, current, accepted] = self.unfinished;
        [
            distance(self.accepted - self.current),
            distance(self.current - self.last().epoch()),
            self.logged
                .last()
                .map_or(3, |last| order(self.snapshot.cmp(last))),
            order(self.last().cmp(&newest)),
            order(self.snapshot.cmp(&newest)),
            flags(
                acknowledged.iter().all(is_held),
                acknowledged.iter().all(is_logged),
            ),
            flags(self.snapshot.epoch() == 0, self.snapshot.counter() == 0),
            flags(
                self.logged.is_sorted_by(|a, b| a < b),
                self.logged.contains(&self.snapshot),
            ),
            u8::from(is_observer),
            log,
            snapshot,
            current,
            accepted,
        ]
    }

    pub(super) fn towards(&self, other: &Self) -> Between {
        let last = other.last();
        [
            distance(self.accepted - other.accepted),
            distance(self.current - other.current),
            order(self.last().cmp(&last)),
            order(self.last().epoch().cmp(&last.epoch())),
            order(self.snapshot.cmp(&last)),
            order(self.last().cmp(&other.snapshot)),
            self.logged
                .first()
                .map_or(3, |first| order(first.cmp(&last))),
            flags(
                self.logged.contains(&last),
                self.logged.contains(&other.snapshot),
            ),
        ]
    }
}

pub(super) fn holds_every_write(own: &Own) -> bool {
    own[5] >= flags(true, false)
}

pub(super) fn has_unfinished_snapshot(own: &Own) -> bool {
    own[10] > 0
}

fn number(contents: &Contents) -> Option<Epoch> {
    str::from_utf8(contents.head()).ok()?.trim().parse().ok()
}

fn distance(difference: i64) -> u8 {
    (difference.clamp(-2, 2) + 2) as u8
}

fn order(ordering: Ordering) -> u8 {
    (ordering as i8 + 1) as u8
}

fn flags(first: bool, second: bool) -> u8 {
    2 * u8::from(first) + u8::from(second)
}
