//! A box in the plane. Its vertices are shifted and scaled, without rounding, to about the unit
//! square, so that the grain is a share of each side wherever the box lies.

use geo::Coord;

use super::bbox::Bbox;
use super::polygons::spacing;
use super::surface::{GRAIN, Sheet, Surface, divide};
use super::vector::Vector;

/// A long box starts as up to this many pieces, so that each gathers only the sites near it.
const MAX_PIECES: f64 = 256.0;

pub(super) struct Plane {
    spans: [[f64; 2]; 2],
    origin: [f64; 2],
    scale: [f64; 2],
    grain: f64,
}

impl Plane {
    pub fn new([west, south, east, north]: Bbox) -> Self {
        let spans = [[west, east], [south, north]];
        // Doubles within a factor of two of each other subtract exactly.
        let origin = spans.map(|[low, high]| match (0.5..=2.0).contains(&(high / low)) {
            true => low,
            false => 0.0,
        });
        let scale =
            [0, 1].map(|axis| spacing(&spans[axis].map(|x| x - origin[axis])) * 2f64.powi(53));
        let coarseness = |axis: usize| spacing(&spans[axis]) / scale[axis];
        Self { spans, origin, scale, grain: GRAIN.max(coarseness(0)).max(coarseness(1)) }
    }
}

impl Surface for Plane {
    const REFINEMENTS: u8 = 0;

    fn sides(&self) -> [Vec<f64>; 2] {
        self.spans.map(Vec::from)
    }

    fn sheets(&self) -> Vec<Sheet> {
        let lengths = self.spans.map(|[low, high]| high - low);
        let [xs, ys] = [0, 1].map(|axis| {
            let [low, high] = self.spans[axis].map(|x| (x - self.origin[axis]) / self.scale[axis]);
            let parts = (lengths[axis] / lengths[1 - axis] / 2.0).clamp(1.0, MAX_PIECES);
            divide(low, high, parts.floor()).collect::<Vec<_>>()
        });
        vec![xs.iter().map(|&x| ys.iter().map(|&y| [x, y, 1.0]).collect()).collect()]
    }

    #[inline(always)]
    fn grain(&self) -> f64 {
        self.grain
    }

    #[inline(always)]
    fn embed(&self, [x, y, _]: Vector) -> Vector {
        [self.origin[0] + x * self.scale[0], self.origin[1] + y * self.scale[1], 0.0]
    }

    #[inline(always)]
    fn bisector(&self, a: Vector, b: Vector) -> Vector {
        let way = [b[0] - a[0], b[1] - a[1]];
        let sum = |axis: usize| (a[axis] - self.origin[axis]) + (b[axis] - self.origin[axis]);
        let offset = -0.5 * (way[0] * sum(0) + way[1] * sum(1));
        [way[0] * self.scale[0], way[1] * self.scale[1], offset]
    }

    #[inline(always)]
    fn up(&self, _: Vector) -> Vector {
        [0.0, 0.0, 1.0]
    }

    fn may_skip(&self, _: Vector, _: Vector, _: Vector) -> bool {
        true
    }

    fn draw(&self, path: &[Vector], _: u8, coordinates: &mut Vec<Coord>) {
        coordinates.extend(path.iter().map(|&vertex| {
            let [x, y, _] = self.embed(vertex);
            let [[west, east], [south, north]] = self.spans;
            Coord { x: x.clamp(west, east), y: y.clamp(south, north) }
        }));
    }
}
