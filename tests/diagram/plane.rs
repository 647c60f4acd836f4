use std::collections::HashSet;
use std::f64::consts::TAU;

use fastrand::Rng;
use geo::{
    Area, BooleanOps, BoundingRect, Contains, LinesIter, MultiPolygon, Point, Rect, polygon,
};
use lnn::{Id, Index, Sites};
use spade::{DelaunayTriangulation, Point2, Triangulation};

use crate::check::{PLANE, assert_near, checked, index_of, regions_of, seeds, sites};
use crate::common::oracle::Site;
use crate::common::workloads::{LAYOUTS, Layout, ODDS, Odds, Workload, quadratic_instance};

pub fn grid(side: u32, step: f64, offset: f64, odds: Odds, seed: u64) -> Vec<Site> {
    let mut rng = Rng::with_seed(seed);
    let place = |i: u32| [i % side, i / side].map(|k| offset + f64::from(k) * step);
    let mut list = sites((0..side * side).map(|i| (place(i), odds.draw(&mut rng))));
    list[0].p = list[0].p.max(1e-19);
    list
}

pub fn circle(n: u32, odds: Odds, seed: u64) -> Vec<Site> {
    let mut rng = Rng::with_seed(seed);
    let place = |i: u32| (TAU * f64::from(i) / f64::from(n)).sin_cos().into();
    sites((0..n).map(|i| (place(i), odds.draw(&mut rng))))
}

#[test]
fn every_layout_with_any_probabilities_gives_a_right_diagram() {
    for (seed, layout) in seeds().flat_map(|seed| LAYOUTS.map(|layout| (seed, layout))) {
        for (odds, n) in ODDS.into_iter().flat_map(|odds| [(odds, 12), (odds, 150)]) {
            let list = Workload::new(PLANE, layout, odds, n, seed).oracle.sites;
            checked(PLANE, &list, None, &format!("{layout:?} {odds:?} {n}, seed {seed}"));
        }
    }
}

#[test]
fn thousands_of_sites_give_a_right_diagram() {
    for seed in seeds() {
        for (layout, odds) in [
            (Layout::Uniform, Odds::Uniform),
            (Layout::Clustered, Odds::Binned),
            (Layout::Gridded, Odds::Quarters),
            (Layout::Uniform, Odds::Below(0.1)),
        ] {
            let list = Workload::new(PLANE, layout, odds, 2000, seed).oracle.sites;
            checked(PLANE, &list, None, &format!("{layout:?} {odds:?}, seed {seed}"));
        }
    }
}

#[test]
fn boxes_inside_beside_and_far_around_the_sites_give_right_diagrams() {
    let boxes = [
        [0.4, 0.45, 0.5, 0.52],
        [0.5, 0.5, 0.5 + 1e-9, 0.5 + 1e-9],
        [-0.3, 0.499_999, 1.7, 0.500_001],
        [0.3, -5.0, 0.31, 5.0],
        [30.0, -20.0, 50.0, 70.0],
        [-1e6, -1e6, 1e6, 1e6],
    ];
    for (seed, bbox) in seeds().flat_map(|seed| boxes.map(|bbox| (seed, bbox))) {
        for odds in [Odds::Uniform, Odds::Below(0.1), Odds::Mixed(30), Odds::Equal(1.0)] {
            let list = Workload::new(PLANE, Layout::Uniform, odds, 200, seed).oracle.sites;
            checked(PLANE, &list, Some(bbox), &format!("{bbox:?} {odds:?}, seed {seed}"));
        }
    }
}

#[test]
fn grids_whose_bisectors_coincide_but_for_rounding_give_right_diagrams() {
    for (seed, odds) in seeds().flat_map(|seed| ODDS.map(|odds| (seed, odds))) {
        for (side, step, offset) in [(3, 0.1, 1e6), (8, 0.1, 0.0), (8, 0.3, -1e3), (8, 1.0, 0.0)] {
            let (list, case) = (grid(side, step, offset, odds, seed), (step, offset, odds, seed));
            checked(PLANE, &list, None, &format!("{case:?}"));
            // These sides pass through vertices of the diagram.
            let [low, high] = [0.5, f64::from(side) - 1.5].map(|k| offset + k * step);
            checked(PLANE, &list, Some([low, low, high, high]), &format!("{case:?}, inside"));
        }
    }
}

#[test]
fn a_region_that_touches_itself_on_an_edge_to_the_box_stays_valid() {
    checked(PLANE, &grid(8, 1.0, 0.0, Odds::Below(0.1), 16), None, "a pinched region");
}

#[test]
fn the_regions_end_exactly_at_the_sides_of_the_box() {
    let list = Workload::new(PLANE, Layout::Uniform, Odds::Uniform, 100, 1).oracle.sites;
    let regions = checked(PLANE, &list, Some([0.01, -0.1, 0.9, 1.3]), "sides of other magnitudes");
    let all: MultiPolygon = regions.into_iter().flat_map(|region| region.geometry).collect();
    assert_eq!(all.bounding_rect(), Some(Rect::new((0.01, -0.1), (0.9, 1.3))));
}

#[test]
fn cocircular_sites_give_right_diagrams() {
    for (seed, odds) in seeds().flat_map(|seed| ODDS.map(|odds| (seed, odds))) {
        for n in [6, 13, 48] {
            checked(PLANE, &circle(n, odds, seed), None, &format!("{n} {odds:?}, seed {seed}"));
        }
    }
    let wedges = checked(PLANE, &circle(10_000, Odds::Equal(1.0), 0), None, "10,000 certain sites");
    assert_eq!(wedges.len(), 10_000);
}

#[test]
fn sites_on_a_slanting_line_get_strips() {
    let list = sites((0..3000).map(|i| ([f64::from(i) * 0.3, f64::from(i) * 0.7], 0.5)));
    let strips = checked(PLANE, &list, None, "a slanting line");
    assert_eq!(strips.len(), 3000);
    assert!(strips.iter().all(|strip| strip.geometry.lines_iter().count() <= 5));
}

#[test]
fn coordinates_of_any_magnitude_give_the_same_diagram() {
    let list = Workload::new(PLANE, Layout::Uniform, Odds::Uniform, 60, 1).oracle.sites;
    let unscaled = regions_of(&index_of(PLANE, &list), None);
    for scale in [1e-90, 1e99] {
        let scaled = sites(list.iter().map(|s| ([0, 1].map(|i| s.position[i] * scale), s.p)));
        let regions = checked(PLANE, &scaled, None, &format!("scaled by {scale:e}"));
        assert_eq!(regions.len(), unscaled.len());
        for (region, expected) in regions.iter().zip(&unscaled) {
            assert_near(region.area / scale / scale, expected.area, "a scaled area");
        }
    }
}

#[test]
fn certain_sites_get_the_voronoi_cells_of_spade() {
    let bbox = [-0.1, -0.1, 1.1, 1.1];
    let mut list = Workload::new(PLANE, Layout::Uniform, Odds::Equal(1.0), 1500, 2).oracle.sites;
    // Four far sites close every cell, and own nothing in the box.
    let far = [[-9.0, -9.0], [9.0, -9.1], [9.2, 9.0], [-9.0, 9.3]];
    list.extend((2000..).zip(far).map(|(id, at)| Site { id, position: at.into(), p: 1.0 }));
    let regions = checked(PLANE, &list, Some(bbox), "certain sites");
    assert_eq!(regions.len(), 1500);

    let points = list.iter().map(|site| Point2::new(site.position[0], site.position[1])).collect();
    let delaunay = DelaunayTriangulation::<Point2<f64>>::bulk_load_stable(points).unwrap();
    let frame = Rect::new((bbox[0], bbox[1]), (bbox[2], bbox[3])).to_polygon();
    for (region, vertex) in regions.iter().zip(delaunay.vertices()) {
        let centres = vertex.out_edges().map(|edge| edge.face().as_inner().unwrap().circumcenter());
        let cell = geo::Polygon::new(centres.map(|at| (at.x, at.y)).collect(), Vec::new());
        let [polygon] = &region.geometry.0[..] else { panic!("{region:?} is not one polygon") };
        if frame.contains(&cell) {
            assert_eq!(polygon.exterior().0.len(), cell.exterior().0.len(), "{region:?}");
            for corner in cell.exterior() {
                let gaps =
                    polygon.exterior().coords().map(|at| (at.x - corner.x).hypot(at.y - corner.y));
                assert!(gaps.fold(1.0, f64::min) < 1e-11, "{region:?} lacks {corner:?}");
            }
            assert_near(region.area, cell.unsigned_area(), "a cell's area");
        } else {
            // geo clips on a lattice of 32 bits.
            assert!(cell.intersection(&frame).xor(polygon).unsigned_area() < 1e-7, "{region:?}");
        }
    }
}

#[test]
fn certain_sites_on_a_grid_get_squares() {
    let list = grid(20, 1.0, 0.0, Odds::Equal(1.0), 0);
    let regions = checked(PLANE, &list, Some([-0.5, -0.5, 19.5, 19.5]), "a grid");
    assert_eq!(regions.len(), 400);
    for (region, site) in regions.iter().zip(&list) {
        let corners: Vec<_> = region.geometry.lines_iter().map(|edge| edge.start).collect();
        let offsets =
            corners.iter().flat_map(|at| [at.x - site.position[0], at.y - site.position[1]]);
        assert!(offsets.map(f64::abs).all(|offset| (offset - 0.5).abs() < 1e-13), "{region:?}");
        assert_eq!(corners.len(), 4, "{region:?}");
    }
}

#[test]
fn the_papers_second_figure_has_a_region_in_two_parts_and_a_site_with_none() {
    let list = sites([([-2.0, 0.0], 0.25), ([1.0, 0.0], 1.0 / 3.0), ([3.0, 0.0], 0.6)]);
    let regions = checked(PLANE, &list, Some([-4.0, 0.0, 4.0, 1.0]), "Figure 2");
    let found: Vec<_> = regions.iter().map(|r| (r.id, r.geometry.0.len(), r.area)).collect();
    assert_eq!(found, [(2, 1, 1.0), (3, 2, 7.0)]);
    assert!(!regions[0].geometry.contains(&Point::new(1.0, 0.5)), "site 2 is outside its region");
}

#[test]
fn the_papers_quadratic_instance_has_all_its_strips() {
    let list = sites(quadratic_instance(8).iter().map(|site| ([site.position[0], 0.0], site.p)));
    let regions = checked(PLANE, &list, Some([-1.0, -1.0, 11.0, 1.0]), "Theorem 1");
    assert_eq!(regions.iter().map(|region| region.geometry.0.len()).sum::<usize>(), 72);
}

#[test]
fn a_region_inside_another_is_a_hole_in_it() {
    // The weak sites win nowhere, but near the middle one all four shadow the strong site.
    let weak = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]].map(|at| (at, 0.1));
    let list = sites([([0.0, 0.0], 0.35), ([100.0, 0.0], 0.9)].into_iter().chain(weak));
    let regions = checked(PLANE, &list, Some([-2.0, -2.0, 2.0, 2.0]), "an island");
    assert_eq!(regions.iter().map(|region| region.id).collect::<Vec<_>>(), [2]);

    let mut list = list;
    list[0].p = 0.38;
    let regions = checked(PLANE, &list, Some([-2.0, -2.0, 2.0, 2.0]), "an island");
    let square =
        polygon![(x: -0.5, y: -0.5), (x: 0.5, y: -0.5), (x: 0.5, y: 0.5), (x: -0.5, y: 0.5)];
    assert_eq!((regions[0].id, regions[0].area), (1, square.unsigned_area()));
    assert_eq!((regions[1].area, regions[1].geometry.0[0].interiors().len()), (15.0, 1));
}

#[test]
fn ties_go_to_the_closer_site_and_then_to_the_smaller_id() {
    let bbox = Some([-2.0, 0.0, 4.0, 1.0]);
    let areas = |list: &[Site]| -> Vec<_> {
        checked(PLANE, list, bbox, "a tie").iter().map(|region| (region.id, region.area)).collect()
    };
    assert_eq!(areas(&sites([([2.0, 0.0], 0.25), ([1.0, 0.0], 0.2)])), [(1, 2.5), (2, 3.5)]);
    assert_eq!(areas(&sites([([2.0, 0.0], 1.0), ([1.0, 0.0], 0.5)])), [(1, 2.5), (2, 3.5)]);
    assert_eq!(areas(&sites([([1.0, 0.0], 0.3), ([1.0, 0.0], 0.1 + 0.2)])), [(1, 6.0)]);
    assert_eq!(areas(&sites(vec![([1.0, 0.0], 0.5); 5000])), [(1, 6.0)]);
}

#[test]
fn neighbours_share_their_edges_exactly() {
    let list = Workload::new(PLANE, Layout::Uniform, Odds::Uniform, 3000, 3).oracle.sites;
    let regions = regions_of(&index_of(PLANE, &list), Some([0.0, 0.0, 1.0, 1.0]));
    let edges = regions.iter().flat_map(|region| region.geometry.lines_iter());
    let on_side = |a: f64, b: f64| a == b && (a == 0.0 || a == 1.0);
    let inner = edges.filter(|e| !on_side(e.start.x, e.end.x) && !on_side(e.start.y, e.end.y));
    let inner: HashSet<_> =
        inner.map(|e| [e.start, e.end].map(|at| [at.x, at.y].map(f64::to_bits))).collect();
    assert!(inner.len() > 10_000);
    assert_eq!(inner.iter().filter(|&&[a, b]| !inner.contains(&[b, a])).count(), 0);
}

#[test]
fn a_changed_index_gives_the_diagram_of_its_current_sites_in_order_of_id() {
    let mut list = Sites::new(PLANE).unwrap();
    list.push("b", &[0.0, 0.0], 1.0).unwrap();
    list.push("gone", &[1.0, 0.0], 1.0).unwrap();
    let mut index = Index::new(list).unwrap();
    index.insert("a", &[2.0, 0.0], 1.0).unwrap();
    index.insert(7, &[6.0, 0.0], 1.0).unwrap();
    index.remove("gone");
    let regions = index.regions(Some([0.0, 0.0, 8.0, 1.0]), &|| false).unwrap();
    let found: Vec<_> = regions.iter().map(|region| (region.id, region.area)).collect();
    assert_eq!(found, [(Id::Integer(7), 4.0), (Id::Text("a"), 3.0), (Id::Text("b"), 1.0)]);
}
