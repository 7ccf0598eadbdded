//! A user's applications: their copies, from the start of a run to the final commands.

mod copy;
mod environment;
mod lines;
mod output;
mod reports;

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use itertools::Itertools;
use rand::seq::IteratorRandom;
use zoobreak_faults::{App, AppPick, Apps};
use zoobreak_history::{AppEvent, AppId, Doubt, Micros, NodeId, Recorder, RunFolder, RunInfo};
use zoobreak_sandbox::{CLIENTS, GUESTS, Host, Network};

use crate::cluster::load::{TimedOut, fair_timeout};
use crate::cluster::{Cluster, Halt, StepResult, poll};
pub(crate) use copy::AppCopy;
use copy::Launch;
use environment::Environment;

/// The subcommand under which this program must call [`zoobreak_sandbox::keep`].
pub const KEEPER_COMMAND: &str = "keeper";

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) fn host_of(app: AppId) -> Host {
    GUESTS.start() + app - 1
}

pub(crate) fn app_on(guest: Host) -> AppId {
    guest - GUESTS.start() + 1
}

pub(crate) fn hosts_of(apps: &Apps) -> Vec<Host> {
    let copies = apps.numbered().flat_map(|(_, copies)| copies);
    copies.map(host_of).collect()
}

pub(crate) struct Application {
    app: App,
    copies: Vec<Rc<AppCopy>>,
    finally: Option<Launch>,
    /// When the steps could begin.
    ready_at: Cell<Micros>,
}

impl Application {
    /// Makes their folders, and starts nothing.
    pub(crate) fn all(
        info: &RunInfo,
        run: &RunFolder,
        servers: &[NodeId],
        network: &Arc<dyn Network>,
        recorder: &Recorder,
    ) -> Result<Vec<Self>> {
        let (apps, root) = (&info.settings.apps, run.root().join("apps"));
        if apps.is_empty() {
            return Ok(Vec::new());
        }
        let environment = Environment::prepare(info, root.clone(), servers, network)
            .context("cannot make the applications' folder")?;
        let prepare = |(app, ids): (&App, RangeInclusive<AppId>)| {
            let launch = |command: &String, id: AppId, from: Host, log: PathBuf| Launch {
                command: command.clone(),
                app: app.clone(),
                environment: environment.of(id, from),
                network: network.clone(),
                recorder: recorder.clone(),
                from,
                log,
            };
            let final_log = root.join(format!("{}-finally.log", ids.start()));
            let copy = |id| {
                let log = run.root().join(RunFolder::app_log_name(id));
                AppCopy::new(id, launch(&app.command, id, host_of(id), log))
            };
            Self {
                app: app.clone(),
                copies: ids.map(copy).collect(),
                ready_at: Cell::default(),
                finally: (app.finally.as_ref()).map(|it| launch(it, 0, CLIENTS, final_log)),
            }
        };
        Ok(apps.numbered().map(prepare).collect())
    }

    pub(crate) fn ids(&self) -> Vec<AppId> {
        self.copies.iter().map(|copy| copy.id).collect()
    }

    fn latest_progress(&self) -> Option<Micros> {
        let times = self.copies.iter().map(|copy| copy.heard().progress_at);
        times.max().flatten()
    }

    fn has_held_since(&self, time: Micros) -> bool {
        self.copies.iter().any(|copy| {
            let heard = copy.heard();
            !heard.held.is_empty() || heard.released_at > Some(time)
        })
    }

    async fn judge(&self) -> Result<()> {
        if let Some(finally) = &self.finally {
            let process = finally
                .start(None)
                .context("cannot start the final command")?;
            let ended = fair_timeout(self.app.patience.0, process.ended()).await;
            process.program.kill();
            let exit = process.ended().await;
            self.copies[0].record(AppEvent::Judged {
                code: ended.is_ok().then_some(exit.code),
                last_output: exit.last_output,
            });
        }
        Ok(())
    }
}

impl Cluster {
    pub(crate) fn copies(&self) -> impl Iterator<Item = &Rc<AppCopy>> + Clone {
        self.apps.iter().flat_map(|app| &app.copies)
    }

    pub(crate) fn copy(&self, id: AppId) -> &Rc<AppCopy> {
        let found = self.copies().find(|copy| copy.id == id);
        found.expect("the steps were checked against the copies")
    }

    /// If the ensemble `is_formed`, waits until they are at work. One that says when it is ready
    /// is waited for before the next starts, which may be its client.
    pub(crate) async fn start_apps(&self, is_formed: bool) -> StepResult {
        let stages = self.apps.split_inclusive(|it| it.app.lines.ready.is_some());
        for stage in stages {
            for Application { app, copies, .. } in stage {
                let noun = if copies.len() == 1 { "copy" } else { "copies" };
                (self.narrator).note(format!(
                    "start {} {noun} of `{}`",
                    copies.len(),
                    app.title()
                ));
                copies.iter().try_for_each(AppCopy::start)?;
            }
            for application in stage.iter().filter(|_| is_formed) {
                self.await_start(application).await?;
            }
        }
        for application in self.apps.iter().filter(|_| is_formed) {
            // A standstill is judged only of one that was seen at work, so let it begin.
            let limit = match application.app.lines.progress {
                Some(_) => application.app.patience.0,
                None => Duration::from_secs(2),
            };
            let is_silent = || {
                application.app.lines.ready.is_some() && application.app.lines.progress.is_none()
            };
            let _ = fair_timeout(
                limit,
                poll(|| is_silent() || application.latest_progress().is_some()),
            )
            .await;
            application.ready_at.set(self.narrator.now());
        }
        Ok(())
    }

    async fn await_start(&self, Application { app, copies, .. }: &Application) -> StepResult {
        let is_absent = |copy: &&Rc<AppCopy>| !self.is_up(app, copy);
        let lost = || {
            copies
                .iter()
                .filter(is_absent)
                .find(|copy| !copy.is_running())
        };
        let has_reported = || copies.iter().any(|copy| copy.heard().has_reported);
        let absent = || copies.iter().find(is_absent);
        let is_decided = || absent().is_none() && has_reported() || lost().is_some();
        let _ = fair_timeout(app.patience.0, poll(is_decided)).await;
        lost().or(absent()).map_or(Ok(()), |copy| {
            Err(Halt::Stuck(format!(
                "app {} of `{}` never {}",
                copy.id,
                app.title(),
                app.sign_of_start()
            )))
        })
    }

    fn is_up(&self, app: &App, copy: &AppCopy) -> bool {
        match app.lines.ready {
            Some(_) => copy.heard().is_ready,
            None => self.app_sessions.has_connected(copy.id) || copy.heard().has_reported,
        }
    }

    /// Every copy runs and is ready, and each application that reports progress has made some since.
    pub(crate) fn apps_work_since(&self, time: Micros) -> bool {
        self.apps.iter().all(|application| {
            let is_up =
                |copy: &Rc<AppCopy>| copy.is_running() && self.is_up(&application.app, copy);
            application.copies.iter().all(is_up)
                && application.latest_progress().is_none_or(|at| at > time)
        })
    }

    /// With `lenient`, it takes any copy instead of waiting for a holder.
    pub(crate) async fn aim_at_apps(
        &self,
        picks: &[AppPick],
        lenient: bool,
    ) -> StepResult<Vec<AppId>> {
        let holder = || {
            let copies = self.copies().filter(|copy| copy.is_running());
            if self.copies().any(|copy| copy.heard().has_acquired) {
                let holders = copies.filter(|copy| !copy.heard().held.is_empty());
                return holders.max_by_key(|copy| {
                    let heard = copy.heard();
                    (heard.held.values().copied().max(), heard.progress_at)
                });
            }
            let at_work = copies.filter(|copy| copy.heard().progress_at.is_some());
            at_work.max_by_key(|copy| copy.heard().progress_at)
        };
        let any = || {
            let running = self.copies().filter(|copy| copy.is_running());
            let drawn = running.choose(&mut *self.rng.borrow_mut());
            drawn.or(self.copies().next())
        };
        let mut chosen = Vec::new();
        for pick in picks {
            if *pick == AppPick::Holder && !lenient {
                let waited = fair_timeout(self.patience(), poll(|| holder().is_some())).await;
                let why = "a step is aimed at the holder, and no copy came to hold a name or to report progress";
                waited.map_err(|_| Halt::Stuck(why.into()))?;
            }
            match *pick {
                AppPick::Holder => chosen.extend(holder().or_else(any)),
                AppPick::Copy(id) => chosen.push(self.copy(id)),
                AppPick::Any => chosen.extend(any()),
                AppPick::All => chosen.extend(self.copies()),
            }
        }
        Ok(chosen.iter().map(|copy| copy.id).unique().collect())
    }

    /// Waits for progress and a holder, ends the copies and runs the final commands. The ensemble must serve.
    pub(crate) async fn finish_apps(&self) -> Result<()> {
        let healed = self.narrator.now();
        let await_progress = async |application: &Application| {
            let session = self.app_sessions.longest_timeout();
            let progressed = poll(|| application.latest_progress() > Some(healed));
            if application.latest_progress().is_none() {
                // It need never report progress, but its mistakes may show only once it is back.
                let _ = fair_timeout(session, progressed).await;
                return;
            }
            let limit = application.app.patience.0 + session;
            let progressed = match fair_timeout(limit, progressed).await {
                Err(TimedOut { host_overloaded }) if host_overloaded => {
                    let why = "an application made no progress, but the host was overloaded";
                    return self.narrator.doubt(Doubt::Scenario(why.into()));
                }
                waited => waited.is_ok(),
            };
            let limit = limit.as_micros() as Micros;
            application.copies[0].record(AppEvent::Awaited { limit, progressed });
        };
        let await_holder = async |application: &Application| {
            if !application.has_held_since(application.ready_at.get()) {
                return;
            }
            let limit = application.app.patience.0 + self.app_sessions.longest_timeout();
            match fair_timeout(limit, poll(|| application.has_held_since(healed))).await {
                Ok(()) => {}
                Err(TimedOut { host_overloaded }) if host_overloaded => {
                    let why = "no copy of an application took over, but the host was overloaded";
                    self.narrator.doubt(Doubt::Scenario(why.into()));
                }
                Err(_) => {
                    let limit = limit.as_micros() as Micros;
                    application.copies[0].record(AppEvent::NoHolder { limit });
                }
            }
        };
        tokio::join!(
            join_all(self.apps.iter().map(await_progress)),
            join_all(self.apps.iter().map(await_holder))
        );
        let ending = self.apps.iter().filter(|it| !it.app.keep_running);
        join_all(ending.flat_map(|it| &it.copies).map(|copy| copy.end(GRACE))).await;
        for application in &self.apps {
            application.judge().await?;
        }
        self.end_apps(GRACE).await;
        Ok(())
    }

    /// SIGTERM, and SIGKILL after `grace`.
    pub(crate) async fn end_apps(&self, grace: Duration) {
        join_all(self.copies().map(|copy| copy.end(grace))).await;
    }
}
