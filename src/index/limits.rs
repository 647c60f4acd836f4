//! The ranges of what an index takes.

use std::ops::RangeInclusive;

pub(crate) const MAX_SITES: usize = i32::MAX as usize;
pub(crate) const MAX_DIMENSIONS: usize = 16;
/// Keeps a squared distance finite in every dimension.
pub(crate) const MAX_COORDINATE: f64 = 1e100;
pub(crate) const MAX_LONGITUDE: f64 = 360.0;
pub(crate) const MAX_LATITUDE: f64 = 90.0;
/// From 0 to 1, and as far outside as still counts as rounding.
pub(crate) const PROBABILITIES: RangeInclusive<f64> = -1e-9..=1.000_000_001;
/// Of a point and a candidate in its reach. Each takes up to 24 bytes.
pub(crate) const MAX_PAIRS: usize = 100_000_000;
pub(crate) const MAX_UNITS: usize = 100_000;
