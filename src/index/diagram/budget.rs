//! The limits on a diagram's time and space. They count steps, not seconds, so that the same sites
//! get the same answer on every machine.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::index::{Error, Interrupt, Result, parallel};

/// A step tests one bisector against one piece.
const STEPS: usize = 2_000_000_000;
/// Each vertex takes about 100 bytes at the peak.
const VERTICES: usize = 30_000_000;
/// How many steps a thread takes between looks at the totals and at the interrupt.
const STRIDE: usize = 1 << 18;

pub(super) const EXCEEDED: Error = Error::OverBudget { remedy: "give a smaller bbox" };

/// What all threads have spent.
#[derive(Debug, Default)]
pub(super) struct Budget {
    steps: AtomicUsize,
    vertices: AtomicUsize,
}

impl Budget {
    /// Maps `jobs` in order on up to `threads` threads, each with a meter. One failure ends them all.
    pub fn map<J: Send, R: Send>(
        &self,
        threads: usize,
        jobs: impl IntoIterator<Item = J, IntoIter: Send>,
        interrupted: Interrupt,
        work: impl Fn(J, &mut Meter) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let failure = OnceLock::new();
        let results = parallel::map_polling(threads, jobs, interrupted, |job, stopped| {
            let interrupted = &|| failure.get().is_some() || stopped();
            let mut meter = Meter { budget: self, interrupted, steps: 0, vertices: 0 };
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
    vertices: usize,
}

impl Meter<'_> {
    #[inline]
    pub fn spend(&mut self, steps: usize, vertices: usize) -> Result<()> {
        self.steps += steps;
        self.vertices += vertices;
        if self.steps + self.vertices > STRIDE { self.report() } else { Ok(()) }
    }

    #[cold]
    fn report(&mut self) -> Result<()> {
        let add = |total: &AtomicUsize, part: &mut usize| {
            total.fetch_add(*part, Relaxed).saturating_add(std::mem::take(part))
        };
        let steps = add(&self.budget.steps, &mut self.steps);
        if add(&self.budget.vertices, &mut self.vertices) > VERTICES || steps > STEPS {
            return Err(EXCEEDED);
        }
        if (self.interrupted)() { Err(Error::Interrupted) } else { Ok(()) }
    }
}
