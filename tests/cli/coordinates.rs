//! Coordinate systems. From 10, 60 the site `east` is 556 m away and `north` 778 m, but in planar
//! degrees `north` is the nearer.

use rusqlite::params;

use crate::shell::{Shell, column, records};

pub const DEGREES: [[f64; 2]; 2] = [[10.01, 60.0], [10.0, 60.007]];
pub const UTM_32: [[f64; 2]; 2] =
    [[556_334.000_7, 6_651_841.208_6], [555_764.482_8, 6_652_612.250_6]];
pub const MERCATOR: [[f64; 2]; 2] = [
    [1_114_308.102_840_668_5, 8_399_737.889_818_357],
    [1_113_194.907_932_735_7, 8_401_296.527_610_775],
];
/// 10.009, 60 in UTM zone 33.
const HOME_33: [f64; 2] = [221_789.813_1, 6_661_915.112];
const CRS84: &str = r#"GEOGCS["WGS 84 (CRS84)",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],
    PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AUTHORITY["OGC","CRS84"]]"#;

/// Writes the layer `s` of a GeoPackage, with stale attributes x and y. `system` is a code or WKT.
pub fn layer(shell: &Shell, file: &str, system: &str, points: &[[f64; 2]]) {
    let db = shell.database(file);
    db.execute_batch(
        "CREATE TABLE gpkg_geometry_columns AS SELECT 's' table_name, 'geom' column_name, 100000 srs_id;
         CREATE TABLE gpkg_spatial_ref_sys(srs_id, organization, organization_coordsys_id, definition);
         CREATE TABLE s(fid INTEGER PRIMARY KEY, geom, name, p, x, y)",
    )
    .unwrap();
    let (authority, code, wkt) =
        system.parse().map_or(("NONE", 100_000, system), |code| ("EPSG", code, "undefined"));
    db.execute(
        "INSERT INTO gpkg_spatial_ref_sys VALUES (100000, ?, ?, ?)",
        params![authority, code, wkt],
    )
    .unwrap();
    for (name, [x, y]) in ["east", "north"].iter().zip(points) {
        let header = [b"GP\0\x01", &100_000_i32.to_le_bytes()[..], b"\x01\x01\0\0\0"].concat();
        let blob = [&header[..], &x.to_le_bytes(), &y.to_le_bytes()].concat();
        db.execute("INSERT INTO s VALUES (NULL, ?, ?, 0.9, 556000, 6651000)", params![blob, name])
            .unwrap();
    }
}

/// The first answer's site and whole metres.
fn nearest(out: &str) -> (String, f64) {
    let row = &records(out)[0];
    (
        row.get("site_name").unwrap_or(&row["name"]).clone(),
        row["distance"].parse::<f64>().unwrap().round(),
    )
}

#[test]
fn a_layer_gives_metres_before_and_after_it_is_indexed_or_imported() {
    for (system, points, at, metres) in [
        ("4258", DEGREES, "10,60", 556.0),
        (CRS84, DEGREES, "10,60", 556.0),
        ("3857", MERCATOR, "1113194.9,8399737.9", 556.0),
        ("3857", MERCATOR, "10,60", 556.0),
        // The ellipsoid is wider here than our sphere.
        ("32632", UTM_32, "555776.3,6651832.7", 558.0),
        ("32632", UTM_32, "10,60", 558.0),
    ] {
        let shell = Shell::new();
        layer(&shell, "s.gpkg", system, &points);
        let answer = |source| nearest(&shell.ok(&format!("query {source} --at {at}")));
        let before = answer("s.gpkg");
        shell.ok("import copy.db s.gpkg");
        shell.ok("create s.gpkg s");
        for found in [before, answer("s.gpkg"), answer("copy.db")] {
            assert_eq!(found, ("east".into(), metres), "{system} at {at}");
        }
    }
}

#[test]
fn undeclared_degrees_need_crs() {
    let shell = Shell::with("xy.csv", "X,Y,name,p\n10.01,60.0,east,0.9\n10.0,60.007,north,0.9\n");
    shell.ends(1, "query xy.csv --at 10,60", &["look like degrees", "--crs 4326", "--crs none"]);
    assert_eq!(nearest(&shell.ok("query xy.csv --at 10,60 --crs 4326")), ("east".into(), 556.0));
    for flags in ["--crs none", "--x X --y Y"] {
        assert_eq!(nearest(&shell.ok(&format!("query xy.csv --at 10,60 {flags}"))).0, "north");
    }
    assert!(shell.run("query xy.csv --at 10,60 --crs 99999").err.contains("99999 is not the code"));
}

#[test]
fn points_in_another_system_are_reprojected_and_keep_their_own_numbers() {
    let shell = Shell::with("home.csv", "lon,lat\n10.009,60\n");
    layer(&shell, "home.gpkg", "32633", &[HOME_33]);
    for (system, sites) in [("32632", UTM_32), ("3857", MERCATOR), ("4258", DEGREES)] {
        layer(&shell, &format!("{system}.gpkg"), system, &sites);
        for points in ["home.gpkg", "home.csv"] {
            let out = shell.ok(&format!("query {system}.gpkg --points {points}"));
            assert_eq!(nearest(&out), ("east".into(), 56.0), "{points} to {system}");
            assert!(out.contains(",221789.8131,") || out.contains("\n10.009,60,"), "{out}");
        }
    }
}

#[test]
fn swapped_coordinates_get_a_warning_in_any_system() {
    let shell = Shell::with("h.csv", "home,lon,lat\na,10,60\n");
    for (system, sites) in [("4326", DEGREES), ("32632", UTM_32), ("3857", MERCATOR)] {
        layer(&shell, &format!("{system}.gpkg"), system, &sites);
        for place in ["--at 60,10", "--points h.csv --points-coords lat,lon --points-crs 4326"] {
            shell.ends(
                0,
                &format!("query {system}.gpkg {place}"),
                &["warning", "longitude comes first"],
            );
        }
        // Far, but no nearer the other way round.
        shell.ok(&format!("query {system}.gpkg --at 11,58"));
    }
    shell.ends(
        0,
        "query 4326.gpkg --points h.csv --points-coords lat,lon",
        &["longitude comes first"],
    );
    shell.ends(0, "query 32632.gpkg --at 6651832,555776", &["x comes first"]);
}

/// How many metres lie between `lon_lat` and `point`, when each is reprojected to the other's system.
fn misses(shell: &Shell, crs: &str, [lon, lat]: [f64; 2], [x, y]: [f64; 2]) -> f64 {
    shell.write("globe.csv", format!("lon,lat,p\n{lon},{lat},1\n"));
    shell.write("map.csv", format!("a,b,p\n{x},{y},1\n"));
    let distances = [
        format!("query globe.csv --points map.csv --points-coords a,b --points-crs `{crs}`"),
        format!("query map.csv --coords a,b --crs `{crs}` --points globe.csv --points-crs 4326"),
    ];
    let distances =
        distances.map(|line| column(&shell.ends(0, &line, &[]), "distance")[0].parse().unwrap());
    distances.into_iter().fold(0.0, f64::max)
}

/// As a shapefile has it, with the datum's name and neither its shift nor a code.
const ESRI_BRITAIN: &str = r#"PROJCS["British_National_Grid",GEOGCS["GCS_OSGB_1936",DATUM["D_OSGB_1936",
    SPHEROID["Airy_1830",6377563.396,299.3249646]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],
    PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",400000.0],PARAMETER["False_Northing",-100000.0],
    PARAMETER["Central_Meridian",-2.0],PARAMETER["Scale_Factor",0.9996012717],PARAMETER["Latitude_Of_Origin",49.0],
    UNIT["Meter",1.0]]"#;

#[test]
fn reprojection_shifts_datums_and_minds_units_and_meridians() {
    // The right-hand sides are PROJ's.
    for (crs, lon_lat, point) in [
        ("2263", [-73.99, 40.73], [987_021.56, 205_235.41]),
        ("27700", [-0.1, 51.5], [531_979.29, 179_606.91]),
        (ESRI_BRITAIN, [-0.1, 51.5], [531_979.29, 179_606.91]),
        ("27572", [2.35, 48.85], [600_990.89, 2_427_961.51]),
        ("4807", [2.35, 48.85], [0.0149931, 54.2778547]),
        ("2056", [8.54, 47.37], [2_683_186.29, 1_247_156.74]),
    ] {
        let miss = misses(&Shell::new(), crs, lon_lat, point);
        assert!(miss < 0.1, "{crs}: {miss}");
    }
}

#[test]
fn what_cannot_be_reprojected_rightly_is_refused() {
    let shell = Shell::with("s.csv", "x,y,p\n585000,4509000,1\n");
    shell.write("home.csv", "lon,lat\n-73.99,40.73\n");
    let unknown_datum = ESRI_BRITAIN.replace("OSGB_1936", "Own");
    let unknown_projection = ESRI_BRITAIN.replace("Transverse_Mercator", "Own");
    for (crs, reason) in [
        ("26718", "datum shift"),
        (&unknown_datum, "datum shift"),
        (&unknown_projection, "projection"),
    ] {
        for place in ["--points home.csv", "--at -73.99,40.73"] {
            shell.ends(
                1,
                &format!("query s.csv --crs `{crs}` {place}"),
                &["cannot reproject", reason],
            );
        }
        shell.ok(&format!("query s.csv --crs `{crs}` --at 585000,4509100"));
    }
    // Within NAD27 no shift is needed.
    let out = shell.ok("query s.csv --crs 26718 --points home.csv --points-crs 4267");
    assert!(column(&out, "distance")[0].parse::<f64>().unwrap() < 400.0);
}

#[test]
#[ignore = "needs GDAL's gdaltransform and gdalsrsinfo"]
fn reprojection_agrees_with_gdal() {
    let shell = Shell::new();
    // Where GDAL has a grid or a choice of shifts, ours is the one for the whole country.
    for (code, lon_lat @ [lon, lat], metres) in [
        (32633, [14.4, 50.1], 0.01),
        (7855, [144.96, -37.81], 0.01),
        (2263, [-73.99, 40.73], 0.01),
        (2222, [-110.97, 32.22], 0.01),
        (3035, [10.0, 60.0], 0.01),
        (5070, [-100.0, 40.0], 0.01),
        (3413, [-51.7, 64.2], 0.01),
        (3857, [139.7, 35.7], 0.01),
        (2193, [174.78, -41.29], 0.01),
        (27700, [-0.1, 51.5], 3.0),
        (28992, [4.9, 52.37], 1.0),
        (2056, [8.54, 47.37], 1.0),
        (31370, [4.35, 50.85], 1.0),
        (2100, [23.73, 37.98], 1.0),
        (31467, [8.68, 50.11], 3.0),
        (27572, [2.35, 48.85], 3.0),
        (4807, [2.35, 48.85], 3.0),
        (4277, [-0.1, 51.5], 3.0),
    ] {
        shell.write("in", format!("{lon} {lat}\n"));
        let moved = shell.tool(
            "sh",
            &format!("-c `gdaltransform -s_srs OGC:CRS84 -t_srs EPSG:{code} -output_xy <in`"),
        );
        let point: Vec<f64> =
            moved.split_whitespace().map(|number| number.parse().unwrap()).collect();
        let definitions = ["wkt1", "wkt_esri", "wkt2", "projjson"]
            .map(|form| shell.tool("gdalsrsinfo", &format!("-o {form} EPSG:{code}")));
        for crs in definitions.iter().chain([&code.to_string()]) {
            let miss = misses(&shell, crs, lon_lat, [point[0], point[1]]);
            assert!(miss < metres, "{code} is {miss} off as {crs}");
        }
    }
}
