//! Real processes that are killed, that find their cache damaged, and that work side by side.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::cache::bytes;
use crate::copies::copy_folder;
use crate::rounds;
use crate::support::{Folder, scattered, tree};
use crate::worker::{PATIENCE, Worker, verify};

const WRITE: &str = "UPDATE s SET p = abs(random() % 1000) / 1e3 WHERE id = (SELECT 1 + abs(random() % 1000));
    REPLACE INTO s VALUES (1 + abs(random() % 1000), abs(random() % 1e6) / 1e6, abs(random() % 1e6) / 1e6, 0.5, NULL);
    DELETE FROM s WHERE id = (SELECT 1 + abs(random() % 1000))";

fn folder(journal: &str, sites: usize) -> Folder {
    Folder::with(&format!(
        "PRAGMA journal_mode = {journal}; {} SELECT lnn_create('s')",
        scattered(sites)
    ))
}

#[test]
fn a_rebuild_killed_at_any_moment_loses_nothing() {
    let mut rng = Rng::with_seed(1);
    for journal in ["WAL", "DELETE"] {
        let folder = folder(journal, 10_000);
        let start = Instant::now();
        folder.open().run("SELECT lnn_rebuild('s')");
        let (duration, size) = (start.elapsed(), bytes(&folder.cache()));
        for _ in 0..rounds(6, 100) {
            let mut rebuilder = Worker::on(&folder.database());
            rebuilder.send(&format!("repeat 1000000 {WRITE}; SELECT lnn_rebuild('s')"));
            std::thread::sleep(duration.mul_f64(3.0 * rng.f64()));
            assert_eq!(rebuilder.kill(), "");
            assert!(bytes(&folder.cache()) < 3 * size);
            let mut reader = Worker::on(&folder.database());
            reader.gives("SELECT lnn_check('s'), * FROM pragma_integrity_check", "ok|ok");
            reader.gives("verify", "");
        }
    }
}

#[test]
fn the_next_process_removes_what_a_killed_one_has_left() {
    let (folder, temporary) = (folder("WAL", 10_000), tempfile::tempdir().unwrap());
    let start = || {
        Worker::with(&[("TMPDIR", temporary.path()), ("TMP", temporary.path())], &folder.database())
    };
    let count = |path: &Path| fs::read_dir(path).unwrap().count();
    // A dataset's folder holds a manifest, a lock and one version.
    let dataset = &tree(&folder.cache())[1];
    for (work, path, usual) in [
        ("SELECT cached FROM lnn_info", temporary.path(), 0),
        ("SELECT lnn_rebuild('s')", dataset, 3),
    ] {
        while count(path) == usual {
            let mut victim = start();
            victim.send(&format!("repeat 1000000 {work}"));
            let began = Instant::now();
            while count(path) == usual {
                assert!(began.elapsed() < PATIENCE, "{work} makes no folder");
                std::thread::sleep(Duration::from_micros(200));
            }
            victim.kill();
        }
        start().gives("verify", "");
        assert_eq!(count(path), usual, "{work}");
    }
}

#[test]
fn a_damaged_cache_changes_no_answer() {
    let mut rng = Rng::with_seed(2);
    // A small index lies in sled's log, and a large one in its blobs.
    for sites in [20, 12_000] {
        let folder = folder("DELETE", sites);
        folder.plain().run("UPDATE s SET p = 1 WHERE id = 1");
        let intact = folder.join("intact");
        copy_folder(&folder.cache(), &intact);
        for _ in 0..rounds(15, 250) {
            fs::remove_dir_all(folder.cache()).unwrap();
            copy_folder(&intact, &folder.cache());
            let files: Vec<_> = tree(&folder.cache())
                .into_iter()
                .filter(|path| path.is_file() && !path.ends_with("lock"))
                .collect();
            let (victim, other) = (rng.choice(&files).unwrap(), rng.choice(&files).unwrap());
            let mut content = fs::read(victim).unwrap();
            let (place, damage) = (rng.usize(..content.len()), rng.u32(0..8));
            match damage {
                0 | 1 => content[place] ^= 1 << rng.u32(0..8),
                2 => content.truncate(place),
                3 => content[place..].fill(0),
                4 => rng.fill(&mut content[place..]),
                _ => content = [&content[..place], &fs::read(other).unwrap()].concat(),
            }
            match damage {
                6 => fs::remove_file(victim),
                7 => fs::remove_file(victim).and_then(|()| fs::create_dir(victim)),
                _ => fs::write(victim, content),
            }
            .unwrap();
            println!("damage {damage} at {place} of {}", victim.display());
            let mut reader = Worker::on(&folder.database());
            reader.gives("verify", "");
            // The reader has replaced what it could not use.
            reader.gives("SELECT cached, cache_note FROM lnn_info", "1|NULL");
        }
        folder.plain().gives("PRAGMA integrity_check", "ok");
    }
}

#[test]
fn eight_readers_work_beside_a_writer_and_a_rebuilder() {
    let folder = folder("WAL", 3000);
    let worker = || Worker::on(&folder.database());
    let (mut writer, mut rebuilder) = (worker(), worker());
    let mut readers: Vec<Worker> = (0..8).map(|_| worker()).collect();
    for round in 0..rounds(4, 200) {
        // Some readers start afresh, from whatever the cache holds just then.
        readers[round % 8] = worker();
        readers[(round + 3) % 8] = worker();
        writer.send(&format!("repeat 40 {WRITE}"));
        rebuilder.send("repeat 2 SELECT lnn_rebuild('s')");
        readers.iter_mut().for_each(|reader| reader.send("repeat 3 verify"));
        for worker in readers.iter_mut().chain([&mut writer, &mut rebuilder]) {
            assert_eq!(worker.reply(), "");
        }
    }
    writer.gives("SELECT lnn_check('s'), * FROM pragma_integrity_check", "ok|ok");
}

#[test]
fn eight_processes_create_and_query_at_once() {
    let folder = Folder::with(&format!("PRAGMA journal_mode = WAL; {}", scattered(3000)));
    let mut workers: Vec<Worker> = (0..8).map(|_| Worker::on(&folder.database())).collect();
    for (command, expected) in [("SELECT lnn_create('s')", "3000"), ("verify", "")] {
        workers.iter_mut().for_each(|worker| worker.send(command));
        workers.iter_mut().for_each(|worker| assert_eq!(worker.reply(), expected));
    }
    Worker::on(&folder.database()).gives("SELECT cached, lnn_check('s') FROM lnn_info", "1|ok");
}

#[test]
fn threads_read_beside_a_writer() {
    let folder = folder("WAL", 1000);
    std::thread::scope(|scope| {
        let readers: Vec<_> = (0..4)
            .map(|_| scope.spawn(|| (0..rounds(20, 1000)).for_each(|_| verify(&folder.open()))))
            .collect();
        let writer = folder.open();
        while !readers.iter().all(|reader| reader.is_finished()) {
            writer.run(&format!(
                "BEGIN IMMEDIATE; {WRITE}; SELECT lnn('s', 0, 0); {}",
                ["COMMIT", "ROLLBACK"][fastrand::usize(..2)]
            ));
        }
    });
}

#[test]
fn a_rebuild_holds_up_no_writer_in_wal_mode() {
    let folder = folder("WAL", 10_000);
    let (db, writer, mut writes) = (folder.open(), folder.plain(), vec![]);
    writer.run("PRAGMA busy_timeout = 0");
    let write = || {
        writes.push(writer.try_rows(WRITE).is_ok());
        false
    };
    db.with_progress(5000, write, || db.run("SELECT lnn_rebuild('s')"));
    assert!(writes.len() > 5 && writes.iter().all(|&is_written| is_written), "{writes:?}");
    verify(&db);
    Worker::on(&folder.database()).gives("verify", "");
}
