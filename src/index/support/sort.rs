//! Sorting by doubles.

use std::cmp::Ordering;

/// The order of two doubles that are not NaN. In a sort it compiles to one comparison.
#[inline(always)]
pub(crate) fn order(a: f64, b: f64) -> Ordering {
    match (a < b, a > b) {
        (true, _) => Ordering::Less,
        (_, true) => Ordering::Greater,
        _ => Ordering::Equal,
    }
}
