//! The snapshots that a process keeps, so that its connections share them and a new one finds them.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use super::Result;
use super::fork_safe::ForkSafeMutex;
use super::snapshot::Snapshot;
use crate::index;

/// Enough for a savepoint's base, and for readers a few commits behind.
const RECENT_SNAPSHOTS: usize = 6;
/// Limits on the datasets that no connection is using. The one used last is kept in any case.
const IDLE_DATASETS: usize = 256;
const IDLE_SITES: usize = 8 << 20;

/// One dataset's snapshots.
#[derive(Default)]
pub struct RecentSnapshots {
    contents: ForkSafeMutex<Kept>,
    /// The process whose thread is loading or building, or 0.
    builder: AtomicU32,
}

#[derive(Default)]
struct Kept {
    /// The newest that was committed, to which every rollback leads.
    committed: Option<Arc<Snapshot>>,
    /// Those used last, all of one family.
    recent: Vec<Arc<Snapshot>>,
}

impl RecentSnapshots {
    /// Those that the whole process uses for `key`.
    pub fn shared(key: u128) -> Arc<Self> {
        static DATASETS: ForkSafeMutex<Vec<(u128, Arc<RecentSnapshots>)>> =
            ForkSafeMutex::new(vec![]);
        let Some(mut datasets) = DATASETS.lock() else { return Arc::default() };
        let place = datasets.iter().position(|(known, _)| *known == key);
        let recent = place.map(|place| datasets.remove(place).1).unwrap_or_default();
        let (mut idle, mut sites) = (0, 0);
        let is_surplus = |(_, recent): &mut (u128, Arc<RecentSnapshots>)| {
            Arc::strong_count(recent) == 1 && {
                idle += 1;
                sites += recent.all().first().map_or(0, |snapshot| snapshot.partitions.sites());
                idle > IDLE_DATASETS || (idle > 1 && sites > IDLE_SITES)
            }
        };
        let surplus: Vec<_> =
            if place.is_none() { datasets.extract_if(.., is_surplus).collect() } else { vec![] };
        datasets.insert(0, (key, recent.clone()));
        drop((datasets, surplus));
        recent
    }

    /// All its snapshots, the one used last first.
    pub fn all(&self) -> Vec<Arc<Snapshot>> {
        let all = |contents: MutexGuard<Kept>| {
            contents.recent.iter().chain(&contents.committed).cloned().collect()
        };
        self.contents.lock().map(all).unwrap_or_default()
    }

    /// Adds the snapshot of a table as it is now.
    pub fn put(&self, snapshot: &Arc<Snapshot>) {
        self.insert(snapshot, snapshot.is_committed);
    }

    /// Notes that an earlier snapshot has been of use.
    pub fn touch(&self, snapshot: &Arc<Snapshot>) {
        self.insert(snapshot, false);
    }

    fn insert(&self, snapshot: &Arc<Snapshot>, is_committed: bool) {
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

    /// Lets go of the shared snapshots for `key`.
    pub fn forget(key: u128) {
        drop(Self::shared(key).contents.lock().map(|mut contents| std::mem::take(&mut *contents)));
    }

    /// Waits while another thread is building what we are about to.
    pub fn lock_building(self: &Arc<Self>, interrupted: &dyn Fn() -> bool) -> Result<Building> {
        // In shared-cache mode the builder may be waiting for a mutex that our own statement holds.
        const PATIENCE: Duration = Duration::from_secs(5);
        let start = Instant::now();
        // A lock that was taken before a fork has no thread behind it here.
        let process = std::process::id();
        while self.builder.swap(process, Ordering::Acquire) == process && start.elapsed() < PATIENCE
        {
            if interrupted() {
                return Err(index::Error::Interrupted.into());
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        Ok(Building(self.clone()))
    }
}

pub struct Building(Arc<RecentSnapshots>);

impl Drop for Building {
    fn drop(&mut self) {
        self.0.builder.store(0, Ordering::Release);
    }
}
