//! A comparison's `results.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use zoobreak_checkers::Verdict;

use crate::rollout::RolloutAdvice;

/// The two metrics whose trade is plotted.
pub const FAILOVER: &str = "failover_ms";
pub const NEEDLESS_ELECTIONS: &str = "needless_elections";
pub const MISSED_OBJECTIVES: &str = "missed_objectives";
/// The two metrics that count runs.
pub const VIOLATIONS: &str = "violations";
pub const UNRECOVERED: &str = "unrecovered";

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub format: u32,
    /// Of the safety checks and the application, over all runs.
    pub verdict: Verdict,
    pub scenario: String,
    pub version: String,
    pub network: String,
    pub seed: u64,
    pub planned_runs: usize,
    pub advice: Advice,
    pub caveats: Vec<String>,
    pub axes: Vec<Axis>,
    pub metrics: Vec<Metric>,
    /// Everything else refers to one by its place here.
    pub variants: Vec<Variant>,
    /// Only those that chance does not explain.
    pub differences: Vec<Difference>,
    pub runs: Vec<ComparedRun>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Advice {
    pub headline: String,
    pub variant: Option<usize>,
    pub as_good: Vec<usize>,
    pub zoo_cfg: Vec<String>,
    /// For the axes that are no settings.
    pub options: Vec<String>,
    /// The axes that made no measurable difference.
    pub indifferent: Vec<String>,
    pub gains: Vec<String>,
    pub costs: Vec<String>,
    /// Against the user's zoo.cfg, if one was given.
    pub diff: Vec<String>,
    pub rollout: RolloutAdvice,
    /// The variants that violated a check in some run. None of them is ever recommended.
    pub violating: Vec<usize>,
    /// So that `as_good` and `indifferent` mean only that no difference could be shown.
    pub too_few_runs: bool,
    /// What it rests on, and what it does not know.
    pub remarks: Vec<String>,
}

/// One `--vary`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Axis {
    pub key: String,
    pub values: Vec<String>,
    /// What precedes a value on the command line, unless this is a zoo.cfg setting.
    pub option: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Metric {
    pub key: String,
    pub label: String,
    pub unit: Unit,
    /// Of the failover time.
    pub is_part: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Count,
    Milliseconds,
    /// From 0 to 1. Of this alone, more is better.
    Share,
}

#[derive(Clone, Debug, Serialize)]
pub struct Variant {
    pub label: String,
    pub values: Vec<String>,
    pub runs: usize,
    pub metrics: BTreeMap<String, Estimate>,
}

/// A mean over runs, with its 95% interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub runs: usize,
    pub mean: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// Some run's value is a lower bound. So is the mean then, and there is no `high`.
    pub at_least: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub metric: String,
    pub better: usize,
    pub worse: usize,
    /// Adjusted for all metrics and pairs of the comparison.
    pub p: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ComparedRun {
    pub number: usize,
    pub folder: String,
    pub variant: usize,
    pub seed: u64,
    pub verdict: Verdict,
    /// `None` if the harness failed, which leaves no report.
    pub version: Option<String>,
    pub complaint: Option<String>,
    pub overloaded: bool,
    pub samples: BTreeMap<String, Sample>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub value: f64,
    /// It had not ended when the run did.
    pub at_least: bool,
}

impl Metric {
    pub fn number(&self, value: f64) -> String {
        match self.unit {
            Unit::Count => ((value * 10.0).round() / 10.0).to_string(),
            Unit::Milliseconds => zoobreak_history::words::millis(value),
            Unit::Share => format!("{:.1}%", value * 100.0),
        }
    }

    fn counts_runs(&self) -> bool {
        [VIOLATIONS, UNRECOVERED].contains(&self.key.as_str())
    }

    pub fn mean(&self, estimate: &Estimate) -> String {
        if self.counts_runs() {
            return format!(
                "{:.0} of {}",
                estimate.mean * estimate.runs as f64,
                estimate.runs
            );
        }
        let bound = if estimate.at_least { "at least " } else { "" };
        format!("{bound}{}", self.number(estimate.mean))
    }

    pub fn interval(&self, estimate: &Estimate) -> Option<String> {
        let (low, high) = estimate
            .low
            .zip(estimate.high)
            .filter(|_| !self.counts_runs())?;
        Some(format!("{} to {}", self.number(low), self.number(high)))
    }
}

impl Comparison {
    /// Whether each variant missed an objective in some run.
    pub fn misses_objectives(&self) -> bool {
        let misses = |variant: &Variant| {
            variant
                .metrics
                .get(MISSED_OBJECTIVES)
                .is_some_and(|it| it.mean > 0.0)
        };
        self.variants.iter().all(misses)
    }

    /// The sentences that follow the advice's gains and costs.
    pub fn reservations(&self) -> Vec<String> {
        let (advice, mut lines) = (&self.advice, Vec::new());
        let (as_good, indifferent) = match advice.too_few_runs {
            true => ("Too few runs to tell from it", "had too few runs to tell"),
            false => ("Not measurably worse", "makes no measurable difference"),
        };
        if advice.variant.is_some() {
            let labels = advice
                .as_good
                .iter()
                .map(|&variant| &self.variants[variant].label);
            lines.extend(labels.map(|label| format!("{as_good}: {label}")));
            lines.extend(
                advice
                    .indifferent
                    .iter()
                    .map(|key| format!("{key} {indifferent}.")),
            );
        }
        lines.extend(
            self.misses_objectives()
                .then(|| "No variant met your objectives in every run.".into()),
        );
        lines.extend(advice.remarks.iter().cloned());
        lines
    }

    /// With the variants that have one.
    pub fn estimates(&self, metric: &Metric) -> impl Iterator<Item = (usize, &Estimate)> {
        let variants = self.variants.iter().enumerate();
        variants.filter_map(|(index, variant)| Some((index, variant.metrics.get(&metric.key)?)))
    }

    /// The labels of the variants that are measurably better on this metric, if any are.
    pub fn beaten_by(&self, variant: usize, metric: &Metric) -> Option<String> {
        let found =
            (self.differences.iter()).filter(|it| it.worse == variant && it.metric == metric.key);
        let labels = Vec::from_iter(found.map(|it| self.variants[it.better].label.as_str()));
        (!labels.is_empty()).then(|| labels.join("; "))
    }

    /// Whether it stands beneath the failover time, which a scenario may not have.
    pub fn is_indented(&self, metric: &Metric) -> bool {
        metric.is_part && self.metrics.iter().any(|it| it.key == FAILOVER)
    }

    pub fn varies(&self, metric: &Metric) -> bool {
        self.differences
            .iter()
            .any(|found| found.metric == metric.key)
    }
}
