//! A connection's hold on one dataset, good until the schema changes.

use std::rc::Rc;
use std::sync::Arc;

use rusqlite::Connection;

use super::Result;
use super::home::Home;
use super::patch::Patcher;
use super::shelf::Shelf;
use super::snapshot::{Lineage, Snapshot, Stamp, unique_number};
use crate::store::catalogue::Entry;
use crate::store::host::{self, Database};
use crate::store::log::{self, Log, Version};
use crate::store::names::quote;
use crate::store::reader::Reader;
use crate::store::statement::{Run, Statement};
use crate::store::triggers::{self, Triggers};

pub struct Binding {
    /// Reads the version, holds the snapshot open meanwhile, and shows when the schema has changed.
    probe: Statement,
    pub dataset: Dataset,
}

pub struct Dataset {
    pub entry: Entry,
    pub reader: Rc<Reader>,
    pub home: Home,
    pub shelf: Arc<Shelf>,
    /// `None` if the triggers or the log are not intact.
    pub patcher: Option<Patcher>,
    /// Why the cache could not be written, the last time that we tried.
    pub store_failure: Option<String>,
    current: Option<Arc<Snapshot>>,
    /// Whether `current` was made inside a transaction that may since have been committed.
    is_provisional: bool,
    /// Stamps our snapshots until the schema is known to be committed. Two migrations that are both
    /// rolled back can give different sites the same schema version and token.
    private: Lineage,
    is_schema_committed: bool,
    are_triggers_exact: Option<bool>,
}

impl Binding {
    /// The caller must hold a read transaction, in which it has read `entry`.
    pub fn new(db: &Connection, entry: Entry) -> Result<Self> {
        let reader = read_definition(db, &entry)?;
        let log = Log::new(&entry);
        let has_triggers = triggers::are_intact(db, &entry)?;
        let mut probe = if has_triggers { Some(log.newest(db)?) } else { None };
        let is_tracked = probe.as_mut().map_or(Ok(false), |newest| newest.run(&[]).step())?;
        let probe = match probe {
            Some(newest) if is_tracked => newest,
            // This one has its row for as long as the dataset exists and stays untracked.
            _ => Statement::new(
                db,
                &format!(
                    "SELECT 1 FROM {}.lnn_datasets WHERE number = {} AND {}",
                    quote(&entry.schema),
                    entry.number,
                    if has_triggers { log.is_empty_sql() } else { "1".into() }
                ),
            )?,
        };
        let patcher = is_tracked.then(|| Patcher::new(log));
        let home = Home::find(db, &entry, reader.positions.crs.kind());
        let dataset = Dataset {
            entry,
            reader: Rc::new(reader),
            shelf: home.key.map(Shelf::shared).unwrap_or_default(),
            home,
            patcher,
            store_failure: None,
            current: None,
            is_provisional: false,
            private: Lineage::Private(unique_number()),
            is_schema_committed: false,
            are_triggers_exact: None,
        };
        Ok(Self { probe, dataset })
    }

    /// Opens the database's current snapshot, or gives `None` if the binding is out of date.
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

/// A dataset within one read transaction.
pub struct Open<'a> {
    pub db: &'a Connection,
    probe: Run<'a>,
    pub dataset: &'a mut Dataset,
}

impl<'a> Open<'a> {
    /// The dataset, and the read transaction to drop when it is no longer needed.
    pub fn split(self) -> (&'a mut Dataset, Run<'a>) {
        (self.dataset, self.probe)
    }

    /// The index of the sites that a SELECT would see. A process that had to build its first one
    /// stores it for the next, if it `may_store`.
    #[inline]
    pub fn snapshot(&mut self, may_store: bool) -> Result<Arc<Snapshot>> {
        let version = self.version();
        match &self.dataset.current {
            Some(current) if current.stamp.is_some_and(|stamp| Some(stamp.version) == version) => {
                if !self.dataset.is_provisional || self.is_writing() {
                    return Ok(current.clone());
                }
                let committed = Snapshot::clone(current);
                Ok(self.adopt(committed))
            }
            _ => self.refresh(may_store),
        }
    }

    /// The table's version, if it has one that every change would move.
    #[inline]
    pub fn version(&self) -> Option<Version> {
        match self.dataset.patcher {
            Some(_) => Some(Version::of(&self.probe)),
            None => (!self.is_writing())
                .then(|| Version { seq: 0, token: self.database().commit_count().into() }),
        }
    }

    /// What to call the sites that the table has now.
    pub fn stamp(&mut self) -> Option<Stamp> {
        let is_tracked = self.dataset.patcher.is_some();
        if !self.is_writing() {
            self.dataset.is_schema_committed = true;
        } else if is_tracked && log::announces_write(&self.probe) && host::is_inside_write(self.db)
        {
            return None;
        }
        let public =
            self.dataset.home.lineage.filter(|_| is_tracked && self.dataset.is_schema_committed);
        Some(Stamp { lineage: public.unwrap_or(self.dataset.private), version: self.version()? })
    }

    /// Makes `snapshot` that of the table as it is now.
    pub fn adopt(&mut self, snapshot: Snapshot) -> Arc<Snapshot> {
        let (stamp, is_committed) = (self.stamp(), !self.is_writing());
        self.dataset.keep(Snapshot { stamp, ..snapshot }, is_committed)
    }

    pub fn is_writing(&self) -> bool {
        self.database().is_being_written()
    }

    fn database(&self) -> Database<'_> {
        Database::new(self.db, &self.dataset.entry.schema)
    }
}

impl Dataset {
    /// Whether the rows now declare another coordinate system than when the dataset was bound.
    #[cold]
    pub fn has_other_system(&self, db: &Connection) -> bool {
        !read_definition(db, &self.entry).is_ok_and(|now| now.positions == self.reader.positions)
    }

    pub fn keep(&mut self, snapshot: Snapshot, is_committed: bool) -> Arc<Snapshot> {
        let snapshot = Arc::new(snapshot);
        self.shelf.put(&snapshot, is_committed);
        (self.current, self.is_provisional) = (Some(snapshot.clone()), !is_committed);
        snapshot
    }

    /// The snapshots that this connection and the process have, the ones used last first.
    pub fn known_snapshots(&self) -> Vec<Arc<Snapshot>> {
        let mut snapshots = self.shelf.snapshots();
        snapshots.extend(self.current.clone());
        snapshots
    }

    /// Whether the log accounts for every change since a snapshot with this stamp.
    pub fn trusts(&self, stamp: Stamp) -> bool {
        stamp.lineage == self.private || Some(stamp.lineage) == self.home.lineage
    }

    /// Declares that the current token cannot outlive the current schema: it was written under it, or
    /// follows one that was. Then it is safe to share, even if the transaction is rolled back.
    pub fn vouch_for_schema(&mut self) {
        self.is_schema_committed = true;
    }

    /// Whether the triggers name every site that a write can change, under the table's present keys.
    pub fn are_triggers_exact(&mut self, db: &Connection) -> bool {
        *self.are_triggers_exact.get_or_insert_with(|| {
            let triggers =
                Triggers::design(db, &self.entry, &self.reader.table, &self.reader.options);
            triggers.is_ok_and(|triggers| triggers.are_exact && triggers.are_installed(&self.entry))
        })
    }
}
