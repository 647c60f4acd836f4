//! Changing a tree in O(log n), as in a B-tree: a full block is split on the way down.
//!
//! The aggregates on the way back up are recomputed from their children, never adjusted, so they
//! stay as tight and as precise as after a build.

use fearless_simd::{dispatch, prelude::*};

use super::block::{BlockKind, CacheLine, FANOUT, LEAF, NONE, Node};
use super::build::widest_axis;
use super::storage::{Blocks, Tree, summarise};
use crate::index::sites::{Id, Point};
use crate::index::support::sort;

impl Tree {
    /// Adds a site whose id no other has.
    pub fn insert(&mut self, id: Id, point: &Point, p: f64) {
        let number = self.ids.number(id).unwrap_or_else(|| self.ids.add(id));
        if self.free_lane(BlockKind::Node, self.root).is_none() {
            let old_root = std::mem::replace(&mut self.root, self.nodes.lines.len() as u32);
            self.push_block(BlockKind::Node);
            self.attach(BlockKind::Node, old_root, self.root * FANOUT as u32);
            self.height += 1;
        }
        let mut block = self.root;
        for height in (0..self.height).rev() {
            let kind = BlockKind::at(height);
            let mut child = self.nearest_child(block, point);
            if self.free_lane(kind, child).is_none() {
                self.split(height, child, block);
                child = self.nearest_child(block, point);
            }
            // Boxes may overlap, so after a split another full child can be as near.
            block = match self.free_lane(kind, child) {
                Some(_) => child,
                None => self.blocks(kind).lines.len() as u32 - 1,
            };
        }
        let lane = self.free_lane(BlockKind::Leaf, block).expect("a full leaf was split");
        if number as usize == self.slots.len() {
            self.slots.push(&[NONE]);
        }
        self.counts.count(p, 1);
        self.write_site(block * LEAF as u32 + lane as u32, number, point, p);
    }

    pub fn set_probability(&mut self, slot: u32, p: f64) {
        self.counts.count(self.probability(slot), -1);
        self.counts.count(p, 1);
        self.write_site(slot, self.number(slot), &self.point(slot), p);
    }

    pub fn remove(&mut self, slot: u32) {
        self.counts.count(self.probability(slot), -1);
        let number = self.number(slot);
        self.slots.get_mut(number as usize)[0] = NONE;
        self.write_site(slot, NONE, &Point::default().map(|_| f64::INFINITY), 0.0);
    }

    fn write_site(&mut self, slot: u32, number: u32, point: &Point, p: f64) {
        let values = point[..self.axes].iter().copied().chain([p]);
        self.write_lane(0, slot, values, number);
        let (mut kind, mut block) = (BlockKind::Leaf, slot / LEAF as u32);
        while let Some(parent) = Some(self.parent(kind, block)).filter(|&above| above != NONE) {
            self.attach(kind, block, parent);
            (kind, block) = (BlockKind::Node, parent / FANOUT as u32);
        }
        summarise(
            self.level,
            BlockKind::Node,
            self.nodes.lines.get(block as usize),
            &mut self.summary,
        );
    }

    /// Writes a lane of a block at `height`, and points what it links to back at `place`.
    fn write_lane(
        &mut self,
        height: usize,
        place: u32,
        values: impl Iterator<Item = f64>,
        link: u32,
    ) {
        let kind = BlockKind::at(height);
        let block = self.blocks_mut(kind).lines.get_mut(place as usize / kind.lanes());
        kind.set_lane(block, place as usize % kind.lanes(), values, link);
        let back = match height {
            0 => &mut self.slots,
            _ => &mut self.blocks_mut(BlockKind::at(height - 1)).parents,
        };
        // Writing the same value would copy a shared chunk for nothing.
        if link != NONE && back.get(link as usize)[0] != place {
            back.get_mut(link as usize)[0] = place;
        }
    }

    /// Puts the summary of `block` in the node and lane `parent`.
    fn attach(&mut self, kind: BlockKind, block: u32, parent: u32) {
        let mut summary = std::mem::take(&mut self.summary);
        summarise(self.level, kind, self.blocks(kind).lines.get(block as usize), &mut summary);
        let height = if kind == BlockKind::Leaf { 1 } else { 2 };
        self.write_lane(height, parent, summary.iter().copied(), block);
        self.summary = summary;
    }

    /// Moves half of a full block to a new one beside it. `parent` has a free lane.
    fn split(&mut self, height: usize, block: u32, parent: u32) {
        let (kind, axes) = (BlockKind::at(height), self.axes);
        let old: Vec<CacheLine> = self.blocks(kind).lines.get(block as usize).to_vec();
        let corner = |lane: usize| {
            let mut corner = Point::default();
            let lows = kind.lane(&old, lane).step_by(if kind == BlockKind::Leaf { 1 } else { 2 });
            corner[..axes].iter_mut().zip(lows).for_each(|(to, low)| *to = low);
            corner
        };
        let corners: Vec<Point> = (0..kind.lanes()).map(corner).collect();
        let axis = widest_axis(corners.iter().copied().filter(|corner| corner[0].is_finite()));
        let mut lanes: Vec<usize> = (0..kind.lanes()).collect();
        lanes.sort_by(|&a, &b| sort::order(corners[a][axis], corners[b][axis]));

        let (sibling, vacant) = (self.push_block(kind), kind.vacant(axes));
        let place = |block: u32, lane: usize| block * kind.lanes() as u32 + lane as u32;
        for (to, &from) in lanes[kind.lanes() / 2..].iter().enumerate() {
            self.write_lane(
                height,
                place(sibling, to),
                kind.lane(&old, from),
                kind.links(&old)[from],
            );
            self.write_lane(height, place(block, from), kind.lane(&vacant, 0), NONE);
        }
        let free = self.free_lane(BlockKind::Node, parent).expect("a full parent was split");
        self.attach(kind, block, self.parent(kind, block));
        self.attach(kind, sibling, parent * FANOUT as u32 + free as u32);
    }

    fn push_block(&mut self, kind: BlockKind) -> u32 {
        let vacant = kind.vacant(self.axes);
        let blocks = self.blocks_mut(kind);
        blocks.lines.push(&vacant);
        blocks.parents.push(&[NONE]);
        blocks.lines.len() as u32 - 1
    }

    fn free_lane(&self, kind: BlockKind, block: u32) -> Option<usize> {
        kind.links(self.blocks(kind).lines.get(block as usize))
            .iter()
            .position(|&link| link == NONE)
    }

    /// The child whose box must grow least to hold `point`; of those that hold it, the smallest.
    fn nearest_child(&self, node: u32, point: &Point) -> u32 {
        let node = Node(self.nodes.lines.get(node as usize));
        let (near, far) = dispatch!(self.level, simd => {
            (node.nearest(simd, point).to_array(), node.farthest(simd, point).to_array())
        });
        let lanes = (0..FANOUT).filter(|&lane| node.child(lane) != NONE);
        let lane = lanes.min_by_key(|&lane| (near[lane].to_bits(), far[lane].to_bits()));
        node.child(lane.expect("a node has a child"))
    }

    fn blocks_mut(&mut self, kind: BlockKind) -> &mut Blocks {
        if kind == BlockKind::Leaf { &mut self.leaves } else { &mut self.nodes }
    }
}
