//! `counter`: every increment counts, once.

use itertools::Itertools;
use zoobreak_history::paths;

use crate::contract::findings::Findings;
use crate::contract::ledger::{Answer, Ledger};
use crate::verdict::Judgement;

pub(crate) fn check(ledger: &Ledger<'_>) -> Option<Judgement> {
    ledger.children(paths::COUNTERS).next()?;
    let mut findings = Findings::default();
    let mut increments = 0;
    for (id, path) in ledger.children(paths::COUNTERS) {
        let attempts = ledger.sets.of(id);
        let acknowledged = attempts.iter().filter(|set| set.acknowledged());
        let counted = acknowledged.filter_map(|set| Some((set.value()?, set.op)));
        let counted = counted
            .sorted_by_key(|&(_, op)| op.own_zxid())
            .collect_vec();
        increments += counted.len();
        for (&(before, first), &(after, second)) in counted.iter().tuple_windows() {
            if after <= before {
                findings.add("increment-lost", &[first, second], || {
                    format!("{path} was incremented to {before}, and later to {after}")
                });
            }
        }
        for seen in ledger.sightings.of(id) {
            let sent = attempts.partition_point(|set| set.op.invoked <= seen.op.returned());
            let done = counted.partition_point(|(_, op)| op.own_zxid() <= Some(seen.stat.mzxid));
            if let Some(value) = seen
                .value
                .filter(|value| !(done as i64..=sent as i64).contains(value))
            {
                findings.add("miscounted", &[seen.op], || {
                    format!("{path} was {value}, with {done} increments acknowledged and {sent} possible")
                });
            }
        }
    }
    Some(findings.conclude((increments, "increments"), "each counted once"))
}
