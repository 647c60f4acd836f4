//! `lnn query --at`.

use crate::oracle::{Oracle, close};
use crate::shell::{EXAMPLE, LINE, Shell, column, example_sites, records};

#[test]
fn the_example_is_ranked_as_the_oracle_ranks_it() {
    let rows = records(&Shell::new().ok(&format!("query `{EXAMPLE}` --at 4.91,52.37 -k 20")));
    let expected = Oracle::on_sphere(example_sites()).ranking(&[4.91, 52.37], 20);
    assert_eq!((rows.len(), rows[0]["name"].as_str()), (20, "Bridge Park"));
    for (row, expected) in rows.iter().zip(expected) {
        assert_eq!(row["id"], expected.id.to_string());
        assert!(close(row["likeliness"].parse().unwrap(), expected.likeliness));
        assert!(close(row["distance"].parse().unwrap(), expected.distance));
    }
}

#[test]
fn k_and_radius_bound_the_rows() {
    let shell = Shell::with("line.csv", LINE);
    let ids = |flags: &str| column(&shell.ok(&format!("query line.csv --at -1 {flags}")), "id");
    assert_eq!(ids(""), ["A"]);
    assert_eq!(ids("-k 9223372036854775807"), ["A", "B", "C"]);
    assert_eq!(ids("-k 9 --radius 3"), ["A", "B"]);
    assert!(ids("--radius 1").is_empty());
}

#[test]
fn swapped_coordinates_get_a_warning_and_a_far_point_none() {
    let shell = Shell::new();
    shell.ends(
        0,
        &format!("query `{EXAMPLE}` --at 52.37,4.91"),
        &["4.91,52.37", "longitude comes first"],
    );
    shell.ok(&format!("query `{EXAMPLE}` --at -73.99,40.73"));
    shell.ends(
        2,
        &format!("query `{EXAMPLE}` --at 35.7,139.7"),
        &["latitude", "longitude comes first"],
    );
}

#[test]
fn a_partition_has_its_own_sites_and_their_columns() {
    let shell = Shell::new();
    let sql = "CREATE TABLE s(id, x, p, hour, note);
               INSERT INTO s VALUES (1, 1, 0.5, 8, 'early'), (1, 2, 0.5, 9, 'late'), (1, 3, NULL, 9, 'no site')";
    shell.database("a.db").execute_batch(sql).unwrap();
    shell.ends(0, "create a.db s --partition hour", &[]);
    assert_eq!(column(&shell.ok("query a.db --in 8 --at 0"), "note"), ["early"]);
    assert_eq!(column(&shell.ok("query a.db --in 9 --at 0"), "note"), ["late"]);
    assert!(
        records(&shell.ends(0, "query a.db --in 10 --at 0", &["no row has the hour"])).is_empty()
    );
    shell.ends(2, "query a.db --at 0", &["hour", "--in"]);
}

#[test]
fn wrong_usage_has_status_2() {
    let shell = Shell::with("line.csv", LINE);
    for flags in [
        "",
        "--at 0 --points line.csv",
        "--at north",
        "--at 0 -k -1",
        "--at 0 --radius -1",
        "--at 0 --in x",
        "--at 0,0",
    ] {
        shell.ends(2, &format!("query line.csv {flags}"), &[]);
    }
    shell.ends(2, "query - --points -", &["standard input"]);
    shell.ok("import a.db line.csv");
    shell.ok("import a.db line.csv --table other");
    shell.ends(2, "query a.db --at 0", &["--name", "line, other"]);
}
