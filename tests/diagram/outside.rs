//! Validity as GEOS judges it, through GDAL, and the real data.

use std::fmt::Write;
use std::process::Command;

use geo::{LineString, Polygon};
use lnn::Space::Sphere;

use crate::check::{Owned, PLANE, checked, index_of, regions_of, seeds};
use crate::common::real;
use crate::common::workloads::{LAYOUTS, ODDS, Workload};
use crate::plane::{circle, grid};
use crate::sphere::{WORLD, graticule, scattered};

const NONE: [usize; 0] = [];

/// The places in `regions` of those that GEOS finds invalid.
fn invalid_to_geos(regions: &[Owned]) -> Vec<usize> {
    let ring = |ring: &LineString| ring.coords().map(|at| [at.x, at.y]).collect::<Vec<_>>();
    let rings = |polygon: &Polygon| -> Vec<_> {
        [polygon.exterior()].into_iter().chain(polygon.interiors()).map(ring).collect()
    };
    // GeoJSON, one feature a line. Rust's debug format of nested lists of numbers is JSON.
    let mut features = String::new();
    for (place, region) in regions.iter().enumerate() {
        let coordinates: Vec<_> = region.geometry.iter().map(rings).collect();
        let geometry = format!(r#"{{"type":"MultiPolygon","coordinates":{coordinates:?}}}"#);
        let feature = format!(r#""properties":{{"place":{place}}},"geometry":{geometry}"#);
        writeln!(features, r#"{{"type":"Feature",{feature}}}"#).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cells.geojsonl");
    std::fs::write(&path, features).unwrap();

    let sql = "SELECT place, ST_IsValid(geometry) AS valid FROM cells";
    let arguments = ["-ro", "-q", "-dialect", "sqlite", "-sql", sql];
    let output = Command::new("ogrinfo").arg(path).args(arguments).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let verdicts = text.lines().filter_map(|line| line.trim().strip_prefix("valid (Integer) = "));
    let verdicts: Vec<_> = verdicts.collect();
    assert_eq!(verdicts.len(), regions.len(), "{}", String::from_utf8_lossy(&output.stderr));
    (0..regions.len()).filter(|&place| verdicts[place] != "1").collect()
}

#[test]
#[ignore = "needs GDAL's ogrinfo"]
fn geos_finds_the_hardest_diagrams_valid() {
    for seed in seeds() {
        let mut regions = Vec::new();
        for odds in ODDS {
            let mut add = |space, list: Vec<_>, bbox| {
                regions.extend(regions_of(&index_of(space, &list), bbox));
            };
            for layout in LAYOUTS {
                add(PLANE, Workload::new(PLANE, layout, odds, 500, seed).oracle.sites, None);
                add(Sphere, Workload::new(Sphere, layout, odds, 40, seed).oracle.sites, None);
            }
            add(PLANE, grid(3, 0.1, 1e6, odds, seed), None);
            add(PLANE, grid(20, 0.1, 1e6, odds, seed), None);
            add(PLANE, grid(20, 0.3, -1e3, odds, seed), None);
            add(PLANE, circle(100, odds, seed), None);
            add(Sphere, graticule(odds, seed), Some(WORLD));
            add(Sphere, scattered([178.0, -18.0, 182.0, -15.0], 200, odds, seed), None);
            add(Sphere, scattered([-180.0, 89.0, 180.0, 90.0], 200, odds, seed), None);
        }
        assert_eq!(invalid_to_geos(&regions), NONE, "seed {seed}");

        // The judge can say no.
        regions.truncate(2);
        let repeated = regions[1].geometry.0[0].clone();
        regions[1].geometry.0.push(repeated);
        assert_eq!(invalid_to_geos(&regions), [1]);
    }
}

#[test]
#[ignore = "needs the real data in LNN_DATA, and GDAL's ogrinfo"]
fn real_sites_give_right_diagrams_that_geos_finds_valid() {
    assert!(std::env::var_os("LNN_DATA").is_some(), "set LNN_DATA");
    for (label, sites) in real::maps() {
        assert_eq!(invalid_to_geos(&checked(Sphere, &sites, None, label)), NONE, "{label}");
    }
}
