use anyhow::{Context, Result, ensure};
use clap::Args;
use geo::{Area, ChamberlainDuquetteArea, MapCoordsInPlace, MultiPolygon, Translate};
use rusqlite::types::ValueRef;

use crate::Space;
use crate::cli::flags::{Numbers, distance, numbers};
use crate::cli::output::bands::{LEVELS, METRES_PER_DEGREE, Raster};
use crate::cli::output::{Layout, OutputFlags, RowShape, RowWriter, Unit, plot};
use crate::cli::report::{Progress, Usage};
use crate::cli::source::{Chosen, Diagram};

/// Write the bands of coverage as polygons
#[derive(Args)]
#[command(after_help = "\
Examples:
  lnn coverage stations.csv --radius 400 -o bands.gpkg
  lnn coverage city.db --radius 400 --levels 0.5,0.9 --resolution 5 --format table")]
pub struct Arguments {
    /// A place is covered by the sites within this distance
    #[arg(long, value_parser = distance, allow_negative_numbers = true)]
    radius: f64,
    /// The chances at which one band ends and the next begins [default: 0.25,0.5,0.75,0.9,0.95,0.99,0.999]
    #[arg(long, value_name = "A,B", value_parser = levels)]
    levels: Option<Numbers>,
    /// The greatest side of the squares that the bands are made of [default: by the radius, or the network's size]
    #[arg(long, value_name = "LENGTH", value_parser = distance, allow_negative_numbers = true)]
    resolution: Option<f64>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    diagram: Diagram,
}

fn levels(text: &str) -> Result<Numbers, String> {
    let Numbers(levels) = numbers(text)?;
    let rise = levels.is_sorted_by(|a, b| a < b)
        && levels.iter().all(|&level| level > 0.0 && level <= 1.0);
    rise.then_some(Numbers(levels)).ok_or("expected rising chances above 0, up to 1".into())
}

pub fn run(arguments @ Arguments { output, diagram, radius, .. }: &Arguments) -> Result<()> {
    let destination = output.destination(&diagram.dataset.source.paths())?;
    let chosen = diagram.open()?;
    ensure!(chosen.reader.space.dimensions() == 2, "bands need sites with positions on a map");
    let is_sphere = chosen.space() == Space::Sphere;
    let [w, s, e, n] = bbox(&chosen, diagram.bbox(), *radius)?;
    let e = if e < w { e + 360.0 } else { e };
    // On the sphere, squares are widest on the side of the equator.
    let lengths = match is_sphere {
        true => [0f64.clamp(s, n).to_radians().cos() * METRES_PER_DEGREE, METRES_PER_DEGREE],
        false => [1.0; 2],
    };
    let longest = ((e - w) * lengths[0]).max((n - s) * lengths[1]);
    let resolution = arguments.resolution.unwrap_or(match chosen.graph {
        Some(_) => longest / 1000.0,
        None => (radius / 40.0 * (chosen.index().len() as f64 / 5000.0).clamp(1.0, 20.0))
            .min(longest / 100.0),
    });
    ensure!(
        longest / resolution < 1e12,
        Usage("the radius or --resolution is too small for the map".into())
    );

    let progress = Progress::spinner("computing coverage");
    let levels = arguments.levels.as_ref().map_or(&LEVELS[..], |levels| &levels.0);
    let mut bands = vec![MultiPolygon::empty(); levels.len() + 1];
    // Polygons end at the antimeridian.
    let cut = if is_sphere { 180f64.clamp(w, e) } else { e };
    for (w, e, shift) in [(w, cut, 0.0), (cut, e, -360.0)].into_iter().filter(|(w, e, _)| w < e) {
        let size = [(e - w) * lengths[0], (n - s) * lengths[1]]
            .map(|side| (side / resolution).ceil().max(1.0) as i64);
        let raster =
            Raster { index: chosen.index(), radius: *radius, levels, bbox: [w, s, e, n], size };
        for (all, own) in bands.iter_mut().zip(raster.bands()?) {
            all.0.extend(own.translate(shift, 0.0));
        }
    }
    drop(progress);

    let (area, length) =
        if is_sphere { (Unit::SquareMetres, Unit::Metres) } else { (Unit::Rounded, Unit::Rounded) };
    let columns =
        [("low", Unit::Exact), ("high", Unit::Exact), ("area", area), ("resolution", length)];
    let layout = Layout::new(
        destination.format_for_shapes(),
        columns.map(|(name, unit)| (name.into(), unit)),
    );
    let mut output = RowWriter::new(&destination, &layout, Some(chosen.crs()))?;
    let limits = [&[0.0], levels, &[1.0]].concat();
    for (mut band, limits) in
        bands.into_iter().zip(limits.windows(2)).filter(|(band, _)| !band.0.is_empty())
    {
        // geo's sphere has the equator's radius.
        let scale = (METRES_PER_DEGREE / 6_378_137f64.to_radians()).powi(2);
        let area = if is_sphere {
            scale * band.chamberlain_duquette_unsigned_area()
        } else {
            band.unsigned_area()
        };
        band.map_coords_in_place(|corner| chosen.crs().kind().user_point(corner.into()).into());
        output.row(
            RowShape::Other(&band.into()),
            [limits[0], limits[1], area, resolution].map(ValueRef::Real),
        )?;
    }
    output.finish()
}

/// The box that was given, else that of the streets, else one that holds all that is covered.
fn bbox(chosen: &Chosen, given: Option<&[f64]>, radius: f64) -> Result<[f64; 4]> {
    let [w, s, e, n] = match (given, &chosen.graph) {
        (None, Some(graph)) => {
            return plot::around_streets(graph, None).context("there are no links");
        }
        _ => plot::bbox(chosen, chosen.index(), given)?,
    };
    if given.is_some() || chosen.space() != Space::Sphere {
        let margin = if given.is_some() { 0.0 } else { radius };
        return Ok([w - margin, s - margin, e + margin, n + margin]);
    }
    let (margin, edge) = (radius / METRES_PER_DEGREE, chosen.crs().kind().greatest_latitude());
    let [s, n] = [(s - margin).max(s.min(-edge)), (n + margin).min(n.max(edge))];
    let margin = margin / n.max(-s).to_radians().cos();
    let wrap = |lon: f64| (lon + 180.0).rem_euclid(360.0) - 180.0;
    Ok(match if e < w { e + 360.0 } else { e } - w + 2.0 * margin {
        360.0.. => [-180.0, s, 180.0, n],
        _ => [wrap(w - margin), s, wrap(e + margin), n],
    })
}
