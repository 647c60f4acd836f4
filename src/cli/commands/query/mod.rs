mod answers;
mod at;
mod extent;
mod points;
mod search;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};

use crate::Query;
use crate::cli::flags::{Numbers, distance, numbers};
use crate::cli::import::{PointFlags, Points};
use crate::cli::input::Opened;
use crate::cli::output::{Format, OutputFlags};
use crate::cli::report::Usage;
use crate::cli::source::{Chosen, Purpose, Selection};

/// Find the most likely nearest sites of one point, or of a file of points
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn query stations.csv --at -73.99,40.73 -k 3
  lnn query city.db --name by_plug --in CCS --at 2.35,48.85 --radius 2000
  lnn query city.db --points homes.csv -o answers.gpkg")]
#[command(group = ArgGroup::new("place").args(["at", "points"]).required(true))]
pub struct Arguments {
    /// The point: longitude and latitude, or coordinates as the sites have them
    #[arg(long, value_name = "LON,LAT", allow_hyphen_values = true, value_parser = numbers)]
    at: Option<Numbers>,
    /// A file of points, whose other columns are carried through; - is standard input
    #[arg(long, value_name = "FILE")]
    points: Option<PathBuf>,
    /// How many sites to give for each point, most likely first
    #[arg(short, default_value_t = 1)]
    k: usize,
    /// Only sites within this distance, in metres or a projected system's units
    #[arg(long, value_parser = distance, allow_negative_numbers = true)]
    radius: Option<f64>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    dataset: Selection,
    #[command(flatten)]
    point_flags: PointFlags,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let radius = arguments.radius.unwrap_or(f64::INFINITY);
    let query = Query { k: arguments.k, radius, ..Query::default() };
    let source = arguments.dataset.source.path.as_path();
    let Some(path) = &arguments.points else {
        let destination = arguments.output.destination(&[source])?;
        let chosen = Chosen::open(&arguments.dataset, Purpose::FewQueries)?;
        return at::run(
            &chosen,
            arguments.at.as_ref().map_or(&[], |at| &at.0),
            &query,
            &destination,
        );
    };
    if path == Path::new("-") && source == path {
        bail!(Usage("the sites and the points cannot both come from standard input".into()));
    }
    let destination = arguments.output.destination(&[source, path])?;
    // First, since closing a file would drop SQLite's locks if it were the same database.
    let opened = Opened::new(path)?;
    let chosen = Chosen::open(&arguments.dataset, Purpose::ManyQueries)?;
    let (own, finds_numbers) =
        (&chosen.reader.options.coordinates, destination.format() != Format::Csv);
    let points = Points::open(opened, &arguments.point_flags, own, chosen.crs(), finds_numbers)?;
    points::run(points, &chosen, &query, &destination)
}
