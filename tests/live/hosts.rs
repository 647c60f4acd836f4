//! What hosts do to us: fork, permissions, encryption.

use std::ffi::c_int;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rusqlite::ffi;

use crate::copies::copy_folder;
use crate::support::{Db, F, Folder, scattered, tree};
use crate::worker::{self, Worker};

const STATE: &str = "SELECT lnn('s', 0), cached, cells FROM lnn_info";
const NOTE: &str = "SELECT cache_note FROM lnn_info";

/// The commands of a worker that change its own process.
pub fn obey(word: &str, rest: &str, obey_rest: impl FnOnce() -> String) -> String {
    // SAFETY: plain system calls. The forked child never returns to the test harness.
    unsafe {
        match word {
            // The child takes over the commands until one says `fork end`.
            "fork" if rest == "end" => libc::_exit(0),
            "fork" => match libc::fork() {
                0 => return obey_rest(),
                child => {
                    let mut status = 0;
                    libc::waitpid(child, &mut status, 0);
                    worker::reply(&format!("child ended with {status}"));
                }
            },
            // No permission binds root.
            _ => assert!(
                libc::geteuid() != 0 || (libc::setgid(65534), libc::setuid(65534)) == (0, 0)
            ),
        }
    }
    String::new()
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_child_forked_after_its_parent_used_the_cache_answers_and_does_not_hang() {
    let folder = Folder::with(&format!("{} SELECT lnn_create('s')", scattered(40_000)));
    let other = Folder::with(F);
    let mut worker = Worker::on(&folder.database());
    worker.gives("SELECT lnn_rebuild('s')", "40000");
    worker.gives(&format!("fork open {}", folder.database().display()), "");
    worker.gives("verify", "");
    worker.gives("UPDATE s SET p = p / 2; SELECT lnn_rebuild('s'), length(lnn_batch('s', 1, zeroblob(160000)))", "40000|250002");
    worker.gives("verify", "");
    assert!(worker.ask(NOTE).contains("forked"));
    worker.gives(&format!("open {}", other.database().display()), "");
    worker.gives(STATE, "A|0|0");
    worker.gives("fork end", "child ended with 0");
    assert_eq!(worker.reply(), "");
    worker.gives("verify", "");
}

#[test]
fn a_child_forked_before_its_parent_used_the_cache_loads_it() {
    let folder = Folder::with(F);
    let mut worker = Worker::on(&folder.database());
    worker.gives(&format!("fork open {}", folder.database().display()), "");
    worker.gives(STATE, "A|1|3");
    worker.gives("fork end", "child ended with 0");
    assert_eq!(worker.reply(), "");
}

#[test]
fn a_read_only_folder_serves_its_cache_or_does_without() {
    for (has_cache, state, note) in [(true, "A|1|3", "NULL"), (false, "A|0|0", "ermission denied")]
    {
        let (folder, image) = (Folder::with(F), Folder::with(""));
        if !has_cache {
            fs::remove_dir_all(folder.cache()).unwrap();
        }
        copy_folder(folder.0.path(), image.0.path());
        let paths = tree(image.0.path());
        paths.iter().for_each(|path| set_mode(path, if path.is_dir() { 0o555 } else { 0o444 }));
        let mut worker = Worker::on(":memory:".as_ref());
        worker.gives("demote", "");
        worker.gives(&format!("open {}", image.database().display()), "");
        worker.gives(STATE, state);
        assert!(worker.ask(NOTE).contains(note));
        assert_eq!(tree(image.0.path()), paths);
        paths.iter().for_each(|path| set_mode(path, 0o755));
    }
}

#[test]
fn the_cache_is_no_more_readable_than_the_database() {
    let folder = Folder::with(&format!("{} SELECT lnn_create('s')", scattered(2000)));
    let modes = |cache: &Path| {
        tree(cache).iter().fold(0, |all, path| all | path.metadata().unwrap().mode() & 0o077)
    };
    for (database, cache) in [(0o600, 0), (0o640, 0o050), (0o664, 0o075), (0o644, 0o055)] {
        set_mode(&folder.database(), database);
        folder.open().run("SELECT lnn_rebuild('s')");
        assert_eq!(modes(&folder.cache()), cache, "{database:o}");
    }
    set_mode(&folder.database(), 0o600);
    folder.open().run("SELECT lnn('s', 0, 0)");
    assert_eq!(folder.cache().metadata().unwrap().mode() & 0o077, 0);

    // Elsewhere, the cache does not have the database's private folder above it.
    let elsewhere = tempfile::tempdir().unwrap();
    set_mode(&folder.database(), 0o644);
    set_mode(folder.0.path(), 0o700);
    Worker::with(&[("LNN_CACHE_DIR", elsewhere.path())], &folder.database())
        .gives("SELECT lnn_rebuild('s')", "2000");
    assert_eq!(modes(&tree(elsewhere.path())[1]), 0);
}

#[test]
fn a_database_that_may_be_encrypted_leaves_nothing_on_disk() {
    // SQLCipher reserves bytes on each page; SQLite3 Multiple Ciphers wraps the VFS.
    let (reserving, wrapped) = (Folder::with(""), Folder::with(""));
    let reserving_db = reserving.open();
    // SAFETY: the connection is open. The new VFS is a copy of the default one, and is never freed.
    unsafe {
        let mut bytes: c_int = 80;
        ffi::sqlite3_file_control(
            reserving_db.handle(),
            c"main".as_ptr(),
            ffi::SQLITE_FCNTL_RESERVE_BYTES,
            (&raw mut bytes).cast(),
        );
        let vfs = ffi::sqlite3_vfs {
            zName: c"cipher".as_ptr(),
            ..*ffi::sqlite3_vfs_find(std::ptr::null())
        };
        ffi::sqlite3_vfs_register(Box::leak(Box::new(vfs)), 0);
    }
    let wrapped_db = Db::open(format!("file:{}?vfs=cipher", wrapped.database().display()));
    for (folder, db) in [(reserving, reserving_db), (wrapped, wrapped_db)] {
        db.gives(&format!("{F} SELECT lnn_rebuild('s'); {STATE}"), "A|0|3");
        assert!(db.rows(NOTE).contains("encrypt"));
        assert!(!folder.cache().exists());
    }
}

#[test]
#[ignore = "needs LNN_EXTENSION, and in LNN_CIPHER_PYTHON a Python with sqlcipher3 and apsw-sqlite3mc"]
fn a_really_encrypted_database_leaves_nothing_on_disk() {
    let variable = |name| std::env::var_os(name).expect(name);
    for cipher in ["sqlcipher", "sqlite3mc"] {
        let folder = Folder::with("");
        let state = "SELECT lnn('s', 0), cached, cache_note LIKE '%encrypt%' FROM lnn_info";
        for script in
            [format!("BEGIN;\n{F}\nCOMMIT;\n{state}"), format!("SELECT lnn_rebuild('s');\n{state}")]
        {
            let output = std::process::Command::new(variable("LNN_CIPHER_PYTHON"))
                .args(["-c", include_str!("ciphers.py"), cipher])
                .args([folder.database().into(), variable("LNN_EXTENSION"), script.into()])
                .output()
                .unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), "A|0|1", "{output:?}");
        }
        assert!(!fs::read(folder.database()).unwrap().starts_with(b"SQLite"));
        assert!(!folder.cache().exists());
    }
}
