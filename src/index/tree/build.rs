//! Building a tree: split the sites on their widest side until leaves remain, then stack nodes.
//!
//! Splits fall on multiples of a full subtree, so the shape depends only on the number of sites.

use fearless_simd::Level;

use super::block::{BlockKind, CacheLine, FANOUT, LEAF, Leaf, NONE};
use super::chunked::Chunked;
use super::storage::{Blocks, CHUNK_BLOCKS, Counts, Tree, summarise};
use crate::index::error::Result;
use crate::index::sites::{Numbering, Sites, SortedIds, Space};
use crate::index::support::{Interrupt, memory, sort, threads};

/// Ranges up to this size are one job. A thread is not worth starting for less.
const JOB_SITES: usize = 16_384;
/// How many sites tell which side is widest.
const SAMPLE: usize = 32;

#[derive(Clone, Copy)]
struct Item<const AXES: usize> {
    point: [f64; AXES],
    number: u32,
}

impl Tree {
    pub fn build(sites: &Sites, interrupted: Interrupt) -> Result<Self> {
        let (ids, order) = sites.sort_ids()?;
        let leaves = match sites.space().axes() {
            1 => leaves::<1>(sites, &order, interrupted),
            2 => leaves::<2>(sites, &order, interrupted),
            3 => leaves::<3>(sites, &order, interrupted),
            4..=8 => leaves::<8>(sites, &order, interrupted),
            _ => leaves::<16>(sites, &order, interrupted),
        }?;
        Self::over(leaves, sites.space(), ids)
    }

    /// The tree over `leaves`, whose sites are numbered by `ids`.
    pub(super) fn over(leaves: Vec<CacheLine>, space: Space, ids: SortedIds) -> Result<Self> {
        let (level, axes, len) = (Level::new(), space.axes(), ids.len());
        let leaves: Chunked<CacheLine, CHUNK_BLOCKS> =
            Chunked::new(leaves, BlockKind::Leaf.lines(axes));
        let (mut slots, mut counts) =
            (memory::collect(std::iter::repeat_n(NONE, len))?, Counts::default());
        for leaf in 0..leaves.len() {
            let block = leaves.get(leaf);
            for (lane, &number) in BlockKind::Leaf.links(block).iter().enumerate() {
                if let Some(slot) = slots.get_mut(number as usize) {
                    *slot = (leaf * LEAF + lane) as u32;
                    counts.count(Leaf(block).value(axes, lane), 1);
                }
            }
        }

        let (vacant, stride) = (BlockKind::Node.vacant(axes), BlockKind::Node.lines(axes));
        let above = |blocks: &usize| (*blocks > 1).then(|| blocks.div_ceil(FANOUT));
        let node_count: usize =
            std::iter::successors(Some(leaves.len().div_ceil(FANOUT)), above).sum();
        let (mut nodes, mut summary) = (memory::with_capacity(node_count * stride)?, Vec::new());
        let (mut leaf_parents, mut node_parents) =
            (memory::with_capacity(leaves.len())?, memory::with_capacity(node_count)?);
        let (mut children, mut height) = (0..leaves.len(), 0);
        while height == 0 || children.len() > 1 {
            let first = nodes.len() / stride;
            for (i, child) in children.enumerate() {
                let (block, parents) = match height {
                    0 => (leaves.get(child), &mut leaf_parents),
                    _ => (&nodes[child * stride..][..stride], &mut node_parents),
                };
                summarise(level, BlockKind::at(height), block, &mut summary);
                parents.push((first * FANOUT + i) as u32);
                if i % FANOUT == 0 {
                    nodes.extend_from_slice(&vacant);
                }
                let node = &mut nodes[(first + i / FANOUT) * stride..];
                BlockKind::Node.set_lane(node, i % FANOUT, summary.iter().copied(), child as u32);
            }
            (children, height) = (first..nodes.len() / stride, height + 1);
        }
        node_parents.push(NONE);
        summarise(level, BlockKind::Node, &nodes[children.start * stride..], &mut summary);
        Ok(Self {
            space,
            ids: Numbering::new(ids),
            axes,
            leaves: Blocks { lines: leaves, parents: Chunked::new(leaf_parents, 1) },
            nodes: Blocks {
                lines: Chunked::new(nodes, stride),
                parents: Chunked::new(node_parents, 1),
            },
            root: children.start as u32,
            height,
            summary,
            slots: Chunked::new(slots, 1),
            counts,
            level,
        })
    }
}

/// `order` gives, for each site number, the site's place in `sites`.
fn leaves<const AXES: usize>(
    sites: &Sites,
    order: &[u32],
    interrupted: Interrupt,
) -> Result<Vec<CacheLine>> {
    let axes = sites.space().axes();
    let vacant = BlockKind::Leaf.vacant(axes);
    if sites.is_empty() {
        return Ok(vacant);
    }
    let item = |(number, &place): (usize, &u32)| {
        let (coordinates, _) = sites.values(place as usize);
        let point = std::array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(0.0));
        Item::<AXES> { point, number: number as u32 }
    };
    let mut items = memory::collect(order.iter().enumerate().map(item))?;

    let threads = threads::threads_for(items.len(), JOB_SITES);
    let mut ranges = vec![&mut items[..]];
    while !ranges.is_empty() {
        let halves = threads::map(threads.min(ranges.len()), ranges, interrupted, |range, _| {
            if range.len() > JOB_SITES {
                return Ok(Some(split(range)));
            }
            split_to_leaves(range);
            Ok(None)
        })?;
        ranges = halves.into_iter().flatten().flatten().collect();
    }

    let len = items.len().div_ceil(LEAF) * vacant.len();
    let mut lines = memory::with_capacity(len)?;
    lines.extend(vacant.iter().copied().cycle().take(len));
    let jobs = items.chunks(JOB_SITES).zip(lines.chunks_mut(JOB_SITES / LEAF * vacant.len()));
    threads::map(threads, jobs, interrupted, |(items, lines), _| {
        // A loop of its own lets these scattered reads overlap.
        let p = |item: &Item<AXES>| sites.values(order[item.number as usize] as usize).1;
        let probabilities = memory::collect(items.iter().map(p))?;
        for (i, (item, p)) in items.iter().zip(probabilities).enumerate() {
            let leaf = &mut lines[i / LEAF * vacant.len()..][..vacant.len()];
            let values = item.point[..axes].iter().copied().chain([p]);
            BlockKind::Leaf.set_lane(leaf, i % LEAF, values, item.number);
        }
        Ok(())
    })?;
    Ok(lines)
}

fn split_to_leaves<const AXES: usize>(items: &mut [Item<AXES>]) {
    if items.len() > LEAF {
        split(items).into_iter().for_each(split_to_leaves);
    }
}

/// Splits more than a leaf of items near their median.
fn split<const AXES: usize>(items: &mut [Item<AXES>]) -> [&mut [Item<AXES>]; 2] {
    let mut subtree = LEAF;
    while subtree * FANOUT < items.len() {
        subtree *= FANOUT;
    }
    let middle = items.len().div_ceil(subtree) / 2 * subtree;
    let sample = items.iter().step_by(items.len().div_ceil(SAMPLE));
    let axis = widest_axis(sample.map(|item| item.point));
    items.select_nth_unstable_by(middle, |a, b| sort::order(a.point[axis], b.point[axis]));
    items.split_at_mut(middle).into()
}

pub(super) fn widest_axis<const AXES: usize>(points: impl Iterator<Item = [f64; AXES]>) -> usize {
    let (mut low, mut high) = ([f64::INFINITY; AXES], [f64::NEG_INFINITY; AXES]);
    for point in points {
        for axis in 0..AXES {
            low[axis] = if point[axis] < low[axis] { point[axis] } else { low[axis] };
            high[axis] = if point[axis] > high[axis] { point[axis] } else { high[axis] };
        }
    }
    let width = |axis: usize| high[axis] - low[axis];
    (1..AXES).fold(0, |widest, axis| if width(axis) > width(widest) { axis } else { widest })
}
