//! The outermost frames of the cells, and positions in them as binary fractions.

use serde::{Deserialize, Serialize};

use super::chart::{self, Frame};
use super::trie::Fixed;
use crate::index::sites::Space;
use crate::index::tree::Tree;

/// A fixed-point coordinate is the fraction of a double, once this is added.
const ONE: f64 = (1u64 << 52) as f64;

/// The frames that cells divide: a square or cube around the sites, or the six faces for the sphere.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Roots {
    pub space: Space,
    corner: [f64; 3],
    /// From a distance past the corner to a fraction of the side, times `ONE`.
    scale: f64,
}

impl Roots {
    pub fn around(tree: &Tree) -> Self {
        let extent = |axis: usize| match tree.space {
            Space::Euclidean(axes) if axis < axes && tree.counts.sites > 0 => tree.extent(axis),
            Space::Euclidean(_) => (0.0, 0.0),
            Space::Sphere => (-1.0, 1.0),
        };
        let extents = [0, 1, 2].map(extent);
        // The least side keeps it clear of rounding and its square of underflow.
        let sides = extents.map(|(low, high)| (high - low).max(1e-9 * high.abs()).max(1e-100));
        let widest = sides.into_iter().fold(0.0, f64::max);
        let side = match tree.space {
            Space::Sphere => widest * (1.0 + 1e-9),
            Space::Euclidean(axes) => {
                // Halving changes a cell's sites fourfold or more, so the root is widened until some
                // level has the number that suits lists best, were the sites spread evenly.
                let best = if axes == 2 { 16.0 } else { 32.0 };
                let filled: f64 = sides[..axes].iter().map(|side| side / widest).product();
                let cells = (tree.counts.possible as f64 / best / filled).clamp(1.0, 1e30);
                let levels = libm::log2(cells) / axes as f64;
                widest * libm::exp2((levels + 0.02).ceil() - levels)
            }
        };
        let corner = extents.map(|(low, high)| low.midpoint(high) - side / 2.0);
        Self { space: tree.space, corner, scale: ONE / side }
    }

    pub fn len(&self) -> usize {
        if self.space == Space::Sphere { 6 } else { 1 }
    }

    pub fn frame<const K: usize>(&self, root: usize) -> Frame<K> {
        let half_side = ONE / self.scale / 2.0;
        let centre = std::array::from_fn(|axis| self.corner[axis] + half_side);
        Frame { face: (self.space == Space::Sphere).then_some(root), centre, half_side }
    }

    /// A bound on the numbers whose rounding moves a frame or a point: one for each level of frames.
    pub fn magnitude(&self) -> f64 {
        4.0 * (self.corner.iter().fold(0.0, |most, x| x.abs().max(most)) + ONE / self.scale)
    }

    /// The root that holds a point of the embedding, and the point's place in it.
    #[inline(always)]
    pub fn fix<const K: usize>(&self, mut point: [f64; 3]) -> Option<(usize, Fixed<K>)> {
        let mut root = 0;
        if K == 2 && self.space == Space::Sphere {
            (root, [point[0], point[1]]) = chart::project(point);
        }
        let at: Fixed<K> = std::array::from_fn(|axis| {
            ((point[axis] - self.corner[axis]) * self.scale + ONE)
                .to_bits()
                .wrapping_sub(ONE.to_bits())
        });
        at.iter().all(|x| x >> 52 == 0).then(|| (root, at.map(|x| x << 12)))
    }
}
