//! Sites on a line: their diagram ([`envelope`]), a table to look it up ([`table`]), and the sites in
//! order for rankings ([`sorted`]).

mod buckets;
mod envelope;
mod sorted;
mod table;

use self::envelope::{Envelope, Halted};
pub(super) use self::sorted::LineSite;
use self::sorted::Sorted;
pub(super) use self::table::Stretches;
use self::table::Table;
use super::error::{Error, Result, ensure_intact};
use super::id::Id;
use super::parallel::Interrupt;
use super::tree::Tree;
use super::{Index, Space};

/// Steps of the sweep that a diagram may take: random probabilities need at most 2 ln n a site.
const WORK_PER_SITE: usize = 128;
const LEAST_WORK: usize = 1 << 24;

#[derive(Debug)]
pub(super) struct Line {
    table: Table,
    pub sorted: Sorted,
}

impl Line {
    /// The diagram, or `None` if it passes its budget.
    pub fn build(index: &Index, interrupted: Interrupt) -> Result<Option<Self>> {
        let sorted = Sorted::of(&index.tree);
        let budget = LEAST_WORK.max(WORK_PER_SITE * sorted.xs.len());
        let allowed = &|work| work <= budget && !interrupted();
        match Envelope::new(index, &sorted, allowed)
            .and_then(|cells| Stretches::new(cells, allowed))
        {
            Ok(stretches) => Ok(Some(Self { table: Table::new(stretches, sorted.range), sorted })),
            Err(Halted) if interrupted() => Err(Error::Interrupted),
            Err(Halted) => Ok(None),
        }
    }

    /// All of it that is saved.
    pub fn stretches(&self) -> &Stretches {
        &self.table.stretches
    }

    pub fn restore(stretches: Stretches, tree: &Tree) -> Result<Self> {
        ensure_intact(tree.axes() == 1, "cells")?;
        stretches.validate(tree.census().sites)?;
        let sorted = Sorted::of(tree);
        Ok(Self { table: Table::new(stretches, sorted.range), sorted })
    }

    pub fn cell_count(&self) -> usize {
        self.table.stretches.cells
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes() + self.sorted.bytes()
    }

    /// The number of the LNN at `x`, or `NONE` if it is invalid or the cells cannot tell.
    #[inline(always)]
    pub fn owner(&self, x: f64) -> u32 {
        self.table.owner(x)
    }
}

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

/// The cells of [`Index::intervals`], left to right, computed as they are read.
pub struct Intervals {
    index: Index,
    envelope: Envelope,
    upcoming: Option<(f64, u32)>,
}

impl Intervals {
    /// The next cell. It borrows its id from this stream, which is why this is no `Iterator`.
    pub fn next_interval(&mut self, interrupted: Interrupt) -> Result<Option<Interval<'_>>> {
        let Some((lo, owner)) = self.upcoming else { return Ok(None) };
        self.upcoming =
            self.envelope.next_cell(&|_| !interrupted()).map_err(|_| Error::Interrupted)?;
        let hi = self.upcoming.map_or(f64::INFINITY, |(start, _)| start);
        Ok(Some(Interval { id: self.index.ids.id(owner), lo, hi }))
    }
}

impl Index {
    /// The most likely Voronoi diagram of sites on a line. It is streamed, so it needs no budget.
    pub fn intervals(&self, interrupted: Interrupt) -> Result<Intervals> {
        if self.space != Space::Euclidean(1) {
            let dimensions = self.space.dimensions();
            return Err(Error::Unsupported {
                operation: "a diagram of intervals",
                needs: "a line",
                dimensions,
            });
        }
        let allowed = &|_| !interrupted();
        let start = || {
            let mut envelope = Envelope::new(self, &Sorted::of(&self.tree), allowed)?;
            Ok(Intervals { upcoming: envelope.next_cell(allowed)?, envelope, index: self.clone() })
        };
        start().map_err(|Halted| Error::Interrupted)
    }
}
