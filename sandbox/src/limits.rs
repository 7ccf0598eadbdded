//! What the host allows this process and its children, and how near they are to it.

use std::path::Path;
use std::{fs, io};

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, setrlimit};
use nix::sys::statvfs::statvfs;

/// A process at its limit closes and opens files all the time, so a few are free at any moment.
const SPARE_FILES: u64 = 12;
const SPARE_BYTES: u64 = 256 << 10;

/// For this process and its children. The usual 1,024 are too few for 500 clients behind proxies.
pub fn allow_more_open_files() -> io::Result<()> {
    let most = most_open_files();
    Ok(setrlimit(Resource::RLIMIT_NOFILE, most, most)?)
}

/// After [`allow_more_open_files`].
pub fn most_open_files() -> u64 {
    getrlimit(Resource::RLIMIT_NOFILE).map_or(RLIM_INFINITY, |(_, hard)| hard)
}

pub fn most_file_bytes() -> Option<u64> {
    let (soft, _) = getrlimit(Resource::RLIMIT_FSIZE).ok()?;
    (soft != RLIM_INFINITY).then_some(soft)
}

/// Whether this process can open next to no more files.
pub fn is_out_of_files() -> bool {
    has_last_descriptors(std::process::id())
}

/// The kernel hands out the lowest free number, so the highest are used only when all others are.
/// Looking for them takes no descriptor, as listing the folder would.
pub(crate) fn has_last_descriptors(pid: u32) -> bool {
    let most = most_open_files();
    (most.saturating_sub(SPARE_FILES)..most)
        .any(|number| fs::symlink_metadata(format!("/proc/{pid}/fd/{number}")).is_ok())
}

/// Whether the file system of `path` has next to no room. One without a size says 0 of 0.
pub fn is_out_of_space(path: &Path) -> bool {
    statvfs(path).is_ok_and(|disk| {
        let free_bytes = disk.blocks_available().saturating_mul(disk.fragment_size());
        (disk.blocks() > 0 && free_bytes < SPARE_BYTES)
            || (disk.files() > 0 && disk.files_available() == 0)
    })
}
