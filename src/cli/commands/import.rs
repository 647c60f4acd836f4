//! `lnn import`: a site file becomes a table and a dataset, in one transaction.

use std::io::{self, Write};
use std::{fs, path::PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use rusqlite::{Transaction, TransactionBehavior};

use crate::cli::database::{self, Database};
use crate::cli::import::{
    LinkFile, SiteFile, SiteFlags, TravelFiles, USUAL_COSTS, check_mode, layer,
};
use crate::cli::input::{Opened, same};
use crate::cli::report::{self, Progress, count, printable};
use crate::store::{lookup::table_names, names::quote};

/// Copy a file into a table of a database, and index it if it has probabilities
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn import city.db stations.csv
  lnn import city.db today.xlsx --table stations --replace
  lnn import fires.db fires.csv.gz --p confidence --percent
  lnn import city.db homes.zip
  lnn import city.db city.osm.pbf --table roads --mode drive")]
pub struct Arguments {
    /// The database, which is created if need be
    db: PathBuf,
    /// CSV, TSV, xlsx, JSON, GeoJSON, GeoPackage, Parquet, a shapefile or OpenStreetMap PBF; - is standard input
    file: PathBuf,
    /// The table to write [default: the file's stem]
    #[arg(long)]
    table: Option<String>,
    /// Add the rows to the table if it exists
    #[arg(long, conflicts_with = "replace")]
    append: bool,
    /// Replace the table if it exists
    #[arg(long)]
    replace: bool,
    /// The dataset's name [default: the table's]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    sites: SiteFlags,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let opened = Opened::new(&arguments.file)?;
    let table = arguments.table.clone().unwrap_or_else(|| opened.stem());
    let is_new = !arguments.db.exists();
    let result =
        database::open_or_create(&arguments.db).and_then(|c| import(&c, opened, &table, arguments));
    if result.is_err() && is_new && arguments.db.metadata().is_ok_and(|file| file.len() == 0) {
        fs::remove_file(&arguments.db)?;
    }
    result
}

/// A file's rows. Lines without probabilities are kept whole, as streets.
enum File<'a> {
    Sites(SiteFile<'a>),
    Lines(LinkFile),
}

fn import(connection: &Database, opened: Opened, table: &str, arguments: &Arguments) -> Result<()> {
    let exists = || connection.table_exists(Some("main"), table);
    if exists()? && !arguments.append && !arguments.replace {
        bail!("table {table} exists; give --append, --replace or another --table");
    }
    let (mut kept, mut travelling, flags) = (Vec::new(), Vec::new(), &arguments.sites);
    for name in connection.names()? {
        let definition = connection.definition(&name)?;
        let travel = definition.options.travel.as_ref();
        if same(&definition.source, table) {
            kept.push(definition);
        } else if travel.is_some_and(|travel| {
            same(&travel.table, table)
                || travel.nodes.as_ref().is_some_and(|nodes| same(&nodes.table, table))
        }) {
            travelling.push(name);
        }
    }
    let (is_unnamed, is_osm) = (kept.is_empty() && arguments.name.is_none(), opened.is_osm);
    let file = SiteFile::open(
        opened,
        flags,
        &kept,
        is_unnamed.then(|| flags.links.mode.unwrap_or_default()),
    )?;
    let is_plain = is_unnamed && file.is_plain();
    let file = match is_plain && file.input.has_lines() {
        true => File::Lines(LinkFile::read(file.input, true, flags.decimal_comma)?),
        false => File::Sites(file.read()?),
    };
    let tables = table_names(connection, "main")?;
    let mut travel = TravelFiles::default();
    match is_plain {
        true => check_mode(flags.links.mode, is_osm)?,
        false => travel = TravelFiles::read(&flags.options, &flags.links, &tables, None)?,
    }

    // Dropping a table would otherwise cascade, and delete the rows that refer to it.
    connection.pragma_update(None, "foreign_keys", !arguments.replace)?;
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    let drop_table = || {
        connection.execute_batch(&format!("DROP TABLE IF EXISTS main.{}", quote(table)))?;
        layer::forget(connection, table)
    };
    // A table of links that is replaced loses its triggers, which this restores.
    let finish_plain = |transaction: Transaction, what: String| -> Result<()> {
        let progress = Progress::spinner("indexing");
        let again = |name: &String| connection.rebuild(name, &|stage| progress.stage(stage));
        let built: Vec<_> = travelling.iter().map(again).collect::<Result<_, _>>()?;
        transaction.commit()?;
        drop(progress);
        writeln!(io::stdout(), "{}: {what}", printable(table))?;
        travelling
            .iter()
            .zip(&built)
            .try_for_each(|(name, built)| Ok(report::indexed(name, built)?))
    };
    let appends = arguments.append && exists()?;
    let mut file = match file {
        File::Lines(mut file) => {
            let crs = layer::system(connection, table)?.filter(|_| appends);
            arguments.replace.then(drop_table).transpose()?;
            let rows =
                file.write(connection, table, vec![USUAL_COSTS.into()], crs.as_ref(), appends)?;
            return finish_plain(transaction, count(rows, "line"));
        }
        File::Sites(mut file) if is_plain => {
            arguments.replace.then(drop_table).transpose()?;
            let rows = count(file.write_plain(connection, table, appends)?, "row");
            return finish_plain(transaction, format!("{rows}, with no probabilities to index"));
        }
        File::Sites(file) => file,
    };

    // With no options, the table's datasets stay as they are defined.
    let name = arguments.name.as_deref().unwrap_or(table);
    let defines =
        kept.is_empty() || arguments.name.is_some() || !arguments.sites.options.given().is_empty();
    if defines && arguments.replace && kept.iter().any(|old| same(&old.name, name)) {
        connection.query_row("SELECT lnn_drop(?)", [name], |_| Ok(()))?;
    }
    kept.retain(|old| !defines || !same(&old.name, name));
    kept.first().filter(|_| !defines).map(|definition| file.conform(definition)).transpose()?;
    let options = defines.then(|| file.define(name)).transpose()?;
    kept.iter().for_each(|definition| file.serve(definition));

    arguments.replace.then(drop_table).transpose()?;
    let rowids = file.write(connection, table, appends, true)?;
    let options = options.map(|options| travel.write(connection, table, options)).transpose()?;

    let progress = Progress::spinner("indexing");
    let stage = |stage| progress.stage(stage);
    let locate =
        |error| travel.locate(&error).unwrap_or_else(|| file.locate(error, table, &rowids));
    let mut built = Vec::new();
    if let Some(options) = options {
        built.push((
            name.to_owned(),
            connection.create(table, &options, true, &stage).map_err(locate)?,
        ));
    }
    for name in kept.into_iter().map(|old| old.name).chain(travelling) {
        let again = connection.rebuild(&name, &stage).map_err(locate)?;
        built.push((name, again));
    }
    transaction.commit()?;
    drop(progress);
    built.iter().try_for_each(|(name, built)| Ok(report::indexed(name, built)?))
}
