//! The tree and the line as a stream of sites, nearest first, with their shortcuts.

mod around;
pub(super) mod pace;
mod scout;

pub(super) use self::around::{Around, TreeSite};
