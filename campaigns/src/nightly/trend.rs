//! Each objective's figures from night to night.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use zoobreak_checkers::Attainment;
use zoobreak_reports::nightly::{Trend, TrendPoint};

use super::record::Record;

/// A night takes over its baselines' own past, so this bounds its plan.
const MOST_NIGHTS: usize = 60;

/// The worst that one night's suite showed of each objective in each scenario.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Figures {
    /// When its first run began.
    started: String,
    worst: Vec<(String, Attainment)>,
}

impl Figures {
    /// `None` if no objective was measured.
    pub(super) fn of(records: &[Record]) -> Option<Self> {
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

    /// One for each of this night's figures, which is its last point.
    pub(super) fn trends(&self, earlier: &[Self]) -> Vec<Trend> {
        let trend = |(scenario, now): &(String, Attainment)| {
            let point = |night: &Self| {
                let mut all = night.worst.iter();
                let (_, then) =
                    all.find(|(name, it)| name == scenario && it.objective == now.objective)?;
                Some(TrendPoint::new(
                    night.started.clone(),
                    then.figure?,
                    then.verdict?,
                ))
            };
            let points = earlier.iter().chain([self]).filter_map(point);
            Trend::new(scenario.clone(), now.clone(), points.collect())
        };
        self.worst.iter().map(trend).collect()
    }
}
