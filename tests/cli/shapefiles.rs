//! Shapefiles, as parts side by side or in a zip archive.

use std::io::Cursor;

use shapefile::record::EsriShape;
use shapefile::{Point, Polygon, PolygonRing, ShapeWriter};

use crate::samples::{EAST, NORTH, finds_east, zipped};
use crate::shell::{Shell, column};

const WGS_84: &str = r#"GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]"#;
const FIELDS: [(&str, u8, u8); 5] = [
    ("name", b'C', 6),
    ("code", b'N', 18),
    ("share", b'F', 11),
    ("open", b'L', 1),
    ("since", b'D', 8),
];
/// Each starts with a space, or with a star if it was deleted.
const RECORDS: [&[u8]; 3] = [
    b"*gone                   1        0.5T20200101",
    b" Caf\xe9  123456789012345678***********?        ",
    b" east                   70.123456789T20240229",
];

fn parts(shapes: &[impl EsriShape], records: &[&[u8]]) -> Vec<(&'static str, Vec<u8>)> {
    let (mut shp, mut shx) = (Cursor::new(Vec::new()), Cursor::new(Vec::new()));
    ShapeWriter::with_shx(&mut shp, &mut shx).write_shapes(shapes).unwrap();
    let mut dbf = vec![
        3,
        124,
        1,
        1,
        records.len() as u8,
        0,
        0,
        0,
        33 + 32 * FIELDS.len() as u8,
        0,
        records[0].len() as u8,
    ];
    dbf.resize(32, 0);
    for (name, kind, length) in FIELDS {
        dbf.extend(
            [format!("{name:\0<11}").as_bytes(), &[kind, 0, 0, 0, 0, length], &[0; 15]].concat(),
        );
    }
    dbf.extend([b"\r", &records.concat()[..]].concat());
    vec![
        ("a.shp", shp.into_inner()),
        ("a.shx", shx.into_inner()),
        ("a.dbf", dbf),
        ("a.cpg", "1252".into()),
        ("a.prj", WGS_84.into()),
    ]
}

fn points() -> Vec<(&'static str, Vec<u8>)> {
    parts(&[[10.0, 60.0], NORTH, EAST].map(|[x, y]| Point::new(x, y)), &RECORDS)
}

fn shell(parts: &[(&str, Vec<u8>)]) -> Shell {
    let shell = Shell::with(
        "a.zip",
        zipped(parts.iter().map(|(name, bytes)| (format!("data/{}", name.to_uppercase()), bytes))),
    );
    parts.iter().for_each(|(name, bytes)| shell.write(name, bytes));
    shell
}

#[test]
fn each_shape_has_its_own_record_in_full() {
    let shell = shell(&points());
    for file in ["a.shp", "a.zip"] {
        finds_east(&shell, file, &[]);
        let expected = "name,code,share,open,since,lon,lat\nCafé,123456789012345678,,,,10.0,60.007\neast,7,0.123456789,1,2024-02-29,10.01,60.0\n";
        assert_eq!(shell.ok(&format!("sql {file} --p 1 `SELECT * FROM a`")), expected);
        let out = shell.ok(&format!("query {file} --p 1 --points {file}"));
        assert_eq!(column(&out, "site_name"), ["Café", "east"]);
    }
}

#[test]
fn shapes_are_found_through_the_index_in_any_order() {
    let mut parts = parts(&[EAST, NORTH].map(|[x, y]| Point::new(x, y)), &RECORDS[1..]);
    parts[1].1[100..].rotate_left(8);
    finds_east(&shell(&parts), "a.shp", &[]);
}

#[test]
fn a_missing_part_is_named() {
    for (part, status, phrase) in [
        ("a.shx", 1, ".shx is missing"),
        ("a.dbf", 1, ".dbf is missing"),
        ("a.prj", 1, "--crs 4326"),
        ("a.cpg", 0, "windows-1252"),
    ] {
        let mut parts = points();
        parts.retain(|(name, _)| *name != part);
        shell(&parts).ends(status, "query a.shp --p 1 --at 10,60", &[phrase]);
    }
    let shell = shell(&parts(&[Point::new(1.0, 2.0)], &RECORDS));
    shell.ends(1, "query a.shp --p 1 --at 10,60", &["1 shapes", "3 records"]);
}

#[test]
fn an_area_stands_at_its_centroid_however_it_is_wound() {
    let ring =
        [(10.0, 59.5), (10.0, 60.5), (10.02, 60.5), (10.02, 59.5)].map(|(x, y)| Point::new(x, y));
    for ring in [PolygonRing::Outer(ring.into()), PolygonRing::Inner(ring.into())] {
        finds_east(
            &shell(&parts(&[Polygon::new(ring)], &RECORDS[2..])),
            "a.shp",
            &["centroid of 1 shape"],
        );
    }
}
