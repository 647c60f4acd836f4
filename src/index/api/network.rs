//! Sites on a graph. Inside, that is an [`Index`] whose streams come from the graph, so every query is
//! the same code as in straight lines.

use super::batch::Batch;
use super::choose::{Choice, Plan};
use super::cursor::Neighbours;
use super::demand::{Demand, Goal};
use super::impact::Impact;
use super::index::Index;
use super::query::{Neighbour, Query};
use super::strategy::Strategy;
use crate::index::error::{Error, Result};
use crate::index::network::Graph;
#[cfg(feature = "diagram")]
use crate::index::network::Stretches;
use crate::index::sites::{Id, Sites, Space};
use crate::index::support::{Interrupt, memory};

/// Where a site or a point is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place<'a> {
    /// It joins the graph at the nearest point of the nearest link. That straight step counts, at the
    /// link's lesser cost for each unit of length.
    Position([f64; 2]),
    /// A node. In a table of costs, an origin for a point and a destination for a site.
    Node(Id<'a>),
}

impl From<[f64; 2]> for Place<'_> {
    fn from(position: [f64; 2]) -> Self {
        Self::Position(position)
    }
}

impl<'a, T: Into<Id<'a>>> From<T> for Place<'a> {
    fn from(node: T) -> Self {
        Self::Node(node.into())
    }
}

/// Uncertain sites on a [`Graph`], where distance is the least cost of travel.
///
/// Its sites and points are either all positions or all nodes. An unreachable site has no row and
/// casts no shadow. Cloning takes constant time.
///
/// ```
/// use lnn::{Direction, Graph, Link, Links, Network};
///
/// let mut links = Links::between_nodes();
/// links.push(Link::between("home", "square", 3.0))?;
/// links.push(Link::between("pier", "home", 1.0).one_way())?;
/// let graph = Graph::new(links, Direction::ToSite)?;
/// let network = Network::at_nodes(&graph, [("A", "square", 0.5), ("B", "pier", 0.9)])?;
///
/// // The pier is closer, but no way leads there.
/// assert_eq!(network.lnn("home")?, Some("A".into()));
/// assert_eq!(network.coverage(4.0, "pier")?, 0.95);
/// # Ok::<(), lnn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Network {
    index: Index,
    graph: Graph,
}

impl Network {
    /// Joins `sites` to a graph whose lines are in their space.
    pub fn new(graph: &Graph, sites: Sites) -> Result<Self> {
        if graph.space() != Some(sites.space()) {
            return Err(Error::Network("sites at positions need links with lines in their space"));
        }
        Self::of(graph, sites)
    }

    /// Places sites at nodes. Each comes as its id, its node and its probability.
    pub fn at_nodes<'a>(
        graph: &Graph,
        sites: impl IntoIterator<Item = (impl Into<Id<'a>>, impl Into<Id<'a>>, f64)>,
    ) -> Result<Self> {
        let mut all = Sites::new(Space::Euclidean(1))?;
        for (id, node, p) in sites {
            all.push(id, &[graph.site_at(node.into())?], p)?;
        }
        Self::of(graph, all)
    }

    fn of(graph: &Graph, sites: Sites) -> Result<Self> {
        let index =
            Index::without_cells(sites)?.on(graph, None).with_cells(Strategy::Auto, &|| false)?;
        Ok(Self { index, graph: graph.clone() })
    }

    /// Adds a site, or replaces the one with this id. A new p costs no search of the graph. Any other
    /// change drops the precomputed lists, until [`with_lists`](Self::with_lists).
    pub fn insert<'a>(
        &mut self,
        id: impl Into<Id<'a>>,
        place: impl Into<Place<'a>>,
        p: f64,
    ) -> Result<()> {
        let (position, dimensions) = self.position(place.into(), Graph::site_at)?;
        self.index.insert(id, &position[..dimensions], p)
    }

    /// Removes a site, and tells whether it was there.
    ///
    /// # Panics
    ///
    /// Without memory, where [`try_remove`](Self::try_remove) gives an error.
    pub fn remove<'a>(&mut self, id: impl Into<Id<'a>>) -> bool {
        self.index.remove(id)
    }

    /// As [`Index::try_remove`].
    pub fn try_remove<'a>(&mut self, id: impl Into<Id<'a>>) -> Result<bool> {
        self.index.try_remove(id)
    }

    /// This network with each node's list of nearest sites, which most queries need no more than.
    pub fn with_lists(&self, interrupted: Interrupt) -> Result<Self> {
        Ok(Self { index: self.index.with_cells(Strategy::Auto, interrupted)?, ..self.clone() })
    }

    /// As [`Index::among`].
    pub fn among<'a>(&self, ids: impl IntoIterator<Item = Id<'a>>) -> Result<Self> {
        Ok(Self { index: self.index.try_among(ids)?, ..self.clone() })
    }

    /// The graph that the sites are on.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The number of sites.
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Whether there are no sites.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// The memory that it holds beside its graph's.
    pub fn bytes(&self) -> usize {
        self.index.bytes()
    }

    /// As [`Index::lnn`].
    #[inline]
    pub fn lnn<'a>(&self, point: impl Into<Place<'a>>) -> Result<Option<Id<'_>>> {
        self.at(point, |point| self.index.lnn(point))
    }

    /// As [`Index::likeliest`].
    pub fn likeliest<'a>(&self, point: impl Into<Place<'a>>) -> Result<Option<Neighbour<'_>>> {
        self.at(point, |point| self.index.likeliest(point))
    }

    /// As [`Index::search`].
    pub fn search<'a>(&self, point: impl Into<Place<'a>>, query: &Query) -> Result<Neighbours<'_>> {
        self.at(point, |point| self.index.search(point, query))
    }

    /// [`search`](Self::search) for each point, on every core.
    pub fn search_batch<'a>(
        &self,
        points: impl IntoIterator<Item: Into<Place<'a>>>,
        query: &Query,
    ) -> Result<Batch<'_>> {
        let mut all = vec![];
        points
            .into_iter()
            .try_for_each(|point| self.at(point, |point| memory::extend(&mut all, point)))?;
        self.index.search_batch(&all, query)
    }

    /// As [`Index::likeliness`].
    pub fn likeliness<'a>(&self, id: Id, point: impl Into<Place<'a>>) -> Result<Option<f64>> {
        self.at(point, |point| self.index.likeliness(id, point))
    }

    /// As [`Index::coverage`].
    pub fn coverage<'a>(&self, radius: f64, point: impl Into<Place<'a>>) -> Result<f64> {
        self.at(point, |point| self.index.coverage(radius, point))
    }

    /// As [`Index::at_least`].
    pub fn at_least<'a>(&self, m: usize, radius: f64, point: impl Into<Place<'a>>) -> Result<f64> {
        self.at(point, |point| self.index.at_least(m, radius, point))
    }

    /// As [`Index::reach`].
    pub fn reach<'a>(&self, chance: f64, point: impl Into<Place<'a>>) -> Result<Option<f64>> {
        self.at(point, |point| self.index.reach(chance, point))
    }

    /// As [`Index::expected_distance`].
    pub fn expected_distance<'a>(&self, cap: f64, point: impl Into<Place<'a>>) -> Result<f64> {
        self.at(point, |point| self.index.expected_distance(cap, point))
    }

    /// As [`Index::impact`].
    pub fn impact(
        &self,
        demand: &Demand,
        goal: Goal,
        interrupted: Interrupt,
    ) -> Result<Impact<'_>> {
        self.index.impact(demand, goal, interrupted)
    }

    /// As [`Index::choose`].
    pub fn choose(
        &self,
        existing: Option<&Self>,
        demand: &Demand,
        choice: Choice,
        interrupted: Interrupt,
    ) -> Result<Plan<'_>> {
        self.index.choose(existing.map(|existing| &existing.index), demand, choice, interrupted)
    }

    /// The most likely Voronoi diagram: for each site that owns any line, in order of id, its stretches.
    /// They are clipped to `bbox`, which is `[west, south, east, north]`.
    #[cfg(feature = "diagram")]
    pub fn stretches(
        &self,
        bbox: Option<[f64; 4]>,
        interrupted: Interrupt,
    ) -> Result<Vec<Stretches<'_>>> {
        self.index.stretches(bbox, interrupted)
    }

    #[inline]
    fn at<'a, T>(
        &self,
        point: impl Into<Place<'a>>,
        ask: impl FnOnce(&[f64]) -> Result<T>,
    ) -> Result<T> {
        let (position, dimensions) = self.position(point.into(), Graph::point_at)?;
        ask(&position[..dimensions])
    }

    #[inline]
    fn position(
        &self,
        place: Place,
        of_node: impl Fn(&Graph, Id) -> Result<f64>,
    ) -> Result<([f64; 2], usize)> {
        match (place, self.index.space().dimensions()) {
            (Place::Position(position), 2) => Ok((position, 2)),
            (Place::Node(node), 1) => Ok(([of_node(&self.graph, node)?, 0.0], 1)),
            _ => Err(Error::Network("sites and points must be all positions or all nodes")),
        }
    }
}
