//! Vectors of three doubles.

pub(crate) type Vector = [f64; 3];

#[inline(always)]
pub(crate) fn minus(a: Vector, b: Vector) -> Vector {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

#[inline(always)]
pub(crate) fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
pub(crate) fn squared_gap(a: Vector, b: Vector) -> f64 {
    let gap = minus(a, b);
    dot(gap, gap)
}
