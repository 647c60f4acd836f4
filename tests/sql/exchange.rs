//! A database and its cache from one platform, on another. `.ci/platforms` runs one test on each.

use std::path::PathBuf;

use crate::support::{Db, scattered};

fn database() -> PathBuf {
    let folder =
        PathBuf::from(std::env::var_os("LNN_EXCHANGE").expect("LNN_EXCHANGE names a folder"));
    std::fs::create_dir_all(&folder).unwrap();
    folder.join("sites.db")
}

/// Each dataset's ranking at each site.
const ANSWERS: &str = "SELECT name, s.id, lnn(name, y, x), n.id, likeliness, distance
    FROM (SELECT 'plane' AS name UNION SELECT 'sphere' UNION SELECT 'streets'), s, lnn(name, y, x) n WHERE k = 2";

#[test]
#[ignore = "needs LNN_EXCHANGE"]
fn write() {
    Db::open(database()).run(&format!(
        "{} CREATE TABLE links AS SELECT id AS source, id / 2 + 1 AS target FROM s WHERE id > 2;
         SELECT lnn_create('s', 'name=plane'), lnn_create('s', 'name=sphere', 'lon=x', 'lat=y'),
                lnn_create('s', 'name=streets', 'network=links', 'network.nodes=s', 'where=id % 9 = 0');
         CREATE TABLE answers AS {ANSWERS}; SELECT lnn_rebuild(name) FROM lnn_info",
        scattered(2000)
    ));
}

#[test]
#[ignore = "needs what `write` left in LNN_EXCHANGE"]
fn read() {
    let db = Db::open(database());
    // A first query builds no cells, so these come from the cache.
    db.gives("SELECT cached, cells > 0, lnn_check(name) FROM lnn_info", "1|1|ok 1|1|ok 1|1|ok");
    db.gives(&format!("SELECT count(*) FROM ({ANSWERS} INTERSECT SELECT * FROM answers)"), "12000");
}
