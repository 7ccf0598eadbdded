//! What a night keeps of a run's failovers, to compare them with a later night's.

use serde::{Deserialize, Serialize};
use zoobreak_checkers::Metrics;
use zoobreak_checkers::metrics::FaultMetrics;
use zoobreak_faults::FaultKind;
use zoobreak_history::History;

/// What a leader suffered, and the faults that count as that.
pub(super) const CAUSES: [(&str, [FaultKind; 2]); 2] = [
    ("a crash", [FaultKind::Kill, FaultKind::PowerLoss]),
    ("silence", [FaultKind::Pause, FaultKind::Isolate]),
];

/// A run's shortest failover after each of [`CAUSES`], in ms.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Failovers(pub [Option<f64>; 2]);

impl Failovers {
    /// Only where one fault alone, on one node, cost the leader, since others would add their own time.
    pub(super) fn of(metrics: &Metrics, history: &History) -> Self {
        let failover = |fault: &FaultMetrics| {
            let outage = fault
                .outage
                .as_ref()
                .filter(|outage| outage.anatomy.is_some() && !outage.at_least)?;
            let end = outage.started_ms + outage.duration_ms;
            let overlaps = |other: &&FaultMetrics| {
                other.started_ms < end
                    && other
                        .healed_ms
                        .is_none_or(|healed| healed >= fault.started_ms)
            };
            let is_alone = metrics.faults.iter().filter(overlaps).count() == 1;
            is_alone.then_some(outage.duration_ms)
        };
        let faults = history.faults();
        Self(CAUSES.map(|(_, kinds)| {
            let names = kinds.map(FaultKind::name);
            (metrics.faults.iter().zip(&faults))
                .filter(|(_, span)| span.fault.nodes.len() == 1)
                .filter(|(fault, _)| names.contains(&fault.kind.as_str()))
                .filter_map(|(fault, _)| failover(fault))
                .min_by(f64::total_cmp)
        }))
    }
}
