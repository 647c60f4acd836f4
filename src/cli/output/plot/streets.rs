//! The diagram and the coverage on a network, as coloured lines.

use anyhow::Result;
use foldhash::HashMap;
use svg::Node;
use svg::node::element::Group;

use super::canvas::Outline;
use super::colours::{self, Owners};
use super::coverage;
use super::view::Viewport;
use crate::cli::output::bands;
use crate::index::{Graph, Index, Space};

pub struct Streets<'a> {
    index: &'a Index,
    view: &'a Viewport,
    bbox: [f64; 4],
    /// All that are in view.
    outline: Outline,
    width: f64,
}

/// The box around the streets, or the part of it that is in `sites`.
pub fn around_streets(graph: &Graph, sites: Option<[f64; 4]>) -> Option<[f64; 4]> {
    graph.lines().next()?;
    let [[w, e], [s, n]] =
        [0, 1].map(|axis| super::canvas::extent(graph.lines().flatten().map(|at| at[axis])));
    let all = match graph.space() {
        Some(Space::Sphere) => [w.max(-180.0), s.max(-90.0), e.min(180.0), n.min(90.0)],
        _ => [w, s, e, n],
    };
    Some(match sites {
        // Across the antimeridian.
        Some(sites) if sites[2] < sites[0] => sites,
        Some([w, s, e, n]) => {
            let both = [w.max(all[0]), s.max(all[1]), e.min(all[2]), n.min(all[3])];
            if both[0] < both[2] && both[1] < both[3] { both } else { all }
        }
        None => all,
    })
}

impl<'a> Streets<'a> {
    pub fn new(index: &'a Index, graph: &Graph, view: &'a Viewport, bbox: [f64; 4]) -> Self {
        let (mut outline, mut length) = (Outline::default(), 0.0);
        for line in graph.lines().filter(|line| line.iter().any(|&at| view.holds(at))) {
            let line: Vec<_> = line.into_iter().map(|at| view.place(at)).collect();
            length += line
                .windows(2)
                .map(|ends| (ends[0][0] - ends[1][0]).hypot(ends[0][1] - ends[1][1]))
                .sum::<f64>();
            outline.line(line);
        }
        // The lines cover about an eighth of the panel.
        let width = (view.panel.x.length() * view.panel.y.length() / length / 8.0).clamp(0.5, 3.0);
        Self { index, view, bbox, outline, width }
    }

    /// Each site's stretches, in a colour that those which they touch do not have.
    pub fn diagram(self) -> Result<(Group, Owners<'a>)> {
        let stretches = self.index.stretches(Some(self.bbox), &|| false)?;
        let (mut outlines, mut touching) = (Vec::new(), Vec::new());
        // Stretches that end within a few units of each other are seen to touch.
        let mut meeting: HashMap<[i64; 2], Vec<usize>> = HashMap::default();
        for (number, own) in stretches.iter().enumerate() {
            let mut outline = Outline::default();
            for line in &own.geometry {
                let places = || line.coords().map(|&at| self.view.place(at.into()));
                outline.line(places());
                for end in places().take(1).chain(places().next_back()) {
                    let others = meeting.entry(end.map(|at| (at / 4.0) as i64)).or_default();
                    if others.last() != Some(&number) {
                        touching.extend(others.iter().map(|&other| (other, number)));
                        others.push(number);
                    }
                }
            }
            outlines.push(outline);
        }
        let colours = colours::assign(stretches.len(), touching);
        let owners = stretches.iter().map(|own| own.id).zip(colours.clone()).collect();
        Ok((
            self.draw(outlines.into_iter().zip(colours.iter().map(|colour| colour.bright()))),
            owners,
        ))
    }

    /// The exact coverage at the middle of each unit of the canvas, in bands.
    pub fn coverage(self, radius: f64) -> Result<Group> {
        let mut outlines = vec![Outline::default(); coverage::BANDS];
        self.index.coverage_along(
            radius,
            (self.bbox, self.view.unit()),
            |chance| bands::band(&bands::LEVELS, chance),
            |class, line| {
                outlines[class].line(line.into_iter().map(|at| self.view.place(at)));
            },
        )?;
        Ok(self.draw(outlines.into_iter().zip((0..).map(coverage::colour))))
    }

    fn draw(self, lines: impl Iterator<Item = (Outline, String)>) -> Group {
        let mut group = Group::new().set("stroke-linecap", "round");
        group.append(self.outline.stroked(&coverage::colour(0), self.width));
        lines.for_each(|(outline, colour)| group.append(outline.stroked(&colour, self.width)));
        group
    }
}
