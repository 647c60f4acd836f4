//! Finding the index of a table as it is now: in memory, else in the cache, else by a scan.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Result;
use super::binding::Open;
use super::build::build;
use super::freshness::{Basis, Moment, Stamp, Trust};
use super::network;
use super::partitions::{self, Partitions};
use super::snapshot::Snapshot;
use super::stored::Manifest;
use crate::index::{Graph, Strategy};
use crate::store::host;
use crate::store::scan::Scan;

/// Following this many entries of the log is quicker than waiting for another thread to.
const FEW_ENTRIES: i64 = 64;

/// An earlier snapshot, brought as far as the log can bring it.
pub enum Patched {
    Certain(Snapshot),
    /// It spares a build if a scan confirms it.
    Guess(Partitions),
}

/// The index of the sites that a SELECT would see. A process that had to build its first one stores it
/// for the next, if it `may_store`.
#[inline]
pub fn snapshot(open: &mut Open, may_store: bool) -> Result<Arc<Snapshot>> {
    match &open.dataset.current {
        Some(current) if open.is_current(current) => Ok(current.clone()),
        _ => refresh(open, may_store),
    }
}

#[cold]
fn refresh(open: &mut Open, may_store: bool) -> Result<Arc<Snapshot>> {
    let (links, now) = (network::graph(open)?, open.moment()?);
    let graph = links.as_ref().map(|links| &links.graph);
    // The sites of another graph have to be joined to this one anew.
    let in_memory = |open: &Open| {
        let mut known = open.dataset.in_memory();
        known.retain(|snapshot| {
            snapshot.partitions.graph().map(Graph::fingerprint) == graph.map(Graph::fingerprint)
        });
        known
    };
    let mut guess = None;
    let take = |patched, guess: &mut Option<Partitions>| match patched {
        Some(Patched::Certain(snapshot)) => Some(snapshot),
        Some(Patched::Guess(partitions)) => guess.replace(partitions).and(None),
        None => None,
    };
    let seen = in_memory(open);
    let is_near = |snapshot: &Arc<Snapshot>| match (snapshot.stamp, now.version()) {
        (Some(from), Some(to)) => {
            (0..=FEW_ENTRIES).contains(&to.seq.wrapping_sub(from.version.seq))
        }
        _ => false,
    };
    let is_quick = seen.iter().any(is_near);
    if is_quick && let Some(snapshot) = take(from_memory(open, &now, &seen)?, &mut guess) {
        return Ok(open.dataset.keep(snapshot.on(links)));
    }
    // The rest is slow, and another thread may be at it already.
    let building = open.dataset.recent.lock_building(&host::interruption(open.db))?;
    let known = in_memory(open);
    if (!is_quick || known.first().map(Arc::as_ptr) != seen.first().map(Arc::as_ptr))
        && let Some(snapshot) = take(from_memory(open, &now, &known)?, &mut guess)
    {
        return Ok(open.dataset.keep(snapshot.on(links)));
    }

    let stored = open.dataset.stored.manifest().ok();
    let manifest = stored.as_ref().filter(|manifest| manifest.label.is_on(graph));
    // The stamp of the stored index, if the guess is made from that.
    let mut guessed_from = None;
    if let Some(manifest) = manifest
        && (guess.is_none()
            || open.dataset.trust(open.db, &now, manifest.label.stamp) > Trust::Guess)
        && let Some(patched) = from_cache(open, &now, manifest, graph)?
    {
        if let Some(snapshot) = take(Some(patched), &mut guess) {
            return Ok(open.dataset.keep(snapshot.on(links)));
        }
        guessed_from = manifest.label.stamp;
    }

    let is_first = open.dataset.in_memory().is_empty();
    let guess = guess.or_else(|| known.first().map(|snapshot| snapshot.partitions.clone()));
    drop((seen, known));
    let (snapshot, was_known) = from_scan(open, &now, guess, manifest, graph)?;
    let snapshot = open.dataset.keep(snapshot.on(links));
    drop(building);
    let cache = &mut open.dataset.stored;
    match manifest {
        _ if !snapshot.is_committed => {}
        Some(manifest) if was_known => cache.confirm(manifest, &snapshot, guessed_from),
        _ if is_first && may_store => cache.offer(open.db, &snapshot, stored.as_ref())?,
        _ => {}
    }
    Ok(snapshot)
}

/// Patches the most trusted and then newest of `known` from which the log leads here.
fn from_memory(open: &mut Open, now: &Moment, known: &[Arc<Snapshot>]) -> Result<Option<Patched>> {
    let mut stamped: Vec<_> =
        known.iter().filter_map(|snapshot| Some((snapshot.stamp?, snapshot))).collect();
    // The order does not depend on whether the log is exact, which takes time to find out.
    stamped
        .sort_by_key(|&(stamp, _)| Reverse((now.trust(Some(stamp), || true), stamp.version.seq)));
    stamped.dedup_by_key(|&mut (stamp, _)| stamp);
    for (_, base) in stamped {
        if let Some(patched) = patch(open, now, base)? {
            // A base that is used again and again, as a savepoint's is, must stay in memory.
            open.dataset.recent.touch(base);
            return Ok(Some(patched));
        }
    }
    Ok(None)
}

fn from_cache(
    open: &mut Open,
    now: &Moment,
    manifest: &Manifest,
    graph: Option<&Graph>,
) -> Result<Option<Patched>> {
    if !can_reach(open, now, manifest)? {
        return Ok(None);
    }
    match open.dataset.stored.load(open.db, manifest, graph, true)? {
        Ok(stored) => patch(open, now, &stored),
        Err(_) => Ok(None),
    }
}

/// Reads the table, and tells whether `guess` or the cache had just these sites.
fn from_scan(
    open: &mut Open,
    now: &Moment,
    mut guess: Option<Partitions>,
    manifest: Option<&Manifest>,
    graph: Option<&Graph>,
) -> Result<(Snapshot, bool)> {
    let reader = &open.dataset.reader;
    let scan = Scan::of(open.db, reader, graph, &|_| {})?;
    let (skipped, mut was_known) = (scan.skipped, false);
    if guess.is_some() || manifest.is_some() {
        let found = partitions::fingerprint(
            scan.partitions.iter().map(|(key, sites)| (&**key, sites.fingerprint())),
        );
        let is_right = |guess: &Option<Partitions>| {
            guess.as_ref().is_some_and(|guess| guess.fingerprint() == found)
        };
        // On a graph, what is stored spares a search even if every p has changed.
        let is_of_use = |manifest: &&Manifest| match manifest.label.fingerprint == found {
            true => !is_right(&guess),
            false => graph.is_some() && guess.is_none(),
        };
        if let Some(manifest) = manifest.filter(is_of_use)
            && let Ok(stored) = open.dataset.stored.load(open.db, manifest, graph, true)?
        {
            guess = Some(stored.partitions);
        }
        was_known = is_right(&guess);
    }
    let partitions = match guess {
        Some(guess) if was_known => guess,
        guess => build(open.db, reader, scan, Strategy::Pareto, guess.as_ref())?,
    };
    let previous: Option<Stamp> = open.dataset.current.as_ref().and_then(|current| current.stamp);
    Ok((Snapshot::new(partitions, skipped).at(now, Basis::Scan { previous }), was_known))
}

/// Whether the log leads from the stored version to this one.
pub fn can_reach(open: &mut Open, now: &Moment, manifest: &Manifest) -> Result<bool> {
    let dataset = &mut *open.dataset;
    match (manifest.label.stamp, now.version(), &mut dataset.sites.log) {
        (Some(from), Some(to), Some(log)) => {
            Ok(super::patch::is_worth_it((from.version, to), manifest.label.sites)
                && log.read(open.db, (from.version, to), |_, _| {})?.is_some())
        }
        _ => Ok(false),
    }
}

/// `base` with the rows that the log names read again, if the log leads from it to `now`.
pub fn patch(open: &mut Open, now: &Moment, base: &Snapshot) -> Result<Option<Patched>> {
    let (db, dataset) = (open.db, &mut *open.dataset);
    let (Some(from), Some(to)) = (base.stamp, now.version()) else { return Ok(None) };
    let (snapshot, is_complete) = match &mut dataset.sites.log {
        _ if from.version == to => (base.clone(), true),
        None => return Ok(None),
        Some(log) => {
            let patched = dataset.patcher.patch(
                db,
                &dataset.reader,
                log,
                &base.partitions,
                (from.version, to),
            )?;
            let Some((partitions, span)) = patched else { return Ok(None) };
            (Snapshot { partitions, skipped: None, links: None, ..*base }, span.is_complete)
        }
    };
    Ok(Some(match dataset.trust(db, now, base.stamp) {
        Trust::Guess => Patched::Guess(snapshot.partitions),
        _ => Patched::Certain(snapshot.at(now, Basis::Patch { from, is_complete })),
    }))
}
