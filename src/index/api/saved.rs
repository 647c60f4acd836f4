//! An index as bytes. Everything is checked on the way in, so no bytes can make a query panic.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::index::Index;
use super::precomputed::Cells;
use crate::index::cells::Grid;
use crate::index::error::Result;
use crate::index::line::{LineCells, LineOwners};
use crate::index::sites::{SortedIds, Space};
use crate::index::support::codec;
use crate::index::tree::SavedTree;

#[derive(Serialize, Deserialize)]
struct Saved<'a, Ids> {
    space: Space,
    fingerprint: u128,
    ids: Ids,
    tree: SavedTree<'a>,
    cells: SavedCells<'a>,
}

#[derive(Serialize, Deserialize)]
enum SavedCells<'a> {
    None,
    Line(Cow<'a, LineOwners>),
    Grid(Arc<Grid>),
}

impl Saved<'_, SortedIds> {
    fn restore(self) -> Result<Index> {
        let Self { space, fingerprint, ids, tree, cells } = self;
        let tree = tree.restore(space, ids)?;
        let cells = match cells {
            SavedCells::None => Cells::None,
            SavedCells::Line(line) => {
                Cells::Line(Arc::new(LineCells::restore(line.into_owned(), &tree)?))
            }
            SavedCells::Grid(grid) => {
                grid.validate(space, tree.counts.sites).map(|()| Cells::Grid(grid))?
            }
        };
        Ok(Index::over(tree, cells, fingerprint))
    }
}

impl Serialize for Index {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.churn > 0 {
            return self
                .repacked(&|| false)
                .map_err(serde::ser::Error::custom)?
                .serialize(serializer);
        }
        let cells = match &self.cells {
            Cells::None => SavedCells::None,
            Cells::Line(line) => SavedCells::Line(Cow::Borrowed(line.stretches())),
            Cells::Grid(grid) => SavedCells::Grid(grid.clone()),
        };
        let (ids, tree) =
            (self.tree.ids.built(), SavedTree::of(&self.tree).map_err(serde::ser::Error::custom)?);
        Saved { space: self.space(), fingerprint: self.fingerprint, ids, tree, cells }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Index {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Saved::deserialize(deserializer)?.restore().map_err(serde::de::Error::custom)
    }
}

impl Index {
    /// The index with its cells, checksummed. Only this version of the crate is sure to read it, so
    /// keep the sites too.
    ///
    /// # Panics
    ///
    /// Without memory, where [`try_to_bytes`](Self::try_to_bytes) gives an error.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.try_to_bytes().expect("there is memory for the bytes")
    }

    /// [`to_bytes`](Self::to_bytes), with an error if there is no memory for them.
    pub fn try_to_bytes(&self) -> Result<Vec<u8>> {
        codec::encode(self)
    }

    /// The index that [`to_bytes`](Self::to_bytes) gave these bytes for.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        codec::decode(bytes)
    }
}
