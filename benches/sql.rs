//! Queries through SQL, against what SQLite offers without the extension and against its own floors.
//!
//! `cargo bench --bench sql -- [small] [large] [build] [partitions]` runs only those parts. With `LNN_EXTENSION` set
//! to the built library, it measures that in place of `lnn::register`.

mod common;
#[path = "../tests/sql/support.rs"]
mod support;

use std::process::Command;
use std::time::Duration;

use common::workloads::{Layout, Odds, Workload};
use common::{Contender, arguments, contender, median, report, side_by_side, timed};
use lnn::{Id, Index, Space};
use rusqlite::functions::FunctionFlags;
use support::{Db, Folder};

const POINTS: usize = 200_000;
const ROUND: Duration = Duration::from_millis(120);
const CREATE: &str = "SELECT lnn_create('s', 'coords=c0,c1')";
const FILL_RTREE: &str = "CREATE VIRTUAL TABLE box USING rtree(id, x0, x1, y0, y1, +x, +y, +p);
    INSERT INTO box SELECT id, c0, c0, c1, c1, c0, c1, p FROM s";

fn main() {
    let words = arguments();
    if let [word, database] = &words[..]
        && word == "first-answer"
    {
        return println!("{}", timed(|| Db::open(database).run("SELECT lnn('s', 0.5, 0.5)")).1);
    }
    let wants = |part: &str| words.is_empty() || words.iter().any(|word| word == part);
    for (part, sites) in [("small", 16_000), ("large", 1_000_000)] {
        if wants(part) {
            println!("\n{sites} sites in 2D, uniform positions and p");
            queries(&mut uniform(sites));
        }
    }
    if wants("build") {
        println!("\n1000000 sites in 2D, uniform positions and p");
        building(&uniform(1_000_000));
    }
    if wants("partitions") {
        println!("\n1000000 sites in 2D, divided into partitions");
        partitions(&uniform(1_000_000));
    }
}

fn uniform(sites: usize) -> Workload {
    Workload::new(Space::Euclidean(2), Layout::Uniform, Odds::Uniform, sites, 1)
}

/// A file with the table `s`, and a page cache that holds all of it.
fn database(workload: &Workload) -> (Folder, Db) {
    let folder = Folder::with("PRAGMA journal_mode = WAL");
    let db = folder.open();
    db.run("PRAGMA cache_size = -1000000");
    db.fill("s", 2, &workload.oracle.sites);
    (folder, db)
}

/// The best of the sites in a square that holds 16 on average. Unlike `lnn`, it is not always right.
fn window_query(sites: usize) -> String {
    let half = 2.0 / (sites as f64).sqrt();
    format!(
        "(SELECT id FROM (
            SELECT id, p * coalesce(exp(sum(log_absence) OVER (ORDER BY squared ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)), 1) AS likeliness
            FROM (SELECT id, p, ln(1 - p) AS log_absence, (x - qx) * (x - qx) + (y - qy) * (y - qy) AS squared FROM box
                  WHERE x1 >= qx - {half} AND x0 <= qx + {half} AND y1 >= qy - {half} AND y0 <= qy + {half}))
          ORDER BY likeliness DESC LIMIT 1)"
    )
}

/// One statement over a range of the table of points.
fn over_points<'a>(db: &'a Db, select: &str) -> Contender<'a> {
    let mut statement = db.prepare(&format!("{select} n >= ?1 AND n < ?2")).unwrap();
    Box::new(move |range| {
        statement.query_row([range.start as i64, range.end as i64], |_| Ok(())).unwrap()
    })
}

fn queries(workload: &mut Workload) {
    let (_folder, db) = database(workload);
    let points: Vec<Vec<f64>> = (0..POINTS).map(|_| workload.point()).collect();
    db.run(&format!("{CREATE}; {FILL_RTREE}; BEGIN; CREATE TABLE points(n INTEGER PRIMARY KEY, qx REAL, qy REAL)"));
    for (n, point) in (0..).zip(&points) {
        db.prepare_cached("INSERT INTO points VALUES (?, ?, ?)")
            .unwrap()
            .execute((n, point[0], point[1]))
            .unwrap();
    }
    db.run("COMMIT");
    // The bundled SQLite has no mathematical functions.
    let pure = FunctionFlags::SQLITE_DETERMINISTIC;
    db.create_scalar_function("ln", 1, pure, |call| Ok(call.get::<f64>(0)?.ln())).unwrap();
    db.create_scalar_function("exp", 1, pure, |call| Ok(call.get::<Option<f64>>(0)?.map(f64::exp)))
        .unwrap();
    db.create_scalar_function("empty", 3, FunctionFlags::empty(), |_| Ok(1)).unwrap();

    let (sites, index) = (workload.oracle.sites.len(), Index::new(workload.sites()).unwrap());
    let window = window_query(sites);
    let agreeing: i64 = db
        .rows(&format!("SELECT sum(lnn('s', qx, qy) = {window}) FROM points WHERE n < 1000"))
        .parse()
        .unwrap();
    assert!(agreeing > 980, "the window function agrees at only {agreeing} of 1000 points");
    let evens = format!("{:?}", (0..sites.min(20_000)).step_by(2).collect::<Vec<_>>());
    let table = |condition: &str| {
        format!("SELECT sum(id) FROM points, lnn('s', qx, qy) WHERE k = 1 AND {condition}")
    };
    let mut previous = 0;
    let mut contenders = [
        over_points(&db, &format!("SELECT sum({window}) FROM points WHERE")),
        over_points(&db, "SELECT sum(empty('s', qx, qy)) FROM points WHERE"),
        contender(|n| index.lnn(&points[n])),
        // A plain loop starts a query while the last still waits for memory, which SQL cannot do. Here
        // each point depends on the answer before it.
        contender(|n| {
            let at = n + (previous >> 62) as usize;
            previous = if let Ok(Some(Id::Integer(id))) = index.lnn(&points[at]) { id } else { 0 };
        }),
        over_points(&db, "SELECT sum(lnn('s', qx, qy)) FROM points WHERE"),
        over_points(&db, &table("")),
        over_points(&db, "SELECT sum((SELECT id FROM lnn('s', qx, qy))) FROM points WHERE"),
        over_points(&db, &table("excluding = n AND")),
        over_points(&db, &table("").replace("sum(id)", "sum(id + likeliness)")),
        over_points(&db, &table("excluding = n AND").replace("sum(id)", "sum(id + likeliness)")),
    ];
    let [
        window,
        empty,
        rust,
        chained,
        scalar,
        joined,
        correlated,
        excluding,
        scored,
        scored_excluding,
    ] = side_by_side(POINTS, ROUND, &mut contenders)[..]
    else {
        unreachable!()
    };
    println!(
        "ns a row: R*Tree and window {window:.0}, empty function {empty:.0}, Rust call {rust:.0} (one at a time {chained:.0}), scalar {scalar:.0}, \
         table-valued {joined:.0}, in a subquery {correlated:.0}, excluding {excluding:.0}, with the likeliness {scored:.0}"
    );
    report("R*Tree box and window function / scalar", window / scalar);
    report("R*Tree box and window function / table-valued, k = 1", window / joined);
    report("(scalar - Rust call) / row of an empty function", (scalar - rust) / empty);
    report("the same with Rust calls one at a time", (scalar - chained) / empty);
    report("with excluding / without, the id alone", excluding / joined);
    report("with excluding / without, id and likeliness", scored_excluding / scored);

    // If the subset were built for each row, a row would cost as much as a whole statement of one row.
    let mut among = over_points(&db, &table(&format!("among = '{evens}' AND")));
    let [one, many] =
        [1, 10_000].map(|rows| median((0..5).map(|_| timed(|| among(0..rows)).1).collect()));
    println!(
        "a constant among: {:.0} us for one row, then {:.0} ns a row",
        one * 1e6,
        (many - one) * 1e5
    );
    report("statement of 10,000 rows with a constant among / of one row", many / one);

    for (setting, begin, end) in
        [("each in its own transaction", "", ""), ("inside one transaction", "BEGIN", "COMMIT")]
    {
        let mut by_key = db.prepare("SELECT p FROM s WHERE id = ?1").unwrap();
        let mut by_point = db.prepare("SELECT lnn('s', ?1, ?2)").unwrap();
        let mut contenders = [
            contender(|n| {
                by_key
                    .query_row([1 + (points[n][0] * sites as f64) as i64], |row| {
                        row.get::<_, f64>(0)
                    })
                    .unwrap()
            }),
            contender(|n| {
                by_point
                    .query_row([points[n][0], points[n][1]], |row| row.get::<_, i64>(0))
                    .unwrap()
            }),
        ];
        db.run(begin);
        let times = side_by_side(POINTS, ROUND, &mut contenders);
        db.run(end);
        println!(
            "ns a statement, {setting}: primary key {:.0}, one point {:.0}",
            times[0], times[1]
        );
        report("prepared one-point statement / primary-key look-up", times[1] / times[0]);
    }
}

fn building(workload: &Workload) {
    let (folder, db) = database(workload);
    let rtree = timed(|| db.run("CREATE VIRTUAL TABLE box USING rtree(id, x0, x1, y0, y1); INSERT INTO box SELECT id, c0, c0, c1, c1 FROM s")).1;
    db.run(CREATE);
    let build = median((0..3).map(|_| timed(|| db.run("SELECT lnn_rebuild('s')")).1).collect());
    let first_answer = || {
        let child = Command::new(std::env::current_exe().unwrap())
            .arg("first-answer")
            .arg(folder.database())
            .output()
            .unwrap();
        String::from_utf8(child.stdout).unwrap().trim().parse::<f64>().unwrap()
    };
    let cached = median((0..5).map(|_| first_answer()).collect());
    let without_cache = |_| {
        std::fs::remove_dir_all(folder.cache()).unwrap();
        first_answer()
    };
    let cold = median((0..5).map(without_cache).collect());
    println!(
        "seconds: filling an R*Tree {rtree:.2}, lnn_rebuild {build:.3}, first answer from the cache {cached:.3}, with no cache {cold:.3}"
    );
    report("filling an R*Tree / lnn_rebuild", rtree / build);
    report("first answer in a new process, with no cache / from the cache", cold / cached);
}

fn partitions(workload: &Workload) {
    let (_folder, db) = database(workload);
    db.run("ALTER TABLE s ADD part");
    for count in [10, 1000, 100_000] {
        db.run(&format!("UPDATE s SET part = id * 7919 % {count}"));
        let create = timed(|| db.run("SELECT lnn_create('s', 'coords=c0,c1', 'partition=part')")).1;
        let query = timed(|| db.run("SELECT sum(lnn('s', part, c1, c0)) FROM s")).1;
        let update = |id| {
            timed(|| {
                db.run(&format!("UPDATE s SET p = 1 WHERE id = {id}; SELECT lnn('s', 0, 0, 0)"))
            })
            .1
        };
        let (update, bytes) =
            (median((1..100).map(update).collect()), db.rows("SELECT bytes / sites FROM lnn_info"));
        println!(
            "{count} partitions: lnn_create {create:.2} s, {:.0} ns a query, {:.0} us an update and a query, {bytes} bytes a site",
            query * 1e3,
            update * 1e6
        );
        db.run("SELECT lnn_drop('s')");
    }
}
