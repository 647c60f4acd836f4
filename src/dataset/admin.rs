//! Creating, rebuilding and dropping datasets: the only work that writes to the database.

use rusqlite::{Connection, ffi};

use super::binding::{Dataset, read_definition};
use super::home::Home;
use super::partitions::Partitions;
use super::refresh::build;
use super::shelf::Shelf;
use super::snapshot::Snapshot;
use super::{Error, Result, Session};
use crate::crs::Kind;
use crate::index::{self, Strategy};
use crate::store::catalogue::{self, Definition, Entry};
use crate::store::host;
use crate::store::log::Log;
use crate::store::reader::Reader;
use crate::store::request::Request;
use crate::store::transaction::atomically;
use crate::store::triggers::{self, Triggers};

/// In a partition with fewer sites than this, a search is about as quick as a cell.
const FEWEST_SITES_FOR_CELLS: usize = 64;

/// How far a build has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// Reading the table, with the number of sites so far.
    Reading(usize),
    Tree,
    Cells,
    Storing,
}

/// How to go about a build.
pub struct Build<'a> {
    pub progress: &'a dyn Fn(Stage),
    /// Whether `index=auto` gets cells now, or only once queries have paid for them.
    pub wants_cells: bool,
}

impl Default for Build<'_> {
    fn default() -> Self {
        Self { progress: &|_| {}, wants_cells: true }
    }
}

/// The outcome of a build.
#[derive(Debug)]
#[cfg_attr(
    not(feature = "cli"),
    expect(dead_code, reason = "SQL returns only the number of sites")
)]
pub struct Built {
    pub sites: usize,
    pub skipped: usize,
    /// Why the index was not stored, if it was not.
    pub cache_note: Option<String>,
}

/// The dataset that `options` would make of `table`.
pub fn resolve(db: &Connection, table: &str, options: &[impl AsRef<str>]) -> Result<Definition> {
    Request::parse(options)?.define(db, catalogue::find_table(db, table)?)
}

/// The dataset's catalogue row, if it exists as defined and needs no repair.
pub fn find_sound(db: &Connection, definition: &Definition) -> Result<Option<Entry>> {
    let Some(entry) = find_equal(db, definition)? else { return Ok(None) };
    Ok((!needs_repair(db, &entry)?).then_some(entry))
}

/// Creates the dataset, or gives it new triggers.
pub fn install(session: &Session, definition: &Definition, how: &Build) -> Result<Built> {
    let db = &session.db;
    let (mut binding, snapshot) = atomically(db, &definition.schema, || {
        let existing = find_equal(db, definition)?;
        // Rolling DDL back would abort the user's running statements, so all that can fail comes first.
        let reader = Reader::new(db, definition)?;
        let snapshot = index_table(db, &reader, how, || {})?;
        catalogue::migrate(db, &definition.schema)?;
        let mut entry = existing.map_or_else(|| Entry::insert(db, definition), Ok)?;
        Triggers::design(db, &entry, &reader.table, &reader.options)?.install(db, &mut entry)?;
        Log::new(&entry).reset(db)?;
        let mut binding = session.new_binding(entry)?;
        binding.dataset.vouch_for_schema();
        let stamp = binding.open(db)?.and_then(|mut open| open.stamp());
        Ok((binding, Snapshot { stamp, ..snapshot }))
    })?;
    let built = finish(db, &mut binding.dataset, snapshot, how);
    session.replace(binding);
    built
}

/// Builds and stores the dataset's index. In WAL mode, writers wait only for one new entry in the log.
pub fn rebuild(session: &Session, entry: &Entry, how: &Build) -> Result<Built> {
    let db = &session.db;
    if needs_repair(db, entry)? {
        return install(session, &entry.definition()?, how);
    }
    // Something may have bypassed the triggers, and the other processes have to look too.
    let has_new_token = match atomically(db, &entry.schema, || Log::new(entry).reset(db)) {
        Err(error) if error.kind() == ffi::SQLITE_READONLY => false,
        reset => reset.map(|()| true)?,
    };
    session.open_entry(entry, |mut open| {
        if has_new_token {
            open.dataset.vouch_for_schema();
        }
        let stamp = open.stamp();
        let (dataset, transaction) = open.split();
        let snapshot = index_table(db, &dataset.reader, how, || drop(transaction))?;
        finish(db, dataset, Snapshot { stamp, ..snapshot }, how)
    })
}

/// Removes the dataset's triggers, log entries, catalogue row and cache.
pub fn remove(session: &Session, entry: &Entry) -> Result<()> {
    let db = &session.db;
    let home = atomically(db, &entry.schema, || {
        triggers::remove(db, entry)?;
        if catalogue::has_table(db, &entry.schema, "lnn_log") {
            Log::new(entry).clear(db)?;
        }
        entry.delete(db)?;
        Ok(Home::find(db, entry, Kind::Plane))
    })?;
    session.forget(entry);
    home.key.into_iter().for_each(|key| Shelf::shared(key).clear());
    home.remove_cache();
    Ok(())
}

/// The catalogue row of this name; an error if it defines something else.
fn find_equal(db: &Connection, wanted: &Definition) -> Result<Option<Entry>> {
    let Some(entry) = Entry::get(db, &wanted.schema, &wanted.name)? else { return Ok(None) };
    if entry.source.eq_ignore_ascii_case(&wanted.source)
        && entry.definition()?.options == wanted.options
    {
        return Ok(Some(entry));
    }
    Err(Error::usage(format!(
        "dataset '{0}' already exists with other options: on {1} with {2}. Give another name=, or run lnn_drop('{0}') first",
        entry.full_name(),
        entry.source,
        entry.options
    )))
}

fn needs_repair(db: &Connection, entry: &Entry) -> Result<bool> {
    let reader = read_definition(db, entry)?;
    Ok(!(triggers::are_intact(db, entry)?
        && catalogue::is_complete(db, &entry.schema)?
        && Log::new(entry).newest(db)?.run(&[]).step()?
        && Triggers::design(db, entry, &reader.table, &reader.options)?.are_installed(entry)))
}

/// Reads and indexes the table, with cells only if they are required.
fn index_table(
    db: &Connection,
    reader: &Reader,
    how: &Build,
    after_reading: impl FnOnce(),
) -> Result<Snapshot> {
    (how.progress)(Stage::Reading(0));
    let scan = reader.scan(db, &|sites| (how.progress)(Stage::Reading(sites)))?;
    after_reading();
    (how.progress)(Stage::Tree);
    let strategy =
        if reader.options.index == Strategy::Lvd { Strategy::Lvd } else { Strategy::Pareto };
    let skipped = scan.skipped;
    Ok(Snapshot::new(build(db, reader, scan, strategy, |_, _| None)?, skipped))
}

/// The part of a build that needs no lock on the database.
fn finish(
    db: &Connection,
    dataset: &mut Dataset,
    mut snapshot: Snapshot,
    how: &Build,
) -> Result<Built> {
    let interrupted = host::interruption(db);
    if how.wants_cells && dataset.reader.options.index == Strategy::Auto {
        (how.progress)(Stage::Cells);
        let fewest = if dataset.reader.partition.is_some() { FEWEST_SITES_FOR_CELLS } else { 0 };
        snapshot.partitions = with_cells(&snapshot.partitions, fewest, &interrupted)?;
    }
    let snapshot = dataset.keep(snapshot, db.is_autocommit());
    (how.progress)(Stage::Storing);
    dataset.store_failure =
        dataset.home.store(&snapshot, &interrupted).err().map(|why| why.to_string());
    let (sites, skipped) = (snapshot.partitions.sites(), snapshot.skipped.unwrap_or_default());
    Ok(Built { sites, skipped, cache_note: dataset.store_failure.clone() })
}

fn with_cells(
    partitions: &Partitions,
    fewest_sites: usize,
    interrupted: &dyn Fn() -> bool,
) -> Result<Partitions> {
    let mut result = partitions.clone();
    for (key, index) in partitions.iter().filter(|(_, index)| index.len() >= fewest_sites) {
        if interrupted() {
            return Err(index::Error::Interrupted.into());
        }
        result.set(key, index.with_cells(Strategy::Auto, interrupted)?);
    }
    Ok(result)
}
