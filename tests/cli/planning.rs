//! `lnn impact`, `lnn choose`, `lnn coverage` and `lnn query --coverage`.

use geo::{Contains, Validation};

use crate::oracle::Oracle;
use crate::shell::{EXAMPLE, LINE, Shell, column, example_sites, json, numbers};

fn town() -> Shell {
    let shell = Shell::with("s.csv", LINE);
    shell.write("homes.csv", "x;people\n0;100\n10;9,5\n");
    shell.write("lots.csv", "id,x,p,owner\nnear,0,0.5,city\nfar,10,0.8,=1+1\n");
    shell
}

const HOMES: &str = "--points homes.csv --radius 2 --weight people";

#[test]
fn impact_lists_the_greatest_loss_first_and_gives_the_totals() {
    let shell = town();
    let out = shell.ends(
        0,
        &format!("impact s.csv {HOMES}"),
        &["2 points, weighing 109.5", "now: 70 covered within 2 (63.93%)"],
    );
    assert_eq!(
        (column(&out, "id"), numbers(&out, "loss")),
        (vec!["B".into(), "A".into(), "C".into()], vec![30.0, 20.0, 0.0])
    );
    let totals = shell.ok(&format!("impact s.csv {HOMES} --objective distance -o impact.json"));
    assert!(totals.contains("a mean distance of 1.6347, capped at 2 (179 in all)"), "{totals}");
    shell.write("homes.csv", "x,people\n0,NA\n1,-2\n");
    shell.ends(1, &format!("impact s.csv {HOMES}"), &["homes.csv", "line 3", "people", "from 0"]);
    shell.write("homes.csv", "x,people\n0,NA\n,1\n1,2\n");
    shell.ends(0, &format!("impact s.csv {HOMES}"), &["skipped 2 rows"]);
    shell.ends(
        1,
        "impact s.csv --points homes.csv --radius 2 --weight peple",
        &["did you mean \"people\""],
    );
}

#[test]
fn candidates_are_a_file_or_a_dataset_with_or_without_sites() {
    let shell = town();
    shell.ok("import city.db s.csv");
    shell.ok("import city.db lots.csv");
    for (from, near) in [
        ("s.csv --candidates lots.csv", 15.0),
        ("city.db --candidates lots", 15.0),
        ("city.db --candidates lots --p 0", 50.0),
        ("--candidates lots.csv", 50.0),
    ] {
        let out = shell.ends(0, &format!("choose {from} {HOMES} -k 2"), &["with 2 new sites: "]);
        assert_eq!(out.lines().next(), Some("rank,id,gain,total,x,p,owner"));
        assert_eq!(numbers(&out, "gain"), [near, 0.8 * 9.5]);
        assert_eq!(column(&out, "owner"), ["city", "'=1+1"]);
    }
    shell.write("bare.csv", "x\n7\n0\n");
    let bare = format!("choose s.csv --candidates bare.csv {HOMES} -k 2 --most 2");
    shell.ends(2, &bare, &["--candidates-p"]);
    shell.ends(
        2,
        &format!("{} --candidates-p 0.5", bare.replace("s.csv --c", "--c")),
        &["give --p"],
    );
    assert_eq!(
        column(&shell.ends(0, &format!("{bare} --candidates-p 0.5"), &["92.5 covered"]), "id"),
        ["2", "2"]
    );
    shell.ends(
        1,
        &format!("choose city.db --candidates plots {HOMES} -k 1"),
        &["no file or dataset plots"],
    );
    shell.ends(
        2,
        &format!("choose s.csv --candidates lots.csv {HOMES} -k 1 -o lots.csv"),
        &["lots.csv"],
    );
}

#[test]
fn points_and_candidates_keep_to_their_partitions() {
    let shell = Shell::with("s.csv", "road,x,p\nA1,0,0.5\n");
    shell.write("homes.csv", "road,x,people\nA1,0,10\nA2,0,6\n");
    shell.write("lots.csv", "road,x,p\nA2,0,1\nA1,0,1\n");
    shell.write("anywhere.csv", "x,p\n0,1\n");
    let gains = |flags: &str| {
        numbers(
            &shell.ends(0, &format!("choose s.csv --partition road {HOMES} -k 2 {flags}"), &[]),
            "gain",
        )
    };
    assert_eq!(gains("--candidates lots.csv"), [6.0, 5.0]);
    assert_eq!(gains("--candidates anywhere.csv"), [11.0]);
    assert_eq!(gains("--candidates lots.csv --in A1"), [5.0]);
    shell.ends(
        0,
        &format!("impact s.csv --partition road {HOMES}"),
        &["weighing 16", "now: 5 covered"],
    );
}

#[test]
fn candidates_join_the_system_the_network_or_the_costs_of_the_sites() {
    let shell = Shell::with("s.csv", "id,node,x,y,p\nA,2,555776.3,6651832.7,0.5\n");
    shell.write("homes.csv", "lon,lat,node,origin\n10,60.001,1,1\n");
    shell.write("lots.csv", "id,lon,lat,node,p\nL,10,60.002,3,0.5\n");
    shell.write("links.csv", "source,target,cost\n1,2,100\n2,3,10\n");
    shell.write("times.csv", "origin,site,cost\n1,A,100\n1,L,110\n");
    for flags in ["--crs 32632", "--network links.csv --node node", "--costs times.csv"] {
        let line =
            format!("choose s.csv {flags} --candidates lots.csv --points homes.csv -k 1 --radius");
        assert_eq!(
            numbers(&shell.ends(0, &format!("{line} 120"), &[]), "total"),
            [0.75],
            "{flags}"
        );
        assert_eq!(numbers(&shell.ends(0, &format!("{line} 105"), &[]), "gain"), [0.0], "{flags}");
    }
}

#[test]
fn a_map_shows_the_new_sites_a_scale_and_a_background() {
    let shell = Shell::with("homes.csv", "lon,lat\n4.9,52.37\n");
    shell.write("lots.csv", "lon,lat,p\n4.9,52.37,0.9\n");
    shell.write("land.csv", "wkt\n\"SRID=3857;POLYGON((545000 6866000,547000 6866000,547000 6868000,545000 6866000))\"\n");
    let line = format!(
        "choose `{EXAMPLE}` --candidates lots.csv --points homes.csv -k 1 --radius 300 -o map.svg"
    );
    assert!(shell.ok(&format!("{line} --background land.csv")).contains("with 1 new site: "));
    let svg = String::from_utf8(shell.read("map.svg")).unwrap();
    for part in ["within 300 m, with 1 new site", "#111111", "\n500 m\n", "99.9%"] {
        assert!(svg.contains(part), "{part}");
    }
    let area = svg.lines().find(|line| line.contains("#eceef1")).unwrap();
    let corner: f64 = area.split(['M', ' ']).nth(2).unwrap().parse().unwrap();
    assert!((84.0..984.0).contains(&corner), "{area}");
    shell.ends(1, &format!("{line} --background homes.csv"), &["homes.csv has no geometries"]);
}

#[test]
fn each_point_can_have_its_coverage() {
    let shell = town();
    shell.write("points.csv", "x\n0\nNA\n9\n");
    let out = shell.ends(0, "query s.csv --points points.csv --coverage 2 --radius 2 -k 2", &[]);
    assert_eq!(column(&out, "coverage"), ["0.7", "0.7", "", "0.0"]);
    assert_eq!(
        column(&shell.ok("query s.csv --at 0 --coverage 1 --radius 0.5"), "coverage"),
        ["0.4"]
    );
}

/// Each band's limits, area and polygons.
fn bands(shell: &Shell, line: &str) -> Vec<([f64; 3], geo::MultiPolygon)> {
    let features = json(&shell.ok(line))["features"].as_array().unwrap().clone();
    let band = |feature: serde_json::Value| {
        let geometry: geojson::Geometry =
            serde_json::from_value(feature["geometry"].clone()).unwrap();
        let numbers =
            ["low", "high", "area"].map(|key| feature["properties"][key].as_f64().unwrap());
        (numbers, geo::Geometry::try_from(geometry).unwrap().try_into().unwrap())
    };
    features.into_iter().map(band).collect()
}

#[test]
fn bands_hold_the_places_with_their_coverage() {
    let (oracle, rng) = (Oracle::on_sphere(example_sites()), &mut fastrand::Rng::with_seed(1));
    let bands = bands(
        &Shell::new(),
        &format!("coverage `{EXAMPLE}` --radius 400 --levels 0.5,0.9 --resolution 20"),
    );
    assert_eq!(Vec::from_iter(bands.iter().map(|band| band.0[0])), [0.0, 0.5, 0.9]);
    for point in (0..400).map(|_| [4.86 + 0.09 * rng.f64(), 52.35 + 0.04 * rng.f64()]) {
        // A square's middle is less than 15 m away.
        let [least, most] = [385.0, 415.0].map(|radius| oracle.coverage(radius, &point));
        match Vec::from_iter(bands.iter().filter(|band| band.1.contains(&geo::Point::from(point))))
            [..]
        {
            [([low, high, _], _)] => {
                assert!(most > 0.0 && most >= *low && least < *high, "{point:?}")
            }
            ref others => assert!(others.is_empty() && least == 0.0, "{point:?}"),
        }
    }
}

#[test]
fn a_lone_site_has_a_disc_on_any_map() {
    let shell = Shell::with("edge.csv", "lon,lat,p\n179.999,60,0.9\n");
    shell.write("plane.csv", "x,y,p\n1113194,8399737,0.9\n");
    for (source, parts) in [("edge.csv", 2), ("plane.csv", 1), ("plane.csv --crs 3857", 1)] {
        let [([low, _, area], disc)] =
            &bands(&shell, &format!("coverage {source} --radius 100"))[..]
        else {
            panic!("{source}")
        };
        assert!(*low == 0.9 && (area / 31_416.0 - 1.0).abs() < 0.005, "{source}: {area}");
        assert!(disc.is_valid() && disc.0.len() == parts, "{source}");
    }
    shell.ends(2, "coverage edge.csv --radius 100 --levels 0.9,0.5", &["rising"]);
    shell.ends(2, "coverage edge.csv --radius 100 --resolution 0", &["too small"]);
}

#[test]
#[ignore = "needs GDAL"]
fn gdal_finds_the_bands_valid_and_in_their_system() {
    let shell = Shell::new();
    shell.ok(&format!("coverage `{EXAMPLE}` --radius 400 -o bands.gpkg"));
    let sql = "`SELECT min(ST_IsValid(geom)) AS valid, min(ST_SRID(geom)) AS srid FROM bands`";
    let found = shell.tool("ogrinfo", &format!("-q bands.gpkg -sql {sql}"));
    assert!(
        found.contains("valid (Integer) = 1") && found.contains("srid (Integer) = 4326"),
        "{found}"
    );
}

#[test]
fn candidates_keep_ids_that_look_like_decimals() {
    let shell = Shell::with("s.csv", "id,lon,lat,p\n1,10,60,0.5\n");
    shell.write("lots.csv", "id,lon,lat,p\n1.1,12,60,1\n1.2,11,60,1\n");
    shell.write("homes.csv", "lon,lat\n11,60\n");
    let plan = shell.ends(
        0,
        "choose s.csv --candidates lots.csv --points homes.csv --radius 100 -k 1",
        &["1 new site"],
    );
    assert_eq!(column(&plan, "id"), ["1.2"]);
}
