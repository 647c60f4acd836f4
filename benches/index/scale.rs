//! Time and memory of a build in the plane, as the number of sites grows.

use lnn::{Index, Sites, Space, Strategy};

use crate::common::{median, report, timed};
use crate::memory::weighed;

fn sites(n: usize) -> Sites {
    let (mut sites, mut rng) =
        (Sites::new(Space::Euclidean(2)).unwrap(), fastrand::Rng::with_seed(1));
    (0..n as i64).for_each(|id| sites.push(3 * id, &[rng.f64(), rng.f64()], rng.f64()).unwrap());
    sites
}

pub fn run() {
    let [small, large] = [1_000_000, 10_000_000].map(|n| {
        let input = sites(n);
        let [tree_seconds, seconds] = [Strategy::Pareto, Strategy::Auto].map(|strategy| {
            let build = |sites| timed(|| Index::build(sites, strategy, &|| false).unwrap()).1;
            median((0..3).map(|_| build(input.clone())).collect())
        });
        let (index, held, peak) = weighed(|| Index::new(sites(n)).unwrap());
        let bytes = index.to_bytes();
        drop(index);
        let ((_, load_seconds), _, load_peak) = weighed(|| timed(|| Index::from_bytes(&bytes).unwrap()));
        println!("{n} sites: tree {tree_seconds:.3} s, with cells {seconds:.3} s, from bytes {load_seconds:.3} s");
        let per_site = |measure: &str, bytes: f64| {
            report(&format!("{n} sites, bytes a site {measure}"), bytes / n as f64);
        };
        per_site("held", held);
        per_site("at the peak of a build, its input included", peak);
        per_site("at the peak of a load, its input included", load_peak + bytes.len() as f64);
        (seconds, held)
    });
    report("10 million against 1 million, build time", large.0 / small.0);
    report("10 million against 1 million, memory", large.1 / small.1);
}
