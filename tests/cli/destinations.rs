//! `-o`: the formats of files, and what happens to a file that is there.

use std::collections::BTreeSet;
use std::fs;

use geo::{Contains, MultiPolygon, Point};
use serde_json::{Value, json};

use crate::coordinates::{DEGREES, MERCATOR, UTM_32, layer};
use crate::shell::{LINE, Shell, column};

fn read_json(shell: &Shell, name: &str) -> Value {
    serde_json::from_slice(&shell.read(name)).unwrap()
}

fn select(shell: &Shell, file: &str, sql: &str) -> String {
    shell.database(file).query_row(sql, [], |row| row.get(0)).unwrap()
}

fn listing(shell: &Shell) -> BTreeSet<std::path::PathBuf> {
    fs::read_dir(shell.path("")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn every_command_with_rows_writes_each_format_by_its_extension() {
    let shell = Shell::with("line.csv", LINE);
    shell.ok("import a.db line.csv");
    for command in [
        "query a.db --at 0 -k 2",
        "query a.db --points line.csv",
        "cells a.db --bbox 0,9",
        "sql a.db `SELECT * FROM line`",
        "info a.db",
        "check a.db",
    ] {
        for name in ["out.csv", "out.JSON", "out.geojson", "out.gpkg"] {
            assert_eq!(shell.ok(&format!("{command} -o {name}")), "");
        }
        assert_eq!(shell.read("out.csv"), shell.ok(command).as_bytes());
        assert_eq!(
            shell.read("out.JSON"),
            shell.ok(&format!("{command} --format json -o -")).as_bytes()
        );
        let (rows, features) = (read_json(&shell, "out.JSON"), read_json(&shell, "out.geojson"));
        let properties =
            features["features"].as_array().unwrap().iter().map(|feature| &feature["properties"]);
        assert!(properties.eq(rows.as_array().unwrap()), "{command}");
        let stored =
            select(&shell, "out.gpkg", "SELECT data_type || count(*) FROM gpkg_contents, out");
        assert_eq!(stored, format!("attributes{}", rows.as_array().unwrap().len()));
    }
}

#[test]
fn a_format_that_is_unknown_or_contradicted_is_refused() {
    let shell = Shell::with("line.csv", LINE);
    for (flags, reason) in [
        ("-o a.shp", ".geojson or .gpkg"),
        ("-o a", ".csv"),
        ("-o a.gpkg --format csv", "disagree"),
        ("--format gpkg", "-o"),
    ] {
        shell.ends(2, &format!("query line.csv --at 0 {flags}"), &[reason]);
    }
    shell.ends(1, "query line.csv --at 0 -o none/a.csv", &["none/a.csv", "folder"]);
    assert_eq!(listing(&shell).len(), 1);
    shell.ok("query line.csv --at 0 -o a.txt --format table");
    assert!(shell.read("a.txt").starts_with(b"  rank"));
}

#[test]
fn features_are_in_their_own_system_and_name_it() {
    let shell = Shell::with("home.csv", "lon,lat\n10.009,60\n,\n10,\n");
    let utm = json!("urn:ogc:def:crs:EPSG::32632");
    layer(&shell, "s.gpkg", "32632", &UTM_32);
    for (command, crs, first) in [
        ("query s.gpkg --at 10,60", &utm, UTM_32[0]),
        ("query s.gpkg --points home.csv", &Value::Null, [10.009, 60.0]),
        ("sql s.gpkg `SELECT NULL geom WHERE 0 UNION ALL SELECT geom FROM s`", &utm, UTM_32[0]),
        ("sql s.gpkg `SELECT 10.5 lon, 60 lat`", &Value::Null, [10.5, 60.0]),
    ] {
        shell.ends(0, &format!("{command} -o out.geojson"), &[]);
        let written = read_json(&shell, "out.geojson");
        assert_eq!(written["crs"]["properties"]["name"], *crs, "{command}");
        assert_eq!(written["features"][0]["geometry"]["coordinates"], json!(first), "{command}");
    }
}

#[test]
fn an_sql_result_is_in_the_system_of_its_own_table_or_dataset() {
    let shell = Shell::new();
    layer(&shell, "utm.gpkg", "32632", &UTM_32);
    layer(&shell, "web.gpkg", "3857", &MERCATOR);
    shell.database("web.gpkg").execute_batch("ALTER TABLE s DROP p").unwrap();
    shell.ok("import a.db utm.gpkg");
    shell.ok("import a.db web.gpkg");
    let first = |flags: &str| {
        let written = crate::shell::json(&shell.ok(&format!("sql a.db {flags} --format geojson")));
        let x = written["features"][0]["geometry"]["coordinates"][0].as_f64();
        (
            written["crs"]["properties"]["name"]
                .as_str()
                .unwrap()
                .rsplit(':')
                .next()
                .unwrap()
                .to_owned(),
            x,
        )
    };
    assert_eq!(first("`SELECT * FROM utm`"), ("32632".into(), Some(UTM_32[0][0])));
    assert_eq!(first("`SELECT * FROM web`"), ("3857".into(), Some(MERCATOR[0][0])));

    shell.ok("import a.db web.gpkg --table other --p 1");
    let cells = "`SELECT * FROM lnn_cells('other')`";
    shell.ends(
        2,
        &format!("sql a.db {cells} --format geojson"),
        &["EPSG:3857 or EPSG:32632", "--name"],
    );
    assert_eq!(first(&format!("{cells} --name other")).0, "3857");
}

#[test]
fn cells_are_in_the_layers_coordinates_from_the_command_and_from_sql() {
    for (code, sites) in [("32632", UTM_32), ("3857", MERCATOR)] {
        let shell = Shell::new();
        layer(&shell, "s.gpkg", code, &sites);
        shell.ok("create s.gpkg s");
        for command in ["cells s.gpkg", "sql s.gpkg `SELECT * FROM lnn_cells('s')`"] {
            let out = shell.ok(&format!("{command} --format geojson"));
            assert!(out.contains(&format!("EPSG::{code}")) && !out.contains("wkb"), "{out}");
            let features = out.parse::<geojson::FeatureCollection>().unwrap().features;
            let holds = |(feature, site)| {
                MultiPolygon::<f64>::try_from(feature).unwrap().contains(&Point::from(site))
            };
            assert_eq!(features.into_iter().zip(sites).map(holds).collect::<Vec<_>>(), [true; 2]);
        }
    }
}

#[test]
fn a_geopackage_has_typed_columns_with_distinct_names_and_reads_back() {
    let shell = Shell::new();
    layer(&shell, "s.gpkg", "32632", &UTM_32);
    let sql = "SELECT geom, fid, name, p, iif(fid = 1, 1, 2.5) a, iif(fid = 1, 1, 'x') a, NULL \"b\"\"c\" FROM s";
    shell.ok(&format!("sql s.gpkg `{sql}` -o out.gpkg"));
    assert_eq!(
        select(
            &shell,
            "out.gpkg",
            "SELECT group_concat(name || ' ' || type, ', ') FROM pragma_table_info('out')"
        ),
        "fid_2 INTEGER, fid INTEGER, name TEXT, p REAL, a REAL, a_2 TEXT, b\"c TEXT, geom POINT"
    );
    let out = shell.ok("query out.gpkg --at 10,60");
    assert_eq!([column(&out, "name"), column(&out, "a_2")], [["east"], ["1"]]);
}

#[test]
fn a_file_has_the_last_result_of_several_statements() {
    let shell = Shell::with("line.csv", LINE);
    shell.ends(
        0,
        "sql line.csv `SELECT 1 a; SELECT 2 b; DELETE FROM line` -o out.csv",
        &["last of the 2"],
    );
    assert_eq!(shell.read("out.csv"), b"b\n2\n");
}

#[test]
fn an_error_leaves_the_old_file_and_no_other() {
    let shell = Shell::with("line.csv", LINE);
    shell.write("points.csv", format!("x\n{}far\n", "1\n".repeat(100_000)));
    shell.write("old.csv", "kept");
    shell.write("old.gpkg", "kept");
    let before = listing(&shell);
    for command in
        ["query line.csv --points points.csv", "sql line.csv `SELECT 1; SELECT json('{')`"]
    {
        for name in ["old.csv", "old.gpkg", "new.geojson", "new.gpkg"] {
            shell.ends(1, &format!("{command} -o {name}"), &[]);
        }
    }
    assert_eq!(listing(&shell), before);
    assert_eq!([shell.read("old.csv"), shell.read("old.gpkg")], [b"kept"; 2]);
}

#[test]
fn neither_an_input_nor_a_database_with_other_tables_is_replaced() {
    let shell = Shell::with("home.csv", "lon,lat\n10,60\n");
    for name in ["s.gpkg", "city.gpkg"] {
        layer(&shell, name, "4326", &DEGREES);
    }
    let before = [shell.read("s.gpkg"), shell.read("city.gpkg"), shell.read("home.csv")];
    shell.ends(2, "cells s.gpkg -o ./s.gpkg", &["overwrite"]);
    shell.ends(2, "sql s.gpkg `SELECT 1` -o s.gpkg", &["overwrite"]);
    shell.ends(2, "query s.gpkg --points home.csv -o home.csv", &["overwrite"]);
    shell.ends(2, "cells s.gpkg -o city.gpkg", &["table s", "would be lost"]);
    assert_eq!([shell.read("s.gpkg"), shell.read("city.gpkg"), shell.read("home.csv")], before);

    shell.ok("cells s.gpkg -o cells.gpkg");
    let viewer = shell.database("cells.gpkg");
    viewer.execute_batch("PRAGMA journal_mode = WAL; UPDATE cells SET p = 0").unwrap();
    shell.ends(1, "cells s.gpkg -o cells.gpkg", &["has it open"]);
    drop(viewer);
    shell.ok("cells s.gpkg -o cells.gpkg");
    assert_eq!(select(&shell, "cells.gpkg", "SELECT group_concat(p) FROM cells"), "0.9,0.9");
}

#[test]
#[cfg(unix)]
fn a_replaced_file_keeps_its_links_and_permissions_and_a_device_is_written_in_place() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let shell = Shell::with("line.csv", LINE);
    let mode = |name| fs::metadata(shell.path(name)).unwrap().permissions().mode() & 0o777;
    shell.ok("cells line.csv -o real.csv");
    assert_eq!(mode("real.csv"), mode("line.csv"));
    fs::set_permissions(shell.path("real.csv"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("real.csv", shell.path("link.csv")).unwrap();
    shell.ok("query line.csv --at 0 -o link.csv");
    assert_eq!(mode("real.csv"), 0o600);
    assert_eq!(shell.read("real.csv"), shell.ok("query line.csv --at 0 -o /dev/stdout").as_bytes());
}

#[test]
#[ignore = "needs GDAL's ogr2ogr, ogrinfo and gdalsrsinfo"]
fn gdal_reads_each_kind_of_file_in_the_right_place_without_a_warning() {
    let shell = Shell::with("homes.csv", "lon,lat\n10.009,60\n10.008,60\n10.007,\n");
    let gdal = |program, line: &str| {
        let output = shell.command(program, line).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{program} {line}");
        String::from_utf8(output.stdout).unwrap()
    };
    let without_code = gdal("gdalsrsinfo", "-o wkt_esri EPSG:32632").replace("UTM_Zone_32N", "Own");
    let systems = [
        ("4326", DEGREES),
        ("4258", DEGREES),
        ("32632", UTM_32),
        ("3857", MERCATOR),
        (&without_code, UTM_32),
    ];
    for (number, (system, sites)) in systems.into_iter().enumerate() {
        layer(&shell, &format!("{number}.gpkg"), system, &sites);
        shell.ok(&format!("create {number}.gpkg s"));
        for (command, rest, rows, within) in [
            ("cells", "", 2, 0.011),
            ("sql", "`SELECT * FROM lnn_cells('s')`", 2, 0.011),
            ("query", "--at 10,60 -k 2", 2, 1e-6),
            ("query", "--points homes.csv", 3, 0.0011),
        ] {
            for name in ["out.geojson", "out.gpkg"] {
                shell.ends(0, &format!("{command} {number}.gpkg {rest} -o {name}"), &[]);
                let out = gdal(
                    "ogr2ogr",
                    &format!("-f CSV -lco GEOMETRY=AS_WKT -t_srs OGC:CRS84 /vsistdout/ {name}"),
                );
                let (shapes, context) =
                    (column(&out, "WKT"), format!("{command} {rest} in {system} to {name}: {out}"));
                let numbers = shapes[0]
                    .split(['(', ' ', ',', ')'])
                    .filter_map(|word| word.parse::<f64>().ok());
                let miss = numbers
                    .zip(DEGREES[0].into_iter().cycle())
                    .map(|(a, b)| (a - b).abs())
                    .reduce(f64::max);
                assert!(shapes.len() == rows && miss.unwrap() < within, "{context}");
            }
        }
    }
    shell.write("plane.csv", "x,y,p\n1,2,0.5\n3,4,0.5\n");
    shell.write("line.csv", LINE);
    for (source, expected) in [("plane.csv", "ENGCRS"), ("line.csv", "Feature Count: 3")] {
        for name in ["out.geojson", "out.gpkg"] {
            shell.ok(&format!("query {source} --points {source} -o {name}"));
            let report = gdal("ogrinfo", &format!("-al {name}"));
            assert!(report.contains(expected), "{report}");
        }
    }
}
