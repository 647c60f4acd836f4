//! `lnn query --points`.

use std::fmt::Write;

use serde_json::json;

use crate::oracle::{Oracle, close};
use crate::shell::{EXAMPLE, LINE, Shell, column, example_sites, json, records};

#[test]
fn a_long_stream_keeps_its_order_and_has_the_oracles_answers() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = String::from("id,latitude,longitude\n");
    let is_gap = |number: usize| number.is_multiple_of(1009) || (30_000..70_000).contains(&number);
    for number in 0..100_000 {
        let lat =
            if is_gap(number) { String::new() } else { (52.35 + 0.04 * rng.f64()).to_string() };
        writeln!(text, "{number:07},{lat},{}", 4.86 + 0.08 * rng.f64()).unwrap();
    }
    let ran = Shell::new().pipe(text.as_bytes(), &format!("query `{EXAMPLE}` --points - -k 5"));
    assert_eq!(ran.err, "lnn: standard input: skipped 40,060 rows with no position\n");

    let (oracle, mut reader) =
        (Oracle::on_sphere(example_sites()), csv::Reader::from_reader(ran.out.as_bytes()));
    let header = "id,latitude,longitude,rank,site_id,likeliness,distance,name,lon,lat,p";
    assert_eq!(ran.out.lines().next(), Some(header));
    let mut rows = reader.records().map(Result::unwrap);
    for number in 0..100_000 {
        let own: Vec<_> = rows.by_ref().take(if is_gap(number) { 1 } else { 5 }).collect();
        assert!(
            own.iter()
                .all(|row| row[0] == format!("{number:07}") && row[3].is_empty() == is_gap(number))
        );
        if !is_gap(number) && number.is_multiple_of(37) {
            let point = [2, 1].map(|column| own[0][column].parse().unwrap());
            for (row, expected) in own.iter().zip(oracle.ranking(&point, 5)) {
                assert_eq!([&row[4], &row[10]], [expected.id.to_string(), expected.p.to_string()]);
                assert!(close(row[5].parse().unwrap(), expected.likeliness));
            }
        }
    }
    assert!(rows.next().is_none());
}

#[test]
fn a_point_with_no_answer_keeps_its_row() {
    let shell = Shell::with("line.csv", LINE);
    shell.write("points.csv", "x,note\n0.50,=1+1\n100,far\n");
    let out = shell.ok("query line.csv --points points.csv --radius 1");
    assert_eq!(
        out,
        "x,note,rank,id,likeliness,distance,site_x,p\n0.50,'=1+1,1,A,0.4,0.5,1,0.4\n100,far,,,,,,\n"
    );
}

#[test]
fn json_has_numbers_where_they_lose_nothing() {
    let shell = Shell::with("line.csv", LINE);
    shell.write("points.csv", "Homes\n\nx;people;share;zip\n0,5;3;1,5;01067\n");
    let expected = json!([{
        "x": 0.5, "people": 3, "share": 1.5, "zip": "01067",
        "rank": 1, "id": "A", "likeliness": 0.4, "distance": 0.5, "site_x": 1, "p": 0.4,
    }]);
    assert_eq!(json(&shell.ok("query line.csv --points points.csv --format json")), expected);
}

#[test]
fn coordinates_are_named_as_the_sites_are_or_as_usual_or_by_a_flag() {
    let shell = Shell::with("s.csv", "km,p\n1,0.5\n");
    for (header, flags) in [("KM,x", ""), ("x,y", ""), ("at,km", "--points-coords at")] {
        shell.write("points.csv", format!("{header}\n3,9\n"));
        assert_eq!(
            column(
                &shell.ok(&format!("query s.csv --x km --points points.csv {flags}")),
                "distance"
            ),
            ["2.0"]
        );
    }
}

#[test]
fn coordinates_that_are_missing_or_ambiguous_are_not_guessed() {
    for header in ["x,y,z", "lng,longitude,lat", "lon,a,b"] {
        let shell = Shell::with("points.csv", format!("{header}\n1,2,3\n"));
        shell.ends(1, &format!("query `{EXAMPLE}` --points points.csv"), &["--points-coords"]);
    }
}

#[test]
fn a_bad_point_is_named_by_line_and_value() {
    let shell = Shell::with("points.csv", "lon,lat\n1,2\n3,north\n");
    let command = format!("query `{EXAMPLE}` --points points.csv");
    shell.ends(1, &command, &["points.csv: line 3, column lat", "north"]);
    shell.write("points.csv", "lon,lat\n1,2\n3,120\n");
    shell.ends(1, &command, &["points.csv: line 3", "latitude", "120"]);
}

#[test]
fn the_points_may_be_the_sites_own_table_or_none() {
    let shell = Shell::with("line.csv", LINE);
    shell.ok("import a.db line.csv");
    assert_eq!(column(&shell.ok("query a.db --points a.db"), "site_id"), ["A", "B", "C"]);
    shell.write("none.csv", "x\n");
    assert!(records(&shell.ok("query a.db --points none.csv")).is_empty());
}

#[test]
fn each_point_is_answered_from_its_own_partition() {
    let shell = Shell::with(
        "peaks.tsv",
        "id\tchr\tpos\tp\n1\tchr1\t100\t0.9\n2\tchr1\t500\t0.9\n1\tchr2\t210\t0.9\n",
    );
    shell.write("snps.tsv", "chr\tpos\nchr2\t200\nchr1\t200\nchrUn\t5\n\t450\nchr2\t\nchr1\t400\n");
    let command = "query peaks.tsv --x pos --partition chr --points snps.tsv";
    let out = shell.ends(0, command, &["no answer for 2 rows whose chr has no sites"]);
    assert_eq!(column(&out, "site_pos"), ["210", "100", "", "", "", "500"]);
    let out =
        shell.ends(0, &format!("{command} --in chr1"), &["2 rows whose chr is not that of --in"]);
    assert_eq!(column(&out, "site_pos"), ["", "100", "", "500", "", "500"]);

    shell.write("snps.tsv", "pos\n200\n");
    shell.ends(2, command, &["chr", "--in"]);
    assert_eq!(column(&shell.ok(&format!("{command} --in chr2")), "site_pos"), ["210"]);
}

#[test]
fn a_points_partition_matches_as_the_sites_column_compares() {
    for (declared, stored, typed) in [
        ("", "8", "8"),
        ("", "'8'", "8"),
        ("INTEGER", "8", "08"),
        ("TEXT COLLATE NOCASE", "'Ab'", "aB"),
    ] {
        let shell = Shell::with("points.csv", format!("x,part\n0,{typed}\n"));
        let sql = format!(
            "CREATE TABLE s(x, p, part {declared}); INSERT INTO s VALUES (1, 1, 0), (2, 1, {stored})"
        );
        shell.database("a.db").execute_batch(&sql).unwrap();
        shell.ok("create a.db s --partition part");
        assert_eq!(column(&shell.ok("query a.db --points points.csv"), "site_x"), ["2"], "{sql}");
        assert_eq!(
            json(&shell.ok("query a.db --points points.csv --format json"))[0]["site_x"],
            2,
            "{sql}"
        );
    }
}
