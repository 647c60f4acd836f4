//! The diagram of a line, as a stream.

use std::fmt;
use std::sync::Arc;

use crate::index::error::{Error, Result};
use crate::index::line::{Envelope, Sorted};
use crate::index::sites::{Id, OwnedId, Space};
use crate::index::support::Interrupt;
use crate::index::tree::Tree;

/// A cell of the diagram on a line: a maximal open interval with one LNN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval<'a> {
    /// The LNN throughout the interval.
    pub id: Id<'a>,
    /// The left end; minus infinity for the first cell.
    pub lo: f64,
    /// The right end; infinity for the last cell.
    pub hi: f64,
}

/// An [`Interval`] that owns its id, as iterating over [`Intervals`] gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnedInterval {
    /// The LNN throughout the interval.
    pub id: OwnedId,
    /// The left end; minus infinity for the first cell.
    pub lo: f64,
    /// The right end; infinity for the last cell.
    pub hi: f64,
}

/// The cells of [`Index::intervals`](crate::Index::intervals), left to right, computed as they are read.
pub struct Intervals {
    tree: Arc<Tree>,
    envelope: Envelope,
    upcoming: Option<(f64, u32)>,
}

impl Intervals {
    pub(super) fn new(tree: Arc<Tree>, interrupted: Interrupt) -> Result<Self> {
        if tree.space != Space::Euclidean(1) {
            let (operation, needs) = ("a diagram of intervals", "a line");
            return Err(Error::Unsupported {
                operation,
                needs,
                dimensions: tree.space.dimensions(),
            });
        }
        let mut envelope = Envelope::new(&tree, &Sorted::of(&tree)?, usize::MAX, interrupted)?;
        Ok(Self { upcoming: envelope.next_cell(interrupted)?, envelope, tree })
    }

    /// The next cell, with its id borrowed from this stream.
    pub fn next_interval(&mut self, interrupted: Interrupt) -> Result<Option<Interval<'_>>> {
        let Some((lo, owner)) = self.upcoming else { return Ok(None) };
        self.upcoming = self.envelope.next_cell(interrupted)?;
        let hi = self.upcoming.map_or(f64::INFINITY, |(start, _)| start);
        Ok(Some(Interval { id: self.tree.ids.id(owner), lo, hi }))
    }
}

/// It panics without memory, where [`next_interval`](Intervals::next_interval) gives an error.
impl Iterator for Intervals {
    type Item = OwnedInterval;

    fn next(&mut self) -> Option<OwnedInterval> {
        let next = self.next_interval(&|| false).expect("there is memory for the sweep");
        next.map(|Interval { id, lo, hi }| OwnedInterval { id: id.into(), lo, hi })
    }
}

impl fmt::Debug for Intervals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let next_lo = self.upcoming.map(|(lo, _)| lo);
        f.debug_struct("Intervals").field("next_lo", &next_lo).finish_non_exhaustive()
    }
}
