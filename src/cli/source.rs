//! A command's SOURCE, which is a database or a site file, and the set of sites chosen in it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension};

use super::database::{self, Database};
use super::flags::{Numbers, numbers};
use super::import::{self, PointOptions, Points, SiteFlags};
use super::input::Opened;
use super::partitions::UsedPartitions;
use super::report::{self, Progress, Usage};
use crate::crs::Crs;
use crate::index::{Error, Graph, Index, Space, check_bbox};
use crate::store::lookup::table_names;
use crate::store::names::{find, quote};
use crate::store::options::Coordinates;
use crate::store::reader::Reader;

#[derive(Args, Clone)]
pub struct Source {
    /// A database, or a site file to read into memory; - is standard input
    #[arg(value_name = "SOURCE", required = true)]
    pub path: Option<PathBuf>,
    /// The dataset, where a database has several
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub sites: SiteFlags,
}

impl Source {
    /// The files that it may be read from, which no output may replace.
    pub fn paths(&self) -> Vec<&Path> {
        let tables = self.sites.options.travel.tables().map(Path::new);
        self.path.as_deref().into_iter().chain(tables).collect()
    }
}

/// One set of sites: a dataset, or one partition of it.
#[derive(Args, Clone)]
pub struct Selection {
    /// The partition, in a partitioned dataset [default for --points: each point's own]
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
    /// A file of points.
    ManyQueries,
    /// A file of points, for which cells are of no use.
    Planning,
    /// Any SQL, writes included.
    Statements,
}

/// Opens a database, or reads a site file into one in memory. A database is itself a site file
/// where flags amend a dataset or define one, or where a query finds none in it.
pub fn open(source: &Source, purpose: Purpose) -> Result<Database> {
    let path = source.path.as_deref().context("there is no SOURCE")?;
    let opened = Opened::new(path)?;
    let (flags, is_database) = (&source.sites, opened.is_database());
    import::check_mode(flags.links.mode, !flags.options.travel.given().is_empty())?;
    let defines = flags.percent || flags.layer.is_some() || !flags.options.given().is_empty();
    let (mut name, mut flags, mut tables) = (source.name.clone(), flags.clone(), Vec::new());
    if is_database {
        if !defines && purpose == Purpose::Statements {
            return database::open(path);
        }
        let database = database::open_to_read(path)?;
        let names = database.names()?;
        if !defines && !names.is_empty() {
            return Ok(database);
        }
        tables = table_names(&database, "main")?;
        let is_named = name.as_ref().is_some_and(|name| find(&names, name).is_some());
        if is_named || !names.is_empty() && flags.layer.is_none() {
            let definition = database.definition(&dataset_name(source, &names)?)?;
            let (own, table) = (definition.name, definition.source);
            if flags.layer.is_some_and(|layer| !layer.eq_ignore_ascii_case(&table)) {
                bail!(Usage(format!("{own} is a dataset on {table}; give --name or --layer")));
            }
            (name, flags.layer) = (Some(own), Some(table));
            flags.options.inherit(definition.options);
        }
    }
    let name = name.unwrap_or_else(|| opened.stem());
    let connection = import::into_memory(
        opened,
        &tables,
        &name,
        &flags,
        matches!(purpose, Purpose::ManyQueries | Purpose::Statements),
    )?;
    // A write to the copy would look as if it had reached the database.
    connection.pragma_update(None, "query_only", is_database)?;
    Ok(connection)
}

fn dataset_name(source: &Source, names: &[String]) -> Result<String> {
    match (&source.name, names) {
        (Some(name), _) | (None, [name]) => Ok(name.clone()),
        _ => bail!(Usage(format!("choose a dataset with --name: {}", names.join(", ")))),
    }
}

/// The sites that a command works on. Their indexes and table are read in one transaction, so they agree.
pub struct Chosen {
    pub name: String,
    pub reader: Rc<Reader>,
    /// The value of `--in`, as the table has it.
    pub partition: Option<Value>,
    pub partitions: UsedPartitions,
    /// The links or the costs, unless distance is in straight lines.
    pub graph: Option<Graph>,
    pub database: Database,
}

impl Chosen {
    /// Only a command that has a partition for each point may leave out `--in`.
    pub fn open(selection: &Selection, purpose: Purpose) -> Result<Self> {
        let database = open(&selection.source, purpose)?;
        database.execute_batch("BEGIN")?;
        let name = dataset_name(&selection.source, &database.names()?)?;
        let definition = database.definition(&name)?;
        let (table, column) = (&definition.source, &definition.options.partition);
        let partition = match (column, &selection.partition) {
            (Some(column), None) if purpose == Purpose::FewQueries => {
                bail!(Usage(format!("{name} is partitioned by {column}; give a value with --in")))
            }
            (None, Some(_)) => {
                bail!(Usage(format!("{name} has no partitions for --in to choose from")))
            }
            (Some(column), Some(typed)) => Some(partition(&database, table, column, typed)?),
            (_, None) => None,
        };
        let _progress = Progress::spinner("loading the index");
        let mut view = database.view(&name)?;
        let values = match (column, &partition) {
            (Some(column), None) => {
                let (column, table) = (quote(column), quote(table));
                let sql = format!("SELECT DISTINCT {column} FROM {table} WHERE {column} <> ''");
                database
                    .prepare(&sql)?
                    .query_map([], |row| row.get(0))?
                    .collect::<Result<_, _>>()?
            }
            _ => vec![partition.clone().unwrap_or(Value::Null)],
        };
        let reader = view.reader().clone();
        let mut partitions = UsedPartitions::new(reader.partition, view.none().clone());
        for value in &values {
            view.select(value.into())?;
            partitions.push(value.into(), view.index().clone());
        }
        let graph = view.index().graph().cloned();
        drop(view);
        Ok(Self { name: definition.name, reader, partition, partitions, graph, database })
    }

    /// Reads as far as the header of a file of points for these sites.
    pub fn points(
        &self,
        file: Opened,
        flags: &PointOptions,
        finds_numbers: bool,
    ) -> Result<Points> {
        let options = &self.reader.options;
        match self.nodes().zip(options.node_columns()) {
            Some((graph, names)) => Points::at_nodes(file, flags, &names, graph, finds_numbers),
            None => Points::open(file, flags, &options.coordinates, self.crs(), finds_numbers),
        }
    }

    /// The column in which `points` have their partition, if they have and the sites too.
    pub fn partition_column(&self, points: &Points) -> Result<Option<usize>> {
        let Some(partition) = &self.reader.options.partition else { return Ok(None) };
        let column = points.input.column(partition);
        if column.is_none() && self.partition.is_none() {
            bail!(Usage(format!(
                "{} is partitioned by {partition}, but {} has no such column; give a value with --in",
                self.name, points.input.name
            )));
        }
        Ok(column)
    }

    /// Refuses sites that no picture can show.
    pub fn check_drawable(&self) -> Result<()> {
        if self.graph.as_ref().is_some_and(|graph| graph.space().is_none()) {
            bail!(
                "a diagram needs links with lines, or with --network-nodes; costs alone have no map"
            );
        }
        let dimensions = self.space().dimensions();
        ensure!(
            dimensions < 3,
            "a diagram needs 1 or 2 dimensions, but the sites have {dimensions}"
        );
        Ok(())
    }

    /// The index, where there is just one.
    pub fn index(&self) -> &Index {
        &self.partitions.indexes[0]
    }

    pub fn crs(&self) -> &Crs {
        &self.reader.positions.crs
    }

    /// The graph, if sites and points are ids in it.
    pub fn nodes(&self) -> Option<&Graph> {
        self.graph
            .as_ref()
            .filter(|_| matches!(self.reader.options.coordinates, Coordinates::Node(_)))
    }

    /// The space of the diagram: that of the lines, if there are any.
    pub fn space(&self) -> Space {
        self.graph.as_ref().and_then(Graph::space).unwrap_or(self.reader.space)
    }

    /// Whether distances are known to be metres, which a column of costs need not be.
    pub fn is_in_metres(&self) -> bool {
        self.space() == Space::Sphere
            && self.reader.options.travel.as_ref().is_none_or(|travel| travel.cost.is_none())
    }

    /// The system of the sites' positions, if a map can show them.
    pub fn map_crs(&self) -> Option<&Crs> {
        matches!(self.reader.space.dimensions(), 2 | 3).then(|| self.crs())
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
    pub fn open(&self) -> Result<Chosen> {
        let chosen = Chosen::open(&self.dataset, Purpose::FewQueries)?;
        chosen.check_drawable()?;
        let expected = match (chosen.space().dimensions(), self.bbox()) {
            (_, None) => return Ok(chosen),
            (1, Some([lo, hi])) if lo < hi => return Ok(chosen),
            (1, _) => "LO,HI, with LO below HI".to_owned(),
            (_, Some(&[west, south, east, north])) => {
                let mut bbox = [west, south, east, north];
                chosen.crs().kind().to_index(&mut bbox);
                match check_bbox(chosen.space(), bbox) {
                    Err(Error::Bbox { problem, .. }) => format!("WEST,SOUTH,EAST,NORTH: {problem}"),
                    _ => return Ok(chosen),
                }
            }
            _ => "WEST,SOUTH,EAST,NORTH".to_owned(),
        };
        bail!(Usage(format!("expected --bbox to be {expected}")))
    }
}
