//! The index: sites, likeliness, and the structures that answer queries. It does no I/O.
//!
//! [`odds`] defines every answer over sites that come nearest first, and [`search`] feeds it from the
//! [`tree`]. [`line`] and [`cells`] are precomputed shortcuts to the LNN, which answer only where they
//! are sure to agree. [`api`] chooses among them.

mod api;
mod cells;
#[cfg(feature = "diagram")]
mod diagram;
mod error;
mod limits;
mod line;
pub(crate) mod odds;
mod prune;
mod search;
mod sites;
pub(crate) mod support;
mod tree;

pub use self::api::*;
#[cfg(feature = "diagram")]
pub use self::diagram::Region;
#[cfg(feature = "diagram")]
#[allow(unused_imports)]
pub(crate) use self::diagram::check_bbox;
pub use self::error::{Error, Result};
#[allow(unused_imports)]
pub(crate) use self::limits::{MAX_COORDINATE, MAX_LATITUDE, MAX_LONGITUDE, PROBABILITIES};
pub use self::sites::{Id, OwnedId, Sites, Space};
pub use self::support::Interrupt;

/// The old path of [`support::memory`].
pub(crate) mod pages {
    use super::support::memory;

    pub(super) fn vec_with_capacity<T>(capacity: usize) -> Vec<T> {
        memory::with_capacity(capacity).expect("there is memory")
    }

    pub(super) fn collect<T>(len: usize, values: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut collected = vec_with_capacity(len);
        collected.extend(values);
        collected
    }
}
