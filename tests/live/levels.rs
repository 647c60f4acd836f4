//! Databases that an earlier release wrote. The two fixtures must never be edited.
//!
//! `first_format.sql` is a dump, and `level_2.db` is the file that release 0.1.0 made of this:
//!
//! ```sql
//! CREATE TABLE docks(id INTEGER PRIMARY KEY, city TEXT, x REAL, bikes INTEGER, docks INTEGER, kw TEXT);
//! INSERT INTO docks VALUES (1, 'a', 1, 19, 20, '7'), (2, 'a', 2, 20, 20, '150'), (3, 'b', 3, 5, 20, '50');
//! CREATE TABLE gone(id INTEGER PRIMARY KEY, x, p);
//! SELECT lnn_create('docks', 'p=bikes/docks');
//! SELECT lnn_create('docks', 'name=fast', 'p=0.5', 'where=kw>=50', 'partition=city');
//! SELECT lnn_create('gone');
//! UPDATE docks SET x = 4 WHERE id = 3;
//! ALTER TABLE gone RENAME TO renamed;
//! ```

use crate::support::{Db, Folder};

const ANSWERS: &str = "SELECT lnn('docks', 0), lnn_likeliness('docks', 1, 0), lnn('fast', 'a', 0), lnn('fast', 'b', 0)";
const STATE: &str = "SELECT name, tracked, lnn_check(name) FROM lnn_info WHERE name <> 'gone'";
const OUR_TABLES: &str =
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'lnn_log*' ORDER BY 1";

fn level_2() -> Folder {
    let folder = Folder::with("");
    std::fs::write(folder.database(), include_bytes!("level_2.db")).unwrap();
    folder
}

#[test]
fn level_2_is_read_as_it_is_with_the_new_meanings() {
    for (options, pragma) in
        [("?mode=ro", ""), ("?immutable=1", ""), ("", "PRAGMA query_only = ON")]
    {
        let folder = level_2();
        let db = Db::open(format!("file:{}{options}", folder.database().display()));
        db.run(pragma);
        db.gives(ANSWERS, "1|0.95|2|3");
        db.gives(STATE, "docks|1|ok fast|1|ok");
        db.gives("SELECT lnn_create('docks', 'p=bikes/docks'), lnn_rebuild('fast')", "3|2");
        assert!(std::fs::read(folder.database()).unwrap() == include_bytes!("level_2.db"));
    }
}

#[test]
fn level_2_follows_writes_without_a_scan() {
    let folder = level_2();
    let db = folder.open();
    db.run("WITH n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 3000) INSERT INTO docks SELECT i, 'c', i, 1, 2, '1' FROM n");
    db.gives(ANSWERS, "1|0.95|2|3");
    db.run("UPDATE docks SET bikes = 1 WHERE id = 1");
    assert!(db.steps(|| db.gives(ANSWERS, "2|0.05|2|3")) < 3000);
    db.gives("SELECT level FROM lnn_schema", "2");
}

#[test]
fn any_change_to_a_dataset_migrates_them_all() {
    for change in
        ["lnn_rebuild('fast')", "lnn_create('docks', 'p=bikes/docks')", "lnn_drop('gone')"]
    {
        let folder = level_2();
        let (db, other) = (folder.open(), folder.open());
        let rows = db.rows("SELECT * FROM docks");
        other.gives(ANSWERS, "1|0.95|2|3");
        db.gives(&format!("SELECT {change}; SELECT level FROM lnn_schema"), "3");
        db.gives(OUR_TABLES, "lnn_log_1 lnn_log_2");
        db.gives("SELECT * FROM docks", &rows);
        db.gives(STATE, "docks|1|ok fast|1|ok");
        db.refuses(
            "UPDATE docks SET bikes = 25 WHERE id = 1",
            &["bikes/docks must be a probability"],
        );
        folder
            .plain()
            .run("UPDATE docks SET kw = '50' WHERE id = 1; INSERT INTO renamed VALUES (1, 1, 1)");
        other.gives(ANSWERS, "1|0.95|1|3");
        if !change.contains("gone") {
            db.gives("ALTER TABLE renamed RENAME TO gone; SELECT lnn('gone', 0)", "1");
        }
    }
}

#[test]
fn a_migration_is_undone_with_its_transaction() {
    let folder = level_2();
    let db = folder.open();
    db.gives(&format!("BEGIN; SELECT lnn_rebuild('docks'); ROLLBACK; {OUR_TABLES}"), "lnn_log");
    db.gives(&format!("DELETE FROM docks WHERE id = 1; {ANSWERS}"), "2|NULL|2|3");
    db.gives(STATE, "docks|1|ok fast|1|ok");
}

#[test]
fn a_log_that_cannot_be_dropped_yet_goes_the_next_time() {
    let folder = level_2();
    let db = folder.open();
    db.gives("SELECT lnn_rebuild(name) FROM lnn_info WHERE name <> 'gone'", "3 2");
    db.gives("SELECT count(*) FROM lnn_log", "0");
    db.gives(STATE, "docks|1|ok fast|1|ok");
    db.gives(&format!("SELECT lnn_drop('fast'); {OUR_TABLES}"), "lnn_log_1");
}

#[test]
fn a_dump_of_level_2_opens_and_migrates() {
    let folder = Folder::with("");
    folder.plain().run(include_str!("first_format.sql"));
    let db = folder.open();
    for (change, best) in
        [("", "A"), ("UPDATE s SET p = 0 WHERE id = 'B'", "C"), ("SELECT lnn_rebuild('s')", "C")]
    {
        db.run(change);
        db.gives(STATE, "globe|1|ok s|1|ok");
        db.gives("SELECT lnn('s', 0), lnn('globe', 'a', 0, 0)", &format!("{best}|A"));
    }
}

#[test]
#[ignore = "needs GDAL's ogr2ogr and ogrinfo"]
fn gdal_opens_a_geopackage_with_a_dataset_without_a_warning() {
    let folder = Folder::with("");
    let (csv, package) = (folder.join("s.csv"), folder.join("s.gpkg"));
    std::fs::write(&csv, "id,WKT,p,kind\na,POINT(10 60),0.5,x\n").unwrap();
    let run = |command: &mut std::process::Command| {
        let output = command.output().unwrap();
        assert_eq!(
            (output.status.success(), &*String::from_utf8_lossy(&output.stderr)),
            (true, "")
        );
    };
    run(std::process::Command::new("ogr2ogr")
        .args(["-a_srs", "EPSG:4326", "-lco", "SPATIAL_INDEX=NO"])
        .args([&package, &csv]));
    Db::open(&package).run("SELECT lnn_create('s', 'id=id', 'partition=kind'); UPDATE s SET p = 1");
    run(std::process::Command::new("ogrinfo").arg("-al").arg(&package));
}
