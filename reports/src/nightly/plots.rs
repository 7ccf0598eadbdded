//! The coordinates of the small plots on a night's page.

use itertools::Itertools;
use zoobreak_summaries::nightly::{CrashStates, Trend};

pub(super) trait TrendPlot {
    fn y(&self, figure: &f64) -> String;
    fn x(&self, night: &usize) -> String;
    fn segments(&self) -> Vec<((String, String), (String, String))>;
}

pub(super) trait GrowthPlot {
    fn line(&self) -> String;
}

impl TrendPlot for Trend {
    /// Where a figure lies, in percent from the plot's top. Its bottom is 0.
    fn y(&self, figure: &f64) -> String {
        let figures = self.nights.iter().map(|night| night.figure);
        let most = figures.fold(self.now.limit.max(1.0), f64::max);
        format!("{:.1}%", 85.0 - 70.0 * figure / most)
    }

    fn x(&self, night: &usize) -> String {
        let share = (*night as f64 + 0.5) / self.nights.len() as f64;
        format!("{:.1}%", 100.0 * share)
    }

    /// From each night's dot to the next.
    fn segments(&self) -> Vec<((String, String), (String, String))> {
        let dots = self.nights.iter().enumerate();
        dots.map(|(place, night)| (self.x(&place), self.y(&night.figure)))
            .tuple_windows()
            .collect()
    }
}

impl GrowthPlot for CrashStates {
    /// The corners of its line, in a square of 1000 with the origin at the top.
    fn line(&self) -> String {
        let scaled = |part: f64, whole: f64| (1000.0 * part / whole.max(1.0)).round();
        let points = self.growth.iter().copied();
        let corner = |(at, states): (f64, usize)| {
            let up = scaled(states as f64, self.states as f64);
            format!("{},{}", scaled(at, self.searched_s()), 1000.0 - up)
        };
        points.map(corner).join(" ")
    }
}
