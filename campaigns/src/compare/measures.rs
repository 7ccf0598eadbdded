//! What a comparison takes from each run: one number for each metric.

use std::collections::BTreeMap;

use zoobreak_checkers::metrics::{Anatomy, FaultMetrics, Outage, Part};
use zoobreak_checkers::{Results, Verdict};
use zoobreak_reports::comparison::{FAILOVER, Metric, NEEDLESS_ELECTIONS, Sample, Unit};

/// The one measure that is not taken from a run's metrics.
const VIOLATIONS: &str = "violations";

pub(super) struct Measure {
    key: &'static str,
    label: &'static str,
    unit: Unit,
    /// A part of another, which takes no share in the advice.
    pub is_part: bool,
    take: fn(&Results) -> Option<Sample>,
}

const fn whole(
    key: &'static str,
    label: &'static str,
    unit: Unit,
    take: fn(&Results) -> Option<Sample>,
) -> Measure {
    Measure {
        key,
        label,
        unit,
        is_part: false,
        take,
    }
}

const fn part(
    key: &'static str,
    label: &'static str,
    take: fn(&Results) -> Option<Sample>,
) -> Measure {
    Measure {
        is_part: true,
        ..whole(key, label, Unit::Milliseconds, take)
    }
}

/// In the order in which they decide the advice.
pub(super) const MEASURES: &[Measure] = &[
    whole(VIOLATIONS, "runs with a violation", Unit::Count, |run| {
        exactly(f64::from(run.verdict == Verdict::Invalid))
    }),
    whole(
        "unrecovered",
        "runs in which writes did not resume",
        Unit::Count,
        |run| {
            let unended = outages(run, |_| true).any(|outage| outage.at_least);
            exactly(f64::from(unended || run.metrics.operations.ok == 0))
        },
    ),
    whole(
        NEEDLESS_ELECTIONS,
        "needless elections",
        Unit::Count,
        |run| {
            total(run, |fault| {
                fault
                    .passing
                    .then(|| exactly(fault.elections.new_epochs as f64))?
            })
        },
    ),
    whole(FAILOVER, "failover time", Unit::Milliseconds, |run| {
        longest(outages(run, |fault| !fault.passing)).map(length)
    }),
    part("detection_ms", "time to detect", |run| {
        share_of_failover(run, |parts| &parts.detection)
    }),
    part("election_ms", "time to elect", |run| {
        share_of_failover(run, |parts| &parts.election)
    }),
    part("sync_ms", "time to sync", |run| {
        share_of_failover(run, |parts| &parts.sync)
    }),
    part("first_write_ms", "time to the first write", |run| {
        share_of_failover(run, |parts| &parts.first_write)
    }),
    whole(
        "write_outage_ms",
        "write outage in all",
        Unit::Milliseconds,
        write_outage,
    ),
    whole("availability", "availability", Unit::Share, |run| {
        exactly(run.metrics.availability?)
    }),
    whole("expired_sessions", "expired sessions", Unit::Count, |run| {
        exactly(run.metrics.expired_sessions as f64)
    }),
    whole("failed_elections", "failed elections", Unit::Count, |run| {
        exactly(run.metrics.elections.failed as f64)
    }),
    whole(
        "rejoin_ms",
        "rejoin time in all",
        Unit::Milliseconds,
        |run| {
            total(run, |fault| {
                fault.rejoin.map(|rejoin| Sample {
                    value: rejoin.duration_ms,
                    at_least: rejoin.at_least,
                })
            })
        },
    ),
    whole(
        "two_leaders_ms",
        "time with two self-declared leaders",
        Unit::Milliseconds,
        |run| exactly(run.metrics.two_leaders_ms),
    ),
    whole(
        "write_p50_ms",
        "median write latency",
        Unit::Milliseconds,
        |run| exactly(run.metrics.write_latency?.p50_ms),
    ),
    whole(
        "write_p99_ms",
        "p99 write latency",
        Unit::Milliseconds,
        |run| exactly(run.metrics.write_latency?.p99_ms),
    ),
];

impl Measure {
    pub(super) fn metric(&self) -> Metric {
        Metric {
            key: self.key.into(),
            label: self.label.into(),
            unit: self.unit,
            is_part: self.is_part,
        }
    }
}

pub(super) fn samples(run: &Results) -> BTreeMap<String, Sample> {
    let sample = |measure: &Measure| Some((measure.key.into(), (measure.take)(run)?));
    let is_known = |measure: &&Measure| run.has_metrics() || measure.key == VIOLATIONS;
    MEASURES
        .iter()
        .filter(is_known)
        .filter_map(sample)
        .collect()
}

fn exactly(value: f64) -> Option<Sample> {
    Some(Sample {
        value,
        at_least: false,
    })
}

fn length(outage: &Outage) -> Sample {
    Sample {
        value: outage.duration_ms,
        at_least: outage.at_least,
    }
}

fn sum(samples: impl Iterator<Item = Sample>) -> Option<Sample> {
    samples.reduce(|a, b| Sample {
        value: a.value + b.value,
        at_least: a.at_least || b.at_least,
    })
}

fn total(run: &Results, each: impl Fn(&FaultMetrics) -> Option<Sample>) -> Option<Sample> {
    sum(run.metrics.faults.iter().filter_map(each))
}

fn outages(run: &Results, of: fn(&FaultMetrics) -> bool) -> impl Iterator<Item = &Outage> {
    let faults = run.metrics.faults.iter().filter(move |fault| of(fault));
    faults.filter_map(|fault| fault.outage.as_ref())
}

fn longest<'r>(outages: impl Iterator<Item = &'r Outage>) -> Option<&'r Outage> {
    outages.max_by(|a, b| a.duration_ms.total_cmp(&b.duration_ms))
}

/// Time that two faults share counts once.
fn write_outage(run: &Results) -> Option<Sample> {
    let mut counted_until = 0.0_f64;
    sum(outages(run, |_| true).map(|outage| {
        let from = counted_until.max(outage.started_ms);
        counted_until = from.max(outage.started_ms + outage.duration_ms);
        Sample {
            value: counted_until - from,
            at_least: outage.at_least,
        }
    }))
}

/// Of the longest outage after a real failure or, in a scenario without one, of any.
fn share_of_failover(run: &Results, pick: fn(&Anatomy) -> &Part) -> Option<Sample> {
    let outage =
        longest(outages(run, |fault| !fault.passing)).or(longest(outages(run, |_| true)))?;
    Some(Sample {
        value: pick(outage.anatomy.as_ref()?).duration_ms,
        at_least: outage.at_least,
    })
}
