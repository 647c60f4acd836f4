//! Tables that change, caches that fail, and processes that share or lose them.
//!
//! The random tests are short by default. `LNN_STEPS` sets the length of the model test, and
//! `LNN_FULL=1` gives the fault tests their full counts.

// The extension's build has no SQLite of its own to test with. `LNN_EXTENSION` loads it into this one.
#![cfg(not(feature = "extension"))]

mod cache;
#[path = "../common/mod.rs"]
mod common;
mod connections;
mod copies;
mod costs;
mod faults;
mod hooks;
#[cfg(unix)]
mod hosts;
mod interrupts;
mod levels;
#[cfg(unix)]
mod limits;
#[cfg(unix)]
mod loading;
mod migrations;
mod model;
mod network;
#[path = "../sql/support.rs"]
mod support;
mod worker;
mod writes;

/// How often a fault test repeats.
fn rounds(short: usize, full: usize) -> usize {
    if std::env::var_os("LNN_FULL").is_some() { full } else { short }
}
