//! The likeliest sites met so far, and the threshold that the next must pass.
//!
//! Keeping a few in order in two vectors is quicker than selecting them after each shell.

use std::hint::select_unpredictable;

use fearless_simd::{f64x8, prelude::*};

use super::absence::POSSIBLE;
use super::tie;
use crate::index::error::Result;
use crate::index::support::sort;

/// Up to this many places are kept in order in two vectors, where a site enters without a branch.
const PLACES: usize = 15;
/// The low bits of a key that hold the row's place in `found`. They are well inside the tie window.
const PLACE_BITS: u64 = (1 << 10) - 1;

/// A row of an answer. In a listing its likeliness is NaN until someone asks for it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Row<Site> {
    pub distance: f64,
    pub site: Site,
    pub likeliness: f64,
}

pub(super) struct TopK<'a, S: Simd, Site> {
    pub k: usize,
    /// The rows that may still make the ranking come first, in no order.
    found: &'a mut Vec<Row<Site>>,
    len: usize,
    /// Falling likelinesses, after enough infinities that the k-th is the last but one.
    keys: [f64x8<S>; 2],
    /// The [threshold](Self::threshold) when it was last settled,
    settled: f64,
    /// and the least likeliness that can tie with that and is not 0.
    least: f64,
}

impl<'a, S: Simd, Site: Copy + Default> TopK<'a, S, Site> {
    #[inline(always)]
    pub fn new(simd: S, k: usize, needed: f64, found: &'a mut Vec<Row<Site>>) -> Self {
        let (lanes, taken) =
            (f64x8::from_fn(simd, |lane| lane as f64), PLACES.saturating_sub(k) as f64);
        let (infinity, zero) = (f64x8::splat(simd, f64::INFINITY), f64x8::splat(simd, 0.0));
        let keys = [
            lanes.simd_lt(taken).select(infinity, zero),
            lanes.simd_lt(taken - 8.0).select(infinity, zero),
        ];
        let mut top = Self { k, found, len: 0, keys, settled: 0.0, least: POSSIBLE };
        top.raise(tie::floor(needed));
        top
    }

    #[inline(always)]
    pub fn raise(&mut self, threshold: f64) {
        let least = tie::floor(threshold);
        self.settled = if threshold > self.settled { threshold } else { self.settled };
        self.least = if least > self.least { least } else { self.least };
    }

    /// Growing here keeps calls out of the loops that offer, so the keys stay in registers.
    #[inline(always)]
    pub fn make_room(&mut self, offers: usize) -> Result<()> {
        if self.found.len() < self.len + offers {
            grow(self.found, self.len + offers)?;
        }
        Ok(())
    }

    /// What a farther site must beat: at most the k-th likeliness, or what the caller needs.
    #[inline(always)]
    pub fn threshold(&self) -> f64 {
        let kth = self.keys[1].split().1.split().1.to_array()[0].to_bits() & !PLACE_BITS;
        if f64::from_bits(kth) > self.settled { f64::from_bits(kth) } else { self.settled }
    }

    /// Whether a row is kept is hard to predict, so no branch depends on it.
    #[inline(always)]
    pub fn offer(&mut self, row: Row<Site>) {
        let is_kept = row.likeliness >= self.least;
        self.found[self.len] = row;
        if self.k <= PLACES {
            let key = row.likeliness.to_bits() & !PLACE_BITS | self.len as u64 & PLACE_BITS;
            let key = f64::from_bits(select_unpredictable(is_kept, key, 0));
            let [first, second] = self.keys;
            let ahead = [first.shift_elements_right::<1>(f64::INFINITY), first.slide::<7>(second)];
            self.keys = [first.max(ahead[0].min(key)), second.max(ahead[1].min(key))];
        }
        self.len += usize::from(is_kept);
    }

    /// Raises the threshold to the k-th likeliness exactly, and forgets the rows that cannot tie
    /// with it.
    #[inline(always)]
    pub fn settle(&mut self) {
        if self.k > PLACES && self.len >= self.k {
            let (threshold, len) = cut(&mut self.found[..self.len], self.k);
            self.len = len;
            self.raise(threshold);
        }
        self.raise(self.threshold());
    }

    /// Fills `rows` by falling likeliness. Returns whether ties may yet reorder or cut them.
    #[inline(always)]
    pub fn finish(self, rows: &mut Vec<Row<Site>>) -> Result<bool> {
        let [first, second] = self.keys;
        let behind = [first.slide::<1>(second), second.shift_elements_left::<1>(0.0)];
        // Twice the window allows for the bits that keys have lost.
        let window = tie::floor(tie::floor(1.0));
        let ties = behind[0].simd_ge(first * window).to_bitmask()
            | behind[1].simd_ge(second * window).to_bitmask() << 8;
        let (first_place, places) = (PLACES.saturating_sub(self.k), self.k.min(self.len));
        rows.clear();
        let keyed =
            self.k <= PLACES && self.len as u64 <= PLACE_BITS && self.least_is_normal(places);
        let ties = (ties >> first_place) & ((1 << places.min(PLACES)) - 1);
        // Unless the last place ties with the next, the keys name the rows.
        if keyed && (2 * ties) >> places == 0 {
            let keys = [first.to_array(), second.to_array()];
            let keys = &keys.as_flattened()[first_place..][..places];
            rows.extend(keys.iter().map(|key| self.found[(key.to_bits() & PLACE_BITS) as usize]));
            if ties != 0 {
                sort_rows(rows);
            }
            return Ok(ties != 0);
        }
        rows.try_reserve(self.len)?;
        sort_into(&self.found[..self.len], self.least.max(tie::floor(self.threshold())), rows);
        Ok(true)
    }

    /// Whether the keys have all their digits.
    #[inline(always)]
    fn least_is_normal(&self, places: usize) -> bool {
        let normal = self.keys[0].simd_ge(f64::MIN_POSITIVE).to_bitmask()
            | self.keys[1].simd_ge(f64::MIN_POSITIVE).to_bitmask() << 8;
        normal.count_ones() as usize >= PLACES - self.k + places
    }
}

#[cold]
fn grow<Site: Copy + Default>(found: &mut Vec<Row<Site>>, len: usize) -> Result<()> {
    found.try_reserve(len - found.len())?;
    found.resize(found.capacity(), Row::default());
    Ok(())
}

fn likeliest_first<Site: Copy>(a: &Row<Site>, b: &Row<Site>) -> std::cmp::Ordering {
    sort::order(b.likeliness, a.likeliness)
}

/// Moves the rows that can tie with the k-th likeliest to the front. Returns that likeliness, and
/// their number.
#[cold]
#[inline(never)]
fn cut<Site: Copy>(found: &mut [Row<Site>], k: usize) -> (f64, usize) {
    let threshold = found.select_nth_unstable_by(k - 1, likeliest_first).1.likeliness;
    let mut len = k;
    for i in k..found.len() {
        found[len] = found[i];
        len += usize::from(found[i].likeliness >= tie::floor(threshold));
    }
    (threshold, len)
}

#[inline(never)]
fn sort_rows<Site: Copy>(rows: &mut [Row<Site>]) {
    rows.sort_unstable_by(likeliest_first);
}

#[inline(never)]
fn sort_into<Site: Copy>(found: &[Row<Site>], least: f64, rows: &mut Vec<Row<Site>>) {
    rows.extend(found.iter().filter(|row| row.likeliness >= least));
    sort_rows(rows);
}
