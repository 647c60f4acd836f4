//! A command's SOURCE, which is a database or a site file, and the set of sites chosen in it.

use anyhow::{Result, bail};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OptionalExtension};

use super::args::{Selection, Source};
use super::input::Opened;
use super::report::{self, Progress, Usage};
use super::{database, import};
use crate::Index;
use crate::dataset::{self, Definition, quote};

/// What a command will do with its source.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Too few look-ups to pay for cells.
    FewQueries,
    ManyQueries,
    /// Any SQL, writes included.
    Statements,
}

/// Opens a database, or reads a site file into one in memory. A database is itself a site file
/// where flags define a dataset, or where a query finds none in it.
pub fn open(source: &Source, purpose: Purpose) -> Result<Connection> {
    let opened = Opened::new(&source.path)?;
    let (flags, is_database) = (&source.sites, opened.is_database());
    let defines = flags.percent || flags.layer.is_some() || !flags.options.given().is_empty();
    if is_database && !defines {
        if purpose == Purpose::Statements {
            return database::open(&source.path);
        }
        let connection = database::open_to_read(&source.path)?;
        if !dataset::names(&connection)?.is_empty() {
            return Ok(connection);
        }
    }
    let name = source.name.clone().unwrap_or_else(|| opened.stem());
    let connection = import::into_memory(opened, &name, flags, purpose != Purpose::FewQueries)?;
    // A write to the copy would look as if it had reached the database.
    connection.pragma_update(None, "query_only", is_database)?;
    Ok(connection)
}

/// One set of sites. Its index and its table are read in one transaction, so they agree.
pub struct Chosen {
    pub connection: Connection,
    pub definition: Definition,
    pub partition: Option<Value>,
    pub index: Index,
}

impl Chosen {
    pub fn open(selection: &Selection, purpose: Purpose) -> Result<Self> {
        let connection = open(&selection.source, purpose)?;
        connection.execute_batch("BEGIN")?;
        let name = match (&selection.source.name, dataset::names(&connection)?.as_slice()) {
            (Some(name), _) | (None, [name]) => name.clone(),
            (None, names) => {
                bail!(Usage(format!("choose a dataset with --name: {}", names.join(", "))))
            }
        };
        let definition = dataset::definition(&connection, &name)?;
        let partition = match (&definition.options.partition, &selection.partition) {
            (Some(column), None) => {
                bail!(Usage(format!("{name} is partitioned by {column}; give a value with --in")))
            }
            (None, Some(_)) => {
                bail!(Usage(format!("{name} has no partitions for --in to choose from")))
            }
            (Some(column), Some(typed)) => {
                Some(partition(&connection, &definition.source, column, typed)?)
            }
            (None, None) => None,
        };
        let _progress = Progress::spinner("loading the index");
        let index = dataset::index(&connection, &name, partition.as_ref().map(ValueRef::from))?;
        Ok(Self { connection, definition, partition, index })
    }
}

/// The stored value that `typed` stands for. A flag is always text, which a column without a type
/// would not match with its numbers.
fn partition(connection: &Connection, table: &str, column: &str, typed: &str) -> Result<Value> {
    let (from, name) = (quote(table), quote(column));
    let sql = format!("SELECT {name} FROM {from} WHERE {name} = ?1 OR CAST({name} AS TEXT) = ?1");
    let stored = connection.query_row(&sql, [typed], |row| row.get(0)).optional()?;
    if stored.is_none() {
        report::note(format_args!("warning: no row has the {column} {typed:?}"));
    }
    Ok(stored.unwrap_or_else(|| typed.to_owned().into()))
}

/// The names that a coordinate column can have without a flag to say so.
pub fn default_coordinate_names() -> Vec<String> {
    let names =
        dataset::LONGITUDE_NAMES.iter().chain(dataset::LATITUDE_NAMES).chain(&["x", "y", "z"]);
    names.map(|&name| name.to_owned()).collect()
}
