//! Work on every core, with scoped threads: a global pool would hang in a forked child.

use std::cell::Cell;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use super::memory;
use crate::index::error::{Error, Result};

/// Tells whether the caller wants long work to stop. It is called on the caller's thread only.
pub type Interrupt<'a> = &'a dyn Fn() -> bool;

#[inline]
pub(crate) fn poll(interrupted: Interrupt) -> Result<()> {
    if interrupted() { Err(Error::Interrupted) } else { Ok(()) }
}

thread_local! {
    static IS_BACKGROUND: Cell<bool> = const { Cell::new(false) };
}

/// Starts `work` on a thread that nobody waits for, and that keeps to one core. It tells whether it could:
/// a process has one such thread at a time.
#[cfg(feature = "sqlite")]
pub(crate) fn in_background(work: impl FnOnce() + Send + 'static) -> bool {
    use std::sync::atomic::{AtomicU32, Ordering};

    /// The process that has the thread, or 0. A forked child has not inherited it.
    static OWNER: AtomicU32 = AtomicU32::new(0);
    struct Turn;
    impl Drop for Turn {
        fn drop(&mut self) {
            OWNER.store(0, Ordering::Release);
        }
    }
    let process = std::process::id();
    let turn = (has_room_for(1) && OWNER.swap(process, Ordering::Acquire) != process).then(|| Turn);
    turn.is_some_and(|turn| {
        let run = move || {
            IS_BACKGROUND.set(true);
            work();
            drop(turn);
        };
        thread::Builder::new().name("lnn-cells".into()).spawn(run).is_ok()
    })
}

/// How many threads to use for `units` of work, when a thread is worth starting for `worth`.
pub(crate) fn threads_for(units: usize, worth: usize) -> usize {
    match units / worth {
        _ if IS_BACKGROUND.get() => 1,
        0 | 1 => 1,
        most => thread::available_parallelism().map_or(1, |cores| cores.get().min(most)),
    }
}

/// Whether `helpers` more threads leave the work its memory. Each takes a stack, and glibc reserves up
/// to 128 MB for its allocations, for good. That matters only where address space is limited.
fn has_room_for(helpers: usize) -> bool {
    #[cfg(target_os = "linux")]
    for resource in [libc::RLIMIT_AS, libc::RLIMIT_DATA] {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the pointer is to a whole `rlimit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        if limit.rlim_cur != libc::RLIM_INFINITY {
            return memory::check_room((helpers + 8).saturating_mul(130 << 20)).is_ok();
        }
    }
    _ = helpers;
    true
}

/// Maps `jobs` in order on up to `threads` threads, the caller's among them. Where no thread can be
/// started, the caller does all the work. An interrupt or a failure ends every job, so a long job
/// should [`poll`] the callback that it is given.
pub(crate) fn map<J: Send, R: Send>(
    threads: usize,
    jobs: impl IntoIterator<Item = J, IntoIter: Send>,
    interrupted: Interrupt,
    work: impl Fn(J, Interrupt) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (queue, failure) = (Mutex::new(jobs.into_iter().enumerate()), OnceLock::new());
    let results = Mutex::new(Vec::new());
    let should_stop = |interrupted: Interrupt| {
        if failure.get().is_none() && interrupted() {
            _ = failure.set(Error::Interrupted);
        }
        failure.get().is_some()
    };
    let drain = |interrupted: Interrupt| {
        while failure.get().is_none() {
            let Some((place, job)) = lock(&queue).next() else { break };
            let result = work(job, &|| should_stop(interrupted));
            if let Err(error) =
                result.and_then(|done| memory::push(&mut lock(&results), (place, done)))
            {
                _ = failure.set(error);
            }
            should_stop(interrupted);
        }
    };
    if threads > 1 && has_room_for(threads - 1) {
        thread::scope(|scope| {
            let (working, finished) = mpsc::channel::<()>();
            for working in std::iter::repeat_n(working, threads - 1) {
                let drain = &drain;
                _ = thread::Builder::new().spawn_scoped(scope, move || {
                    drain(&|| false);
                    drop(working);
                });
            }
            drain(interrupted);
            // Only this thread can ask whether to stop, so it goes on asking for the others.
            while finished.recv_timeout(Duration::from_millis(2)) == Err(RecvTimeoutError::Timeout)
            {
                should_stop(interrupted);
            }
        });
    } else {
        drain(interrupted);
    }
    if let Some(error) = failure.into_inner() {
        return Err(error);
    }
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by_key(|&(place, _)| place);
    memory::collect(results.into_iter().map(|(_, result)| result))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
