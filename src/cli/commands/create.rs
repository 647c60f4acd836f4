use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::cli::report::{self, Progress};
use crate::cli::{database, flags::DatasetOptions};
use crate::store::request::Request;

/// Index a table that a database already has
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn create city.db stations
  lnn create city.db chargers --name by_plug --p 'uptime / 100.0' --partition plug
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
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let connection = database::open(&arguments.db)?;
    let mut options = arguments.options.given();
    options.extend(arguments.name.iter().map(|name| ("name", name.clone())));
    let progress = Progress::spinner("indexing");
    let built = connection
        .create(&arguments.table, &Request::new(options)?, true, &|stage| progress.stage(stage))?;
    drop(progress);
    Ok(report::indexed(arguments.name.as_ref().unwrap_or(&arguments.table), &built)?)
}
