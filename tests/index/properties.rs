//! Every query against the oracle, in every space, layout and kind of probabilities.

use lnn::{Id, Index, Order, Query, Space};

use crate::common::oracle::{Row, close};
use crate::common::workloads::{LAYOUTS, Layout, ODDS, Odds, SMOOTH, Workload};
use crate::{SPACES, assert_rows};

/// Calls `check` with `points` query points for each combination, and a label that replays it.
fn for_each_case(salt: u64, points: usize, check: impl Fn(&mut Workload, &Index, &[f64], &str)) {
    let mut seed = salt << 16;
    for space in SPACES {
        for layout in LAYOUTS {
            for odds in ODDS {
                seed += 1;
                let n = [3, 17, 130, 400, 900][fastrand::Rng::with_seed(seed).usize(..5)];
                let mut workload = Workload::new(space, layout, odds, n, seed);
                let index = Index::new(workload.sites()).unwrap();
                for i in 0..points {
                    let point = if i % 4 == 3 { workload.far_point() } else { workload.point() };
                    let case =
                        format!("{space:?} {layout:?} {odds:?} n={n} seed={seed} at {point:?}");
                    check(&mut workload, &index, &point, &case);
                }
            }
        }
    }
}

/// A radius between two sites' distances, clear of rounding.
fn some_radius(workload: &mut Workload, nearest: &[Row]) -> f64 {
    nearest[workload.rng.usize(..nearest.len())].distance * 1.000_001 + 1e-6
}

#[test]
fn the_lnn_is_the_oracles_with_and_without_cells() {
    for_each_case(1, 40, |workload, index, point, case| {
        let expected = workload.oracle.lnn(point).map(Id::Integer);
        assert_eq!(index.lnn(point).unwrap(), expected, "{case}");
        let plain = index.with_cells(lnn::Strategy::Pareto, &|| false).unwrap();
        assert_eq!(plain.lnn(point).unwrap(), expected, "{case}");
        let first = workload.oracle.ranking(point, 1);
        assert_rows(index.likeliest(point).unwrap(), &first, case);
    });
}

#[test]
fn smooth_probabilities_are_ranked_as_by_the_oracle() {
    for (seed, &space) in (0..).zip(&SPACES[..4]) {
        for odds in SMOOTH {
            let mut workload = Workload::new(space, Layout::Uniform, odds, 8000, seed);
            let index = Index::new(workload.sites()).unwrap();
            for i in 0..60 {
                let point = if i % 6 == 0 { workload.far_point() } else { workload.point() };
                let (k, case) = ([1, 3, 20][i % 3], format!("{space:?} {odds:?} at {point:?}"));
                let expected = workload.oracle.ranking(&point, k);
                assert_rows(index.search(&point, &Query::top(k)).unwrap(), &expected, &case);
                assert_rows(index.likeliest(&point).unwrap(), &expected[..1], &case);
            }
        }
    }
}

#[test]
fn rankings_are_the_oracles_whether_bounded_or_read_lazily() {
    for_each_case(2, 8, |workload, index, point, case| {
        let k = [1, 2, 10, 70, 150][workload.rng.usize(..5)];
        let expected = workload.oracle.ranking(point, k);
        assert_rows(index.search(point, &Query::top(k)).unwrap(), &expected, case);
        assert_rows(index.search(point, &Query::default()).unwrap().take(k), &expected, case);
    });
}

#[test]
fn parameters_act_as_defined_in_every_order() {
    for_each_case(3, 8, |workload, index, point, case| {
        let nearest = workload.oracle.nearest(point);
        let excluded = nearest[workload.rng.usize(..nearest.len()) >> workload.rng.u32(..8)].id;
        let radius =
            if workload.rng.bool() { some_radius(workload, &nearest) } else { f64::INFINITY };
        let (k, min_probability) =
            (workload.rng.usize(..80), nearest[0].p * workload.rng.f64().round());
        let rest = workload.oracle.filtered(|site| site.id != excluded);
        let likely =
            rest.nearest(point).into_iter().filter(|row| row.p >= min_probability).collect();
        let orders = [
            (Order::Likeliest, rest.ranking(point, k + 200)),
            (Order::Nearest, likely),
            (Order::Pareto, rest.pareto(point)),
        ];
        for (order, mut expected) in orders {
            if order == Order::Likeliest && radius.is_finite() {
                let inside = |id| nearest.iter().any(|row| row.id == id && row.distance <= radius);
                expected = rest.filtered(|site| inside(site.id)).ranking(point, k);
            }
            expected.retain(|row| row.distance <= radius);
            expected.truncate(k);
            let excluding = Some(excluded.into());
            let min_probability = if order == Order::Nearest { min_probability } else { 0.0 };
            let query = Query { order, k, radius, excluding, min_probability, ..Query::default() };
            assert_rows(
                index.search(point, &query).unwrap(),
                &expected,
                &format!("{case} {query:?}"),
            );
        }
    });
}

#[test]
fn a_least_likeliness_cuts_off_only_rows_below_it() {
    for_each_case(4, 4, |workload, index, point, case| {
        for order in [Order::Likeliest, Order::Nearest, Order::Pareto] {
            let all = Query { order, k: 100, ..Query::default() };
            let rows: Vec<_> = index.search(point, &all).unwrap().collect();
            let Some(row) = workload.rng.choice(&rows) else { continue };
            let query = Query { min_likeliness: row.likeliness, ..all };
            let prefix: Vec<_> = index.search(point, &query).unwrap().collect();
            assert_eq!(prefix, rows[..prefix.len()], "{case} {query:?}");
            let lost = rows[prefix.len()..].iter().find(|cut| cut.likeliness >= row.likeliness);
            assert_eq!(lost, None, "{case} {query:?}");
        }
    });
}

#[test]
fn a_least_likeliness_ends_every_order_early() {
    let mut workload =
        Workload::new(Space::Euclidean(2), Layout::Uniform, Odds::Equal(0.5), 500, 1);
    let (index, point) = (Index::new(workload.sites()).unwrap(), workload.point());
    for order in [Order::Likeliest, Order::Nearest] {
        let query = Query { order, min_likeliness: 0.1, ..Query::default() };
        assert_eq!(index.search(&point, &query).unwrap().count(), 3);
    }
}

#[test]
fn approximate_neighbours_are_within_their_factor() {
    for_each_case(5, 4, |workload, index, point, case| {
        let query = Query { epsilon: 0.5, ..Query::nearest(workload.rng.usize(1..12)) };
        let exact = workload.oracle.nearest(point);
        let rows: Vec<_> = index.search(point, &query).unwrap().collect();
        assert_eq!(rows.len(), query.k.min(exact.len()), "{case}");
        for (row, bound) in rows.iter().zip(&exact) {
            assert!(row.distance <= 1.5 * bound.distance + 1e-6, "{case}");
            let own = exact.iter().find(|own| Id::Integer(own.id) == row.id).unwrap();
            assert!(close(row.likeliness, own.likeliness), "{case}");
        }
    });
}

#[test]
fn odds_are_the_oracles() {
    for_each_case(6, 4, |workload, index, point, case| {
        let nearest = workload.oracle.nearest(point);
        let radius = some_radius(workload, &nearest);
        let (oracle, rng) = (&workload.oracle, &mut workload.rng);
        let check = |name: &str, found: f64, expected: f64| {
            let near_zero =
                oracle.sphere && name.contains("distance") && (found - expected).abs() < 1e-6;
            assert!(
                close(found, expected) || near_zero,
                "{case}: {name} {found}, expected {expected}"
            );
        };
        let site = &nearest[rng.usize(..nearest.len())];
        check(
            "likeliness",
            index.likeliness(site.id.into(), point).unwrap().unwrap(),
            site.likeliness,
        );
        let coverage = oracle.coverage(radius, point);
        check("coverage", index.coverage(radius, point).unwrap(), coverage);
        let m = rng.usize(..=nearest.len() + 1) >> rng.u32(..8);
        check(
            "at least",
            index.at_least(m, radius, point).unwrap(),
            oracle.at_least(m, radius, point),
        );
        let mean = oracle.expected_distance(radius, point);
        check("expected distance", index.expected_distance(radius, point).unwrap(), mean);
        for chance in [coverage * rng.f64(), 0.999, 1.0] {
            let (found, expected) =
                (index.reach(chance, point).unwrap(), oracle.reach(chance, point));
            check("distance to reach", found.unwrap_or(-1.0), expected.unwrap_or(-1.0));
        }
    });
}

#[test]
fn a_site_is_within_its_own_distance() {
    for_each_case(7, 4, |_, index, point, case| {
        for (before, row) in index.search(point, &Query::nearest(20)).unwrap().enumerate() {
            let query = Query { radius: row.distance, ..Query::nearest(20) };
            assert!(index.search(point, &query).unwrap().count() > before, "{case}");
        }
    });
}

#[test]
fn among_answers_as_if_only_those_sites_existed() {
    for_each_case(8, 1, |workload, index, point, case| {
        let ids: Vec<i64> = (0..40).map(|_| workload.rng.i64(-5..200)).collect();
        let expected = workload.oracle.filtered(|site| ids.contains(&site.id)).ranking(point, 50);
        let subset = index.among(ids.iter().map(|&id| Id::Integer(id)));
        assert_rows(subset.search(point, &Query::default()).unwrap(), &expected, case);
    });
}

#[test]
fn batches_give_the_answers_of_single_queries() {
    // The last is large enough for its points to be answered out of order.
    for (space, n) in SPACES.map(|space| (space, 300)).into_iter().chain([(SPACES[1], 100_000)]) {
        let mut workload = Workload::new(space, Layout::Clustered, Odds::Uniform, n, 9);
        let index = Index::new(workload.sites()).unwrap();
        let points: Vec<_> = (0..9000).map(|_| workload.point()).collect();
        let ids = index.lnn_batch(&points.concat()).unwrap();
        let batch = index.search_batch(&points.concat(), &Query::top(2)).unwrap();
        assert_eq!((ids.len(), batch.len()), (points.len(), points.len()));
        for (i, point) in points.iter().enumerate() {
            let rows: Vec<_> = index.search(point, &Query::top(2)).unwrap().collect();
            assert_eq!((ids[i], batch.rows(i)), (Some(rows[0].id), &rows[..]));
        }
    }
}
