//! What reads the whole table and what does not, counted in steps of SQLite's virtual machine.

use std::time::{Duration, Instant};

use crate::support::{Db, Folder, scattered};
use crate::worker::{Worker, verify};

const SITES: usize = 5000;
const QUERY: &str = "SELECT lnn('s', 0.5, 0.5)";

fn folder() -> Folder {
    Folder::with(&format!(
        "PRAGMA journal_mode = WAL; {} CREATE UNIQUE INDEX note ON s(note); SELECT lnn_create('s')",
        scattered(SITES)
    ))
}

fn scans(db: &Db, query: &str) -> bool {
    db.steps(|| db.run(query)) > SITES
}

fn new_process_scans(folder: &Folder) -> bool {
    let mut worker = Worker::on(&folder.database());
    let steps: usize = worker.ask(&format!("steps {QUERY}")).parse().unwrap();
    worker.gives("verify", "");
    steps > SITES
}

#[test]
fn a_few_writes_cost_no_scan_in_any_connection_or_process() {
    let folder = folder();
    let (db, writer) = (folder.open(), folder.plain());
    for write in [
        "UPDATE s SET p = 1 WHERE id = 7",
        "UPDATE s SET x = 0.5, y = 0.5, note = 'a' WHERE id = 8",
        "UPDATE s SET id = -1 WHERE id = 9",
        "DELETE FROM s WHERE id = 10",
        "INSERT INTO s(x, y, p) VALUES (0.1, 0.1, 0.5)",
        "INSERT INTO s(x, y, p, note) VALUES (0, 0, 0, 'a') ON CONFLICT DO UPDATE SET p = 0.25",
        "REPLACE INTO s(x, y, p, note) VALUES (0.2, 0.2, 0.5, 'a')",
    ] {
        writer.run(write);
        assert!(
            !scans(&db, QUERY) && !scans(&folder.open(), QUERY) && !new_process_scans(&folder),
            "{write}"
        );
        verify(&db);
    }
}

#[test]
fn a_write_costs_no_scan_whatever_the_key() {
    for (table, options) in [
        ("(id TEXT PRIMARY KEY NOT NULL DEFAULT (random()), hour, x, p)", ""),
        ("(id, hour, x, p, PRIMARY KEY(hour, id)) WITHOUT ROWID", ", 'partition=hour'"),
        ("(id INTEGER PRIMARY KEY, hour, x, p)", ", 'partition=hour', 'where=x >= 0'"),
        ("(id, hour, x, p); CREATE INDEX i ON t(id)", ", 'partition=hour'"),
        ("(name, hour, x, p)", ""),
    ] {
        let db = Db::with(&format!(
            "{} CREATE TABLE t{table}; INSERT INTO t SELECT id, id % 2, x, p FROM s; SELECT lnn_create('t'{options});
             UPDATE t SET hour = 1, x = 7, p = 1 WHERE x = (SELECT x FROM s WHERE id = 4)",
            scattered(SITES)
        ));
        let query = format!("SELECT lnn('t', {} 7)", if options.is_empty() { "" } else { "1," });
        assert!(!scans(&db, &query), "{table}");
        db.gives(&query, "4");
    }
}

#[test]
fn a_rollback_costs_no_scan_and_brings_the_cells_back() {
    let db = Db::with(&format!("{} SELECT lnn_create('s', 'x=x')", scattered(SITES)));
    let (query, has_cells) = ("SELECT lnn('s', 0.5)", "SELECT cells > 0 FROM lnn_info");
    db.gives(&format!("UPDATE s SET note = 'other column' WHERE id = 1; {has_cells}"), "1");
    db.run(&format!("BEGIN; UPDATE s SET p = p / 2; {query}"));
    for id in 1..20 {
        assert!(!scans(
            &db,
            &format!(
                "SAVEPOINT a; DELETE FROM s WHERE id = {id}; {query}; ROLLBACK TO a; RELEASE a"
            )
        ));
    }
    assert!(!scans(&db, &format!("ROLLBACK; {query}")));
    db.gives(has_cells, "1");
}

#[test]
fn cells_come_back_once_enough_queries_have_paid_for_them() {
    for query in
        ["SELECT sum(lnn('s', x)) FROM s", "SELECT sum(n.id) FROM s, lnn('s', x) n WHERE k = 1"]
    {
        for (index, gains) in [("auto", "1"), ("pareto", "0")] {
            let db = Db::with(&format!(
                "{} SELECT lnn_create('s', 'x=x', 'index={index}'); DELETE FROM s WHERE id = 1",
                scattered(1000)
            ));
            let sum = db.rows(query);
            db.gives("SELECT cells FROM lnn_info", "0");
            (0..20).for_each(|_| db.gives(query, &sum));
            // Another thread builds them, when it has no others to build.
            let deadline = Instant::now() + Duration::from_secs(60);
            while db.rows("SELECT cells > 0 FROM lnn_info") != gains {
                db.gives(query, &sum);
                assert!(Instant::now() < deadline, "{index}");
            }
            db.gives(query, &sum);
        }
    }
}

#[test]
fn a_schema_change_costs_one_scan_for_all_connections_and_processes() {
    let folder = folder();
    for change in
        ["CREATE TABLE other(a)", "UPDATE s SET p = 1 WHERE id = 1; ALTER TABLE s ADD extra"]
    {
        folder.plain().run(change);
        assert!(new_process_scans(&folder) && !new_process_scans(&folder), "{change}");
        assert!(!scans(&folder.open(), QUERY));
    }
}

#[test]
fn a_table_without_triggers_is_scanned_once_for_each_change() {
    let folder = folder();
    let (db, writer) = (folder.open(), folder.plain());
    writer.run("DROP TRIGGER lnn_1_after_update");
    assert!(scans(&db, QUERY) && !scans(&db, QUERY));
    db.run("BEGIN; UPDATE s SET p = 1 WHERE id = 1");
    let correlated = "SELECT (SELECT id FROM lnn('s', x, y)) FROM s LIMIT 100";
    assert!(db.steps(|| db.run(correlated)) < 2 * db.steps(|| db.run(QUERY)));
}

#[test]
fn queries_from_triggers_and_writing_statements_cost_no_scan() {
    let rides = "CREATE TABLE rides(x, best);
        CREATE TRIGGER ride AFTER INSERT ON rides BEGIN UPDATE rides SET best = lnn('s', NEW.x, 0.5) WHERE rowid = NEW.rowid; END";
    let upsert = "INSERT INTO s SELECT * FROM s WHERE id < 50 ON CONFLICT DO UPDATE SET p = 0.5";
    for (setup, write) in [
        (format!("{rides}; {upsert}"), "INSERT INTO rides(x) SELECT x FROM s LIMIT 200"),
        (
            format!(
                "{rides}; CREATE TRIGGER stamp AFTER UPDATE OF p ON s BEGIN UPDATE s SET y = y WHERE id = NEW.id; END; {upsert}"
            ),
            "INSERT INTO rides(x) SELECT x FROM s LIMIT 200",
        ),
        (
            "CREATE TRIGGER own AFTER UPDATE ON s BEGIN SELECT lnn('s', 0, 0); END".into(),
            "UPDATE s SET p = 1 WHERE id < 200",
        ),
    ] {
        let folder = folder();
        let db = folder.open();
        db.run(&setup);
        let one_scan = 30 * SITES;
        assert!(db.steps(|| db.run(write)) < 2 * one_scan, "{setup}");
        verify(&db);
    }
}

#[test]
fn threads_that_start_together_build_once() {
    let folder = folder();
    folder.plain().run("UPDATE s SET p = p / 2");
    let scanners = std::thread::scope(|scope| {
        let threads: Vec<_> =
            (0..8).map(|_| scope.spawn(|| scans(&folder.open(), QUERY))).collect();
        threads.into_iter().map(|thread| usize::from(thread.join().unwrap())).sum::<usize>()
    });
    assert_eq!(scanners, 1);
}

#[test]
fn threads_that_follow_one_large_write_share_one_patch() {
    let folder = folder();
    let connections = Vec::from_iter((0..8).map(|_| folder.open()));
    connections.iter().for_each(|db| db.run(QUERY));
    folder.plain().run("UPDATE s SET p = p / 2 WHERE id <= 200");
    let steps = |db: Db| db.steps(|| db.run(QUERY));
    let patchers = std::thread::scope(|scope| {
        let threads =
            Vec::from_iter(connections.into_iter().map(|db| scope.spawn(move || steps(db))));
        threads.into_iter().map(|thread| usize::from(thread.join().unwrap() > 2000)).sum::<usize>()
    });
    assert_eq!(patchers, 1);
}

#[test]
fn a_list_of_ids_under_a_collation_costs_one_scan() {
    let db = Db::with(&format!(
        "{} CREATE TABLE t(id TEXT COLLATE NOCASE, x, p); INSERT INTO t SELECT 'Site' || id, x, p FROM s;
         SELECT lnn_create('t')",
        scattered(SITES)
    ));
    let among = "among = (SELECT json_group_array('SITE' || id) FROM s WHERE id <= 100)";
    let steps = db.steps(|| {
        db.gives(&format!("SELECT count(*) FROM lnn_nearest('t', 0) WHERE {among}"), "100")
    });
    assert!(steps < 20 * SITES, "{steps}");
}
