//! The Pareto structure: a kd-tree with probability aggregates, in linear space.
//!
//! The paper's Sections 5.2 and 6 reduce an LNN query to two primitives (Theorem 4): the nearest
//! site above a probability ([`gather`]), and the product of (1 - p) over a ball ([`ball`]). One tree
//! answers both in every dimension: each child of a node carries its box, greatest p and product.
//!
//! Three levels of binary splits make one node, so that a step down is one vector operation. All
//! leaves are at one depth. A site's *slot* is its leaf and lane.

mod ball;
mod block;
mod build;
mod chunked;
mod counting;
mod gather;
mod nearest;
mod patch;
mod saved;
mod storage;
mod walk;

pub(super) use self::block::{NONE, squared_distance};
pub(super) use self::gather::{Gatherer, Shell};
pub(super) use self::saved::SavedTree;
pub(super) use self::storage::Tree;
pub(super) use self::walk::{Hit, Probe};
