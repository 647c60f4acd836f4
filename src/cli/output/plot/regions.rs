//! The diagram's regions in colour: their polygons, or pixels where those are past the budget.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use svg::Node;
use svg::node::element::Group;

use super::canvas::Outline;
use super::colours::{self, Owners};
use super::view::Viewport;
use crate::{Error, Id, Index, Region};

/// Each owner's outline, and the pairs of them that touch.
type Outlines<'a> = (Vec<(Id<'a>, Outline)>, Vec<(usize, usize)>);

/// `spacing` is about how far apart the sites are on the canvas.
pub fn draw<'a>(
    index: &'a Index,
    bbox: [f64; 4],
    view: &Viewport,
    spacing: f64,
) -> Result<(Group, Owners<'a>)> {
    let group = Group::new().set("fill-rule", "evenodd");
    let (mut group, (outlines, touching)) = match index.regions(Some(bbox), &|| false) {
        Err(Error::OverBudget { .. }) => {
            (group.set("shape-rendering", "crispEdges"), pixels(index, view)?)
        }
        regions => {
            let width = (spacing / 50.0).clamp(0.25, 1.2) as f32;
            (group.set("stroke", "white").set("stroke-width", width), polygons(&regions?, view))
        }
    };
    let (colours, mut owners) = (colours::assign(outlines.len(), touching), Owners::new());
    for ((id, outline), colour) in outlines.into_iter().zip(colours) {
        group.append(outline.filled(&colour.light()));
        owners.insert(id, colour);
    }
    Ok((group, owners))
}

fn polygons<'a>(regions: &[Region<'a>], view: &Viewport) -> Outlines<'a> {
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
            outline
                .ring(view.place_all(&Vec::from_iter(ring.coords().map(|&corner| corner.into()))));
            for corner in ring.coords().skip(1) {
                let others = meeting.entry([corner.x, corner.y].map(f64::to_bits)).or_default();
                touching.extend(others.iter().map(|&other| (other, number)));
                others.push(number);
            }
        }
        outlines.push((region.id, outline));
    }
    (outlines, touching)
}

/// Each unit square of the canvas goes to the LNN of its middle.
fn pixels<'a>(index: &'a Index, view: &Viewport) -> Result<Outlines<'a>> {
    let (panel, [[left, top], _]) = (view.panel, view.panel.corners());
    let [width, height] = [panel.x, panel.y].map(|scale| scale.length() as usize);
    let corner = |column: usize, row: usize| [left + column as f64, top + row as f64];
    let middles =
        (0..width * height).map(|pixel| corner(pixel % width, pixel / width)).flat_map(|[x, y]| {
            let x = panel.x.value(x + 0.5);
            [if view.is_sphere && x > 180.0 { x - 360.0 } else { x }, panel.y.value(y + 0.5)]
        });
    let (mut numbers, mut outlines, mut touching) = (BTreeMap::new(), vec![], vec![]);
    let number = |id| {
        *numbers.entry(id).or_insert_with(|| {
            outlines.push((id, Outline::default()));
            outlines.len() - 1
        })
    };
    let owners = Vec::from_iter(
        index.lnn_batch(&Vec::from_iter(middles))?.into_iter().flatten().map(number),
    );
    touching.extend(owners.iter().copied().zip(owners.iter().copied().skip(width)));
    for (row, line) in owners.chunks(width).enumerate() {
        let mut start = 0;
        for run in line.chunk_by(|a, b| a == b) {
            let end = start + run.len();
            let corners = [(start, row), (end, row), (end, row + 1), (start, row + 1)];
            outlines[run[0]].1.ring(corners.map(|(column, row)| corner(column, row)));
            touching.extend(line.get(end).map(|&next| (run[0], next)));
            start = end;
        }
    }
    Ok((outlines, touching))
}
