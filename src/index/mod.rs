//! The index: sites, distances, likeliness, the tie rule, and the structures that answer queries.
//! It does no I/O.
//!
//! The [`tree`] answers every query and takes every change. *Cells* are a precomputed shortcut to
//! the LNN: they answer only where they are sure to agree with the tree.

mod absence;
mod batch;
mod cells;
#[cfg(feature = "diagram")]
mod diagram;
mod error;
mod id;
#[cfg(test)]
mod instruction_sets;
mod line;
mod numbering;
mod query;
mod saved;
mod sites;
mod space;
mod sphere;
mod station;
mod strategy;
pub(crate) mod support;
mod tie;
mod tree;

use std::fmt;
use std::sync::Arc;

pub use self::batch::Batch;
use self::cells::{Grid, UNSHADOWED};
#[cfg(feature = "diagram")]
pub use self::diagram::Region;
#[cfg(feature = "diagram")]
#[allow(unused_imports)]
pub(crate) use self::diagram::check_bbox;
pub use self::error::{Error, Result};
pub use self::id::{Id, OwnedId};
use self::line::Line;
pub use self::line::{Interval, Intervals};
use self::numbering::Numbering;
pub use self::query::{Cursor, Neighbour, Neighbours, Order, Query};
pub use self::sites::Sites;
use self::sites::{MAX_SITES, fingerprint};
pub use self::space::Space;
#[allow(unused_imports)]
pub(crate) use self::space::{MAX_COORDINATE, MAX_LATITUDE, MAX_LONGITUDE, PROBABILITIES};
use self::space::{Point, check_probability};
pub use self::strategy::Strategy;
use self::support::sort;
pub(crate) use self::support::threads as parallel;
pub use self::support::threads::Interrupt;
use self::tree::{NONE, Tree};

/// The old path of [`support::codec`].
pub(crate) mod codec {
    pub(crate) use super::support::codec::*;

    pub(crate) fn encode<T: serde::Serialize>(value: &T) -> Vec<u8> {
        super::support::codec::encode(value).expect("there is memory")
    }
}

/// The old path of [`support::memory`].
pub(crate) mod pages {
    use super::support::memory;
    pub(super) use super::support::memory::prefetch;

    pub(super) fn vec_with_capacity<T>(capacity: usize) -> Vec<T> {
        memory::with_capacity(capacity).expect("there is memory")
    }

    pub(super) fn collect<T>(len: usize, values: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut collected = vec_with_capacity(len);
        collected.extend(values);
        collected
    }

    #[cfg(feature = "sqlite")]
    pub(crate) fn zeroed_bytes(len: usize) -> Vec<u8> {
        memory::zeroed(len).expect("there is memory")
    }
}

#[derive(Clone, Debug)]
enum Cells {
    None,
    Line(Arc<Line>),
    Grid(Arc<Grid>),
}

/// Uncertain sites, indexed for exact queries.
///
/// Cloning takes constant time, and a change to one clone copies only what it touches, so readers
/// can keep a snapshot while a writer goes on.
#[derive(Clone)]
pub struct Index {
    space: Space,
    ids: Numbering,
    tree: Arc<Tree>,
    cells: Cells,
    fingerprint: u128,
    /// How many sites have been added or removed since the build.
    churn: usize,
}

impl Index {
    /// Indexes `sites`, with cells where they pay, on every core.
    pub fn new(sites: Sites) -> Result<Self> {
        Self::build(sites, Strategy::Auto, &|| false)
    }

    /// Indexes `sites` with the tree alone, which is the quickest way to a first answer.
    pub fn without_cells(sites: Sites) -> Result<Self> {
        Self::build(sites, Strategy::Pareto, &|| false)
    }

    /// Indexes `sites` by `strategy`, giving up soon after `interrupted` returns true.
    pub fn build(sites: Sites, strategy: Strategy, interrupted: Interrupt) -> Result<Self> {
        let (ids, order) = sites.sort_ids()?;
        let index = Self {
            space: sites.space(),
            ids: Numbering::new(ids),
            tree: Arc::new(Tree::build(&sites, &order, interrupted)?),
            cells: Cells::None,
            fingerprint: sites.fingerprint(),
            churn: 0,
        };
        drop((sites, order));
        index.with_cells(strategy, interrupted)
    }

    /// This index with the cells that `strategy` asks for.
    pub fn with_cells(&self, strategy: Strategy, interrupted: Interrupt) -> Result<Self> {
        if strategy == Strategy::Pareto {
            return Ok(Self { cells: Cells::None, ..self.clone() });
        }
        let mut index = if self.churn > 0 { self.repacked() } else { self.clone() };
        if !matches!(index.cells, Cells::None) {
            return Ok(index);
        }
        let cells = match self.space.dimensions() {
            1 => Line::build(&index, interrupted)?.map(|line| Cells::Line(Arc::new(line))),
            2 | 3 => Some(Cells::Grid(Arc::new(Grid::build(&index, interrupted)?))),
            _ if strategy == Strategy::Auto => None,
            dimensions => {
                let (operation, needs) = ("precomputing cells", "1 to 3 dimensions");
                return Err(Error::Unsupported { operation, needs, dimensions });
            }
        };
        match cells {
            Some(cells) => index.cells = cells,
            None if strategy == Strategy::Lvd => {
                return Err(Error::OverBudget { remedy: "use index=auto or index=pareto" });
            }
            None => {}
        }
        Ok(index)
    }

    /// The id of the most likely nearest neighbour of `point`, or `None` if no site has p > 0.
    #[inline(always)]
    pub fn lnn(&self, point: &[f64]) -> Result<Option<Id<'_>>> {
        Ok(self.lnn_number(point)?.map(|number| self.ids.id(number)))
    }

    #[inline(always)]
    fn lnn_number(&self, point: &[f64]) -> Result<Option<u32>> {
        // A line is so quick that a call would show. Cells leave points out of range to the search.
        let owner = match (&self.cells, point) {
            (Cells::Line(line), &[x]) => line.owner(x),
            (Cells::Grid(grid), _) => grid.owner(self.tree.level, point),
            _ => NONE,
        };
        if owner == NONE { self.searched_lnn(point) } else { Ok(Some(owner & !UNSHADOWED)) }
    }

    /// Adds a site, or replaces the one with this id, in amortised logarithmic time.
    ///
    /// Any change drops the cells, until [`with_cells`](Self::with_cells) computes them again.
    pub fn insert<'a>(&mut self, id: impl Into<Id<'a>>, position: &[f64], p: f64) -> Result<()> {
        let (id, point, p) = (id.into(), self.space.embed(position)?, check_probability(p)?);
        let slot = self.slot(id);
        let unmoved = slot.filter(|&slot| self.tree.point(slot) == point);
        match (slot, unmoved) {
            (_, Some(slot)) if self.tree.probability(slot) == p => return Ok(()),
            (_, Some(slot)) => {
                self.fingerprint = self.fingerprint.wrapping_sub(self.site_fingerprint(slot));
                self.tree_mut().set_probability(slot, p);
            }
            (None, _) if self.len() == MAX_SITES => return Err(Error::TooManySites),
            _ => {
                self.remove(id);
                let number = self.ids.number(id).unwrap_or_else(|| self.ids.add(id));
                self.tree_mut().insert(number, &point, p);
                self.churn += 1;
            }
        }
        let share = fingerprint(id, &point[..self.space.axes()], p);
        self.fingerprint = self.fingerprint.wrapping_add(share);
        self.repack_if_worn();
        Ok(())
    }

    /// Removes a site, and tells whether it was there. It drops the cells.
    pub fn remove<'a>(&mut self, id: impl Into<Id<'a>>) -> bool {
        let Some(slot) = self.slot(id.into()) else { return false };
        self.fingerprint = self.fingerprint.wrapping_sub(self.site_fingerprint(slot));
        self.tree_mut().remove(slot);
        self.churn += 1;
        self.repack_if_worn();
        true
    }

    /// An index of only the sites with these ids. Unknown and repeated ids are ignored.
    pub fn among<'a>(&self, ids: impl IntoIterator<Item = Id<'a>>) -> Self {
        let mut slots: Vec<u32> = ids.into_iter().filter_map(|id| self.slot(id)).collect();
        slots.sort_unstable();
        slots.dedup();
        self.of_slots(slots.into_iter())
    }

    /// [`among`](Self::among), with an error if there is no memory for the new index.
    pub fn try_among<'a>(&self, ids: impl IntoIterator<Item = Id<'a>>) -> Result<Self> {
        Ok(self.among(ids))
    }

    /// The space of the sites.
    pub fn space(&self) -> Space {
        self.space
    }

    /// The number of sites.
    #[inline]
    pub fn len(&self) -> usize {
        self.tree.census().sites
    }

    /// Whether there are no sites.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The probability of the site with this id, if there is one.
    pub fn probability<'a>(&self, id: impl Into<Id<'a>>) -> Option<f64> {
        self.slot(id.into()).map(|slot| self.tree.probability(slot))
    }

    /// The least and greatest value of each coordinate, or `None` without sites. On the sphere it
    /// visits every site, and longitudes run from -180 to 180.
    pub fn bounds(&self) -> Option<Vec<(f64, f64)>> {
        if self.space != Space::Sphere {
            let extents = (0..self.space.axes()).map(|axis| self.tree.extent(axis));
            return (!self.is_empty()).then(|| extents.collect());
        }
        let positions = self.tree.occupied().map(|slot| sphere::lon_lat(&self.tree.point(slot)));
        let join = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
        let boxes = positions.map(|position| position.map(|x| (x, x)));
        boxes.reduce(|a, b| [join(a[0], b[0]), join(a[1], b[1])]).map(Vec::from)
    }

    /// The [`Sites::fingerprint`] of the current sites, in constant time.
    pub fn fingerprint(&self) -> u128 {
        self.fingerprint
    }

    /// The number of precomputed cells; 0 if there are none.
    pub fn cell_count(&self) -> usize {
        match &self.cells {
            Cells::None => 0,
            Cells::Line(line) => line.cell_count(),
            Cells::Grid(grid) => grid.cell_count(),
        }
    }

    /// The memory that the index holds.
    pub fn bytes(&self) -> usize {
        let cells = match &self.cells {
            Cells::None => 0,
            Cells::Line(line) => line.bytes(),
            Cells::Grid(grid) => grid.bytes(),
        };
        size_of::<(Self, Tree)>() + self.ids.bytes() + self.tree.bytes() + cells
    }

    /// Where the cells can tell: the number of the LNN of an embedded point, and whether it is known
    /// to have no shadow.
    fn owner_in_cells(&self, point: &Point) -> Option<(u32, bool)> {
        let owner = match &self.cells {
            Cells::None => NONE,
            Cells::Line(line) => line.owner(point[0]),
            Cells::Grid(grid) => grid.owner_of_embedded(self.tree.level, point),
        };
        (owner != NONE).then_some((owner & !UNSHADOWED, owner & UNSHADOWED != 0))
    }

    #[inline]
    fn slot(&self, id: Id) -> Option<u32> {
        self.tree.slot(self.ids.number(id)?)
    }

    #[inline]
    fn id(&self, slot: u32) -> Id<'_> {
        self.ids.id(self.tree.number(slot))
    }

    fn site_fingerprint(&self, slot: u32) -> u128 {
        let point = self.tree.point(slot);
        fingerprint(self.id(slot), &point[..self.space.axes()], self.tree.probability(slot))
    }

    fn tree_mut(&mut self) -> &mut Tree {
        self.cells = Cells::None;
        Arc::make_mut(&mut self.tree)
    }

    /// A new build every so many changes bounds the vacant lanes, dead ids and overlapping boxes.
    fn repack_if_worn(&mut self) {
        if self.churn > self.len() / 2 + 64 {
            *self = self.repacked();
        }
    }

    fn repacked(&self) -> Self {
        self.of_slots(self.tree.occupied())
    }

    fn of_slots(&self, slots: impl Iterator<Item = u32>) -> Self {
        let mut sites = Sites::empty(self.space);
        for slot in slots {
            sites.push_embedded(self.id(slot), &self.tree.point(slot), self.tree.probability(slot));
        }
        Self::without_cells(sites).expect("the ids of an index are distinct")
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Index");
        fields.field("space", &self.space).field("sites", &self.len());
        fields.field("cells", &self.cell_count()).finish()
    }
}
