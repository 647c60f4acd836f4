//! From links as they were listed to numbered nodes, and one edge for each way between two of them.
//! The result does not depend on the order of the list.

use std::collections::HashMap;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::lines::length;
use super::links::Links;
use crate::index::error::Result;
use crate::index::sites::{Numbering, OwnedId, SortedIds};
use crate::index::support::{Interrupt, memory, threads};

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Edge {
    pub ends: [u32; 2],
    /// The cost of leaving by way of this edge from each end; infinite if that is closed.
    pub costs: [f64; 2],
}

pub(super) struct Topology {
    /// Of the nodes; in a table of costs, of the origins and then of the destinations.
    pub ids: [Numbering; 2],
    pub nodes: usize,
    pub edges: Vec<Edge>,
    /// The distinct vertices, each edge's in turn, and where each edge's start.
    pub vertices: Vec<[f64; 3]>,
    pub path: Vec<u32>,
    pub starts: Vec<u32>,
    /// Whether some link was listed in both directions.
    pub has_twins: bool,
}

/// A link or a part of one, with its place in the list of vertices.
struct LinkPart {
    edge: Edge,
    path: Range<u32>,
    is_flipped: bool,
}

impl Topology {
    pub fn new(links: Links, interrupted: Interrupt) -> Result<Self> {
        let (vertices, mut path) = distinct(&links.vertices)?;
        threads::poll(interrupted)?;
        let range = |link: usize| {
            links.starts.get(link..link + 2).map_or(0..0, |at| at[0] as u32..at[1] as u32)
        };
        let measure = |path: &[u32], part: &Range<u32>| {
            let steps = path[indices(part)]
                .windows(2)
                .map(|pair| [pair[0], pair[1]].map(|at| &vertices[at as usize]));
            links.space.map_or(0.0, |space| steps.map(|[a, b]| length(space, a, b)).sum())
        };
        let ids = match links.is_table {
            true => {
                [number(links.ids.iter().step_by(2))?, number(links.ids.iter().skip(1).step_by(2))?]
            }
            false => [number(links.ids.iter())?, number([].iter())?],
        };
        let junctions = if links.ids.is_empty() {
            junctions(&path, &links.starts, vertices.len())?
        } else {
            vec![]
        };
        let nodes =
            ids[0].built().len() + ids[1].built().len() + junctions.iter().flatten().count();

        let mut pieces = memory::with_capacity(links.len())?;
        for (link, costs) in links.costs.iter().enumerate() {
            let whole = range(link);
            let mut add = |ends, part: Range<u32>| {
                let cost = |cost: f64| match cost {
                    _ if cost.is_nan() => measure(&path, &part),
                    _ if part == whole || cost == f64::INFINITY => cost,
                    // `max` turns the NaN of a line without length into 0.
                    _ => cost * (measure(&path, &part) / measure(&path, &whole)).max(0.0),
                };
                let edge = Edge { ends, costs: costs.map(cost) };
                memory::push(&mut pieces, LinkPart { edge, path: part, is_flipped: false })
            };
            if let Some([source, target]) = links.ids.get(2 * link..2 * link + 2) {
                let (of_targets, first) = if links.is_table {
                    (&ids[1], ids[0].built().len() as u32)
                } else {
                    (&ids[0], 0)
                };
                let ends = [
                    ids[0].number(source.get()),
                    of_targets.number(target.get()).map(|number| first + number),
                ];
                add(ends.map(|number| number.expect("every id has been numbered")), whole.clone())?;
                continue;
            }
            let mut cuts =
                whole.clone().filter_map(|at| Some((at, junctions[path[at as usize] as usize]?)));
            let mut last = cuts.next().expect("a line starts at a junction");
            for cut in cuts {
                add([last.1, cut.1], last.0..cut.0 + 1)?;
                last = cut;
            }
        }
        threads::poll(interrupted)?;
        if !links.ids.is_empty() && links.space.is_some() {
            orient(&pieces, &mut path, nodes)?;
        }
        drop(links);
        let mut topology = Self {
            ids,
            nodes,
            edges: vec![],
            vertices,
            path: vec![],
            starts: vec![0],
            has_twins: false,
        };
        topology.merge(pieces, &path)?;
        threads::poll(interrupted).map(|()| topology)
    }

    /// Makes one edge of the pieces that have the same ends and line, so that a point which joins a
    /// street that is listed once in each direction can go both ways.
    fn merge(&mut self, mut pieces: Vec<LinkPart>, path: &[u32]) -> Result<()> {
        let line = |piece: &LinkPart| {
            let (vertices, is_flipped) = (&path[indices(&piece.path)], piece.is_flipped);
            (0..vertices.len())
                .map(move |at| vertices[if is_flipped { vertices.len() - 1 - at } else { at }])
        };
        for piece in &mut pieces {
            let [source, target] = piece.edge.ends;
            if source > target || source == target && line(piece).gt(line(piece).rev()) {
                piece.edge.ends.reverse();
                piece.edge.costs.reverse();
                piece.is_flipped = true;
            }
        }
        let order = |a: &LinkPart, b: &LinkPart| {
            a.edge.ends.cmp(&b.edge.ends).then_with(|| line(a).cmp(line(b)))
        };
        pieces.sort_unstable_by(order);
        for same in pieces.chunk_by(|a, b| order(a, b).is_eq()) {
            self.has_twins |= same.iter().any(|piece| piece.is_flipped != same[0].is_flipped);
            let costs = [0, 1].map(|end| {
                same.iter().fold(f64::INFINITY, |least, piece| least.min(piece.edge.costs[end]))
            });
            if costs != [f64::INFINITY; 2] {
                memory::push(&mut self.edges, Edge { costs, ..same[0].edge })?;
                line(&same[0]).try_for_each(|vertex| memory::push(&mut self.path, vertex))?;
                memory::push(&mut self.starts, self.path.len() as u32)?;
            }
        }
        self.edges.shrink_to_fit();
        self.path.shrink_to_fit();
        self.starts.shrink_to_fit();
        Ok(())
    }
}

fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

fn number<'a>(ids: impl Iterator<Item = &'a OwnedId>) -> Result<Numbering> {
    let mut ids = memory::collect(ids.map(OwnedId::get))?;
    ids.sort_unstable();
    ids.dedup();
    Ok(Numbering::new(SortedIds::new(ids.into_iter())?))
}

/// The distinct ones of `vertices` in order, and the place of each among those.
fn distinct(vertices: &[[f64; 3]]) -> Result<(Vec<[f64; 3]>, Vec<u32>)> {
    let mut sorted = memory::collect(
        vertices
            .iter()
            .zip(0u32..vertices.len() as u32)
            .map(|(vertex, at)| (vertex.map(f64::to_bits), at)),
    )?;
    sorted.sort_unstable_by_key(|&(bits, _)| bits);
    let (mut distinct, mut places) = (vec![], memory::zeroed(vertices.len())?);
    for same in sorted.chunk_by(|a, b| a.0 == b.0) {
        same.iter().for_each(|&(_, at)| places[at as usize] = distinct.len() as u32);
        memory::push(&mut distinct, same[0].0.map(f64::from_bits))?;
    }
    distinct.shrink_to_fit();
    Ok((distinct, places))
}

/// A node's number for each vertex that ends a line or is shared.
fn junctions(path: &[u32], starts: &[usize], vertices: usize) -> Result<Vec<Option<u32>>> {
    let mut uses: Vec<u8> = memory::zeroed(vertices)?;
    let ends = starts.windows(2).flat_map(|line| [&path[line[0]], &path[line[1] - 1]]);
    path.iter()
        .chain(ends)
        .for_each(|&vertex| uses[vertex as usize] = uses[vertex as usize].saturating_add(1));
    let mut numbers = 0..;
    memory::collect(uses.iter().map(|&uses| if uses > 1 { numbers.next() } else { None }))
}

/// Turns round the lines that were drawn from target to source, as in OSMnx's undirected graphs. A node
/// lies where most of its lines have an end.
fn orient(pieces: &[LinkPart], path: &mut [u32], nodes: usize) -> Result<()> {
    let ends = |path: &[u32], piece: &LinkPart| {
        [piece.path.start, piece.path.end - 1].map(|at| path[at as usize])
    };
    let mut places = memory::collect(std::iter::repeat_n(None, nodes))?;
    let mut pairs =
        pieces.iter().flat_map(|piece| piece.edge.ends.into_iter().zip(ends(path, piece)));
    if pairs.all(|(node, vertex)| *places[node as usize].get_or_insert(vertex) == vertex) {
        return Ok(());
    }
    let mut votes = HashMap::<(u32, u32), usize>::new();
    for piece in pieces {
        votes.try_reserve(4)?;
        for vertex in ends(path, piece) {
            piece.edge.ends.iter().for_each(|&node| *votes.entry((node, vertex)).or_default() += 1);
        }
    }
    for piece in pieces {
        let ([source, target], [first, last]) = (piece.edge.ends, ends(path, piece));
        if votes[&(source, last)] + votes[&(target, first)]
            > votes[&(source, first)] + votes[&(target, last)]
        {
            path[indices(&piece.path)].reverse();
        }
    }
    Ok(())
}
