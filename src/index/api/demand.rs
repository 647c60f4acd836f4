//! The points that a plan is for, and what it is judged by.

use std::borrow::Cow;

use super::index::Index;
use crate::index::error::{Error, Result};
use crate::index::limits::MAX_COORDINATE;
use crate::index::odds::Objective;
use crate::index::sites::{Id, OwnedId};
use crate::index::support::memory;

/// Weighted points, such as homes with their numbers of people. They are all at positions, or all at
/// the nodes of a graph.
#[derive(Clone, Debug, Default)]
pub struct Demand {
    coordinates: Vec<f64>,
    nodes: Vec<OwnedId>,
    pub(super) weights: Vec<f64>,
}

impl Demand {
    /// No points yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a point at a position, which is checked when the sites' space is known.
    pub fn push(&mut self, position: &[f64], weight: f64) -> Result<()> {
        let expected = self.coordinates.len().checked_div(self.len()).unwrap_or(position.len());
        if position.len() != expected {
            return Err(Error::CoordinateCount { expected, found: position.len() });
        }
        self.weights.try_reserve(1)?;
        let weight = check_amount("the weight", weight)?;
        memory::extend(&mut self.coordinates, position)?;
        self.weights.push(weight);
        Ok(())
    }

    /// Adds a point at a node, or at an origin of a table of costs.
    pub fn push_node<'a>(&mut self, node: impl Into<Id<'a>>, weight: f64) -> Result<()> {
        self.nodes.try_reserve(1)?;
        self.push(&[], weight)?;
        self.nodes.push(node.into().into());
        Ok(())
    }

    /// Adds the points of `other`, which are of the same kind.
    #[cfg(feature = "sqlite")]
    pub(crate) fn append(&mut self, other: Self) -> Result<()> {
        if self.is_empty() {
            *self = other;
            return Ok(());
        }
        memory::extend(&mut self.coordinates, &other.coordinates)?;
        memory::extend(&mut self.nodes, &other.nodes)?;
        memory::extend(&mut self.weights, &other.weights)
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    /// The sum of the weights.
    pub fn weight(&self) -> f64 {
        self.weights.iter().sum::<f64>() + 0.0
    }

    /// The points as `index` takes them, one after another.
    pub(super) fn points(&self, index: &Index) -> Result<Cow<'_, [f64]>> {
        let expected = index.space().dimensions();
        match index.graph().filter(|_| expected == 1) {
            Some(graph) if self.nodes.len() == self.len() => {
                let mut points = memory::with_capacity(self.len())?;
                for node in &self.nodes {
                    points.push(graph.point_at(node.get())?);
                }
                Ok(points.into())
            }
            None if self.coordinates.len() == expected * self.len() => {
                Ok((&self.coordinates).into())
            }
            None if self.nodes.is_empty() => {
                Err(Error::CoordinateCount { expected, found: self.coordinates.len() / self.len() })
            }
            _ => Err(Error::Network("sites and points must be all positions or all nodes")),
        }
    }
}

/// How far anyone goes, and what counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Goal {
    /// What counts.
    pub objective: Objective,
    /// How far anyone goes, inclusive.
    pub radius: f64,
}

impl Goal {
    /// To raise the weight that has a present site within `radius`.
    pub fn coverage(radius: f64) -> Self {
        Self { objective: Objective::Coverage, radius }
    }

    /// To lower the weighted distance to the nearest present site, counting none as more than `radius`.
    pub fn distance(radius: f64) -> Self {
        Self { objective: Objective::Distance, radius }
    }

    pub(crate) fn check(self) -> Result<()> {
        check_amount("radius", self.radius).map(drop)
    }
}

/// Sums of products of two amounts stay finite.
pub(crate) fn check_amount(name: &'static str, found: f64) -> Result<f64> {
    match (0.0..=MAX_COORDINATE).contains(&found) {
        true => Ok(found + 0.0),
        false => Err(Error::Parameter { name, expected: "from 0 to 1e100", found }),
    }
}
