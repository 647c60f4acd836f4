//! What an index keeps beside its tree to measure by travel. The tree has the sites' ids, positions and
//! p, so nothing here changes with a p.

use std::sync::{Arc, OnceLock};

use super::anchor::Anchor;
use super::graph::Graph;
use super::lists::Lists;
use super::placement::Placement;
use super::routes::{RouteBuffers, Routes};
use crate::index::error::Result;
use crate::index::sites::Point;
use crate::index::support::Interrupt;
use crate::index::tree::Tree;

#[derive(Clone, Debug)]
pub(crate) struct Travel {
    pub graph: Graph,
    /// Found by the first query, so that a run of changes costs it once.
    placement: Arc<OnceLock<Placement>>,
    pub lists: Option<Arc<Lists>>,
}

impl Travel {
    pub fn new(graph: &Graph) -> Self {
        Self { graph: graph.clone(), placement: Arc::default(), lists: None }
    }

    /// The same with lists, which are built unless it has them.
    pub fn with_lists(&self, tree: &Tree, interrupted: Interrupt) -> Result<Self> {
        let build =
            || Lists::build(&self.graph.0, self.placement(tree)?, tree, interrupted).map(Arc::new);
        Ok(Self { lists: Some(self.lists.clone().map_or_else(build, Ok)?), ..self.clone() })
    }

    /// One with decoded lists, which must fit the graph and `tree`.
    #[cfg(feature = "sqlite")]
    pub fn restore(graph: &Graph, lists: Option<Arc<Lists>>, tree: &Tree) -> Result<Self> {
        lists.iter().try_for_each(|lists| lists.validate(graph.node_count(), tree.counts.sites))?;
        Ok(Self { lists, ..Self::new(graph) })
    }

    #[inline]
    pub fn anchor(&self, tree: &Tree, point: &Point) -> Anchor {
        Anchor::of(&self.graph.0, tree, point)
    }

    /// The sites within `limit` units of `anchor`, but for the one in the slot `excluded`.
    #[inline(always)]
    pub fn routes<'a>(
        &'a self,
        tree: &'a Tree,
        anchor: Anchor,
        limit: f64,
        excluded: u32,
        scratch: &'a mut RouteBuffers,
    ) -> Result<Routes<'a>> {
        Routes::new(
            (&self.graph.0, self.placement(tree)?, self.lists.as_deref(), tree),
            anchor,
            limit,
            excluded,
            scratch,
        )
    }

    #[inline(always)]
    pub(super) fn placement(&self, tree: &Tree) -> Result<&Placement> {
        match self.placement.get() {
            Some(placement) => Ok(placement),
            None => Placement::new(&self.graph.0, tree)
                .map(|placement| self.placement.get_or_init(|| placement)),
        }
    }

    /// How many sites a table of costs does not list, or lie far outside a network.
    #[cfg(feature = "sqlite")]
    pub fn sites_outside(&self, tree: &Tree) -> usize {
        let is_outside = |point: &Point| match (&self.graph.0.lines, tree.space.dimensions()) {
            (Some((_, segments)), 2) => !segments.is_around(point),
            _ => point[0] < 0.0,
        };
        tree.occupied().filter(|&slot| is_outside(&tree.point(slot))).count()
    }

    /// The most units that are within `radius`.
    #[inline]
    pub fn limit(&self, radius: f64) -> f64 {
        self.graph.0.limit(radius)
    }

    #[inline]
    pub fn cost(&self, units: f64) -> f64 {
        units / self.graph.0.facts.scale
    }

    /// Without the graph, which is shared.
    pub fn bytes(&self) -> usize {
        self.placement.get().map_or(0, Placement::bytes)
            + self.lists.as_ref().map_or(0, |lists| lists.bytes())
    }
}
