//! The cells of an index, of whichever kind its space has.

use std::sync::Arc;

use fearless_simd::dispatch;

use crate::index::cells::{CACHED_SITES, Grid, UNSHADOWED, Verdict};
use crate::index::error::{Error, Result};
use crate::index::line::LineCells;
use crate::index::odds::{Absence, Row};
use crate::index::search::{TreeSite, pace};
use crate::index::sites::Point;
use crate::index::support::Interrupt;
use crate::index::tree::{NONE, Tree};

/// A search that usually sweeps more sites is slower than a cell and a product over a ball. So is
/// any search, while the cells fit in the CPU's caches.
const SHORT_SWEEP: usize = 8;

#[derive(Clone, Debug)]
pub(super) enum Cells {
    None,
    Line(Arc<LineCells>),
    Grid(Arc<Grid>),
}

impl Cells {
    pub fn build(tree: &Tree, interrupted: Interrupt) -> Result<Self> {
        let (operation, needs) = ("precomputing cells", "1 to 3 dimensions");
        match tree.space.dimensions() {
            1 => Ok(Self::Line(Arc::new(LineCells::build(tree, interrupted)?))),
            2 | 3 => Ok(Self::Grid(Arc::new(Grid::build(tree, interrupted)?))),
            dimensions => Err(Error::Unsupported { operation, needs, dimensions }),
        }
    }

    /// As [`Grid::owner`]. A line is so quick that a call would show.
    #[inline(always)]
    pub fn owner(&self, tree: &Tree, position: &[f64]) -> Verdict {
        match (self, position) {
            (Self::Line(line), &[x]) => line.owner(x),
            (Self::Grid(grid), _) => grid.owner(tree.level, position),
            _ => NONE,
        }
    }

    /// The row of the LNN of an embedded point, if the cells can tell and are the quicker way to it.
    #[inline]
    pub fn top_row(&self, tree: &Tree, point: &Point) -> Option<Row<TreeSite>> {
        let is_slow = || pace::first_sweep(tree, 1) > SHORT_SWEEP;
        let (owner, shadow) = match self {
            Self::Grid(grid) if tree.counts.sites <= CACHED_SITES || is_slow() => {
                grid.owner_and_shadow(tree, [point[0], point[1], point[2]])
            }
            Self::Line(line) => {
                let number = Some(line.owner(point[0])).filter(|&owner| owner != NONE)?;
                let near = if is_slow() {
                    None
                } else {
                    dispatch!(tree.level, _ => line.sorted.nearby(point[0], number))
                };
                if let Some((distance, slot, likeliness)) = near {
                    return Some(Row { distance, site: TreeSite { slot, number }, likeliness });
                }
                (number, Absence::CERTAIN)
            }
            _ => return None,
        };
        let number = (owner != NONE).then_some(owner & !UNSHADOWED)?;
        let slot = tree.slot(number)?;
        let likeliness =
            if owner == number { f64::NAN } else { tree.probability(slot) * shadow.value() };
        let distance = tree.probe(point, NONE).squared_to(slot);
        Some(Row { distance, site: TreeSite { slot, number }, likeliness })
    }

    /// How many cells there are, and their bytes.
    pub fn size(&self) -> (usize, usize) {
        match self {
            Self::None => (0, 0),
            Self::Line(line) => (line.cell_count(), line.bytes()),
            Self::Grid(grid) => (grid.cell_count(), grid.bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::sites::{Sites, Space};

    /// Answers are the same without the cells, so no other test would notice.
    #[test]
    fn cells_answer_nearly_every_point_among_their_sites() -> Result<()> {
        let spaces = [1, 2, 3].map(Space::Euclidean).into_iter().chain([Space::Sphere]);
        for (space, greatest_p) in spaces.flat_map(|space| [(space, 1.0), (space, 0.1)]) {
            let (rng, mut sites) = (&mut fastrand::Rng::with_seed(1), Sites::new(space)?);
            let draw = |rng: &mut fastrand::Rng| {
                Vec::from_iter((0..space.dimensions()).map(|_| rng.f64()))
            };
            sites.try_extend((0..2000).map(|id| (id, draw(rng), greatest_p * rng.f64())))?;
            let tree = Tree::build(&sites, &|| false)?;
            let (cells, mut owners, mut rows, mut scored) =
                (Cells::build(&tree, &|| false)?, 0, 0, 0);
            for point in (0..1000).map(|_| draw(rng)) {
                owners += usize::from(cells.owner(&tree, &point) != NONE);
                let row = cells.top_row(&tree, &space.embed(&point)?);
                rows += usize::from(row.is_some());
                scored += usize::from(row.is_some_and(|row| row.likeliness > 0.0));
            }
            assert!(owners >= 950, "{space:?}, p below {greatest_p}: {owners} of 1000");
            assert!(scored >= 900 || greatest_p < 1.0, "{space:?}: {scored} with odds");
            assert!(rows == owners, "{space:?}: {rows} rows");
        }
        Ok(())
    }
}
