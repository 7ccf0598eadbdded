//! A node's own clock, through libfaketime.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::Error;

const FILE: &str = "faketime";

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    pub offset_millis: i64,
    /// Takes hold when the process starts.
    pub rate: Option<f64>,
}

pub(crate) fn library() -> Result<PathBuf, Error> {
    let usual = [
        format!("/usr/lib/{}-linux-gnu", env::consts::ARCH),
        "/usr/lib64".into(),
        "/usr/lib".into(),
        "/usr/local/lib".into(),
    ];
    let candidates = match env::var_os("ZOOBREAK_LIBFAKETIME") {
        Some(path) => vec![PathBuf::from(path)],
        None => usual
            .map(|folder| Path::new(&folder).join("faketime/libfaketimeMT.so.1"))
            .into(),
    };
    candidates.into_iter().find_map(|path| path.canonicalize().ok()).ok_or_else(|| {
        Error::Host(
            "clock faults need libfaketime. On Debian and Ubuntu: `sudo apt-get install libfaketime`. \
             Or set ZOOBREAK_LIBFAKETIME to the path of libfaketimeMT.so.1"
                .into(),
        )
    })
}

/// libfaketime 0.9.10 has no `FAKETIME_DISABLE_SHM`, and a killed process leaves these.
pub(crate) fn remove_leftovers(pid: u32) {
    // The semaphore goes last, since the library takes it to mean that the name is in use.
    for name in ["faketime_shm", "sem.faketime_sem"] {
        drop(fs::remove_file(format!("/dev/shm/{name}_{pid}")));
    }
}

impl Clock {
    /// A running process notices within a second.
    pub(crate) fn write(self, node_folder: &Path) -> io::Result<()> {
        let rate = self
            .rate
            .map(|rate| format!(" x{rate}"))
            .unwrap_or_default();
        let draft = node_folder.join(FILE).with_extension("tmp");
        fs::write(
            &draft,
            format!("{:+}{rate}\n", self.offset_millis as f64 / 1e3),
        )?;
        fs::rename(draft, node_folder.join(FILE))
    }

    pub(crate) fn install(
        self,
        command: &mut Command,
        library: &Path,
        node_folder: &Path,
    ) -> io::Result<()> {
        self.write(node_folder)?;
        command
            .env("LD_PRELOAD", library)
            .env("FAKETIME_TIMESTAMP_FILE", FILE)
            // It reads the file again once more whole seconds than these have begun.
            .env("FAKETIME_CACHE_DURATION", "0")
            .env("FAKETIME_DISABLE_SHM", "1");
        if self.rate.is_none() {
            // The first alone makes Java's timed waits return at once; the second breaks rates.
            command
                .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
                .env("FAKETIME_FORCE_MONOTONIC_FIX", "0");
        }
        Ok(())
    }
}
