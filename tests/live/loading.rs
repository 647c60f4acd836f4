//! The ways in which a process comes by the built extension.

use std::process::Command;

use crate::support::{Db, F, Folder};

fn python(case: &str) -> String {
    let variable = |name| std::env::var_os(name).expect(name);
    let (folder, temporary) = (Folder::with(F), tempfile::tempdir().unwrap());
    let output = Command::new(variable("LNN_CIPHER_PYTHON"))
        .args(["-c", include_str!("loading.py"), case])
        .args([variable("LNN_EXTENSION"), folder.database().into()])
        .env("TMPDIR", temporary.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
    String::from_utf8_lossy(&output.stdout).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
#[ignore = "needs LNN_EXTENSION, and in LNN_CIPHER_PYTHON a Python with sqlcipher3 and apsw"]
fn three_sqlite_libraries_in_one_process_all_work() {
    assert_eq!(python("libraries"), ["A"; 12].join(" "));
}

#[test]
#[ignore = "needs LNN_EXTENSION, and in LNN_CIPHER_PYTHON a Python on the system's SQLite"]
fn an_automatic_extension_lets_the_next_one_load() {
    assert_eq!(python("automatic"), "next A");
}

#[test]
#[ignore = "needs LNN_EXTENSION"]
fn a_linked_copy_and_a_loaded_one_work_side_by_side() {
    std::env::var_os("LNN_EXTENSION").expect("LNN_EXTENSION");
    let folder = Folder::with(F);
    let (loaded, linked) = (folder.open(), Db::plain(folder.database()));
    lnn::register(&linked).unwrap();
    linked.gives("DELETE FROM s WHERE id = 'B'; SELECT lnn_rebuild('s'), lnn('s', 0)", "2|C");
    loaded.gives("SELECT lnn('s', 0), cached FROM lnn_info", "C|1");
    lnn::register(&loaded).unwrap();
    linked.load();
    for db in [loaded, linked] {
        db.gives("SELECT lnn('s', 0), cached FROM lnn_info", "C|1");
        db.0.close().unwrap();
    }
}
