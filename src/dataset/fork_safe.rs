//! A mutex that a forked child cannot hang on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

/// A mutex that is held for microseconds, and that one can do without. In a forked child it may stay
/// locked forever, by a thread that only the parent has.
#[derive(Default)]
pub struct ForkSafeMutex<T> {
    mutex: Mutex<T>,
    seems_abandoned: AtomicBool,
}

impl<T> ForkSafeMutex<T> {
    const PATIENCE: Duration = Duration::from_millis(500);

    pub const fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), seems_abandoned: AtomicBool::new(false) }
    }

    pub fn lock(&self) -> Option<MutexGuard<'_, T>> {
        let mut first_failure = None;
        let guard = loop {
            match self.mutex.try_lock() {
                Ok(guard) => break Some(guard),
                Err(TryLockError::Poisoned(guard)) => break Some(guard.into_inner()),
                Err(_) if self.seems_abandoned.load(Ordering::Relaxed) => break None,
                Err(_)
                    if first_failure.get_or_insert_with(Instant::now).elapsed()
                        > Self::PATIENCE =>
                {
                    break None;
                }
                Err(_) => std::thread::yield_now(),
            }
        };
        self.seems_abandoned.store(guard.is_none(), Ordering::Relaxed);
        guard
    }
}
