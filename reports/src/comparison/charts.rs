//! A comparison's pictures.

use itertools::Itertools;
use plotters::prelude::*;

use super::{Comparison, Estimate, FAILOVER, Metric, NEEDLESS_ELECTIONS};
use crate::palette;
use crate::svg::draw;

const ROW_HEIGHT: u32 = 28;
const FONT: (&str, u32) = ("sans-serif", 15);
const GRID: RGBColor = RGBColor(0xe6, 0xe9, 0xed);

/// A row for each variant, under its number: each run, the mean and its interval.
pub(super) fn distribution(results: &Comparison, metric: &Metric) -> String {
    let rows = results.variants.len();
    let samples = results
        .runs
        .iter()
        .filter_map(|run| Some((run, run.samples.get(&metric.key)?)));
    let estimates = results.estimates(metric).collect_vec();
    let highs = estimates.iter().map(|(_, estimate)| ends(estimate).1);
    let most = reach(samples.clone().map(|(_, sample)| sample.value).chain(highs));
    let row = |variant: usize| (rows - variant) as f64;
    draw((600, 40 + ROW_HEIGHT * rows as u32), |area| {
        let mut chart = (ChartBuilder::on(area)
            .margin_right(24)
            .x_label_area_size(28)
            .y_label_area_size(36))
        .build_cartesian_2d(-most / 50.0..most, 0.4..rows as f64 + 0.6)?;
        (chart
            .configure_mesh()
            .disable_y_mesh()
            .y_labels(0)
            .x_labels(6)
            .max_light_lines(0))
        .bold_line_style(GRID)
        .label_style(FONT)
        .x_label_formatter(&|value| metric.number(*value))
        .draw()?;
        let plane = chart.plotting_area();
        for &(variant, estimate) in &estimates {
            let ((low, high), y) = (ends(estimate), row(variant));
            let colour = palette::series(variant);
            let band = [(low, y + 0.3), (high, y - 0.3)];
            plane.draw(&Rectangle::new(band, colour.mix(0.2).filled()))?;
            let stroke = [(estimate.mean, y + 0.4), (estimate.mean, y - 0.4)];
            plane.draw(&PathElement::new(stroke, BLACK.stroke_width(2)))?;
            let (_, pixel) = chart.backend_coord(&(0.0, y));
            area.draw(&Text::new((variant + 1).to_string(), (14, pixel - 6), FONT))?;
        }
        for (run, sample) in samples {
            // Spread a little, so that equal values do not hide each other.
            let nudge = (run.seed % 5) as f64 * 0.1 - 0.2;
            let at = (sample.value, row(run.variant) + nudge);
            let style = palette::series(run.variant).filled();
            match sample.at_least {
                true => plane.draw(&TriangleMarker::new(at, 6, style))?,
                false => plane.draw(&Circle::new(at, 3, style))?,
            }
        }
        Ok(())
    })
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
            .y_label_area_size(84))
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
