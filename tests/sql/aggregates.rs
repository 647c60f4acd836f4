//! `lnn_any`, `lnn_likeliest` and `lnn_mean_distance`.

use crate::support::{Db, F, scattered};

#[test]
fn rows_in_any_order_give_a_datasets_answers() {
    let db = Db::with(&format!(
        "{} UPDATE s SET x = round(x * 20), p = round(p, 1) / 4; SELECT lnn_create('s', 'x=x')",
        scattered(200)
    ));
    for (at, order) in [(0.0, "id"), (7.5, "y"), (10.0, "p DESC")] {
        let own = db.rows(&format!(
            "SELECT lnn('s', {at}), lnn_coverage('s', 1, {at}), lnn_expected_distance('s', 2, {at})"
        ));
        let rows = format!("(SELECT id, p, abs(x - {at}) AS d FROM s ORDER BY {order})");
        db.gives(&format!("SELECT lnn_likeliest(id, p, d), lnn_any(p) FILTER (WHERE d <= 1), lnn_mean_distance(p, d, 2) FROM {rows}"), &own);
    }
}

#[test]
fn missing_rows_are_no_sites() {
    let db = Db::with(F);
    let all = "SELECT lnn_any(p), lnn_likeliest(id, p, x), lnn_mean_distance(p, x, 10) FROM s";
    db.gives(&format!("{all} WHERE 0"), "0.0|NULL|NULL");
    db.gives(&format!("UPDATE s SET p = 'NA' WHERE id = 'B'; {all}"), "0.94|C|2.62");
    db.gives(&format!("UPDATE s SET x = NULL; {all}"), "0.94|NULL|10.0");
    db.gives("SELECT lnn_any(1e-300), lnn_mean_distance(p, x, NULL) FROM s", "3e-300|NULL");
}

#[test]
fn a_window_slides_past_certain_sites() {
    let db = Db::with(
        "CREATE TABLE t(p); INSERT INTO t VALUES (0.5), (1), (NULL), (0.2), (0.5), (0), (0)",
    );
    db.gives(
        "SELECT lnn_any(p) OVER (ORDER BY rowid ROWS 1 PRECEDING) FROM t",
        "0.5 1.0 1.0 0.2 0.6 0.5 0.0",
    );
    db.gives("SELECT lnn_any(p) OVER (ORDER BY rowid DESC ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING) FROM t", "0.0 0.0 0.0 0.5 0.6 0.6 1.0");
}

#[test]
fn bad_values_are_named() {
    let db = Db::with(F);
    for (call, part) in [
        ("lnn_any(p * 100)", "lnn_any: expected a probability"),
        ("lnn_any(id)", "found 'A'"),
        ("lnn_any('a' || char(0) || 'b')", "lnn_any: expected"),
        ("lnn_likeliest(x / 2, p, x)", "an integer or text, found 0.5"),
        ("lnn_likeliest(id, p, -x)", "distance to be 0 or more"),
        ("lnn_mean_distance(p, x, x)", "the same in every row"),
        ("lnn_mean_distance(p, x, -1)", "cap to be 0 or more"),
    ] {
        db.refuses(&format!("SELECT {call} FROM s"), &[part]);
    }
}
