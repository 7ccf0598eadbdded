//! Drawing with plotters. The pictures hold no text and are stretched to their rows, so that the
//! page can zoom them without distorting a label.

use std::ops::Range;

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use zoobreak_elections::RoleSpan;
use zoobreak_history::Micros;

use crate::palette;
use crate::svg::{self, Drawn};

/// Plotters rounds to whole units, so there are enough of them for the deepest zoom.
const CANVAS: (u32, u32) = (1_000_000, 1000);

type Plane<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub(super) struct Line {
    pub(super) colour: RGBColor,
    /// Each piece is unbroken. Heights are from 0 to 1.
    pub(super) pieces: Vec<Vec<(Micros, f64)>>,
}

pub(super) fn lane(axis: &Range<Micros>, spans: &[&RoleSpan]) -> String {
    draw(axis, |plane| {
        plane.draw_series(spans.iter().map(|span| {
            let (_, colour) = palette::role(span.role);
            let colour = colour.mix(if span.presumed { 0.3 } else { 1.0 });
            let corners = [(span.from as f64, 1.0), (span.to as f64, 0.0)];
            Rectangle::new(corners, colour.filled())
        }))?;
        Ok(())
    })
}

pub(super) fn lines(axis: &Range<Micros>, lines: &[Line]) -> String {
    draw(axis, |plane| {
        for line in lines {
            for piece in &line.pieces {
                let points = piece.iter().map(|&(at, height)| (at as f64, height));
                plane.draw_series(LineSeries::new(points, line.colour))?;
            }
        }
        Ok(())
    })
}

fn draw(axis: &Range<Micros>, paint: impl FnOnce(&mut Plane) -> Drawn) -> String {
    let (across, up) = (axis.start as f64..axis.end as f64, 0.0..1.0);
    let svg = svg::draw(CANVAS, |area| {
        paint(&mut ChartBuilder::on(area).build_cartesian_2d(across, up)?)
    });
    svg.replacen(
        "<svg ",
        r#"<svg preserveAspectRatio="none" aria-hidden="true" "#,
        1,
    )
}
