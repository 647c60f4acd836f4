//! A box of longitudes and latitudes.
//!
//! Parallels are no great circles, so the pieces cover a little more than the box. Edges are drawn
//! as chords in longitude and latitude, and what lies beyond a parallel is pressed flat onto it,
//! where it encloses nothing.

use geo::{Coord, LineString, MultiPolygon};

use super::bbox::{Bbox, longitude_spans};
use super::surface::{GRAIN, Sheet, Surface, divide};
use super::vector::{self, Vector, dot, minus};
use crate::index::sites::sphere::{self, RADIUS};

/// How far a chord may stray from its arc, in radians. It leaves room below a metre, since the bound
/// on straying is of first order.
const STRAY: f64 = 0.8 / RADIUS;
/// Each refinement divides that by this.
const FINER: f64 = 32.0;
/// The sides of the first pieces, in degrees.
const WIDEST: f64 = 45.0;
const NARROWEST: f64 = 0.25;

pub(super) struct Globe {
    /// One span of longitudes, or two that meet at the antimeridian.
    spans: Vec<[f64; 2]>,
    south: f64,
    north: f64,
}

/// A point on an arc.
#[derive(Clone, Copy)]
struct ArcPoint {
    unit: Vector,
    at: Coord,
}

impl Globe {
    pub fn new([west, south, east, north]: Bbox) -> Self {
        Self { spans: longitude_spans(west, east), south, north }
    }

    fn sheet(&self, [west, east]: [f64; 2]) -> Sheet {
        let (width, height) = (east - west, self.north - self.south);
        let columns = (width / (2.0 * height).clamp(NARROWEST, WIDEST)).ceil();
        // An arc between two points of a parallel bulges towards the pole.
        let bulge = libm::cos((0.5 * width / columns).to_radians());
        let beyond = |lat: f64| {
            let lat = (lat + (2.0 * STRAY).to_degrees()).min(90.0);
            if lat < 0.0 {
                libm::atan(libm::tan(lat.to_radians()) * bulge).to_degrees()
            } else {
                lat
            }
        };
        let (south, north) = (-beyond(-self.south), beyond(self.north));
        let rows = ((north - south) / (2.0 * width).clamp(NARROWEST, WIDEST)).ceil();
        let corner = |lon: f64, lat: f64| {
            let [x, y, z] = sphere::unit_vector(lon, lat).map(|x| x + 0.0);
            // A trace of y keeps the two sides of the antimeridian apart.
            [x, if lon.abs() == 180.0 && x != 0.0 { 1e-100f64.copysign(lon) } else { y }, z]
        };
        let column = |lon| divide(south, north, rows).map(|lat| corner(lon, lat)).collect();
        divide(west, east, columns).map(column).collect()
    }

    fn arc_point(&self, vertex: Vector) -> ArcPoint {
        let (unit, [lon, lat]) = (vector::unit(vertex), sphere::lon_lat(&vertex));
        let cosine = cosine(unit);
        let on = |side: &f64| (lon - side).abs().to_radians() * cosine <= GRAIN;
        let sides = self.spans.iter().flatten().copied().filter(on);
        let side = sides.min_by(|a, b| (lon - a).abs().total_cmp(&(lon - b).abs()));
        ArcPoint { unit, at: Coord { x: side.unwrap_or(lon), y: lat } }
    }

    /// Appends the arc from `a` to `b`, but not `a`.
    fn arc(&self, a: ArcPoint, b: ArcPoint, stray: f64, coordinates: &mut Vec<Coord>) {
        let parts = (straying(a, b) / stray).sqrt();
        if parts <= 1.0 {
            return self.chord(a, b, coordinates);
        }
        // Even parts waste few vertices, where the arc is short enough to bend evenly.
        let parts = if parts > 16.0 { 2.0 } else { (1.02 * parts).ceil() };
        let inner = divide(0.0, 1.0, parts).skip(1).take(parts as usize - 1);
        let mut from = a;
        for to in
            inner.map(|share| self.arc_point(vector::between(a.unit, b.unit, share))).chain([b])
        {
            self.arc(from, to, stray, coordinates);
            from = to;
        }
    }

    /// Appends where a short arc crosses the box's parallels, and its end.
    fn chord(&self, a: ArcPoint, b: ArcPoint, coordinates: &mut Vec<Coord>) {
        let rising = a.at.y < b.at.y;
        for lat in if rising { [self.south, self.north] } else { [self.north, self.south] } {
            if a.at.y.min(b.at.y) < lat && lat < a.at.y.max(b.at.y) {
                let x = match a.at.x == b.at.x {
                    true => a.at.x,
                    false => self.arc_point(at_latitude(a.unit, b.unit, lat, rising)).at.x,
                };
                self.append(Coord { x, y: lat }, coordinates);
            }
        }
        self.append(b.at, coordinates);
    }

    fn append(&self, Coord { x, y }: Coord, coordinates: &mut Vec<Coord>) {
        coordinates.push(Coord { x, y: y.clamp(self.south, self.north) });
    }

    fn along_side(&self, a: Coord, b: Coord) -> bool {
        // The lattice may leave a vertex one step short of the side.
        let step = 90.0 * f64::EPSILON;
        a.y == b.y && (a.y <= self.south + step || a.y >= self.north - step)
    }

    /// Spaces the vertices along the box's parallels so that a program which joins them by great
    /// circles sees the same region.
    fn follow_parallels(&self, ring: &mut LineString) {
        if !ring.lines().any(|edge| self.along_side(edge.start, edge.end)) {
            return;
        }
        let mut coordinates = vec![ring[0]];
        for geo::Line { start, end } in ring.lines() {
            let parts = match self.along_side(start, end) {
                true => {
                    let bend = libm::sin(2.0 * start.y.to_radians()).abs() / 16.0;
                    let width = (end.x - start.x).abs();
                    (width.to_radians() * (bend / STRAY).sqrt()).max(width / WIDEST).ceil()
                }
                false => 1.0,
            };
            coordinates.extend(divide(start.x, end.x, parts).skip(1).map(|x| Coord { x, ..end }));
        }
        ring.0 = coordinates;
    }

    /// The signed area of a ring on the unit sphere: the sum of the triangles between its edges and
    /// the pole nearer to its start. Each is measured from its own nearer pole, for precision.
    fn ring_area(&self, ring: &[Coord]) -> f64 {
        let triangle = |(&start, &end): (&Coord, &Coord)| {
            let pole = 1f64.copysign(start.y + end.y);
            let turn = f64::to_radians(pole * (end.x - start.x));
            let half_tangent = |lat: f64| libm::tan(0.5 * (90.0 - pole * lat).to_radians());
            let product = half_tangent(start.y) * half_tangent(end.y);
            let area = match self.along_side(start, end) {
                true => 2.0 * turn * product / (1.0 + product),
                false => {
                    2.0 * libm::atan2(product * libm::sin(turn), 1.0 + product * libm::cos(turn))
                }
            };
            if pole == 1f64.copysign(ring[0].y) { area } else { area - 2.0 * turn }
        };
        ring.iter().zip(ring.iter().cycle().skip(1)).filter(|(a, b)| a != b).map(triangle).sum()
    }
}

impl Surface for Globe {
    const REFINEMENTS: u8 = 3;

    fn sides(&self) -> [Vec<f64>; 2] {
        [self.spans.concat(), vec![self.south, self.north]]
    }

    fn sheets(&self) -> Vec<Sheet> {
        self.spans.iter().map(|&span| self.sheet(span)).collect()
    }

    #[inline(always)]
    fn grain(&self) -> f64 {
        GRAIN
    }

    #[inline(always)]
    fn embed(&self, vertex: Vector) -> Vector {
        vector::unit(vertex)
    }

    /// The sites' lengths are 1 only to rounding, which would move the bisector of two close ones by
    /// metres. So their difference is made square to their sum.
    #[inline(always)]
    fn bisector(&self, a: Vector, b: Vector) -> Vector {
        let (way, sum) = (minus(b, a), vector::plus(a, b));
        minus(way, vector::times(sum, 0.25 * dot(way, sum)))
    }

    #[inline(always)]
    fn up(&self, vertex: Vector) -> Vector {
        vector::unit(vertex)
    }

    /// An edge stays well short of half a turn, and on its own side of a pole.
    fn may_skip(&self, from: Vector, via: Vector, to: Vector) -> bool {
        dot(from, to) > 0.5 && dot(from, via) > 0.5 && cosine(via) > 1e-9
    }

    fn draw(&self, path: &[Vector], refinement: u8, coordinates: &mut Vec<Coord>) {
        let (stray, start) = (STRAY / FINER.powi(refinement.into()), coordinates.len());
        let mut a = self.arc_point(path[0]);
        for (i, &vertex) in path.iter().enumerate().skip(1) {
            let mut b = self.arc_point(vertex);
            // A pole has the longitude of the edge that reaches it.
            let leaves_pole = cosine(a.unit) == 0.0;
            if leaves_pole {
                a.at.x = b.at.x;
            } else if cosine(b.unit) == 0.0 {
                b.at.x = a.at.x;
            }
            if i == 1 || leaves_pole {
                self.append(a.at, coordinates);
            }
            self.arc(a, b, stray, coordinates);
            a = b;
        }
        // Of each way along a side, only the ends matter.
        let mut kept = start + 1;
        for i in start + 1..coordinates.len() {
            let (before, at) = (coordinates[kept - 1], coordinates[i]);
            let onward = coordinates.get(i + 1).is_some_and(|&next| self.along_side(at, next));
            if !(onward && self.along_side(before, at)) {
                coordinates[kept] = at;
                kept += 1;
            }
        }
        coordinates.truncate(kept);
    }

    fn true_area(&self, ring: &[Coord]) -> Option<f64> {
        Some(self.ring_area(ring) * RADIUS * RADIUS)
    }

    fn finish(&self, geometry: &mut MultiPolygon) {
        for polygon in geometry {
            polygon.exterior_mut(|ring| self.follow_parallels(ring));
            polygon.interiors_mut(|holes| {
                holes.iter_mut().for_each(|hole| self.follow_parallels(hole))
            });
        }
    }
}

/// The cosine of a unit vector's latitude.
fn cosine([x, y, _]: Vector) -> f64 {
    (x * x + y * y).sqrt()
}

/// A bound on how far the chord in longitude and latitude strays from the arc: an eighth of its
/// greatest sideways acceleration.
fn straying(a: ArcPoint, b: ArcPoint) -> f64 {
    let (turn, rise) = ((b.at.x - a.at.x).to_radians(), (b.at.y - a.at.y).to_radians());
    let sine = a.unit[2].abs().max(b.unit[2].abs());
    let run = turn * cosine(a.unit).max(cosine(b.unit));
    let length = (run * run + rise * rise).sqrt();
    if length == 0.0 { 0.0 } else { sine * turn.abs() * (length + rise * rise / length) / 8.0 }
}

/// The point at `lat` of an arc that crosses it, by bisection.
fn at_latitude(mut a: Vector, mut b: Vector, lat: f64, rising: bool) -> Vector {
    let parallel = sphere::unit_vector(0.0, lat);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = vector::between(a, b, 0.5);
        let below = middle[2] * parallel[0] < cosine(middle) * parallel[2];
        *if below == rising { &mut a } else { &mut b } = middle;
    }
    a
}
