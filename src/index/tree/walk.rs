//! The one depth-first traversal, compiled for each instruction set and the usual dimensions.

use fearless_simd::{dispatch, f64x8, mask64x8, prelude::*, u64x8};

use super::block::{BlockKind, FANOUT, LEAF, Leaf, NONE, Node};
use super::storage::Tree;
use crate::index::sites::{FAR, Point, Space, sphere};
use crate::index::support::memory;

/// Half-full nodes reach the most sites that an index holds in 14 levels.
const MAX_HEIGHT: usize = 16;
/// About what a core's own cache holds.
const CACHED_LEAVES: usize = 4096;

/// A site as seen from a query point.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hit {
    pub squared: f64,
    pub slot: u32,
}

/// A tree as seen from a query point, perhaps without one of its sites.
#[derive(Clone, Copy)]
pub(crate) struct Probe<'a> {
    pub tree: &'a Tree,
    pub point: &'a Point,
    /// The tree's own space, or its embedding for plain squared chords on the sphere.
    pub space: Space,
    /// The slot to leave out, or `NONE`.
    pub excluded: u32,
}

/// A search, to be compiled for the instructions `S` and for `AXES` axes, or any number if that is 0.
pub(super) trait Search {
    type Output;
    fn run<S: Simd, const AXES: usize>(self, simd: S, probe: &Probe) -> Self::Output;
}

/// What a search does at each block.
pub(super) trait Visitor<S: Simd> {
    /// Whether to enter the nearest child first, which pays where the bound shrinks.
    const NEAREST_FIRST: bool;
    fn reads_probabilities(&self) -> bool;
    /// The squared distance beyond which children are skipped.
    fn bound(&self) -> f64;
    /// Which children to enter, of those within the bound.
    fn node(&mut self, simd: S, node: Node, place: (u32, usize)) -> mask64x8<S>;
    /// `squared` is infinite for vacant lanes and for the excluded site.
    fn leaf(&mut self, simd: S, leaf: Leaf, first_slot: u32, squared: [f64x8<S>; 2]);
}

#[derive(Clone, Copy)]
struct Visit<'a, S: Simd> {
    node: Node<'a>,
    near: f64x8<S>,
    /// A bit for each child that is yet to be entered.
    left: u64,
}

impl<S: Simd> Visit<'_, S> {
    /// Which of the children `lanes` to enter first.
    #[inline(always)]
    fn first<V: Visitor<S>>(&self, lanes: u64) -> usize {
        if !V::NEAREST_FIRST {
            return lanes.trailing_zeros() as usize;
        }
        // The lane rides in the low bits of the least distance.
        let simd = self.near.simd;
        let keys = (self.near.to_bits() & !7) | u64x8::from_fn(simd, |lane| lane as u64);
        let none = f64x8::splat(simd, f64::INFINITY);
        let keys = mask64x8::from_bitmask(simd, lanes).select(f64x8::from_bits(keys), none);
        keys.reduce_min().to_bits() as usize % FANOUT
    }
}

impl Tree {
    #[inline]
    pub fn probe<'a>(&'a self, point: &'a Point, excluded: u32) -> Probe<'a> {
        Probe { tree: self, point, space: self.space, excluded }
    }

    /// A probe whose distances are those of the embedding, with no ties but exact ones.
    pub fn plain_probe<'a>(&'a self, point: &'a Point) -> Probe<'a> {
        Probe { space: Space::Euclidean(self.axes), ..self.probe(point, NONE) }
    }
}

impl Probe<'_> {
    #[inline(always)]
    pub(super) fn search<K: Search>(&self, search: K) -> K::Output {
        // A constant space lets the compiler leave the sphere's tests out of the other searches.
        let (level, within) = (self.tree.level, |space| Probe { space, ..*self });
        match self.space {
            Space::Sphere => {
                dispatch!(level, simd => search.run::<_, 3>(simd, &within(Space::Sphere)))
            }
            Space::Euclidean(2) => {
                dispatch!(level, simd => search.run::<_, 2>(simd, &within(Space::Euclidean(2))))
            }
            Space::Euclidean(3) => {
                dispatch!(level, simd => search.run::<_, 3>(simd, &within(Space::Euclidean(3))))
            }
            Space::Euclidean(axes) => {
                dispatch!(level, simd => search.run::<_, 0>(simd, &within(Space::Euclidean(axes))))
            }
        }
    }

    #[inline(always)]
    pub(super) fn walk<S: Simd, const AXES: usize, V: Visitor<S>>(&self, simd: S, visitor: &mut V) {
        let tree = self.tree;
        let axes = if AXES == 0 { tree.axes } else { AXES };
        let infinity = f64x8::splat(simd, f64::INFINITY);
        let lane_numbers = u64x8::from_fn(simd, |lane| lane as u64);
        let large = tree.leaves.lines.len() > CACHED_LEAVES;
        let mut visits = [None::<Visit<S>>; MAX_HEIGHT];
        let (mut block, mut height) = (tree.root, tree.height);
        loop {
            let node =
                Node(tree.nodes.lines.get_with_stride(block as usize, BlockKind::Node.lines(axes)));
            let left = visitor.node(simd, node, (block, height)).to_bitmask();
            let mut visit = Visit { node, near: node.nearest(simd, self.point), left };
            // A child around the point is the nearest, which is quicker to see than its distance.
            let around = node.holding(simd, self.point).to_bitmask() & left;
            if V::NEAREST_FIRST && height > 1 && around != 0 {
                visit.left ^= around & around.wrapping_neg();
                visits[height % MAX_HEIGHT] = Some(visit);
                if large && height == 2 && visit.left != 0 {
                    let next = node.child(visit.first::<V>(visit.left));
                    if next != NONE {
                        memory::prefetch(
                            tree.nodes
                                .lines
                                .get_with_stride(next as usize, BlockKind::Node.lines(axes)),
                        );
                    }
                }
                (block, height) = (node.child(around.trailing_zeros() as usize), height - 1);
                continue;
            }
            loop {
                let open = visit.near.simd_le(self.box_bound(visitor.bound(), 1.0)).to_bitmask()
                    & visit.left;
                if open == 0 {
                    height += 1;
                    match visits.get(height) {
                        Some(&Some(above)) => visit = above,
                        _ => return,
                    }
                    continue;
                }
                let lane = visit.first::<V>(open);
                visit.left = open ^ 1 << lane;
                block = visit.node.child(lane);
                if height > 1 {
                    visits[height % MAX_HEIGHT] = Some(visit);
                    height -= 1;
                    break;
                }
                if large && visit.left != 0 {
                    // The next leaf is on its way while this one is read.
                    let next = visit.first::<V>(visit.left);
                    let next = tree.leaves.lines.get_with_stride(
                        visit.node.child(next) as usize,
                        BlockKind::Leaf.lines(axes),
                    );
                    memory::prefetch(
                        &next[..2 * (axes + usize::from(visitor.reads_probabilities()))],
                    );
                }
                let leaf = Leaf(
                    tree.leaves.lines.get_with_stride(block as usize, BlockKind::Leaf.lines(axes)),
                );
                memory::prefetch(&BlockKind::Leaf.links(leaf.0)[..1]);
                let mut squared = leaf.squared(simd, self.point);
                if matches!(self.space, Space::Sphere)
                    && squared[0].max(squared[1]).simd_gt(FAR).any_true()
                {
                    squared = self.stretch(leaf, squared);
                }
                if block == self.excluded / LEAF as u32 {
                    let lane = u64::from(self.excluded) % LEAF as u64;
                    squared[0] = lane_numbers.simd_eq(lane).select(infinity, squared[0]);
                    squared[1] = (lane_numbers + 8).simd_eq(lane).select(infinity, squared[1]);
                }
                visitor.leaf(simd, leaf, block * LEAF as u32, squared);
            }
        }
    }

    /// What `squared` is among the distances of boxes, erring on `side`: -1 or 1.
    #[inline(always)]
    pub(super) fn box_bound(&self, squared: f64, side: f64) -> f64 {
        if matches!(self.space, Space::Sphere) {
            sphere::squared_chord(squared, side)
        } else {
            squared
        }
    }

    #[inline(always)]
    fn stretch<S: Simd>(&self, leaf: Leaf, mut squared: [f64x8<S>; 2]) -> [f64x8<S>; 2] {
        let simd = squared[0].simd;
        for (chord, rest) in squared.iter_mut().zip(leaf.squared(simd, &self.point.map(|x| -x))) {
            let stretched = f64x8::from_fn(simd, |lane| sphere::stretched(rest[lane]));
            *chord = chord.simd_gt(FAR).select(stretched, *chord);
        }
        squared
    }

    /// The squared distance of one site, as a search finds it.
    #[inline]
    pub fn squared_to(&self, slot: u32) -> f64 {
        let squared = self.tree.squared_distance(slot, self.point);
        match self.space {
            Space::Sphere if squared > FAR => {
                sphere::stretched(self.tree.squared_distance(slot, &self.point.map(|x| -x)))
            }
            _ => squared,
        }
    }

    /// For each height, the node and lane that the excluded site lies under.
    #[inline(always)]
    pub(super) fn excluded_path(&self) -> [u32; MAX_HEIGHT] {
        let mut path = [NONE; MAX_HEIGHT];
        if self.excluded != NONE {
            let mut block = self.excluded / LEAF as u32;
            for height in 0..self.tree.height {
                path[height + 1] = self.tree.parent(BlockKind::at(height), block);
                block = path[height + 1] / FANOUT as u32;
            }
        }
        path
    }
}
