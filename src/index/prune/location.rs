//! The sites at one position. They never shadow each other, so in a diagram they act as one.

use crate::index::odds::{Absence, tie};
use crate::index::tree::{Hit, Tree};

#[derive(Clone, Copy)]
pub(crate) struct Location {
    /// The greatest probability.
    pub p: f64,
    pub absence: Absence,
    /// The number of the site that wins among them.
    pub owner: u32,
}

/// The locations of `hits`, which are in order of distance, each after one of its sites.
#[inline]
pub(crate) fn locations(tree: &Tree, hits: &mut [Hit]) -> impl Iterator<Item = (Hit, Location)> {
    let key = |hit: &Hit| tree.vector(hit.slot).map(f64::to_bits);
    for ring in hits.chunk_by_mut(|a, b| a.squared == b.squared) {
        ring.sort_unstable_by_key(key);
    }
    let together = hits.chunk_by(move |a, b| a.squared == b.squared && key(a) == key(b));
    together.map(|sites| (sites[0], Location::of(tree, sites, |hit| hit.slot)))
}

impl Location {
    /// There must be at least one site.
    #[inline(always)]
    pub fn of<T>(tree: &Tree, sites: &[T], slot: impl Fn(&T) -> u32) -> Self {
        let (p, owner) = tree.site(slot(&sites[0]));
        let lone = Self { p, absence: Absence::of(p), owner };
        if sites.len() == 1 { lone } else { Self::shared(tree, sites.iter().map(&slot)) }
    }

    #[cold]
    fn shared(tree: &Tree, slots: impl Iterator<Item = u32> + Clone) -> Self {
        let winner =
            tie::winner(slots.clone(), |slot| tree.probability(slot), |slot| tree.id(slot));
        let chances = slots.map(|slot| tree.probability(slot));
        Self {
            p: chances.clone().fold(0.0, f64::max),
            absence: chances.fold(Absence::CERTAIN, |all, p| all * Absence::of(p)),
            owner: tree.number(winner.expect("a location has a site")),
        }
    }
}
