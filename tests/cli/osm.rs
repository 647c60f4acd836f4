//! Streets from OpenStreetMap.

use crate::pbf::{Pbf, STEP};
use crate::shell::{Shell, column, numbers, records};

const STREET: &str = "highway=residential";

/// A file of these ways, which has every node of theirs but those above 9,999.
fn extract(ways: &[(Vec<i64>, &str)], node_tags: impl Fn(i64) -> &'static str) -> Vec<u8> {
    let mut pbf = Pbf::default();
    let nodes: std::collections::BTreeSet<_> = ways.iter().flat_map(|way| &way.0).collect();
    nodes.into_iter().filter(|&&id| id < 10_000).for_each(|&id| pbf.node(id, node_tags(id)));
    ways.iter().zip(0..).for_each(|((nodes, tags), id)| pbf.way(id, nodes, tags));
    pbf.finish()
}

#[test]
fn tags_decide_who_may_go_which_way_and_how_fast() {
    // Whether one can walk along the way and against it, and the km/h of a car or 0.
    let cases = [
        (STREET, [1, 1], [30, 30]),
        ("highway=primary,maxspeed=70", [1, 1], [70, 70]),
        ("highway=primary,maxspeed=25 mph", [1, 1], [40, 40]),
        ("highway=primary,maxspeed=DE:urban,maxspeed:backward=20", [1, 1], [60, 20]),
        ("highway=primary,maxspeed=0,oneway=yes", [1, 1], [60, 0]),
        ("highway=primary,oneway=-1", [1, 1], [0, 60]),
        ("highway=primary,oneway=reversible", [1, 1], [0, 0]),
        ("highway=primary,junction=roundabout", [1, 1], [60, 0]),
        ("highway=primary,motor_vehicle:forward=no", [1, 1], [0, 60]),
        ("highway=motorway", [0, 0], [100, 0]),
        ("highway=motorway,oneway=no,foot=yes", [1, 1], [100, 100]),
        ("highway=trunk,motorroad=yes", [0, 0], [80, 80]),
        ("highway=footway,access=yes,vehicle=yes,oneway=yes", [1, 1], [0, 0]),
        ("highway=steps,oneway:foot=yes", [1, 0], [0, 0]),
        ("highway=pedestrian,motor_vehicle=destination", [1, 1], [10, 10]),
        ("highway=service,access=private", [0, 0], [0, 0]),
        ("highway=service,access=no,foot=yes", [1, 1], [0, 0]),
        ("highway=service,vehicle=no,motorcar=yes,foot=no", [0, 0], [15, 15]),
        ("highway=service,motor_vehicle=agricultural;forestry", [1, 1], [0, 0]),
        ("highway=construction,foot=yes", [0, 0], [0, 0]),
        ("building=yes", [0, 0], [0, 0]),
    ];
    let mut ways: Vec<_> =
        cases.iter().zip(0..).map(|(case, at)| (vec![at, at + 1], case.0)).collect();
    ways.push(((0..=cases.len() as i64).collect(), STREET));
    let shell = Shell::with("town.osm.pbf", extract(&ways, |_| ""));
    shell.ends(0, "import t.db town.osm.pbf", &["links to walk, in metres"]);
    shell.ends(0, "import t.db town.osm.pbf --mode drive --table roads", &["in minutes"]);
    let db = shell.database("t.db");
    for ((tags, walk, drive), way) in cases.into_iter().zip(0..) {
        let found = |table: &str, per_cost: f64| {
            [(way, way + 1), (way + 1, way)].map(|(from, to)| {
                let sql = format!(
                    "SELECT total(iif(source = ?2, cost, reverse_cost)) FROM {table} WHERE way = ?1 AND ?3 IN (source, target)"
                );
                let cost: f64 = db.query_row(&sql, [way, from, to], |row| row.get(0)).unwrap();
                if cost > 0.0 { (per_cost / cost).round() as i32 } else { 0 }
            })
        };
        assert_eq!((found("town", STEP), found("roads", STEP * 0.06)), (walk, drive), "{tags}");
    }
}

#[test]
fn a_barrier_sends_those_it_stops_the_long_way_round() {
    let ways = [(vec![0, 1, 2], STREET), (vec![0, 100, 102, 2], STREET)];
    for (tags, walk, drive) in [
        ("barrier=gate", 2.0, 2.0),
        ("barrier=bollard", 2.0, 4.0),
        ("barrier=bollard,motorcar=yes", 2.0, 2.0),
        ("barrier=gate,access=private,foot=yes", 2.0, 4.0),
        ("barrier=gate,locked=yes", 4.0, 4.0),
        ("barrier=fence", 4.0, 4.0),
    ] {
        let shell = Shell::with("t.pbf", extract(&ways, |id| if id == 1 { tags } else { "" }));
        shell.write("s.csv", "lon,lat,p\n0.002,0,1\n");
        for (mode, expected) in [("walk", walk * STEP), ("drive", drive * STEP / 500.0)] {
            let out =
                shell.ends(0, &format!("query s.csv --network t.pbf --mode {mode} --at 0,0"), &[]);
            assert!((numbers(&out, "distance")[0] / expected - 1.0).abs() < 1e-6, "{tags}: {out}");
        }
    }
}

#[test]
fn fragments_are_dropped_and_counted_but_an_island_stays() {
    let ways = [
        // The mainland, which leaves the extract and comes back, and an island of 11 km.
        (vec![0, 99, 9999, 9900, 0], STREET),
        (vec![0, 9999, 10_001, 99], STREET),
        (vec![1005, 1095, 1995], STREET),
        // A yard, and a street that a car cannot leave.
        (vec![101, 102], STREET),
        (vec![0, 201], "highway=residential,oneway=yes"),
        (vec![99, 9900], STREET),
    ];
    let shell = Shell::with("t.pbf", extract(&ways, |_| ""));
    for (mode, dropped, expected) in
        [("walk", "dropped 1 link (0.1 km)", "0,1,2,4,5"), ("drive", "dropped 2 links", "0,1,2,5")]
    {
        shell.ends(0, &format!("import {mode}.db t.pbf --mode {mode}"), &[dropped]);
        let sql = "SELECT group_concat(DISTINCT way) FROM t";
        let ways: String =
            shell.database(&format!("{mode}.db")).query_row(sql, [], |row| row.get(0)).unwrap();
        assert_eq!(ways, expected);
    }
}

#[test]
fn imported_streets_serve_sql_and_a_query_leaves_the_database_as_it_was() {
    let town = extract(&[(vec![0, 100, 102, 2], STREET)], |_| "");
    let shell = Shell::with("town.osm.pbf", &town);
    shell
        .write("s.csv", "name,lon,lat,up\ngone,0,0,1\nacross,0.002,0,0.9\nround,0.002,0.001,0.8\n");
    shell.ok("import c.db s.csv --p up");
    shell.ok("sql c.db `DELETE FROM s WHERE name = 'gone'`");
    shell.ends(0, "import c.db town.osm.pbf", &[]);
    assert_eq!(column(&shell.ok("query c.db --at 0,0"), "name"), ["across"]);
    let before = shell.read("c.db");
    for network in ["town", "town.osm.pbf"] {
        let out = shell.ends(0, &format!("query c.db --network {network} --at 0,0"), &[]);
        assert_eq!([column(&out, "name"), column(&out, "id")], [["round"], ["3"]]);
    }
    assert!(shell.read("c.db") == before);

    shell.ok("sql c.db `SELECT lnn_create('s', 'name=on_foot', 'p=up', 'network=town')`");
    shell.ends(
        1,
        "create c.db s --name n --p up --network town.osm.pbf",
        &["--network town to use it"],
    );
    shell.write("town.osm.pbf", extract(&[(vec![0, 2, 102], STREET)], |_| ""));
    assert!(shell.ends(0, "import c.db town.osm.pbf --replace", &[]).contains("on_foot: 2 sites"));
    assert_eq!(records(&shell.ok("query c.db --name on_foot --at 0,0"))[0]["name"], "across");
    shell.ok("check c.db");
}

#[test]
fn what_has_no_streets_is_refused() {
    let town = extract(&[(vec![0, 1], "highway=steps")], |_| "");
    let shell = Shell::with("t.pbf", &town);
    shell.write("cut.pbf", &town[..town.len() - 5]);
    shell.write("s.csv", "lon,lat,p\n0,0,1\n");
    shell.ends(
        1,
        "query s.csv --network t.pbf --mode drive --at 0,0",
        &["t.pbf", "no streets to drive on"],
    );
    shell.ends(1, "import t.db cut.pbf", &["cut.pbf", "cut short"]);
    shell.ends(2, "query s.csv --mode drive --at 0,0", &["--mode needs"]);
    shell.ends(2, "import t.db s.csv --mode drive", &["--mode needs"]);
    assert!(!shell.path("t.db").exists());
}

#[test]
#[ignore = "needs GDAL's ogrinfo"]
fn gdal_opens_imported_streets() {
    let shell = Shell::with("t.pbf", extract(&[(vec![0, 100, 102], STREET)], |_| ""));
    shell.ends(0, "import t.db t.pbf", &[]);
    let report = shell.tool("ogrinfo", "t.db t");
    for phrase in ["LINESTRING (0 0,0.0 0.001,0.002 0.001)", "WGS 84", "reverse_cost: Real"] {
        assert!(report.contains(phrase), "{report}");
    }
}
