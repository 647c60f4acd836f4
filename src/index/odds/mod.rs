//! The definitions: shadows, ties, rankings, the Pareto set and the numbers, after the paper's
//! Section 2. Each is a function of [`Outward`], the sites nearest first, whatever finds them.

mod absence;
mod importance;
mod listing;
mod numbers;
mod outward;
mod ranking;
#[cfg(test)]
mod tests;
pub(crate) mod tie;
mod top_k;

pub(crate) use self::absence::{Absence, POSSIBLE, Sweep};
pub use self::importance::Objective;
pub(crate) use self::importance::{CappedDistance, importance};
pub(crate) use self::listing::{likeliness_by_walk, nearest, pareto, score, score_by_walk};
pub(crate) use self::numbers::{absence, at_least, coverage, expected_distance, reach};
pub(crate) use self::outward::{Outward, rank};
pub(crate) use self::ranking::{Near, Ranking};
pub(crate) use self::top_k::Row;
