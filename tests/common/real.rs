//! Real site files, from the folder that `LNN_DATA` names.

// Each binary uses its own part.
#![allow(dead_code)]

use std::path::PathBuf;

use lnn::Space;

use super::oracle::{Oracle, Site};

/// Label, file, space, the columns of the coordinates and p, and p's unit.
const FILES: [(&str, &str, Space, &[&str], f64); 5] = [
    ("sphere bikes", "bikes.csv", Space::Sphere, &["lon", "lat", "p"], 1.0),
    ("sphere e-bikes", "bikes.csv", Space::Sphere, &["lon", "lat", "p_ebike"], 1.0),
    ("sphere fires", "fires.csv", Space::Sphere, &["longitude", "latitude", "confidence"], 100.0),
    ("3D synapses", "synapses.csv", Space::Euclidean(3), &["x", "y", "z", "confidence"], 1.0),
    ("1D methylation", "methylation.tsv", Space::Euclidean(1), &["position", "level"], 1.0),
];

pub fn path(file: &str) -> PathBuf {
    let folder = std::env::var_os("LNN_DATA").expect("LNN_DATA names the folder of real data");
    std::path::absolute(folder).unwrap().join(file)
}

pub fn reader(file: &str) -> csv::Reader<std::fs::File> {
    let delimiter = if file.ends_with("tsv") { b'\t' } else { b',' };
    csv::ReaderBuilder::new().delimiter(delimiter).from_path(path(file)).unwrap()
}

/// Each set of sites after its label and space; none without `LNN_DATA`.
pub fn site_sets() -> impl Iterator<Item = (&'static str, Space, Oracle)> {
    let files = FILES.into_iter().filter(|_| std::env::var_os("LNN_DATA").is_some());
    files.map(|(label, file, space, columns, unit)| {
        let mut reader = reader(file);
        let headers = reader.headers().unwrap();
        let place = |name: &&str| headers.iter().position(|header| header == *name).unwrap();
        let places: Vec<_> = columns.iter().map(place).collect();
        let sites = (1..).zip(reader.records()).map(|(id, record)| {
            let record = record.unwrap();
            let mut position: Vec<f64> =
                places.iter().map(|&i| record[i].parse().unwrap()).collect();
            Site { id, p: position.pop().unwrap() / unit, position }
        });
        (label, space, Oracle { sphere: space == Space::Sphere, sites: sites.collect() })
    })
}

/// The sets on the sphere.
pub fn maps() -> impl Iterator<Item = (&'static str, Vec<Site>)> {
    site_sets().filter(|set| set.1 == Space::Sphere).map(|(label, _, oracle)| (label, oracle.sites))
}
