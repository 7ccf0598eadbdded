//! What a schedule is generated from: an ensemble, a workload and a few episodes.

use rand::Rng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use zoobreak_faults::{Action, FaultKind, Pick, Reach, Scenario, Span, Step, Workload};
use zoobreak_workloads::Kind as WorkloadKind;

use super::episode::{Draw, Episode, write_on};

/// The faults that few runs leave out.
const COMMON: [FaultKind; 3] = [FaultKind::Kill, FaultKind::TrapMessage, FaultKind::TrapFile];
const SHORT_SESSION: Span = Span::millis(1000);
/// Long enough for `ephemerals` to be sure that a short session must have expired.
const CLOSING_CALM: Span = Span::millis(5000);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// Those that this run may use. Leaving many out gives the rest a chance to meet.
    faults: Vec<FaultKind>,
    nodes: u8,
    observers: u8,
    snapshot_every: Option<u32>,
    workload: Workload,
    episodes: Vec<Episode>,
}

impl Outline {
    pub(super) fn draw(mut rng: ChaCha8Rng, allowed: &[FaultKind], reach: Reach) -> Self {
        let chance = |kind: &FaultKind| if COMMON.contains(kind) { 0.9 } else { 0.55 };
        let is_in = |kind: &FaultKind| rng.random_bool(chance(kind));
        let mut faults: Vec<_> = allowed.iter().copied().filter(is_in).collect();
        if faults.len() < 3 {
            faults = allowed.to_vec();
        }
        let mut draw = Draw::new(rng, faults.clone(), reach);
        let (nodes, observers) = draw.one_of(&[
            (3, 0),
            (3, 0),
            (3, 0),
            (3, 0),
            (3, 0),
            (3, 0),
            (3, 1),
            (5, 0),
        ]);
        // A lost write of `set` stays lost, where most workloads would soon write over it.
        let any = draw.one_of(WorkloadKind::ALL);
        let kind = draw.one_of(&[WorkloadKind::Set, any, any]);
        let has_ephemerals = matches!(kind, WorkloadKind::Lock | WorkloadKind::Mixed);
        let workload = Workload {
            kind: kind.name().into(),
            clients: Some(draw.one_of(&[6, 12, 24])),
            rate: draw.one_of(&[100, 200]),
            session_timeout: if has_ephemerals {
                SHORT_SESSION
            } else {
                Span::millis(4000)
            },
            ..Workload::default()
        };
        Self {
            faults,
            nodes,
            observers,
            snapshot_every: draw.one_of(&[None, None, Some(100)]),
            workload,
            episodes: (0..3).map(|_| Episode::draw(&mut draw)).collect(),
        }
    }

    /// Draws one part of each episode anew.
    pub(super) fn mutated(&self, rng: ChaCha8Rng, reach: Reach) -> Self {
        let mut draw = Draw::new(rng, self.faults.clone(), reach);
        let mut child = self.clone();
        for episode in &mut child.episodes {
            episode.mutate(&mut draw);
        }
        child
    }

    pub(super) fn scenario(&self) -> Scenario {
        let mut steps: Vec<Step> = Vec::new();
        let starts_with_clients = self.episodes.first().is_none_or(|first| !first.is_quiet());
        let mut clients_run = starts_with_clients;
        let mut set_clients = |wanted: bool, steps: &mut Vec<Step>| {
            match (std::mem::replace(&mut clients_run, wanted), wanted) {
                (true, false) => steps.push(Action::StopClients {}.into()),
                (false, true) => steps.push(Action::StartClients {}.into()),
                _ => {}
            }
            steps.extend(wanted.then(|| Action::wait_for(Span::millis(300)).into()));
        };
        for episode in &self.episodes {
            set_clients(!episode.is_quiet(), &mut steps);
            steps.extend(episode.steps());
        }
        // So that every check of the workload has something to check, on a slow host too.
        set_clients(true, &mut steps);
        if self.episodes.iter().all(Episode::is_quiet) {
            let write = write_on(Pick::Leader.into(), 1, true);
            steps.extend([write, Action::wait_for(Span::millis(700)).into()]);
        }
        self.around(steps, starts_with_clients)
    }

    /// The same ensemble and faults as Jepsen would use them: one after another, by a timer.
    pub(super) fn timed_scenario(&self) -> Scenario {
        let is_timed =
            |kind: &FaultKind| !matches!(kind, FaultKind::TrapMessage | FaultKind::TrapFile);
        let faults = self.faults.iter().copied().filter(is_timed).collect();
        let random = Action::Random {
            count: 4,
            faults,
            overlap: true,
        };
        let steps = vec![Action::wait_for(Span::millis(300)).into(), random.into()];
        self.around(steps, true)
    }

    fn around(&self, mut steps: Vec<Step>, clients_start: bool) -> Scenario {
        if self.workload.session_timeout == SHORT_SESSION {
            steps.push(Action::wait_for(CLOSING_CALM).into());
        }
        // The expiry of a step's session would be a transaction in a quiet stretch.
        let long_sessions = ("maxSessionTimeout".into(), "60000".into());
        let snapshots = self
            .snapshot_every
            .map(|count| ("snapCount".into(), count.to_string()));
        Scenario {
            description: "Generated by `zoobreak nightly`".into(),
            nodes: self.nodes,
            observers: self.observers,
            steps,
            settings: [long_sessions].into_iter().chain(snapshots).collect(),
            workload: Workload {
                start: clients_start,
                ..self.workload.clone()
            },
            ..Scenario::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_faults::{Concern, Parameters, rng};

    use super::*;

    fn drawn(faults: &[FaultKind], reach: Reach) -> impl Iterator<Item = Scenario> {
        (0..100).flat_map(move |seed| {
            let parent = Outline::draw(rng(seed, Concern::Search), faults, reach);
            [
                parent.scenario(),
                parent.mutated(rng(seed, Concern::Aim), reach).scenario(),
            ]
        })
    }

    #[test]
    fn every_drawn_scenario_is_one_that_run_accepts() {
        for scenario in drawn(FaultKind::ALL, Reach::Frames) {
            let read =
                Scenario::parse("drawn", &scenario.to_toml(), &Parameters::default(), |_| {});
            assert_eq!(read.unwrap(), scenario);
        }
    }

    #[test]
    fn only_the_faults_that_were_asked_for_are_drawn() {
        let allowed = [FaultKind::Pause, FaultKind::Slow];
        let steps: Vec<Step> = drawn(&allowed, Reach::Streams)
            .flat_map(|scenario| scenario.steps)
            .collect();
        let kinds: std::collections::BTreeSet<_> =
            steps.iter().filter_map(Step::fault_kind).collect();
        assert_eq!(kinds, allowed.into());
        assert!(
            !steps.iter().any(
                |step| matches!(step, Step::Fault(step) if step.fault.needs_frames().is_some())
            )
        );
    }
}
