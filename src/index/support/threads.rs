//! Work on every core, with scoped threads: a global pool would hang in a forked child.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::index::error::{Error, Result};

/// Tells whether the caller wants long work to stop. It is called on the caller's thread only.
pub type Interrupt<'a> = &'a dyn Fn() -> bool;

#[inline]
pub(crate) fn poll(interrupted: Interrupt) -> Result<()> {
    if interrupted() { Err(Error::Interrupted) } else { Ok(()) }
}

/// How many threads to use for `units` of work, when a thread is worth starting for `worth`.
pub(crate) fn threads_for(units: usize, worth: usize) -> usize {
    match units / worth {
        0 | 1 => 1,
        most => thread::available_parallelism().map_or(1, |cores| cores.get().min(most)),
    }
}

/// Maps `jobs` in order on up to `threads` threads, the caller's among them. Where no thread can be
/// started, the caller does all the work.
pub(crate) fn map<J: Send, R: Send>(
    threads: usize,
    jobs: impl IntoIterator<Item = J, IntoIter: Send>,
    interrupted: Interrupt,
    work: impl Fn(J) -> R + Sync,
) -> Result<Vec<R>> {
    map_polling(threads, jobs, interrupted, |job, _| work(job))
}

/// As [`map`], for jobs so long that they must ask on the way whether to stop.
pub(crate) fn map_polling<J: Send, R: Send>(
    threads: usize,
    jobs: impl IntoIterator<Item = J, IntoIter: Send>,
    interrupted: Interrupt,
    work: impl Fn(J, Interrupt) -> R + Sync,
) -> Result<Vec<R>> {
    let queue = Mutex::new(jobs.into_iter().enumerate());
    let stopped = AtomicBool::new(false);
    let drain = |interrupted: Interrupt| {
        let mut results = Vec::new();
        let should_stop = || {
            let asked = interrupted();
            stopped.fetch_or(asked, Relaxed) || asked
        };
        while !stopped.load(Relaxed) {
            let job = queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            let Some((place, job)) = job else { break };
            results.push((place, work(job, &should_stop)));
            should_stop();
        }
        results
    };
    let mut results = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, || drain(&|| false)).ok();
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut results = drain(interrupted);
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    if stopped.into_inner() {
        return Err(Error::Interrupted);
    }
    results.sort_unstable_by_key(|&(place, _)| place);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
