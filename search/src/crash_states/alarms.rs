//! The trials that are run at once. Familiarity would put them last if another bug had left like
//! files before.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::relations::holds_every_write;
use super::{Choice, Scope, hash};

/// For files that look alike after like harms. One path to them may not play the same way twice.
const AFTER_HARM: u32 = 2;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Alarms {
    /// How often each has been raised.
    raised: HashMap<u64, u32>,
    #[serde(skip)]
    due: Vec<Choice>,
}

impl Alarms {
    /// For the state in which a trial ended. A node may serve from memory what a cut or a disk error
    /// kept from its files, and only its next start shows that.
    pub(super) fn check_end(&mut self, choice: Choice, scope: &Scope) {
        let state = &choice.state;
        let harms = state.lives.last().expect("it has a past").played.harms();
        let nodes = scope.nodes().filter(|_| !harms.is_empty());
        let keys = nodes.map(|id| hash((&harms, state.relations.own(id))));
        if keys.filter(|key| self.raise(*key) <= AFTER_HARM).count() > 0 {
            self.due.push(choice);
        }
    }

    /// Zab rests on the winner of every quorum holding each acknowledged write.
    pub(super) fn check_leader(&mut self, choice: Choice) {
        let leader = choice.state.relations.own(choice.played.leader());
        if !holds_every_write(leader) && self.raise(hash(leader)) == 1 {
            self.due.push(choice);
        }
    }

    pub(super) fn next(&mut self) -> Option<Choice> {
        self.due.pop()
    }

    fn raise(&mut self, key: u64) -> u32 {
        let raised = self.raised.entry(key).or_default();
        *raised = raised.saturating_add(1);
        *raised
    }
}
