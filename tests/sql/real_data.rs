//! Real site sets against the oracle, from the folder that `LNN_DATA` names.

use rusqlite::params_from_iter;

use crate::common::oracle::Oracle;
use crate::common::real;
use crate::support::{AnyId, Db, Folder};

/// A table `s` with every value as text, as the shell's `.import` leaves it.
fn import(file: &str) -> Db {
    let mut reader = real::reader(file);
    let columns: Vec<String> =
        reader.headers().unwrap().iter().map(|name| format!("\"{name}\" TEXT")).collect();
    let db = Db::with(&format!("CREATE TABLE s({})", columns.join(", ")));
    let insert = format!("INSERT INTO s VALUES (?{})", ", ?".repeat(columns.len() - 1));
    for record in reader.records() {
        db.prepare_cached(&insert).unwrap().execute(params_from_iter(&record.unwrap())).unwrap();
    }
    db
}

/// Asks at sites, at midpoints between neighbouring rows and at points nearby.
fn agrees(db: &Db, oracle: &Oracle<AnyId>, spread: f64) {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..150 {
        let place = rng.usize(1..oracle.sites.len());
        let pair = oracle.sites[place - 1].position.iter().zip(&oracle.sites[place].position);
        let point: Vec<f64> = pair
            .map(|(a, b)| match round % 3 {
                // On the sphere the oracle's formula and ours may round an exact tie differently.
                0 if !oracle.sphere => *a,
                1 if !oracle.sphere => (a + b) / 2.0,
                _ => a + spread * (rng.f64() - 0.5),
            })
            .collect();
        let (at, ranking) = (format!("{point:?}"), oracle.ranking(&point, 5));
        db.lists("lnn('s', ?1) WHERE k = 5", [&at], &ranking);
        let best: AnyId = db.query_row("SELECT lnn('s', ?1)", [&at], |row| row.get(0)).unwrap();
        assert_eq!(best, ranking[0].id, "at {at}");
    }
}

fn on_sphere(db: &Db, select: &str) -> Oracle<AnyId> {
    Oracle::on_sphere(db.sites(select).unwrap().sites)
}

#[test]
#[ignore = "needs the real data in LNN_DATA"]
fn bikes() {
    let db = import("bikes.csv");
    db.gives("SELECT lnn_create('s')", "2212");
    agrees(&db, &on_sphere(&db, "SELECT id, p + 0.0, lon + 0.0, lat + 0.0 FROM s"), 0.02);
}

#[test]
#[ignore = "needs the real data in LNN_DATA"]
fn fires() {
    let db = import("fires.csv");
    db.refuses("SELECT lnn_create('s', 'p=confidence')", &["percentage"]);
    db.gives("SELECT lnn_create('s', 'p=confidence / 100.0')", "52377");
    agrees(
        &db,
        &on_sphere(&db, "SELECT rowid, confidence / 100.0, longitude + 0.0, latitude + 0.0 FROM s"),
        0.5,
    );
}

#[test]
#[ignore = "needs the real data in LNN_DATA"]
fn synapses() {
    let db = import("synapses.csv");
    db.gives("SELECT lnn_create('s', 'p=confidence', 'id=rowid')", "3136");
    agrees(
        &db,
        &db.sites("SELECT rowid, confidence + 0.0, x + 0.0, y + 0.0, z + 0.0 FROM s").unwrap(),
        500.0,
    );
}

#[test]
#[ignore = "needs the real data in LNN_DATA"]
fn methylation() {
    let db = import("methylation.tsv");
    db.run("SELECT lnn_create('s', 'x=position', 'p=level')");
    agrees(
        &db,
        &db.sites("SELECT rowid, level + 0.0, position + 0.0 FROM s WHERE level <> ''").unwrap(),
        200.0,
    );
}

#[test]
#[ignore = "needs the real data in LNN_DATA"]
fn cycle_hire() {
    let folder = Folder::with("");
    std::fs::write(folder.database(), std::fs::read(real::path("cycle_hire.gpkg")).unwrap())
        .unwrap();
    let (db, p) = (folder.open(), "1.0 * nbikes / (nbikes + nempty)");
    db.refuses(
        &format!("SELECT lnn_create('cycle_hire', 'geometry=geom', 'p={p}')"),
        &["id=fid or id=id"],
    );
    db.run(&format!(
        "SELECT lnn_create('cycle_hire', 'name=s', 'geometry=geom', 'p={p}', 'id=id')"
    ));
    db.run("DELETE FROM cycle_hire WHERE id = 1");

    let mut oracle =
        on_sphere(&db, &format!("SELECT id, {p} AS p FROM cycle_hire WHERE p IS NOT NULL"));
    for site in &mut oracle.sites {
        let AnyId::Integer(id) = site.id else { panic!("{site:?}") };
        let end: [u8; 16] = db
            .query_row("SELECT substr(geom, -16) FROM cycle_hire WHERE id = ?1", [id], |row| {
                row.get(0)
            })
            .unwrap();
        site.position = end.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect();
    }
    agrees(&db, &oracle, 0.01);
}
