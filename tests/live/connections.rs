//! What one connection does to itself changes no other's answers.

use rusqlite::functions::FunctionFlags;

use crate::hooks::{Hidden, apply, hide, record};
use crate::support::{Db, F, Folder};
use crate::worker::Worker;

const BEST: &str = "SELECT lnn('s', 0)";
const NEW_SCHEMA: &str = "CREATE TABLE other(a)";

#[test]
fn an_expression_means_the_same_on_every_connection() {
    let changes: [fn(&Db); 4] = [
        |db| db.run("PRAGMA case_sensitive_like = 1"),
        |db| hide(db, &Hidden::Function("like")),
        |db| hide(db, &Hidden::Function("abs")),
        |db| {
            db.create_scalar_function("abs", 1, FunctionFlags::SQLITE_DETERMINISTIC, |_| Ok(0))
                .unwrap()
        },
    ];
    for change in changes {
        let folder = Folder::with(&format!(
            "CREATE TABLE s(id, kind, x, p); INSERT INTO s VALUES ('far', 'open', 2, 1), ('near', 'Open', 1, 1);
             SELECT lnn_create('s', 'where=kind LIKE ''open%''', 'p=abs(p)'); {NEW_SCHEMA}"
        ));
        let db = folder.open();
        change(&db);
        db.gives(BEST, "near");
        folder.open().gives(BEST, "near");
        Worker::on(&folder.database()).gives(BEST, "near");
        let write = "PRAGMA case_sensitive_like = 1; UPDATE s SET x = 'west' WHERE id = 'near'";
        folder.plain().refuses(write, &["x must be a number"]);
    }
}

#[test]
fn a_connection_that_may_not_read_a_column_neither_learns_nor_spoils_anything() {
    static HIDDEN: [Hidden; 4] = [
        Hidden::Column("s", "id"),
        Hidden::Column("s", "x"),
        Hidden::Column("s", "p"),
        Hidden::Column("lnn_log_1", "token"),
    ];
    for (hidden, change) in HIDDEN.iter().flat_map(|hidden| [(hidden, ""), (hidden, NEW_SCHEMA)]) {
        let folder = Folder::with(F);
        let db = folder.open();
        db.gives(BEST, "A");
        folder.plain().run(change);
        hide(&db, hidden);
        for query in [
            BEST,
            "SELECT * FROM lnn_cells('s')",
            "SELECT lnn_rebuild('s')",
            "SELECT lnn_check('s')",
        ] {
            db.refuses(query, &["authorizer hides"]);
        }
        folder.open().gives(BEST, "A");
        Worker::on(&folder.database()).gives(BEST, "A");
    }
}

#[test]
fn a_write_is_seen_though_its_connection_may_not_read_the_keys() {
    static HIDDEN: [Hidden; 3] =
        [Hidden::Column("s", "id"), Hidden::Column("s", "hour"), Hidden::Column("s", "u")];
    for hidden in &HIDDEN {
        let folder = Folder::with(
            "CREATE TABLE s(id TEXT PRIMARY KEY, hour, u UNIQUE, x, p); SELECT lnn_create('s', 'partition=hour');
             INSERT INTO s VALUES ('A', 8, 1, 1, 1), ('B', 8, 2, 2, 1), ('C', 8, 3, 3, 1)",
        );
        let (db, writer, best) = (folder.open(), folder.plain(), "SELECT lnn('s', 8, 0)");
        db.gives(best, "A");
        hide(&writer, hidden);
        writer.run("DELETE FROM s WHERE x = 1");
        db.gives(best, "B");
        // A row whose id is hidden is refused as one without.
        let is_written = writer.try_rows("UPDATE OR REPLACE s SET u = 2 WHERE x = 3").is_ok();
        db.gives(best, if is_written { "C" } else { "B" });
    }
}

#[test]
fn changesets_leave_the_log_out() {
    let (source, copy) = (Folder::with(F), Folder::with(""));
    std::fs::copy(source.database(), copy.database()).unwrap();
    let (source, copy) = (source.open(), copy.open());
    copy.gives(BEST, "A");
    for (write, best) in
        [("DELETE FROM s WHERE id = 'B'", "C"), ("UPDATE s SET p = 1 WHERE id = 'A'", "A")]
    {
        let changes = record(&source, |db| db.run(write));
        assert!(!changes.windows(4).any(|bytes| bytes == b"lnn_"));
        assert_eq!(apply(&copy, &changes, false), 0);
        copy.gives(BEST, best);
    }
}
