//! The index of one partition, which gains cells once enough queries have come to pay for them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crate::index::support::threads;
use crate::index::{Index, Strategy};

/// Building cells takes about as long as they save on this many queries for each site.
const QUERIES_PER_SITE: usize = 4;
const FEWEST_QUERIES: usize = 4096;

pub struct Partition {
    first: Index,
    with_cells: OnceLock<Index>,
    queries: AtomicUsize,
}

impl Partition {
    pub fn new(index: Index) -> Arc<Self> {
        Arc::new(Self { first: index, with_cells: OnceLock::new(), queries: AtomicUsize::new(0) })
    }

    /// The best index so far.
    #[inline]
    pub fn index(&self) -> &Index {
        self.index_as_of(true)
    }

    /// The index that was best when [`has_gained_cells`](Self::has_gained_cells) gave this answer.
    #[inline]
    pub fn index_as_of(&self, had_gained_cells: bool) -> &Index {
        if had_gained_cells { self.with_cells.get().unwrap_or(&self.first) } else { &self.first }
    }

    #[inline]
    pub fn has_gained_cells(&self) -> bool {
        self.with_cells.get().is_some()
    }

    /// Counts queries that cells would speed up. Those that tip the balance start a thread to build
    /// them, and do not wait for it.
    pub fn count_queries(self: &Arc<Self>, count: usize) {
        let price = FEWEST_QUERIES + QUERIES_PER_SITE * self.first.len();
        let before = self.queries.fetch_add(count, Ordering::Relaxed);
        if before >= price || before + count < price {
            return;
        }
        let (partition, index) = (Arc::downgrade(self), self.first.clone());
        let has_started = threads::in_background(move || {
            let built = index.with_cells(Strategy::Auto, &|| partition.strong_count() == 0);
            match (partition.upgrade(), built) {
                (Some(partition), Ok(built)) => drop(partition.with_cells.set(built)),
                (Some(partition), Err(_)) => partition.queries.store(0, Ordering::Relaxed),
                (None, _) => {}
            }
        });
        if !has_started {
            self.queries.store(price - FEWEST_QUERIES, Ordering::Relaxed);
        }
    }

    #[inline]
    pub fn wants_cells(&self, strategy: Strategy) -> bool {
        strategy != Strategy::Pareto && self.first.cell_count() == 0 && !self.has_gained_cells()
    }
}
