//! A command's SOURCE, which is a database or a site file, and the set of sites chosen in it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OptionalExtension};

use super::database;
use super::flags::{Numbers, numbers};
use super::import::{self, SiteFlags};
use super::input::Opened;
use super::report::{self, Progress, Usage};
use crate::dataset::{self, Definition, quote};
use crate::{Index, Region, Space};

#[derive(Args)]
pub struct Source {
    /// A database, or a site file to read into memory; - is standard input
    #[arg(value_name = "SOURCE")]
    pub path: PathBuf,
    /// The dataset, where a database has several
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub sites: SiteFlags,
}

/// One set of sites: a dataset, or one partition of it.
#[derive(Args)]
pub struct Selection {
    /// The partition, in a partitioned dataset
    #[arg(long = "in", value_name = "PARTITION", id = "within", allow_negative_numbers = true)]
    pub partition: Option<String>,
    #[command(flatten)]
    pub source: Source,
}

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

    pub fn regions(&self, bbox: Option<[f64; 4]>) -> Result<Vec<Region<'_>>> {
        let _progress = Progress::spinner("computing the diagram");
        Ok(self.index.regions(bbox, &|| false)?)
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

/// The sites of a diagram, and the part of it to take.
#[derive(Args)]
pub struct Diagram {
    /// The part to take; LO,HI in one dimension [default: around the sites]
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true, value_parser = numbers)]
    pub bbox: Option<Numbers>,
    #[command(flatten)]
    pub dataset: Selection,
}

impl Diagram {
    pub fn bbox(&self) -> Option<&[f64]> {
        self.bbox.as_ref().map(|bbox| bbox.0.as_slice())
    }

    /// Opens the sites, and checks the flags against them.
    pub fn open(&self, destination: Option<&Path>) -> Result<Chosen> {
        let destination = destination.and_then(|path| path.canonicalize().ok());
        if destination.is_some() && destination == self.dataset.source.path.canonicalize().ok() {
            bail!(Usage("-o would overwrite the source".into()));
        }
        let chosen = Chosen::open(&self.dataset, Purpose::FewQueries)?;
        let space = chosen.index.space();
        let expected = match (space.dimensions(), self.bbox()) {
            (dimensions @ 3.., _) => {
                bail!("a diagram needs 1 or 2 dimensions, but the sites have {dimensions}")
            }
            (_, None) => return Ok(chosen),
            (1, Some([lo, hi])) if lo < hi => return Ok(chosen),
            (1, _) => "LO,HI, with LO below HI",
            // On the sphere, a box whose west is the greater crosses the antimeridian.
            (_, Some([w, s, e, n])) if s < n && (w < e || w > e && space == Space::Sphere) => {
                let corners = space.check(&[*w, *s]).and(space.check(&[*e, *n]));
                corners.map_err(|error| Usage(format!("--bbox: {error}")))?;
                return Ok(chosen);
            }
            _ => "WEST,SOUTH,EAST,NORTH, with WEST below EAST and SOUTH below NORTH",
        };
        bail!(Usage(format!("expected --bbox to be {expected}")))
    }
}
