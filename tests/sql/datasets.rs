//! Creating, describing and dropping datasets.

use crate::support::{Db, F, Folder};

#[track_caller]
fn resolves(columns: &str, options: &str, expected: &str) {
    let db = Db::with(&format!("CREATE TABLE t{columns}; SELECT lnn_create('t'{options})"));
    db.gives("SELECT json_remove(options, '$.index') FROM lnn_info", &expected.replace('\'', "\""));
}

#[test]
fn defaults_are_found_in_any_letter_case() {
    resolves("(X, P)", "", "{'id':'rowid','coords':['X'],'p':'P'}");
    resolves("(z, y, x, Prob, ID)", "", "{'id':'ID','coords':['x','y','z'],'p':'Prob'}");
    resolves(
        "(Latitude, LNG, probability, code PRIMARY KEY)",
        "",
        "{'id':'code','lonlat':['LNG','Latitude'],'p':'probability'}",
    );
    resolves("(x, p, rowid)", "", "{'id':'_rowid_','coords':['x'],'p':'p'}");
    resolves(
        "(id, hour, x, p, PRIMARY KEY(id, hour)) WITHOUT ROWID",
        ", 'partition=HOUR'",
        "{'id':'id','coords':['x'],'p':'p','partition':'hour'}",
    );
}

#[test]
fn options_override_defaults() {
    resolves("(x, y, z, p)", ", 'x=x', 'Y = y'", "{'id':'rowid','coords':['x','y'],'p':'p'}");
    resolves("(x, y, lon, lat, p)", ", 'lon=lon'", "{'id':'rowid','lonlat':['lon','lat'],'p':'p'}");
    resolves(
        "(a, b, c, d, id)",
        ", 'coords=d, C,b,a', 'p=0.5', 'id=rowid'",
        "{'id':'rowid','coords':['d','c','b','a'],'p':'0.5'}",
    );
}

#[test]
fn a_missing_or_ambiguous_default_lists_the_columns_and_the_option() {
    for (columns, parts) in [
        ("(east, north, p)", &["x=", "lon=", "east, north, p"][..]),
        ("(x, uptime)", &["p=", "x, uptime"]),
        ("(x, p, prob)", &["p or prob", "p="]),
        ("(lon, lng, lat, p)", &["lon or lng", "lon="]),
        ("(lon, p)", &["lat="]),
        ("(x, z, p)", &["y="]),
        ("(x, y, lon, lat, p)", &["x= or lon="]),
        ("(fid INTEGER PRIMARY KEY, id, x, p)", &["id=fid or id=id"]),
        ("(a, b, x, p, PRIMARY KEY(a, b)) WITHOUT ROWID", &["id="]),
    ] {
        Db::with(&format!("CREATE TABLE t{columns}")).refuses("SELECT lnn_create('t')", parts);
    }
}

#[test]
fn a_bad_request_is_explained_and_changes_nothing() {
    let db =
        Db::with("CREATE TABLE stations(x, y, p, uptime); CREATE VIEW v AS SELECT * FROM stations");
    for (arguments, parts) in [
        ("'station'", &["no table 'station'", "did you mean 'stations'"][..]),
        ("'v'", &["view"]),
        ("NULL", &["table's name"]),
        ("'stations', 'partiton=x'", &["did you mean 'partition'"]),
        ("'stations', 'p=uptiem'", &["did you mean 'uptime'"]),
        ("'stations', 'x=uptim'", &["did you mean 'uptime'"]),
        ("'stations', 'uptime'", &["key=value"]),
        ("'stations', 7", &["an option"]),
        ("'stations', 'p=1' || char(0) || '+ 9'", &["key=value"]),
        ("'stations', 'p='", &["needs a value"]),
        ("'stations', 'p=1', 'P=1'", &["twice"]),
        ("'stations', 'x=x', 'lat=y'", &["keep one"]),
        ("'stations', 'x=x', 'y=x'", &["two coordinates"]),
        ("'stations', 'index=rtree'", &["auto, lvd or pareto"]),
        ("'stations', 'coords=x,y,x,y,x,y,x,y,x,y,x,y,x,y,x,y,x'", &["1 to 16 dimensions"]),
    ] {
        db.refuses(&format!("SELECT lnn_create({arguments})"), parts);
        db.gives("SELECT count(*) FROM sqlite_master", "2");
        assert!(db.is_autocommit());
    }
}

#[test]
fn repeating_a_create_is_harmless_and_other_options_are_refused() {
    let db = Db::with(F);
    let state = "SELECT version, (SELECT schema_version FROM pragma_schema_version), total_changes() FROM lnn_info";
    let before = db.rows(state);
    db.gives("SELECT lnn_create('S', 'x=X', 'index=auto')", "3");
    db.gives(state, &before);
    db.refuses("SELECT lnn_create('s', 'p=0.5')", &["already exists", "lnn_drop('s')"]);
    db.refuses(
        "CREATE TABLE t(id PRIMARY KEY, x, p); SELECT lnn_create('t', 'name=s')",
        &["already exists"],
    );
    db.refuses("SELECT lnn_create('lnn_log_1', 'x=token', 'p=1')", &["own table"]);
}

#[test]
fn info_describes_each_dataset() {
    let folder = Folder::with(&format!(
        "{F} INSERT INTO s VALUES ('D', NULL, 1);
         CREATE TABLE g(lon, lat, p); SELECT lnn_create('g', 'name=Globe', 'index=pareto'), lnn_rebuild('s')"
    ));
    let db = folder.open();
    db.gives(
        "SELECT name, source, dimensions, metric, sites, skipped, tracked, cached, cells > 0, bytes > 0, cache_note, problem FROM lnn_info",
        "Globe|g|2|great-circle|0|0|1|1|0|0|NULL|NULL s|s|1|euclidean|3|1|1|1|1|1|NULL|NULL",
    );
    let version = "SELECT version FROM lnn_info WHERE name = 'S'";
    let before = db.rows(version);
    db.run("BEGIN; UPDATE s SET p = '' WHERE id = 'A'");
    assert_ne!(db.rows(version), before);
    db.gives("SELECT sites, skipped FROM lnn_info WHERE name = 's'", "2|2");
    db.gives(&format!("ROLLBACK; {version}"), &before);
    db.gives(
        "DROP TABLE g; SELECT name, sites, tracked, problem LIKE '%no table%' FROM lnn_info",
        "Globe|NULL|0|1 s|3|1|NULL",
    );
    Db::with(F).gives("SELECT cached, cache_note LIKE '%in memory%' FROM lnn_info", "0|1");
    Db::with("").gives("SELECT count(*) FROM lnn_info", "0");
}

#[test]
fn dropping_removes_all_but_the_table() {
    let folder = Folder::with(&format!("{F} SELECT lnn_create('s', 'name=t')"));
    let db = folder.open();
    db.gives("SELECT lnn('s', 0); SELECT lnn_drop('s')", "s");
    db.refuses("SELECT lnn('s', 0)", &["no dataset 's'"]);
    db.refuses("SELECT lnn_drop('s')", &["no dataset 's'"]);
    db.gives("DELETE FROM s WHERE id = 'B'; SELECT lnn('t', 0)", "C");
    assert!(folder.cache().exists());
    db.run("SELECT lnn_drop(name) FROM lnn_info");
    db.gives("SELECT count(*) FROM sqlite_master WHERE tbl_name = 's' AND type = 'trigger'", "0");
    db.gives("SELECT (SELECT count(*) FROM lnn_log_2), (SELECT count(*) FROM lnn_datasets), count(*) FROM s", "0|0|2");
    assert!(!folder.cache().exists());
    db.gives(
        "SELECT lnn_create('s', 'p=1 - p'); SELECT id, likeliness FROM lnn('s', 0) LIMIT 1",
        "A|0.6",
    );
}

#[test]
fn managing_leaves_the_connection_as_it_was() {
    let db = Db::with(
        "PRAGMA user_version = 7; CREATE TABLE s(x, p); INSERT INTO s(rowid, x, p) VALUES (41, 1, 1)",
    );
    for function in ["lnn_create", "lnn_rebuild", "lnn_check", "lnn_drop"] {
        db.gives(&format!("SELECT {function}('s'); SELECT last_insert_rowid(), user_version FROM pragma_user_version"), "41|7");
        assert!(db.is_autocommit());
    }
    db.gives("SELECT lnn_create('s'); INSERT INTO s VALUES (2, 1); SELECT last_insert_rowid(), changes()", "42|1");
}

#[test]
fn managing_joins_the_users_transaction() {
    let db = Db::with(
        "CREATE TABLE s(x, p); BEGIN; INSERT INTO s VALUES (1, 1); SELECT lnn_create('s')",
    );
    db.refuses("SELECT lnn_create('s', 'name=t', 'p=p * 2')", &["probability"]);
    db.gives("SELECT lnn('s', 0)", "1");
    db.refuses("ROLLBACK; SELECT lnn('s', 0)", &["no dataset"]);
    db.gives("SELECT lnn_create('s'); BEGIN; SELECT lnn_drop('s'); ROLLBACK; SELECT tracked FROM lnn_info", "1");
}

#[test]
fn a_busy_commit_leaves_no_transaction_open() {
    let folder = Folder::with("CREATE TABLE s(x, p)");
    let (db, reader) = (folder.open(), folder.plain());
    db.run("PRAGMA busy_timeout = 0");
    reader.run("BEGIN; SELECT * FROM s");
    db.refuses("SELECT lnn_create('s')", &["database is locked"]);
    assert!(db.is_autocommit());
    reader.run("COMMIT");
    db.gives("SELECT count(*) FROM sqlite_master", "1");
    db.gives("SELECT lnn_create('s')", "0");
}

#[test]
fn only_a_direct_select_may_manage() {
    let db = Db::with(&format!("{F} CREATE TABLE t(n)"));
    for function in ["lnn_create", "lnn_rebuild", "lnn_drop"] {
        db.refuses(&format!("CREATE VIEW {function}_view AS SELECT {function}('s'); SELECT * FROM {function}_view"), &["unsafe use"]);
    }
    db.refuses("INSERT INTO t SELECT lnn_drop('s')", &["plain SELECT"]);
    db.gives("SELECT lnn_check('s')", "ok");
}

#[test]
fn odd_names_stay_names() {
    for name in [
        "my sites", "it's", "a\"b", "../up", "café", "select", "a.b", "new", "site", "log", "x\ny",
        "--", "{schema}",
    ] {
        let (identifier, literal) = (name.replace('"', "\"\""), name.replace('\'', "''"));
        let folder = Folder::with(&format!(
            r#"CREATE TABLE "{identifier}"("{identifier} id" TEXT UNIQUE, "{identifier} x" UNIQUE, "{identifier}", "{identifier} part" DEFAULT 1);
               INSERT INTO "{identifier}" VALUES ('A', 1, 0.4, 1), ('B', 2, 0.5, 1), ('C', 3, 0.9, 1);
               SELECT lnn_create('{literal}', 'id={literal} id', 'x={literal} x', 'p={literal}', 'partition={literal} part')"#
        ));
        let db = folder.open();
        db.gives(&format!("SELECT lnn('{literal}', 1, 0)"), "A");
        db.gives(&format!(r#"REPLACE INTO "{identifier}" VALUES ('D', 2, 0, 1); SELECT lnn('{literal}', 1, 0), lnn_check('{literal}')"#), "C|ok");
        db.refuses(
            &format!(r#"UPDATE "{identifier}" SET "{identifier}" = 2"#),
            &[name, "probability"],
        );
        assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 2, "{name}");
    }
}

#[test]
fn same_named_tables_in_other_databases_have_their_own_answers() {
    let folder = Folder::with(F);
    let db = folder.open();
    db.gives("SELECT lnn('s', 0)", "A");
    db.run(&format!(
        "ATTACH '{}' AS \"a ux\";
         CREATE TABLE \"a ux\".s(id, x, p); INSERT INTO \"a ux\".s VALUES ('attached', 1, 1);
         CREATE TEMP TABLE s(id, x, p); INSERT INTO temp.s VALUES ('temporary', 1, 1);
         SELECT lnn_create('a ux.s'), lnn_create('a ux.s', 'name=only'), lnn_create('s')",
        folder.join("other.db").display()
    ));
    let all =
        "SELECT lnn('main.s', 0), lnn('a ux.s', 0), lnn('only', 0), lnn('temp.s', 0), lnn('s', 0)";
    db.gives(all, "A|attached|attached|temporary|temporary");
    db.gives("SELECT name FROM lnn_info", "temp.s s a ux.only a ux.s");
    db.run("UPDATE \"a ux\".s SET id = 'a'; UPDATE temp.s SET id = 't'; DELETE FROM main.s WHERE id = 'B'");
    db.gives(all, "C|a|a|t|t");
    db.gives("SELECT lnn_drop('s'); SELECT lnn('s', 0)", "C");
    db.refuses("DETACH \"a ux\"; SELECT lnn('only', 0)", &["no dataset"]);
    db.refuses("ATTACH ':memory:' AS \"a ux\"; SELECT lnn('a ux.s', 0)", &["no dataset"]);
    Db::open(folder.join("other.db")).gives("SELECT lnn('s', 0), lnn_check('s')", "a|ok");
}

#[test]
fn a_newer_format_is_refused_clearly() {
    let folder = Folder::with(&format!("{F} UPDATE lnn_schema SET level = 99"));
    for query in ["lnn('s', 0)", "lnn_create('s', 'name=t')", "lnn_drop('s')", "* FROM lnn_info"] {
        folder.open().refuses(&format!("SELECT {query}"), &["newer sqlite-lnn", "99", "upgrade"]);
    }
}

#[test]
fn many_small_partitions_are_each_their_own_set() {
    let folder = Folder::with(
        "CREATE TABLE s AS WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 29999)
         SELECT i % 3 AS id, i / 3 AS part, (i + i / 3) % 3 AS x, 0.9 AS p FROM n;
         CREATE UNIQUE INDEX identity ON s(part, id); SELECT lnn_create('s', 'partition=part')",
    );
    let (db, wrong) = (folder.open(), "SELECT count(*) FROM s WHERE lnn('s', part, x) IS NOT id");
    db.gives(wrong, "0");
    db.gives(
        &format!("INSERT INTO s SELECT 7, -part, 7, 1 FROM s WHERE id = 0 AND part < 999; {wrong}"),
        "0",
    );
    db.gives("DELETE FROM s WHERE part = 5; SELECT lnn('s', 5, 0), lnn_check('s')", "NULL|ok");
}

#[test]
fn text_in_utf_16_works() {
    let db = Db::with(&format!(
        "PRAGMA encoding = 'UTF-16le'; {F} UPDATE s SET id = 'é' WHERE id = 'A'"
    ));
    db.gives("PRAGMA encoding", "UTF-16le");
    db.gives("SELECT lnn('s', '0'), id, lnn_check('s') FROM lnn('s', '[0]') WHERE excluding = 'é' LIMIT 1", "é|B|ok");
}
