//! The `version-2` folder: logs, snapshots and epoch files.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The folder inside `dataDir` and `dataLogDir` that holds the files.
pub const VERSION_FOLDER: &str = "version-2";
pub const ACCEPTED_EPOCH: &str = "acceptedEpoch";
pub const CURRENT_EPOCH: &str = "currentEpoch";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct DataFile {
    /// From the name: a log's first zxid, or the last one applied when a snapshot was begun.
    pub zxid: i64,
    pub path: PathBuf,
}

pub fn log_name(first_zxid: i64) -> String {
    format!("log.{first_zxid:x}")
}

pub fn snapshot_name(last_zxid: i64) -> String {
    format!("snapshot.{last_zxid:x}")
}

/// The logs in a `version-2` folder, oldest first.
pub fn logs(folder: &Path) -> io::Result<Vec<DataFile>> {
    list(folder, "log.", &[""])
}

/// The snapshots in a `version-2` folder, oldest first.
pub fn snapshots(folder: &Path) -> io::Result<Vec<DataFile>> {
    list(folder, "snapshot.", &["", ".gz", ".snappy"])
}

/// Those that have not been renamed into place.
pub fn staged_snapshots(folder: &Path) -> io::Result<Vec<DataFile>> {
    list(folder, "snapshot.", &[".tmp"])
}

fn list(folder: &Path, prefix: &str, suffixes: &[&str]) -> io::Result<Vec<DataFile>> {
    let zxid_in = |name: &str| {
        let rest = name.strip_prefix(prefix)?;
        suffixes
            .iter()
            .find_map(|suffix| i64::from_str_radix(rest.strip_suffix(suffix)?, 16).ok())
    };
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(zxid) = entry.file_name().to_str().and_then(zxid_in) {
            files.push(DataFile {
                zxid,
                path: entry.path(),
            });
        }
    }
    files.sort();
    Ok(files)
}

/// The number in an epoch file or in `myid`, or `None` if there is no such file.
pub fn read_number(path: &Path) -> io::Result<Option<i64>> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text?,
    };
    let number = text.trim_start_matches('\u{feff}').trim().parse();
    number
        .map(Some)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "expected one decimal number"))
}
