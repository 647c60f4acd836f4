//! Parquet and GeoParquet.

use std::sync::Arc;

use parquet::column::writer::ColumnWriter;
use parquet::file::metadata::KeyValue;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::{Value, json};

use crate::samples::{EAST, NORTH, finds_east, wkb};
use crate::shell::{Shell, column};

/// A file with a row group for each list of columns. A cell is JSON: a string's bytes, hex for a
/// column without a type, null, or a list for a repeated column.
fn file(fields: &str, groups: &[Value], geo: Option<Value>) -> Shell {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    file.append_key_value_metadata(KeyValue::new("geo".into(), geo.map(|geo| geo.to_string())));
    for columns in groups {
        let mut group = file.next_row_group().unwrap();
        for cells in columns.as_array().unwrap() {
            let lists = cells
                .as_array()
                .unwrap()
                .iter()
                .map(|cell| cell.as_array().map_or(std::slice::from_ref(cell), |list| list));
            let (values, repeats): (Vec<&Value>, Vec<i16>) = lists
                .flat_map(|list| list.iter().zip(0..).map(|(value, at)| (value, at.min(1))))
                .unzip();
            let levels: Vec<i16> = values.iter().map(|value| (!value.is_null()).into()).collect();
            let numbers = || values.iter().filter_map(|value| value.as_f64());
            let bytes = values
                .iter()
                .filter_map(|value| value.as_str())
                .map(|text| hex::decode(text).unwrap_or(text.into()).into());
            let (mut column, levels, repeats) =
                (group.next_column().unwrap().unwrap(), Some(&levels[..]), Some(&repeats[..]));
            match column.untyped() {
                ColumnWriter::Int32ColumnWriter(it) => it.write_batch(
                    &numbers().map(|n| n as i32).collect::<Vec<_>>(),
                    levels,
                    repeats,
                ),
                ColumnWriter::FloatColumnWriter(it) => it.write_batch(
                    &numbers().map(|n| n as f32).collect::<Vec<_>>(),
                    levels,
                    repeats,
                ),
                ColumnWriter::DoubleColumnWriter(it) => {
                    it.write_batch(&numbers().collect::<Vec<_>>(), levels, repeats)
                }
                ColumnWriter::ByteArrayColumnWriter(it) => {
                    it.write_batch(&bytes.collect::<Vec<_>>(), levels, repeats)
                }
                _ => unreachable!(),
            }
            .unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    Shell::with("a.parquet", file.into_inner().unwrap())
}

#[test]
fn each_type_keeps_its_value() {
    let fields = "optional double x; optional float p; optional binary zip (STRING); optional int32 price (DECIMAL(5,2));
        optional int32 day (DATE); repeated int32 plugs;";
    let groups = [
        json!([[1.5], [0.1], ["007"], [1999], [19782], [[1, 2]]]),
        json!([[2, 3], [1, 1], [null, "8"], [-5, null], [null, 0], [null, [3]]]),
    ];
    let expected = "x,p,zip,price,day,plugs\n1.5,0.1,007,19.99,2024-02-29,\"[1,2]\"\n2.0,1.0,,-0.05,,\n3.0,1.0,8,,1970-01-01,[3]\n";
    assert_eq!(file(fields, &groups, None).ok("sql a.parquet `SELECT * FROM a`"), expected);
}

#[test]
fn rows_stay_together_across_batches_and_chunks() {
    let gapped =
        |every| (0..40_000).map(|row| (row % every != 0).then_some(row)).collect::<Vec<_>>();
    let shell =
        file("optional int32 a; optional double x;", &[json!([gapped(3), gapped(7)])], None);
    shell.write("s.csv", "x,p\n0,1\n");
    let out = shell.ends(0, "query s.csv --points a.parquet", &["skipped 5,715 rows"]);
    for (name, every) in [("a", 3), ("distance", 7)] {
        let found =
            column(&out, name).into_iter().map(|text| text.parse::<f64>().ok().map(|n| n as i32));
        assert!(found.eq(gapped(every)), "{name}");
    }
}

#[test]
fn geoparquet_is_in_the_system_that_it_declares() {
    let with = |points: [[f64; 2]; 2], about: Value| {
        let columns = json!([["north", "east"], points.map(|point| hex::encode(wkb(point, None)))]);
        let geo = json!({"primary_column": "shape", "columns": {"shape": about}});
        file("optional binary name (STRING); optional binary shape;", &[columns], Some(geo))
    };
    finds_east(&with([NORTH, EAST], json!({"encoding": "WKB"})), "a.parquet", &[]);
    with([NORTH, EAST], json!({"encoding": "WKB", "crs": null})).ends(
        1,
        "query a.parquet --p 1 --at 10,60",
        &["--crs 4326"],
    );
    let mercator = json!({"type": "ProjectedCRS", "name": "WGS 84 / Pseudo-Mercator", "id": {"authority": "EPSG", "code": 3857},
        "base_crs": {"name": "WGS 84", "datum": {"ellipsoid": {"semi_major_axis": 6378137}}},
        "conversion": {"method": {"name": "Popular Visualisation Pseudo Mercator"}}});
    let shell =
        with([[0.0, 0.0], [1114308.1, 8399737.9]], json!({"encoding": "WKB", "crs": mercator}));
    let out = shell.ok("sql a.parquet --p 1 `SELECT distance FROM lnn('a', 1113194.9, 8399737.9)`");
    assert_eq!(column(&out, "distance")[0].parse::<f64>().unwrap().round(), 556.0);

    let fields = "optional binary name (STRING); optional group at { required double x; required double y; }";
    let geo = json!({"primary_column": "at", "columns": {"at": {"encoding": "point"}}});
    finds_east(
        &file(fields, &[json!([["east"], [EAST[0]], [EAST[1]]])], Some(geo)),
        "a.parquet",
        &[],
    );
}

#[test]
fn a_file_that_is_cut_short_or_expands_hugely_is_refused() {
    let names = vec!["z".repeat(30_000); 10];
    let shell = file("optional binary name (STRING);", &[json!([names])], None);
    shell.write("cut.parquet", &shell.read("a.parquet")[..100]);
    shell.ends(1, "query cut.parquet --at 0", &["not valid Parquet"]);
    let shell = file("optional binary name (STRING);", &[json!([vec![&names[0]; 9_000]])], None);
    shell.ends(1, "query a.parquet --at 0", &["limit of 64 times its size"]);
}
