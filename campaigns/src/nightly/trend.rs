//! Each objective's figures from night to night.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_checkers::Attainment;
use zoobreak_summaries::nightly::{Trend, TrendPoint};

use super::record::Record;

/// A night takes over its baselines' own past, so this bounds its plan.
const MOST_NIGHTS: usize = 60;

/// The worst that one night's suite showed of each objective in each scenario.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Figures {
    /// When its first run began.
    started: String,
    /// As `--target` had it. A stored plan may lack it.
    #[serde(default)]
    target: Option<String>,
    worst: Vec<(String, Attainment)>,
}

impl Figures {
    /// `None` if no objective was measured.
    pub(super) fn of(records: &[Record], target: &str) -> Option<Self> {
        let runs = records.iter().flat_map(|record| &record.played);
        let measured = runs.flat_map(|run| run.objectives.iter().map(move |it| (run, it)));
        let measured = measured.filter(|(_, it)| it.figure.is_some()).collect_vec();
        let worst =
            (measured.iter()).into_grouping_map_by(|(run, it)| (it.objective, &run.scenario));
        let worst = worst.reduce(|a, _, b| {
            if (b.1.verdict, b.1.figure) > (a.1.verdict, a.1.figure) {
                b
            } else {
                a
            }
        });
        let worst = worst.into_iter().sorted_by_key(|(key, _)| *key);
        Some(Self {
            started: measured.iter().map(|(run, _)| &run.started).min()?.clone(),
            target: Some(target.into()),
            worst: worst
                .map(|(_, (run, it))| (run.scenario.clone(), (*it).clone()))
                .collect(),
        })
    }

    /// The latest, each once and in order.
    pub(super) fn in_order(nights: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let nights = nights
            .into_iter()
            .sorted_by(|a, b| a.started.cmp(&b.started));
        nights
            .dedup()
            .collect_vec()
            .into_iter()
            .tail(MOST_NIGHTS)
            .collect()
    }

    /// One for each of this night's figures, which is its last point. Other targets' are left out.
    pub(super) fn trends(&self, earlier: &[Self]) -> Vec<Trend> {
        let trend = |(scenario, now): &(String, Attainment)| {
            let point = |night: &Self| {
                let mut all = night.worst.iter();
                let (_, then) =
                    all.find(|(name, it)| name == scenario && it.objective == now.objective)?;
                Some(TrendPoint {
                    started: night.started.clone(),
                    figure: then.figure?,
                    verdict: then.verdict?,
                })
            };
            let is_alike = |night: &&Self| night.target.is_none() || night.target == self.target;
            let points = earlier
                .iter()
                .filter(is_alike)
                .chain([self])
                .filter_map(point);
            Trend {
                scenario: scenario.clone(),
                now: now.clone(),
                nights: points.collect(),
            }
        };
        self.worst.iter().map(trend).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nightly::record::tests::{missing, record};

    #[test]
    fn a_trend_leaves_out_the_nights_of_another_target() {
        let night = |figure, target| {
            let mut run = record(Some("a"), None);
            missing(&mut run, figure);
            Figures::of(&[run], target).unwrap()
        };
        let trends = night(3.0, "3.9.6").trends(&[night(1.0, "3.9.6"), night(2.0, "builtin")]);
        assert!(trends[0].nights.iter().map(|it| it.figure).eq([1.0, 3.0]));
    }
}
