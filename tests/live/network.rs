//! Datasets that read two tables: random writes to both, and what each kind of write costs.

use fastrand::Rng;
use rusqlite::{ErrorCode, params};

use crate::common::streets::{SIDE, Spot, Street, seen_from};
use crate::support::{Db, Folder};
use crate::worker::Worker;

const CREATE: &str = "SELECT lnn_create('s', 'network=streets', 'node=node')";

fn write(rng: &mut Rng) -> String {
    let (id, node, p) = (rng.u32(1..30), rng.i64(0..SIDE * SIDE), f64::from(rng.u32(0..5)) / 8.0);
    let Street { ends: [source, target], costs: [cost, reverse] } = Street::random(rng);
    let (table, event) =
        (["s", "streets"][rng.usize(..2)], ["insert", "update", "delete"][rng.usize(..3)]);
    match rng.u32(0..100) {
        0..15 => format!("REPLACE INTO s VALUES ({id}, {node}, {p})"),
        15..30 => format!("UPDATE s SET p = {p} WHERE id % 7 = {id} % 7"),
        30..35 => format!("DELETE FROM s WHERE id = {id}"),
        35..55 => {
            format!("INSERT INTO streets VALUES ({source}, {target}, {cost}, {reverse}, NULL)")
        }
        55..62 => format!("UPDATE streets SET cost = {cost} WHERE source = {node}"),
        62..65 => format!("UPDATE streets SET name = {id} WHERE source = {node}"),
        65..69 => format!("DELETE FROM streets WHERE source = {node} AND target <> source"),
        69..71 => "SELECT lnn_rebuild('s')".into(),
        71 => format!("DROP TRIGGER IF EXISTS lnn_1_links_before_{event}"),
        72 => format!(
            "CREATE TRIGGER own_{event} BEFORE {event} ON {table} BEGIN UPDATE streets SET name = 0 WHERE source = 1; SELECT lnn('s', 0); END"
        ),
        73 => format!(
            "CREATE TRIGGER stop_{event} AFTER {event} ON {table} BEGIN SELECT RAISE(IGNORE); END"
        ),
        74 => ["VACUUM", "DELETE FROM lnn_log_1_links", CREATE][rng.usize(..3)].into(),
        _ => ["BEGIN", "SAVEPOINT a", "ROLLBACK TO a", "COMMIT", "COMMIT", "COMMIT", "ROLLBACK"]
            [rng.usize(..7)]
        .into(),
    }
}

fn check(db: &Db, node: i64) {
    let listing = format!("lnn_nearest('s', {node})");
    // Asking first means that we, and not the oracle's SELECT, are the first to meet each change.
    match db.try_rows(&format!("SELECT * FROM {listing}")) {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => return,
        outcome => drop(outcome.unwrap()),
    }
    let mut streets = db.prepare("SELECT source, target, cost, reverse_cost FROM streets").unwrap();
    let streets = streets.query_map([], |row| {
        Ok(Street { ends: [row.get(0)?, row.get(1)?], costs: [row.get(2)?, row.get(3)?] })
    });
    let mut sites = db.prepare("SELECT id, node, p FROM s").unwrap();
    let sites =
        sites.query_map([], |row| Ok((row.get::<_, i64>(0)?, Spot::at(row.get(1)?), row.get(2)?)));
    let (streets, sites): (Vec<_>, Vec<_>) =
        (streets.unwrap().flatten().collect(), sites.unwrap().flatten().collect());
    db.lists(
        &listing,
        params![],
        &seen_from(&streets, &sites, Spot::at(node), false).nearest(&[0.0]),
    );
}

#[test]
fn the_model_holds_under_writes_to_both_tables() {
    let steps = std::env::var("LNN_STEPS").map_or(12_000, |steps| steps.parse().unwrap()) / 4;
    for seed in 0..steps / 500 {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        // A loop at each node keeps it in the network.
        let folder = Folder::with(&format!(
            "PRAGMA journal_mode = WAL; CREATE TABLE s(id INTEGER PRIMARY KEY, node, p REAL);
             CREATE TABLE streets(source, target, cost REAL, reverse_cost REAL, name);
             WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {}) INSERT INTO streets SELECT i, i, 1, 1, NULL FROM n; {CREATE}",
            SIDE * SIDE
        ));
        let connections = [folder.open(), folder.open(), folder.plain()];
        connections.iter().for_each(|db| db.run("PRAGMA busy_timeout = 0"));
        for step in 0..500 {
            let (writer, sql) = (
                connections.iter().position(|db| !db.is_autocommit()).unwrap_or(rng.usize(..3)),
                write(rng),
            );
            println!("{writer}: {sql} -> {:?}", connections[writer].try_rows(&sql));
            if rng.bool() {
                check(&connections[rng.usize(..2)], rng.i64(0..SIDE * SIDE));
            }
            if step % 100 == 99 {
                let listing = "SELECT * FROM lnn_nearest('s', 12)";
                Worker::on(&folder.database()).gives(listing, &folder.open().rows(listing));
            }
        }
    }
}

#[test]
fn only_a_change_of_links_reads_them_and_a_new_p_keeps_the_lists() {
    const LINKS: usize = 5000;
    let folder = Folder::with(&format!(
        "CREATE TABLE streets AS WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {LINKS}) SELECT i AS source, i + 1 AS target, 1 AS cost, NULL AS name FROM n;
         CREATE TABLE s(id INTEGER PRIMARY KEY, node, p); INSERT INTO s SELECT source, source, 0.6 FROM streets WHERE source % 25 = 0; {CREATE}"
    ));
    let (db, query) = (folder.open(), "SELECT lnn('s', 30)");
    for (write, best, reads_links, has_lists) in [
        ("", "25", false, "1"),
        ("UPDATE s SET p = 0 WHERE id = 25", "50", false, "1"),
        ("UPDATE s SET p = 0.7", "25", false, "1"),
        ("UPDATE streets SET name = 'High Street' WHERE source = 1", "25", true, "1"),
        (
            "UPDATE s SET node = 31 WHERE id = 75; SELECT lnn_rebuild('s'); UPDATE s SET node = 32 WHERE id = 75",
            "75",
            false,
            "0",
        ),
        ("UPDATE streets SET cost = -1 WHERE source = 30", "25", true, "0"),
    ] {
        db.run(write);
        let mut worker = Worker::on(&folder.database());
        let steps_elsewhere: usize = worker.ask(&format!("steps {query}")).parse().unwrap();
        worker.gives(query, best);
        let scans =
            [steps_elsewhere, db.steps(|| db.gives(query, best))].map(|steps| steps > 4 * LINKS);
        // The first to read the links leaves what it found in the cache.
        assert_eq!(scans, [reads_links, false], "{write}");
        db.gives("SELECT cells > 0, lnn_check('s') FROM lnn_info", &format!("{has_lists}|ok"));
    }
}

#[test]
fn a_write_to_the_costs_at_any_step_of_a_create_is_seen() {
    for step in (1..).step_by(7) {
        let folder = Folder::with(
            "PRAGMA journal_mode = WAL;
             CREATE TABLE s(id INTEGER PRIMARY KEY, p); INSERT INTO s VALUES (1, 0.9), (2, 0.9);
             CREATE TABLE c(origin, site, cost); INSERT INTO c VALUES ('a', 1, 1), ('a', 2, 2)",
        );
        let (db, writer, mut steps) = (folder.open(), folder.plain(), 0);
        writer.run("PRAGMA busy_timeout = 0");
        let mut was_written = false;
        let write = || {
            steps += 1;
            was_written |=
                steps == step && writer.try_rows("UPDATE c SET cost = 5 WHERE site = 1").is_ok();
            false
        };
        db.with_progress(1, write, || db.run("SELECT lnn_create('s', 'costs=c')"));
        // From here on the create holds the lock.
        if !was_written {
            return assert!(step > 50);
        }
        assert_eq!(db.rows("SELECT lnn('s', 'a'), lnn_check('s')"), "2|ok", "at step {step}");
    }
}
