//! The forms that arguments and parameters may take, and the errors for those that they may not.

use crate::support::{Db, F};

const PLANE: &str = "CREATE TABLE t(x, y, p); INSERT INTO t VALUES (0, 0, 0.5), (5, 5, 0.5); SELECT lnn_create('t');";

#[test]
fn a_point_is_numbers_numeric_text_or_a_json_array() {
    let db = Db::with(PLANE);
    for point in ["4, 4.0", "'4', ' 4e0 '", "'[4, 4.0]'", "' [ 4,\n4 ] '", "json_array('4', 4)"] {
        db.gives(&format!("SELECT lnn('t', {point}), id FROM lnn('t', {point}) LIMIT 1"), "2|2");
    }
    Db::with(F).gives("SELECT lnn('s', '[3]'), lnn('s', '3')", "C|C");
}

#[test]
fn null_anywhere_gives_null_or_no_rows() {
    let db = Db::with(PLANE);
    for arguments in [
        "NULL, 1, 1",
        "'t', NULL, 1",
        "'t', 1, NULL",
        "'t', NULL",
        "'t', '[1, null]'",
        "'t', 1, 'NA'",
        "'t', '', 1",
        "'t', ''",
        "'t', json_array(1, 'NaN')",
    ] {
        db.gives(&format!("SELECT lnn({arguments}), count(*) FROM lnn({arguments})"), "NULL|0");
    }
    for function in ["likeliness", "coverage", "reach", "expected_distance"] {
        db.gives(
            &format!("SELECT lnn_{function}('t', NULL, 1, 1), lnn_{function}('t', 1, NULL, 1)"),
            "NULL|NULL",
        );
    }
    db.gives(
        "SELECT lnn_at_least('t', NULL, 1, 1, 1), lnn_at_least('t', 1, NULL, 1, 1)",
        "NULL|NULL",
    );
    for parameter in ["k", "radius", "among", "min_probability", "epsilon"] {
        db.gives(
            &format!("SELECT count(*) FROM lnn_nearest('t', 1, 1) WHERE {parameter} = NULL"),
            "0",
        );
    }
}

#[test]
fn a_wrong_point_is_an_error_that_says_what_was_expected() {
    let db = Db::with(PLANE);
    let too_many = ["1"; 18].join(", ");
    for (point, parts) in [
        ("1", &["expects 2 coordinates", "found 1"][..]),
        ("1, 2, 3", &["expects 2 coordinates", "found 3"]),
        (&too_many, &["expects 2 coordinates"]),
        ("'[1, 2, 3]'", &["expects 2 coordinates", "array of 3"]),
        ("'[]'", &["array of 0"]),
        ("'[1, [2]]'", &["JSON array of numbers"]),
        ("'[1, 2'", &["JSON array of numbers"]),
        ("1, 'abc'", &["a number", "'abc'"]),
        ("1, '0,5'", &["a number", "'0,5'"]),
        ("'[1, ]'", &["JSON array of numbers"]),
        ("1, x'00'", &["a number", "blob"]),
        ("1, 9e999", &["1e100", "inf"]),
        ("1e200, 1", &["1e100", "1e200"]),
    ] {
        db.refuses(&format!("SELECT lnn('t', {point})"), parts);
        db.refuses(&format!("SELECT * FROM lnn_nearest('t', {point})"), parts);
    }
    db.run("CREATE TABLE g(lon, lat, p); SELECT lnn_create('g')");
    db.refuses(
        "SELECT lnn('g', 30, 120)",
        &["latitude from -90 to 90", "120", "longitude comes first"],
    );
    db.refuses("SELECT lnn_likeliness('g', 1.5, 400, 0)", &["longitude from -360 to 360"]);
}

#[test]
fn a_table_takes_more_inputs_than_sqlite_skips_its_own_test_of() {
    for dimensions in [12, 15, 16] {
        let list = |each: &dyn Fn(usize) -> String| {
            (0..dimensions).map(each).collect::<Vec<_>>().join(", ")
        };
        let (columns, point) =
            (list(&|axis| format!("c{axis}")), list(&|axis| ["0", "'0'", "0.0"][axis % 3].into()));
        let [near, far] = [1, 2].map(|x| list(&|_| x.to_string()));
        let db = Db::with(&format!(
            "CREATE TABLE s(id, kind, p, {columns}); INSERT INTO s VALUES ('A', 'a', 0.6, {near}), ('B', 'a', 0.5, {far});
             SELECT lnn_create('s', 'coords={columns}', 'partition=kind')"
        ));
        let query =
            |conditions: &str| format!("SELECT id FROM lnn('s', 'a', {point}) WHERE {conditions}");
        let padding = "rank > 0 AND rank < 9 AND ".repeat(9);
        for (conditions, expected) in [
            ("true", "A B"),
            ("k = '1'", "A"),
            ("k = 2 AND radius = 9 AND excluding = NULL AND distance > 5", "B"),
            (&format!("{padding} k = '1' AND excluding = 'A'"), "B"),
        ] {
            db.gives(&query(conditions), expected);
        }
        db.refuses(&query(&format!("{padding} excluding = NULL")), &["first 16 conditions"]);
    }
}

#[test]
fn a_missing_argument_shows_the_usage() {
    let db = Db::with(F);
    for table in ["lnn", "lnn_nearest", "lnn_pareto", "lnn_cells"] {
        db.refuses(&format!("SELECT count(*) FROM {table}"), &["usage", &format!("{table}(name")]);
    }
    for function in [
        "lnn",
        "lnn_coverage",
        "lnn_at_least",
        "lnn_batch",
        "lnn_create",
        "lnn_rebuild",
        "lnn_drop",
        "lnn_check",
    ] {
        db.refuses(&format!("SELECT {function}()"), &["usage", &format!("{function}(")]);
    }
    db.refuses("SELECT lnn_coverage('s', 0)", &["lnn_coverage(name, radius"]);
    db.refuses("SELECT lnn(1, 2)", &["dataset's name"]);
    db.refuses("SELECT * FROM lnn_cells('s', 1)", &["no partitions"]);
}

#[test]
fn an_unknown_dataset_gets_a_suggestion() {
    Db::with("").refuses("SELECT lnn('s', 0)", &["no dataset 's'", "lnn_create"]);
    let db = Db::with("CREATE TABLE stations(x, p); SELECT lnn_create('stations')");
    db.refuses("SELECT lnn('statoins', 0)", &["did you mean 'stations'"]);
    db.refuses("SELECT * FROM lnn('Station', 0)", &["did you mean 'stations'"]);
    db.gives("SELECT lnn('STATIONS', 0), lnn('Main.stations', 0)", "NULL|NULL");
}

#[test]
fn k_is_any_whole_number() {
    let db = Db::with(F);
    for (k, count) in [
        ("2", "2"),
        ("2.0", "2"),
        ("'2'", "2"),
        ("0", "0"),
        ("9223372036854775807", "3"),
        ("1e30", "3"),
    ] {
        db.gives(&format!("SELECT count(*) FROM lnn('s', 0) WHERE k = {k}"), count);
    }
    for k in ["2.5", "-1", "'two'"] {
        db.refuses(&format!("SELECT * FROM lnn('s', 0) WHERE k = {k}"), &["expected k to be", k]);
    }
}

#[test]
fn a_parameter_out_of_range_is_named() {
    let db = Db::with(F);
    for (query, name) in [
        ("* FROM lnn('s', 0) WHERE radius = -1", "radius"),
        ("* FROM lnn('s', 0) WHERE radius = -1 AND distance < 2", "radius"),
        ("* FROM lnn_nearest('s', 0) WHERE epsilon = -1", "epsilon"),
        ("* FROM lnn_nearest('s', 0) WHERE min_probability = 85", "min_probability"),
        ("* FROM lnn('s', 0) WHERE epsilon = 0.1", "lnn_nearest only"),
        ("* FROM lnn_pareto('s', 0) WHERE min_probability = 0.1", "lnn_nearest only"),
        ("* FROM lnn('s', 0) WHERE among = 'A'", "JSON array of ids"),
        ("* FROM lnn('s', 0) WHERE among = '[[1]]'", "JSON array of ids"),
        ("* FROM lnn('s', 0) WHERE among = 1", "JSON array of ids"),
        ("lnn_coverage('s', -1, 0)", "radius"),
        ("lnn_at_least('s', 1.5, 1, 0)", "expected m"),
        ("lnn_reach('s', 90, 0)", "chance"),
        ("lnn_expected_distance('s', -1, 0)", "cap"),
    ] {
        db.refuses(&format!("SELECT {query}"), &[name]);
    }
}

#[test]
fn ids_come_back_unchanged() {
    let db = Db::with(
        "CREATE TABLE s(id, x, p);
         INSERT INTO s VALUES (9007199254740993, 1, 1), ('1861678548643203686', 2, 1), ('007', 3, 1), (-9223372036854775808, 4, 1);
         SELECT lnn_create('s')",
    );
    let expected = "9007199254740993 '1861678548643203686' '007' -9223372036854775808";
    db.gives("SELECT quote(lnn('s', x)) FROM s", expected);
    db.gives("SELECT quote(id) FROM lnn_nearest('s', 0)", expected);
    db.gives("SELECT id FROM lnn('s', 0) WHERE among = '[9007199254740992, \"007\"]'", "007");
}

#[test]
fn ids_and_partitions_match_as_their_column_would() {
    let values =
        ["7", "7.0", "'7'", "'07'", "' 7'", "'7.0'", "7.5", "'7.5'", "'b'", "'B'", "'b '", "x'62'"];
    for declaration in
        ["INTEGER", "TEXT", "", "NUMERIC", "TEXT COLLATE NOCASE", "COLLATE RTRIM", "ANY"]
    {
        let strict = if declaration == "ANY" { "STRICT" } else { "" };
        let db = Db::with(&format!(
            "CREATE TABLE s(name {declaration}, x REAL DEFAULT 0, p REAL DEFAULT 0.5) {strict};
             INSERT INTO s(name) VALUES (7), ('b');
             SELECT lnn_create('s', 'id=name'), lnn_create('s', 'name=parts', 'partition=name')"
        ));
        for value in values {
            let matches = db.rows(&format!("SELECT count(*) FROM s WHERE name = {value}"));
            let among =
                if value.starts_with('x') { "'[]'".into() } else { format!("json_array({value})") };
            for query in [
                format!("SELECT count(lnn_likeliness('s', {value}, 0))"),
                format!("SELECT 2 - count(*) FROM lnn('s', 0) WHERE excluding = {value}"),
                format!("SELECT count(*) FROM lnn('s', 0) WHERE among = {among}"),
                format!("SELECT count(*) FROM lnn('parts', {value}, 0)"),
            ] {
                assert_eq!(db.rows(&query), matches, "{query} on a column '{declaration}'");
            }
        }
    }
}

#[test]
fn a_partition_comes_just_before_the_point() {
    let db = Db::with(
        "CREATE TABLE s(id, plug TEXT COLLATE NOCASE, x, p);
         INSERT INTO s VALUES (1, 'CCS', 1, 0.5), (2, 'ccs', 2, 0.5), (1, 'Type 2', 9, 0.25), (3, NULL, 0, 1), (4, '', 0, 1);
         SELECT lnn_create('s', 'partition=plug')",
    );
    db.gives("SELECT sites, skipped FROM lnn_info", "3|2");
    db.gives("SELECT id, likeliness FROM lnn('s', 'CCS', 0)", "1|0.5 2|0.25");
    db.gives(
        "SELECT lnn_likeliness('s', 1, 'Type 2', '[0]'), lnn_coverage('s', 9, 'ccs', 0)",
        "0.25|0.75",
    );
    db.gives("SELECT lnn('s', 'none', 0), lnn_coverage('s', 9, 'none', 0), lnn_coverage('s', 9, NULL, 0)", "NULL|0.0|NULL");
    db.gives("SELECT id, lo, hi FROM lnn_cells('s', 'CCS')", "1|-inf|1.5 2|1.5|inf");
    db.gives("SELECT (SELECT count(*) FROM lnn_cells('s', 'none')), (SELECT count(*) FROM lnn_cells('s', NULL))", "0|0");
    db.refuses("SELECT lnn('s', 0)", &["partition column plug", "1 coordinate"]);
    db.refuses("SELECT * FROM lnn_cells('s')", &["partition column plug"]);
}

#[test]
fn a_batch_has_the_documented_layout() {
    let db = Db::with(
        "CREATE TABLE s(id, x, p); INSERT INTO s VALUES (7, 1, 0.4), ('B', 2, 0.5); SELECT lnn_create('s')",
    );
    let points: Vec<u8> = [0.0, f64::NAN, 2.0].iter().flat_map(|x| x.to_le_bytes()).collect();
    let blob: Vec<u8> =
        db.query_row("SELECT lnn_batch('s', 3, ?1)", [&points], |row| row.get(0)).unwrap();
    let (numbers, rest) = blob.split_at(3 * 8 * 9);
    let words = numbers.as_chunks::<8>().0;
    assert_eq!(
        words[..9].iter().map(|&id| i64::from_le_bytes(id)).collect::<Vec<_>>(),
        [7, 0, 0, 0, 0, 0, 0, 7, 0]
    );
    let reals: Vec<f32> = words[9..].iter().map(|&real| f64::from_le_bytes(real) as f32).collect();
    assert_eq!(reals[..9], [0.4, 0.3, 0.0, 0.0, 0.0, 0.0, 0.5, 0.2, 0.0]);
    assert_eq!(reals[9..], [1.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
    assert_eq!(rest, b"\x01\x02\0\0\0\0\x02\x01\0[\"B\"]");

    db.gives(
        "SELECT lnn_batch('s', 1, x''), lnn_batch('s', NULL, x''), lnn_batch('s', 1, NULL)",
        "2 bytes|NULL|NULL",
    );
    db.refuses("SELECT lnn_batch('s', 1, zeroblob(12))", &["8 bytes for each point"]);
    db.refuses("SELECT lnn_batch('s', 1e18, zeroblob(800))", &["ask in parts"]);
    db.refuses("SELECT lnn_batch('s', 1, 'a', zeroblob(8))", &["no partitions"]);
}
