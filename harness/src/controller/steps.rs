//! Playing a schedule, step by step.

use std::rc::Rc;

use tokio::time::sleep;
use zoobreak_faults::{Action, Condition, Fault, FaultStep, Order, Pick, Selector, Span, Step};
use zoobreak_history::NodeId;

use super::aim::{Aim, Names};
use super::{Halt, Outcome, Run};
use crate::target::Target;

impl Run {
    pub(super) async fn play(self: &Rc<Self>, steps: &[Step], lent: &Names) -> Outcome {
        for step in steps {
            let (outcome, optional) = match step {
                Step::Fault(fault) => (self.inject(fault, lent).await, false),
                Step::Action(action) => {
                    let optional = matches!(
                        action,
                        Action::Wait { optional: true, .. }
                            | Action::Write { optional: true, .. }
                            | Action::Name { optional: true, .. }
                    );
                    (
                        Box::pin(self.act(
                            action,
                            Aim {
                                lenient: optional,
                                ..Aim::exact(lent)
                            },
                        ))
                        .await,
                        optional,
                    )
                }
            };
            match outcome {
                Err(Halt::Stuck(_)) if optional => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }

    async fn act(self: &Rc<Self>, action: &Action, aim: Aim<'_>) -> Outcome {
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
                self.wait_until(
                    *until,
                    &self.aim_optional(node.as_ref(), aim).await?,
                    *timeout,
                )
                .await?;
            }
            Action::Wait { lasts, .. } => sleep(lasts.unwrap_or_default().0).await,
            Action::Expect { that, node, lasts } => {
                self.expect(*that, &self.aim_optional(node.as_ref(), aim).await?, *lasts)
                    .await?;
            }
            Action::Name { node, name, .. } => self.name(node, name.trim(), aim).await?,
            Action::Start { node, target } => {
                let nodes = self.aim(node, aim).await?;
                self.note(format!("start {}", self.ensemble.describe(&nodes)));
                self.retarget(&nodes, target.as_deref())?;
                self.ensemble.start(&nodes).await?;
                self.heal_what_is_over();
            }
            Action::Resume { node } => {
                for id in self.aim(node, aim).await? {
                    self.ensemble.node(id).set_paused(false);
                }
                self.heal_what_is_over();
            }
            Action::Heal { name } => {
                if name.is_none() {
                    self.disarm_optional_traps().await;
                }
                self.heal_where(|fault| name.is_none() || fault.name == *name)
                    .await?
            }
            Action::RollingRestart {
                order,
                graceful,
                target,
            } => self.roll(*order, *graceful, target.as_deref()).await?,
            Action::StartClients {} => self.clients.start(),
            Action::StopClients {} => self.clients.stop().await,
            Action::Connect { node } => self.connect(&self.aim(node, aim).await?).await?,
            Action::Write {
                node,
                count,
                acknowledged,
                optional,
            } => {
                let limit = optional.then_some(Span::millis(1000));
                for id in self.aim(node, aim).await? {
                    self.write(id, *count, *acknowledged, limit).await?;
                }
            }
            Action::Read { node, sync } => self.read(&self.aim(node, aim).await?, *sync).await?,
            Action::Preload { znodes, bytes } => self.preload(*znodes, *bytes).await?,
            Action::WriteBack {} => self.ensemble.nodes().for_each(|node| node.write_back()),
            Action::TrapMessage(trap) => self.arm_message_trap(trap, aim.lent).await?,
            Action::TrapFile(trap) => self.arm_file_trap(trap, aim.lent).await?,
            Action::Release { trap, error } => self.release(trap, *error, false)?,
            Action::Cut { trap } => self.release(trap, None, true)?,
            Action::Repeat { .. } | Action::Random { .. } => {
                unreachable!("the planner has expanded these")
            }
        }
        Ok(())
    }

    /// A role that several nodes have gives one that has no name yet.
    async fn name(&self, selector: &Selector, name: &str, aim: Aim<'_>) -> Outcome {
        let taken: Vec<NodeId> = self
            .names
            .borrow()
            .iter()
            .filter(|(other, _)| *other != name)
            .flat_map(|(_, ids)| ids.clone())
            .collect();
        let nodes = self
            .aim(
                selector,
                Aim {
                    taken: &taken,
                    ..aim
                },
            )
            .await?;
        self.note(format!("{name} is {}", self.ensemble.describe(&nodes)));
        self.names.borrow_mut().insert(name.to_owned(), nodes);
        Ok(())
    }

    /// Takes hold when the nodes next start.
    fn retarget(&self, nodes: &[NodeId], name: Option<&str>) -> Outcome {
        let Some(name) = name else { return Ok(()) };
        let target = Target::locate(name)?;
        let version = target.version()?;
        for &id in nodes {
            self.ensemble
                .node(id)
                .launch
                .target
                .replace((target.clone(), version.clone()));
        }
        Ok(())
    }

    /// As an operator would: one at a time, each once the one before serves again.
    async fn roll(self: &Rc<Self>, order: Order, graceful: bool, target: Option<&str>) -> Outcome {
        self.wait_until(Condition::Healthy, &[], None).await?;
        let leader = self.ensemble.leader().map(|node| node.id);
        let mut nodes = self.ensemble.ids();
        nodes.sort_by_key(|&id| (Some(id) == leader) == (order == Order::LeaderLast));
        for id in nodes {
            self.retarget(&[id], target)?;
            let restart = Fault::Restart {
                node: Pick::Id(id).into(),
                graceful,
            };
            self.inject(
                &FaultStep {
                    optional: true,
                    ..restart.into()
                },
                &Names::new(),
            )
            .await?;
            self.wait_until(Condition::Healthy, &[], None).await?;
        }
        Ok(())
    }
}
