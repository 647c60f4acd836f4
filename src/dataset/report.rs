//! What `lnn_info` and `lnn_check` say about a dataset.

use super::Result;
use super::admin::defect;
use super::binding::Open;
use super::build::build;
use super::network;
use super::partitions::Partitions;
use super::refresh::{self, Patched};
use super::session::Session;
use super::snapshot::Snapshot;
use super::stored::{Manifest, Unavailable};
use crate::cache::Miss;
use crate::index::{Graph, Strategy};
use crate::store::catalogue::CatalogueEntry;
use crate::store::scan::Scan;

/// The state of a dataset's current version.
pub struct Summary {
    pub sites: usize,
    pub cells: usize,
    pub bytes: usize,
    /// `None` without triggers.
    pub version: Option<String>,
}

pub fn summary(session: &Session, entry: &CatalogueEntry) -> Result<Summary> {
    session.open_entry(entry, |mut open| {
        let partitions = &refresh::snapshot(&mut open, false)?.partitions;
        let moments = [open.moment()?].into_iter().chain(open.moment_of_links()?);
        let versions: Vec<String> =
            moments.filter_map(|now| Some(now.version()?.to_string())).collect();
        let own: usize = partitions.loaded().map(|(_, index)| index.bytes()).sum();
        Ok(Summary {
            sites: partitions.sites(),
            cells: partitions.loaded().map(|(_, index)| index.cell_count()).sum(),
            bytes: own + partitions.graph().map_or(0, Graph::bytes),
            version: open.is_tracked().then(|| versions.join("/")),
        })
    })
}

pub fn is_tracked(session: &Session, entry: &CatalogueEntry) -> Result<bool> {
    session.open_entry(entry, |open| Ok(open.is_tracked()))
}

/// How many rows are no sites. The log cannot tell, so after a write this reads the table.
pub fn skipped(session: &Session, entry: &CatalogueEntry) -> Result<usize> {
    session.open_entry(entry, |mut open| match refresh::snapshot(&mut open, false)?.skipped {
        Some(skipped) => Ok(skipped),
        None => Ok(Scan::of(open.db, &open.dataset.reader, None, &|_| {})?.skipped),
    })
}

/// Why a new process would not start from the cache, or `None` if it would.
pub fn cache_note(session: &Session, entry: &CatalogueEntry) -> Result<Option<String>> {
    session.open_entry(entry, |mut open| {
        let (now, stored) = (open.moment()?, stored(&mut open)?.map(|(manifest, _)| manifest));
        let why = match stored {
            Ok(manifest) if refresh::can_reach(&mut open, &now, &manifest)? => return Ok(None),
            Ok(manifest)
                if manifest.label.fingerprint
                    == refresh::snapshot(&mut open, false)?.partitions.fingerprint() =>
            {
                return Ok(None);
            }
            Ok(_) => {
                "the table has changed too much since the index was stored; lnn_rebuild replaces it"
                    .to_owned()
            }
            Err(empty @ Unavailable::Cache(Miss::Empty)) => {
                let unwritable =
                    open.dataset.stored.cache().ok().and_then(|cache| cache.check_writable().err());
                unwritable.map_or(empty.to_string(), |why| why.to_string())
            }
            Err(why) => why.to_string(),
        };
        let failure = open.dataset.stored.failure.as_ref().filter(|failure| **failure != why);
        Ok(Some(
            failure.map_or(why.clone(), |failure| {
                format!("{why} (the last attempt failed: {failure})")
            }),
        ))
    })
}

/// All that the cache holds, if it is for the links as they are now.
fn stored(open: &mut Open) -> Result<Result<(Manifest, Snapshot), Unavailable>> {
    let links = network::graph(open)?;
    let (stored, graph) = (&open.dataset.stored, links.as_ref().map(|links| &links.graph));
    let manifest = match stored.manifest() {
        Ok(manifest) if manifest.label.is_on(graph) => manifest,
        other => return Ok(Err(other.err().unwrap_or(Unavailable::OtherLinks))),
    };
    if graph.is_some()
        && let Err(why) = stored.load_graph(open.db, &manifest)?
    {
        return Ok(Err(why));
    }
    Ok(stored.load(open.db, &manifest, graph, false)?.map(|snapshot| (manifest, snapshot)))
}

/// What differs between the table, the triggers and the cache.
pub fn check(session: &Session, entry: &CatalogueEntry) -> Result<Vec<String>> {
    match session.open_entry(entry, differences) {
        Err(error) if error.is_lasting() => Ok(vec![error.to_string()]),
        Ok(differences) if !differences.is_empty() => {
            let remedy = format!("run lnn_rebuild('{}')", entry.full_name());
            Ok(differences.into_iter().chain([remedy]).collect())
        }
        result => result,
    }
}

fn differences(mut open: Open) -> Result<Vec<String>> {
    let (db, now, reader) = (open.db, open.moment()?, open.dataset.reader.clone());
    let mut found = Vec::from_iter(defect(db, &open.dataset.entry, &reader)?.map(String::from));
    let table = build(
        db,
        &reader,
        Scan::of(db, &reader, reader.graph(db)?.as_ref(), &|_| {})?,
        Strategy::Pareto,
        None,
    )?;
    let compare = |what: &str, believed: &Partitions| {
        let print =
            |sites: &Partitions| (sites.fingerprint(), sites.graph().map(Graph::fingerprint));
        (print(believed) != print(&table)).then(|| {
            let counts = format!("{} sites against {}", believed.sites(), table.sites());
            format!(
                "{what} differs from the table ({counts}), so a write has bypassed the triggers"
            )
        })
    };
    found.extend(compare("the index in memory", &refresh::snapshot(&mut open, false)?.partitions));
    match stored(&mut open)? {
        // A cache that is absent, or that a query would not take on trust, can mislead no one.
        Ok((_, stored)) => {
            if let Some(Patched::Certain(patched)) = refresh::patch(&mut open, &now, &stored)? {
                found.extend(compare("the cache", &patched.partitions));
            }
        }
        Err(Unavailable::Cache(Miss::Damaged(how))) => {
            found.push(format!("the cache is damaged ({how})"))
        }
        Err(_) => {}
    }
    Ok(found)
}
