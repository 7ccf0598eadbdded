//! What faults do to a stopped node's `version-2` folders.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rand::Rng;
use zoobreak_formats::data_dir::{self, ACCEPTED_EPOCH, CURRENT_EPOCH};
use zoobreak_formats::data_folder::DataFolder;
use zoobreak_formats::txn_log::{LogReader, Record};

use crate::Damage;

/// How many of the last records `cut-log-tail` may remove.
const LONGEST_CUT: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Epochs {
    pub accepted: i64,
    pub current: i64,
}

impl Epochs {
    /// `None` unless both files are there.
    pub fn read(folder: &Path) -> io::Result<Option<Self>> {
        let accepted = data_dir::read_number(&folder.join(ACCEPTED_EPOCH))?;
        let current = data_dir::read_number(&folder.join(CURRENT_EPOCH))?;
        Ok(accepted
            .zip(current)
            .map(|(accepted, current)| Self { accepted, current }))
    }

    pub fn shifted(self, accepted: i32, current: i32) -> Self {
        let shift = |epoch: i64, by: i32| (epoch + i64::from(by)).max(0);
        Self {
            accepted: shift(self.accepted, accepted),
            current: shift(self.current, current),
        }
    }

    pub fn write(self, folder: &Path) -> io::Result<()> {
        fs::write(folder.join(ACCEPTED_EPOCH), self.accepted.to_string())?;
        fs::write(folder.join(CURRENT_EPOCH), self.current.to_string())
    }
}

/// Says what it did, or `None` if there was nothing to delete.
pub fn wipe(folders: &[PathBuf]) -> io::Result<Option<String>> {
    let mut files = 0;
    for folder in folders {
        files += fs::read_dir(folder)?.count();
        fs::remove_dir_all(folder)?;
    }
    Ok((!folders.is_empty()).then(|| format!("deleted {files} files")))
}

/// Says what it did, or `None` if there was nothing to damage.
pub fn damage(
    mut folder: DataFolder,
    how: Damage,
    rng: &mut impl Rng,
) -> io::Result<Option<String>> {
    let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    if let Damage::CutLogTail | Damage::FlipLogBit = how {
        let Some((path, tail)) = log_tail(folder)? else {
            return Ok(None);
        };
        let record = &tail[rng.random_range(0..tail.len())];
        let (offset, zxid) = (
            rng.random_range(record.txn_offset()..record.end() - 1),
            record.header.zxid,
        );
        if how == Damage::FlipLogBit {
            flip_bit(&path, offset)?;
            return Ok(Some(format!(
                "flipped a bit of {zxid:#x} in {}",
                name(&path)
            )));
        }
        File::options().write(true).open(&path)?.set_len(offset)?;
        return Ok(Some(format!(
            "cut {} in the middle of {zxid:#x}",
            name(&path)
        )));
    }
    let Some(snapshot) = folder.snapshots.pop() else {
        return Ok(None);
    };
    let length = fs::metadata(&snapshot.path)?.len();
    if how == Damage::RemoveSnapshot {
        fs::remove_file(&snapshot.path)?;
        return Ok(Some(format!("removed {}", name(&snapshot.path))));
    }
    if length == 0 {
        return Ok(None);
    }
    flip_bit(&snapshot.path, rng.random_range(0..length))?;
    Ok(Some(format!("flipped a bit in {}", name(&snapshot.path))))
}

/// The last records of the newest log that has any.
fn log_tail(folder: DataFolder) -> io::Result<Option<(PathBuf, Vec<Record>)>> {
    use itertools::Itertools;
    for log in folder.logs.into_iter().rev() {
        let tail: Vec<Record> = LogReader::open(&log.path)?
            .map_while(Result::ok)
            .tail(LONGEST_CUT)
            .collect();
        if !tail.is_empty() {
            return Ok(Some((log.path, tail)));
        }
    }
    Ok(None)
}

fn flip_bit(path: &Path, offset: u64) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(path)?;
    let mut byte = [0];
    file.read_exact_at(&mut byte, offset)?;
    file.write_all_at(&[byte[0] ^ 1], offset)
}
