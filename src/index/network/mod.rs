//! Distance as the least cost of travel, along links or by a table.
//!
//! A [`graph`] knows no sites. [`placement`] joins sites to it, and [`routes`] streams them, nearest
//! first, to the same definitions as the tree does. [`lists`] precomputes the start of each stream.

mod anchor;
mod graph;
mod lines;
mod links;
mod lists;
mod placement;
mod routes;
#[cfg(feature = "cli")]
mod samples;
mod segments;
#[cfg(feature = "diagram")]
mod stretches;
mod topology;
mod travel;

pub use self::graph::{Direction, Graph};
pub use self::links::{Link, Links};
#[cfg(feature = "sqlite")]
pub(crate) use self::lists::Lists;
pub(super) use self::routes::{RouteBuffers, Routes};
#[cfg(feature = "cli")]
pub(super) use self::samples::coverage_along;
#[cfg(feature = "diagram")]
pub use self::stretches::Stretches;
#[cfg(feature = "diagram")]
pub(super) use self::stretches::stretches;
pub(super) use self::travel::Travel;
