//! The cache: when it is used, what it says when it is not, and how large it gets.

use std::fs::{self, File};
use std::path::Path;

use crate::copies::copy_folder;
use crate::support::{F, Folder, scattered, tree};
use crate::worker::{Worker, verify};

/// A query never waits for cells, so a new process that has some has loaded them.
const STATE: &str = "SELECT lnn('s', 0), cached, cells FROM lnn_info";
const NOTE: &str = "SELECT cache_note FROM lnn_info";

pub fn bytes(folder: &Path) -> u64 {
    tree(folder)
        .iter()
        .filter(|path| path.is_file())
        .map(|file| file.metadata().unwrap().len())
        .sum()
}

#[test]
fn a_second_process_answers_without_building() {
    Worker::on(&Folder::with(F).database()).gives(STATE, "A|1|3");
    Worker::on(&Folder::with(&format!("BEGIN; {F} COMMIT")).database()).gives(STATE, "A|1|3");
    Worker::on(&Folder::with(&format!("PRAGMA journal_mode = WAL; {F}")).database())
        .gives(STATE, "A|1|3");
}

#[test]
fn partitions_of_any_size_come_back_from_the_cache() {
    // Thousands share a chunk, and one spans several.
    let folder = Folder::with(&format!(
        "{} CREATE TABLE t AS SELECT 'site ' || id AS id, max(id, 20000) AS kind, x, y, p FROM s;
         SELECT lnn_create('t', 'partition=kind')",
        scattered(25_000)
    ));
    let query = "SELECT lnn('t', 20000, 0.5, 0.5), sum(lnn('t', kind, 0, 0) = id) FROM t";
    let mut worker = Worker::on(&folder.database());
    worker.gives(query, &folder.open().rows(query));
    worker.gives("SELECT cached, lnn_check('t') FROM lnn_info", "1|ok");
}

#[test]
fn partitions_are_loaded_as_they_are_used_and_a_cache_that_goes_meanwhile_changes_no_answer() {
    let folder = Folder::with(&format!(
        "{} CREATE TABLE t(id INTEGER PRIMARY KEY, kind INTEGER, x, y, p); INSERT INTO t SELECT id, id / 3, x, y, p FROM s;
         SELECT lnn_create('t', 'partition=kind')",
        scattered(30_000)
    ));
    let (db, all) = (
        folder.open(),
        "SELECT total(lnn('t', kind, 0.5, 0.5)) FROM (SELECT DISTINCT id / 3 AS kind FROM s)",
    );
    let bytes = |rows: String| rows.parse::<usize>().unwrap();
    let whole = bytes(db.rows("SELECT bytes FROM lnn_info"));
    let losses: [&dyn Fn(); 4] = [
        &|| {},
        &|| db.run("DELETE FROM t WHERE kind = 500; UPDATE t SET kind = 9 WHERE kind = 7000"),
        &|| db.run("UPDATE t SET p = p / 2 WHERE id = 77; SELECT lnn_rebuild('t')"),
        &|| fs::remove_dir_all(folder.cache()).unwrap(),
    ];
    for loss in losses {
        let (mut worker, one) = (Worker::on(&folder.database()), "SELECT lnn('t', 7, 0.5, 0.5)");
        worker.gives(one, &db.rows(one));
        assert!(bytes(worker.ask("SELECT bytes FROM lnn_info")) < whole / 2);
        loss();
        worker.gives(all, &db.rows(all));
        worker
            .gives("SELECT sites = (SELECT count(*) FROM t), lnn_check('t') FROM lnn_info", "1|ok");
    }
}

#[test]
fn an_index_streams_through_several_openings_of_sled() {
    let folder = Folder::with(&format!(
        "{} CREATE TABLE t AS SELECT printf('%.*c', 60000, 'x') || id AS id, x, y, p FROM s; SELECT lnn_create('t', 'id=id')",
        scattered(900)
    ));
    assert!(bytes(&folder.cache()) > 50 << 20);
    Worker::on(&folder.database())
        .gives("SELECT cached, cells > 0, lnn_check('t') FROM lnn_info", "1|1|ok");
}

#[test]
fn a_cache_of_another_format_is_replaced_and_is_no_damage() {
    let folder = Folder::with(F);
    let manifest =
        tree(&folder.cache()).into_iter().find(|path| path.ends_with("manifest")).unwrap();
    fs::write(manifest, "lnn-idx1 and what an earlier release put here").unwrap();
    let mut worker = Worker::on(&folder.database());
    worker
        .gives("SELECT cache_note LIKE '%another release%', lnn_check('s') FROM lnn_info", "1|ok");
    Worker::on(&folder.database()).gives(STATE, "A|1|0");
}

#[test]
fn a_cache_copied_with_its_database_loads() {
    let (folder, copy) = (Folder::with(F), Folder::with(""));
    copy_folder(folder.0.path(), copy.0.path());
    Worker::on(&copy.database()).gives(STATE, "A|1|3");
}

#[test]
fn a_deleted_cache_is_stored_again_by_the_first_query_that_has_to_build() {
    let folder = Folder::with(F);
    fs::remove_dir_all(folder.cache()).unwrap();
    Worker::on(&folder.database())
        .gives("SELECT sites, cached, cache_note LIKE 'nothing is stored%' FROM lnn_info", "3|0|1");
    Worker::on(&folder.database()).gives(STATE, "A|1|0");
    Worker::on(&folder.database()).gives("SELECT lnn_rebuild('s')", "3");
    Worker::on(&folder.database()).gives(STATE, "A|1|3");
}

#[test]
fn the_cache_can_be_turned_off() {
    let folder = Folder::with(&F.replace("SELECT lnn_create('s');", ""));
    let mut worker = Worker::with(&[("LNN_CACHE_DIR", "off".as_ref())], &folder.database());
    worker.gives(&format!("SELECT lnn_create('s'); {STATE}"), "A|0|3");
    worker.gives(NOTE, "LNN_CACHE_DIR is off");
    assert_eq!(tree(folder.0.path()).len(), 2);
}

#[test]
fn info_says_when_the_cache_is_out_of_date_or_damaged() {
    let folder = Folder::with(&format!("{} SELECT lnn_create('s')", scattered(500)));
    let db = folder.open();
    db.gives("UPDATE s SET p = 0.5 WHERE id < 5; SELECT cached FROM lnn_info", "1");
    assert!(db.rows(&format!("UPDATE s SET p = p / 2; {NOTE}")).contains("changed too much"));
    db.gives(&format!("SELECT lnn_rebuild('s'); {NOTE}"), "NULL");
    let data = tree(&folder.cache()).into_iter().find(|path| path.ends_with("db")).unwrap();
    fs::write(data, "").unwrap();
    assert!(
        db.rows(NOTE).contains("damaged") && db.rows("SELECT lnn_check('s')").contains("damaged")
    );
    db.gives("SELECT lnn_rebuild('s'), lnn_check('s')", "500|ok");
}

#[test]
fn a_locked_cache_is_still_read_and_never_waited_for_by_a_query() {
    let folder = Folder::with(F);
    let files = tree(&folder.cache()).into_iter().filter(|path| path.is_file());
    let locks: Vec<File> = files.map(|path| File::open(path).unwrap()).collect();
    locks.iter().for_each(|file| file.lock().unwrap());
    if cfg!(unix) {
        Worker::on(&folder.database()).gives(STATE, "A|1|3");
    }
    folder.plain().run("DROP TRIGGER lnn_1_after_delete; DELETE FROM s WHERE id = 'B'");
    let mut worker = Worker::on(&folder.database());
    worker.gives(STATE, "C|0|0");
    assert!(worker.ask(NOTE).contains("another process is writing"));
}

#[test]
fn a_file_in_the_caches_place_is_left_alone() {
    let folder = Folder::with(F);
    fs::remove_dir_all(folder.cache()).unwrap();
    fs::write(folder.cache(), "mine").unwrap();
    let mut worker = Worker::on(&folder.database());
    worker.gives(&format!("SELECT lnn_rebuild('s'); {STATE}"), "A|0|3");
    assert!(worker.ask(NOTE).contains("sites.db-lnn"));
    worker.gives("SELECT lnn_drop('s')", "s");
    assert_eq!(fs::read_to_string(folder.cache()).unwrap(), "mine");
}

#[test]
fn reading_leaves_the_cache_as_it_is() {
    let folder = Folder::with(&format!("{} SELECT lnn_create('s')", scattered(2000)));
    let contents = || {
        tree(&folder.cache())
            .into_iter()
            .map(|path| (fs::read(&path).ok(), path))
            .collect::<Vec<_>>()
    };
    let before = contents();
    for _ in 0..crate::rounds(5, 200) {
        Worker::on(&folder.database()).gives("verify", "");
    }
    (0..200).for_each(|_| folder.open().gives("SELECT lnn('s', 0.754877, 0.569841) > 0", "1"));
    assert!(contents() == before);
}

#[test]
fn updates_and_rebuilds_leave_the_cache_and_the_log_bounded() {
    let folder = Folder::with(&format!("{} SELECT lnn_create('s')", scattered(200)));
    let (db, first) = (folder.open(), bytes(&folder.cache()));
    for round in 0..crate::rounds(50, 1000) {
        db.run(&format!("UPDATE s SET p = 1 - p WHERE id = 1 + {round} % 200"));
        verify(&db);
        db.run("SELECT lnn_rebuild('s')");
        assert!(bytes(&folder.cache()) < 2 * first);
    }
    db.gives("SELECT count(*) FROM lnn_log_1", "1");
}

#[test]
fn writes_with_no_reader_leave_the_log_bounded() {
    let folder = Folder::with(&format!(
        "{} SELECT lnn_create('s'); CREATE TABLE quiet(x, p); SELECT lnn_create('quiet')",
        scattered(1000)
    ));
    let writer = folder.plain();
    let bounded = "SELECT count(*) BETWEEN 32768 AND 33793 FROM lnn_log_1";
    (0..crate::rounds(40, 1000)).for_each(|_| writer.run("UPDATE s SET p = 1 - p"));
    writer.gives(bounded, "1");
    // These reach only the BEFORE triggers.
    (0..40).for_each(|_| writer.run("INSERT OR IGNORE INTO s SELECT * FROM s"));
    writer.gives(bounded, "1");
    assert!(folder.database().metadata().unwrap().len() < 2 << 20);
    verify(&folder.open());
    folder.open().gives("SELECT tracked FROM lnn_info", "1 1");
}
