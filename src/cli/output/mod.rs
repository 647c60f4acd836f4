//! What the commands write: rows, GIS files and plots.

pub mod geojson;
pub mod plot;
mod rows;
pub mod site_columns;

pub use self::rows::{Format, Layout, Output, Printing, Unit, add_site_columns, print, text};
