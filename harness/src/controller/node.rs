//! One node: its folder, and the processes that run in it one after another.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io;
use std::net::SocketAddrV4;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::{oneshot, watch};
use tokio::task::{spawn_blocking, spawn_local};
use tokio::time::{sleep, timeout};
use zoobreak_history::{Doubt, Epoch, Event, Micros, NodeExit, NodeId, Recorder, Role, RoleSample};
use zoobreak_sandbox::{Disk, Network, Process, Signal};

use crate::clock::Clock;
use crate::observers::{ask_role, last_error, read_disk};
use crate::settings::host;
use crate::target::Target;

const POLL_EVERY: Duration = Duration::from_millis(50);
const ZXID_SAMPLE_EVERY: Micros = 250_000;
/// After this, SIGKILL follows SIGTERM, as with a service manager.
const GRACE: Duration = Duration::from_secs(10);

/// How a node's processes are started.
pub(super) struct Launch {
    pub folder: PathBuf,
    /// Its `version-2` folder.
    pub files: PathBuf,
    pub log: PathBuf,
    /// With its version.
    pub target: RefCell<(Target, String)>,
    pub defect: Option<String>,
    pub network: Arc<dyn Network>,
    /// Where the harness asks it questions.
    pub monitor_address: SocketAddrV4,
    /// Only in runs that need them.
    pub disk: Option<Arc<Disk>>,
    pub faketime: Option<PathBuf>,
    pub slow_fsync: Arc<Mutex<SlowFsync>>,
}

#[derive(Default)]
pub(super) struct SlowFsync {
    pub delay: Duration,
    pub delayed: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Kill,
    Terminate,
    PowerLoss { torn: Option<f64> },
}

pub(super) struct Node {
    pub id: NodeId,
    pub is_observer: bool,
    pub launch: Launch,
    pub clock: Cell<Clock>,
    recorder: Recorder,
    life: RefCell<Option<Rc<Life>>>,
    /// The latest sample, and when it was asked for.
    seen: Cell<(RoleSample, Micros)>,
    recorded: Cell<Option<(RoleSample, Micros)>>,
    /// How its last process ended.
    pub last_exit: RefCell<String>,
}

struct Life {
    process: Process,
    ending: Cell<Option<Ending>>,
    paused: Cell<bool>,
    /// Closed once the exit is recorded and the files are read.
    over: watch::Receiver<()>,
}

impl Node {
    pub(super) fn new(
        id: NodeId,
        is_observer: bool,
        launch: Launch,
        recorder: Recorder,
    ) -> Rc<Self> {
        let seen = Cell::new((
            RoleSample {
                node: id,
                role: Role::Down,
                zxid: None,
                epoch: None,
            },
            0,
        ));
        let (clock, life, recorded, last_exit) = Default::default();
        let node = Rc::new(Self {
            id,
            is_observer,
            launch,
            clock,
            recorder,
            life,
            seen,
            recorded,
            last_exit,
        });
        node.set_role(Role::Down);
        node
    }

    pub(super) fn role(&self) -> Role {
        self.seen.get().0.role
    }

    pub(super) fn epoch(&self) -> Option<Epoch> {
        self.seen.get().0.epoch
    }

    /// Whether [`Self::role`] is no older than `time`.
    pub(super) fn is_known_since(&self, time: Micros) -> bool {
        let (sample, asked) = self.seen.get();
        asked >= time || matches!(sample.role, Role::Down | Role::Paused)
    }

    pub(super) fn process(&self) -> Option<Process> {
        self.life().map(|life| life.process.clone())
    }

    pub(super) fn is_running(&self) -> bool {
        self.life().is_some()
    }

    pub(super) fn write_back(&self) {
        self.launch.disk.iter().for_each(|disk| disk.write_back());
    }

    fn life(&self) -> Option<Rc<Life>> {
        self.life.borrow().clone()
    }

    /// Does nothing if it is running.
    pub(super) async fn start(self: &Rc<Self>) -> Result<()> {
        if let Some(life) = self
            .life()
            .filter(|life| life.ending.get().is_some() || self.role() == Role::Down)
        {
            life.ended().await;
        }
        if self.is_running() {
            return Ok(());
        }
        let (exited, exit) = oneshot::channel();
        let (process, log_start) = self
            .spawn(exited)
            .with_context(|| format!("cannot start node {}", self.id))?;
        let (done, over) = watch::channel(());
        let life = Rc::new(Life {
            process,
            ending: Cell::default(),
            paused: Cell::default(),
            over,
        });
        self.life.replace(Some(life.clone()));
        self.recorder.record(Event::NodeStarted {
            node: self.id,
            target: self.launch.target.borrow().1.clone(),
        });
        self.set_role(Role::Unresponsive);
        let node = self.clone();
        spawn_local(async move {
            let status = tokio::select! {
                status = exit => status.ok().and_then(io::Result::ok),
                () = node.poll_role(&life) => None,
            };
            node.bury(&life, status, log_start).await;
            node.life.take();
            drop(done);
        });
        Ok(())
    }

    /// Also returns where this process's lines start in the log.
    fn spawn(&self, exited: oneshot::Sender<io::Result<ExitStatus>>) -> io::Result<(Process, u64)> {
        let launch = &self.launch;
        let mut command = launch
            .target
            .borrow()
            .0
            .command(&launch.folder, launch.defect.as_deref())?;
        let log = File::options()
            .create(true)
            .append(true)
            .open(&launch.log)?;
        let log_start = log.metadata()?.len();
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        if let Some(library) = &launch.faketime {
            self.clock
                .get()
                .install(&mut command, library, &launch.folder)?;
        }
        let (network, disk, host) = (launch.network.clone(), launch.disk.clone(), host(self.id));
        let prepare = move || {
            network.enter(host)?;
            disk.map_or(Ok(()), Disk::attach).map_err(|error| {
                io::Error::other(format!(
                    "disk faults need seccomp user notification, of Linux 5.19 or later: {error}"
                ))
            })
        };
        let has_own_clock = launch.faketime.is_some();
        let on_exit = move |pid, status| {
            if has_own_clock {
                crate::clock::remove_leftovers(pid);
            }
            drop(exited.send(status));
        };
        Ok((Process::spawn(command, prepare, on_exit)?, log_start))
    }

    /// Signals at once. The future says how it ended, or `None` if it was not running.
    pub(super) fn end(&self, ending: Ending) -> impl Future<Output = Option<String>> {
        let life = self.life();
        let signalled = life.as_ref().is_some_and(|life| {
            life.ending.set(Some(ending));
            match ending {
                Ending::Terminate => {
                    let signalled = life.process.signal(Signal::SIGTERM);
                    // For a paused process. One that runs may be gone already.
                    life.process.signal(Signal::SIGCONT);
                    signalled
                }
                Ending::Kill | Ending::PowerLoss { .. } => life.process.signal(Signal::SIGKILL),
            }
        });
        async move {
            let life = life?;
            if timeout(GRACE, life.ended()).await.is_err() {
                life.process.signal(Signal::SIGKILL);
                life.ended().await;
            }
            signalled.then(|| self.last_exit.borrow().clone())
        }
    }

    /// Returns whether that changed anything.
    pub(super) fn set_paused(&self, paused: bool) -> bool {
        let Some(life) = self.life().filter(|life| life.paused.get() != paused) else {
            return false;
        };
        let signalled = life.process.signal(if paused {
            Signal::SIGSTOP
        } else {
            Signal::SIGCONT
        });
        if signalled {
            life.paused.set(paused);
            self.set_role(if paused {
                Role::Paused
            } else {
                Role::Unresponsive
            });
        }
        signalled
    }

    async fn poll_role(&self, life: &Life) {
        loop {
            let asked = self.recorder.now();
            if !life.paused.get() {
                let sample =
                    ask_role(self.id, self.launch.monitor_address, &self.launch.files).await;
                // A pause or a resume since the question makes the answer stale.
                if asked >= self.seen.get().1 {
                    self.observe(sample, asked);
                }
            }
            sleep(POLL_EVERY).await;
        }
    }

    fn set_role(&self, role: Role) {
        self.observe(
            RoleSample {
                role,
                zxid: None,
                ..self.seen.get().0
            },
            self.recorder.now(),
        );
    }

    fn observe(&self, sample: RoleSample, asked: Micros) {
        self.seen.set((sample, asked));
        let gist = |sample: RoleSample| {
            (
                sample.role,
                sample.epoch,
                sample.zxid.map(|zxid| zxid.epoch()),
            )
        };
        let is_news = self.recorded.get().is_none_or(|(last, at)| {
            gist(last) != gist(sample)
                || (last.zxid != sample.zxid && asked >= at + ZXID_SAMPLE_EVERY)
        });
        if is_news {
            self.recorded.set(Some((sample, asked)));
            self.recorder.record(Event::Role(sample));
        }
    }

    /// Records the exit, and what the node leaves on disk.
    async fn bury(&self, life: &Life, status: Option<ExitStatus>, log_start: u64) {
        let status = match status.map(|status| (status.code(), status.signal())) {
            Some((Some(code), _)) => format!("exit code {code}"),
            Some((_, Some(signal))) => format!("signal {signal}"),
            _ => "an unknown status".into(),
        };
        let expected = life.ending.get().is_some();
        let last_error = if expected {
            None
        } else {
            last_error(&self.launch.log, log_start)
        };
        let mut story = last_error
            .iter()
            .fold(status.clone(), |status, error| format!("{status}: {error}"));
        self.recorder.record(Event::NodeExited(NodeExit {
            node: self.id,
            status,
            expected,
            last_error,
        }));
        self.set_role(Role::Down);

        let mut problem = None;
        if let (Some(Ending::PowerLoss { torn }), Some(disk)) =
            (life.ending.get(), &self.launch.disk)
        {
            match disk.lose_power(torn) {
                Ok(bytes) => story += &format!(", and {bytes} unsynced bytes were discarded"),
                Err(error) => problem = Some(error),
            }
        }
        self.last_exit.replace(story);
        let (id, files) = (self.id, self.launch.files.clone());
        match spawn_blocking(move || read_disk(id, &files))
            .await
            .unwrap_or_else(|panic| Err(panic.into()))
        {
            Ok(state) => self.recorder.record(Event::Disk(state.into())),
            Err(error) => problem = Some(error),
        }
        if let Some(error) = problem {
            self.recorder.record(Event::Doubt(Doubt::Observer(format!(
                "node {id}'s files could not be used: {error}"
            ))));
        }
    }
}

impl Life {
    async fn ended(&self) {
        // Nothing is ever sent, so this fails just when the sender is dropped.
        let _ = self.over.clone().changed().await;
    }
}
