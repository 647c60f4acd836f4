mod answers;
mod points;

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};

use self::answers::Answers;
use crate::cli::flags::{Numbers, distance, numbers};
use crate::cli::import::{PointFlags, Points};
use crate::cli::input::Opened;
use crate::cli::output::{Format, Output, Printing};
use crate::cli::report::{self, Usage};
use crate::cli::source::{Chosen, Purpose, Selection};
use crate::{Index, Neighbour, Query, Space};

/// Find the most likely nearest sites of one point, or of a file of points
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn query stations.csv --at -73.99,40.73 -k 3
  lnn query city.db --name by_plug --in CCS --at 2.35,48.85 --radius 2000
  lnn query city.db --points homes.csv > answers.csv")]
#[command(group = ArgGroup::new("place").args(["at", "points"]).required(true))]
pub struct Arguments {
    /// The point's coordinates, longitude first
    #[arg(long, value_name = "LON,LAT", allow_hyphen_values = true, value_parser = numbers)]
    at: Option<Numbers>,
    /// A file of points, whose other columns are carried through; - is standard input
    #[arg(long, value_name = "FILE")]
    points: Option<PathBuf>,
    /// How many sites to give for each point, most likely first
    #[arg(short, default_value_t = 1)]
    k: usize,
    /// Only sites within this distance, in metres for longitude and latitude
    #[arg(long, value_parser = distance, allow_negative_numbers = true)]
    radius: Option<f64>,
    #[command(flatten)]
    output: Printing,
    #[command(flatten)]
    dataset: Selection,
    #[command(flatten)]
    point_flags: PointFlags,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let radius = arguments.radius.unwrap_or(f64::INFINITY);
    let query = Query { k: arguments.k, radius, ..Query::default() };
    if let Some(path) = &arguments.points {
        if path == Path::new("-") && arguments.dataset.source.path == *path {
            bail!(Usage("the sites and the points cannot both come from standard input".into()));
        }
        // First, since closing a file would drop SQLite's locks if it were the same database.
        let opened = Opened::new(path)?;
        let chosen = Chosen::open(&arguments.dataset, Purpose::ManyQueries)?;
        let (own, format) = (&chosen.definition.options.coordinates, arguments.output.format());
        let usual = if chosen.index.space() == Space::Sphere {
            crate::crs::Crs::WGS84
        } else {
            crate::crs::Crs::NONE
        };
        let (flags, crs) =
            (&arguments.point_flags, chosen.definition.options.crs.clone().unwrap_or(usual));
        let points = Points::open(opened, flags, own, &crs, format != Format::Csv)?;
        return points::run(points, &chosen, &query, format);
    }
    let chosen = Chosen::open(&arguments.dataset, Purpose::FewQueries)?;
    let point = arguments.at.as_ref().map_or(&[][..], |at| &at.0);
    one_point(&chosen, point, &query, arguments.output.format())
}

fn one_point(chosen: &Chosen, point: &[f64], query: &Query, format: Format) -> Result<()> {
    let found: Vec<Neighbour> = chosen
        .index
        .search(point, query)
        .map_err(|error| Usage(format!("--at: {error}")))?
        .collect();
    if seems_swapped(&chosen.index, point) {
        let order = if chosen.index.space() == Space::Sphere { "longitude" } else { "x" };
        let (a, b) = (point[0], point[1]);
        report::note(format_args!(
            "warning: {a},{b} is far from the sites, but {b},{a} is among them; {order} comes first"
        ));
    }
    let (mut answers, layout) = Answers::new(chosen, Vec::new(), format)?;
    answers.fetch(&layout, found.iter())?;
    let mut output = Output::new(&layout, io::stdout().lock());
    if !found.is_empty() {
        answers.write(&mut output, &layout, &[], &found)?;
    }
    Ok(output.finish()?)
}

/// Whether a point lies outside the sites' box, widened by a tenth, and its mirror image inside.
fn seems_swapped(index: &Index, point: &[f64]) -> bool {
    let (&[a, b], Some(bounds)) = (point, index.bounds()) else { return false };
    let margin = bounds.iter().map(|(lo, hi)| (hi - lo) / 10.0).fold(0.0, f64::max);
    let holds = |point: [f64; 2]| {
        bounds.iter().zip(point).all(|((lo, hi), x)| (lo - margin..=hi + margin).contains(&x))
    };
    !holds([a, b]) && holds([b, a])
}
