mod answers;
mod at;
mod extent;
mod points;
mod search;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};

use crate::Query;
use crate::cli::flags::distance;
use crate::cli::import::PointFlags;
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
  lnn query stations.csv --network city.osm.pbf --at 24.94,60.17
  lnn query city.db --points homes.csv -o answers.gpkg")]
#[command(group = ArgGroup::new("place").args(["at", "points"]).required(true))]
pub struct Arguments {
    /// The point: longitude and latitude, coordinates as the sites have them, or the id of a node or origin
    #[arg(long, value_name = "LON,LAT", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["points-coords", "points-node"])]
    at: Option<String>,
    /// A file of points, whose other columns are carried through; - is standard input
    #[arg(long, value_name = "FILE")]
    points: Option<PathBuf>,
    /// How many sites to give for each point, most likely first
    #[arg(short, default_value_t = 1)]
    k: usize,
    /// Only sites within this distance, in metres, a projected system's units or those of the cost
    #[arg(long, value_parser = distance, allow_negative_numbers = true)]
    radius: Option<f64>,
    /// Add each point's chance that a site within this distance is present
    #[arg(long, value_name = "RADIUS", value_parser = distance, allow_negative_numbers = true)]
    coverage: Option<f64>,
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
    let sources = arguments.dataset.source.paths();
    let Some(path) = &arguments.points else {
        let destination = arguments.output.destination(&sources)?;
        let chosen = Chosen::open(&arguments.dataset, Purpose::FewQueries)?;
        return at::run(
            &chosen,
            arguments.at.as_deref().unwrap_or_default(),
            (&query, arguments.coverage),
            &destination,
        );
    };
    if path == Path::new("-") && sources.contains(&path.as_path()) {
        bail!(Usage("the sites and the points cannot both come from standard input".into()));
    }
    let destination = arguments.output.destination(&[sources, vec![path]].concat())?;
    // First, since closing a file would drop SQLite's locks if it were the same database.
    let opened = Opened::new(path)?;
    let chosen = Chosen::open(&arguments.dataset, Purpose::ManyQueries)?;
    let flags = arguments.point_flags.options();
    let points = chosen.points(opened, &flags, destination.format() != Format::Csv)?;
    points::run(points, &chosen, (&query, arguments.coverage), &destination)
}
