//! The diagram, triangulated by spade inside one large triangle.

use std::collections::HashMap;

use geo::{Coord, LinesIter};
use lnn::Region;
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation};

/// The owner beyond the diagram's box.
pub const NOBODY: u32 = u32::MAX - 1;

pub struct Mesh {
    pub vertices: Vec<Coord>,
    /// The three vertices of the large triangle.
    pub hull: Vec<usize>,
    /// Each triangle's vertices, anticlockwise, and its owner's place among the regions.
    pub triangles: Vec<([u32; 3], u32)>,
}

pub fn triangulate(regions: &[Region], [west, south, east, north]: [f64; 4]) -> Mesh {
    let (width, height) = (east - west, north - south);
    let corner = |x: f64, y: f64| Point2::new(west + x * width, south + y * height);
    let mut points = vec![corner(-0.1, -0.1), corner(2.3, -0.1), corner(-0.1, 2.3)];
    let mut places = HashMap::new();
    let mut place = |at: Coord| {
        *places.entry([at.x, at.y].map(f64::to_bits)).or_insert_with(|| {
            points.push(Point2::new(at.x, at.y));
            points.len() - 1
        })
    };
    let mut owner_on_left = HashMap::new();
    for (owner, region) in (0..).zip(regions) {
        let edges = region.geometry.lines_iter().map(|edge| [place(edge.start), place(edge.end)]);
        owner_on_left.extend(edges.map(|ends| (ends, owner)));
    }
    let once = |&[a, b]: &[usize; 2]| a < b || !owner_on_left.contains_key(&[b, a]);
    let mut edges: Vec<_> = owner_on_left.keys().copied().filter(once).collect();
    edges.sort_unstable();
    let mesh = ConstrainedDelaunayTriangulation::<_>::bulk_load_cdt(points, edges).unwrap();

    // Owners spread from their edges to every triangle that no border parts from them.
    let mut owners = vec![NOBODY; mesh.num_all_faces()];
    let borders = mesh.directed_edges().filter(|edge| edge.is_constraint_edge());
    let seeds = borders.filter_map(|edge| {
        Some((edge.face(), *owner_on_left.get(&edge.vertices().map(|end| end.index()))?))
    });
    let mut pending: Vec<_> = seeds.collect();
    while let Some((face, owner)) = pending.pop() {
        if std::mem::replace(&mut owners[face.index()], owner) == NOBODY {
            let edges = face.as_inner().unwrap().adjacent_edges().into_iter();
            let open = edges.filter(|edge| !edge.is_constraint_edge());
            pending.extend(open.map(|edge| (edge.rev().face(), owner)));
        }
    }
    let triangles = mesh
        .inner_faces()
        .map(|face| (face.vertices().map(|vertex| vertex.index() as u32), owners[face.index()]));
    Mesh {
        vertices: mesh.vertices().map(|at| (at.position().x, at.position().y).into()).collect(),
        hull: mesh.convex_hull().map(|edge| edge.from().index()).collect(),
        triangles: triangles.collect(),
    }
}
