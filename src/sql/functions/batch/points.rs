//! The points of a batch, as the index takes them.

use rusqlite::types::ValueRef;

use crate::dataset::{Error, Result, View};
use crate::index::Interrupt;
use crate::index::support::{memory, threads};
use crate::sql::functions::arguments::{self, Point, unexpected};

/// The points go in rounds of so many rows, which bounds the memory beside the result.
const ROWS_PER_ROUND: usize = 1 << 18;

#[derive(Clone, Copy)]
pub enum BatchPoints<'a> {
    Doubles { all: &'a [[u8; 8]], dimensions: usize },
    Nodes(&'a [ValueRef<'a>]),
}

impl BatchPoints<'_> {
    pub fn read<T>(
        view: &mut View,
        value: ValueRef,
        then: impl FnOnce(&mut View, BatchPoints) -> Result<T>,
    ) -> Result<T> {
        let dimensions = view.space().dimensions();
        match value {
            ValueRef::Blob(blob) if blob.len().is_multiple_of(8 * dimensions) => {
                then(view, BatchPoints::Doubles { all: blob.as_chunks().0, dimensions })
            }
            ValueRef::Text(_) if view.takes_nodes() => {
                arguments::with_ids(value, "points", |ids| then(view, BatchPoints::Nodes(ids)))
            }
            _ => Err(unexpected(
                "points",
                &format!("a blob with {} bytes for each point", 8 * dimensions),
                value,
            )),
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Doubles { all, dimensions } => all.len() / dimensions,
            Self::Nodes(ids) => ids.len(),
        }
    }

    /// Gives `answer` the coordinates of some of the points that are not missing, and their places.
    pub fn in_rounds(
        self,
        view: &View,
        rows_a_point: usize,
        interrupted: Interrupt,
        mut answer: impl FnMut(&[f64], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let count = ROWS_PER_ROUND.div_ceil(rows_a_point.max(1)).min(self.len()).max(1);
        let (mut point, dimensions) = (Point::default(), view.space().dimensions());
        let (mut coordinates, mut places) =
            (memory::with_capacity(count * dimensions)?, memory::with_capacity(count)?);
        for first in (0..self.len()).step_by(count) {
            threads::poll(interrupted)?;
            coordinates.clear();
            places.clear();
            for place in first..self.len().min(first + count) {
                let named = |error: Error| Error::usage(format!("point {}: {error}", place + 1));
                if self.get(view, place, &mut point[..dimensions]).map_err(named)? {
                    coordinates.extend(point.iter().take(dimensions));
                    places.push(place);
                }
            }
            answer(&coordinates, &places)?;
        }
        Ok(())
    }

    /// Fills `point`, unless it is missing.
    #[inline]
    fn get(self, view: &View, place: usize, point: &mut [f64]) -> Result<bool> {
        let node = match self {
            Self::Nodes(ids) => ids[place],
            Self::Doubles { all, dimensions } => {
                let given =
                    all[place * dimensions..].iter().map(|&bytes| f64::from_le_bytes(bytes));
                point.iter_mut().zip(given).for_each(|(to, x)| *to = x);
                if point.iter().any(|x| x.is_nan()) {
                    return Ok(false);
                } else if !view.takes_nodes() {
                    view.kind().to_index(point);
                    return Ok(view.space().check(point).map(|()| true)?);
                }
                ValueRef::Real(point[0])
            }
        };
        let Some(found) = view.node(node)? else { return Ok(false) };
        point[0] = found;
        Ok(true)
    }
}
