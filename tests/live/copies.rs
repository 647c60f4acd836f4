//! Backups, copies, and files that take each other's place.

use std::fs;
use std::path::Path;

use rusqlite::ffi;

use crate::support::{Db, F, Folder, tree};
use crate::worker::Worker;

const BEST: &str = "SELECT lnn('s', 0)";

fn back_up(from: &Db, to: &Db) {
    // SAFETY: both connections are open, and the backup is finished before they are used again.
    unsafe {
        let backup = ffi::sqlite3_backup_init(
            to.handle(),
            c"main".as_ptr(),
            from.handle(),
            c"main".as_ptr(),
        );
        assert_eq!(ffi::sqlite3_backup_step(backup, -1), ffi::SQLITE_DONE);
        assert_eq!(ffi::sqlite3_backup_finish(backup), ffi::SQLITE_OK);
    }
}

pub fn copy_folder(from: &Path, to: &Path) {
    for path in tree(from) {
        let copy = to.join(path.strip_prefix(from).unwrap());
        if path.is_dir() { fs::create_dir_all(copy) } else { fs::copy(path, copy).map(drop) }
            .unwrap();
    }
}

/// Checks the answer both in this process, which has seen the path before, and in a new one.
#[track_caller]
fn answers(database: &Path, expected: &str) {
    Db::open(database).gives(BEST, expected);
    Worker::on(database).gives(BEST, expected);
}

#[test]
fn a_backup_restored_into_an_open_connection_is_seen() {
    let folder = Folder::with(F);
    for db in [folder.open(), Db::with(F)] {
        let saved = Db::plain(":memory:");
        back_up(&db, &saved);
        db.gives(&format!("DELETE FROM s WHERE id = 'B'; {BEST}"), "C");
        back_up(&saved, &db);
        db.gives(BEST, "A");
    }
}

#[test]
fn a_vacuumed_copy_goes_its_own_way() {
    let folder = Folder::with(F);
    let copy = folder.join("copy.db");
    folder.open().run(&format!("VACUUM INTO '{}'; DELETE FROM s WHERE id = 'B'", copy.display()));
    copy_folder(&folder.cache(), &folder.join("copy.db-lnn"));
    Db::plain(&copy).run("DELETE FROM s WHERE id = 'A'");
    answers(&folder.database(), "C");
    answers(&copy, "B");
}

#[test]
fn an_old_copy_put_back_beside_a_newer_cache_gives_the_old_answers() {
    let folder = Folder::with(F);
    let old = fs::read(folder.database()).unwrap();
    for (write, expected) in
        [("", "A"), ("DELETE FROM s WHERE id = 'A'; DELETE FROM s WHERE id = 'D'", "B")]
    {
        folder
            .open()
            .gives("DELETE FROM s WHERE id = 'B'; SELECT lnn_rebuild('s'), lnn('s', 0)", "2|C");
        fs::write(folder.database(), &old).unwrap();
        folder.plain().run(write);
        answers(&folder.database(), expected);
        fs::write(folder.database(), &old).unwrap();
    }
}

#[test]
fn a_copy_edited_without_triggers_is_not_taken_for_its_original() {
    let (folder, other) = (Folder::with(F), Folder::with(""));
    copy_folder(folder.0.path(), other.0.path());
    let editor = other.plain();
    editor
        .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)
        .unwrap();
    editor.run("DELETE FROM s WHERE id = 'B'");
    answers(&other.database(), "C");

    // A connection that has the original open keeps reading it, and must not mix the two.
    let old = folder.open();
    if fs::rename(other.database(), folder.database()).is_ok() {
        old.gives(BEST, "A");
        answers(&folder.database(), "C");
        old.gives(BEST, "A");
    }
}

#[test]
fn two_copies_diverge_under_one_cache_folder() {
    let (one, two, caches) = (Folder::with(F), Folder::with(""), tempfile::tempdir().unwrap());
    fs::remove_dir_all(one.cache()).unwrap();
    fs::copy(one.database(), two.database()).unwrap();
    let worker = |folder: &Folder| {
        Worker::with(&[("LNN_CACHE_DIR", &caches.path().join("new"))], &folder.database())
    };
    worker(&one).gives("DELETE FROM s WHERE id = 'B'; SELECT lnn_rebuild('s')", "2");
    worker(&two).gives("DELETE FROM s WHERE id = 'A'; SELECT lnn_rebuild('s')", "2");
    worker(&one).gives("SELECT lnn('s', 0), cached FROM lnn_info", "C|1");
    worker(&two).gives("SELECT lnn('s', 0), cached FROM lnn_info", "B|1");
    assert!(!one.cache().exists() && !two.cache().exists());
}

#[test]
fn another_databases_cache_is_not_believed() {
    let (ours, theirs) = (Folder::with(F), Folder::with(&F.replace("0.5", "0")));
    fs::remove_dir_all(ours.cache()).unwrap();
    copy_folder(&theirs.cache(), &ours.cache());
    Worker::on(&ours.database()).gives("SELECT cached, lnn('s', 0) FROM lnn_info", "0|A");
}
