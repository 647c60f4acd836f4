//! Fuzzes the options of `lnn_create`, one on each line of the input.
//!
//! A refusal must leave the database as it was. A dataset must leave its table writable, and follow it.

#![no_main]

use rusqlite::{Connection, ErrorCode, params_from_iter};

const TABLE: &str = "CREATE TABLE s(id INTEGER PRIMARY KEY, x, y, p, name TEXT UNIQUE, \"a b\", geom);
    INSERT INTO s VALUES (1, 1, 2, 0.5, 'A', 0, NULL), (2, 3, '4', 0.25, 'B', 1, x'0101000000000000000000f03f0000000000000040');";

fn text(db: &Connection, sql: &str) -> String {
    db.query_row(sql, [], |row| row.get(0)).unwrap()
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let db = Connection::open_in_memory().unwrap();
    lnn::register(&db).unwrap();
    db.execute_batch(TABLE).unwrap();
    let options: Vec<&str> = input.lines().take(20).collect();
    let create = format!("SELECT lnn_create('s'{})", ", ?".repeat(options.len()));
    match db.query_row(&create, params_from_iter(options), |_| Ok(())) {
        Ok(()) => {
            db.execute_batch(
                "PRAGMA trusted_schema = OFF; UPDATE s SET x = x; DELETE FROM s WHERE id = 1",
            )
            .unwrap();
            assert_eq!(text(&db, "SELECT lnn_check('main.' || name) FROM lnn_info"), "ok");
            assert_eq!(text(&db, "SELECT group_concat(name) FROM s"), "B");
        }
        Err(error) => {
            assert_ne!(error.sqlite_error_code(), Some(ErrorCode::InternalMalfunction));
            assert_eq!(text(&db, "SELECT group_concat(tbl_name) FROM sqlite_master"), "s,s");
        }
    }
    assert!(db.is_autocommit());
});
