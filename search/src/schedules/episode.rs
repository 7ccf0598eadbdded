//! One stretch of a schedule: a node is made to lag, a few faults strike or the ensemble is changed, and all is healed.

use std::iter::repeat_n;

use itertools::chain;
use rand::Rng;
use rand::seq::IteratorRandom;
use zoobreak_faults::{
    Action, Concern, Condition, Configure, Direction, Fault, FaultKind, FaultStep, FileKind, Order,
    Pick, Planner, Procedure, Selector, Shape, Span, Step, Traffic, one_of,
};

use super::Generator;
use super::outline::{COMMON, Outline};
use super::stalls::{failure, stall, stall_snapshots_until_the_load_ends};
use crate::ALL_CHANGES;

const FAULTS_AN_EPISODE: u32 = 2;
/// Crashes and traps test what was stored and how nodes rejoin. This makes them half of all faults.
const WEIGHT_OF_COMMON: usize = 4;
const LAGS: f64 = 0.6;
/// For a server to start and find its leader.
pub(super) const PATIENCE: Span = Span::millis(4000);

const VICTIMS: &str = "victims";

fn random_faults(faults: &[FaultKind]) -> Step {
    let weight = |kind| {
        if COMMON.contains(kind) {
            WEIGHT_OF_COMMON
        } else {
            1
        }
    };
    let weighted = faults.iter().flat_map(|kind| repeat_n(*kind, weight(kind)));
    Step::from(Action::Random {
        count: FAULTS_AN_EPISODE,
        faults: weighted.collect(),
        overlap: true,
    })
}

/// A heal alone would leave down a node that a disk error ended.
fn calm() -> [Step; 3] {
    let (node, target) = (Pick::All.into(), None);
    let healthy = Action::wait_at_most(PATIENCE, Condition::Healthy, None);
    [
        Action::Heal { name: None },
        Action::Start { node, target },
        healthy,
    ]
    .map(Step::from)
}

/// From no time for anything to happen, to enough for an election and some writes.
pub(super) fn any_time(rng: &mut impl Rng) -> Span {
    let most = one_of(rng, &[100, 600, 1600]);
    Span::millis(rng.random_range(most / 5..=most))
}

impl Generator {
    pub(super) fn episode(&self, outline: &Outline, seed: u64) -> Vec<Step> {
        let rng = &mut zoobreak_faults::rng(seed, Concern::Search);
        let lag = self.lag(rng).filter(|_| rng.random_bool(LAGS));
        let load = Action::wait_for(Span::millis(rng.random_range(200..=700)));
        let load = outline.writes(Pick::Any, rng).unwrap_or(load.into());
        let faults = match rng.random_range(0..10) {
            0..5 => self.crashes(outline, seed),
            5..7 => self.split(outline, seed),
            _ => None,
        };
        let faults = faults.unwrap_or_else(|| vec![random_faults(&outline.faults)]);
        // Without it, the files of a run as short as this one would never reach the disk.
        let write_back = (self.faults.contains(&FaultKind::PowerLoss) && rng.random_bool(0.7))
            .then_some(Action::WriteBack {}.into());
        chain!(write_back, lag, [load], faults, calm()).collect()
    }

    /// The nodes restart from snapshots that were written while the tree changed. With the load
    /// gone, no later write hides what they made of those.
    pub(super) fn last_snapshots(&self, seed: u64) -> Option<Vec<Step>> {
        let rng = &mut zoobreak_faults::rng(seed, Concern::Aim);
        let node = Pick::All.into();
        let kill = Step::Fault(self.allowed([Fault::Kill { node }], rng)?);
        let stalls = stall_snapshots_until_the_load_ends(rng);
        (self.faults.contains(&FaultKind::TrapFile))
            .then(|| chain!(stalls, [kill], calm()).collect())
    }

    /// Some nodes crash while the others keep their memory. They may have been held back just
    /// before, and a second crash may follow their restart.
    fn crashes(&self, outline: &Outline, seed: u64) -> Option<Vec<Step>> {
        use Pick::*;
        let rng = &mut zoobreak_faults::rng(seed, Concern::Aim);
        let mut picks = vec![
            Leader, Leader, Leader, Follower, Follower, Majority, All, All,
        ];
        picks.extend(repeat_n(Observer, 3 * usize::from(outline.observers)));
        let (pick, victims) = (one_of(rng, &picks), Name(VICTIMS.into()));
        let leaves_a_quorum = !matches!(pick, Majority | All);
        let mut steps = vec![Step::from(Action::Name {
            node: pick.into(),
            name: VICTIMS.into(),
            optional: true,
        })];
        if rng.random_bool(0.6) || outline.is_quiet() {
            steps.extend(outline.connect(victims.clone()));
            steps.extend(
                self.holding_back(victims.clone(), outline, rng)
                    .into_iter()
                    .flatten(),
            );
            steps.extend(outline.stray_writes(victims.clone(), rng));
        }
        steps.push(self.crash(victims.clone(), None, rng)?);
        if leaves_a_quorum && rng.random_bool(0.7) {
            steps.push(Action::wait_at_most(PATIENCE, Condition::Healthy, None).into());
        }
        steps.push(Action::wait_for(any_time(rng)).into());
        steps.extend(outline.writes(Leader, rng).filter(|_| rng.random()));
        if rng.random_bool(0.5) {
            steps.extend(calm());
            steps.push(Action::wait_for(Span(any_time(rng).0 / 4)).into());
            let aim = one_of(rng, &[victims.clone(), victims, Leader, All]);
            steps.push(self.crash(aim, Some(any_time(rng)), rng)?);
        }
        Some(steps)
    }

    fn crash(&self, aim: Pick, lasts: Option<Span>, rng: &mut impl Rng) -> Option<Step> {
        // A torn write mostly keeps a node from starting, which hides whatever else would have come.
        let (node, torn) = (Selector::from(aim), rng.random_bool(0.15));
        let forget = one_of(rng, &[0, 0, 1, ALL_CHANGES]) * u32::from(!torn);
        let crashes = [
            Fault::Kill { node: node.clone() },
            Fault::PowerLoss {
                node,
                torn,
                forget,
                disk: None,
            },
        ];
        let fault = self.allowed(crashes, rng)?;
        Some(Step::Fault(FaultStep { lasts, ..fault }))
    }

    /// It leaves them with what the others lack, or without what the others have.
    fn holding_back(&self, aim: Pick, outline: &Outline, rng: &mut impl Rng) -> Option<Vec<Step>> {
        let (node, wait) = (
            Selector::from(aim.clone()),
            Step::from(Action::wait_for(any_time(rng))),
        );
        if self.faults.contains(&FaultKind::TrapFile) && rng.random_bool(0.6) {
            if rng.random_bool(0.35) {
                return Some(failure(aim, outline, rng));
            }
            let file = one_of(
                rng,
                &[FileKind::Log, FileKind::Snapshot, FileKind::Snapshot],
            );
            return Some(stall(file, node, outline, rng));
        }
        let isolate = Fault::Isolate {
            node: node.clone(),
            direction: one_of(rng, &[Direction::Both, Direction::Out, Direction::In]),
            traffic: Traffic::Usual,
        };
        let delay = any_time(rng);
        let faults = [
            isolate.clone(),
            isolate,
            Fault::SlowFsync {
                node,
                delay,
                disk: None,
            },
        ];
        Some(vec![Step::Fault(self.allowed(faults, rng)?), wait])
    }

    /// For long enough that each side elects and writes, if it can.
    fn split(&self, outline: &Outline, seed: u64) -> Option<Vec<Step>> {
        let rng = &mut zoobreak_faults::rng(seed, Concern::Aim);
        let mut planner = Planner::new(zoobreak_faults::rng(seed, Concern::Schedule), self.reach);
        let (node, traffic) = (Selector::from(Pick::Leader), Traffic::Usual);
        let splits = [
            planner.fault(FaultKind::Partition, None),
            Fault::Partition {
                shape: Shape::Halves,
                node: Some(node.clone()),
                traffic,
            },
            Fault::Isolate {
                node: node.clone(),
                direction: Direction::Both,
                traffic,
            },
            Fault::Pause { node },
        ];
        let wait = Action::wait_for(Span::millis(rng.random_range(1800..=3000)));
        let split = Step::Fault(self.allowed(splits, rng)?);
        let (connect, stray) = (
            outline.connect(Pick::Leader),
            outline.stray_writes(Pick::Leader, rng),
        );
        let later = outline.writes(Pick::All, rng).filter(|_| rng.random());
        Some(chain!(connect, [split], stray, [wait.into()], later).collect())
    }

    fn allowed(
        &self,
        faults: impl IntoIterator<Item = Fault>,
        rng: &mut impl Rng,
    ) -> Option<FaultStep> {
        let allowed = faults
            .into_iter()
            .filter(|it| self.faults.contains(&it.kind()));
        Some(FaultStep {
            optional: true,
            ..allowed.choose(rng)?.into()
        })
    }

    pub(super) fn change_of_members(
        by: Procedure,
        outline: &Outline,
        rng: &mut impl Rng,
    ) -> Vec<Step> {
        let add = |observer| Action::AddNode {
            name: None,
            observer,
            by,
        };
        let remove = |pick: Pick| Action::RemoveNode {
            node: pick.into(),
            by,
        };
        let mut changes = vec![add(false), add(false), add(true)];
        changes.extend([Pick::Follower, Pick::Leader].map(remove));
        if outline.observers > 0 {
            let node = Pick::Observer.into();
            changes.extend(repeat_n(Action::Promote { node, by }, 2));
            changes.push(remove(Pick::Observer));
        }
        chain!([one_of(rng, &changes).into()], calm()).collect()
    }

    /// As in most containers. It takes hold on each node as that restarts.
    pub(super) fn wildcard_addresses() -> Step {
        Step::from(Action::Configure(Configure {
            node: Pick::All.into(),
            set: Default::default(),
            servers: None,
            wildcard: Some(true),
            wrong_secret: None,
        }))
    }

    /// To the other target, from which the nodes come back one by one.
    pub(super) fn change_of_version(other: &str, rng: &mut impl Rng) -> Vec<Step> {
        let roll = |target: &str| Action::RollingRestart {
            order: one_of(rng, &[Order::LeaderFirst, Order::LeaderLast]),
            graceful: true,
            target: Some(target.into()),
        };
        chain!([other, "initial"].map(roll).map(Step::from), calm()).collect()
    }

    /// The gaps between receiving a write, storing it and serving it last a millisecond on a sound
    /// node. On this one they stay open for the faults to meet, while it stays in the ensemble.
    fn lag(&self, rng: &mut impl Rng) -> Option<Step> {
        let delay = Span::millis(50 * rng.random_range(2..=6));
        let link = Fault::Slow {
            node: Pick::Follower.into(),
            peer: None,
            direction: Direction::In,
            traffic: Traffic::Quorum,
            delay,
            jitter: Span::default(),
            loss: None,
            bandwidth: None,
        };
        let node = Pick::Follower.into();
        (self.allowed(
            [
                link,
                Fault::SlowFsync {
                    node,
                    delay,
                    disk: None,
                },
            ],
            rng,
        ))
        .map(Step::Fault)
    }

    /// Random faults are drawn with long waits, and some with a kill that provokes what they wait for.
    pub(super) fn trim(&self, steps: &mut Vec<Step>) {
        steps.retain(|step| step.fault_kind().is_none_or(|it| self.faults.contains(&it)));
        for step in steps {
            let Step::Action(action) = step else { continue };
            if let Action::Wait {
                timeout: Some(timeout),
                ..
            } = action
            {
                timeout.0 = timeout.0.min(PATIENCE.0);
            } else if let Some(then) = action.reaction_mut() {
                self.trim(then);
            }
        }
    }
}
