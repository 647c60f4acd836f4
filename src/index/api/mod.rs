//! [`Index`] and the types around it. It chooses the route to each answer.

mod answers;
mod batch;
mod choose;
mod cursor;
mod demand;
mod impact;
mod index;
#[cfg(test)]
mod instruction_sets;
mod intervals;
mod iter;
mod network;
mod precomputed;
mod query;
mod saved;
mod strategy;
#[cfg(feature = "sqlite")]
mod unordered;

pub use self::batch::Batch;
pub use self::choose::{Choice, NewSite, Plan};
#[cfg(feature = "sqlite")]
pub(crate) use self::choose::{Market, choose};
pub use self::cursor::{Cursor, Neighbours};
#[cfg(feature = "cli")]
pub(crate) use self::demand::check_amount;
pub use self::demand::{Demand, Goal};
pub use self::impact::{Impact, SiteImpact};
pub use self::index::Index;
pub use self::intervals::{Interval, Intervals, OwnedInterval};
pub use self::iter::{Iter, Site};
pub use self::network::{Network, Place};
pub use self::query::{Neighbour, Order, Query};
pub use self::strategy::Strategy;
#[cfg(feature = "sqlite")]
pub(crate) use self::unordered::{SlidingCoverage, Unordered};
