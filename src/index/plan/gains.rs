//! What each candidate would save beside those that are chosen, kept current as they come and go.
//!
//! Let S(t) be the chance that a point has no present site that costs t or less. A certain site of cost u
//! saves H(u), the integral of S from u to the cap. Adding a site of cost v and probability p takes
//! p H(max(u, v)) from that. Rounding builds up here, so these numbers only steer the search.

use fearless_simd::{f64x8, prelude::*};

use super::pairs::Pairs;
use crate::index::error::Result;
use crate::index::support::memory;

/// A smaller chance counts as none. It stands for the absence of a certain site, which can then be
/// divided out again.
const LEAST_CHANCE: f64 = 1.0 / (1u64 << 40) as f64;
/// A cap counts as at most this many times the greatest cost, or it would leave the costs no digits.
const GREATEST_CAP: f64 = 1e6;
/// Candidates are compared in blocks of this many.
pub(super) const BLOCK: usize = 32;

pub(super) struct Gains<'a> {
    pairs: &'a Pairs,
    most: u32,
    caps: Vec<f64>,
    /// For each candidate: what it would save if it were certain,
    savings: Vec<f64>,
    /// its p, or -1 if it has all its units,
    open: Vec<f64>,
    /// how many it has, and the chance that none of them is present.
    units: Vec<u32>,
    absent: Vec<f64>,
    /// For each block, the greatest gain that there can be from there on.
    bounds: Vec<f64>,
    /// For each point, S. Where pairs have costs, the cost from which S is 0.
    points: Vec<f64>,
    /// S at each pair of one point.
    chances: Vec<f64>,
    /// The steps taken so far, of about a processor's cycle each. It is the same on every machine.
    pub work: u64,
}

impl<'a> Gains<'a> {
    /// With nothing chosen. A candidate can take `most` units.
    pub fn new(pairs: &'a Pairs, most: u32) -> Result<Self> {
        let (len, rows) = (pairs.p.len(), &pairs.by_point);
        let last_costs = (0..rows.len()).filter_map(|point| rows.costs(point).last());
        let limit = match last_costs.fold(0.0, |greatest, &cost| cost.max(greatest)) {
            0.0 => f64::MAX,
            greatest => GREATEST_CAP * greatest,
        };
        let caps = memory::collect(pairs.caps.iter().map(|cap| cap.min(limit)))?;
        let mut savings: Vec<f64> = memory::zeroed(len.next_multiple_of(BLOCK))?;
        for (point, cap) in caps.iter().enumerate() {
            rows.pairs(point).for_each(|(candidate, cost)| savings[candidate] += cap - cost);
        }
        let open = memory::collect((0..savings.len()).map(|c| *pairs.p.get(c).unwrap_or(&-1.0)))?;
        let mut bounds = memory::zeroed(savings.len() / BLOCK)?;
        (0..len).rev().fold(0f64, |greatest, candidate| {
            bounds[candidate / BLOCK] = greatest.max(savings[candidate] * open[candidate]);
            bounds[candidate / BLOCK]
        });
        let points = caps.iter().map(|&cap| if pairs.has_costs { cap } else { 1.0 });
        Ok(Self {
            pairs,
            most,
            points: memory::collect(points)?,
            caps,
            savings,
            open,
            units: memory::zeroed(len)?,
            absent: memory::collect(std::iter::repeat_n(1.0, len))?,
            bounds,
            chances: memory::zeroed(len)?,
            work: 0,
        })
    }

    /// What one more unit of `candidate` would save.
    #[inline(always)]
    pub fn of(&self, candidate: usize) -> f64 {
        self.savings[candidate] * self.pairs.p[candidate]
    }

    #[inline(always)]
    pub fn add(&mut self, candidate: usize) {
        self.update::<true>(candidate);
        self.set_units(candidate, self.units[candidate] + 1);
    }

    #[inline(always)]
    pub fn remove(&mut self, candidate: usize) {
        self.set_units(candidate, self.units[candidate] - 1);
        self.update::<false>(candidate);
    }

    /// The candidate with room whose gain is greatest after each has its `noise` times `scale` added.
    /// No noise is above `loudest`.
    #[inline(always)]
    pub fn best<S: Simd>(&mut self, simd: S, (noise, loudest): (&[f64], f64), scale: f64) -> usize {
        let (mut best, mut best_block) = (f64::MIN, 0);
        let (savings, open) = (self.savings.as_chunks::<BLOCK>().0, self.open.as_chunks().0);
        let blocks = savings.iter().zip(open).zip(noise.as_chunks().0).zip(&self.bounds);
        for (block, (((savings, open), noise), bound)) in blocks.enumerate() {
            if bound + loudest * scale < best {
                break;
            }
            let mut greatest = f64x8::splat(simd, f64::MIN);
            for start in (0..BLOCK).step_by(8) {
                let load = |values: &[f64; BLOCK]| f64x8::from_slice(simd, &values[start..][..8]);
                let score = load(savings) * load(open) + load(noise) * scale;
                greatest = load(open).simd_ge(0.0).select(greatest.max(score), greatest);
            }
            if greatest.simd_gt(best).any_true() {
                (best, best_block) = (greatest.reduce_max(), block);
            }
            self.work += 6;
        }
        self.work += 64;
        let score = |c: usize| self.savings[c] * self.open[c] + noise[c] * scale;
        let is_best = |&c: &usize| self.open[c] >= 0.0 && score(c) == best;
        (best_block * BLOCK..).find(is_best).expect("some candidate has room")
    }

    #[inline(always)]
    fn set_units(&mut self, candidate: usize, units: u32) {
        let p = self.pairs.p[candidate];
        self.units[candidate] = units;
        self.open[candidate] = if units < self.most { p } else { -1.0 };
        let factor = (1.0 - p).max(LEAST_CHANCE);
        self.absent[candidate] = match units {
            0 => 1.0,
            1 => factor,
            _ => libm::pow(factor, units.into()),
        };
    }

    /// Accounts for a unit that comes or goes, and is not counted in `absent` just now.
    #[inline(always)]
    fn update<const ADDS: bool>(&mut self, candidate: usize) {
        let (p, lists) = (self.pairs.p[candidate], &self.pairs.by_candidate);
        self.work += (lists.others(candidate).len() + lists.costs(candidate).len() / 2) as u64;
        if !self.pairs.has_costs {
            for &point in lists.others(candidate) {
                self.update_free::<ADDS>(point as usize, p);
            }
        }
        for (&point, &cost) in lists.others(candidate).iter().zip(lists.costs(candidate)) {
            if cost <= self.points[point as usize] {
                self.update_costly::<ADDS>(point as usize, p, cost);
            }
        }
    }

    /// Without costs, S is one number and every candidate of the point loses the same.
    #[inline(always)]
    fn update_free<const ADDS: bool>(&mut self, point: usize, p: f64) {
        let (row, factor) = (self.pairs.by_point.others(point), (1.0 - p).max(LEAST_CHANCE));
        let chance = match self.points[point] {
            chance if ADDS => chance,
            // The product may have lost its digits.
            ..1e-280 => row.iter().map(|&c| self.absent[c as usize]).product(),
            chance => chance / factor,
        };
        self.points[point] = if ADDS { chance * factor } else { chance };
        if chance > 1.5 * LEAST_CHANCE {
            let change = if ADDS { -p } else { p } * chance * self.caps[point];
            let savings = &mut self.savings[..];
            row.iter().for_each(|&candidate| savings[candidate as usize] += change);
            self.work += row.len() as u64 + 8;
        }
    }

    #[inline(always)]
    fn update_costly<const ADDS: bool>(&mut self, point: usize, p: f64, cost: f64) {
        let (row, costs) = (self.pairs.by_point.others(point), self.pairs.by_point.costs(point));
        let (mut chance, mut len) = (1.0, 0);
        for (&candidate, place) in row.iter().zip(&mut self.chances) {
            chance *= self.absent[candidate as usize];
            if chance <= LEAST_CHANCE {
                break;
            }
            (*place, len) = (chance, len + 1);
        }
        let end = costs.get(len).map_or(self.caps[point], |&cost| cost);
        self.points[point] = if ADDS && p == 1.0 { cost.min(end) } else { end };
        let (mut saved, mut upper, sign) = (0.0, end.max(cost), if ADDS { -p } else { p });
        let savings = &mut self.savings[..];
        for ((&candidate, &own), chance) in row.iter().zip(costs).zip(&self.chances[..len]).rev() {
            let lower = if own > cost { own } else { cost };
            (saved, upper) = (saved + chance * (upper - lower), lower);
            savings[candidate as usize] += sign * saved;
        }
        self.work += 4 * len as u64 + 40;
    }
}
