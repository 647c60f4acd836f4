//! GeoJSON, and records in plain JSON.

use serde_json::json;

use crate::samples::{EAST, NORTH, QUERY, clean, finds_east};
use crate::shell::{Shell, column};

fn features() -> serde_json::Value {
    let feature = |id: &str, name: &str, p: f64, at: &[f64]| {
        let geometry = json!({"type": "Point", "coordinates": at});
        json!({"type": "Feature", "id": id, "properties": {"name": name, "p": p}, "geometry": geometry})
    };
    let features = [
        feature("007", "Café", 0.85, &[13.405, 52.52]),
        feature("8", "Zoo", 0.4, &[13.41, 52.523, 34.0]),
    ];
    json!({"type": "FeatureCollection", "features": features})
}

#[test]
fn geojson_is_read_as_a_collection_a_list_or_a_sequence() {
    let collection = features();
    let lines = format!("{}\n{}\n", collection["features"][0], collection["features"][1]);
    let sequence = lines.lines().map(|line| format!("\u{1e}{line}\n")).collect();
    let list = collection["features"].to_string();
    for text in [format!("\u{feff}{collection:#}"), lines, sequence, list] {
        assert_eq!(Shell::with("a.json", text).ok(&format!("query a.json {QUERY}")), clean());
    }
}

#[test]
fn the_geometry_beats_properties_named_like_coordinates() {
    let mut collection = features();
    collection["features"][0]["properties"]["lon"] = json!(0);
    collection["features"][0]["properties"]["x"] = json!(0);
    let out = Shell::with("a.json", collection.to_string()).ok(&format!("query a.json {QUERY}"));
    assert_eq!(column(&out, "distance"), column(&clean(), "distance"));
}

#[test]
fn projected_geojson_is_euclidean() {
    let mut collection = features();
    collection["crs"] =
        json!({"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::27700"}});
    let out = Shell::with("a.json", collection.to_string()).ok("query a.json --at 13.405,50.52");
    assert_eq!(column(&out, "distance"), ["2.0"]);
}

#[test]
fn any_geographic_system_is_the_sphere() {
    for name in ["urn:ogc:def:crs:EPSG::4979", "EPSG:4258", "urn:ogc:def:crs:OGC:1.3:CRS84"] {
        let mut collection = features();
        collection["crs"] = json!({"type": "name", "properties": {"name": name}});
        assert_eq!(
            Shell::with("a.json", collection.to_string()).ok(&format!("query a.json {QUERY}")),
            clean()
        );
    }
}

#[test]
fn a_system_that_cannot_be_read_can_be_named() {
    let mut collection = features();
    collection["crs"] = json!({"type": "name", "properties": {"name": "ours"}});
    let shell = Shell::with("a.json", collection.to_string());
    shell.ends(1, &format!("query a.json {QUERY}"), &["ours", "--crs"]);
    assert_eq!(shell.ok(&format!("query a.json {QUERY} --crs 4326")), clean());
}

#[test]
fn an_empty_geometry_is_skipped_and_counted() {
    let empty = |kind| json!({"type": kind, "coordinates": []});
    for geometry in [json!(null), empty("Point"), empty("MultiPoint"), empty("Polygon")] {
        let mut collection = features();
        collection["features"][1]["geometry"] = geometry;
        Shell::with("a.json", collection.to_string()).ends(
            0,
            "query a.json --at 13.4,52.5",
            &["skipped 1 row"],
        );
    }
}

#[test]
fn an_area_or_a_line_stands_at_its_centroid_as_a_site_and_as_a_point() {
    let square =
        |x: f64, y: f64| json!([[[x, y], [x + 2.0, y], [x + 2.0, y + 2.0], [x, y + 2.0], [x, y]]]);
    let shapes = [
        json!({"type": "Polygon", "coordinates": square(11.0, 61.0)}),
        json!({"type": "LineString", "coordinates": [[0, 0], [4, 0]]}),
        json!({"type": "MultiPolygon", "coordinates": [square(176.0, -18.0), square(-180.0, -18.0)]}),
        json!({"type": "Point", "coordinates": EAST}),
    ];
    let shell = Shell::with("a.json", json!(shapes).to_string());
    let notes = ["centroid of 3 shapes"];
    let out = shell.ends(0, "sql a.json --p 1 `SELECT lon, lat FROM a`", &notes);
    assert_eq!(out, "lon,lat\n12.0,62.0\n2.0,0.0\n179.0,-17.0\n10.01,60.0\n");
    shell.write("s.csv", out);
    let out = shell.ends(0, "query s.csv --p 1 --points a.json", &notes);
    assert_eq!(column(&out, "distance"), ["0.0"; 4]);
}

#[test]
fn records_are_found_in_a_list_a_feed_or_line_by_line() {
    let [north, east] = [("north", NORTH), ("east", EAST)]
        .map(|(name, [lon, lat])| json!({"name": name, "lat": lat, "lon": lon}));
    for text in [
        json!([north, east]).to_string(),
        json!({"ttl": 0, "data": {"regions": [{"name": "a"}], "stations": [north, east]}})
            .to_string(),
        format!("{north}\n{east}\n"),
        east.to_string(),
        format!(r#"[{{"name": "\" NaN", "lon": 11, "lat": 60, "kw": NaN}}, {east}]"#),
        json!([{"name": "east", "lon": "10.01", "lat": "60"}]).to_string(),
        json!([{"name": "east", "geometry": {"type": "Point", "coordinates": EAST}}]).to_string(),
    ] {
        finds_east(&Shell::with("a.json", text), "a.json", &[]);
    }
    let shell = Shell::with("a.json", json!({"old": [north], "new": [east]}).to_string());
    shell.ends(1, "query a.json --at 10,60 --p 1", &["--layer", "new, old"]);
    finds_east(&shell, "a.json --layer new", &[]);
    shell.write("b.json", json!([{"place": north}, {"place": east}]).to_string());
    finds_east(&shell, "b.json --lon place.lon --lat place.lat", &[]);
}

#[test]
fn sparse_properties_that_expand_hugely_are_refused() {
    let feature = |number: usize| json!({"type": "Feature", "properties": {format!("k{}", number % 1900): 1}, "geometry": null});
    let text = json!((0..10_000).map(feature).collect::<Vec<_>>()).to_string();
    Shell::with("a.json", text).ends(
        1,
        "query a.json --at 0,0 --p 1",
        &["limit of 64 times its size"],
    );
}

#[test]
fn deep_nesting_is_refused() {
    for start in [r#"{"type":"Feature","properties":{"a":"#, r#"{"type":"Point","coordinates":"#] {
        let text = format!("{start}{}", "[".repeat(100_000));
        Shell::with("a.json", text).ends(1, "query a.json --at 0,0", &["not valid GeoJSON"]);
    }
}
