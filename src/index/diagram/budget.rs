//! The limits on a diagram's time and space. They count steps, not seconds, so a machine's speed
//! does not matter. Near the limit the order of the threads can, since drawn borders earn steps.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::index::error::{Error, Result};
use crate::index::support::{Interrupt, memory, threads};

/// The most sites in and around a box.
pub(super) const MAX_BOX_SITES: usize = 4_000_000;
/// A step takes a few nanoseconds. Any diagram may take this many, and so many more for each site.
const STEPS: usize = 500_000_000;
const STEPS_A_SITE: usize = 15_000;
/// A diagram that is getting drawn earns more for each byte of its borders. It needs about 4.
const STEPS_A_BYTE: usize = 16;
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
        let jobs = jobs.into_iter();
        threads::map(threads.min(jobs.len()), jobs, interrupted, |job, interrupted| {
            let mut meter = Meter { budget: self, interrupted, steps: 0, bytes: 0 };
            meter.check_room()?;
            let done = work(job, &mut meter)?;
            meter.report().map(|()| done)
        })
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
        if self.steps + self.bytes / 16 > STRIDE {
            self.check_room().and_then(|()| self.report())
        } else {
            Ok(())
        }
    }

    /// Checks that there is memory for the small allocations of a stride.
    fn check_room(&self) -> Result<()> {
        memory::check_room(self.budget.allowance(0, 1024).min(32 * STRIDE))
    }

    #[cold]
    fn report(&mut self) -> Result<()> {
        let add = |total: &AtomicUsize, part: &mut usize| {
            total.fetch_add(*part, Relaxed).saturating_add(std::mem::take(part))
        };
        let (steps, bytes) =
            (add(&self.budget.steps, &mut self.steps), add(&self.budget.bytes, &mut self.bytes));
        let earned = bytes.saturating_mul(STEPS_A_BYTE).saturating_add(STEPS);
        if bytes > BYTES || steps > self.budget.allowance(earned, STEPS_A_SITE) {
            return Err(EXCEEDED);
        }
        threads::poll(self.interrupted)
    }
}
