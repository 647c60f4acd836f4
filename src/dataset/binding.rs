//! A connection's hold on one dataset, good until the schema changes.

use std::sync::Arc;

use rusqlite::Connection;

use super::Result;
use super::freshness::Moment;
use super::identity::Identity;
use super::patch::Patcher;
use super::recent::RecentSnapshots;
use super::snapshot::Snapshot;
use super::stored::StoredIndex;
use super::tracker::Tracker;
use crate::store::catalogue::Entry;
use crate::store::reader::Reader;
use crate::store::statement::{Run, Statement};

pub struct Binding {
    /// Reads the version, holds the read transaction meanwhile, and shows when the schema has changed.
    probe: Statement,
    pub dataset: Dataset,
}

pub struct Dataset {
    pub sites: Tracker,
    pub patcher: Patcher,
    /// The snapshot that this connection used last.
    pub current: Option<Arc<Snapshot>>,
    pub recent: Arc<RecentSnapshots>,
    pub stored: StoredIndex,
}

/// A dataset within one read transaction.
pub struct Open<'a> {
    pub db: &'a Connection,
    pub probe: Run<'a>,
    pub dataset: &'a mut Dataset,
}

impl Binding {
    /// The caller must hold a read transaction, in which it has read `entry`. A dataset that is in no
    /// file keeps its snapshots in `unshared`.
    pub fn new(
        db: &Connection,
        entry: Entry,
        unshared: impl FnOnce(&Entry) -> Arc<RecentSnapshots>,
    ) -> Result<Self> {
        let reader = read_definition(db, &entry)?;
        let identity = Identity::of(db, &entry, &reader);
        let recent = identity
            .as_ref()
            .map_or_else(|| unshared(&entry), |file| RecentSnapshots::shared(file.key));
        let stored = StoredIndex::new(db, &entry, &reader);
        let (sites, probe) =
            Tracker::new(db, entry, reader, identity.and_then(|file| file.lineage))?;
        let dataset = Dataset { sites, patcher: Patcher::default(), current: None, recent, stored };
        Ok(Self { probe, dataset })
    }

    /// Opens the database's current state, or gives `None` if the binding is out of date.
    #[inline]
    pub fn open<'a>(&'a mut self, db: &'a Connection) -> Result<Option<Open<'a>>> {
        let mut probe = self.probe.run(&[]);
        match probe.step() {
            Ok(true) if !probe.was_recompiled() => {
                Ok(Some(Open { db, probe, dataset: &mut self.dataset }))
            }
            Err(error) if !error.is_lasting() => Err(error),
            _ => Ok(None),
        }
    }
}

/// Checks a catalogue row against its table, as if it had just been given to `lnn_create`.
pub fn read_definition(db: &Connection, entry: &Entry) -> Result<Reader> {
    Reader::new(db, &entry.definition()?)
        .map_err(|error| if error.is_lasting() { entry.broken(error) } else { error })
}

impl Open<'_> {
    pub fn moment(&self) -> Result<Moment> {
        self.dataset.sites.moment(self.db, &self.probe)
    }
}

impl Dataset {
    /// Whether the rows now declare another coordinate system than when the dataset was bound.
    #[cold]
    pub fn has_other_system(&self, db: &Connection) -> bool {
        !read_definition(db, &self.sites.entry)
            .is_ok_and(|now| now.positions == self.sites.reader.positions)
    }

    /// Makes `snapshot` this connection's, and offers it to the others.
    pub fn keep(&mut self, snapshot: Snapshot) -> Arc<Snapshot> {
        let snapshot = Arc::new(snapshot);
        self.recent.put(&snapshot);
        self.current.insert(snapshot).clone()
    }

    /// The snapshots that the process and this connection have, the ones used last first.
    pub fn in_memory(&self) -> Vec<Arc<Snapshot>> {
        let mut snapshots = self.recent.all();
        snapshots.extend(self.current.clone());
        // The dataset may have been made again, or its layer reprojected.
        snapshots.retain(|snapshot| snapshot.partitions.space() == self.sites.reader.space);
        snapshots
    }
}
