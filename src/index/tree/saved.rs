//! A tree as it is saved: only its leaves. Stacking the nodes again is quicker than checking them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::block::{BlockKind, CacheLine, LEAF, Leaf, NONE};
use super::storage::Tree;
use crate::index::error::{Result, ensure_intact};
use crate::index::limits::MAX_COORDINATE;
use crate::index::sites::{SortedIds, Space};
use crate::index::support::codec;

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedTree<'a>(#[serde(with = "codec::block")] Cow<'a, [CacheLine]>);

impl<'a> SavedTree<'a> {
    /// `tree` must have had no site added or removed since its build.
    pub fn of(tree: &'a Tree) -> Result<Self> {
        tree.leaves.lines.contiguous().map(Self)
    }

    /// The tree, if the leaves hold each of `ids` once.
    pub fn restore(self, space: Space, ids: SortedIds) -> Result<Tree> {
        space.check_dimensions()?;
        let (axes, len) = (space.axes(), ids.len());
        let (stride, leaves) = (BlockKind::Leaf.lines(axes), len.div_ceil(LEAF).max(1));
        ensure_intact(self.0.len() == leaves * stride, "number of leaves")?;
        for block in self.0.chunks_exact(stride) {
            let valid = BlockKind::Leaf.links(block).iter().enumerate().all(|(lane, &number)| {
                let mut coordinates = (0..axes).map(|axis| Leaf(block).value(axis, lane));
                let p = Leaf(block).value(axes, lane);
                match number {
                    NONE => p == 0.0 && coordinates.all(|x| x == f64::INFINITY),
                    _ => {
                        (number as usize) < len
                            && (0.0..=1.0).contains(&p)
                            && coordinates.all(|x| x.abs() <= MAX_COORDINATE)
                    }
                }
            });
            ensure_intact(valid, "sites")?;
        }
        ids.validate()?;
        let tree = Tree::over(self.0.into_owned(), space, ids)?;
        let each_once = tree.counts.sites == len && (0..len as u32).all(|n| tree.slot(n).is_some());
        ensure_intact(each_once, "site numbers")?;
        Ok(tree)
    }
}
