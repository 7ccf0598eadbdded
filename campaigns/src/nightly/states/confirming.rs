//! Which suspect to try in a run next. On new processes that costs as much as a hundred trials, so the worst
//! harm goes first, and the rest share a part of the budget.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use itertools::Itertools;
use zoobreak_checkers::Finds;
use zoobreak_harness::trials::Symptom;
use zoobreak_search::crash_states::Suspect;
use zoobreak_summaries::nightly::Unconfirmed;

use crate::nightly::Plan;
use crate::nightly::record::Record;

const ATTEMPTS: usize = 3;
/// With those that try other paths, in case another bug looks the same or the first ones were no good.
const MOST_RUNS: usize = 8;
/// Of the time so far. Suspects with damage have one, and the others another.
const SHARE: f64 = 0.2;
/// Of the first share, from the start. A run that is this cheap is not worth putting off.
const ADVANCE: Duration = Duration::from_secs(5);
/// About what a run waits before it says that a node does not join.
const TO_GIVE_UP: Duration = Duration::from_secs(45);
/// How many times its usual cost a run may take and still count as busy.
const OVERRUN: u32 = 2;

pub(super) struct Confirmations {
    /// By the suspect's description.
    attempts: HashMap<String, Attempts>,
    /// By whether the suspect shows damage. Runs that mostly wait must not use up the share of those.
    spent: HashMap<bool, Duration>,
    /// Its runs take reused JVMs, and hold up nothing.
    rehearses: bool,
    budget: Duration,
    is_hurried: bool,
    per_life: Duration,
}

#[derive(Default)]
struct Attempts {
    runs: Vec<usize>,
    paths: HashSet<u64>,
    /// Of the run that is under way. Past that time it only waits for a node that will not recover.
    busy_until: Option<Duration>,
    is_confirmed: bool,
    /// Its latest run showed only what is accepted.
    is_accepted: bool,
}

impl Confirmations {
    pub(super) fn new(plan: &Plan, rehearses: bool) -> Self {
        let start_time = plan.spec.capabilities().start_time;
        Self {
            attempts: HashMap::new(),
            spent: HashMap::new(),
            budget: plan.search_time(),
            rehearses,
            is_hurried: plan.fail_fast,
            per_life: start_time * if rehearses { 1 } else { 2 },
        }
    }

    /// With the mark of a path that has not been tried. Once trials have ended there is nothing to
    /// wait for, and once the budget has, only damage that has had no run gets one.
    pub(super) fn due<'s>(
        &mut self,
        suspects: &'s [Suspect],
        now: Duration,
        has_trials: bool,
        has_time_for_accepted: bool,
    ) -> Option<(&'s Suspect, Option<u64>)> {
        for suspect in suspects {
            (self.attempts.entry(suspect.description.clone())).or_default();
        }
        let of = |suspect: &Suspect| &self.attempts[&suspect.description];
        let cost = |it: &Suspect| self.cost(it);
        let new_path = |it: &Suspect| it.marks().find(|mark| !of(it).paths.contains(mark));
        let worst_confirmed = self.worst(suspects, |it| it.is_confirmed);
        let backlog: Duration = self
            .those(suspects, |it| it.runs.is_empty())
            .map(cost)
            .sum();
        let is_late = !has_trials || now + backlog.min(self.budget / 3) >= self.budget;
        let is_due = |suspect: &&Suspect| {
            let (is_damage, runs) = (suspect.symptom.is_in_the_data(), of(suspect).runs.len());
            // One that mostly waits must not hold up one that shows damage.
            let mut busy = suspects.iter().filter(|it| of(it).busy_until > Some(now));
            if of(suspect).busy_until.is_some()
                || busy.any(|it| it.symptom.is_in_the_data() == is_damage)
            {
                return false;
            }
            if now >= self.budget {
                return is_damage && runs == 0;
            }
            if of(suspect).is_accepted && !has_time_for_accepted {
                return false;
            }
            let is_open = !of(suspect).is_confirmed && runs < ATTEMPTS;
            let is_urgent = match runs {
                0 => is_damage || is_late || self.is_hurried,
                _ => is_damage && is_open && Some(suspect.symptom) > worst_confirmed,
            };
            let has_more = is_damage && runs < MOST_RUNS && new_path(suspect).is_some();
            let spent = self.spent.get(&is_damage).copied().unwrap_or_default();
            let is_affordable = spent + cost(suspect) <= now.mul_f64(SHARE).max(ADVANCE);
            is_urgent || (is_open || has_more) && is_affordable
        };
        let due = suspects.iter().filter(is_due);
        let suspect = due.min_by_key(|it| (of(it).runs.len(), Reverse(it.symptom), it.lives()))?;
        let (path, longest) = (new_path(suspect), self.longest(suspect));
        let attempts = self.attempts.get_mut(&suspect.description)?;
        attempts.busy_until = Some(now + longest);
        attempts.paths.extend(path);
        Some((suspect, path))
    }

    fn cost(&self, suspect: &Suspect) -> Duration {
        let wait = TO_GIVE_UP * u32::from(suspect.symptom == Symptom::DoesNotJoin);
        self.per_life * (suspect.lives() as u32 + 1) + wait
    }

    /// Whether a suspect's first run is busy, and may be the first to show such a loss of writes.
    pub(super) fn awaits_news(&self, suspects: &[Suspect], now: Duration) -> bool {
        let awaited = self.worst(suspects, |it| {
            it.busy_until > Some(now) && it.runs.is_empty()
        });
        !self.rehearses
            && awaited >= Some(Symptom::ReplicaLostWrite)
            && awaited > self.worst(suspects, |it| it.is_confirmed)
    }

    fn worst(&self, suspects: &[Suspect], test: impl Fn(&Attempts) -> bool) -> Option<Symptom> {
        self.those(suspects, test).map(|it| it.symptom).max()
    }

    fn those<'s>(
        &self,
        suspects: &'s [Suspect],
        test: impl Fn(&Attempts) -> bool,
    ) -> impl Iterator<Item = &'s Suspect> {
        suspects
            .iter()
            .filter(move |it| self.attempts.get(&it.description).is_some_and(&test))
    }

    /// For which its run counts as busy.
    fn longest(&self, suspect: &Suspect) -> Duration {
        OVERRUN * self.cost(suspect)
    }

    pub(super) fn learn(&mut self, record: &Record, is_accepted: bool, suspects: &[Suspect]) {
        let Some(suspect) = suspects.iter().find(|it| {
            Some(&it.description) == record.confirms.as_ref() && record.repeats.is_none()
        }) else {
            return;
        };
        let shows_it = |check: &String| match suspect.symptom {
            Symptom::DoesNotJoin | Symptom::DoesNotStart => Finds::of(check) == Finds::NoRecovery,
            Symptom::SessionsDiffer | Symptom::ReplicasDiffer => {
                Finds::of(check) != Finds::NoRecovery
            }
            Symptom::ReplicaLostWrite | Symptom::EnsembleLostWrite => {
                Finds::of(check) == Finds::LostWrites
            }
        };
        let longest = self.longest(suspect);
        let attempts = self
            .attempts
            .entry(suspect.description.clone())
            .or_default();
        let is_damage = suspect.symptom.is_in_the_data();
        let took = Duration::try_from_secs_f64(record.run.duration_s)
            .unwrap_or_default()
            .min(longest);
        attempts.is_accepted = is_accepted;
        // The first run for damage is not optional, so it takes nothing from the further ones.
        if !(is_damage && attempts.runs.is_empty()) {
            *self.spent.entry(is_damage).or_default() += took;
        }
        attempts.runs.push(record.run.number);
        attempts.busy_until = None;
        attempts.is_confirmed |= record.checks.iter().any(shows_it);
    }

    /// The worst first.
    pub(super) fn unconfirmed(&self, suspects: &[Suspect]) -> Vec<Unconfirmed> {
        let worst_first = suspects
            .iter()
            .sorted_by_key(|suspect| Reverse(suspect.symptom));
        let unconfirmed = worst_first.filter_map(|suspect| {
            let runs = match self.attempts.get(&suspect.description) {
                Some(attempts) if attempts.is_confirmed => return None,
                attempts => attempts.map_or(Vec::new(), |attempts| attempts.runs.clone()),
            };
            Some(Unconfirmed {
                description: suspect.description.clone(),
                trials: suspect.trials,
                runs,
            })
        });
        unconfirmed.collect()
    }
}
