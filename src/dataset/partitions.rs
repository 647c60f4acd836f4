//! An index for each partition, in a map that is cheap to copy and change.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::Result;
use crate::index::{Index, Sites, Space, Strategy};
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

#[derive(Clone)]
struct Slot {
    hash: u64,
    key: Arc<[u8]>,
    partition: Arc<Partition>,
}

/// The partitions that have sites. With n of them there are about √n shards, each sorted by hash, so a
/// change copies about 2√n pointers.
#[derive(Clone)]
pub struct Partitions {
    shards: Vec<Arc<Vec<Slot>>>,
    /// What every other partition is.
    empty: Arc<Partition>,
    count: usize,
    sites: usize,
    fingerprint: u128,
}

impl Partitions {
    pub fn new(space: Space, indexes: Vec<(PartitionKey, Index)>) -> Result<Self> {
        let empty = Partition::new(Index::without_cells(Sites::new(space)?)?);
        let mut all = Self::with_room(indexes.len(), empty);
        indexes.into_iter().for_each(|(key, index)| all.set(&key, index));
        Ok(all)
    }

    fn with_room(count: usize, empty: Arc<Partition>) -> Self {
        let shards = (0..count.isqrt().next_power_of_two()).map(|_| Arc::default()).collect();
        Self { shards, empty, count: 0, sites: 0, fingerprint: 0 }
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> &Arc<Partition> {
        match self.locate(key) {
            (_, shard, Ok(place)) => &self.shards[shard][place].partition,
            _ => &self.empty,
        }
    }

    pub fn set(&mut self, key: &[u8], index: Index) {
        self.put(key, Partition::new(index));
        if self.count > 16 * self.shards.len().pow(2) {
            let mut larger = Self::with_room(self.count, self.empty.clone());
            self.slots().for_each(|slot| larger.put(&slot.key, slot.partition.clone()));
            *self = larger;
        }
    }

    fn put(&mut self, key: &[u8], partition: Arc<Partition>) {
        let (hash, shard, place) = self.locate(key);
        let shard = Arc::make_mut(&mut self.shards[shard]);
        if let Ok(place) = place {
            let old = &shard.remove(place).partition.first;
            (self.count, self.sites) = (self.count - 1, self.sites - old.len());
            self.fingerprint = self.fingerprint.wrapping_sub(share(key, old.fingerprint()));
        }
        if !partition.first.is_empty() {
            (self.count, self.sites) = (self.count + 1, self.sites + partition.first.len());
            self.fingerprint =
                self.fingerprint.wrapping_add(share(key, partition.first.fingerprint()));
            let (Ok(place) | Err(place)) = place;
            shard.insert(place, Slot { hash, key: key.into(), partition });
        }
    }

    #[inline]
    fn locate(&self, key: &[u8]) -> (u64, usize, Result<usize, usize>) {
        let hash = xxh3_64(key);
        let shard = hash as usize & (self.shards.len() - 1);
        // Keys are short, and `memcmp` can take a hundred nanoseconds over an empty one.
        let order = |slot: &Slot| slot.hash.cmp(&hash).then_with(|| slot.key.iter().cmp(key));
        (hash, shard, self.shards[shard].binary_search_by(order))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &Index)> {
        self.slots().map(|slot| (&*slot.key, slot.partition.index()))
    }

    fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.shards.iter().flat_map(|shard| shard.iter())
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
