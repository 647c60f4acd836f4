//! The sites of a dataset at one moment, indexed, with what is known about that moment.

use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::partitions::Partitions;
use crate::store::log::Version;

/// One file under one schema, or else one binding's own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Lineage {
    /// A hash of the file's identity, its committed schema and the dataset's catalogue row.
    Public(u128),
    Private(u64),
}

/// A state of the table: equal stamps mean equal sites.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub lineage: Lineage,
    pub version: Version,
}

#[derive(Clone)]
pub struct Snapshot {
    pub partitions: Partitions,
    /// `None` if the table could change without a new stamp.
    pub stamp: Option<Stamp>,
    /// How many rows are no sites. Only a scan counts them.
    pub skipped: Option<usize>,
    /// Shared by the snapshots that were patched from one another, and so share most of their memory.
    pub family: u64,
}

impl Snapshot {
    pub fn new(partitions: Partitions, skipped: usize) -> Self {
        Self { partitions, stamp: None, skipped: Some(skipped), family: unique_number() }
    }
}

/// A number that this process has not had before.
pub fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
