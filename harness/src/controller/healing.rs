//! The faults that are in force, and undoing them.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::{JoinHandle, spawn_local};
use zoobreak_faults::edits::Epochs;
use zoobreak_history::{Event, FaultId, Micros, NodeId, Role};
use zoobreak_sandbox::{Release, RuleId};

use super::conditions::poll;
use super::faults::Evidence;
use super::{Outcome, Run};
use crate::traps::Hold;

pub(super) struct Active {
    pub id: FaultId,
    /// The step's or the trap's.
    pub name: Option<String>,
    pub optional: bool,
    pub description: String,
    pub started: Micros,
}

pub(super) enum Undo {
    Nothing,
    Start(Vec<NodeId>),
    Resume(Vec<NodeId>),
    /// With what the rule does to a frame, for the evidence.
    RemoveRule(RuleId, &'static str),
    /// The task returns how many frames it dropped.
    StopFlapping(oneshot::Sender<()>, JoinHandle<u64>),
    /// With the number of syncs that had been delayed before.
    SpeedUpFsync(Vec<NodeId>, Duration, u64),
    JumpBack(Vec<NodeId>, i64),
    RestoreRate(Vec<NodeId>),
    /// The true epochs, and the forged ones.
    RestoreEpochs(Vec<(NodeId, Epochs, Epochs)>),
    Release(Hold),
}

#[derive(Default)]
pub(super) struct ActiveFaults {
    active: Vec<(Active, Undo)>,
    begun: FaultId,
    longest_healed: Micros,
    /// Faults that are being applied or healed right now.
    in_progress: Rc<Cell<u32>>,
}

impl ActiveFaults {
    pub(super) fn next_id(&mut self) -> FaultId {
        self.begun += 1;
        self.begun
    }

    pub(super) fn add(&mut self, fault: Active, undo: Undo) {
        self.active.push((fault, undo));
    }

    pub(super) fn take(&mut self, test: impl Fn(&Active, &Undo) -> bool) -> Vec<(Active, Undo)> {
        self.active
            .extract_if(.., |(fault, undo)| test(fault, undo))
            .collect()
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = RuleId> {
        self.active.iter().filter_map(|(_, undo)| match undo {
            Undo::RemoveRule(rule, _) => Some(*rule),
            _ => None,
        })
    }

    /// The longest that any fault has been in force.
    pub(super) fn longest(&self, now: Micros) -> Duration {
        let ages = self.active.iter().map(|(fault, _)| now - fault.started);
        Duration::from_micros(ages.fold(self.longest_healed, Micros::max))
    }
}

impl Run {
    /// Finishes `work` even if the caller is cancelled, so that no fault is left half done.
    pub(super) async fn uninterrupted<T: 'static>(
        &self,
        work: impl Future<Output = Outcome<T>> + 'static,
    ) -> Outcome<T> {
        let in_progress = self.faults.borrow().in_progress.clone();
        in_progress.update(|count| count + 1);
        let task = spawn_local(async move {
            let outcome = work.await;
            in_progress.update(|count| count - 1);
            outcome
        });
        task.await?
    }

    pub(super) async fn heal_everything(self: &Rc<Self>) -> Outcome {
        self.abort_background();
        poll(|| self.faults.borrow().in_progress.get() == 0).await;
        self.heal_where(|_| true).await
    }

    pub(super) async fn heal_where(self: &Rc<Self>, test: impl Fn(&Active) -> bool) -> Outcome {
        let (run, due) = (
            self.clone(),
            self.faults.borrow_mut().take(|fault, _| test(fault)),
        );
        let heal = async move {
            // The latest first, so that each undoes what it found.
            for (fault, undo) in due.into_iter().rev() {
                let evidence = run.undo(undo).await?;
                run.record_evidence(&fault, evidence);
                run.record_healed(&fault);
            }
            Ok(())
        };
        self.uninterrupted(heal).await
    }

    /// Kills and pauses whose nodes a step has brought back.
    pub(super) fn heal_what_is_over(&self) {
        let none_is =
            |ids: &[NodeId], role| ids.iter().all(|&id| self.ensemble.node(id).role() != role);
        let over = self.faults.borrow_mut().take(|_, undo| match undo {
            Undo::Start(nodes) => none_is(nodes, Role::Down),
            Undo::Resume(nodes) => none_is(nodes, Role::Paused),
            _ => false,
        });
        over.iter().for_each(|(fault, _)| self.record_healed(fault));
    }

    pub(super) fn record_healed(&self, fault: &Active) {
        self.announce(format!("healed: {}", fault.description));
        self.recorder.record(Event::FaultHealed { fault: fault.id });
        let longest = &mut self.faults.borrow_mut().longest_healed;
        *longest = (self.recorder.now() - fault.started).max(*longest);
    }

    async fn undo(&self, undo: Undo) -> Outcome<Evidence> {
        match undo {
            Undo::Nothing | Undo::Release(Hold::File(_)) => {}
            Undo::Release(Hold::Message(flow)) => self.network.release(flow, Release::Deliver),
            Undo::Start(nodes) => self.ensemble.start(&nodes).await?,
            Undo::Resume(nodes) => {
                for id in nodes {
                    self.ensemble.node(id).set_paused(false);
                }
            }
            Undo::RemoveRule(rule, what) => {
                return Ok(Evidence::counted(self.network.remove_rule(rule), what));
            }
            Undo::StopFlapping(stop, task) => {
                drop(stop);
                return Ok(Evidence::counted(task.await?, self.network_kind.dropped()));
            }
            Undo::SpeedUpFsync(nodes, by, before) => {
                let delayed = self.change_fsync_delay(&nodes, |delay| delay - by);
                return Ok(Evidence::counted(delayed - before, "syncs delayed"));
            }
            Undo::JumpBack(nodes, millis) => self.shift_clocks(&nodes, -millis)?,
            Undo::RestoreRate(nodes) => self.set_clock_rate(&nodes, None).await?,
            Undo::RestoreEpochs(skews) => self.restore_epochs(skews).await?,
        }
        Ok(Evidence::Pending)
    }
}
