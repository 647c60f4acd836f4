//! Expressions in `p=` and `where=`.

use rusqlite::functions::FunctionFlags;

use crate::support::{Db, Folder};

const CHARGERS: &str = "CREATE TABLE c(id INTEGER PRIMARY KEY, x, uptime, public, seen, \"odd name\");
    INSERT INTO c VALUES (1, 1, 40, 1, '2024-01-01', 0.1), (2, 2, 50, 0, '2024-01-02', 0.2), (3, 3, 90, 1, NULL, 0.3);";

const FORBIDDEN: [&str; 19] = [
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
