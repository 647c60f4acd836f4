//! Real site files, from the folder that `LNN_DATA` names.

use std::path::PathBuf;

use lnn::Space;

use crate::POINTS;
use crate::common::oracle::{Oracle, Site};
use crate::common::workloads::gaussian;

/// Label, file, space, the columns of the coordinates and p, and p's unit.
const FILES: [(&str, &str, Space, &[&str], f64); 4] = [
    ("sphere bikes", "bikes.csv", Space::Sphere, &["lon", "lat", "p_ebike"], 1.0),
    ("sphere fires", "fires.csv", Space::Sphere, &["longitude", "latitude", "confidence"], 100.0),
    ("3D synapses", "synapses.csv", Space::Euclidean(3), &["x", "y", "z", "confidence"], 1.0),
    ("1D methylation", "methylation.tsv", Space::Euclidean(1), &["position", "level"], 1.0),
];

pub fn files() -> impl Iterator<Item = (String, Space, Oracle)> {
    FILES.into_iter().filter_map(|(label, file, space, columns, unit)| {
        let path = PathBuf::from(std::env::var_os("LNN_DATA")?).join(file);
        let delimiter = if file.ends_with("tsv") { b'\t' } else { b',' };
        let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_path(path).unwrap();
        let headers = reader.headers().unwrap().clone();
        let place = |name: &&str| headers.iter().position(|header| header == *name).unwrap();
        let places: Vec<_> = columns.iter().map(place).collect();
        let sites = (1..).zip(reader.records()).map(|(id, record)| {
            let record = record.unwrap();
            let mut position: Vec<f64> =
                places.iter().map(|&i| record[i].parse().unwrap()).collect();
            Site { id, p: position.pop().unwrap() / unit, position }
        });
        Some((
            label.to_owned(),
            space,
            Oracle { sphere: space == Space::Sphere, sites: sites.collect() },
        ))
    })
}

/// Points among the sites, each as far from a site as sites typically are from their fourth
/// neighbour; and points in a box five times as wide as theirs.
pub fn points(space: Space, oracle: &Oracle) -> [Vec<f64>; 2] {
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
