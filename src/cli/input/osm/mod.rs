//! The streets of an OpenStreetMap extract, as a layer of links in pgRouting's layout.

mod extract;
mod fragments;
mod rules;

use std::path::Path;

use anyhow::{Result, ensure};
use geo::{Haversine, Length, LineString};

use self::extract::{Extract, Way};
use self::fragments::Connection;
pub use self::rules::Mode;
use super::limit::Limit;
use super::reader::Contents;
use super::rows::{FileCell, Rows};
use crate::cli::report::{count, note};
use crate::crs::Crs;

const COLUMNS: [&str; 8] =
    ["source", "target", "cost", "reverse_cost", "way", "highway", "name", "geometry"];

pub fn is_pbf(start: &[u8]) -> bool {
    start.get(4..).is_some_and(|rest| rest.starts_with(b"\x0a\x09OSMHeader"))
}

pub fn read(path: &Path, mode: Mode, limit: &Limit) -> Result<Contents> {
    let extract = Extract::read(path, mode, limit)?;
    let line = |path: &[usize]| -> LineString {
        path.iter().filter_map(|&node| extract.nodes[node].position).collect()
    };
    let links = links(&extract);
    let mut ids: Vec<i64> = extract.nodes.iter().map(|node| node.id).collect();
    let mut unused = ids.iter().copied().fold(0, i64::min);
    let connect = |&(way, path): &(&Way, &[usize])| {
        // Each link that ends at a barrier has a node of its own there, so that nothing passes.
        let ends = [path[0], path[path.len() - 1]].map(|node| {
            if !extract.nodes[node].is_blocked {
                return node;
            }
            unused = unused.wrapping_sub(1);
            ids.push(unused);
            ids.len() - 1
        });
        Connection {
            ends,
            is_two_way: way.reverse_rate.is_some(),
            metres: Haversine.length(&line(path)),
        }
    };
    let connections: Vec<Connection> = links.iter().map(connect).collect();
    let is_kept = fragments::in_large_parts(ids.len(), &connections);

    let (mut rows, mut dropped_metres) = (Rows::default(), 0.0);
    for ((way, path), Connection { ends, metres, .. }) in links.iter().zip(connections) {
        if !ends.iter().all(|&node| is_kept[node]) {
            dropped_metres += metres;
            continue;
        }
        ends.iter().for_each(|&node| rows.push(FileCell::Integer(ids[node])));
        rows.push(FileCell::Real(metres * way.rate));
        rows.push(FileCell::Real(way.reverse_rate.map_or(-1.0, |rate| metres * rate)));
        rows.push(FileCell::Integer(way.id));
        rows.push(FileCell::Text(&way.highway));
        rows.push(FileCell::Text(&way.name));
        rows.push_geometry(Some(line(path).into()));
        rows.end_row(rows.len() as u64 + 1);
    }
    let (verb, unit) = if mode == Mode::Walk { ("walk", "metres") } else { ("drive", "minutes") };
    ensure!(!rows.is_empty(), "it has no streets to {verb} on, with their nodes");
    let dropped = match links.len() - rows.len() {
        0 => String::new(),
        links => format!(
            "; dropped {} ({:.1} km) in cut-off fragments",
            count(links, "link"),
            dropped_metres / 1000.0
        ),
    };
    note(format_args!(
        "{}: {} to {verb}, in {unit}{dropped}",
        path.display(),
        count(rows.len(), "link")
    ));
    let (geometry, crs) = (Some(COLUMNS.len() - 1), Some(Crs::WGS84));
    Ok(Contents { geometry, crs, ..Contents::new(COLUMNS.map(Into::into).into(), rows, "link") })
}

/// The ways, cut where they meet, at barriers, and where the extract lacks a node.
fn links(Extract { ways, paths, nodes }: &Extract) -> Vec<(&Way, &[usize])> {
    let mut uses = vec![0u8; nodes.len()];
    paths.iter().for_each(|&node| uses[node] = uses[node].saturating_add(1));
    let mut links = Vec::new();
    for way in ways {
        for run in paths[way.path.clone()].split(|&node| nodes[node].position.is_none()) {
            let mut start = 0;
            for (end, &node) in run.iter().enumerate().skip(1) {
                if uses[node] > 1 || nodes[node].is_blocked || end + 1 == run.len() {
                    links.push((way, &run[start..=end]));
                    start = end;
                }
            }
        }
    }
    links
}
