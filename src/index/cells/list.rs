//! A shortlist packed into 16-bit numbers, and the Pareto search over it.
//!
//! Likelinesses become sums of logarithms, so the search runs on 16 integers at a time. It keeps an
//! upper and a lower bound for each candidate that it visits, and names a winner only if they prove
//! it. For c candidates among m entries, candidates first, the 32-bit words are:
//!
//! | words | content |
//! | --- | --- |
//! | c | the site's number, and `UNSHADOWED` unless the list hides shadows |
//! | c | its score: the logarithm of its weight |
//! | m | the value of its function, above its cost: minus the logarithm of its absence |
//! | m, twice in 3D | two slopes |
//! | m - c, in a whole list | the other sites' numbers |

use std::hint::select_unpredictable;

use fearless_simd::{i16x32, i32x16, prelude::*, u32x16};

use crate::index::error::Result;
use crate::index::odds::tie;
use crate::index::prune::{Entry, Shortlist};
use crate::index::support::memory;
use crate::index::tree::NONE;

/// The number of a winner, perhaps with the bit `UNSHADOWED`; or `NONE`.
pub(crate) type Verdict = u32;
/// No site with p > 0 is closer than the winner, so its likeliness is its probability.
pub(crate) const UNSHADOWED: u32 = 1 << 31;

/// Marks the number of an entry that stands for several sites, until it is packed.
pub(super) const SHARED: u32 = 1 << 31;

pub(super) const MAX_WHOLE: usize = 64;
pub(super) const MAX_CANDIDATES: usize = 255;
pub(super) const MAX_ENTRIES: usize = 2047;
/// The words that a vector may read past the end of a list.
pub(super) const OVERHANG: usize = 16;
/// Functions are scaled to stay within this over the frame.
const RANGE: f64 = 32_000.0;
/// Two packed functions that differ by this much are in order. Each is off by at most half a step for
/// its value, the cost below it and each slope, and one for the point. The slack is one more.
const DOUBT: i32 = 9 << 15;

/// How many candidates and entries a packed list has.
#[derive(Clone, Copy, Debug)]
pub(super) struct ListSize {
    pub candidates: usize,
    pub entries: usize,
    /// Whether it names every site that can shadow its winner.
    pub is_whole: bool,
}

impl ListSize {
    /// The shape of `list`, if it is short enough to pack.
    pub fn of<const K: usize>(list: &Shortlist<K>) -> Option<Self> {
        let is_whole = !list.hides_shadows
            && list.len() <= MAX_WHOLE
            && list.entries().all(|entry| entry.number & SHARED == 0);
        let shape = Self { candidates: list.candidates(), entries: list.len(), is_whole };
        (shape.candidates <= MAX_CANDIDATES && shape.entries <= MAX_ENTRIES).then_some(shape)
    }

    #[inline(always)]
    pub fn words(self, axes: usize) -> usize {
        self.searched(axes) + if self.is_whole { self.entries - self.candidates } else { 0 }
    }

    /// The words that the search reads.
    #[inline(always)]
    pub fn searched(self, axes: usize) -> usize {
        2 * self.candidates + self.entries * (1 + axes.div_ceil(2))
    }
}

/// Appends the packed form of `list`, unless its functions are too close for rounding to order them.
pub(super) fn pack<const K: usize>(
    list: &Shortlist<K>,
    words: &mut Vec<u32>,
) -> Result<Option<ListSize>> {
    let Some(shape) = ListSize::of(list) else { return Ok(None) };
    words.try_reserve(shape.words(K))?;
    let mut entries = memory::with_capacity(shape.entries)?;
    entries.extend(list.entries().filter(|entry| entry.weight > 0.0));
    entries.extend(list.entries().filter(|entry| entry.weight == 0.0));
    let candidates = &entries[..shape.candidates];

    // Only differences matter, so each coefficient is centred on 0.
    let middle = |coefficient: &dyn Fn(&Entry<K>) -> f64| {
        let (low, high) = extremes(entries.iter().map(coefficient));
        low.midpoint(high)
    };
    let value = middle(&|entry| entry.value);
    let slopes: [f64; K] = std::array::from_fn(|axis| middle(&|entry| entry.slopes[axis]));
    let swing = |entry: &Entry<K>| {
        (0..K).fold((entry.value - value).abs(), |sum, axis| {
            sum + (entry.slopes[axis] - slopes[axis]).abs()
        })
    };
    let widest = extremes(entries.iter().map(swing)).1;
    if widest <= list.slack * RANGE {
        return Ok(None);
    }
    let half_word = |x: f64| nearest_integer(x * (RANGE / widest)) as u16 as u32;

    let (least_weight, greatest_weight) = extremes(candidates.iter().map(|entry| entry.weight));
    let spread = greatest_weight.ln() - least_weight.ln();
    // Whatever is behind a cost above the spread loses to all before it, so more changes nothing.
    let greatest_cost =
        (-extremes(entries.iter().map(|entry| entry.absence)).0.ln()).min(1.2 * spread + 1e-6);
    let unit =
        (greatest_cost / 65_535.0).max(spread / 5e8).max(1.0 - tie::floor(1.0) + 2.0 * list.drift);
    let units = |logarithm: f64| nearest_integer(logarithm / unit) as u32;

    let flag = if list.hides_shadows { 0 } else { UNSHADOWED };
    words.extend(candidates.iter().map(|entry| entry.number & !SHARED | flag));
    words.extend(candidates.iter().map(|entry| units((entry.weight / greatest_weight).ln())));
    // No entry is free, so a cost of 0 before a candidate means that none is closer.
    let cost = |entry: &Entry<K>| units((-entry.absence.ln()).min(greatest_cost)).max(1);
    words.extend(entries.iter().map(|entry| half_word(entry.value - value) << 16 | cost(entry)));
    for first in (0..K).step_by(2) {
        let slope = |entry: &Entry<K>, axis| {
            if axis < K { half_word(entry.slopes[axis] - slopes[axis]) } else { 0 }
        };
        words.extend(
            entries.iter().map(|entry| slope(entry, first) | slope(entry, first + 1) << 16),
        );
    }
    if shape.is_whole {
        words.extend(entries[shape.candidates..].iter().map(|entry| entry.number));
    }
    Ok(Some(shape))
}

fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| {
        (if x < low { x } else { low }, if x > high { x } else { high })
    })
}

/// `f64::round` is a function call on the baseline instruction set.
#[inline]
fn nearest_integer(x: f64) -> i32 {
    (x + 0.5f64.copysign(x)) as i32
}

/// Sixteen words of a column. The last of a column may run on into the next.
type Words = [u32; 16];

/// A packed list as seen from a point.
struct PackedList<'a, S: Simd, const K: usize> {
    shape: ListSize,
    scores: &'a [Words],
    values: &'a [Words],
    slopes: [&'a [Words]; 2],
    /// The point's offsets from the centre, in pairs like the slopes.
    offsets: [i16x32<S>; 2],
    lanes: i32x16<S>,
}

impl<'a, S: Simd, const K: usize> PackedList<'a, S, K> {
    #[inline(always)]
    fn new(simd: S, words: &'a [u32], shape: ListSize, offsets: [i16; K]) -> Self {
        let ListSize { candidates, entries, .. } = shape;
        let blocks = entries.div_ceil(16);
        let column = |start: usize| &words[start..].as_chunks().0[..blocks];
        let half = |axis: usize| offsets.get(axis).map_or(0, |&offset| u32::from(offset as u16));
        let pairs = [half(0) | half(1) << 16, half(2)];
        Self {
            shape,
            scores: column(candidates),
            values: column(2 * candidates),
            slopes: [
                column(2 * candidates + entries),
                column(2 * candidates + K.div_ceil(2) * entries),
            ],
            offsets: [
                u32x16::splat(simd, pairs[0]).bitcast(),
                u32x16::splat(simd, pairs[1]).bitcast(),
            ],
            lanes: i32x16::from_fn(simd, |lane| lane as i32),
        }
    }

    #[inline(always)]
    fn load(&self, block: &Words) -> i32x16<S> {
        u32x16::load_array_ref(self.lanes.simd, block).bitcast()
    }

    #[inline(always)]
    fn splat(&self, value: i32) -> i32x16<S> {
        i32x16::splat(self.lanes.simd, value)
    }

    #[inline(always)]
    fn functions(&self, block: usize) -> i32x16<S> {
        let mut functions = self.load(&self.values[block]) >> 1;
        for pair in 0..K.div_ceil(2) {
            let slopes: i16x32<S> = self.load(&self.slopes[pair][block]).bitcast();
            functions += slopes.pairwise_dot_product(self.offsets[pair]);
        }
        functions
    }

    /// The key of the nearest candidate past the key `after` whose score, less the cost surely before
    /// it, reaches `bar`. A key is a function with the candidate's place in its low bits.
    #[inline(always)]
    fn next_candidate(&self, after: i32, costs: [i32; 2], bar: i32) -> i32 {
        let mut nearest = self.splat(i32::MAX);
        for block in 0..self.shape.candidates.div_ceil(16).min(self.values.len()) {
            let places = self.lanes + 16 * block as i32;
            let keys = (self.functions(block) & !0xff) | places;
            let clear = keys.simd_gt(after.wrapping_add(2 * DOUBT));
            let needed = clear.select(self.splat(bar + costs[1]), self.splat(bar + costs[0]));
            let open = places.simd_lt(self.shape.candidates as i32)
                & keys.simd_gt(after)
                & self.load(&self.scores[block]).simd_ge(needed);
            nearest = open.select(nearest.min(keys), nearest);
        }
        nearest.reduce_min()
    }

    /// A bit for each entry that is closer than the candidate with `key`, unless any is in doubt.
    #[inline(always)]
    fn closer(&self, key: i32) -> Option<u64> {
        let (mut surely, mut maybe) = (0, 0);
        for block in 0..self.values.len().min(MAX_WHOLE / 16) {
            let functions = self.functions(block);
            surely |= functions.simd_lt(key.wrapping_sub(DOUBT)).to_bitmask() << (16 * block);
            maybe |= functions.simd_lt(key.wrapping_add(DOUBT)).to_bitmask() << (16 * block);
        }
        let others = (u64::MAX >> (64 - self.shape.entries)) & !(1 << (key & 63));
        ((surely ^ maybe) & others == 0).then_some(surely & others)
    }

    /// The cost of the entries surely closer than `key`, and of those that may be.
    #[inline(always)]
    fn costs_before(&self, key: i32) -> [i32; 2] {
        let Some(last) = self.values.len().checked_sub(1) else { return [0; 2] };
        let listed = self.lanes.simd_lt((self.shape.entries - 16 * last) as i32);
        let mut sums = [self.splat(0); 2];
        self.add_costs(last, listed.select(self.splat(0xffff), self.splat(0)), key, &mut sums);
        for block in 0..last {
            self.add_costs(block, self.splat(0xffff), key, &mut sums);
        }
        [sums[0].reduce_sum(), sums[1].reduce_sum()]
    }

    #[inline(always)]
    fn add_costs(&self, block: usize, cost_bits: i32x16<S>, key: i32, sums: &mut [i32x16<S>; 2]) {
        let (functions, costs) =
            (self.functions(block), self.load(&self.values[block]) & cost_bits);
        sums[0] = functions.simd_lt(key.wrapping_sub(DOUBT)).select(sums[0] + costs, sums[0]);
        sums[1] = functions.simd_lt(key.wrapping_add(DOUBT)).select(sums[1] + costs, sums[1]);
    }
}

/// Takes the numbers of the sites that shadow a winner.
pub(super) trait Shadows {
    const ARE_WANTED: bool = false;

    fn add(&mut self, _number: u32) {}
}

impl Shadows for () {}

/// The verdict at `offsets` from the frame's centre, or `NONE` if it is too close to
/// call. `words` starts with the list.
///
/// If it can name all the winner's shadows, it gives their numbers to `shadowed_by`, and the verdict is
/// then as if there were none.
#[inline(always)]
pub(super) fn winner<S: Simd, const K: usize, W: Shadows>(
    simd: S,
    words: &[u32],
    shape: ListSize,
    offsets: [i16; K],
    mut shadowed_by: W,
) -> Verdict {
    const LOST: i32 = i32::MIN / 2;
    let list = PackedList::new(simd, words, shape, offsets);
    // A unit for each rounded term of two likelinesses, and one for the tie window.
    let margin = 2 * shape.entries as i32 + 3;
    let (mut best, mut best_least, mut best_most, mut rival) = (NONE, LOST, LOST, LOST);
    let mut key = list.next_candidate(i32::MIN, [0; 2], LOST);
    let mut best_key = key;
    while key != i32::MAX {
        let (place, costs) = (key as usize & 0xff, list.costs_before(key));
        let score = words[shape.candidates + place] as i32;
        let own_cost = (words[2 * shape.candidates + place] & 0xffff) as i32;
        let (least, most) = (score.wrapping_sub(costs[1] - own_cost), score.wrapping_sub(costs[0]));
        let leads = least > best_least;
        rival = rival.max(select_unpredictable(leads, best_most, most));
        best = select_unpredictable(
            leads,
            words[place] & !(u32::from(least != score) * UNSHADOWED),
            best,
        );
        best_most = select_unpredictable(leads, most, best_most);
        best_key = select_unpredictable(leads, key, best_key);
        best_least = best_least.max(least);
        key = list.next_candidate(key, costs, (best_least - margin).min(0));
    }
    if best_least - margin <= rival {
        return NONE;
    }
    if W::ARE_WANTED
        && best & UNSHADOWED == 0
        && shape.is_whole
        && let Some(mut closer) = list.closer(best_key)
    {
        while closer != 0 {
            let place = closer.trailing_zeros() as usize;
            let past =
                if place < shape.candidates { 0 } else { shape.searched(K) - shape.candidates };
            shadowed_by.add(words[past + place] & !UNSHADOWED);
            closer &= closer - 1;
        }
        return best | UNSHADOWED;
    }
    best
}
