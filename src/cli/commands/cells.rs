use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use rusqlite::types::ValueRef;

use crate::cli::output::site_columns::{SiteColumns, value_of};
use crate::cli::output::{Format, Layout, Output, Printing, Unit, add_site_columns, geojson};
use crate::cli::source::{Chosen, Diagram};
use crate::{Region, Space};

/// Write the most likely Voronoi diagram: GeoJSON, or intervals in one dimension
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn cells stations.csv -o cells.geojson
  lnn cells city.db --bbox 4.88,52.36,4.92,52.38 --format table")]
pub struct Arguments {
    /// The file to write [default: standard output]
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    output: Printing,
    #[command(flatten)]
    diagram: Diagram,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let chosen = arguments.diagram.open(arguments.file.as_deref())?;
    // Created last, so that a failure spares an older file.
    let sink = || -> Result<Box<dyn Write>> {
        let Some(path) = &arguments.file else { return Ok(Box::new(io::stdout().lock())) };
        Ok(Box::new(
            File::create(path).with_context(|| format!("cannot write {}", path.display()))?,
        ))
    };
    let bbox = arguments.diagram.bbox();
    if chosen.index.space().dimensions() == 1 {
        let in_file = arguments.file.as_ref().map(|_| Format::Csv);
        let format =
            arguments.output.format.or(in_file).unwrap_or_else(|| arguments.output.format());
        return write_intervals(&chosen, bbox, format, sink);
    }
    let regions = chosen.regions(bbox.and_then(|bbox| bbox.try_into().ok()))?;
    write_regions(&chosen, &regions, arguments.output.format.unwrap_or(Format::Json), sink()?)
}

fn layout(
    chosen: &Chosen,
    results: &[(&str, Unit)],
    format: Format,
) -> Result<(Layout, SiteColumns)> {
    let (mut sites, mut columns) = (SiteColumns::new(chosen)?, Vec::new());
    add_site_columns(&mut columns, results, &sites.names);
    let layout = Layout::new(format, columns);
    sites.fetch_all(chosen, &layout)?;
    Ok((layout, sites))
}

fn write_intervals(
    chosen: &Chosen,
    window: Option<&[f64]>,
    format: Format,
    sink: impl FnOnce() -> Result<Box<dyn Write>>,
) -> Result<()> {
    let (from, to) =
        window.map_or((f64::NEG_INFINITY, f64::INFINITY), |window| (window[0], window[1]));
    let (layout, sites) =
        layout(chosen, &["id", "lo", "hi"].map(|name| (name, Unit::Exact)), format)?;
    let mut intervals = chosen.index.intervals(&|| false)?;
    let mut output = Output::new(&layout, sink()?);
    while let Some(cell) = intervals.next_interval(&|| false)?.filter(|cell| cell.lo < to) {
        if cell.hi > from {
            output.row_with(|out| {
                layout.field(out, 0, value_of(cell.id));
                layout.field(out, 1, ValueRef::Real(cell.lo.max(from)));
                layout.field(out, 2, ValueRef::Real(cell.hi.min(to)));
                sites.append(out, &layout, cell.id);
            })?;
        }
    }
    Ok(output.finish()?)
}

/// JSON is GeoJSON. The other formats list the areas without their outlines.
fn write_regions(
    chosen: &Chosen,
    regions: &[Region],
    format: Format,
    sink: impl Write,
) -> Result<()> {
    let unit =
        if chosen.index.space() == Space::Sphere { Unit::SquareMetres } else { Unit::Rounded };
    let (layout, sites) = layout(chosen, &[("id", Unit::Exact), ("area", unit)], format)?;
    let properties = |out: &mut Vec<u8>, region: &Region| {
        layout.field(out, 0, value_of(region.id));
        layout.field(out, 1, ValueRef::Real(region.area));
        sites.append(out, &layout, region.id);
    };
    if format != Format::Json {
        let mut output = Output::new(&layout, sink);
        regions.iter().try_for_each(|region| output.row_with(|out| properties(out, region)))?;
        return Ok(output.finish()?);
    }
    let features = regions.iter().map(|region| (region, &region.geometry));
    geojson::write(sink, features, properties)
}
