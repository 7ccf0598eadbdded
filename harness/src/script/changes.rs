//! The steps that change the ensemble as an operator would: its members, settings and version.

use std::rc::Rc;

use itertools::Itertools;
use zoobreak_faults::{Condition, Configure, Fault, FaultStep, Order, Pick, Procedure, Settings};
use zoobreak_history::{FaultStart, Members, NodeId};

use super::Player;
use crate::cluster::{Aim, Ending, Evidence, Halt, StepResult, Struck};
use crate::servers::Target;

/// What becomes of one node.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    AddVoter,
    AddObserver,
    Remove,
    Promote,
}

/// How a rolling restart goes.
#[derive(Clone, Copy)]
pub(super) struct Roll<'t> {
    pub order: Order,
    pub graceful: bool,
    pub target: Option<&'t str>,
}

impl Player {
    /// Takes hold when the nodes next start.
    pub(super) fn retarget(&self, nodes: &[NodeId], name: Option<&str>) -> StepResult {
        let Some(name) = name else { return Ok(()) };
        let server = (Target::of_step(name))
            .map(|target| target.server(target.version()?, &self.options))
            .transpose()?;
        for node in self.cluster.ensemble.each(nodes) {
            let server = server.as_ref().unwrap_or(&node.initial_server);
            node.server.replace(server.clone());
        }
        Ok(())
    }

    /// One at a time, each once the one before serves again.
    pub(super) async fn roll(
        &self,
        mut nodes: Vec<NodeId>,
        how: Roll<'_>,
        aim: Aim<'_>,
    ) -> StepResult {
        let cluster = &self.cluster;
        cluster.wait_between_restarts().await?;
        let leader = cluster.ensemble.leader().map(|node| node.id);
        nodes.sort_by_key(|&id| (Some(id) == leader) == (how.order == Order::LeaderLast));
        for id in nodes {
            self.retarget(&[id], how.target)?;
            let (node, graceful) = (Pick::Id(id).into(), how.graceful);
            let mut restart = FaultStep::from(Fault::Restart { node, graceful });
            restart.optional = true;
            self.inject(&restart, aim).await?;
            cluster.owed_restarts.borrow_mut().retain(|it| *it != id);
            cluster.wait_between_restarts().await?;
            // An ensemble without it is healthy too.
            let node = cluster.ensemble.node(id);
            if node.has_quit() {
                let why = node.last_exit.borrow();
                return Err(Halt::Stuck(format!("node {id} did not come back ({why})")));
            }
        }
        Ok(())
    }

    pub(super) async fn configure(&self, edit: &Configure, aim: Aim<'_>) -> StepResult {
        let (ensemble, nodes) = (&self.cluster.ensemble, aim.at(&edit.node).await?);
        let members = ensemble.members();
        let listed = edit.servers.as_ref().map(|ids| {
            let mut listed = members.clone();
            listed.observers.retain(|id| ids.contains(id));
            listed.voters = &ids.iter().copied().collect() - &listed.observers;
            listed
        });
        let mut changes = Settings::default();
        changes.set_all(edit.set.clone()).map_err(Halt::Stuck)?;
        for node in ensemble.each(&nodes) {
            node.machine.config.edit(|config| {
                config.settings.overlay(&changes);
                config.wildcard = edit.wildcard.unwrap_or(config.wildcard);
                config.has_wrong_secret = edit.wrong_secret.unwrap_or(config.has_wrong_secret);
                config.members = listed.clone().unwrap_or(config.members.clone());
            });
        }
        let settings = (edit.set.iter()).map(|(key, value)| format!("{key}={value}"));
        let wildcard = edit.wildcard.map(|on| format!("wildcard {on}"));
        let servers = (edit.servers.iter()).map(|ids| format!("servers {}", ids.iter().join(" ")));
        let secret = edit.wrong_secret.map(|on| format!("wrong-secret {on}"));
        let edits = settings
            .chain(wildcard)
            .chain(secret)
            .chain(servers)
            .join(", ");
        let description = format!("configure {}: {edits}", ensemble.describe(&nodes));
        if listed.is_none_or(|listed| listed == members) {
            self.cluster.narrator.note(description);
            return Ok(());
        }
        // Nodes that disagree on the members can have quorums that do not meet.
        let faults = &self.cluster.faults;
        let fault = faults.begin(FaultStart {
            kind: "configure".into(),
            description,
            nodes,
            outside_model: true,
            ..FaultStart::default()
        });
        let evidence = Evidence::Seen("that is not the ensemble's list".into());
        faults.struck(fault, Struck::once(evidence));
        Ok(())
    }

    /// Returns its id.
    pub(super) async fn add_node(
        self: &Rc<Self>,
        observer: bool,
        by: Procedure,
        aim: Aim<'_>,
    ) -> StepResult<NodeId> {
        let change = if observer {
            Change::AddObserver
        } else {
            Change::AddVoter
        };
        let spare = self.cluster.ensemble.take_spare();
        let id = spare.ok_or_else(|| Halt::Stuck("there is no further node to add".into()))?;
        self.change_members(id, change, by, aim).await.map(|()| id)
    }

    /// It stands among the faults, so that its elections and its outage are put down to it.
    pub(super) async fn change_members(
        self: &Rc<Self>,
        id: NodeId,
        change: Change,
        by: Procedure,
        aim: Aim<'_>,
    ) -> StepResult {
        let (cluster, ensemble) = (&self.cluster, &self.cluster.ensemble);
        let members = change
            .applied(id, ensemble.members())
            .map_err(Halt::Stuck)?;
        let (kind, what) = match change {
            Change::AddVoter => ("add-node", format!("add node {id}")),
            Change::AddObserver => ("add-node", format!("add node {id} as an observer")),
            Change::Remove => (
                "remove-node",
                format!("remove {}", ensemble.describe(&[id])),
            ),
            Change::Promote => ("promote", format!("promote node {id} to a voter")),
        };
        let is_reconfig = by == Procedure::Reconfig;
        let how = if is_reconfig {
            "reconfig"
        } else {
            "a rolling restart"
        };
        cluster.set_mark();
        let marker = cluster.faults.begin(FaultStart {
            kind: kind.into(),
            description: format!("{what} by {how}"),
            nodes: vec![id],
            ..FaultStart::default()
        });
        let voters = members.voters.iter().join(", ");
        cluster.set_members(members);
        let joiner = matches!(change, Change::AddVoter | Change::AddObserver).then_some(id);
        cluster.start(joiner.as_slice()).await?;
        let mut evidence = format!("the voters are {voters}");
        if is_reconfig {
            if joiner.is_some() {
                cluster.wait_until(Condition::Serving, &[id], None).await?;
            }
            evidence += &format!(", committed as {}", cluster.reconfig(joiner).await?);
        }
        if change == Change::Remove {
            ensemble.end(&[id], Ending::Terminate).await;
            cluster.heal(|fault| fault.nodes == [id]).await?;
        }
        if !is_reconfig {
            // The node itself goes first, since the others need its vote for the larger quorum.
            let mut nodes = ensemble.ids_where(|node| node.is_running() && Some(node.id) != joiner);
            nodes.sort_by_key(|&other| other != id);
            cluster.owed_restarts.replace(nodes.clone());
            let roll = Roll {
                order: Order::LeaderLast,
                graceful: true,
                target: None,
            };
            self.roll(nodes, roll, aim).await?;
        }
        cluster.wait_for_members().await?;
        (cluster.faults).struck(marker, Struck::once(Evidence::Seen(evidence)));
        Ok(())
    }
}

impl Change {
    fn applied(self, id: NodeId, mut members: Members) -> Result<Members, String> {
        let (voted, observed) = (members.voters.remove(&id), members.observers.remove(&id));
        match self {
            Self::Promote if !observed => return Err(format!("node {id} is no observer")),
            Self::Remove if !voted && !observed => return Err(format!("node {id} is no member")),
            Self::Remove if members.voters.len() < 2 => {
                return Err(format!("without node {id} there would be a single voter"));
            }
            Self::Remove => {}
            Self::AddVoter | Self::Promote => drop(members.voters.insert(id)),
            Self::AddObserver => drop(members.observers.insert(id)),
        }
        Ok(members)
    }
}
