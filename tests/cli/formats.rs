//! Workbooks, GeoJSON and layers of databases.

use std::io::{Cursor, Write};

use serde_json::json;

use crate::shell::{EXAMPLE, Shell, column};

const CSV: &str = "id,name,p,lon,lat\n007,Café,0.85,13.405,52.52\n8,Zoo,0.4,13.41,52.523\n";
const QUERY: &str = "--at 13.4,52.52 -k 9";

fn clean() -> String {
    Shell::with("a.csv", CSV).ok(&format!("query a.csv {QUERY}"))
}

/// A workbook with a sheet for each CSV text. Cells that print back as typed are numbers.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    const NAMESPACE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let link = |id: &str, kind: &str, to: &str| {
        format!(r#"<Relationship Id="{id}" Type="{NAMESPACE}/{kind}" Target="{to}"/>"#)
    };
    let (mut list, mut links) = (String::new(), String::new());
    for (name, text) in sheets {
        let mut cells = String::new();
        for (line, row) in text.lines().zip(1..) {
            cells += &format!(r#"<row r="{row}">"#);
            for (cell, letter) in line.split(',').zip('B'..).filter(|(cell, _)| !cell.is_empty()) {
                cells += &match cell.parse::<f64>().is_ok_and(|number| number.to_string() == cell) {
                    true => format!(r#"<c r="{letter}{row}"><v>{cell}</v></c>"#),
                    false => {
                        format!(r#"<c r="{letter}{row}" t="inlineStr"><is><t>{cell}</t></is></c>"#)
                    }
                };
            }
            cells += "</row>";
        }
        add(
            &format!("xl/worksheets/{name}.xml"),
            format!("<worksheet><sheetData>{cells}</sheetData></worksheet>"),
        );
        list += &format!(r#"<sheet name="{name}" r:id="{name}"/>"#);
        links += &link(name, "worksheet", &format!("worksheets/{name}.xml"));
    }
    add(
        "xl/workbook.xml",
        format!(r#"<workbook xmlns:r="{NAMESPACE}"><sheets>{list}</sheets></workbook>"#),
    );
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    add(
        "_rels/.rels",
        format!(
            "<Relationships>{}</Relationships>",
            link("w", "officeDocument", "xl/workbook.xml")
        ),
    );
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_workbook_gives_the_sheet_that_has_sites() {
    let bytes = workbook(&[("Notes", "Read me"), ("Sites", &format!("Stations\n\n{CSV}"))]);
    assert_eq!(Shell::with("a.xlsx", &bytes).ok(&format!("query a.xlsx {QUERY}")), clean());
    assert_eq!(Shell::new().pipe(&bytes, &format!("query - {QUERY}")).out, clean());
}

#[test]
fn among_several_sheets_of_sites_one_must_be_named() {
    let shell =
        Shell::with("a.xlsx", workbook(&[("May", &CSV.replace("0.4", "oops")), ("June", CSV)]));
    shell.ends(1, &format!("query a.xlsx {QUERY}"), &["--layer", "May, June"]);
    shell.ends(1, &format!("query a.xlsx {QUERY} --sheet Jume"), &["did you mean", "June"]);
    shell.ends(1, &format!("query a.xlsx {QUERY} --sheet may"), &["row 3, column p", "oops"]);
    assert_eq!(shell.ok(&format!("query a.xlsx {QUERY} --sheet June")), clean());
}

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
fn geojson_is_read_as_a_collection_or_line_by_line() {
    let collection = features();
    let lines = format!("{}\n{}\n", collection["features"][0], collection["features"][1]);
    for text in [format!("\u{feff}{collection:#}"), lines] {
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
fn features_that_are_no_points_are_skipped_or_stand_at_their_centroids() {
    let mut collection = features();
    collection["features"][1]["geometry"] = json!(null);
    Shell::with("a.json", collection.to_string()).ends(
        0,
        "query a.json --at 13.4,52.5",
        &["skipped 1 row"],
    );
    collection["features"][1]["geometry"] =
        json!({"type": "LineString", "coordinates": [[0, 0], [1, 1]]});
    Shell::with("a.json", collection.to_string()).ends(
        0,
        "query a.json --at 0,0",
        &["centroid of 1 shape"],
    );
}

#[test]
fn deep_nesting_is_refused() {
    for start in [r#"{"type":"Feature","properties":{"a":"#, r#"{"type":"Point","coordinates":"#] {
        let text = format!("{start}{}", "[".repeat(100_000));
        Shell::with("a.json", text).ends(1, "query a.json --at 0,0", &["not valid GeoJSON"]);
    }
}

#[test]
fn a_table_of_geometries_is_queried_without_being_changed() {
    let shell = Shell::new();
    let database = shell.database("a.db");
    database.execute_batch("CREATE TABLE docks(id TEXT PRIMARY KEY, shape, name, p)").unwrap();
    for (id, name, p, at) in
        [("007", "Café", 0.85, [13.405, 52.52]), ("8", "Zoo", 0.4, [13.41, 52.523])]
    {
        // Extended WKB: little-endian, a point with a system, which is 4326.
        let blob = [&[1, 1, 0, 0, 0x20, 0xe6, 0x10, 0, 0], at.map(f64::to_le_bytes).as_flattened()]
            .concat();
        database.execute("INSERT INTO docks VALUES (?, ?, ?, ?)", (id, blob, name, p)).unwrap();
    }
    let before = shell.read("a.db");
    assert_eq!(shell.ok(&format!("query a.db --geometry shape {QUERY}")), clean());
    shell.ends(1, "sql a.db --geometry shape `DELETE FROM a`", &["readonly"]);
    assert_eq!(shell.read("a.db"), before);
}

#[test]
#[ignore = "needs GDAL's ogr2ogr"]
fn files_written_by_gdal_serve_as_sites_and_as_points() {
    let shell = Shell::new();
    let reading = "-oo X_POSSIBLE_NAMES=lon -oo Y_POSSIBLE_NAMES=lat -oo AUTODETECT_TYPE=YES";
    let layer = "-oo KEEP_GEOM_COLUMNS=NO -a_srs EPSG:4326";
    let answers = |out: String, id| [id, "likeliness", "distance"].map(|name| column(&out, name));
    let as_sites = |file: &str, flags: &str| {
        answers(shell.ok(&format!("query `{file}` {flags} --at 4.91,52.37 -k 9")), "id")
    };
    let as_points = |file: &str| {
        answers(shell.ok(&format!("query `{EXAMPLE}` --points `{file}` -k 2")), "site_id")
    };
    for (file, options) in [
        ("a.xlsx", String::new()),
        ("a.geojson", layer.to_owned()),
        ("a.gpkg", layer.to_owned()),
        ("a.sqlite", format!("{layer} -dsco SPATIALITE=YES")),
    ] {
        shell.tool("ogr2ogr", &format!("{file} `{EXAMPLE}` {reading} {options}"));
        assert_eq!(as_sites(file, "--id id"), as_sites(EXAMPLE, ""), "{file}");
        assert_eq!(as_points(file), as_points(EXAMPLE), "{file}");
    }
    for file in ["a.gpkg", "a.sqlite"] {
        assert_eq!(shell.ok(&format!("create {file} stations --id id")), "stations: 84 sites\n");
        assert_eq!(as_sites(file, ""), as_sites(EXAMPLE, ""), "{file}");
        assert!(
            shell.tool("ogrinfo", &format!("-so {file} stations")).contains("Feature Count: 84")
        );
    }
}
