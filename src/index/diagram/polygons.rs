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

type LatticePoint = IntPoint<i64>;
type Contour = Vec<LatticePoint>;

/// The share of the box that a region may gain by crossing itself before it counts as folded.
const FOLD: f64 = 1e-13;

/// The gap between doubles of the magnitude of the greater of `values`.
pub(super) fn spacing(values: &[f64]) -> f64 {
    let greatest = values.iter().fold(0.0, |greatest, value| value.abs().max(greatest));
    greatest.next_up() - greatest
}

/// One axis of the lattice.
struct LatticeAxis {
    step: f64,
    /// The start and end of each span of the box: the nearest mark inside it, and its own value.
    sides: Vec<(i64, f64)>,
}

impl LatticeAxis {
    fn new(sides: &[f64]) -> Self {
        let step = spacing(sides);
        let inward = [f64::ceil, f64::floor].into_iter().cycle();
        let marks =
            sides.iter().zip(inward).map(|(&side, round)| (round(side / step) as i64, side));
        Self { step, sides: marks.collect() }
    }

    fn mark(&self, value: f64) -> i64 {
        let span = self.sides.chunks(2).find(|span| value <= span[1].1);
        let span = span.unwrap_or(&self.sides[self.sides.len() - 2..]);
        ((value / self.step).round_ties_even() as i64).min(span[1].0).max(span[0].0)
    }

    fn value(&self, mark: i64) -> f64 {
        mark as f64 * self.step
    }

    /// The side of the box that `mark` stands for, if that lies between marks.
    fn side_between(&self, mark: i64) -> Option<f64> {
        self.sides
            .iter()
            .find(|side| side.0 == mark && side.1 != self.value(mark))
            .map(|side| side.1)
    }

    fn length(&self) -> f64 {
        self.sides.chunks(2).map(|pair| (pair[1].0 - pair[0].0) as f64).sum()
    }
}

pub(super) struct Assembler {
    axes: [LatticeAxis; 2],
    overlay: Overlay<i64>,
    contours: Vec<Contour>,
}

impl Assembler {
    /// `sides` holds the start and end of each span of the box, for each axis.
    pub fn new(sides: &[Vec<f64>; 2]) -> Self {
        // A vertex in the middle of an edge is a corner of a neighbour.
        let options = IntOverlayOptions { ogc: true, ..IntOverlayOptions::keep_all_points() };
        Self {
            axes: [LatticeAxis::new(&sides[0]), LatticeAxis::new(&sides[1])],
            overlay: Overlay::new_custom(
                64,
                options,
                Solver { multithreading: None, ..Solver::AUTO },
            ),
            contours: Vec::new(),
        }
    }

    pub fn add(&mut self, ring: &[Coord]) {
        let [x, y] = &self.axes;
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
        let [x, y] = &self.axes;
        let to_sides = self.may_reach_sides(&shapes);
        let value = |axis: &LatticeAxis, mark: i64| {
            axis.side_between(mark).filter(|_| to_sides).unwrap_or(axis.value(mark))
        };
        let ring = |contour: &Contour| {
            let closed = contour.iter().chain(contour.first());
            LineString(closed.map(|at| Coord { x: value(x, at.x), y: value(y, at.y) }).collect())
        };
        let polygon = |shape: &Vec<Contour>| {
            Polygon::new(ring(&shape[0]), shape[1..].iter().map(ring).collect())
        };
        let folded = (gain as f64).abs() > 2.0 * FOLD * x.length() * y.length();
        (shapes.iter().map(polygon).collect(), folded)
    }

    /// Whether the vertices at the box's sides can move out, by less than a step, to lie exactly on
    /// them. They cannot if an edge that would turn all but touches another vertex.
    fn may_reach_sides(&self, shapes: &[Vec<Contour>]) -> bool {
        let [x, y] = &self.axes;
        let sides = |at: LatticePoint| [x.side_between(at.x), y.side_between(at.y)];
        let contours = shapes.iter().flatten();
        let edges = contours.clone().flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
        edges.filter(|&(&a, &b)| sides(a) != sides(b)).all(|(&a, &b)| {
            let margin = 2 * i128::from((a.x - b.x).abs() + (a.y - b.y).abs());
            let beside = |at: i64, a: i64, b: i64| (a.min(b) - 1..=a.max(b) + 1).contains(&at);
            let near = |at: LatticePoint| {
                beside(at.x, a.x, b.x) && beside(at.y, a.y, b.y) && turn(a, b, at).abs() <= margin
            };
            contours.clone().flatten().all(|&at| at == a || at == b || !near(at))
        })
    }
}

/// Twice the signed area of a triangle.
fn turn(a: LatticePoint, b: LatticePoint, c: LatticePoint) -> i128 {
    i128::from(b.x - a.x) * i128::from(c.y - a.y) - i128::from(b.y - a.y) * i128::from(c.x - a.x)
}

fn twice_area(contour: &Contour) -> i128 {
    contour.windows(2).map(|edge| turn(contour[0], edge[0], edge[1])).sum()
}
