//! The picture of a plane or of part of the sphere, which is drawn in the equirectangular
//! projection, true to scale at the middle latitude.

use anyhow::{Context, Result};
use svg::node::element::Group;

use super::background::Background;
use super::canvas::{Axis, BOTTOM, Canvas, TOP};
use super::scene::Scene;
use super::streets::{self, Streets};
use super::view::Viewport;
use super::{coverage, marks, regions};
use crate::cli::{report::Progress, source::Chosen};
use crate::crs::Crs;
use crate::{Index, Space};

const LEGEND_WIDTH: f64 = 130.0;
/// The titles need this much.
const LEAST_WIDTH: f64 = 860.0;

/// The box that was given, in the index's coordinates, or else the one around the sites and their streets.
pub fn bbox(chosen: &Chosen, index: &Index, given: Option<&[f64]>) -> Result<[f64; 4]> {
    let given = given.map(TryInto::try_into).transpose()?;
    let is_placed = given.is_some() || chosen.nodes().is_none();
    let found =
        is_placed.then(|| chosen.crs().kind().index_bbox(index, given)).transpose()?.flatten();
    match &chosen.graph {
        Some(graph) if given.is_none() => {
            streets::around_streets(graph, found).context("there are no links to draw")
        }
        _ => found.context("there are no sites to draw"),
    }
}

pub fn draw(scene: &Scene, background: Option<Background>) -> Result<String> {
    let (index, crs, graph) = (&scene.index, scene.chosen.crs(), scene.chosen.graph.as_ref());
    let bbox = bbox(scene.chosen, index, scene.bbox)?;
    let view = Viewport::new(bbox, scene.chosen.space() == Space::Sphere);
    let (panel, streets) = (view.panel, graph.map(|graph| Streets::new(index, graph, &view, bbox)));
    let sites = scene.sites.iter().filter(|site| view.holds(site.position));
    let sites = sites.map(|site| (view.place(site.position), site));
    let marks = marks::Marks::new(sites.collect(), panel);

    let reading = match scene.coverage {
        Some(_) if scene.sites.iter().any(|site| site.is_new) => {
            "The new ones are numbered by their gain. The colour is the chance of a present site."
        }
        Some(_) => "The colour is the chance that at least one site that near is present.",
        None if streets.is_some() => {
            "Each street has the colour of its most likely nearest site, or is grey if it has none."
        }
        None => "Each region has the colour of its most likely nearest site. Grey sites have none.",
    };
    let [[_, top], [right, bottom]] = panel.corners();
    let size = [(right + LEGEND_WIDTH).max(LEAST_WIDTH), bottom.max(TOP + 380.0) + BOTTOM];
    let mut canvas = Canvas::new(size, &scene.title, &scene.subtitle(marks.len(), reading));
    let legend = [right + 22.0, top + 10.0];
    let bands = [legend[0], legend[1] + marks::LEGEND_HEIGHT];
    let progress = Progress::spinner("computing the map");
    let (map, owners) = match (scene.coverage, streets) {
        (Some(radius), Some(streets)) => {
            canvas.add(coverage::legend(bands, &coverage::colour(0)));
            (streets.coverage(radius)?, None)
        }
        (Some(radius), None) => {
            canvas.add(coverage::legend(bands, "none"));
            (coverage::heat_map(index, radius, &view)?, None)
        }
        (None, Some(streets)) => streets.diagram().map(|(map, owners)| (map, Some(owners)))?,
        (None, None) => {
            let (map, owners) = regions::draw(index, bbox, &view, marks.spacing())?;
            (map, Some(owners))
        }
    };
    drop(progress);
    let content = match background.map(|layer| layer.draw(crs, &view)).transpose()? {
        Some([under, over]) => Group::new().add(under).add(map).add(over),
        None => Group::new().add(map),
    };
    let new = scene.sites.iter().filter(|site| site.is_new);
    let new = marks::new_sites(new.map(|site| (view.place(site.position), &*site.label)));
    let content = content.add(marks.draw(owners.as_ref())).add(new).add(view.scale_bar());
    canvas.add(marks.legend(legend));

    let [x, y] = match scene.chosen.reader.options.coordinates.columns() {
        [x, y] => [x.as_str(), y],
        _ => ["x", "y"],
    };
    let x = if *crs == Crs::NONE { x.to_owned() } else { format!("{x} ({})", crs.name()) };
    let axes = match view.is_sphere {
        true => [Axis::Longitude, Axis::Latitude],
        false => [Axis::Named(&x), Axis::Named(y)],
    };
    canvas.add_panel(panel, content, axes);
    Ok(canvas.finish())
}
