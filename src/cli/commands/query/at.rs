//! `lnn query --at`.

use anyhow::{Context, Result};

use super::answers::Answers;
use super::extent::Extent;
use crate::cli::flags::numbers;
use crate::cli::import::node_point;
use crate::cli::output::{Destination, RowShape, RowWriter, site_columns};
use crate::cli::report::{self, Usage};
use crate::cli::source::Chosen;
use crate::crs::{Crs, Reprojection, fits_globe};
use crate::index::{Neighbour, Query};

pub fn run(
    chosen: &Chosen,
    typed: &str,
    (query, coverage): (&Query, Option<f64>),
    destination: &Destination,
) -> Result<()> {
    let point = match chosen.nodes() {
        Some(graph) => vec![node_point(graph, typed.trim().into()).context("--at")?],
        None => {
            locate(chosen, &numbers(typed).map_err(|error| Usage(format!("--at: {error}")))?.0)?
        }
    };
    if chosen.nodes().is_some() && point[0] < 0.0 {
        report::note(format_args!("warning: the table of costs has no origin {}", typed.trim()));
    }
    let found: Vec<Neighbour> = chosen.index().search(&point, query)?.collect();

    let (mut answers, layout) =
        Answers::new(chosen, Vec::new(), coverage.is_some(), destination.format());
    let coverage = coverage.map(|radius| chosen.index().coverage(radius, &point)).transpose()?;
    let mut fields = Vec::new();
    answers.add_coverage(&mut fields, &layout, coverage);
    let ids: Vec<_> = found.iter().map(|neighbour| neighbour.id).collect();
    let positions = site_columns::positions(chosen, &layout, Some(&ids))?;
    answers.fetch(&layout, found.iter())?;
    let mut output = RowWriter::new(destination, &layout, chosen.map_crs())?;
    for answer in found.iter().zip(1..) {
        let shape = positions.get(&(0, answer.0.id.into())).copied().into();
        answers.write(&mut output, &layout, (&fields, shape), 0, answer)?;
    }
    if found.is_empty() && coverage.is_some() {
        answers.write_none(&mut output, &layout, (&fields, RowShape::None))?;
    }
    output.finish()
}

/// The point that the index should be asked about.
fn locate(chosen: &Chosen, typed: &[f64]) -> Result<Vec<f64>> {
    let mut point = typed.to_vec();
    chosen.crs().kind().to_index(&mut point);
    chosen.reader.space.check(&point).map_err(|error| Usage(format!("--at: {error}")))?;
    let (&[a, b, ..], Some(extent)) = (typed, Extent::of(&chosen.partitions.indexes)) else {
        return Ok(point);
    };
    let (read, _) = read(chosen.crs(), &extent, [a, b])?;
    if let Ok((swapped, is_lon_lat)) = self::read(chosen.crs(), &extent, [b, a])
        && extent.prefers(swapped, read)
    {
        let first = if is_lon_lat { "longitude" } else { "x" };
        report::note(format_args!(
            "warning: {a},{b} is far from the sites, but {b},{a} is among them; {first} comes first"
        ));
    }
    point[..2].copy_from_slice(&read);
    Ok(point)
}

/// Two numbers in the sites' system, or as longitude and latitude if that puts them nearer the sites;
/// and whether they were taken for those.
fn read(crs: &Crs, extent: &Extent, typed: [f64; 2]) -> Result<([f64; 2], bool)> {
    let own = crs.kind().index_point(typed);
    if crs.is_geographic() || !fits_globe(typed) || extent.gap(own) == 0.0 {
        return Ok((own, crs.is_geographic()));
    }
    let reprojection = Reprojection::new(&Crs::WGS84, crs)
        .context("--at looks like a longitude and a latitude; give it in the sites' system")?;
    let moved =
        reprojection.and_then(|to| to.apply(typed).ok()).map(|moved| crs.kind().index_point(moved));
    Ok(match moved {
        Some(moved) if extent.gap(moved) < extent.gap(own) => (moved, true),
        _ => (own, false),
    })
}
