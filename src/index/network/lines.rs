//! The edges' lines, and the nearest point of one of their segments. On the sphere a segment is an arc.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::index::error::{Result, ensure_intact};
use crate::index::sites::{Space, sphere};
use crate::index::support::vector::{Vector, dot, minus, squared_gap};
use crate::index::support::{codec, memory};

/// An arc with a shorter squared chord, 64 m on the Earth, is within 0.1 mm of that chord.
const STRAIGHT: f64 = 1e-10;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Lines {
    pub space: Space,
    #[serde(with = "codec::block")]
    pub vertices: Vec<Vector>,
    /// Each edge's vertices in turn. A segment is known by the place of its first vertex here.
    #[serde(with = "codec::block")]
    pub path: Vec<u32>,
    #[serde(with = "codec::block")]
    pub starts: Vec<u32>,
    /// For each place in `path`, the length of its line up to there.
    #[serde(with = "codec::block")]
    along: Vec<f64>,
}

impl Lines {
    pub fn new(
        space: Space,
        vertices: Vec<Vector>,
        path: Vec<u32>,
        starts: Vec<u32>,
    ) -> Result<Self> {
        let mut lines = Self { space, vertices, along: memory::zeroed(path.len())?, path, starts };
        for edge in 0..lines.starts.len() as u32 - 1 {
            for segment in lines.segments(edge) {
                let [a, b] = lines.ends(segment);
                lines.along[segment as usize + 1] =
                    lines.along[segment as usize] + length(space, a, b);
            }
        }
        Ok(lines)
    }

    /// Checks decoded lines.
    pub fn validate(&self, edges: usize) -> Result<()> {
        let Self { space, vertices, path, starts, along } = self;
        let is_whole = starts.len() == edges + 1
            && starts.windows(2).all(|pair| pair[0].saturating_add(2) <= pair[1])
            && [starts[edges] as usize, along.len()] == [path.len(); 2]
            && path.iter().all(|&vertex| (vertex as usize) < vertices.len());
        ensure_intact(space.dimensions() == 2 && is_whole, "lines")
    }

    pub fn segments(&self, edge: u32) -> Range<u32> {
        self.starts[edge as usize]..self.starts[edge as usize + 1] - 1
    }

    #[inline(always)]
    pub fn ends(&self, segment: u32) -> [&Vector; 2] {
        let pair = &self.path[segment as usize..][..2];
        [&self.vertices[pair[0] as usize], &self.vertices[pair[1] as usize]]
    }

    #[inline]
    pub fn length(&self, edge: u32) -> f64 {
        self.along[self.starts[edge as usize + 1] as usize - 1]
    }

    /// The squared distance in the embedding from `point` to `segment`.
    #[inline(always)]
    pub fn squared_distance(&self, segment: u32, point: &Vector) -> f64 {
        let [a, b] = self.ends(segment);
        match self.space == Space::Sphere && squared_gap(*a, *b) > STRAIGHT {
            true => squared_gap(nearest_on_arc(a, b, point), *point),
            false => squared_gap(nearest_on_chord(a, b, point), *point),
        }
    }

    /// The point of `segment` that is nearest to `point`: its share of the way along `edge`, and its
    /// distance.
    #[inline]
    pub fn project(&self, edge: u32, segment: u32, point: &Vector) -> (f64, f64) {
        let ([a, b], along) = (self.ends(segment), &self.along[segment as usize..][..2]);
        let nearest = if self.space == Space::Sphere {
            nearest_on_arc(a, b, point)
        } else {
            nearest_on_chord(a, b, point)
        };
        let along = if nearest == *b {
            along[1]
        } else {
            along[1].min(along[0] + length(self.space, a, &nearest))
        };
        (along / self.length(edge), length(self.space, &nearest, point))
    }

    /// The positions of `edge` from one share of its way to another.
    pub fn part(&self, edge: u32, shares: [f64; 2]) -> Vec<[f64; 2]> {
        let (segments, [from, to]) =
            (self.segments(edge), shares.map(|share| share * self.length(edge)));
        let along = &self.along[segments.start as usize..=segments.end as usize];
        let first = along.partition_point(|&at| at <= from).clamp(1, along.len() - 1) - 1;
        let last = along.partition_point(|&at| at < to).clamp(first + 1, along.len() - 1) - 1;
        let at = |place: usize, wanted: f64| {
            let share = (wanted - along[place]) / (along[place + 1] - along[place]);
            self.between(self.ends(segments.start + place as u32), share)
        };
        let inner = (first..last).map(|place| *self.ends(segments.start + place as u32)[1]);
        [at(first, from)]
            .into_iter()
            .chain(inner)
            .chain([at(last, to)])
            .map(|vertex| self.position(&vertex))
            .collect()
    }

    /// The shares of the way between which `edge` is inside `bbox`. On the sphere a segment is clipped as
    /// if it were straight in longitude and latitude.
    #[cfg(feature = "diagram")]
    pub fn within(&self, edge: u32, bbox: Option<[f64; 4]>) -> Vec<[f64; 2]> {
        let Some([west, south, mut east, north]) = bbox else { return vec![[0.0, 1.0]] };
        let mut parts: Vec<[f64; 2]> = vec![];
        for segment in self.segments(edge) {
            let [mut a, mut b] = self.ends(segment).map(|vertex| self.position(vertex));
            if self.space == Space::Sphere {
                east += if east < west { 360.0 } else { 0.0 };
                a[0] -= 360.0 * ((a[0] - west.midpoint(east)) / 360.0).round();
                b[0] -= 360.0 * ((b[0] - a[0]) / 360.0).round();
            }
            let (mut from, mut to) = (0f64, 1f64);
            for (axis, sides) in [[west, east], [south, north]].into_iter().enumerate() {
                // Along a side the share is NaN, which `max` and `min` pass over.
                let [low, high] = sides.map(|side| (side - a[axis]) / (b[axis] - a[axis]));
                let [enters, leaves] = if b[axis] < a[axis] { [high, low] } else { [low, high] };
                (from, to) = (from.max(enters), to.min(leaves));
            }
            let along = &self.along[segment as usize..][..2];
            let shares = [from, to]
                .map(|share| (along[0] * (1.0 - share) + along[1] * share) / self.length(edge));
            match parts.last_mut() {
                _ if from >= to || shares[0] >= shares[1] => {}
                Some(last) if last[1] == shares[0] => last[1] = shares[1],
                _ => parts.push(shares),
            }
        }
        parts
    }

    fn position(&self, vertex: &Vector) -> [f64; 2] {
        if self.space == Space::Sphere { sphere::lon_lat(vertex) } else { [vertex[0], vertex[1]] }
    }

    fn between(&self, [a, b]: [&Vector; 2], share: f64) -> Vector {
        let angle = length(self.space, a, b) / sphere::RADIUS;
        let weights = match share {
            1.0.. => return *b,
            _ if share.is_nan() || share <= 0.0 => return *a,
            _ if self.space == Space::Sphere => {
                [1.0 - share, share].map(|part| libm::sin(part * angle) / libm::sin(angle))
            }
            _ => [1.0 - share, share],
        };
        std::array::from_fn(|axis| weights[0] * a[axis] + weights[1] * b[axis])
    }

    /// How far `segment` strays from its chord at most. An arc does by 1 - cos of half its angle.
    pub fn bulge(&self, segment: u32) -> f64 {
        let [a, b] = self.ends(segment);
        if self.space == Space::Sphere { squared_gap(*a, *b) / 4.0 } else { 0.0 }
    }

    /// The least and the greatest coordinates of `segment`, or beyond them.
    pub fn bounds(&self, segment: u32) -> [Vector; 2] {
        let ([a, b], bulge) = (self.ends(segment), self.bulge(segment));
        [
            std::array::from_fn(|axis| a[axis].min(b[axis]) - bulge),
            std::array::from_fn(|axis| a[axis].max(b[axis]) + bulge),
        ]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.vertices[..]) + 12 * self.path.len() + 4 * self.starts.len()
    }
}

#[inline]
pub(super) fn length(space: Space, a: &Vector, b: &Vector) -> f64 {
    match squared_gap(*a, *b) {
        chord if space == Space::Sphere && chord > sphere::FAR => {
            sphere::metres(sphere::stretched(squared_gap(*a, b.map(|x| -x))))
        }
        squared => space.distance(squared),
    }
}

/// An end comes back as it is, so that the segments which meet there tie.
#[inline(always)]
fn nearest_on_chord(a: &Vector, b: &Vector, point: &Vector) -> Vector {
    let way = minus(*b, *a);
    let (ahead, whole) = (dot(minus(*point, *a), way), dot(way, way));
    match ahead {
        ..=0.0 => *a,
        _ if ahead >= whole => *b,
        _ => std::array::from_fn(|axis| a[axis] + ahead / whole * way[axis]),
    }
}

#[inline]
fn nearest_on_arc(a: &Vector, b: &Vector, point: &Vector) -> Vector {
    let end = if squared_gap(*a, *point) <= squared_gap(*b, *point) { a } else { b };
    let (middle, way): (Vector, _) =
        (std::array::from_fn(|axis| a[axis].midpoint(b[axis])), minus(*b, *a));
    // The point's shadow in the arc's plane, scaled to meet the chord.
    let (height, whole) = (dot(*point, middle), dot(way, way));
    let share = dot(minus(*point, middle), way) * dot(middle, middle) / (whole * height);
    if !(height > 0.0 && share.abs() < 0.5) {
        return *end;
    }
    let on_chord: Vector = std::array::from_fn(|axis| middle[axis] + share * way[axis]);
    let scale = dot(on_chord, on_chord).sqrt().recip();
    let on_arc = on_chord.map(|x| x * scale);
    if squared_gap(*end, *point) <= squared_gap(on_arc, *point) { *end } else { on_arc }
}
