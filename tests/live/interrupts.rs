//! Hosts that want a statement to stop: by `sqlite3_interrupt`, or from a progress handler.

use std::ffi::c_int;
use std::fs;

use rusqlite::ErrorCode;

use crate::support::{Db, Folder, scattered, tree};
use crate::worker::{Worker, verify};

/// Runs `sql` under a progress handler, and tells whether it was stopped.
fn is_stopped(db: &Db, period: c_int, handler: impl FnMut() -> bool, sql: &str) -> bool {
    let error = db.with_progress(period, handler, || db.try_rows(sql)).err();
    error
        .inspect(|error| {
            assert_eq!(error.sqlite_error_code(), Some(ErrorCode::OperationInterrupted), "{error}")
        })
        .is_some()
}

/// Runs `sql`, with `sqlite3_interrupt` called after so many steps. It tells whether that stopped it.
fn interrupted_after(db: &Db, steps: usize, sql: &str) -> bool {
    let (handle, mut taken) = (db.get_interrupt_handle(), 0);
    let count = || {
        taken += 1;
        if taken == steps {
            handle.interrupt();
        }
        false
    };
    is_stopped(db, 1, count, sql)
}

/// A handler that asks to stop only the first time that `condition` holds.
fn once(condition: impl Fn() -> bool) -> impl FnMut() -> bool {
    let mut has_asked = false;
    move || condition() && !std::mem::replace(&mut has_asked, true)
}

#[test]
fn an_interrupt_at_any_step_leaves_the_connection_sound() {
    let create = "SELECT lnn_create('s');";
    for (before, sql) in [
        ("".to_owned(), create),
        ("BEGIN".to_owned(), create),
        (create.to_owned(), "SELECT lnn_rebuild('s')"),
        (create.to_owned(), "SELECT lnn_drop('s')"),
        (format!("{create} DELETE FROM s WHERE id = 1"), "SELECT lnn('s', 0, 0)"),
        (
            format!("{create} DELETE FROM s WHERE id = 1; VACUUM"),
            "SELECT * FROM lnn('s', 0, 0), lnn_info",
        ),
    ] {
        for steps in (1..).step_by(crate::rounds(7, 1)) {
            let db = Db::with(&format!("{} {before}", scattered(10)));
            if !interrupted_after(&db, steps, sql) {
                assert!(steps > 20, "{sql} ignored an interrupt");
                break;
            }
            assert!(db.is_autocommit() || before == "BEGIN", "{sql} after {steps} steps");
            db.gives("SELECT (SELECT count(*) FROM lnn_info WHERE tracked) = (SELECT count(*) > 0 FROM sqlite_master WHERE name GLOB 'lnn_1_*')", "1");
            db.run(create);
            verify(&db);
        }
    }
}

#[test]
fn work_that_runs_no_sql_obeys_interrupts_and_progress_handlers() {
    let db = Db::with(&format!(
        "{} SELECT lnn_create('s', 'p=1e-9', 'index=pareto'), lnn_create('s', 'name=even', 'p=0.5', 'index=pareto');
         CREATE TABLE pile AS SELECT id, 0 AS x, 0 AS y, p FROM s; SELECT lnn_create('pile', 'index=pareto')",
        scattered(100_000)
    ));
    // Each would take a second or far more, in a few steps of its own.
    for sql in [
        "SELECT lnn_batch('s', 30, zeroblob(16 * 1000000))",
        "SELECT lnn_batch('pile', 2, zeroblob(16 * 1000000))",
        "SELECT lnn_at_least('even', 50000, 2, 0, 0)",
        "SELECT id FROM lnn_cells('even') LIMIT 1",
    ] {
        for period in [1000, 100_000] {
            assert!(is_stopped(&db, period, once(|| true), sql), "{sql} every {period}");
        }
        assert!(interrupted_after(&db, 10_000, sql), "{sql}");
    }
}

#[test]
fn a_progress_handler_stops_the_caches_loads_and_stores() {
    const QUERY: &str = "SELECT lnn('s', 0, 0)";
    for is_stored in [true, false] {
        // Made by another process, so that this one has no index in memory.
        let folder = Folder::with(&scattered(100_000));
        Worker::on(&folder.database()).gives("SELECT lnn_create('s', 'index=pareto')", "100000");
        if !is_stored {
            fs::remove_dir_all(folder.cache()).unwrap();
        }
        let db = folder.open();
        assert!(is_stopped(&db, 3000, once(|| folder.cache().exists()), QUERY));
        assert_eq!(tree(&folder.cache()).iter().any(|path| path.ends_with("blobs")), is_stored);
        db.gives("SELECT lnn_check('s')", "ok");
    }
}

#[test]
fn a_create_that_is_stopped_in_any_stage_makes_nothing() {
    let (folder, create) = (Folder::with(&scattered(20_000)), "SELECT lnn_create('s')");
    let db = folder.open();
    let (mut calls, mut stops) = (0, 0);
    // It ends with the first that is not stopped.
    for last in std::iter::successors(Some(1), |last| Some(last + last / 4 + 1)) {
        calls = 0;
        let handler = || {
            calls += 1;
            calls == last
        };
        if !is_stopped(&db, 1009, handler, create) {
            break;
        }
        stops += 1;
        db.gives("SELECT name FROM sqlite_master", "s");
        assert!(!folder.cache().exists(), "after {last} calls");
    }
    assert!(stops > 10, "{stops} stops, {calls} calls");
    db.gives("SELECT sites, cells > 0, cached FROM lnn_info", "20000|1|1");
}
