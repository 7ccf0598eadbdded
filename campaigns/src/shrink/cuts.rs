//! The ways to make a scenario smaller, the boldest first.

use std::time::Duration;

use itertools::Itertools;
use zoobreak_faults::{Action, FaultStep, Scenario, Span, Step};

/// Shorter waits save too little to be worth a run.
const WORTH_HALVING: Duration = Duration::from_millis(1000);

/// Steps go by their number in the original, so that a cut stays the same as others are made.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cut {
    Steps(Vec<usize>),
    Halve(usize, Span),
    Duration,
    Nodes,
    Observers,
    NoClients,
    FewerClients(u32),
}

#[derive(Clone)]
pub(super) struct Numbered {
    /// Without its steps.
    frame: Scenario,
    steps: Vec<(usize, Step)>,
}

impl Numbered {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let mut frame = scenario.clone();
        let steps = frame.steps.drain(..).enumerate().collect();
        Self { frame, steps }
    }

    pub(super) fn scenario(&self) -> Scenario {
        let steps = self.steps.iter().map(|(_, step)| step.clone()).collect();
        Scenario {
            steps,
            ..self.frame.clone()
        }
    }

    /// From one heal of everything to the next, a scenario tends to do one thing.
    fn stretches(&self) -> impl DoubleEndedIterator<Item = &[(usize, Step)]> {
        self.steps
            .split_inclusive(|(_, step)| *step == Action::Heal { name: None }.into())
    }

    /// Each stretch with a fault by itself, then each with the next.
    pub(super) fn excerpts(&self) -> Vec<Scenario> {
        let has_fault = |stretch: &&[(usize, Step)]| {
            stretch.iter().any(|(_, step)| step.fault_kind().is_some())
        };
        let stretches = self.stretches().filter(has_fault).collect_vec();
        let excerpt = |kept: &[&[(usize, Step)]]| {
            let is_cut =
                |number: &usize| kept.iter().copied().flatten().all(|step| step.0 != *number);
            let all = self.steps.iter().map(|(number, _)| *number);
            let cut = Cut::Steps(all.filter(is_cut).collect());
            Some(self.after(cut)?.scenario())
        };
        let windows = stretches.windows(1).chain(stretches.windows(2));
        windows.filter_map(excerpt).collect()
    }

    /// Those that leave a scenario that can be run.
    pub(super) fn cuts(&self) -> impl Iterator<Item = (Cut, Self)> {
        let frame = &self.frame;
        let numbers =
            |steps: &[(usize, Step)]| Cut::Steps(steps.iter().map(|(number, _)| *number).collect());
        let two_for_each_node = 2 * frame.node_ids().count() as u32;
        let clients = frame.workload.clients.unwrap_or(two_for_each_node);
        let ensemble = [
            (frame.nodes > 3).then_some(Cut::Nodes),
            (frame.observers > 0).then_some(Cut::Observers),
            frame.workload.start.then_some(Cut::NoClients),
        ];
        let widths = std::iter::successors(Some(self.steps.len() / 2), |width| Some(width / 2));
        let widths = widths.take_while(|width| *width > 2).chain([1]);
        let blocks = widths.flat_map(move |width| self.steps.rchunks(width).map(numbers));
        let halvings = self.steps.iter().filter_map(|(number, step)| {
            let lasts = length(&mut step.clone())?.0;
            (lasts >= WORTH_HALVING).then_some(Cut::Halve(*number, Span(lasts / 2)))
        });
        let cuts = (frame.duration.map(|_| Cut::Duration).into_iter())
            .chain(self.stretches().rev().map(numbers))
            .chain(ensemble.into_iter().flatten())
            .chain(blocks)
            .chain((frame.workload.start && clients > 6).then_some(Cut::FewerClients(6)))
            .chain(halvings);
        let cuts = cuts.unique_by(|cut| format!("{cut:?}"));
        cuts.filter_map(|cut| Some((cut.clone(), self.after(cut)?)))
    }

    /// What is left to do of a cut that was made for a longer scenario.
    pub(super) fn narrow(&self, cut: &mut Cut) {
        if let Cut::Steps(numbers) = cut {
            numbers.retain(|number| self.steps.iter().any(|step| step.0 == *number));
        }
    }

    fn after(&self, cut: Cut) -> Option<Self> {
        let mut smaller = self.clone();
        let frame = &mut smaller.frame;
        match cut {
            Cut::Steps(numbers) => smaller.remove(&numbers),
            Cut::Halve(number, half) => {
                *length(&mut smaller.steps.iter_mut().find(|step| step.0 == number)?.1)? = half;
            }
            Cut::Duration => frame.duration = None,
            Cut::Nodes => frame.nodes = 3,
            Cut::Observers => frame.observers = 0,
            Cut::NoClients => frame.workload.start = false,
            Cut::FewerClients(clients) => frame.workload.clients = Some(clients),
        }
        let scenario = smaller.scenario();
        (scenario != self.scenario() && scenario.validate().is_ok()).then_some(smaller)
    }

    /// A name that is still in use stays, and a step about a trap or fault that is gone goes too.
    fn remove(&mut self, numbers: &[usize]) {
        let is_name = |step: &Step| matches!(step, Step::Action(Action::Name { .. }));
        self.steps
            .retain(|(number, step)| !numbers.contains(number) || is_name(step));
        let mut given: Vec<String> = Vec::new();
        self.steps.retain(|(_, step)| {
            given.extend(step.flatten().into_iter().filter_map(gives).cloned());
            needs(step).is_none_or(|name| given.contains(name))
        });
        for number in numbers {
            let mut without = self.clone();
            without.steps.retain(|step| step.0 != *number);
            if without.steps.len() < self.steps.len() && without.scenario().validate().is_ok() {
                *self = without;
            }
        }
    }
}

fn gives(step: &Step) -> Option<&String> {
    match step {
        Step::Fault(step) => step.name.as_ref(),
        Step::Action(Action::TrapMessage(trap)) => Some(&trap.name),
        Step::Action(Action::TrapFile(trap)) => Some(&trap.name),
        Step::Action(_) => None,
    }
}

fn needs(step: &Step) -> Option<&String> {
    match step {
        Step::Action(Action::Heal { name } | Action::Wait { trap: name, .. }) => name.as_ref(),
        Step::Action(Action::Cut { trap } | Action::Release { trap, .. }) => Some(trap),
        _ => None,
    }
}

fn length(step: &mut Step) -> Option<&mut Span> {
    match step {
        Step::Fault(FaultStep { lasts, .. }) | Step::Action(Action::Wait { lasts, .. }) => {
            lasts.as_mut()
        }
        Step::Action(_) => None,
    }
}
