//! Sorting the few dozen sites of a query.
//!
//! A comparison sort of so few mispredicts most of its branches. Counting, for eight keys at a
//! time, the keys up to each has no such branch, and is several times faster despite its n² work.

use std::hint::select_unpredictable;

use fearless_simd::{f64x8, i64x8, prelude::*};

use super::walk::Hit;

/// Past this many items, buckets win.
const FEW: usize = 64;

/// How many values must follow the keys, so that whole vectors can be loaded.
pub(super) const PADDING: usize = 16;

/// Fills the empty `hits` with the sites in `slots`, nearest first. `keys` has their squared distances,
/// and `starts` is only a buffer.
#[inline(always)]
pub(super) fn sort<S: Simd>(
    simd: S,
    keys: &[f64],
    slots: &[u32],
    hits: &mut Vec<Hit>,
    starts: &mut Vec<u32>,
) {
    let (len, hit) = (slots.len(), |i: usize| Hit { squared: keys[i], slot: slots[i] });
    if len > FEW {
        return sort_many(&keys[..len], slots, hits, starts);
    }
    if len == 1 {
        return hits.push(hit(0));
    }
    hits.resize(len, Hit::default());
    let mut ranks = [0; FEW];
    for start in (0..len).step_by(16) {
        let counts =
            count_up_to(simd, &keys[..len], [load(simd, keys, start), load(simd, keys, start + 8)]);
        counts[0].store_slice(&mut ranks[start..start + 8]);
        counts[1].store_slice(&mut ranks[start + 8..start + 16]);
    }
    // Equal keys have equal ranks, and take the places before.
    let mut used = [0u8; FEW];
    for (i, &rank) in ranks[..len].iter().enumerate() {
        let rank = (rank - 1) as usize % FEW;
        hits[rank - used[rank] as usize] = hit(i);
        used[rank] += 1;
    }
}

/// Squared distances in a shell are spread about evenly, so buckets leave them nearly in order.
#[inline(never)]
fn sort_many(keys: &[f64], slots: &[u32], hits: &mut Vec<Hit>, starts: &mut Vec<u32>) {
    const CROWDED: u32 = 24;
    // Distances are not negative, so their bits order alike, and integers compare faster.
    let bits = keys.iter().map(|key| key.to_bits());
    let [least, most] =
        [bits.clone().min(), bits.max()].map(|bits| f64::from_bits(bits.unwrap_or(0)));
    let (last, all) =
        (2 * keys.len(), keys.iter().zip(slots).map(|(&squared, &slot)| Hit { squared, slot }));
    let scale = last as f64 / (most - least);
    let bucket = |key: f64| (((key - least) * scale) as u32 as usize).min(last);
    starts.clear();
    if last < 1 << 16 && starts.try_reserve(last + 1).is_ok() {
        starts.resize(last + 1, 0);
        keys.iter().for_each(|&key| starts[bucket(key)] += 1);
    }
    if starts.iter().copied().max().is_none_or(|most| most > CROWDED) {
        hits.extend(all);
        return hits.sort_unstable_by_key(|hit| hit.squared.to_bits());
    }
    starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    hits.resize(keys.len(), Hit::default());
    for hit in all {
        let start = &mut starts[bucket(hit.squared)];
        (hits[*start as usize], *start) = (hit, *start + 1);
    }
    // One pass without a branch mends the pairs, which are most of the disorder.
    let mut greatest = hits[0];
    for place in 1..hits.len() {
        let (next, is_less) = (hits[place], hits[place].squared < greatest.squared);
        hits[place - 1] = select_unpredictable(is_less, next, greatest);
        greatest = select_unpredictable(is_less, greatest, next);
    }
    hits[keys.len() - 1] = greatest;
    for mut place in 1..hits.len() {
        while place > 0 && hits[place].squared < hits[place - 1].squared {
            hits.swap(place - 1, place);
            place -= 1;
        }
    }
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f64], start: usize) -> f64x8<S> {
    f64x8::from_slice(simd, &values[start..start + 8])
}

/// For each of 16 thresholds, the number of `keys` that are at most that.
#[inline(always)]
pub(super) fn count_up_to<S: Simd>(
    simd: S,
    keys: &[f64],
    thresholds: [f64x8<S>; 2],
) -> [i64x8<S>; 2] {
    let mut counts = [i64x8::splat(simd, 0); 2];
    for &key in keys {
        for (count, threshold) in counts.iter_mut().zip(thresholds) {
            *count = threshold.simd_ge(key).select(*count + 1, *count);
        }
    }
    counts
}
