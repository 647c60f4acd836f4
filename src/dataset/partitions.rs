//! An index for each partition, in a map that is cheap to copy and change.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rpds::HashTrieMapSync;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::Result;
use crate::index::{Graph, Index, Sites, Space, Strategy};
use crate::store::reader::PartitionKey;

/// Building cells takes about as long as they save on this many queries for each site.
const QUERIES_PER_SITE: usize = 4;
const FEWEST_QUERIES: usize = 4096;

/// The index of one partition, which gains cells once enough queries have come to pay for them.
pub struct Partition {
    first: Index,
    with_cells: OnceLock<Index>,
    queries: AtomicUsize,
}

impl Partition {
    fn new(index: Index) -> Arc<Self> {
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

    /// Counts a query that cells would speed up. The one that tips the balance builds them.
    #[inline]
    pub fn count_queries(
        &self,
        count: usize,
        build: impl FnOnce(&Index) -> Result<Index>,
    ) -> Result<()> {
        let price = FEWEST_QUERIES + QUERIES_PER_SITE * self.first.len();
        let before = self.queries.fetch_add(count, Ordering::Relaxed);
        if before < price && before + count >= price {
            let built =
                build(&self.first).inspect_err(|_| self.queries.store(0, Ordering::Relaxed));
            let _ = self.with_cells.set(built?);
        }
        Ok(())
    }

    #[inline]
    pub fn wants_cells(&self, strategy: Strategy) -> bool {
        strategy != Strategy::Pareto && self.first.cell_count() == 0 && !self.has_gained_cells()
    }
}

/// The partitions that have sites.
#[derive(Clone)]
pub struct Partitions {
    map: HashTrieMapSync<PartitionKey, Arc<Partition>>,
    /// What every other partition is.
    empty: Arc<Partition>,
    sites: usize,
    fingerprint: u128,
}

impl Partitions {
    pub fn new(space: Space, graph: Option<&Graph>) -> Result<Self> {
        let empty = Index::without_cells(Sites::new(space)?)?;
        let empty =
            Partition::new(graph.into_iter().fold(empty, |index, graph| index.on(graph, None)));
        Ok(Self { map: HashTrieMapSync::new_sync(), empty, sites: 0, fingerprint: 0 })
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> &Arc<Partition> {
        self.map.get(key).unwrap_or(&self.empty)
    }

    pub fn set(&mut self, key: &[u8], index: Index) {
        if let Some(old) = self.map.get(key) {
            self.sites -= old.first.len();
            self.fingerprint = self.fingerprint.wrapping_sub(share(key, old.first.fingerprint()));
        }
        if index.is_empty() {
            self.map.remove_mut(key);
        } else {
            self.sites += index.len();
            self.fingerprint = self.fingerprint.wrapping_add(share(key, index.fingerprint()));
            self.map.insert_mut(key.into(), Partition::new(index));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &Index)> {
        self.map.iter().map(|(key, partition)| (&**key, partition.index()))
    }

    pub fn space(&self) -> Space {
        self.empty.first.space()
    }

    pub fn graph(&self) -> Option<&Graph> {
        self.empty.first.graph()
    }

    pub fn sites(&self) -> usize {
        self.sites
    }

    /// A hash of all the sites and their partitions.
    pub fn fingerprint(&self) -> u128 {
        self.fingerprint
    }
}

/// The [`Partitions::fingerprint`] of partitions whose sites have these fingerprints.
pub fn fingerprint<'a>(partitions: impl Iterator<Item = (&'a [u8], u128)>) -> u128 {
    partitions.fold(0, |sum, (key, sites)| sum.wrapping_add(share(key, sites)))
}

fn share(key: &[u8], sites: u128) -> u128 {
    xxh3_128_with_seed(&sites.to_le_bytes(), xxh3_64(key))
}
