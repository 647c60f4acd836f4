//! Merging pieces by owner.
//!
//! Each finished piece leaves its owner on the segments of the cuts that it lies along.
//! Walking the two sides of a cut together gives the *borders*, where the owners differ.
//! No geometric search is involved, so each owner's borders close into rings whatever the rounding.

use super::piece::Piece;
use super::vector::{self, Vector};
use crate::index::error::Result;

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

/// A part of a side with one owner. It ends where the next starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct OwnedPart {
    start: Vector,
    owner: Owner,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cut {
    pub ends: [Vector; 2],
    /// A coordinate that changes much along the cut, and its direction.
    course: (usize, f64),
    pub cut_sides: [Vec<OwnedPart>; 2],
}

impl Cut {
    pub fn new(ends: [Vector; 2]) -> Self {
        let mut cut = Self::default();
        cut.reopen(ends);
        cut
    }

    /// Makes this a new cut, and keeps its buffers.
    pub fn reopen(&mut self, ends: [Vector; 2]) {
        let way = vector::minus(ends[1], ends[0]);
        let longer = |a: usize, b: usize| if way[a].abs() >= way[b].abs() { a } else { b };
        let axis = longer(longer(0, 1), 2);
        (self.ends, self.course) = (ends, (axis, way[axis].signum()));
        self.cut_sides.iter_mut().for_each(Vec::clear);
    }

    /// Gives a whole side to `owner`.
    pub fn assign(&mut self, side: usize, owner: Owner) {
        self.cut_sides[side].push(OwnedPart { start: self.ends[0], owner });
    }

    /// Puts a side in order, once all its pieces are finished.
    pub fn close(&mut self, side: usize) {
        let (axis, direction) = self.course;
        self.cut_sides[side].sort_unstable_by(|a, b| {
            (a.start[axis] * direction).total_cmp(&(b.start[axis] * direction))
        });
    }

    /// The vertex of the closed left side that is `at` but for rounding, or else `at`. This makes
    /// one vertex of the two that a bisector would get on crossing the cut.
    #[inline]
    pub fn weld(&self, at: Vector, grain: f64) -> Vector {
        let ((axis, direction), reach) = (self.course, grain / 4.0);
        let before = |segment: &OwnedPart| (segment.start[axis] - at[axis]) * direction < -reach;
        match self.cut_sides[0].get(self.cut_sides[0].partition_point(before)) {
            Some(segment) if vector::squared_gap(segment.start, at) <= reach * reach => {
                segment.start
            }
            _ => at,
        }
    }

    /// Appends the borders between the two closed sides.
    pub fn zip(&self, borders: &mut Vec<Border>) -> Result<()> {
        let ((axis, direction), [left, right]) = (self.course, &self.cut_sides);
        borders.try_reserve(left.len() + right.len())?;
        let along = |cut_side: &[OwnedPart], i: usize| {
            cut_side.get(i).map_or(f64::INFINITY, |segment| segment.start[axis] * direction)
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
            let segment = self.cut_sides[side][next[side]];
            next[side] += 1;
            if segment.owner != owners[side] {
                emit([start, segment.start], owners);
                (start, owners[side]) = (segment.start, segment.owner);
            }
        }
        emit([start, self.ends[1]], owners);
        Ok(())
    }
}

/// Leaves `owner` along every edge of `piece`.
pub(super) fn award(piece: &Piece, owner: Owner, cuts: &mut [Cut]) {
    for (corner, end) in piece.edges() {
        let side = corner.cut_side.side();
        let start = [corner.at, end][side];
        cuts[corner.cut_side.cut()].cut_sides[side].push(OwnedPart { start, owner });
    }
}
