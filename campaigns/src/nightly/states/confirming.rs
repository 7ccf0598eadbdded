//! Which suspect to try on new processes next. That costs as much as a hundred trials, so the worst
//! harm goes first, and the rest share a part of the budget.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use itertools::Itertools;
use zoobreak_checkers::Finds;
use zoobreak_reports::nightly::Unconfirmed;
use zoobreak_search::crash_states::{Suspect, Symptom};

use crate::nightly::Plan;
use crate::nightly::record::Record;

const ATTEMPTS: usize = 3;
/// With those that try other paths, in case another bug looks the same or the first ones were no good.
const MOST_RUNS: usize = 8;
/// Of the time so far.
const SHARE: f64 = 0.2;
/// Of that share, from the start. A run that is this cheap is not worth putting off.
const ADVANCE: Duration = Duration::from_secs(5);
/// About what a run waits before it says that a node does not join.
const TO_GIVE_UP: Duration = Duration::from_secs(45);

pub(super) struct Confirmations {
    /// By the suspect's description.
    attempts: HashMap<String, Attempts>,
    spent: Duration,
    budget: Duration,
    is_hurried: bool,
    per_life: Duration,
}

#[derive(Default)]
struct Attempts {
    runs: Vec<usize>,
    paths: HashSet<u64>,
    is_running: bool,
    is_confirmed: bool,
}

impl Confirmations {
    pub(super) fn new(plan: &Plan) -> Self {
        Self {
            attempts: HashMap::new(),
            spent: Duration::ZERO,
            budget: plan.budget,
            is_hurried: plan.fail_fast,
            per_life: Duration::from_millis(if plan.spec.uses_java() { 3000 } else { 600 }),
        }
    }

    /// With the mark of a path that has not been tried. Once trials have ended there is nothing to
    /// wait for, and once the budget has, only damage that has had no run gets one.
    pub(super) fn due<'s>(
        &mut self,
        suspects: &'s [Suspect],
        now: Duration,
        has_trials: bool,
    ) -> Option<(&'s Suspect, Option<u64>)> {
        for suspect in suspects {
            self.attempts
                .entry(suspect.description.clone())
                .or_default();
        }
        let of = |suspect: &Suspect| &self.attempts[&suspect.description];
        let wait = |it: &Suspect| TO_GIVE_UP * u32::from(it.symptom == Symptom::DoesNotJoin);
        let cost = |it: &Suspect| self.per_life * (it.lives() as u32 + 1) + wait(it);
        let those = |test: fn(&Attempts) -> bool| suspects.iter().filter(move |it| test(of(it)));
        let new_path = |it: &Suspect| it.marks().find(|mark| !of(it).paths.contains(mark));
        let worst_confirmed = those(|it| it.is_confirmed).map(|it| it.symptom).max();
        let backlog: Duration = those(|it| it.runs.is_empty()).map(cost).sum();
        let is_late = !has_trials || now + backlog.min(self.budget / 3) >= self.budget;
        let is_due = |suspect: &&Suspect| {
            let (is_damage, runs) = (suspect.symptom.is_in_the_data(), of(suspect).runs.len());
            // One that mostly waits must not hold up one that shows damage.
            let mut running = those(|it| it.is_running);
            if running.any(|it| it.symptom.is_in_the_data() == is_damage) {
                return false;
            }
            if now >= self.budget {
                return is_damage && runs == 0;
            }
            let is_open = !of(suspect).is_confirmed && runs < ATTEMPTS;
            let is_urgent = match runs {
                0 => is_damage || is_late || self.is_hurried,
                _ => is_damage && is_open && Some(suspect.symptom) > worst_confirmed,
            };
            let has_more = is_damage && runs < MOST_RUNS && new_path(suspect).is_some();
            let is_affordable = self.spent + cost(suspect) <= now.mul_f64(SHARE).max(ADVANCE);
            is_urgent || (is_open || has_more) && is_affordable
        };
        let due = suspects.iter().filter(is_due);
        let suspect = due.min_by_key(|it| (of(it).runs.len(), Reverse(it.symptom), it.lives()))?;
        let path = new_path(suspect);
        let attempts = self.attempts.get_mut(&suspect.description)?;
        attempts.is_running = true;
        attempts.paths.extend(path);
        Some((suspect, path))
    }

    pub(super) fn learn(&mut self, record: &Record, suspects: &[Suspect]) {
        let Some(suspect) = suspects
            .iter()
            .find(|it| Some(&it.description) == record.confirms.as_ref())
        else {
            return;
        };
        let shows_it = |check: &String| match suspect.symptom {
            Symptom::DoesNotJoin | Symptom::DoesNotStart => Finds::of(check) == Finds::NoRecovery,
            Symptom::ReplicasDiffer => Finds::of(check) != Finds::NoRecovery,
            Symptom::ReplicaLostWrite | Symptom::EnsembleLostWrite => {
                Finds::of(check) == Finds::LostWrites
            }
        };
        let attempts = self
            .attempts
            .entry(suspect.description.clone())
            .or_default();
        attempts.runs.push(record.run.number);
        self.spent += Duration::try_from_secs_f64(record.run.duration_s).unwrap_or_default();
        attempts.is_running = false;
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
            Some(Unconfirmed::new(
                suspect.description.clone(),
                suspect.trials,
                runs,
            ))
        });
        unconfirmed.collect()
    }
}
