//! The unit that the search draws and mutates: let the replicas drift apart, strain one, strike at
//! some step of the protocol, and bring the nodes back in some order. Any part may be missing.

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

/// The nodes that an episode is about: the leader, the one that has to rejoin it, and another.
const CAST: [&str; 3] = ["A", "B", "C"];
const LEADER: &str = CAST[0];
const SUBJECT: &str = CAST[1];
const BYSTANDER: &str = CAST[2];
const RIFT: &str = "rift";
const TRAP: &str = "trap";
/// For a server to start and find its leader.
const PATIENCE: Span = Span::millis(3000);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Episode {
    /// No client runs, so that an epoch can pass without a transaction.
    quiet: bool,
    /// Leaves the subject's log behind the others', or ahead of them.
    rift: Vec<Step>,
    /// Takes the bystander out, so that the subject is needed for a quorum.
    loss: Vec<Step>,
    /// Slows the subject's disk or links, which widens every window.
    strain: Vec<Step>,
    trap: Option<Action>,
    /// Makes someone elect or rejoin, where there is no rift to heal.
    provocation: Vec<Step>,
    blow: Vec<Step>,
    /// Some nodes form an epoch before the rest return.
    comeback: Vec<Step>,
}

pub(super) struct Draw {
    pub rng: ChaCha8Rng,
    planner: Planner,
    faults: Vec<FaultKind>,
}

type Redraw = fn(&mut Episode, &mut Draw);

const PARTS: [Redraw; 8] = [
    |episode, draw| episode.quiet = draw.chance(0.35),
    |episode, draw| episode.rift = draw.sometimes(0.55, Draw::rift),
    |episode, draw| episode.loss = draw.sometimes(0.3, Draw::loss),
    |episode, draw| episode.strain = draw.sometimes(0.55, Draw::strain),
    |episode, draw| episode.trap = draw.chance(0.6).then(|| draw.trap()).flatten(),
    |episode, draw| episode.provocation = draw.sometimes(0.6, Draw::provocation),
    |episode, draw| episode.blow = draw.blow(),
    |episode, draw| episode.comeback = draw.sometimes(0.5, Draw::comeback),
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
            name(Pick::Follower, SUBJECT),
            name(Pick::Follower, BYSTANDER),
        ];
        steps.extend(
            [&self.rift, &self.loss, &self.strain]
                .into_iter()
                .flatten()
                .cloned(),
        );
        steps.extend(self.trap.clone().map(Step::from));
        match self.rift.is_empty() {
            true => steps.extend(self.provocation.clone()),
            false => steps.push(
                Action::Heal {
                    name: Some(RIFT.into()),
                }
                .into(),
            ),
        }
        if self.quiet && self.rift.is_empty() && self.provocation.is_empty() {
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
        steps.extend(
            self.blow
                .iter()
                .filter(can_be_done)
                .chain(&self.comeback)
                .cloned(),
        );
        steps.push(Action::Heal { name: None }.into());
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

    fn rift(&mut self) -> Vec<Step> {
        let count = self.rng.random_range(1..=4);
        let rift = |fault| {
            Step::Fault(FaultStep {
                name: Some(RIFT.into()),
                ..optional(fault)
            })
        };
        if self.chance(0.7) || !self.faults.contains(&Isolate) {
            let Some(fault) = self.take_out(SUBJECT) else {
                return Vec::new();
            };
            return vec![rift(fault), write(LEADER, count, true)];
        }
        // A deposed leader has proposals that nobody else saw.
        let mut steps = vec![
            name(Pick::Leader, SUBJECT),
            write(SUBJECT, 1, true),
            rift(isolate(SUBJECT)),
            write(SUBJECT, count, false),
            Action::wait_at_most(PATIENCE, Condition::NewLeader, None).into(),
            name(Pick::Leader, LEADER),
            name(Pick::Follower, BYSTANDER),
        ];
        steps.extend(self.chance(0.5).then(|| write(LEADER, 1, true)));
        steps
    }

    fn loss(&mut self) -> Vec<Step> {
        let Some(fault) = self.take_out(BYSTANDER) else {
            return Vec::new();
        };
        vec![Step::Fault(optional(fault)), self.wait(0..=1500)]
    }

    /// A fault that keeps a node from the others for certain.
    fn take_out(&mut self, who: &str) -> Option<Fault> {
        Some(
            match self.allowed(&[Kill, Kill, Kill, Stop, PowerLoss, Isolate])? {
                Isolate => isolate(who),
                kind => self.planner.fault(kind, Some(named(&[who]))),
            },
        )
    }

    fn strain(&mut self) -> Vec<Step> {
        let node = named(&[self.one_of(&[SUBJECT, SUBJECT, SUBJECT, LEADER])]);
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
            let (file, calls): (_, &[Call]) = self.one_of(&[
                (
                    FileKind::Log,
                    &[
                        Call::Create,
                        Call::Write,
                        Call::Sync,
                        Call::Sync,
                        Call::Truncate,
                    ][..],
                ),
                (FileKind::Log, &[Call::Write, Call::Sync]),
                (FileKind::Snapshot, &[Call::Create, Call::Write, Call::Sync]),
                (FileKind::CurrentEpoch, &[Call::Sync, Call::Rename]),
                (FileKind::AcceptedEpoch, &[Call::Sync, Call::Rename]),
            ]);
            let node = named(&[self.one_of(&[SUBJECT, SUBJECT, SUBJECT, LEADER])]);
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
            from: is_sent.then(|| named(&[SUBJECT])),
            to: (!is_sent).then(|| named(&[SUBJECT])),
            nth: 1,
            optional: true,
            then: None,
        }))
    }

    fn provocation(&mut self) -> Vec<Step> {
        let node = named(&[self.one_of(&[SUBJECT, LEADER])]);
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

    fn blow(&mut self) -> Vec<Step> {
        let victims = self.one_of(&[
            &[SUBJECT][..],
            &[LEADER],
            &[LEADER],
            &[SUBJECT, LEADER],
            &[SUBJECT, LEADER],
            &CAST,
        ]);
        // Crashes are the faults that test what was stored, so they are half of all.
        let crash = self
            .chance(0.5)
            .then(|| self.allowed(&[Kill, Kill, PowerLoss]))
            .flatten();
        let others: Vec<_> = self
            .faults
            .iter()
            .copied()
            .filter(|kind| ![TrapMessage, TrapFile].contains(kind))
            .collect();
        let fault = crash.or_else(|| self.allowed(&others)).map(|kind| {
            let is_single = matches!(kind, Partition | Block) || kind.is_outside_model();
            self.planner.fault(
                kind,
                Some(named(if is_single { &victims[..1] } else { victims })),
            )
        });
        let mut steps = Vec::from_iter(fault.map(|fault| Step::Fault(optional(fault))));
        if self.chance(0.6) {
            steps.push(Action::Cut { trap: TRAP.into() }.into());
        }
        if self.chance(0.3) {
            let error = Some(self.one_of(&[DiskError::Eio, DiskError::Enospc]));
            steps.push(
                Action::Release {
                    trap: TRAP.into(),
                    error,
                }
                .into(),
            );
        }
        steps.push(self.wait(if crash.is_some() { 0..=700 } else { 300..=2000 }));
        steps
    }

    fn comeback(&mut self) -> Vec<Step> {
        let mut order = self.one_of(&[CAST, [SUBJECT, BYSTANDER, LEADER]]);
        if order == CAST {
            order.shuffle(&mut self.rng);
        }
        let mut steps = vec![
            Action::Start {
                node: named(&order[..2]),
                target: None,
            }
            .into(),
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
        let allowed: Vec<_> = kinds
            .iter()
            .copied()
            .filter(|kind| self.faults.contains(kind))
            .collect();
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
    Selector(
        names
            .iter()
            .map(|name| Pick::Name((*name).into()))
            .collect(),
    )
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
