//! Naming the limit of the host that a run has met.
//!
//! The controller's failure arrives as text, in which the C library's words stand for the error.

use std::io;

use zoobreak_sandbox::limits;

use crate::Error;

const CANNOT_RUN: &str = "cannot run the controller";

impl Error {
    pub(crate) fn of_launch(error: io::Error) -> Self {
        Self::of_controller(&format!("{CANNOT_RUN}: {error}"))
    }

    /// From what the controller said when it failed.
    pub(crate) fn of_controller(why: &str) -> Self {
        if mentions(why, libc::ENOSPC) || mentions(why, libc::EDQUOT) {
            return Self::DiskFull(why.into());
        }
        Self::Host(match remedy(why) {
            Some(remedy) => format!("{why}. {remedy}"),
            None => why.into(),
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
