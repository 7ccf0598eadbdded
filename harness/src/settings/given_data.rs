//! The user's own snapshots and logs, which the nodes start from copies of.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use zoobreak_faults::StartFrom;
use zoobreak_formats::data_folder::{DataFolder, FolderError};
use zoobreak_formats::recovery::{Ensemble, Members, Repair};
use zoobreak_formats::replica::{FlawKind, Paths, Replica};
use zoobreak_history::{NodeId, NodeInfo};

use crate::Error;
use crate::cluster::Files;

const ONE_SERVER: &str = "Give one server's dataDir, and after a comma its dataLogDir if that is \
    another. ID=DIR gives each node its own";

/// Refuses what no run could be held to. The files are read once for each process.
pub(crate) fn check(given: &StartFrom, nodes: &[NodeInfo]) -> Result<(), Error> {
    static PASSED: Mutex<BTreeSet<(String, usize)>> = Mutex::new(BTreeSet::new());
    let (mut passed, key) = (PASSED.lock().unwrap(), (given.to_string(), nodes.len()));
    let checked = match given {
        _ if passed.contains(&key) => Ok(()),
        StartFrom::Nothing => Ok(()),
        StartFrom::Shared(folders) => check_shared(folders),
        StartFrom::Own { folders, repair } => check_own(folders, *repair, nodes),
    };
    checked.map_err(|why| Error::Input(format!("cannot start from {given}: {why}")))?;
    passed.insert(key);
    Ok(())
}

/// The copies are the node's to change, whatever the originals allow.
pub(crate) fn copy(given: &StartFrom, node: NodeId, to: &Files) -> anyhow::Result<()> {
    let paths = match given {
        StartFrom::Shared(folders) => {
            // The epoch files of a running server may be older than its log, and ZooKeeper makes
            // missing ones from the last zxid.
            let DataFolder {
                snapshots, logs, ..
            } = in_place(folders)?;
            Vec::from_iter(snapshots.into_iter().chain(logs).map(|file| file.path))
        }
        StartFrom::Own { folders, .. } if let Some(own) = folders.get(&node) => {
            DataFolder::of_server(own)?.paths().collect()
        }
        StartFrom::Own { .. } | StartFrom::Nothing => return Ok(()),
    };
    to.all().iter().try_for_each(fs::create_dir_all)?;
    for path in paths {
        let copy = to.path_of(path.file_name().unwrap_or_default());
        let mut original = File::open(&path).map_err(|why| FolderError::Unreadable(path, why))?;
        io::copy(&mut original, &mut File::create(copy)?)?;
    }
    Ok(())
}

/// The node with the best history, and the repair if one around that node was asked for.
pub(crate) fn best(
    ensemble: &Ensemble,
    around: Option<NodeId>,
) -> Result<(NodeId, Option<Repair>), String> {
    let Some(leader) = around else {
        let best = ensemble.candidates().first().copied();
        let why = "no voter's files are whole, so there is no history to hold the run to. `zoobreak explain` says what is wrong with them";
        return Ok((best.ok_or(why)?, None));
    };
    let why = || {
        format!(
            "a repair around node {leader} needs that voter's files to be whole, and a quorum's folders"
        )
    };
    Ok((leader, Some(ensemble.repair(leader).ok_or_else(why)?)))
}

fn in_place(folders: &[PathBuf]) -> Result<DataFolder<'static>, FolderError> {
    DataFolder::of_server(folders).map(DataFolder::without_other_suffixes)
}

/// ZooKeeper must not silently load less from the files than their server had.
fn check_shared(folders: &[PathBuf]) -> Result<(), String> {
    let loaded = in_place(folders).and_then(|files| {
        let replica = Replica::load(&files, &mut Paths::default(), &|_, _| {})?;
        Ok((replica, files.snapshots.is_empty()))
    });
    let replica = match loaded {
        Ok((replica, false)) => replica,
        Ok((_, true)) => return Err(format!("there is no snapshot. {ONE_SERVER}")),
        Err(why @ FolderError::SeveralServers(..)) => return Err(format!("{why}. {ONE_SERVER}")),
        Err(why @ FolderError::Unreadable(..)) => return Err(why.to_string()),
    };
    // A running server's snapshot may be ahead, and some releases log a transaction twice.
    let is_as_the_server_had_it = |kind: &FlawKind| {
        matches!(
            kind,
            FlawKind::OutOfOrder(_) | FlawKind::SnapshotAheadOfLogs(_)
        )
    };
    match (replica.flaws.iter())
        .find(|it| it.breaks_history() && !is_as_the_server_had_it(&it.kind))
    {
        Some(flaw) => Err(format!("{flaw}. {ONE_SERVER}")),
        None if replica.znode_count() == 0 && replica.replayed.count() == 0 => Err(format!(
            "the tree is empty, and no log adds to it. {ONE_SERVER}"
        )),
        None => Ok(()),
    }
}

fn check_own(
    folders: &BTreeMap<NodeId, Vec<PathBuf>>,
    repair: Option<NodeId>,
    nodes: &[NodeInfo],
) -> Result<(), String> {
    for (id, own) in folders {
        if nodes.iter().all(|node| node.id != *id) {
            return Err(format!(
                "the run has nodes 1 to {}, and no node {id}",
                nodes.len()
            ));
        }
        DataFolder::of_server(own).map_err(|why| why.to_string())?;
    }
    let ids = |observer| {
        nodes
            .iter()
            .filter(|it| it.observer == observer)
            .map(|it| it.id)
            .collect()
    };
    let members = Members {
        are_guessed: false,
        voters: ids(false),
        observers: ids(true),
        has_groups: false,
    };
    let ensemble =
        Ensemble::load(folders, |_| members, &|_, _| {}).map_err(|why| why.to_string())?;
    best(&ensemble, repair).map(drop)
}

#[cfg(test)]
mod tests {
    use zoobreak_formats::jute::Jute;
    use zoobreak_formats::snapshot::{StoredStat, Znode};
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
                            stat: StoredStat {
                                czxid: *zxid,
                                ..Default::default()
                            },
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
                                opcode: zoobreak_formats::client::opcode::CLOSE_SESSION,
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
        let checked = check(&StartFrom::Shared(names.map(PathBuf::from).collect()), &[]);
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
