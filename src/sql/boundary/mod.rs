//! The boundary with SQLite's C interface. It gives the functions safe types, and lets no panic
//! through.

mod failure;
mod plan;
mod scalar;
mod table;
mod value;

#[cfg(feature = "extension")]
pub use failure::guarded_code;
pub use failure::message;
pub use plan::{Inputs, Signature};
pub use scalar::{Call, Function, register_function};
pub use table::{TableFunction, register_table};
pub use value::{Argument, Output};
