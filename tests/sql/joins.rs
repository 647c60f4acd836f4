//! The table-valued functions in every place that SQL can put them.

use crate::support::{Db, F, scattered};

fn with_points() -> Db {
    Db::with(&format!(
        "{} SELECT lnn_create('s');
         CREATE TABLE points(n INTEGER PRIMARY KEY, x REAL, y REAL, wanted INTEGER);
         INSERT INTO points VALUES (1, 0.1, 0.2, 2), (2, NULL, 0.5, 2), (3, 0.9, 0.4, 0), (4, 0.5, 0.5, 3);",
        scattered(300)
    ))
}

/// `n|id` for each point's first `k` rows, from one statement for each point.
fn one_at_a_time(db: &Db, function: &str, k: &str, keeps_empty: bool) -> String {
    let points = db.rows(&format!("SELECT n, x, y, {k} FROM points"));
    let rows = points.split(' ').map(|point| {
        let [n, x, y, k] = point.split('|').collect::<Vec<_>>()[..] else { panic!("{point}") };
        let rows = db.rows(&format!("SELECT {n}, id FROM {function}('s', {x}, {y}) LIMIT {k}"));
        if rows.is_empty() && keeps_empty { format!("{n}|NULL") } else { rows }
    });
    rows.filter(|rows| !rows.is_empty()).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_kind_of_join_gives_the_rows_of_one_query_at_a_time() {
    let db = with_points();
    for function in ["lnn", "lnn_nearest", "lnn_pareto"] {
        for k in ["2", "wanted"] {
            let (inner, outer) =
                (one_at_a_time(&db, function, k, false), one_at_a_time(&db, function, k, true));
            let r = format!("{function}('s', x, y) r");
            db.run(&format!("DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT n, id, rank FROM points, {r} WHERE k = {k}"));
            for from in [
                format!("points, {r} WHERE k = {k}"),
                format!("{r}, points WHERE r.k = {k}"),
                format!("points JOIN {r} ON {k} = r.k"),
                format!("points CROSS JOIN {r} WHERE r.k IS {k}"),
                format!("points, {r} WHERE rank <= {k}"),
                format!(
                    "(WITH c AS (SELECT * FROM points) SELECT n, id, rank FROM c, {r} WHERE k = {k})"
                ),
                format!(
                    "(WITH c AS MATERIALIZED (SELECT n, id, rank FROM points, {r} WHERE k = {k}) SELECT * FROM c)"
                ),
                "v".to_owned(),
            ] {
                db.gives(&format!("SELECT n, id FROM {from} ORDER BY n, rank"), &inner);
            }
            db.gives(
                &format!("SELECT n, id FROM points LEFT JOIN {r} ON r.k = {k} ORDER BY n, rank"),
                &outer,
            );
            let first_three = inner.split(' ').take(3).collect::<Vec<_>>().join(" ");
            db.gives(&format!("SELECT n, id FROM points, {r} WHERE k = {k} LIMIT 3"), &first_three);
        }
        let best = one_at_a_time(&db, function, "1", true);
        db.gives(&format!("SELECT n, (SELECT id FROM {function}('s', x, y)) FROM points"), &best);
    }
    db.gives("SELECT n, lnn('s', x, y) FROM points", &one_at_a_time(&db, "lnn", "1", true));
}

#[test]
fn a_join_back_to_the_table_and_a_join_of_two_searches() {
    let db = Db::with(F);
    db.gives(
        "SELECT s.p, n.rank FROM s JOIN lnn('s', 0) n ON s.id = n.id WHERE n.k = 2 ORDER BY n.rank",
        "0.4|1 0.5|2",
    );
    db.gives(
        "SELECT s.id, n.id FROM s LEFT JOIN lnn('s', s.x) n ON n.k = 1 AND n.excluding = s.id",
        "A|B B|C C|B",
    );
    db.gives(
        "SELECT n.id FROM s, lnn('s', s.x) n WHERE n.k = 1 AND n.excluding = s.id AND s.id = 'B'",
        "C",
    );
    db.gives("SELECT a.id, b.id FROM lnn('s', 0) a, lnn('s', 0) b WHERE a.k = 2 AND b.k = 1 AND b.excluding = a.id", "A|B B|C");
    db.gives("SELECT id FROM s WHERE id IN (SELECT id FROM lnn('s', 9) WHERE k = 2)", "B C");
}

#[test]
fn a_parameter_that_is_not_handed_over_is_an_error_with_the_remedy() {
    let db = Db::with(F);
    for (condition, parameter) in [
        ("k <= 3", "k"),
        ("k <> 1", "k"),
        ("k + 0 = 1", "k"),
        ("k IN (1, 2)", "k"),
        ("k = 1 OR rank = 3", "k"),
        ("radius < 2", "radius"),
        ("excluding IN ('A', 'B')", "excluding"),
        ("among LIKE '%'", "among"),
    ] {
        db.refuses(
            &format!("SELECT id FROM lnn('s', 0) WHERE {condition}"),
            &[&format!("`{parameter} = value`")],
        );
    }
    match db.try_rows("SELECT s.id, n.id FROM s LEFT JOIN lnn('s', s.x) n WHERE n.k = 1") {
        Ok(rows) => assert_eq!(rows, "A|A B|B C|C"),
        Err(error) => assert!(error.to_string().contains("ON clause"), "{error}"),
    }
}

#[test]
fn a_right_join_gives_rows_or_a_remedy_that_works() {
    let db = Db::with(&format!("{F} CREATE TABLE q(name); INSERT INTO q VALUES ('B'), ('C')"));
    for (join, expected) in [("RIGHT", "NULL|A B|B"), ("FULL", "C|NULL NULL|A B|B")] {
        let query = |rest| format!("SELECT name, id FROM q {join} JOIN {rest} ORDER BY id");
        db.gives(&query("(SELECT * FROM lnn('s', 0) WHERE k = 2) ON name = id"), expected);
        for rest in ["lnn('s', 0) ON name = id AND k = 2", "lnn('s', 0) ON name = id WHERE k = 2"] {
            db.refuses(&query(rest), &["RIGHT or FULL JOIN within a subquery"]);
        }
    }
    // An older SQLite keeps even the arguments back.
    match db.try_rows("SELECT name, id FROM q RIGHT JOIN lnn('s', 0) ON name = id ORDER BY id") {
        Ok(rows) => assert_eq!(rows, "NULL|A B|B C|C"),
        Err(error) => assert!(error.to_string().contains("within a subquery"), "{error}"),
    }
}

#[test]
fn a_parameter_that_is_handed_over_reads_back() {
    let db = Db::with(F);
    db.gives("SELECT id, k, radius, excluding FROM lnn('s', 0) WHERE k = 1 AND k <= 3 AND radius = 5 AND excluding = 'B'", "C|1|5.0|B");
    db.gives("SELECT id FROM lnn('s', 0) WHERE k = 1 AND k = 2", "");
}

#[test]
fn conditions_on_results_are_ordinary_filters() {
    let db = with_points();
    for function in ["lnn", "lnn_nearest", "lnn_pareto"] {
        db.run(&format!("DROP TABLE IF EXISTS every; CREATE TABLE every AS SELECT * FROM {function}('s', 0.3, 0.6)"));
        let third = |column: &str| format!("(SELECT {column} FROM every WHERE rank = 3)");
        let mut conditions: Vec<String> = [
            "rank IN (1, 3)",
            "rank = 1 OR rank = 3",
            "rank < 2.5",
            "rank <= '2'",
            "rank < 'x'",
            "rank BETWEEN 2 AND 3",
            "likeliness > 1e-3 AND distance < 0.1",
            "distance < NULL",
            "likeliness > -1",
        ]
        .map(Into::into)
        .into();
        for column in ["likeliness", "distance", "rank"] {
            conditions.extend(
                ["<", "<=", "=", ">=", ">"]
                    .map(|operator| format!("{column} {operator} {}", third(column))),
            );
        }
        for condition in conditions {
            let expected = db.rows(&format!("SELECT * FROM every WHERE {condition} ORDER BY rank"));
            db.gives(
                &format!("SELECT * FROM {function}('s', 0.3, 0.6) WHERE {condition} ORDER BY rank"),
                &expected,
            );
        }
        for order in ["rank DESC", "distance", "distance DESC", "likeliness DESC", "likeliness"] {
            let expected = db.rows(&format!("SELECT id FROM every ORDER BY {order} LIMIT 5"));
            db.gives(
                &format!("SELECT id FROM {function}('s', 0.3, 0.6) ORDER BY {order} LIMIT 5"),
                &expected,
            );
        }
    }
}

#[test]
fn limits_and_bounds_end_the_search_early() {
    let db = Db::with(&format!("{} SELECT lnn_create('s', 'p=p / 1000')", scattered(5000)));
    let steps = |query: &str| db.steps(|| db.run(&format!("SELECT id FROM {query}")));
    assert!(steps("lnn('s', 0.5, 0.5)") > 5000);
    for query in [
        "lnn('s', 0.5, 0.5) LIMIT 3",
        "lnn('s', 0.5, 0.5) ORDER BY likeliness DESC LIMIT 3",
        "lnn('s', 0.5, 0.5) WHERE rank <= 3",
        "lnn('s', 0.5, 0.5) WHERE likeliness > 0.00095",
        "lnn_nearest('s', 0.5, 0.5) WHERE distance < 0.02",
        "lnn_nearest('s', 0.5, 0.5) ORDER BY distance LIMIT 3",
        "lnn_nearest('s', 0.5, 0.5) ORDER BY distance, id LIMIT 3",
        "lnn('s', 0.5, 0.5) ORDER BY rank, id LIMIT 3",
    ] {
        assert!(steps(query) < 500, "{query}");
    }
    db.run("SELECT lnn_create('s', 'name=even', 'p=0.001')");
    assert!(steps("lnn('even', 0.5, 0.5) WHERE distance < 0.02") < 500);
}

#[test]
fn the_name_and_among_may_differ_from_row_to_row() {
    let db = Db::with(&format!("{F} SELECT lnn_create('s', 'name=t', 'where=x > 1.5')"));
    let names = "(SELECT 's' AS name UNION ALL SELECT 't' UNION ALL SELECT 's')";
    db.gives(
        &format!("SELECT lnn(name, 0), id FROM {names}, lnn(name, 0) WHERE k = 1"),
        "A|A B|B A|A",
    );
    db.gives(
        &format!(r#"SELECT id FROM {names}, lnn(name, 0) WHERE k = 1 AND among = '["A", "B"]'"#),
        "A B A",
    );
    db.gives("SELECT n.id FROM s, lnn('s', 0) n WHERE among = json_array(s.id)", "A B C");
}

#[test]
fn a_statement_keeps_the_sites_that_it_first_saw() {
    // Each row's new value is its likeliness among the old ones, though earlier rows have changed by then.
    for likeliness in [
        "lnn_likeliness('s', id, 0)",
        "lnn_likeliness(substr('s' || id, 1, 1), id, 0)",
        "CASE id WHEN 'A' THEN lnn_likeliness('s', id, 0) ELSE lnn_likeliness('s', id, 0.0) END",
        "(SELECT likeliness FROM lnn('s', 0 * s.x) n WHERE n.id = s.id)",
    ] {
        let sites = "CREATE TABLE s(id, x, p); INSERT INTO s VALUES ('B', 2, 0.5), ('A', 1, 0.4), ('C', 3, 0.9)";
        let db =
            Db::with(&format!("{sites}; SELECT lnn_create('s'); UPDATE s SET p = {likeliness}"));
        db.gives("SELECT id, probability FROM lnn_nearest('s', 0)", "A|0.4 B|0.3 C|0.27");
    }
}

#[test]
fn a_prepared_statement_sees_each_change_and_an_open_one_none() {
    let db = Db::with(F);
    for sql in [
        "SELECT lnn('s', 0 * x) FROM s WHERE id <> 'B'",
        "SELECT (SELECT id FROM lnn('s', 0 * x)) FROM s WHERE id <> 'B'",
    ] {
        let mut statement = db.prepare(sql).unwrap();
        let mut rows =
            statement.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap);
        assert_eq!(rows.next().unwrap(), "A");
        db.run("UPDATE s SET p = 0 WHERE id = 'B'");
        db.gives("SELECT id FROM lnn('s', 0) LIMIT 1", "C");
        assert_eq!(rows.next().unwrap(), "A");
        drop(rows);
        assert_eq!(statement.query_row([], |row| row.get::<_, String>(0)).unwrap(), "C");
        db.run("UPDATE s SET p = 0.5 WHERE id = 'B'");
    }
}

#[test]
fn distances_that_round_alike_are_ordered_by_id_when_asked() {
    // The first two squared distances are neighbouring doubles, with one root.
    let sites = "CREATE TABLE s(id, x, y, p); SELECT lnn_create('s');
        INSERT INTO s VALUES ('ā', 1, 0, 0.5), ('b', 1, 1.5e-8, 0.6), ('d', 2, 0, 0.7), ('c', 0, 2, 0.8), (1, 3, 0, 0.9);";
    for (encoding, first) in [("UTF-8", "b|2 ā|1"), ("UTF-16le", "ā|1 b|2")] {
        let db = Db::with(&format!("PRAGMA encoding = '{encoding}'; {sites}"));
        for function in ["lnn_nearest", "lnn_pareto"] {
            let select = |columns, order| {
                format!("SELECT {columns} FROM {function}('s', 0, 0) ORDER BY {order}")
            };
            db.gives(&select("id, rank", "distance, id"), &format!("{first} c|3 d|4 1|5"));
            db.gives(&select("*", "distance, id"), &db.rows(&select("*", "+distance, id")));
        }
    }
}
