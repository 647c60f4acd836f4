//! Precomputed cells never change an answer, on sites and at points chosen to be hard for them.

use fastrand::Rng;
use lnn::{Index, Query, Space};

use crate::SPACES;
use crate::common::oracle::Site;
use crate::common::workloads::{Layout, ODDS, Odds, SMOOTH, Workload, gaussian, sites_of};

/// Compares the LNN, and now and then whole rows, with and without cells.
fn assert_cells_change_nothing(space: Space, sites: &[Site], points: &[Vec<f64>], case: &str) {
    let index = Index::new(sites_of(space, sites)).unwrap();
    let plain = Index::without_cells(sites_of(space, sites)).unwrap();
    for (i, point) in points.iter().enumerate() {
        assert_eq!(index.lnn(point), plain.lnn(point), "{case} at {point:?}");
        if let Some(&k) = [1, 1, 10].get(i % 16) {
            let top = |index| Vec::from_iter(Index::search(index, point, &Query::top(k)).unwrap());
            assert_eq!(top(&index), top(&plain), "{case} at {point:?}");
        }
    }
}

/// Sites themselves, points on or a hair off the bisector of two, and points around one.
fn hard_points(space: Space, sites: &[Site], rng: &mut Rng) -> Vec<Vec<f64>> {
    let mut point = |i: usize| {
        let [a, b] = [0; 2].map(|_| &sites[rng.usize(..sites.len())].position);
        let share = match i % 4 {
            0 => 0.0,
            1 => 0.5,
            2 => 0.5 + gaussian(rng) * 10f64.powi(-rng.i32(3..17)),
            _ => f64::NAN,
        };
        let spread = 10f64.powi(-rng.i32(0..4));
        let mut share = |_| if share.is_nan() { spread * gaussian(rng) } else { share };
        a.iter().zip(b).map(|(a, b)| a + (b - a) * share(0)).collect::<Vec<_>>()
    };
    (0..600).map(&mut point).filter(|point| space.check(point).is_ok()).collect()
}

#[test]
fn on_larger_sets() {
    let kinds =
        [Odds::Uniform, Odds::Quarters, Odds::Below(0.1), Odds::Below(0.001), Odds::Mixed(1000)];
    for (seed, &space) in (0..).zip(&SPACES[..4]) {
        for layout in [Layout::Uniform, Layout::Clustered, Layout::Gridded] {
            for odds in
                kinds.into_iter().chain(SMOOTH.into_iter().filter(|_| layout == Layout::Uniform))
            {
                let mut workload = Workload::new(space, layout, odds, 5000, seed);
                let point = |i| if i % 7 == 0 { workload.far_point() } else { workload.point() };
                let points: Vec<_> = (0..3000).map(point).collect();
                let case = format!("{space:?} {layout:?} {odds:?}");
                assert_cells_change_nothing(space, &workload.oracle.sites, &points, &case);
            }
        }
    }
}

#[test]
fn at_any_scale_and_offset() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let space = Space::Euclidean(rng.usize(1..=3));
        let layout = [Layout::Uniform, Layout::Clustered, Layout::Gridded][rng.usize(..3)];
        let odds = ODDS[rng.usize(..ODDS.len())];
        let mut sites = Workload::new(space, layout, odds, rng.usize(2..120), seed).oracle.sites;
        let scale = 10f64.powi(if rng.bool() { rng.i32(-170..80) } else { rng.i32(-3..3) });
        let offset = scale * 10f64.powi(rng.i32(-1..17));
        let stretch = 10f64.powi(-rng.i32(0..3).pow(3));
        for site in &mut sites {
            site.position[0] *= stretch;
            site.position.iter_mut().for_each(|x| *x = *x * scale + offset);
        }
        let points = hard_points(space, &sites, &mut rng);
        assert_cells_change_nothing(space, &sites, &points, &format!("seed {seed}"));
    }
}

#[test]
fn at_the_poles_the_antimeridian_and_the_edges_of_the_cube() {
    let corner = 0.5f64.sqrt().atan().to_degrees();
    let places =
        [[0.0, 90.0], [33.0, -90.0], [180.0, 0.0], [45.0, 0.0], [-135.0, corner], [0.0, 45.0]];
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let ([lon, lat], width) = (places[rng.usize(..places.len())], 10f64.powi(rng.i32(-13..2)));
        let odds = ODDS[rng.usize(..ODDS.len())];
        let layout = [Layout::Uniform, Layout::Gridded][rng.usize(..2)];
        let mut sites =
            Workload::new(Space::Euclidean(2), layout, odds, rng.usize(2..120), seed).oracle.sites;
        let lon_width = if lat.abs() == 90.0 { 25.0 } else { width };
        for Site { position, .. } in &mut sites {
            let [x, y] = [position[0] - 0.5, position[1] - 0.5];
            *position = vec![lon + x * lon_width, (lat + y * width).clamp(-90.0, 90.0)];
        }
        let points = hard_points(Space::Sphere, &sites, &mut rng);
        assert_cells_change_nothing(Space::Sphere, &sites, &points, &format!("seed {seed}"));
    }
}

#[test]
fn with_probabilities_of_every_magnitude_or_nearly_tied() {
    let kinds: [fn(&mut Rng) -> f64; 5] = [
        |rng| 10f64.powf(-320.0 * rng.f64()),
        |rng| 1e-305 * rng.f64(),
        |rng| 1.0 - 10f64.powi(-rng.i32(0..18)),
        |rng| 1e-9 * (1.0 + 1e-8 * rng.f64()),
        |rng| (1.0 + 1e-11 * f64::from(rng.u32(..3))) / f64::from(rng.u32(2..7)),
    ];
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (space, kind) = (SPACES[rng.usize(..4)], kinds[rng.usize(..kinds.len())]);
        let layout = [Layout::Uniform, Layout::Gridded][rng.usize(..2)];
        let mut sites =
            Workload::new(space, layout, Odds::Uniform, rng.usize(2..300), seed).oracle.sites;
        sites.iter_mut().for_each(|site| site.p = kind(&mut rng));
        let points = hard_points(space, &sites, &mut rng);
        assert_cells_change_nothing(space, &sites, &points, &format!("seed {seed}"));
    }
}

#[test]
fn cells_keep_within_their_bytes() {
    for odds in [Odds::Uniform, Odds::Below(0.1), Odds::Below(0.001)] {
        for layout in [Layout::Uniform, Layout::Clustered, Layout::Collinear] {
            let index =
                Index::new(Workload::new(SPACES[1], layout, odds, 4000, 1).sites()).unwrap();
            assert!(index.bytes() <= 128 * index.len(), "{layout:?} {odds:?}: {}", index.bytes());
        }
    }
}
