//! Sorting the few dozen sites of a query.
//!
//! A comparison sort of so few mispredicts most of its branches. Counting, for eight keys at a
//! time, the keys up to each has no such branch, and is several times faster despite its n² work.

use fearless_simd::{f64x8, i64x8, prelude::*};

use super::walk::Hit;

/// Past this many items the standard sort wins.
const FEW: usize = 64;

/// How many values must follow the keys, so that whole vectors can be loaded.
pub(super) const PADDING: usize = 16;

/// Fills the empty `hits` with the sites in `slots`, nearest first. `keys` has their squared distances.
#[inline(always)]
pub(super) fn sort<S: Simd>(simd: S, keys: &[f64], slots: &[u32], hits: &mut Vec<Hit>) {
    let (len, hit) = (slots.len(), |i: usize| Hit { squared: keys[i], slot: slots[i] });
    if len > FEW {
        hits.extend((0..len).map(hit));
        return sort_many(hits);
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

#[inline(never)]
fn sort_many(hits: &mut [Hit]) {
    // Distances are not negative, so their bits order alike, and integers compare faster.
    hits.sort_unstable_by_key(|hit| hit.squared.to_bits());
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
