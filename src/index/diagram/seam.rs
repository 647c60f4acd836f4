//! Merging pieces by owner.
//!
//! Every cut is a *seam*, and each finished piece leaves its owner on the stretches of seam that it
//! lies along. Walking the two banks of a seam together gives the *borders*, where the owners differ.
//! No geometric search is involved, so each owner's borders close into rings whatever the rounding.

use super::piece::Piece;
use super::vector::{self, Vector};

/// The number of a site, or one of [`OUTSIDE`].
pub(super) type Owner = u32;

/// The owners beyond the south, east, north and west of the box.
pub(super) const OUTSIDE: [Owner; 4] = [u32::MAX - 3, u32::MAX - 2, u32::MAX - 1, u32::MAX];

#[derive(Clone, Copy, Debug)]
pub(super) struct Border {
    pub ends: [Vector; 2],
    /// On the left and on the right.
    pub owners: [Owner; 2],
}

/// The left or the right of a seam.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bank(u32);

impl Bank {
    pub fn both(seam: usize) -> [Bank; 2] {
        [Bank(2 * seam as u32), Bank(2 * seam as u32 + 1)]
    }

    pub fn seam(self) -> usize {
        self.0 as usize / 2
    }

    pub fn side(self) -> usize {
        self.0 as usize % 2
    }
}

/// A part of a bank with one owner. It ends where the next starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    start: Vector,
    owner: Owner,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Seam {
    pub ends: [Vector; 2],
    /// A coordinate that changes much along the seam, and its direction.
    course: (usize, f64),
    pub banks: [Vec<Stretch>; 2],
}

impl Seam {
    pub fn new(ends: [Vector; 2]) -> Self {
        let mut seam = Self::default();
        seam.reopen(ends);
        seam
    }

    /// Makes this a new seam, and keeps its buffers.
    pub fn reopen(&mut self, ends: [Vector; 2]) {
        let way = vector::minus(ends[1], ends[0]);
        let longer = |a: usize, b: usize| if way[a].abs() >= way[b].abs() { a } else { b };
        let axis = longer(longer(0, 1), 2);
        (self.ends, self.course) = (ends, (axis, way[axis].signum()));
        self.banks.iter_mut().for_each(Vec::clear);
    }

    /// Gives a whole bank to `owner`.
    pub fn assign(&mut self, side: usize, owner: Owner) {
        self.banks[side].push(Stretch { start: self.ends[0], owner });
    }

    /// Puts a bank in order, once all its pieces are finished.
    pub fn close(&mut self, side: usize) {
        let (axis, direction) = self.course;
        self.banks[side].sort_unstable_by(|a, b| {
            (a.start[axis] * direction).total_cmp(&(b.start[axis] * direction))
        });
    }

    /// The vertex of the closed left bank that is `at` but for rounding, or else `at`. This makes
    /// one vertex of the two that a bisector would get on crossing the seam.
    #[inline]
    pub fn weld(&self, at: Vector, grain: f64) -> Vector {
        let ((axis, direction), reach) = (self.course, grain / 4.0);
        let before = |stretch: &Stretch| (stretch.start[axis] - at[axis]) * direction < -reach;
        match self.banks[0].get(self.banks[0].partition_point(before)) {
            Some(stretch) if vector::squared_gap(stretch.start, at) <= reach * reach => {
                stretch.start
            }
            _ => at,
        }
    }

    /// Appends the borders between the two closed banks.
    pub fn zip(&self, borders: &mut Vec<Border>) {
        let ((axis, direction), [left, right]) = (self.course, &self.banks);
        let along = |bank: &[Stretch], i: usize| {
            bank.get(i).map_or(f64::INFINITY, |stretch| stretch.start[axis] * direction)
        };
        let mut emit = |ends: [Vector; 2], owners: [Owner; 2]| {
            if owners[0] != owners[1] && vector::key(ends[0]) != vector::key(ends[1]) {
                borders.push(Border { ends, owners });
            }
        };
        let (mut start, mut owners) = (self.ends[0], [left[0].owner, right[0].owner]);
        let mut next = [1, 1];
        while next != [left.len(), right.len()] {
            let side = usize::from(along(right, next[1]) < along(left, next[0]));
            let stretch = self.banks[side][next[side]];
            next[side] += 1;
            if stretch.owner != owners[side] {
                emit([start, stretch.start], owners);
                (start, owners[side]) = (stretch.start, stretch.owner);
            }
        }
        emit([start, self.ends[1]], owners);
    }
}

/// Leaves `owner` along every edge of `piece`.
pub(super) fn award(piece: &Piece, owner: Owner, seams: &mut [Seam]) {
    for (corner, end) in piece.edges() {
        let side = corner.bank.side();
        let start = [corner.at, end][side];
        seams[corner.bank.seam()].banks[side].push(Stretch { start, owner });
    }
}
