//! `lnn_impact` and `lnn_choose`: how they read their points and datasets. tests/index has the numbers.

use crate::support::{Db, F};

/// Beside A, B and C at 1, 2 and 3.
const TOWN: &str = "CREATE TABLE homes(x, people); INSERT INTO homes VALUES (0, 100), (10, 10), (NULL, 7), (0, 'NA');
    CREATE TABLE lots(id TEXT PRIMARY KEY, x, p); INSERT INTO lots VALUES ('near', 0, 0.5), ('far', 10, 0.8);
    SELECT lnn_create('lots');";

fn town() -> Db {
    Db::with(&[F, TOWN].concat())
}

#[test]
fn points_come_from_any_table_or_view() {
    let db = town();
    db.run(
        "CREATE TEMP VIEW v AS SELECT x AS km, 2 * people AS weight FROM homes WHERE people = 100",
    );
    let impact =
        |rest: &str| format!("SELECT id, demand, loss, repair FROM lnn_impact('s', {rest})");
    db.gives(
        &impact("'homes', 'radius=2', 'weight=people'"),
        "A|40.0|20.0|30.0 B|30.0|30.0|30.0 C|0.0|0.0|0.0",
    );
    db.gives(&impact("'v', 'radius=2', 'x=km'"), "A|80.0|40.0|60.0 B|60.0|60.0|60.0 C|0.0|0.0|0.0");
    db.gives(
        &impact("'homes', 'radius=1', 'where=x = 0'"),
        "A|0.8|0.8|1.2 B|0.0|0.0|0.0 C|0.0|0.0|0.0",
    );
    db.gives(
        &impact("'homes', 'radius=2', 'weight=people/200', 'objective=distance'"),
        "A|0.2|0.2|0.3 B|0.15|0.0|0.0 C|0.0|0.0|0.0",
    );
    db.gives("SELECT * FROM lnn_impact(NULL, 'homes', 'radius=1')", "");
}

#[test]
fn choices_come_by_rank_with_or_without_existing_sites() {
    let db = town();
    let choose = |name: &str, rest: &str| {
        format!(
            "SELECT rank, id, gain, total FROM lnn_choose({name}, 'lots', 'homes', 'radius=2', 'weight=people', {rest})"
        )
    };
    db.gives(&choose("'s'", "'k=5'"), "1|near|15.0|85.0 2|far|8.0|93.0");
    db.gives(&choose("NULL", "'k=2', 'most=2'"), "1|near|50.0|50.0 2|near|25.0|75.0");
    db.gives(&choose("NULL", "'k=1', 'objective=distance'"), "1|near|100.0|120.0");
    db.gives(&choose("'s'", "'k=0'"), "");
    db.run("UPDATE s SET p = 1 WHERE id = 'A'");
    db.gives(&choose("'s'", "'k=1'"), "1|far|8.0|108.0");
}

#[test]
fn each_point_meets_the_sites_of_its_partition() {
    let db = Db::with(
        "CREATE TABLE s(id, hour INTEGER, x, p); INSERT INTO s VALUES ('A', 8, 0, 0.2), ('A', 18, 0, 0.9);
         CREATE TABLE trips(hour, x, weight); INSERT INTO trips VALUES (8, 0, 10), ('8', 0, 10), (18, 0, 100), (3, 9, 30);
         CREATE TABLE lots(id, hour INTEGER, x, p); INSERT INTO lots VALUES ('L', 8, 0, 1), ('M', 3, 9, 0.7);
         SELECT lnn_create('s', 'partition=hour'), lnn_create('lots'), lnn_create('lots', 'name=by_hour', 'partition=hour')",
    );
    db.gives(
        "SELECT partition, id, demand FROM lnn_impact('s', 'trips', 'radius=1')",
        "8|A|4.0 18|A|90.0",
    );
    let choose = |lots: &str| {
        format!(
            "SELECT partition, id, gain FROM lnn_choose('s', '{lots}', 'trips', 'radius=1', 'k=2')"
        )
    };
    db.gives(&choose("lots"), "NULL|L|26.0 NULL|M|21.0");
    db.gives(&choose("by_hour"), "3|M|21.0 8|L|16.0");
    db.run("ALTER TABLE trips RENAME hour TO h");
    db.refuses(&choose("lots"), &["no column hour", "partition="]);
    db.gives("SELECT sum(demand) FROM lnn_impact('s', 'trips', 'radius=1', 'partition=h')", "94.0");
}

#[test]
fn nodes_and_origins_are_points_too() {
    let db = Db::with(
        "CREATE TABLE s(id, node, p); INSERT INTO s VALUES ('A', 2, 0.5);
         CREATE TABLE lots(id, node, p); INSERT INTO lots VALUES ('L', 3, 0.5);
         CREATE TABLE links(source, target, cost); INSERT INTO links VALUES (1, 2, 4), (2, 3, 1);
         CREATE TABLE times(origin, site, cost); INSERT INTO times VALUES (1, 'A', 4);
         CREATE TABLE other(origin, site, cost); INSERT INTO other VALUES (0, 'L', 1), (1, 'L', 5);
         CREATE TABLE zones(node, origin, weight); INSERT INTO zones VALUES (1, '1', 8), ('NA', 77, 0);
         SELECT lnn_create('s', 'network=links', 'node=node'), lnn_create('lots', 'network=links', 'node=node'),
                lnn_create('s', 'name=by_car', 'costs=times'), lnn_create('lots', 'name=lots_by_car', 'costs=other')",
    );
    for names in ["'s', 'lots'", "'by_car', 'lots_by_car'"] {
        db.gives(&format!("SELECT id, gain, total FROM lnn_choose({names}, 'zones', 'k=1', 'radius=9', 'objective=distance')"), "L|8.0|44.0");
    }
    db.refuses(
        "SELECT * FROM lnn_choose('s', 'lots_by_car', 'zones', 'k=1', 'radius=9')",
        &["same kind of distance"],
    );
    db.refuses(
        "SELECT * FROM lnn_impact('s', 'zones', 'radius=9', 'node=origin')",
        &["row 2 of zones", "77", "no node"],
    );
}

#[test]
fn points_in_another_system_are_refused_and_undeclared_ones_are_in_the_sites() {
    let db = Db::with(
        "CREATE TABLE s(x, y, p); INSERT INTO s VALUES (1113194.9, 8399737.9, 0.5);
         CREATE TABLE metres(x, y); INSERT INTO metres VALUES (1114194.9, 8399737.9);
         CREATE TABLE degrees(lon, lat); INSERT INTO degrees VALUES (10.001, 60.002);
         CREATE VIEW bare AS SELECT lon AS x, lat AS y FROM degrees;
         SELECT lnn_create('s', 'crs=3857')",
    );
    db.gives("SELECT demand FROM lnn_impact('s', 'metres', 'radius=501')", "0.5");
    db.refuses(
        "SELECT * FROM lnn_impact('s', 'degrees', 'radius=501')",
        &["degrees is refused", "reproject"],
    );
    db.refuses("SELECT * FROM lnn_impact('s', 'bare', 'radius=501')", &["look like degrees"]);
}

#[test]
fn mistakes_are_named() {
    let db = town();
    db.run(
        "CREATE TABLE bad(x, y, weight); INSERT INTO bad VALUES (1, 1, 2), (2, 1, -3);
            CREATE VIEW circle AS SELECT 0 AS x FROM lnn_impact('s', 'circle', 'radius=1')",
    );
    for (arguments, parts) in [
        ("'homes'", &["radius= is required"][..]),
        ("'homes', 'radius=far'", &["radius=far", "a number"]),
        ("'homes', 'radius=-1'", &["radius", "from 0"]),
        ("'homes', 'radius=1', 'k=3'", &["no option 'k'"]),
        ("'homes', 'radius=1', 'objective=speed'", &["coverage or distance"]),
        ("'homes', 'radius=1', 'weight=peple'", &["did you mean 'people'"]),
        ("'homes', 'radius=1', 'weight=random()'", &["weight=random()", "refused"]),
        ("'hmes', 'radius=1'", &["did you mean 'homes'"]),
        ("'bad', 'radius=1'", &["row 2 of bad has weight = -3"]),
        ("'bad', 'radius=1', 'x=x', 'y=y'", &["expected 1 coordinate, found 2"]),
        ("'circle', 'radius=1'", &["depends on itself"]),
    ] {
        db.refuses(&format!("SELECT * FROM lnn_impact('s', {arguments})"), parts);
    }
    db.refuses("SELECT * FROM lnn_impact('s')", &["usage"]);
    db.refuses("SELECT * FROM lnn_choose('s', 'lots', 'homes', 'radius=1')", &["k= is required"]);
    db.refuses(
        "SELECT * FROM lnn_choose('s', 'lots', 'homes', 'radius=1', 'k=1.5')",
        &["whole number"],
    );
}

#[test]
fn a_progress_handler_stops_a_long_choice() {
    let db = town();
    let mut calls = 0;
    let long = "SELECT * FROM lnn_choose('s', 'lots', 'homes', 'radius=2', 'k=2', 'most=2', 'effort=1e12')";
    db.with_progress(
        10_000,
        || {
            calls += 1;
            calls > 3
        },
        || db.refuses(long, &["interrupted"]),
    );
}
