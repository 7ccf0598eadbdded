//! One copy of an application: its lives, one after another.

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, Result};
use tokio::sync::watch;
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};
use zoobreak_faults::App;
use zoobreak_history::{AppEvent, AppId, Event, Recorder};
use zoobreak_sandbox::{Host, Network, Program, Signal};

use super::KEEPER_COMMAND;
use super::output::{self, Log};
use super::reports::{Heard, Listener};

/// A copy that exits is started again, as by a service manager.
const RESTART_AFTER: Duration = Duration::from_secs(1);

/// A command, and where it runs.
pub(super) struct Launch {
    pub command: String,
    pub app: App,
    pub environment: Vec<(&'static str, OsString)>,
    pub network: Arc<dyn Network>,
    pub from: Host,
    pub log: PathBuf,
    pub recorder: Recorder,
}

pub(super) struct CopyProcess {
    pub program: Program,
    exit: watch::Receiver<Option<Exit>>,
}

#[derive(Clone, Default)]
pub(super) struct Exit {
    pub code: i32,
    pub last_output: String,
}

pub(crate) struct AppCopy {
    pub id: AppId,
    launch: Launch,
    heard: Arc<Mutex<Heard>>,
    process: RefCell<Option<Rc<CopyProcess>>>,
    is_wanted: Cell<bool>,
    is_paused: Cell<bool>,
}

impl Launch {
    /// Without a listener, its output is only kept.
    pub(super) fn start(&self, mut listener: Option<Listener>) -> io::Result<CopyProcess> {
        let mut keeper = Command::new(env::current_exe()?);
        keeper
            .args([KEEPER_COMMAND, "--", &self.command])
            .current_dir(PathBuf::from(".").join(&self.app.dir))
            .envs(self.environment.clone());
        crate::secrets::withhold_from(&mut keeper);
        let (network, from, recorder) = (self.network.clone(), self.from, self.recorder.clone());
        let log = Log::open(&self.log)?;
        let (program, terminal, status) = Program::spawn(keeper, move || network.enter(from))?;
        let (exited, exit) = watch::channel(None);
        thread::Builder::new()
            .name("output".into())
            .spawn(move || {
                let (last_output, after) = output::follow(terminal, log, &recorder, &mut listener);
                let status = status.recv().unwrap_or_default();
                let code = (status.code()).unwrap_or(128 + status.signal().unwrap_or_default());
                if let Some(listener) = listener {
                    listener.exited(code, after, last_output.clone());
                }
                exited.send_replace(Some(Exit { code, last_output }));
            })?;
        Ok(CopyProcess { program, exit })
    }
}

impl CopyProcess {
    /// Once all its processes are gone and its last line is recorded.
    pub(super) async fn ended(&self) -> Exit {
        let mut exit = self.exit.clone();
        let exit = exit.wait_for(Option::is_some).await.ok();
        exit.and_then(|exit| exit.clone()).unwrap_or_default()
    }
}

impl AppCopy {
    pub(super) fn new(id: AppId, launch: Launch) -> Rc<Self> {
        let (heard, process, is_wanted, is_paused) = Default::default();
        Rc::new(Self {
            id,
            launch,
            heard,
            process,
            is_wanted,
            is_paused,
        })
    }

    pub(crate) fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.process().is_some()
    }

    fn process(&self) -> Option<Rc<CopyProcess>> {
        let process = self.process.borrow().clone();
        process.filter(|process| process.exit.borrow().is_none())
    }

    pub(super) fn record(&self, event: AppEvent) {
        let (app, event) = (self.id, event.into());
        self.launch.recorder.record(Event::App { app, event });
    }

    /// Does nothing if it is running.
    pub(crate) fn start(self: &Rc<Self>) -> Result<()> {
        self.is_wanted.set(true);
        if self.is_running() {
            return Ok(());
        }
        self.record(AppEvent::Started);
        self.is_paused.set(false);
        let listener = Listener::new(
            self.id,
            self.launch.app.clone(),
            self.launch.recorder.clone(),
            self.heard.clone(),
        );
        let process = self.launch.start(Some(listener));
        let process = Rc::new(process.with_context(|| format!("cannot start app {}", self.id))?);
        self.process.replace(Some(process.clone()));
        let copy = self.clone();
        spawn_local(async move {
            process.ended().await;
            sleep(RESTART_AFTER).await;
            if copy.is_wanted.get()
                && let Err(error) = copy.start()
            {
                copy.record(AppEvent::Unclear(format!("{error:#}")));
            }
        });
        Ok(())
    }

    /// SIGTERM, and SIGKILL after `grace`. Returns whether it was running.
    pub(crate) async fn end(&self, grace: Duration) -> bool {
        self.is_wanted.set(false);
        let Some(process) = self.process() else {
            return false;
        };
        self.record(AppEvent::Ending);
        if !grace.is_zero() {
            process.program.signal(Signal::SIGTERM);
            let _ = timeout(grace, process.ended()).await;
        }
        process.program.kill();
        process.ended().await;
        true
    }

    /// Returns whether that changed anything.
    pub(crate) fn set_paused(&self, paused: bool) -> bool {
        let Some(process) = self.process().filter(|_| self.is_paused.get() != paused) else {
            return false;
        };
        let (event, signal) = match paused {
            true => (AppEvent::Paused, Signal::SIGSTOP),
            false => (AppEvent::Resumed, Signal::SIGCONT),
        };
        self.is_paused.set(paused);
        self.record(event);
        process.program.signal(signal)
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.process()
            .is_some_and(|process| process.program.is_stopped())
    }
}
