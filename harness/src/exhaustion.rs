//! Naming the limit of the host that a run has met.
//!
//! The controller's failure arrives as text, in which the C library's words stand for the error.

use std::io::{self, Write};
use std::{panic, process};

use zoobreak_sandbox::limits;

use crate::Error;

const CANNOT_RUN: &str = "cannot run the controller";

/// In the message of a panic, which has no error number.
const NO_THREAD: &str = "Resource temporarily unavailable";

/// What a JVM or the built-in node prints when the host refuses it something, and what that is.
const SHORTAGES: [(&str, i32); 6] = [
    ("pthread_create failed", libc::EAGAIN),
    ("native thread", libc::EAGAIN),
    ("Out of system resources", libc::EAGAIN),
    ("Resource temporarily unavailable (os error", libc::EAGAIN),
    ("insufficient memory for the Java Runtime", libc::ENOMEM),
    ("Cannot allocate memory", libc::ENOMEM),
];

pub(crate) fn shortage_in(output: &str) -> Option<io::Error> {
    let (_, errno) = SHORTAGES.iter().find(|(sign, _)| output.contains(sign))?;
    Some(io::Error::from_raw_os_error(*errno))
}

/// Libraries panic where they cannot start a thread. That is the host's failure, so it gets its remedy.
pub fn end_when_threads_run_out(exit_code: u8) {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !panic
            .payload_as_str()
            .is_some_and(|it| it.contains(NO_THREAD))
        {
            return usual(panic);
        }
        let refusal = io::Error::from_raw_os_error(libc::EAGAIN);
        let error = Error::of_controller(&format!("cannot start a thread: {refusal}"));
        let _ = writeln!(io::stderr(), "error: {error}");
        process::exit(exit_code.into());
    }));
}

impl Error {
    /// For a program that could not be started. `missing` says how to install it.
    pub(crate) fn of_tool(error: &io::Error, missing: impl FnOnce() -> String) -> Self {
        match remedy(&error.to_string()) {
            Some(_) => Self::of_controller(&format!("cannot start a process: {error}")),
            None => Self::Host(missing()),
        }
    }

    pub fn of_launch(error: io::Error) -> Self {
        Self::of_controller(&format!("{CANNOT_RUN}: {error}"))
    }

    /// From what the controller said when it failed.
    pub(crate) fn of_controller(why: &str) -> Self {
        if mentions(why, libc::ENOSPC) || mentions(why, libc::EDQUOT) {
            return Self::DiskFull(why.into());
        }
        Self::Host(match remedy(why) {
            Some(remedy) if !why.contains(&remedy) => format!("{why}. {remedy}"),
            _ => why.trim_start_matches("error: ").into(),
        })
    }

    /// Whether the host has run out of something, so that a further run would fail as well.
    pub fn is_exhaustion(&self) -> bool {
        match self {
            Self::Input(_) => false,
            Self::Host(why) => remedy(why).is_some(),
            Self::DiskFull(_) => true,
        }
    }
}

fn remedy(why: &str) -> Option<String> {
    if why.starts_with(CANNOT_RUN) && mentions(why, libc::ENOENT) {
        return Some(
            "The zoobreak program or its folder was replaced or removed while it ran".into(),
        );
    }
    if mentions(why, libc::EAGAIN) {
        return Some(
            "The limit on processes and threads is too low; raise it (ulimit -u, or the container's limit on pids), or use fewer --jobs".into(),
        );
    }
    if mentions(why, libc::ENOMEM) {
        return Some("Free some memory, or use a smaller heap or fewer --jobs".into());
    }
    if mentions(why, libc::EMFILE) {
        return Some(format!(
            "The limit on open files is {}; raise it (ulimit -n), or use fewer --clients",
            limits::most_open_files()
        ));
    }
    let bytes = limits::most_file_bytes().filter(|_| mentions(why, libc::EFBIG))?;
    Some(format!(
        "The limit on file size is {} KiB; raise it (ulimit -f)",
        bytes / 1024
    ))
}

fn mentions(message: &str, errno: i32) -> bool {
    message.contains(&io::Error::from_raw_os_error(errno).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_campaign_ends_when_its_own_program_is_gone_and_not_for_any_other_file() {
        let gone = || io::Error::from_raw_os_error(libc::ENOENT);
        assert!(Error::of_launch(gone()).is_exhaustion());
        assert!(!Error::of_controller(&format!("cannot start node 1: {}", gone())).is_exhaustion());
    }
}
