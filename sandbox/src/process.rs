//! A child process that can be signalled safely and cannot outlive us.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, mpsc};
use std::{fs, io, thread};

use nix::errno::Errno;
use nix::sys::prctl::set_pdeathsig;
pub use nix::sys::signal::Signal;
use nix::sys::signal::kill;
use nix::sys::stat::{Mode, umask};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;

#[derive(Clone)]
pub struct Process {
    /// `None` once reaped, after which the number may be another process's.
    pid: Arc<Mutex<Option<Pid>>>,
}

impl Process {
    /// `prepare` runs on a thread of its own, and the process inherits that thread's network
    /// namespace and system call filter. `on_exit` runs there too, with the process's id.
    pub fn spawn(
        mut command: Command,
        prepare: impl FnOnce() -> io::Result<()> + Send + 'static,
        on_exit: impl FnOnce(u32, io::Result<ExitStatus>) + Send + 'static,
    ) -> io::Result<Self> {
        let (spawned, result) = mpsc::channel();
        die_with_parent(&mut command);
        thread::Builder::new()
            .name("parent".into())
            .spawn(move || {
                let mut child = match prepare().and_then(|()| command.spawn()) {
                    Ok(child) => child,
                    Err(error) => return drop(spawned.send(Err(error))),
                };
                drop(command);
                let pid = Pid::from_raw(child.id() as i32);
                let process = Self {
                    pid: Arc::new(Mutex::new(Some(pid))),
                };
                drop(spawned.send(Ok(process.clone())));
                let ended = WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT;
                while waitid(Id::Pid(pid), ended) == Err(Errno::EINTR) {}
                *process.pid.lock().unwrap() = None;
                on_exit(child.id(), child.wait());
            })?;
        result.recv().map_err(io::Error::other)?
    }

    /// Whether there was still a process to signal.
    pub fn signal(&self, signal: Signal) -> bool {
        self.pid
            .lock()
            .unwrap()
            .is_some_and(|pid| kill(pid, signal).is_ok())
    }

    /// Whether the kernel shows it as stopped.
    pub fn is_stopped(&self) -> bool {
        self.proc_file("status")
            .is_some_and(|status| status.contains("\nState:\tT"))
    }

    /// Whether it has a handler for the signal.
    pub fn catches(&self, signal: Signal) -> bool {
        let status = self.proc_file("status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:"));
        let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
        mask.is_some_and(|mask| mask >> (signal as u32 - 1) & 1 == 1)
    }

    /// Whether a shared library with `name` in its path is loaded.
    pub fn has_loaded(&self, name: &str) -> bool {
        self.proc_file("maps")
            .is_some_and(|maps| maps.contains(name))
    }

    /// Whether it can open next to no more files.
    pub fn is_out_of_files(&self) -> bool {
        let pid = *self.pid.lock().unwrap();
        pid.is_some_and(|pid| crate::limits::has_last_descriptors(pid.as_raw() as u32))
    }

    pub(crate) fn id(&self) -> Option<Pid> {
        *self.pid.lock().unwrap()
    }

    fn proc_file(&self, name: &str) -> Option<String> {
        let pid = (*self.pid.lock().unwrap())?;
        fs::read_to_string(format!("/proc/{pid}/{name}")).ok()
    }
}

/// The process is killed when the *thread* that spawned it ends, and a Ctrl-C meant for us does
/// not reach it.
pub fn die_with_parent(command: &mut Command) {
    command.process_group(0);
    // SAFETY: prctl is async-signal-safe, and the closure does not allocate.
    unsafe { command.pre_exec(|| Ok(set_pdeathsig(Signal::SIGKILL)?)) };
}

/// For this process and its children.
pub fn keep_new_files_private() {
    umask(Mode::S_IRWXG | Mode::S_IRWXO);
}
