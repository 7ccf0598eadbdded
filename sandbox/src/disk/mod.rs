//! Folders whose file calls can be stalled, failed and, if never synced, undone.
//!
//! A seccomp filter hands the calls to us, and we make them on the process's behalf, since the
//! filter alone sees neither paths nor results.

mod calls;
mod directory;
mod ledger;
mod seccomp;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::{io, thread};

use nix::errno::Errno;

use calls::Call;
use ledger::Ledger;
use seccomp::{Answer, Listener, Notice};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileCall {
    Create,
    Write,
    Sync,
    Truncate,
    Rename,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Before,
    After,
}

#[derive(Clone, Copy, Debug)]
pub struct FileEvent<'p> {
    pub call: FileCall,
    pub moment: Moment,
    /// For a rename, the new name.
    pub path: &'p Path,
}

type Policy = dyn Fn(FileEvent) -> io::Result<()> + Send + Sync;

/// How many of a write's bytes fit. With none, the write fails with ENOSPC.
pub type WriteLimit = dyn Fn(&Path, u64) -> u64 + Send + Sync;

#[derive(Clone, Copy, Debug, Default)]
pub struct PowerLoss {
    /// Only the root at this place.
    pub only: Option<usize>,
    /// The whole sectors in this share of each file's first unsynced write survive, and zeros
    /// stand for its rest.
    pub torn: Option<f64>,
    /// How many of each root's latest unsynced creations, renames and deletions are undone.
    pub forget: usize,
}

/// What a power loss took.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lost {
    pub bytes: u64,
    /// Such as `the creation of log.1`, the latest first.
    pub changes: Vec<String>,
}

pub struct Disk {
    /// Each stands for a file system of its own.
    roots: Vec<PathBuf>,
    policy: Box<Policy>,
    limits: Mutex<Vec<Weak<WriteLimit>>>,
    /// One for each root. They outlive each process, as the page cache does.
    ledgers: Mutex<Vec<Ledger>>,
    /// A sync is only noted, and does not wait for the host's disk.
    pretends: AtomicBool,
    callers: Mutex<Callers>,
}

#[derive(Default)]
struct Callers {
    are_cut_off: bool,
    waiting: Vec<(Weak<Listener>, Weak<Notice>)>,
}

impl Disk {
    /// `policy` is asked before and after each call on a file under one of `roots`, which
    /// must be canonical. The caller waits for
    /// as long as the policy blocks, and gets its OS error in place of the result.
    pub fn new(
        roots: Vec<PathBuf>,
        policy: impl Fn(FileEvent) -> io::Result<()> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            ledgers: Mutex::new(roots.iter().map(|_| Ledger::default()).collect()),
            roots,
            policy: Box::new(policy),
            limits: Mutex::default(),
            pretends: AtomicBool::default(),
            callers: Mutex::default(),
        })
    }

    /// Intercepts the calling thread and all that it spawns, for good.
    pub fn attach(self: Arc<Self>) -> io::Result<()> {
        // Started first, or it would inherit the filter and wait for itself.
        let (hand_over, listener) = mpsc::channel();
        thread::Builder::new().name("disk".into()).spawn(move || {
            if let Ok(listener) = listener.recv() {
                self.supervise(&Arc::new(listener));
            }
        })?;
        hand_over
            .send(Listener::install(&calls::TRAPPED)?)
            .map_err(io::Error::other)
    }

    /// For as long as the caller keeps `limit`.
    pub fn limit_writes(&self, limit: &Arc<WriteLimit>) {
        let mut limits = self.limits.lock().unwrap();
        limits.retain(|limit| limit.strong_count() > 0);
        limits.push(Arc::downgrade(limit));
    }

    /// From now on, all that was written counts as synced.
    pub fn write_back(&self) {
        self.ledgers.lock().unwrap().fill_with(Ledger::default);
    }

    /// For files that nobody will miss: a sync then counts, but takes no time.
    pub fn pretend_to_sync(&self) {
        self.pretends.store(true, Relaxed);
    }

    /// Undoes every write that was never synced. The process must be dead.
    pub fn lose_power(&self, how: PowerLoss) -> io::Result<Lost> {
        let mut lost = Lost::default();
        for (root, ledger) in self.ledgers.lock().unwrap().iter_mut().enumerate() {
            if how.only.is_none_or(|only| only == root) {
                std::mem::take(ledger).undo(how, &mut lost)?;
            }
        }
        Ok(lost)
    }

    /// Until [`Self::reconnect`], every call fails, and so do those that are stalled now. The files
    /// stay as a kill would leave them, while the process lives on. Nor can it write to a socket,
    /// by which others would learn what it made of those failures.
    pub fn cut_off(&self) {
        let mut callers = self.callers.lock().unwrap();
        callers.are_cut_off = true;
        let _no_call_is_half_made = self.ledgers.lock().unwrap();
        for (listener, notice) in callers.waiting.drain(..) {
            if let Some((listener, notice)) = listener.upgrade().zip(notice.upgrade()) {
                listener.answer(&notice, Answer::Fail(Errno::EIO.into()));
            }
        }
    }

    pub fn reconnect(&self) {
        self.callers.lock().unwrap().are_cut_off = false;
    }

    fn supervise(self: Arc<Self>, listener: &Arc<Listener>) {
        while let Some(notice) = listener.next() {
            let Some(call) = Call::decode(&notice, &self.roots) else {
                let is_cut_off = self.callers.lock().unwrap().are_cut_off;
                let answer = match is_cut_off && calls::sends(&notice) {
                    true => Answer::Fail(Errno::EPIPE.into()),
                    false => Answer::Continue,
                };
                listener.answer(&notice, answer);
                continue;
            };
            let (mut callers, notice) = (self.callers.lock().unwrap(), Arc::new(notice));
            if callers.are_cut_off {
                listener.answer(&notice, Answer::Fail(Errno::EIO.into()));
                continue;
            }
            callers.waiting.retain(|(_, it)| it.strong_count() > 0);
            (callers.waiting).push((Arc::downgrade(listener), Arc::downgrade(&notice)));
            // A stalled call must not stall the process's other threads.
            let (disk, listener) = (self.clone(), listener.clone());
            thread::spawn(move || {
                let answer = disk.serve(&call, &notice, &listener);
                listener.answer(&notice, answer.unwrap_or_else(Answer::Fail));
            });
        }
    }

    fn serve(&self, call: &Call, notice: &Notice, listener: &Listener) -> io::Result<Answer> {
        let event = |moment| FileEvent {
            call: call.kind(),
            moment,
            path: &call.path,
        };
        (self.policy)(event(Moment::Before))?;
        let mut ledgers = self.ledgers.lock().unwrap();
        // Checked under the lock, so that nothing is written after a power loss.
        if !listener.is_waiting(notice) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let limits = Vec::from_iter(self.limits.lock().unwrap().iter().flat_map(Weak::upgrade));
        let room = |wanted| (limits.iter()).fold(wanted, |wanted, limit| limit(&call.path, wanted));
        let answer = call.perform(notice, &mut ledgers[call.root], room)?;
        drop(ledgers);
        if !self.pretends.load(Relaxed) {
            call.wait_for_host(notice)?;
        }
        (self.policy)(event(Moment::After))?;
        Ok(answer)
    }
}
