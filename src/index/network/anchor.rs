//! Where a site or a point joins a graph.

use super::graph::Joined;
use super::segments::Segment;
use crate::index::sites::Point;
use crate::index::tree::Tree;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Anchor {
    /// Nothing can be reached from it.
    #[default]
    Nowhere,
    Node(u32),
    /// At a `share` of the way along an edge, after a straight `step` that costs so many units.
    Edge {
        edge: u32,
        share: f64,
        step: f64,
    },
}

impl Anchor {
    /// The anchor of an embedded position. One of a single coordinate stands for a node.
    #[inline]
    pub(super) fn of(graph: &Joined, tree: &Tree, point: &Point) -> Self {
        let (Some((lines, segments)), 2) = (&graph.lines, tree.space.dimensions()) else {
            let is_node = (0.0..graph.facts.nodes as f64).contains(&point[0]);
            return if is_node { Self::Node(point[0] as u32) } else { Self::Nowhere };
        };
        let point = [point[0], point[1], point[2]];
        let rate = |edge: u32| {
            let [there, back] = graph.edges[edge as usize].costs;
            there.min(back) / lines.length(edge)
        };
        match segments
            .nearest(tree.level, lines, &point, |segment| (rate(segment.edge), segment.place))
        {
            Some(Segment { edge, place }) => {
                let (share, distance) = lines.project(edge, place, &point);
                Self::Edge { edge, share, step: whole(distance * rate(edge)) }
            }
            None => Self::Nowhere,
        }
    }

    /// The nodes that it leads to directly, if `outward`, or else that lead to it; each with the cost.
    #[inline(always)]
    pub(super) fn nodes(self, graph: &Joined, outward: bool) -> [(u32, f64); 2] {
        const NO_WAY: (u32, f64) = (0, f64::INFINITY);
        match self {
            Self::Nowhere => [NO_WAY; 2],
            Self::Node(node) => [(node, 0.0), NO_WAY],
            Self::Edge { edge, share, step } => {
                let [first, last] = graph.edges[edge as usize].ends;
                let way = |end: f64| if outward { [share, end] } else { [end, share] };
                [
                    (first, step + cost_along(graph, edge, way(0.0))),
                    (last, step + cost_along(graph, edge, way(1.0))),
                ]
            }
        }
    }
}

/// The cost from one share of the way along `edge` to another. Its parts add up to the whole.
#[inline(always)]
pub(super) fn cost_along(graph: &Joined, edge: u32, [from, to]: [f64; 2]) -> f64 {
    match graph.edges[edge as usize].costs[usize::from(to < from)] {
        _ if from == to => 0.0,
        f64::INFINITY => f64::INFINITY,
        cost => (whole(cost * to) - whole(cost * from)).abs(),
    }
}

/// `round`, which is a call on the oldest x86-64, for a number from 0.
#[inline(always)]
fn whole(units: f64) -> f64 {
    const NO_FRACTIONS: f64 = (1u64 << 52) as f64;
    if units < NO_FRACTIONS { units + NO_FRACTIONS - NO_FRACTIONS } else { units }
}
