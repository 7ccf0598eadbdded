//! The unit that the search draws and mutates: let the replicas diverge, slow one down, inject a
//! fault at some step of the protocol, and start the nodes in some order. Any part may be missing.

use std::ops::RangeInclusive;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use zoobreak_faults::FaultKind::{self, *};
use zoobreak_faults::{
    Action, Call, Condition, Direction, DiskError, Fault, FaultStep, FileKind, FileTrap, Message,
    MessageTrap, Moment, Pick, Planner, Reach, Selector, Span, Step, Traffic,
};

/// The nodes that an episode is about: the leader, a learner that has to rejoin it, and another.
const NODES: [&str; 3] = ["A", "B", "C"];
const LEADER: &str = NODES[0];
const LEARNER: &str = NODES[1];
const OTHER: &str = NODES[2];
/// The name by which that fault is healed. Stored journals have it in their steps.
const DIVERGENCE: &str = "rift";
const TRAP: &str = "trap";
/// For a server to start and find its leader.
const PATIENCE: Span = Span::millis(3000);

/// The parts in their order, under the keys that stored journals have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Episode {
    /// No client runs, so that an epoch can pass without a transaction.
    quiet: bool,
    /// Leaves the learner's log behind the others', or ahead of them.
    #[serde(rename = "rift")]
    divergence: Vec<Step>,
    /// Takes the other node out, so that the learner is needed for a quorum.
    #[serde(rename = "loss")]
    bare_quorum: Vec<Step>,
    /// Slows the learner's disk or links, which widens every window.
    #[serde(rename = "strain")]
    slowdown: Vec<Step>,
    trap: Option<Action>,
    /// Makes someone elect or rejoin, where there is no divergence to heal.
    #[serde(rename = "provocation")]
    disconnection: Vec<Step>,
    /// Strikes once the trap has fired, or after a moment if there is none.
    #[serde(rename = "blow")]
    fault: Vec<Step>,
    /// Some nodes form an epoch before the rest return.
    #[serde(rename = "comeback")]
    restart: Vec<Step>,
}

pub(super) struct Draw {
    pub rng: ChaCha8Rng,
    planner: Planner,
    faults: Vec<FaultKind>,
}

type Redraw = fn(&mut Episode, &mut Draw);

const PARTS: [Redraw; 8] = [
    |episode, draw| episode.quiet = draw.chance(0.35),
    |episode, draw| episode.divergence = draw.sometimes(0.55, Draw::divergence),
    |episode, draw| episode.bare_quorum = draw.sometimes(0.3, Draw::bare_quorum),
    |episode, draw| episode.slowdown = draw.sometimes(0.55, Draw::slowdown),
    |episode, draw| episode.trap = draw.chance(0.6).then(|| draw.trap()).flatten(),
    |episode, draw| episode.disconnection = draw.sometimes(0.6, Draw::disconnection),
    |episode, draw| episode.fault = draw.fault(),
    |episode, draw| episode.restart = draw.sometimes(0.5, Draw::restart),
];

impl Episode {
    pub(super) fn draw(draw: &mut Draw) -> Self {
        let mut episode = Self::default();
        PARTS.iter().for_each(|part| part(&mut episode, draw));
        episode
    }

    pub(super) fn mutate(&mut self, draw: &mut Draw) {
        draw.one_of(&PARTS)(self, draw);
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.quiet
    }

    pub(super) fn steps(&self) -> Vec<Step> {
        let mut steps = vec![
            name(Pick::Leader, LEADER),
            name(Pick::Follower, LEARNER),
            name(Pick::Follower, OTHER),
        ];
        steps.extend(self.divergence.clone());
        steps.extend(self.bare_quorum.clone());
        steps.extend(self.slowdown.clone());
        steps.extend(self.trap.clone().map(Step::from));
        match self.divergence.is_empty() {
            true => steps.extend(self.disconnection.clone()),
            false => steps.push(heal(Some(DIVERGENCE))),
        }
        if self.quiet && self.divergence.is_empty() && self.disconnection.is_empty() {
            steps.push(write(LEADER, 3, true));
        }
        steps.push(Step::from(match self.trap {
            Some(_) => Action::wait_at_most(PATIENCE, Condition::Trapped, Some(TRAP.into())),
            None => Action::wait_for(Span::millis(400)),
        }));
        let can_be_done = |step: &&Step| match (step, &self.trap) {
            (Step::Action(Action::Cut { .. }), trap) => {
                matches!(trap, Some(Action::TrapMessage(_)))
            }
            (Step::Action(Action::Release { .. }), trap) => {
                matches!(trap, Some(Action::TrapFile(_)))
            }
            _ => true,
        };
        steps.extend(self.fault.iter().filter(can_be_done).cloned());
        steps.extend(self.restart.clone());
        steps.push(heal(None));
        steps.push(Action::wait_at_most(Span::millis(6000), Condition::Healthy, None).into());
        steps
    }
}

impl Draw {
    pub(super) fn new(mut rng: ChaCha8Rng, faults: Vec<FaultKind>, reach: Reach) -> Self {
        let planner = Planner::new(ChaCha8Rng::from_rng(&mut rng), reach);
        Self {
            rng,
            planner,
            faults,
        }
    }

    fn divergence(&mut self) -> Vec<Step> {
        let count = self.rng.random_range(1..=4);
        let divergence = |fault| {
            Step::Fault(FaultStep {
                name: Some(DIVERGENCE.into()),
                ..optional(fault)
            })
        };
        if self.chance(0.7) || !self.faults.contains(&Isolate) {
            let Some(fault) = self.take_out(LEARNER) else {
                return Vec::new();
            };
            return vec![divergence(fault), write(LEADER, count, true)];
        }
        // A deposed leader has proposals that nobody else saw.
        let mut steps = vec![
            name(Pick::Leader, LEARNER),
            write(LEARNER, 1, true),
            divergence(isolate(LEARNER)),
            write(LEARNER, count, false),
            Action::wait_at_most(PATIENCE, Condition::NewLeader, None).into(),
            name(Pick::Leader, LEADER),
            name(Pick::Follower, OTHER),
        ];
        steps.extend(self.chance(0.5).then(|| write(LEADER, 1, true)));
        steps
    }

    fn bare_quorum(&mut self) -> Vec<Step> {
        let Some(fault) = self.take_out(OTHER) else {
            return Vec::new();
        };
        vec![Step::Fault(optional(fault)), self.wait(0..=1500)]
    }

    /// A fault that keeps a node from the others for certain.
    fn take_out(&mut self, who: &str) -> Option<Fault> {
        match self.allowed(&[Kill, Kill, Kill, Stop, PowerLoss, Isolate])? {
            Isolate => Some(isolate(who)),
            kind => Some(self.planner.fault(kind, Some(named(&[who])))),
        }
    }

    fn slowdown(&mut self) -> Vec<Step> {
        let node = named(&[self.one_of(&[LEARNER, LEARNER, LEARNER, LEADER])]);
        let delay = self.millis(100..=900);
        let fault = match self.allowed(&[SlowFsync, Slow, TrapFile]) {
            None => return Vec::new(),
            Some(SlowFsync) => Fault::SlowFsync { node, delay },
            Some(Slow) => Fault::Slow {
                node,
                peer: None,
                direction: self.one_of(&[Direction::In, Direction::Out, Direction::Both]),
                traffic: Traffic::Quorum,
                delay: Span(delay.0 / 2),
                jitter: Span::default(),
                loss: None,
                bandwidth: None,
            },
            Some(_) => {
                let call = self.one_of(&[Call::Create, Call::Write, Call::Sync]);
                let stall = Some(vec![Action::wait_for(Span(delay.0 * 2)).into()]);
                let trap = FileTrap {
                    name: "stall".into(),
                    then: stall,
                    ..file_trap(node, FileKind::Log, call)
                };
                return vec![Action::TrapFile(trap).into()];
            }
        };
        vec![Step::Fault(optional(fault))]
    }

    fn trap(&mut self) -> Option<Action> {
        use Message::*;
        if self.allowed(&[TrapMessage, TrapMessage, TrapFile])? == TrapFile {
            use Call::{Create, Rename, Sync, Truncate, Write};
            let (file, calls): (_, &[Call]) = self.one_of(&[
                (FileKind::Log, &[Create, Write, Sync, Sync, Truncate][..]),
                (FileKind::Log, &[Write, Sync]),
                (FileKind::Snapshot, &[Create, Write, Sync]),
                (FileKind::CurrentEpoch, &[Sync, Rename]),
                (FileKind::AcceptedEpoch, &[Sync, Rename]),
            ]);
            let node = named(&[self.one_of(&[LEARNER, LEARNER, LEARNER, LEADER])]);
            let when = self.one_of(&[Moment::Before, Moment::After]);
            return Some(Action::TrapFile(FileTrap {
                when,
                ..file_trap(node, file, self.one_of(calls))
            }));
        }
        let sent = [Vote, FollowerInfo, AckEpoch, AckNewLeader, Ack];
        let received = [
            LeaderInfo, Diff, Trunc, Snap, NewLeader, UpToDate, Proposal, Commit,
        ];
        let is_sent = self.chance(0.5);
        Some(Action::TrapMessage(MessageTrap {
            name: TRAP.into(),
            message: self.one_of(if is_sent { &sent } else { &received }),
            from: is_sent.then(|| named(&[LEARNER])),
            to: (!is_sent).then(|| named(&[LEARNER])),
            nth: 1,
            optional: true,
            then: None,
        }))
    }

    fn disconnection(&mut self) -> Vec<Step> {
        let node = named(&[self.one_of(&[LEARNER, LEADER])]);
        let fault = match self.allowed(&[Restart, Reset, Kill]) {
            None => return Vec::new(),
            Some(Reset) => Fault::Reset {
                node,
                traffic: Traffic::Quorum,
            },
            Some(Restart) => Fault::Restart {
                node,
                graceful: false,
            },
            Some(_) => Fault::Kill {
                node: named(&[LEADER]),
            },
        };
        vec![Step::Fault(optional(fault))]
    }

    fn fault(&mut self) -> Vec<Step> {
        let victims = self.one_of(&[
            &[LEARNER][..],
            &[LEADER],
            &[LEADER],
            &[LEARNER, LEADER],
            &[LEARNER, LEADER],
            &NODES,
        ]);
        // Crashes are the faults that test what was stored, so they are half of all.
        let crash = self.chance(0.5).then_some([Kill, Kill, PowerLoss]);
        let crash = crash.and_then(|kinds| self.allowed(&kinds));
        let mut others = self.faults.clone();
        others.retain(|kind| ![TrapMessage, TrapFile].contains(kind));
        let fault = crash.or_else(|| self.allowed(&others)).map(|kind| {
            let is_single = matches!(kind, Partition | Block) || kind.is_outside_model();
            let victims = if is_single { &victims[..1] } else { victims };
            self.planner.fault(kind, Some(named(victims)))
        });
        let mut steps = Vec::from_iter(fault.map(|fault| Step::Fault(optional(fault))));
        if self.chance(0.6) {
            steps.push(Action::Cut { trap: TRAP.into() }.into());
        }
        if self.chance(0.3) {
            let error = Some(self.one_of(&[DiskError::Eio, DiskError::Enospc]));
            let trap = TRAP.into();
            steps.push(Action::Release { trap, error }.into());
        }
        steps.push(self.wait(if crash.is_some() { 0..=700 } else { 300..=2000 }));
        steps
    }

    fn restart(&mut self) -> Vec<Step> {
        let mut order = self.one_of(&[NODES, [LEARNER, OTHER, LEADER]]);
        if order == NODES {
            order.shuffle(&mut self.rng);
        }
        let node = named(&order[..2]);
        let mut steps = vec![
            Action::Start { node, target: None }.into(),
            Action::wait_at_most(PATIENCE, Condition::Leader, None).into(),
        ];
        steps.extend(self.chance(0.6).then(|| write(order[0], 1, true)));
        steps
    }

    fn sometimes(&mut self, chance: f64, part: fn(&mut Self) -> Vec<Step>) -> Vec<Step> {
        if self.chance(chance) {
            part(self)
        } else {
            Vec::new()
        }
    }

    fn allowed(&mut self, kinds: &[FaultKind]) -> Option<FaultKind> {
        let mut allowed = kinds.to_vec();
        allowed.retain(|kind| self.faults.contains(kind));
        allowed.choose(&mut self.rng).copied()
    }

    fn wait(&mut self, range: RangeInclusive<u64>) -> Step {
        Action::wait_for(self.millis(range)).into()
    }

    /// Round, for whoever reads the scenario.
    fn millis(&mut self, range: RangeInclusive<u64>) -> Span {
        Span::millis(self.rng.random_range(range).next_multiple_of(50))
    }

    pub(super) fn chance(&mut self, chance: f64) -> bool {
        self.rng.random_bool(chance)
    }

    pub(super) fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices
            .choose(&mut self.rng)
            .expect("there are choices")
            .clone()
    }
}

fn named(names: &[&str]) -> Selector {
    let picks = names.iter().map(|name| Pick::Name((*name).into()));
    Selector(picks.collect())
}

fn name(role: Pick, name: &str) -> Step {
    Action::Name {
        node: role.into(),
        name: name.into(),
        optional: true,
    }
    .into()
}

fn write(node: &str, count: u32, acknowledged: bool) -> Step {
    write_on(named(&[node]), count, acknowledged)
}

pub(super) fn write_on(node: Selector, count: u32, acknowledged: bool) -> Step {
    Action::Write {
        node,
        count,
        acknowledged,
        optional: true,
    }
    .into()
}

fn heal(name: Option<&str>) -> Step {
    let name = name.map(String::from);
    Action::Heal { name }.into()
}

fn isolate(node: &str) -> Fault {
    Fault::Isolate {
        node: named(&[node]),
        direction: Direction::Both,
        traffic: Traffic::Peers,
    }
}

fn optional(fault: Fault) -> FaultStep {
    FaultStep {
        optional: true,
        ..fault.into()
    }
}

fn file_trap(node: Selector, file: FileKind, call: Call) -> FileTrap {
    FileTrap {
        name: TRAP.into(),
        file,
        call,
        when: Moment::Before,
        node: Some(node),
        nth: 1,
        optional: true,
        then: None,
    }
}
