//! Precomputed cells in the plane, in 3D and on the sphere: the paper's Pareto search (Section 6),
//! narrowed to the sites that matter in each.
//!
//! A grid, refined where sites cluster ([`trie`]), leads from a point to its cell. The cell holds one
//! certain owner, or the few sites that matter there (a shortlist, packed by [`list`]), or nothing.
//! It answers only with a proven margin, and otherwise leaves the point to the tree.

mod build;
mod chart;
mod choice;
mod list;
mod roots;
mod trie;

use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

pub(super) use self::build::CACHED_SITES;
use self::list::Shadows;
pub(super) use self::list::{UNSHADOWED, Verdict};
use self::roots::Roots;
use self::trie::Voxel;
use crate::index::error::{Result, ensure_intact};
use crate::index::odds::Absence;
use crate::index::sites::{Space, sphere};
use crate::index::support::{Interrupt, codec, memory};
use crate::index::tree::{NONE, Tree};

/// About what a core's own cache holds.
const CACHED_WORDS: usize = 1 << 19;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Grid {
    roots: Roots,
    #[serde(with = "codec::block")]
    voxels: Vec<u64>,
    /// The packed lists.
    #[serde(with = "codec::block")]
    words: Vec<u32>,
    cells: usize,
}

impl Shadows for (&Tree, &mut Absence) {
    const ARE_WANTED: bool = true;

    #[inline(always)]
    fn add(&mut self, number: u32) {
        let (tree, shadow) = self;
        **shadow =
            **shadow * Absence::of(tree.slot(number).map_or(0.0, |slot| tree.probability(slot)));
    }
}

impl Grid {
    /// The cells of a tree in 2 or 3 dimensions that has had no site added or removed.
    pub fn build(tree: &Tree, interrupted: Interrupt) -> Result<Self> {
        let roots = Roots::around(tree);
        let (voxels, words, cells) = match tree.space.dimensions() {
            2 => build::build::<2>(tree, roots, interrupted),
            _ => build::build::<3>(tree, roots, interrupted),
        }?;
        Ok(Self { roots, voxels, words, cells })
    }

    pub fn cell_count(&self) -> usize {
        self.cells
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.voxels[..]) + size_of_val(&self.words[..])
    }

    /// The LNN of a position, or `NONE` if it is invalid or the cells cannot tell.
    pub fn owner(&self, level: Level, position: &[f64]) -> Verdict {
        let space = self.roots.space;
        let point = match (space, position) {
            _ if space.check(position).is_err() => return NONE,
            (Space::Sphere, &[lon, lat]) => sphere::unit_vector(lon, lat),
            (_, &[x, y]) => [x, y, 0.0],
            (_, &[x, y, z]) => [x, y, z],
            _ => return NONE,
        };
        match space.dimensions() {
            2 => self.embedded_owner::<2>(level, point, ()),
            _ => self.embedded_owner::<3>(level, point, ()),
        }
    }

    /// The verdict at a point of the embedding, and the product over the shadows that it leaves out.
    #[inline]
    pub fn owner_and_shadow(&self, tree: &Tree, point: [f64; 3]) -> (Verdict, Absence) {
        let mut shadow = Absence::CERTAIN;
        let shadowed_by = (tree, &mut shadow);
        let verdict = match self.roots.space.dimensions() {
            2 => self.embedded_owner::<2>(tree.level, point, shadowed_by),
            _ => self.embedded_owner::<3>(tree.level, point, shadowed_by),
        };
        (verdict, shadow)
    }

    #[inline(always)]
    fn embedded_owner<const K: usize>(
        &self,
        level: Level,
        point: [f64; 3],
        shadowed_by: impl Shadows,
    ) -> Verdict {
        let Some((root, at)) = self.roots.fix::<K>(point) else { return NONE };
        match trie::locate(&self.voxels, root, at) {
            Voxel::List { start, shape, depth } => {
                let offsets = at.map(|x| ((x << depth >> 48) ^ 0x8000) as i16);
                let words = &self.words[start..];
                if self.words.len() > CACHED_WORDS {
                    memory::prefetch(&words[..shape.searched(K)]);
                }
                dispatch!(level, simd => list::winner(simd, words, shape, offsets, shadowed_by))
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
                let others = || &self.words[start..][shape.searched(axes)..shape.words(axes)];
                shape.candidates <= shape.entries
                    && (!shape.is_whole || shape.entries <= list::MAX_WHOLE)
                    && start + shape.words(axes) + list::OVERHANG <= self.words.len()
                    && self.words[start..start + shape.candidates].iter().all(is_site)
                    && others().iter().all(is_site)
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
