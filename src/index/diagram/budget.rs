//! The limits on a diagram's time and space. They count steps, not seconds, so that the same sites
//! get the same answer on every machine.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::index::error::{Error, Result};
use crate::index::support::{Interrupt, threads};

/// The most sites in and around a box.
pub(super) const MAX_BOX_SITES: usize = 4_000_000;
/// A step takes a few nanoseconds. Any diagram may take this many, and so many more for each site.
const STEPS: usize = 500_000_000;
const STEPS_A_SITE: usize = 15_000;
/// Likewise for the sites of all tiles, where an ordinary site is in about five.
const HELD: usize = 4_000_000;
const HELD_A_SITE: usize = 32;
/// The most doubts in one piece, at 32 bytes each.
pub(super) const MAX_DOUBTS: usize = 1 << 22;
/// The most memory for borders and polygons.
const BYTES: usize = 3 << 30;
/// How many steps a thread takes between looks at the totals and at the interrupt.
const STRIDE: usize = 1 << 18;

pub(super) const EXCEEDED: Error = Error::OverBudget { remedy: "give a smaller bbox" };

/// What all threads have spent.
#[derive(Debug, Default)]
pub(super) struct Budget {
    sites: AtomicUsize,
    steps: AtomicUsize,
    bytes: AtomicUsize,
}

impl Budget {
    /// Refuses tiles that hold `members` sites in all, if cutting has failed to thin them. That
    /// tells a hopeless diagram long before its steps run out.
    pub fn check_held(&self, members: usize) -> Result<()> {
        if members > self.allowance(HELD, HELD_A_SITE) { Err(EXCEEDED) } else { Ok(()) }
    }

    fn allowance(&self, base: usize, a_site: usize) -> usize {
        a_site.saturating_mul(self.sites.load(Relaxed)).saturating_add(base)
    }

    /// Maps `jobs` in order on up to `threads` threads, each with a meter. One failure ends them all.
    pub fn map<J: Send, R: Send>(
        &self,
        threads: usize,
        jobs: impl IntoIterator<Item = J, IntoIter: ExactSizeIterator + Send>,
        interrupted: Interrupt,
        work: impl Fn(J, &mut Meter) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (jobs, failure) = (jobs.into_iter(), OnceLock::new());
        let threads = threads.min(jobs.len());
        let results = threads::map_polling(threads, jobs, interrupted, |job, stopped| {
            let interrupted = &|| failure.get().is_some() || stopped();
            let mut meter = Meter { budget: self, interrupted, steps: 0, bytes: 0 };
            let result = meter.report().and_then(|()| work(job, &mut meter));
            let result = result.and_then(|done| meter.report().map(|()| done));
            result.map_err(|error| failure.set(error)).ok()
        })?;
        failure.into_inner().map_or_else(|| Ok(results.into_iter().flatten().collect()), Err)
    }
}

/// What one job has spent since it last reported.
pub(super) struct Meter<'a> {
    budget: &'a Budget,
    interrupted: Interrupt<'a>,
    steps: usize,
    bytes: usize,
}

impl Meter<'_> {
    /// Counts sites in and around the box, which raise the budget. Pieces may count the same ones,
    /// so the total stops at `all`.
    pub fn admit(&self, sites: usize, all: usize) -> Result<()> {
        let add = |total: usize| all.min(total + sites);
        let before = self.budget.sites.fetch_update(Relaxed, Relaxed, |total| Some(add(total)));
        if before.is_ok_and(|total| add(total) > MAX_BOX_SITES) { Err(EXCEEDED) } else { Ok(()) }
    }

    #[inline]
    pub fn spend(&mut self, steps: usize, bytes: usize) -> Result<()> {
        self.steps += steps;
        self.bytes += bytes;
        if self.steps + self.bytes / 16 > STRIDE { self.report() } else { Ok(()) }
    }

    #[cold]
    fn report(&mut self) -> Result<()> {
        let add = |total: &AtomicUsize, part: &mut usize| {
            total.fetch_add(*part, Relaxed).saturating_add(std::mem::take(part))
        };
        let allowed = self.budget.allowance(STEPS, STEPS_A_SITE);
        let steps = add(&self.budget.steps, &mut self.steps);
        if add(&self.budget.bytes, &mut self.bytes) > BYTES || steps > allowed {
            return Err(EXCEEDED);
        }
        threads::poll(self.interrupted)
    }
}
