//! One objective in one scenario of a suite, from night to night.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use zoobreak_checkers::{Attainment, Verdict};

#[derive(Clone, Debug, Serialize)]
pub struct Trend {
    pub scenario: String,
    /// The worst of this night's runs.
    #[serde(flatten)]
    pub now: Attainment,
    /// In order. The last is this night.
    pub nights: Vec<TrendPoint>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TrendPoint {
    pub started: String,
    pub figure: f64,
    /// By that night's limit.
    pub verdict: Verdict,
}

impl TrendPoint {
    pub fn day(&self) -> &str {
        self.started.split('T').next().unwrap_or_default()
    }
}

impl Trend {
    pub fn amount(&self, figure: &f64) -> String {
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
