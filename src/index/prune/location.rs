//! The sites at one position. They never shadow each other, so in a diagram they act as one.

use crate::index::odds::{Absence, tie};
use crate::index::support::sort;
use crate::index::tree::{Hit, Tree};

#[derive(Clone, Copy)]
pub(crate) struct Location {
    /// The greatest probability.
    pub p: f64,
    pub absence: Absence,
    /// The number of the site that wins among them.
    pub owner: u32,
    pub is_shared: bool,
}

/// Shows `visit` the locations of `hits`, which are in order of distance, each after one of its sites.
/// Positions within `tolerance` on each axis are one; it is 0 unless they are unit vectors.
#[inline]
pub(crate) fn locations(
    tree: &Tree,
    hits: &mut [Hit],
    tolerance: f64,
    mut visit: impl FnMut(Hit, Location),
) {
    for ring in hits.chunk_by_mut(|a, b| b.squared - a.squared <= 8.0 * tolerance) {
        match ring {
            [lone] => visit(*lone, Location::of(tree, &[lone.slot], |&slot| slot)),
            _ => split(tree, ring, 0, tolerance, &mut visit),
        }
    }
}

fn split(
    tree: &Tree,
    hits: &mut [Hit],
    axis: usize,
    tolerance: f64,
    visit: &mut impl FnMut(Hit, Location),
) {
    if hits.len() == 1 || axis == tree.axes {
        return visit(hits[0], Location::of(tree, hits, |hit| hit.slot));
    }
    let x = |hit: &Hit| tree.coordinate(hit.slot, axis);
    hits.sort_unstable_by(|a, b| sort::order(x(a), x(b)));
    for part in hits.chunk_by_mut(|a, b| x(b) - x(a) <= tolerance) {
        split(tree, part, axis + 1, tolerance, visit);
    }
}

impl Location {
    /// There must be at least one site.
    #[inline(always)]
    pub fn of<T>(tree: &Tree, sites: &[T], slot: impl Fn(&T) -> u32) -> Self {
        let (p, owner) = tree.site(slot(&sites[0]));
        let lone = Self { p, absence: Absence::of(p), owner, is_shared: false };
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
            is_shared: true,
        }
    }
}
