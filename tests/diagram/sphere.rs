use std::f64::consts::PI;

use fastrand::Rng;
use geo::{BoundingRect, LinesIter};
use lnn::Space::Sphere;

use crate::check::{assert_near, checked, index_of, regions_of, seeds, sites};
use crate::common::oracle::{EARTH_RADIUS, Site, great_circle};
use crate::common::workloads::{LAYOUTS, Layout, ODDS, Odds, Workload};

pub const WORLD: [f64; 4] = [-180.0, -90.0, 180.0, 90.0];
const SOME_ODDS: [Odds; 4] = [Odds::Uniform, Odds::Below(0.1), Odds::Quarters, Odds::Equal(1.0)];

/// Sites scattered over a box, whose east may be beyond 180.
pub fn scattered(
    [west, south, east, north]: [f64; 4],
    n: usize,
    odds: Odds,
    seed: u64,
) -> Vec<Site> {
    let mut rng = Rng::with_seed(seed);
    sites((0..n).map(|_| {
        let at = [west + (east - west) * rng.f64(), south + (north - south) * rng.f64()];
        (at, odds.draw(&mut rng))
    }))
}

/// Sites at every 30 degrees, with twelve at each pole.
pub fn graticule(odds: Odds, seed: u64) -> Vec<Site> {
    let mut rng = Rng::with_seed(seed);
    let place = |i: i32| [f64::from(i % 12 * 30 - 180), f64::from(i / 12 * 30 - 90)];
    sites((0..84).map(|i| (place(i), odds.draw(&mut rng))))
}

#[test]
fn every_layout_with_any_probabilities_gives_a_right_diagram() {
    for (seed, layout) in seeds().flat_map(|seed| LAYOUTS.map(|layout| (seed, layout))) {
        for odds in ODDS {
            let list = Workload::new(Sphere, layout, odds, 40, seed).oracle.sites;
            checked(Sphere, &list, None, &format!("{layout:?} {odds:?}, seed {seed}"));
        }
    }
}

#[test]
fn a_city_and_a_yard_give_right_diagrams() {
    for (seed, odds) in seeds().flat_map(|seed| SOME_ODDS.map(|odds| (seed, odds))) {
        for (area, n) in [([-74.1, 40.6, -73.9, 40.9], 700), ([10.0, -50.0, 10.001, -49.999], 50)] {
            checked(
                Sphere,
                &scattered(area, n, odds, seed),
                None,
                &format!("{area:?} {odds:?} {seed}"),
            );
        }
    }
}

#[test]
fn boxes_across_the_antimeridian_give_right_diagrams() {
    for (seed, odds) in seeds().flat_map(|seed| SOME_ODDS.map(|odds| (seed, odds))) {
        let list = scattered([178.0, -18.0, 182.0, -15.0], 100, odds, seed);
        let case = format!("{odds:?}, seed {seed}");
        let regions = checked(Sphere, &list, Some([179.0, -17.5, -178.5, -15.2]), &case);
        for same in [[179.0, -17.5, 181.5, -15.2], [-181.0, -17.5, -178.5, -15.2]] {
            assert_eq!(regions_of(&index_of(Sphere, &list), Some(same)), regions, "{case}");
        }
        for polygon in regions.iter().flat_map(|region| &region.geometry) {
            let bounds = polygon.bounding_rect().unwrap();
            assert!(bounds.width() <= 1.5 && bounds.min().x >= -180.0 && bounds.max().x <= 180.0);
        }
        checked(Sphere, &list, None, &case);
        checked(Sphere, &list, Some([-180.0, -17.0, -179.0, -16.0]), &case);
        checked(Sphere, &list, Some([179.0, -17.0, -180.0, -16.0]), &case);
        checked(Sphere, &list, Some([-179.0, -17.0, -179.5, -16.9]), &case);
    }
}

#[test]
fn boxes_around_a_pole_give_right_diagrams() {
    for (seed, odds) in seeds().flat_map(|seed| SOME_ODDS.map(|odds| (seed, odds))) {
        for (low, high) in [(88.0, 90.0), (-90.0, -89.99)] {
            let mut list = scattered([-180.0, low, 180.0, high], 60, odds, seed);
            let case = format!("{low} to {high}, {odds:?}, seed {seed}");
            checked(Sphere, &list, Some([-180.0, low, 180.0, high]), &case);
            list[0].position[1] = 90f64.copysign(low);
            checked(Sphere, &list, Some([100.0, low, -30.0, high]), &case);
        }
    }
}

#[test]
fn bisectors_through_the_poles_and_along_the_sides_give_right_diagrams() {
    for (seed, odds) in seeds().flat_map(|seed| SOME_ODDS.map(|odds| (seed, odds))) {
        let (list, case) = (graticule(odds, seed), format!("{odds:?}, seed {seed}"));
        checked(Sphere, &list, Some(WORLD), &case);
        checked(Sphere, &list, Some([-45.0, 0.0, 135.0, 90.0]), &case);
        checked(Sphere, &list[12..72], Some([165.0, -90.0, -165.0, 15.0]), &case);
    }
}

#[test]
fn the_areas_on_a_grid_add_up_to_its_box() {
    let grids = [(0.01, 14.0, 44.0), (0.1, 179.5, -17.0), (1.0, -5.0, 79.0), (10.0, 0.0, -80.0)];
    for (seed, (step, west, south)) in (0..6).flat_map(|seed| grids.map(|grid| (seed, grid))) {
        let mut rng = Rng::with_seed(seed);
        let node = |i: i32| [west + f64::from(i % 12) * step, south + f64::from(i / 12) * step];
        let list = sites((0..144).map(|i| (node(i), rng.f64())));
        let [east, north] = node(143);
        let regions = checked(Sphere, &list, Some([west, south, east, north]), "a grid");
        let band = north.to_radians().sin() - south.to_radians().sin();
        let whole = (east - west).to_radians() * band * EARTH_RADIUS.powi(2);
        let error = regions.iter().map(|region| region.area).sum::<f64>() / whole - 1.0;
        assert!(error.abs() < 1e-11, "step {step}, seed {seed}: {error:e}");
    }
}

#[test]
fn sites_that_only_rounding_parts_are_at_one_place() {
    for twin in [359.9, -0.3 + 0.2] {
        let index = index_of(Sphere, &sites([([-0.1, 7.0], 0.5), ([twin, 7.0], 0.6)]));
        let regions = regions_of(&index, Some([-1.0, 6.0, 1.0, 8.0]));
        assert_eq!(regions.iter().map(|region| region.id).collect::<Vec<_>>(), [2]);
        assert_eq!(
            [-0.9, 0.9].map(|lon| index.lnn(&[lon, 7.0])),
            [Ok(Some(2.into())), Ok(Some(2.into()))]
        );
    }
}

#[test]
fn areas_are_those_of_the_true_regions() {
    let earth = 4.0 * PI * EARTH_RADIUS * EARTH_RADIUS;
    let axes = [[0.0, 0.0], [90.0, 0.0], [180.0, 0.0], [-90.0, 0.0], [0.0, 90.0], [0.0, -90.0]];
    let any_two = [[13.4, 52.52], [2.35, 48.85]];
    for places in [&axes[..], &any_two, &axes[4..], &any_two[..1]] {
        let regions =
            checked(Sphere, &sites(places.iter().map(|&at| (at, 1.0))), Some(WORLD), "shares");
        assert_eq!(regions.len(), places.len());
        regions.iter().for_each(|r| assert_near(r.area, earth / places.len() as f64, "a share"));
    }
}

#[test]
fn edges_stay_within_a_metre_of_their_great_circles() {
    let pairs = [
        [[13.4, 52.52], [2.35, 48.85]],
        [[0.0, 45.0], [170.0, 45.000_1]],
        [[20.0, 80.0], [20.0, -79.0]],
        [[10.0, 50.0], [10.000_1, 50.000_1]],
    ];
    let unit = |at: &[f64]| {
        let (lon, lat) = (at[0].to_radians(), at[1].to_radians());
        [lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin()]
    };
    for [a, b] in pairs {
        let regions = regions_of(&index_of(Sphere, &sites([(a, 1.0), (b, 1.0)])), Some(WORLD));
        let chord = 2.0 * (great_circle(&a, &b) / EARTH_RADIUS / 2.0).sin();
        let normal = [0, 1, 2].map(|i| (unit(&a)[i] - unit(&b)[i]) / chord);
        let on_side = |e: &geo::Line| {
            (e.dx() == 0.0 && e.start.x.abs() == 180.0)
                || (e.dy() == 0.0 && e.start.y.abs() == 90.0)
        };
        let edges: Vec<_> = regions[0].geometry.lines_iter().filter(|e| !on_side(e)).collect();
        assert!((100..8000).contains(&edges.len()), "{} edges for {a:?}", edges.len());
        for (edge, share) in
            edges.iter().flat_map(|e| [0.0, 0.25, 0.5, 0.75].map(|share| (e, share)))
        {
            let at = edge.start + edge.delta() * share;
            let height: f64 = unit(&[at.x, at.y]).iter().zip(normal).map(|(x, n)| x * n).sum();
            assert!(height.abs() * EARTH_RADIUS < 1.0, "{at:?} strays from the bisector of {a:?}");
        }
    }
}

#[test]
fn sites_a_centimetre_apart_are_parted_between_them() {
    let list = sites([([10.0, 50.0], 1.0), ([10.0, 50.000_000_1], 1.0)]);
    let bbox = [9.999_999, 49.999_999, 10.000_001, 50.000_001];
    let regions = regions_of(&index_of(Sphere, &list), Some(bbox));
    let border = regions[0].geometry.bounding_rect().unwrap().max().y;
    assert!((border - 50.000_000_05).abs() < 1e-11, "{border}");
}

#[test]
fn thin_regions_far_from_a_cluster_do_not_overlap() {
    for seed in seeds() {
        let list = Workload::new(Sphere, Layout::Collinear, Odds::Uniform, 300, seed).oracle.sites;
        let squeezed = list
            .iter()
            .map(|s| ([20.0 + s.position[1] * 0.002, 60.0 + s.position[1] * 0.002], s.p));
        checked(Sphere, &sites(squeezed), Some([19.0, 59.5, 21.0, 60.5]), &format!("seed {seed}"));
    }
}

#[test]
fn the_default_box_crosses_the_antimeridian_only_around_sites_on_both_sides_of_it() {
    let around = |places: &[[f64; 2]]| {
        let bbox = index_of(Sphere, &sites(places.iter().map(|&at| (at, 0.5)))).default_bbox();
        bbox.unwrap().unwrap().map(|side| (side * 1e9).round() / 1e9)
    };
    assert_eq!(around(&[[170.0, 0.0], [-170.0, 10.0]]), [169.0, -1.0, -169.0, 11.0]);
    assert_eq!(around(&[[-10.0, 0.0], [10.0, 89.5]]), [-14.475, -4.475, 14.475, 90.0]);
    assert_eq!(around(&[[-170.0, -80.0], [0.0, 0.0], [170.0, 80.0]]), WORLD);
    assert_eq!(around(&[[2.0, 48.0]]), [1.99, 47.99, 2.01, 48.01]);
}
