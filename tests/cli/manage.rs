//! The commands that look after datasets, and the help.

use std::fs;

use crate::shell::{LINE, Shell, column};

fn created() -> Shell {
    let shell = Shell::new();
    let sql = "CREATE TABLE line(id, x, p); INSERT INTO line VALUES ('A', 1, 0.4), ('B', 2, NULL)";
    shell.database("a.db").execute_batch(sql).unwrap();
    assert_eq!(shell.ends(0, "create a.db line", &["skipped 1 row"]), "line: 1 site\n");
    shell
}

#[test]
fn a_mistyped_path_is_an_error_and_makes_no_file() {
    let shell = Shell::new();
    for command in [
        "create typo.db t",
        "query typo.db --at 0",
        "sql typo.db `SELECT 1`",
        "rebuild typo.db",
        "info typo.db",
        "check typo.db",
        "drop typo.db t",
        "cells typo.db",
        "plot typo.db -o a.png",
        "import a.db typo.db",
    ] {
        shell.ends(1, command, &["typo.db"]);
    }
    assert_eq!(fs::read_dir(shell.path("")).unwrap().count(), 0);
}

#[test]
fn a_mistyped_dataset_table_or_column_gets_a_suggestion() {
    let shell = created();
    for command in
        ["query a.db --name lien --at 0", "rebuild a.db lien", "drop a.db lien", "create a.db lien"]
    {
        shell.ends(1, command, &["did you mean 'line'"]);
    }
    shell.write("s.csv", "x,uptime\n1,0.5\n");
    shell.ends(1, "query s.csv --p uptme --at 0", &["did you mean 'uptime'"]);
    shell.ends(1, "query s.csv --at 0", &["give --p", "x, uptime"]);
}

#[test]
fn check_finds_a_lost_trigger_and_rebuild_repairs_it() {
    let shell = created();
    assert_eq!(shell.ok("check a.db"), "name,result\nline,ok\n");
    let trigger = column(
        &shell.ok("sql a.db `SELECT name FROM sqlite_schema WHERE type = 'trigger'`"),
        "name",
    );
    shell.ok(&format!("sql a.db `DROP TRIGGER {}`", trigger[0]));
    assert!(shell.ends(1, "check a.db", &["1 dataset failed"]).contains("trigger"));
    assert_eq!(shell.ends(0, "rebuild a.db", &[]), "line: 1 site\n");
    shell.ok("check a.db");
}

#[test]
fn info_says_why_the_cache_is_not_used() {
    let shell = Shell::with("line.csv", LINE);
    shell.ok("import a.db line.csv");
    let info = shell.ok("info a.db");
    assert_eq!(
        [column(&info, "sites"), column(&info, "cached"), column(&info, "cache_note")],
        [["3"], ["1"], [""]]
    );
    let off = shell.lnn("info a.db --format table").env("LNN_CACHE_DIR", "off").output().unwrap();
    let off = String::from_utf8(off.stdout).unwrap();
    assert!(off.contains("cached      no") && off.contains("LNN_CACHE_DIR"), "{off}");
}

#[test]
fn drop_keeps_the_table() {
    let shell = created();
    assert_eq!(shell.ok("drop a.db line"), "");
    assert_eq!(shell.ok("sql a.db `SELECT count(*) n FROM line`"), "n\n2\n");
    shell.ends(1, "rebuild a.db", &["no datasets"]);
}

#[test]
fn sql_runs_each_statement_and_does_not_hide_an_open_transaction() {
    let shell = created();
    let out = shell
        .ok("sql a.db `UPDATE line SET p = 1 WHERE x = 2; SELECT lnn('line', 0) best; -- done`");
    assert_eq!(out, "best\nB\n");
    shell.ends(1, "sql a.db `BEGIN; DELETE FROM line`", &["COMMIT"]);
    shell.write("line.csv", LINE);
    assert_eq!(shell.ok("sql line.csv `SELECT lnn_reach('line', 0.9, 0) r`"), "r\n3.0\n");
}

#[test]
fn help_has_examples_and_completions_know_the_flags() {
    let shell = Shell::new();
    for command in ["", "import", "create", "query", "sql", "cells", "plot"] {
        assert!(shell.ok(&format!("{command} --help")).contains(&format!("\n  lnn {command}")));
    }
    for name in ["bash", "zsh", "fish", "powershell"] {
        assert!(shell.ok(&format!("completions {name}")).contains("points-coords"));
    }
}
