//! Positions in binary geometry columns.

use crate::support::Db;

/// Joins the fields of a blob. Each is hexadecimal or, with a point in it, a little-endian number; `>`
/// before a number makes it big-endian.
pub fn blob(fields: &str) -> String {
    let hex =
        |field: &str| match (field.trim_start_matches('>').parse::<f64>(), field.contains('.')) {
            (Ok(number), true) if field.starts_with('>') => format!("{:016x}", number.to_bits()),
            (Ok(number), true) => format!("{:016x}", number.to_bits().swap_bytes()),
            _ => field.to_owned(),
        };
    format!("x'{}'", fields.split(' ').map(hex).collect::<String>())
}

fn with_geometry(fields: &str) -> Db {
    Db::with(&format!("CREATE TABLE s(geom, p); INSERT INTO s VALUES ({}, 0.5)", blob(fields)))
}

#[test]
fn every_format_gives_the_point_and_its_system() {
    for (fields, metric) in [
        ("01 01000000 3.0 4.0", "euclidean"),
        ("00 00000001 >3.0 >4.0", "euclidean"),
        ("01 e9030000 3.0 4.0 9.0", "euclidean"),
        ("01 04000000 01000000 01 01000000 3.0 4.0", "euclidean"),
        ("01 01000020 e6100000 3.0 4.0", "great-circle"),
        ("00 80000001 >3.0 >4.0 >9.0", "euclidean"),
        ("4750 00 01 e6100000 01 01000000 3.0 4.0", "great-circle"),
        ("4750 00 03 346c0000 3.0 3.0 4.0 4.0 01 01000000 3.0 4.0", "euclidean"),
        ("00 01 e6100000 3.0 4.0 3.0 4.0 7c 01000000 3.0 4.0 fe", "great-circle"),
        ("00 00 00006c34 >3.0 >4.0 >3.0 >4.0 7c 00000001 >3.0 >4.0 fe", "euclidean"),
        ("00 81 e6100000 01 3.0 4.0 fe", "great-circle"),
    ] {
        let db = with_geometry(fields);
        db.run("SELECT lnn_create('s', 'geometry=geom')");
        db.gives("SELECT metric, distance FROM lnn_info, lnn('s', 3, 4)", &format!("{metric}|0.0"));
    }
}

#[test]
fn the_databases_own_list_gives_the_column_and_its_system() {
    for list in [
        "CREATE TABLE gpkg_geometry_columns AS SELECT 's' AS table_name, 'geom' AS column_name, 7 AS srs_id;
         CREATE TABLE gpkg_spatial_ref_sys AS SELECT 7 AS srs_id, 'epsg' AS organization, 4326 AS organization_coordsys_id",
        "CREATE TABLE geometry_columns AS SELECT 's' AS f_table_name, 'GEOM' AS f_geometry_column, 4326 AS srid",
    ] {
        let db = Db::with(&format!("CREATE TABLE s(geom, p); {list}; SELECT lnn_create('s')"));
        db.run(&format!("INSERT INTO s VALUES ({}, 1)", blob("01 01000000 0.0 1.0")));
        db.gives("SELECT round(distance) FROM lnn('s', 0, 0)", "111195.0");
    }
}

#[test]
fn an_empty_geometry_is_skipped() {
    let db = with_geometry("4750 00 11 00000000 01 01000000 000000000000f87f 000000000000f87f");
    db.run("INSERT INTO s VALUES (NULL, 1); SELECT lnn_create('s', 'geometry=geom')");
    db.gives("SELECT sites, skipped FROM lnn_info", "0|2");
    db.refuses("INSERT INTO s VALUES ('POINT (1 2)', 1)", &["geom must be a geometry"]);
}

#[test]
fn anything_but_one_point_is_an_error() {
    let nested = "010700000001000000".repeat(50_000);
    for fields in [
        "01 02000000 02000000 0.0 0.0 1.0 1.0",
        "01 02000000 01000000 0.0 0.0",
        "01 04000000 02000000 01 01000000 3.0 4.0 01 01000000 5.0 6.0",
        "01 04000000 ffffffff",
        "01 01000000 3.0",
        "4750",
        "",
        &nested,
    ] {
        with_geometry(fields).refuses(
            "SELECT lnn_create('s', 'geometry=geom')",
            &["row 1 of s", "geom", "single point"],
        );
    }
    let swapped = with_geometry("01 01000020 e6100000 30.0 120.0");
    swapped.refuses("SELECT lnn_create('s', 'geometry=geom')", &["geom", "latitude", "120"]);
}
