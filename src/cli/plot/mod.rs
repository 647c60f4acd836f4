//! `lnn plot`: a picture of the diagram or of coverage. It is drawn as SVG, which `resvg` renders
//! where a PNG is wanted.

mod canvas;
mod colours;
mod coverage;
mod line;
mod map;
mod marks;

use std::fs;

use anyhow::{Context, Result, bail};
use resvg::{tiny_skia, usvg};

use super::args::Plot;
use super::input::same;
use super::report::{Progress, Usage, count};
use super::source::Chosen;
use super::{cells, site_columns, values};
use crate::Space;
use crate::dataset::{self, Coordinates, quote};
use crate::store::value::{self, OwnedId};

/// Pixels of a PNG for each unit of the SVG.
const PNG_SCALE: f32 = 2.0;

/// What there is to draw.
struct Scene<'a> {
    chosen: &'a Chosen,
    sites: Vec<Site>,
    bbox: Option<&'a [f64]>,
    /// The radius, in a plot of coverage.
    coverage: Option<f64>,
    title: String,
}

struct Site {
    id: OwnedId,
    /// In one dimension the second coordinate is 0.
    position: [f64; 2],
    p: f64,
    label: String,
}

pub fn run(arguments: &Plot) -> Result<()> {
    let path = &arguments.file;
    let is = |format| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(format));
    if !is("png") && !is("svg") {
        bail!(Usage(format!("expected -o to end in .png or .svg, found {}", path.display())));
    }
    let chosen = cells::open(&arguments.diagram, Some(path))?;
    anyhow::ensure!(!chosen.index.is_empty(), "there are no sites to plot");

    let subject = match (arguments.coverage, chosen.index.space()) {
        (Some(metres @ 1000.0..), Space::Sphere) => {
            format!("chance of a site within {} km", metres / 1000.0)
        }
        (Some(metres), Space::Sphere) => format!("chance of a site within {metres} m"),
        (Some(radius), _) => format!("chance of a site within {radius}"),
        (None, _) => "most likely nearest neighbour".to_owned(),
    };
    let partition = arguments
        .diagram
        .dataset
        .partition
        .as_ref()
        .map_or(String::new(), |value| format!(" ({value})"));
    let title = arguments.title.clone();
    let scene = Scene {
        chosen: &chosen,
        sites: read_sites(&chosen)?,
        bbox: arguments.diagram.bbox.as_ref().map(|bbox| bbox.0.as_slice()),
        coverage: arguments.coverage,
        title: title.unwrap_or_else(|| format!("{}{partition}: {subject}", chosen.definition.name)),
    };
    let svg = if chosen.index.space().dimensions() == 1 {
        line::draw(&scene)
    } else {
        map::draw(&scene)
    }?;
    let picture = if is("png") { render(&svg)? } else { svg.into_bytes() };
    fs::write(path, picture).with_context(|| format!("cannot write {}", path.display()))
}

impl Scene<'_> {
    /// The line under the title: how many sites are in view, and how to read the picture.
    fn subtitle(&self, in_view: usize, reading: &str) -> String {
        let all = count(self.sites.len(), "site");
        match in_view == self.sites.len() {
            true => format!("{all}. {reading}"),
            false => {
                format!("{} of {all} in view. {reading}", indicatif::HumanCount(in_view as u64))
            }
        }
    }
}

/// The sites, each labelled by the column `name` if there is one, else by its id.
fn read_sites(chosen: &Chosen) -> Result<Vec<Site>> {
    let coordinates = &chosen.definition.options.coordinates;
    let own = site_columns::SiteColumns::new(chosen)?.names;
    let label = own.iter().find(|name| same(name, "name")).unwrap_or(&chosen.definition.options.id);
    let columns: Vec<String> =
        [label].into_iter().chain(coordinates.columns()).map(|name| quote(name)).collect();
    let mut sites = Vec::new();
    site_columns::select(chosen, &columns, None, |id, row| {
        let number = |column| {
            if column < columns.len() {
                value::number(row.get_ref_unwrap(column))
            } else {
                Some(0.0)
            }
        };
        let position = match coordinates {
            Coordinates::Geometry { .. } => dataset::point_of_geometry(row.get_ref(1)?.as_blob()?)?,
            _ => number(1).zip(number(2)).map(Into::into),
        };
        if let Some((position, p)) = position.zip(chosen.index.probability(id)) {
            sites.push(Site {
                id: id.into(),
                position,
                p,
                label: values::text(row.get_ref(0)?).into_owned(),
            });
        }
        Ok(())
    })?;
    Ok(sites)
}

/// Renders with a font that is built in, so that the picture is the same on every machine.
fn render(svg: &str) -> Result<Vec<u8>> {
    let _progress = Progress::spinner("rendering");
    let mut fonts = usvg::fontdb::Database::new();
    fonts.load_font_data(dejavu::sans::regular().to_vec());
    let fonts = usvg::FontdbResolver::new(|| fonts);
    let resolvers = usvg::Resolvers { font: &fonts, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)?;
    let size = tree.size().to_int_size().scale_by(PNG_SCALE).context("the picture has no size")?;
    let mut pixels =
        tiny_skia::Pixmap::new(size.width(), size.height()).context("the picture is too large")?;
    resvg::render(
        &tree,
        tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE),
        &mut pixels.as_mut(),
    );
    Ok(pixels.encode_png()?)
}
