//! One stretch of a schedule: a node is made to lag, a few faults strike, and all is healed.

use rand::Rng;
use rand::seq::IndexedRandom;
use zoobreak_faults::{
    Action, Condition, Direction, Fault, FaultKind, FaultStep, Pick, Span, Step, Traffic,
};

use super::Generator;
use super::outline::COMMON;

const FAULTS_AN_EPISODE: u32 = 2;
/// Crashes and traps test what was stored and how nodes rejoin. This makes them half of all faults.
const WEIGHT_OF_COMMON: usize = 4;
const LAGS: f64 = 0.85;
/// For a server to start and find its leader. One that a disk error ended is down until the heal.
const PATIENCE: Span = Span::millis(4000);

impl Generator {
    pub(super) fn episode(&self, faults: &[FaultKind], rng: &mut impl Rng) -> Vec<Step> {
        let weighted = faults.iter().flat_map(|kind| match COMMON.contains(kind) {
            true => vec![*kind; WEIGHT_OF_COMMON],
            false => vec![*kind],
        });
        let actions = [
            Action::wait_for(Span::millis(300)),
            Action::Random {
                count: FAULTS_AN_EPISODE,
                faults: weighted.collect(),
                overlap: true,
            },
            Action::Heal { name: None },
            Action::wait_at_most(PATIENCE, Condition::Healthy, None),
        ];
        let lag = self.lag(rng).filter(|_| rng.random_bool(LAGS));
        lag.into_iter().chain(actions.map(Step::from)).collect()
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
        let mut lags = vec![link, Fault::SlowFsync { node, delay }];
        lags.retain(|fault| self.faults.contains(&fault.kind()));
        let mut step = FaultStep::from(lags.choose(rng)?.clone());
        step.optional = true;
        Some(Step::Fault(step))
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
