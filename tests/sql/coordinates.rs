//! Coordinate systems. From 10, 60 the site `east` is 556 m away and `north` 778 m, but in planar
//! degrees `north` is the nearer.

use std::f64::consts::FRAC_PI_4;

use geo::{BoundingRect, Contains, MultiPolygon, Point};
use rusqlite::{Connection, OpenFlags};

use crate::geometry::blob;
use crate::support::{Db, Folder};

const SITES: [(&str, [f64; 2]); 2] = [("east", [10.01, 60.0]), ("north", [10.0, 60.007])];
const TABLE: &str = "CREATE TABLE s(id TEXT PRIMARY KEY, geom, p)";
const CREATE: &str = "SELECT lnn_create('s', 'geometry=geom')";
const NEAREST: &str = "SELECT id, round(distance) FROM lnn('s', 10, 60) LIMIT 1";
const XY: &str = "CREATE TABLE s(id TEXT PRIMARY KEY, x, y, p);
    INSERT INTO s VALUES ('east', 10.01, 60.0, 0.9), ('north', 10.0, 60.007, 0.9)";

/// EWKB, or for SRID 0 plain WKB.
fn point(srid: u32, [x, y]: [f64; 2]) -> String {
    let header = if srid == 0 { "00".into() } else { format!("20 {:08x}", srid.swap_bytes()) };
    blob(&format!("01 010000{header} {x:?} {y:?}"))
}

fn insert(srid: u32, project: impl Fn([f64; 2]) -> [f64; 2]) -> String {
    let rows = SITES.map(|(id, at)| format!("('{id}', {}, 0.9)", point(srid, project(at))));
    format!("INSERT INTO s(id, geom, p) VALUES {}", rows.join(", "))
}

fn degrees(srid: u32) -> String {
    insert(srid, |at| at)
}

fn mercator([lon, lat]: [f64; 2]) -> [f64; 2] {
    [lon.to_radians(), (FRAC_PI_4 + lat.to_radians() / 2.0).tan().ln()].map(|x| x * 6_378_137.0)
}

/// Lists the layer as a GeoPackage does.
fn geopackage(organization: &str, code: i32, definition: &str, wkt2: &str) -> String {
    format!(
        "CREATE TABLE gpkg_geometry_columns AS SELECT 's' table_name, 'geom' column_name, 100000 srs_id;
         CREATE TABLE gpkg_spatial_ref_sys AS SELECT 100000 srs_id, '{organization}' organization,
           {code} organization_coordsys_id, '{definition}' definition, '{wkt2}' definition_12_063"
    )
}

fn spatialite(srid: i32, authority: &str, proj: &str) -> String {
    format!(
        "CREATE TABLE geometry_columns AS SELECT 's' f_table_name, 'geom' f_geometry_column, {srid} srid;
         CREATE TABLE spatial_ref_sys AS
           SELECT {srid} srid, '{authority}' auth_name, {srid} auth_srid, '{proj}' proj4text, 'Undefined' srtext"
    )
}

fn wkt1(meridian: f64, unit: f64) -> String {
    format!(
        r#"GEOGCS["Own",DATUM["Own",SPHEROID["Own",6378249.2,293.47]],PRIMEM["Own",{meridian}],UNIT["angle",{unit}]]"#
    )
}

const DEGREE: f64 = 0.017_453_292_519_943_3;
const WKT2: &str = r#"COMPOUNDCRS["Own + height",
    GEOGCRS["Own",DATUM["Own",ELLIPSOID["Own",20926348,294.26,LENGTHUNIT["foot",0.3048]]],CS[ellipsoidal,2],
      AXIS["latitude",north,ANGLEUNIT["degree",0.0174532925199433]],AXIS["longitude",east,ANGLEUNIT["degree",0.0174532925199433]]],
    VERTCRS["height",VDATUM["sea"],CS[vertical,1],AXIS["up",up,LENGTHUNIT["metre",1]]]]"#;

#[test]
fn any_geographic_system_is_the_sphere() {
    let by_code = [4258, 4269, 4979, 5498, 4806, 104_129].map(|srid| (srid, String::new()));
    let listed = [
        geopackage("EPSG", 4258, "", ""),
        geopackage("NONE", 100_000, &wkt1(0.0, DEGREE), ""),
        geopackage("NONE", 100_000, &wkt1(12.45, DEGREE), ""),
        geopackage("NONE", 100_000, "undefined", WKT2),
        spatialite(4269, "epsg", ""),
        spatialite(990_001, "own", "+proj=longlat +ellps=intl"),
    ];
    for (srid, list) in by_code.into_iter().chain(listed.map(|list| (0, list))) {
        let db = Db::with(&format!("{TABLE}; {list}; {}; {CREATE}", degrees(srid)));
        assert_eq!(db.rows(NEAREST), "east|556.0", "{srid} {list}");
        db.gives("SELECT metric FROM lnn_info", "great-circle");
    }
}

#[test]
fn grads_are_measured_in_metres_and_stay_grads() {
    let grads = |at: [f64; 2]| at.map(|degrees| degrees / 0.9);
    let list = geopackage("NONE", 100_000, &wkt1(2.596_921_3, DEGREE * 0.9), "");
    for (srid, list) in [(4807, ""), (0, &list)] {
        let db = Db::with(&format!("{TABLE}; {list}; {}; {CREATE}", insert(srid, grads)));
        db.gives(&NEAREST.replace("10, 60", "10 / 0.9, 60 / 0.9"), "east|556.0");
    }
}

#[test]
fn crs_takes_a_code_a_name_or_a_definition() {
    let projjson = r#"{"type": "GeographicCRS", "name": "Own", "datum": {"name": "Own",
        "ellipsoid": {"semi_major_axis": 6378137, "inverse_flattening": 298.25}},
        "coordinate_system": {"subtype": "ellipsoidal", "axis": [{"unit": "degree"}]}}"#;
    for (crs, shown) in [
        ("4326", "EPSG:4326"),
        ("epsg:4258", "EPSG:4258"),
        ("OGC:CRS84", "EPSG:4326"),
        ("urn:ogc:def:crs:EPSG::4979", "EPSG:4326"),
        ("urn:ogc:def:crs,crs:EPSG::4258,crs:EPSG::5941", "EPSG:4258"),
        ("http://www.opengis.net/def/crs/EPSG/0/4269", "EPSG:4269"),
        ("ESRI:37001", "ESRI:37001"),
        (WKT2, WKT2),
        (projjson, projjson),
    ] {
        let db = Db::with(&format!("{XY}; SELECT lnn_create('s', 'crs={crs}')"));
        db.gives(NEAREST, "east|556.0");
        db.gives("SELECT crs FROM lnn_info", shown);
        db.refuses("UPDATE s SET y = 91", &["latitude"]);
    }
    let (deep, mars) = ("A[".repeat(100_000), wkt1(0.0, DEGREE).replace("6378249.2", "3396190"));
    for (options, reason) in [
        ("crs=99999", "99999 is not the code"),
        ("crs=4978", "4978 is not the code"),
        ("crs=utm", "'utm' is not an EPSG code"),
        ("crs=0", "'0' is not an EPSG code"),
        (&format!("crs={deep}"), "is not an EPSG code"),
        (&format!("crs={mars}"), "not the Earth's"),
        (&format!("crs={}", wkt1(0.0, 1.0)), "neither degrees nor grads"),
        ("crs=4326', 'x=x", "2 coordinates"),
    ] {
        Db::with(XY).refuses(&format!("SELECT lnn_create('s', '{options}')"), &["crs=", reason]);
    }
}

#[test]
fn undeclared_degrees_are_ambiguous_unless_an_option_says_what_they_are() {
    let remedies = ["look like degrees", "crs=4326", "crs=none"];
    let wkb = format!("{TABLE}; {}", degrees(0));
    let unlisted = format!("{wkb}; {}", geopackage("NONE", -1, r#"LOCAL_CS["Undefined SRS"]"#, ""));
    for (script, position) in [(XY, "p=p"), (&wkb, "geometry=geom"), (&unlisted, "p=p")] {
        let db = Db::with(script);
        db.refuses(&format!("SELECT lnn_create('s', '{position}')"), &remedies);
        db.run(&format!("SELECT lnn_create('s', '{position}', 'crs=4326')"));
        db.run(&format!("SELECT lnn_create('s', '{position}', 'crs=none', 'name=flat')"));
        db.gives("SELECT lnn('s', 10, 60), lnn('flat', 10, 60)", "east|north");
    }
    Db::with(XY).gives("SELECT lnn_create('s', 'x=x', 'y=y'); SELECT lnn('s', 10, 60)", "north");
    Db::with(&format!("{TABLE}; {CREATE}; {}", degrees(0))).refuses(NEAREST, &remedies);
}

#[test]
fn a_plane_stays_one_whatever_rows_come_later() {
    let near_origin = format!("INSERT INTO s VALUES ('o', {}, 1)", point(0, [0.5, 0.5]));
    for script in [
        format!("{TABLE}; {near_origin}; {CREATE}; DELETE FROM s; {}", degrees(0)),
        XY.replace("INSERT", "SELECT lnn_create('s'); INSERT"),
    ] {
        Folder::with(&script).open().gives("SELECT lnn('s', 10, 60)", "north");
    }
}

#[test]
fn a_code_of_unknown_kind_is_a_plane_only_beyond_the_globe() {
    let db = Db::with(&format!("{TABLE}; {}", degrees(990_001)));
    db.refuses(CREATE, &["990001 is not the code", "crs=none"]);
    db.run(&format!("DELETE FROM s; {}; {CREATE}", insert(990_001, |at| at.map(|x| x * 1000.0))));
    db.gives("SELECT id, round(distance) FROM lnn('s', 10000, 60000) LIMIT 1", "north|7.0");
}

#[test]
fn a_dataset_follows_the_system_that_its_rows_come_to_declare() {
    let folder = Folder::with(&format!("{TABLE}; {CREATE}"));
    let (db, in_memory) = (folder.open(), Db::with(&format!("{TABLE}; {CREATE}")));
    for (db, writer) in [(&db, &folder.plain()), (&in_memory, &in_memory)] {
        db.gives(NEAREST, "");
        writer.run(&degrees(4258));
        db.gives(NEAREST, "east|556.0");
        db.gives(CREATE, "2");
        writer.run(&format!("DELETE FROM s; {}", degrees(32632)));
        db.gives(
            "SELECT lnn('s', 10, 60), metric, crs FROM lnn_info",
            "north|euclidean|EPSG:32632",
        );
    }
    folder.open().gives("SELECT lnn('s', 10, 60)", "north");
}

#[test]
fn a_row_in_another_system_is_an_error() {
    let add = |srid| format!("REPLACE INTO s VALUES ('new', {}, 1)", point(srid, [10.0, 60.0]));
    for create in [CREATE, "SELECT lnn_create('s', 'geometry=geom', 'crs=4326')"] {
        let db = Db::with(&format!("{TABLE}; {}; {create}; {}", degrees(4326), add(3857)));
        db.refuses(NEAREST, &["'new'", "SRID is 3857", "EPSG:4326"]);
        for same in [0, 4979] {
            db.gives(&format!("{}; {NEAREST}", add(same)), "new|0.0");
        }
    }
    // crs= overrules what the rows say when it is given, which is how a wrong label is mended.
    let mend = "SELECT lnn_create('s', 'geometry=geom', 'crs=4326')";
    Db::with(&format!("{TABLE}; {}; {mend}", degrees(3857))).gives(NEAREST, "east|556.0");
}

#[test]
fn a_layers_points_outrank_its_attributes() {
    let (list, table) = (geopackage("EPSG", 4326, "", ""), TABLE.replace("p)", "p, x, y)"));
    let stale = "UPDATE s SET x = 556000 - rowid, y = 6651000";
    let layer = format!("{table}; {list}; {}; {stale}", degrees(0));
    Db::with(&format!("{layer}; SELECT lnn_create('s')")).gives(NEAREST, "east|556.0");
    for other in ["NULL".into(), blob("01 02000000 02000000 0.0 0.0 1.0 1.0")] {
        let db = Db::with(&format!("{layer}; UPDATE s SET geom = {other}; SELECT lnn_create('s')"));
        db.gives("SELECT lnn('s', 555998, 6651000)", "north");
    }
}

#[test]
fn other_standards_names_count_where_the_usual_ones_are_absent() {
    for (columns, options, found) in [
        ("stop_lat, stop_lon", "", r#"["stop_lon","stop_lat"]"#),
        ("Easting, Northing", "", r#"["Easting","Northing"]"#),
        ("Easting, Northing, lon, lat, stop_lon", "", r#"["lon","lat"]"#),
        ("Easting, Northing, lon, lat", ", 'crs=27700'", r#"["Easting","Northing"]"#),
        ("x, northing, decimalLongitude, decimalLatitude", "", r#"["x"]"#),
        ("x, y, z", ", 'crs=4326'", r#"["x","y"]"#),
    ] {
        let db =
            Db::with(&format!("CREATE TABLE s({columns}, p); SELECT lnn_create('s'{options})"));
        db.gives(
            "SELECT coalesce(options ->> 'coords', options ->> 'lonlat') FROM lnn_info",
            found,
        );
    }
}

#[test]
fn what_version_0_1_stored_becomes_right_without_a_write() {
    let geometry =
        |geographic| format!(r#""geometry":{{"column":"geom","geographic":{geographic}}}"#);
    let with_attributes = format!(
        "{XY}; ALTER TABLE s ADD geom; UPDATE s SET geom = {}; {}",
        point(0, [1.0, 1.0]),
        geopackage("EPSG", 4326, "", "")
    );
    let (xy, by_default) = (r#""coords":["x","y"]"#.to_owned(), "SELECT lnn_create('s')");
    for (script, words, stored, expected) in [
        (format!("{TABLE}; {}", degrees(4258)), CREATE, geometry(false), "east"),
        (format!("{TABLE}; {}", degrees(0)), CREATE, geometry(true), "east"),
        // Nothing says that these are degrees.
        (format!("{TABLE}; {}", degrees(0)), CREATE, geometry(false), "north"),
        (XY.into(), by_default, xy.clone(), "north"),
        (with_attributes, by_default, xy, "north"),
    ] {
        let position = if words == CREATE { "geometry=geom" } else { "coords=x,y" };
        let folder = Folder::with(&format!(
            r#"{script}; SELECT lnn_create('s', '{position}', 'crs=none');
            UPDATE lnn_datasets SET options = '{{"id":"id",{stored},"p":"p","index":"auto"}}'"#
        ));
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
        let reader = Db(Connection::open_with_flags(folder.database(), flags).unwrap());
        reader.load();
        reader.gives("SELECT lnn('s', 10, 60)", expected);
        folder.open().gives(words, "2");
    }
}

#[test]
fn a_cache_of_another_meaning_is_a_miss() {
    let list = geopackage("EPSG", 32632, "", "");
    let folder = Folder::with(&format!("{TABLE}; {list}; {}; {CREATE}", degrees(0)));
    folder.open().gives("SELECT lnn('s', 10, 60), cached FROM lnn_info", "north|1");
    folder.plain().run("UPDATE gpkg_spatial_ref_sys SET organization_coordsys_id = 4258");
    folder.open().gives("SELECT cached FROM lnn_info", "0");
    folder.open().gives(NEAREST, "east|556.0");
}

#[test]
fn web_mercator_is_known_by_each_code_and_definition() {
    let esri = r#"PROJCS["WGS_1984_Web_Mercator_Auxiliary_Sphere",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",
        SPHEROID["WGS_1984",6378137.0,298.257223563]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],
        PROJECTION["Mercator_Auxiliary_Sphere"],PARAMETER["Central_Meridian",0.0],UNIT["Meter",1.0]]"#;
    let metric = |crs: &str| {
        Db::with(&format!("{XY}; SELECT lnn_create('s', 'crs={crs}')"))
            .rows("SELECT metric FROM lnn_info")
    };
    for crs in ["3857", "3785", "900913", "102100", "102113", esri, "+proj=merc +R=6378137"] {
        assert_eq!(metric(crs), "great-circle", "{crs}");
    }
    let shifted = esri.replace(r#"Meridian",0.0"#, r#"Meridian",150.0"#);
    for crs in ["3395", &shifted, &esri.replace("_Auxiliary_Sphere", ""), "+proj=merc +datum=WGS84"]
    {
        assert_eq!(metric(crs), "euclidean", "{crs}");
    }
}

#[test]
fn web_mercator_gives_the_spheres_answers_in_its_own_coordinates() {
    let [sphere, web] = [degrees(4326), insert(3857, mercator)]
        .map(|rows| Db::with(&format!("{TABLE}; {rows}; {CREATE}")));
    let [at, south_west, north_east] = [[10.0, 60.0], [9.99, 59.99], [10.02, 60.01]];
    let ask = |db: &Db, project: fn([f64; 2]) -> [f64; 2], select: &str| {
        let ([x, y], bbox) = (project(at), [project(south_west), project(north_east)].concat());
        let select =
            select.replace("AT", &format!("{x}, {y}")).replace("BOX", &format!("'{bbox:?}'"));
        db.rows(&select.replace("BLOB", &blob(&format!("{x:?} {y:?}"))))
    };
    for select in [
        "SELECT lnn('s', AT), lnn('s', '[AT]'), lnn_likeliness('s', 'north', AT)",
        "SELECT lnn_coverage('s', 600, AT), lnn_at_least('s', 2, 800, AT)",
        "SELECT round(lnn_reach('s', 0.95, AT), 4), round(lnn_expected_distance('s', 900, AT), 4)",
        "SELECT id, round(distance, 4) FROM lnn_nearest('s', AT) WHERE radius = 800",
        "SELECT id, round(distance, 4) FROM lnn_pareto('s', AT)",
        "SELECT hex(substr(b, 37, 4)), CAST(substr(b, 51) AS TEXT) FROM (SELECT lnn_batch('s', 2, BLOB) b)",
        "SELECT id, round(area) FROM lnn_cells('s') WHERE bbox = BOX",
    ] {
        assert_eq!(ask(&web, mercator, select), ask(&sphere, |at| at, select), "{select}");
    }
    let east = "SELECT geometry FROM lnn_cells('s') WHERE id = 'east' AND bbox = BOX";
    assert!(polygons(&ask(&web, mercator, east)).contains(&Point::from(mercator(at))));
    web.refuses("SELECT lnn('s', 0, 9e999)", &["latitude"]);
    web.refuses("SELECT lnn('s', 0)", &["(x, y)"]);

    // The box around the whole world ends where the map does.
    web.run(&format!(
        "INSERT INTO s VALUES ('far', {}, 1)",
        point(3857, mercator([-150.0, -84.0]))
    ));
    let far = polygons(&web.rows("SELECT geometry FROM lnn_cells('s') WHERE id = 'far'"));
    assert_eq!(far.bounding_rect().unwrap().min().y.round(), -20_037_508.0);
}

fn polygons(geojson: &str) -> MultiPolygon {
    geojson.parse::<geojson::Geometry>().unwrap().try_into().unwrap()
}
