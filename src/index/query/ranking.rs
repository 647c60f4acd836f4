//! The k most likely sites.
//!
//! The search moves outward and keeps S, the chance that no site so far is present. No site farther
//! out can beat S times the greatest p, so it stops once the k-th best reaches that. Near the point
//! it *sweeps* every site. Where that would take long it *leaps*, as in the paper's Section 6: to the
//! next site with p of at least the k-th best over S, whose shadow is a product over a ball.

use fearless_simd::{dispatch, prelude::*};

use super::{Cursor, Row};
use crate::index::absence::Absence;
use crate::index::tree::{Gatherer, Probe, Shell, Tree};
use crate::index::{Cells, Index, sort, tie};

/// The least positive probability.
pub(in crate::index) const POSSIBLE: f64 = f64::from_bits(1);
/// A leap costs about as much as sweeping this many sites.
const LEAP_COST: f64 = 40.0;

#[derive(Debug, Default)]
pub(super) struct Ranker {
    /// The rows that may still make the ranking, in no order.
    found: Vec<Row>,
    keys: Vec<f64>,
}

/// The shadow over sites that are met nearest first.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    /// The chance that none of the sites met is present.
    pub absence: Absence,
    ring: f64,
    before_ring: f64,
}

impl Sweep {
    #[inline(always)]
    pub fn after(absence: Absence) -> Self {
        Self { absence, ring: -1.0, before_ring: 1.0 }
    }

    /// Meets the next site, and returns its likeliness. Sites at one distance share a shadow.
    #[inline(always)]
    pub fn meet(&mut self, squared: f64, p: f64) -> f64 {
        if squared != self.ring {
            (self.ring, self.before_ring) = (squared, self.absence.value());
        }
        self.absence = self.absence * Absence::of(p);
        p * self.before_ring
    }
}

impl Cursor {
    #[inline]
    pub(super) fn rank(&mut self, index: &Index) {
        self.rank_by_search(index);
    }

    pub(super) fn rank_by_search(&mut self, index: &Index) {
        dispatch!(index.tree.level, simd => self.find_likeliest(simd, index));
        let precedence = |row: Row| (row.hit.squared.to_bits(), index.id(row.hit.slot));
        tie::rank(&mut self.rows, self.page, |row| row.likeliness, precedence);
        // What is below this was only kept to settle ties above it.
        let least = tie::floor(self.plan.least_likeliness);
        if least > 0.0 {
            let sure = self.rows.iter().rposition(|row| row.likeliness >= least);
            self.rows.truncate(sure.map_or(0, |last| last + 1));
        }
    }

    /// Fills `rows`, by falling likeliness, with every site that can be among the first `page`.
    #[inline(always)]
    fn find_likeliest<S: Simd>(&mut self, simd: S, index: &Index) {
        let Self { point, plan, rows, page: k, gatherer, ranker, .. } = self;
        let (k, tree, probe) = (*k, &*index.tree, index.probe(point, plan.excluded));
        let greatest_p = tree.greatest_p();
        let mut shell = Shell::nearest(first_sweep(tree, k), POSSIBLE, plan.limit);
        if k == 1 {
            // Such a site shadows every farther one below its own likeliness.
            shell.decisive_p = greatest_p / (1.0 + greatest_p);
        }
        // A site that does not beat this, with k likelier or closer ones found, is not needed.
        let mut bar = tie::floor(tie::floor(plan.least_likeliness));
        let mut least = bar.max(POSSIBLE);
        let mut sweep = Sweep::after(Absence::CERTAIN);
        let (mut swept, mut leaps, mut leaping) = (0, 0, false);
        ranker.found.clear();
        loop {
            let reached = index.gather(gatherer, &probe, &shell);
            for &hit in &gatherer.hits {
                let p = tree.probability(hit.slot);
                if leaping && hit.squared != sweep.ring {
                    if p * sweep.absence.value() <= bar {
                        continue;
                    }
                    sweep = Sweep::after(probe.absence_before(hit.squared));
                    leaps += 1;
                }
                let likeliness = sweep.meet(hit.squared, p);
                if likeliness >= least {
                    ranker.found.push(Row { hit, likeliness });
                }
            }
            ranker.sort_into(simd, rows);
            if let Some(kth) = rows.get(k - 1) {
                bar = bar.max(kth.likeliness);
                least = least.max(tie::floor(bar));
            }
            // After a leap this is an upper bound, since sites were skipped.
            let absence = sweep.absence.value();
            if absence * greatest_p <= bar || reached >= plan.limit {
                return;
            }

            ranker.found.retain(|row| row.likeliness >= least);
            swept += gatherer.hits.len();
            // How many sites it would take to end the search, if the next ones are like the last.
            let remaining = (bar / (absence * greatest_p)).ln() / absence.ln() * swept as f64;
            let was_leaping = leaping;
            // Random probabilities need about k ln n leaps. Rising ones would need n.
            leaping = bar > 0.0
                && leaps <= k.min(tree.census().sites) * 24 + 32
                && (leaping || !(0.0..=LEAP_COST * k as f64).contains(&remaining));
            shell = if leaping {
                Shell::nearest(k.div_ceil(2), (bar / absence).max(POSSIBLE), plan.limit)
            } else {
                let wanted = if was_leaping { swept } else { remaining as usize + k.min(4) };
                Shell::nearest(wanted.clamp(swept / 4 + 1, 2 * swept + 1), POSSIBLE, plan.limit)
            };
            shell.after = reached;
            if was_leaping && !leaping {
                sweep = Sweep::after(probe.absence_within(reached));
            }
        }
    }
}

impl Ranker {
    #[inline(always)]
    fn sort_into<S: Simd>(&mut self, simd: S, rows: &mut Vec<Row>) {
        let (found, key) = (&self.found, |row: &Row| -row.likeliness);
        if self.keys.len() < found.len() + sort::PADDING {
            self.keys.resize(found.len() + sort::PADDING, 0.0);
        }
        self.keys.iter_mut().zip(found).for_each(|(to, row)| *to = key(row));
        sort::by_keys(simd, (&self.keys, found.len()), |i| found[i], key, rows);
    }
}

/// How many sites usually settle the first `k` rows. With probabilities spread evenly around a mean
/// m, the j-th nearest site makes the ranking only if its p is within about jm of the greatest.
#[inline(always)]
fn first_sweep(tree: &Tree, k: usize) -> usize {
    let census = tree.census();
    let k = k.min(census.sites) as f64;
    let spread = census.possible as f64 / census.mass - 1.0 / tree.greatest_p();
    let usual = (k * k + 6.0 * k * spread).sqrt();
    usual.min(16.0 + 12.0 * k).max(k) as usize + 1
}

impl Index {
    /// The next shell, from whichever structure finds it fastest.
    #[inline(always)]
    fn gather(&self, gatherer: &mut Gatherer, probe: &Probe, shell: &Shell) -> f64 {
        match &self.cells {
            Cells::Line(line) if shell.least_p == POSSIBLE => {
                line.gather(probe, shell, &mut gatherer.hits)
            }
            _ => gatherer.gather(probe, shell),
        }
    }
}
