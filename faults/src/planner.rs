//! From a scenario and a seed to a schedule: the same steps with nothing left to chance but aim.

use std::ops::RangeInclusive;
use std::time::Duration;

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::fault::Trait;
use crate::{
    Action, Call, Concern, Condition, Direction, DiskError, Fault, FaultKind, FaultStep, FileKind,
    FileTrap, Message, MessageTrap, Moment, Need, Order, Pick, Scenario, Selector, Span, Step,
    Traffic,
};

pub(crate) const MAX_STEPS: usize = 100_000;
/// What the steps may come to as text, since one step can hold a long name or list.
pub(crate) const MAX_STEP_BYTES: usize = 16 << 20;
/// The most steps that one drawn fault, with its lull, comes to.
const STEPS_PER_DRAW: usize = 6;

/// What a network can act on, and so what may be drawn for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Frames,
    /// No unanswered SYNs, and no loss.
    Streams,
}

impl Reach {
    pub fn allows(self, kind: FaultKind) -> bool {
        self == Self::Frames || !kind.needs(Need::Frames)
    }
}

/// Unrolls `repeat` and draws `random`. With a `duration`, enough rounds are planned to fill it,
/// as far as the limits on steps allow.
pub fn schedule(scenario: &Scenario, seed: u64, reach: Reach) -> Vec<Step> {
    let mut planner = Planner::new(crate::rng(seed, Concern::Schedule), reach);
    let mut steps = Vec::new();
    let (mut planned, mut length) = (Duration::ZERO, 0);
    let most_rounds = MAX_STEP_BYTES / unrolled_bytes(&scenario.steps).max(1);
    for _ in 0..most_rounds.max(1) {
        let round = planner.expand(&scenario.steps);
        length += drawn_length(&round).max(1);
        if length > MAX_STEPS && !steps.is_empty() {
            return steps;
        }
        planned += round
            .iter()
            .map(Step::least_time)
            .sum::<Duration>()
            .max(Duration::from_millis(100));
        steps.extend(round);
        if scenario
            .duration
            .is_none_or(|duration| planned >= duration.0)
            || length >= MAX_STEPS
        {
            return steps;
        }
    }
    steps
}

/// How long one round would be as text, with `repeat` unrolled.
pub(crate) fn unrolled_bytes(steps: &[Step]) -> usize {
    let bytes = |step: &Step| match step {
        Step::Action(Action::Repeat { times, steps }) => {
            unrolled_bytes(steps).saturating_mul(*times as usize)
        }
        Step::Action(action) => action
            .inner()
            .map_or(0, |(_, steps)| unrolled_bytes(steps))
            .saturating_add(step.to_toml().len()),
        Step::Fault(_) => step.to_toml().len(),
    };
    steps.iter().map(bytes).fold(0, usize::saturating_add)
}

/// At least as many steps as one round of the schedule has.
pub(crate) fn drawn_length(steps: &[Step]) -> usize {
    let length = |step: &Step| match step {
        Step::Action(Action::Repeat { times, steps }) => {
            drawn_length(steps).saturating_mul(*times as usize)
        }
        Step::Action(Action::Random { count, .. }) => *count as usize * STEPS_PER_DRAW,
        Step::Action(action) => action
            .inner()
            .map_or(0, |(_, steps)| drawn_length(steps))
            .saturating_add(1),
        Step::Fault(_) => 1,
    };
    steps.iter().map(length).fold(0, usize::saturating_add)
}

/// Draws faults. All are `optional`: a drawn fault may well find nothing to act on.
pub struct Planner {
    pub(crate) rng: ChaCha8Rng,
    pub(crate) reach: Reach,
    traps: u32,
}

/// What is drawn for every fault, for its entry in the catalogue to choose from.
pub(crate) struct Dice<'p> {
    pub planner: &'p mut Planner,
    /// The caller's aim, which the next two then repeat.
    pub given: Option<Selector>,
    pub nodes: Selector,
    pub one_node: Selector,
    pub traffic: Traffic,
    pub direction: Direction,
}

impl Planner {
    pub fn new(rng: ChaCha8Rng, reach: Reach) -> Self {
        Self {
            rng,
            reach,
            traps: 0,
        }
    }

    fn expand(&mut self, steps: &[Step]) -> Vec<Step> {
        let mut expanded = Vec::new();
        for step in steps {
            match step {
                Step::Action(Action::Repeat { times, steps }) => {
                    expanded.extend((0..*times).flat_map(|_| self.expand(steps)));
                }
                Step::Action(Action::Random {
                    count,
                    faults,
                    overlap,
                }) => {
                    expanded.extend((0..*count).flat_map(|_| self.episode(faults, *overlap)));
                }
                other => {
                    let mut step = other.clone();
                    if let Step::Action(action) = &mut step
                        && let Some(then) = action.reaction_mut()
                    {
                        *then = self.expand(then);
                    }
                    expanded.push(step);
                }
            }
        }
        expanded
    }

    /// One fault, then either a lull or, with `overlap`, sometimes the next while it lasts.
    fn episode(&mut self, allowed: &[FaultKind], overlap: bool) -> Vec<Step> {
        let usual = FaultKind::ALL
            .iter()
            .copied()
            .filter(|kind| !kind.is_outside_model() && !kind.needs_fake_clock())
            .filter(|kind| !kind.is_only_by_name() && !kind.has(Trait::Later))
            .filter(|kind| self.reach.allows(*kind));
        let allowed = if allowed.is_empty() {
            usual.collect()
        } else {
            allowed.to_vec()
        };
        let kind = self.one_of(&allowed);
        let mut steps = self.draw(kind);
        if overlap && self.rng.random_bool(0.5) {
            if let Some(Step::Fault(last)) = steps.last_mut() {
                last.background = last.lasts.is_some();
            }
            steps.push(Action::wait_for(self.millis(0..=800)).into());
        } else {
            steps.push(Action::wait_at_most(Span::millis(10_000), Condition::Healthy, None).into());
            steps.push(Action::wait_for(self.millis(200..=1000)).into());
        }
        steps
    }

    /// A fault of this kind, which heals by itself. A trap comes with a step that provokes it.
    pub fn draw(&mut self, kind: FaultKind) -> Vec<Step> {
        match kind {
            FaultKind::TrapMessage | FaultKind::TrapFile => self.trap(kind),
            FaultKind::Restart if self.rng.random_bool(0.2) => {
                let rolling = Action::RollingRestart {
                    order: self.one_of(&[Order::LeaderFirst, Order::LeaderLast]),
                    graceful: self.rng.random(),
                    target: None,
                };
                vec![Action::Heal { name: None }.into(), rolling.into()]
            }
            FaultKind::HangConnects | FaultKind::DnsChange => {
                let fault = self.fault(kind, None);
                self.provoked(fault)
            }
            _ => {
                let fault = self.fault(kind, None);
                vec![Step::Fault(self.lasting(fault))]
            }
        }
    }

    /// A fault of any kind but a trap. Its size is drawn, and so is its aim unless one is given.
    pub fn fault(&mut self, kind: FaultKind, aim: Option<Selector>) -> Fault {
        use {Direction::*, Pick::*, Traffic::*};
        let roles = [Leader, Leader, Follower, Follower, Any, Minority, Majority];
        let dice = Dice {
            nodes: aim.clone().unwrap_or(self.one_of(&roles).into()),
            one_node: (aim.clone()).unwrap_or(self.one_of(&[Leader, Follower]).into()),
            traffic: self.one_of(&[Peers, Peers, Quorum, Election, Clients, Traffic::All]),
            direction: self.one_of(&[Both, Both, In, Out]),
            given: aim,
            planner: self,
        };
        Fault::draw(kind, dice)
    }

    fn provoked(&mut self, fault: Fault) -> Vec<Step> {
        let step = FaultStep {
            background: true,
            ..self.lasting(fault)
        };
        vec![Step::Fault(step), self.provocation()]
    }

    /// Makes some node elect, connect and synchronise again.
    fn provocation(&mut self) -> Step {
        let node = self.one_of(&[Pick::Leader, Pick::Follower]).into();
        Step::Fault(self.lasting(Fault::Kill { node }))
    }

    fn trap(&mut self, kind: FaultKind) -> Vec<Step> {
        self.traps += 1;
        let name = format!("trap-{}", self.traps);
        let trap = if kind == FaultKind::TrapMessage {
            self.message_trap(name.clone())
        } else {
            self.file_trap(name.clone())
        };
        let caught = Action::wait_at_most(Span::millis(2000), Condition::Trapped, Some(name));
        vec![trap.into(), self.provocation(), caught.into()]
    }

    fn message_trap(&mut self, name: String) -> Action {
        use Message::*;
        let message = self.one_of(&[
            Vote,
            FollowerInfo,
            LeaderInfo,
            AckEpoch,
            Diff,
            Trunc,
            Snap,
            NewLeader,
            AckNewLeader,
            UpToDate,
            Proposal,
            Ack,
            Commit,
        ]);
        let victim = self.one_of(&[MessageTrap::SENDER, MessageTrap::RECEIVER]);
        let cut = Action::Cut { trap: name.clone() };
        let then = Some(self.reaction(victim, cut));
        Action::TrapMessage(MessageTrap {
            name,
            message,
            from: None,
            to: None,
            nth: self.rng.random_range(1..=2),
            optional: true,
            then,
        })
    }

    fn file_trap(&mut self, name: String) -> Action {
        let file = self.one_of(&[
            FileKind::Log,
            FileKind::Log,
            FileKind::Snapshot,
            FileKind::CurrentEpoch,
            FileKind::AcceptedEpoch,
        ]);
        let call = match file {
            FileKind::Log => self.one_of(&[
                Call::Create,
                Call::Write,
                Call::Sync,
                Call::Sync,
                Call::Truncate,
            ]),
            _ => self.one_of(&[Call::Create, Call::Write, Call::Sync, Call::Rename]),
        };
        let fail = Action::Release {
            trap: name.clone(),
            error: Some(self.one_of(&[DiskError::Eio, DiskError::Enospc])),
        };
        let (when, then) = (
            self.one_of(&[Moment::Before, Moment::After]),
            Some(self.reaction(FileTrap::CALLER, fail)),
        );
        Action::TrapFile(FileTrap {
            name,
            file,
            call,
            when,
            node: None,
            nth: self.rng.random_range(1..=2),
            optional: true,
            then,
        })
    }

    /// Kill the victim, hold what was caught for a while, or `spoil` it.
    fn reaction(&mut self, victim: &str, spoil: Action) -> Vec<Step> {
        let node = Pick::Name(victim.into()).into();
        vec![match self.rng.random_range(0..3) {
            0 => Step::Fault(self.lasting(Fault::Kill { node })),
            1 => Action::wait_for(self.millis(100..=2000)).into(),
            _ => spoil.into(),
        }]
    }

    fn lasting(&mut self, fault: Fault) -> FaultStep {
        let lasts = (!fault.kind().is_instant()).then(|| self.millis(200..=2500));
        FaultStep {
            lasts,
            optional: true,
            ..fault.into()
        }
    }

    pub(crate) fn millis(&mut self, range: RangeInclusive<u64>) -> Span {
        Span::millis(self.rng.random_range(range))
    }

    pub(crate) fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        crate::one_of(&mut self.rng, choices)
    }
}
