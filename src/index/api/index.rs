//! Building an index, changing it and looking at its sites.

use std::fmt;
use std::sync::Arc;

use super::iter::{Iter, Site};
use super::precomputed::Cells;
use super::strategy::Strategy;
use crate::index::error::{Error, Result};
use crate::index::limits::MAX_SITES;
#[cfg(feature = "sqlite")]
use crate::index::network::Lists;
use crate::index::network::{Graph, Travel};
use crate::index::sites::{Id, OwnedId, Position, Sites, Space, check_probability, fingerprint};
use crate::index::support::{Interrupt, memory};
use crate::index::tree::Tree;

/// Uncertain sites, indexed for exact queries.
///
/// Cloning takes constant time, and a change to one clone copies only what it touches, so readers
/// can keep a snapshot while a writer goes on.
#[derive(Clone)]
pub struct Index {
    pub(super) tree: Arc<Tree>,
    pub(super) cells: Cells,
    /// Without it, distance is in straight lines. With it there are no cells: its lists stand for them.
    pub(super) travel: Option<Travel>,
    pub(super) fingerprint: u128,
    /// How many sites have been added or removed since the build.
    pub(super) churn: usize,
    /// How many more changes the last check of memory was for.
    covered_changes: u8,
}

impl Index {
    /// Indexes `sites`, with cells where they pay, on every core.
    pub fn new(sites: Sites) -> Result<Self> {
        Self::build(sites, Strategy::Auto, &|| false)
    }

    /// Indexes each id, position and probability of `sites`, as [`new`](Self::new) does.
    pub fn bulk_load(
        space: Space,
        sites: impl IntoIterator<Item = (impl Into<OwnedId>, impl Position, f64)>,
    ) -> Result<Self> {
        let mut list = Sites::new(space)?;
        list.try_extend(sites)?;
        Self::new(list)
    }

    /// Indexes `sites` with the tree alone, which is the quickest way to a first answer.
    pub fn without_cells(sites: Sites) -> Result<Self> {
        Self::build(sites, Strategy::Pareto, &|| false)
    }

    /// Indexes `sites` by `strategy`, giving up soon after `interrupted` returns true.
    pub fn build(sites: Sites, strategy: Strategy, interrupted: Interrupt) -> Result<Self> {
        let index = Self::over(Tree::build(&sites, interrupted)?, Cells::None, sites.fingerprint());
        drop(sites);
        index.with_cells(strategy, interrupted)
    }

    /// This index with the cells that `strategy` asks for.
    pub fn with_cells(&self, strategy: Strategy, interrupted: Interrupt) -> Result<Self> {
        if strategy == Strategy::Pareto {
            return Ok(Self { cells: Cells::None, ..self.clone() });
        }
        let mut index = if self.churn > 0 { self.repacked(interrupted)? } else { self.clone() };
        if let Some(travel) = &mut index.travel {
            *travel = travel.with_lists(&index.tree, interrupted)?;
        } else if matches!(index.cells, Cells::None) {
            match Cells::build(&index.tree, interrupted) {
                Err(Error::OverBudget { .. } | Error::Unsupported { .. })
                    if strategy == Strategy::Auto => {}
                cells => index.cells = cells?,
            }
        }
        Ok(index)
    }

    /// Adds a site, or replaces the one with this id, in amortised logarithmic time.
    ///
    /// Any change drops the cells, until [`with_cells`](Self::with_cells) computes them again.
    pub fn insert<'a>(&mut self, id: impl Into<Id<'a>>, position: &[f64], p: f64) -> Result<()> {
        let (id, point, p) = (id.into(), self.tree.space.embed(position)?, check_probability(p)?);
        self.prepare_change()?;
        let slot = self.tree.slot_of(id);
        let unmoved = slot.filter(|&slot| self.tree.point(slot) == point);
        match (slot, unmoved) {
            (_, Some(slot)) if self.tree.probability(slot) == p => return Ok(()),
            (_, Some(slot)) => {
                self.fingerprint = self.fingerprint.wrapping_sub(self.site_fingerprint(slot));
                self.tree_mut().set_probability(slot, p);
            }
            (None, _) if self.len() == MAX_SITES => return Err(Error::TooManySites),
            _ => {
                self.take_out(id);
                self.tree_mut().insert(id, &point, p);
                self.note_move();
            }
        }
        let share = fingerprint(id, &point[..self.tree.axes], p);
        self.fingerprint = self.fingerprint.wrapping_add(share);
        Ok(())
    }

    /// Removes a site, and tells whether it was there. It drops the cells.
    ///
    /// # Panics
    ///
    /// Without memory, where [`try_remove`](Self::try_remove) gives an error.
    pub fn remove<'a>(&mut self, id: impl Into<Id<'a>>) -> bool {
        self.try_remove(id).expect("there is memory for the change")
    }

    /// [`remove`](Self::remove), with an error if there is no memory for the change.
    pub fn try_remove<'a>(&mut self, id: impl Into<Id<'a>>) -> Result<bool> {
        self.prepare_change()?;
        Ok(self.take_out(id.into()))
    }

    /// An index of only the sites with these ids. Unknown and repeated ids are ignored.
    ///
    /// # Panics
    ///
    /// Without memory, where [`try_among`](Self::try_among) gives an error.
    pub fn among<'a>(&self, ids: impl IntoIterator<Item = Id<'a>>) -> Self {
        self.try_among(ids).expect("there is memory for the index")
    }

    /// [`among`](Self::among), with an error if there is no memory for the new index.
    pub fn try_among<'a>(&self, ids: impl IntoIterator<Item = Id<'a>>) -> Result<Self> {
        let mut slots = memory::collect(ids.into_iter().filter_map(|id| self.tree.slot_of(id)))?;
        slots.sort_unstable();
        slots.dedup();
        self.of_slots(slots.into_iter(), &|| false)
    }

    /// The space of the sites.
    pub fn space(&self) -> Space {
        self.tree.space
    }

    /// The number of sites.
    #[inline]
    pub fn len(&self) -> usize {
        self.tree.counts.sites
    }

    /// Whether there are no sites.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every site, in no particular order.
    pub fn iter(&self) -> Iter<'_> {
        Iter::new(&self.tree)
    }

    /// The site with this id, if there is one.
    pub fn get<'a>(&self, id: impl Into<Id<'a>>) -> Option<Site<'_>> {
        self.tree.slot_of(id.into()).map(|slot| Site::at(&self.tree, slot))
    }

    /// Whether there is a site with this id.
    pub fn contains<'a>(&self, id: impl Into<Id<'a>>) -> bool {
        self.tree.slot_of(id.into()).is_some()
    }

    /// The [`Site::position`] of the site with this id, if there is one.
    pub fn position<'a>(&self, id: impl Into<Id<'a>>) -> Option<Vec<f64>> {
        self.get(id).map(|site| site.position)
    }

    /// The probability of the site with this id, if there is one.
    pub fn probability<'a>(&self, id: impl Into<Id<'a>>) -> Option<f64> {
        self.tree.slot_of(id.into()).map(|slot| self.tree.probability(slot))
    }

    /// The least and greatest value of each coordinate, or `None` without sites. On the sphere it
    /// visits every site, and longitudes run from -180 to 180.
    pub fn bounds(&self) -> Option<Vec<(f64, f64)>> {
        self.tree.bounds()
    }

    /// The [`Sites::fingerprint`] of the current sites, in constant time.
    pub fn fingerprint(&self) -> u128 {
        self.fingerprint
    }

    /// The number of precomputed cells; 0 if there are none.
    pub fn cell_count(&self) -> usize {
        let listed = self.travel.as_ref().filter(|travel| travel.lists.is_some());
        listed.map_or(self.cells.size().0, |travel| travel.graph.node_count())
    }

    /// The memory that the index holds.
    pub fn bytes(&self) -> usize {
        size_of::<(Self, Tree)>()
            + self.tree.bytes()
            + self.cells.size().1
            + self.travel.as_ref().map_or(0, Travel::bytes)
    }

    /// This index with distance measured on `graph`. It takes over the searches of an `earlier` one whose
    /// sites differ only in p.
    pub(crate) fn on(self, graph: &Graph, earlier: Option<&Self>) -> Self {
        let is_alike = |other: &&Self| {
            let is_there = |slot| {
                let same = other.tree.slot(self.tree.number(slot));
                same.is_some_and(|same| {
                    (other.tree.id(same), other.tree.point(same))
                        == (self.tree.id(slot), self.tree.point(slot))
                })
            };
            other.graph().map(Graph::fingerprint) == Some(graph.fingerprint())
                && other.len() == self.len()
                && self.tree.occupied().all(is_there)
        };
        let travel = earlier.filter(is_alike).and_then(|earlier| earlier.travel.clone());
        Self { travel: travel.or_else(|| Some(Travel::new(graph))), cells: Cells::None, ..self }
    }

    pub(crate) fn graph(&self) -> Option<&Graph> {
        self.travel.as_ref().map(|travel| &travel.graph)
    }

    /// As [`Travel::sites_outside`].
    #[cfg(feature = "sqlite")]
    pub(crate) fn sites_outside_graph(&self) -> usize {
        self.travel.as_ref().map_or(0, |travel| travel.sites_outside(&self.tree))
    }

    /// What must be saved beside an index on a graph. The index's own bytes leave the graph out.
    #[cfg(feature = "sqlite")]
    pub(crate) fn lists(&self) -> Option<&Arc<Lists>> {
        self.travel.as_ref()?.lists.as_ref()
    }

    /// A decoded index, back on its graph.
    #[cfg(feature = "sqlite")]
    pub(crate) fn restored_on(self, graph: &Graph, lists: Option<Arc<Lists>>) -> Result<Self> {
        Ok(Self {
            travel: Some(Travel::restore(graph, lists, &self.tree)?),
            cells: Cells::None,
            ..self
        })
    }

    fn note_move(&mut self) {
        self.churn += 1;
        self.travel = self.graph().map(Travel::new);
    }

    fn site_fingerprint(&self, slot: u32) -> u128 {
        let point = self.tree.point(slot);
        fingerprint(self.tree.id(slot), &point[..self.tree.axes], self.tree.probability(slot))
    }

    pub(super) fn tree_mut(&mut self) -> &mut Tree {
        self.cells = Cells::None;
        Arc::make_mut(&mut self.tree)
    }

    pub(super) fn over(tree: Tree, cells: Cells, fingerprint: u128) -> Self {
        Self {
            tree: Arc::new(tree),
            cells,
            travel: None,
            fingerprint,
            churn: 0,
            covered_changes: 0,
        }
    }

    fn take_out(&mut self, id: Id) -> bool {
        let Some(slot) = self.tree.slot_of(id) else { return false };
        self.fingerprint = self.fingerprint.wrapping_sub(self.site_fingerprint(slot));
        self.tree_mut().remove(slot);
        self.note_move();
        true
    }

    /// Does all that can fail before a change begins.
    fn prepare_change(&mut self) -> Result<()> {
        // A new build every so many changes bounds the vacant lanes, dead ids and overlapping boxes.
        if self.churn > self.len() / 2 + 64 {
            *self = self.repacked(&|| false)?;
        }
        // A change copies a few chunks, and cannot stop halfway.
        if self.covered_changes == 0 {
            memory::check_room(self.tree.bytes().min((self.tree.axes + 2) << 19))?;
            self.covered_changes = 16;
        }
        self.covered_changes -= 1;
        Ok(())
    }

    pub(super) fn repacked(&self, interrupted: Interrupt) -> Result<Self> {
        self.of_slots(self.tree.occupied(), interrupted)
    }

    fn of_slots(&self, slots: impl Iterator<Item = u32>, interrupted: Interrupt) -> Result<Self> {
        let (tree, mut sites) = (&*self.tree, Sites::empty(self.space()));
        for slot in slots {
            sites.push_embedded(tree.id(slot), &tree.point(slot), tree.probability(slot))?;
        }
        let index = Self::build(sites, Strategy::Pareto, interrupted)?;
        Ok(Self { travel: self.graph().map(Travel::new), ..index })
    }
}

impl<'a> IntoIterator for &'a Index {
    type Item = Site<'a>;
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Index");
        fields.field("space", &self.tree.space).field("sites", &self.len());
        fields.field("cells", &self.cell_count()).finish()
    }
}
