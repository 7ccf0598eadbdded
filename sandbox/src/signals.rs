//! Signals that must not end this process.
#![allow(unsafe_code)]

use nix::sys::signal::{SigHandler, Signal, signal};

/// A write past `ulimit -f` then fails as any other does, here and in every child.
pub fn survive_file_size_limit() {
    ignore(Signal::SIGXFSZ);
}

/// Under `nohup`, takes back the handler for SIGHUP that `install` sets with the others.
pub fn keeping_hangups_ignored<T>(install: impl FnOnce() -> T) -> T {
    let was_ignored = ignore(Signal::SIGHUP);
    let installed = install();
    if was_ignored {
        ignore(Signal::SIGHUP);
    }
    installed
}

/// Returns whether it was ignored already.
fn ignore(which: Signal) -> bool {
    // SAFETY: no handler is installed, and the earlier one is not called.
    let before = unsafe { signal(which, SigHandler::SigIgn) };
    matches!(before, Ok(SigHandler::SigIgn))
}
