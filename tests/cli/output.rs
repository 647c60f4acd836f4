//! Tables, CSV and JSON.

use std::io::Read;

use serde_json::json;

use crate::shell::{EXAMPLE, LINE, Shell, column, json};

fn select(what: &str, format: &str) -> String {
    Shell::with("line.csv", LINE).ok(&format!("sql line.csv --format {format} `SELECT {what}`"))
}

#[test]
fn a_table_is_aligned_and_has_units() {
    let out = Shell::new().ok(&format!("query `{EXAMPLE}` --at 4.91,52.37 -k 3 --format table"));
    let expected = "  rank   id   likeliness   distance   name             lon       lat      p
 ------ ---- ------------ ---------- ------------- -------- --------- ------
     1   73       0.3313    344.8 m   Bridge Park   4.9118   52.3729   0.51
     2   55       0.2403    325.1 m   Mill Row      4.9055    52.371   0.27
     3   29       0.1100     86.0 m   Garden Gate   4.9108   52.3694   0.11
";
    assert_eq!(out, expected);
}

#[test]
fn a_table_spells_out_control_characters() {
    let out = select("char(27) || '[31m' || char(10, 9) a", "table");
    assert_eq!(out.lines().last().map(str::trim), Some(r"\u{1b}[31m\n\t"));
}

#[test]
fn numbers_read_back_exactly() {
    let what = "0.1 + 0.2 a, 1e-300 / 3 b, 9007199254740993 c, NULL d, x'00ff' e";
    let expected = json!([{"a": 0.1 + 0.2, "b": 1e-300 / 3.0, "c": 9007199254740993_i64, "d": null, "e": "00ff"}]);
    assert_eq!(json(&select(what, "json")), expected);
    let csv = select(what, "csv");
    assert_eq!(column(&csv, "a")[0].parse(), Ok(0.1 + 0.2));
    assert_eq!(column(&csv, "b")[0].parse(), Ok(1e-300 / 3.0));
    assert_eq!(column(&csv, "c"), ["9007199254740993"]);
}

#[test]
fn json_that_sqlite_made_is_nested_and_other_text_is_not() {
    let what =
        "json_object('a', json_array(1, NULL)) j, '{}' t; SELECT json_group_array(id) j FROM line";
    let results: Vec<serde_json::Value> = serde_json::Deserializer::from_str(&select(what, "json"))
        .into_iter()
        .map(Result::unwrap)
        .collect();
    assert_eq!(
        results,
        [json!([{"j": {"a": [1, null]}, "t": "{}"}]), json!([{"j": ["A", "B", "C"]}])]
    );
    assert_eq!(column(&select("json_array(1, 2) j", "csv"), "j"), ["[1,2]"]);
}

#[test]
fn csv_holds_no_formula_and_json_holds_the_exact_text() {
    let what = r#"'=SUM(A1,"b")' "=h", '@x' a, '-2+3' b, '+cmd' c, '-7.5' d, '-' e"#;
    assert_eq!(
        select(what, "csv"),
        "'=h,a,b,c,d,e\n\"'=SUM(A1,\"\"b\"\")\",'@x,'-2+3,'+cmd,-7.5,-\n"
    );
    assert_eq!(json(&select(what, "json"))[0]["=h"], r#"=SUM(A1,"b")"#);
}

#[test]
fn empty_results_and_empty_rows_stay_well_formed() {
    assert_eq!(json(&select("1 a WHERE 0", "json")), json!([]));
    assert_eq!(select("1 a WHERE 0", "csv"), "a\n");
    assert_eq!(column(&select("NULL a", "csv"), "a"), [""]);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let shell = Shell::with("points.csv", format!("lon,lat\n{}", "4.9,52.37\n".repeat(200_000)));
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    for line in
        [format!("query `{EXAMPLE}` --points points.csv"), format!("sql `{EXAMPLE}` `{endless}`")]
    {
        let mut child = shell.lnn(&line).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]), "{line}");
    }
}

#[test]
#[ignore = "needs util-linux's script for a terminal"]
fn a_terminal_gets_progress_and_a_table() {
    let rows = (0..100_000).map(|x| format!("{x},0.5\n")).collect::<String>();
    let shell = Shell::with("s.csv", format!("x,p\n{rows}"));
    assert_eq!(shell.ok("import a.db s.csv"), "s: 100,000 sites\n");
    let on_terminal = |line: &str| {
        shell.tool(
            "env",
            &format!("TERM=xterm script -qec `'{}' {line}` /dev/null", env!("CARGO_BIN_EXE_lnn")),
        )
    };
    assert!(on_terminal("rebuild a.db").contains("reading the table"));
    assert!(on_terminal("query a.db --at 0").contains("rank   id   likeliness"));
}
