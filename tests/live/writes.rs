//! Every way of changing a row is seen by the next query.

use crate::support::{Db, F, Folder};

const BEST: &str = "SELECT lnn('s', 0)";
const ROWS: &str =
    "INSERT INTO s(id, u, x, p) VALUES ('A', 1, 1, 0.4), ('B', 2, 2, 0.5), ('C', 3, 3, 0.9)";

/// Makes a table of three sites, queries it, runs `write`, and compares the dataset with the table.
#[track_caller]
fn is_seen(table: &str, write: &str) {
    let db = Db::with(&format!(
        "PRAGMA foreign_keys = ON; {table}; {ROWS}; SELECT lnn_create('s', 'id=id', 'x=x', 'p=p')"
    ));
    let (listed, selected) = (
        "SELECT id, distance, probability FROM lnn_nearest('s', 0)",
        "SELECT id, x * 1.0, p * 1.0 FROM s ORDER BY x, id",
    );
    let before = db.rows(listed);
    let outcome = db.try_rows(write);
    assert_ne!(db.rows(selected), before, "{write} changed nothing: {outcome:?}");
    assert_eq!(db.rows(listed), db.rows(selected), "after {table}; {write}");
}

#[test]
fn a_rollback_brings_the_old_answer_back() {
    let db = Db::with(F);
    for (begin, undo) in [("BEGIN", "ROLLBACK"), ("SAVEPOINT a", "ROLLBACK TO a; RELEASE a")] {
        db.gives(&format!("{begin}; DELETE FROM s WHERE id = 'B'; {BEST}"), "C");
        db.gives(&format!("{undo}; {BEST}"), "A");
        // The next write takes the very place in the log that the undone one had.
        db.gives(&format!("{begin}; DELETE FROM s WHERE id = 'B'; {BEST}; {undo}; {begin}; DELETE FROM s WHERE id = 'A'; {BEST}"), "B");
        db.run(undo);
    }
}

#[test]
fn a_commit_without_the_extension_is_seen_but_not_inside_an_older_snapshot() {
    let folder = Folder::with(&format!("PRAGMA journal_mode = WAL; {F}"));
    let (old, unaware, new) = (folder.open(), folder.open(), folder.open());
    old.gives(&format!("BEGIN; {BEST}"), "A");
    unaware.run("BEGIN; SELECT * FROM s");
    folder.plain().run("DELETE FROM s WHERE id = 'B'");
    new.gives(&format!("SELECT lnn_rebuild('s'); {BEST}"), "C");
    for reader in [old, unaware] {
        reader.gives(BEST, "A");
        reader.gives(&format!("COMMIT; {BEST}"), "C");
    }
}

#[test]
fn uncommitted_writes_stay_with_their_connection() {
    let folder = Folder::with(&format!("PRAGMA journal_mode = WAL; {F}"));
    let writer = folder.open();
    writer.gives(
        &format!("BEGIN; DELETE FROM s WHERE id = 'B'; SELECT lnn_rebuild('s'); {BEST}"),
        "C",
    );
    folder.open().gives(BEST, "A");
    crate::worker::Worker::on(&folder.database()).gives(BEST, "A");
}

#[test]
fn a_row_that_replace_evicts_is_gone() {
    for table in [
        "CREATE TABLE s(id TEXT PRIMARY KEY, u UNIQUE, x, p)",
        "CREATE TABLE s(id TEXT PRIMARY KEY, u UNIQUE, x, p) WITHOUT ROWID",
        "CREATE TABLE s(id, u INTEGER PRIMARY KEY, x, p)",
        "CREATE TABLE s(id, u, x, p, v DEFAULT 0, UNIQUE(v, u))",
        "CREATE TABLE s(id, u, x, p); CREATE UNIQUE INDEX i ON s(u)",
        "CREATE TABLE s(id, u, x, p); CREATE UNIQUE INDEX i ON s(u) WHERE p >= 0",
        "CREATE TABLE s(id, u, x, p); CREATE UNIQUE INDEX i ON s(abs(u))",
        "CREATE TABLE s(id, u, x, p, twice AS (2 * u) UNIQUE)",
    ] {
        is_seen(table, "INSERT OR REPLACE INTO s(id, u, x, p) VALUES ('D', 2, 9, 0.1)");
        is_seen(table, "UPDATE OR REPLACE s SET u = 2 WHERE id = 'C'");
    }
    let table = "CREATE TABLE s(id, u, x, p)";
    is_seen(table, "REPLACE INTO s(rowid, id, x, p) VALUES (2, 'D', 9, 0.1)");
    is_seen(table, "UPDATE OR REPLACE s SET rowid = 2 WHERE id = 'C'");
    is_seen(
        table,
        "CREATE UNIQUE INDEX later ON s(u); SELECT lnn('s', 0); REPLACE INTO s VALUES ('D', 2, 9, 0.1)",
    );
    is_seen(
        table,
        "CREATE UNIQUE INDEX brief ON s(u); REPLACE INTO s VALUES ('D', 2, 9, 0.1); DROP INDEX brief",
    );
    is_seen(
        "CREATE TABLE s(id, u UNIQUE ON CONFLICT REPLACE, x, p)",
        "INSERT INTO s VALUES ('D', 2, 9, 0.1)",
    );
    is_seen(
        "CREATE TABLE s(id, u NOT NULL DEFAULT 2 UNIQUE, x, p)",
        "REPLACE INTO s VALUES ('D', NULL, 9, 0.1)",
    );
    is_seen(
        "CREATE TABLE s(id COLLATE NOCASE UNIQUE, u, x, p)",
        "REPLACE INTO s VALUES ('b', 9, 9, 0.1)",
    );
}

#[test]
fn every_kind_of_update_is_seen() {
    let table = "CREATE TABLE s(id TEXT PRIMARY KEY, u UNIQUE, x, p CHECK (p <> 0.45))";
    for write in [
        "INSERT INTO s VALUES ('B', 2, 2, 0) ON CONFLICT(id) DO UPDATE SET p = excluded.p",
        "INSERT INTO s VALUES ('other', 2, 2, 0) ON CONFLICT(u) DO UPDATE SET p = excluded.p",
        "UPDATE OR IGNORE s SET p = p / 2",
        "UPDATE OR FAIL s SET p = p / 2",
        "UPDATE s SET id = 'b' WHERE id = 'B'",
        "UPDATE s SET id = id || '1'; UPDATE s SET id = CASE id WHEN 'A1' THEN 'B' WHEN 'B1' THEN 'A' ELSE 'C' END",
        "UPDATE s SET x = 9 WHERE id = 'A' RETURNING lnn('s', 0)",
        "UPDATE s SET p = new.p FROM (SELECT 'B' AS id, 0 AS p) new WHERE new.id = s.id",
        "DELETE FROM s",
    ] {
        is_seen(table, write);
    }
    let child = "CREATE TABLE parent(u PRIMARY KEY); INSERT INTO parent VALUES (1), (2), (3);
        CREATE TABLE s(id, u REFERENCES parent ON DELETE CASCADE, x REFERENCES parent ON UPDATE CASCADE, p)";
    is_seen(child, "DELETE FROM parent WHERE u = 2");
    is_seen(
        &child.replace("u REFERENCES parent ON DELETE CASCADE", "u"),
        "UPDATE parent SET u = 7 WHERE u = 2",
    );
}

#[test]
fn a_generated_columns_input_is_seen() {
    let db = Db::with(
        "CREATE TABLE s(id TEXT PRIMARY KEY, x, uptime, minute DEFAULT 0, p AS (uptime / 100.0), hour AS (minute / 60));
         INSERT INTO s(id, x, uptime) VALUES ('A', 1, 40), ('B', 2, 50), ('C', 3, 90);
         SELECT lnn_create('s'), lnn_create('s', 'name=hourly', 'partition=hour')",
    );
    db.gives(
        "UPDATE s SET uptime = 0 WHERE id = 'B'; SELECT lnn('s', 0), lnn('hourly', 0, 0)",
        "C|C",
    );
    db.gives(
        "UPDATE s SET minute = 61 WHERE id = 'C'; SELECT lnn('hourly', 0, 0), lnn('hourly', 1, 0)",
        "A|C",
    );
}

#[test]
fn a_write_is_seen_though_the_users_trigger_stops_ours() {
    for (event, write) in [
        ("UPDATE", "UPDATE s SET p = 0 WHERE id = 'B'"),
        ("UPDATE", "UPDATE s SET id = 'b' WHERE id = 'B'"),
        ("DELETE", "DELETE FROM s WHERE id = 'B'"),
        ("INSERT", "INSERT INTO s VALUES ('D', 4, 0.5, 1)"),
    ] {
        for stop in ["RAISE(IGNORE)", "RAISE(FAIL, 'no')"] {
            let trigger = format!("CREATE TRIGGER own AFTER {event} ON s BEGIN SELECT {stop}; END");
            is_seen(
                "CREATE TABLE s(id TEXT PRIMARY KEY, u, x, p)",
                &format!("{trigger}; SELECT lnn('s', 0); {write}"),
            );
        }
    }
}

#[test]
fn a_new_rowid_is_found_though_the_users_trigger_stops_ours() {
    for (key, first) in [("", 100), ("AUTOINCREMENT", 100), ("", i64::MAX)] {
        let db = Db::with(&format!(
            "CREATE TABLE s(id INTEGER PRIMARY KEY {key}, x, p); INSERT INTO s VALUES (1, 5, 1), (2, 5, 1), ({first}, 9, 1);
             SELECT lnn_create('s'); CREATE TRIGGER own AFTER INSERT ON s BEGIN SELECT RAISE(IGNORE); END; {BEST}"
        ));
        db.run("DELETE FROM s WHERE id = 100; INSERT INTO s(x, p) VALUES (1, 1), (7, 1), (8, 1)");
        db.gives("SELECT x, (SELECT count(*) FROM lnn_nearest('s', 0)) = (SELECT count(*) FROM s) FROM s WHERE id = lnn('s', 0)", "1|1");
    }
}

#[test]
fn a_query_inside_a_trigger_sees_the_table_as_it_then_is() {
    // The newer trigger runs first, so ours come between the user's two.
    let db = Db::with(
        "CREATE TABLE s(id TEXT PRIMARY KEY, x, p); CREATE TABLE seen(id);
         INSERT INTO s VALUES ('A', 1, 0.4), ('B', 2, 0.5), ('C', 3, 0.9);
         CREATE TRIGGER early BEFORE UPDATE ON s BEGIN INSERT INTO seen VALUES (lnn('s', 0)); END;
         SELECT lnn_create('s');
         CREATE TRIGGER late AFTER UPDATE ON s BEGIN INSERT INTO seen VALUES (lnn('s', 0)); SELECT RAISE(IGNORE); END;
         UPDATE s SET p = 0 WHERE id = 'B'",
    );
    db.gives("SELECT id, lnn('s', 0) FROM seen", "A|C C|C");
}

#[test]
fn a_query_in_the_midst_of_a_write_leaves_no_ghost() {
    let nested = "UPDATE s SET p = 0.6 WHERE id = 'C'; SELECT lnn('s', 0)";
    for (event, write) in [
        ("UPDATE OF id", "UPDATE s SET id = 'Z' WHERE id = 'A'"),
        ("UPDATE OF u", "UPDATE OR REPLACE s SET u = 2 WHERE id = 'A'"),
        ("INSERT", "REPLACE INTO s VALUES ('Z', 1, 9, 1)"),
        ("DELETE", "DELETE FROM s WHERE id = 'A'"),
    ] {
        // One that is older than ours runs after ours, and a newer one can stop ours.
        let table = format!(
            "CREATE TABLE s(id TEXT PRIMARY KEY, u UNIQUE, x, p);
             CREATE TRIGGER early BEFORE {event} ON s WHEN (SELECT count(*) FROM s) = 3 BEGIN {nested}; END"
        );
        is_seen(&table, write);
        let stop =
            format!("CREATE TRIGGER late AFTER {event} ON s BEGIN SELECT RAISE(IGNORE); END");
        is_seen(&table, &format!("{stop}; SELECT lnn('s', 0); {write}"));
    }
    // REPLACE deletes in the midst of an insert, and a foreign key passes that on.
    is_seen(
        &format!(
            "CREATE TABLE s(id TEXT PRIMARY KEY, u UNIQUE, x UNIQUE, p);
             CREATE TABLE child(id REFERENCES s ON DELETE CASCADE);
             CREATE TRIGGER orphan AFTER DELETE ON child BEGIN {nested}; END"
        ),
        "INSERT INTO child VALUES ('A'), ('B'); REPLACE INTO s VALUES ('Z', 1, 2, 1)",
    );
}

#[test]
fn a_write_that_bypasses_the_triggers_is_found_by_check_and_mended_by_rebuild() {
    let folder = Folder::with(F);
    let (db, bypass, mut other) =
        (folder.open(), folder.plain(), crate::worker::Worker::on(&folder.database()));
    other.gives(BEST, "A");
    bypass
        .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)
        .unwrap();
    bypass.run("DELETE FROM s WHERE id = 'B'");
    let report = db.rows("SELECT lnn_check('s')");
    assert!(
        ["in memory", "the cache", "3 sites against 2", "lnn_rebuild('s')"]
            .iter()
            .all(|part| report.contains(part)),
        "{report}"
    );
    db.gives("SELECT lnn_rebuild('s'), lnn('s', 0), lnn_check('s')", "2|C|ok");
    other.gives(BEST, "C");
}
