//! The memory layout of leaves and nodes: columns of doubles, one lane an entry, then the links.
//!
//! | block | lanes | columns | link |
//! | --- | --- | --- | --- |
//! | leaf | 16 sites | each coordinate, p | the site's number |
//! | node | 8 children | least and greatest of each coordinate, greatest p, absence (two) | the child |
//!
//! A vacant lane lies at infinity, so that searches need no test for it.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x8, mask64x8, prelude::*};

use crate::index::odds::Absence;
use crate::index::sites::Point;

pub(super) const FANOUT: usize = 8;
pub(crate) const LEAF: usize = 16;
/// The link of a vacant lane, the parent of the root and the slot of a removed site.
pub(crate) const NONE: u32 = u32::MAX;

/// One vector, and one cache line.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct CacheLine([f64; 8]);

impl CacheLine {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlockKind {
    Leaf,
    Node,
}

impl BlockKind {
    /// Leaves are at height 0.
    pub fn at(height: usize) -> Self {
        if height == 0 { BlockKind::Leaf } else { BlockKind::Node }
    }

    #[inline(always)]
    pub const fn lanes(self) -> usize {
        match self {
            BlockKind::Leaf => LEAF,
            BlockKind::Node => FANOUT,
        }
    }

    #[inline(always)]
    pub const fn lines(self, axes: usize) -> usize {
        match self {
            BlockKind::Leaf => 2 * (axes + 1) + 1,
            BlockKind::Node => 2 * axes + 4,
        }
    }

    /// A block with every lane vacant.
    pub fn vacant(self, axes: usize) -> Vec<CacheLine> {
        let (below, above) = (f64::NEG_INFINITY, f64::INFINITY);
        let columns = match self {
            BlockKind::Leaf => [vec![above; 2 * axes], vec![0.0; 2]].concat(),
            BlockKind::Node => [[above, below].repeat(axes), vec![0.0, 1.0, 0.0]].concat(),
        };
        let links = bytemuck::cast([NONE; 16]);
        columns.into_iter().map(|value| CacheLine([value; 8])).chain([links]).collect()
    }

    /// The values of one lane, column by column.
    #[inline(always)]
    pub fn lane(self, block: &[CacheLine], lane: usize) -> impl Iterator<Item = f64> {
        let values: &[f64] = bytemuck::cast_slice(&block[..block.len() - 1]);
        values.chunks_exact(self.lanes()).map(move |column| column[lane])
    }

    #[inline(always)]
    pub fn set_lane(
        self,
        block: &mut [CacheLine],
        lane: usize,
        values: impl IntoIterator<Item = f64>,
        link: u32,
    ) {
        let (columns, links) = block.split_at_mut(block.len() - 1);
        let columns = bytemuck::cast_slice_mut::<_, f64>(columns).chunks_exact_mut(self.lanes());
        columns.zip(values).for_each(|(column, value)| column[lane] = value);
        bytemuck::cast_slice_mut(links)[lane] = link;
    }

    #[inline(always)]
    pub fn links(self, block: &[CacheLine]) -> &[u32] {
        &bytemuck::cast_ref::<_, [u32; 16]>(&block[block.len() - 1])[..self.lanes()]
    }

    /// Writes the lane that stands for `block` in its parent.
    #[inline(always)]
    pub fn summarise<S: Simd>(self, simd: S, block: &[CacheLine], lane: &mut Vec<f64>) {
        lane.clear();
        let (greatest_p, absence) = match self {
            BlockKind::Leaf => {
                let leaf = Leaf(block);
                for axis in 0..leaf.axes() {
                    let [a, b] = leaf.column(simd, axis);
                    let nothing = f64x8::splat(simd, f64::NEG_INFINITY);
                    let high_a = a.simd_lt(f64::INFINITY).select(a, nothing);
                    let high_b = b.simd_lt(f64::INFINITY).select(b, nothing);
                    lane.extend([a.min(b).reduce_min(), high_a.max(high_b).reduce_max()]);
                }
                let [a, b] = leaf.probabilities(simd);
                (a.max(b), Absence::of(a) * Absence::of(b))
            }
            BlockKind::Node => {
                let node = Node(block);
                for axis in 0..node.axes() {
                    let (low, high) = node.sides(simd, axis);
                    lane.extend([low.reduce_min(), high.reduce_max()]);
                }
                (node.greatest_p(simd), node.absence(simd))
            }
        };
        let absence = absence.reduce();
        lane.extend([greatest_p.reduce_max(), absence.high, absence.low]);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Leaf<'a>(pub &'a [CacheLine]);

impl Leaf<'_> {
    #[inline(always)]
    fn axes(self) -> usize {
        (self.0.len() - 3) / 2
    }

    #[inline(always)]
    fn column<S: Simd>(self, simd: S, column: usize) -> [f64x8<S>; 2] {
        [self.0[2 * column].load(simd), self.0[2 * column + 1].load(simd)]
    }

    #[inline(always)]
    pub fn probabilities<S: Simd>(self, simd: S) -> [f64x8<S>; 2] {
        self.column(simd, self.axes())
    }

    #[inline(always)]
    pub fn value(self, column: usize, lane: usize) -> f64 {
        self.0[2 * column + lane / 8].0[lane % 8]
    }

    /// The squared distance of each site. It rounds as [`squared_distance`] does.
    #[inline(always)]
    pub fn squared<S: Simd>(self, simd: S, point: &Point) -> [f64x8<S>; 2] {
        let mut sums = [f64x8::splat(simd, -0.0); 2];
        for (axis, &x) in point[..self.axes()].iter().enumerate() {
            let [a, b] = self.column(simd, axis);
            sums = [sums[0] + (a - x) * (a - x), sums[1] + (b - x) * (b - x)];
        }
        sums
    }
}

/// The squared distance that decides which of two sites is closer. It sums in the order of the axes
/// and never fuses, so that it rounds alike on every CPU.
#[inline(always)]
pub(crate) fn squared_distance(a: impl IntoIterator<Item = f64>, b: &[f64]) -> f64 {
    a.into_iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a>(pub &'a [CacheLine]);

impl Node<'_> {
    #[inline(always)]
    fn axes(self) -> usize {
        (self.0.len() - 4) / 2
    }

    #[inline(always)]
    fn sides<S: Simd>(self, simd: S, axis: usize) -> (f64x8<S>, f64x8<S>) {
        (self.0[2 * axis].load(simd), self.0[2 * axis + 1].load(simd))
    }

    #[inline(always)]
    pub fn greatest_p<S: Simd>(self, simd: S) -> f64x8<S> {
        self.0[2 * self.axes()].load(simd)
    }

    #[inline(always)]
    pub fn absence<S: Simd>(self, simd: S) -> Absence<f64x8<S>> {
        let lines = &self.0[2 * self.axes() + 1..];
        Absence { high: lines[0].load(simd), low: lines[1].load(simd) }
    }

    #[inline(always)]
    pub fn child(self, lane: usize) -> u32 {
        BlockKind::Node.links(self.0)[lane % FANOUT]
    }

    /// The children whose boxes hold `point`.
    #[inline(always)]
    pub fn holding<S: Simd>(self, simd: S, point: &Point) -> mask64x8<S> {
        let mut holding = mask64x8::splat(simd, true);
        for (axis, &x) in point[..self.axes()].iter().enumerate() {
            let (low, high) = self.sides(simd, axis);
            holding &= low.simd_le(x) & high.simd_ge(x);
        }
        holding
    }

    /// For each child, a squared distance that none of its sites is below. Rounding is monotone, so
    /// this and [`Self::farthest`] bound the rounded distances exactly.
    #[inline(always)]
    pub fn nearest<S: Simd>(self, simd: S, point: &Point) -> f64x8<S> {
        let mut sum = f64x8::splat(simd, -0.0);
        for (axis, &x) in point[..self.axes()].iter().enumerate() {
            let (low, high) = self.sides(simd, axis);
            let gap = low.max(high.min(x)) - x;
            sum += gap * gap;
        }
        sum
    }

    /// For each child, a squared distance that none of its sites is above.
    #[inline(always)]
    pub fn farthest<S: Simd>(self, simd: S, point: &Point) -> f64x8<S> {
        let mut sum = f64x8::splat(simd, -0.0);
        for (axis, &x) in point[..self.axes()].iter().enumerate() {
            let (low, high) = self.sides(simd, axis);
            let gap = (high - x).max(f64x8::splat(simd, x) - low);
            sum += gap * gap;
        }
        sum
    }
}
