//! What a comparison takes from each run: one number for each metric.

use std::collections::BTreeMap;

use itertools::Itertools;
use zoobreak_checkers::metrics::{FaultMetrics, Outage};
use zoobreak_checkers::{Results, Verdict};
use zoobreak_elections::{Anatomy, Part};
use zoobreak_summaries::comparison::{
    FAILOVER, MISSED_OBJECTIVES, Metric, NEEDLESS_ELECTIONS, Sample, UNRECOVERED, Unit, VIOLATIONS,
};

type Take = fn(&Results) -> Option<Sample>;

pub(super) struct Measure {
    key: &'static str,
    label: &'static str,
    unit: Unit,
    /// A part of another, which takes no share in the advice.
    pub is_part: bool,
    take: Take,
}

const fn whole(key: &'static str, label: &'static str, unit: Unit, take: Take) -> Measure {
    Measure {
        key,
        label,
        unit,
        is_part: false,
        take,
    }
}

const fn time(key: &'static str, label: &'static str, take: Take) -> Measure {
    whole(key, label, Unit::Milliseconds, take)
}

const fn part(key: &'static str, label: &'static str, take: Take) -> Measure {
    Measure {
        is_part: true,
        ..time(key, label, take)
    }
}

/// In the order in which they decide the advice.
pub(super) const MEASURES: &[Measure] = &[
    whole(VIOLATIONS, "runs with a violation", Unit::Count, |run| {
        exactly(f64::from(run.apart_from_objectives() == Verdict::Invalid))
    }),
    whole(
        UNRECOVERED,
        "runs in which writes did not resume",
        Unit::Count,
        |run| {
            let unended = outages(run, |_| true).any(|outage| outage.at_least);
            exactly(f64::from(unended || run.metrics.operations.ok == 0))
        },
    ),
    whole(MISSED_OBJECTIVES, "objectives missed", Unit::Count, |run| {
        let verdicts = run.objectives.iter().filter_map(|it| it.verdict);
        let missed = verdicts.map(|verdict| match verdict {
            Verdict::Valid => Some(0.0),
            Verdict::Unknown => None,
            Verdict::Invalid => Some(1.0),
        });
        exactly(missed.sum1::<Option<f64>>()??)
    }),
    whole(
        NEEDLESS_ELECTIONS,
        "needless elections",
        Unit::Count,
        |run| exactly(run.metrics.needless_elections()? as f64),
    ),
    time(FAILOVER, "failover time", |run| {
        let (outage, fault) = run.metrics.failover()?;
        let at_least = outage.at_least || fault.succession.is_incomplete();
        Some(sample(outage.duration_ms, at_least))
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
    time("app_outage_ms", "application's longest outage", |run| {
        let outages = run.metrics.app_outages.iter();
        let longest = outages.max_by(|a, b| a.duration_ms.total_cmp(&b.duration_ms))?;
        Some(sample(longest.duration_ms, longest.at_least))
    }),
    time("write_outage_ms", "write outage in all", write_outage),
    whole("availability", "availability", Unit::Share, |run| {
        exactly(run.metrics.availability?)
    }),
    whole("expired_sessions", "expired sessions", Unit::Count, |run| {
        exactly(run.metrics.expired_sessions as f64)
    }),
    whole("failed_elections", "failed elections", Unit::Count, |run| {
        exactly(run.metrics.elections.failed as f64)
    }),
    time("rejoin_ms", "rejoin time in all", |run| {
        let rejoins = run.metrics.faults.iter().filter_map(|fault| fault.rejoin);
        sum(rejoins.map(|rejoin| sample(rejoin.duration_ms, rejoin.at_least)))
    }),
    time(
        "two_leaders_ms",
        "time with two self-declared leaders",
        |run| exactly(run.metrics.two_leaders_ms),
    ),
    time("write_p50_ms", "median write latency", |run| {
        exactly(run.metrics.write_latency?.p50_ms)
    }),
    time("write_p99_ms", "p99 write latency", |run| {
        exactly(run.metrics.write_latency?.p99_ms)
    }),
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
    let entry = |measure: &Measure| Some((measure.key.into(), (measure.take)(run)?));
    let is_known = |measure: &&Measure| run.has_metrics() || measure.key == VIOLATIONS;
    MEASURES.iter().filter(is_known).filter_map(entry).collect()
}

fn sample(value: f64, at_least: bool) -> Sample {
    Sample { value, at_least }
}

fn exactly(value: f64) -> Option<Sample> {
    Some(sample(value, false))
}

fn sum(samples: impl Iterator<Item = Sample>) -> Option<Sample> {
    samples.reduce(|a, b| sample(a.value + b.value, a.at_least || b.at_least))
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
        sample(counted_until - from, outage.at_least)
    }))
}

/// Of the longest outage after a real failure or, in a scenario without one, of any.
fn share_of_failover(run: &Results, pick: fn(&Anatomy) -> &Part) -> Option<Sample> {
    let outage =
        longest(outages(run, |fault| !fault.passing)).or(longest(outages(run, |_| true)))?;
    let part = pick(
        outage
            .anatomy
            .as_ref()
            .filter(|_| !run.metrics.by_srvr_alone)?,
    );
    Some(sample(part.duration_ms, outage.at_least))
}
