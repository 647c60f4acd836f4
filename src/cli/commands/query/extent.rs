//! Where the sites are, which shows what a point's numbers were meant as.

use crate::Index;

/// The sites' box in the index's first two coordinates, widened by a tenth.
pub struct Extent([(f64, f64); 2]);

impl Extent {
    /// `None` without sites, or on a line.
    pub fn of(indexes: &[Index]) -> Option<Self> {
        let boxes = indexes.iter().filter_map(|index| index.bounds()?.first_chunk::<2>().copied());
        let sides =
            boxes.reduce(|a, b| [0, 1].map(|i| (a[i].0.min(b[i].0), a[i].1.max(b[i].1))))?;
        let margin = sides.iter().map(|(lo, hi)| (hi - lo) / 10.0).fold(0.0, f64::max);
        Some(Self(sides.map(|(lo, hi)| (lo - margin, hi + margin))))
    }

    /// How far outside a point is.
    pub fn gap(&self, point: [f64; 2]) -> f64 {
        let [x, y] =
            [0, 1].map(|axis| point[axis] - point[axis].clamp(self.0[axis].0, self.0[axis].1));
        x.hypot(y)
    }

    /// Whether a point is far from the sites, and the one with its numbers swapped is among them or at
    /// least a hundred times nearer.
    pub fn prefers(&self, swapped: [f64; 2], point: [f64; 2]) -> bool {
        100.0 * self.gap(swapped) < self.gap(point)
    }
}
