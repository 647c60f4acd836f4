//! Connections that are restricted, busy or closing.

use std::ffi::{c_char, c_int, c_void};

use rusqlite::ffi;

use crate::support::{Db, F, Folder};

const EVERY_QUERY: &str = "SELECT lnn('s', 0), lnn('half', 0), lnn_coverage('s', 1, 0), id, (SELECT count(*) FROM lnn_cells('s')),
    (SELECT * FROM best), (SELECT sites FROM lnn_info WHERE name = 's'), lnn_likeliness('s', 'C', 0) FROM lnn('s', 0) WHERE k = 1";
const ANSWERS: &str = "C|C|0.4|C|1|C|2|0.54";

/// A database whose cache is one write behind.
fn written_since() -> Folder {
    let folder = Folder::with(&format!(
        "{F} CREATE VIEW best AS SELECT lnn('s', 0) FROM lnn_nearest('s', 0) WHERE k = 1;
         SELECT lnn_create('s', 'name=half', 'p=p / 2')"
    ));
    folder.plain().run("DELETE FROM s WHERE id = 'B'");
    folder
}

#[test]
fn queries_work_on_a_read_only_database_and_never_write() {
    for (options, pragma) in [
        ("?mode=ro", ""),
        ("?immutable=1", ""),
        ("", "PRAGMA query_only = ON"),
        ("", "PRAGMA trusted_schema = OFF"),
        ("", ""),
    ] {
        let folder = written_since();
        let before = std::fs::read(folder.database()).unwrap();
        let db = Db::open(format!("file:{}{options}", folder.database().display()));
        db.run(pragma);
        db.gives(EVERY_QUERY, ANSWERS);
        db.gives("SELECT lnn_check('s')", "ok");
        drop(db);
        assert!(std::fs::read(folder.database()).unwrap() == before, "{options} {pragma}");
    }
}

#[test]
fn a_read_only_database_can_have_its_cache_rebuilt_and_nothing_else() {
    let folder = written_since();
    std::fs::remove_dir_all(folder.cache()).unwrap();
    let db = Db::open(format!("file:{}?mode=ro", folder.database().display()));
    db.gives("SELECT lnn_rebuild('s'); SELECT cached, cells FROM lnn_info WHERE name = 's'", "1|1");
    db.refuses("SELECT lnn_create('s', 'name=t')", &["readonly"]);
    db.refuses("SELECT lnn_drop('s')", &["readonly"]);
    assert!(db.is_autocommit());
}

#[test]
fn queries_work_under_an_authorizer_that_allows_only_reading() {
    type Text = *const c_char;
    unsafe extern "C" fn only_reading(
        _: *mut c_void,
        action: c_int,
        _: Text,
        _: Text,
        _: Text,
        _: Text,
    ) -> c_int {
        let reads = [ffi::SQLITE_SELECT, ffi::SQLITE_READ, ffi::SQLITE_FUNCTION].contains(&action);
        if reads { ffi::SQLITE_OK } else { ffi::SQLITE_DENY }
    }
    let folder = written_since();
    let db = folder.open();
    // SAFETY: the connection is open, and the callback uses no data.
    unsafe { ffi::sqlite3_set_authorizer(db.handle(), Some(only_reading), std::ptr::null_mut()) };
    db.gives(EVERY_QUERY, ANSWERS);
    folder.plain().run("INSERT INTO s VALUES ('B', 2, 0.5)");
    db.gives("SELECT lnn('s', 0)", "A");
    db.refuses("SELECT lnn_drop('s')", &["not authorized"]);
}

#[test]
fn a_query_stopped_early_holds_nothing() {
    let folder = Folder::with(F);
    let db = folder.open();
    db.gives("SELECT id, lnn('s', 0) FROM lnn('s', 0) LIMIT 1", "A|A");
    db.gives("DELETE FROM s WHERE id = 'B'; SELECT id FROM lnn_cells('s') LIMIT 1", "C");
    folder.plain().run("PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE; COMMIT");
    db.run("VACUUM; PRAGMA journal_mode = WAL; DROP TABLE s");
    db.0.close().unwrap();
}

#[test]
fn a_connection_closes_whatever_it_has_used() {
    for script in [
        "",
        "SELECT lnn('s', 0)",
        "SELECT * FROM lnn_info",
        "SELECT lnn_rebuild('s')",
        "CREATE TABLE lnn_info(a); SELECT lnn('s', 0)",
    ] {
        let folder = Folder::with(F);
        let db = folder.open();
        db.run(script);
        db.load();
        db.gives("SELECT lnn('s', 0)", "A");
        db.0.close().unwrap();
    }
}

#[test]
fn a_locked_database_is_reported_as_locked() {
    let folder = Folder::with(F);
    let (db, writer) = (folder.open(), folder.plain());
    db.run("PRAGMA busy_timeout = 0");
    for _ in 0..2 {
        writer.run("BEGIN EXCLUSIVE");
        let error = db.try_rows("SELECT lnn('s', 0)").unwrap_err();
        assert_eq!(error.sqlite_error_code(), Some(rusqlite::ErrorCode::DatabaseBusy), "{error}");
        writer.run("COMMIT");
        db.gives("SELECT lnn('s', 0)", "A");
    }
}
