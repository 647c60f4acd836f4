//! Convex pieces of the box, and the lines that cut them.

use super::surface::Surface;
use super::vector::{self, Vector, cross, dot, minus};

/// The vertices whose dot product with this vector is 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line(pub Vector);

impl Line {
    /// Scales `normal` so that a height is about a distance. A power of two does it without rounding.
    #[inline(always)]
    pub fn new(normal: Vector) -> Self {
        const EXPONENT: u64 = 0x7ff << 52;
        let inverse = (0x7fe << 52) - (vector::size(normal).to_bits() & EXPONENT);
        Self(vector::times(normal, f64::from_bits(inverse)))
    }

    #[inline(always)]
    pub fn height(self, vertex: Vector) -> f64 {
        dot(self.0, vertex)
    }
}

/// The left or the right of a cut.
#[derive(Clone, Copy, Debug)]
pub(super) struct CutSide(u32);

impl CutSide {
    pub fn both(cut: usize) -> [CutSide; 2] {
        [CutSide(2 * cut as u32), CutSide(2 * cut as u32 + 1)]
    }

    pub fn cut(self) -> usize {
        self.0 as usize / 2
    }

    pub fn side(self) -> usize {
        self.0 as usize % 2
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Corner {
    pub at: Vector,
    /// What the edge to the next corner runs along.
    pub cut_side: CutSide,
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

    /// How far the piece reaches from `line`, on the side where it reaches less far. A line cuts a
    /// piece if that is more than the grain.
    pub fn reach(&self, line: Line) -> f64 {
        let heights = self.vertices().map(|vertex| line.height(vertex));
        heights.clone().fold(0.0, f64::max).min(-heights.fold(0.0, f64::min))
    }

    /// A rectangle around the piece, along its longest edge: the centre, and from there to two sides.
    pub fn rectangle(&self, surface: &impl Surface) -> (Vector, [Vector; 2]) {
        let up = surface.up(self.corners[0].at);
        let flat = |vertex: Vector| vector::times(vertex, dot(vertex, up).recip());
        let edges = self.edges().map(|(corner, end)| minus(flat(end), flat(corner.at)));
        let longest = edges.reduce(|a, b| if dot(a, a) >= dot(b, b) { a } else { b });
        let along = vector::unit(longest.expect("a piece has edges"));
        let origin = flat(self.corners[0].at);
        let mut centre = origin;
        let axes = [along, cross(up, along)].map(|axis| {
            let offsets = self.vertices().map(|vertex| dot(minus(flat(vertex), origin), axis));
            let (low, high) = offsets.fold((0.0, 0.0), |(low, high), x| (x.min(low), x.max(high)));
            centre = vector::plus(centre, vector::times(axis, 0.5 * (low + high)));
            vector::times(axis, 0.5 * (high - low))
        });
        (centre, axes)
    }

    /// The line that halves the piece's rectangle across its length, unless the piece is too small.
    pub fn halving(&self, surface: &impl Surface) -> Option<Line> {
        let (centre, [along, across]) = self.rectangle(surface);
        let length = |axis: Vector| {
            vector::squared_gap(surface.embed(centre), surface.embed(vector::plus(centre, axis)))
        };
        let axes = if length(along) >= length(across) { [across, along] } else { [along, across] };
        let lines = axes.into_iter().map(|axis| Line::new(cross(centre, axis)));
        lines.into_iter().find(|&line| self.reach(line) > surface.grain())
    }

    /// Cuts along `line`, which must cut the piece, into the negative and the
    /// positive half. Their new edges get the two `cut_sides`. `place` may move a new vertex along the
    /// side of its edge by a fraction of the grain. Returns the ends of the negative half's new edge.
    pub fn cut(
        &self,
        line: Line,
        grain: f64,
        cut_sides: [CutSide; 2],
        place: impl Fn(CutSide, Vector) -> Vector,
        halves: &mut [Piece; 2],
    ) -> [Vector; 2] {
        let corners = &self.corners;
        let height = |i: usize| line.height(corners[i].at);
        let next = |i: usize| if i + 1 == corners.len() { 0 } else { i + 1 };
        let (mut lowest, mut highest) = ((0, height(0)), (0, height(0)));
        for (i, h) in (1..corners.len()).map(|i| (i, height(i))) {
            lowest = if h < lowest.1 { (i, h) } else { lowest };
            highest = if h > highest.1 { (i, h) } else { highest };
        }
        // Walks from an extreme corner up to the first that is clearly across the line. The cut ends
        // at the corner before that one if it is on the line, and else in the edge between them.
        let meet = |(mut i, mut h): (usize, f64)| {
            let onward = -h.signum();
            while height(next(i)) * onward <= grain {
                (i, h) = (next(i), height(next(i)));
            }
            let j = next(i);
            if h.abs() <= grain {
                return (corners[i], i, j);
            }
            let at = crossing(line, (corners[i].at, h), (corners[j].at, height(j)));
            (Corner { at: place(corners[i].cut_side, at), ..corners[i] }, j, j)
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
            piece.corners.push(Corner { at: exit.at, cut_side: cut_sides[half] });
        }
        [meetings[0].0.at, meetings[1].0.at]
    }
}

/// Where the edge between two vertices, with their heights, meets `line`.
fn crossing(line: Line, (a, above): (Vector, f64), (b, below): (Vector, f64)) -> Vector {
    let mut at = vector::between(a, b, above / (above - below));
    // A line along an axis of the plane gives that coordinate without rounding.
    match line.0 {
        _ if a[2] != 1.0 || b[2] != 1.0 => {}
        [x, 0.0, offset] => at[0] = 0.0 - offset / x,
        [0.0, y, offset] => at[1] = 0.0 - offset / y,
        _ => {}
    }
    at
}
