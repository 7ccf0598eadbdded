//! What tells one checkout of ZooKeeper from another with the same number.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use crate::launcher;

pub(crate) fn is_checkout(folder: &Path) -> bool {
    folder.join("zookeeper-server/pom.xml").exists()
}

/// Such as `my-build at 1a2b3c4 with changes`. It stays the same while this process runs.
pub(crate) fn label(folder: &Path) -> String {
    static KNOWN: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap();
    known
        .entry(folder.into())
        .or_insert_with(|| ask_git(folder))
        .clone()
}

fn ask_git(folder: &Path) -> String {
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        // Otherwise it would write to the checkout's index, or ask a repository around the folder.
        git.args(["--no-optional-locks", "--git-dir=.git"])
            .args(arguments)
            .current_dir(folder);
        let output = launcher::output(git)
            .ok()
            .filter(|it| it.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let whole = folder.canonicalize().unwrap_or_default();
    // Commas join the versions of a mixed ensemble.
    let name = whole
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(',', " ");
    let changes = git(&["status", "--porcelain", "--untracked-files=no"]).unwrap_or_default();
    match git(&["rev-parse", "--short", "HEAD"]) {
        Some(commit) if changes.is_empty() => format!("{name} at {commit}"),
        Some(commit) => format!("{name} at {commit} with changes"),
        None => name,
    }
}
