//! The Pareto structure: a kd-tree with probability aggregates, in linear space.
//!
//! The paper's Sections 5.2 and 6 reduce an LNN query to two primitives: the nearest site above a
//! probability ([`gather`]), and the product of (1 - p) over a ball ([`ball`]). One tree answers both
//! in every dimension, since each child of a node carries its box, its greatest p and that product.
//!
//! Three levels of binary splits make one node, so that a step down is one vector operation. All
//! leaves are at one depth. A site's *slot* is its leaf and lane.

mod ball;
mod block;
mod build;
mod chunked;
mod counting;
mod gather;
mod nearest;
mod patch;
mod saved;
mod walk;

use fearless_simd::{Level, dispatch};

use self::block::{Kind, Leaf, Row};
pub(super) use self::block::{LEAF, NONE, squared_distance};
use self::chunked::Chunked;
pub(super) use self::gather::{Gatherer, Hit, Shell};
pub(super) use self::saved::SavedTree;
pub(super) use self::walk::Probe;
use super::absence::Absence;
use super::space::Point;

/// A write to a shared tree copies one chunk of blocks at each level, and the lists of chunks.
const CHUNK_BLOCKS: usize = 32;
const CHUNK_LINKS: usize = 2048;

/// All leaves, or all nodes.
#[derive(Clone, Debug)]
struct Blocks {
    rows: Chunked<Row, CHUNK_BLOCKS>,
    /// For each block, its node and lane above.
    parents: Chunked<u32, CHUNK_LINKS>,
}

#[derive(Clone, Debug)]
pub(super) struct Tree {
    axes: usize,
    leaves: Blocks,
    nodes: Blocks,
    root: u32,
    /// The root's height, at least 1.
    height: usize,
    /// The root as a lane of a node: its box, greatest p and absence.
    summary: Vec<f64>,
    /// For each site number, its slot.
    slots: Chunked<u32, CHUNK_LINKS>,
    census: Census,
    /// The vector instructions that searches use.
    pub level: Level,
}

/// Counts of the sites. The mass only sizes searches, so its rounding is harmless.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Census {
    pub sites: usize,
    /// The sites with p > 0.
    pub possible: usize,
    /// The sum of p.
    pub mass: f64,
}

impl Census {
    #[inline]
    fn count(&mut self, p: f64, change: isize) {
        self.sites = self.sites.wrapping_add_signed(change);
        self.possible = self.possible.wrapping_add_signed(isize::from(p > 0.0) * change);
        self.mass += p * change as f64;
    }
}

impl Tree {
    #[inline]
    pub fn axes(&self) -> usize {
        self.axes
    }

    #[inline]
    pub fn census(&self) -> Census {
        self.census
    }

    #[inline]
    pub fn greatest_p(&self) -> f64 {
        self.summary[2 * self.axes]
    }

    /// The chance that no site at all is present.
    pub fn absence(&self) -> Absence {
        Absence { high: self.summary[2 * self.axes + 1], low: self.summary[2 * self.axes + 2] }
    }

    /// The least and greatest coordinate of the sites on `axis`.
    pub fn extent(&self, axis: usize) -> (f64, f64) {
        (self.summary[2 * axis], self.summary[2 * axis + 1])
    }

    pub fn bytes(&self) -> usize {
        let bytes = |blocks: &Blocks| blocks.rows.bytes() + blocks.parents.bytes();
        bytes(&self.leaves) + bytes(&self.nodes) + self.slots.bytes()
    }

    /// The slot of the site with this number, unless it was removed.
    #[inline]
    pub fn slot(&self, number: u32) -> Option<u32> {
        Some(self.slots.get_with_stride(number as usize, 1)[0]).filter(|&slot| slot != NONE)
    }

    /// Every slot that holds a site.
    pub fn occupied(&self) -> impl Iterator<Item = u32> + '_ {
        (0..(self.leaves.rows.len() * LEAF) as u32).filter(|&slot| self.number(slot) != NONE)
    }

    #[inline(always)]
    fn leaf_of(&self, slot: u32) -> (Leaf<'_>, usize) {
        (Leaf(self.leaves.rows.get(slot as usize / LEAF)), slot as usize % LEAF)
    }

    #[inline(always)]
    pub fn number(&self, slot: u32) -> u32 {
        let (leaf, lane) = self.leaf_of(slot);
        Kind::Leaf.links(leaf.0)[lane]
    }

    /// The probability and number of the site in `slot`.
    #[inline(always)]
    pub fn site(&self, slot: u32) -> (f64, u32) {
        let (leaf, lane) = self.leaf_of(slot);
        (leaf.value(self.axes, lane), Kind::Leaf.links(leaf.0)[lane])
    }

    #[inline(always)]
    pub fn probability(&self, slot: u32) -> f64 {
        self.coordinate(slot, self.axes)
    }

    #[inline(always)]
    pub fn coordinate(&self, slot: u32, axis: usize) -> f64 {
        let (leaf, lane) = self.leaf_of(slot);
        leaf.value(axis, lane)
    }

    #[inline]
    pub fn squared_distance(&self, slot: u32, point: &Point) -> f64 {
        let (leaf, lane) = self.leaf_of(slot);
        squared_distance(Kind::Leaf.lane(leaf.0, lane), &point[..self.axes])
    }

    pub fn point(&self, slot: u32) -> Point {
        let mut point = Point::default();
        (0..self.axes).for_each(|axis| point[axis] = self.coordinate(slot, axis));
        point
    }

    fn blocks(&self, kind: Kind) -> &Blocks {
        if kind == Kind::Leaf { &self.leaves } else { &self.nodes }
    }

    fn parent(&self, kind: Kind, block: u32) -> u32 {
        self.blocks(kind).parents.get(block as usize)[0]
    }
}

/// Writes the lane that stands for `block` in its parent.
fn summarise(level: Level, kind: Kind, block: &[Row], lane: &mut Vec<f64>) {
    dispatch!(level, simd => kind.summarise(simd, block, lane));
}
