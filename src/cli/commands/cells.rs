use anyhow::Result;
use clap::Args;
use geo::Geometry;
use rusqlite::types::ValueRef;

use crate::cli::output::site_columns::{SiteColumns, value_of};
use crate::cli::output::{
    Destination, Format, Layout, OutputFlags, RowShape, RowWriter, Unit, add_site_columns,
};
use crate::cli::report::Progress;
use crate::cli::source::{Chosen, Diagram};
use crate::{Id, Space};

/// Write the most likely Voronoi diagram: polygons, stretches of street, or intervals in one dimension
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
    let destination = output.destination(&diagram.dataset.source.paths())?;
    let chosen = diagram.open()?;
    match chosen.space().dimensions() {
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
    let mut output = RowWriter::new(destination, &layout, None)?;
    while let Some(cell) = intervals.next_interval(&|| false)?.filter(|cell| cell.lo < to) {
        if cell.hi > from {
            output.row_with(RowShape::None, |out| {
                layout.field(out, 0, value_of(cell.id));
                layout.field(out, 1, ValueRef::Real(cell.lo.max(from)));
                layout.field(out, 2, ValueRef::Real(cell.hi.min(to)));
                sites.append(out, &layout, 0, cell.id);
            })?;
        }
    }
    output.finish()
}

/// A table or CSV lists the areas or lengths without their shapes.
fn write_regions(chosen: &Chosen, bbox: Option<[f64; 4]>, destination: &Destination) -> Result<()> {
    let progress = Progress::spinner("computing the diagram");
    let (kind, index) = (chosen.crs().kind(), chosen.index());
    let (cells, size, on_sphere): (Vec<(Id, f64, Geometry)>, _, _) = if chosen.graph.is_some() {
        let all = kind.stretches(index, bbox, &|| false)?.into_iter();
        (all.map(|own| (own.id, own.length, own.geometry.into())).collect(), "length", Unit::Metres)
    } else {
        let all = kind.regions(index, bbox, &|| false)?.into_iter();
        (
            all.map(|own| (own.id, own.area, own.geometry.into())).collect(),
            "area",
            Unit::SquareMetres,
        )
    };
    drop(progress);
    let format = destination.format_for_shapes();
    let unit = if chosen.space() == Space::Sphere { on_sphere } else { Unit::Rounded };
    let (layout, sites) = layout(chosen, &[("id", Unit::Exact), (size, unit)], format)?;
    let mut output = RowWriter::new(destination, &layout, Some(chosen.crs()))?;
    for (id, size, geometry) in cells {
        output.row_with(RowShape::Other(&geometry), |out| {
            layout.field(out, 0, value_of(id));
            layout.field(out, 1, ValueRef::Real(size));
            sites.append(out, &layout, 0, id);
        })?;
    }
    output.finish()
}
