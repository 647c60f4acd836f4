//! Finding a point's cell: a quadtree or octree whose dense levels are merged into voxel grids.
//!
//! Evenly spread sites give one grid and one step. Clusters get grids of their own within it.

use super::list::{ListSize, MAX_CANDIDATES, MAX_ENTRIES};
use crate::index::error::Result;
use crate::index::support::memory;

/// A position in a chart's root frame, each coordinate a binary fraction.
pub(super) type Fixed<const K: usize> = [u64; K];

/// A voxel, in 64 bits: an address, a list's shape, a depth or stride, and a tag.
#[derive(Clone, Copy, Debug)]
pub(super) enum Voxel {
    /// One site wins throughout, or `NONE`: ask the tree.
    Owner(u32),
    /// The packed list at a word, for the enclosing frame at a depth.
    List { start: usize, shape: ListSize, depth: u32 },
    /// A grid at a voxel, with 2 to the power `stride` voxels on each axis.
    Grid { start: usize, stride: u32 },
}

impl Voxel {
    pub fn to_bits(self) -> u64 {
        match self {
            Voxel::Owner(number) => u64::from(number) << 28,
            Voxel::List { start, shape: ListSize { candidates, entries, is_whole }, depth } => {
                (start as u64) << 28
                    | u64::from(is_whole) << 27
                    | (entries << 16 | candidates << 8) as u64
                    | u64::from(depth) << 2
                    | 1
            }
            Voxel::Grid { start, stride } => (start as u64) << 28 | u64::from(stride) << 2 | 2,
        }
    }

    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        let (start, small) = ((bits >> 28) as usize, (bits >> 2 & 63) as u32);
        let (candidates, entries) =
            (bits as usize >> 8 & MAX_CANDIDATES, bits as usize >> 16 & MAX_ENTRIES);
        match bits & 3 {
            2 => Voxel::Grid { start, stride: small },
            1 => Voxel::List {
                start,
                shape: ListSize { candidates, entries, is_whole: bits >> 27 & 1 == 1 },
                depth: small,
            },
            _ => Voxel::Owner(start as u32),
        }
    }
}

/// The voxel that holds `at`, below the root `root`. It is no grid.
#[inline(always)]
pub(super) fn locate<const K: usize>(voxels: &[u64], root: usize, mut at: Fixed<K>) -> Voxel {
    let mut voxel = Voxel::from_bits(voxels[root]);
    while let Voxel::Grid { start, stride } = voxel {
        let offset = at.iter().rev().fold(0, |offset, x| offset << stride | x >> (64 - stride));
        at = at.map(|x| x << stride);
        voxel = Voxel::from_bits(voxels[start + offset as usize]);
    }
    voxel
}

/// A quadtree or octree.
pub(super) enum TrieNode {
    Leaf(Voxel),
    /// The children, in the order of [`Frame::child`](super::chart::Frame::child).
    Split(Box<[TrieNode]>),
}

impl TrieNode {
    pub fn leaves(&self) -> usize {
        match self {
            TrieNode::Leaf(_) => 1,
            TrieNode::Split(children) => children.iter().map(TrieNode::leaves).sum(),
        }
    }

    /// How many levels to merge: as many as keep the grid a third full, or small beside the leaves.
    fn stride<const K: usize>(&self) -> Result<u32> {
        let (mut level, mut passed, mut stride) = (vec![self], 0, 0);
        let affordable = self.leaves() / 2;
        loop {
            let mut below = Vec::new();
            for node in level {
                match node {
                    TrieNode::Leaf(_) => passed += 1,
                    TrieNode::Split(children) => {
                        below.try_reserve(children.len())?;
                        below.extend(children);
                    }
                }
            }
            if below.is_empty()
                || 1 << (K * (stride + 1)) > affordable.max(3 * (passed + below.len()))
            {
                return Ok(stride as u32);
            }
            (level, stride) = (below, stride + 1);
        }
    }
}

/// The voxels of the trees `roots`, which come first. Each grid lies after the voxel that names it.
pub(super) fn flatten<const K: usize>(roots: &[TrieNode]) -> Result<Vec<u64>> {
    let mut voxels = vec![0; roots.len()];
    for (place, root) in roots.iter().enumerate() {
        voxels[place] = flatten_node::<K>(root, &mut voxels)?;
    }
    memory::collect(voxels)
}

fn flatten_node<const K: usize>(node: &TrieNode, voxels: &mut Vec<u64>) -> Result<u64> {
    if let TrieNode::Leaf(voxel) = node {
        return Ok(voxel.to_bits());
    }
    let (start, stride) = (voxels.len(), node.stride::<K>()?);
    voxels.try_reserve(1 << (K as u32 * stride))?;
    voxels.resize(start + (1 << (K as u32 * stride)), 0);
    fill::<K>(node, start, stride, stride, voxels)?;
    Ok(Voxel::Grid { start, stride }.to_bits())
}

/// Writes the part of a grid that `node` covers: 2 to the power `levels` voxels a side, from `corner`.
fn fill<const K: usize>(
    node: &TrieNode,
    corner: usize,
    stride: u32,
    levels: u32,
    voxels: &mut Vec<u64>,
) -> Result<()> {
    if levels == 0 {
        voxels[corner] = flatten_node::<K>(node, voxels)?;
        return Ok(());
    }
    for child in 0..1 << K {
        let step = |axis: usize| (child >> axis & 1) << (axis as u32 * stride + levels - 1);
        let part = if let TrieNode::Split(children) = node { &children[child] } else { node };
        fill::<K>(part, corner + (0..K).map(step).sum::<usize>(), stride, levels - 1, voxels)?;
    }
    Ok(())
}
