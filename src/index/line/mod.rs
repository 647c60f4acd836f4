//! Sites on a line: their diagram ([`envelope`]), a table to look it up ([`table`]), and the sites in
//! order for rankings ([`sorted`]).

mod envelope;
mod sorted;
mod table;

pub(super) use self::envelope::Envelope;
pub(super) use self::sorted::{LineSite, Sorted};
use self::table::BucketTable;
pub(super) use self::table::LineOwners;
use crate::index::error::{Result, ensure_intact};
use crate::index::support::Interrupt;
use crate::index::tree::Tree;

/// Steps of the sweep that a diagram may take: random probabilities need at most 2 ln n a site.
const WORK_PER_SITE: usize = 128;
const LEAST_WORK: usize = 1 << 24;

#[derive(Debug)]
pub(crate) struct LineCells {
    table: BucketTable,
    pub sorted: Sorted,
}

impl LineCells {
    pub fn build(tree: &Tree, interrupted: Interrupt) -> Result<Self> {
        let sorted = Sorted::of(tree)?;
        let budget = LEAST_WORK.max(WORK_PER_SITE * sorted.xs.len());
        let envelope = Envelope::new(tree, &sorted, budget, interrupted)?;
        let stretches = LineOwners::new(envelope, interrupted)?;
        Ok(Self { table: BucketTable::new(stretches, sorted.range)?, sorted })
    }

    /// All of it that is saved.
    pub fn stretches(&self) -> &LineOwners {
        &self.table.stretches
    }

    pub fn restore(stretches: LineOwners, tree: &Tree) -> Result<Self> {
        ensure_intact(tree.axes == 1, "cells")?;
        stretches.validate(tree.counts.sites)?;
        let sorted = Sorted::of(tree)?;
        Ok(Self { table: BucketTable::new(stretches, sorted.range)?, sorted })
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
