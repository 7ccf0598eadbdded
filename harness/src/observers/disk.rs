//! Reading a node's files, when it has stopped or is about to get an error.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use zoobreak_formats::Release;
use zoobreak_formats::data_dir::{self, ACCEPTED_EPOCH, CURRENT_EPOCH, DataFile};
use zoobreak_formats::data_folder::DataFolder;
use zoobreak_formats::txn_log::{FILE_HEADER, LogError};
use zoobreak_history::{DiskState, Event, NodeId, Unfinished, Zxid};

use crate::cluster::Files;

pub(crate) fn disk_error(node: NodeId, files: &Files) -> Event {
    let is_empty = |log: &DataFile| log.path.metadata().is_ok_and(|file| file.len() == 0);
    let log_is_empty = files
        .list()
        .is_ok_and(|it| it.logs.last().is_some_and(is_empty));
    Event::DiskError { node, log_is_empty }
}

/// `release` is `None` for the built-in node.
pub(crate) fn read_disk(
    node: NodeId,
    files: &Files,
    release: Option<Release>,
) -> io::Result<DiskState> {
    let mut state = DiskState {
        node,
        ..DiskState::default()
    };
    let folder = files.list()?;
    state.accepted_epoch = folder.epoch(ACCEPTED_EPOCH).ok().flatten();
    state.current_epoch = folder.epoch(CURRENT_EPOCH).ok().flatten();
    let in_place = folder.snapshot().map(|(file, _)| file.zxid);
    // Only from 3.6 on may a snapshot's name have a suffix.
    let staged = (release >= Some(Release(3, 6, 0)))
        .then(|| folder.staged_snapshot())
        .flatten();
    state.snapshot = in_place.max(staged).map(Zxid);
    for log in folder.logs_after(state.snapshot.unwrap_or_default().0) {
        for record in folder.records(log)? {
            match (
                record.map(|record| Zxid(record.header.zxid)),
                state.log.last_mut(),
            ) {
                (Ok(zxid), Some((_, last))) if zxid.0 == last.0.wrapping_add(1) => *last = zxid,
                (Ok(zxid), _) => state.log.push((zxid, zxid)),
                (Err(LogError::Io(error)), _) => return Err(error),
                (Err(damage), _) => {
                    state.damage = Some(format!("{} is {damage}", data_dir::log_name(log.zxid)))
                }
            }
        }
    }
    state.unfinished = unfinished(&folder, &state, staged)?;
    Ok(state)
}

fn unfinished(
    folder: &DataFolder,
    state: &DiskState,
    staged_snapshot: Option<i64>,
) -> io::Result<BTreeSet<Unfinished>> {
    let mut found = BTreeSet::new();
    for log in &folder.logs {
        let mut header = [0; FILE_HEADER.len()];
        if File::open(&log.path)?.read_exact(&mut header).is_err() {
            found.insert(match Some(log) == folder.logs.last() {
                true => Unfinished::LogHeader,
                false => Unfinished::EarlierLogHeader,
            });
        } else if header.iter().all(|byte| *byte == 0) {
            found.insert(Unfinished::ZeroedLogHeader);
        } else if folder.records(log)?.next().is_none() {
            found.insert(Unfinished::LogRecord);
        }
    }
    let newest = folder.snapshots.last().map(|it| Zxid(it.zxid));
    found.extend((newest > state.snapshot).then_some(Unfinished::Snapshot));
    let staged_epoch = staged_snapshot.map(|zxid| Zxid(zxid).epoch());
    found.extend((staged_epoch > state.current_epoch).then_some(Unfinished::StagedSnapshotAhead));
    let read = |name: &str| folder.epoch(name);
    let is_empty = read(ACCEPTED_EPOCH).is_err() || read(CURRENT_EPOCH).is_err();
    found.extend(is_empty.then_some(Unfinished::Epoch));
    found.extend(match read(&format!("{CURRENT_EPOCH}.tmp")) {
        Ok(staged) => staged.map(|_| Unfinished::StagedEpoch),
        Err(_) => Some(Unfinished::EmptyStagedEpoch),
    });
    Ok(found)
}

/// The last error that a node's log holds past byte `since`.
pub(crate) fn last_error(log: &Path, since: u64) -> Option<String> {
    let mut file = File::open(log).ok()?;
    file.seek(SeekFrom::Start(since)).ok()?;
    let lines = BufReader::new(file)
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| String::from_utf8_lossy(&line).into_owned());
    let telling = lines.filter(|line| {
        ["Caused by: ", "Exception: ", "Error: ", "error: ", "ERROR "]
            .iter()
            .any(|mark| line.contains(mark))
            && !line.contains("Exiting JVM")
    });
    let line = telling.last()?;
    let message = line
        .rsplit_once(" - ")
        .map_or(line.as_str(), |(_, message)| message);
    Some(
        message
            .trim_start_matches("Caused by: ")
            .chars()
            .take(300)
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use std::fs;

    use zoobreak_formats::snapshot::Snapshot;

    use super::*;

    #[test]
    fn a_snapshot_that_was_never_renamed_counts_if_it_is_whole() {
        let (dir, whole) = (
            tempfile::tempdir().unwrap(),
            Snapshot::default().to_file_bytes(),
        );
        let files = Files::new(&[dir.path().into(), dir.path().into()], false);
        fs::create_dir(&files.data).unwrap();
        let with = |name: &str, bytes: &[u8]| {
            fs::write(files.path_of(name), bytes).unwrap();
            read_disk(1, &files, Some(Release(3, 6, 0)))
                .unwrap()
                .snapshot
        };
        assert_eq!(with("snapshot.1", &whole), Some(Zxid(1)));
        assert_eq!(with("snapshot.4.tmp", &whole[..20]), Some(Zxid(1)));
        assert_eq!(with("snapshot.4.tmp", &whole), Some(Zxid(4)));
        for passes_over in [None, Some(Release(3, 5, 10))] {
            assert_eq!(
                read_disk(1, &files, passes_over).unwrap().snapshot,
                Some(Zxid(1))
            );
        }
    }
}
