//! The k most likely sites.
//!
//! The search moves outward and keeps S, the chance that no site so far is present. No site farther
//! out can beat S times the greatest p, so it stops once the k-th best reaches that. Near the point
//! it *sweeps* every site. Where that would take long it *leaps*, as in the paper's Section 6: to the
//! next site with p of at least the k-th best over S, whose shadow is a product over a ball.

use fearless_simd::{dispatch, prelude::*};

use super::podium::Podium;
use super::{Cursor, POSSIBLE, Plan, Row};
use crate::index::absence::{Absence, Sweep};
use crate::index::cells::CACHED_SITES;
use crate::index::line::LineSite;
use crate::index::tree::{Hit, NONE, Probe, Shell, Tree};
use crate::index::{Cells, Index, tie};

/// A leap costs about as much as sweeping this many sites of the tree,
const LEAP_COST: f64 = 40.0;
/// or this many of a line.
const LEAP_COST_ON_LINE: usize = 200;
/// A search that usually sweeps more sites is slower than a cell and a product over a ball. So is
/// any search, while the cells fit in the CPU's caches.
const SHORT_SWEEP: usize = 8;
/// With a mean p this high, the nearest site settles enough top-1 queries to repay a second search.
const LIKELY_MEAN: f64 = 0.6;

impl Index {
    /// Whether the cells are the quicker way to the LNN when its distance and likeliness are wanted too.
    #[inline]
    fn cells_speed_up_odds(&self) -> bool {
        match self.cells {
            Cells::None => false,
            Cells::Grid(_) if self.len() <= CACHED_SITES => true,
            _ => first_sweep(&self.tree, 1) > SHORT_SWEEP,
        }
    }
}

impl Cursor {
    #[inline]
    pub(super) fn rank(&mut self, index: &Index) {
        let plan = &self.plan;
        let plain = plan.limit == f64::MAX && plan.excluded == NONE && plan.least_likeliness == 0.0;
        if self.page == 1
            && plain
            && index.cells_speed_up_odds()
            && let Some((number, unshadowed)) = index.owner_in_cells(&self.point)
            && let Some(slot) = index.tree.slot(number)
        {
            let squared = index.tree.squared_distance(slot, &self.point);
            let likeliness = if unshadowed { index.tree.probability(slot) } else { f64::NAN };
            self.rows.clear();
            return self.rows.push(Row { squared, slot, number, likeliness });
        }
        self.rank_by_search(index);
    }

    #[inline]
    pub(super) fn rank_by_search(&mut self, index: &Index) {
        if self.page == 1
            && let Some(row) = self.decisive_nearest(index)
        {
            self.rows.clear();
            self.rows.push(row);
        } else if dispatch!(index.tree.level, simd => self.find_likeliest(simd, index)) {
            self.settle_ties(index);
        }
        // What is below this was only kept to settle ties above it.
        let least = tie::floor(self.plan.least_likeliness);
        if least > 0.0 {
            let sure = self.rows.iter().rposition(|row| row.likeliness >= least);
            self.rows.truncate(sure.map_or(0, |last| last + 1));
        }
    }

    /// The nearest site, if its p alone makes it the LNN. It is tried where that is often so.
    #[inline]
    fn decisive_nearest(&self, index: &Index) -> Option<Row> {
        let (tree, census) = (&*index.tree, index.tree.census());
        if census.mass < LIKELY_MEAN * census.sites as f64 || matches!(index.cells, Cells::Line(_))
        {
            return None;
        }
        let Hit { squared, slot } =
            index.probe(&self.point, self.plan.excluded).only_nearest(self.plan.limit)?;
        let (p, number) = tree.site(slot);
        (p >= decisive_p(tree)).then_some(Row { squared, slot, number, likeliness: p })
    }

    #[inline(never)]
    fn settle_ties(&mut self, index: &Index) {
        let precedence = |row: Row| (row.squared.to_bits(), index.ids.id(row.number));
        tie::rank(&mut self.rows, self.page, |row| row.likeliness, precedence);
    }

    /// Fills `rows`, by falling likeliness, with every site that can be among the first `page`.
    /// Returns whether some of them tie.
    #[inline(always)]
    fn find_likeliest<S: Simd>(&mut self, simd: S, index: &Index) -> bool {
        let Self { point, plan, rows, page: k, gatherer, found, .. } = self;
        let (k, tree, probe) = (*k, &*index.tree, index.probe(point, plan.excluded));
        let mut search = Search {
            podium: Podium::new(simd, k, tie::floor(plan.least_likeliness), found),
            sweep: Sweep::after(Absence::CERTAIN),
            greatest_p: tree.greatest_p(),
        };
        let (mut shell, mut swept) = (Shell::nearest(1, POSSIBLE, plan.limit), 0);
        if let Cells::Line(line) = &index.cells {
            swept = LEAP_COST_ON_LINE.saturating_mul(k);
            let reached = match line.sorted.one_way(point[0]) {
                Some(sites) => search.sweep_line(sites, plan, swept),
                None => search.sweep_line(line.sorted.both_ways(point[0]), plan, swept),
            };
            match reached {
                Some(reached) => shell.after = reached,
                None => return search.podium.finish(rows),
            }
        } else {
            shell.wanted = first_sweep(tree, k);
            shell.decisive_p = if k == 1 { decisive_p(tree) } else { f64::INFINITY };
        }
        let (mut leaps, mut leaping) = (0, false);
        loop {
            let reached = gatherer.gather(&probe, &shell);
            search.podium.make_room(gatherer.hits.len());
            if leaping {
                leaps += search.leap_to(&gatherer.hits, &probe);
            } else {
                for &Hit { squared, slot } in &gatherer.hits {
                    let (p, number) = tree.site(slot);
                    search.meet(squared, slot, number, p);
                }
            }
            search.podium.settle();
            if search.is_over() || reached >= plan.limit {
                return search.podium.finish(rows);
            }

            // After a leap the absence is an upper bound, since sites were skipped.
            let (absence, bar) = (search.sweep.absence.value(), search.podium.bar());
            swept += gatherer.hits.len();
            // How many sites it would take to end the search, if the next ones are like the last.
            let remaining =
                (bar / (absence * search.greatest_p)).ln() / absence.ln() * swept as f64;
            let was_leaping = leaping;
            // Random probabilities need about k ln n leaps. Rising ones would need n.
            leaping = bar > 0.0
                && leaps <= k.min(tree.census().sites) * 24 + 32
                && (leaping || !(0.0..=LEAP_COST * k as f64).contains(&remaining));
            shell = if leaping {
                Shell::nearest(k.div_ceil(2), (bar / absence).max(POSSIBLE), plan.limit)
            } else {
                let wanted =
                    if was_leaping { swept } else { (remaining as usize).saturating_add(k.min(4)) };
                Shell::nearest(wanted.clamp(swept / 4 + 1, 2 * swept + 1), POSSIBLE, plan.limit)
            };
            shell.after = reached;
            if was_leaping && !leaping {
                search.sweep = Sweep::after(probe.absence_within(reached));
            }
        }
    }
}

struct Search<'a, S: Simd> {
    podium: Podium<'a, S>,
    sweep: Sweep,
    greatest_p: f64,
}

impl<S: Simd> Search<'_, S> {
    #[inline(always)]
    fn meet(&mut self, squared: f64, slot: u32, number: u32, p: f64) {
        let likeliness = self.sweep.meet(squared, p);
        self.podium.offer(Row { squared, slot, number, likeliness });
    }

    /// Whether no site beyond those met can matter. The bar may fall short of the k-th likeliness by a
    /// fraction of the tie window, which a closer site wins anyway.
    #[inline(always)]
    fn is_over(&self) -> bool {
        self.sweep.absence.value() * self.greatest_p * tie::SURE_TIE <= self.podium.bar()
    }

    /// Sweeps about `most` sites of a line. Returns where it stopped, unless the search is over.
    #[inline(always)]
    fn sweep_line<'s>(
        &mut self,
        mut sites: impl Iterator<Item = (f64, &'s LineSite)>,
        plan: &Plan,
        most: usize,
    ) -> Option<f64> {
        let (limit, excluded, mut swept, mut run) = (plan.limit, plan.excluded, 0, 32);
        loop {
            self.podium.make_room(run);
            for _ in 0..run {
                let (squared, site) = sites.next()?;
                if !self.sweep.is_at(squared) {
                    if squared > limit || self.is_over() {
                        return None;
                    }
                    if swept >= most {
                        return Some(squared.next_down());
                    }
                }
                if site.slot != excluded {
                    self.meet(squared, site.slot, site.number, site.p);
                }
            }
            self.podium.settle();
            swept += run;
            run = run.max(swept / 2);
        }
    }

    /// Meets those of `hits` that may still beat the bar, and returns how many leaps that took.
    #[inline(always)]
    fn leap_to(&mut self, hits: &[Hit], probe: &Probe) -> usize {
        let mut leaps = 0;
        for &Hit { squared, slot } in hits {
            let (p, number) = probe.tree.site(slot);
            if !self.sweep.is_at(squared) {
                if p * self.sweep.absence.value() <= self.podium.bar() {
                    continue;
                }
                self.sweep = Sweep::after(probe.absence_before(squared));
                leaps += 1;
            }
            self.meet(squared, slot, number, p);
        }
        leaps
    }
}

/// A site with this p shadows every farther one to at most its own likeliness.
#[inline(always)]
fn decisive_p(tree: &Tree) -> f64 {
    (tree.greatest_p() / (1.0 + tree.greatest_p())).max(POSSIBLE)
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
