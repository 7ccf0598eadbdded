//! A change of a directory that is not yet on the disk, and how it is undone.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::ledger::{Files, Unsynced};

pub(super) enum Change {
    Created(PathBuf),
    Renamed {
        from: PathBuf,
        to: PathBuf,
        replaced: Option<Unlinked>,
    },
    Deleted(PathBuf, Unlinked),
}

/// A file without a name. It is kept open, since a power loss may bring it back.
pub(super) struct Unlinked {
    pub file: File,
    pub unsynced: Option<Unsynced>,
}

impl Change {
    /// Every later one must be undone already. Returns it in words.
    pub(super) fn undo(self, files: &mut Files) -> io::Result<String> {
        let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        Ok(match self {
            Self::Created(path) => {
                fs::remove_file(&path)?;
                format!("the creation of {}", name(&path))
            }
            Self::Renamed { from, to, replaced } => {
                fs::rename(&to, &from)?;
                let unsynced = files.remove(&to);
                files.extend(unsynced.map(|it| (from.clone(), it)));
                replaced.map(|it| it.relink(&to, files)).transpose()?;
                format!("the rename of {} to {}", name(&from), name(&to))
            }
            Self::Deleted(path, unlinked) => {
                unlinked.relink(&path, files)?;
                format!("the deletion of {}", name(&path))
            }
        })
    }
}

impl Unlinked {
    fn relink(mut self, path: &Path, files: &mut Files) -> io::Result<()> {
        io::copy(&mut self.file, &mut File::create(path)?)?;
        files.remove(path);
        files.extend(self.unsynced.map(|it| (path.into(), it)));
        Ok(())
    }
}
