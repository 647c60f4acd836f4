//! Real site files, from the folder that `LNN_DATA` names.

use std::path::PathBuf;

use crate::common::oracle::Site;

/// Each file, with its columns of longitude, latitude and p, and p's unit.
const FILES: [(&str, [&str; 3], f64); 3] = [
    ("bikes.csv", ["lon", "lat", "p"], 1.0),
    ("bikes.csv", ["lon", "lat", "p_ebike"], 1.0),
    ("fires.csv", ["longitude", "latitude", "confidence"], 100.0),
];

/// The sites on the sphere, each set after its label; none without `LNN_DATA`.
pub fn site_sets() -> impl Iterator<Item = (String, Vec<Site>)> {
    FILES.into_iter().filter_map(|(file, columns, unit)| {
        let path = PathBuf::from(std::env::var_os("LNN_DATA")?).join(file);
        let mut reader = csv::Reader::from_path(path).unwrap();
        let headers = reader.headers().unwrap();
        let places = columns.map(|name| headers.iter().position(|found| found == name).unwrap());
        let sites = (1..).zip(reader.records()).map(|(id, record)| {
            let record = record.unwrap();
            let [lon, lat, p] = places.map(|i| record[i].parse::<f64>().unwrap());
            Site { id, position: vec![lon, lat], p: p / unit }
        });
        Some((format!("{file} {}", columns[2]), sites.collect()))
    })
}
