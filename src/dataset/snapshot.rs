//! The sites of a dataset at one moment, indexed, with what is known about that moment.

use std::sync::atomic::{AtomicU64, Ordering};

use super::freshness::{Activity, Basis, Moment, Stamp};
use super::partitions::Partitions;
use crate::index::Graph;

#[derive(Clone)]
pub struct Snapshot {
    pub partitions: Partitions,
    /// `None` if the table could change without a new stamp.
    pub stamp: Option<Stamp>,
    /// The graph that the partitions are on.
    pub links: Option<StampedGraph>,
    /// Whether no rollback can undo it.
    pub is_committed: bool,
    /// How many rows are no sites. Only a scan counts them.
    pub skipped: Option<usize>,
    /// Shared by the snapshots that were patched from one another, and so share most of their memory.
    pub family: u64,
}

#[derive(Clone)]
pub struct StampedGraph {
    pub graph: Graph,
    pub stamp: Option<Stamp>,
}

impl Snapshot {
    pub fn new(partitions: Partitions, skipped: usize) -> Self {
        let (skipped, family) = (Some(skipped), unique_number());
        Self { partitions, stamp: None, links: None, is_committed: false, skipped, family }
    }

    /// The same, with its graph as that which the links have now.
    pub fn on(self, links: Option<StampedGraph>) -> Self {
        Self { links, ..self }
    }

    /// The same sites, as those that the table has `now`.
    pub fn at(self, now: &Moment, basis: Basis) -> Self {
        Self { stamp: now.stamp(basis), is_committed: now.activity == Activity::Reading, ..self }
    }
}

/// A number that this process has not had before.
pub fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
