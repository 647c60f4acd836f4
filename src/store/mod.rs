//! What lives in SQLite: the catalogue, the triggers and their change logs, and the sites themselves.
//!
//! The user's table is the only truth. Triggers in plain SQL name the sites that a write may have
//! changed, and a reader looks those up again; the log never holds a position or a probability.

pub mod authorizer;
pub mod catalogue;
pub mod defaults;
pub mod demand;
mod error;
pub mod expression;
pub mod geometry;
mod given;
mod guards;
pub mod host;
pub mod links;
pub mod log;
pub mod lookup;
pub mod names;
mod option_error;
pub mod options;
pub mod plan_request;
pub mod positions;
pub mod reader;
pub mod request;
pub mod scan;
pub mod schema;
pub mod statement;
pub mod table;
pub mod transaction;
pub mod travel_request;
pub mod triggers;
pub mod user_triggers;
pub mod value;

pub use error::{BadRow, Error, Result};
pub use option_error::{OptionError, Setting};
