//! What the commands write: rows, GIS files and plots.
//!
//! A command gets a [`Destination`] from its flags before it does any work, describes its columns in
//! a [`Layout`], and gives each row's values and [`RowShape`] to a [`RowWriter`], whatever the format.

pub mod bands;
mod destination;
mod file;
mod geojson;
mod geopackage;
mod layout;
pub mod plot;
mod position;
mod shape;
pub mod site_columns;
pub mod statement;
mod table;
mod writer;

pub use self::destination::{Destination, OutputFlags};
pub use self::layout::{Format, Layout, Unit, add_site_columns, text};
pub use self::shape::RowShape;
pub use self::writer::RowWriter;
