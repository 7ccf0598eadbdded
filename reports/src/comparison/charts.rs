//! A comparison's pictures.

use itertools::Itertools;
use plotters::prelude::*;
use zoobreak_summaries::comparison::{
    ComparedRun, Comparison, Estimate, FAILOVER, Metric, NEEDLESS_ELECTIONS, Unit,
};

use crate::palette;
use crate::svg::draw;

const FONT: (&str, u32) = ("sans-serif", 15);
const GRID: RGBColor = RGBColor(0xe6, 0xe9, 0xed);

/// Each run, the mean and its interval. Places are percentages of the axis.
pub(super) struct Spread<'a> {
    pub rows: Vec<Row<'a>>,
    /// The start of the axis, its middle and its end.
    pub ticks: [String; 3],
}

pub(super) struct Row<'a> {
    pub variant: usize,
    pub low: f32,
    pub mean: f32,
    pub high: f32,
    pub dots: Vec<Dot<'a>>,
}

pub(super) struct Dot<'a> {
    pub run: &'a ComparedRun,
    pub at: f32,
    /// From 0. Those that would touch stand one below another.
    pub row: usize,
    pub at_least: bool,
    pub text: String,
}

pub(super) fn spread<'a>(results: &'a Comparison, metric: &Metric) -> Spread<'a> {
    let samples =
        (results.runs.iter()).filter_map(|run| Some((run, run.samples.get(&metric.key)?)));
    let highs = results
        .estimates(metric)
        .map(|(_, estimate)| ends(estimate).1);
    let most = samples
        .clone()
        .map(|(_, sample)| sample.value)
        .chain(highs)
        .fold(1.0, f64::max);
    let most = match metric.unit {
        // So that the middle is a whole number.
        Unit::Count => (most / 2.0).ceil() * 2.0,
        Unit::Milliseconds | Unit::Share => most,
    };
    let place = |value: f64| (value * 100.0 / most) as f32;
    let row = |(variant, estimate): (usize, &Estimate)| {
        let own = samples.clone().filter(|(run, _)| run.variant == variant);
        let mut ends_of_rows = Vec::new();
        let own = own.sorted_by(|a, b| a.1.value.total_cmp(&b.1.value));
        let dots = own.map(|(run, sample)| Dot {
            run,
            at: place(sample.value),
            row: free_row(&mut ends_of_rows, place(sample.value)),
            at_least: sample.at_least,
            text: metric.number(sample.value),
        });
        Row {
            variant,
            low: place(ends(estimate).0),
            mean: place(estimate.mean),
            high: place(ends(estimate).1),
            dots: dots.collect(),
        }
    };
    Spread {
        rows: results.estimates(metric).map(row).collect(),
        ticks: [0.0, most / 2.0, most].map(|value| metric.number(value)),
    }
}

/// The first in which a dot there touches none. `ends` has each row's last dot.
fn free_row(ends: &mut Vec<f32>, at: f32) -> usize {
    /// Of the axis, on a phone.
    const DOT_PERCENT: f32 = 5.0;
    let row = ends.iter().position(|end| at - end >= DOT_PERCENT);
    let row = row.unwrap_or(ends.len());
    ends.resize(ends.len().max(row + 1), at);
    ends[row] = at;
    row
}

impl Row<'_> {
    pub(super) fn height(&self) -> usize {
        self.dots.iter().map(|it| it.row + 1).max().unwrap_or(1)
    }
}

/// Failover time against needless elections, if the scenario has both.
pub(super) fn trade(results: &Comparison) -> Option<String> {
    let find = |key| results.metrics.iter().find(|metric| metric.key == key);
    let (across, up) = (find(NEEDLESS_ELECTIONS)?, find(FAILOVER)?);
    let points = results.estimates(across).filter_map(|(variant, x)| {
        Some((variant, x, results.variants[variant].metrics.get(&up.key)?))
    });
    let points = points.collect_vec();
    let width = reach(points.iter().map(|(_, x, _)| ends(x).1));
    let height = reach(points.iter().map(|(.., y)| ends(y).1));
    Some(draw((760, 380), |area| {
        let mut chart = (ChartBuilder::on(area)
            .margin(14)
            .x_label_area_size(44)
            .y_label_area_size(92))
        .build_cartesian_2d(-width / 25.0..width, 0.0..height)?;
        (chart
            .configure_mesh()
            .x_labels(7)
            .y_labels(6)
            .max_light_lines(0))
        .bold_line_style(GRID)
        .label_style(FONT)
        .x_desc("needless elections in a run")
        .y_desc(&up.label)
        .x_label_formatter(&|value| across.number(*value))
        .y_label_formatter(&|value| up.number(*value))
        .draw()?;
        let plane = chart.plotting_area();
        for (variant, x, y) in points {
            let (colour, (left, right), (bottom, top)) =
                (palette::series(variant), ends(x), ends(y));
            plane.draw(&PathElement::new([(left, y.mean), (right, y.mean)], colour))?;
            plane.draw(&PathElement::new([(x.mean, bottom), (x.mean, top)], colour))?;
            let beside = (8 + 14 * (variant as i32 % 2), -18);
            let number = Text::new((variant + 1).to_string(), beside, FONT);
            let dot = Circle::new((0, 0), 6, colour.filled());
            plane.draw(&(EmptyElement::at((x.mean, y.mean)) + dot + number))?;
        }
        Ok(())
    }))
}

fn ends(estimate: &Estimate) -> (f64, f64) {
    (
        estimate.low.unwrap_or(estimate.mean),
        estimate.high.unwrap_or(estimate.mean),
    )
}

/// Where an axis from 0 ends.
fn reach(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(1.0, f64::max) * 1.05
}
