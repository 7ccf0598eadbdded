//! Reading a stopped node's files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use zoobreak_formats::data_dir::{self, ACCEPTED_EPOCH, CURRENT_EPOCH};
use zoobreak_formats::snapshot::Snapshot;
use zoobreak_formats::txn_log::{LogError, LogReader};
use zoobreak_history::{DiskState, NodeId, Zxid};

/// `files` is the node's `version-2` folder.
pub(crate) fn read_disk(node: NodeId, files: &Path) -> io::Result<DiskState> {
    let mut state = DiskState {
        node,
        ..DiskState::default()
    };
    if !files.exists() {
        return Ok(state);
    }
    state.accepted_epoch = data_dir::read_number(&files.join(ACCEPTED_EPOCH))
        .ok()
        .flatten();
    state.current_epoch = data_dir::read_number(&files.join(CURRENT_EPOCH))
        .ok()
        .flatten();
    let mut snapshots = data_dir::snapshots(files)?.into_iter();
    state.snapshot = snapshots
        .rfind(|file| Snapshot::read_file(&file.path).is_ok())
        .map(|file| Zxid(file.zxid));

    // As in recovery, logs that end before the snapshot do not matter.
    let logs = data_dir::logs(files)?;
    let first = logs
        .iter()
        .rposition(|log| Some(Zxid(log.zxid)) <= state.snapshot)
        .unwrap_or(0);
    for log in &logs[first..] {
        for record in LogReader::open(&log.path)? {
            match (
                record.map(|record| Zxid(record.header.zxid)),
                state.log.last_mut(),
            ) {
                (Ok(zxid), Some((_, last))) if zxid.0 == last.0.wrapping_add(1) => *last = zxid,
                (Ok(zxid), _) => state.log.push((zxid, zxid)),
                (Err(LogError::Torn { .. }), _) => {}
                (Err(LogError::Io(error)), _) => return Err(error),
                (Err(damage), _) => {
                    state.damage = Some(format!("{} is {damage}", data_dir::log_name(log.zxid)))
                }
            }
        }
    }
    Ok(state)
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
