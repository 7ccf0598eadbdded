//! Where a command writes when `--out` is not given.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, os};

use anyhow::{Context, Result};

const PARENT: &str = "runs";

/// Makes `runs/<time>-<name>`, and points `runs/latest` at it.
pub(crate) fn make_default(name: &str) -> Result<PathBuf> {
    let folder = make_unlinked(name)?;
    // The link is a convenience: a run beside this one may win it, and a user's file keeps its place.
    let latest = folder.with_file_name("latest");
    if latest.is_symlink() {
        let _ = fs::remove_file(&latest);
    }
    let _ = os::unix::fs::symlink(folder.file_name().unwrap_or_default(), latest);
    Ok(folder)
}

/// For what is no run, so that `runs/latest` stays one.
pub(crate) fn make_unlinked(name: &str) -> Result<PathBuf> {
    let parent = Path::new(PARENT);
    let remedy = || format!("cannot write in ./{PARENT}; give --out another folder");
    fs::create_dir_all(parent).with_context(remedy)?;
    let time = humantime::format_rfc3339_seconds(SystemTime::now())
        .to_string()
        .replace(['-', ':'], "");
    let mut folder = format!("{time}-{name}");
    for attempt in 2.. {
        match fs::create_dir(parent.join(&folder)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                folder = format!("{time}-{name}-{attempt}")
            }
            made => {
                made.with_context(remedy)?;
                break;
            }
        }
    }
    Ok(parent.join(folder))
}
