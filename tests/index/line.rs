//! The diagram on a line.

use lnn::{Error, Id, Index, Space, Strategy};

use crate::common::oracle::{Oracle, Site};
use crate::common::workloads::{LAYOUTS, ODDS, Workload, quadratic_instance, sites_of};

const LINE: Space = Space::Euclidean(1);

fn sites(list: impl IntoIterator<Item = (f64, f64)>) -> Vec<Site> {
    (1..).zip(list).map(|(id, (x, p))| Site { id, position: vec![x], p }).collect()
}

fn cells(sites: &[Site]) -> Vec<(i64, f64, f64)> {
    let index = Index::without_cells(sites_of(LINE, sites)).unwrap();
    let (mut stream, mut cells) = (index.intervals(&|| false).unwrap(), Vec::new());
    while let Some(cell) = stream.next_interval(&|| false).unwrap() {
        let Id::Integer(id) = cell.id else { panic!("{cell:?}") };
        cells.push((id, cell.lo, cell.hi));
    }
    cells
}

#[test]
fn the_papers_figure_2_has_a_disconnected_region() {
    let found = cells(&sites([(-2.0, 0.25), (1.0, 1.0 / 3.0), (3.0, 0.6)]));
    let expected = [(3, f64::NEG_INFINITY, -0.5), (2, -0.5, 0.5), (3, 0.5, f64::INFINITY)];
    assert_eq!(found, expected);
}

#[test]
fn the_papers_theorem_1_is_quadratic() {
    for n in [4, 8, 16, 32] {
        assert_eq!(cells(&quadratic_instance(n)).len(), n * n + n);
    }
}

#[test]
fn cells_are_maximal_and_owned_between_every_two_midpoints() {
    let cases = LAYOUTS.iter().flat_map(|&layout| ODDS.map(|odds| (layout, odds)));
    for (seed, (layout, odds)) in (0..).zip(cases.cycle().take(200)) {
        let oracle = Workload::new(LINE, layout, odds, 1 + seed as usize % 30, seed).oracle;
        let cells = cells(&oracle.sites);
        assert!(cells.windows(2).all(|two| two[0].0 != two[1].0 && two[0].2 == two[1].1), "{seed}");
        let xs = || oracle.sites.iter().map(|site| site.position[0]);
        let mut cuts: Vec<f64> = xs().flat_map(|a| xs().map(move |b| (a + b) / 2.0)).collect();
        cuts.extend([-100.0, 100.0]);
        cuts.sort_by(f64::total_cmp);
        for pair in cuts.windows(2).filter(|pair| pair[1] - pair[0] > 1e-12) {
            let x = (pair[0] + pair[1]) / 2.0;
            let owner = cells.iter().find(|cell| cell.1 < x && x < cell.2).map(|cell| cell.0);
            assert_eq!(owner, oracle.lnn(&[x]), "seed {seed} at {x}");
        }
    }
}

#[track_caller]
fn assert_cells_change_nothing(sites: Vec<Site>, points: impl Iterator<Item = f64>) {
    let index = Index::build(sites_of(LINE, &sites), Strategy::Lvd, &|| false).unwrap();
    let oracle = Oracle::euclidean(sites);
    for x in points.flat_map(|x| [x.next_down(), x, x.next_up()]) {
        assert_eq!(index.lnn(&[x]).unwrap(), oracle.lnn(&[x]).map(Id::Integer), "at {x:e}");
    }
}

#[test]
fn decimal_midpoints_round_as_distances_do() {
    let mut rng = fastrand::Rng::with_seed(1);
    for odds in ODDS {
        let tenths = sites((0..=50).map(|i| (f64::from(i) / 10.0, odds.draw(&mut rng))));
        assert_cells_change_nothing(tenths, (-5..=105).map(|i| f64::from(i) / 20.0));
    }
}

#[test]
fn sites_that_round_to_one_distance_tie_in_cells_too() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let scale = 10f64.powi(rng.i32(-170..90));
        let mut site = |_| {
            let x = (f64::from(rng.u32(..4)) + f64::from(rng.u32(..6)) * f64::EPSILON) * scale;
            (x, f64::from(rng.u32(1..6)) / 16.0)
        };
        let list = sites((0..12).map(&mut site));
        let far = (0..20)
            .flat_map(|power| [-1.0, 1.0].map(|sign| sign * 10f64.powi(power).min(1e9) * scale));
        let near = (-8..24).map(|i| f64::from(i) * 0.23 * scale);
        assert_cells_change_nothing(list, near.chain(far).chain([-1e99, 1e99]));
    }
}

#[test]
fn rising_probabilities_build_within_a_linear_budget() {
    let n = 200_000;
    let rising = sites((1..=n).map(|i| (f64::from(i), f64::from(i) / f64::from(n))));
    assert_cells_change_nothing(rising, [-5.0, 300.3, 99_999.9].into_iter());
}

#[test]
fn past_the_budget_auto_answers_from_the_tree_and_lvd_refuses() {
    let oracle = Oracle::euclidean(quadratic_instance(300));
    let build = |strategy| Index::build(sites_of(LINE, &oracle.sites), strategy, &|| false);
    assert!(matches!(build(Strategy::Lvd), Err(Error::OverBudget { .. })));
    let index = build(Strategy::Auto).unwrap();
    assert_eq!(index.cell_count(), 0);
    for x in [0.3, 1.2345, 77.777] {
        assert_eq!(index.lnn(&[x]).unwrap(), oracle.lnn(&[x]).map(Id::Integer));
    }
}
