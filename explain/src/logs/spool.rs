//! A copy of a pipe, since a log is read more than once.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

const MAX_GIB: u64 = 4;

/// A file without a name, which is gone however the process ends.
pub(crate) struct Spool(File);

pub(crate) fn is_standard_input(path: &Path) -> bool {
    path == "-"
}

impl Spool {
    /// `None` unless `path` is a pipe.
    pub(crate) fn of(path: &Path) -> io::Result<Option<Self>> {
        if is_standard_input(path) {
            Self::copy(io::stdin().lock()).map(Some)
        } else if path.metadata()?.file_type().is_fifo() {
            Self::copy(File::open(path)?).map(Some)
        } else {
            Ok(None)
        }
    }

    fn copy(pipe: impl Read) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        match io::copy(&mut pipe.take(MAX_GIB << 30), &mut file)? >> 30 {
            MAX_GIB => Err(io::Error::other(format!(
                "a pipe must hold less than {MAX_GIB} GiB; save it to a file"
            ))),
            _ => Ok(Self(file)),
        }
    }

    pub(crate) fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}
