//! A file's cells given their meaning: as the rows of a table of sites, or as points to answer.

mod columns;
mod points;
mod sites;
mod table;
mod values;

pub use self::points::{Chunk, PointFlags, Points};
pub use self::sites::{SiteFile, SiteFlags, into_memory};
