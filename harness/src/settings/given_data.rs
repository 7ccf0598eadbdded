//! The user's own snapshots and logs, which every node starts from a copy of.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use itertools::Itertools;
use zoobreak_faults::Settings;
use zoobreak_formats::data_dir::{DataFile, VERSION_FOLDER};
use zoobreak_formats::data_folder::{DataFolder, ReplayError};
use zoobreak_history::Zxid;

use crate::Error;

const ONE_SERVER: &str =
    "Give one server's dataDir, and after a comma its dataLogDir if that is another";

/// Epoch files are left out: those of a running server may be older than its log, and ZooKeeper
/// makes missing ones from the last zxid.
pub(crate) struct GivenData {
    /// As the user named them.
    folders: String,
    files: DataFolder<'static>,
}

impl GivenData {
    pub(crate) fn of(settings: &Settings) -> Result<Option<Self>, Error> {
        let folders = &settings.start_from;
        let Some(first) = folders.first() else {
            return Ok(None);
        };
        let version_folder = |folder: &PathBuf| {
            let inner = Some(folder.join(VERSION_FOLDER)).filter(|inner| inner.is_dir());
            inner.unwrap_or(folder.clone())
        };
        let unreadable = |folder: &Path, why| {
            Error::Input(format!("cannot start from {}: {why}", folder.display()))
        };
        let mut given = Self {
            folders: folders.iter().map(|it| it.display()).join(","),
            files: DataFolder::at(&version_folder(first)).map_err(|why| unreadable(first, why))?,
        };
        for folder in folders.iter().unique().skip(1) {
            let DataFolder {
                snapshots, logs, ..
            } = DataFolder::at(&version_folder(folder)).map_err(|why| unreadable(folder, why))?;
            let is_second = |own: &[DataFile], all: &[DataFile]| !own.is_empty() && !all.is_empty();
            if is_second(&snapshots, &given.files.snapshots) || is_second(&logs, &given.files.logs)
            {
                return Err(given.refuse(format!(
                    "these are the files of several servers, which together make a state that never was. {ONE_SERVER}"
                )));
            }
            given.files.snapshots.extend(snapshots);
            given.files.logs.extend(logs);
        }
        Ok(Some(given))
    }

    /// Refuses files from which ZooKeeper would silently load less than their server had. They are
    /// read once for each process.
    pub(crate) fn check(&self) -> Result<(), Error> {
        static WHOLE: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let mut whole = WHOLE.lock().unwrap();
        if !whole.contains(&self.folders) {
            self.check_history().map_err(|why| self.refuse(why))?;
            whole.insert(self.folders.clone());
        }
        Ok(())
    }

    fn check_history(&self) -> Result<(), String> {
        let newest =
            (self.files.snapshots.last()).ok_or(format!("there is no snapshot. {ONE_SERVER}"))?;
        let read = |file: &DataFile| {
            let snapshot = self.files.read_snapshot(file);
            let damage = |why| format!("{} cannot be loaded ({why})", file.path.display());
            snapshot.map(|it| (Zxid(file.zxid), it)).map_err(damage)
        };
        let (taken, snapshot) = read(newest).or_else(|damage| {
            let older = self
                .files
                .snapshots
                .iter()
                .rev()
                .skip(1)
                .flat_map(read)
                .next();
            let reaches = |from| self.replay(from).is_ok_and(|last| last.0 >= newest.zxid);
            (older.filter(|(from, _)| reaches(*from))).ok_or(format!(
                "{damage}, and no older snapshot and logs make up for it"
            ))
        })?;
        let is_own = |path: &str| ["", "zookeeper"].contains(&path.split('/').nth(1).unwrap_or(""));
        match self.replay(taken)? == taken && snapshot.znodes.iter().all(|it| is_own(&it.path)) {
            true => Err(format!(
                "the tree is empty, and no log adds to it. {ONE_SERVER}"
            )),
            false => Ok(()),
        }
    }

    /// The last zxid that the logs bring a snapshot to.
    fn replay(&self, snapshot: Zxid) -> Result<Zxid, String> {
        let last = self.files.replay(snapshot.0, i64::MAX, drop);
        last.map(Zxid).map_err(|why| match why {
            ReplayError::Gap(..) => format!("{why}. {ONE_SERVER}"),
            ReplayError::Unreadable(..) => why.to_string(),
        })
    }

    fn refuse(&self, why: String) -> Error {
        Error::Input(format!("cannot start from {}: {why}", self.folders))
    }

    /// The copies are the node's to change, whatever the originals allow.
    pub(crate) fn copy_to(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        for DataFile { path, .. } in self.files.snapshots.iter().chain(&self.files.logs) {
            let copy = folder.join(path.file_name().unwrap_or_default());
            io::copy(&mut File::open(path)?, &mut File::create(copy)?)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_formats::jute::Jute;
    use zoobreak_formats::snapshot::Znode;
    use zoobreak_formats::txn::TxnHeader;
    use zoobreak_formats::txn_log::{FILE_HEADER, write_record};

    use zoobreak_formats::data_dir;
    use zoobreak_formats::snapshot::Snapshot;

    use super::*;

    const EPOCH: i64 = 1 << 32;

    enum Stored {
        Snapshot(i64, &'static str),
        EmptySnapshotFile(i64),
        Log(std::ops::RangeInclusive<i64>),
    }
    use Stored::{EmptySnapshotFile, Log};

    fn verdict(folders: &[&[Stored]]) -> String {
        let root = tempfile::tempdir().unwrap();
        let names = folders.iter().enumerate().map(|(nth, files)| {
            let folder = root.path().join(nth.to_string());
            fs::create_dir(&folder).unwrap();
            for file in *files {
                let (name, bytes) = match file {
                    Stored::Snapshot(zxid, path) => {
                        let znodes = vec![Znode {
                            path: (*path).into(),
                            data: None,
                            acl_key: -1,
                            stat: Default::default(),
                        }];
                        let snapshot = Snapshot {
                            znodes,
                            ..Snapshot::default()
                        };
                        (data_dir::snapshot_name(*zxid), snapshot.to_file_bytes())
                    }
                    EmptySnapshotFile(zxid) => (data_dir::snapshot_name(*zxid), Vec::new()),
                    Log(zxids) => {
                        let mut bytes = FILE_HEADER.to_vec();
                        for zxid in zxids.clone() {
                            let header = TxnHeader {
                                zxid,
                                ..TxnHeader::default()
                            };
                            write_record(&mut bytes, &header.to_bytes());
                        }
                        (data_dir::log_name(*zxids.start()), bytes)
                    }
                };
                fs::write(folder.join(name), bytes).unwrap();
            }
            folder.display().to_string()
        });
        let settings = Settings {
            start_from: names.into_iter().map(PathBuf::from).collect(),
            ..Settings::default()
        };
        let checked = GivenData::of(&settings).and_then(|given| given.unwrap().check());
        checked.map_or_else(|refusal| refusal.to_string(), |()| "whole".into())
    }

    #[test]
    fn one_servers_whole_history_is_taken() {
        let (empty, log) = (
            || Stored::Snapshot(0, "/zookeeper"),
            || Log(EPOCH + 1..=EPOCH + 9),
        );
        for folders in [
            &[&[empty(), log()][..]][..],
            &[&[empty()], &[log(), Log(3 * EPOCH + 1..=3 * EPOCH + 2)]],
            &[&[Stored::Snapshot(EPOCH + 5, "/a")]],
            &[&[empty(), EmptySnapshotFile(EPOCH + 5), log()]],
            // As after a SNAP.
            &[&[
                log(),
                Stored::Snapshot(EPOCH + 20, "/a"),
                Log(EPOCH + 21..=EPOCH + 22),
            ]],
        ] {
            assert_eq!(verdict(folders), "whole");
        }
    }

    #[test]
    fn what_no_server_had_is_refused() {
        let (empty, log) = (
            || Stored::Snapshot(0, "/zookeeper"),
            || Log(EPOCH + 1..=EPOCH + 9),
        );
        for (folders, words) in [
            (&[&[empty(), log()][..], &[empty()]][..], "several servers"),
            (&[&[empty(), log()], &[log()]], "several servers"),
            (&[&[log()]], "no snapshot"),
            (&[&[empty()]], "the tree is empty"),
            (
                &[&[empty(), EmptySnapshotFile(EPOCH + 5)]],
                "snapshot.100000005 cannot be loaded",
            ),
            (
                &[&[empty(), log(), EmptySnapshotFile(EPOCH + 10)]],
                "cannot be loaded",
            ),
            (
                &[&[empty()], &[Log(EPOCH + 4..=EPOCH + 9)]],
                "between 0x0 and 0x100000004",
            ),
        ] {
            let verdict = verdict(folders);
            assert!(verdict.contains(words), "{verdict}");
        }
    }
}
