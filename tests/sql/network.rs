//! `network=` and `costs=`.

use crate::support::Db;

/// A river between y = 0 and y = 1, with one bridge at x = 4. `across` is close to the origin, and far.
const TOWN: &str = "CREATE TABLE s(id TEXT PRIMARY KEY, x, y, node, p);
    INSERT INTO s VALUES ('across', 0, 1, 4, 0.9), ('bridge', 4, 0, 2, 0.6);
    CREATE TABLE nodes(id INTEGER PRIMARY KEY, x, y); INSERT INTO nodes VALUES (1, 0, 0), (2, 4, 0), (3, 4, 1), (4, 0, 1);
    CREATE TABLE streets(source, target, cost, line);
    INSERT INTO streets VALUES (1, 2, 4, 'LINESTRING(0 0, 4 0)'), (2, 3, 1, 'LINESTRING(4 0, 4 1)'), (3, 4, 4, 'LINESTRING(4 1, 0 1)');";
const ROWS: &str = "bridge|0.6|4.0 across|0.36|9.0";

fn rows(db: &Db, point: &str) -> String {
    db.rows(&format!("SELECT id, likeliness, distance FROM lnn('s', {point})"))
}

#[test]
fn each_layout_of_links_gives_the_same_answers() {
    // (0, 0) to (4, 0), then to (4, 1) and (0, 1), in little-endian WKB.
    let wkb = "01020000000400000000000000000000000000000000000000000000000000104000000000000000000000000000001040000000000000F03F0000000000000000000000000000F03F";
    for (table, options, point) in [
        ("SELECT * FROM streets", "'network.nodes=nodes'", "0, 0"),
        ("SELECT * FROM streets", "'network.geometry=line'", "'[0, 0]'"),
        ("SELECT * FROM streets", "'node=node'", "1"),
        (
            "SELECT source || '' AS \"from\", target + 0.0 AS \"to\", cost || '' AS length FROM streets",
            "'node=node'",
            "'1'",
        ),
        (
            "SELECT source AS u, target AS v, cost * 60 AS seconds FROM streets",
            "'node=node', 'network.cost=seconds/60'",
            "1.0",
        ),
        ("SELECT line AS geometry FROM streets", "'x=x', 'y=y'", "0, 0"),
        (&format!("SELECT x'{wkb}' AS geom"), "'x=x', 'y=y'", "0, 0"),
        (&format!("SELECT '{wkb}' AS the_geom, 9 AS cost"), "'x=x', 'y=y'", "0, 0"),
        (
            "SELECT 'MULTILINESTRING((0 0, 4 0), (4 0, 4 1, 0 1))' AS wkt, 9 AS cost",
            "'x=x', 'y=y'",
            "0, 0",
        ),
        (
            "SELECT *, 1 AS open FROM streets UNION SELECT 1, 4, 1, NULL, 0",
            "'node=node', 'network.where=open'",
            "1",
        ),
        (
            "SELECT source, target, cost, 'False' AS oneway FROM streets UNION SELECT target, source, cost, 0 FROM streets",
            "'network.nodes=nodes'",
            "0, 0",
        ),
    ] {
        let db = Db::with(&format!(
            "{TOWN} CREATE TABLE links AS {table}; SELECT lnn_create('s', 'network=links', {options})"
        ));
        assert_eq!(rows(&db, point), ROWS, "{table}");
        db.gives(
            "SELECT metric, tracked, cells > 0, lnn_check('s') FROM lnn_info",
            "network|1|1|ok",
        );
    }
}

#[test]
fn directions_are_honoured() {
    for (column, value, direction, there, back) in [
        ("oneway", "'yes'", "to_site", 2, 1),
        ("oneway", "1", "from_site", 1, 2),
        ("oneway", "-1", "to_site", 1, 2),
        ("oneway", "'no'", "to_site", 2, 2),
        ("reverse_cost", "-1", "to_site", 2, 1),
        ("reverse_cost", "NULL", "to_site", 2, 1),
        ("reverse_cost", "7", "to_site", 2, 2),
    ] {
        let db = Db::with(&format!(
            "{TOWN} ALTER TABLE streets ADD {column} DEFAULT 0; UPDATE streets SET {column} = {value} WHERE source = 2;
             SELECT lnn_create('s', 'network=streets', 'network.nodes=nodes', 'direction={direction}')"
        ));
        let count = |y| db.rows(&format!("SELECT count(*) FROM lnn_nearest('s', 2, {y})"));
        assert_eq!(
            [count(0), count(1)],
            [there, back].map(|n| n.to_string()),
            "{column} = {value}, {direction}"
        );
    }
}

#[test]
fn every_function_measures_by_travel() {
    let db = Db::with(&format!(
        "{TOWN} SELECT lnn_create('s', 'network=streets', 'network.nodes=nodes')"
    ));
    db.gives(
        "SELECT lnn('s', 0, -1), lnn_likeliness('s', 'across', 0, -1), lnn_coverage('s', 5, 0, -1), lnn_at_least('s', 2, 10, 0, -1),
                lnn_reach('s', 0.9, 0, -1), lnn_expected_distance('s', 20, 0, -1), lnn('s', NULL, 0)",
        "bridge|0.36|0.6|0.54|10.0|7.4|NULL",
    );
    for (parameter, expected) in [
        ("radius = 8.9", "bridge|0.6"),
        ("excluding = 'bridge'", "across|0.9"),
        ("among = '[\"across\"]'", "across|0.9"),
    ] {
        db.gives(&format!("SELECT id, likeliness FROM lnn('s', 0, 0) WHERE {parameter}"), expected);
    }
    db.gives(
        "SELECT substr(CAST(lnn_batch('s', 1, zeroblob(16)) AS BLOB), 26) || ''",
        "[\"bridge\"]",
    );
    db.gives(
        "SELECT id, length, area, json_extract(geometry, '$.type'), json_extract(geometry, '$.coordinates[#-1]') FROM lnn_cells('s') WHERE id = 'across'",
        "across|2.5|NULL|MultiLineString|[[2.5,1.0],[0.0,1.0]]",
    );
    db.gives(
        "SELECT id, length FROM lnn_cells('s') WHERE bbox = '[-1, -1, 3, 2]'",
        "across|2.5 bridge|3.5",
    );
}

#[test]
fn partitions_share_one_network() {
    let db = Db::with(&format!(
        "{TOWN} SELECT lnn_create('s', 'network=streets', 'node=node', 'partition=y')"
    ));
    db.gives(
        "SELECT lnn('s', 0, 4), lnn('s', 1, 1), lnn('s', 2, 1), lnn_coverage('s', 9, 2, 1)",
        "bridge|across|NULL|0.0",
    );
}

#[test]
fn a_table_of_costs_is_served_like_a_network() {
    let db = Db::with(&format!(
        "{TOWN} CREATE TABLE times(from_id, to_id, minutes);
         INSERT INTO times VALUES ('0123', 'bridge', 4), ('0123', 'across', 9), (123, 'across', 1), (123, 'bridge', 'NA'), ('bridge', 'gone', 1);
         SELECT lnn_create('s', 'costs=times', 'costs.cost=minutes'); INSERT INTO s(id, p) VALUES ('unlisted', 1)"
    ));
    assert_eq!(
        [rows(&db, "'0123'"), rows(&db, "123"), rows(&db, "'bridge'")],
        [ROWS, "across|0.9|1.0", ""]
    );
    db.gives("SELECT lnn_coverage('s', 12, 'nowhere'), lnn_likeliness('s', 'unlisted', 123), metric, sites FROM lnn_info", "0.0|0.0|costs|3");
    db.gives("INSERT INTO times VALUES (123, 'unlisted', 0.5); SELECT lnn('s', 123)", "unlisted");
    db.refuses("SELECT * FROM lnn_cells('s')", &["lines"]);
}

#[test]
fn degrees_are_measured_in_metres() {
    let db = Db::with(
        "CREATE TABLE s(id, lon, lat, p); INSERT INTO s VALUES (1, 10, 60.01, 1);
         CREATE TABLE streets(geometry); INSERT INTO streets VALUES ('LINESTRING(10 60, 10 60.02)');
         SELECT lnn_create('s', 'network=streets')",
    );
    db.gives(
        "SELECT round(lnn_reach('s', 1, 10, 60), 3), round(length, 3) FROM lnn_cells('s')",
        "1111.951|2223.902",
    );
}

#[test]
fn a_bad_link_cost_or_node_is_named_with_its_table_and_row() {
    for (change, options, parts) in [
        (
            "UPDATE streets SET cost = 'far' WHERE source = 2",
            "'node=node'",
            &["row 2 of streets has cost = 'far'"][..],
        ),
        (
            "UPDATE streets SET target = NULL WHERE source = 3",
            "'node=node'",
            &["row 3 of streets has target = NULL"],
        ),
        (
            "UPDATE streets SET line = 'POINT(1 1)'",
            "'network.geometry=line'",
            &["row 1 of streets has line = 'POINT(1 1)'"],
        ),
        (
            "DELETE FROM nodes WHERE id = 3",
            "'network.nodes=nodes'",
            &["row 2 of streets has target = 3", "nodes has no position"],
        ),
        (
            "UPDATE nodes SET y = 'north' WHERE id = 4",
            "'network.nodes=nodes'",
            &["row 4 of nodes has y = 'north'"],
        ),
        (
            "UPDATE s SET node = 7 WHERE y = 0",
            "'node=node'",
            &["row 2 of s (id 'bridge') has node = 7", "no node 7"],
        ),
        (
            "ALTER TABLE streets ADD oneway DEFAULT 'F'",
            "'node=node'",
            &["row 1 of streets has oneway = 'F'"],
        ),
        (
            "INSERT INTO streets VALUES (2, 1, 4, NULL)",
            "'node=node'",
            &["both directions", "network.reverse_cost=-1 or network.reverse_cost=cost"],
        ),
        (
            "ALTER TABLE streets ADD reverse_cost",
            "'node=node', 'network.cost=source'",
            &["other units"],
        ),
        ("", "'x=x', 'y=y'", &["no lines", "network.nodes="]),
        ("", "'x=x', 'network.nodes=nodes'", &["2 dimensions"]),
        ("", "'node=node', 'costs.cost=cost'", &["costs.cost= needs costs="]),
        ("", "'node=node', 'direction=up'", &["to_site or from_site"]),
        (
            "ALTER TABLE nodes RENAME x TO lon; ALTER TABLE nodes RENAME y TO lat",
            "'network.nodes=nodes'",
            &["EPSG:4326", "reproject"],
        ),
    ] {
        let db = Db::with(&format!("{TOWN} {change}"));
        db.refuses(&format!("SELECT lnn_create('s', 'network=streets', {options})"), parts);
        db.gives("SELECT count(*) FROM sqlite_master WHERE name GLOB 'lnn*'", "0");
    }
    let db = Db::with(&format!("{TOWN} SELECT lnn_create('s', 'network=streets', 'node=node')"));
    db.refuses("SELECT lnn('s', 99)", &["no node 99"]);
    db.refuses("SELECT lnn('s', 0, 0)", &["the id of a node"]);
    db.refuses(
        "ALTER TABLE streets RENAME TO roads; SELECT lnn('s', 1)",
        &["no table 'streets'", "lnn_drop"],
    );
    db.gives(
        "SELECT lnn_drop('s'); SELECT name FROM sqlite_master WHERE name GLOB 'lnn_*[0-9]*'",
        "",
    );
}
