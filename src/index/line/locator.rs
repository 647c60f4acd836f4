//! Finding a number among sorted keys in constant time on ordinary data.
//!
//! The keys' range is cut into equal slabs, and each slab into about as many equal buckets as it has
//! keys, so clusters get finer buckets. A crowded bucket costs a binary search.

/// How many keys a look-up compares without a branch.
const WINDOW: usize = 3;
const BUCKETS_PER_KEY: usize = 2;
const KEYS_PER_SLAB: usize = 64;
const MAX_SLABS: usize = 1 << 14;

#[derive(Debug)]
pub(super) struct Locator {
    /// Ascending, then `WINDOW` + 1 infinities.
    keys: Vec<f64>,
    origin: f64,
    /// From a distance past the origin to a slab, with 32 bits of fraction.
    scale: f64,
    end: f64,
    /// For each slab, its first bucket and how many it has.
    slabs: Vec<(u32, u32)>,
    /// For each bucket, and one more, the number of keys in earlier buckets.
    earlier: Vec<u32>,
}

impl Locator {
    pub fn new(mut keys: Vec<f64>) -> Self {
        let finite = || keys.iter().copied().filter(|key| key.is_finite());
        let (origin, last) = (finite().next().unwrap_or(0.0), finite().next_back().unwrap_or(0.0));
        let slabs = keys.len().div_ceil(KEYS_PER_SLAB).clamp(1, MAX_SLABS);
        let end = (((slabs as u64) << 32) - 1) as f64;
        let scale = (end / (last - origin)).min(f64::MAX);
        let mut locator = Self {
            keys: Vec::new(),
            origin,
            scale,
            end,
            slabs: vec![(0, 0); slabs],
            earlier: vec![],
        };

        for &key in &keys {
            let slab = locator.place(key) >> 32;
            locator.slabs[slab as usize].1 += 1;
        }
        let per_key = BUCKETS_PER_KEY.min((u32::MAX as usize - slabs) / keys.len().max(1)) as u32;
        let mut buckets = 0;
        for slab in &mut locator.slabs {
            *slab = (buckets, (slab.1 * per_key).max(1));
            buckets += slab.1;
        }
        let mut earlier = Vec::with_capacity(buckets as usize + 1);
        for (i, &key) in keys.iter().enumerate() {
            earlier.resize(locator.bucket(key) + 1, i as u32);
        }
        earlier.resize(buckets as usize + 1, keys.len() as u32);
        keys.extend([f64::INFINITY; WINDOW + 1]);
        keys.shrink_to_fit();
        Self { keys, earlier, ..locator }
    }

    #[inline(always)]
    pub fn keys(&self) -> &[f64] {
        &self.keys[..self.keys.len() - WINDOW - 1]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.keys[..]) + size_of_val(&self.slabs[..]) + size_of_val(&self.earlier[..])
    }

    /// Never decreases as `x` grows, which is all that look-ups rely on.
    #[inline(always)]
    fn place(&self, x: f64) -> u64 {
        // Adding 2^52 leaves the nearest integer in the low bits.
        const ROUNDER: f64 = (1u64 << 52) as f64;
        let scaled = (x - self.origin) * self.scale;
        let scaled = if scaled > 0.0 { scaled } else { 0.0 };
        let scaled = if scaled < self.end { scaled } else { self.end };
        (scaled + ROUNDER).to_bits() - ROUNDER.to_bits()
    }

    #[inline(always)]
    fn bucket(&self, x: f64) -> usize {
        let place = self.place(x);
        let (first, count) = self.slabs[(place >> 32) as usize];
        first as usize + ((u64::from(place as u32) * u64::from(count)) >> 32) as usize
    }

    /// The number of keys below `x`, and the first key that is not, or infinity.
    #[inline(always)]
    pub fn rank_and_next(&self, x: f64) -> (usize, f64) {
        let bucket = self.bucket(x);
        let first = self.earlier[bucket] as usize;
        let window = &self.keys[first..first + WINDOW + 1];
        if window[WINDOW] < x {
            return self.rank_in_crowd(x, bucket);
        }
        let below = window[..WINDOW].iter().map(|&key| usize::from(key < x)).sum::<usize>();
        (first + below, window[below])
    }

    #[cold]
    fn rank_in_crowd(&self, x: f64, bucket: usize) -> (usize, f64) {
        let (first, end) = (self.earlier[bucket] as usize, self.earlier[bucket + 1] as usize);
        let rank = first + self.keys[first..end].partition_point(|&key| key < x);
        (rank, self.keys[rank])
    }
}
