//! Precomputed cells in the plane, in 3D and on the sphere.
//!
//! A grid, refined where sites cluster ([`trie`]), leads from a point to its cell. The cell holds one
//! certain owner, or the few sites that matter there ([`shortlist`], packed by [`list`]), or nothing.
//! It answers only with a proven margin, and otherwise leaves the point to the tree.

mod build;
mod chart;
pub(super) mod horizon;
mod list;
pub(super) mod shortlist;
mod survey;
mod trie;

use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

use self::chart::Frame;
use self::trie::{Fixed, Voxel};
use super::error::{Result, ensure_intact};
use super::parallel::Interrupt;
use super::space::Point;
use super::tree::NONE;
use super::{Index, Space, codec, pages, sphere};

/// A fixed-point coordinate is the fraction of a double, once this is added.
const ONE: f64 = (1u64 << 52) as f64;

/// The number of a winner, perhaps with the bit `UNSHADOWED`; or `NONE`.
pub(super) type Verdict = u32;
/// No site with p > 0 is closer than the winner, so its likeliness is its probability.
pub(super) const UNSHADOWED: u32 = 1 << 31;

/// Past this many sites the cells outgrow the CPU's caches, where fewer, longer lists are faster.
pub(super) const CACHED_SITES: usize = 150_000;
/// About what a core's own cache holds.
const CACHED_WORDS: usize = 1 << 19;

/// The frames that cells divide: a square or cube around the sites, or the six faces for the sphere.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Roots {
    space: Space,
    corner: [f64; 3],
    /// From a distance past the corner to a fraction of the side, times `ONE`.
    scale: f64,
}

impl Roots {
    fn around(index: &Index) -> Self {
        let extent = |axis: usize| match index.space {
            Space::Euclidean(axes) if axis < axes && !index.is_empty() => index.tree.extent(axis),
            Space::Euclidean(_) => (0.0, 0.0),
            Space::Sphere => (-1.0, 1.0),
        };
        let extents = [0, 1, 2].map(extent);
        // The least side keeps it clear of rounding and its square of underflow.
        let sides = extents.map(|(low, high)| (high - low).max(1e-9 * high.abs()).max(1e-100));
        let widest = sides.into_iter().fold(0.0, f64::max);
        let side = match index.space {
            Space::Sphere => widest * (1.0 + 1e-9),
            Space::Euclidean(axes) => {
                // Halving changes a cell's sites fourfold or more, so the root is widened until some
                // level has the number that suits lists best, were the sites spread evenly.
                let best = if axes == 2 { 16.0 } else { 32.0 };
                let filled: f64 = sides[..axes].iter().map(|side| side / widest).product();
                let cells = (index.tree.census().possible as f64 / best / filled).clamp(1.0, 1e30);
                let levels = libm::log2(cells) / axes as f64;
                widest * libm::exp2((levels + 0.02).ceil() - levels)
            }
        };
        let corner = extents.map(|(low, high)| low.midpoint(high) - side / 2.0);
        Self { space: index.space, corner, scale: ONE / side }
    }

    fn len(&self) -> usize {
        if self.space == Space::Sphere { 6 } else { 1 }
    }

    fn frame<const K: usize>(&self, root: usize) -> Frame<K> {
        let half_side = ONE / self.scale / 2.0;
        let centre = std::array::from_fn(|axis| self.corner[axis] + half_side);
        Frame { face: (self.space == Space::Sphere).then_some(root), centre, half_side }
    }

    /// A bound on the numbers whose rounding moves a frame or a point: one for each level of frames.
    fn magnitude(&self) -> f64 {
        4.0 * (self.corner.iter().fold(0.0, |most, x| x.abs().max(most)) + ONE / self.scale)
    }

    /// The root that holds a point of the embedding, and the point's place in it.
    #[inline(always)]
    fn fix<const K: usize>(&self, mut point: [f64; 3]) -> Option<(usize, Fixed<K>)> {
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

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Grid {
    roots: Roots,
    #[serde(with = "codec::block")]
    voxels: Vec<u64>,
    /// The packed lists.
    #[serde(with = "codec::block")]
    words: Vec<u32>,
    cells: usize,
}

impl Grid {
    /// The cells of an index in 2 or 3 dimensions that has had no site added or removed.
    pub fn build(index: &Index, interrupted: Interrupt) -> Result<Self> {
        match index.space.dimensions() {
            2 => build::build::<2>(index, Roots::around(index), interrupted),
            _ => build::build::<3>(index, Roots::around(index), interrupted),
        }
    }

    pub fn cell_count(&self) -> usize {
        self.cells
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.voxels[..]) + size_of_val(&self.words[..])
    }

    /// The LNN of a position, or `NONE` if it is invalid or the cells cannot tell.
    pub fn owner(&self, level: Level, position: &[f64]) -> Verdict {
        match (self.roots.space, position) {
            (space, _) if space.check(position).is_err() => NONE,
            (Space::Sphere, &[lon, lat]) => {
                self.embedded_owner::<2>(level, sphere::unit_vector(lon, lat))
            }
            (_, &[x, y]) => self.embedded_owner::<2>(level, [x, y, 0.0]),
            (_, &[x, y, z]) => self.embedded_owner::<3>(level, [x, y, z]),
            _ => NONE,
        }
    }

    /// The same for a point of the embedding.
    pub fn owner_of_embedded(&self, level: Level, &[x, y, z, ..]: &Point) -> Verdict {
        match self.roots.space.dimensions() {
            2 => self.embedded_owner::<2>(level, [x, y, z]),
            _ => self.embedded_owner::<3>(level, [x, y, z]),
        }
    }

    #[inline(always)]
    fn embedded_owner<const K: usize>(&self, level: Level, point: [f64; 3]) -> Verdict {
        let Some((root, at)) = self.roots.fix::<K>(point) else { return NONE };
        match trie::locate(&self.voxels, root, at) {
            Voxel::List { start, shape, depth } => {
                let offsets = at.map(|x| ((x << depth >> 48) ^ 0x8000) as i16);
                let words = &self.words[start..];
                if self.words.len() > CACHED_WORDS {
                    pages::prefetch(&words[..shape.words(K)]);
                }
                dispatch!(level, simd => list::winner(simd, words, shape, offsets))
            }
            Voxel::Owner(number) => number,
            Voxel::Grid { .. } => NONE,
        }
    }

    /// Checks that no look-up in decoded cells can go astray or name a site past `len`.
    pub fn validate(&self, space: Space, len: usize) -> Result<()> {
        let axes = space.dimensions();
        let is_site = |&number: &u32| ((number & !UNSHADOWED) as usize) < len;
        let mut previous = 0;
        let sound = |(place, &bits): (usize, &u64)| match Voxel::from_bits(bits) {
            Voxel::Owner(number) => number == NONE || is_site(&number),
            // The same list often fills a run of voxels.
            Voxel::List { .. } if std::mem::replace(&mut previous, bits) == bits => true,
            Voxel::List { start, shape, .. } => {
                shape.candidates <= shape.entries
                    && start + shape.words(axes) + list::OVERHANG <= self.words.len()
                    && self.words[start..start + shape.candidates].iter().all(is_site)
            }
            Voxel::Grid { start, stride } => {
                (1..=40 / axes as u32).contains(&stride)
                    && start > place
                    && start as u64 + (1 << (axes as u32 * stride)) <= self.voxels.len() as u64
            }
        };
        let shaped = self.roots.space == space
            && (2..=3).contains(&axes)
            && self.voxels.len() >= self.roots.len();
        ensure_intact(shaped && self.voxels.iter().enumerate().all(sound), "cells")
    }
}
