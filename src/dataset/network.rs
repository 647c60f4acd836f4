//! Finding the graph of a dataset's links as they are now: in memory, else in the cache, else by a scan.

use rusqlite::Connection;

use super::Result;
use super::binding::Open;
use super::freshness::{Basis, Moment, Stamp, Trust};
use super::snapshot::StampedGraph;
use crate::index::Graph;
use crate::store::host;

/// `None` for a dataset that measures in straight lines.
pub fn graph(open: &mut Open) -> Result<Option<StampedGraph>> {
    let Some(now) = open.moment_of_links()? else { return Ok(None) };
    // The log of the links names no rows, so there is nothing to patch.
    let is_same = |stamp| now.trust(stamp, || false) == Trust::Same;
    let in_memory = |open: &Open| {
        let known = open.dataset.in_memory();
        known
            .iter()
            .filter_map(|snapshot| snapshot.links.clone())
            .find(|links| is_same(links.stamp))
    };
    if let Some(links) = in_memory(open) {
        return Ok(Some(again(&now, links.graph, links.stamp)));
    }
    let _building = open.dataset.recent.lock_building(&host::interruption(open.db))?;
    if let Some(links) = in_memory(open) {
        return Ok(Some(again(&now, links.graph, links.stamp)));
    }
    let (db, dataset): (&Connection, _) = (open.db, &*open.dataset);
    let manifest = dataset.stored.manifest().ok();
    // The indexes that are kept hold their graph, so an equal one would only double the memory.
    let known = |fingerprint| {
        let links = dataset.in_memory().into_iter().filter_map(|snapshot| snapshot.links.clone());
        links.map(|links| links.graph).find(|graph| graph.fingerprint() == fingerprint)
    };
    if let Some(manifest) = &manifest
        && let Some((stamp, fingerprint)) =
            manifest.label.links.filter(|&(stamp, _)| is_same(stamp))
        && let Ok(graph) = known(fingerprint)
            .map_or_else(|| dataset.stored.load_graph(db, manifest), |graph| Ok(Ok(graph)))?
    {
        return Ok(Some(again(&now, graph, stamp)));
    }
    let current = dataset.current.as_ref().and_then(|current| current.links.as_ref());
    let Some(scanned) = dataset.reader.graph(db)? else { return Ok(None) };
    let graph = known(scanned.fingerprint()).unwrap_or(scanned);
    let links = StampedGraph {
        graph,
        stamp: now.stamp(Basis::Scan { previous: current.and_then(|links| links.stamp) }),
    };
    manifest.iter().for_each(|manifest| dataset.stored.confirm_graph(manifest, &links));
    Ok(Some(links))
}

fn again(now: &Moment, graph: Graph, stamp: Option<Stamp>) -> StampedGraph {
    StampedGraph {
        graph,
        stamp: stamp.and_then(|from| now.stamp(Basis::Patch { from, is_complete: true })),
    }
}
