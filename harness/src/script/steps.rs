//! Playing a schedule, step by step.

use std::cell::RefCell;
use std::rc::Rc;

use tokio::time::sleep;
use zoobreak_faults::{Action, FaultStep, FileTrap, MessageTrap, Selector, Span, Step};
use zoobreak_history::{Event, NodeId};

use super::changes::{Change, Roll};
use super::traps::SetTrap;
use crate::cluster::{Aim, Cluster, Halt, Names, StepResult};
use crate::nemeses;
use crate::servers::ServerOptions;

/// Keeps what one step leaves for the next: names and traps.
pub(crate) struct Player {
    pub(super) cluster: Rc<Cluster>,
    /// In the order of arming. A name means the latest trap that has it.
    pub(super) traps: RefCell<Vec<Rc<SetTrap>>>,
    names: RefCell<Names>,
    pub(super) options: ServerOptions,
}

impl Player {
    pub(crate) fn new(cluster: &Rc<Cluster>, options: ServerOptions) -> Rc<Self> {
        let (cluster, (traps, names)) = (cluster.clone(), Default::default());
        Rc::new(Self {
            cluster,
            traps,
            names,
            options,
        })
    }

    /// `lent` are the names that a trap lends to its steps.
    pub(crate) async fn play(self: &Rc<Self>, steps: &[Step], lent: &Names) -> StepResult {
        for step in steps {
            let aim = Aim {
                cluster: &self.cluster,
                names: &self.names,
                lent,
                lenient: is_optional(step),
            };
            match step {
                Step::Fault(fault) => self.inject(fault, aim).await?,
                Step::Action(action) => match Box::pin(self.act(action, aim)).await {
                    Err(Halt::Stuck(why))
                        if aim.lenient && matches!(action, Action::Wait { .. }) =>
                    {
                        self.cluster.narrator.record(Event::WaitRanOut(why));
                    }
                    Err(Halt::Stuck(_)) if aim.lenient && step.fault_kind().is_none() => {}
                    result => result?,
                },
            }
        }
        Ok(())
    }

    pub(super) async fn inject(&self, step: &FaultStep, aim: Aim<'_>) -> StepResult {
        let (id, cluster) = (
            nemeses::inject(&self.cluster, step, aim).await?,
            self.cluster.clone(),
        );
        let Some(lasts) = step.lasts else {
            return Ok(());
        };
        let heal_later = async move {
            sleep(lasts.0).await;
            cluster.heal(|fault| fault.id == id).await
        };
        if !step.background {
            return heal_later.await;
        }
        self.cluster.background.spawn(heal_later);
        Ok(())
    }

    async fn act(self: &Rc<Self>, action: &Action, aim: Aim<'_>) -> StepResult {
        let cluster = &self.cluster;
        let ensemble = &cluster.ensemble;
        match action {
            Action::Wait {
                trap: Some(trap),
                timeout,
                ..
            } => self.wait_until_trapped(trap, *timeout).await?,
            Action::Wait {
                until: Some(until),
                node,
                timeout,
                ..
            } => {
                let nodes = aim.at(node).await?;
                cluster.wait_until(*until, &nodes, *timeout).await?;
            }
            Action::Wait { lasts, .. } => sleep(lasts.unwrap_or_default().0).await,
            Action::Expect { that, node, lasts } => {
                cluster.expect(*that, &aim.at(node).await?, *lasts).await?
            }
            Action::Name { node, name, .. } => self.name(node, name.trim(), aim).await?,
            Action::Start { node, target } => {
                let nodes = aim.at(node).await?;
                if let Some(id) = nodes.iter().find(|&&id| !ensemble.has_member(id)) {
                    return Err(Halt::Stuck(format!(
                        "node {id} is no member, and cannot start"
                    )));
                }
                (cluster.narrator).note(format!("start {}", ensemble.describe(&nodes)));
                self.retarget(&nodes, target.as_deref())?;
                cluster.start(&nodes).await?;
            }
            Action::Resume { node } => {
                for node in ensemble.each(&aim.at(node).await?) {
                    node.set_paused(false);
                }
                cluster.faults.end_what_is_over(ensemble);
            }
            Action::Heal { name: None } => {
                cluster.traps.disarm_optional();
                // A trap that fired just before takes its hold, so that the heal finds it.
                tokio::task::yield_now().await;
                cluster.heal(|_| true).await?;
            }
            Action::Heal { name } => cluster.heal(|fault| fault.name == *name).await?,
            Action::RollingRestart {
                order,
                graceful,
                target,
            } => {
                let (order, graceful, target) = (*order, *graceful, target.as_deref());
                self.roll(
                    ensemble.ids(),
                    Roll {
                        order,
                        graceful,
                        target,
                    },
                    aim,
                )
                .await?;
            }
            Action::Configure(edit) => self.configure(edit, aim).await?,
            Action::AddNode { name, observer, by } => {
                let id = self.add_node(*observer, *by, aim).await?;
                let named = name.as_ref().map(|name| (name.trim().into(), vec![id]));
                self.names.borrow_mut().extend(named);
            }
            Action::RemoveNode { node, by } => {
                for id in aim.at(node).await? {
                    self.change_members(id, Change::Remove, *by, aim).await?;
                }
            }
            Action::Promote { node, by } => {
                for id in aim.at(node).await? {
                    self.change_members(id, Change::Promote, *by, aim).await?;
                }
            }
            Action::StartClients {} => cluster.clients.start(),
            Action::StopClients {} => cluster.clients.stop().await,
            Action::Connect { node } => cluster.connect(&aim.at(node).await?).await?,
            Action::Disconnect {} => cluster.clients.disconnect(),
            Action::Write {
                node,
                count,
                kind,
                acknowledged,
                optional,
            } => {
                let limit = optional.then_some(Span::millis(1000));
                for id in aim.at(node).await? {
                    cluster
                        .write(id, *count, *kind, *acknowledged, limit)
                        .await?;
                }
            }
            Action::WriteWithAcl { node, count, keep } => {
                for id in aim.at(node).await? {
                    cluster.write_with_acl(id, *count, *keep).await?;
                }
            }
            Action::ShareAcl { node } => cluster.share_acl(&aim.at(node).await?).await?,
            Action::WriteEphemeral { node } => {
                cluster.write_ephemeral(&aim.at(node).await?).await?
            }
            Action::Read { node, sync } => cluster.read(&aim.at(node).await?, *sync).await?,
            Action::Monitor { node } => cluster.monitor(&aim.at(node).await?),
            Action::Preload { znodes, bytes } => cluster.preload(*znodes, *bytes).await?,
            Action::WriteBack {} => ensemble.write_back(),
            Action::TrapMessage(trap) => self.set_message_trap(trap, aim).await?,
            Action::TrapFile(trap) => self.set_file_trap(trap, aim).await?,
            Action::Release { trap, error } => self.release(trap, *error, false)?,
            Action::Cut { trap } => self.release(trap, None, true)?,
            Action::Repeat { .. } | Action::Random { .. } => {
                unreachable!("the planner has expanded these")
            }
        }
        Ok(())
    }

    /// A role that several nodes have gives one that has no name yet.
    async fn name(&self, selector: &Selector, name: &str, aim: Aim<'_>) -> StepResult {
        let mut others = self.names.borrow().clone();
        others.remove(name);
        let taken: Vec<NodeId> = others.into_values().flatten().collect();
        let nodes = aim.beside(&taken, Some(selector)).await?;
        let who = self.cluster.ensemble.describe(&nodes);
        self.cluster.narrator.note(format!("{name} is {who}"));
        self.names.borrow_mut().insert(name.to_owned(), nodes);
        Ok(())
    }
}

fn is_optional(step: &Step) -> bool {
    matches!(
        step,
        Step::Fault(FaultStep { optional: true, .. })
            | Step::Action(
                Action::Wait { optional: true, .. }
                    | Action::Write { optional: true, .. }
                    | Action::Name { optional: true, .. }
                    | Action::TrapMessage(MessageTrap { optional: true, .. })
                    | Action::TrapFile(FileTrap { optional: true, .. })
            )
    )
}
