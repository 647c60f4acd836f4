//! The recipes of docs/logs.md, scored on moments that they have not seen.

use rusqlite::Connection;

use crate::real;
use crate::shell::Shell;

/// The statement of the page that starts so.
fn recipe(start: &str) -> String {
    let page = include_str!("../../docs/logs.md");
    format!("{};", page[page.find(start).unwrap()..].split(';').next().unwrap())
}

/// How often, in percent, a guess is a home's nearest station with an e-bike, at every tenth moment: the
/// nearest station, the LNN of the rates, and the LNN of the forecast.
fn hits(db: &Connection) -> [f64; 3] {
    db.execute_batch(
        "DROP TABLE IF EXISTS odds;
         CREATE TABLE odds AS SELECT s.id, lon, lat, now, 1 AS certain, r.p AS rate, f.p AS forecast, w.present
         FROM forecast f JOIN stations s USING (id) JOIN rates r ON r.id = f.id AND hour = now / 3600 % 24
         JOIN whole w ON w.id = f.id AND w.time = now WHERE now IN (SELECT time FROM moments WHERE rowid % 10 = 0)",
    )
    .unwrap();
    let create = "SELECT lnn_create('odds', 'name=' || ?1, 'p=' || ?1, 'id=id', 'partition=now')";
    db.query_row(create, ["present"], |_| Ok(())).unwrap();
    ["certain", "rate", "forecast"].map(|p| {
        db.query_row(create, [p], |_| Ok(())).unwrap();
        let right = "SELECT 100.0 * sum(people * (lnn(?, now, lon, lat) IS lnn('present', now, lon, lat))) / sum(people)
                     FROM (SELECT DISTINCT now FROM odds), homes";
        db.query_row(right, [p], |row| row.get(0)).unwrap()
    })
}

#[test]
#[ignore = "needs LNN_DATA"]
fn real_log_recipes_forecast_what_they_have_not_seen() {
    let shell = Shell::new();
    for (file, flags) in [
        ("bike_log.csv.gz", "seen"),
        ("bikes.csv", "stations"),
        ("siting/homes.csv.gz", "all_homes"),
    ] {
        shell.ok(&format!("import city.db `{}` --table {flags}", real::path(file).display()));
    }
    let db = shell.database("city.db");
    lnn::register(&db).unwrap();
    let run = |sql: &str| db.execute_batch(sql).unwrap();
    let number = |sql: &str| db.query_row(sql, [], |row| row.get::<_, f64>(0)).unwrap();
    run("PRAGMA synchronous = OFF; PRAGMA cache_size = -500000;
         CREATE TABLE whole(id TEXT, time INTEGER, present INTEGER, PRIMARY KEY(id, time)) WITHOUT ROWID;
         INSERT INTO whole SELECT id, time, ebike FROM seen ORDER BY 1, 2;
         CREATE TABLE moments AS SELECT DISTINCT time FROM whole ORDER BY time;
         CREATE VIEW log AS SELECT * FROM whole WHERE time < (SELECT min(time) + 7 * 86400 FROM moments)");
    run(&["CREATE TABLE rates", "CREATE TABLE latest", "CREATE VIEW forecast"]
        .map(recipe)
        .concat());
    run("CREATE INDEX by_hour ON rates(id, hour);
         CREATE TABLE homes AS SELECT * FROM all_homes WHERE rowid % 20 = 0
         AND EXISTS (SELECT 1 FROM lnn_nearest('stations', lon, lat) WHERE radius = 400)");
    for (snapshots, most, gain) in [(1, 0.0425, 10.0), (3, 0.076, 5.0), (12, 0.122, 1.0)] {
        run(&format!(
            "DELETE FROM latest;
             INSERT INTO latest SELECT w.id, w.time, w.present, now.time
             FROM moments now JOIN moments last ON last.rowid = now.rowid - {snapshots}
             CROSS JOIN stations s CROSS JOIN whole w ON w.id = s.id AND w.time = last.time
             WHERE now.time >= (SELECT min(time) + 7 * 86400 FROM moments)"
        ));
        let brier = |rows: &str| {
            number(&format!(
                "SELECT avg((p - w.present) * (p - w.present)) FROM ({rows}) f JOIN whole w ON w.id = f.id AND w.time = f.now"
            ))
        };
        let [rate, last, forecast] = [
            "SELECT l.id, now, p FROM latest l JOIN rates r ON r.id = l.id AND hour = now / 3600 % 24",
            "SELECT id, now, present AS p FROM latest",
            "SELECT * FROM forecast",
        ]
        .map(brier);
        let minutes = number("SELECT avg(now - time) / 60 FROM latest");
        println!(
            "{minutes:.0} minutes: by hour {rate:.4}, last state {last:.4}, forecast {forecast:.4}"
        );
        assert!(rate < 0.15 && forecast < most && forecast < last);

        let [plain, by_hour, fresh] = hits(&db);
        println!(
            "  right: nearest {plain:.1}%, LNN by hour {by_hour:.1}%, LNN of the forecast {fresh:.1}%"
        );
        assert!((by_hour - plain).abs() < 1.0 && fresh > plain + gain);
    }

    run(&recipe("CREATE VIEW replayed"));
    let uncovered = |rows: &str| {
        number(&format!("SELECT 100 - 100 * sum(people * coverage) / sum(people) FROM ({rows})"))
    };
    let [found, replayed] = [0, 1].map(|odd| {
        run(&format!(
            "DROP VIEW log; CREATE VIEW log AS SELECT * FROM whole WHERE time / 86400 % 2 = {odd}"
        ));
        uncovered("SELECT * FROM replayed")
    });
    run("UPDATE stations SET p = (SELECT avg(present) FROM log WHERE log.id = stations.id)");
    let independent =
        uncovered("SELECT people, lnn_coverage('stations', 400, lon, lat) AS coverage FROM homes");
    println!(
        "no e-bike: {found:.2}% on even days; from odd ones {replayed:.2}% replayed, {independent:.2}% independent"
    );
    assert!((replayed - found).abs() < (independent - found).abs() / 3.0);
}
