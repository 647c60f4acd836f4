//! The index: sites, likeliness, and the structures that answer queries. It does no I/O.
//!
//! [`odds`] defines every answer over sites that come nearest first, and [`search`] feeds it from the
//! [`tree`], or [`network`] from a graph. [`line`] and [`cells`] are precomputed shortcuts to the LNN, which answer only where they
//! are sure to agree. [`api`] chooses among them.

mod api;
mod cells;
#[cfg(feature = "diagram")]
mod diagram;
mod error;
mod limits;
mod line;
mod network;
pub(crate) mod odds;
mod plan;
mod prune;
mod search;
mod sites;
pub(crate) mod support;
mod tree;

pub use self::api::*;
#[cfg(feature = "diagram")]
pub use self::diagram::Region;
#[cfg(feature = "cli")]
pub(crate) use self::diagram::check_bbox;
pub use self::error::{Error, Result};
#[cfg(feature = "sqlite")]
pub(crate) use self::limits::{MAX_COORDINATE, MAX_LATITUDE, MAX_LONGITUDE, PROBABILITIES};
#[cfg(feature = "sqlite")]
pub(crate) use self::network::Lists;
#[cfg(feature = "diagram")]
pub use self::network::Stretches;
pub use self::network::{Direction, Graph, Link, Links};
pub use self::odds::Objective;
pub use self::sites::{Id, OwnedId, Position, Sites, Space};
#[cfg(feature = "cli")]
pub(crate) use self::sites::{check_probability, sphere::RADIUS as EARTH_RADIUS};
pub use self::support::Interrupt;
