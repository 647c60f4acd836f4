//! Positions under other names, in degrees and minutes, and in one column.

use crate::samples::{EAST, NORTH, finds_east, wkb};
use crate::shell::{Shell, column};

fn with(header: &str, east: &str, north: &str) -> Shell {
    Shell::with("a.csv", format!("name;{header}\nnorth;{north}\neast;{east}\n"))
}

#[test]
fn the_names_of_other_trades_are_found() {
    for header in ["stop_lon;stop_lat", "decimalLongitude;decimalLatitude"] {
        finds_east(&with(header, "10.01;60", "10;60.007"), "a.csv", &[]);
    }
    for header in ["Easting;Northing", "XCoord;YCoord", "POINT_X;POINT_Y"] {
        let out = with(header, "1003;2004", "0;0").ok("query a.csv --p 1 --at 1000,2000");
        assert_eq!(column(&out, "distance"), ["5.0"]);
    }
}

#[test]
fn degrees_may_have_minutes_and_hemispheres() {
    for east in
        ["60°00'00N;10°00'36E", "60.0N;10.01E", "N 60° 0';E 10° 0,6'", "60°0'0\"N;10°0'36\"E"]
    {
        let shell = with("lat;lon", east, "60S;10W");
        finds_east(&shell, "a.csv", &[]);
        let out = shell.ok("query a.csv --p 1 --points a.csv");
        assert_eq!(
            [column(&out, "lon"), column(&out, "distance")],
            [["-10.0", "10.01"], ["0.0"; 2]]
        );
        with("lon;lat", east, "1;2").ends(
            1,
            "query a.csv --p 1 --at 0,0",
            &["line 3, column lon", "is a latitude"],
        );
    }
}

#[test]
fn a_geometry_may_be_wkt_hex_or_geojson() {
    finds_east(
        &with("WKT", "POINT (10.01 60.0)", "POINT Z (10 60.007 5)"),
        "a.csv",
        &["as longitude and latitude"],
    );
    let [east, north] = [EAST, NORTH].map(|point| hex::encode_upper(wkb(point, Some(4326))));
    let json = |[x, y]: [f64; 2]| format!(r#""{{""type"":""Point"",""coordinates"":[{x},{y}]}}""#);
    for (header, east, north) in [
        ("geom", east, north),
        ("geometry", json(EAST), json(NORTH)),
        ("the_geom", "\"SRID=4258;POINT(10.01 60)\"".into(), "POINT(10 60.007)".into()),
    ] {
        finds_east(&with(header, &east, &north), "a.csv", &[]);
        let shell = with("place", &east, &north);
        finds_east(&shell, "a.csv --geometry place", &[]);
        let out =
            shell.ok("query a.csv --geometry place --p 1 --points a.csv --points-geometry place");
        assert_eq!(column(&out, "distance"), ["0.0"; 2]);
    }
    let out = with("wkt", "POLYGON((0 0,6 0,6 8,0 8,0 0))", "POINT EMPTY").ends(
        0,
        "query a.csv --p 1 --at 0,0",
        &["centroid of 1 shape", "skipped 1 row"],
    );
    assert_eq!(column(&out, "distance"), ["5.0"]);
}

#[test]
fn plain_wkb_in_degrees_needs_its_system() {
    let [east, north] = [EAST, NORTH].map(|point| hex::encode(wkb(point, None)));
    let shell = with("geometry", &east, &north);
    shell.ends(1, "query a.csv --p 1 --at 10,60", &["--crs 4326", "--crs none"]);
    finds_east(&shell, "a.csv --crs 4326", &[]);
}

#[test]
fn a_pair_gets_its_order_from_the_header_the_ranges_or_a_flag() {
    let shell = with("position", "60.0, 10.01", "60.007, 10.0");
    shell.ends(
        1,
        "query a.csv --geometry position --p 1 --at 10,60",
        &["two readings", "--pair lat,lon"],
    );
    finds_east(&shell, "a.csv --geometry position --pair lat,lon", &[]);
    for (header, east, other) in [
        ("latlon", "(60 10.01)", "60,007, 10,0"),
        ("lon_lat", "[10.01,60]", "10,60.007"),
        ("coordinates", "60,10.01", "35,139"),
        ("coordinates", "10.01,60", "139,35"),
        ("coordinates", "10°0'36\"E 60°N", "60.007N 10E"),
    ] {
        finds_east(&with(header, east, other), "a.csv", &[]);
    }
}

#[test]
fn a_bad_geometry_is_named_by_its_line() {
    let deep = "GEOMETRYCOLLECTION(".repeat(50_000);
    // A line that claims four thousand million points, and then an arc.
    let (huge, arc) = ("0102000000FFFFFFFF0000", "0108000000000000000000");
    for (east, phrase) in [
        ("POINT (10.01)", "WKT"),
        ("12", "not a geometry"),
        ("\"SRID=3857;POINT(1 2)\"", "SRID is 3857"),
        (&deep, "too deeply"),
        (huge, "WKB"),
        (arc, "CONVERT_TO_LINEAR"),
    ] {
        with("wkt", east, "\"SRID=4326;POINT(1 2)\"").ends(
            1,
            "query a.csv --p 1 --at 0,0",
            &["line 3, column wkt", phrase],
        );
    }
}

#[test]
fn points_that_name_no_system_must_fit_the_sites() {
    let shell = Shell::with("s.csv", "x,y,p\n556334.0,6651841.2,1\n");
    shell.write("h.csv", "x,y\n10.01,60.0\n");
    let query = "query s.csv --crs 25832 --points h.csv";
    shell.ends(1, query, &["look like degrees", "--points-crs 4326"]);
    let out = shell.ok(&format!("{query} --points-crs 4326"));
    assert!(
        out.contains("\n10.01,60.0,") && column(&out, "distance")[0].parse::<f64>().unwrap() < 0.1
    );
}
