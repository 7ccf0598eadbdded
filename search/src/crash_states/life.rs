//! One life of the ensemble, from a start to a crash, as the steps of a scenario.
//!
//! A trial plays the very steps that the scenario will hold, so that the two make the same calls.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_faults::{
    Action, Call, Condition, Fault, FaultStep, FileKind, Pick, Selector, Span, Step, WriteKind,
};
use zoobreak_harness::trials::Happening;
use zoobreak_history::NodeId;

use super::Scope;
use super::disturbance::{Disturbance, Interference, STALL};

/// For new processes on a busy host. Only a life that goes astray waits so long.
const PATIENCE: Span = Span::millis(15_000);
/// For a wait that came to nothing in the trial.
const IN_VAIN: Span = Span::millis(3000);
const FREEZE: &str = "crash point";

/// What is done with a state.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Move {
    /// The quorum that starts first, beginning with the node that should win.
    pub first: Vec<NodeId>,
    pub rest: Vec<NodeId>,
    /// Before the rest start, and after they have joined.
    pub writes: (u8, u8),
    /// Of those writes.
    #[serde(default)]
    pub kind: WriteKind,
    pub disturbances: Vec<Disturbance>,
}

/// The nth call of its kind on a node, counted from the life's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct NthCall(pub FileKind, pub Call, pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Life {
    /// With only the disturbances that struck before the crash.
    pub played: Move,
    /// How many of its steps had begun.
    pub steps_begun: usize,
    /// Each node's last file call before the crash.
    pub last_calls: Vec<Option<NthCall>>,
    /// These lose power, and the others are killed.
    pub powerless: Vec<NodeId>,
    /// With the power go all unsynced changes of their directories.
    #[serde(default)]
    pub forgets: bool,
}

impl Move {
    pub(super) fn leader(&self) -> NodeId {
        self.first[0]
    }

    pub(super) fn fits(&self, scope: &Scope) -> bool {
        let nodes = self.first.iter().chain(&self.rest).copied();
        !self.first.is_empty() && nodes.sorted().eq(scope.nodes())
    }

    /// Without the disturbances that had not struck by the end of `trace`.
    pub(super) fn as_it_went(&self, trace: &[Happening]) -> Self {
        let struck = trace.iter().filter_map(|happening| match happening {
            Happening::Trapped(index) => self.disturbances.get(*index).copied(),
            _ => None,
        });
        Self {
            disturbances: struck.collect(),
            ..self.clone()
        }
    }

    pub(super) fn harms(&self) -> BTreeSet<&'static str> {
        let interferences = self.disturbances.iter().map(|disturbance| disturbance.1);
        interferences.filter_map(Interference::harm).collect()
    }

    pub(super) fn traps(&self) -> Vec<Step> {
        let trap = |(index, it): (usize, &Disturbance)| it.trap(index, self.leader());
        self.disturbances.iter().enumerate().map(trap).collect()
    }

    pub(super) fn steps(&self) -> Vec<Step> {
        let all = || Selector::from(Pick::All);
        let writes = |count| vec![write(self.leader(), self.kind, false); usize::from(count)];
        let mut steps = vec![start(&self.first), serving(ids(&self.first))];
        steps.extend(writes(self.writes.0));
        if !self.rest.is_empty() {
            steps.extend([start(&self.rest), serving(all())]);
        }
        if let count @ 1.. = self.writes.1 {
            steps.extend(writes(count));
            // A node that was disturbed rejoins, and then logs behind whatever it has missed.
            steps.extend([Action::wait_for(STALL).into(), serving(all())]);
            steps.extend(writes(1));
        }
        steps
    }

    /// As the last life of a scenario, whose own final reads then judge it.
    pub(super) fn steps_up_to(&self, done: usize) -> Vec<Step> {
        let mut steps = self.steps();
        steps.truncate(done + 1);
        match steps.get_mut(done) {
            Some(Step::Action(Action::Wait {
                timeout: Some(timeout),
                ..
            })) => *timeout = IN_VAIN,
            Some(Step::Action(Action::Write { optional, .. })) => *optional = true,
            _ => {}
        }
        [self.traps(), steps].concat()
    }
}

impl Life {
    pub(super) fn steps(&self) -> Vec<Step> {
        let mut played = self.played.steps();
        played.truncate(self.steps_begun);
        played.pop_if(|step| matches!(step, Step::Action(Action::Wait { .. })));
        // The crash point may come sooner than in the trial, and no write is answered after it.
        for step in &mut played {
            if let Step::Action(Action::Write { optional, .. }) = step {
                *optional = true;
            }
        }
        let freezes = self.last_calls.iter().zip(1..).map(|(last, id)| {
            let freeze = Fault::FreezeDisk {
                node: Pick::Id(id).into(),
                file: last.map(|NthCall(file, ..)| file),
                call: last.map(|NthCall(_, call, _)| call),
                nth: last.map_or(1, |NthCall(.., nth)| nth),
            };
            Step::Fault(FaultStep {
                name: Some(FREEZE.into()),
                ..optional(freeze)
            })
        });
        let mut steps: Vec<Step> = freezes.chain(self.played.traps()).chain(played).collect();
        steps.push(Action::wait_at_most(PATIENCE, Condition::DisksFrozen, None).into());
        if !self.powerless.is_empty() {
            steps.push(Step::Fault(optional(Fault::PowerLoss {
                node: ids(&self.powerless),
                torn: false,
                forget: if self.forgets { crate::ALL_CHANGES } else { 0 },
                disk: None,
            })));
        }
        if self.powerless.len() < self.last_calls.len() {
            steps.push(Step::Fault(optional(Fault::Kill {
                node: Pick::All.into(),
            })));
        }
        let thaw = Action::Heal {
            name: Some(FREEZE.into()),
        };
        steps.extend([thaw, Action::WriteBack {}, Action::Disconnect {}].map(Step::from));
        steps
    }
}

pub(super) fn write(node: NodeId, kind: WriteKind, optional: bool) -> Step {
    Action::write(Pick::Id(node).into(), 1, kind, optional).into()
}

fn start(nodes: &[NodeId]) -> Step {
    let (node, target) = (ids(nodes), None);
    Action::Start { node, target }.into()
}

fn serving(nodes: Selector) -> Step {
    Action::Wait {
        lasts: None,
        until: Some(Condition::Serving),
        node: Some(nodes),
        trap: None,
        timeout: Some(PATIENCE),
        optional: true,
    }
    .into()
}

fn ids(nodes: &[NodeId]) -> Selector {
    Selector(nodes.iter().copied().map(Pick::Id).collect())
}

pub(super) fn optional(fault: Fault) -> FaultStep {
    FaultStep {
        optional: true,
        ..fault.into()
    }
}
