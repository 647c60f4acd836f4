//! Sites on a map: a dot whose area grows with the probability, and a label where there is room.

use std::collections::BTreeMap;

use svg::Node;
use svg::node::element::Group;

use super::canvas::{FAINT_INK, Outline, Panel, text};
use super::colours::{Colour, Owners};
use super::scene::DrawnSite;

pub const LEGEND_HEIGHT: f64 = 140.0;
/// More sites than this go unlabelled.
const MOST_LABELS: usize = 150;
/// The colour of a dot that has no region to match.
const PLAIN: &str = "#40464e";
const LABEL_SIZE: f64 = 9.5;

pub struct Marks<'a> {
    /// Each site in view with its place on the canvas, the likeliest first.
    sites: Vec<([f64; 2], &'a DrawnSite)>,
    panel: Panel,
}

impl<'a> Marks<'a> {
    pub fn new(mut sites: Vec<([f64; 2], &'a DrawnSite)>, panel: Panel) -> Self {
        sites.sort_by(|a, b| b.1.p.total_cmp(&a.1.p));
        Self { sites, panel }
    }

    pub fn len(&self) -> usize {
        self.sites.len()
    }

    /// How far apart the sites would be if they were spread evenly.
    pub fn spacing(&self) -> f64 {
        (self.panel.x.length() * self.panel.y.length() / self.len().max(1) as f64).sqrt()
    }

    fn radius(&self, p: f64) -> f64 {
        let largest = (self.spacing() / 9.0).clamp(0.8, 6.0);
        largest * if p > 0.0 { p.max(0.04).sqrt() } else { 0.6 }
    }

    /// Dots for the sites that can be present, and rings for those that cannot.
    fn dots(&self, sites: impl Iterator<Item = ([f64; 2], f64, Option<Colour>)>) -> Group {
        let (mut dots, mut rings) = (BTreeMap::<_, Outline>::new(), Outline::default());
        for (place, p, colour) in sites {
            if p > 0.0 { dots.entry(colour).or_default() } else { &mut rings }
                .circle(place, self.radius(p));
        }
        let rings = rings.stroked(FAINT_INK, self.radius(1.0) / 5.0).set("fill", "white");
        dots.into_iter().fold(Group::new().add(rings), |group, (colour, dots)| {
            group.add(dots.filled(&colour.map_or(PLAIN.to_owned(), Colour::dark)))
        })
    }

    /// Over regions, a site that owns one has its colour. Over a heat map many would hide it,
    /// so they fade.
    pub fn draw(&self, owners: Option<&Owners>) -> Group {
        let colour = |site: &DrawnSite| owners?.get(&site.id.get()).copied();
        let dots = self.dots(self.sites.iter().map(|&(place, site)| (place, site.p, colour(site))));
        match owners {
            None => dots.set("opacity", (600.0 / self.len() as f32).clamp(0.1, 0.9)),
            Some(_) if self.len() > MOST_LABELS => dots,
            Some(_) => dots.add(self.labels()),
        }
    }

    /// Each label takes the first free side of its dot.
    fn labels(&self) -> Group {
        let around = |&([x, y], site): &([f64; 2], &DrawnSite)| {
            let r = self.radius(site.p);
            [x - r, y - r, x + r, y + r]
        };
        let mut taken: Vec<[f64; 4]> = self.sites.iter().map(around).collect();
        let [[left, top], [right, bottom]] = self.panel.corners();
        let mut group = Group::new().set("font-size", LABEL_SIZE).set("text-anchor", "middle");
        for &([x, y], site) in &self.sites {
            let (half_width, half_height) =
                (0.29 * LABEL_SIZE * site.label.chars().count() as f64, LABEL_SIZE / 2.0);
            let gap = self.radius(site.p) + 2.0;
            let (across, up) = (gap + half_width, gap + half_height);
            let centres = [[x, y - up], [x, y + up], [x + across, y], [x - across, y]];
            let boxes = centres
                .map(|[x, y]| [x - half_width, y - half_height, x + half_width, y + half_height]);
            let is_free = |a: &[f64; 4]| {
                let inside = a[0] > left && a[1] > top && a[2] < right && a[3] < bottom;
                inside
                    && taken
                        .iter()
                        .all(|b| a[2] < b[0] || b[2] < a[0] || a[3] < b[1] || b[3] < a[1])
            };
            if let Some(free) = boxes.into_iter().find(is_free) {
                group.append(text([free[0] + half_width, free[3] - 1.5], &site.label));
                taken.push(free);
            }
        }
        group
    }

    pub fn legend(&self, [x, y]: [f64; 2]) -> Group {
        let rows = || {
            [1.0, 0.5, 0.1, 0.0].into_iter().zip(1..).map(|(p, row)| (p, y + 22.0 * f64::from(row)))
        };
        let mut group = self.dots(rows().map(|(p, y)| ([x + 8.0, y - 4.0], p, None)));
        group.append(text([x, y], "probability"));
        for (p, y) in rows() {
            group.append(text([x + 24.0, y], &p.to_string()).set("fill", FAINT_INK));
        }
        group
    }
}

/// A disc for each new site, with its rank. Later units at one place are hidden under the first.
pub fn new_sites<'a>(sites: impl DoubleEndedIterator<Item = ([f64; 2], &'a str)>) -> Group {
    let mut group = Group::new().set("font-size", 9).set("text-anchor", "middle");
    for ([x, y], rank) in sites.rev() {
        let mut disc = Outline::default();
        disc.circle([x, y], 4.0 + 1.5 * rank.len() as f64);
        group.append(disc.stroked("white", 1.2).set("fill", "#111111"));
        group.append(text([x, y + 3.2], rank).set("fill", "white"));
    }
    group
}
