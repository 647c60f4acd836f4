//! The query layer: from a dataset's name to an index of exactly the sites that a SELECT would see.
//!
//! A statement reads the dataset's version once, and gets a [`View`] of the snapshot for it. [`refresh`]
//! takes that from memory, else from the cache, patching either with the rows that the log names; or
//! else it scans the table. [`freshness`] alone decides which snapshot may be believed.

pub mod admin;
mod binding;
mod build;
mod fork_safe;
mod freshness;
mod identity;
mod network;
mod partition;
mod partitions;
mod patch;
pub mod plan;
mod recent;
mod refresh;
pub mod report;
mod session;
mod shards;
mod snapshot;
mod stored;
mod tracker;
mod view;

pub use session::Session;
pub use view::{Subset, View};

pub use crate::store::{Error, Result};
