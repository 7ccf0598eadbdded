//! What ZooKeeper promises its clients, judged by what they were told.

mod ephemerals;
mod findings;
mod freshness;
mod grouped;
mod invariants;
mod ledger;
mod lifetimes;
mod refusals;
mod session_order;
#[cfg(test)]
mod tests;
mod versions;
mod watches;
mod writes;

use zoobreak_history::{History, Operation, RunInfo};

use crate::Check;
pub use freshness::Staleness;
use ledger::Ledger;

/// A check that nothing in the run bears on is left out.
pub(crate) fn check(
    info: &RunInfo,
    history: &History,
    operations: &[Operation<'_>],
) -> (Vec<Check>, Staleness) {
    let ledger = Ledger::new(operations);
    let checks = [
        writes::check(&ledger),
        info.strict_reads.then(|| freshness::check(&ledger)),
        session_order::check(&ledger),
        ephemerals::check(info, history, &ledger),
        watches::check(history, &ledger),
        invariants::counter::check(&ledger),
        invariants::queue::check(&ledger),
        invariants::unique_ids::check(&ledger),
        invariants::constant_total::check(history, &ledger),
        invariants::fencing::check(&ledger),
    ];
    let checks = checks.into_iter().flatten().collect();
    (checks, Staleness::measure(&ledger))
}
