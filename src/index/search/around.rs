//! The sites around a point, gathered from the tree a shell at a time. Distances are squared.

use fearless_simd::{Level, prelude::*};

use super::pace::{self, LEAP_COST_ON_LINE, Pace};
use super::scout;
use crate::index::error::Result;
use crate::index::line::{LineSite, Sorted};
use crate::index::odds::{Absence, Near, Outward, POSSIBLE, Ranking, Row};
use crate::index::sites::{Id, Space};
use crate::index::support::sort;
use crate::index::tree::{Gatherer, Hit, Probe, Shell, Tree};

/// Where a site is in the tree, and the number of its id.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TreeSite {
    pub slot: u32,
    pub number: u32,
}

pub(crate) struct Around<'a> {
    probe: Probe<'a>,
    gatherer: &'a mut Gatherer,
    limit: f64,
    /// How far the shells have reached, and how many sites of the last have been read.
    reached: f64,
    read: usize,
    /// How many of them are in order of p within their distance.
    ordered: usize,
    /// The size of the next shell, where the reader cannot tell.
    wanted: usize,
    /// As [`Shell::thoroughness`], for listings.
    pub thoroughness: f64,
    /// A quicker way to the first sites of a ranking.
    pub line: Option<&'a Sorted>,
}

impl<'a> Around<'a> {
    #[inline(always)]
    pub fn new(probe: Probe<'a>, limit: f64, gatherer: &'a mut Gatherer) -> Self {
        gatherer.hits.clear();
        Self {
            probe,
            gatherer,
            limit,
            reached: -1.0,
            read: 0,
            ordered: 0,
            wanted: 12,
            thoroughness: 1.0,
            line: None,
        }
    }

    /// The nearest site, if its p alone makes it the LNN. It is tried where that is often so.
    #[inline]
    pub fn decisive_nearest(&self) -> Option<Row<TreeSite>> {
        let tree = self.probe.tree;
        if self.line.is_some() || !pace::nearest_is_often_decisive(tree) {
            return None;
        }
        let Near { distance, site, p } = near(tree, self.probe.only_nearest(self.limit)?);
        (p >= pace::decisive_p(tree)).then_some(Row { distance, site, likeliness: p })
    }

    /// Gathers another shell if the last has been read, and tells whether it had to.
    #[inline(always)]
    fn refill(&mut self, least_p: f64, wanted: usize) -> Result<bool> {
        let is_spent = !self.may_tie() && self.reached < self.limit;
        if is_spent {
            let shell =
                Shell::nearest(wanted.min(self.probe.tree.counts.sites + 1), least_p, self.limit);
            self.gather(Shell { thoroughness: self.thoroughness, ..shell })?;
        }
        Ok(is_spent)
    }

    #[inline(always)]
    fn refill_with_all(&mut self) -> Result<()> {
        if self.refill(POSSIBLE, self.wanted)? {
            self.wanted = self.wanted.saturating_mul(2);
        }
        Ok(())
    }

    #[inline(always)]
    fn gather(&mut self, shell: Shell) -> Result<()> {
        self.reached =
            self.gatherer.gather(&self.probe, &Shell { after: self.reached, ..shell })?;
        (self.read, self.ordered) = (0, 0);
        Ok(())
    }

    #[inline(always)]
    fn take(&mut self) -> Option<Near<TreeSite>> {
        let hit = *self.gatherer.hits.get(self.read)?;
        self.read += 1;
        Some(near(self.probe.tree, hit))
    }

    #[inline(always)]
    fn sweep_line<'s, S: Simd>(
        &self,
        ranking: &mut Ranking<S, TreeSite>,
        mut sites: impl Iterator<Item = (f64, &'s LineSite)>,
        most: usize,
    ) -> Result<Option<f64>> {
        let excluded = self.probe.excluded;
        let near = |(distance, &LineSite { p, slot, number })| Near {
            distance,
            site: TreeSite { slot, number },
            p: if slot == excluded { 0.0 } else { p },
        };
        ranking.sweep(|| Ok(sites.next().map(near)), self.limit, most)
    }
}

#[inline(always)]
fn near(tree: &Tree, Hit { squared, slot }: Hit) -> Near<TreeSite> {
    let (p, number) = tree.site(slot);
    Near { distance: squared, site: TreeSite { slot, number }, p }
}

impl Outward for Around<'_> {
    type Site = TreeSite;

    #[inline(always)]
    fn next(&mut self) -> Result<Option<Near<TreeSite>>> {
        self.refill_with_all()?;
        if self.read >= self.ordered
            && let [first, second, ..] = self.gatherer.hits[self.read..]
            && first.squared == second.squared
        {
            let rest = &mut self.gatherer.hits[self.read..];
            let len = rest.iter().take_while(|hit| hit.squared == first.squared).count();
            rest[..len].sort_unstable_by_key(|hit| self.probe.tree.probability(hit.slot).to_bits());
            self.ordered = self.read + len;
        }
        Ok(self.take())
    }

    #[inline(always)]
    fn next_in_any_order(&mut self) -> Result<Option<Near<TreeSite>>> {
        self.refill_with_all()?;
        Ok(self.take())
    }

    fn id(&self, site: TreeSite) -> Id<'_> {
        self.probe.tree.ids.id(site.number)
    }

    #[inline]
    fn reported(&self, squared: f64) -> f64 {
        self.probe.space.distance(squared)
    }

    #[inline(always)]
    fn greatest_p(&self) -> f64 {
        self.probe.tree.greatest_p()
    }

    #[inline(always)]
    fn next_from(&mut self, least_p: f64, wanted: usize) -> Result<Option<Near<TreeSite>>> {
        if self.refill(least_p, wanted)? && self.probe.space == Space::Sphere {
            Space::Sphere.merge_ties(self.gatherer.hits.iter_mut().map(|hit| &mut hit.squared));
        }
        Ok(self.take())
    }

    #[inline(always)]
    fn expect(&mut self, depth: f64) {
        self.wanted = pace::sites_for(self.probe.tree, depth);
    }

    #[inline]
    fn farthest(&mut self) -> f64 {
        let (tree, point) = (self.probe.tree, self.probe.point);
        let gap = |axis: usize| {
            (point[axis] - tree.extent(axis).0).max(tree.extent(axis).1 - point[axis])
        };
        // Stretched chords are a little longer.
        let squared = 1.5 * (0..tree.axes).map(|axis| gap(axis).powi(2)).sum::<f64>();
        let squared = if self.probe.space == Space::Sphere { squared.min(4.9) } else { squared };
        if squared > self.limit {
            return f64::INFINITY;
        }
        self.limit = f64::MAX;
        self.reported(squared)
    }

    /// A shell never parts the sites at one distance.
    #[inline(always)]
    fn may_tie(&self) -> bool {
        self.read < self.gatherer.hits.len()
    }

    #[inline]
    fn absence(&self) -> Option<Absence> {
        Some(self.probe.absence_within(self.limit))
    }

    #[inline(always)]
    fn feed<S: Simd>(&mut self, ranking: &mut Ranking<S, TreeSite>) -> Result<()> {
        let (tree, x) = (self.probe.tree, self.probe.point[0]);
        let mut pace = Pace::new(ranking.k());
        let mut shell = if let Some(line) = self.line {
            pace.met = LEAP_COST_ON_LINE.saturating_mul(pace.k);
            let reached = match line.one_way(x) {
                Some(sites) => self.sweep_line(ranking, sites, pace.met),
                None => self.sweep_line(ranking, line.both_ways(x), pace.met),
            };
            let Some(reached) = reached? else { return Ok(()) };
            self.reached = reached;
            Shell::nearest(1, POSSIBLE, self.limit)
        } else {
            pace.first_shell(tree, self.limit)
        };
        let (space, mut has_skipped) = (self.probe.space, false);
        let is_closer = |near, far| space.is_closer(near, far);
        loop {
            let from = self.reached;
            self.gather(shell)?;
            let (hits, probe) = (&self.gatherer.hits[..], &self.probe);
            let sites = hits.iter().map(|&hit| near(tree, hit));
            pace.met += hits.len();
            // A sweep cannot start amid sites that tie.
            if pace.leaping
                || has_skipped && hits.first().is_some_and(|hit| !is_closer(from, hit.squared))
            {
                pace.leaps += ranking.leap_to(sites, |squared| probe.shadow(squared), is_closer)?;
                has_skipped = true;
            } else {
                if std::mem::take(&mut has_skipped) {
                    ranking.resume(probe.absence_within(from));
                }
                let is_clear = |pair: &[Hit]| space.beyond(pair[0].squared) <= pair[1].squared;
                match space != Space::Sphere || hits.windows(2).all(is_clear) {
                    true => ranking.sweep_all(sites)?,
                    false => ranking.sweep_all_by(sites, is_closer)?,
                }
            }
            if ranking.is_over() || self.reached >= self.limit {
                return Ok(());
            }
            let (threshold, absence) = ranking.threshold_and_absence();
            if pace.is_creeping(tree, (threshold, absence)) {
                let (search, goal) = ((&self.probe, &mut *self.gatherer), (pace.k, self.limit));
                ranking.expect(scout::sure_likeliness(
                    search,
                    goal,
                    (threshold / absence, absence),
                )?);
            }
            shell = pace.next_shell(tree, self.limit, ranking.threshold_and_absence());
        }
    }

    fn merge_ties(&self, rows: &mut [Row<TreeSite>]) {
        if self.probe.space == Space::Sphere {
            rows.sort_unstable_by(|a, b| sort::order(a.distance, b.distance));
            Space::Sphere.merge_ties(rows.iter_mut().map(|row| &mut row.distance));
            rows.sort_unstable_by(|a, b| sort::order(b.likeliness, a.likeliness));
        }
    }

    #[inline(always)]
    fn level(&self) -> Level {
        self.probe.tree.level
    }
}
