//! A comparison as a page, as text and as CSV.

mod charts;
mod spreadsheet;
mod text;

use askama::Template;
use itertools::Itertools;
use zoobreak_checkers::Verdict;
use zoobreak_summaries::comparison::{
    ComparedRun, Comparison, FAILOVER, Metric, NEEDLESS_ELECTIONS, Unit,
};

use crate::palette;
pub use spreadsheet::{runs_csv, variants_csv};
pub use text::text;

/// Besides any metric on which the variants differ.
const ALWAYS_DRAWN: [&str; 3] = [FAILOVER, NEEDLESS_ELECTIONS, "write_outage_ms"];

#[derive(Template)]
#[template(path = "comparison.html")]
struct Page<'a> {
    results: &'a Comparison,
    drawn: Vec<&'a Metric>,
}

struct HeatCell {
    variant: usize,
    text: String,
    /// From 0 for the best to 1 for the worst; 0 for all where they do not measurably differ.
    heat: f64,
}

pub fn report(results: &Comparison) -> String {
    let is_drawn =
        |metric: &&Metric| ALWAYS_DRAWN.contains(&metric.key.as_str()) || results.varies(metric);
    let drawn = results.metrics.iter().filter(is_drawn).collect();
    Page { results, drawn }.to_string()
}

impl Page<'_> {
    fn colour(&self, variant: &usize) -> String {
        palette::css(palette::series(*variant))
    }

    fn label(&self, variant: &usize) -> &str {
        &self.results.variants[*variant].label
    }

    fn beaten_by(&self, variant: &usize, metric: &Metric) -> Option<String> {
        self.results.beaten_by(*variant, metric)
    }

    /// A run in which the harness failed has no report, and its row says why.
    fn link(&self, run: &ComparedRun) -> String {
        match run.version {
            Some(_) => format!("runs/{:04}/report.html", run.number),
            None => format!("#run-{}", run.number),
        }
    }

    /// The last axis goes across, and the others down.
    fn heat_map(&self, metric: &Metric) -> Vec<(String, Vec<HeatCell>)> {
        let (results, across) = (self.results, self.results.axes.len() - 1);
        let means = results.estimates(metric).map(|(_, estimate)| estimate.mean);
        let (least, most) = means.minmax().into_option().unwrap_or_default();
        let more_is_better = metric.unit == Unit::Share;
        let best = if more_is_better { most } else { least };
        let cell = |&variant: &usize| {
            let estimate = results.variants[variant].metrics.get(&metric.key);
            let heat = estimate.filter(|_| results.varies(metric));
            HeatCell {
                variant,
                text: estimate.map_or("–".into(), |estimate| metric.mean(estimate)),
                heat: heat.map_or(0.0, |estimate| {
                    (estimate.mean - best).abs() / (most - least)
                }),
            }
        };
        let variants = (0..results.variants.len()).collect_vec();
        let rows = variants.chunks(results.axes[across].values.len().max(1));
        rows.map(|row| {
            let down = results.axes[..across]
                .iter()
                .zip(&results.variants[row[0]].values);
            let heading = down
                .map(|(axis, value)| format!("{}={value}", axis.key))
                .join(" ");
            (heading, row.iter().map(cell).collect())
        })
        .collect()
    }
}
