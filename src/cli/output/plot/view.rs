//! The part of a plane or of the sphere that a map shows.

use svg::node::element::Group;

use super::canvas::{INK, Outline, Panel, TOP, rectangle, round_step, text};
use crate::cli::output::bands::METRES_PER_DEGREE;

const LARGEST: [f64; 2] = [900.0, 820.0];
/// A thinner panel is stretched to this.
const SMALLEST: f64 = 240.0;

/// What is in view. Across the antimeridian, its longitudes run on past 180.
pub struct Viewport {
    pub panel: Panel,
    pub is_sphere: bool,
}

impl Viewport {
    pub fn new([w, s, e, n]: [f64; 4], is_sphere: bool) -> Self {
        let span = |[lo, hi]: [f64; 2]| hi - lo;
        let [x, y] = [[w, if e < w { e + 360.0 } else { e }], [s, n]];
        let squeeze = if is_sphere && span(x) < 180.0 {
            ((y[0] + y[1]) / 2.0).to_radians().cos()
        } else {
            1.0
        };
        let natural = [span(x) * squeeze, span(y)];
        let scale = (LARGEST[0] / natural[0]).min(LARGEST[1] / natural[1]);
        let size = natural.map(|side| (side * scale).max(SMALLEST).round());
        Self { panel: Panel::new([x, y], TOP, size), is_sphere }
    }

    /// The longitude of the same meridian that is nearest the middle of the view.
    pub fn unwrapped(&self, x: f64) -> f64 {
        let [west, east] = self.panel.x.data;
        let turns = (((west + east) / 2.0 - x) / 360.0).round();
        if self.is_sphere && !self.panel.x.holds(x) { x + 360.0 * turns } else { x }
    }

    pub fn holds(&self, [x, y]: [f64; 2]) -> bool {
        self.panel.x.holds(self.unwrapped(x)) && self.panel.y.holds(y)
    }

    /// About how long a unit of the canvas is on the ground.
    pub fn unit(&self) -> f64 {
        let [south, north] = self.panel.y.data;
        (north - south) / self.panel.y.length()
            * if self.is_sphere { METRES_PER_DEGREE } else { 1.0 }
    }

    /// A bar of a round length in the lower left corner. On the sphere it holds at the middle latitude.
    pub fn scale_bar(&self) -> Group {
        let ([west, east], [south, north]) = (self.panel.x.data, self.panel.y.data);
        let squeeze = METRES_PER_DEGREE * south.midpoint(north).to_radians().cos();
        let unit =
            (east - west) / self.panel.x.length() * if self.is_sphere { squeeze } else { 1.0 };
        let length = round_step(60.0 * unit, &[1.0, 2.0, 5.0]);
        let label = match (self.is_sphere, length as f32) {
            (true, metres @ 1000.0..) => format!("{} km", metres / 1000.0),
            (true, metres) => format!("{metres} m"),
            (false, length @ (1e-6..1e9)) => length.to_string(),
            (false, length) => format!("{length:e}"),
        };
        let ([[left, _], [_, bottom]], width) = (self.panel.corners(), length / unit);
        let ([from, to], y, mut bar) =
            ([left + 14.0, left + 14.0 + width], bottom - 13.0, Outline::default());
        bar.line([[from, y - 5.0], [from, y], [to, y], [to, y - 5.0]]);
        Group::new()
            .add(
                rectangle([from - 7.0, y - 20.0], [width + 14.0, 27.0])
                    .set("fill", "white")
                    .set("opacity", 0.85),
            )
            .add(bar.stroked(INK, 1.2))
            .add(text([from.midpoint(to), y - 6.0], &label).set("text-anchor", "middle"))
    }

    /// A line moves as a whole to its side of the antimeridian.
    pub fn place_all<'a>(&'a self, line: &'a [[f64; 2]]) -> impl Iterator<Item = [f64; 2]> + 'a {
        let middle = line.iter().map(|[x, _]| x).sum::<f64>() / line.len() as f64;
        let shift = self.unwrapped(middle) - middle;
        line.iter().map(move |[x, y]| self.panel.place([x + shift, *y]))
    }

    pub fn place(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        self.panel.place([self.unwrapped(x), y])
    }
}
