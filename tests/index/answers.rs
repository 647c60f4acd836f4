//! Small inputs whose answers are known by hand or from the paper.

use lnn::{Id, Index, Order, Query, Sites, Space, Strategy};

use crate::common::oracle::{Oracle, Site, close};
use crate::common::workloads::sites_of;

/// Runs `check` on sites on a line, in 1D, 2D and 3D, with and without cells. It gets the index and
/// a function from a place on the line to a point.
fn on_a_line(sites: &[(i64, f64, f64)], check: impl Fn(&Index, &dyn Fn(f64) -> Vec<f64>)) {
    for dimensions in 1..=3 {
        let at = |x: f64| [x, 5.0, -2.0][..dimensions].to_vec();
        let list: Vec<_> =
            sites.iter().map(|&(id, x, p)| Site { id, position: at(x), p }).collect();
        for strategy in [Strategy::Lvd, Strategy::Pareto] {
            let sites = sites_of(Space::Euclidean(dimensions), &list);
            check(&Index::build(sites, strategy, &|| false).unwrap(), &at);
        }
    }
}

#[track_caller]
fn assert_ranking(index: &Index, point: &[f64], query: &Query, expected: &[(i64, f64)]) {
    let rows: Vec<_> = index.search(point, query).unwrap().collect();
    let same = |(row, &(id, likeliness)): (&lnn::Neighbour, _)| {
        row.id == Id::Integer(id) && close(row.likeliness, likeliness)
    };
    assert!(rows.len() == expected.len() && rows.iter().zip(expected).all(same), "{rows:?}");
    if *query == Query::default() {
        assert_eq!(index.lnn(point).unwrap(), expected.first().map(|&(id, _)| Id::Integer(id)));
    }
}

fn assert_line_ranking(sites: &[(i64, f64, f64)], x: f64, expected: &[(i64, f64)]) {
    on_a_line(sites, |index, at| assert_ranking(index, &at(x), &Query::default(), expected));
}

const THREE: [(i64, f64, f64); 3] = [(1, 1.0, 0.4), (2, 2.0, 0.5), (3, 3.0, 0.9)];

#[test]
fn the_papers_figure_2_is_not_decomposable() {
    let sites = [(1, -2.0, 0.25), (2, 1.0, 1.0 / 3.0), (3, 3.0, 0.6)];
    assert_line_ranking(&sites, 0.0, &[(2, 1.0 / 3.0), (3, 0.3), (1, 1.0 / 6.0)]);
}

#[test]
fn three_sites_have_the_odds_worked_by_hand() {
    assert_line_ranking(&THREE, 0.0, &[(1, 0.4), (2, 0.3), (3, 0.27)]);
    on_a_line(&THREE, |index, at| {
        let point = at(0.0);
        assert!(close(index.coverage(2.0, &point).unwrap(), 0.7));
        assert!(close(index.at_least(2, 3.0, &point).unwrap(), 0.65));
        assert!(close(index.expected_distance(10.0, &point).unwrap(), 2.11));
        assert_eq!(index.expected_distance(f64::INFINITY, &point), Ok(f64::INFINITY));
        assert_eq!(index.reach(0.9, &point), Ok(Some(3.0)));
        assert_eq!(index.reach(0.99, &point), Ok(None));
        assert_eq!(index.likeliness(4.into(), &point), Ok(None));
    });
}

#[test]
fn a_site_left_out_casts_no_shadow() {
    on_a_line(&THREE, |index, at| {
        let expected = [(3, 0.54), (1, 0.4)];
        let excluding = Query { excluding: Some(2.into()), ..Query::default() };
        assert_ranking(index, &at(0.0), &excluding, &expected);
        assert_ranking(&index.among([1.into(), 3.into()]), &at(0.0), &Query::default(), &expected);
    });
}

#[test]
fn reach_allows_for_rounding_but_certainty_needs_a_certain_site() {
    on_a_line(&[(1, 1.0, 0.1), (2, 2.0, 0.2)], |index, at| {
        assert_eq!(index.reach(0.28, &at(0.0)), Ok(Some(2.0)));
    });
    let halves: Vec<_> = (1..=54).map(|id| (id, id as f64, 0.5)).collect();
    on_a_line(&halves, |index, at| assert_eq!(index.reach(1.0, &at(0.0)), Ok(None)));
}

#[test]
fn sites_at_one_distance_do_not_shadow_each_other() {
    assert_line_ranking(&[(1, 0.0, 0.5), (2, 2.0, 0.9)], 1.0, &[(2, 0.9), (1, 0.5)]);
    let ring = |p| [(1, 1.0, 0.3), (2, -1.0, 0.3), (3, 2.0, p)];
    assert_line_ranking(&ring(0.6), 0.0, &[(1, 0.3), (2, 0.3), (3, 0.294)]);
    assert_line_ranking(&ring(0.7), 0.0, &[(3, 0.343), (1, 0.3), (2, 0.3)]);
}

#[test]
fn ties_go_to_the_closer_site_then_the_smaller_id() {
    assert_line_ranking(&[(2, 1.0, 0.2), (1, 2.0, 0.25)], 0.0, &[(2, 0.2), (1, 0.2)]);
    assert_line_ranking(&[(2, 1.0, 0.5), (1, 2.0, 1.0)], 0.0, &[(2, 0.5), (1, 0.5)]);
    assert_line_ranking(&[(1, 1.0, 0.3), (2, 1.0, 0.1 + 0.2)], 0.0, &[(1, 0.3), (2, 0.3)]);
}

#[test]
fn a_tie_holds_across_a_hundred_thousand_factors() {
    let p = 1e-5f64;
    let mut sites: Vec<_> = (1..=100_000).map(|id| (id, id as f64, p)).collect();
    for (excess, winner) in [(3e-13, 1), (3e-12, 0)] {
        sites.push((0, 1e6, p * (-1e5 * (-p).ln_1p()).exp() * (1.0 + excess)));
        let list: Vec<_> =
            sites.iter().map(|&(id, x, p)| Site { id, position: vec![x], p }).collect();
        let index = Index::new(sites_of(Space::Euclidean(1), &list)).unwrap();
        assert_eq!(index.lnn(&[0.0]), Ok(Some(winner.into())));
        sites.pop();
    }
}

#[test]
fn ids_order_as_in_sqlite_and_come_back_unchanged() {
    let ids = [Id::Integer(-3), Id::Integer((1 << 53) + 1), "10".into(), "9".into(), "é".into()];
    let mut sites = Sites::new(Space::Euclidean(1)).unwrap();
    ids.iter().rev().for_each(|&id| sites.push(id, &[0.0], 0.5).unwrap());
    let index = Index::new(sites).unwrap();
    for order in [Order::Likeliest, Order::Nearest, Order::Pareto] {
        let rows = index.search(&[1.0], &Query { order, ..Query::default() }).unwrap();
        assert_eq!(rows.map(|row| row.id).collect::<Vec<_>>(), ids);
    }
}

#[test]
fn many_coincident_sites_need_little_stack() {
    let check = || {
        let sites: Vec<_> = (1..=100_000).rev().map(|id| (id, 1.0, 0.5)).collect();
        on_a_line(&sites, |index, at| {
            assert_eq!(index.lnn(&at(0.0)), Ok(Some(1.into())));
            assert_ranking(index, &at(0.0), &Query::top(2), &[(1, 0.5), (2, 0.5)]);
        });
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn an_integer_grid_queried_at_half_integers_ties_exactly() {
    let site = |i: i64| Site {
        id: i,
        position: vec![(i % 30) as f64, (i / 30) as f64],
        p: (i * 7 % 5) as f64 / 8.0 + 0.125,
    };
    let oracle = Oracle::euclidean((0..900).map(site).collect());
    let index = Index::new(sites_of(Space::Euclidean(2), &oracle.sites)).unwrap();
    for step in 0..62 * 62 {
        let point = [f64::from(step % 62 - 1) / 2.0, f64::from(step / 62 - 1) / 2.0];
        assert_eq!(index.lnn(&point).unwrap(), oracle.lnn(&point).map(Id::Integer), "{point:?}");
    }
}

#[test]
fn tiny_probabilities_cover_a_little() {
    let sites: Vec<_> = (1..=10).map(|id| (id, id as f64, 1e-18)).collect();
    on_a_line(&sites, |index, at| assert!(close(index.coverage(10.0, &at(0.0)).unwrap(), 1e-17)));
}

#[test]
fn without_a_possible_site_there_is_no_answer() {
    assert_line_ranking(&[], 0.0, &[]);
    assert_line_ranking(&[(1, 1.0, 0.0), (2, 2.0, 0.0)], 0.0, &[]);
    assert_line_ranking(&[(1, 1.0, 0.2)], -1e100, &[(1, 0.2)]);
    assert_line_ranking(&[(1, 1.0, 1.0), (2, 2.0, 1.0)], 0.0, &[(1, 1.0)]);
}

fn on_the_sphere(sites: &[([f64; 2], f64)]) -> Index {
    let site = |(id, &(at, p)): (i64, &([f64; 2], f64))| Site { id, position: at.to_vec(), p };
    Index::new(sites_of(Space::Sphere, &(1..).zip(sites).map(site).collect::<Vec<_>>())).unwrap()
}

#[test]
fn great_circles_are_right_to_a_millimetre() {
    let half_turn = std::f64::consts::PI * 6_371_008.8;
    let cases = [
        (&[[-179.9, 0.0], [179.0, 0.0]][..], [179.9, 0.0], 22_239.016),
        (&[[180.0, 89.9], [0.0, 89.5]], [0.0, 89.9], 22_239.016),
        (&[[13.4, 52.52]], [2.35, 48.85], 877_677.740),
        (&[[10.0, 50.000_000_1]], [10.0, 50.0], 0.011),
        (&[[-170.0, -50.000_000_1]], [10.0, 50.0], half_turn - 0.011),
    ];
    for (positions, point, metres) in cases {
        let index = on_the_sphere(&positions.iter().map(|&at| (at, 1.0)).collect::<Vec<_>>());
        let best = index.search(&point, &Query::top(1)).unwrap().next().unwrap();
        assert!(best.id == 1.into() && (best.distance - metres).abs() < 1e-3, "{best:?}");
    }
}

#[test]
fn the_antimeridian_and_each_pole_are_one_place() {
    for pair in [[[180.0, 10.0], [-180.0, 10.0]], [[12.0, 90.0], [-77.0, 90.0]]] {
        let index = on_the_sphere(&pair.map(|at| (at, 0.5)));
        assert_ranking(&index, &[170.0, 0.0], &Query::default(), &[(1, 0.5), (2, 0.5)]);
    }
}
