//! `lnn import`: a site file becomes a table and a dataset, in one transaction.

use std::io::{self, Write};
use std::{fs, path::PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use rusqlite::{Transaction, TransactionBehavior};

use crate::cli::database::{self, Database};
use crate::cli::import::{SiteFile, SiteFlags, layer};
use crate::cli::input::{Opened, same};
use crate::cli::report::{self, Progress, count, printable};
use crate::store::{catalogue::Definition, names::quote};

/// Copy a file into a table of a database, and index it if it has probabilities
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn import city.db stations.csv
  lnn import city.db today.xlsx --table stations --replace
  lnn import fires.db fires.csv.gz --p confidence --percent
  lnn import city.db homes.zip")]
pub struct Arguments {
    /// The database, which is created if need be
    db: PathBuf,
    /// CSV, TSV, xlsx, JSON, GeoJSON, GeoPackage, Parquet or a shapefile; - is standard input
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

fn import(connection: &Database, opened: Opened, table: &str, arguments: &Arguments) -> Result<()> {
    let exists = || connection.table_exists(Some("main"), table);
    if exists()? && !arguments.append && !arguments.replace {
        bail!("table {table} exists; give --append, --replace or another --table");
    }
    let mut kept = Vec::new();
    for name in connection.names()? {
        kept.extend(Some(connection.definition(&name)?).filter(|d| same(&d.source, table)));
    }
    let mut file = SiteFile::read(opened, &arguments.sites, &kept)?;

    // Dropping a table would otherwise cascade, and delete the rows that refer to it.
    connection.pragma_update(None, "foreign_keys", !arguments.replace)?;
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    let drop_table = || {
        connection.execute_batch(&format!("DROP TABLE IF EXISTS main.{}", quote(table)))?;
        layer::forget(connection, table)
    };
    if kept.is_empty() && arguments.name.is_none() && file.is_plain() {
        arguments.replace.then(drop_table).transpose()?;
        let rows = file.write_plain(connection, table, arguments.append && exists()?)?;
        transaction.commit()?;
        let (table, rows) = (printable(table), count(rows, "row"));
        return Ok(writeln!(io::stdout(), "{table}: {rows}, with no probabilities to index")?);
    }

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
    let rowids = file.write(connection, table, arguments.append && exists()?, true)?;

    let progress = Progress::spinner("indexing");
    let (stage, locate) = (|stage| progress.stage(stage), |error| file.locate(error, &rowids));
    let mut built = Vec::new();
    if let Some(options) = options {
        built.push((
            name.to_owned(),
            connection.create(table, &options, true, &stage).map_err(locate)?,
        ));
    }
    for Definition { name, .. } in kept {
        let again = connection.rebuild(&name, &stage).map_err(locate)?;
        built.push((name, again));
    }
    transaction.commit()?;
    drop(progress);
    built.iter().try_for_each(|(name, built)| Ok(report::indexed(name, built)?))
}
