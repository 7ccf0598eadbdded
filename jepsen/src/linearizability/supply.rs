//! Which operations can still bring about the state that another one needs.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::search::Action;
use super::timed::Timed;

/// A state is named by the overwrite that leaves it.
pub(super) struct Supply<A> {
    /// For each operation, the last call before its return of one that leaves the state it needs.
    pub last_call: Vec<u32>,
    /// The classes of unknown outcome that leave each state.
    pub classes: FxHashMap<A, Vec<usize>>,
}

impl<A: Action> Supply<A> {
    pub(super) fn new(ops: &[Timed<A>], stock: &[(A, Vec<u32>)]) -> Self {
        let supplier = |op: &Timed<A>| Some((op.action.as_overwrite()?, op.called));
        let suppliers = ops
            .iter()
            .filter_map(supplier)
            .sorted_unstable()
            .collect_vec();
        let last_call = |op: &Timed<A>| {
            let need = op.action.needs()?;
            let before = suppliers.partition_point(|&supplier| supplier <= (need, op.returned));
            let &(state, called) = suppliers[..before].last()?;
            (state == need).then_some(called)
        };
        let mut classes: FxHashMap<A, Vec<usize>> = FxHashMap::default();
        for (class, (action, _)) in stock.iter().enumerate() {
            if let Some(state) = action.as_overwrite() {
                classes.entry(state).or_default().push(class);
            }
        }
        Self {
            last_call: ops.iter().map(|op| last_call(op).unwrap_or(0)).collect(),
            classes,
        }
    }
}
