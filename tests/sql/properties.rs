//! Every SQL function against the oracle, on random sites.

use lnn::Space;
use rusqlite::params;

use crate::common::oracle::{Oracle, close};
use crate::common::workloads::{LAYOUTS, ODDS, Workload};
use crate::support::Db;

/// Checks every query at `point`, which reaches SQL as a JSON array.
fn check(db: &Db, oracle: &Oracle, point: &[f64], rng: &mut fastrand::Rng) {
    let at = format!("{point:?}");
    let nearest = oracle.nearest(point);
    // Between two distances, so that rounding cannot decide whether a site is inside.
    let gaps: Vec<_> = nearest
        .windows(2)
        .filter(|pair| pair[1].distance > 1.001 * pair[0].distance + 1e-3)
        .collect();
    let radius = rng.choice(gaps).map_or(1e9, |pair| (pair[0].distance + pair[1].distance) / 2.0);
    let (id, k) = (nearest[rng.usize(..nearest.len().min(4))].id, rng.usize(1..12));

    let best: Option<i64> = db.query_row("SELECT lnn('s', ?1)", [&at], |row| row.get(0)).unwrap();
    assert_eq!(best, oracle.lnn(point), "at {at}");
    let near = |radius| {
        oracle
            .filtered(|site| nearest.iter().any(|row| row.id == site.id && row.distance <= radius))
    };
    let evens = format!("{:?}", (0..=oracle.sites.len()).step_by(2).collect::<Vec<_>>());
    let ranking = |oracle: &Oracle| oracle.ranking(point, k);
    db.lists("lnn('s', ?1) WHERE k = ?2", params![at, k as i64], &ranking(oracle));
    db.lists(
        "lnn('s', ?1) WHERE k = ?2 AND radius = ?3",
        params![at, k as i64, radius],
        &ranking(&near(radius)),
    );
    db.lists(
        "lnn('s', ?1) WHERE excluding = ?3 LIMIT ?2",
        params![at, k as i64, id],
        &ranking(&oracle.filtered(|s| s.id != id)),
    );
    db.lists(
        "lnn('s', ?1) WHERE k = ?2 AND among = ?3",
        params![at, k as i64, evens],
        &ranking(&oracle.filtered(|s| s.id % 2 == 0)),
    );
    db.lists("lnn_nearest('s', ?1)", [&at], &nearest);
    let likely: Vec<_> = nearest.iter().filter(|row| row.p >= 0.3).take(k).cloned().collect();
    db.lists(
        "lnn_nearest('s', ?1) WHERE k = ?2 AND min_probability = 0.3",
        params![at, k as i64],
        &likely,
    );
    db.lists("lnn_pareto('s', ?1)", [&at], &oracle.pareto(point));

    let approximate =
        "SELECT max(distance) FROM lnn_nearest('s', ?1) WHERE k = 1 AND epsilon = 0.5";
    let distance: f64 = db.query_row(approximate, [&at], |row| row.get(0)).unwrap();
    assert!(distance <= 1.5001 * nearest[0].distance + 1e-6, "at {at}");

    let chance = rng.f64();
    for (function, parameter, expected) in [
        ("lnn_likeliness('s',", id as f64, oracle.likeliness(&id, point)),
        ("lnn_coverage('s',", radius, Some(oracle.coverage(radius, point))),
        ("lnn_at_least('s', 3,", radius, Some(oracle.at_least(3, radius, point))),
        ("lnn_reach('s',", chance, oracle.reach(chance, point)),
        ("lnn_expected_distance('s',", radius, Some(oracle.expected_distance(radius, point))),
    ] {
        let found: Option<f64> = db
            .query_row(&format!("SELECT {function} ?1, ?2)"), params![parameter, at], |row| {
                row.get(0)
            })
            .unwrap();
        let agrees = found
            .zip(expected)
            .map_or(found == expected, |(found, expected)| close(found, expected));
        assert!(agrees, "{function} {parameter}, {at}) gave {found:?}, not {expected:?}");
    }
}

#[test]
fn every_function_agrees_with_the_oracle() {
    let spaces = [1, 2, 3, 4, 16].map(Space::Euclidean).into_iter().chain([Space::Sphere]);
    for (seed, (space, layout)) in
        (0..).zip(spaces.flat_map(|space| LAYOUTS.map(|layout| (space, layout))))
    {
        for odds in ODDS {
            println!("{space:?}, {layout:?}, {odds:?}, seed {seed}");
            let mut workload = Workload::new(space, layout, odds, 90, seed);
            let db = Db::with("");
            db.fill("s", space.dimensions(), &workload.oracle.sites);
            let columns: Vec<String> =
                (0..space.dimensions()).map(|axis| format!("c{axis}")).collect();
            let options = if space == Space::Sphere {
                "lon=c0', 'lat=c1".into()
            } else {
                format!("coords={}", columns.join(","))
            };
            db.run(&format!("SELECT lnn_create('s', '{options}')"));
            for _ in 0..3 {
                let point = workload.point();
                check(&db, &workload.oracle, &point, &mut workload.rng);
            }
        }
    }
}

#[test]
fn each_interval_belongs_to_the_lnn_of_its_points() {
    for (seed, odds) in (0..).zip(ODDS) {
        let workload = Workload::new(Space::Euclidean(1), LAYOUTS[0], odds, 40, seed);
        let db = Db::with("");
        db.fill("s", 1, &workload.oracle.sites);
        db.run("SELECT lnn_create('s', 'x=c0')");
        let mut cells =
            db.prepare("SELECT id, max(lo, -9), min(hi, 9) FROM lnn_cells('s')").unwrap();
        let mut end = -9.0;
        for cell in cells.query_map([], |row| <(i64, f64, f64)>::try_from(row)).unwrap() {
            let (id, lo, hi) = cell.unwrap();
            assert_eq!(
                (workload.oracle.lnn(&[lo + 0.37 * (hi - lo)]), lo),
                (Some(id), end),
                "{odds:?}"
            );
            end = hi;
        }
        assert_eq!(end, 9.0);
    }
}

#[test]
fn a_batch_agrees_with_the_oracle() {
    let mut workload = Workload::new(Space::Euclidean(2), LAYOUTS[1], ODDS[0], 200, 1);
    let db = Db::with("");
    db.fill("s", 2, &workload.oracle.sites);
    db.run("ALTER TABLE s ADD part DEFAULT 'a'; SELECT lnn_create('s', 'coords=c0,c1', 'partition=part')");
    // More points than one round takes.
    let points: Vec<Vec<f64>> = (0..100).map(|_| workload.point()).collect();
    let bytes: Vec<u8> =
        points.concat().iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>().repeat(1400);
    let blob: Vec<u8> =
        db.query_row("SELECT lnn_batch('s', 2, 'a', ?1)", [bytes], |row| row.get(0)).unwrap();
    let expected: Vec<u8> = points
        .iter()
        .flat_map(|point| workload.oracle.ranking(point, 2))
        .flat_map(|row| row.id.to_le_bytes())
        .collect();
    assert!(blob.starts_with(&expected.repeat(1400)));
}
