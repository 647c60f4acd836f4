//! Kirkpatrick's hierarchy: point location in logarithmic time and linear space.
//!
//! Each round removes an independent set of vertices of low degree, fills the holes with larger
//! triangles, and links those to the ones that they overlap. A query walks down from the last
//! triangle. To be at its best, a triangle with one owner is a leaf, the greatest child is tried
//! first, the last needs no test, and the links lie in depth-first order.

use geo::kernels::{Kernel, Orientation, RobustKernel};
use geo::{Area, Coord, Triangle};

use crate::triangles::Mesh;

const MAX_DEGREE: usize = 8;
/// The owner of a triangle that has several.
const MIXED: u32 = u32::MAX;

/// A child: its corners, and its owner or where its own children start.
#[derive(Clone, Copy)]
struct Link {
    corners: [u32; 3],
    target: u32,
    children: u32,
}

pub struct Hierarchy {
    vertices: Vec<Coord>,
    links: Vec<Link>,
    root: Link,
}

impl Hierarchy {
    pub fn new(mesh: Mesh) -> Self {
        let around = vec![Vec::new(); mesh.vertices.len()];
        let mut builder = Builder { vertices: mesh.vertices, around, nodes: Vec::new() };
        for (corners, owner) in mesh.triangles {
            builder.add(Node { corners, owner, children: Vec::new() });
        }
        let mut left: Vec<_> =
            (0..builder.vertices.len()).filter(|v| !mesh.hull.contains(v)).collect();
        let mut frozen_in = vec![0; builder.vertices.len()];
        for round in 1.. {
            if left.is_empty() {
                break;
            }
            left.sort_by_key(|&vertex| builder.around[vertex].len());
            left.retain(|&vertex| {
                let stays = frozen_in[vertex] == round || builder.around[vertex].len() > MAX_DEGREE;
                if !stays {
                    builder
                        .remove(vertex)
                        .iter()
                        .for_each(|&next| frozen_in[next as usize] = round);
                }
                stays
            });
        }
        let (mut links, mut starts) = (Vec::new(), vec![None; builder.nodes.len()]);
        let root = builder.flatten(builder.nodes.len() - 1, &mut links, &mut starts);
        Self { vertices: builder.vertices, links, root }
    }

    /// The owner at a point inside the large triangle.
    #[inline]
    pub fn locate(&self, point: Coord) -> u32 {
        let holds = |link: &&Link| {
            let [a, b, c] = link.corners.map(|corner| self.vertices[corner as usize] - point);
            let left = |from: Coord, to: Coord| from.x * to.y >= from.y * to.x;
            left(a, b) & left(b, c) & left(c, a)
        };
        let mut link = &self.root;
        while let [others @ .., last] = self.children(link) {
            link = others.iter().find(holds).unwrap_or(last);
        }
        link.target
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.vertices[..]) + size_of_val(&self.links[..])
    }

    #[inline]
    fn children(&self, link: &Link) -> &[Link] {
        match link.children as usize {
            0 => &[],
            count => &self.links[link.target as usize..][..count],
        }
    }
}

struct Node {
    corners: [u32; 3],
    owner: u32,
    children: Vec<usize>,
}

struct Builder {
    vertices: Vec<Coord>,
    /// The current triangles at each vertex.
    around: Vec<Vec<usize>>,
    nodes: Vec<Node>,
}

impl Builder {
    fn add(&mut self, node: Node) {
        node.corners.iter().for_each(|&corner| self.around[corner as usize].push(self.nodes.len()));
        self.nodes.push(node);
    }

    fn turn(&self, corners: [u32; 3]) -> Orientation {
        let [a, b, c] = corners.map(|corner| self.vertices[corner as usize]);
        RobustKernel::orient2d(a, b, c)
    }

    fn area(&self, corners: [u32; 3]) -> f64 {
        Triangle::from(corners.map(|corner| self.vertices[corner as usize])).unsigned_area()
    }

    /// Whether the insides of two triangles meet: no edge of either parts them.
    fn overlap(&self, one: [u32; 3], other: [u32; 3]) -> bool {
        let reaches = |a: [u32; 3], b: [u32; 3]| {
            let inside = |i: usize, at| {
                self.turn([a[i], a[(i + 1) % 3], at]) == Orientation::CounterClockwise
            };
            (0..3).all(|i| b.iter().any(|&at| inside(i, at)))
        };
        reaches(one, other) && reaches(other, one)
    }

    /// Removes a vertex, fills the hole by clipping ears, and returns the vertex's neighbours.
    fn remove(&mut self, vertex: usize) -> Vec<u32> {
        let mut old = std::mem::take(&mut self.around[vertex]);
        old.sort_by(|&a, &b| {
            self.area(self.nodes[b].corners).total_cmp(&self.area(self.nodes[a].corners))
        });
        let opposite = |&node: &usize| {
            let corners = self.nodes[node].corners;
            let i = corners.iter().position(|&corner| corner as usize == vertex).unwrap();
            [corners[(i + 1) % 3], corners[(i + 2) % 3]]
        };
        let rim: Vec<_> = old.iter().map(opposite).collect();
        let next = |at: &u32| rim.iter().find(|edge| edge[0] == *at).map(|edge| edge[1]);
        let neighbours: Vec<_> =
            std::iter::successors(Some(rim[0][0]), next).take(rim.len()).collect();
        for &neighbour in &neighbours {
            self.around[neighbour as usize].retain(|node| !old.contains(node));
        }
        let mut hole = neighbours.clone();
        while hole.len() >= 3 {
            let corners = self.shortest_ear(&hole);
            hole.retain(|&corner| corner != corners[1]);
            let overlaps = |&node: &usize| self.overlap(corners, self.nodes[node].corners);
            let children: Vec<_> = old.iter().copied().filter(overlaps).collect();
            let owners = children.iter().map(|&child| self.nodes[child].owner);
            let owner = owners.reduce(|a, b| if a == b { a } else { MIXED }).unwrap();
            let children = if owner == MIXED { children } else { Vec::new() };
            self.add(Node { corners, owner, children });
        }
        neighbours
    }

    /// Short diagonals keep triangles fat, so that they overlap few others.
    fn shortest_ear(&self, hole: &[u32]) -> [u32; 3] {
        let is_ear = |&[a, b, c]: &[u32; 3]| {
            let outside = |&at: &u32| {
                [a, b, c].contains(&at)
                    || [[a, b, at], [b, c, at], [c, a, at]]
                        .iter()
                        .any(|&t| self.turn(t) == Orientation::Clockwise)
            };
            self.turn([a, b, c]) == Orientation::CounterClockwise && hole.iter().all(outside)
        };
        let diagonal = |&[a, _, c]: &[u32; 3]| {
            let way = self.vertices[a as usize] - self.vertices[c as usize];
            way.x * way.x + way.y * way.y
        };
        let ears =
            (0..hole.len()).map(|i| [0, 1, 2].map(|k| hole[(i + k) % hole.len()])).filter(is_ear);
        ears.min_by(|a, b| diagonal(a).total_cmp(&diagonal(b))).expect("a polygon has an ear")
    }

    fn flatten(&self, node: usize, links: &mut Vec<Link>, starts: &mut [Option<u32>]) -> Link {
        let Node { corners, owner, ref children } = self.nodes[node];
        let mut link = Link { corners, target: owner, children: children.len() as u32 };
        if owner == MIXED && starts[node].is_none() {
            let start = links.len();
            starts[node] = Some(start as u32);
            links.resize(start + children.len(), link);
            for (i, &child) in children.iter().enumerate() {
                links[start + i] = self.flatten(child, links, starts);
            }
        }
        link.target = starts[node].unwrap_or(owner);
        link
    }
}
