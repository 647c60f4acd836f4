//! Validated links, the input of a graph.

use crate::index::error::{Error, Result};
use crate::index::limits::{MAX_COORDINATE, MAX_SITES};
use crate::index::sites::{Id, OwnedId, Space};
use crate::index::support::memory;

/// A way between two nodes, such as a stretch of street.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Link<'a> {
    /// The ids of its source and its target. Without them, lines meet where they share a vertex.
    pub ends: Option<[Id<'a>; 2]>,
    /// Its course, if the links have a space.
    pub line: &'a [[f64; 2]],
    /// The cost from source to target, by default the line's length. A negative one closes that direction.
    pub cost: Option<f64>,
    /// The same from target to source, by default the cost.
    pub reverse_cost: Option<f64>,
}

impl<'a> Link<'a> {
    /// A two-way link between two nodes.
    pub fn between(source: impl Into<Id<'a>>, target: impl Into<Id<'a>>, cost: f64) -> Self {
        Self { ends: Some([source.into(), target.into()]), cost: Some(cost), ..Self::default() }
    }

    /// A two-way link that costs its length.
    pub fn along(line: &'a [[f64; 2]]) -> Self {
        Self { line, ..Self::default() }
    }

    /// The same link, closed from its target to its source.
    #[must_use]
    pub fn one_way(self) -> Self {
        Self { reverse_cost: Some(-1.0), ..self }
    }
}

/// A list of links, from which [`Graph::new`](super::Graph::new) makes a graph.
#[derive(Clone, Debug)]
pub struct Links {
    pub(super) space: Option<Space>,
    /// Whether sources and targets have ids of their own, as in a table of costs.
    pub(super) is_table: bool,
    /// Two for each link, or none at all.
    pub(super) ids: Vec<OwnedId>,
    /// A closed direction is infinite, and NaN stands for the length.
    pub(super) costs: Vec<[f64; 2]>,
    /// The lines' embedded vertices, and where each line starts among them.
    pub(super) vertices: Vec<[f64; 3]>,
    pub(super) starts: Vec<usize>,
}

impl Links {
    /// Links that have only node ids. Sites and points are then nodes.
    pub fn between_nodes() -> Self {
        Self {
            space: None,
            is_table: false,
            ids: vec![],
            costs: vec![],
            vertices: vec![],
            starts: vec![0],
        }
    }

    /// Links that have lines, in the plane or on the sphere.
    pub fn with_lines(space: Space) -> Result<Self> {
        match space.dimensions() {
            2 => Ok(Self { space: Some(space), ..Self::between_nodes() }),
            dimensions => Err(Error::Unsupported {
                operation: "a network",
                needs: "2 dimensions",
                dimensions,
            }),
        }
    }

    /// The rows of a table of costs. Each link leads one way, from an origin to a destination.
    pub fn cost_table() -> Self {
        Self { is_table: true, ..Self::between_nodes() }
    }

    /// Adds a link. Either all links have node ids or none has.
    pub fn push(&mut self, link: Link) -> Result<()> {
        let check = |name, cost: f64| match cost {
            ..0.0 | f64::INFINITY => Ok(f64::INFINITY),
            ..=MAX_COORDINATE => Ok(cost + 0.0),
            found => Err(Error::Parameter { name, expected: "a number up to 1e100", found }),
        };
        let cost = link.cost.map_or(Ok(f64::NAN), |cost| check("the cost", cost))?;
        let reverse = link.reverse_cost.map_or(Ok(cost), |cost| check("the reverse cost", cost))?;
        match (self.space, link.ends) {
            _ if self.len() == MAX_SITES / 2
                || self.vertices.len() + link.line.len() > MAX_SITES =>
            {
                Err("a graph holds at most 2^30 links and 2^31 vertices")
            }
            (None, None) => Err("a link without a line needs node ids"),
            (None, _) if cost.is_nan() => Err("a link without a line needs a cost"),
            (Some(_), _) if link.line.len() < 2 => Err("a line needs two vertices"),
            (_, ends) if !self.is_empty() && ends.is_some() == self.ids.is_empty() => {
                Err("either all links have node ids or none has")
            }
            _ => Ok(()),
        }
        .map_err(Error::Network)?;

        // Everything that can fail comes before the first change.
        self.space
            .iter()
            .try_for_each(|space| link.line.iter().try_for_each(|vertex| space.check(vertex)))?;
        self.vertices.try_reserve(link.line.len())?;
        self.ids.try_reserve(2)?;
        self.starts.try_reserve(1)?;
        memory::push(&mut self.costs, [cost, if self.is_table { f64::INFINITY } else { reverse }])?;
        self.ids.extend(link.ends.into_iter().flatten().map(OwnedId::from));
        if let Some(space) = self.space {
            for vertex in link.line {
                let point = space.embed(vertex)?;
                self.vertices.push([point[0], point[1], point[2]]);
            }
            self.starts.push(self.vertices.len());
        }
        Ok(())
    }

    /// The number of links.
    pub fn len(&self) -> usize {
        self.costs.len()
    }

    /// Whether there are no links.
    pub fn is_empty(&self) -> bool {
        self.costs.is_empty()
    }
}
