//! How many operations there were, and how long they took.

use serde::{Deserialize, Serialize};
use zoobreak_history::{Micros, Operation};

use super::millis;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperationCounts {
    pub total: usize,
    pub ok: usize,
    pub failed: usize,
    pub unknown: usize,
}

impl OperationCounts {
    pub(super) fn of(operations: &[Operation]) -> Self {
        let count = |is: fn(&Operation) -> bool| operations.iter().filter(|op| is(op)).count();
        let ok = count(|operation| operation.acknowledged().is_some());
        let failed = count(|operation| operation.failed());
        Self {
            total: operations.len(),
            ok,
            failed,
            unknown: operations.len() - ok - failed,
        }
    }
}

/// Quantiles by nearest rank.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    pub p50_ms: f64,
    pub p95_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
}

impl Latency {
    pub(super) fn of(operations: &[Operation], writes: bool) -> Option<Self> {
        let samples = (operations.iter())
            .filter(|operation| operation.is_write() == writes)
            .filter_map(|operation| Some(operation.acknowledged()?.0 - operation.invoked));
        Self::of_samples(&mut samples.collect::<Vec<_>>())
    }

    pub fn of_samples(samples: &mut [Micros]) -> Option<Self> {
        samples.sort_unstable();
        let max = *samples.last()?;
        let rank = |percent: usize| millis(samples[(samples.len() * percent).div_ceil(100) - 1]);
        Some(Self {
            p50_ms: rank(50),
            p95_ms: rank(95),
            p99_ms: rank(99),
            max_ms: millis(max),
        })
    }
}
