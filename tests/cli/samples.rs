//! The same two sites, which the tests of each format write in their own way.

use std::io::{Cursor, Write};

use crate::shell::{Shell, column};

pub const CSV: &str = "id,name,p,lon,lat\n007,Café,0.85,13.405,52.52\n8,Zoo,0.4,13.41,52.523\n";
pub const QUERY: &str = "--at 13.4,52.52 -k 9";

pub fn clean() -> String {
    Shell::with("a.csv", CSV).ok(&format!("query a.csv {QUERY}"))
}

/// From 10,60, `east` is at 556 m and `north` at 778 m, though in degrees `north` is the nearer.
pub const EAST: [f64; 2] = [10.01, 60.0];
pub const NORTH: [f64; 2] = [10.0, 60.007];

/// Checks that a file's site named `east` is found at its distance, with these notes.
#[track_caller]
pub fn finds_east(shell: &Shell, source: &str, notes: &[&str]) {
    let line = format!("query {source} --at 10,60 --p 0.8");
    let out = if notes.is_empty() { shell.ok(&line) } else { shell.ends(0, &line, notes) };
    let metres: f64 = column(&out, "distance")[0].parse().unwrap();
    assert!(out.contains("east") && metres.round() == 556.0, "{source}: {out}");
}

/// A little-endian point in WKB, or in EWKB if it has an SRID.
pub fn wkb(point: [f64; 2], srid: Option<u32>) -> Vec<u8> {
    let head = srid.map_or(vec![1, 1, 0, 0, 0], |srid| {
        [&[1, 1, 0, 0, 0x20], &srid.to_le_bytes()[..]].concat()
    });
    [&head, point.map(f64::to_le_bytes).as_flattened()].concat()
}

pub fn zipped(members: impl IntoIterator<Item = (impl ToString, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name.to_string(), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}
