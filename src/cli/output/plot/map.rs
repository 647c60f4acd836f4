//! The picture of a plane or of part of the sphere, which is drawn in the equirectangular
//! projection, true to scale at the middle latitude.

use anyhow::{Context, Result};
use foldhash::HashMap;
use svg::Node;
use svg::node::element::Group;

use super::canvas::{Axis, BOTTOM, Canvas, Outline, Panel, TOP};
use super::colours::{self, Owners};
use super::scene::{Scene, Site};
use super::{coverage, marks};
use crate::cli::report::Progress;
use crate::crs::Crs;
use crate::{Region, Space};

const LARGEST: [f64; 2] = [900.0, 820.0];
/// A thinner panel is stretched to this.
const SMALLEST: f64 = 240.0;
const LEGEND_WIDTH: f64 = 130.0;
/// The titles need this much.
const LEAST_WIDTH: f64 = 860.0;

pub fn draw(scene: &Scene) -> Result<String> {
    let (index, crs) = (scene.chosen.index(), scene.chosen.crs());
    let bbox = scene.bbox.map(TryInto::try_into).transpose()?;
    let bbox = crs.kind().index_bbox(index, bbox)?.context("there are no sites to plot")?;
    let view = View::new(bbox, index.space() == Space::Sphere);
    let panel = view.panel;
    let in_view = |site: &&Site| {
        panel.x.holds(view.unwrapped(site.position[0])) && panel.y.holds(site.position[1])
    };
    let sites = scene.sites.iter().filter(in_view).map(|site| (view.place(site.position), site));
    let marks = marks::Marks::new(sites.collect(), panel);

    let reading = match scene.coverage {
        Some(_) => "The colour is the chance that at least one site that near is present.",
        None => "Each region has the colour of its most likely nearest site. Grey sites have none.",
    };
    let [[_, top], [right, bottom]] = panel.corners();
    let size = [(right + LEGEND_WIDTH).max(LEAST_WIDTH), bottom.max(TOP + 380.0) + BOTTOM];
    let mut canvas = Canvas::new(size, &scene.title, &scene.subtitle(marks.len(), reading));
    let legend = [right + 22.0, top + 10.0];
    let (mut content, owners) = match scene.coverage {
        Some(radius) => {
            canvas.add(coverage::legend([legend[0], legend[1] + marks::LEGEND_HEIGHT]));
            (coverage::heat_map(index, radius, panel, |point| view.wrapped(point))?, None)
        }
        None => {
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

/// What is in view. Across the antimeridian, its longitudes run on past 180.
struct View {
    panel: Panel,
    is_sphere: bool,
}

impl View {
    fn new([w, s, e, n]: [f64; 4], is_sphere: bool) -> Self {
        let span = |[lo, hi]: [f64; 2]| hi - lo;
        let [x, y] = [[w, if e < w { e + 360.0 } else { e }], [s, n]];
        let squeeze = if is_sphere && span(x) < 180.0 {
            ((y[0] + y[1]) / 2.0).to_radians().cos()
        } else {
            1.0
        };
        let natural = [span(x) * squeeze, span(y)];
        let scale = (LARGEST[0] / natural[0]).min(LARGEST[1] / natural[1]);
        let size = natural.map(|side| (side * scale).max(SMALLEST).round());
        Self { panel: Panel::new([x, y], TOP, size), is_sphere }
    }

    /// The longitude of the same meridian that is nearest the middle of the view.
    fn unwrapped(&self, x: f64) -> f64 {
        let [west, east] = self.panel.x.data;
        let turns = (((west + east) / 2.0 - x) / 360.0).round();
        if self.is_sphere && !self.panel.x.holds(x) { x + 360.0 * turns } else { x }
    }

    /// A point of the view as a point that the index takes.
    fn wrapped(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        match self.is_sphere {
            true if x.abs() > 180.0 => {
                [(x + 180.0).rem_euclid(360.0) - 180.0, y.clamp(-90.0, 90.0)]
            }
            true => [x, y.clamp(-90.0, 90.0)],
            false => [x, y],
        }
    }

    fn place(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        self.panel.place([self.unwrapped(x), y])
    }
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
