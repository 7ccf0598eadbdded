//! Changing which nodes make up the ensemble.

use std::time::Duration;

use itertools::Itertools;
use rand::Rng;
use tokio::time::sleep;
use zoobreak_faults::Condition;
use zoobreak_formats::client::ErrorCode;
use zoobreak_history::{Event, Members, NodeId, Role, Zxid};
use zoobreak_workloads::Admin;

use super::load::fair_timeout;
use super::{Cluster, Ending, Halt, Node, StepResult, poll};

const ASK_AGAIN_AFTER: Duration = Duration::from_millis(100);

/// Returns once it has held for that long.
async fn stays(time: Duration, holds: impl Fn() -> bool) {
    poll(&holds).await;
    while fair_timeout(time, poll(|| !holds())).await.is_ok() {
        poll(&holds).await;
    }
}

impl Cluster {
    /// From now on these are run, waited for and judged, and each has the others in its next
    /// zoo.cfg. The servers that run know nothing of it yet.
    pub(crate) fn set_members(&self, members: Members) {
        for node in self.ensemble.machines() {
            let config = &node.machine.config;
            config.edit(|config| config.members = members.clone());
        }
        self.narrator.record(Event::Members(members.clone().into()));
        self.ensemble.members.replace(members);
    }

    /// Has the ensemble commit the members that were set, and returns the zxid of that. If it is
    /// cut short, [`Self::finish_change`] does the rest.
    pub(crate) async fn reconfig(&self, joiner: Option<NodeId>) -> StepResult<Zxid> {
        self.owed_reconfig.set(Some(joiner));
        // Users ask in both ways. ZooKeeper takes no incremental request where there are groups.
        let is_incremental =
            self.ensemble.members().groups.is_empty() && self.rng.borrow_mut().random();
        let mut last_answer = "no node served".to_owned();
        let attempts = async {
            loop {
                self.keep_up(joiner).await?;
                match self.ask_for_reconfig(is_incremental).await {
                    Ok(Ok(zxid)) => return Ok(zxid),
                    Ok(Err(
                        code @ (ErrorCode::NEW_CONFIG_NO_QUORUM | ErrorCode::RECONFIG_IN_PROGRESS),
                    )) => last_answer = format!("it was refused with {code}"),
                    Ok(Err(code)) => {
                        return Err(Halt::Stuck(format!("reconfig was refused with {code}")));
                    }
                    Err(error) => last_answer = error.to_string(),
                }
                sleep(ASK_AGAIN_AFTER).await;
            }
        };
        let members = self.ensemble.ids();
        let committed = tokio::select! {
            committed = self.unless_stuck(&members, self.patience(), attempts) => committed.ok(),
            () = self.a_member_stays_down(joiner) => None,
        };
        let why = format!("no reconfig was acknowledged: {last_answer}");
        let zxid = committed.ok_or(Halt::Stuck(why))??;
        self.owed_reconfig.set(None);
        Ok(zxid)
    }

    async fn a_member_stays_down(&self, joiner: Option<NodeId>) {
        let is_down = || !self.quitters_beside(joiner).is_empty();
        stays(self.timing.one_election(), is_down).await;
    }

    /// For what needs a quorum. It gives up early if nodes that ended by themselves leave none
    /// running, and no heal or trap is due that could start one.
    pub(super) async fn while_a_quorum_runs(
        &self,
        purpose: &str,
        work: impl Future<Output = StepResult>,
    ) -> StepResult {
        let ensemble = &self.ensemble;
        let is_hopeless = || {
            let running = || ensemble.nodes().filter(|node| node.is_running());
            self.background.is_idle()
                && running().all(|node| node.role() == Role::Looking)
                && ensemble.nodes().any(|node| node.has_quit())
                && !(ensemble.members()).is_quorum(&ensemble.ids_where(Node::is_running))
        };
        tokio::select! {
            biased;
            done = work => done,
            () = stays(self.timing.to_turn_read_only(), is_hopeless) => Err(Halt::Stuck(format!(
                "{purpose}, but the nodes that ended by themselves left no quorum"
            ))),
        }
    }

    fn quitters_beside(&self, joiner: Option<NodeId>) -> Vec<NodeId> {
        (self.ensemble).ids_where(|node| node.has_quit() && Some(node.id) != joiner)
    }

    /// Those that are at fault whoever the members are, if a reconfig cannot be finished: the ones
    /// that end whenever they are started, or else all that were members before it too.
    pub(crate) fn judged_without_reconfig(&self) -> Vec<NodeId> {
        let joiner = self.owed_reconfig.get().flatten();
        let quitters = self.quitters_beside(joiner);
        match quitters.is_empty() {
            true => self.ensemble.ids_where(|node| Some(node.id) != joiner),
            false => quitters,
        }
    }

    /// Nodes with different lists of members can keep each other out until the last has restarted.
    pub(crate) async fn wait_between_restarts(&self) -> StepResult {
        let lists_differ = || {
            let all_answer = (self.ensemble.nodes()).all(|it| it.role() != Role::Unresponsive);
            all_answer && !self.owed_restarts.borrow().is_empty()
        };
        tokio::select! {
            biased;
            healthy = self.wait_until(Condition::Healthy, &[], None) => healthy,
            () = stays(self.timing.one_election(), lists_differ) => {
                self.narrator.note("some nodes stay out while the lists of members differ".into());
                Ok(())
            }
        }
    }

    /// Until then nobody knows who the members are, so the nodes cannot be judged.
    pub(crate) async fn finish_change(&self) -> StepResult {
        let outdated = self.owed_restarts.take();
        self.ensemble.end(&outdated, Ending::Terminate).await;
        if let Some(joiner) = self.owed_reconfig.get() {
            self.ensemble.start(&self.ensemble.ids()).await?;
            self.reconfig(joiner).await?;
        }
        Ok(())
    }

    /// Until every member that runs serves as the voter or the observer that it should be.
    pub(crate) async fn wait_for_members(&self) -> StepResult {
        let (began, members) = (self.narrator.now(), self.ensemble.members());
        let is_settled = |node: &Node| {
            let observes = members.observers.contains(&node.id);
            node.is_known_since(began)
                && (!node.is_running() || (node.role() == Role::Observer) == observes)
        };
        let settled =
            || self.ensemble.nodes().all(|node| is_settled(node)) && self.ensemble.is_healthy();
        let purpose = "the changed ensemble should have served";
        self.while_a_quorum_runs(purpose, self.wait_for_roles(purpose, settled))
            .await
    }

    /// Before it is a member, a joiner stores the others' list, from which it could not start again.
    async fn keep_up(&self, joiner: Option<NodeId>) -> StepResult {
        let Some(node) = joiner.map(|id| self.ensemble.node(id)) else {
            return Ok(());
        };
        if node.has_quit() {
            node.machine.config.write_anew(&*self.network)?;
            node.start().await?;
        }
        Ok(())
    }

    async fn ask_for_reconfig(
        &self,
        is_incremental: bool,
    ) -> std::io::Result<Result<Zxid, ErrorCode>> {
        let node = self.node_for_clients();
        let node = node.ok_or_else(|| std::io::Error::other("no node served"))?;
        let lines = (node.machine.config.get()).member_lines(node.id, &*self.network);
        let mut lines = lines.iter().map(|(key, value)| format!("{key}={value}"));
        let admin = Admin::open(node.machine.monitor_address, &self.entrance).await?;
        let members = self.ensemble.members();
        let others = self.ensemble.machines().map(|it| it.id);
        let leaving = others.filter(|id| !members.all().contains(id)).join(",");
        admin
            .reconfig(lines.join(","), is_incremental.then_some(leaving))
            .await
    }
}
