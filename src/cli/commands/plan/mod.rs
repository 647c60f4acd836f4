//! `lnn impact` and `lnn choose`.

mod candidates;
pub mod choose;
mod demand;
pub mod impact;
