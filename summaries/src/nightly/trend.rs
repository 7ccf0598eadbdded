//! One objective in one scenario of a suite, from night to night.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use zoobreak_checkers::{Attainment, Verdict};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Trend {
    pub scenario: String,
    /// The worst of this night's runs.
    #[serde(flatten)]
    pub now: Attainment,
    /// In order. The last is this night.
    pub nights: Vec<TrendPoint>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrendPoint {
    pub started: String,
    pub figure: f64,
    /// By that night's limit.
    pub verdict: Verdict,
}

impl TrendPoint {
    pub fn new(started: String, figure: f64, verdict: Verdict) -> Self {
        Self {
            started,
            figure,
            verdict,
        }
    }

    pub(super) fn day(&self) -> &str {
        self.started.split('T').next().unwrap_or_default()
    }
}

impl Trend {
    pub fn new(scenario: String, now: Attainment, nights: Vec<TrendPoint>) -> Self {
        Self {
            scenario,
            now,
            nights,
        }
    }

    /// Where a figure lies, in percent from the plot's top. Its bottom is 0.
    pub(super) fn y(&self, figure: &f64) -> String {
        let figures = self.nights.iter().map(|night| night.figure);
        let most = figures.fold(self.now.limit.max(1.0), f64::max);
        format!("{:.1}%", 85.0 - 70.0 * figure / most)
    }

    pub(super) fn x(&self, night: &usize) -> String {
        let share = (*night as f64 + 0.5) / self.nights.len() as f64;
        format!("{:.1}%", 100.0 * share)
    }

    /// From each night's dot to the next.
    pub(super) fn segments(&self) -> Vec<((String, String), (String, String))> {
        let dots = self.nights.iter().enumerate();
        dots.map(|(place, night)| (self.x(&place), self.y(&night.figure)))
            .tuple_windows()
            .collect()
    }

    pub(super) fn amount(&self, figure: &f64) -> String {
        self.now.amount(*figure)
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const TOLD: usize = 5;
        write!(f, "{}: {}.", self.scenario, self.now.text)?;
        match self.nights.split_last() {
            Some((_, earlier @ [_, ..])) => {
                let figures = earlier
                    .iter()
                    .tail(TOLD)
                    .map(|night| self.amount(&night.figure));
                write!(f, " Earlier nights: {}.", figures.format(", "))
            }
            _ => Ok(()),
        }
    }
}
