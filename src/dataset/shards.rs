//! Stored partitions that are loaded when they are first asked for. They are ordered by a hash of their
//! keys, and cut into *shards*: one large partition, or a run of small ones.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::xxh3_64;

use super::partition::Partition;
use super::{Error, Result};
use crate::cache::Miss;
use crate::index::support::memory;
use crate::index::{self, Index, Interrupt};
use crate::store::reader::PartitionKey;

/// A shard ends once its indexes take this much memory.
const SHARD_BYTES: usize = 1 << 20;
/// Each load opens sled anew. So after this many, each takes as many shards as all before it.
const SINGLE_LOADS: usize = 8;

/// Whether this process has failed to load a shard. It then loads all of them at once, to know early.
static HAS_LOST: AtomicBool = AtomicBool::new(false);

pub type Shard = Vec<(PartitionKey, Index)>;
/// Gives the shards with these numbers, which ascend.
pub type Loader = Box<dyn Fn(&[usize], Interrupt) -> Result<Vec<Shard>, Miss> + Send + Sync>;

pub struct Shards {
    /// The least hash of each but the first.
    bounds: Vec<u64>,
    loaded: Vec<OnceLock<HashMap<PartitionKey, Arc<Partition>>>>,
    load: Loader,
    is_lost: AtomicBool,
}

/// Orders `partitions`, and gives the bounds and the lengths of their shards.
pub fn cut(partitions: &mut [(&[u8], &Index)]) -> (Vec<u64>, Vec<usize>) {
    partitions.sort_unstable_by_key(|(key, _)| xxh3_64(key));
    let (mut bounds, mut lengths, mut bytes) = (vec![], vec![0], 0);
    for same in partitions.chunk_by(|a, b| xxh3_64(a.0) == xxh3_64(b.0)) {
        let own: usize = same.iter().map(|(_, index)| index.bytes()).sum();
        if bytes > 0 && bytes + own > SHARD_BYTES {
            bounds.push(xxh3_64(same[0].0));
            lengths.push(0);
            bytes = 0;
        }
        (bytes, lengths[bounds.len()]) = (bytes + own, lengths[bounds.len()] + same.len());
    }
    (bounds, lengths)
}

impl Shards {
    pub fn new(bounds: Vec<u64>, load: Loader) -> Self {
        let loaded = (0..=bounds.len()).map(|_| OnceLock::new()).collect();
        Self { bounds, loaded, load, is_lost: AtomicBool::new(false) }
    }

    pub fn can_wait() -> bool {
        !HAS_LOST.load(Ordering::Relaxed)
    }

    /// Whether a shard could not be loaded, so that the sites must be found anew.
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }

    /// `None` if its shard is not loaded, and within that if there is no such partition.
    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<Option<&Arc<Partition>>> {
        self.loaded[self.place(key)].get().map(|shard| shard.get(key))
    }

    /// Those that are loaded.
    pub fn iter(&self) -> impl Iterator<Item = (&PartitionKey, &Arc<Partition>)> {
        self.loaded.iter().filter_map(OnceLock::get).flatten()
    }

    /// Loads the shard of `key`, or all of them.
    pub fn load(&self, key: Option<&[u8]>, interrupted: Interrupt) -> Result<()> {
        let absent = || (0..self.loaded.len()).filter(|&place| self.loaded[place].get().is_none());
        let more = match (key, self.loaded.len() - absent().count()) {
            (None, _) => usize::MAX,
            (_, ..SINGLE_LOADS) => 0,
            (_, loaded) => loaded,
        };
        let mut places: Vec<usize> =
            absent().take(more).chain(key.map(|key| self.place(key))).collect();
        places.sort_unstable();
        places.dedup();
        let loaded = if places.is_empty() { Ok(vec![]) } else { (self.load)(&places, interrupted) };
        let shards = loaded.map_err(|miss| match miss {
            Miss::Interrupted => index::Error::Interrupted.into(),
            _ => {
                [&self.is_lost, &HAS_LOST]
                    .iter()
                    .for_each(|flag| flag.store(true, Ordering::Relaxed));
                Error::CacheLost
            }
        })?;
        for (place, shard) in places.into_iter().zip(shards) {
            memory::check_room(size_of::<Partition>() * shard.len())?;
            let partitions = shard.into_iter().map(|(key, index)| (key, Partition::new(index)));
            // Another thread may have been quicker.
            let _ = self.loaded[place].set(partitions.collect());
        }
        Ok(())
    }

    #[inline]
    fn place(&self, key: &[u8]) -> usize {
        let hash = xxh3_64(key);
        self.bounds.partition_point(|&bound| bound <= hash)
    }
}
