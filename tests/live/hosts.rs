//! What hosts do to us: fork, interrupt, a full disk, permissions, encryption.

use std::ffi::{c_int, c_void};
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rusqlite::{ErrorCode, ffi};

use crate::copies::copy_folder;
use crate::support::{Db, F, Folder, scattered, tree};
use crate::worker::{self, Worker, verify};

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
            "limit" => {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                let limit =
                    libc::rlimit { rlim_cur: rest.parse().unwrap(), rlim_max: libc::RLIM_INFINITY };
                assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
            }
            // No permission binds root.
            _ => assert!(
                libc::geteuid() != 0 || (libc::setgid(65534), libc::setuid(65534)) == (0, 0)
            ),
        }
    }
    String::new()
}

fn set_mode(path: &Path, mode: u32) {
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

/// Runs `sql`, with `sqlite3_interrupt` called after so many steps. It tells whether that stopped it.
fn interrupted_after(db: &Db, steps: usize, sql: &str) -> bool {
    unsafe extern "C" fn count_down(state: *mut c_void) -> c_int {
        // SAFETY: the pointer is the one below, which outlives the handler, with an open connection.
        unsafe {
            let (db, left) = &mut *state.cast::<(*mut ffi::sqlite3, usize)>();
            *left = left.wrapping_sub(1);
            if *left == 0 {
                ffi::sqlite3_interrupt(*db);
            }
        }
        0
    }
    // SAFETY: the connection is open, and the handler is removed before its state goes.
    let outcome = unsafe {
        let mut state = (db.handle(), steps);
        ffi::sqlite3_progress_handler(db.handle(), 1, Some(count_down), (&raw mut state).cast());
        let outcome = db.try_rows(sql);
        ffi::sqlite3_progress_handler(db.handle(), 0, None, std::ptr::null_mut());
        outcome
    };
    outcome
        .inspect_err(|error| {
            assert_eq!(error.sqlite_error_code(), Some(ErrorCode::OperationInterrupted), "{error}")
        })
        .is_err()
}

#[test]
fn an_interrupt_at_any_step_leaves_the_connection_sound() {
    let create = "SELECT lnn_create('s');";
    for (before, sql) in [
        ("".to_owned(), create),
        ("BEGIN".to_owned(), create),
        (create.to_owned(), "SELECT lnn_rebuild('s')"),
        (create.to_owned(), "SELECT lnn_drop('s')"),
        (format!("{create} DELETE FROM s WHERE id = 1"), "SELECT lnn('s', 0, 0)"),
        (
            format!("{create} DELETE FROM s WHERE id = 1; VACUUM"),
            "SELECT * FROM lnn('s', 0, 0), lnn_info",
        ),
    ] {
        for steps in (1..).step_by(crate::rounds(7, 1)) {
            let db = Db::with(&format!("{} {before}", scattered(10)));
            if !interrupted_after(&db, steps, sql) {
                assert!(steps > 20, "{sql} ignored an interrupt");
                break;
            }
            assert!(db.is_autocommit() || before == "BEGIN", "{sql} after {steps} steps");
            db.gives("SELECT (SELECT count(*) FROM lnn_info WHERE tracked) = (SELECT count(*) > 0 FROM sqlite_master WHERE name GLOB 'lnn_1_*')", "1");
            db.run(create);
            verify(&db);
        }
    }
}

#[test]
fn an_interrupt_stops_work_that_runs_no_sql() {
    let db = Db::with(&format!("{} SELECT lnn_create('s', 'p=1e-9')", scattered(5000)));
    // A batch that ran to its end would report the last point instead.
    let points = [vec![0; 16 * 200_000], [1e200f64.to_le_bytes(); 2].concat()].concat();
    let handle = db.get_interrupt_handle();
    let (done, waiting) = std::sync::mpsc::channel::<()>();
    let interrupter = std::thread::spawn(move || {
        while waiting.recv_timeout(std::time::Duration::from_millis(10)).is_err() {
            handle.interrupt();
        }
    });
    let error = db.query_row("SELECT lnn_batch('s', 30, ?1)", [points], |_| Ok(())).unwrap_err();
    assert_eq!(error.sqlite_error_code(), Some(ErrorCode::OperationInterrupted), "{error}");
    done.send(()).unwrap();
    interrupter.join().unwrap();
}

#[test]
fn a_full_disk_costs_only_the_cache() {
    let folder = Folder::with(&format!("{} SELECT lnn_create('s')", scattered(20_000)));
    let read_only = format!("file:{}?mode=ro", folder.database().display());
    // No file can grow past the limit, as on a disk that is that close to full.
    for limit in [0, 50, 1000, 10_000, 100_000] {
        let _ = fs::remove_dir_all(folder.cache());
        let mut worker = Worker::on(read_only.as_ref());
        worker.gives(&format!("limit {limit}"), "");
        worker.gives("verify", "");
        worker.gives("SELECT lnn_rebuild('s'); SELECT cached FROM lnn_info", "0");
        assert!(worker.ask(NOTE).contains("the last attempt failed"));
        assert_eq!(crate::cache::bytes(&folder.cache()), 0);
    }
    folder.open().run("SELECT lnn_rebuild('s')");
    let mut worker = Worker::on(read_only.as_ref());
    worker.gives("limit 100", "");
    worker.gives("verify", "");
    worker.gives("SELECT lnn_rebuild('s')", "20000");
    Worker::on(&folder.database()).gives("SELECT cached FROM lnn_info", "1");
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
