//! Reading back the sites of an index.

use std::iter::FusedIterator;
use std::ops::Range;

use crate::index::sites::Id;
use crate::index::tree::{NONE, Tree};

/// A site of an index.
#[derive(Clone, Debug, PartialEq)]
pub struct Site<'a> {
    /// The site's id.
    pub id: Id<'a>,
    /// Its coordinates. On the sphere they may differ from those given in the last digits, and the
    /// longitude is from -180 to 180, or 0 at a pole.
    pub position: Vec<f64>,
    /// The chance that it is present.
    pub probability: f64,
}

impl<'a> Site<'a> {
    pub(super) fn at(tree: &'a Tree, slot: u32) -> Self {
        Self {
            id: tree.id(slot),
            position: tree.position(slot),
            probability: tree.probability(slot),
        }
    }
}

/// The sites of [`Index::iter`](crate::Index::iter).
#[derive(Clone, Debug)]
pub struct Iter<'a> {
    tree: &'a Tree,
    slots: Range<u32>,
    left: usize,
}

impl<'a> Iter<'a> {
    pub(super) fn new(tree: &'a Tree) -> Self {
        Self { tree, slots: tree.all_slots(), left: tree.counts.sites }
    }
}

impl<'a> Iterator for Iter<'a> {
    type Item = Site<'a>;

    fn next(&mut self) -> Option<Site<'a>> {
        let slot = self.slots.find(|&slot| self.tree.number(slot) != NONE)?;
        self.left -= 1;
        Some(Site::at(self.tree, slot))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Iter<'_> {}

impl FusedIterator for Iter<'_> {}
