//! The picture of a plane or of part of the sphere, which is drawn in the equirectangular
//! projection, true to scale at the middle latitude.

use anyhow::{Context, Result};
use foldhash::HashMap;
use svg::Node;
use svg::node::element::Group;

use super::canvas::{Axis, BOTTOM, Canvas, Outline, TOP};
use super::colours::{self, Owners};
use super::scene::Scene;
use super::streets::{self, Streets};
use super::view::View;
use super::{coverage, marks};
use crate::cli::report::Progress;
use crate::crs::Crs;
use crate::{Region, Space};

const LEGEND_WIDTH: f64 = 130.0;
/// The titles need this much.
const LEAST_WIDTH: f64 = 860.0;

pub fn draw(scene: &Scene) -> Result<String> {
    let (index, crs) = (scene.chosen.index(), scene.chosen.crs());
    let bbox = scene.bbox.map(TryInto::try_into).transpose()?;
    let (graph, is_placed) =
        (scene.chosen.graph.as_ref(), bbox.is_some() || scene.chosen.nodes().is_none());
    let found = is_placed.then(|| crs.kind().index_bbox(index, bbox)).transpose()?.flatten();
    let bbox = match graph {
        Some(graph) if bbox.is_none() => {
            streets::default_bbox(graph, found).context("there are no links to plot")?
        }
        _ => found.context("there are no sites to plot")?,
    };
    let view = View::new(bbox, scene.chosen.space() == Space::Sphere);
    let (panel, streets) = (view.panel, graph.map(|graph| Streets::new(index, graph, &view, bbox)));
    let sites = scene.sites.iter().filter(|site| view.holds(site.position));
    let sites = sites.map(|site| (view.place(site.position), site));
    let marks = marks::Marks::new(sites.collect(), panel);

    let reading = match scene.coverage {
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
    let classes = [legend[0], legend[1] + marks::LEGEND_HEIGHT];
    let (mut content, owners) = match (scene.coverage, streets) {
        (Some(radius), Some(streets)) => {
            let _progress = Progress::spinner("computing coverage");
            canvas.add(coverage::legend(classes, streets::colour_of_class));
            (streets.coverage(radius)?, None)
        }
        (Some(radius), None) => {
            canvas.add(coverage::legend(classes, coverage::colour));
            (coverage::heat_map(index, radius, panel, |point| view.wrapped(point))?, None)
        }
        (None, Some(streets)) => {
            let _progress = Progress::spinner("computing the diagram");
            streets.diagram().map(|(content, owners)| (content, Some(owners)))?
        }
        (None, None) => {
            let _progress = Progress::spinner("computing the diagram");
            let (content, owners) =
                regions(&index.regions(Some(bbox), &|| false)?, &view, marks.spacing());
            (content, Some(owners))
        }
    };
    content.append(marks.draw(owners.as_ref()));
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

fn regions<'a>(regions: &[Region<'a>], view: &View, spacing: f64) -> (Group, Owners<'a>) {
    let (mut outlines, mut touching) = (Vec::new(), Vec::new());
    // Neighbours share their corners to the last bit.
    let mut meeting: HashMap<[u64; 2], Vec<usize>> = HashMap::default();
    for (number, region) in regions.iter().enumerate() {
        let mut outline = Outline::default();
        for ring in region
            .geometry
            .iter()
            .flat_map(|part| [part.exterior()].into_iter().chain(part.interiors()))
        {
            // A ring moves as a whole to its side of the antimeridian.
            let middle = ring.coords().map(|corner| corner.x).sum::<f64>() / ring.0.len() as f64;
            let shift = view.unwrapped(middle) - middle;
            outline
                .ring(ring.coords().map(|corner| view.panel.place([corner.x + shift, corner.y])));
            for corner in ring.coords().skip(1) {
                let others = meeting.entry([corner.x, corner.y].map(f64::to_bits)).or_default();
                touching.extend(others.iter().map(|&other| (other, number)));
                others.push(number);
            }
        }
        outlines.push(outline);
    }

    let width = (spacing / 50.0).clamp(0.25, 1.2) as f32;
    let mut group =
        Group::new().set("fill-rule", "evenodd").set("stroke", "white").set("stroke-width", width);
    let colours = colours::assign(regions.len(), touching);
    for (outline, colour) in outlines.into_iter().zip(&colours) {
        group.append(outline.filled(&colour.light()));
    }
    (Group::new().add(group), regions.iter().map(|region| region.id).zip(colours).collect())
}
