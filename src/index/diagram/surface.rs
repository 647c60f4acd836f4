//! What differs between the plane and the sphere.

use geo::{Coord, MultiPolygon};

use super::vector::Vector;

/// The least distance that the diagram resolves, in radians or as a share of the box. It is far
/// enough above rounding that bisectors which should meet in a point, or coincide, do.
pub(super) const GRAIN: f64 = 1.0 / (1u64 << 45) as f64;

/// Corners of convex pieces that cover a part of the box: columns from west to east, each from south
/// to north.
pub(super) type Sheet = Vec<Vec<Vector>>;

/// A box on a surface. *Vertices* are homogeneous, and *sites* are embedded as in the tree.
pub(super) trait Surface: Sync {
    /// How often to draw a region's edges more finely if they cross each other.
    const REFINEMENTS: u8;

    /// The values that the box's sides have in the output, for each axis.
    fn sides(&self) -> [Vec<f64>; 2];

    fn sheets(&self) -> Vec<Sheet>;

    /// [`GRAIN`], or more where the output's coordinates are coarser.
    fn grain(&self) -> f64;

    /// The position of `vertex` among the sites.
    fn embed(&self, vertex: Vector) -> Vector;

    /// The bisector of two sites. Its dot product with a vertex is the difference of their squared
    /// distances from it, `a`'s less `b`'s, times a positive factor that is the same for all sites.
    fn bisector(&self, a: Vector, b: Vector) -> Vector;

    /// The unit normal of the surface at `vertex`.
    fn up(&self, vertex: Vector) -> Vector;

    /// Whether a straight edge may stand for a path from `from` by way of `via` to `to`, if they are
    /// in line.
    fn may_skip(&self, from: Vector, via: Vector, to: Vector) -> bool;

    /// Appends the output's coordinates of `path`, confined to the box.
    fn draw(&self, path: &[Vector], refinement: u8, coordinates: &mut Vec<Coord>);

    /// The signed area of a drawn ring, where its edges stand for curves. It is taken before
    /// polygons are made, since that adds vertices where chords cross, which lie on no curve.
    fn true_area(&self, _ring: &[Coord]) -> Option<f64> {
        None
    }

    /// Puts the last touches to a region.
    fn finish(&self, _geometry: &mut MultiPolygon) {}
}

/// The ends of `parts` equal parts of a span, with its own ends exact.
pub(super) fn divide(low: f64, high: f64, parts: f64) -> impl Iterator<Item = f64> + Clone {
    (0..parts as u32).map(move |i| low + (high - low) * (f64::from(i) / parts)).chain([high])
}
