//! `lnn cells`.

use geo::{Contains, MultiPolygon, Point, Winding};

use crate::oracle::Oracle;
use crate::shell::{EXAMPLE, Shell, column, example_sites};

/// Figure 2 of the paper.
const FIGURE: &str = "id,x,p,name\n1,-2,0.25,a\n2,1,0.3333333333333333,b\n3,3,0.6,c\n";

#[test]
fn one_dimension_gives_intervals_as_csv() {
    let shell = Shell::with("s.csv", FIGURE);
    let out = shell.ok("cells s.csv");
    assert_eq!(column(&out, "name"), ["c", "b", "c"]);
    assert_eq!(
        [column(&out, "lo"), column(&out, "hi")],
        [["-inf", "-0.5", "0.5"], ["-0.5", "0.5", "inf"]]
    );
    shell.ok("cells s.csv --bbox 0,7 -o window.csv");
    let window = String::from_utf8(shell.read("window.csv")).unwrap();
    assert_eq!([column(&window, "lo"), column(&window, "hi")], [["0.0", "0.5"], ["0.5", "7.0"]]);
}

#[test]
fn regions_hold_the_points_that_their_sites_win_and_carry_their_columns() {
    let out = Shell::new().ok(&format!("cells `{EXAMPLE}` --bbox 4.87,52.36,4.93,52.38"));
    let (collection, sites) = (out.parse::<geojson::FeatureCollection>().unwrap(), example_sites());
    let mut regions = Vec::new();
    for feature in collection {
        let id = feature.property("id").unwrap().as_i64().unwrap();
        assert_eq!(feature.property("p").unwrap().as_f64(), Some(sites[id as usize - 1].p));
        assert!(feature.property("area").unwrap().as_f64() > Some(0.0));
        let geometry = MultiPolygon::<f64>::try_from(feature).unwrap();
        assert!(geometry.iter().all(|part| part.exterior().is_ccw() && part.interiors().iter().all(Winding::is_cw)));
        regions.push((id, geometry));
    }
    let (oracle, mut rng) = (Oracle::on_sphere(sites), fastrand::Rng::with_seed(1));
    for _ in 0..200 {
        let point = [4.87 + 0.06 * rng.f64(), 52.36 + 0.02 * rng.f64()];
        let owners = regions.iter().filter(|(_, geometry)| geometry.contains(&Point::from(point)));
        assert_eq!(owners.map(|&(id, _)| id).collect::<Vec<_>>(), [oracle.lnn(&point).unwrap()]);
    }
}

#[test]
fn other_formats_list_the_areas() {
    let shell = Shell::with("s.csv", "id,x,y,p\nA,0,0,1\nB,2,0,1\n");
    assert_eq!(
        column(&shell.ok("cells s.csv --bbox -1,0,4,1 --format csv"), "area"),
        ["2.0", "3.0"]
    );
}

#[test]
fn what_has_no_diagram_is_refused_and_no_file_is_touched() {
    let shell = Shell::with("s.csv", "x,y,z,p\n1,2,3,0.5\n");
    shell.write("old.json", "kept");
    shell.ends(1, "cells s.csv -o old.json", &["1 or 2 dimensions"]);
    shell.ends(2, "cells s.csv --x x --y y --bbox 1,0,0,1 -o old.json", &["WEST,SOUTH,EAST,NORTH"]);
    shell.ends(2, "cells s.csv --x x --bbox 0,0,1,1 -o old.json", &["LO,HI"]);
    shell.ends(2, "cells s.csv --x x -o ./s.csv", &["overwrite"]);
    assert_eq!(shell.read("old.json"), b"kept");
}

/// Checks with GDAL that a GeoJSON file has features, all valid.
pub fn assert_valid(shell: &Shell, layer: &str) {
    let sql =
        format!("SELECT count(*) > 0 AND min(ST_IsValid(geometry)) = 1 AS valid FROM {layer}");
    let report = shell.tool("ogrinfo", &format!("-q -dialect sqlite -sql `{sql}` {layer}.geojson"));
    assert!(report.contains("valid (Integer) = 1"), "{report}");
}

#[test]
#[ignore = "needs GDAL's ogrinfo"]
fn gdal_finds_the_geometries_valid() {
    let shell =
        Shell::with("far.csv", "lon,lat,p\n179,60,0.5\n-179.5,61,0.3\n-178,59,0.8\n10,89,0.6\n");
    for source in [
        format!("`{EXAMPLE}`"),
        "far.csv --bbox 170,50,-170,70".into(),
        "far.csv --bbox -180,-90,180,90".into(),
    ] {
        shell.ok(&format!("cells {source} -o cells.geojson"));
        assert_valid(&shell, "cells");
    }
}
