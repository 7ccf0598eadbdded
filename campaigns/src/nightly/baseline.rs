//! One night against an earlier one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_checkers::metrics::FaultMetrics;
use zoobreak_checkers::{Metrics, RunFinding};
use zoobreak_faults::FaultKind;
use zoobreak_harness::NetworkKind;
use zoobreak_history::History;
use zoobreak_reports::nightly::{Changes, FailoverChange};

use super::Shards;
use super::record::Record;
use super::trend::Figures;
use crate::folder::refuse;
use crate::statistics::{self, SHUFFLES};

/// What a leader suffered, and the faults that count as that.
const CAUSES: [(&str, [FaultKind; 2]); 2] = [
    ("a crash", [FaultKind::Kill, FaultKind::PowerLoss]),
    ("silence", [FaultKind::Pause, FaultKind::Isolate]),
];

/// A run's shortest failover after each of [`CAUSES`], in ms.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Failovers([Option<f64>; 2]);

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

/// What is needed of the earlier night.
#[derive(Clone, Serialize, Deserialize)]
pub struct Baseline {
    folder: String,
    signatures: BTreeSet<String>,
    /// By signature. The first release stored none.
    #[serde(default)]
    causes: BTreeMap<String, BTreeSet<String>>,
    failovers: Vec<Failovers>,
    /// Of that night and those before it.
    #[serde(default)]
    pub(super) nights: Vec<Figures>,
}

impl Baseline {
    pub fn read(folder: &Path, network: NetworkKind) -> Result<Self> {
        let shards = Shards::read(&[folder.into()])?;
        if shards.network() != network {
            return Err(refuse(format!(
                "the baseline {} ran on the {} network and this runs on the {}; their results cannot be compared",
                folder.display(),
                shards.network().name(),
                network.name()
            )));
        }
        let own = Self::of(folder.display().to_string(), &shards.records);
        let past = shards
            .shards
            .into_iter()
            .filter_map(|shard| shard.plan.baseline);
        Ok(past.fold(own, Self::after))
    }

    /// Findings are still compared with this one's, and the `earlier` adds to the trends.
    pub fn after(mut self, earlier: Self) -> Self {
        self.nights = Figures::in_order(earlier.nights.into_iter().chain(self.nights));
        self
    }

    fn of(folder: String, records: &[Record]) -> Self {
        let found = || records.iter().flat_map(Record::found);
        let causes = found().filter_map(|it| Some((it.signature.into(), it.cause?.into())));
        Self {
            folder,
            signatures: found().map(|it| it.signature.into()).collect(),
            causes: causes.into_grouping_map().collect().into_iter().collect(),
            failovers: records.iter().map(|record| record.failovers).collect(),
            nights: Vec::from_iter(Figures::of(records)),
        }
    }

    pub(super) fn changes(&self, records: &[Record]) -> Changes {
        self.changes_to(&Self::of(String::new(), records))
    }

    /// The findings that `other` lacks. A signature without causes stands for any.
    fn beyond(&self, other: &Self) -> Vec<String> {
        let names = self.signatures.iter().flat_map(|signature| {
            let is_shared = other.signatures.contains(signature);
            let causes = match (self.causes.get(signature), other.causes.get(signature)) {
                (Some(ours), Some(theirs)) => ours.difference(theirs).map(Some).collect(),
                _ if is_shared => Vec::new(),
                (Some(ours), None) => ours.iter().map(Some).collect(),
                (None, _) => vec![None],
            };
            (causes.into_iter()).map(|cause| RunFinding::name(signature, cause.map(String::as_str)))
        });
        names.collect()
    }

    fn changes_to(&self, now: &Self) -> Changes {
        // Logarithms, so that one election that backed off does not hide a shift of all.
        let samples = |night: &Self| {
            let measured = night
                .failovers
                .iter()
                .filter(|run| run.0.iter().any(Option::is_some));
            measured
                .map(|run| run.0.map(|ms| ms.map(f64::ln_1p)).into())
                .collect_vec()
        };
        let differences = statistics::differences(&[samples(self), samples(now)], SHUFFLES);
        let failover = CAUSES.iter().enumerate().filter_map(|(cause, (after, _))| {
            let median = |night: &Self| {
                let times = night
                    .failovers
                    .iter()
                    .filter_map(|run| run.0[cause])
                    .sorted_by(f64::total_cmp)
                    .collect_vec();
                Some((*times.get(times.len() / 2)?, times.len()))
            };
            let ((before_ms, runs_before), (now_ms, runs_now)) = (median(self)?, median(now)?);
            let worse = differences
                .iter()
                .any(|found| (found.metric, found.higher) == (cause, 1));
            Some(FailoverChange {
                after: (*after).into(),
                before_ms,
                now_ms,
                runs_before,
                runs_now,
                worse,
            })
        });
        Changes {
            folder: self.folder.clone(),
            new: now
                .signatures
                .difference(&self.signatures)
                .cloned()
                .collect(),
            vanished: self
                .signatures
                .difference(&now.signatures)
                .cloned()
                .collect(),
            new_findings: now.beyond(self),
            vanished_findings: self.beyond(now),
            failover: failover.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use zoobreak_checkers::metrics::{Anatomy, Outage, Part};
    use zoobreak_history::{Entry, Event, FaultStart};

    use super::*;

    fn night(signatures: [&str; 2], silence_ms: f64) -> Baseline {
        let run = |nth: u32| {
            Failovers([
                Some(300.0 + f64::from(nth * 7 % 50)),
                Some(silence_ms + f64::from(nth * 20)),
            ])
        };
        Baseline {
            folder: String::new(),
            signatures: signatures.map(String::from).into(),
            causes: BTreeMap::new(),
            failovers: (0..10).map(run).collect(),
            nights: Vec::new(),
        }
    }

    #[test]
    fn a_failover_counts_by_the_nodes_that_its_fault_hit_and_not_by_its_wording() {
        let part = Part {
            duration_ms: 75.0,
            timeout: None,
            timeout_ms: None,
        };
        let anatomy = Anatomy {
            detection: part.clone(),
            election: part.clone(),
            sync: part.clone(),
            first_write: part,
        };
        let fault = FaultMetrics {
            fault: 0,
            kind: "kill".into(),
            description: String::new(),
            passing: false,
            started_ms: 0.0,
            healed_ms: None,
            outage: Some(Outage {
                started_ms: 0.0,
                duration_ms: 300.0,
                at_least: false,
                anatomy: Some(anatomy),
            }),
            rejoin: None,
            elections: Default::default(),
        };
        let metrics = Metrics {
            faults: vec![fault],
            ..Metrics::default()
        };
        let after_a_crash_of = |nodes| {
            let event = Event::FaultStarted(
                FaultStart {
                    nodes,
                    ..FaultStart::default()
                }
                .into(),
            );
            Failovers::of(
                &metrics,
                &History {
                    entries: vec![Entry { at: 0, event }],
                },
            )
            .0[0]
        };
        assert_eq!(after_a_crash_of(vec![3]), Some(300.0));
        assert_eq!(after_a_crash_of(vec![2, 3]), None);
    }

    #[test]
    fn new_and_vanished_findings_and_only_the_slower_failover_are_named() {
        let changes = night(["old", "both"], 1200.0).changes_to(&night(["both", "new"], 2200.0));
        assert_eq!(
            (changes.new, changes.vanished),
            (vec!["new".to_owned()], vec!["old".to_owned()])
        );
        assert_eq!(
            changes
                .failover
                .iter()
                .map(|change| change.worse)
                .collect_vec(),
            [false, true]
        );
    }

    #[test]
    fn another_cause_is_a_new_finding_unless_the_baseline_has_no_causes() {
        let with = |cause: &str| Baseline {
            causes: [("a".into(), [cause.into()].into())].into(),
            ..night(["a", "b"], 1200.0)
        };
        let changes = with("x").changes_to(&with("y"));
        assert_eq!(changes.new_findings, ["a y"]);
        assert_eq!(changes.vanished_findings, ["a x"]);
        let changes = night(["a", "b"], 1200.0).changes_to(&with("y"));
        assert!(changes.new_findings.is_empty() && changes.vanished_findings.is_empty());
    }

    #[test]
    fn a_failover_that_is_quicker_or_within_the_noise_is_not_worse() {
        for now in [600.0, 1210.0] {
            let changes = night(["a", "b"], 1200.0).changes_to(&night(["a", "b"], now));
            assert!(changes.failover.iter().all(|change| !change.worse));
        }
    }
}
