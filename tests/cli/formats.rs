//! Layers of databases, archives, and formats that are not read.

use crate::samples::{CSV, EAST, NORTH, QUERY, clean, finds_east, gzipped, wkb, zipped};
use crate::shell::{EXAMPLE, Shell, column};

#[test]
fn a_table_of_geometries_is_queried_without_being_changed() {
    let shell = Shell::new();
    let database = shell.database("a.db");
    database.execute_batch("CREATE TABLE docks(id TEXT PRIMARY KEY, shape, name, p)").unwrap();
    for (id, name, p, at) in
        [("007", "Café", 0.85, [13.405, 52.52]), ("8", "Zoo", 0.4, [13.41, 52.523])]
    {
        let blob = wkb(at, Some(4326));
        database.execute("INSERT INTO docks VALUES (?, ?, ?, ?)", (id, blob, name, p)).unwrap();
    }
    let before = shell.read("a.db");
    assert_eq!(shell.ok(&format!("query a.db --geometry shape {QUERY}")), clean());
    shell.ends(1, "sql a.db --geometry shape `DELETE FROM a`", &["readonly"]);
    assert_eq!(shell.read("a.db"), before);
}

/// A GeoPackage in ETRS89, under a number of its own, whose x and y are stale.
fn geopackage() -> Shell {
    let shell = Shell::new();
    let database = shell.database("a.gpkg");
    let schema = "CREATE TABLE gpkg_spatial_ref_sys(srs_id, organization, organization_coordsys_id, definition);
        INSERT INTO gpkg_spatial_ref_sys VALUES (7, 'EPSG', 4258, 'undefined');
        CREATE TABLE gpkg_geometry_columns(table_name, column_name, srs_id);
        INSERT INTO gpkg_geometry_columns VALUES ('sites', 'shape', 7), ('open', 'shape', 7);
        CREATE TABLE sites(fid INTEGER PRIMARY KEY, shape, name, x, y);
        CREATE VIEW open AS SELECT * FROM sites WHERE name <> 'shut'";
    database.execute_batch(schema).unwrap();
    let empty = vec![1, 4, 0, 0, 0, 0, 0, 0, 0];
    for (name, shape) in [("north", wkb(NORTH, None)), ("east", wkb(EAST, None)), ("shut", empty)] {
        let blob = [b"GP\0\x01\x07\0\0\0", &shape[..]].concat();
        database.execute("INSERT INTO sites VALUES (NULL, ?, ?, 10, 60)", (blob, name)).unwrap();
    }
    shell
}

#[test]
fn a_layer_or_a_view_is_read_by_its_geometry_in_its_system() {
    let shell = geopackage();
    shell.ends(1, "query a.gpkg --at 10,60 --p 1", &["--layer", "sites, open"]);
    finds_east(&shell, "a.gpkg --layer sites", &["skipped 1 row"]);
    finds_east(&shell, "a.gpkg --layer open", &[]);
}

#[test]
fn an_archive_gives_its_only_table_or_the_one_that_is_named() {
    let shell = Shell::with(
        "a.zip",
        zipped([("README.txt", "Hello"), ("__MACOSX/._a.csv", ""), ("data/a.csv", CSV)]),
    );
    assert_eq!(shell.ok(&format!("query a.zip {QUERY}")), clean());
    let stops = "stop_id,stop_name,stop_lat,stop_lon\nS1,east,60,10.01\n";
    shell.write("gtfs.zip", zipped([("agency.txt", "agency_name\nBus\n"), ("stops.txt", stops)]));
    shell.ends(1, "query gtfs.zip --at 10,60 --p 1", &["--layer", "agency.txt, stops.txt"]);
    finds_east(&shell, "gtfs.zip --layer stops", &[]);
}

#[test]
fn a_small_gzip_file_that_expands_hugely_is_refused() {
    let block = gzipped(format!("1,1,{}\n", "a".repeat(1 << 19)).as_bytes());
    for start in ["x,p,name\n", "[{"] {
        let shell = Shell::with("a.gz", [gzipped(start.as_bytes()), block.repeat(520)].concat());
        shell.ends(1, "query a.gz --at 0", &["limit of 64 times its size"]);
    }
}

#[test]
fn a_format_that_is_not_read_is_named_with_the_way_to_convert_it() {
    for (bytes, phrases) in [
        (b"<?xml version=\"1.0\"?>\n<kml><Placemark/></kml>".to_vec(), ["KML", "ogr2ogr"]),
        (
            b"<?xml version=\"1.0\"?><gpx><wpt lat=\"60\" lon=\"10\"/></gpx>".to_vec(),
            ["GPX", "ogr2ogr"],
        ),
        (br#"{"type":"Topology","objects":{},"arcs":[]}"#.to_vec(), ["TopoJSON", "ogr2ogr"]),
        (b"// sites\n[{}]".to_vec(), ["JSON", "comment"]),
        (gzipped(b"fgb\x03fgb\0"), ["FlatGeobuf", "ogr2ogr"]),
        (zipped([("doc.kml", "")]), ["KMZ", "ogr2ogr"]),
        (zipped([("META-INF/manifest.xml", "")]), ["ods", "save it as xlsx"]),
        (b"\xd0\xcf\x11\xe0".to_vec(), ["xls", "save it as xlsx"]),
        (b"\xfd7zXZ\0".to_vec(), ["xz", "unpack"]),
    ] {
        Shell::with("a", bytes).ends(1, "query a --at 0", &phrases);
    }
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
        ("a.shp", layer.to_owned()),
        ("a.shp.zip", layer.to_owned()),
        ("a.geojsons", layer.to_owned()),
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

#[test]
#[ignore = "needs GDAL's ogr2ogr"]
fn gdal_finds_an_imported_table_in_its_system() {
    let shell = Shell::with("homes.csv", "x,y\n556334.0,6651841.2\n");
    shell.ok("import a.db homes.csv --crs 25832");
    let out = shell.tool(
        "ogr2ogr",
        "-f CSV /vsistdout/ a.db homes -t_srs EPSG:4326 -lco GEOMETRY=AS_XY -select ``",
    );
    let found = ["X", "Y"].map(|axis| column(&out, axis)[0].parse::<f64>().unwrap());
    assert!((found[0] - EAST[0]).hypot(found[1] - EAST[1]) < 1e-6, "{out}");
}
