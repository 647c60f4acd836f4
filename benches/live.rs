//! The cost of change: writes, the queries after them, and new connections.
//!
//! `cargo bench --bench live -- [1d] [2d] [inserts]` runs only those parts. With `LNN_EXTENSION` set to
//! the built library, it measures that in place of `lnn::register`.

mod common;
#[path = "../tests/sql/support.rs"]
mod support;

use std::time::Duration;

use common::workloads::{Layout, Odds, Workload};
use common::{Contender, arguments, contender, median, report, side_by_side, timed};
use fastrand::Rng;
use lnn::Space;
use support::{Db, Folder};

const ROUND: Duration = Duration::from_millis(200);
const PENDING: usize = 1000;

/// A dataset `s` of uniform sites in a file in WAL mode.
struct Setting {
    folder: Folder,
    db: Db,
    sites: i64,
    columns: &'static str,
    /// A query at the point `(?1, 1 - ?1)`.
    query: &'static str,
}

impl Setting {
    fn new(dimensions: usize, sites: usize) -> Self {
        let (columns, query) =
            [("c0", "SELECT lnn('s', ?1)"), ("c0,c1", "SELECT lnn('s', ?1, 1 - ?1)")]
                [dimensions - 1];
        let folder = Folder::with("PRAGMA journal_mode = WAL");
        let db = folder.open();
        db.run("PRAGMA cache_size = -1000000");
        db.fill(
            "s",
            dimensions,
            &Workload::new(Space::Euclidean(dimensions), Layout::Uniform, Odds::Uniform, sites, 1)
                .oracle
                .sites,
        );
        db.run(&format!("SELECT lnn_create('s', 'coords={columns}')"));
        Self { folder, db, sites: sites as i64, columns, query }
    }

    fn ask(&self, db: &Db, at: f64) -> i64 {
        db.prepare_cached(self.query).unwrap().query_row([at], |row| row.get(0)).unwrap()
    }

    /// Commits a change to one site's `column`, and then asks one query.
    fn update_and_ask(&self, column: &str) -> Contender<'_> {
        let (mut update, mut rng) = (
            self.db.prepare(&format!("UPDATE s SET {column} = ?1 WHERE id = ?2")).unwrap(),
            Rng::with_seed(2),
        );
        contender(move |_| {
            update.execute((rng.f64(), rng.i64(1..=self.sites))).unwrap();
            self.ask(&self.db, rng.f64())
        })
    }

    fn connect_and_ask(&self) -> Contender<'_> {
        contender(|_| self.ask(&self.folder.open(), 0.5))
    }
}

fn main() {
    let words = arguments();
    let wants = |part: &str| words.is_empty() || words.iter().any(|word| word == part);
    for dimensions in [1, 2] {
        if wants(&format!("{dimensions}d")) {
            println!("\n{dimensions}D, uniform positions and p");
            let (small, large) =
                (Setting::new(dimensions, 10_000), Setting::new(dimensions, 1_000_000));
            growth(
                "a new connection and one query",
                [small.connect_and_ask(), large.connect_and_ask()],
            );
            growth("a new p and one query", [small.update_and_ask("p"), large.update_and_ask("p")]);
            growth(
                "a move and one query",
                [small.update_and_ask("c0"), large.update_and_ask("c0")],
            );
            refresh(&large);
            [small, large].iter().for_each(pending);
        }
        if wants("inserts") {
            inserts(dimensions);
        }
    }
}

fn growth(measure: &str, mut small_and_large: [Contender; 2]) {
    let times = side_by_side(usize::MAX, ROUND, &mut small_and_large);
    println!(
        "{measure}: {:.1} us at 10 thousand sites, {:.1} us at 1 million",
        times[0] / 1e3,
        times[1] / 1e3
    );
    report(&format!("{measure}, 1 million / 10 thousand"), times[1] / times[0]);
}

fn refresh(setting: &Setting) {
    let db = &setting.db;
    let select = || {
        let mut all = db.prepare("SELECT * FROM s").unwrap();
        let columns = all.column_count();
        let rows = all.query_map([], |row| {
            (0..columns).map(|column| row.get::<_, f64>(column)).sum::<Result<f64, _>>()
        });
        rows.unwrap().map(Result::unwrap).sum::<f64>()
    };
    let round = |_| {
        db.run("UPDATE s SET p = 1 - p");
        (timed(select).1, timed(|| setting.ask(db, 0.5)).1)
    };
    let (selects, queries) = (0..3).map(round).unzip();
    let (select, query) = (median(selects), median(queries));
    println!(
        "after a refresh of every p: SELECT * {:.0} ms, first query {:.0} ms",
        select * 1e3,
        query * 1e3
    );
    report("first query after a refresh / SELECT of the table", query / select);
}

/// Neither dataset has cells, so this compares a patched tree with one that is as it was built.
fn pending(setting: &Setting) {
    let Setting { db, columns, sites, .. } = setting;
    let create =
        |name: &str| format!("SELECT lnn_create('{name}', 'coords={columns}', 'index=pareto');");
    db.run(&format!(
        "CREATE TABLE unchanged(id INTEGER PRIMARY KEY, {columns}, p); INSERT INTO unchanged SELECT * FROM s;
         CREATE TABLE patched(id INTEGER PRIMARY KEY, {columns}, p); INSERT INTO patched SELECT * FROM s;
         CREATE TABLE points AS SELECT {columns} FROM s ORDER BY random() LIMIT 100000; {} {}
         SELECT lnn('unchanged', {columns}) FROM points LIMIT 1",
        create("unchanged"),
        create("patched")
    ));
    let mut rng = Rng::with_seed(3);
    for change in 0..PENDING {
        let (id, x) = (rng.i64(1..=*sites), rng.f64());
        db.run(&match change % 4 {
            0 => format!("UPDATE patched SET p = {x} WHERE id = {id}"),
            1 => format!("UPDATE patched SET c0 = {x} WHERE id = {id}"),
            2 => format!("DELETE FROM patched WHERE id = {id}"),
            _ => format!(
                "INSERT INTO patched SELECT NULL, {}, p FROM s WHERE id = {id}",
                columns.replace("c0", &x.to_string())
            ),
        });
        db.run(&format!("SELECT lnn('patched', {columns}) FROM points LIMIT 1"));
    }
    let mut contenders = ["unchanged", "patched"].map(|name| -> Contender {
        let mut statement = db
            .prepare(&format!(
                "SELECT sum(lnn('{name}', {columns})) FROM points WHERE rowid > ?1 AND rowid <= ?2"
            ))
            .unwrap();
        Box::new(move |range| {
            statement.query_row([range.start as i64, range.end as i64], |_| Ok(())).unwrap()
        })
    });
    let times = side_by_side((*sites as usize).min(100_000), ROUND, &mut contenders);
    report(
        &format!("query with {PENDING} changes pending / unchanged tree, {sites} sites"),
        times[1] / times[0],
    );
}

fn inserts(dimensions: usize) {
    const ROWS: usize = 200_000;
    let workload =
        Workload::new(Space::Euclidean(dimensions), Layout::Uniform, Odds::Uniform, ROWS, 1);
    let each = |form: &str| {
        (0..dimensions)
            .map(|axis| form.replace('#', &axis.to_string()))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let tracking = format!("SELECT lnn_create('s', 'coords={}')", each("c#"));
    let rtree = format!(
        "CREATE VIRTUAL TABLE box USING rtree(id, {});
         CREATE TRIGGER box_insert AFTER INSERT ON s BEGIN INSERT INTO box VALUES (NEW.id, {}); END",
        each("low#, high#"),
        each("NEW.c#, NEW.c#")
    );
    let insert_all = |setup: &str| {
        let folder = Folder::with("PRAGMA journal_mode = WAL");
        let db = folder.open();
        db.fill("s", dimensions, &[]);
        db.run(&format!("PRAGMA cache_size = -1000000; {setup}"));
        let mut insert =
            db.prepare(&format!("INSERT INTO s VALUES (NULL, {}, ?)", each("?"))).unwrap();
        let work = || {
            db.run("BEGIN");
            for site in &workload.oracle.sites {
                insert
                    .execute(rusqlite::params_from_iter(site.position.iter().chain([&site.p])))
                    .unwrap();
            }
            db.run("COMMIT");
        };
        timed(work).1 * 1e6 / ROWS as f64
    };
    let rounds: Vec<[f64; 3]> = (0..3).map(|_| ["", &tracking, &rtree].map(insert_all)).collect();
    let [plain, tracked, rtree] =
        [0, 1, 2].map(|place| median(rounds.iter().map(|round| round[place]).collect()));
    println!(
        "\n{dimensions}D, us an insert of {ROWS}: no triggers {plain:.2}, tracked {tracked:.2}, R*Tree triggers {rtree:.2}"
    );
    report("insert with R*Tree triggers / tracked", rtree / tracked);
}
