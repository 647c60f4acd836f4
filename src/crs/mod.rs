//! Coordinate systems: what a declaration means for distance, in every format and in SQL.
//!
//! | file | job |
//! | --- | --- |
//! | `kind` | the four ways to measure, and the conversion to and from an index's coordinates |
//! | `codes` | the kind of a bare EPSG or ESRI code |
//! | `definition` | the kind of a WKT, PROJJSON or PROJ definition |
//! | `system` | [`Crs`]: a system, by whichever of those it was declared |
//! | `degrees` | when undeclared numbers look like degrees |
//! | `reprojection` | from one system to another; only the command line has it, and its database |

mod codes;
mod definition;
mod degrees;
mod error;
mod kind;
#[cfg(feature = "cli")]
mod reprojection;
mod system;

pub use degrees::{fits_globe, looks_like_degrees};
pub use error::Error;
pub use kind::CrsKind;
#[cfg(feature = "cli")]
pub use reprojection::Reprojection;
pub use system::Crs;
