//! A file's cells given their meaning: as the rows of a table of sites, or as points to answer.

mod columns;
mod flags;
pub mod layer;
mod points;
mod sites;
mod table;
mod values;

pub use self::flags::{PointFlags, SiteFlags};
pub use self::points::{Chunk, Points};
pub use self::sites::{SiteFile, into_memory};
