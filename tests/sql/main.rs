//! The SQL interface on tables that do not change.

mod answers;
mod arguments;
mod cells;
#[path = "../common/mod.rs"]
mod common;
mod datasets;
mod docs;
mod expressions;
mod geometry;
mod hosts;
mod joins;
mod properties;
mod real_data;
mod rows;
mod shell;
mod support;
