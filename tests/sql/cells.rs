//! The diagram in the plane and on the sphere, as SQL gives it.

use geo::{Area, Contains, Geometry, Point, Validation};
use geozero::ToGeo;
use lnn::Space;

use crate::common::oracle::{EARTH_RADIUS, Oracle, close};
use crate::common::workloads::{Layout, Odds, Workload};
use crate::support::{Db, F};

const TWO: &str = "CREATE TABLE s(id, x, y, p); INSERT INTO s VALUES ('A', 1, 1, 0.5), ('B', 2, 1, 0.9); SELECT lnn_create('s');";

/// Checks that the cells of `s` in `bbox` are valid, fill `area`, and hold their owners' points.
#[track_caller]
fn tiles(db: &Db, oracle: &Oracle, bbox: [f64; 4], area: f64) {
    let mut statement =
        db.prepare("SELECT id, geometry, wkb, area FROM lnn_cells('s') WHERE bbox = ?1").unwrap();
    let rows = statement
        .query_map([format!("{bbox:?}")], |row| <(i64, String, Vec<u8>, f64)>::try_from(row))
        .unwrap();
    let (mut cells, mut total) = (vec![], 0.0);
    for (id, json, wkb, area) in rows.map(Result::unwrap) {
        let geometry = geozero::wkb::Wkb(wkb).to_geo().unwrap();
        assert_eq!(
            Geometry::try_from(json.parse::<geojson::Geometry>().unwrap()).unwrap(),
            geometry
        );
        assert!(matches!(geometry, Geometry::MultiPolygon(_)) && geometry.is_valid(), "{json}");
        assert!(oracle.sphere || (geometry.signed_area() - area).abs() < 1e-6 * area, "{json}");
        cells.push((id, geometry));
        total += area;
    }
    assert!(close(total, area), "{total} is not {area}");
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let point = [0, 1].map(|axis| bbox[axis] + rng.f64() * (bbox[axis + 2] - bbox[axis]));
        let owners: Vec<i64> = cells
            .iter()
            .filter(|(_, cell)| cell.contains(&Point::from(point)))
            .map(|cell| cell.0)
            .collect();
        assert_eq!(owners, Vec::from_iter(oracle.lnn(&point)), "at {point:?}");
    }
}

#[test]
fn two_sites_divide_the_box() {
    let db = Db::with(TWO);
    let select = "SELECT id, area, lo, json_extract(geometry, '$.type'), bbox FROM lnn_cells('s') WHERE bbox = '[0,0,4,2]'";
    db.gives(select, "A|3.0|NULL|MultiPolygon|[0,0,4,2] B|5.0|NULL|MultiPolygon|[0,0,4,2]");
    db.gives("SELECT count(*), min(area) > 0 FROM lnn_cells('s')", "2|1");
    db.gives(
        "SELECT s.id, c.id FROM s, lnn_cells('s') c WHERE bbox = json_array(x, 0, x + 0.25, 1)",
        "A|A B|B",
    );
    db.gives("SELECT count(*) FROM lnn_cells('s') WHERE bbox = NULL", "0");
    db.gives("DELETE FROM s; SELECT count(*) FROM lnn_cells('s')", "0");
}

#[test]
fn cells_tile_the_box_in_the_plane_and_on_the_sphere() {
    for (space, options, bbox, area) in [
        (Space::Euclidean(2), "'coords=c0,c1'", [0.0, 0.0, 1.0, 1.0], 1.0),
        (
            Space::Sphere,
            "'lon=c0', 'lat=c1'",
            [-180.0, -90.0, 180.0, 90.0],
            4.0 * std::f64::consts::PI * EARTH_RADIUS.powi(2),
        ),
    ] {
        let workload = Workload::new(space, Layout::Uniform, Odds::Uniform, 20, 1);
        let db = Db::with("");
        db.fill("s", 2, &workload.oracle.sites);
        db.run(&format!("SELECT lnn_create('s', {options})"));
        tiles(&db, &workload.oracle, bbox, area);
    }
}

#[test]
fn a_small_grid_far_from_the_origin_has_valid_cells() {
    for odds in [Odds::Equal(1.0), Odds::Uniform] {
        let mut oracle = Workload::new(Space::Euclidean(2), Layout::Uniform, odds, 9, 1).oracle;
        oracle.sites.iter_mut().for_each(|site| {
            site.position =
                [site.id % 3, site.id / 3 % 3].map(|step| 1e6 + 0.1 * step as f64).into()
        });
        let db = Db::with("");
        db.fill("s", 2, &oracle.sites);
        db.run("SELECT lnn_create('s', 'coords=c0,c1')");
        tiles(&db, &oracle, [1e6 - 0.25, 1e6 - 0.25, 1e6 + 0.5, 1e6 + 0.5], 0.5625);
    }
}

#[test]
fn a_bad_box_or_dimension_is_explained() {
    let db = Db::with(TWO);
    for bbox in ["'[0, 0, 1]'", "'0,0,1,1'", "'[0, 0, 1, null]'", "7", "'[1, 1, 0, 0]'"] {
        db.refuses(&format!("SELECT * FROM lnn_cells('s') WHERE bbox = {bbox}"), &["west"]);
    }
    db.refuses("SELECT * FROM lnn_cells('s') WHERE bbox > ''", &["`bbox = value`"]);
    db.refuses(
        "SELECT lnn_create('s', 'name=t', 'z=p'); SELECT * FROM lnn_cells('t')",
        &["3 dimensions"],
    );
    Db::with(F).refuses("SELECT * FROM lnn_cells('s') WHERE bbox = '[0, 0, 1, 1]'", &["lo and hi"]);
}
