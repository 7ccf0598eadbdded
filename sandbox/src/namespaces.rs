//! Moving the controller into namespaces of its own.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::{fs, io, process};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork, getegid, geteuid};

/// Returns as PID 1 of new PID, mount and network namespaces, so that the kernel ends every
/// process we start when we end. The calling process stays outside, and exits as PID 1 does.
///
/// Call it before any thread exists.
pub fn become_init() -> io::Result<()> {
    unshare_all()?;
    // SAFETY: there is one thread, so the child may go on as any program does.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        process::exit(match waitpid(child, None)? {
            WaitStatus::Exited(_, code) => code,
            WaitStatus::Signaled(_, signal, _) => 128 + signal as i32,
            _ => 1,
        });
    }
    set_pdeathsig(Signal::SIGKILL)?;
    let none = None::<&str>;
    mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none)?;
    let inert = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    mount(Some("proc"), "/proc", Some("proc"), inert, none)?;
    Ok(())
}

fn unshare_all() -> io::Result<()> {
    let spaces = CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWNET;
    // Root does without a user namespace, in which it would lose its access to others' files.
    if unshare(spaces).is_ok() {
        return Ok(());
    }
    let (uid, gid) = (geteuid(), getegid());
    unshare(spaces | CloneFlags::CLONE_NEWUSER)?;
    // Keeping our own ids means that nodes lose the namespace's capabilities when they exec.
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{uid} {uid} 1"))?;
    fs::write("/proc/self/gid_map", format!("{gid} {gid} 1"))
}

/// Runs `probe`, a command that calls [`become_init`] and says on stderr why it could not.
pub fn namespaces_allowed(mut probe: Command) -> Result<(), String> {
    let output = probe.stdin(Stdio::null()).process_group(0).output();
    match output.map_err(|error| error.to_string())? {
        output if output.status.success() => Ok(()),
        output => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
    }
}
