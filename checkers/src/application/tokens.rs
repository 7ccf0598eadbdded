//! Fencing tokens: no two copies have the same, and none is lower than one before it.

use std::collections::HashMap;

use itertools::Itertools;

use super::overlaps::{SLACK, awake};
use super::{AppCopy, Findings, Hold, STARVED_FOR, time};

impl Findings<'_> {
    pub(super) fn tokens(&mut self, copies: &[AppCopy], overloaded: bool) {
        let holds = (copies.iter()).flat_map(|copy| copy.holds.iter().map(move |it| (copy, it)));
        let holds = holds.filter_map(|(copy, hold)| Some((copy, hold, hold.token?)));
        let (mut owners, mut highest) = (HashMap::new(), HashMap::<_, (&AppCopy, &Hold, _)>::new());
        for (copy, hold, token) in holds.sorted_by_key(|(_, hold, _)| hold.span.start) {
            let (id, name, at) = (copy.id, hold.name, hold.span.start);
            let story = |(other, earlier, token_of_other): (&AppCopy, &Hold, i64)| {
                format!(
                    "At {}, app {id} acquired `{name}` with the token {token}. App {} had acquired it with {token_of_other} at {}.",
                    time(at),
                    other.id,
                    time(earlier.span.start)
                )
            };
            let owner = *owners.entry((name, token)).or_insert((copy, hold, token));
            let top = highest.entry(name).or_insert((copy, hold, token));
            // A copy that was frozen may tell only late of a token that it got in time.
            let late = awake(&(top.1.span.start..hold.not_before), copy.pauses.iter());
            if owner.0.id != id {
                self.witness(&[owner.0.id, id], "token-held-twice", at, story(owner));
            } else if token >= top.2 {
                *top = (copy, hold, token);
            } else if top.0.id == id {
                self.witness(&[id], "token-went-back", at, story(*top));
            } else if late > SLACK && overloaded && late < STARVED_FOR {
                self.doubt(&[id], format!("The host was overloaded. {}", story(*top)));
            } else if late > SLACK && copy.is_reliable() {
                self.witness(&[top.0.id, id], "token-went-back", at, story(*top));
            }
        }
    }
}
