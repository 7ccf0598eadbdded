//! Changes to whole files that survive a loss of power.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use zoobreak_formats::data_dir;
use zoobreak_formats::snapshot::Snapshot;

use super::error::{At, Result};

/// Syncs a file, or a folder's list of names.
pub(super) fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).at(path)
}

pub(super) fn sync_parent(path: &Path) -> Result<()> {
    sync(path.parent().expect("data files are in a version-2 folder"))
}

pub(super) fn staged(path: &Path) -> PathBuf {
    path.with_added_extension("tmp")
}

/// Writes what [`publish`] will put at `path`.
pub(super) fn stage(path: &Path, content: &[u8]) -> Result<()> {
    overwrite(&staged(path), content)
}

/// A crash may leave the file empty.
pub(super) fn overwrite(path: &Path, content: &[u8]) -> Result<()> {
    let mut file = File::create(path).at(path)?;
    file.write_all(content)
        .and_then(|()| file.sync_all())
        .at(path)
}

pub(super) fn publish(path: &Path) -> Result<()> {
    fs::rename(staged(path), path).at(path)?;
    sync_parent(path)
}

pub(super) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    stage(path, content)?;
    publish(path)
}

pub(super) fn write_snapshot(folder: &Path, zxid: i64, snapshot: &Snapshot) -> Result<()> {
    let path = folder.join(data_dir::snapshot_name(zxid));
    replace(&path, &snapshot.to_file_bytes())
}

pub(super) fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).at(path)?;
    sync_parent(path)
}
