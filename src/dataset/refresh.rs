//! Finding the snapshot for a version that this connection has not seen, by the cheapest safe way.

use std::cmp::Reverse;
use std::sync::Arc;

use rusqlite::Connection;

use super::binding::Open;
use super::home::Manifest;
use super::partitions::{self, Partitions};
use super::snapshot::{Lineage, Snapshot, Stamp};
use super::{Error, Result};
use crate::index::{self, Index, Strategy};
use crate::store::host;
use crate::store::reader::{Reader, Scan};

/// An earlier snapshot, patched up to the current version.
pub struct Patched {
    pub snapshot: Snapshot,
    /// Whether it is sure to be right. If not, it is a guess that a scan may confirm.
    pub is_certain: bool,
}

impl Open<'_> {
    #[cold]
    pub(super) fn refresh(&mut self, may_store: bool) -> Result<Arc<Snapshot>> {
        let seen = self.dataset.known_snapshots();
        let mut patched = self.patch_best(&seen)?;
        if let Some(Patched { snapshot, .. }) = patched.take_if(|patched| patched.is_certain) {
            return Ok(self.adopt(snapshot));
        }
        let turn = self.dataset.shelf.take_turn(&host::interruption(self.db))?;
        let mut known = self.dataset.known_snapshots();
        if known.first().map(Arc::as_ptr) != seen.first().map(Arc::as_ptr) {
            patched = self.patch_best(&known)?;
        }
        drop(seen);

        let manifest = self.dataset.home.manifest().ok();
        let mut is_from_cache = false;
        if let Some(manifest) = &manifest
            && !patched.as_ref().is_some_and(|patched| patched.is_certain)
            && (patched.is_none() || self.is_certain_from(manifest.label.stamp))
            && let Some(loaded) = self.patch_stored(manifest)?
        {
            (patched, is_from_cache) = (Some(loaded), true);
        }
        let is_first = known.is_empty();
        let guess = match patched {
            Some(Patched { snapshot, is_certain: true }) => return Ok(self.adopt(snapshot)),
            Some(Patched { snapshot, .. }) => Some(snapshot.partitions),
            None => known.drain(..).next().map(|snapshot| snapshot.partitions.clone()),
        };
        let (snapshot, was_known) = self.scan(guess, manifest.as_ref(), is_from_cache)?;
        drop(turn);
        if is_first && may_store && !was_known && !self.is_writing() {
            let stored = host::until_interrupted(self.db, |stop| {
                self.dataset.home.offer(&snapshot, manifest.as_ref(), stop)
            })?;
            self.dataset.store_failure = stored.err().map(|why| why.to_string());
        }
        Ok(snapshot)
    }

    /// Reads the table, and tells whether `guess` or the cache had just these sites.
    fn scan(
        &mut self,
        mut guess: Option<Partitions>,
        manifest: Option<&Manifest>,
        is_from_cache: bool,
    ) -> Result<(Arc<Snapshot>, bool)> {
        let reader = self.dataset.reader.clone();
        let scan = reader.scan(self.db, &|_| {})?;
        let has_rivals = guess.is_some() || manifest.is_some();
        let prints: Vec<u128> = scan
            .partitions
            .iter()
            .filter(|_| has_rivals)
            .map(|(_, sites)| sites.fingerprint())
            .collect();
        let print = partitions::fingerprint(
            scan.partitions.iter().map(|(key, _)| &**key).zip(prints.iter().copied()),
        );
        let is_right = |guess: &Option<Partitions>| {
            guess.as_ref().is_some_and(|guess| guess.fingerprint() == print)
        };
        let matching = manifest.filter(|manifest| manifest.label.fingerprint == print);
        if let Some(manifest) = matching.filter(|_| !is_right(&guess)) {
            guess = host::until_interrupted(self.db, |stop| {
                self.dataset.home.load(manifest, reader.space, stop)
            })?
            .map(|stored| stored.partitions)
            .ok()
            .or(guess);
        }
        let (was_known, skipped) = (is_right(&guess), scan.skipped);
        let partitions = match guess {
            Some(guess) if was_known => guess,
            guess => build(self.db, &reader, scan, Strategy::Pareto, |place, key| {
                let index = guess.as_ref()?.get(key).index();
                (index.fingerprint() == prints[place]).then(|| index.clone())
            })?,
        };
        let snapshot = self.adopt(Snapshot::new(partitions, skipped));

        if let Some(stamp) = snapshot.stamp.filter(|_| was_known && !self.is_writing()) {
            if let Some(manifest) = matching {
                self.dataset.home.confirm(manifest, stamp, Some(skipped));
            } else if let Some(manifest) = manifest.filter(|_| is_from_cache)
                && let Some(Stamp { version, .. }) = manifest.label.stamp
            {
                self.dataset.home.confirm(manifest, Stamp { version, ..stamp }, None);
            }
        }
        Ok((snapshot, was_known))
    }

    /// Patches the newest of `known` from which the log leads here, preferring those that we trust.
    fn patch_best(&mut self, known: &[Arc<Snapshot>]) -> Result<Option<Patched>> {
        let mut stamped: Vec<_> =
            known.iter().filter_map(|snapshot| Some((snapshot.stamp?, snapshot))).collect();
        stamped.sort_by_key(|&(stamp, _)| Reverse((self.dataset.trusts(stamp), stamp.version.seq)));
        stamped.dedup_by_key(|&mut (stamp, _)| stamp);
        for (_, base) in stamped {
            if let Some(patched) = self.patch(base)? {
                // A base that is used again and again, as a savepoint's is, must stay on the shelf.
                self.dataset.shelf.put(base, false);
                return Ok(Some(patched));
            }
        }
        Ok(None)
    }

    fn patch_stored(&mut self, manifest: &Manifest) -> Result<Option<Patched>> {
        if !self.can_reach(manifest)? {
            return Ok(None);
        }
        let Ok(stored) = host::until_interrupted(self.db, |stop| {
            self.dataset.home.load(manifest, self.dataset.reader.space, stop)
        })?
        else {
            return Ok(None);
        };
        self.patch(&stored)
    }

    /// Whether the log leads from the stored version to this one.
    pub(super) fn can_reach(&mut self, manifest: &Manifest) -> Result<bool> {
        match (manifest.label.stamp, self.version(), &mut self.dataset.patcher) {
            (Some(from), Some(to), Some(patcher)) => {
                patcher.can_reach(self.db, (from.version, to), manifest.label.sites)
            }
            _ => Ok(false),
        }
    }

    pub(super) fn patch(&mut self, base: &Snapshot) -> Result<Option<Patched>> {
        let (Some(from), Some(to), Some(patcher)) =
            (base.stamp, self.version(), &mut self.dataset.patcher)
        else {
            return Ok(None);
        };
        let snapshot = if from.version == to {
            base.clone()
        } else {
            match patcher.patch(
                self.db,
                &self.dataset.reader,
                &base.partitions,
                (from.version, to),
            )? {
                Some(partitions) => {
                    Snapshot { partitions, stamp: None, skipped: None, family: base.family }
                }
                None => return Ok(None),
            }
        };
        if self.dataset.trusts(from) && matches!(from.lineage, Lineage::Public(_)) {
            self.dataset.vouch_for_schema();
        }
        Ok(Some(Patched { snapshot, is_certain: self.is_certain_from(Some(from)) }))
    }

    fn is_certain_from(&mut self, stamp: Option<Stamp>) -> bool {
        stamp.is_some_and(|stamp| {
            self.dataset.trusts(stamp)
                && (Some(stamp.version) == self.version()
                    || self.dataset.are_triggers_exact(self.db))
        })
    }
}

/// Indexes each partition of `scan` for which `reuse`, given its place and key, has no index.
pub fn build(
    db: &Connection,
    reader: &Reader,
    scan: Scan,
    strategy: Strategy,
    reuse: impl Fn(usize, &[u8]) -> Option<Index>,
) -> Result<Partitions> {
    let interrupted = host::interruption(db);
    let indexes = scan.partitions.into_iter().enumerate().map(|(place, (key, sites))| {
        if interrupted() {
            return Err(index::Error::Interrupted);
        }
        let index =
            reuse(place, &key).map_or_else(|| Index::build(sites, strategy, &interrupted), Ok)?;
        Ok((key, index))
    });
    match indexes.collect() {
        Ok(indexes) => Partitions::new(reader.space, indexes),
        Err(error @ index::Error::DuplicateId(_)) => {
            reader.find_repeated_id(db).and(Err(Error::Index(error)))
        }
        Err(error) => Err(error.into()),
    }
}
