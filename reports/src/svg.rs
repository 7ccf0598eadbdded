//! Drawing with plotters, into a string.

use plotters::coord::Shift;
use plotters::prelude::*;

pub(crate) type Drawn = DrawResult<(), SVGBackend<'static>>;

pub(crate) fn draw(
    size: (u32, u32),
    paint: impl FnOnce(&DrawingArea<SVGBackend, Shift>) -> Drawn,
) -> String {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        paint(&area)
            .and_then(|()| area.present())
            .expect("drawing into a string cannot fail");
    }
    svg
}
