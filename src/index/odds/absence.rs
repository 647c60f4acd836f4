//! The chance that none of some sites is present: the product of their (1 - p).
//!
//! A plain product of 100,000 factors drifts by more than the tie window, and 1 - 1e-18 is 1. So a
//! product is the unevaluated sum of two doubles, good to about 30 digits. Rounded to one double it
//! is the same in any order of the factors, which makes answers independent of the tree's shape.

use std::ops::{Add, Mul, Neg, Sub};

use fearless_simd::{f64x8, mask64x8, prelude::*};

/// The least positive probability.
pub(crate) const POSSIBLE: f64 = f64::from_bits(1);

/// A double, or a vector of them.
pub(crate) trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    /// `self * factor + term`, rounded once.
    fn fused(self, factor: Self, term: Self) -> Self;
    fn one_like(self) -> Self;
}

impl Real for f64 {
    #[inline(always)]
    fn fused(self, factor: f64, term: f64) -> f64 {
        self.mul_add(factor, term)
    }

    #[inline(always)]
    fn one_like(self) -> f64 {
        1.0
    }
}

impl<S: Simd> Real for f64x8<S> {
    #[inline(always)]
    fn fused(self, factor: Self, term: Self) -> Self {
        self.mul_add_precise(factor, term)
    }

    #[inline(always)]
    fn one_like(self) -> Self {
        f64x8::splat(self.simd, 1.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Absence<T = f64> {
    pub high: T,
    pub low: T,
}

impl<T: Real> Absence<T> {
    /// 1 - p, exactly.
    #[inline(always)]
    pub fn of(p: T) -> Self {
        let one = p.one_like();
        let high = one - p;
        Self { high, low: (one - high) - p }
    }

    #[inline(always)]
    pub fn value(self) -> T {
        self.high + self.low
    }

    /// The same number with the least low part, to be stored as a factor of other products.
    #[inline(always)]
    pub fn normalised(self) -> Self {
        let high = self.value();
        Self { high, low: self.low - (high - self.high) }
    }
}

impl<T: Real> Mul for Absence<T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        let rounding = self.high.fused(other.high, -high);
        Self { high, low: self.low.fused(other.value(), self.high.fused(other.low, rounding)) }
    }
}

impl Absence {
    /// The product over no sites.
    pub const CERTAIN: Self = Self { high: 1.0, low: 0.0 };

    /// The chance that some site is present, precise even when tiny.
    #[inline]
    pub fn coverage(self) -> f64 {
        (1.0 - self.high) - self.low
    }
}

impl<S: Simd> Absence<f64x8<S>> {
    /// Leaves the lanes outside `mask` out of a product.
    #[inline(always)]
    pub fn only(self, mask: mask64x8<S>) -> Self {
        let zero = f64x8::splat(self.high.simd, 0.0);
        Self { high: mask.select(self.high, zero.one_like()), low: mask.select(self.low, zero) }
    }

    /// The product of all lanes.
    #[inline(always)]
    pub fn reduce(self) -> Absence {
        let mut product = self * self.rotated::<4>();
        product = product * product.rotated::<2>();
        product = product * product.rotated::<1>();
        Absence { high: product.high[0], low: product.low[0] }.normalised()
    }

    #[inline(always)]
    fn rotated<const LANES: usize>(self) -> Self {
        Self {
            high: self.high.rotate_elements_left::<LANES>(),
            low: self.low.rotate_elements_left::<LANES>(),
        }
    }
}

/// The shadow over sites that are met nearest first.
#[derive(Clone, Copy)]
pub(crate) struct Sweep {
    /// The chance that none of the sites met is present.
    pub absence: Absence,
    /// The distance of the last site met.
    pub ring: f64,
    before_ring: f64,
}

impl Sweep {
    #[inline(always)]
    pub fn after(absence: Absence) -> Self {
        Self { absence, ring: -1.0, before_ring: 1.0 }
    }

    /// Whether the last site met was at this distance.
    #[inline(always)]
    pub fn is_at(&self, distance: f64) -> bool {
        distance == self.ring
    }

    /// Meets the next site, and returns its likeliness. Sites at one distance share a shadow.
    #[inline(always)]
    pub fn meet(&mut self, distance: f64, p: f64) -> f64 {
        if !self.is_at(distance) {
            (self.ring, self.before_ring) = (distance, self.absence.value());
        }
        self.absence = self.absence * Absence::of(p);
        p * self.before_ring
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn product(ps: &[f64]) -> Absence {
        ps.iter().fold(Absence::CERTAIN, |product, &p| product * Absence::of(p))
    }

    #[test]
    fn long_products_do_not_drift_or_depend_on_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut ps: Vec<f64> = (0..100_000).map(|_| rng.f64() * 1e-5).collect();
        let first = product(&ps).value();
        rng.shuffle(&mut ps);
        assert_eq!(product(&ps).value(), first);
        let expected = (1e5 * (-1e-5f64).ln_1p()).exp();
        assert!((product(&vec![1e-5; 100_000]).value() / expected - 1.0).abs() < 1e-15);
    }

    #[test]
    fn tiny_coverages_keep_their_digits() {
        for p in [1e-15, 1e-18, 1e-300] {
            assert!((product(&[p; 10]).coverage() / (10.0 * p) - 1.0).abs() < 1e-14, "{p}");
        }
    }
}
