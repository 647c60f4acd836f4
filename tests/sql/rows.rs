//! Rows that are sites, rows that are skipped, and rows that are errors.

use crate::support::Db;

/// A table as the shell's `.import` makes it.
const IMPORTED: &str = "CREATE TABLE s(id TEXT, lon TEXT, lat TEXT, p TEXT); INSERT INTO s VALUES ('A', '1', '2', '0.5');";

const BAD_ROWS: [(&str, &[&str]); 11] = [
    ("'B', 1, 2, 'abc'", &["row 2 of s", "id 'B'", "p = 'abc'", "expected a number"]),
    ("'B', 1, 2, '0,5'", &["row 2 of s", "p = '0,5'"]),
    ("'B', 1, 2, '?'", &["p = '?'"]),
    ("'B', 1, 2, '85%'", &["p = '85%'"]),
    ("'B', 1, 2, 1.1", &["p = '1.1'", "from 0 to 1"]),
    ("'B', 1, 2, 85", &["p = '85'", "percentage"]),
    ("'B', 1, 120, 1", &["lat = '120'", "longitude comes first"]),
    ("'B', 'inf', 1, 1", &["lon = 'inf'"]),
    ("'B', x'31', 1, 1", &["lon = a blob"]),
    ("NULL, 1, 2, 1", &["row 2 of s", "id = NULL"]),
    ("'', 1, 2, 1", &["row 2 of s", "id = ''"]),
];

#[test]
fn numeric_text_is_a_number_and_an_empty_value_skips_its_row() {
    let rows = "INSERT INTO s VALUES ('B', ' 3 ', '+4.', '.25e0'), ('C', '1', '2', ''), ('D', NULL, '2', '1'), (NULL, '', 'abc', '85');";
    for script in [
        format!("{IMPORTED} {rows} SELECT lnn_create('s')"),
        format!("{IMPORTED} SELECT lnn_create('s'); {rows}"),
    ] {
        let db = Db::with(&script);
        db.gives("SELECT id, probability FROM lnn_nearest('s', 0, 0)", "A|0.5 B|0.25");
        db.gives("SELECT sites, skipped FROM lnn_info", "2|3");
    }
}

#[test]
fn create_names_the_row_column_and_value_and_changes_nothing() {
    for (row, parts) in BAD_ROWS {
        let db = Db::with(&format!("{IMPORTED} INSERT INTO s VALUES ({row})"));
        db.refuses("SELECT lnn_create('s')", parts);
        db.gives("SELECT count(*) FROM sqlite_master", "1");
    }
}

#[test]
fn triggers_refuse_what_create_would() {
    let db = Db::with(&format!("{IMPORTED} SELECT lnn_create('s')"));
    for (row, _) in BAD_ROWS {
        db.refuses(&format!("INSERT OR IGNORE INTO s VALUES ({row})"), &["dataset 's'", "must be"]);
        db.refuses(
            &format!("UPDATE s SET (id, lon, lat, p) = ({row})"),
            &["dataset 's'", "must be"],
        );
    }
    db.gives("SELECT *, lnn('s', 0, 0) FROM s", "A|1|2|0.5|A");
}

#[test]
fn a_query_names_a_bad_row_that_no_trigger_could_refuse() {
    for (row, parts) in BAD_ROWS {
        // Not every SQLite has `sign`, so the triggers cannot tell which rows are sites.
        let db = Db::with(&format!(
            "{IMPORTED} SELECT lnn_create('s', 'where=sign(1)'); INSERT INTO s VALUES ({row})"
        ));
        db.refuses("SELECT lnn('s', 0, 0)", parts);
        db.refuses("SELECT * FROM lnn('s', 0, 0)", parts);
        assert!(db.rows("SELECT lnn_check('s')").contains(parts[0]));
        db.gives("DELETE FROM s WHERE rowid = 2; SELECT lnn('s', 0, 0)", "A");
    }
}

#[test]
fn triggers_and_create_draw_each_limit_in_the_same_place() {
    for (columns, rows) in [
        (
            "x, y, p",
            &["1e100, -1e100, 1", "1.0000001e100, 0, 1", "0, 9e999, 1", "0, -1e200, 1"][..],
        ),
        ("lon, lat, p", &["360, 90, 1", "-360, -90, 1", "360.0000001, 0, 1", "0, -90.0000001, 1"]),
        (
            "x, y, p",
            &[
                "0, 0, 1 + 9e-10",
                "0, 0, -9e-10",
                "0, 0, 1 + 2e-9",
                "0, 0, -2e-9",
                "0, 0, '0x1'",
                "0, 0, '1e'",
            ],
        ),
    ] {
        for (row, kind) in rows.iter().flat_map(|row| [(row, ""), (row, " REAL")]) {
            let table =
                format!("CREATE TABLE s({}{kind});", columns.replace(',', &format!("{kind},")));
            let (create, insert) =
                ("SELECT lnn_create('s');", format!("INSERT INTO s VALUES ({row});"));
            let accepts = |script: String| Db::with(&table).try_rows(&script).is_ok();
            assert_eq!(
                accepts(format!("{create} {insert}")),
                accepts(format!("{insert} {create}")),
                "{table} {row}"
            );
        }
    }
}

#[test]
fn rounding_outside_0_to_1_is_clamped() {
    let db = Db::with(
        "CREATE TABLE s(x, p); SELECT lnn_create('s'); INSERT INTO s VALUES (1, -1e-10), (2, 1 + 1e-10)",
    );
    db.gives("SELECT probability = rank - 1 FROM lnn_nearest('s', 0)", "1 1");
}

#[test]
fn a_repeated_id_is_an_error_only_among_the_sites_of_one_partition() {
    let db = Db::with(
        "CREATE TABLE s(id, hour, x, p); INSERT INTO s VALUES ('A', 1, 1, 1), ('A', 2, 2, 1), ('A', 2, NULL, 1);
         SELECT lnn_create('s', 'partition=hour')",
    );
    db.refuses("SELECT lnn_create('s', 'name=all')", &["row 2 of s", "id = 'A'", "same id"]);
    db.refuses(
        "INSERT INTO s VALUES ('A', 1.0, 5, 1); SELECT lnn('s', 2, 0)",
        &["row 4 of s", "id = 'A'", "partition"],
    );
    db.gives("DELETE FROM s WHERE x = 5 OR x IS NULL; SELECT hour, n.distance FROM s, lnn('s', hour, 0) n", "1|1.0 2|2.0");
}

#[test]
fn an_id_is_an_integer_or_text() {
    for id in ["1.5", "x'01'", "CAST(x'ff' AS TEXT)"] {
        let db = Db::with(&format!("CREATE TABLE s(id, x, p); INSERT INTO s VALUES ({id}, 1, 1)"));
        db.refuses("SELECT lnn_create('s')", &["row 1 of s", "integer or text"]);
    }
}
