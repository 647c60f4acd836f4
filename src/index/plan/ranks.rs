//! The exact gains of a choice, from sums of positive terms alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::pairs::Pairs;
use crate::index::error::Result;
use crate::index::support::{Interrupt, memory, threads};

/// Each of the units `chosen` with its gain over those before it, which is the greatest of those left.
/// A gain only falls as others are added, so an old one is a bound (Minoux's lazy greedy).
pub(crate) fn in_order_of_gain(
    pairs: &Pairs,
    chosen: &[u32],
    interrupted: Interrupt,
) -> Result<Vec<(u32, f64)>> {
    let mut left: Vec<u32> = memory::zeroed(pairs.p.len())?;
    chosen.iter().for_each(|&candidate| left[candidate as usize] += 1);
    // Equal gains go by the numbers that the candidates came with.
    let entry = |candidate: usize, gain: f64, rank: usize| {
        (gain.to_bits(), Reverse(pairs.numbers[candidate]), candidate, rank)
    };
    let all = (0..left.len()).filter(|&candidate| left[candidate] > 0);
    let mut bounds = BinaryHeap::from(memory::collect(all.map(|c| entry(c, f64::INFINITY, !0)))?);
    let mut absent = memory::collect(std::iter::repeat_n(1.0, pairs.p.len()))?;
    let mut ranks = memory::with_capacity(chosen.len())?;
    while let Some((bits, _, candidate, rank)) = bounds.pop() {
        let (gain, p) = (f64::from_bits(bits), pairs.p[candidate]);
        if rank == ranks.len() {
            ranks.push((candidate as u32, gain));
            (absent[candidate], left[candidate]) =
                (absent[candidate] * (1.0 - p), left[candidate] - 1);
            bounds.extend((left[candidate] > 0).then(|| entry(candidate, gain, rank)));
        } else {
            threads::poll(interrupted)?;
            let own = pairs.by_candidate.pairs(candidate);
            let saved = own.map(|(point, cost)| mean_excess(pairs, &absent, point, cost));
            bounds.push(entry(candidate, p * saved.sum::<f64>() + 0.0, ranks.len()));
        }
    }
    Ok(ranks)
}

/// What the points still pay with the units `chosen`.
pub(crate) fn cost_left(pairs: &Pairs, chosen: &[u32]) -> Result<f64> {
    let mut absent = memory::collect(std::iter::repeat_n(1.0, pairs.p.len()))?;
    chosen.iter().for_each(|&unit| absent[unit as usize] *= 1.0 - pairs.p[unit as usize]);
    Ok((0..pairs.caps.len()).map(|point| mean_excess(pairs, &absent, point, 0.0)).sum())
}

/// The mean of what `point` pays above `floor`.
fn mean_excess(pairs: &Pairs, absent: &[f64], point: usize, floor: f64) -> f64 {
    let (mut chance, mut sum, mut reached) = (1.0, 0.0, floor);
    for (candidate, cost) in pairs.by_point.pairs(point).filter(|pair| absent[pair.0] < 1.0) {
        (sum, reached) = (sum + chance * (cost - reached).max(0.0), reached.max(cost));
        chance *= absent[candidate];
        if chance == 0.0 {
            return sum;
        }
    }
    sum + chance * (pairs.caps[point] - reached)
}
