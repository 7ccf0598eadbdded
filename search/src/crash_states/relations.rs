//! How a node's files stand to each other, to the acknowledged writes, and to another node's.
//!
//! There is no absolute number here, so that states which differ only in how far the ensemble has
//! come look alike.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use zoobreak_faults::FileKind;
use zoobreak_formats::data_dir::{ACCEPTED_EPOCH, CURRENT_EPOCH};
use zoobreak_formats::data_folder::DataFolder;
use zoobreak_harness::trials::{Folder, Left, Write};
use zoobreak_history::{Epoch, Zxid};

/// Every relation has fewer values than this.
pub(super) const VALUES: usize = 5;
/// Beside the three values of an order: all of the other's newest log comes after this node's history.
const A_LOG_BEHIND: u8 = 3;
pub(super) type Between = [u8; 8];

/// A node's relations by itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Own {
    pub values: [u8; 13],
    /// These two are among the values too.
    pub holds_every_write: bool,
    pub has_unfinished_snapshot: bool,
}

/// As a corpus has its keys.
impl Hash for Own {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.values.hash(state);
    }
}

/// What a node would read from its folder.
#[derive(Default)]
pub(super) struct Summary {
    pub vote: (Epoch, i64),
    accepted: Epoch,
    current: Epoch,
    /// In the order of the files.
    logged: Vec<Zxid>,
    /// The first of the newest log that has any, unless no log is before it.
    after_roll: Option<Zxid>,
    /// The newest that is whole.
    snapshot: Zxid,
    /// Of its znodes' creations and last changes.
    in_snapshot: Vec<Zxid>,
    /// For each kind of file, 0 unless one is unfinished; then how far it has come.
    unfinished: [u8; 4],
}

impl Summary {
    pub(super) fn of(folder: &Folder) -> Self {
        let paths = folder
            .keys()
            .map(|name| PathBuf::from(&**name))
            .collect_vec();
        let contents = |path: &Path| folder.get(path.to_str()?);
        let files = DataFolder::of(&paths, |path| {
            Ok(Box::new(
                contents(path).ok_or(ErrorKind::NotFound)?.reader(),
            ))
        });
        let mut summary = Self::default();
        let mut unfinished = paths
            .iter()
            .filter(|path| path.extension().is_some_and(|it| it == "tmp"))
            .map(PathBuf::as_path)
            .collect_vec();
        for (name, epoch) in [
            (ACCEPTED_EPOCH, &mut summary.accepted),
            (CURRENT_EPOCH, &mut summary.current),
        ] {
            match files.epoch(name) {
                Ok(stored) => *epoch = stored.unwrap_or(0),
                Err(_) => unfinished.insert(0, Path::new(name)),
            }
        }
        for log in &files.logs {
            let (records, before) = (
                files.records(log).into_iter().flatten(),
                summary.logged.len(),
            );
            summary
                .logged
                .extend(records.flatten().map(|record| Zxid(record.header.zxid)));
            match summary.logged.get(before) {
                Some(&first) => summary.after_roll = (before > 0).then_some(first),
                None => unfinished.push(&log.path),
            }
        }
        let (loaded, snapshot) = files.snapshot().unzip();
        let newer = files
            .snapshots
            .iter()
            .rev()
            .take_while(|it| Some(*it) != loaded);
        unfinished.extend(newer.map(|it| &*it.path));
        summary.snapshot = Zxid(loaded.map_or(0, |file| file.zxid));
        let znodes = snapshot.iter().flat_map(|it| &it.znodes);
        let changes = znodes.flat_map(|znode| [znode.stat.czxid, znode.stat.mzxid]);
        summary.in_snapshot = changes.map(Zxid).collect();
        summary.vote = files.vote(summary.snapshot.0);
        for path in unfinished {
            if let Some((kind, contents)) = path.to_str().and_then(FileKind::of).zip(contents(path))
            {
                summary.unfinished[kind as usize] = 1 + u8::from(!contents.head().is_empty());
            }
        }
        summary
    }

    fn last(&self) -> Zxid {
        self.logged.iter().copied().fold(self.snapshot, Zxid::max)
    }

    pub(super) fn own(&self, acknowledged: &[Write], is_observer: bool) -> Own {
        let newest = acknowledged.last().map_or(Zxid(0), |write| write.zxid);
        let is_logged = |write: &Write| self.logged.contains(&write.zxid);
        let is_held = |write: &Write| {
            let leaves_no_zxid = matches!(
                write.left,
                Left::Nothing | Left::Perishable | Left::Znode(_, Some(_))
            );
            self.in_snapshot.contains(&write.zxid)
                || leaves_no_zxid && write.zxid <= self.snapshot
                || is_logged(write) && write.zxid > self.snapshot
        };
        let [log, snapshot, current, accepted] = self.unfinished;
        let holds_every_write = acknowledged.iter().all(is_held);
        let values = [
            distance(self.accepted - self.current),
            distance(self.current - self.last().epoch()),
            self.logged
                .last()
                .map_or(3, |last| order(self.snapshot.cmp(last))),
            order(self.last().cmp(&newest)),
            order(self.snapshot.cmp(&newest)),
            flags(holds_every_write, acknowledged.iter().all(is_logged)),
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
        ];
        Own {
            values,
            holds_every_write,
            has_unfinished_snapshot: snapshot > 0,
        }
    }

    pub(super) fn towards(&self, other: &Self) -> Between {
        let last = other.last();
        [
            distance(self.accepted - other.accepted),
            distance(self.current - other.current),
            match other.after_roll > Some(self.last()) {
                true => A_LOG_BEHIND,
                false => order(self.last().cmp(&last)),
            },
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

fn distance(difference: i64) -> u8 {
    (difference.clamp(-2, 2) + 2) as u8
}

fn order(ordering: Ordering) -> u8 {
    (ordering as i8 + 1) as u8
}

fn flags(first: bool, second: bool) -> u8 {
    2 * u8::from(first) + u8::from(second)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_that_is_a_whole_log_ahead_is_unlike_one_that_is_ahead_within_a_log() {
        let logging = |last, after_roll: Option<i64>| Summary {
            logged: (1..=last).map(Zxid).collect(),
            after_roll: after_roll.map(Zxid),
            ..Summary::default()
        };
        let towards = |after_roll| logging(3, None).towards(&logging(5, after_roll));
        assert_eq!(towards(Some(3)), towards(None));
        assert_ne!(towards(Some(4)), towards(None));
    }

    #[test]
    fn a_snapshot_holds_a_deletion_before_it_though_no_znode_shows_that() {
        let summary = Summary {
            snapshot: Zxid(5),
            in_snapshot: vec![Zxid(2)],
            ..Summary::default()
        };
        let holds = |zxid, left| {
            let write = Write {
                zxid: Zxid(zxid),
                left,
                ..Write::default()
            };
            summary.own(&[write], false).holds_every_write
        };
        assert!(holds(2, Left::Created) && holds(4, Left::Nothing));
        assert!(!holds(4, Left::Created) && !holds(6, Left::Nothing));
    }
}
