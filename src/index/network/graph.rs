//! Nodes and the edges between them. It holds no sites, so partitions share it.
//!
//! Costs are rounded once to whole *units*, and kept as doubles. Their sums are then exact, so paths of
//! equal cost tie in whatever order they are added up.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::Xxh3;

use super::lines::Lines;
use super::links::Links;
use super::segments::{Segment, SegmentTree};
use super::topology::{Edge, Topology};
use crate::index::error::{Error, Result, ensure_intact};
use crate::index::sites::{Id, Numbering, SortedIds, Space};
use crate::index::support::{Interrupt, codec, memory, threads};

/// Who travels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// From the point to the site, as a rider goes.
    #[default]
    ToSite,
    /// From the site to the point, as an ambulance does.
    FromSite,
}

/// Links, joined and indexed. Cloning takes constant time.
#[derive(Clone)]
pub struct Graph(pub(super) Arc<Joined>);

pub(super) struct Joined {
    ids: [Numbering; 2],
    /// Their costs are those of a journey that leaves the point, whoever makes it.
    pub edges: Vec<Edge>,
    /// For each node in turn, twice each of its edges plus which end it is; and where each node's start.
    incident: Vec<u32>,
    starts: Vec<u32>,
    pub lines: Option<(Lines, SegmentTree)>,
    pub facts: Facts,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Facts {
    pub nodes: usize,
    /// The units in a cost of 1.
    pub scale: f64,
    is_table: bool,
    has_twins: bool,
    fingerprint: u128,
}

impl Graph {
    /// Joins `links` at their nodes. A table of costs has only the direction in which it is given.
    pub fn new(links: Links, direction: Direction) -> Result<Self> {
        Self::build(links, direction, &|| false)
    }

    /// The same, giving up soon after `interrupted` returns true.
    pub fn build(links: Links, direction: Direction, interrupted: Interrupt) -> Result<Self> {
        let (space, is_table) = (links.space, links.is_table);
        let Topology { ids, nodes, mut edges, vertices, path, starts, has_twins } =
            Topology::new(links, interrupted)?;
        let scale = scale(&edges)?;
        for Edge { costs, .. } in &mut edges {
            *costs = costs.map(|cost| (cost * scale).round());
            if direction == Direction::FromSite && !is_table {
                costs.reverse();
            }
        }
        let mut hasher = Xxh3::new();
        hasher.update(&codec::encode(&(
            ids.each_ref().map(Numbering::built),
            space,
            scale,
            edges.len(),
            path.len(),
        ))?);
        for bytes in [
            bytemuck::cast_slice(&edges),
            bytemuck::cast_slice(&vertices),
            bytemuck::cast_slice(&path),
            bytemuck::cast_slice(&starts),
        ] {
            hasher.update(bytes);
        }
        let lines = space.map(|space| Lines::new(space, vertices, path, starts)).transpose()?;
        threads::poll(interrupted)?;
        let lines =
            lines.map(|lines| SegmentTree::build(&lines).map(|tree| (lines, tree))).transpose()?;
        Self::join(
            ids,
            edges,
            lines,
            Facts { nodes, scale, is_table, has_twins, fingerprint: hasher.digest128() },
        )
    }

    fn join(
        ids: [Numbering; 2],
        edges: Vec<Edge>,
        lines: Option<(Lines, SegmentTree)>,
        facts: Facts,
    ) -> Result<Self> {
        let mut starts: Vec<u32> = memory::zeroed(facts.nodes + 1)?;
        let ends = || edges.iter().flat_map(|edge| edge.ends).map(|node| node as usize);
        ends().for_each(|node| starts[node] += 1);
        starts.iter_mut().fold(0, |sum, count| {
            *count += sum;
            *count
        });
        let mut incident = memory::zeroed(2 * edges.len())?;
        for (node, end) in ends().zip(0..) {
            starts[node] -= 1;
            incident[starts[node] as usize] = end;
        }
        Ok(Self(Arc::new(Joined { ids, edges, incident, starts, lines, facts })))
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.0.facts.nodes
    }

    /// The space of its lines, if it has any.
    pub fn space(&self) -> Option<Space> {
        self.0.lines.as_ref().map(|(lines, _)| lines.space)
    }

    /// The line of each way between two nodes.
    pub fn lines(&self) -> impl Iterator<Item = Vec<[f64; 2]>> {
        let edges = 0..self.0.edges.len() as u32;
        self.0
            .lines
            .iter()
            .flat_map(move |(lines, _)| edges.clone().map(|edge| lines.part(edge, [0.0, 1.0])))
    }

    /// A hash of the links that does not depend on their order.
    pub fn fingerprint(&self) -> u128 {
        self.0.facts.fingerprint
    }

    /// The memory that the graph holds.
    pub fn bytes(&self) -> usize {
        let Joined { ids, edges, incident, starts, lines, .. } = &*self.0;
        let lines = lines.as_ref().map_or(0, |(lines, tree)| lines.bytes() + tree.bytes());
        ids[0].bytes()
            + ids[1].bytes()
            + size_of_val(&edges[..])
            + 4 * (incident.len() + starts.len())
            + lines
    }

    /// Whether some link was listed in both directions, so that the others may be meant as one-way.
    pub fn has_links_in_both_directions(&self) -> bool {
        self.0.facts.has_twins
    }

    /// The one coordinate that stands for a point at the node `id`. A table of costs lists only what can
    /// be reached, so there any id is a node: -1, if it is not listed.
    #[inline]
    pub(crate) fn point_at(&self, id: Id) -> Result<f64> {
        match self.0.ids[0].number(id) {
            Some(number) => Ok(number.into()),
            None if self.0.facts.is_table => Ok(-1.0),
            None => Err(Error::UnknownNode(id.quoted())),
        }
    }

    /// The same for a site.
    pub(crate) fn site_at(&self, id: Id) -> Result<f64> {
        let first = self.0.ids[0].built().len() as f64;
        match self.0.facts.is_table {
            true => Ok(self.0.ids[1].number(id).map_or(-1.0, |number| first + f64::from(number))),
            false => self.point_at(id),
        }
    }
}

impl Joined {
    /// Each neighbour of `node`, with the costs of going there and of coming from there.
    #[inline(always)]
    pub fn neighbours(&self, node: u32) -> impl Iterator<Item = (u32, [f64; 2])> {
        let range = &self.starts[node as usize..][..2];
        self.incident[range[0] as usize..range[1] as usize].iter().map(|&end| {
            let (Edge { ends, costs }, here) = (&self.edges[end as usize / 2], end as usize % 2);
            (ends[1 - here], [costs[here], costs[1 - here]])
        })
    }

    /// The most units that are within `radius`.
    #[inline]
    pub fn limit(&self, radius: f64) -> f64 {
        let units = (radius * self.facts.scale).round().min(f64::MAX);
        if units / self.facts.scale <= radius {
            units
        } else {
            (units - 1.0).min(units.next_down())
        }
    }
}

/// Units of 1e-10 to 1e-9 of the median cost, which a few huge costs for "closed" do not coarsen. They
/// divide a power of ten and its eighteenth, so that decimals, thirds and sixtieths stay exact.
fn scale(edges: &[Edge]) -> Result<f64> {
    let costs = edges
        .iter()
        .flat_map(|edge| edge.costs)
        .filter(|cost| (1e-100..f64::INFINITY).contains(cost));
    let mut costs = memory::collect(costs)?;
    let middle = costs.len() / 2;
    let median = if costs.is_empty() {
        1.0
    } else {
        *costs.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    Ok(18.0 * libm::pow(10.0, libm::log10(1e10 / 18.0 / median).floor()))
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("nodes", &self.node_count())
            .field("space", &self.space())
            .finish()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound(serialize = "T: bytemuck::Pod", deserialize = "T: bytemuck::Pod"))]
struct Block<T>(#[serde(with = "codec::block")] Vec<T>);

impl Serialize for Graph {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(bound = "T: bytemuck::Pod")]
        struct Block<'a, T>(#[serde(with = "codec::block")] &'a [T]);
        let Joined { ids, edges, lines, facts, .. } = &*self.0;
        let lines = lines.as_ref().map(|(lines, tree)| (lines, Block(&tree.segments)));
        (facts, ids.each_ref().map(Numbering::built), Block(edges), lines).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Graph {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        type SavedGraph = (Facts, [SortedIds; 2], Block<Edge>, Option<(Lines, Block<Segment>)>);
        let (facts, ids, Block(edges), lines) = SavedGraph::deserialize(deserializer)?;
        let restore = || {
            ids.iter().try_for_each(SortedIds::validate)?;
            let most_nodes = ids[0].len()
                + ids[1].len()
                + lines.as_ref().map_or(0, |(lines, _)| lines.vertices.len());
            let fits = |edge: &Edge| {
                edge.ends.iter().all(|&node| (node as usize) < facts.nodes)
                    && edge.costs.iter().all(|&cost| cost >= 0.0)
            };
            ensure_intact(facts.nodes <= most_nodes && edges.iter().all(fits), "edges")?;
            let lines = lines.map(|(lines, Block(segments))| {
                lines.validate(edges.len())?;
                let fits = |segment: &Segment| {
                    (segment.edge as usize) < edges.len()
                        && lines.segments(segment.edge).contains(&segment.place)
                };
                ensure_intact(segments.iter().all(fits), "segments")?;
                SegmentTree::of_ordered(&lines, segments).map(|tree| (lines, tree))
            });
            let lines = lines.transpose()?;
            Self::join(ids.map(Numbering::new), edges, lines, facts)
        };
        restore().map_err(serde::de::Error::custom)
    }
}
