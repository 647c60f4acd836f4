//! A file's cells given their meaning: as the rows of a table of sites, or as points to answer.

mod columns;
mod flags;
pub mod layer;
mod links;
mod points;
mod sites;
mod table;
mod travel;
mod values;

pub use self::flags::{CandidateFlags, LinkFlags, PointFlags, PointOptions, SiteFlags};
pub use self::links::LinkFile;
pub use self::points::{Chunk, Points, node_point};
pub use self::sites::{SiteFile, into_memory};
pub use self::travel::{TravelFiles, USUAL_COSTS, check_mode};
pub use self::values::Quantity;
