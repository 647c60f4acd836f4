//! How far a ranking goes at each step, and whether it sweeps or leaps. No choice changes an answer.

use crate::index::odds::POSSIBLE;
use crate::index::tree::{Shell, Tree};

/// A leap costs about as much as sweeping this many sites of the tree,
const LEAP_COST: f64 = 40.0;
/// or this many of a line.
pub(super) const LEAP_COST_ON_LINE: usize = 200;
/// A search that has used up its leaps earns another by sweeping this many sites.
const SWEPT_PER_LEAP: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub k: usize,
    /// How many sites have been met, and how many leaps made.
    pub met: usize,
    pub leaps: usize,
    pub leaping: bool,
    /// The threshold at the first leap; infinite once the search has scouted.
    first_threshold: f64,
}

impl Pace {
    #[inline(always)]
    pub fn new(k: usize) -> Self {
        Self { k, met: 0, leaps: 0, leaping: false, first_threshold: 0.0 }
    }

    /// Whether leaps keep finding better sites while the shadow hardly falls. It is true once at most.
    #[inline(always)]
    pub fn is_creeping(&mut self, tree: &Tree, (threshold, absence): (f64, f64)) -> bool {
        let has_risen = self.leaping && self.leaps > 1 && threshold > 1.2 * self.first_threshold;
        let is_creeping =
            has_risen && absence > 0.6 && 3.0 * threshold < absence * tree.greatest_p();
        match (is_creeping, self.first_threshold) {
            (true, _) => self.first_threshold = f64::INFINITY,
            (_, 0.0) => self.first_threshold = threshold,
            _ => {}
        }
        is_creeping
    }

    #[inline(always)]
    pub fn first_shell(&self, tree: &Tree, limit: f64) -> Shell {
        let decisive_p = if self.k == 1 { decisive_p(tree) } else { f64::INFINITY };
        Shell { decisive_p, ..Shell::nearest(first_sweep(tree, self.k), POSSIBLE, limit) }
    }

    #[inline(always)]
    pub fn next_shell(
        &mut self,
        tree: &Tree,
        limit: f64,
        (threshold, absence): (f64, f64),
    ) -> Shell {
        let Self { k, met, leaps, leaping, first_threshold } = *self;
        // How many sites it would take to end the search, if the next ones are like the last.
        let remaining =
            (threshold / (absence * tree.greatest_p())).ln() / absence.ln() * met as f64;
        // Random probabilities need about k ln n leaps (the paper's Section 6). Rising ones would
        // need n.
        let spare = if first_threshold == f64::INFINITY { 256 } else { 32 };
        self.leaping = threshold > 0.0
            && leaps <= k.min(tree.counts.sites) * 24 + spare + met / SWEPT_PER_LEAP
            && (leaping || !(0.0..=LEAP_COST * k as f64).contains(&remaining));
        if self.leaping {
            return Shell::nearest(k.div_ceil(2), (threshold / absence).max(POSSIBLE), limit);
        }
        let wanted = if leaping { met } else { (remaining as usize).saturating_add(k.min(4)) };
        Shell::nearest(wanted.clamp(met / 4 + 1, 2 * met + 1), POSSIBLE, limit)
    }
}

/// About how many sites it takes for the shadow to fall by a factor of e to the power `depth`.
#[inline(always)]
pub(super) fn sites_for(tree: &Tree, depth: f64) -> usize {
    let odds_against = (tree.counts.possible as f64 / tree.counts.mass - 1.0).max(0.3);
    ((depth + depth.sqrt()) * odds_against).min(4096.0) as usize + 2
}

/// A site with this p shadows every farther one to at most its own likeliness.
#[inline(always)]
pub(super) fn decisive_p(tree: &Tree) -> f64 {
    (tree.greatest_p() / (1.0 + tree.greatest_p())).max(POSSIBLE)
}

/// Whether the nearest site settles enough top-1 queries to repay a second search for the others.
#[inline(always)]
pub(super) fn nearest_is_often_decisive(tree: &Tree) -> bool {
    tree.counts.mass >= 0.6 * tree.counts.sites as f64
}

/// How many sites usually settle the first `k` rows. With probabilities spread evenly around a mean
/// m, the j-th nearest site makes the ranking only if its p is within about jm of the greatest.
#[inline(always)]
pub(crate) fn first_sweep(tree: &Tree, k: usize) -> usize {
    let k = k.min(tree.counts.sites) as f64;
    let spread = tree.counts.possible as f64 / tree.counts.mass - 1.0 / tree.greatest_p();
    let usual = (k * k + 6.0 * k * spread).sqrt();
    usual.min(16.0 + 12.0 * k).max(k) as usize + 1
}
