//! Small inputs whose answers can be worked out by hand, in each dimension and under each `index=`.

use crate::common::workloads::quadratic_instance;
use crate::support::{Db, F};

/// Runs each query, with `@` for the point 0, on sites `(id, x, p)` along a line in 1D, 2D and 3D.
#[track_caller]
fn on_a_line(sites: &str, cases: &[(&str, &str)]) {
    for (axes, point) in [("'x=x'", "0"), ("'y=y'", "0, 5"), ("'z=z'", "0, 5, 7")] {
        for index in ["auto", "lvd", "pareto"] {
            let db = Db::with(&format!(
                "CREATE TABLE s(id, x, p, y DEFAULT 5, z DEFAULT 7);
                 INSERT INTO s(id, x, p) {sites};
                 SELECT lnn_create('s', {axes}, 'index={index}')"
            ));
            cases
                .iter()
                .for_each(|(query, expected)| db.gives(&query.replace('@', point), expected));
        }
    }
}

const RANKING: &str = "SELECT id, likeliness FROM lnn('s', @)";
const BEST: &str = "SELECT lnn('s', @)";
const SITES_F: &str = "VALUES ('A', 1, 0.4), ('B', 2, 0.5), ('C', 3, 0.9)";

#[test]
fn the_papers_figure_2() {
    let sites = "VALUES (1, -2, 0.25), (2, 1, 1 / 3.0), (3, 3, 0.6)";
    on_a_line(sites, &[(RANKING, "2|0.3333333333 3|0.3 1|0.1666666667"), (BEST, "2")]);
    let db = Db::with(&format!(
        "CREATE TABLE s(id, x, p); INSERT INTO s {sites}; SELECT lnn_create('s')"
    ));
    db.gives(
        "SELECT id, lo, hi, geometry FROM lnn_cells('s')",
        "3|-inf|-0.5|NULL 2|-0.5|0.5|NULL 3|0.5|inf|NULL",
    );
}

#[test]
fn theorem_1_has_quadratically_many_cells() {
    for n in [4, 8, 16, 32] {
        let db = Db::with("");
        db.fill("s", 1, &quadratic_instance(n));
        db.gives(
            "SELECT lnn_create('s', 'x=c0'); SELECT count(*) FROM lnn_cells('s')",
            &(n * n + n).to_string(),
        );
    }
}

#[test]
fn every_scalar_on_three_sites() {
    on_a_line(
        SITES_F,
        &[
            (RANKING, "A|0.4 B|0.3 C|0.27"),
            ("SELECT lnn_likeliness('s', 'C', @), lnn_likeliness('s', 'D', @)", "0.27|NULL"),
            ("SELECT lnn_coverage('s', 2, @), lnn_coverage('s', 0.5, @)", "0.7|0.0"),
            ("SELECT lnn_reach('s', 0.9, @), lnn_reach('s', 0.99, @)", "3.0|NULL"),
            ("SELECT lnn_expected_distance('s', 10, @)", "2.11"),
            ("SELECT lnn_at_least('s', 2, 3, @), lnn_at_least('s', 0, 3, @)", "0.65|1.0"),
        ],
    );
}

#[test]
fn reach_allows_for_rounding_but_certainty_needs_a_certain_site() {
    on_a_line("VALUES (1, 1, 0.1), (2, 2, 0.2)", &[("SELECT lnn_reach('s', 0.28, @)", "2.0")]);
    let halves = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 54) SELECT i, i, 0.5 FROM n";
    on_a_line(halves, &[("SELECT lnn_reach('s', 1, @)", "NULL")]);
}

#[test]
fn parameters_change_the_sites_and_filters_only_hide_rows() {
    on_a_line(
        SITES_F,
        &[
            ("SELECT id, likeliness FROM lnn('s', @) WHERE excluding = 'B'", "C|0.54 A|0.4"),
            (r#"SELECT id, likeliness FROM lnn('s', @) WHERE among = '["A","C"]'"#, "C|0.54 A|0.4"),
            (r#"SELECT id FROM lnn('s', @) WHERE among = '["A","C"]' AND excluding = 'C'"#, "A"),
            ("SELECT id FROM lnn('s', @) WHERE among = '[]'", ""),
            ("SELECT id FROM lnn('s', @) WHERE excluding = NULL AND k = 1", "A"),
            ("SELECT id, likeliness, rank FROM lnn('s', @) WHERE id <> 'B'", "A|0.4|1 C|0.27|3"),
            ("SELECT id, likeliness FROM lnn('s', @) WHERE radius = 2", "A|0.4 B|0.3"),
            (
                "SELECT id, likeliness, rank FROM lnn_nearest('s', @) WHERE min_probability = 0.5 AND k = 1",
                "B|0.3|1",
            ),
        ],
    );
}

#[test]
fn a_condition_on_distance_leaves_ranks_as_they_are() {
    let sites = "VALUES (1, 1, 0.1), (2, 2, 0.05), (3, 3, 0.9), (4, 4, 0.9)";
    on_a_line(
        sites,
        &[
            ("SELECT id, rank FROM lnn('s', @) WHERE distance <= 2", "1|2 2|4"),
            ("SELECT id, rank FROM lnn('s', @) WHERE distance < 2", "1|2"),
            ("SELECT id, rank FROM lnn('s', @) WHERE distance <= 2 AND k = 2", "1|2"),
            ("SELECT id, rank FROM lnn('s', @) WHERE radius = 2 AND k = 2", "1|1 2|2"),
            ("SELECT id, rank FROM lnn('s', @) WHERE distance < -1", ""),
        ],
    );
}

#[test]
fn equally_far_sites_do_not_shadow_each_other() {
    on_a_line("VALUES (1, -1, 0.5), (2, 1, 0.9)", &[(RANKING, "2|0.9 1|0.5")]);
    on_a_line("VALUES (1, 1, 0.3), (2, -1, 0.3), (3, 2, 0.6)", &[(RANKING, "1|0.3 2|0.3 3|0.294")]);
    on_a_line("VALUES (1, 1, 0.3), (2, -1, 0.3), (3, 2, 0.7)", &[(RANKING, "3|0.343 1|0.3 2|0.3")]);
}

#[test]
fn a_tie_goes_to_the_closer_site_and_then_to_the_smaller_id() {
    on_a_line("VALUES (2, 1, 0.2), (1, 2, 0.25)", &[(BEST, "2")]);
    on_a_line("VALUES (2, 1, 0.5), (1, 2, 1)", &[(BEST, "2")]);
    on_a_line("VALUES (1, 1, 0.3), (2, 1, 0.1 + 0.2)", &[(BEST, "1")]);
    on_a_line(
        "VALUES ('a', 1, 0.5), ('B', 1, 0.5), (10, 1, 0.5), (9, 1, 0.5)",
        &[("SELECT id FROM lnn('s', @)", "9 10 B a")],
    );
}

#[test]
fn sites_that_cannot_be_nearest_are_listed_only_by_distance() {
    on_a_line(
        "VALUES (1, 1, 0), (2, 2, 1), (3, 3, 0.5)",
        &[
            (RANKING, "2|1.0"),
            ("SELECT id, likeliness FROM lnn_nearest('s', @)", "1|0.0 2|1.0 3|0.0"),
            ("SELECT id FROM lnn_pareto('s', @)", "2"),
        ],
    );
}

#[test]
fn no_site_gives_null_and_no_rows() {
    on_a_line(
        "SELECT 1, 1, 1 WHERE 0",
        &[(BEST, "NULL"), (RANKING, ""), ("SELECT lnn_coverage('s', 9, @)", "0.0")],
    );
    on_a_line("VALUES (1, 1, 0), (2, 2, 0)", &[(BEST, "NULL"), (RANKING, "")]);
    on_a_line("VALUES (1, 1, 1e-300)", &[(BEST, "1")]);
}

#[test]
fn tiny_probabilities_add_up() {
    let tiny = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10) SELECT i, i, 1e-18 FROM n";
    on_a_line(tiny, &[("SELECT lnn_coverage('s', 10, @)", "1e-17")]);
}

#[test]
fn answers_at_midpoints_of_decimals_do_not_depend_on_the_index() {
    let db = Db::with(
        "CREATE TABLE n AS WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 100) SELECT i FROM n;
         CREATE TABLE s AS SELECT i AS id, i / 10.0 AS x, 0.3 + i % 3 / 5.0 AS p FROM n WHERE i <= 50;
         SELECT lnn_create('s', 'name=lvd', 'index=lvd'), lnn_create('s', 'name=pareto', 'index=pareto')",
    );
    db.gives("SELECT count(*) FROM n WHERE lnn('lvd', i / 20.0) = lnn('pareto', i / 20.0)", "101");
}

#[test]
fn coincident_sites_need_no_deep_stack() {
    let work = || {
        let db = Db::with(
            "CREATE TABLE s AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
             SELECT 100001 - i AS id, 1 AS x, 2 AS y, 0.5 AS p FROM n; SELECT lnn_create('s')",
        );
        db.gives("SELECT id, likeliness FROM lnn('s', 0, 0) LIMIT 1", "1|0.5");
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn distances_on_the_sphere_cross_the_antimeridian_and_the_pole() {
    for (sites, point, expected) in [
        ("(-179.9, 0, 1), (179, 0, 1)", "179.9, 0", "1|1.0|22239.016"),
        ("(180, 89.9, 1), (0, 89.5, 1)", "0, 89.9", "1|1.0|22239.016"),
        ("(13.4, 52.52, 1)", "2.35, 48.85", "1|1.0|877677.74"),
        ("(10, 50.0000001, 1)", "10, 50", "1|1.0|0.011"),
        ("(180, 10, 0.5), (-180, 10, 0.5)", "170, 0", "1|0.5|1568522.723 2|0.5|1568522.723"),
    ] {
        let db = Db::with(&format!(
            "CREATE TABLE s(lon, lat, p); INSERT INTO s VALUES {sites}; SELECT lnn_create('s')"
        ));
        db.gives(
            &format!("SELECT id, likeliness, round(distance, 3) FROM lnn('s', {point})"),
            expected,
        );
    }
}

#[test]
fn the_version_is_the_packages() {
    Db::with(F).gives("SELECT lnn_version()", env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_batch_gives_each_scalar_functions_number_and_names_a_bad_point() {
    let db = Db::with(
        "CREATE TABLE s(x, p); INSERT INTO s VALUES (1, 0.4), (2, 0.5), (3, 0.9); SELECT lnn_create('s')",
    );
    let points = |xs: &[f64]| Vec::from_iter(xs.iter().flat_map(|x| x.to_le_bytes()));
    for (query, parameters) in [
        ("coverage", "2"),
        ("at_least", "2, 3"),
        ("reach", "0.9"),
        ("reach", "1"),
        ("expected_distance", "9"),
    ] {
        let select = format!(
            "SELECT lnn_batch('s', '{query}', {parameters}, ?), lnn_{query}('s', {parameters}, 0.5)"
        );
        let (blob, number): (Vec<u8>, Option<f64>) =
            db.query_row(&select, [points(&[f64::NAN, 0.5])], |row| row.try_into()).unwrap();
        assert_eq!(blob, points(&[f64::NAN, number.unwrap_or(f64::NAN)]), "{query}");
    }
    db.gives("SELECT hex(substr(lnn_batch('s', 'lnn', 3, 2, zeroblob(8)), 73, 3))", "010100");
    db.gives("SELECT lnn_batch('s', 'coverage', NULL, zeroblob(8))", "NULL");
    db.refuses("SELECT lnn_batch('s', 'cover', 1, zeroblob(8))", &["'coverage'", "found 'cover'"]);
    db.refuses("SELECT lnn_batch('s', 'at_least', 1)", &["usage"]);
    db.refuses(
        "SELECT lnn_batch('s', 1, x'0000000000000000000000000000f07f')",
        &["point 2", "inf"],
    );
}
