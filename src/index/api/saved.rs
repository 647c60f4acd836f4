//! An index as bytes. Everything is checked on the way in, so no bytes can make a query panic.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::index::Index;
use super::precomputed::Cells;
use crate::index::cells::Grid;
use crate::index::error::Result;
use crate::index::line::{LineCells, Stretches};
use crate::index::sites::{SortedIds, Space};
use crate::index::support::codec;
use crate::index::tree::SavedTree;

#[derive(Serialize, Deserialize)]
struct Saved<'a, Ids> {
    space: Space,
    fingerprint: u128,
    ids: Ids,
    tree: SavedTree<'a>,
    cells: SavedCells,
}

#[derive(Serialize, Deserialize)]
enum SavedCells {
    None,
    Line(Stretches),
    Grid(Arc<Grid>),
}

impl Saved<'_, SortedIds> {
    fn restore(self) -> Result<Index> {
        let Self { space, fingerprint, ids, tree, cells } = self;
        let tree = tree.restore(space, ids)?;
        let cells = match cells {
            SavedCells::None => Cells::None,
            SavedCells::Line(line) => Cells::Line(Arc::new(LineCells::restore(line, &tree)?)),
            SavedCells::Grid(grid) => {
                grid.validate(space, tree.counts.sites).map(|()| Cells::Grid(grid))?
            }
        };
        Ok(Index { tree: Arc::new(tree), cells, fingerprint, churn: 0 })
    }
}

impl Serialize for Index {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.churn > 0 {
            return self.repacked().serialize(serializer);
        }
        let cells = match &self.cells {
            Cells::None => SavedCells::None,
            Cells::Line(line) => SavedCells::Line(line.stretches().clone()),
            Cells::Grid(grid) => SavedCells::Grid(grid.clone()),
        };
        let (ids, tree) = (self.tree.ids.built(), SavedTree::of(&self.tree));
        Saved { space: self.space(), fingerprint: self.fingerprint, ids, tree, cells }
            .serialize(serializer)
    }
}

/// Needs a format that lends its bytes, such as bincode from a slice.
impl<'de> Deserialize<'de> for Index {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Saved::deserialize(deserializer)?.restore().map_err(serde::de::Error::custom)
    }
}

impl Index {
    /// The index with its cells, checksummed. Only this version of the crate is sure to read it, so
    /// keep the sites too.
    pub fn to_bytes(&self) -> Vec<u8> {
        codec::encode(self).expect("there is memory for the bytes")
    }

    /// The index that [`to_bytes`](Self::to_bytes) gave these bytes for.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        codec::decode(bytes)
    }
}
