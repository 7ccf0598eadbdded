//! Finding out whether this host lets us make another process's file calls.
#![allow(unsafe_code)]

use std::{io, thread};

use nix::errno::Errno;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork, write};

use super::Disk;

impl Disk {
    /// Has a child write to a file in memory, through a disk. That takes all that a node's write
    /// does: the filter, the child's memory, and its descriptor.
    pub fn try_out() -> io::Result<()> {
        // On a thread of its own, since the filter stays with the thread.
        let trial = thread::spawn(|| {
            let file = memfd_create("zoobreak", MFdFlags::MFD_CLOEXEC)?;
            Self::new(vec!["/".into()], |_| Ok(())).attach()?;
            // SAFETY: the child calls only write and _exit, which are async-signal-safe.
            let ForkResult::Parent { child } = (unsafe { fork() })? else {
                let errno = write(&file, b"x").map_or_else(|errno| errno as i32, |_| 0);
                // SAFETY: as above.
                unsafe { libc::_exit(errno) }
            };
            match waitpid(child, None)? {
                WaitStatus::Exited(_, 0) => Ok(()),
                WaitStatus::Exited(_, errno) => Err(io::Error::from_raw_os_error(errno)),
                _ => Err(Errno::EINTR.into()),
            }
        });
        trial.join().expect("the trial does not panic")
    }
}
