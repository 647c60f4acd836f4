//! The part of a plane or of the sphere that a map shows.

use super::canvas::{Panel, TOP};

const LARGEST: [f64; 2] = [900.0, 820.0];
/// A thinner panel is stretched to this.
const SMALLEST: f64 = 240.0;
/// On the sphere.
const METRES_PER_DEGREE: f64 = 111_195.0;

/// What is in view. Across the antimeridian, its longitudes run on past 180.
pub struct View {
    pub panel: Panel,
    pub is_sphere: bool,
}

impl View {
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

    /// A point of the view as a point that the index takes.
    pub fn wrapped(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        match self.is_sphere {
            true if x.abs() > 180.0 => {
                [(x + 180.0).rem_euclid(360.0) - 180.0, y.clamp(-90.0, 90.0)]
            }
            true => [x, y.clamp(-90.0, 90.0)],
            false => [x, y],
        }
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

    pub fn place(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        self.panel.place([self.unwrapped(x), y])
    }
}
