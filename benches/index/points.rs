//! Query points for real site sets.

use lnn::Space;

use crate::POINTS;
use crate::common::oracle::Oracle;
use crate::common::workloads::gaussian;

/// Points among the sites, each as far from a site as sites typically are from their fourth
/// neighbour; and points in a box five times as wide as theirs.
pub fn among_and_far(space: Space, oracle: &Oracle) -> [Vec<f64>; 2] {
    let mut rng = fastrand::Rng::with_seed(1);
    let flat = Oracle::euclidean(oracle.sites.clone());
    let mut site = || &oracle.sites[rng.usize(..oracle.sites.len())].position;
    let spacing =
        crate::common::median((0..15).map(|_| flat.nearest(site())[4].distance).collect());
    let centres: Vec<f64> = (0..POINTS).flat_map(|_| site().iter().copied()).collect();
    let among: Vec<f64> = centres.iter().map(|x| x + spacing * gaussian(&mut rng)).collect();
    let extent = |axis: usize| {
        let values = oracle.sites.iter().map(|site| site.position[axis]);
        let (low, high) =
            (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
        let limit = if oracle.sphere { [180.0, 90.0][axis] } else { f64::MAX };
        ((3.0 * low - 2.0 * high).max(-limit), (3.0 * high - 2.0 * low).min(limit))
    };
    let extents: Vec<_> = (0..space.dimensions()).map(extent).collect();
    let far =
        extents.iter().cycle().take(among.len()).map(|(low, high)| low + (high - low) * rng.f64());
    [among, far.collect()]
}
