//! What was written and never synced. `docs/faults.md` states the model.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::directory::{Change, Unlinked};
use super::{Lost, PowerLoss};

/// A disk writes so many bytes whole or not at all.
const SECTOR: u64 = 512;

pub(super) type Files = HashMap<PathBuf, Unsynced>;

/// Of one file system.
#[derive(Default)]
pub(super) struct Ledger {
    files: Files,
    /// Since the last sync of any file, oldest first. ext4 and XFS each keep one journal, so what
    /// survives is always a first part of these.
    changes: Vec<Change>,
}

#[derive(Default)]
pub(super) struct Unsynced {
    /// The file's length before the first of `writes`.
    length: u64,
    /// In order. All but the first are merged where they adjoin.
    writes: Vec<Range<u64>>,
    /// What was on disk under this name before it was opened to be overwritten.
    replaced: Option<Vec<u8>>,
}

impl Ledger {
    pub(super) fn create<F>(
        &mut self,
        path: &Path,
        open: impl FnOnce() -> io::Result<F>,
    ) -> io::Result<F> {
        let (earlier, is_new) = (self.files.remove(path), !path.exists());
        if !is_new {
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
        let file = open()?;
        (self.changes).extend(is_new.then(|| Change::Created(path.into())));
        Ok(file)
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
        self.commit();
    }

    /// The directories are on the disk as they are now.
    pub(super) fn commit(&mut self) {
        self.changes.clear();
    }

    pub(super) fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let replaced = File::open(to).ok();
        fs::rename(from, to)?;
        let (moved, unsynced) = (self.files.remove(from), self.files.remove(to));
        self.files.extend(moved.map(|it| (to.into(), it)));
        self.changes.push(Change::Renamed {
            from: from.into(),
            to: to.into(),
            replaced: replaced.map(|file| Unlinked { file, unsynced }),
        });
        Ok(())
    }

    pub(super) fn delete(&mut self, path: &Path) -> io::Result<()> {
        let file = File::open(path)?;
        fs::remove_file(path)?;
        let unsynced = self.files.remove(path);
        (self.changes).push(Change::Deleted(path.into(), Unlinked { file, unsynced }));
        Ok(())
    }

    pub(super) fn undo(mut self, how: PowerLoss, lost: &mut Lost) -> io::Result<()> {
        for change in self.changes.into_iter().rev().take(how.forget) {
            lost.changes.push(change.undo(&mut self.files)?);
        }
        for (path, unsynced) in self.files.into_iter().filter(|(path, _)| path.exists()) {
            lost.bytes += unsynced.undo(&path, how.torn)?;
        }
        Ok(())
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
