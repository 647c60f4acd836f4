//! Sorting the few dozen sites of a query.
//!
//! A comparison sort of so few mispredicts most of its branches. Counting, for eight keys at a
//! time, the keys up to each has no such branch, and is several times faster despite its n² work.

use std::cmp::Ordering;

use fearless_simd::{f64x8, i64x8, prelude::*};

/// Past this many items the standard sort wins.
const FEW: usize = 64;

/// How many values must follow the keys, so that whole vectors can be loaded.
pub(super) const PADDING: usize = 16;

/// Replaces `sorted` by `item(0..len)` in ascending order. The key of `item(i)` is `keys[i]`, and
/// `key` must find it again in the item.
#[inline(always)]
pub(super) fn by_keys<S: Simd, T: Copy + Default>(
    simd: S,
    (keys, len): (&[f64], usize),
    item: impl Fn(usize) -> T,
    key: impl Fn(&T) -> f64,
    sorted: &mut Vec<T>,
) {
    sorted.clear();
    if len > FEW {
        sorted.extend((0..len).map(item));
        return standard(sorted, key);
    }
    if len == 1 {
        return sorted.push(item(0));
    }
    sorted.resize(len, T::default());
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
        sorted[rank - used[rank] as usize] = item(i);
        used[rank] += 1;
    }
}

#[inline(never)]
fn standard<T>(items: &mut [T], key: impl Fn(&T) -> f64) {
    items.sort_unstable_by(|a, b| order(key(a), key(b)));
}

/// The order of two doubles that are not NaN. In a sort it compiles to one comparison.
#[inline(always)]
pub(super) fn order(a: f64, b: f64) -> Ordering {
    match (a < b, a > b) {
        (true, _) => Ordering::Less,
        (_, true) => Ordering::Greater,
        _ => Ordering::Equal,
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
