//! The steps that set traps, and what follows when one fires.

use std::cell::Cell;
use std::rc::Rc;

use tokio::task::{spawn_blocking, spawn_local};
use zoobreak_faults::{DiskError, FaultKind, FileTrap, MessageTrap, Span, Step};
use zoobreak_history::{Doubt, Event, FaultStart, NodeId};
use zoobreak_sandbox::Release;

use super::Player;
use crate::cluster::stacks::Wanted;
use crate::cluster::traps::{Catch, Hold, Pattern};
use crate::cluster::{Aim, Cluster, Evidence, Halt, Names, Sign, StepResult, Struck};
use crate::observers::disk_error;

pub(super) struct SetTrap {
    name: String,
    /// What it waits for, in words.
    bait: String,
    optional: bool,
    then: Option<Vec<Step>>,
    fired: Cell<bool>,
    /// It has fired, and the stack of the node that it holds up has been taken.
    is_ready: Cell<bool>,
}

impl SetTrap {
    fn new(name: &str, bait: String, optional: bool, then: &Option<Vec<Step>>) -> Rc<Self> {
        let (name, then, fired) = (name.into(), then.clone(), Cell::new(false));
        Rc::new(Self {
            name,
            bait,
            optional,
            then,
            fired,
            is_ready: Cell::new(false),
        })
    }

    fn never_fired(&self) -> String {
        format!("the trap `{}` ({}) never fired", self.name, self.bait)
    }
}

impl Player {
    pub(super) async fn set_message_trap(
        self: &Rc<Self>,
        trap: &MessageTrap,
        aim: Aim<'_>,
    ) -> StepResult {
        let (message, from) = (trap.message, aim.at(&trap.from).await?);
        let to = aim.beside(&from, trap.to.as_ref()).await?;
        let bait = format!("{message} from {} to {}", who(&from), who(&to));
        let set = SetTrap::new(&trap.name, bait, trap.optional, &trap.then);
        self.arm(Pattern::Message { message, from, to }, trap.nth, set);
        Ok(())
    }

    pub(super) async fn set_file_trap(
        self: &Rc<Self>,
        trap: &FileTrap,
        aim: Aim<'_>,
    ) -> StepResult {
        let (file, call, when) = (trap.file, trap.call, trap.when);
        let nodes = aim.at(&trap.node).await?;
        let bait = format!("{when} a {call} of the {file} of {}", who(&nodes));
        let set = SetTrap::new(&trap.name, bait, trap.optional, &trap.then);
        self.arm(
            Pattern::File {
                file,
                call,
                when,
                nodes,
            },
            trap.nth,
            set,
        );
        Ok(())
    }

    fn arm(self: &Rc<Self>, pattern: Pattern, nth: u32, trap: Rc<SetTrap>) {
        let (player, cluster) = (self.clone(), &self.cluster);
        (cluster.narrator).note(format!("trap `{}` is set: {}", trap.name, trap.bait));
        let sort = match &pattern {
            Pattern::Message { message, .. } => format!("{} {message}", FaultKind::TrapMessage),
            Pattern::File { file, call, .. } => format!("{} {call} {file}", FaultKind::TrapFile),
            Pattern::Reply(_) => FaultKind::LoseReply.to_string(),
        };
        let caught = cluster.traps.arm(pattern, nth, trap.optional);
        self.traps.borrow_mut().push(trap.clone());
        spawn_local(async move { caught.await.map(|catch| player.fire(trap, sort, catch)) });
    }

    fn fire(self: Rc<Self>, trap: Rc<SetTrap>, sort: String, catch: Catch) {
        let (cluster, name, hold) = (self.cluster.clone(), &trap.name, catch.hold);
        trap.fired.set(true);
        cluster.narrator.record(Event::TriggerFired {
            name: name.clone(),
            caught: catch.what.clone(),
        });
        cluster.narrator.record(Event::Trapped(sort));
        let mut fault = cluster.faults.begin(FaultStart {
            kind: "trap".into(),
            description: format!("hold {}", catch.what),
            nodes: catch.parties.iter().map(|(_, node)| *node).collect(),
            ..FaultStart::default()
        });
        fault.name = Some(name.clone());
        let wanted = match hold {
            Hold::File(_) => Wanted::InFileCall,
            Hold::Message(_) => Wanted::Peer,
        };
        let held_up = catch
            .parties
            .last()
            .map(|(_, id)| cluster.ensemble.node(*id));
        let stacks = held_up.map(|node| node.machine.stacks.clone());
        let occasion = format!("the trap that held {}", catch.what);
        let (sign, evidence) = (Sign::Hold(hold.clone()), format!("the trap `{name}` fired"));
        let held = Struck::until(Evidence::Seen(evidence), async move |cluster: &Cluster| {
            if let Hold::Message(flow) = hold {
                cluster.network.release(flow, Release::Deliver);
            }
            Ok(())
        });
        let id = cluster.faults.struck(fault, held.shown_by(sign));
        let parties = catch.parties.into_iter();
        let lent: Names = parties.map(|(name, id)| (name.into(), vec![id])).collect();
        cluster.background.spawn(async move {
            if let Some(stacks) = stacks.filter(|it| it.has_jvm()) {
                spawn_blocking(move || stacks.record(wanted, occasion)).await?;
            }
            trap.is_ready.set(true);
            let Some(then) = &trap.then else {
                return Ok(());
            };
            let played = self.play(then, &lent).await;
            self.cluster.heal(|fault| fault.id == id).await.and(played)
        });
    }

    pub(super) async fn wait_until_trapped(&self, name: &str, limit: Option<Span>) -> StepResult {
        let trap = self.latest_trap(name)?;
        let waited = self.cluster.wait("", limit, || trap.is_ready.get()).await;
        waited.map_err(|_| Halt::Stuck(trap.never_fired()))
    }

    pub(super) fn release(&self, name: &str, error: Option<DiskError>, cut: bool) -> StepResult {
        let (cluster, trap) = (&self.cluster, self.latest_trap(name)?);
        let held = cluster.faults.take(|fault| {
            matches!(fault.sign, Some(Sign::Hold(_))) && fault.name.as_deref() == Some(name)
        });
        if held.is_empty() && !trap.optional {
            return Err(Halt::Stuck(format!(
                "the trap `{name}` held nothing to release; wait until it is `trapped` first"
            )));
        }
        for fault in held {
            match (&fault.sign, error) {
                (&Some(Sign::Hold(Hold::Message(flow))), _) if cut => {
                    (cluster.narrator).note(format!("cut the connection that `{name}` holds"));
                    cluster.network.release(flow, Release::Cut);
                }
                (&Some(Sign::Hold(Hold::Message(flow))), _) => {
                    cluster.network.release(flow, Release::Deliver)
                }
                (Some(Sign::Hold(Hold::File(caller))), Some(error)) => {
                    (cluster.narrator)
                        .note(format!("fail the call that `{name}` holds with {error}"));
                    for &node in &fault.nodes {
                        let files = &cluster.ensemble.node(node).machine.files;
                        cluster.narrator.record(disk_error(node, files));
                    }
                    // The caller may have been killed meanwhile.
                    let _ = caller.send(error);
                }
                _ => {}
            }
            cluster.faults.record_healed(&fault);
        }
        Ok(())
    }

    /// At the end of the steps.
    pub(super) fn account_for_traps(&self) {
        for trap in self.traps.borrow().iter() {
            if !trap.optional && !trap.fired.get() {
                (self.cluster.narrator).doubt(Doubt::Scenario(trap.never_fired()));
            }
        }
    }

    fn latest_trap(&self, name: &str) -> StepResult<Rc<SetTrap>> {
        let traps = self.traps.borrow();
        let found = traps.iter().rfind(|trap| trap.name == name).cloned();
        found.ok_or_else(|| Halt::Stuck(format!("the trap `{name}` was used before a step set it")))
    }
}

fn who(nodes: &[NodeId]) -> String {
    match nodes {
        [] => "any node".into(),
        [node] => format!("node {node}"),
        nodes => format!("one of nodes {nodes:?}"),
    }
}
