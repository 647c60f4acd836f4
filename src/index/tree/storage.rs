//! The blocks of a tree, and reading its sites.

use fearless_simd::{Level, dispatch};

use super::block::{BlockKind, CacheLine, LEAF, Leaf, NONE, squared_distance};
use super::chunked::Chunked;
use crate::index::odds::Absence;
use crate::index::sites::{Id, Numbering, Point, Space, sphere};

/// A write to a shared tree copies one chunk of blocks at each level, and the lists of chunks.
pub(super) const CHUNK_BLOCKS: usize = 32;
const CHUNK_LINKS: usize = 2048;

/// All leaves, or all nodes.
#[derive(Clone, Debug)]
pub(super) struct Blocks {
    pub lines: Chunked<CacheLine, CHUNK_BLOCKS>,
    /// For each block, its node and lane above.
    pub parents: Chunked<u32, CHUNK_LINKS>,
}

#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub space: Space,
    pub ids: Numbering,
    pub axes: usize,
    pub(super) leaves: Blocks,
    pub(super) nodes: Blocks,
    pub(super) root: u32,
    /// The root's height, at least 1.
    pub(super) height: usize,
    /// The root as a lane of a node: its box, greatest p and absence.
    pub(super) summary: Vec<f64>,
    /// For each site number, its slot.
    pub(super) slots: Chunked<u32, CHUNK_LINKS>,
    pub counts: Counts,
    /// The vector instructions that searches use.
    pub level: Level,
}

/// Counts of the sites. The mass only sizes searches, so its rounding is harmless.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub sites: usize,
    /// The sites with p > 0.
    pub possible: usize,
    /// The sum of p.
    pub mass: f64,
}

impl Counts {
    #[inline]
    pub(super) fn count(&mut self, p: f64, change: isize) {
        self.sites = self.sites.wrapping_add_signed(change);
        self.possible = self.possible.wrapping_add_signed(isize::from(p > 0.0) * change);
        self.mass += p * change as f64;
    }
}

impl Tree {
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

    pub fn bounds(&self) -> Option<Vec<(f64, f64)>> {
        if self.space != Space::Sphere {
            let extents = (0..self.axes).map(|axis| self.extent(axis));
            return (self.counts.sites > 0).then(|| extents.collect());
        }
        let positions = self.occupied().map(|slot| sphere::lon_lat(&self.point(slot)));
        let join = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
        let boxes = positions.map(|position| position.map(|x| (x, x)));
        boxes.reduce(|a, b| [join(a[0], b[0]), join(a[1], b[1])]).map(Vec::from)
    }

    pub fn bytes(&self) -> usize {
        let bytes = |blocks: &Blocks| blocks.lines.bytes() + blocks.parents.bytes();
        bytes(&self.leaves) + bytes(&self.nodes) + self.slots.bytes() + self.ids.bytes()
    }

    /// The slot of the site with this number, unless it was removed.
    #[inline]
    pub fn slot(&self, number: u32) -> Option<u32> {
        Some(self.slots.get_with_stride(number as usize, 1)[0]).filter(|&slot| slot != NONE)
    }

    #[inline]
    pub fn slot_of(&self, id: Id) -> Option<u32> {
        self.slot(self.ids.number(id)?)
    }

    #[inline]
    pub fn id(&self, slot: u32) -> Id<'_> {
        self.ids.id(self.number(slot))
    }

    /// Every slot that holds a site.
    pub fn occupied(&self) -> impl Iterator<Item = u32> + '_ {
        self.all_slots().filter(|&slot| self.number(slot) != NONE)
    }

    pub fn all_slots(&self) -> std::ops::Range<u32> {
        0..(self.leaves.lines.len() * LEAF) as u32
    }

    #[inline(always)]
    fn leaf_of(&self, slot: u32) -> (Leaf<'_>, usize) {
        (Leaf(self.leaves.lines.get(slot as usize / LEAF)), slot as usize % LEAF)
    }

    #[inline(always)]
    pub fn number(&self, slot: u32) -> u32 {
        let (leaf, lane) = self.leaf_of(slot);
        BlockKind::Leaf.links(leaf.0)[lane]
    }

    /// The probability and number of the site in `slot`.
    #[inline(always)]
    pub fn site(&self, slot: u32) -> (f64, u32) {
        let (leaf, lane) = self.leaf_of(slot);
        (leaf.value(self.axes, lane), BlockKind::Leaf.links(leaf.0)[lane])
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

    #[inline(always)]
    pub(super) fn squared_distance(&self, slot: u32, point: &Point) -> f64 {
        let (leaf, lane) = self.leaf_of(slot);
        let along = |axes: usize| {
            squared_distance((0..axes).map(|axis| leaf.value(axis, lane)), &point[..axes])
        };
        match self.axes {
            2 => along(2),
            3 => along(3),
            axes => along(axes),
        }
    }

    pub fn point(&self, slot: u32) -> Point {
        let mut point = Point::default();
        (0..self.axes).for_each(|axis| point[axis] = self.coordinate(slot, axis));
        point
    }

    /// The position of the site in `slot`, as users give it.
    pub fn position(&self, slot: u32) -> Vec<f64> {
        match self.space {
            Space::Sphere => sphere::given_lon_lat(&self.point(slot)).into(),
            Space::Euclidean(axes) => self.point(slot)[..axes].into(),
        }
    }

    /// The first three coordinates of the site in `slot`, padded with zeros.
    #[inline]
    pub fn vector(&self, slot: u32) -> [f64; 3] {
        std::array::from_fn(|axis| if axis < self.axes { self.coordinate(slot, axis) } else { 0.0 })
    }

    pub(super) fn blocks(&self, kind: BlockKind) -> &Blocks {
        if kind == BlockKind::Leaf { &self.leaves } else { &self.nodes }
    }

    pub(super) fn parent(&self, kind: BlockKind, block: u32) -> u32 {
        self.blocks(kind).parents.get(block as usize)[0]
    }
}

/// Writes the lane that stands for `block` in its parent.
pub(super) fn summarise(level: Level, kind: BlockKind, block: &[CacheLine], lane: &mut Vec<f64>) {
    dispatch!(level, simd => kind.summarise(simd, block, lane));
}
