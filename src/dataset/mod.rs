//! The query layer: from a dataset's name to an index of exactly the sites that a SELECT would see.
//!
//! A statement reads the dataset's version once, and gets a [`View`] of the snapshot for it. That
//! comes from the first of these that can supply it:
//!
//! 1. memory, where the process's connections share their recent snapshots;
//! 2. an earlier snapshot, from memory or the cache, patched with the rows that the log names;
//! 3. a scan of the table, which builds only the partitions that no known index matches.
//!
//! The first two rest on a *lineage*: one file under one committed schema, with its triggers intact.
//! Only within a lineage does the log account for every change, so a snapshot from any other is no
//! more than a guess, which a scan must confirm.

pub mod admin;
mod binding;
#[cfg(feature = "cli")]
mod direct;
mod home;
mod partitions;
mod patch;
mod refresh;
pub mod report;
mod session;
mod shelf;
mod snapshot;
mod view;

#[cfg(feature = "cli")]
pub use direct::*;
pub use session::Session;
pub use view::{Subset, View};

pub use crate::store::{Error, Result};
