//! `lnn cells`: the diagram with the sites' own columns, as GeoJSON or as rows.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result, bail};
use rusqlite::types::ValueRef;

use super::args::{Cells, Diagram};
use super::output::{Format, Layout, Output, Unit, add_site_columns};
use super::report::{Progress, Usage};
use super::site_columns::{SiteColumns, value_of};
use super::source::{Chosen, Purpose};
use crate::{Index, Region, Space};

pub fn run(arguments: &Cells) -> Result<()> {
    let chosen = open(&arguments.diagram, arguments.file.as_deref())?;
    // Created last, so that a failure spares an older file.
    let sink = || -> Result<Box<dyn Write>> {
        let Some(path) = &arguments.file else { return Ok(Box::new(io::stdout().lock())) };
        Ok(Box::new(
            File::create(path).with_context(|| format!("cannot write {}", path.display()))?,
        ))
    };
    let bbox = arguments.diagram.bbox.as_ref().map(|numbers| numbers.0.as_slice());
    if chosen.index.space().dimensions() == 1 {
        let in_file = arguments.file.as_ref().map(|_| Format::Csv);
        let format =
            arguments.output.format.or(in_file).unwrap_or_else(|| arguments.output.format());
        return write_intervals(&chosen, bbox, format, sink);
    }
    let regions = regions(&chosen.index, bbox.and_then(|bbox| bbox.try_into().ok()))?;
    write_regions(&chosen, &regions, arguments.output.format.unwrap_or(Format::Json), sink()?)
}

/// Opens the sites of a diagram, and checks the flags against them.
pub fn open(diagram: &Diagram, destination: Option<&std::path::Path>) -> Result<Chosen> {
    let destination = destination.and_then(|path| path.canonicalize().ok());
    if destination.is_some() && destination == diagram.dataset.source.path.canonicalize().ok() {
        bail!(Usage("-o would overwrite the source".into()));
    }
    let chosen = Chosen::open(&diagram.dataset, Purpose::FewQueries)?;
    let space = chosen.index.space();
    let expected = match (space.dimensions(), diagram.bbox.as_ref().map(|bbox| bbox.0.as_slice())) {
        (dimensions @ 3.., _) => {
            bail!("a diagram needs 1 or 2 dimensions, but the sites have {dimensions}")
        }
        (_, None) => return Ok(chosen),
        (1, Some([lo, hi])) if lo < hi => return Ok(chosen),
        (1, _) => "LO,HI, with LO below HI",
        // On the sphere, a box whose west is the greater crosses the antimeridian.
        (_, Some([w, s, e, n])) if s < n && (w < e || w > e && space == Space::Sphere) => {
            let corners = space.check(&[*w, *s]).and(space.check(&[*e, *n]));
            corners.map_err(|error| Usage(format!("--bbox: {error}")))?;
            return Ok(chosen);
        }
        _ => "WEST,SOUTH,EAST,NORTH, with WEST below EAST and SOUTH below NORTH",
    };
    bail!(Usage(format!("expected --bbox to be {expected}")))
}

pub fn regions(index: &Index, bbox: Option<[f64; 4]>) -> Result<Vec<Region<'_>>> {
    let _progress = Progress::spinner("computing the diagram");
    Ok(index.regions(bbox, &|| false)?)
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
    let mut sink = BufWriter::new(sink);
    sink.write_all(br#"{"type":"FeatureCollection","features":["#)?;
    for (position, region) in regions.iter().enumerate() {
        let mut feature = Vec::from(if position == 0 { "\n" } else { ",\n" });
        feature.extend(br#"{"type":"Feature","properties":{"#);
        properties(&mut feature, region);
        feature.extend(br#"},"geometry":"#);
        serde_json::to_writer(&mut feature, &geojson::Geometry::from(&region.geometry))?;
        feature.push(b'}');
        sink.write_all(&feature)?;
    }
    sink.write_all(b"\n]}\n")?;
    Ok(sink.flush()?)
}
