//! The oracle itself, against an enumeration of every possible world.

use lnn::Space;

use crate::common::oracle::close;
use crate::common::workloads::{Layout, Odds, Workload};

#[test]
fn the_oracle_sums_over_possible_worlds() {
    const SITES: usize = 8;
    for seed in 0..200 {
        let odds = [Odds::Quarters, Odds::Uniform][seed as usize % 2];
        let mut workload = Workload::new(Space::Euclidean(2), Layout::Gridded, odds, SITES, seed);
        let (point, radius) = (workload.point(), 1.5);
        let oracle = &workload.oracle;
        let distance = |i: usize| {
            let at = &oracle.sites[i].position;
            ((at[0] - point[0]).powi(2) + (at[1] - point[1]).powi(2)).sqrt()
        };
        let (mut likeliness, mut at_least, mut mean) = ([0.0; SITES], [0.0; SITES + 1], 0.0);
        for world in 0..1 << SITES {
            let exists = |i: &usize| world >> i & 1 == 1;
            let share = |i| if exists(&i) { oracle.sites[i].p } else { 1.0 - oracle.sites[i].p };
            let chance: f64 = (0..SITES).map(share).product();
            let present = || (0..SITES).filter(exists);
            let least = present().map(distance).fold(f64::INFINITY, f64::min);
            present().filter(|&i| distance(i) == least).for_each(|i| likeliness[i] += chance);
            let inside = present().filter(|&i| distance(i) <= radius).count();
            at_least[..=inside].iter_mut().for_each(|sum| *sum += chance);
            mean += chance * least.min(radius);
        }
        for (site, expected) in oracle.sites.iter().zip(likeliness) {
            assert!(close(oracle.likeliness(&site.id, &point).unwrap(), expected), "seed {seed}");
        }
        for (m, expected) in at_least.into_iter().enumerate() {
            assert!(close(oracle.at_least(m, radius, &point), expected), "seed {seed}");
        }
        assert!(close(oracle.coverage(radius, &point), at_least[1]), "seed {seed}");
        assert!(close(oracle.expected_distance(radius, &point), mean), "seed {seed}");
    }
}
