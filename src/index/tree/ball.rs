//! The product of (1 - p) over a ball (the paper's equation 8). Only children that cross its boundary
//! are entered.

use fearless_simd::{f64x8, mask64x8, prelude::*, u64x8};

use super::block::{FANOUT, Leaf, NONE, Node};
use super::walk::{Probe, Search, Visitor};
use crate::index::odds::Absence;
use crate::index::sites::Point;

impl Probe<'_> {
    /// The chance that no site within the squared distance `limit`, inclusive, is present.
    pub fn absence_within(&self, limit: f64) -> Absence {
        if limit == f64::MAX && self.excluded == NONE {
            return self.tree.absence();
        }
        self.search(Ball { limit })
    }

    /// The chance that no site strictly closer than the squared distance `squared` is present.
    pub fn shadow(&self, squared: f64) -> Absence {
        self.absence_within(self.space.before(squared))
    }
}

struct Ball {
    limit: f64,
}

impl Search for Ball {
    type Output = Absence;

    #[inline(always)]
    fn run<S: Simd, const AXES: usize>(self, simd: S, probe: &Probe) -> Absence {
        let mut product = Product {
            point: probe.point,
            limit: self.limit,
            inner: probe.box_bound(self.limit, -1.0),
            excluded_path: &probe.excluded_path(),
            absence: Absence::of(f64x8::splat(simd, 0.0)),
        };
        probe.walk::<S, AXES, _>(simd, &mut product);
        product.absence.reduce()
    }
}

struct Product<'a, S: Simd> {
    point: &'a Point,
    limit: f64,
    /// A box within this has all its sites within the limit.
    inner: f64,
    excluded_path: &'a [u32],
    absence: Absence<f64x8<S>>,
}

impl<S: Simd> Visitor<S> for Product<'_, S> {
    const NEAREST_FIRST: bool = false;

    #[inline(always)]
    fn reads_probabilities(&self) -> bool {
        true
    }

    #[inline(always)]
    fn bound(&self) -> f64 {
        self.limit
    }

    #[inline(always)]
    fn node(&mut self, simd: S, node: Node, (block, height): (u32, usize)) -> mask64x8<S> {
        let places = u64x8::from_fn(simd, |lane| lane as u64) + u64::from(block) * FANOUT as u64;
        let inside = node.farthest(simd, self.point).simd_le(self.inner)
            & places.simd_ne(u64::from(self.excluded_path[height]));
        self.absence = self.absence * node.absence(simd).only(inside);
        !inside & node.greatest_p(simd).simd_gt(0.0)
    }

    #[inline(always)]
    fn leaf(&mut self, simd: S, leaf: Leaf, _: u32, squared: [f64x8<S>; 2]) {
        let (p, zero) = (leaf.probabilities(simd), f64x8::splat(simd, 0.0));
        let first = Absence::of(squared[0].simd_le(self.limit).select(p[0], zero));
        let second = Absence::of(squared[1].simd_le(self.limit).select(p[1], zero));
        self.absence = self.absence * (first * second);
    }
}
