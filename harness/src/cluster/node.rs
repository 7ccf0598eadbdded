//! One node: the lives of a server on one machine, one after another.

use std::cell::{Cell, RefCell};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use tokio::sync::{oneshot, watch};
use tokio::task::{spawn_blocking, spawn_local};
use tokio::time::timeout;
use zoobreak_formats::Release;
use zoobreak_history::{
    Doubt, Epoch, Event, Micros, NodeExit, NodeId, Recorder, Role, RoleSample, Zxid,
};
use zoobreak_sandbox::{Lost, PowerLoss, Process, Signal};

use super::Machine;
use super::pace::Pace;
use crate::observers::{Leaders, last_error, read_disk};
use crate::servers::{Instance, Server};

const ZXID_SAMPLE_EVERY: Micros = 250_000;
/// After this, SIGKILL follows SIGTERM, as with a service manager.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Kill,
    Terminate,
    PowerLoss(PowerLoss),
}

pub(crate) struct Node {
    pub id: NodeId,
    pub machine: Machine,
    pub pace: Arc<Pace>,
    /// What its next life runs.
    pub server: RefCell<Rc<dyn Server>>,
    pub initial_server: Rc<dyn Server>,
    recorder: Recorder,
    /// Only where a leader does not say that it is one.
    leaders: Option<Leaders>,
    has_quit: Cell<bool>,
    /// The status of a process that someone else has ended.
    killed_from_outside: RefCell<Option<String>>,
    life: RefCell<Option<Rc<ServerProcess>>>,
    /// The latest sample, and when it was asked for.
    seen: Cell<(RoleSample, Micros)>,
    recorded: Cell<Option<(RoleSample, Micros)>>,
    last_out_of_service: Cell<Micros>,
    /// How its last process ended.
    pub last_exit: RefCell<String>,
}

struct ServerProcess {
    instance: Box<dyn Instance>,
    ending: Cell<Option<Ending>>,
    paused: Cell<bool>,
    /// Closed once the exit is recorded and the files are read.
    over: watch::Receiver<()>,
}

impl Node {
    pub(crate) fn new(
        machine: Machine,
        server: Rc<dyn Server>,
        recorder: Recorder,
        leaders: Option<Leaders>,
    ) -> Rc<Self> {
        let id = machine.id;
        let seen = Cell::new((
            RoleSample {
                node: id,
                role: Role::Down,
                zxid: None,
                epoch: None,
            },
            0,
        ));
        let (life, recorded, last_exit) = Default::default();
        let node = Rc::new(Self {
            id,
            machine,
            server: RefCell::new(server.clone()),
            initial_server: server,
            recorder,
            leaders,
            has_quit: Cell::new(false),
            killed_from_outside: RefCell::default(),
            pace: Arc::default(),
            life,
            seen,
            recorded,
            last_out_of_service: Cell::default(),
            last_exit,
        });
        if node.is_ours() {
            node.set_role(Role::Down);
        }
        node
    }

    fn is_ours(&self) -> bool {
        self.initial_server.is_ours()
    }

    /// When it was last seen not to serve.
    pub(crate) fn last_out_of_service(&self) -> Micros {
        self.last_out_of_service.get()
    }

    pub(crate) fn role(&self) -> Role {
        self.seen.get().0.role
    }

    /// As [`Self::role`], unless the wire has shown it begin to serve since it was last asked.
    pub(crate) fn latest_role(&self, leaders: &Leaders) -> Role {
        let (sample, asked) = self.seen.get();
        match (sample.role, leaders.leader_since(self.id, asked)) {
            (Role::Looking | Role::Unresponsive, Some(leader)) => match self
                .machine
                .config
                .get()
                .members
                .observers
                .contains(&self.id)
            {
                _ if leader == self.id => Role::Leader,
                true => Role::Observer,
                false => Role::Follower,
            },
            (role, _) => role,
        }
    }

    pub(super) fn zxid(&self) -> Option<Zxid> {
        self.seen.get().0.zxid
    }

    pub(crate) fn epoch(&self) -> Option<Epoch> {
        self.seen.get().0.epoch
    }

    /// Whether [`Self::role`] is no older than `time`. If not, it soon will be.
    pub(crate) fn is_known_since(&self, time: Micros) -> bool {
        let (sample, asked) = self.seen.get();
        let is_known = asked >= time || matches!(sample.role, Role::Down | Role::Paused);
        if !is_known {
            self.pace.demand();
        }
        is_known
    }

    pub(crate) fn process(&self) -> Option<Process> {
        self.life()?.instance.process().cloned()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.life().is_some()
    }

    /// Whether it has ended by itself, and has been neither started nor ended since.
    pub(crate) fn has_quit(&self) -> bool {
        // It is down while its files are still being read.
        self.has_quit.get() && self.role() == Role::Down
    }

    pub(super) fn killed_from_outside(&self) -> Option<String> {
        self.killed_from_outside.borrow().clone()
    }

    fn life(&self) -> Option<Rc<ServerProcess>> {
        self.life.borrow().clone()
    }

    /// Does nothing if it is running.
    pub(crate) async fn start(self: &Rc<Self>) -> Result<()> {
        if let Some(life) = self.life().filter(|life| {
            life.ending.get().is_some() || self.is_ours() && self.role() == Role::Down
        }) {
            life.ended().await;
        }
        if self.is_running() {
            return Ok(());
        }
        let (node, changes) = (self.id, self.machine.write_config()?);
        if !changes.is_empty() {
            self.recorder.record(Event::Configured { node, changes });
        }
        let (exited, exit) = oneshot::channel();
        let server = self.server.borrow().clone();
        let log_start = fs::metadata(&self.machine.log).map_or(0, |log| log.len());
        let instance = (server.launch(&self.machine, exited))
            .with_context(|| format!("cannot start node {}", self.id))?;
        let (done, over) = watch::channel(());
        let life = Rc::new(ServerProcess {
            instance,
            ending: Cell::default(),
            paused: Cell::default(),
            over,
        });
        self.life.replace(Some(life.clone()));
        if self.is_ours() {
            self.recorder.record(Event::NodeStarted {
                node: self.id,
                target: server.version().into(),
            });
            self.set_role(Role::Unresponsive);
        }
        let node = self.clone();
        spawn_local(async move {
            let status = tokio::select! {
                status = exit => status.ok().and_then(io::Result::ok),
                () = node.poll_role(&*server, &life) => None,
            };
            node.bury(&life, status, log_start).await;
            node.life.take();
            drop(done);
        });
        Ok(())
    }

    /// Signals at once. The future says how it ended, or `None` if it was not running.
    pub(crate) fn end(&self, ending: Ending) -> impl Future<Output = Option<String>> {
        let life = self.life().filter(|_| self.is_ours());
        let signalled = life.as_ref().is_some_and(|life| {
            life.ending.set(Some(ending));
            match ending {
                Ending::Terminate => {
                    let signalled = life.instance.signal(Signal::SIGTERM);
                    // For a paused process. One that runs may be gone already.
                    life.instance.signal(Signal::SIGCONT);
                    signalled
                }
                Ending::Kill | Ending::PowerLoss(_) => life.instance.signal(Signal::SIGKILL),
            }
        });
        async move {
            if let Some(life) = life
                && timeout(GRACE, life.ended()).await.is_err()
            {
                life.instance.signal(Signal::SIGKILL);
                life.ended().await;
            }
            self.has_quit.set(false);
            signalled.then(|| self.last_exit.borrow().clone())
        }
    }

    /// Returns whether that changed anything.
    pub(crate) fn set_paused(&self, paused: bool) -> bool {
        let Some(life) = self.life().filter(|life| life.paused.get() != paused) else {
            return false;
        };
        let (signal, role) = match paused {
            true => (Signal::SIGSTOP, Role::Paused),
            false => (Signal::SIGCONT, Role::Unresponsive),
        };
        let signalled = life.instance.signal(signal);
        if signalled {
            life.paused.set(paused);
            self.set_role(role);
        }
        signalled
    }

    async fn poll_role(&self, server: &dyn Server, life: &ServerProcess) {
        let started = self.recorder.now();
        loop {
            let asked = self.recorder.now();
            if !life.paused.get() {
                let mut sample = server.ask_role(&self.machine).await;
                if let Some(leaders) = &self.leaders {
                    sample.role = leaders.role(sample, started, self.recorder.now());
                }
                // A pause or a resume since the question makes the answer stale.
                if asked >= self.seen.get().1 {
                    self.observe(sample, asked);
                }
            }
            self.pace.rest(self.role().is_serving()).await;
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
        if !sample.role.is_serving() {
            self.last_out_of_service.set(self.recorder.now());
        }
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
    async fn bury(&self, life: &ServerProcess, status: Option<ExitStatus>, log_start: u64) {
        let was_signalled = status.is_some_and(is_by_signal_to_end);
        let status = match status.map(|status| (status.code(), status.signal())) {
            Some((Some(code), _)) => format!("exit code {code}"),
            Some((_, Some(signal))) => format!("signal {signal}"),
            _ => "an unknown status".into(),
        };
        let expected = life.ending.get().is_some();
        self.has_quit.set(!expected);
        if was_signalled && !expected {
            self.killed_from_outside.replace(Some(status.clone()));
        }
        let last_error = (!expected)
            .then(|| last_error(&self.machine.log, log_start))
            .flatten();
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
        if let (Some(Ending::PowerLoss(how)), Some(disk)) = (life.ending.get(), &self.machine.disk)
        {
            match disk.lose_power(how) {
                Ok(Lost { bytes, changes }) => {
                    story += &format!(", and {bytes} unsynced bytes were discarded");
                    story.extend(changes.iter().map(|it| format!(", and {it} was undone")));
                }
                Err(error) => problem = Some(error),
            }
        }
        self.last_exit.replace(story);
        let (id, files) = (self.id, self.machine.files.clone());
        let release = Release::of_version(self.server.borrow().version());
        match spawn_blocking(move || read_disk(id, &files, release))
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

/// No server sends these to itself. A JVM catches all but the first, and exits with 128 more.
fn is_by_signal_to_end(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    [
        Signal::SIGKILL,
        Signal::SIGTERM,
        Signal::SIGINT,
        Signal::SIGHUP,
    ]
    .iter()
    .any(|ending| signal == Some(*ending as i32))
}

impl ServerProcess {
    async fn ended(&self) {
        // Nothing is ever sent, so this fails just when the sender is dropped.
        let _ = self.over.clone().changed().await;
    }
}
