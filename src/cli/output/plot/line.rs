//! The picture of one dimension: each site's likeliness as a curve over the cells, whose owners
//! make the upper envelope, and under them the sites with their probabilities.

use std::collections::BTreeMap;

use anyhow::Result;
use svg::Node;
use svg::node::element::Group;

use super::canvas::{Axis, BOTTOM, Canvas, LEFT, Outline, Panel, TOP, extent};
use super::colours::{self, Owners};
use super::scene::{DrawnSite, Scene};
use crate::{Batch, Id, Index, Query};

const WIDTH: f64 = 1000.0;
const CURVES_HEIGHT: f64 = 330.0;
const SITES_HEIGHT: f64 = 100.0;
const GAP: f64 = 22.0;
/// For the sites that own no cell in view.
const GREY: &str = "#7d8590";
const SAMPLES: usize = 4000;
/// The curves are followed down to this rank.
const DEPTH: usize = 12;

pub fn draw(scene: &Scene) -> Result<String> {
    let index = &scene.index;
    let window = match scene.bbox {
        Some(&[lo, hi]) => [lo, hi],
        _ => extent(scene.sites.iter().map(|site| site.position[0])),
    };
    let panel = |greatest: f64, top, height| {
        Panel::new([window, [0.0, 1.05 * greatest]], top, [WIDTH, height])
    };
    let sites = scene.sites.iter().filter(|site| panel(1.0, TOP, 1.0).x.holds(site.position[0]));
    let sites: Vec<&DrawnSite> = sites.collect();
    let greatest =
        sites.iter().map(|site| site.p).reduce(f64::max).filter(|&p| p > 0.0).unwrap_or(1.0);
    let lower = panel(greatest, TOP + CURVES_HEIGHT + GAP, SITES_HEIGHT);
    let middles: Vec<f64> = (0..SAMPLES)
        .map(|sample| lower.x.value(edge(sample) + WIDTH / SAMPLES as f64 / 2.0))
        .collect();

    let (upper, (content, owners), quantity, reading) = if let Some(radius) = scene.coverage {
        let upper = panel(1.0, TOP, CURVES_HEIGHT);
        let reading = "The curve is the chance that at least one site that near is present.";
        (upper, (coverage(index, radius, &middles, upper)?, Owners::new()), "coverage", reading)
    } else {
        let batch = index.search_batch(&middles, &Query::top(DEPTH))?;
        let peak = (0..SAMPLES).filter_map(|sample| Some(batch.rows(sample).first()?.likeliness));
        let upper = panel(peak.reduce(f64::max).unwrap_or(1.0), TOP, CURVES_HEIGHT);
        let reading = "Each curve is one site's likeliness. Where it is the highest, the cell has its colour.";
        (upper, curves(&batch, upper), "likeliness", reading)
    };

    let size = [LEFT + WIDTH + 36.0, lower.corners()[1][1] + BOTTOM];
    let mut canvas = Canvas::new(size, &scene.title, &scene.subtitle(sites.len(), reading));
    canvas.add_panel(upper, content, [Axis::Unlabelled, Axis::Named(quantity)]);
    let name = &scene.chosen.reader.options.coordinates.columns()[0];
    canvas.add_panel(
        lower,
        stems(&sites, &owners, lower),
        [Axis::Named(name), Axis::Named("probability")],
    );
    Ok(canvas.finish())
}

/// Where a sample begins on the canvas.
fn edge(sample: usize) -> f64 {
    LEFT + WIDTH * sample as f64 / SAMPLES as f64
}

/// The corners of a step function through consecutive samples, rising from 0 and back to it.
fn steps(samples: &[(usize, f64)], panel: Panel) -> Vec<[f64; 2]> {
    let place = |sample, value| [edge(sample), panel.y.place(value)];
    let mut corners = vec![place(samples[0].0, 0.0)];
    for run in samples.chunk_by(|a, b| a.1 == b.1) {
        let (first, value) = run[0];
        corners.extend([place(first, value), place(first + run.len(), value)]);
    }
    corners.push(place(samples[0].0 + samples.len(), 0.0));
    corners
}

fn curves<'a>(batch: &Batch<'a>, panel: Panel) -> (Group, Owners<'a>) {
    let mut curves: BTreeMap<Id, Vec<(usize, f64)>> = BTreeMap::new();
    let (mut owners, mut envelope) = (BTreeMap::new(), Vec::new());
    for sample in 0..SAMPLES {
        for site in batch.rows(sample) {
            curves.entry(site.id).or_default().push((sample, site.likeliness));
        }
        if let Some(best) = batch.rows(sample).first() {
            let next = owners.len();
            envelope.push((*owners.entry(best.id).or_insert(next), (sample, best.likeliness)));
        }
    }
    let colours =
        colours::assign(owners.len(), envelope.windows(2).map(|pair| (pair[0].0, pair[1].0)));

    let mut group = Group::new();
    for cell in envelope.chunk_by(|a, b| a.0 == b.0) {
        let mut outline = Outline::default();
        outline.ring(steps(&cell.iter().map(|&(_, sample)| sample).collect::<Vec<_>>(), panel));
        group.append(outline.filled(&colours[cell[0].0].light()));
    }
    // Where curves are too many to tell apart, they would only hide the cells.
    let width = (60.0 / owners.len() as f64).min(1.4);
    for (id, samples) in curves.iter().filter(|_| width > 0.15) {
        let mut outline = Outline::default();
        samples.chunk_by(|a, b| a.0 + 1 == b.0).for_each(|run| outline.line(steps(run, panel)));
        group.append(match owners.get(id) {
            Some(&owner) => outline.stroked(&colours[owner].dark(), width),
            None => outline.stroked(GREY, width / 2.0),
        });
    }
    (group, owners.into_iter().map(|(id, owner)| (id, colours[owner])).collect())
}

fn coverage(index: &Index, radius: f64, middles: &[f64], panel: Panel) -> Result<Group> {
    let chances =
        middles.iter().enumerate().map(|(sample, &x)| Ok((sample, index.coverage(radius, &[x])?)));
    let mut outline = Outline::default();
    outline.ring(steps(&chances.collect::<Result<Vec<_>>>()?, panel));
    Ok(Group::new().add(outline.stroked("#225ea8", 0.8).set("fill", "#b5d4ec")))
}

fn stems(sites: &[&DrawnSite], owners: &Owners, panel: Panel) -> Group {
    let present = sites.iter().filter(|site| site.p > 0.0).count();
    let radius = (400.0 / present as f64).clamp(0.6, 3.0);
    let mut outlines = BTreeMap::<_, Outline>::new();
    for site in sites {
        let [foot, head] = [0.0, site.p].map(|p| panel.place([site.position[0], p]));
        let outline = outlines.entry(owners.get(&site.id.get())).or_default();
        outline.line([foot, head]);
        outline.circle(head, if site.p > 0.0 { radius } else { radius / 2.0 });
    }
    outlines.into_iter().fold(Group::new(), |group, (owner, outline)| {
        let colour = owner.map_or(GREY.to_owned(), |colour| colour.dark());
        group.add(outline.stroked(&colour, radius / 3.0).set("fill", colour))
    })
}
