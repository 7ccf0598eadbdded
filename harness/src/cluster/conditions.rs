//! Waiting for the ensemble to be in some state.

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use zoobreak_faults::{Condition, Span};
use zoobreak_history::{Epoch, Micros, NodeId, Role, SyncKind};

use super::load::{Standstill, TimedOut, awake, fair_timeout};
use super::{Cluster, Halt, Node, Sign, StepResult};

const LOOK_EVERY: Duration = Duration::from_millis(4);

/// What "since" in a condition is measured against.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    at: Micros,
    epoch: Option<Epoch>,
    expiries: u64,
    rollovers: u64,
}

pub(crate) async fn poll(done: impl Fn() -> bool) {
    while !done() {
        sleep(LOOK_EVERY).await;
    }
}

impl Cluster {
    pub(crate) fn set_mark(&self) {
        let epoch = self
            .ensemble
            .leader()
            .map_or(self.ensemble.latest_epoch(), |leader| leader.epoch());
        self.mark.set(Mark {
            at: self.narrator.now(),
            epoch,
            expiries: self.clients.journal.expiries(),
            rollovers: self.rollovers(),
        });
    }

    /// As long as a sound ensemble could need, after what was done to this one.
    pub(crate) fn patience(&self) -> Duration {
        let disturbed_for = self.ensemble.unwell_for().max(self.faults.longest());
        self.timing.recovery_bound(disturbed_for) + self.app_sessions.longest_timeout()
    }

    /// As [`fair_timeout`], for work that needs `nodes`. However busy the host, it is not to blame
    /// if they stand still for the whole limit while every node answers.
    pub(crate) async fn unless_stuck<T>(
        &self,
        nodes: &[NodeId],
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Result<T, TimedOut> {
        let ensemble = &self.ensemble;
        let state = || {
            let of_node = |node: &Node| {
                let zxid = node.zxid().filter(|_| nodes.contains(&node.id));
                (node.role(), zxid, ensemble.leaders.vain_attempts(node.id))
            };
            Vec::from_iter(ensemble.nodes().map(|it| of_node(it)))
        };
        let standstill = RefCell::new(Standstill::default());
        let stands_still = || {
            let all_answer = ensemble.nodes().all(|it| it.role() != Role::Unresponsive);
            let seen = all_answer.then(state);
            standstill.borrow_mut().length(seen, awake()) > limit
        };
        tokio::select! {
            biased;
            done = fair_timeout(limit, work) => done,
            () = poll(stands_still) => Err(TimedOut { host_overloaded: false }),
        }
    }

    pub(crate) async fn wait(
        &self,
        purpose: &str,
        limit: Option<Span>,
        done: impl Fn() -> bool,
    ) -> StepResult {
        let limit = limit.unwrap_or_else(|| self.usual_limit());
        let waited = fair_timeout(limit.0, poll(done)).await;
        waited.map_err(|_| self.ran_out(purpose, limit))
    }

    /// For what the nodes' roles decide. A busy host does not prolong it while those stand still.
    pub(super) async fn wait_for_roles(
        &self,
        purpose: &str,
        done: impl Fn() -> bool,
    ) -> StepResult {
        let limit = self.usual_limit();
        let waited = self.unless_stuck(&[], limit.0, poll(done)).await;
        waited.map_err(|_| self.ran_out(purpose, limit))
    }

    fn usual_limit(&self) -> Span {
        Span::millis(self.patience().as_secs() * 1000)
    }

    fn ran_out(&self, purpose: &str, limit: Span) -> Halt {
        let state = self.ensemble.describe(&self.ensemble.ids());
        Halt::Stuck(format!("{purpose}, but after {limit} there were {state}"))
    }

    pub(crate) async fn wait_until(
        &self,
        condition: Condition,
        nodes: &[NodeId],
        limit: Option<Span>,
    ) -> StepResult {
        let began = self.narrator.now();
        let purpose = format!("the scenario waited until {}", phrase(condition, nodes));
        let holds = || self.holds(condition, nodes, began) == Some(true);
        let wait = self.wait(&purpose, limit, holds);
        match condition {
            Condition::Healthy
            | Condition::Serving
            | Condition::NewLeader
            | Condition::DisksFrozen => self.while_a_quorum_runs(&purpose, wait).await,
            _ => wait.await,
        }
    }

    pub(crate) async fn expect(
        &self,
        condition: Condition,
        nodes: &[NodeId],
        lasts: Span,
    ) -> StepResult {
        let began = self.narrator.now();
        let holds = || self.holds(condition, nodes, began);
        poll(|| holds().is_some()).await;
        if timeout(lasts.0, poll(|| holds() == Some(false)))
            .await
            .is_err()
        {
            self.narrator
                .note(format!("as expected: {}", phrase(condition, nodes)));
            return Ok(());
        }
        let state = self.ensemble.describe(&self.ensemble.ids());
        Err(Halt::Stuck(format!(
            "the scenario expected {}, but there were {state}",
            phrase(condition, nodes)
        )))
    }

    pub(crate) async fn wait_until_formed(&self) -> StepResult {
        let quitter = || self.ensemble.nodes().find(|node| !node.is_running());
        let all_serve = || {
            self.ensemble.is_healthy() && self.ensemble.nodes().all(|node| node.role().is_serving())
        };
        self.wait("the ensemble should have formed", None, || {
            all_serve() || quitter().is_some()
        })
        .await?;
        match quitter() {
            Some(node) => Err(Halt::Stuck(format!(
                "node {} did not start ({})",
                node.id,
                node.last_exit.borrow()
            ))),
            None => Ok(()),
        }
    }

    /// `None` while the roles that it rests on are older than `began`.
    fn holds(&self, condition: Condition, ids: &[NodeId], began: Micros) -> Option<bool> {
        let (ensemble, mark) = (&self.ensemble, self.mark.get());
        let concerned = ensemble
            .machines()
            .filter(|node| ids.is_empty() || ids.contains(&node.id));
        if !concerned.clone().all(|node| node.is_known_since(began)) {
            return None;
        }
        let all = |test: fn(Role) -> bool| concerned.clone().all(|node| test(node.role()));
        let synced_by = |wanted| {
            let mut syncs = ids.iter().map(|&id| self.tap.learner(id).synced);
            syncs.all(|sync| sync.is_some_and(|(at, kind)| at > mark.at && kind == wanted))
        };
        Some(match condition {
            Condition::Healthy => ensemble.is_healthy(),
            Condition::Leader => ensemble.leader().is_some(),
            Condition::NoLeader => ensemble.leader().is_none(),
            Condition::NewLeader => ensemble
                .leader()
                .is_some_and(|leader| leader.epoch() > mark.epoch),
            Condition::SessionExpired => self.clients.journal.expiries() > mark.expiries,
            Condition::AppExpired => self.app_sessions.expired_at() > Some(mark.at),
            Condition::AppReady => self.apps_work_since(began),
            Condition::RolledOver => self.rollovers() > mark.rollovers,
            Condition::ClientsServed => {
                !(self.clients.journal.java_clients_served_since(mark.at)).contains(&false)
            }
            Condition::Evidence => self.clients.have_evidence(),
            Condition::NetworkHit => !(self.faults).any_sign(
                |sign| matches!(sign, Sign::Rule(rule) if self.network.frames_hit(*rule) == 0),
            ),
            Condition::DisksFrozen => !(self.faults)
                .any_sign(|sign| matches!(sign, Sign::Frozen(is_frozen) if !is_frozen())),
            Condition::SyncedByDiff => synced_by(SyncKind::Diff),
            Condition::SyncedByTrunc => synced_by(SyncKind::Trunc),
            Condition::SyncedBySnap => synced_by(SyncKind::Snap),
            Condition::Trapped => unreachable!("waits for traps go by their name"),
            Condition::Leading => all(|role| role == Role::Leader),
            Condition::Serving => all(Role::is_serving),
            Condition::NotServing => all(|role| !role.is_serving()),
            Condition::Looking => all(|role| role == Role::Looking),
            Condition::Exited => all(|role| role == Role::Down),
            Condition::Dropped => ids
                .iter()
                .all(|&id| self.tap.learner(id).dropped_at > Some(mark.at)),
        })
    }
}

fn phrase(condition: Condition, nodes: &[NodeId]) -> String {
    match nodes {
        [] => format!("`{condition}`"),
        [node] => format!("`{condition}` of node {node}"),
        nodes => format!("`{condition}` of nodes {nodes:?}"),
    }
}
