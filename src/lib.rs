//! Exact most likely nearest neighbours and most likely Voronoi diagrams.

#[cfg(feature = "sqlite")]
mod cache;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "sqlite")]
mod dataset;
mod index;
#[cfg(feature = "sqlite")]
mod sql;
#[cfg(feature = "sqlite")]
mod store;

#[cfg(feature = "diagram")]
pub use index::Region;
pub use index::{
    Batch, Cursor, Error, Id, Index, Interrupt, Interval, Intervals, Neighbour, Neighbours, Order,
    Query, Result, Sites, Space, Strategy, check_probability,
};
#[cfg(feature = "sqlite")]
pub use sql::register;
