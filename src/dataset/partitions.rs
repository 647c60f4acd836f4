//! An index for each partition, in a map that is cheap to copy and change.

use std::sync::Arc;

use rpds::HashTrieMapSync;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::Result;
use super::partition::Partition;
use super::shards::Shards;
use crate::index::{Graph, Index, Interrupt, Sites, Space};
use crate::store::reader::{PartitionKey, WHOLE};

/// The partitions that have sites.
#[derive(Clone)]
pub struct Partitions {
    /// Over `stored`, it also has the partitions that have lost all their sites.
    map: HashTrieMapSync<PartitionKey, Arc<Partition>>,
    stored: Option<Arc<Shards>>,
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
        Ok(Self { map: HashTrieMapSync::new_sync(), stored: None, empty, sites: 0, fingerprint: 0 })
    }

    /// In place of none, the partitions of `shards`, which have so many sites and this fingerprint.
    pub fn of_shards(self, shards: Shards, sites: usize, fingerprint: u128) -> Self {
        Self { stored: Some(Arc::new(shards)), sites, fingerprint, ..self }
    }

    /// All the sites of a dataset without partitions, and none of any other.
    #[inline]
    pub fn whole(&self) -> &Arc<Partition> {
        self.map.get(WHOLE).unwrap_or(&self.empty)
    }

    /// The partition, unless it has yet to be loaded.
    #[inline]
    pub fn in_memory(&self, key: &[u8]) -> Option<&Arc<Partition>> {
        let found = match (self.map.get(key), &self.stored) {
            (None, Some(stored)) => stored.get(key)?,
            (found, _) => found,
        };
        Some(found.unwrap_or(&self.empty))
    }

    pub fn get(&self, key: &[u8], interrupted: Interrupt) -> Result<&Arc<Partition>> {
        if let (None, Some(stored)) = (self.in_memory(key), &self.stored) {
            stored.load(Some(key), interrupted)?;
        }
        Ok(self.in_memory(key).expect("it has been loaded"))
    }

    /// The caller must have [got](Self::get) the partition that it replaces.
    pub fn set(&mut self, key: &[u8], index: Index) {
        let old = self.in_memory(key).expect("it has been loaded").index();
        let print =
            |index: &Index| if index.is_empty() { 0 } else { share(key, index.fingerprint()) };
        let fingerprint = self.fingerprint.wrapping_sub(print(old)).wrapping_add(print(&index));
        (self.sites, self.fingerprint) = (self.sites - old.len() + index.len(), fingerprint);
        match index.is_empty() && self.stored.is_none() {
            true => drop(self.map.remove_mut(key)),
            false => self.map.insert_mut(key.into(), Partition::new(index)),
        }
    }

    /// Those that are in memory.
    pub fn loaded(&self) -> impl Iterator<Item = (&[u8], &Index)> {
        let stored = self.stored.iter().flat_map(|stored| stored.iter());
        let all = self.map.iter().chain(stored.filter(|(key, _)| !self.map.contains_key(*key)));
        all.map(|(key, partition)| (&**key, partition.index()))
            .filter(|(_, index)| !index.is_empty())
    }

    pub fn all(
        &self,
        interrupted: Interrupt,
    ) -> Result<impl Iterator<Item = (&[u8], &Index)> + use<'_>> {
        self.stored.iter().try_for_each(|stored| stored.load(None, interrupted))?;
        Ok(self.loaded())
    }

    /// Whether some have yet to be loaded from a cache that no longer has them.
    #[inline]
    pub fn is_lost(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.is_lost())
    }

    pub fn none(&self) -> &Index {
        self.empty.index()
    }

    pub fn space(&self) -> Space {
        self.none().space()
    }

    pub fn graph(&self) -> Option<&Graph> {
        self.none().graph()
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
