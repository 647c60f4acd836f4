//! Networks and tables of costs, from files and tables.

use crate::shell::{Shell, column, json, numbers};

/// Three sides of a rectangle. From node 1, A is 100 away in a straight line but 700 along them, and B 400.
const NODES: &str = "id,x,y\n1,1000,1000\n2,1000,1300\n3,1100,1300\n4,1100,1000\n";
const LINKS: &str = "source,target,cost\n1,2,300\n2,3,100\n3,4,300\n";
const SITES: &str = "id,x,y,corner,p\nA,1100,1000,4,0.9\nB,1100,1300,3,0.8\n";
const LINES: &str = "wkt\n\"LINESTRING(1000 1000,1000 1300,1100 1300)\"\n\"MULTILINESTRING((1100 1300,1100 1000))\"\n";
const WITH_NODES: &str = "--network links.csv --network-nodes nodes.csv";

fn town() -> Shell {
    let shell = Shell::with("s.csv", SITES);
    for (name, content) in [("nodes.csv", NODES), ("links.csv", LINKS), ("lines.csv", LINES)] {
        shell.write(name, content);
    }
    shell
}

#[track_caller]
fn assert_ranks(out: &str, ids: &[&str], distances: &[f64], tolerance: f64) {
    assert_eq!(column(out, "id"), ids);
    let is_near = |(found, wanted): (&f64, &f64)| (found - wanted).abs() <= tolerance;
    assert!(numbers(out, "distance").iter().zip(distances).all(is_near), "{out}");
}

#[test]
fn every_command_takes_links_with_nodes_and_lines() {
    for network in [WITH_NODES, "--network lines.csv"] {
        let shell = town();
        shell.ok(&format!("import whole.db s.csv {network}"));
        shell.ok("import later.db s.csv");
        shell.ok(&format!("create later.db s --name far {network}"));
        for source in [&format!("s.csv {network}"), "whole.db", "later.db --name far"] {
            let out = shell.ok(&format!("query {source} --at 1000,1000 -k 2"));
            assert_ranks(&out, &["B", "A"], &[400.0, 700.0], 0.0);
        }
        let out = shell
            .ok(&format!("sql s.csv {network} `SELECT * FROM lnn('s', 1000, 1000) WHERE k = 1`"));
        assert_ranks(&out, &["B"], &[400.0], 0.0);
    }
}

#[test]
fn dataset_options_amend_a_stored_dataset_and_keep_its_way_of_measuring() {
    let one_way = format!("{WITH_NODES} --network-reverse-cost -1");
    let by_node = "--node corner --network links.csv";
    for (travel, at) in [
        (one_way.as_str(), "1000,1000"),
        ("--network lines.csv", "1000,1000"),
        (by_node, "1"),
        ("--costs t.csv --costs-cost minutes", "home"),
    ] {
        let shell = town();
        shell.write("t.csv", "from_id,to_id,minutes\nhome,A,700\nhome,B,400\n");
        shell.ok("import c.db s.csv");
        shell.ok(&format!("create c.db s --name far {travel}"));
        let query = |flags| shell.ok(&format!("query c.db --name far {flags} --at {at} -k 2"));
        assert_eq!(numbers(&query("--p 0.5"), "likeliness"), [0.5, 0.25]);
        assert_ranks(&query("--where p>0.85"), &["A"], &[700.0], 0.0);
        assert_ranks(&query("--layer s"), &["B", "A"], &[400.0, 700.0], 0.0);
        shell.ends(2, "query c.db --p 0.5 --at 0,0", &["choose a dataset with --name"]);
        shell.ends(2, "query c.db --name far --layer t --at 0,0", &["far is a dataset on s"]);
        assert_ranks(&shell.ok("query c.db --layer s --at 1000,1000"), &["A"], &[100.0], 0.0);
    }
}

#[test]
fn sites_that_the_links_miss_are_reported() {
    let shell = town();
    shell.write("far.csv", "id,x,y,p\nA,1100,1000,0.9\nC,9000,1000,0.8\n");
    shell.write("t.csv", "origin,site,cost\nhome,A,7\n");
    for flags in ["--network lines.csv --at 1000,1000", "--costs t.csv --at home"] {
        shell.ends(0, &format!("query far.csv {flags}"), &["miss 1 of 2 sites"]);
    }
    assert_eq!(shell.run("query s.csv --network lines.csv --at 1000,1000").err, "");
    shell.ends(1, "query s.csv --id corner --costs t.csv --at home", &["no site's id", "corner"]);
}

#[test]
fn lines_and_nodes_are_brought_into_the_system_of_the_sites() {
    // On the central meridian of UTM zone 31, a thousandth of a degree is 110.53 m.
    let shell = Shell::with("s.csv", "id,x,y,p\nA,500000,110.53,1\n");
    shell.write("l.geojson", r#"{"type":"LineString","coordinates":[[3,0],[3,0.002]]}"#);
    shell.write("links.csv", "u,v\n1,2\n");
    shell.write("nodes.csv", "osmid,lat,lon\n1,0,3\n2,0.002,3\n");
    for network in ["--network l.geojson", WITH_NODES] {
        let out = shell.ok(&format!("query s.csv --crs 32631 {network} --at 500000,0"));
        assert_ranks(&out, &["A"], &[110.53], 0.01);
    }
}

#[test]
fn an_imported_layer_of_lines_is_a_network_and_takes_more() {
    let shell = town();
    assert_eq!(shell.ok("import c.db lines.csv"), "lines: 2 lines\n");
    shell.ok("import c.db s.csv --network lines");
    shell.write("bridge.csv", "wkt\n\"LINESTRING(1000 1000,1100 1000)\"\n");
    shell.ok("import c.db bridge.csv --table lines --append");
    assert_ranks(&shell.ok("query c.db --at 1000,1000"), &["A"], &[100.0], 0.0);
}

#[test]
fn points_are_nodes_where_the_sites_are() {
    let (shell, source) = (town(), "query s.csv --node corner --network links.csv");
    assert_ranks(&shell.ok(&format!("{source} --at 1")), &["B"], &[400.0], 0.0);
    shell.write("homes.csv", "home,node\nx,4\ny,\nz,2\n");
    assert_eq!(
        column(&shell.ends(0, &format!("{source} --points homes.csv"), &["skipped 1 row"]), "id"),
        ["A", "", "B"]
    );
    let one_way = format!("{source} --network-reverse-cost -1 --at 4 -k 2");
    assert_ranks(&shell.ok(&one_way), &["A"], &[0.0], 0.0);
    assert_ranks(
        &shell.ok(&format!("{one_way} --direction from_site")),
        &["A", "B"],
        &[0.0, 300.0],
        0.0,
    );
    shell.ends(1, &format!("{source} --at 9"), &["--at", "9"]);
    shell.ends(
        1,
        &format!("{source} --points homes.csv --points-node home"),
        &["line 2, column home"],
    );
    shell.ends(1, &format!("{source} --points nodes.csv"), &["--points-node"]);
    shell.ends(1, "cells s.csv --node corner --network links.csv", &["needs links with lines"]);
}

#[test]
fn a_table_of_costs_needs_no_positions() {
    let shell = Shell::with("s.csv", "id,p\n007,0.9\n8,0.8\n");
    shell.write("t.csv", "from_id;to_id;minutes\nnorth;007;12,5\nnorth;8;4\nsouth;007;1\n");
    shell.write("homes.csv", "id\nsouth\neast\n");
    let source = "query s.csv --costs t.csv --costs-cost minutes";
    assert_ranks(&shell.ok(&format!("{source} --at north -k 2")), &["8", "007"], &[4.0, 12.5], 0.0);
    assert_eq!(column(&shell.ok(&format!("{source} --points homes.csv")), "site_id"), ["007", ""]);
    shell.ends(0, &format!("{source} --at east"), &["no origin east"]);
    shell.ends(1, "query s.csv --costs t.csv --at north", &["give --costs-cost"]);
}

#[test]
fn only_a_length_on_the_sphere_is_shown_in_metres() {
    let shell = Shell::with("s.csv", "lon,lat,p\n0.001,0,1\n");
    shell.write("l.csv", "wkt,minutes\n\"LINESTRING(0 0,0.001 0)\",2\n");
    let query = "query s.csv --network l.csv --network-crs 4326 --at 0,0 --format table";
    assert!(shell.ok(query).contains(" 111.2 m "));
    assert!(shell.ok(&format!("{query} --network-cost minutes")).contains(" 2.0000 "));
}

#[test]
fn errors_name_the_flag_or_the_line_and_leave_nothing() {
    let shell = town();
    shell.write("bad.csv", "source,target,cost\n1,2,300\n\n2,3,far\n");
    shell.write("twice.csv", format!("{LINKS}2,1,300\n"));
    shell.write("dots.csv", "wkt\nPOINT(1000 1000)\n");
    shell.ok("import c.db s.csv");
    let before = shell.read("c.db");
    for (flags, phrase) in [
        ("--network bad.csv --node corner", "bad.csv: line 4: cost is 'far'"),
        ("--network twice.csv --node corner", "--network-reverse-cost -1"),
        ("--network dots.csv", "dots.csv: line 2, column wkt: expected a line"),
        ("--network links.csv", "--network-nodes"),
        ("--network-cost 1", "--network-cost needs --network"),
        ("--network absent", "absent"),
    ] {
        shell.ends(1, &format!("query s.csv {flags} --at 1"), &[phrase]);
        shell.ends(1, &format!("create c.db s --name n {flags}"), &[phrase]);
    }
    assert!(shell.read("c.db") == before);
}

#[test]
fn cells_are_stretches_with_their_lengths() {
    let shell = town();
    for source in ["s.csv --network lines.csv".into(), format!("s.csv --node corner {WITH_NODES}")]
    {
        assert_eq!(
            numbers(&shell.ok(&format!("cells {source} --format csv")), "length"),
            [150.0, 550.0]
        );
        let first =
            &json(&shell.ok(&format!("cells {source} --bbox 0,0,2000,1100")))["features"][0];
        assert_eq!(first["geometry"]["type"], "MultiLineString");
        assert_eq!(first["properties"]["length"].as_f64().map(f64::round), Some(100.0));
        shell.ok(&format!("cells {source} -o cells.gpkg"));
        let sql = "SELECT geometry_type_name || (SELECT sum(length) FROM cells) FROM gpkg_geometry_columns";
        let found: String =
            shell.database("cells.gpkg").query_row(sql, [], |row| row.get(0)).unwrap();
        assert_eq!(found, "MULTILINESTRING700.0");
    }
    shell.ends(2, "cells s.csv --network lines.csv -o lines.csv", &["overwrite"]);
}

#[test]
fn a_plot_colours_the_streets() {
    let shell = town();
    // The colours of the lines that are drawn over the grey ones.
    let colours = |flags: &str| {
        shell.ok(&format!("plot s.csv {flags} --bbox 900,900,1200,1400 -o p.svg"));
        let svg = String::from_utf8(shell.read("p.svg")).unwrap();
        let streets =
            svg.split("stroke-linecap").nth(1).unwrap().split("</g>").next().unwrap().to_owned();
        streets.lines().filter(|line| line.contains("d=\"M") && !line.contains("#d3d7dc")).count()
    };
    for flags in ["--network lines.csv".into(), format!("--node corner {WITH_NODES}")] {
        assert_eq!(colours(&flags), 2);
        // A alone, B alone, and both.
        assert_eq!(colours(&format!("{flags} --coverage 200")), 3);
    }
}

#[test]
#[ignore = "needs GDAL's ogr2ogr"]
fn layers_from_gdal_keep_their_one_way_streets() {
    let shell = Shell::with("s.csv", "id,lon,lat,p\nA,0,0,1\nB,0.009,0,0.5\n");
    shell.write(
        "l.geojson",
        r#"{"type":"Feature","properties":{"cost":9,"reverse_cost":-1},"geometry":{"type":"LineString","coordinates":[[0,0],[0.009,0]]}}"#,
    );
    for name in ["l.gpkg", "l.shp"] {
        shell.tool("ogr2ogr", &format!("-t_srs EPSG:3857 {name} l.geojson"));
        assert_ranks(
            &shell.ok(&format!("query s.csv --network {name} --at 0.001,0 -k 2")),
            &["B"],
            &[8.0],
            1e-6,
        );
    }
}

#[test]
fn replacing_the_nodes_by_sites_keeps_the_datasets_that_travel_on_them() {
    let shell = Shell::with("s.csv", "id,lon,lat,p\n1,10,60,0.5\n");
    shell.write("nodes.csv", "id,lon,lat\n1,10,60\n2,10.01,60\n");
    shell.write("links.csv", "source,target,cost\n1,2,5\n");
    shell.ok("import n.db s.csv --network links.csv --network-nodes nodes.csv");
    shell.ok("import n.db nodes.csv --replace --p 1");
    assert_eq!(column(&shell.ok("check n.db"), "result"), ["ok", "ok"]);
}
