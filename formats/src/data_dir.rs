//! The names in a `version-2` folder: logs, snapshots and epoch files.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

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

pub(crate) fn named(paths: &[PathBuf], prefix: &str, suffixes: &[&str]) -> Vec<DataFile> {
    let zxid_in = |name: &str| {
        let rest = name.strip_prefix(prefix)?;
        suffixes
            .iter()
            .find_map(|suffix| i64::from_str_radix(rest.strip_suffix(suffix)?, 16).ok())
    };
    let file = |path: &PathBuf| {
        let zxid = zxid_in(path.file_name()?.to_str()?)?;
        Some(DataFile {
            zxid,
            path: path.clone(),
        })
    };
    let mut files = Vec::from_iter(paths.iter().filter_map(file));
    files.sort();
    files
}

/// The number in an epoch file or in `myid`, or `None` if there is no such file.
pub fn read_number(path: &Path) -> io::Result<Option<i64>> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => number_in(file?).map(Some),
    }
}

pub(crate) fn number_in(file: impl io::Read) -> io::Result<i64> {
    let number = io::read_to_string(crate::text::decoded(file))?
        .trim()
        .parse();
    number.map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "expected one decimal number"))
}
