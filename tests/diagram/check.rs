//! What every diagram must satisfy.

use fastrand::Rng;
use geo::{Area, BoundingRect, Coord, Intersects, LinesIter, MultiPolygon, Validation, Winding};
use lnn::{Id, Index, Region, Space};

use crate::common::oracle::{EARTH_RADIUS, Oracle, Site};
use crate::common::workloads::sites_of;

pub const PLANE: Space = Space::Euclidean(2);

/// A region with its id as the oracle has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Owned {
    pub id: i64,
    pub geometry: MultiPolygon,
    pub area: f64,
}

pub fn sites(list: impl IntoIterator<Item = ([f64; 2], f64)>) -> Vec<Site> {
    (1..).zip(list).map(|(id, (position, p))| Site { id, position: position.into(), p }).collect()
}

pub fn index_of(space: Space, sites: &[Site]) -> Index {
    Index::without_cells(sites_of(space, sites)).unwrap()
}

pub fn regions_of(index: &Index, bbox: Option<[f64; 4]>) -> Vec<Owned> {
    let owned = |Region { id, geometry, area }| match id {
        Id::Integer(id) => Owned { id, geometry, area },
        Id::Text(text) => panic!("the id {text} is no integer"),
    };
    index.regions(bbox, &|| false).unwrap().into_iter().map(owned).collect()
}

/// Computes a diagram, checks it in every way, and returns it.
pub fn checked(space: Space, sites: &[Site], bbox: Option<[f64; 4]>, case: &str) -> Vec<Owned> {
    let index = index_of(space, sites);
    let regions = regions_of(&index, bbox);
    let frame = Frame { space, bbox: bbox.or(index.default_bbox().unwrap()).unwrap() };
    assert!(regions.is_sorted_by(|a, b| a.id < b.id), "{case}: not in order of id");
    regions.iter().for_each(|region| assert_valid(region, case));
    frame.assert_tiled(&regions, case);
    let oracle = Oracle { sphere: space == Space::Sphere, sites: sites.to_vec() };
    frame.assert_owners(&regions, &oracle, case);
    regions
}

pub fn assert_near(found: f64, expected: f64, case: &str) {
    assert!((found / expected - 1.0).abs() <= 1e-9, "{case}: {found} instead of {expected}");
}

/// geo compares every two edges of a ring, so longer rings are left to the test with GEOS.
const LONGEST_VALIDATED: usize = 600;

fn assert_valid(Owned { id, geometry, area }: &Owned, case: &str) {
    assert!(*area > 0.0 && !geometry.0.is_empty(), "{case}: region {id} is empty");
    for polygon in geometry {
        assert!(polygon.exterior().is_ccw(), "{case}: a clockwise shell in region {id}");
        let holes = polygon.interiors();
        assert!(holes.iter().all(Winding::is_cw), "{case}: an anticlockwise hole in region {id}");
    }
    if geometry.lines_iter().count() <= LONGEST_VALIDATED {
        assert_eq!(geometry.check_validation(), Ok(()), "{case}: region {id}: {geometry:?}");
    }
}

pub struct Frame {
    pub space: Space,
    pub bbox: [f64; 4],
}

impl Frame {
    fn width(&self) -> f64 {
        match (self.space, self.bbox[2] - self.bbox[0]) {
            (Space::Sphere, width) if width < 0.0 => width + 360.0,
            (Space::Sphere, width) => width.min(360.0),
            (_, width) => width,
        }
    }

    /// The areas add up to the box, both as reported and as drawn.
    pub fn assert_tiled(&self, regions: &[Owned], case: &str) {
        let [_, south, _, north] = self.bbox;
        let flat = self.width() * (north - south);
        let (middle, half) =
            (south.midpoint(north).to_radians(), (north - south).to_radians() / 2.0);
        let band = 2.0 * middle.cos() * half.sin() * EARTH_RADIUS.powi(2);
        let whole = if self.space == PLANE { flat } else { self.width().to_radians() * band };
        assert_near(regions.iter().map(|region| region.area).sum(), whole, case);
        let drawn = regions.iter().map(|region| region.geometry.signed_area()).sum();
        assert_near(drawn, flat, &format!("{case}, as drawn"));
    }

    fn random_point(&self, rng: &mut Rng) -> Coord {
        let [west, south, _, north] = self.bbox;
        let (x, y) = (west + self.width() * rng.f64(), south + (north - south) * rng.f64());
        let wraps = self.space == Space::Sphere && x.abs() > 180.0;
        Coord { x: if wraps { x - 360f64.copysign(x) } else { x }, y }
    }

    fn holds(&self, point: Coord) -> bool {
        self.space == PLANE || (point.x - self.bbox[0]).rem_euclid(360.0) < self.width()
    }

    /// Random points of the box, and points near vertices, which find the small regions, lie in their
    /// owner's region and in no other.
    pub fn assert_owners(&self, regions: &[Owned], oracle: &Oracle, case: &str) {
        let mut rng = Rng::with_seed(regions.len() as u64);
        let bounds: Vec<_> = regions.iter().map(|r| r.geometry.bounding_rect().unwrap()).collect();
        for round in 0..120 {
            let mut point = self.random_point(&mut rng);
            let polygons = &regions[rng.usize(..regions.len())].geometry.0;
            let shell = &polygons[rng.usize(..polygons.len())].exterior().0;
            let [a, b, c] = [(); 3].map(|()| shell[rng.usize(..shell.len())]);
            let among = a + (b - a) * (0.3 * rng.f64()) + (c - a) * (0.3 * rng.f64());
            let nudged = among + (point - among) * 1e-4;
            if round % 2 == 1 && self.holds(nudged) {
                point = nudged;
            }
            let holds =
                |&i: &usize| bounds[i].intersects(&point) && regions[i].geometry.intersects(&point);
            let holders: Vec<_> = (0..regions.len()).filter(holds).map(|i| regions[i].id).collect();
            let owner = oracle.lnn(&[point.x, point.y]).unwrap();
            let near = |id: &i64| {
                let region = regions.iter().find(|region| region.id == *id);
                region.is_some_and(|region| self.on_edge(&region.geometry, point))
            };
            assert!(
                holders == [owner] || holders.iter().any(near) || near(&owner),
                "{case}: {point:?} is {owner}'s, but lies in {holders:?}"
            );
        }
    }

    /// Whether `point` is within the promised precision of the boundary.
    fn on_edge(&self, geometry: &MultiPolygon, point: Coord) -> bool {
        let [west, south, east, north] = self.bbox;
        let reach = |low: f64, high: f64| 1e-12 * (high - low) + 1e-15 * high.abs();
        let metre = EARTH_RADIUS.recip().to_degrees();
        let reach = match self.space {
            Space::Sphere => Coord { x: metre / point.y.to_radians().cos(), y: metre },
            _ => Coord { x: reach(west, east), y: reach(south, north) },
        };
        let around = geo::Rect::new(point - reach, point + reach);
        geometry.lines_iter().any(|edge| around.intersects(&edge))
    }
}

/// How many seeds a property test tries: 1, or `LNN_SEEDS` for a longer hunt.
pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("LNN_SEEDS").map_or(1, |count| count.parse().unwrap())
}
