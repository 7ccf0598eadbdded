//! What a run on such a cluster can do, and a first look at its servers.

use std::collections::BTreeSet;
use std::time::Duration;

use itertools::Itertools;
use tokio::time::timeout;
use zoobreak_faults::{Action, CommandKind, Condition, Direction, Fault, Step, Traffic};
use zoobreak_formats::client::{Mode, NOT_SERVING, Srvr};
use zoobreak_history::{NodeId, NodeInfo, RunInfo};
use zoobreak_workloads::{Entrance, Guest};

use super::{Address, Outside, stand_in};
use crate::launcher::beside;
use crate::{Error, Spec, settings};

const PATIENCE: Duration = Duration::from_secs(10);

/// `None` if no command can stand for it.
pub(crate) fn command_for(fault: &Fault) -> Option<CommandKind> {
    match *fault {
        Fault::Kill { .. }
        | Fault::Restart {
            graceful: false, ..
        } => Some(CommandKind::Kill),
        Fault::Pause { .. } => Some(CommandKind::Pause),
        Fault::Isolate {
            direction, traffic, ..
        } if (direction, traffic) == (Direction::default(), Traffic::default()) => {
            Some(CommandKind::Isolate)
        }
        _ => None,
    }
}

/// Whether clients and `srvr` are enough for it.
fn needs_no_command(action: &Action) -> bool {
    use Condition::*;
    match *action {
        Action::Wait {
            until: Some(condition),
            ..
        }
        | Action::Expect {
            that: condition, ..
        } => matches!(
            condition,
            Healthy
                | Leader
                | NoLeader
                | NewLeader
                | SessionExpired
                | ClientsServed
                | Leading
                | Serving
                | NotServing
                | Looking
                | Exited
        ),
        Action::Wait { .. }
        | Action::Name { .. }
        | Action::Heal { .. }
        | Action::StartClients {}
        | Action::StopClients {}
        | Action::Connect { .. }
        | Action::Disconnect {}
        | Action::Write { .. }
        | Action::WriteEphemeral { .. }
        | Action::Read { .. } => true,
        _ => false,
    }
}

impl Outside {
    /// As [`Spec::prepare`]. Once nothing is left to refuse, it asks each server what it is, and
    /// numbers them in the order of their ids. Returns also the lines that tell the user the plan.
    pub fn prepare(&mut self, spec: &Spec) -> Result<(RunInfo, Vec<String>), Error> {
        let schedule = zoobreak_faults::schedule(&spec.scenario, spec.seed, spec.network.reach());
        let used = self.commands_for(&schedule)?;
        self.commands
            .retain(|kind, _| used.contains(kind) || *kind == CommandKind::Log);
        let work = spec.scenario.workload.kind;
        if !work.is_basic() {
            return Err(Error::Input(format!(
                "the workload `{work}` needs servers that zoobreak starts"
            )));
        }
        settings::with_defaults(&spec.scenario.settings.zoo_cfg)?;
        let found = self.survey()?;
        let mut lines = Vec::new();
        let mut nodes = Vec::new();
        for (
            id,
            Found {
                address,
                myid,
                srvr,
            },
        ) in (1..).zip(found)
        {
            lines.push(format!(
                "Node {id} is {address}: myid {myid}, {}, version {}",
                srvr.mode, srvr.version
            ));
            nodes.push(NodeInfo {
                id,
                target: address.to_string(),
                version: format!("ZooKeeper {}", srvr.version),
                observer: srvr.mode == Mode::Observer,
            });
            self.servers[id as usize - 1] = address;
        }
        lines.push(format!(
            "The run writes only under {}, and removes that at the end.",
            self.root
        ));
        lines.extend((self.commands.iter()).map(|(kind, command)| format!("  {kind:8}{command}")));
        let info = RunInfo {
            target: self.servers.iter().join(","),
            network: RunInfo::DIRECT.into(),
            ..spec.describe(nodes, spec.scenario.settings.clone(), &schedule)
        };
        Ok((info, lines))
    }

    /// Whether the run will inject faults. Ask after [`Self::prepare`].
    pub fn has_faults(&self) -> bool {
        self.commands.keys().any(|kind| kind.undone_by().is_some())
    }

    fn commands_for(&self, schedule: &[Step]) -> Result<BTreeSet<CommandKind>, Error> {
        let mut used = BTreeSet::new();
        for step in schedule.iter().flat_map(Step::flatten) {
            let cannot = || {
                let step = serde_json::to_string(step).expect("a step is plain data");
                Error::Input(format!(
                    "the step {step} needs servers that zoobreak starts. With --connect, the faults are kill, restart, pause and isolate"
                ))
            };
            match step {
                Step::Action(action) if needs_no_command(action) => {}
                Step::Action(_) => return Err(cannot()),
                Step::Fault(step) => {
                    let is_on_apps = step.fault.aim().is_some_and(|aim| !aim.apps().is_empty());
                    let fault = command_for(&step.fault)
                        .filter(|_| !is_on_apps)
                        .ok_or_else(cannot)?;
                    used.extend([Some(fault), fault.undone_by()].into_iter().flatten());
                }
            }
        }
        let has = |kind: &CommandKind| {
            self.commands
                .get(kind)
                .is_some_and(|it| !it.trim().is_empty())
        };
        match used.iter().filter(|kind| !has(kind)).join("` and `") {
            lacking if lacking.is_empty() => Ok(used),
            lacking => Err(Error::Input(format!(
                "the scenario needs `{lacking}` in the table [commands] of a --deployment file"
            ))),
        }
    }

    /// In the order of their ids.
    fn survey(&self) -> Result<Vec<Found>, Error> {
        let entrance = self.entrance()?;
        let look = |(node, address): (NodeId, &Address)| {
            let asked = async { timeout(PATIENCE, look_at(node, address, &entrance)).await? };
            beside(asked, || {}).map_err(|why| Error::Host(format!("cannot use {address}: {why}")))
        };
        let mut found: Vec<Found> = self.nodes().map(look).try_collect()?;
        found.sort_by_key(|it| it.myid);
        if let Some((one, other)) = found.iter().tuple_windows().find(|(a, b)| a.myid == b.myid) {
            return Err(Error::Input(format!(
                "{} and {} both have the id {}. Name each server once, and no load balancer",
                one.address, other.address, one.myid
            )));
        }
        match found
            .iter()
            .filter(|it| it.srvr.mode == Mode::Leader)
            .count()
        {
            1 => Ok(found),
            leaders => Err(Error::Input(format!(
                "{leaders} of these servers lead. --connect takes every server of one ensemble"
            ))),
        }
    }
}

struct Found {
    address: Address,
    myid: u8,
    srvr: Srvr,
}

async fn look_at(node: NodeId, address: &Address, entrance: &Entrance) -> std::io::Result<Found> {
    let mut answer = Vec::new();
    let asked = entrance.ask(stand_in(node), "srvr", &mut answer).await;
    let answer = String::from_utf8_lossy(&answer);
    let Some(srvr) = Srvr::parse(&answer) else {
        if answer.contains(NOT_SERVING) {
            return Err(std::io::Error::other("it is not serving"));
        }
        asked?;
        return Err(std::io::Error::other(
            "it does not answer `srvr`, as ZooKeeper always does. A TLS port needs --tls-ca",
        ));
    };
    let guest = Guest::open(stand_in(node), entrance).await?;
    let (address, myid) = (address.clone(), guest.server_id());
    guest.close().await;
    Ok(Found {
        address,
        myid,
        srvr,
    })
}
