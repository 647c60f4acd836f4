//! What can go wrong in an index, each case with what was expected and what was found.

use std::collections::TryReserveError;

use super::limits::{MAX_COORDINATE, MAX_DIMENSIONS, MAX_SITES};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A site, point or parameter that the index refuses, or work that it gave up.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A Euclidean space with too few or too many dimensions.
    #[error("expected 1 to {MAX_DIMENSIONS} dimensions, found {0}")]
    Dimensions(usize),
    /// A position with the wrong number of coordinates.
    #[error("expected {expected} coordinate{}, found {found}", if *expected == 1 { "" } else { "s" })]
    CoordinateCount {
        /// The dimensions of the space.
        expected: usize,
        /// The length of the position.
        found: usize,
    },
    /// A Euclidean coordinate that is not a number, or whose square could overflow.
    #[error("expected a coordinate of magnitude at most {MAX_COORDINATE:e}, found {value:?}")]
    Coordinate {
        /// Which coordinate, from 0.
        axis: usize,
        /// The coordinate.
        value: f64,
    },
    /// A longitude out of range.
    #[error("expected a longitude from -360 to 360, found {0:?}")]
    Longitude(f64),
    /// A latitude out of range.
    #[error(
        "expected a latitude from -90 to 90, found {0:?}; check the order: longitude comes first"
    )]
    Latitude(f64),
    /// A probability out of range.
    #[error("expected a probability from 0 to 1, found {0:?}{hint}", hint = percentage_hint(*.0))]
    Probability(f64),
    /// A parameter of a query out of range.
    #[error("expected {name} to be {expected}, found {found:?}")]
    Parameter {
        /// The parameter's name.
        name: &'static str,
        /// Its range, in words.
        expected: &'static str,
        /// Its value.
        found: f64,
    },
    /// A box that is empty or out of range.
    #[error("bad bbox {found:?}, read as [west, south, east, north]: {problem}")]
    Bbox {
        /// The box.
        found: [f64; 4],
        /// What is wrong with it.
        problem: String,
    },
    /// Two sites with one id, given as it would be written in SQL.
    #[error("the id {0} belongs to more than one site")]
    DuplicateId(String),
    /// A node that the graph does not have, given as it would be written in SQL.
    #[error("the network has no node {0}")]
    UnknownNode(String),
    /// A link, a place or a request that does not fit its graph.
    #[error("{0}")]
    Network(&'static str),
    /// More sites than an index can number.
    #[error("an index holds at most {MAX_SITES} sites")]
    TooManySites,
    /// More pairs of a point and a candidate than a choice takes.
    #[error(
        "more than 100 million pairs of a point and a candidate are within the radius; give a \
         smaller radius or fewer candidates, or merge nearby points"
    )]
    TooManyPairs,
    /// Candidates that are not measured as the existing sites are.
    #[error(
        "the candidates and the existing sites must have the same kind of distance: the same \
         dimensions, and the same network or costs if any"
    )]
    OtherDistance,
    /// An operation that this space does not have.
    #[error("{operation} needs {needs}, but the sites have {dimensions} dimension{}", if *dimensions == 1 { "" } else { "s" })]
    Unsupported {
        /// What was asked for.
        operation: &'static str,
        /// The spaces that have it.
        needs: &'static str,
        /// The dimensions of this space.
        dimensions: usize,
    },
    /// A diagram that would take more time or space than its budget.
    #[error("the diagram of these sites passes its budget of time and space; {remedy}")]
    OverBudget {
        /// What to do instead.
        remedy: &'static str,
    },
    /// A word that names none of the choices.
    #[error("expected {expected}, found '{found}'")]
    Name {
        /// The choices, in words.
        expected: String,
        /// The word.
        found: String,
    },
    /// A large allocation failed. Nothing has changed.
    #[error("out of memory")]
    OutOfMemory,
    /// The caller's callback asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// Bytes that are damaged, or were not written by this version.
    #[error("not a saved index of this version: {0}")]
    Corrupt(String),
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

fn percentage_hint(p: f64) -> &'static str {
    if p > 1.0 && p <= 100.0 { "; if it is a percentage, divide by 100" } else { "" }
}

/// Refuses a negative or NaN parameter.
#[inline]
pub(crate) fn check_not_negative(name: &'static str, found: f64) -> Result<()> {
    if found >= 0.0 { Ok(()) } else { Err(Error::Parameter { name, expected: "0 or more", found }) }
}

/// Refuses a parameter that is no chance.
#[inline]
pub(crate) fn check_chance(name: &'static str, found: f64) -> Result<()> {
    match (0.0..=1.0).contains(&found) {
        true => Ok(()),
        false => Err(Error::Parameter { name, expected: "from 0 to 1", found }),
    }
}

/// Refuses decoded data that breaks an invariant.
pub(crate) fn ensure_intact(holds: bool, what: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Corrupt(format!("inconsistent {what}"))) }
}
