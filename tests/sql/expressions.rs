//! Expressions in `p=` and `where=`.

use rusqlite::functions::FunctionFlags;

use crate::support::{Db, Folder};

const CHARGERS: &str = "CREATE TABLE c(id INTEGER PRIMARY KEY, x, uptime, public, seen, \"odd name\");
    INSERT INTO c VALUES (1, 1, 40, 1, '2024-01-01', 0.1), (2, 2, 50, 0, '2024-01-02', 0.2), (3, 3, 90, 1, NULL, 0.3);";

const FORBIDDEN: [&str; 24] = [
    "(SELECT 1)",
    "x IN (SELECT x FROM c)",
    "x IN c",
    "random() > 0",
    "changes()",
    "last_insert_rowid()",
    "lnn_version() > ''",
    "load_extension('x')",
    "hosts_own()",
    "?1",
    "max(x)",
    "julianday('now') > 0",
    "current_date > ''",
    "CASE WHEN x > 0 THEN julianday( 'NOW' ) > 0 END",
    "CASE WHEN x > 0 THEN strftime('%s') > 0 END",
    "public AND julianday(coalesce(seen, 'now')) > 2460000",
    "unixepoch('subsec') > 0",
    "iif(x, date(), 0)",
    "date(seen, 'localtime') > ''",
    "date(seen, iif(x, 'utc', '+1 day')) > ''",
    "1), (1",
    "1) FROM c UNION SELECT (1",
    "1; DROP TABLE c",
    "1 /* open",
];

fn with_host_function(db: Db) -> Db {
    db.create_scalar_function("hosts_own", 0, FunctionFlags::SQLITE_DETERMINISTIC, |_| Ok(1))
        .unwrap();
    db
}

#[test]
fn p_is_a_column_a_constant_or_an_expression() {
    for (p, expected) in [
        ("odd name", "0.1 0.2 0.3"),
        ("\"odd name\" * 2", "0.2 0.4 0.6"),
        ("0.5", "0.5 0.5 0.5"),
        ("uptime / 100.0 -- percent", "0.4 0.5 0.9"),
        ("CASE WHEN public THEN uptime / 100.0 END", "0.4 0.9"),
        ("(julianday(seen) - julianday(''2024-01-01'')) / 2", "0.0 0.5"),
        ("json_extract(''[0.25]'', ''$[0]'')", "0.25 0.25 0.25"),
    ] {
        let db = Db::with(&format!("{CHARGERS} SELECT lnn_create('c', 'p={p}')"));
        db.gives("SELECT probability FROM lnn_nearest('c', 0)", expected);
        db.gives("PRAGMA trusted_schema = OFF; UPDATE c SET x = x + 1; SELECT probability FROM lnn_nearest('c', 0)", expected);
    }
}

#[test]
fn where_decides_which_rows_are_sites() {
    let db = Db::with(&format!(
        "{CHARGERS} SELECT lnn_create('c', 'p=uptime / 100.0', 'where=public OR seen = ''now''')"
    ));
    db.gives("SELECT lnn('c', 0), sites, skipped FROM lnn_info", "3|2|0");
    db.gives("UPDATE c SET public = 1 WHERE id = 2; SELECT lnn('c', 0)", "1");
    db.gives(
        "UPDATE c SET public = NULL, x = 'gone', uptime = 500 WHERE id = 1; SELECT lnn('c', 0)",
        "2",
    );
    db.refuses("UPDATE c SET uptime = 500 WHERE id = 2", &["uptime / 100.0 must be a probability"]);
    db.refuses("UPDATE c SET public = 1, uptime = 5 WHERE id = 1", &["x must be a number"]);
}

#[test]
fn an_expression_out_of_range_is_named() {
    Db::with(CHARGERS).refuses(
        "SELECT lnn_create('c', 'p=uptime / 10.0')",
        &["row 1 of c", "uptime / 10.0 = 4.0"],
    );
}

#[test]
fn an_expression_that_looks_beyond_its_row_is_refused() {
    let db = with_host_function(Db::with(CHARGERS));
    for expression in FORBIDDEN.map(|expression| expression.replace('\'', "''")) {
        db.refuses(&format!("SELECT lnn_create('c', 'p={expression}')"), &["p=", "is refused"]);
        db.refuses(
            &format!("SELECT lnn_create('c', 'p=1', 'where={expression}')"),
            &["where=", "is refused"],
        );
    }
    db.refuses("SELECT lnn_create('c', 'p=1', 'where=\"publik\"')", &["did you mean 'public'"]);
    db.gives("SELECT count(*) FROM sqlite_master", "1");
}

#[test]
fn an_expression_planted_in_the_catalogue_is_refused() {
    let folder = Folder::with(&format!("{CHARGERS} SELECT lnn_create('c', 'p=1')"));
    let options = folder.plain().rows("SELECT options FROM lnn_datasets");
    for (key, expression) in
        FORBIDDEN.iter().flat_map(|expression| [("$.p", expression), ("$.where", expression)])
    {
        folder
            .plain()
            .execute(
                "UPDATE lnn_datasets SET options = json_set(?1, ?2, ?3)",
                [&options, key, expression],
            )
            .unwrap();
        let db = with_host_function(folder.open());
        db.refuses("SELECT lnn('c', 0)", &["is refused"]);
        db.refuses("SELECT lnn_rebuild('c')", &["is refused"]);
    }
}

#[test]
fn a_damaged_catalogue_row_is_an_error_and_can_be_dropped() {
    for damage in [
        "options = 'nonsense'",
        "options = json_set(options, '$.coords', json('[]'))",
        "options = json_set(options, '$.id', 'id\" FROM c; --')",
        "source = 'lnn_nearest'",
        "number = -1",
        "number = 1e18",
    ] {
        let folder = Folder::with(&format!(
            "{CHARGERS} SELECT lnn_create('c', 'p=1'); UPDATE lnn_datasets SET {damage}"
        ));
        folder.open().refuses("SELECT lnn('c', 0)", &["cannot be read", "lnn_drop('c')"]);
        folder.open().gives("SELECT lnn_drop('c'); SELECT lnn_create('c', 'p=1')", "3");
    }
}

/// The ids that `filter` selects from `values`, which must not depend on the column's type or on
/// whether SQLite or the private database decides.
#[track_caller]
fn selects(values: &str, filter: &str, expected: &str) {
    for declared in ["TEXT", "", "INTEGER"] {
        for filter in [filter.to_owned(), format!("({filter}) AND sign(1) OR 0")] {
            let db = Db::with(&format!(
                "CREATE TABLE t(id INTEGER PRIMARY KEY, v {declared}, w {declared} DEFAULT '20'); INSERT INTO t(v) VALUES {values}"
            ));
            db.query_row("SELECT lnn_create('t', 'x=id', 'p=1', 'where=' || ?)", [&filter], |_| {
                Ok(())
            })
            .unwrap();
            assert_eq!(
                db.rows("SELECT id FROM lnn_nearest('t', 0)"),
                expected,
                "{filter} over {declared}"
            );
        }
    }
}

#[test]
fn numbers_stored_as_text_compare_as_numbers() {
    let values = "('7'), ('150'), (' 50.0'), ('NA'), (''), (NULL)";
    for (filter, expected) in [
        ("v >= 50", "2 3"),
        ("50 <= (v)", "2 3"),
        ("v >= '50'", "2 3"),
        ("v > w", "2 3"),
        ("v <> w", "1 2 3"),
        ("v BETWEEN 8 AND 100", "3"),
        ("v NOT BETWEEN w AND 100", "1 2"),
        ("v = 50", "3"),
        ("v IN (7, 50)", "1 3"),
        ("v NOT IN (7, w)", "2 3"),
        ("max(v, w) = 20", "1"),
        ("min(v, 50) = 50", "2 3"),
        ("coalesce(v, 0) < 10", "1 4 5 6"),
        ("nullif(v, 7) IS NOT NULL", "2 3"),
        ("CASE v WHEN 50 THEN 1 ELSE iif(v < 10, 1, 0) END", "1 3"),
        ("(w, v) > (20, 7)", "2 3"),
        ("(w, v) = (20, 50)", "3"),
        ("v IS NULL", "4 5 6"),
        ("v IS NOT w", "1 2 3 4 5 6"),
        ("CAST(v AS INTEGER) < 10", "1"),
        ("substr(v, 1, 2) > 9", "2"),
        ("v / w > 0.3 AND v / w < 3", "1 3"),
        ("CAST(v / w AS INTEGER) = 2", "3"),
        ("-v / 2 = -3.5", "1"),
    ] {
        let values = if filter.starts_with("substr") { "('7'), ('150'), ('NA')" } else { values };
        selects(values, filter, expected);
    }
}

#[test]
fn text_still_compares_as_text() {
    let values = "('NA'), ('na'), ('2019-12-31'), ('2020-06-01'), ('')";
    for (filter, expected) in [
        ("v = 'NA'", "1"),
        ("v = 'NA' COLLATE NOCASE", "1 2"),
        ("v IN ('NA', 'x')", "1"),
        ("v <> ''", "1 2 3 4"),
        ("v LIKE 'n_'", "1 2"),
        ("v NOT LIKE '%!-06%' ESCAPE '!'", "1 2 3 5"),
        ("upper(v) || '!' = 'NA!'", "1 2"),
        ("v >= '2020-01-01'", "4"),
        ("strftime('%Y', v) < 2020", "3"),
    ] {
        selects(values, filter, expected);
    }
    let db = Db::with(
        "CREATE TABLE t(id, zip TEXT, kind TEXT COLLATE NOCASE); INSERT INTO t VALUES (1, '01234', 'A'), (2, '1234', 'b');
         SELECT lnn_create('t', 'x=id', 'p=1', 'where=zip = ''01234'' OR length(zip) = 0 OR kind > ''B''')",
    );
    db.gives("SELECT id FROM lnn_nearest('t', 0)", "1");
}

#[test]
fn true_and_false_are_booleans() {
    let values = "('true'), ('FALSE'), (1), (0), ('NA')";
    for (filter, expected) in [
        ("v", "1 3"),
        ("NOT v", "2 4"),
        ("v = true", "1 3"),
        ("v IS NOT TRUE", "2 4 5"),
        ("v IS FALSE", "2 4"),
    ] {
        selects(values, filter, expected);
    }
    let db = Db::with(
        "CREATE TABLE t(id, x, p); SELECT lnn_create('t'); INSERT INTO t VALUES (1, 1, 'False'), (2, 2, 'TRUE')",
    );
    db.gives("SELECT probability FROM lnn_nearest('t', 0)", "0.0 1.0");
}

#[test]
fn a_division_is_a_ratio_in_queries_and_in_triggers() {
    for declared in ["INTEGER", "TEXT"] {
        let db = Db::with(&format!(
            "CREATE TABLE d(id TEXT PRIMARY KEY, x, bikes {declared}, docks {declared});
             INSERT INTO d VALUES ('near', 1, 19, 20), ('far', 2, 20, 20), ('unknown', 0, 'NA', 20), ('closed', 0, 0, 0);
             SELECT lnn_create('d', 'p=bikes/docks'), lnn_create('d', 'name=percent', 'p=bikes/100')"
        ));
        db.gives("SELECT id, likeliness FROM lnn('d', 0) WHERE k = 1", "near|0.95");
        db.gives(
            "SELECT lnn_likeliness('percent', 'near', 0), skipped FROM lnn_info WHERE name = 'd'",
            "0.19|2",
        );
        db.refuses(
            "UPDATE d SET bikes = 21",
            &["bikes/docks must be a probability from 0 to 1;", "to find the row"],
        );
        db.gives("UPDATE d SET bikes = 'n/a' WHERE id = 'near'; SELECT lnn('d', 0)", "far");
    }
}

#[test]
fn what_an_expression_cannot_use_is_named_with_its_row() {
    for (option, value, parts) in [
        ("where=v >= 50", "22 kW", &["v = '22 kW'", "expected a number"][..]),
        ("p=v / 100", "1,5", &["v = '1,5'", "CAST"]),
        ("where=NOT v", "yes", &["v = 'yes'", "true or false"]),
        ("where=julianday(v) > 0", "NOW", &["v = 'NOW'", "clock"]),
        ("where=date(''2020-01-01'', v) > ''''", "localtime", &["time zone"]),
        ("where=v ->> ''$.a'' = 1", "{", &["malformed JSON"]),
    ] {
        let db = Db::with(&format!(
            "CREATE TABLE t(id, x, p, v); INSERT INTO t VALUES (1, NULL, 1, '{value}'); SELECT lnn_create('t', '{option}');
             INSERT INTO t VALUES ('bad', 1, 1, '{value}')"
        ));
        db.refuses("SELECT lnn('t', 0)", &[&["row 2 of t (id 'bad')"], parts].concat());
    }
}

#[test]
fn a_long_expression_works_and_a_deep_one_is_refused_quickly() {
    let db = Db::with(CHARGERS);
    let long: Vec<String> = (2..900).map(|x| format!("x = {x}")).collect();
    db.gives(&format!("SELECT lnn_create('c', 'p=1', 'where={}')", long.join(" OR ")), "2");
    let deep = (0..25).fold("x".to_owned(), |inner, _| format!("nullif({inner}, 0)"));
    db.refuses(&format!("SELECT lnn_create('c', 'name=d', 'p={deep}')"), &["is refused"]);
}
