//! From rings to valid polygons.
//!
//! Rounding can make rings touch or cross, so they go through the overlay engine behind geo's boolean
//! operations, which also sorts out holes. geo itself would round to 32-bit integers. Here the
//! integers have 64 bits, on the finest lattice whose every point in the box is a pair of doubles,
//! so what the engine proves valid stays valid in the output.

use geo::{Coord, LineString, MultiPolygon, Polygon};
use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay::{IntOverlayOptions, Overlay};
use i_overlay::core::solver::Solver;
use i_overlay::i_float::int::point::IntPoint;

type Contour = Vec<IntPoint<i64>>;

/// The share of the box that a region may gain by crossing itself before it counts as folded.
const FOLD: f64 = 1e-13;

/// The gap between doubles of the magnitude of the greater of `values`.
pub(super) fn spacing(values: &[f64]) -> f64 {
    let greatest = values.iter().fold(0.0, |greatest, value| value.abs().max(greatest));
    greatest.next_up() - greatest
}

/// One axis of the lattice.
struct Ruler {
    step: f64,
    /// The box's sides keep their own values, which may lie between steps.
    sides: Vec<(i64, f64)>,
}

impl Ruler {
    fn new(sides: &[f64]) -> Self {
        let mut ruler = Self { step: spacing(sides), sides: Vec::new() };
        ruler.sides = sides.iter().map(|&side| (ruler.mark(side), side)).collect();
        ruler
    }

    fn mark(&self, value: f64) -> i64 {
        (value / self.step).round_ties_even() as i64
    }

    fn value(&self, mark: i64) -> f64 {
        self.sides.iter().find(|side| side.0 == mark).map_or(mark as f64 * self.step, |side| side.1)
    }

    fn length(&self) -> f64 {
        self.sides.chunks(2).map(|pair| (pair[1].0 - pair[0].0) as f64).sum()
    }
}

pub(super) struct Assembler {
    rulers: [Ruler; 2],
    overlay: Overlay<i64>,
    contours: Vec<Contour>,
}

impl Assembler {
    /// `sides` holds the start and end of each span of the box, for each axis.
    pub fn new(sides: &[Vec<f64>; 2]) -> Self {
        // A vertex in the middle of an edge is a corner of a neighbour.
        let options = IntOverlayOptions { ogc: true, ..IntOverlayOptions::keep_all_points() };
        Self {
            rulers: [Ruler::new(&sides[0]), Ruler::new(&sides[1])],
            overlay: Overlay::new_custom(
                64,
                options,
                Solver { multithreading: None, ..Solver::AUTO },
            ),
            contours: Vec::new(),
        }
    }

    pub fn add(&mut self, ring: &[Coord]) {
        let [x, y] = &self.rulers;
        let mut contour: Contour =
            ring.iter().map(|at| IntPoint::new(x.mark(at.x), y.mark(at.y))).collect();
        contour.dedup();
        if contour.first() == contour.last() {
            contour.pop();
        }
        if contour.len() >= 3 {
            self.contours.push(contour);
        }
    }

    /// The polygons of the rings added since the last call, and whether the rings were folded.
    pub fn assemble(&mut self) -> (MultiPolygon, bool) {
        let contours = std::mem::take(&mut self.contours);
        let (shapes, gain) = match self.overlay.simplify_shape(&contours, FillRule::Positive) {
            None => (vec![contours], 0),
            Some(shapes) => {
                let after: i128 = shapes.iter().flatten().map(twice_area).sum();
                (shapes, after - contours.iter().map(twice_area).sum::<i128>())
            }
        };
        let [x, y] = &self.rulers;
        let ring = |contour: &Contour| {
            let closed = contour.iter().chain(contour.first());
            LineString(closed.map(|at| Coord { x: x.value(at.x), y: y.value(at.y) }).collect())
        };
        let polygon = |shape: &Vec<Contour>| {
            Polygon::new(ring(&shape[0]), shape[1..].iter().map(ring).collect())
        };
        let folded = (gain as f64).abs() > 2.0 * FOLD * x.length() * y.length();
        (shapes.iter().map(polygon).collect(), folded)
    }
}

fn twice_area(contour: &Contour) -> i128 {
    let from_first = |at: IntPoint<i64>| [at.x - contour[0].x, at.y - contour[0].y].map(i128::from);
    let triangle = |edge: &[IntPoint<i64>]| {
        let (a, b) = (from_first(edge[0]), from_first(edge[1]));
        a[0] * b[1] - a[1] * b[0]
    };
    contour.windows(2).map(triangle).sum()
}
