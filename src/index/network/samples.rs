//! What a picture needs of a network: where its nodes are, and the coverage along its lines.

use super::anchor::Anchor;
use super::graph::Graph;
use super::routes::RouteBuffers;
use super::travel::Travel;
use crate::index::error::Result;
use crate::index::odds;
use crate::index::tree::{NONE, Tree};

impl Graph {
    /// The position of each node, by the coordinate that stands for it.
    pub(crate) fn node_positions(&self) -> Vec<Option<[f64; 2]>> {
        let mut positions = vec![None; self.node_count()];
        for (edge, line) in self.0.edges.iter().zip(self.lines()) {
            positions[edge.ends[0] as usize] = line.first().copied();
            positions[edge.ends[1] as usize] = line.last().copied();
        }
        positions
    }
}

/// Cuts the lines within `bbox` into pieces of at most `step`, and gives `take` each run of pieces whose
/// middles have one `class` of coverage.
pub(crate) fn coverage_along(
    (travel, tree): (&Travel, &Tree),
    radius: f64,
    (bbox, step): ([f64; 4], f64),
    class: impl Fn(f64) -> usize,
    mut take: impl FnMut(usize, Vec<[f64; 2]>),
) -> Result<()> {
    let Some((lines, _)) = &travel.graph.0.lines else { return Ok(()) };
    let (travel, mut scratch) = (travel.with_lists(tree, &|| false)?, RouteBuffers::default());
    for edge in (0..travel.graph.0.edges.len() as u32).filter(|&edge| lines.length(edge) > 0.0) {
        for [from, to] in lines.within(edge, Some(bbox)) {
            let pieces = ((to - from) * lines.length(edge) / step).ceil().clamp(1.0, 1e5);
            let share = |place: f64| from + (to - from) * place / pieces;
            let sample = |piece: usize| {
                let anchor = Anchor::Edge { edge, share: share(piece as f64 + 0.5), step: 0.0 };
                let mut sites =
                    travel.routes(tree, anchor, travel.limit(radius), NONE, &mut scratch)?;
                odds::coverage(&mut sites).map(&class)
            };
            let classes: Vec<usize> = (0..pieces as usize).map(sample).collect::<Result<_>>()?;
            let mut start = 0;
            for run in classes.chunk_by(|a, b| a == b) {
                take(
                    run[0],
                    lines.part(edge, [start, start + run.len()].map(|at| share(at as f64))),
                );
                start += run.len();
            }
        }
    }
    Ok(())
}
