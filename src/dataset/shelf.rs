//! The snapshots that a process keeps, so that its connections share them and a new one finds them.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use super::Result;
use super::snapshot::Snapshot;
use crate::index;

/// Enough for a savepoint's base, and for readers a few commits behind.
const RECENT_SNAPSHOTS: usize = 6;
/// Limits on the datasets that no connection is using. The one used last is kept in any case.
const IDLE_SHELVES: usize = 256;
const IDLE_SITES: usize = 8 << 20;

/// One dataset's snapshots.
#[derive(Default)]
pub struct Shelf {
    contents: Guarded<Contents>,
    /// The process whose thread is loading or building, or 0.
    builder: AtomicU32,
}

#[derive(Default)]
struct Contents {
    /// The newest that was committed, to which every rollback leads.
    committed: Option<Arc<Snapshot>>,
    /// Those used last, all of one family.
    recent: Vec<Arc<Snapshot>>,
}

impl Shelf {
    /// The shelf that the whole process uses for `key`.
    pub fn shared(key: u128) -> Arc<Self> {
        static SHELVES: Guarded<Vec<(u128, Arc<Shelf>)>> = Guarded::new(vec![]);
        let Some(mut shelves) = SHELVES.lock() else { return Arc::default() };
        let place = shelves.iter().position(|(known, _)| *known == key);
        let shelf = place.map(|place| shelves.remove(place).1).unwrap_or_default();
        let (mut idle, mut sites) = (0, 0);
        let is_surplus = |(_, shelf): &mut (u128, Arc<Shelf>)| {
            Arc::strong_count(shelf) == 1 && {
                idle += 1;
                sites +=
                    shelf.snapshots().first().map_or(0, |snapshot| snapshot.partitions.sites());
                idle > IDLE_SHELVES || (idle > 1 && sites > IDLE_SITES)
            }
        };
        let surplus: Vec<_> =
            if place.is_none() { shelves.extract_if(.., is_surplus).collect() } else { vec![] };
        shelves.insert(0, (key, shelf.clone()));
        drop((shelves, surplus));
        shelf
    }

    /// All its snapshots, the one used last first.
    pub fn snapshots(&self) -> Vec<Arc<Snapshot>> {
        let all = |contents: MutexGuard<Contents>| {
            contents.recent.iter().chain(&contents.committed).cloned().collect()
        };
        self.contents.lock().map(all).unwrap_or_default()
    }

    pub fn put(&self, snapshot: &Arc<Snapshot>, is_committed: bool) {
        let Some(mut contents) = self.contents.lock() else { return };
        let is_ahead = |known: &Arc<Snapshot>| match (known.stamp, snapshot.stamp) {
            (Some(known), Some(new)) => {
                known.lineage == new.lineage && known.version.seq > new.version.seq
            }
            _ => false,
        };
        let mut dropped = vec![];
        if is_committed && !contents.committed.as_ref().is_some_and(is_ahead) {
            dropped.extend(contents.committed.replace(snapshot.clone()));
        }
        let recent = &mut contents.recent;
        dropped.extend(recent.extract_if(.., |known| {
            known.family != snapshot.family || known.stamp == snapshot.stamp
        }));
        recent.insert(0, snapshot.clone());
        dropped.extend(recent.drain(RECENT_SNAPSHOTS.min(recent.len())..));
        // Freeing a large index takes a while, so that waits until the lock is released.
        drop((contents, dropped));
    }

    pub fn clear(&self) {
        drop(self.contents.lock().map(|mut contents| std::mem::take(&mut *contents)));
    }

    /// Waits while another thread is building what we are about to.
    pub fn take_turn(self: &Arc<Self>, interrupted: &dyn Fn() -> bool) -> Result<Turn> {
        // In shared-cache mode the builder may be waiting for a mutex that our own statement holds.
        const PATIENCE: Duration = Duration::from_secs(5);
        let start = Instant::now();
        // A turn that was taken before a fork has no thread behind it here.
        let process = std::process::id();
        while self.builder.swap(process, Ordering::Acquire) == process && start.elapsed() < PATIENCE
        {
            if interrupted() {
                return Err(index::Error::Interrupted.into());
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        Ok(Turn(self.clone()))
    }
}

pub struct Turn(Arc<Shelf>);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.builder.store(0, Ordering::Release);
    }
}

/// A mutex that is held for microseconds, and that one can do without. In a forked child it may stay
/// locked forever, by a thread that only the parent has.
#[derive(Default)]
struct Guarded<T> {
    mutex: Mutex<T>,
    seems_abandoned: AtomicBool,
}

impl<T> Guarded<T> {
    const PATIENCE: Duration = Duration::from_millis(500);

    const fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), seems_abandoned: AtomicBool::new(false) }
    }

    fn lock(&self) -> Option<MutexGuard<'_, T>> {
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
