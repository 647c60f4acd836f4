use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use rusqlite::{Transaction, TransactionBehavior};

use crate::cli::import::{LinkFlags, TravelFiles};
use crate::cli::report::{self, Progress};
use crate::cli::{database, flags::DatasetOptions};
use crate::store::lookup::table_names;

/// Index a table that a database already has
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn create city.db stations
  lnn create city.db chargers --name by_plug --p 'uptime / 100.0' --partition plug
  lnn create city.db stations --name on_foot --network city.osm.pbf
  lnn create docks.gpkg docks --geometry geom --p availability")]
pub struct Arguments {
    /// The database, which may be a GeoPackage or SpatiaLite file
    db: PathBuf,
    /// The table of sites
    table: String,
    /// The dataset's name [default: the table's]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    options: DatasetOptions,
    #[command(flatten)]
    links: LinkFlags,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let connection = database::open(&arguments.db)?;
    let mut options = arguments.options.given();
    options.extend(arguments.name.iter().map(|name| ("name", name.clone())));
    let tables = table_names(&connection, "main")?;
    let mut travel = TravelFiles::read(&arguments.options, &arguments.links, &tables, None)?;
    let begin = || Transaction::new_unchecked(&connection, TransactionBehavior::Immediate);
    let transaction = (!travel.is_empty()).then(begin).transpose()?;
    let request = travel.write(&connection, &arguments.table, options)?;
    let progress = Progress::spinner("indexing");
    let built = connection.create(&arguments.table, &request, true, &|stage| progress.stage(stage));
    let built = built.map_err(|error| travel.locate(&error).unwrap_or(error.into()))?;
    transaction.map(Transaction::commit).transpose()?;
    drop(progress);
    Ok(report::indexed(arguments.name.as_ref().unwrap_or(&arguments.table), &built)?)
}
