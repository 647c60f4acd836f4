//! Changes to the schema.

use crate::support::{Db, F, Folder};
use crate::worker::Worker;

const BEST: &str = "SELECT lnn('s', 0)";
const REMAKE: &str = "DROP TABLE s; CREATE TABLE s(id TEXT PRIMARY KEY, x REAL, p REAL);";

/// Runs `test` with a connection that migrates, and one that has queried before. They are the same in
/// memory, the same on a file, and different.
fn in_each_setting(script: &str, test: impl Fn(&Db, &Db)) {
    let (memory, one, two) = (Db::with(script), Folder::with(script), Folder::with(script));
    let (file, migrator, reader) = (one.open(), two.plain(), two.open());
    for (migrator, reader) in [(&memory, &memory), (&file, &file), (&migrator, &reader)] {
        reader.run(BEST);
        test(migrator, reader);
    }
}

#[test]
fn vacuum_may_renumber_rowids() {
    let script = "CREATE TABLE s(name, x, p); INSERT INTO s VALUES ('A', 1, 0.4), ('B', 2, 0.5), ('C', 3, 0.9); SELECT lnn_create('s')";
    in_each_setting(script, |migrator, reader| {
        let best = "SELECT name FROM s WHERE rowid = (SELECT lnn('s', 0))";
        migrator.run("DELETE FROM s WHERE name = 'B'");
        reader.gives(best, "C");
        migrator.gives("VACUUM; SELECT max(rowid) FROM s", "2");
        reader.gives(best, "C");
    });
}

#[test]
fn a_table_made_again_gives_new_answers_until_its_triggers_are_restored() {
    for restore in ["SELECT lnn_rebuild('s')", "SELECT lnn_create('s')"] {
        in_each_setting(F, |migrator, reader| {
            migrator.run(&format!("{REMAKE} INSERT INTO s VALUES ('D', 4, 1)"));
            reader.gives("SELECT lnn('s', 0), tracked, version, lnn_check('s') LIKE '%triggers are missing%' FROM lnn_info", "D|0|NULL|1");
            migrator.run("INSERT INTO s VALUES ('E', 3, 1)");
            reader.gives(BEST, "E");
            reader.gives(&format!("BEGIN; INSERT INTO s VALUES ('F', 2, 1); {BEST}"), "F");
            reader.gives(&format!("DELETE FROM s WHERE id > 'D'; {BEST}"), "D");
            reader.gives(&format!("ROLLBACK; {BEST}"), "E");
            reader.gives(restore, "2");
            migrator.run("DELETE FROM s WHERE id = 'E'");
            reader.gives("SELECT lnn('s', 0), tracked, lnn_check('s') FROM lnn_info", "D|1|ok");
        });
    }
}

#[test]
fn a_missing_table_or_column_is_an_error_with_the_remedy() {
    for (change, cause, undo) in [
        ("ALTER TABLE s RENAME TO t", "no table 's'", "ALTER TABLE t RENAME TO s"),
        ("ALTER TABLE s RENAME x TO east", "no column 'x'", "ALTER TABLE s RENAME east TO x"),
        ("ALTER TABLE s RENAME p TO q", "no column 'p'", "ALTER TABLE s RENAME q TO p"),
        ("ALTER TABLE s RENAME id TO code", "no column 'id'", "ALTER TABLE s RENAME code TO id"),
    ] {
        in_each_setting(F, |migrator, reader| {
            migrator.run(change);
            reader.refuses(BEST, &[cause, "lnn_drop('s')", "lnn_create"]);
            reader.refuses("SELECT lnn_rebuild('s')", &[cause]);
            assert!(reader.rows("SELECT lnn_check('s')").contains(cause));
            migrator.run(&format!("{undo}; DELETE FROM s WHERE id = 'B'"));
            reader.gives(BEST, "C");
        });
    }
}

#[test]
fn a_dataset_follows_names_and_not_the_triggers_that_a_rename_takes_along() {
    in_each_setting(F, |migrator, reader| {
        migrator.run("ALTER TABLE s RENAME TO old; CREATE TABLE s(id, x, p); INSERT INTO s VALUES ('new', 1, 1)");
        reader.gives(BEST, "new");
        migrator.run("UPDATE s SET id = 'newer'");
        reader.gives(BEST, "newer");
        reader.gives("SELECT lnn_rebuild('s'); SELECT count(*) FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'old'", "0");
    });
    let script = "CREATE TABLE s(id, x, p, q); INSERT INTO s VALUES ('A', 1, 1, 0), ('B', 2, 0, 1); SELECT lnn_create('s')";
    in_each_setting(script, |migrator, reader| {
        migrator.run(
            "ALTER TABLE s RENAME p TO t; ALTER TABLE s RENAME q TO p; ALTER TABLE s RENAME t TO q",
        );
        reader.gives(BEST, "B");
        migrator.run("UPDATE s SET p = 1");
        reader.gives(BEST, "A");
    });
}

#[test]
fn our_own_tables_and_triggers_may_be_lost() {
    for loss in [
        "DROP TABLE lnn_log_1",
        "DELETE FROM lnn_log_1",
        "DROP TRIGGER lnn_log_1_trim",
        "DROP TRIGGER lnn_1_after_delete",
        "DROP TABLE lnn_schema",
    ] {
        in_each_setting(F, |migrator, reader| {
            migrator.run(loss);
            reader.gives(BEST, "A");
            assert!(reader.rows("SELECT lnn_check('s')").contains("lnn_rebuild('s')"), "{loss}");
            // Without the log the triggers fail, and the write with them.
            let is_written = migrator.try_rows("DELETE FROM s WHERE id = 'B'").is_ok();
            reader.gives(BEST, if is_written { "C" } else { "A" });
            reader.gives("SELECT lnn_rebuild('s'); DELETE FROM s WHERE id = 'B'; SELECT lnn('s', 0), lnn_check('s')", "C|ok");
        });
    }
    in_each_setting(F, |migrator, reader| {
        migrator.run("DROP TABLE lnn_datasets");
        reader.refuses(BEST, &["no dataset 's'", "lnn_create"]);
        reader.gives("SELECT lnn_create('s'); DELETE FROM s WHERE id = 'B'; SELECT lnn('s', 0), lnn_check('s')", "C|ok");
    });
}

#[test]
fn a_dataset_dropped_and_made_again_elsewhere_has_its_new_options() {
    let folder = Folder::with(F);
    let (db, mut other) = (folder.open(), Worker::on(&folder.database()));
    db.gives(BEST, "A");
    other.gives("SELECT lnn_drop('s')", "s");
    db.refuses(BEST, &["no dataset"]);
    other.gives("SELECT lnn_create('s', 'where=x > 2')", "1");
    db.gives(BEST, "C");
}

/// Changes the table unseen, as a migration does that drops a trigger and then puts it back.
fn unlogged(db: &Db, write: &str) -> String {
    let triggers =
        db.rows("SELECT group_concat(sql, ';') FROM sqlite_master WHERE name GLOB 'lnn_1_*delete'");
    format!(
        "DROP TRIGGER lnn_1_before_delete; DROP TRIGGER lnn_1_after_delete; {write}; {triggers};"
    )
}

#[test]
fn a_migration_that_restores_the_triggers_is_still_seen() {
    in_each_setting(F, |migrator, reader| {
        migrator.run(&unlogged(migrator, "DELETE FROM s WHERE id = 'B'"));
        reader.gives("SELECT lnn('s', 0), tracked FROM lnn_info", "C|1");
    });
}

#[test]
fn two_rolled_back_migrations_are_told_apart() {
    // Both reach the same schema version with the same token.
    let folder = Folder::with(F);
    for (gone, best) in [("B", "C"), ("A", "B"), ("B", "C")] {
        let db = folder.open();
        db.gives(
            &format!(
                "BEGIN; {} {BEST}",
                unlogged(&db, &format!("DELETE FROM s WHERE id = '{gone}'"))
            ),
            best,
        );
        db.gives(&format!("ROLLBACK; {BEST}"), "A");
    }
    let db = folder.plain();
    db.run(&unlogged(&db, "DELETE FROM s WHERE id = 'A'"));
    folder.open().gives(BEST, "B");
    Worker::on(&folder.database()).gives(BEST, "B");
}
