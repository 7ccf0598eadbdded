//! How a night shares the pool among its kinds of work.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use zoobreak_harness::Spec;

use super::Plan;
use super::reach::Reach;
use crate::Pool;

/// What a trial takes of the pool. The other weights are in the same unit.
pub(super) const TRIAL: usize = 3;
/// The least for such a run, which mostly waits for its faults to pass.
pub(super) const IN_REUSED_JVMS: usize = 2;
/// What a schedule on new processes is expected to take, until it is done.
const A_SCHEDULE: Duration = Duration::from_secs(20);
/// A run without clients that has taken this long waits for a node that will not recover, which costs nothing.
const ONLY_WAITS_AFTER: Duration = Duration::from_secs(35);
/// For the trials, where the searches take turns. Their first minute finds the most.
const HEAD_START: Duration = Duration::from_secs(45);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    Trials,
    /// Or the runs of a suite.
    Schedules,
    /// They do not wait for room, which the trials make within a second.
    Confirmations,
    /// Of runs in reused JVMs, on new processes.
    Repetitions,
    KnownBugs,
    Turns,
    /// Those for what is expected of both targets.
    ExpectedTurns,
}

/// What a job has taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Claim {
    pub lane: Lane,
    weight: usize,
    has_clients: bool,
    since: Instant,
}

pub(super) struct Room {
    /// The weight of a run on new processes.
    pub run: usize,
    pub reach: Reach,
    all: usize,
    head_start: Duration,
    claims: Vec<Claim>,
    /// How much of the whole pool's time each has had.
    spent: HashMap<Lane, Duration>,
}

impl Room {
    /// Two trials keep a core busy, and more would only be more JVMs to warm up.
    pub(super) fn of(plan: &Plan, pool: &Pool, reach: Reach) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let most = plan.spec.capabilities().trials_per_run;
        let run = TRIAL * (2 * cores / pool.jobs.max(1)).clamp(1, most);
        Self {
            run,
            reach,
            all: run * pool.jobs,
            head_start: HEAD_START.min(plan.budget / 3) / pool.jobs.max(1) as u32,
            claims: Vec::new(),
            spent: HashMap::new(),
        }
    }

    pub(super) fn claim(&mut self, lane: Lane, weight: usize) -> Claim {
        self.add(lane, weight, true)
    }

    /// Where JVMs are reused. On a crowded host a run waits longer for its nodes while its clients
    /// go on, and so costs more. So it is weighed by its size.
    pub(super) fn claim_for(&mut self, lane: Lane, spec: &Spec, in_reused_jvms: bool) -> Claim {
        let (nodes, has_clients) = (
            spec.scenario.node_ids().count(),
            spec.scenario.workload.start,
        );
        let weight = match (in_reused_jvms, has_clients) {
            (true, true) => nodes.clamp(3, 4),
            (true, false) => IN_REUSED_JVMS,
            (false, true) => nodes + 2,
            (false, false) => self.run.div_ceil(2),
        };
        self.add(lane, weight, has_clients)
    }

    fn add(&mut self, lane: Lane, weight: usize, has_clients: bool) -> Claim {
        let since = Instant::now();
        let claim = Claim {
            lane,
            weight,
            has_clients,
            since,
        };
        self.claims.push(claim);
        claim
    }

    /// Returns how much of the whole pool's time the job has had.
    pub(super) fn release(&mut self, claim: Claim) -> Duration {
        let place = self.claims.iter().position(|it| *it == claim);
        self.claims.swap_remove(place.expect("it was claimed"));
        let share = claim.busy_for() * claim.weight as u32 / self.all as u32;
        *self.spent.entry(claim.lane).or_default() += share;
        share
    }

    pub(super) fn spent_on(&self, lane: Lane) -> Duration {
        self.spent.get(&lane).copied().unwrap_or_default()
    }

    pub(super) fn jobs_in(&self, lane: Lane) -> usize {
        self.claims.iter().filter(|it| it.lane == lane).count()
    }

    fn load_of(&self, lanes: &[Lane]) -> usize {
        let own = self.claims.iter().filter(|it| lanes.contains(&it.lane));
        own.filter(|it| !it.only_waits()).map(|it| it.weight).sum()
    }

    /// Confirmations wait for their nodes one after another, so they take half a run's room between
    /// them. One that the night's verdict hangs on takes a whole, to end sooner.
    fn for_searches(&self, awaits_news: bool) -> usize {
        use Lane::*;
        let confirming = match awaits_news {
            true => self.run,
            false => self.load_of(&[Confirmations]).min(self.run / 2),
        };
        let others = self.load_of(&[Repetitions, KnownBugs, Turns, ExpectedTurns]);
        self.all.saturating_sub(confirming + others)
    }

    pub(super) fn fits(&self, weight: usize, awaits_news: bool) -> bool {
        self.load_of(&[Lane::Trials, Lane::Schedules]) + weight <= self.for_searches(awaits_news)
    }

    /// One always has a place, or the runs beside them would crowd them out.
    pub(super) fn fits_a_trial(&self, awaits_news: bool) -> bool {
        let has_only_runs = !awaits_news && self.jobs_in(Lane::Trials) == 0;
        let is_shared = self.claims.iter().all(|it| it.weight < self.run);
        has_only_runs && is_shared || self.fits(TRIAL, awaits_news)
    }

    /// They get half of the room, or a quarter if trials are favoured. Where one takes more than half, the searches take turns.
    pub(super) fn is_turn_of_schedules(&self, weight: usize, awaits_news: bool) -> bool {
        let (load, room) = (
            self.load_of(&[Lane::Schedules]),
            self.for_searches(awaits_news),
        );
        if 2 * weight <= self.all {
            let parts = if self.reach.favours_trials() { 4 } else { 2 };
            return parts * load + weight <= room;
        }
        let expected = A_SCHEDULE * load as u32 / self.all as u32;
        let for_states = self.spent_on(Lane::Trials) + self.spent_on(Lane::Confirmations);
        self.spent_on(Lane::Schedules) + expected + self.head_start <= for_states
            && self.fits(weight, awaits_news)
    }
}

impl Claim {
    fn only_waits(&self) -> bool {
        !self.has_clients && self.since.elapsed() > ONLY_WAITS_AFTER
    }

    fn busy_for(&self) -> Duration {
        match self.only_waits() {
            true => ONLY_WAITS_AFTER,
            false => self.since.elapsed(),
        }
    }
}
