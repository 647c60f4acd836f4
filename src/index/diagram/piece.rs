//! Convex pieces of the box, and the lines that cut them.

use super::seam::Bank;
use super::surface::Surface;
use super::vector::{self, Vector, dot};

/// The vertices whose dot product with `normal` is 0.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Line {
    pub normal: Vector,
    /// The dot product of a vertex one unit away.
    pub unit: f64,
}

/// Where a piece lies, to within the grain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    Negative,
    Positive,
    /// On both sides, and this far on the side where it reaches less far.
    Both(f64),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Corner {
    pub at: Vector,
    /// What the edge to the next corner runs along.
    pub bank: Bank,
}

/// A convex polygon, anticlockwise.
#[derive(Clone, Debug, Default)]
pub(super) struct Piece {
    pub corners: Vec<Corner>,
}

impl Piece {
    pub fn vertices(&self) -> impl Iterator<Item = Vector> + Clone {
        self.corners.iter().map(|corner| corner.at)
    }

    /// Each corner with the vertex that follows it.
    pub fn edges(&self) -> impl Iterator<Item = (Corner, Vector)> {
        self.corners.iter().copied().zip(self.vertices().skip(1).chain([self.corners[0].at]))
    }

    pub fn centre(&self) -> Vector {
        let sum = self.vertices().fold([0.0; 3], vector::plus);
        sum.map(|x| x / self.corners.len() as f64)
    }

    #[inline(always)]
    pub fn side(&self, line: &Line, grain: f64) -> Side {
        let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
        for corner in &self.corners {
            let height = dot(line.normal, corner.at);
            least = if height < least { height } else { least };
            most = if height > most { height } else { most };
        }
        let (reach, side) =
            if -least > most { (most, Side::Negative) } else { (-least, Side::Positive) };
        if reach > grain * line.unit { Side::Both(reach / line.unit) } else { side }
    }

    /// The line that halves the piece across its longest extent, unless it is too small to cut.
    pub fn halving(&self, surface: &impl Surface) -> Option<Line> {
        let farthest = |from: Vector| {
            let gap = |to: &Vector| vector::squared_gap(surface.embed(from), surface.embed(*to));
            self.vertices().max_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(from)
        };
        let a = farthest(self.centre());
        let b = farthest(a);
        let line = surface.across(vector::between(a, b, 0.5), a, b);
        matches!(self.side(&line, surface.grain()), Side::Both(_)).then_some(line)
    }

    /// Cuts along `line`, which must have the piece on [`Side::Both`], into the negative and the
    /// positive half. Their new edges get the two `banks`. `place` may move a new vertex along the
    /// bank of its edge by a fraction of the grain. Returns the ends of the negative half's new edge.
    pub fn cut(
        &self,
        line: &Line,
        grain: f64,
        banks: [Bank; 2],
        place: impl Fn(Bank, Vector) -> Vector,
        halves: &mut [Piece; 2],
    ) -> [Vector; 2] {
        let corners = &self.corners;
        let height = |i: usize| dot(line.normal, corners[i].at);
        let next = |i: usize| if i + 1 == corners.len() { 0 } else { i + 1 };
        let slack = grain * line.unit;
        let (mut lowest, mut highest) = ((0, height(0)), (0, height(0)));
        for (i, h) in (1..corners.len()).map(|i| (i, height(i))) {
            lowest = if h < lowest.1 { (i, h) } else { lowest };
            highest = if h > highest.1 { (i, h) } else { highest };
        }
        // Walks from an extreme corner to the line: to a corner on it, or else into an edge.
        let meet = |(mut i, mut h): (usize, f64)| loop {
            let (j, ahead) = (next(i), height(next(i)));
            if ahead.abs() <= slack {
                return (corners[j], j, next(j));
            }
            if (ahead < 0.0) != (h < 0.0) {
                let at = crossing(line, (corners[i].at, h), (corners[j].at, ahead));
                return (Corner { at: place(corners[i].bank, at), ..corners[i] }, j, j);
            }
            (i, h) = (j, ahead);
        };
        let meetings = [meet(lowest), meet(highest)];
        for (half, piece) in halves.iter_mut().enumerate() {
            let ((exit, end, _), (entry, _, mut i)) = (meetings[half], meetings[1 - half]);
            piece.corners.clear();
            piece.corners.push(entry);
            while i != end {
                piece.corners.push(corners[i]);
                i = next(i);
            }
            piece.corners.push(Corner { at: exit.at, bank: banks[half] });
        }
        [meetings[0].0.at, meetings[1].0.at]
    }
}

/// Where the edge between two vertices, with their heights, meets `line`.
fn crossing(line: &Line, (a, above): (Vector, f64), (b, below): (Vector, f64)) -> Vector {
    let mut at = vector::between(a, b, above / (above - below));
    // A line along an axis of the plane gives that coordinate without rounding.
    match line.normal {
        _ if a[2] != 1.0 || b[2] != 1.0 => {}
        [x, 0.0, offset] => at[0] = 0.0 - offset / x,
        [0.0, y, offset] => at[1] = 0.0 - offset / y,
        _ => {}
    }
    at
}
