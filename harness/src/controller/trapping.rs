//! The steps that arm traps, and what follows when one fires.

use std::cell::Cell;
use std::rc::Rc;

use tokio::task::spawn_local;
use zoobreak_faults::{DiskError, FileTrap, MessageTrap, Span, Step};
use zoobreak_history::{Doubt, Event, FaultStart};
use zoobreak_sandbox::Release;

use super::aim::{Aim, Names};
use super::faults::Evidence;
use super::healing::Undo;
use super::{Halt, Outcome, Run};
use crate::traps::{Catch, Hold, Pattern};

/// In the order of arming. A name means the latest trap that has it.
pub(super) type TrapStates = Vec<Rc<TrapState>>;

pub(super) struct TrapState {
    name: String,
    /// What it waits for, in words.
    bait: String,
    optional: bool,
    then: Option<Vec<Step>>,
    fired: Cell<bool>,
}

impl TrapState {
    fn new(name: &str, bait: String, optional: bool, then: &Option<Vec<Step>>) -> Self {
        Self {
            name: name.into(),
            bait,
            optional,
            then: then.clone(),
            fired: Cell::new(false),
        }
    }

    fn never_fired(&self) -> String {
        format!("the trap `{}` ({}) never fired", self.name, self.bait)
    }
}

impl Run {
    pub(super) async fn arm_message_trap(
        self: &Rc<Self>,
        trap: &MessageTrap,
        lent: &Names,
    ) -> Outcome {
        let aim = Aim {
            lenient: trap.optional,
            ..Aim::exact(lent)
        };
        let from = self.aim_optional(trap.from.as_ref(), aim).await?;
        let to = self
            .aim_optional(
                trap.to.as_ref(),
                Aim {
                    taken: &from,
                    ..aim
                },
            )
            .await?;
        let bait = format!("{} from {} to {}", trap.message, who(&from), who(&to));
        let state = TrapState::new(&trap.name, bait, trap.optional, &trap.then);
        self.arm(
            Pattern::Message {
                message: trap.message,
                from,
                to,
            },
            trap.nth,
            state,
        );
        Ok(())
    }

    pub(super) async fn arm_file_trap(self: &Rc<Self>, trap: &FileTrap, lent: &Names) -> Outcome {
        let nodes = self
            .aim_optional(
                trap.node.as_ref(),
                Aim {
                    lenient: trap.optional,
                    ..Aim::exact(lent)
                },
            )
            .await?;
        let FileTrap {
            file, call, when, ..
        } = *trap;
        let state = TrapState::new(
            &trap.name,
            format!("{when} a {call} of the {file} of {}", who(&nodes)),
            trap.optional,
            &trap.then,
        );
        self.arm(
            Pattern::File {
                file,
                call,
                when,
                nodes,
            },
            trap.nth,
            state,
        );
        Ok(())
    }

    fn arm(self: &Rc<Self>, pattern: Pattern, nth: u32, state: TrapState) {
        self.note(format!("trap `{}` is set: {}", state.name, state.bait));
        let (run, state) = (self.clone(), Rc::new(state));
        let caught = self.traps.arm(pattern, nth, state.optional);
        self.trap_states.borrow_mut().push(state.clone());
        spawn_local(async move {
            if let Ok(catch) = caught.await {
                run.fire(state, catch);
            }
        });
    }

    /// Returns once any that fired just before has taken its hold, so that a heal finds it.
    pub(super) async fn disarm_optional_traps(&self) {
        self.traps.disarm_optional();
        tokio::task::yield_now().await;
    }

    fn fire(
        self: &Rc<Self>,
        trap: Rc<TrapState>,
        Catch {
            what,
            parties,
            hold,
        }: Catch,
    ) {
        trap.fired.set(true);
        self.recorder.record(Event::TriggerFired {
            name: trap.name.clone(),
            caught: what.clone(),
        });
        let nodes = parties.iter().map(|(_, node)| *node).collect();
        let mut held = self.begin_fault(FaultStart {
            kind: "trap".into(),
            description: format!("hold {what}"),
            nodes,
            ..FaultStart::default()
        });
        held.name = Some(trap.name.clone());
        self.record_evidence(
            &held,
            Evidence::Seen(format!("the trap `{}` fired", trap.name)),
        );
        let id = held.id;
        self.faults.borrow_mut().add(held, Undo::Release(hold));
        let lent: Names = parties
            .into_iter()
            .map(|(name, node)| (name.to_owned(), vec![node]))
            .collect();
        self.in_background(async move |run| {
            let Some(then) = &trap.then else {
                return Ok(());
            };
            let played = run.play(then, &lent).await;
            run.heal_where(|fault| fault.id == id).await.and(played)
        });
    }

    pub(super) async fn wait_until_trapped(&self, name: &str, limit: Option<Span>) -> Outcome {
        let trap = self.latest_trap(name)?;
        let waited = self.wait("", limit, || trap.fired.get()).await;
        waited.map_err(|_| Halt::Stuck(trap.never_fired()))
    }

    pub(super) fn release(&self, name: &str, error: Option<DiskError>, cut: bool) -> Outcome {
        let trap = self.latest_trap(name)?;
        let held = self.faults.borrow_mut().take(|fault, undo| {
            matches!(undo, Undo::Release(_)) && fault.name.as_deref() == Some(name)
        });
        if held.is_empty() && !trap.optional {
            return Err(Halt::Stuck(format!(
                "the trap `{name}` held nothing to release; wait until it is `trapped` first"
            )));
        }
        for (fault, undo) in held {
            match (undo, error) {
                (Undo::Release(Hold::Message(flow)), _) if cut => {
                    self.note(format!("cut the connection that `{name}` holds"));
                    self.network.release(flow, Release::Cut);
                }
                (Undo::Release(Hold::Message(flow)), _) => {
                    self.network.release(flow, Release::Deliver)
                }
                (Undo::Release(Hold::File(caller)), Some(error)) => {
                    self.note(format!("fail the call that `{name}` holds with {error}"));
                    // The caller may have been killed meanwhile.
                    let _ = caller.send(error);
                }
                _ => {}
            }
            self.record_healed(&fault);
        }
        Ok(())
    }

    /// At the end of the steps.
    pub(super) fn account_for_traps(&self) {
        for trap in self
            .trap_states
            .borrow()
            .iter()
            .filter(|trap| !trap.optional && !trap.fired.get())
        {
            self.doubt(Doubt::Scenario(trap.never_fired()));
        }
    }

    fn latest_trap(&self, name: &str) -> Outcome<Rc<TrapState>> {
        let found = self
            .trap_states
            .borrow()
            .iter()
            .rfind(|trap| trap.name == name)
            .cloned();
        found.ok_or_else(|| Halt::Stuck(format!("the trap `{name}` was used before a step set it")))
    }
}

fn who(nodes: &[zoobreak_history::NodeId]) -> String {
    match nodes {
        [] => "any node".into(),
        [node] => format!("node {node}"),
        nodes => format!("one of nodes {nodes:?}"),
    }
}
