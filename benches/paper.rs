//! The paper's bounds, measured: the size of the diagram on a line and of Pareto sets, against n.
//!
//! It counts and does not time, so its output is the same on every machine.

#[path = "common/mod.rs"]
mod common;

use common::oracle::Site;
use common::workloads::{quadratic_instance, sites_of};
use fastrand::Rng;
use lnn::{Index, Order, Query, Space};

const TRIALS: u64 = 5;
const NOISE: f64 = 0.01;
const DISTINCT: usize = 8;

struct Model {
    name: &'static str,
    /// The paper's bound on the number of cells, by name and as a function of n.
    bound: (&'static str, fn(f64) -> f64),
    sizes: [usize; 4],
    /// Makes n sites.
    sites: fn(usize, &mut Rng) -> Vec<Site>,
}

const QUADRATIC: (&str, fn(f64) -> f64) = ("n²", |n| n * n);
const LINEAR: (&str, fn(f64) -> f64) = ("kn", |n| DISTINCT as f64 * n);
const AVERAGE: (&str, fn(f64) -> f64) = ("n log n", |n| n * n.log2());
const SMOOTHED: (&str, fn(f64) -> f64) = ("n√n", |n| n * n.sqrt());
const SMALL: [usize; 4] = [16, 64, 256, 1024];
const LARGE: [usize; 4] = [256, 1024, 4096, 16_384];

const MODELS: [Model; 9] = [
    Model {
        name: "Theorem 1",
        bound: QUADRATIC,
        sizes: SMALL,
        sites: |n, _| quadratic_instance(n / 2),
    },
    Model {
        name: "k = 8 values, Lemma 3's construction",
        bound: LINEAR,
        sizes: LARGE,
        sites: |n, _| few_values(n),
    },
    Model {
        name: "k = 8 values, at random",
        bound: LINEAR,
        sizes: LARGE,
        sites: |n, rng| {
            list(n, |_| (rng.f64(), rng.usize(1..=DISTINCT) as f64 / (DISTINCT + 1) as f64))
        },
    },
    Model {
        name: "random p",
        bound: AVERAGE,
        sizes: LARGE,
        sites: |n, rng| list(n, |_| (rng.f64(), rng.f64())),
    },
    Model {
        name: "Theorem 1's probabilities, shuffled",
        bound: AVERAGE,
        sizes: LARGE,
        sites: |n, rng| {
            let mut positions: Vec<_> =
                quadratic_instance(n / 2).into_iter().map(|site| site.position).collect();
            rng.shuffle(&mut positions);
            let sites = quadratic_instance(n / 2).into_iter().zip(positions);
            sites.map(|(site, position)| Site { position, ..site }).collect()
        },
    },
    Model {
        name: "Theorem 1, positions smoothed",
        bound: SMOOTHED,
        sizes: LARGE,
        sites: |n, rng| smoothed(quadratic_instance(n / 2), [NOISE, 0.0], rng),
    },
    Model {
        name: "Theorem 1, probabilities smoothed",
        bound: SMOOTHED,
        sizes: LARGE,
        sites: |n, rng| smoothed(quadratic_instance(n / 2), [0.0, NOISE], rng),
    },
    Model {
        name: "rising p, positions smoothed",
        bound: SMOOTHED,
        sizes: LARGE,
        sites: |n, rng| smoothed(rising(n), [NOISE, 0.0], rng),
    },
    Model {
        name: "rising p, probabilities smoothed",
        bound: SMOOTHED,
        sizes: LARGE,
        sites: |n, rng| smoothed(rising(n), [0.0, NOISE], rng),
    },
];

fn list(n: usize, mut site: impl FnMut(usize) -> (f64, f64)) -> Vec<Site> {
    (1..=n)
        .map(|i| (i as i64, site(i)))
        .map(|(id, (x, p))| Site { id, position: vec![x], p })
        .collect()
}

/// The deepest partition tree, and the largest Pareto sets.
fn rising(n: usize) -> Vec<Site> {
    list(n, |i| (i as f64 / n as f64, i as f64 / n as f64))
}

/// Theorem 1's construction with k - 1 sites in its first group.
fn few_values(n: usize) -> Vec<Site> {
    let (close, epsilon) = (DISTINCT - 1, (n as f64).powi(-2));
    list(n, |i| match i <= close {
        true => (i as f64 / close as f64, 1.0 / i as f64 - epsilon / (9 * close) as f64),
        false => ((i - close + 1) as f64, epsilon),
    })
}

/// Scales positions to at most 1, then adds uniform noise to them and to the probabilities.
fn smoothed(mut sites: Vec<Site>, noise: [f64; 2], rng: &mut Rng) -> Vec<Site> {
    let width = sites.iter().map(|site| site.position[0]).fold(0.0, f64::max);
    for site in &mut sites {
        let [shift, change] = noise.map(|most| most * (2.0 * rng.f64() - 1.0));
        (site.position[0], site.p) =
            (site.position[0] / width + shift, (site.p + change).clamp(0.0, 1.0));
    }
    sites
}

/// The number of cells, and the size of the largest Pareto set at 100 of the sites and at both ends.
fn sizes(sites: &[Site]) -> [f64; 2] {
    let index = Index::without_cells(sites_of(Space::Euclidean(1), sites)).unwrap();
    let (mut stream, mut cells) = (index.intervals(&|| false).unwrap(), 0.0);
    while stream.next_interval(&|| false).unwrap().is_some() {
        cells += 1.0;
    }
    let (low, high) = index.bounds().unwrap()[0];
    let points = sites.iter().step_by(sites.len().div_ceil(100)).map(|site| site.position[0]);
    let query = Query { order: Order::Pareto, ..Query::default() };
    let pareto = |x: f64| index.search(&[x], &query).unwrap().count();
    [cells, points.chain([low, high]).map(pareto).max().unwrap() as f64]
}

fn main() {
    println!(
        "| model | n | cells | growth | bound | cells / bound | largest Pareto set | growth |"
    );
    println!("| --- | --- | --- | --: | --- | --: | --- | --: |");
    for Model { name, bound: (bound_name, bound), sizes: ns, sites } in MODELS {
        let means = ns.map(|n| {
            let trials = (0..TRIALS).map(|seed| sizes(&sites(n, &mut Rng::with_seed(seed))));
            trials.fold([0.0; 2], |mean, one| [0, 1].map(|i| mean[i] + one[i] / TRIALS as f64))
        });
        let column = |i: usize| means.map(|mean| format!("{:.0}", mean[i])).join(", ");
        // The exponent of n between the last two sizes.
        let growth =
            |i: usize| (means[3][i] / means[2][i]).ln() / (ns[3] as f64 / ns[2] as f64).ln();
        println!(
            "| {name} | {} to {} | {} | {:.2} | {bound_name} | {:.4} | {} | {:.2} |",
            ns[0],
            ns[3],
            column(0),
            growth(0),
            means[3][0] / bound(ns[3] as f64),
            column(1),
            growth(1),
        );
    }
}
