//! Processes that are short of threads, memory or room for files. Each gets an answer or an error.

use std::fs;

use crate::hosts::set_mode;
use crate::support::{Folder, scattered};
use crate::worker::Worker;

const NOTE: &str = "SELECT cache_note FROM lnn_info";
#[cfg(target_os = "linux")]
const NO_MEMORY: &str = "error: out of memory";

/// A worker's command `limit KIND AMOUNT`. For memory, the amount is megabytes beyond those in use.
pub fn set(command: &str) {
    let (kind, amount) = command.split_once(' ').unwrap();
    let amount: libc::rlim_t = amount.parse().unwrap();
    let (resource, amount) = match kind {
        "files" => (libc::RLIMIT_FSIZE, amount),
        "threads" => (libc::RLIMIT_NPROC, amount),
        _ => {
            let status = fs::read_to_string("/proc/self/status").unwrap();
            let mut words = status.split_whitespace().skip_while(|word| *word != "VmSize:");
            let kilobytes: libc::rlim_t = words.nth(1).unwrap().parse().unwrap();
            (libc::RLIMIT_AS, (kilobytes << 10) + (amount << 20))
        }
    };
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: plain system calls, with a place for the limit.
    unsafe {
        libc::getrlimit(resource, &mut limit);
        limit.rlim_cur = amount.min(limit.rlim_max);
        assert_eq!(libc::setrlimit(resource, &limit), 0);
    }
}

/// A database that anyone may use, and a worker on it under `limit`, first with a cache and then without.
fn under_each(limits: &[String], check: impl Fn(&mut Worker, &str)) {
    let folder = Folder::with(&scattered(20_000));
    set_mode(folder.0.path(), 0o777);
    set_mode(&folder.database(), 0o666);
    folder.open().run("SELECT lnn_create('s', 'index=pareto')");
    for has_cache in [true, false] {
        for limit in limits {
            if !has_cache {
                let _ = fs::remove_dir_all(folder.cache());
            }
            let mut worker =
                Worker::on(format!("file:{}?mode=ro", folder.database().display()).as_ref());
            worker.gives("demote", "");
            worker.gives(&format!("limit {limit}"), "");
            check(&mut worker, limit);
        }
    }
}

#[test]
fn a_query_needs_no_room_for_files() {
    under_each(
        &[0, 1000, 100_000, 1 << 26].map(|bytes| format!("files {bytes}")),
        |worker, limit| {
            worker.gives("verify", "");
            worker.gives("SELECT lnn_rebuild('s')", "20000");
            let expected = if limit == "files 67108864" { "NULL" } else { "limit on file size" };
            assert!(worker.ask(NOTE).contains(expected), "{limit}");
        },
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_query_needs_no_thread() {
    // The user's other processes count too, so only the first limit is sure to leave none.
    under_each(&[1, 3, 6, 10, 14].map(|count| format!("threads {count}")), |worker, limit| {
        worker.gives("verify", "");
        worker.gives(
            "SELECT lnn_rebuild('s'), length(lnn_batch('s', 1, zeroblob(160000)))",
            "20000|250002",
        );
        assert!(limit != "threads 1" || worker.ask(NOTE).contains("limit on threads"));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn the_cache_takes_no_address_space_that_a_query_needs() {
    under_each(
        &[40, 150, 300, 600].map(|megabytes| format!("memory {megabytes}")),
        |worker, limit| {
            worker.gives("SELECT lnn('s', 0.754877, 0.569841) > 0", "1");
            // The 20,000 sites fit in 30 MB, and the rest is still free.
            let rest = limit["memory ".len()..].parse::<usize>().unwrap() - 30;
            worker.gives(&format!("room {rest}"), "true");
            assert!(worker.ask(NOTE).contains("limit on memory"), "{limit}");
        },
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_allocation_that_fails_is_an_error() {
    let folder =
        Folder::with(&format!("{} SELECT lnn_create('s', 'index=pareto')", scattered(100_000)));
    // One arena, since glibc would go on serving from the 64 MB that it has reserved for a thread.
    let environment = [("LNN_CACHE_DIR", "off".as_ref()), ("MALLOC_ARENA_MAX", "1".as_ref())];
    let mut worker = Worker::with(&environment, &folder.database());
    let answer = worker.ask("SELECT lnn('s', 0, 0)");
    worker.gives("CREATE TEMP TABLE t AS SELECT '[' || replace(hex(zeroblob(1000000)), '0', '1,') || '1]' AS list", "");
    for megabytes in [2, 6, 12] {
        worker.gives(&format!("limit memory {megabytes}"), "");
        for sql in [
            "SELECT lnn_batch('s', 1000, zeroblob(16 * 39000))",
            "SELECT lnn_batch('s', 1, zeroblob(900000000))",
            "SELECT count(*) FROM lnn('s', 0, 0) WHERE among = (SELECT list FROM t)",
            "SELECT sum(length(geometry) + length(wkb)) FROM lnn_cells('s')",
        ] {
            worker.gives(sql, NO_MEMORY);
        }
    }
    worker.gives("SELECT lnn('s', 0, 0)", &answer);
}

#[test]
fn a_text_that_sqlite_has_no_memory_for_is_an_error_and_never_an_empty_one() {
    // To be read, UTF-16 must be converted, in a second allocation.
    let folder = Folder::with(
        "PRAGMA encoding = 'UTF-16'; CREATE TABLE s(id INTEGER PRIMARY KEY, x, p); INSERT INTO s VALUES (1, 5, 0.5);
         SELECT lnn_create('s'); INSERT INTO s VALUES (2, printf('%1000000d', 1), 0.9)",
    );
    for query in ["SELECT lnn('s', 0)", "SELECT lnn('s', x) FROM s WHERE id = 2"] {
        let mut replies: Vec<String> = (1..=12)
            .map(|megabytes| {
                let mut worker =
                    Worker::with(&[("LNN_CACHE_DIR", "off".as_ref())], &folder.database());
                worker.ask(&format!("PRAGMA hard_heap_limit = {megabytes}000000; {query}"))
            })
            .collect();
        replies.dedup();
        assert_eq!(replies, ["error: out of memory", "2"], "{query}");
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the right to mount"]
fn a_full_disk_costs_only_the_cache() {
    use std::process::Command;

    struct Disk(std::path::PathBuf);
    impl Drop for Disk {
        fn drop(&mut self) {
            let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
        }
    }
    let folder = Folder::with(&format!("{} SELECT lnn_create('s')", scattered(20_000)));
    let read_only = format!("file:{}?mode=ro", folder.database().display());
    let disk = |kilobytes: usize| {
        let options = ["-t", "tmpfs", "-o", &format!("size={kilobytes}k,mode=755"), "none"];
        assert!(
            Command::new("mount").args(options).arg(folder.cache()).status().unwrap().success()
        );
        Disk(folder.cache())
    };
    for kilobytes in [4, 100, 540] {
        let _disk = disk(kilobytes);
        let mut worker = Worker::on(read_only.as_ref());
        worker.gives("verify", "");
        worker.gives("SELECT lnn_rebuild('s'); SELECT cached FROM lnn_info", "0");
        assert!(worker.ask(NOTE).contains("the last attempt failed"));
        assert_eq!(crate::cache::bytes(&folder.cache()), 0);
    }
    let _disk = disk(50_000);
    folder.open().run("SELECT lnn_rebuild('s')");
    assert!(fs::write(folder.cache().join("filler"), vec![1; 50_000 << 10]).is_err());
    let mut worker = Worker::on(read_only.as_ref());
    worker.gives("verify", "");
    worker.gives("SELECT lnn_rebuild('s')", "20000");
    Worker::on(&folder.database()).gives("SELECT cached FROM lnn_info", "1");
}
