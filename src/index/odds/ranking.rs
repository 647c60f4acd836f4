//! The search for the k most likely sites.
//!
//! It moves outward and keeps S, the chance that no site so far is present. No site farther out can
//! beat S times the greatest p, so it is over once the k-th best reaches that. A *sweep* meets
//! every site. A *leap*, as in the paper's Section 6, goes to the next with p of at least the k-th
//! best over S.

use fearless_simd::prelude::*;

use super::absence::{Absence, Sweep};
use super::tie;
use super::top_k::{Row, TopK};
use crate::index::error::Result;

/// A site as seen from a query point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Near<Site> {
    /// From +0 up, in any measure that orders as distance does. Equal values tie.
    pub distance: f64,
    pub site: Site,
    pub p: f64,
}

pub(crate) struct Ranking<'a, S: Simd, Site> {
    top: TopK<'a, S, Site>,
    sweep: Sweep,
    greatest_p: f64,
}

impl<'a, S: Simd, Site: Copy + Default> Ranking<'a, S, Site> {
    #[inline(always)]
    pub(super) fn new(
        simd: S,
        k: usize,
        least: f64,
        greatest_p: f64,
        spare: &'a mut Vec<Row<Site>>,
    ) -> Self {
        Self {
            top: TopK::new(simd, k, least, spare),
            sweep: Sweep::after(Absence::CERTAIN),
            greatest_p,
        }
    }

    #[inline(always)]
    pub fn k(&self) -> usize {
        self.top.k
    }

    /// What a farther site must beat, and S. After a leap S is an upper bound, since sites were
    /// skipped.
    #[inline(always)]
    pub fn threshold_and_absence(&self) -> (f64, f64) {
        (self.top.threshold(), self.sweep.absence.value())
    }

    /// Whether no site beyond those met can matter. The threshold may fall short of the k-th likeliness
    /// by a fraction of the tie window, which a closer site wins anyway.
    #[inline(always)]
    pub fn is_over(&self) -> bool {
        self.is_over_at(self.top.threshold())
    }

    #[inline(always)]
    fn is_over_at(&self, threshold: f64) -> bool {
        self.sweep.absence.value() * (self.greatest_p * tie::SURE_TIE) <= threshold
    }

    #[inline(always)]
    fn row(&mut self, Near { distance, site, p }: Near<Site>) -> Row<Site> {
        Row { distance, site, likeliness: self.sweep.meet(distance, p) }
    }

    #[inline(always)]
    fn meet(&mut self, near: Near<Site>) {
        let row = self.row(near);
        self.top.offer(row);
    }

    /// Sweeps about `most` sites within `limit`. Returns the distance covered, unless the search is
    /// over.
    #[inline(always)]
    pub fn sweep(
        &mut self,
        mut next: impl FnMut() -> Result<Option<Near<Site>>>,
        limit: f64,
        most: usize,
    ) -> Result<Option<f64>> {
        // Early sites are all offered, as a branch on them would be hard to predict. Few later ones are.
        let (mut swept, mut run, mut window) = (0, 32, 0.0);
        loop {
            self.top.make_room(run)?;
            let mut threshold = self.top.threshold();
            for _ in 0..run {
                let Some(near) = next()? else { return Ok(None) };
                if !self.sweep.is_at(near.distance) {
                    if near.distance > limit || self.is_over_at(threshold) {
                        return Ok(None);
                    }
                    if swept >= most {
                        return Ok(Some(near.distance.next_down()));
                    }
                }
                let row = self.row(near);
                if row.likeliness >= threshold * window {
                    self.top.offer(row);
                    threshold = self.top.threshold();
                }
            }
            self.top.settle();
            swept += run;
            (run, window) = (run.max(swept / 2), tie::floor(1.0));
        }
    }

    /// Sweeps sites that have been found already, without a branch for stopping.
    #[inline(always)]
    pub fn sweep_all(&mut self, sites: impl ExactSizeIterator<Item = Near<Site>>) -> Result<()> {
        self.top.make_room(sites.len())?;
        for near in sites {
            self.meet(near);
        }
        self.top.settle();
        Ok(())
    }

    /// The same where unequal distances may tie, though with none outside `sites`.
    #[inline(always)]
    pub fn sweep_all_by(
        &mut self,
        sites: impl ExactSizeIterator<Item = Near<Site>> + Clone,
        is_closer: impl Fn(f64, f64) -> bool,
    ) -> Result<()> {
        self.top.make_room(sites.len())?;
        let mut behind = sites.clone().peekable();
        let mut absence = self.sweep.absence;
        for Near { distance, site, p } in sites {
            while let Some(closer) = behind.next_if(|other| is_closer(other.distance, distance)) {
                absence = absence * Absence::of(closer.p);
            }
            self.top.offer(Row { distance, site, likeliness: p * absence.value() });
        }
        self.resume(behind.fold(absence, |absence, near| absence * Absence::of(near.p)));
        self.top.settle();
        Ok(())
    }

    /// Meets those of `sites` that may still beat the threshold, given the `shadow` at any distance.
    /// Returns how many leaps that took.
    #[inline(always)]
    pub fn leap_to(
        &mut self,
        sites: impl ExactSizeIterator<Item = Near<Site>>,
        shadow: impl Fn(f64) -> Absence,
        is_closer: impl Fn(f64, f64) -> bool,
    ) -> Result<usize> {
        self.top.make_room(sites.len())?;
        let mut leaps = 0;
        for near in sites {
            if !self.sweep.is_at(near.distance) {
                if near.p * self.sweep.absence.value() <= self.top.threshold()
                    && is_closer(self.sweep.ring, near.distance)
                {
                    continue;
                }
                self.resume(shadow(near.distance));
                leaps += 1;
            }
            self.meet(near);
        }
        self.top.settle();
        Ok(leaps)
    }

    /// Takes it as given that k sites have at least this likeliness.
    #[inline(always)]
    pub fn expect(&mut self, likeliness: f64) {
        self.top.raise(tie::floor(tie::floor(likeliness)));
    }

    /// Goes on after a leap, given the product over all sites before the next.
    #[inline(always)]
    pub fn resume(&mut self, absence: Absence) {
        self.sweep = Sweep::after(absence);
    }

    #[inline(always)]
    pub(super) fn finish(self, rows: &mut Vec<Row<Site>>) -> Result<bool> {
        self.top.finish(rows)
    }
}
