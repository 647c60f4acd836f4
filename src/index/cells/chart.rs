//! Flat coordinates for a space, in which bisectors are straight.
//!
//! The plane and 3D space are their own charts. The sphere has six, the faces of a cube around it,
//! projected from the centre. Over a box of a chart, each site has an affine function whose order
//! among the sites is their order of distance: its squared distance, less a term common to all.

use crate::index::prune::side;
use crate::index::sites::Point;

/// A square or cube of a chart with `K` axes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame<const K: usize> {
    /// On the sphere, the face of the cube, whose chart runs from -1 to 1.
    pub face: Option<usize>,
    pub centre: [f64; K],
    pub half_side: f64,
}

/// The axes of the embedding that a face looks along, and that its chart runs along.
#[inline(always)]
fn face_axes(face: usize) -> [usize; 3] {
    [[0, 1, 2], [1, 2, 0], [2, 0, 1]][face / 2 % 3]
}

/// The face that a unit vector points at, and its coordinates there.
#[inline(always)]
pub(super) fn project(vector: [f64; 3]) -> (usize, [f64; 2]) {
    let [x, y, z] = vector.map(f64::abs);
    let axis = [usize::from(y > x), 2][usize::from((z > x) & (z > y))];
    let [along, u, v] = face_axes(2 * axis).map(|axis| vector[axis]);
    let scale = 1.0 / along.abs();
    (2 * axis + usize::from(along < 0.0), [u * scale, v * scale])
}

/// The direction, not of unit length, of a point on a face.
fn unproject(face: usize, at: &[f64]) -> [f64; 3] {
    let ([along, u, v], mut direction) = (face_axes(face), [0.0; 3]);
    (direction[along], direction[u], direction[v]) = ([1.0, -1.0][face % 2], at[0], at[1]);
    direction
}

/// A frame as the tree sees it.
pub(super) struct Embedded<const K: usize> {
    pub centre: Point,
    /// No point of the frame is farther from the centre.
    pub radius: f64,
    /// The axes of the embedding that the frame's run along.
    axes: [usize; K],
    slope_scale: f64,
}

impl<const K: usize> Frame<K> {
    /// The part on the upper side of each axis whose bit is set in `child`.
    pub fn child(&self, child: usize) -> Self {
        let half_side = self.half_side / 2.0;
        let centre = std::array::from_fn(|axis| self.centre[axis] + side(child, axis) * half_side);
        Self { face: self.face, centre, half_side }
    }

    pub fn embed(&self) -> Embedded<K> {
        let (mut centre, mut axes) = (Point::default(), std::array::from_fn(|axis| axis));
        let diagonal = self.half_side * (K as f64).sqrt() * (1.0 + 1e-9);
        let Some(face) = self.face else {
            centre[..K].copy_from_slice(&self.centre);
            return Embedded { centre, radius: diagonal, axes, slope_scale: -2.0 * self.half_side };
        };
        let length = |v: [f64; 3]| v.iter().map(|x| x * x).sum::<f64>().sqrt();
        let unit = |at: &[f64]| {
            let direction = unproject(face, at);
            direction.map(|x| x / length(direction))
        };
        let middle = unit(&self.centre);
        let chord = |corner: usize| {
            let corner =
                unit(&[0, 1].map(|axis| self.centre[axis] + side(corner, axis) * self.half_side));
            length([0, 1, 2].map(|axis| corner[axis] - middle[axis]))
        };
        centre[..3].copy_from_slice(&middle);
        axes.copy_from_slice(&face_axes(face)[1..]);
        let radius = (0..4).map(chord).fold(0.0, f64::max) * (1.0 + 1e-9);
        let slope_scale = -2.0 * self.half_side / length(unproject(face, &self.centre));
        Embedded { centre, radius, axes, slope_scale }
    }
}

impl<const K: usize> Embedded<K> {
    /// The slopes of a site's function, along axes that run from -1 to 1 across the frame. Its value
    /// at the centre is its squared distance from there.
    #[inline]
    pub fn slopes(&self, coordinate: impl Fn(usize) -> f64) -> [f64; K] {
        let mut slopes = [0.0; K];
        for (slope, axis) in slopes.iter_mut().zip(self.axes) {
            *slope = self.slope_scale * (coordinate(axis) - self.centre[axis]);
        }
        slopes
    }
}
