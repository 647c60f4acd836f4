//! Distances on the sphere tie where symmetry says so, and are told apart everywhere else.

use fastrand::Rng;
use lnn::{Id, Index, Query, Space};

use crate::assert_rows;
use crate::common::oracle::{EARTH_RADIUS, Oracle, Site, close};
use crate::common::workloads::{ODDS, Odds, sites_of};

/// The sites laid on a line at their `metres` from a point, which the oracle then sees from 0.
fn on_a_line(sites: &[Site], metres: &[f64]) -> Oracle {
    let site = |(site, &at): (&Site, &f64)| Site { position: vec![at], ..site.clone() };
    Oracle::euclidean(sites.iter().zip(metres).map(site).collect())
}

/// Checks every query at `point`, with and without cells.
fn assert_answers(indexes: &[Index], point: &[f64], truth: &Oracle, rng: &mut Rng, case: &str) {
    let (at, nearest) = (&[0.0], truth.nearest(&[0.0]));
    for index in indexes {
        let rows = |query: Query| index.search(point, &query).unwrap();
        assert_eq!(index.lnn(point).unwrap(), truth.lnn(at).map(Id::Integer), "{case}");
        for k in [1, 3, 20] {
            assert_rows(rows(Query::top(k)), &truth.ranking(at, k), case);
            assert_rows(rows(Query::nearest(k)), &nearest[..k], case);
        }
        assert_rows(rows(Query::default()).take(30), &truth.ranking(at, 30), case);
        assert_rows(rows(Query::pareto()), &truth.pareto(at), case);
        assert!(rows(Query::nearest(1000)).map(|row| row.distance).is_sorted(), "{case}");

        let site = &nearest[rng.usize(..nearest.len()) >> rng.u32(..4)];
        let found = index.likeliness(site.id.into(), point).unwrap().unwrap();
        assert!(close(found, site.likeliness), "{case}");
        let rest = truth.filtered(|other| other.id != site.id).ranking(at, 2);
        assert_rows(rows(Query::top(2).excluding(site.id)), &rest, case);
        // The true distance, and the one reported for this site alone, hold its whole ring.
        let alone = index.among([site.id.into()]);
        let reported = alone.search(point, &Query::nearest(1)).unwrap().next().unwrap().distance;
        let inside = nearest.iter().filter(|row| row.distance <= site.distance).count();
        for radius in [site.distance, reported] {
            assert_eq!(rows(Query::nearest(1000).radius(radius)).count(), inside, "{case}");
            let coverage = index.coverage(radius, point).unwrap();
            assert!(close(coverage, truth.coverage(site.distance, at)), "{case}");
            let two = index.at_least(2, radius, point).unwrap();
            assert!(close(two, truth.at_least(2, site.distance, at)), "{case}");
        }
    }
}

fn with_and_without_cells(sites: &[Site]) -> [Index; 2] {
    [Index::new, Index::without_cells].map(|build| build(sites_of(Space::Sphere, sites)).unwrap())
}

#[test]
fn sites_of_a_grid_tie_wherever_they_are_equally_far() {
    // The step, and the first longitude and latitude, in thousandths of a degree.
    let grids = [
        (1000, 10_000, 40_000),
        (100, 14_000, 44_000),
        (10, -73_990, 40_730),
        (100, 179_500, -17_000),
        (100, 358_800, -500),
        (300, -359_700, 86_700),
        (30_000, -180_000, -90_000),
    ];
    let cases = grids.into_iter().flat_map(|grid| ODDS.map(|odds| (grid, odds)));
    for (seed, ((step, west, south), odds)) in (0..).zip(cases) {
        let (rng, rows) = (&mut Rng::with_seed(seed), 12.min((90_000 - south) / step + 1));
        let mut nodes: Vec<[i32; 2]> =
            (0..12 * rows).map(|i| [west + i % 12 * step, south + i / 12 * step]).collect();
        rng.shuffle(&mut nodes);
        let degrees = |at: [i32; 2]| at.map(|thousandths| f64::from(thousandths) / 1000.0).to_vec();
        let site = |(id, &node): (i64, &[i32; 2])| {
            let wraps = node[0] > 180_000 && id % 2 == 0;
            Site {
                id,
                position: degrees([node[0] - i32::from(wraps) * 360_000, node[1]]),
                p: odds.draw(rng),
            }
        };
        let sites: Vec<_> = (0..).zip(&nodes).map(site).collect();
        let indexes = with_and_without_cells(&sites);
        for _ in 0..12 {
            let point =
                [west + rng.i32(0..23) * step / 2, south + rng.i32(0..2 * rows - 1) * step / 2];
            let mut metres: Vec<f64> = nodes.iter().map(|&node| arc(point, node)).collect();
            // These arcs are good to a few nanometres, and unequal ones differ by far more.
            for i in 0..metres.len() {
                metres[i] = *metres.iter().find(|other| (*other - metres[i]).abs() < 2e-8).unwrap();
            }
            let case = format!("step {step}, {odds:?}, seed {seed}, at {point:?}");
            assert_answers(&indexes, &degrees(point), &on_a_line(&sites, &metres), rng, &case);
        }
    }
}

/// Metres by haversines of whole thousandths of a degree, whose differences are exact.
fn arc(a: [i32; 2], b: [i32; 2]) -> f64 {
    let sine = |thousandths: i32| (f64::from(thousandths) / 2000.0).to_radians().sin();
    let cosines = sine(180_000 - 2 * a[1].abs()) * sine(180_000 - 2 * b[1].abs());
    let turn = (a[0] - b[0]).abs().min(360_000 - (a[0] - b[0]).abs());
    let near = sine(a[1] - b[1]).powi(2) + cosines * sine(turn).powi(2);
    let far = sine(a[1] + b[1]).powi(2) + cosines * sine(180_000 - turn).powi(2);
    2.0 * EARTH_RADIUS * near.sqrt().atan2(far.sqrt())
}

#[test]
fn distances_a_micrometre_apart_do_not_tie_at_any_range() {
    let metre = EARTH_RADIUS.recip().to_degrees();
    // Along one meridian and over the pole, up to the antipode; chords are stretched from 167.9 degrees.
    let stretch = 2.0 * (180.0f64 / 181.0).asin().to_degrees() + 20.0 * 1.1e-6 * metre;
    for (seed, end) in (0..).zip([0.001, 1.0, 90.0, 160.0, stretch, 175.0, 179.999_9, 180.0]) {
        for gap in [1.1e-6, 0.01, 0.25] {
            let rng = &mut Rng::with_seed(seed);
            let mut arcs: Vec<f64> =
                (0..80).map(|i| end - f64::from(i / 2) * gap * metre).collect();
            rng.shuffle(&mut arcs);
            let site = |(id, &arc): (i64, &f64)| {
                let position =
                    if arc <= 130.0 { vec![10.0, arc - 40.0] } else { vec![-170.0, 220.0 - arc] };
                Site { id, position, p: Odds::Below(0.1).draw(rng) }
            };
            let sites: Vec<_> = (0..).zip(&arcs).map(site).collect();
            let metres: Vec<f64> = arcs.iter().map(|arc| arc / metre).collect();
            let (truth, case) = (on_a_line(&sites, &metres), format!("{gap} m apart at {end}"));
            assert_answers(&with_and_without_cells(&sites), &[10.0, -40.0], &truth, rng, &case);
        }
    }
}

#[test]
fn every_route_agrees_among_sites_closer_than_the_resolution() {
    for (seed, odds) in (0..).zip(ODDS) {
        let rng = &mut Rng::with_seed(seed);
        let site =
            |id| Site { id, position: vec![1.0 + 2e-11 * rng.f64(), 0.0], p: odds.draw(rng) };
        let sites: Vec<_> = (0..500).map(site).collect();
        let [index, _] = with_and_without_cells(&sites);
        let rows = |k| Vec::from_iter(index.search(&[0.0, 0.0], &Query::top(k)).unwrap());
        let all = rows(1000);
        for row in all.iter().filter(|row| row.likeliness > 1e-290) {
            assert_eq!(index.likeliness(row.id, &[0.0, 0.0]), Ok(Some(row.likeliness)), "{odds:?}");
        }
        for k in [1, 2, 10] {
            assert!(
                rows(k).iter().map(|row| row.id).eq(all[..k].iter().map(|row| row.id)),
                "{odds:?} {k}"
            );
        }
    }
}
