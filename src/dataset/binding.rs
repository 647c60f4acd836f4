//! A connection's hold on one dataset, good until the schema changes.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use rusqlite::Connection;

use super::Result;
use super::freshness::{Activity, Moment, Stamp, Trust};
use super::identity::Identity;
use super::patch::Patcher;
use super::recent::RecentSnapshots;
use super::snapshot::Snapshot;
use super::stored::StoredIndex;
use super::tracker::Tracker;
use crate::store::catalogue::CatalogueEntry;
use crate::store::log::Log;
use crate::store::reader::Reader;
use crate::store::statement::{Run, Statement};
use crate::store::triggers::{self, Triggers};

pub struct Binding {
    /// Reads the version, holds the read transaction meanwhile, and shows when the schema has changed.
    probe: Statement,
    probe_of_links: Option<Statement>,
    pub dataset: Dataset,
}

pub struct Dataset {
    pub entry: CatalogueEntry,
    pub reader: Rc<Reader>,
    pub sites: Tracker,
    links: Option<Tracker>,
    is_log_exact: OnceCell<bool>,
    pub patcher: Patcher,
    /// The snapshot that this connection used last.
    pub current: Option<Arc<Snapshot>>,
    pub recent: Arc<RecentSnapshots>,
    pub stored: StoredIndex,
}

/// A dataset within one read transaction.
pub struct Open<'a> {
    pub db: &'a Connection,
    /// Those of the sites and of the links. The transaction lasts as long as they do.
    pub probes: (Run<'a>, Option<Run<'a>>),
    pub dataset: &'a mut Dataset,
}

impl Binding {
    /// The caller must hold a read transaction, in which it has read `entry`. A dataset that is in no
    /// file keeps its snapshots in `unshared`.
    pub fn new(
        db: &Connection,
        entry: CatalogueEntry,
        unshared: impl FnOnce(&CatalogueEntry) -> Arc<RecentSnapshots>,
    ) -> Result<Self> {
        let reader = Rc::new(read_definition(db, &entry)?);
        let identity = Identity::of(db, &entry, &reader);
        let recent = identity
            .as_ref()
            .map_or_else(|| unshared(&entry), |file| RecentSnapshots::shared(file.key));
        let (lineage, has_triggers) =
            (identity.and_then(|file| file.lineage), triggers::are_intact(db, &entry)?);
        let track = |tables, log: Option<Log>| {
            Tracker::new(db, &entry, tables, log.filter(|_| has_triggers), lineage)
        };
        let (sites, probe) = track(vec![reader.table.name.clone()], Log::find(db, &entry))?;
        let links = reader.links.as_ref().map(|links| {
            let tables = links.tables().map(|(_, table)| table.name.clone()).collect();
            track(tables, Some(Log::of_links(&entry)).filter(|log| log.exists(db)))
        });
        let ((links, probe_of_links), stored) =
            (links.transpose()?.unzip(), StoredIndex::new(db, &entry, &reader));
        let (is_log_exact, patcher, current) = Default::default();
        let dataset =
            Dataset { entry, reader, sites, links, is_log_exact, patcher, current, recent, stored };
        Ok(Self { probe, probe_of_links, dataset })
    }

    /// Opens the database's current state, or gives `None` if the binding is out of date.
    #[inline]
    pub fn open<'a>(&'a mut self, db: &'a Connection) -> Result<Option<Open<'a>>> {
        let Some(probe) = start(&mut self.probe)? else { return Ok(None) };
        let of_links = match self.probe_of_links.as_mut().map(start).transpose()? {
            Some(None) => return Ok(None),
            started => started.flatten(),
        };
        Ok(Some(Open { db, probes: (probe, of_links), dataset: &mut self.dataset }))
    }
}

/// A probe on its row, unless it is out of date.
#[inline]
fn start(probe: &mut Statement) -> Result<Option<Run<'_>>> {
    let mut probe = probe.run(&[]);
    match probe.step() {
        Ok(true) if !probe.was_recompiled() => Ok(Some(probe)),
        Err(error) if !error.is_lasting() => Err(error),
        _ => Ok(None),
    }
}

/// Checks a catalogue row against its table, as if it had just been given to `lnn_create`.
pub fn read_definition(db: &Connection, entry: &CatalogueEntry) -> Result<Reader> {
    Reader::new(db, &entry.definition()?)
        .map_err(|error| if error.is_lasting() { entry.broken(error) } else { error })
}

impl Open<'_> {
    /// Whether `snapshot` is of the tables as they are now. One that has been committed since it was made
    /// is not, so that it gets a stamp to be shared under.
    #[inline]
    pub fn is_current(&self, snapshot: &Snapshot) -> bool {
        let is_same = |now: Moment, stamp| {
            now.trust(stamp, || false) == Trust::Same
                && (snapshot.is_committed || now.activity != Activity::Reading)
        };
        is_same(self.dataset.sites.glance(self.db, &self.probes.0), snapshot.stamp)
            && !snapshot.partitions.is_lost()
            && self.links().is_none_or(|(links, probe)| {
                is_same(
                    links.glance(self.db, probe),
                    snapshot.links.as_ref().and_then(|links| links.stamp),
                )
            })
    }

    pub fn moment(&self) -> Result<Moment> {
        self.dataset.sites.moment(self.db, &self.probes.0, 1 + usize::from(self.probes.1.is_some()))
    }

    pub fn moment_of_links(&self) -> Result<Option<Moment>> {
        self.links().map(|(links, probe)| links.moment(self.db, probe, 2)).transpose()
    }

    /// Whether triggers follow every table.
    pub fn is_tracked(&self) -> bool {
        [&self.dataset.sites]
            .into_iter()
            .chain(&self.dataset.links)
            .all(|tracker| tracker.log.is_some())
    }

    #[inline]
    fn links(&self) -> Option<(&Tracker, &Run<'_>)> {
        self.dataset.links.as_ref().zip(self.probes.1.as_ref())
    }
}

impl Dataset {
    /// What an index of the sites with this stamp is worth `now`.
    pub fn trust(&self, db: &Connection, now: &Moment, stamp: Option<Stamp>) -> Trust {
        now.trust(stamp, || {
            // The table may have gained keys since its triggers were made.
            *self.is_log_exact.get_or_init(|| {
                let triggers = Triggers::design(db, &self.entry, &self.reader);
                triggers.and_then(|triggers| triggers.are_exact(db, &self.entry)).unwrap_or(false)
            })
        })
    }

    /// Whether the rows now declare another coordinate system than when the dataset was bound.
    #[cold]
    pub fn has_other_system(&self, db: &Connection) -> bool {
        !read_definition(db, &self.entry).is_ok_and(|now| now.positions == self.reader.positions)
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
        snapshots.retain(|snapshot| snapshot.partitions.space() == self.reader.space);
        snapshots.retain(|snapshot| !snapshot.partitions.is_lost());
        snapshots
    }
}
