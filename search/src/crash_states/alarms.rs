//! The trials that are run at once. Familiarity would put them last if another bug had left like
//! files before.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Choice, Scope, hash};

/// For files that look alike after like harms. One path to them may not play the same way twice.
const AFTER_HARM: u32 = 2;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Alarms {
    /// How often each has had a trial that came to a judgement.
    raised: HashMap<u64, u32>,
    /// Of the trials that are due or under way. They are forgotten with the night, and so can be raised again.
    #[serde(skip)]
    pending: HashMap<u64, u32>,
    #[serde(skip)]
    due: Vec<Choice>,
}

impl Alarms {
    /// For the state in which a trial with harms ended. A node may serve from memory what a cut or a
    /// disk error kept from its files, and only its next start shows that.
    pub(super) fn check_end(&mut self, choice: &Choice, scope: &Scope) {
        let state = &choice.state;
        let harms = state.lives.last().expect("it has a past").played.harms();
        let keys = scope
            .nodes()
            .map(|id| hash((&harms, state.relations.own(id))));
        self.raise(choice, keys.collect(), AFTER_HARM);
    }

    /// Zab rests on the winner of every quorum holding each acknowledged write.
    pub(super) fn check_leader(&mut self, choice: &Choice) {
        let leader = choice.state.relations.own(choice.played.leader());
        if !leader.holds_every_write {
            self.raise(choice, vec![hash(leader)], 1);
        }
    }

    pub(super) fn next(&mut self) -> Option<Choice> {
        self.due.pop()
    }

    /// Once the choice's trial has ended.
    pub(super) fn settle(&mut self, choice: &Choice, was_judged: bool) {
        for &key in &choice.alarms {
            self.pending.entry(key).and_modify(|count| *count -= 1);
            *self.raised.entry(key).or_default() += u32::from(was_judged);
        }
    }

    fn raise(&mut self, choice: &Choice, alarms: Vec<u64>, most: u32) {
        let count = |counts: &HashMap<u64, u32>, key| counts.get(key).copied().unwrap_or(0);
        let is_open =
            |key| count(&self.raised, key).saturating_add(count(&self.pending, key)) < most;
        if alarms.iter().any(is_open) {
            for &key in &alarms {
                *self.pending.entry(key).or_default() += 1;
            }
            self.due.push(Choice {
                alarms,
                ..choice.clone()
            });
        }
    }
}
