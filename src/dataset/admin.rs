//! Creating, rebuilding and dropping datasets: the only work that writes to the database.

use rusqlite::{Connection, ffi};

use super::binding::{Open, read_definition};
use super::build::{build, with_cells};
use super::freshness::{Basis, Moment};
use super::partitions::Partitions;
use super::session::Session;
use super::snapshot::{Snapshot, StampedGraph};
use super::stored::StoredIndex;
use super::{Error, Result};
use crate::index::{Graph, Strategy};
use crate::store::catalogue::{CatalogueEntry, Definition};
use crate::store::host::HostDatabase;
use crate::store::log::Log;
use crate::store::options::TravelOptions;
use crate::store::reader::Reader;
use crate::store::scan::Scan;
use crate::store::schema;
use crate::store::statement::Statement;
use crate::store::transaction::{atomically, check_writable};
use crate::store::triggers::{self, Triggers};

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
    /// The sites that a table of costs does not list, or that lie far outside a network.
    pub outside: usize,
    /// Why the index was not stored, if it was not.
    pub cache_note: Option<String>,
}

/// The dataset's catalogue row, if it exists as defined and needs no repair.
pub fn find_sound(db: &Connection, definition: &Definition) -> Result<Option<CatalogueEntry>> {
    let Some(entry) = find_equal(db, definition)? else { return Ok(None) };
    Ok((!needs_installing(db, &entry)?).then_some(entry))
}

/// Creates the dataset, or gives it new triggers.
///
/// The long work comes before the transaction, so that writers do not wait for it. And nothing comes
/// after the commit, so that an error always means that nothing has changed.
pub fn install(session: &Session, definition: &Definition, how: &Build) -> Result<Built> {
    let (db, schema) = (&session.db, &definition.schema);
    check_writable(db, schema)?;
    let is_new = find_equal(db, definition)?.is_none();
    let commits = || HostDatabase::new(db, schema).commit_count();
    // The links and the sites are read in two transactions, so any commit from here on counts.
    let read_at = commits();
    let reader = Reader::new(db, definition)?;
    let mut snapshot = index_table(db, &reader, how, None, || {})?;
    if is_new {
        check_listed(&reader, &snapshot.partitions)?;
    }
    let installed = atomically(db, schema, || {
        // Rolling DDL back would abort the user's running statements, so all that can fail comes first.
        let existing = find_equal(db, definition)?;
        let now = Reader::new(db, definition)?;
        if commits() != read_at {
            let earlier = Some(&snapshot.partitions).filter(|_| now.meaning() == reader.meaning());
            snapshot =
                index_table(db, &now, &Build { wants_cells: false, ..*how }, earlier, || {})?;
        }
        migrate(db, schema)?;
        let mut entry = existing.map_or_else(|| CatalogueEntry::insert(db, definition), Ok)?;
        Triggers::design(db, &entry, &now)?.install(db, &mut entry)?;
        schema::drop_unused_logs(db, schema)?;
        let mut binding = session.new_binding(entry)?;
        let changed = || Error::usage("the schema changed while the dataset was being made");
        let now = moments(&binding.open(db)?.ok_or_else(changed)?)?;
        let snapshot = stamped(snapshot, now, Basis::Reset);
        let built = store(db, &mut binding.dataset.stored, &snapshot, how)?;
        Ok((binding, snapshot, built))
    });
    let (mut binding, snapshot, built) = installed.inspect_err(|_| {
        if is_new {
            StoredIndex::remove(db, schema, &definition.name);
        }
    })?;
    binding.dataset.keep(Snapshot { is_committed: db.is_autocommit(), ..snapshot });
    session.replace(binding);
    Ok(built)
}

/// Builds and stores the dataset's index. In WAL mode, writers wait only for one new entry in the log.
pub fn rebuild(session: &Session, entry: &CatalogueEntry, how: &Build) -> Result<Built> {
    let db = &session.db;
    if needs_installing(db, entry)? {
        return install(session, &entry.definition()?, how);
    }
    let has_links = entry.definition()?.options.travel.is_some();
    let logs = || Log::all(entry, has_links);
    // Something may have bypassed the triggers, and the other processes have to look too.
    let basis = match atomically(db, &entry.schema, || logs().try_for_each(|log| log.reset(db))) {
        Err(error) if error.kind() == ffi::SQLITE_READONLY => Basis::Scan { previous: None },
        reset => reset.map(|()| Basis::Reset)?,
    };
    session.open_entry(entry, |open| {
        let now = moments(&open)?;
        let Open { probes, dataset, .. } = open;
        let snapshot = index_table(db, &dataset.reader, how, None, || drop(probes))?;
        let snapshot = dataset.keep(stamped(snapshot, now, basis));
        store(db, &mut dataset.stored, &snapshot, how)
    })
}

/// Removes the dataset's triggers, log, catalogue row and cache.
pub fn remove(session: &Session, entry: &CatalogueEntry) -> Result<()> {
    let db = &session.db;
    atomically(db, &entry.schema, || {
        triggers::remove(db, entry)?;
        entry.delete(db)?;
        migrate(db, &entry.schema)?;
        schema::drop_unused_logs(db, &entry.schema)
    })?;
    session.forget(entry);
    StoredIndex::remove(db, &entry.schema, &entry.name);
    Ok(())
}

/// What is amiss with the dataset's triggers or with our tables, if anything.
pub fn defect(
    db: &Connection,
    entry: &CatalogueEntry,
    reader: &Reader,
) -> Result<Option<&'static str>> {
    let of_sites = Log::find(db, entry).unwrap_or_else(|| Log::new(entry));
    let (mut has_logs, mut has_entries) = (schema::has_catalogue(db, &entry.schema), true);
    for log in [of_sites].into_iter().chain(reader.links.as_ref().map(|_| Log::of_links(entry))) {
        has_logs &= schema::has_log(db, &entry.schema, &log.name)?;
        has_entries &= has_logs && Statement::new(db, &log.newest_sql())?.run(&[]).step()?;
    }
    let is_current = schema::is_current(db, &entry.schema)?;
    Ok(if !has_logs {
        Some("the table lnn_schema, a change log or its trigger is missing")
    } else if !has_entries || !triggers::are_intact(db, entry)? {
        Some("the triggers are missing or have been changed, so each change costs a scan")
    } else if is_current && !Triggers::design(db, entry, reader)?.are_installed(entry) {
        Some("the table's keys or columns have changed since the triggers were made")
    } else {
        None
    })
}

/// Whether the dataset has a defect, or is of an earlier level and can be migrated.
fn needs_installing(db: &Connection, entry: &CatalogueEntry) -> Result<bool> {
    Ok(defect(db, entry, &read_definition(db, entry)?)?.is_some()
        || (!schema::is_current(db, &entry.schema)? && check_writable(db, &entry.schema).is_ok()))
}

/// Brings our tables up to date. From an earlier level, each dataset gets new triggers and its own log.
fn migrate(db: &Connection, schema: &str) -> Result<()> {
    let outdated =
        if schema::is_current(db, schema)? { vec![] } else { CatalogueEntry::within(db, schema)? };
    schema::create_catalogue(db, schema)?;
    for mut entry in outdated {
        match read_definition(db, &entry) {
            Ok(reader) => Triggers::design(db, &entry, &reader)?.install(db, &mut entry)?,
            // It needs `lnn_rebuild` in any case, once its table is mended.
            Err(error) if error.is_lasting() => triggers::remove(db, &entry)?,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The catalogue row of this name; an error if it defines something else.
fn find_equal(db: &Connection, wanted: &Definition) -> Result<Option<CatalogueEntry>> {
    let Some(entry) = CatalogueEntry::get(db, &wanted.schema, &wanted.name)? else {
        return Ok(None);
    };
    if entry.source.eq_ignore_ascii_case(&wanted.source)
        && entry.definition()?.options == wanted.options
    {
        return Ok(Some(entry));
    }
    Err(Error::usage(format!(
        "dataset '{0}' already exists with other options: on {1} with {2}. Give it another name, or run lnn_drop('{0}') first",
        entry.full_name(),
        entry.source,
        entry.options
    )))
}

/// Reads and indexes the table. The partitions of `earlier` serve again where they still match.
fn index_table(
    db: &Connection,
    reader: &Reader,
    how: &Build,
    earlier: Option<&Partitions>,
    after_reading: impl FnOnce(),
) -> Result<Snapshot> {
    (how.progress)(Stage::Reading(0));
    let graph = reader.graph(db)?;
    let earlier = earlier.filter(|earlier| {
        earlier.graph().map(Graph::fingerprint) == graph.as_ref().map(Graph::fingerprint)
    });
    let scan =
        Scan::of(db, reader, graph.as_ref(), &|sites| (how.progress)(Stage::Reading(sites)))?;
    after_reading();
    (how.progress)(Stage::Tree);
    let (wanted, skipped) = (reader.options.index, scan.skipped);
    let strategy = if wanted == Strategy::Lvd { wanted } else { Strategy::Pareto };
    let mut partitions = build(db, reader, scan, strategy, earlier)?;
    if how.wants_cells && wanted == Strategy::Auto {
        (how.progress)(Stage::Cells);
        partitions = with_cells(db, reader, &partitions)?;
    }
    Ok(Snapshot::new(partitions, skipped))
}

fn sites_outside(partitions: &Partitions) -> usize {
    partitions.loaded().map(|(_, index)| index.sites_outside_graph()).sum()
}

/// Costs that name none of the sites most likely go by other ids, and would leave every point unserved.
fn check_listed(reader: &Reader, partitions: &Partitions) -> Result<()> {
    let (sites, has_rows) =
        (partitions.sites(), partitions.graph().is_some_and(|graph| graph.node_count() > 0));
    match &reader.options.travel {
        Some(TravelOptions { is_cost_table: true, table, ends: Some([_, column]), .. })
            if has_rows && sites > 0 && sites_outside(partitions) == sites =>
        {
            Err(Error::usage(format!(
                "no site's id is in the column {column} of {table}; the ids are from {}",
                reader.options.id
            )))
        }
        _ => Ok(()),
    }
}

/// The moments of the sites and of the links.
fn moments(open: &Open) -> Result<(Moment, Option<Moment>)> {
    Ok((open.moment()?, open.moment_of_links()?))
}

fn stamped(
    snapshot: Snapshot,
    (of_sites, of_links): (Moment, Option<Moment>),
    basis: Basis,
) -> Snapshot {
    let links = snapshot.partitions.graph().zip(of_links);
    let links =
        links.map(|(graph, now)| StampedGraph { graph: graph.clone(), stamp: now.stamp(basis) });
    snapshot.at(&of_sites, basis).on(links)
}

fn store(
    db: &Connection,
    stored: &mut StoredIndex,
    snapshot: &Snapshot,
    how: &Build,
) -> Result<Built> {
    (how.progress)(Stage::Storing);
    stored.store(db, snapshot)?;
    let (sites, skipped) = (snapshot.partitions.sites(), snapshot.skipped.unwrap_or_default());
    let outside = sites_outside(&snapshot.partitions);
    Ok(Built { sites, skipped, outside, cache_note: stored.failure.clone() })
}
