//! The plain nearest site, which needs no buffer unless several are equally near.

use std::hint::select_unpredictable;

use fearless_simd::{f64x8, mask64x8, prelude::*};

use super::block::{Leaf, NONE, Node};
use super::walk::{Hit, Probe, Search, Visitor};
use crate::index::sites::Space;

impl Probe<'_> {
    /// The nearest site within the squared distance `limit`, if there is exactly one.
    #[inline(never)]
    pub fn only_nearest(&self, limit: f64) -> Option<Hit> {
        Some(self.search(Hit { squared: limit, slot: NONE })).filter(|hit| hit.slot != NONE)
    }
}

/// The least distance so far, and the slot there: `NONE` for no site or several.
struct Nearest(Hit, Space);

impl Search for Hit {
    type Output = Hit;

    #[inline(always)]
    fn run<S: Simd, const AXES: usize>(self, simd: S, probe: &Probe) -> Hit {
        let mut nearest = Nearest(self, probe.space);
        probe.walk::<S, AXES, _>(simd, &mut nearest);
        nearest.0
    }
}

impl<S: Simd> Visitor<S> for Nearest {
    const NEAREST_FIRST: bool = true;

    #[inline(always)]
    fn reads_probabilities(&self) -> bool {
        false
    }

    #[inline(always)]
    fn bound(&self) -> f64 {
        self.1.beyond(self.0.squared)
    }

    #[inline(always)]
    fn node(&mut self, simd: S, _: Node, _: (u32, usize)) -> mask64x8<S> {
        mask64x8::splat(simd, true)
    }

    #[inline(always)]
    fn leaf(&mut self, _: S, _: Leaf, first_slot: u32, [a, b]: [f64x8<S>; 2]) {
        let (least, best) = (a.min(b).reduce_min(), self.0.squared);
        let tied = self.1.beyond(least);
        let lanes = a.simd_le(tied).to_bitmask() | b.simd_le(tied).to_bitmask() << 8;
        let alone = (tied < best) & lanes.is_power_of_two();
        let slot =
            select_unpredictable(alone, first_slot.wrapping_add(lanes.trailing_zeros()), NONE);
        self.0.slot = select_unpredictable(least <= self.1.beyond(best), slot, self.0.slot);
        self.0.squared = if least < best { least } else { best };
    }
}
