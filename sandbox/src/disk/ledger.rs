//! What was written and never synced. `docs/faults.md` states the model.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A disk writes so many bytes whole or not at all.
const SECTOR: u64 = 512;

#[derive(Default)]
pub(super) struct Ledger {
    files: HashMap<PathBuf, Unsynced>,
    /// A sync is only noted here, and does not wait for the host's disk.
    pub pretends: bool,
}

#[derive(Default)]
struct Unsynced {
    /// The file's length before the first of `writes`.
    length: u64,
    /// In order. All but the first are merged where they adjoin.
    writes: Vec<Range<u64>>,
    /// What was on disk under this name before it was opened to be overwritten.
    replaced: Option<Vec<u8>>,
}

impl Ledger {
    pub(super) fn about_to_create(&mut self, path: &Path) -> io::Result<()> {
        let earlier = self.files.remove(path);
        if path.exists() {
            earlier
                .map(|earlier| earlier.undo(path, None))
                .transpose()?;
            let replaced = Some(fs::read(path)?);
            self.files.insert(
                path.into(),
                Unsynced {
                    replaced,
                    ..Unsynced::default()
                },
            );
        }
        Ok(())
    }

    pub(super) fn wrote(&mut self, path: &Path, old_length: u64, range: Range<u64>) {
        let first_write = || Unsynced {
            length: old_length,
            ..Unsynced::default()
        };
        let writes = &mut self
            .files
            .entry(path.into())
            .or_insert_with(first_write)
            .writes;
        match writes.as_mut_slice() {
            [_, .., last] if last.end == range.start => last.end = range.end,
            _ => writes.push(range),
        }
    }

    pub(super) fn synced(&mut self, path: &Path) {
        self.files.remove(path);
    }

    pub(super) fn renamed(&mut self, from: &Path, to: &Path) {
        match self.files.remove(from) {
            Some(unsynced) => self.files.insert(to.into(), unsynced),
            None => self.files.remove(to),
        };
    }

    pub(super) fn forget(&mut self) {
        self.files.clear();
    }

    pub(super) fn undo(&mut self, torn: Option<f64>) -> io::Result<u64> {
        let remaining = self.files.drain().filter(|(path, _)| path.exists());
        remaining
            .map(|(path, unsynced)| unsynced.undo(&path, torn))
            .sum()
    }
}

impl Unsynced {
    fn undo(mut self, path: &Path, torn: Option<f64>) -> io::Result<u64> {
        if let (Some(share), Some(first), None) = (torn, self.writes.first_mut(), &self.replaced) {
            let cut = first.start + ((first.end - first.start) as f64 * share) as u64;
            first.start = first.start.max(cut - cut % SECTOR);
            self.length = self.length.max(first.end);
        }
        let lost = self
            .writes
            .iter()
            .map(|write| write.end - write.start)
            .sum();
        if let Some(replaced) = self.replaced {
            return fs::write(path, replaced).map(|()| lost);
        }
        let mut file = File::options().write(true).open(path)?;
        let length = self.length.min(file.metadata()?.len());
        file.set_len(length)?;
        for write in self.writes.iter().filter(|write| write.start < length) {
            file.seek(SeekFrom::Start(write.start))?;
            io::copy(
                &mut io::repeat(0).take(write.end.min(length) - write.start),
                &mut file,
            )?;
        }
        Ok(lost)
    }
}
