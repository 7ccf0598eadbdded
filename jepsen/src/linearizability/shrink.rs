//! Finds a few operations that explain why a search failed.
//!
//! Leaving out a write would make a contradiction of any read of it. So the operations outside
//! the witness stay, but as optional ones: the witness holds whichever of them happened.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Limits;
use super::search::{Action, Search, Searched};
use super::timed::{Conclusion, Contradiction, Timed};

/// The work allowed for shrinking, beyond what the verdict took.
const SPARE_STEPS: u64 = 2_000_000;
/// How many operations can be sifted for the cost of one step of the search.
const OPS_PER_STEP: u64 = 16;
const MAX_SUSPECTS: usize = 1024;
const MAX_WITNESS: usize = 20;

pub(super) fn search_and_explain<A: Action>(ops: &[Timed<A>], limits: &Limits<'_>) -> Conclusion {
    let mut steps = u64::MAX;
    match Search::new(ops).run(limits, &mut steps) {
        Searched::Linearizable => Conclusion::Linearizable,
        Searched::GaveUp(limit) => Conclusion::GaveUp(limit),
        Searched::StuckAt(time) => {
            let shrinker = Shrinker {
                ops: &ops[..ops.partition_point(|op| op.called <= time)],
                limits,
                steps: u64::MAX - steps + SPARE_STEPS,
            };
            Conclusion::Violation(shrinker.explain(time))
        }
    }
}

struct Shrinker<'a, A> {
    ops: &'a [Timed<A>],
    limits: &'a Limits<'a>,
    steps: u64,
}

impl<'a, A: Action> Shrinker<'a, A> {
    fn explain(mut self, stuck_at: u32) -> Contradiction {
        let suspects: Vec<&Timed<A>> = self
            .ops
            .iter()
            .filter(|op| op.returned <= stuck_at)
            .k_smallest_by_key(MAX_SUSPECTS, |op| Reverse(op.returned))
            .collect();
        let mut sizes = (1..=MAX_SUSPECTS.ilog2()).map(|power| suspects.len().min(1 << power));
        let size = sizes.find(|&size| self.contradict(&suspects[..size]));
        let witness = size.map(|size| self.pare(suspects[..size].to_vec()));
        match witness.filter(|witness| witness.len() <= MAX_WITNESS) {
            Some(witness) => {
                let why = "No order explains these operations, whichever of the others took effect";
                Contradiction::new("no-order", why, witness.iter().map(|op| op.id))
            }
            None => {
                let why = "No order of all the operations before it lets this one return as it did";
                Contradiction::new("no-order", why, suspects.first().map(|op| op.id))
            }
        }
    }

    /// Removes what it can, in ever smaller runs, from the oldest on.
    fn pare(&mut self, mut witness: Vec<&'a Timed<A>>) -> Vec<&'a Timed<A>> {
        for run in (0..witness.len().ilog2()).rev().map(|power| 1 << power) {
            for start in (0..witness.len()).step_by(run).rev() {
                let end = witness.len().min(start + run);
                let rest = [&witness[..start], &witness[end..]].concat();
                if !rest.is_empty() && self.contradict(&rest) {
                    witness = rest;
                }
            }
        }
        witness
    }

    fn contradict(&mut self, witness: &[&'a Timed<A>]) -> bool {
        if self.steps == 0 {
            return false;
        }
        let start = witness.iter().map(|op| op.called).min().unwrap_or(0);
        let kept: FxHashSet<u32> = witness.iter().map(|op| op.id).collect();
        self.steps = self
            .steps
            .saturating_sub(self.ops.len() as u64 / OPS_PER_STEP);
        let mut past = Vec::new();
        let mut present = Vec::new();
        for op in self.ops {
            let optional = op.returned < start || !kept.contains(&op.id);
            match op.action.as_overwrite() {
                // All that matters of the past is the states that it may have left.
                Some(overwrite) if op.returned < start => past.push(overwrite),
                _ if optional && op.action.is_read() => {}
                _ => present.push(Timed { optional, ..*op }),
            }
        }
        let past = past.into_iter().unique().map(|action| Timed {
            id: u32::MAX,
            called: 0,
            returned: 0,
            optional: true,
            action,
        });
        let weakened: Vec<_> = past.chain(present).collect();
        let searched = Search::new(&weakened).run(self.limits, &mut self.steps);
        matches!(searched, Searched::StuckAt(_))
    }
}
