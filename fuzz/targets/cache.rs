//! Fuzzes the cache's two decoders: of a saved index, and of a manifest.
//!
//! Random bytes would never pass the checksum. So the input is a list of edits to a valid encoding,
//! whose checksum is then made right again. The answers may be anything, but nothing may panic or hang.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use lnn::{Id, Index, Order, Query, Sites, Space};
use rusqlite::Connection;
use tempfile::TempDir;

/// An encoding starts with a tag and a checksum, of 8 bytes each.
const HEADER: usize = 16;

static INDEXES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let spaces = [1, 2, 3, 5].map(Space::Euclidean).into_iter().chain([Space::Sphere]);
    spaces.flat_map(|space| [0, 5, 150].map(|count| index(space, count).to_bytes())).collect()
});

fn index(space: Space, count: usize) -> Index {
    let mut sites = Sites::new(space).unwrap();
    for i in 0..count {
        let position: Vec<f64> =
            (1..=space.dimensions()).map(|axis| (i * i * axis % 89) as f64).collect();
        let text = format!("é{i}");
        let id = if i % 3 == 0 { Id::Text(&text) } else { Id::Integer(i as i64) };
        sites.push(id, &position, (i % 11) as f64 / 10.0).unwrap();
    }
    Index::new(sites).unwrap()
}

/// Each edit is three bytes for the place, one for the kind, and eight to write.
fn edit(mut bytes: Vec<u8>, edits: &[u8]) -> Vec<u8> {
    for &[a, b, c, kind, ref new @ ..] in edits.as_chunks::<12>().0 {
        let place = HEADER + u32::from_le_bytes([a, b, c, 0]) as usize % (bytes.len() - HEADER + 1);
        let new = &new[..1 << (kind % 4)];
        let end = bytes.len().min(place + new.len());
        match kind / 4 {
            61 => bytes.truncate(place),
            62 => drop(bytes.drain(place..end)),
            63 => drop(bytes.splice(place..place, new.iter().copied())),
            _ => drop(bytes.splice(place..end, new.iter().copied())),
        }
    }
    let checksum = xxhash_rust::xxh3::xxh3_64(&bytes[HEADER..]);
    bytes[HEADER - 8..HEADER].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

fn use_index(mut index: Index) {
    for x in [-3.0, 16.0, 44.5] {
        let point = vec![x; index.space().dimensions()];
        let best = index.lnn(&point).unwrap();
        for order in [Order::Likeliest, Order::Nearest, Order::Pareto] {
            index
                .search(&point, &Query { order, excluding: best, ..Query::top(20) })
                .unwrap()
                .for_each(drop);
        }
        index.coverage(30.0, &point).unwrap();
        index.remove(4);
        index.insert("new", &point, 0.5).unwrap();
    }
}

struct Stored {
    db: Connection,
    manifest: PathBuf,
    intact: Vec<u8>,
    _folder: TempDir,
}

fn store() -> Stored {
    let folder = tempfile::tempdir().unwrap();
    let db = Connection::open(folder.path().join("db")).unwrap();
    lnn::register(&db).unwrap();
    db.execute_batch("CREATE TABLE s(x, p); INSERT INTO s VALUES (1, 0.5); SELECT lnn_create('s'); INSERT INTO s VALUES (2, 1)").unwrap();
    let dataset = std::fs::read_dir(folder.path().join("db-lnn")).unwrap().next().unwrap().unwrap();
    let manifest = dataset.path().join("manifest");
    Stored { db, intact: std::fs::read(&manifest).unwrap(), manifest, _folder: folder }
}

thread_local! {
    static STORED: Stored = store();
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, edits)) = input.split_first() else { return };
    if let Some(intact) = INDEXES.get(usize::from(choice) % (INDEXES.len() + 1)) {
        return Index::from_bytes(&edit(intact.clone(), edits)).into_iter().for_each(use_index);
    }
    STORED.with(|stored| {
        std::fs::write(&stored.manifest, edit(stored.intact.clone(), edits)).unwrap();
        stored.db.query_row("SELECT cached, lnn_check('s') FROM lnn_info", [], |_| Ok(())).unwrap();
    });
});
