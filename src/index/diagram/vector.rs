//! Homogeneous coordinates, in which one clipper serves both surfaces.
//!
//! A point of the plane is (x, y, 1) and a point of the sphere is any vector towards it. Either way
//! a bisector is where a dot product is 0, and an edge is the chord between its ends.

pub(super) use crate::index::support::vector::{Vector, dot, minus, squared_gap};

#[inline(always)]
pub(super) fn plus(a: Vector, b: Vector) -> Vector {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

#[inline(always)]
pub(super) fn times(a: Vector, factor: f64) -> Vector {
    [a[0] * factor, a[1] * factor, a[2] * factor]
}

#[inline(always)]
pub(super) fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// A cheap measure of length: the sum of magnitudes.
#[inline(always)]
pub(super) fn size(a: Vector) -> f64 {
    a[0].abs() + a[1].abs() + a[2].abs()
}

#[inline(always)]
pub(super) fn unit(a: Vector) -> Vector {
    times(a, dot(a, a).sqrt().recip())
}

/// The point `share` of the way from `a` to `b`. It keeps any coordinate that they share.
#[inline(always)]
pub(super) fn between(a: Vector, b: Vector, share: f64) -> Vector {
    plus(a, times(minus(b, a), share))
}

/// What identifies and orders vertices.
#[inline(always)]
pub(super) fn key(a: Vector) -> [u64; 3] {
    a.map(f64::to_bits)
}
