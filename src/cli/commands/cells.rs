use anyhow::Result;
use clap::Args;
use rusqlite::types::ValueRef;

use crate::Space;
use crate::cli::output::site_columns::{SiteColumns, value_of};
use crate::cli::output::{
    Destination, Format, Layout, OutputFlags, Shape, Unit, Writer, add_site_columns,
};
use crate::cli::report::Progress;
use crate::cli::source::{Chosen, Diagram};

/// Write the most likely Voronoi diagram: polygons, or intervals in one dimension
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn cells stations.csv -o cells.gpkg
  lnn cells city.db --bbox 4.88,52.36,4.92,52.38 --format table")]
pub struct Arguments {
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    diagram: Diagram,
}

pub fn run(Arguments { output, diagram }: &Arguments) -> Result<()> {
    let destination = output.destination(&[&diagram.dataset.source.path])?;
    let chosen = diagram.open()?;
    match chosen.reader.space.dimensions() {
        1 => write_intervals(&chosen, diagram.bbox(), &destination),
        _ => {
            write_regions(&chosen, diagram.bbox().map(TryInto::try_into).transpose()?, &destination)
        }
    }
}

fn layout(
    chosen: &Chosen,
    results: &[(&str, Unit)],
    format: Format,
) -> Result<(Layout, SiteColumns)> {
    let (mut sites, mut columns) = (SiteColumns::new(chosen), Vec::new());
    add_site_columns(&mut columns, results, &sites.names);
    let layout = Layout::new(format, columns);
    sites.fetch_all(chosen, &layout)?;
    Ok((layout, sites))
}

fn write_intervals(
    chosen: &Chosen,
    window: Option<&[f64]>,
    destination: &Destination,
) -> Result<()> {
    let (from, to) =
        window.map_or((f64::NEG_INFINITY, f64::INFINITY), |window| (window[0], window[1]));
    let (layout, sites) =
        layout(chosen, &["id", "lo", "hi"].map(|name| (name, Unit::Exact)), destination.format())?;
    let mut intervals = chosen.index().intervals(&|| false)?;
    let mut output = Writer::new(destination, &layout, None)?;
    while let Some(cell) = intervals.next_interval(&|| false)?.filter(|cell| cell.lo < to) {
        if cell.hi > from {
            output.row_with(Shape::None, |out| {
                layout.field(out, 0, value_of(cell.id));
                layout.field(out, 1, ValueRef::Real(cell.lo.max(from)));
                layout.field(out, 2, ValueRef::Real(cell.hi.min(to)));
                sites.append(out, &layout, 0, cell.id);
            })?;
        }
    }
    output.finish()
}

/// JSON is GeoJSON. A table or CSV lists the areas without their outlines.
fn write_regions(chosen: &Chosen, bbox: Option<[f64; 4]>, destination: &Destination) -> Result<()> {
    let progress = Progress::spinner("computing the diagram");
    let regions = chosen.crs().kind().regions(chosen.index(), bbox, &|| false)?;
    drop(progress);
    let format =
        destination.asked.filter(|&format| format != Format::Json).unwrap_or(Format::Geojson);
    let unit =
        if chosen.reader.space == Space::Sphere { Unit::SquareMetres } else { Unit::Rounded };
    let (layout, sites) = layout(chosen, &[("id", Unit::Exact), ("area", unit)], format)?;
    let mut output = Writer::new(destination, &layout, Some(chosen.crs()))?;
    for region in regions {
        output.row_with(Shape::Other(&region.geometry.into()), |out| {
            layout.field(out, 0, value_of(region.id));
            layout.field(out, 1, ValueRef::Real(region.area));
            sites.append(out, &layout, 0, region.id);
        })?;
    }
    output.finish()
}
