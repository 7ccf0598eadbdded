//! Understanding a trapped system call, and making it on the caller's behalf.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::{Path, PathBuf};

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;

use super::FileCall;
use super::ledger::Ledger;
use super::seccomp::{Answer, Notice};

/// A longer write becomes a short one, which its caller continues.
const MAX_WRITE_BYTES: u64 = 4 << 20;

/// Only x86-64 has the older calls, and its C library prefers them.
#[cfg(target_arch = "x86_64")]
const OLDER: [libc::c_long; 2] = [libc::SYS_rename, libc::SYS_unlink];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: [libc::c_long; 2] = [-1, -2];
const RENAME: libc::c_long = OLDER[0];
const UNLINK: libc::c_long = OLDER[1];

pub(super) const TRAPPED: [libc::c_long; 10] = [
    libc::SYS_openat,
    libc::SYS_write,
    libc::SYS_pwrite64,
    libc::SYS_fsync,
    libc::SYS_fdatasync,
    libc::SYS_ftruncate,
    libc::SYS_renameat,
    RENAME,
    libc::SYS_unlinkat,
    UNLINK,
];

pub(super) struct Call {
    pub path: PathBuf,
    /// The place of the root that it is under.
    pub root: usize,
    action: Action,
}

enum Action {
    Create {
        flags: OFlag,
        mode: Mode,
    },
    Write {
        fd: i32,
        buffer: u64,
        length: u64,
        offset: Option<u64>,
    },
    Sync {
        fd: i32,
    },
    Truncate {
        fd: i32,
        length: u64,
    },
    Rename {
        from: PathBuf,
    },
    Delete,
}

/// Whether it writes to a socket other than a standard stream.
pub(super) fn sends(notice: &Notice) -> bool {
    let fd = notice.args[0] as i32;
    let file = || fs::metadata(format!("/proc/{}/fd/{fd}", notice.thread));
    notice.number == libc::SYS_write
        && fd > libc::STDERR_FILENO
        && file().is_ok_and(|it| it.file_type().is_socket())
}

impl Call {
    /// `None` unless the call changes a file under one of `roots`.
    pub(super) fn decode(notice: &Notice, roots: &[PathBuf]) -> Option<Self> {
        let [first, second, third, fourth, ..] = notice.args;
        let (fd, cwd) = (first as i32, libc::AT_FDCWD);
        let of_fd = |action| {
            Some((
                fs::read_link(format!("/proc/{}/fd/{fd}", notice.thread)).ok()?,
                action,
            ))
        };
        let (path, action) = match notice.number {
            libc::SYS_write => of_fd(Action::Write {
                fd,
                buffer: second,
                length: third,
                offset: None,
            })?,
            libc::SYS_pwrite64 => of_fd(Action::Write {
                fd,
                buffer: second,
                length: third,
                offset: Some(fourth),
            })?,
            libc::SYS_fsync | libc::SYS_fdatasync => of_fd(Action::Sync { fd })?,
            libc::SYS_ftruncate => of_fd(Action::Truncate { fd, length: second })?,
            libc::SYS_openat if third as i32 & libc::O_CREAT != 0 => {
                let (path, flags) = (
                    path_at(notice, fd, second)?,
                    OFlag::from_bits_retain(third as i32),
                );
                if path.exists() && !flags.contains(OFlag::O_TRUNC) {
                    return None;
                }
                (
                    path,
                    Action::Create {
                        flags,
                        mode: Mode::from_bits_truncate(fourth as u32),
                    },
                )
            }
            libc::SYS_renameat => (
                path_at(notice, third as i32, fourth)?,
                Action::Rename {
                    from: path_at(notice, fd, second)?,
                },
            ),
            RENAME => (
                path_at(notice, cwd, second)?,
                Action::Rename {
                    from: path_at(notice, cwd, first)?,
                },
            ),
            libc::SYS_unlinkat if third == 0 => (path_at(notice, fd, second)?, Action::Delete),
            UNLINK => (path_at(notice, cwd, first)?, Action::Delete),
            _ => return None,
        };
        let root = roots.iter().position(|root| path.starts_with(root))?;
        Some(Self { path, root, action })
    }

    pub(super) fn kind(&self) -> FileCall {
        match self.action {
            Action::Create { .. } => FileCall::Create,
            Action::Write { .. } => FileCall::Write,
            Action::Sync { .. } => FileCall::Sync,
            Action::Truncate { .. } => FileCall::Truncate,
            Action::Rename { .. } => FileCall::Rename,
            Action::Delete => FileCall::Delete,
        }
    }

    pub(super) fn perform(
        &self,
        notice: &Notice,
        ledger: &mut Ledger,
        room: impl FnOnce(u64) -> u64,
    ) -> io::Result<Answer> {
        match self.action {
            Action::Create { flags, mode } => {
                let open = || Ok(open(&self.path, flags | OFlag::O_CLOEXEC, mode)?);
                let file = ledger.create(&self.path, open)?.into();
                return Ok(Answer::Open {
                    file,
                    close_on_exec: flags.contains(OFlag::O_CLOEXEC),
                });
            }
            Action::Write {
                fd,
                buffer,
                length,
                offset,
            } => {
                let mut bytes = vec![0; room(length.min(MAX_WRITE_BYTES)) as usize];
                if bytes.is_empty() && length > 0 {
                    return Err(io::Error::from_raw_os_error(libc::ENOSPC));
                }
                memory(notice)?.read_exact_at(&mut bytes, buffer)?;
                let mut file = notice.borrow_file(fd)?;
                let old_length = file.metadata()?.len();
                let written = match offset {
                    Some(offset) => file.write_at(&bytes, offset)?,
                    None => file.write(&bytes)?,
                };
                let start = offset.map_or_else(
                    || file.stream_position().map(|end| end - written as u64),
                    Ok,
                )?;
                ledger.wrote(&self.path, old_length, start..start + written as u64);
                return Ok(Answer::Return(written));
            }
            Action::Sync { .. } => ledger.synced(&self.path),
            Action::Truncate { fd, length } => {
                notice.borrow_file(fd)?.set_len(length)?;
                ledger.commit();
            }
            Action::Rename { ref from } => ledger.rename(from, &self.path)?,
            Action::Delete => ledger.delete(&self.path)?,
        }
        Ok(Answer::Return(0))
    }

    /// A sync is really done, so that it takes the time that it takes without us.
    pub(super) fn wait_for_host(&self, notice: &Notice) -> io::Result<()> {
        match self.action {
            Action::Sync { fd } => notice.borrow_file(fd)?.sync_data(),
            _ => Ok(()),
        }
    }
}

fn memory(notice: &Notice) -> io::Result<File> {
    File::open(format!("/proc/{}/mem", notice.thread))
}

/// The absolute form of the C string at `address`, taken relative to the folder `fd`.
fn path_at(notice: &Notice, fd: i32, address: u64) -> Option<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = memory(notice).ok()?.read_at(&mut bytes, address).ok()?;
    let name = OsStr::from_bytes(
        CStr::from_bytes_until_nul(&bytes[..length])
            .ok()?
            .to_bytes(),
    );
    let base = match fd {
        libc::AT_FDCWD => format!("/proc/{}/cwd", notice.thread),
        fd => format!("/proc/{}/fd/{fd}", notice.thread),
    };
    let path = Path::new(&base).join(name);
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}
