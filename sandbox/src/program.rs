//! A shell command with all that it starts, on a terminal of its own.
//!
//! A keeper process stands above it and adopts its orphans, so that not even a daemon gets away.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::prctl::{set_child_subreaper, set_pdeathsig};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, wait, waitpid};
use nix::unistd::Pid;

use crate::Process;

/// How closely a quiet terminal is watched, which is how well the time of its next line is known.
const LOOK_EVERY: Duration = Duration::from_millis(20);

pub struct Program {
    keeper: Process,
}

/// What a program prints. Runtimes write to a terminal line by line, and to a pipe in blocks.
pub struct Terminal {
    master: File,
    empty_at: Instant,
}

impl Program {
    /// `keeper` must call [`keep`], and `prepare` is that of [`Process::spawn`].
    pub fn spawn(
        mut keeper: Command,
        prepare: impl FnOnce() -> io::Result<()> + Send + 'static,
    ) -> io::Result<(Self, Terminal, mpsc::Receiver<ExitStatus>)> {
        let (terminal, printer) = Terminal::open()?;
        keeper
            .env("TERM", "dumb")
            .stdin(Stdio::null())
            .stdout(printer.try_clone()?)
            .stderr(printer);
        let (exited, exit) = mpsc::channel();
        let on_exit = move |_, status: io::Result<ExitStatus>| {
            let _ = exited.send(status.unwrap_or(ExitStatus::from_raw(libc::SIGKILL)));
        };
        let keeper = Process::spawn(keeper, prepare, on_exit)?;
        Ok((Self { keeper }, terminal, exit))
    }

    /// To each of its processes. Returns whether there was one.
    pub fn signal(&self, signal: Signal) -> bool {
        let mut told = BTreeSet::new();
        loop {
            let untold = Vec::from_iter(self.family().filter(|(pid, _)| told.insert(*pid)));
            untold.iter().for_each(|(pid, _)| {
                let _ = kill(*pid, signal);
            });
            // One may have been born while its parent was being stopped.
            if untold.is_empty() || signal != Signal::SIGSTOP {
                return !told.is_empty();
            }
        }
    }

    /// With SIGKILL. Returns whether it was still there.
    pub fn kill(&self) -> bool {
        self.keeper.signal(Signal::SIGTERM)
    }

    /// Whether the kernel shows some of its processes as stopped, and none as able to run.
    pub fn is_stopped(&self) -> bool {
        let states = String::from_iter(self.family().map(|(_, state)| state));
        states.contains('T') && !states.contains(['R', 'S'])
    }

    fn family(&self) -> impl Iterator<Item = (Pid, char)> {
        self.keeper.id().into_iter().flat_map(descendants)
    }
}

/// Runs `command` until it ends, or this process gets SIGTERM, or its parent dies. Then it kills
/// all that is left, and returns the exit code as a shell would give it.
pub fn keep(command: &str) -> io::Result<u8> {
    let awaited = SigSet::from_iter([Signal::SIGTERM, Signal::SIGCHLD]);
    awaited.thread_block()?;
    set_pdeathsig(Signal::SIGTERM)?;
    set_child_subreaper(true)?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).process_group(0);
    // SAFETY: pthread_sigmask is async-signal-safe, and the closure does not allocate.
    unsafe { shell.pre_exec(move || Ok(awaited.thread_unblock()?)) };
    let shell = Pid::from_raw(shell.spawn()?.id() as i32);
    let code = loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG))? {
            WaitStatus::Exited(pid, code) if pid == shell => break code,
            WaitStatus::Signaled(pid, signal, _) if pid == shell => break 128 + signal as i32,
            WaitStatus::StillAlive if awaited.wait()? == Signal::SIGTERM => {
                break 128 + libc::SIGKILL;
            }
            _ => {}
        }
    };
    loop {
        for (pid, _) in descendants(Pid::this()) {
            let _ = kill(pid, Signal::SIGKILL);
        }
        if wait() == Err(Errno::ECHILD) {
            return Ok(code as u8);
        }
    }
}

/// Each with the letter of its state, and parents before their children.
fn descendants(ancestor: Pid) -> Vec<(Pid, char)> {
    let read = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let state = fields.next()?.chars().next()?;
        Some((pid, state, Pid::from_raw(fields.next()?.parse().ok()?)))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut others = Vec::from_iter(entries.filter_map(read));
    let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
    while let Some(parent) = parents.pop() {
        for (pid, state, _) in others.extract_if(.., |process| process.2 == parent) {
            found.push((pid, state));
            parents.push(pid);
        }
    }
    found
}

impl Terminal {
    /// With the end that the program prints to. `openpty` would leak both into other children.
    fn open() -> io::Result<(Self, File)> {
        let master = (File::options().read(true).write(true))
            .custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK)
            .open("/dev/ptmx")?;
        let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
        // SAFETY: `master` is open, and TIOCGPTPEER returns a new descriptor that nobody else owns.
        let printer = unsafe {
            Errno::result(libc::unlockpt(master.as_raw_fd()))?;
            let peer = libc::ioctl(master.as_raw_fd(), libc::TIOCGPTPEER, flags);
            File::from_raw_fd(Errno::result(peer)?)
        };
        let empty_at = Instant::now();
        Ok((Self { master, empty_at }, printer))
    }

    /// Waits a moment at most, and gives no bytes if none came. `None` once the program is gone.
    pub fn read<'b>(&mut self, buffer: &'b mut [u8]) -> Option<&'b [u8]> {
        let asked = Instant::now();
        match self.master.read(buffer) {
            Ok(length @ 1..) => Some(&buffer[..length]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.empty_at = asked;
                let mut readable = [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)];
                let _ = ppoll(&mut readable, Some(LOOK_EVERY.into()), None);
                Some(&[])
            }
            Ok(0) | Err(_) => None,
        }
    }

    /// What was last read was printed after this, however late it was read.
    pub fn empty_at(&self) -> Instant {
        self.empty_at
    }
}
