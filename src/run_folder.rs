//! Opening the run folder that the user named.

use std::path::Path;

use anyhow::Result;
use zoobreak_history::RunFolder;

use crate::exit::bad_input;

/// `runs/latest` may as well be a campaign's folder, which gets a pointer to its runs.
pub(crate) fn open(root: &Path) -> Result<RunFolder> {
    let runs = root.join("runs");
    match RunFolder::open(root) {
        Err(_) if runs.is_dir() => Err(bad_input(format!(
            "{} is not a run folder; give one of the folders in {}",
            root.display(),
            runs.display()
        ))),
        opened => Ok(opened?),
    }
}
