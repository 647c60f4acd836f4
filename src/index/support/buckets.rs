//! Buckets along a line that hold about equally many keys, found in constant time.
//!
//! A range is cut into equal slabs, and each slab into equal buckets in proportion to its keys, so
//! clusters get finer buckets.

use crate::index::error::Result;
use crate::index::support::memory;

/// The slabs stay in the CPU's first cache.
const MAX_SLABS: usize = 1 << 12;

#[derive(Debug)]
pub(crate) struct Buckets {
    origin: f64,
    /// From a distance past the origin to a slab, with 32 bits of fraction.
    scale: f64,
    end: f64,
    /// For each slab, its first bucket and how many it has.
    slabs: Vec<(u32, u32)>,
    len: usize,
}

impl Buckets {
    /// About `per_key` buckets for each key. Whatever lies outside `origin..last` shares the end
    /// buckets.
    pub fn new(keys: &[f64], per_key: usize, [origin, last]: [f64; 2]) -> Result<Self> {
        let slabs = (per_key * keys.len() / 2).clamp(1, MAX_SLABS);
        let end = (((slabs as u64) << 32) - 1) as f64;
        let scale = (end / (last - origin)).min(f64::MAX);
        let mut buckets = Self { origin, scale, end, slabs: memory::zeroed(slabs)?, len: 0 };
        for &key in keys {
            let slab = buckets.place(key) >> 32;
            buckets.slabs[slab as usize].1 += 1;
        }
        let per_key = per_key.min((u32::MAX as usize - slabs) / keys.len().max(1)) as u32;
        for slab in &mut buckets.slabs {
            *slab = (buckets.len as u32, (slab.1 * per_key).max(1));
            buckets.len += slab.1 as usize;
        }
        Ok(buckets)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.slabs[..])
    }

    #[inline(always)]
    fn place(&self, x: f64) -> u64 {
        // Adding 2^52 leaves the nearest integer in the low bits.
        const ROUNDER: f64 = (1u64 << 52) as f64;
        let scaled = (x - self.origin) * self.scale;
        let scaled = if scaled > 0.0 { scaled } else { 0.0 };
        let scaled = if scaled < self.end { scaled } else { self.end };
        (scaled + ROUNDER).to_bits() - ROUNDER.to_bits()
    }

    /// The bucket of `x`. It never decreases as `x` grows, which is all that look-ups rely on.
    #[inline(always)]
    pub fn of(&self, x: f64) -> usize {
        let place = self.place(x);
        let (first, count) = self.slabs[(place >> 32) as usize];
        first as usize + ((u64::from(place as u32) * u64::from(count)) >> 32) as usize
    }

    /// For each bucket, and one more, how many of the ascending `keys` lie in earlier buckets.
    pub fn earlier(&self, keys: impl ExactSizeIterator<Item = f64>) -> Result<Vec<u32>> {
        let (mut earlier, len) = (memory::with_capacity(self.len + 1)?, keys.len());
        for (i, key) in keys.enumerate() {
            earlier.resize(self.of(key) + 1, i as u32);
        }
        earlier.resize(self.len + 1, len as u32);
        Ok(earlier)
    }
}
