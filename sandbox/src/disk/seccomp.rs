//! The kernel's side: a filter that hands system calls to us, and our answers to them.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

pub(super) struct Listener(OwnedFd);

/// A thread that waits in a system call.
pub(super) struct Notice {
    id: u64,
    pub thread: u32,
    pub number: libc::c_long,
    pub args: [u64; 6],
}

pub(super) enum Answer {
    /// The kernel makes the call as usual.
    Continue,
    Return(usize),
    Open {
        file: File,
        close_on_exec: bool,
    },
    Fail(io::Error),
}

impl Listener {
    /// Traps `calls` on this thread and its descendants.
    pub(super) fn install(calls: &[libc::c_long]) -> io::Result<Self> {
        let step = |code: u32, k: u32, jt: usize| libc::sock_filter {
            code: code as u16,
            jt: jt as u8,
            jf: 0,
            k,
        };
        let mut steps = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
        for (index, &call) in calls.iter().enumerate() {
            steps.push(step(
                libc::BPF_JMP | libc::BPF_JEQ,
                call as u32,
                calls.len() - index,
            ));
        }
        steps.push(step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
        steps.push(step(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0));
        let program = libc::sock_fprog {
            len: steps.len() as u16,
            filter: steps.as_mut_ptr(),
        };
        // Without the second flag (Linux 5.19) a signal would restart a write that we have made.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        nix::sys::prctl::set_no_new_privs()?;
        // SAFETY: `program` and its steps outlive the call, which returns a new descriptor.
        unsafe {
            owned(libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &program,
            ))
        }
        .map(Self)
    }

    /// `None` once no thread has the filter.
    pub(super) fn next(&self) -> Option<Notice> {
        loop {
            let mut ready = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
            match poll(&mut ready, PollTimeout::NONE) {
                Err(Errno::EINTR) => continue,
                Ok(_) if !ready[0].revents()?.contains(PollFlags::POLLHUP) => {}
                _ => return None,
            }
            // SAFETY: all zeros is a valid seccomp_notif, and is what the kernel demands.
            let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            if self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) {
                let libc::seccomp_notif { id, pid, data, .. } = notice;
                return Some(Notice {
                    id,
                    thread: pid,
                    number: data.nr.into(),
                    args: data.args,
                });
            }
        }
    }

    /// False once the thread was killed.
    pub(super) fn is_waiting(&self, notice: &Notice) -> bool {
        self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { notice.id })
    }

    pub(super) fn answer(&self, notice: &Notice, answer: Answer) {
        let mut response = libc::seccomp_notif_resp {
            id: notice.id,
            val: 0,
            error: 0,
            flags: 0,
        };
        match answer {
            Answer::Continue => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Answer::Return(value) => response.val = value as i64,
            Answer::Fail(error) => response.error = -error.raw_os_error().unwrap_or(libc::EIO),
            Answer::Open {
                file,
                close_on_exec,
            } => {
                let mut gift = libc::seccomp_notif_addfd {
                    id: notice.id,
                    flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                    srcfd: file.as_raw_fd() as u32,
                    newfd: 0,
                    newfd_flags: if close_on_exec {
                        libc::O_CLOEXEC as u32
                    } else {
                        0
                    },
                };
                if self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut gift) {
                    return;
                }
                response.error = -libc::EMFILE;
            }
        }
        self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> bool {
        // SAFETY: each caller in this file passes the structure that its request takes.
        unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) >= 0 }
    }
}

impl Notice {
    /// The caller's own open file, which shares its position with ours.
    pub(super) fn borrow_file(&self, fd: RawFd) -> io::Result<File> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.thread))?;
        let process = status
            .lines()
            .find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
        let process: libc::pid_t = process.ok_or(Errno::ESRCH)?;
        // SAFETY: both calls take only integers, and return new descriptors.
        unsafe {
            let process = owned(libc::syscall(libc::SYS_pidfd_open, process, 0))?;
            owned(libc::syscall(
                libc::SYS_pidfd_getfd,
                process.as_raw_fd(),
                fd,
                0,
            ))
            .map(File::from)
        }
    }
}

/// # Safety
/// `result` is -1 or a descriptor that nothing else owns.
unsafe fn owned(result: libc::c_long) -> io::Result<OwnedFd> {
    let fd = Errno::result(result)? as RawFd;
    // SAFETY: by the caller's promise.
    Ok(unsafe { OwnedFd::from_raw_fd(fd) })
}
