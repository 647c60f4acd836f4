//! The sites as a graph sees them: those that each node leads to, and those on each edge.

use super::anchor::Anchor;
use super::graph::Joined;
use crate::index::error::Result;
use crate::index::support::memory;
use crate::index::tree::Tree;

#[derive(Clone, Copy, Debug)]
pub(super) struct OnEdge {
    pub site: u32,
    pub share: f64,
    pub step: f64,
}

#[derive(Debug)]
pub(super) struct Placement {
    /// A site's number, and the cost of getting to it.
    pub by_node: MultiMap<(u32, f64)>,
    pub by_edge: MultiMap<OnEdge>,
    /// Every site's number is less.
    pub numbers: usize,
}

impl Placement {
    pub fn new(graph: &Joined, tree: &Tree) -> Result<Self> {
        let (mut by_node, mut by_edge, mut numbers) = (vec![], vec![], 0);
        for slot in tree.occupied() {
            let (site, anchor) = (tree.number(slot), Anchor::of(graph, tree, &tree.point(slot)));
            for (node, cost) in
                anchor.nodes(graph, false).into_iter().filter(|way| way.1 < f64::INFINITY)
            {
                memory::push(&mut by_node, (node, (site, cost)))?;
            }
            if let Anchor::Edge { edge, share, step } = anchor {
                memory::push(&mut by_edge, (edge, OnEdge { site, share, step }))?;
            }
            numbers = numbers.max(site as usize + 1);
        }
        Ok(Self { by_node: MultiMap::new(by_node)?, by_edge: MultiMap::new(by_edge)?, numbers })
    }

    pub fn bytes(&self) -> usize {
        self.by_node.bytes() + self.by_edge.bytes()
    }
}

/// Values under numbers, in memory that follows the values: a small partition has a large graph.
#[derive(Debug)]
pub(super) struct MultiMap<T> {
    /// In the order of their buckets.
    pub entries: Vec<(u32, T)>,
    starts: Vec<u32>,
    shift: u32,
}

impl<T> MultiMap<T> {
    fn new(mut entries: Vec<(u32, T)>) -> Result<Self> {
        let buckets = (2 * entries.len()).next_power_of_two().max(2);
        let shift = u64::BITS - buckets.ilog2();
        entries.sort_unstable_by_key(|&(key, _)| bucket(key, shift));
        entries.shrink_to_fit();
        let mut starts: Vec<u32> = memory::zeroed(buckets + 1)?;
        entries.iter().for_each(|&(key, _)| starts[bucket(key, shift) + 1] += 1);
        (0..buckets).for_each(|bucket| starts[bucket + 1] += starts[bucket]);
        Ok(Self { entries, starts, shift })
    }

    #[inline(always)]
    pub fn get(&self, key: u32) -> impl Iterator<Item = &T> {
        let range = &self.starts[bucket(key, self.shift)..][..2];
        let entries = self.entries[range[0] as usize..range[1] as usize].iter();
        entries.filter(move |entry| entry.0 == key).map(|(_, value)| value)
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.entries[..]) + size_of_val(&self.starts[..])
    }
}

#[inline(always)]
fn bucket(key: u32, shift: u32) -> usize {
    (u64::from(key).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize
}
