//! The `sqlite3` shell on the path, with the library that `LNN_EXTENSION` names and without it.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::{Db, F, Folder};

/// What the shell prints for `script`, errors last, with spaces for line breaks.
fn shell(folder: &Folder, script: &str) -> String {
    let mut shell = Command::new("sqlite3");
    shell.args(["-batch", "-init", "/dev/null", "sites.db"]).current_dir(folder.0.path());
    let mut shell =
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    shell.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    let output = shell.wait_with_output().unwrap();
    assert!(output.status.code().is_some(), "the shell crashed: {output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap().trim().replace('\n', " ")
}

fn loaded(folder: &Folder, script: &str) -> String {
    let library = std::env::var("LNN_EXTENSION").expect("LNN_EXTENSION names the built library");
    shell(folder, &format!(".load '{}'\n{script}", std::path::absolute(library).unwrap().display()))
}

#[test]
#[ignore = "needs the sqlite3 shell, and the extension in LNN_EXTENSION"]
fn an_imported_file_is_queried_and_a_second_shell_starts_from_the_cache() {
    let folder = Folder::with("");
    std::fs::write(folder.join("s.csv"), "id,x,p\nA,1,0.4\nB,2,0.5\nC,3,0.9\nD,4,\n").unwrap();
    let first = ".import --csv s.csv s\nSELECT lnn_create('s');\nSELECT id, round(likeliness, 6) FROM lnn('s', 0);";
    assert_eq!(loaded(&folder, first), "3 A|0.4 B|0.3 C|0.27");
    assert_eq!(
        loaded(&folder, "SELECT lnn('s', 0), cached, cells, skipped FROM lnn_info;"),
        "A|1|3|1"
    );
    assert!(loaded(&folder, "SELECT lnn('s', 0, 0);").contains("expects 1 coordinate"));
}

#[test]
#[ignore = "needs the sqlite3 shell"]
fn a_dataset_is_written_by_a_shell_without_the_extension() {
    let folder = Folder::with(&format!(
        "{F} CREATE UNIQUE INDEX place ON s(x);
         SELECT lnn_create('s', 'name=half', 'p=min(p, 1) / 2', 'where=x < 9', 'partition=id');
         SELECT lnn_create('s', 'name=json', 'p=json_array(p) ->> 0'), lnn_rebuild('s')"
    ));
    let db = folder.open();
    db.gives("SELECT lnn('s', 0), lnn('half', 'B', 0), lnn('json', 0)", "A|B|A");
    let writes = "PRAGMA trusted_schema = OFF; REPLACE INTO s VALUES ('D', 2, 0); UPDATE s SET p = 0.8 WHERE id = 'C';
        DELETE FROM s WHERE id = 'D'; PRAGMA integrity_check;";
    assert_eq!(shell(&folder, writes), "ok");
    db.gives("SELECT lnn('s', 0), lnn('half', 'B', 0), lnn('json', 0)", "C|NULL|C");
    assert!(shell(&folder, "UPDATE s SET p = 85;").contains("must be a probability"));
}

#[test]
#[ignore = "needs the sqlite3 shell"]
fn a_dump_restored_over_the_old_file_is_read_afresh() {
    let folder = Folder::with(
        "CREATE TABLE s(name, x, p); INSERT INTO s VALUES ('A', 1, 0.4), ('B', 2, 0.5), ('C', 3, 0.9);
         DELETE FROM s WHERE name = 'B'; SELECT lnn_create('s')",
    );
    let schema_version = folder.plain().rows("PRAGMA schema_version");
    // The copy has the same inode, schema version and token as the original, but other rowids.
    let script = format!(
        ".once dump.sql\n.dump\n.open restored.db\n.read dump.sql\nPRAGMA schema_version = {schema_version};"
    );
    assert_eq!(shell(&folder, &script), "");
    std::fs::write(folder.database(), std::fs::read(folder.join("restored.db")).unwrap()).unwrap();
    folder.open().gives("SELECT rowid, name, tracked FROM (SELECT rowid, name FROM s WHERE rowid = lnn('s', 0)), (SELECT tracked FROM lnn_info)", "2|C|1");

    assert_eq!(shell(&folder, ".backup backup.db\nDELETE FROM s WHERE name = 'C';"), "");
    Db::open(folder.join("backup.db")).gives("SELECT lnn('s', 0)", "2");
    folder.open().gives("SELECT lnn('s', 0)", "1");
}
