//! The process that does one run, from inside the sandbox. It has one thread of its own; the
//! network, the tap and each node's disk have theirs.

mod aim;
mod clients;
mod conditions;
mod ending;
mod ensemble;
mod faults;
mod healing;
mod load;
mod network_faults;
mod node;
mod node_faults;
mod steps;
mod trapping;

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, LocalSet, spawn_local};
use tokio::time::{sleep, timeout};
use zoobreak_faults::{Concern, FaultKind, Scenario, Step};
use zoobreak_history::{Doubt, Event, Phase, Recorder, RunFolder, RunInfo};
use zoobreak_sandbox::{Host, Network, Plan};

use crate::observers::Tap;
use crate::settings::{ELECTION_PORT, QUORUM_PORT, Timing};
use crate::spec::fault_kinds;
use crate::traps::Traps;
use crate::{NetworkKind, Progress};
use aim::Names;
use clients::Clients;
use conditions::Mark;
use ensemble::Ensemble;
use healing::ActiveFaults;
use trapping::TrapStates;

/// Also how much of the history a killed controller can lose.
const HEARTBEAT: Duration = Duration::from_millis(200);

/// Why the scenario cannot go on.
enum Halt {
    /// The ensemble did not do what a step needs. The run is healed and checked all the same.
    Stuck(String),
    /// The harness or the host failed.
    Broken(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}

type Outcome<T = ()> = std::result::Result<T, Halt>;

struct Run {
    scenario: Scenario,
    timing: Timing,
    recorder: Recorder,
    network: Arc<dyn Network>,
    network_kind: NetworkKind,
    tap: Tap,
    ensemble: Ensemble,
    clients: Clients,
    traps: Traps,
    trap_states: RefCell<TrapStates>,
    faults: RefCell<ActiveFaults>,
    names: RefCell<Names>,
    /// How things stood when the latest fault began.
    mark: Cell<Mark>,
    rng: RefCell<ChaCha8Rng>,
    /// Steps that run beside the scenario's own.
    background: RefCell<Vec<JoinHandle<()>>>,
    /// The first failure in one of those.
    broken: RefCell<Option<anyhow::Error>>,
    is_stopping: Cell<bool>,
}

/// Does the run in `folder`. Without one, only shows that a sandbox can be made here.
///
/// Call it before any thread exists.
pub fn control(folder: Option<&Path>) -> Result<()> {
    let Some(folder) = folder else {
        return crate::network::try_switch();
    };
    let folder = RunFolder::open(&folder.canonicalize()?)?;
    let info = folder.read_info()?;
    let network: NetworkKind = serde_json::from_value(info.network.clone().into())?;
    let runtime = network.enter()?;
    let schedule: Vec<Step> = serde_json::from_value(info.schedule.clone())?;
    LocalSet::new().block_on(&runtime, async {
        Run::new(&folder, &info, &schedule, network)
            .await?
            .conduct(&schedule)
            .await
    })
}

impl Run {
    async fn new(
        folder: &RunFolder,
        info: &RunInfo,
        schedule: &[Step],
        network_kind: NetworkKind,
    ) -> Result<Rc<Self>> {
        let scenario: Scenario = serde_json::from_value(info.scenario.clone())?;
        let (recorder, traps, kinds) =
            (folder.recorder()?, Traps::default(), fault_kinds(schedule));
        let (tap, traffic) = Tap::start(recorder.clone(), &folder.capture_path())
            .context("cannot write the capture")?;
        let plan = Plan {
            servers: info.nodes.len() as Host,
            observed_ports: vec![QUORUM_PORT, ELECTION_PORT],
            tap: traffic,
            gate: kinds
                .contains(&FaultKind::TrapMessage)
                .then(|| traps.gate()),
            seed: zoobreak_faults::rng(info.seed, Concern::Network).random(),
        };
        let network = network_kind
            .start(plan)
            .await
            .context("cannot make the network")?;
        if let Some(profile) = &scenario.profile {
            network_faults::set_distances(&*network, &profile.sites(), scenario.node_ids());
        }
        Ok(Rc::new(Self {
            timing: Timing::of(&info.settings)?,
            ensemble: Ensemble::new(folder, info, &kinds, &network, &recorder, &traps)?,
            clients: Clients::new(info, &scenario.workload, &*network, &recorder)?,
            rng: RefCell::new(zoobreak_faults::rng(info.seed, Concern::Aim)),
            scenario,
            recorder,
            network,
            network_kind,
            tap,
            traps,
            trap_states: RefCell::default(),
            faults: RefCell::default(),
            names: RefCell::default(),
            mark: Cell::default(),
            background: RefCell::default(),
            broken: RefCell::default(),
            is_stopping: Cell::default(),
        }))
    }

    async fn conduct(self: Rc<Self>, schedule: &[Step]) -> Result<()> {
        tokio::select! {
            done = self.phases(schedule) => done?,
            failure = self.heartbeat() => return Err(failure),
            _ = stdin_closed() => self.recorder.record(Event::Doubt(Doubt::Interrupted)),
        }
        self.is_stopping.set(true);
        self.recorder.record(Event::Phase(Phase::Stopping));
        self.abort_background();
        self.clients.abandon();
        self.ensemble.shut_down().await;
        self.tap.finish().context("cannot write the capture")?;
        let mishaps = self.network.mishaps();
        if mishaps.tap_overflowed {
            self.doubt(Doubt::Observer(
                "the traffic came faster than it could be decoded".into(),
            ));
        }
        if mishaps.frames_lost > 0 {
            self.note(format!(
                "the host was too busy for the switch, which lost {} frames",
                mishaps.frames_lost
            ));
        }
        self.recorder.record(Event::Phase(Phase::Finished));
        self.recorder.flush().context("cannot write the history")
    }

    async fn phases(self: &Rc<Self>, schedule: &[Step]) -> Result<()> {
        self.recorder.record(Event::Phase(Phase::Starting));
        // An ensemble that never formed is no evidence against ZooKeeper, so it is not checked.
        if !self.absorb(self.boot().await)? {
            return Ok(());
        }
        self.recorder.record(Event::Phase(Phase::Scenario));
        if self.scenario.workload.start {
            self.start_load().await;
        }
        let play = async {
            self.play(schedule, &Names::new()).await?;
            self.join_background().await;
            self.account_for_traps();
            if self.scenario.duration.is_some() {
                self.announce("the steps are done; waiting out the duration".into());
                std::future::pending::<()>().await;
            }
            Ok(())
        };
        let (played, load) = load::measuring_load(async {
            match self.scenario.duration {
                Some(duration) => timeout(duration.0, play).await.unwrap_or(Ok(())),
                None => play.await,
            }
        })
        .await;
        self.recorder.record(Event::HostLoad(load));
        self.absorb(played)?;
        self.absorb(self.end().await).map(drop)
    }

    async fn boot(&self) -> Outcome {
        let Some(some) = &self.scenario.start else {
            self.announce(format!("starting {} nodes", self.ensemble.ids().len()));
            self.ensemble.start(&self.ensemble.ids()).await?;
            self.wait_until_formed().await?;
            // On a long-lived server the kernel has long since written out the first snapshot.
            self.ensemble.nodes().for_each(|node| node.write_back());
            return Ok(());
        };
        Ok(self.ensemble.start(some).await?)
    }

    /// On a slow host an early fault would otherwise strike before the load does.
    async fn start_load(&self) {
        self.clients.start();
        if self.scenario.start.is_none() {
            let written = conditions::poll(|| self.clients.journal.has_written());
            // An ensemble that takes no write is for the checks to judge.
            let _ = timeout(self.patience(), written).await;
        }
    }

    /// Returns only with a failure.
    async fn heartbeat(&self) -> anyhow::Error {
        loop {
            sleep(HEARTBEAT).await;
            if let Some(failure) = self.broken.take() {
                return failure;
            }
            if let Err(error) = self.recorder.flush() {
                return anyhow::Error::from(error).context("cannot write the history");
            }
            self.ensemble.note_health();
            let roles = self
                .ensemble
                .nodes()
                .map(|node| (node.id, node.role()))
                .collect();
            report(&Progress::Status {
                at: self.recorder.now(),
                roles,
                operations: self.clients.journal.operations(),
            });
        }
    }

    /// Returns whether it went well. Being stuck becomes a doubt.
    fn absorb(&self, outcome: Outcome) -> Result<bool> {
        match outcome {
            Ok(()) => Ok(true),
            Err(Halt::Broken(error)) => Err(error),
            Err(Halt::Stuck(why)) => {
                self.doubt(Doubt::Scenario(why));
                Ok(false)
            }
        }
    }

    fn in_background(self: &Rc<Self>, work: impl AsyncFnOnce(&Rc<Self>) -> Outcome + 'static) {
        let run = self.clone();
        let task = spawn_local(async move {
            if let Err(failure) = run.absorb(work(&run).await) {
                run.broken.borrow_mut().get_or_insert(failure);
            }
        });
        let mut background = self.background.borrow_mut();
        background.retain(|task| !task.is_finished());
        background.push(task);
    }

    async fn join_background(&self) {
        // Left in the list while they run, so that they can still be aborted.
        let idle = || self.background.borrow().iter().all(JoinHandle::is_finished);
        conditions::poll(idle).await;
    }

    fn abort_background(&self) {
        self.traps.disarm_all();
        self.background.take().iter().for_each(JoinHandle::abort);
    }

    /// For the progress display alone.
    fn announce(&self, text: String) {
        report(&Progress::Note {
            at: self.recorder.now(),
            text,
        });
    }

    /// For the history too.
    fn note(&self, text: String) {
        self.recorder.record(Event::Step(text.clone()));
        self.announce(text);
    }

    fn doubt(&self, doubt: Doubt) {
        if let Doubt::Observer(why) | Doubt::Scenario(why) = &doubt {
            self.announce(format!("inconclusive: {why}"));
        }
        self.recorder.record(Event::Doubt(doubt));
    }
}

fn report(progress: &Progress) {
    let line = serde_json::to_string(progress).expect("progress is plain data");
    // If the launcher is gone, so is stdin, and that stops the run.
    let _ = writeln!(io::stdout(), "{line}");
}

fn stdin_closed() -> oneshot::Receiver<()> {
    let (closed, receiver) = oneshot::channel();
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        closed.send(())
    });
    receiver
}
