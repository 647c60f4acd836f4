//! The map of coverage, in bands that tell 90% from 99%.

use anyhow::Result;
use svg::Node;
use svg::node::element::Group;

use super::canvas::{FAINT_INK, Outline, rectangle, text};
use super::view::Viewport;
use crate::Index;
use crate::cli::output::bands::{LEVELS, Raster};

/// With that of no chance at all.
pub const BANDS: usize = LEVELS.len() + 2;
/// The side of a pixel on the canvas.
const PIXEL: f64 = 0.5;

/// Grey for none, and then from red to blue. Neighbours differ in hue, so the highest stay apart.
const COLOURS: [&str; BANDS] = [
    "#d3d7dc", "#a50026", "#e34a33", "#fc9a4f", "#f5d34f", "#a8dba0", "#4fc0c0", "#3f86c9",
    "#2c3e91",
];

pub fn colour(band: usize) -> String {
    COLOURS[band].to_owned()
}

/// Each pixel has the exact coverage at its middle. One with none is left clear.
pub fn heat_map(index: &Index, radius: f64, view: &Viewport) -> Result<Group> {
    let (panel, ([w, e], [s, n])) = (view.panel, (view.panel.x.data, view.panel.y.data));
    let size = [panel.x, panel.y].map(|scale| (scale.length() / PIXEL) as i64);
    let bands = Raster { index, radius, levels: &LEVELS, bbox: [w, s, e, n], size }.bands()?;
    let mut group = Group::new().set("shape-rendering", "crispEdges").set("fill-rule", "evenodd");
    for (areas, band) in bands.iter().zip(1..) {
        let mut outline = Outline::default();
        for ring in
            areas.iter().flat_map(|area| [area.exterior()].into_iter().chain(area.interiors()))
        {
            outline.ring(ring.coords().map(|&corner| panel.place(corner.into())));
        }
        group.append(outline.filled(&colour(band)));
    }
    Ok(group)
}

/// `none` is the colour of no chance at all.
pub fn legend([x, y]: [f64; 2], none: &str) -> Group {
    const SIDE: f64 = 20.0;
    let top_of = |band: usize| y + 16.0 + SIDE * (BANDS - 1 - band) as f64;
    let label = |y: f64, words: &str| text([x + SIDE + 6.0, y + 4.0], words).set("fill", FAINT_INK);
    let mut group = Group::new().add(text([x, y], "coverage")).add(label(top_of(0), "0%"));
    for (top, band) in LEVELS.iter().chain([&1.0]).zip(1..) {
        group.append(rectangle([x, top_of(band)], [SIDE, SIDE]).set("fill", colour(band)));
        group.append(label(top_of(band), &format!("{}%", (1000.0 * top).round() / 10.0)));
    }
    let square =
        rectangle([x, top_of(0) + 14.0], [SIDE, SIDE]).set("fill", none).set("stroke", colour(0));
    group.add(square).add(label(top_of(0) + 14.0 + SIDE / 2.0, "none"))
}
