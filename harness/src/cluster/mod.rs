//! The ensemble with its network, disks, clients and observers, and the verbs that act on them.
//! It knows no scenario: a director decides what happens.

mod aim;
mod background;
pub(crate) mod ballast;
mod clients;
pub(crate) mod clock;
mod conditions;
mod config_file;
mod dns;
mod ensemble;
mod faults;
mod files;
mod host;
pub(crate) mod load;
mod machine;
mod members;
mod monitoring;
mod narrator;
mod node;
pub(crate) mod output;
mod pace;
mod site;
pub(crate) mod stacks;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod traps;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rand_chacha::ChaCha8Rng;
use tokio::time::sleep;
use zoobreak_faults::{Concern, Need, Sites, Zones};
use zoobreak_history::{Doubt, Event, Members, NodeId, Phase, Role, RunFolder, RunInfo};
use zoobreak_sandbox::Network;
use zoobreak_workloads::{Entrance, Load, Tls};

use crate::apps::Application;
use crate::observers::{AppSessions, Capture, Tap};
use crate::outside::Operator;
use crate::sasl::Sasl;
use crate::servers::Server;
use crate::settings::Timing;
use crate::{NetworkKind, Progress, tls};
pub(crate) use aim::{Aim, Names};
use background::Background;
pub(crate) use clients::Clients;
use conditions::Mark;
pub(crate) use conditions::poll;
use config_file::ConfigFile;
use dns::Dns;
pub(crate) use ensemble::Ensemble;
pub(crate) use faults::{Evidence, Faults, Sign, Struck};
pub(crate) use files::Files;
use host::HostWatch;
pub(crate) use machine::{FileHook, Machine};
use narrator::Narrator;
pub(crate) use node::{Ending, Node};
pub(crate) use site::Site;
use traps::Traps;

/// Also how much of the history a killed controller can lose.
const HEARTBEAT: Duration = Duration::from_millis(200);

/// Why a director cannot go on.
pub(crate) enum Halt {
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

pub(crate) type StepResult<T = ()> = Result<T, Halt>;

/// What a cluster is built from.
pub(crate) struct Blueprint<'i> {
    pub info: &'i RunInfo,
    /// One for each node.
    pub servers: Vec<Rc<dyn Server>>,
    /// At first. The other nodes wait to be added.
    pub members: Members,
    pub timing: Timing,
    /// Each slows the nodes a little, so only those that the director will use.
    pub needs: BTreeSet<Need>,
    pub distances: Option<Sites>,
    pub load: Load,
    /// For a cluster that already runs.
    pub operator: Option<Rc<Operator>>,
}

pub(crate) struct Cluster {
    pub ensemble: Ensemble,
    pub clients: Clients,
    /// For a cluster that already runs.
    pub operator: Option<Rc<Operator>>,
    /// For the harness's own reads.
    pub entrance: Entrance,
    pub apps: Vec<Application>,
    pub app_sessions: AppSessions,
    pub network: Arc<dyn Network>,
    pub network_kind: NetworkKind,
    pub traps: Traps,
    pub faults: Faults,
    pub background: Background,
    pub narrator: Narrator,
    pub timing: Timing,
    pub zones: Zones,
    pub rng: RefCell<ChaCha8Rng>,
    leader_serves: bool,
    tap: Tap,
    dns: Dns,
    /// While the members that were set are not known to be committed: the node that joins, if any.
    owed_reconfig: Cell<Option<Option<NodeId>>>,
    /// While the members change by a rolling restart: the nodes that still run with the old list.
    /// If that is cut short, [`Self::finish_change`] does the rest.
    pub owed_restarts: RefCell<Vec<NodeId>>,
    host: HostWatch,
    /// How things stood when the latest fault began.
    mark: Cell<Mark>,
}

impl Cluster {
    /// Makes the network and the nodes' folders, and starts no node.
    pub(crate) async fn build(
        folder: &RunFolder,
        blueprint: Blueprint<'_>,
        report: fn(&Progress),
    ) -> Result<Rc<Self>> {
        let site = Site::build(&blueprint, blueprint.info.nodes.len()).await?;
        Self::build_on(&site, folder, blueprint, report).await
    }

    /// Any earlier cluster on that site must have been shut down.
    pub(crate) async fn build_on(
        site: &Site,
        folder: &RunFolder,
        blueprint: Blueprint<'_>,
        report: fn(&Progress),
    ) -> Result<Rc<Self>> {
        let (info, recorder) = (blueprint.info, folder.recorder()?);
        let (network, traps) = (site.network.clone(), site.traps.clone());
        let app_sessions = AppSessions::new(recorder.clone());
        let has_users_znodes = !info.settings.start_from.is_empty();
        let capture = Capture::create(&folder.capture_path(), has_users_znodes)
            .context("cannot write the capture")?;
        let tap = Tap::start(recorder.clone(), app_sessions.clone(), capture, &site.feed)?;
        let network_kind = NetworkKind::of_run(info)?;
        let entrance = match &blueprint.operator {
            Some(operator) => operator.outside.entrance()?,
            None => Entrance {
                sasl: Sasl::of(&info.scenario).and_then(Sasl::login),
                ..Entrance::default()
            },
        };
        let timing = blueprint.timing;
        let leaders = tap.leaders.heard_within(timing.sync);
        let ensemble = Ensemble::new(folder, &blueprint, site, &recorder, leaders)
            .context("cannot make the nodes' folders")?;
        let all = Vec::from_iter(ensemble.machines().map(|node| node.id));
        if let Some(sites) = &blueprint.distances {
            crate::network::set_distances(&*network, sites, &all);
        }
        let narrator = Narrator { recorder, report };
        let mut for_clients = entrance.clone();
        if let Some(pem) =
            tls::certificate(info, &*network)?.filter(|_| info.control().starts_nodes)
        {
            for node in ensemble.machines() {
                let file = node.machine.folder.join(tls::CERTIFICATE_FILE);
                std::fs::write(file, &pem).context("cannot write the certificate")?;
            }
            let tls = Tls::new(pem.as_bytes(), Some(pem.as_bytes()))?;
            for_clients.tls = info.has_client_tls().then_some(tls);
        }
        let clients = Clients::new(&blueprint, &*network, for_clients, &narrator.recorder);
        let cluster = Self {
            apps: Application::all(info, folder, &all, &network, &narrator.recorder)?,
            app_sessions,
            clients,
            operator: blueprint.operator.clone(),
            entrance,
            faults: Faults::new(narrator.clone()),
            background: Background::new(narrator.clone()),
            timing,
            zones: info.settings.zones.or_dealt(ensemble.ids().into_iter()),
            leader_serves: info.leader_serves(),
            host: HostWatch::new(folder, info),
            rng: RefCell::new(zoobreak_faults::rng(info.seed, Concern::Aim)),
            mark: Cell::default(),
            dns: Dns::default(),
            owed_reconfig: Cell::default(),
            owed_restarts: RefCell::default(),
            ensemble,
            network,
            network_kind,
            traps,
            narrator,
            tap,
        };
        if blueprint.members != Members::of_run(info) {
            cluster.set_members(blueprint.members);
        }
        for &node in all
            .iter()
            .filter(|_| blueprint.needs.contains(&Need::Names))
        {
            cluster.readdress(node).await?;
        }
        if cluster.operator.is_none() {
            cluster.publish_names(&all, true)?;
        }
        Ok(Rc::new(cluster))
    }

    /// Returns only with a failure.
    pub(crate) async fn heartbeat(&self) -> anyhow::Error {
        loop {
            sleep(HEARTBEAT).await;
            // Looked at this often, the clock can tell a freeze from a wait.
            load::awake();
            if let Err(trouble) = self.vouch_for_history() {
                return trouble;
            }
            if let Some(failure) = self.background.take_failure() {
                return failure;
            }
            self.ensemble.note_health();
            let nodes = self.ensemble.nodes();
            (self.narrator.report)(&Progress::Status {
                at: self.narrator.now(),
                roles: nodes.map(|node| (node.id, node.role())).collect(),
                operations: self.clients.journal.operations(),
            });
        }
    }

    /// Heals the faults in force that pass `test`, the latest first, so that each undoes what it
    /// found.
    pub(crate) async fn heal(
        self: &Rc<Self>,
        test: impl Fn(&faults::InForce) -> bool,
    ) -> StepResult {
        let (cluster, due) = (self.clone(), self.faults.take(test));
        let heal = async move {
            for fault in due.into_iter().rev() {
                cluster.faults.heal(fault, cluster.clone()).await?;
            }
            Ok(())
        };
        self.background.finish_anyway(heal).await
    }

    pub(crate) async fn heal_everything(self: &Rc<Self>) -> StepResult {
        self.traps.disarm_all();
        self.background.abort().await;
        self.heal(|_| true).await
    }

    /// Whether it leads, and by the settings takes no client.
    pub(crate) fn shuns_clients(&self, node: &Node) -> bool {
        !self.leader_serves && node.role() == Role::Leader
    }

    /// How many leaders have proposed the last zxid of their epoch.
    pub(crate) fn rollovers(&self) -> u64 {
        self.tap.rollovers()
    }

    /// Also ends the kills and pauses of nodes that are back.
    pub(crate) async fn start(&self, nodes: &[NodeId]) -> Result<()> {
        self.ensemble.start(nodes).await?;
        self.faults.end_what_is_over(&self.ensemble);
        Ok(())
    }

    pub(crate) async fn shut_down(&self) -> Result<()> {
        let narrator = &self.narrator;
        self.vouch_for_history()?;
        self.faults.stop_judging();
        narrator.record(Event::Phase(Phase::Stopping));
        self.traps.disarm_all();
        drop(self.background.abort());
        self.clients.abandon();
        if let Some(operator) = &self.operator {
            operator.await_commands().await;
        }
        self.end_apps(Duration::ZERO).await;
        self.ensemble.shut_down().await;
        self.tap.finish().context("cannot write the capture")?;
        let mishaps = self.network.mishaps();
        if mishaps.tap_overflowed {
            let why = "the traffic came faster than it could be decoded";
            narrator.doubt(Doubt::Observer(why.into()));
        }
        if let lost @ 1.. = mishaps.frames_lost {
            narrator.note(format!(
                "the host was too busy for the switch, which lost {lost} frames"
            ));
        }
        narrator.record(Event::Phase(Phase::Finished));
        self.vouch_for_history()
    }
}
