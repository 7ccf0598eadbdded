//! Stale reads: lawful and measured, or with `--strict-reads` a violation.

use serde::{Deserialize, Serialize};
use zoobreak_history::{Failure, Micros, Request};

use super::findings::{Findings, seconds};
use super::ledger::{Answer, Ledger, Op};
use crate::verdict::Judgement;

/// A read is stale if, before it was sent, some client had been shown a newer state of its znode.
/// Its age counts from that reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Staleness {
    pub reads: usize,
    pub stale_reads: usize,
    /// Of the stale reads.
    pub median_age_ms: Option<f64>,
    pub max_age_ms: Option<f64>,
}

impl Staleness {
    pub(crate) fn measure(ledger: &Ledger<'_>) -> Self {
        let age = |(read, newer): (Op, Op)| read.invoked - newer.returned();
        let mut ages: Vec<Micros> = stale_reads(ledger).map(age).collect();
        ages.sort_unstable();
        let millis = |age: &Micros| *age as f64 / 1000.0;
        Self {
            reads: reads(ledger).count(),
            stale_reads: ages.len(),
            median_age_ms: ages.get(ages.len() / 2).map(millis),
            max_age_ms: ages.last().map(millis),
        }
    }
}

/// Given linearizable writes, reads are linearizable too if none is stale.
pub(crate) fn check(ledger: &Ledger<'_>) -> Judgement {
    let mut findings = Findings::default();
    for (read, newer) in stale_reads(ledger) {
        let same_session = |op: &Op| op.call.session == read.call.session;
        findings.add("stale-read", &[newer, read], || {
            let earlier = &ledger.ops[..ledger.ops.partition_point(|op| op.invoked < read.invoked)];
            let synced = earlier.iter().rfind(same_session).is_some_and(|op| {
                matches!(op.call.request, Request::Sync { .. })
                    && op.reply().is_some()
                    && op.invoked > newer.returned()
            });
            format!(
                "A read{} missed a change that a client had seen {} before. ZooKeeper allows this",
                if synced { " straight after a sync" } else { "" },
                seconds(read.invoked - newer.returned())
            )
        });
    }
    let promise = "each showed all that any client had seen";
    findings.conclude((reads(ledger).count(), "reads"), promise)
}

fn reads<'h>(ledger: &Ledger<'h>) -> impl Iterator<Item = Op<'h>> {
    ledger.ops.iter().filter(|op| {
        matches!(
            op.call.request,
            Request::Get { .. } | Request::Exists { .. } | Request::Children { .. }
        ) && (op.reply().is_some() || op.failure() == Some(Failure::NoNode))
    })
}

/// Each with the first reply that had shown something newer.
fn stale_reads<'h>(ledger: &Ledger<'h>) -> impl Iterator<Item = (Op<'h>, Op<'h>)> {
    reads(ledger).filter_map(|read| {
        let newer = ledger.missed_by(read)?.outdated_by;
        (newer.returned() < read.invoked).then_some((read, newer))
    })
}
