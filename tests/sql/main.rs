//! The SQL interface on tables that do not change.

// The extension's build has no SQLite of its own to test with. `LNN_EXTENSION` loads it into this one.
#![cfg(not(feature = "extension"))]

mod aggregates;
mod answers;
mod arguments;
mod cells;
#[path = "../common/mod.rs"]
mod common;
mod coordinates;
mod datasets;
mod docs;
mod exchange;
mod expressions;
mod geometry;
mod hosts;
mod joins;
mod network;
mod planning;
mod properties;
mod real_data;
mod rows;
mod shell;
mod support;
