//! A dataset's index in the cache: what it is labelled with, and when it is written.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::Result;
use super::freshness::Stamp;
use super::partitions::Partitions;
use super::shards::{self, Loader, Shards};
use super::snapshot::{Snapshot, StampedGraph};
use crate::cache::{self, Cache, Miss};
use crate::index::support::{codec, memory};
use crate::index::{Graph, Index, Interrupt, Lists, Space};
use crate::store::catalogue::CatalogueEntry;
use crate::store::host::{HostDatabase, until_interrupted};
use crate::store::reader::{PartitionKey, Reader};

/// What the cache knows about the index that it holds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Label {
    #[serde(with = "codec::text")]
    meaning: String,
    /// A state of the table that had these sites.
    pub stamp: Option<Stamp>,
    /// The same of the links, and the fingerprint of their graph.
    pub links: Option<(Option<Stamp>, u128)>,
    pub fingerprint: u128,
    pub sites: usize,
    skipped: usize,
    /// The bounds between the shards.
    #[serde(with = "codec::block")]
    shards: Vec<u64>,
}

impl Label {
    pub fn is_on(&self, graph: Option<&Graph>) -> bool {
        self.links.map(|(_, fingerprint)| fingerprint) == graph.map(Graph::fingerprint)
    }

    fn of_links(links: &StampedGraph) -> (Option<Stamp>, u128) {
        (links.stamp.filter(Stamp::is_shared), links.graph.fingerprint())
    }
}

/// The key of the graph. A shard's is its number.
const GRAPH: &[u8] = b"graph";

pub type Manifest = cache::Manifest<Label>;

/// Why there is no index to load.
#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("the database is in memory, temporary or has been moved")]
    NoFile,
    #[error("{0}, so nothing of it is kept on disk")]
    Encrypted(String),
    #[error("the cache is for other options; lnn_rebuild replaces it")]
    OtherOptions,
    #[error("the links have changed since the index was stored; lnn_rebuild replaces it")]
    OtherLinks,
    #[error(transparent)]
    Cache(#[from] Miss),
}

pub struct StoredIndex {
    meaning: String,
    space: Space,
    /// `None` without a file, and within that if the cache is turned off.
    cache: Option<Option<Cache>>,
    encryption: Option<String>,
    /// Why the cache could not be written, the last time that we tried.
    pub failure: Option<String>,
}

impl StoredIndex {
    pub fn new(db: &Connection, entry: &CatalogueEntry, reader: &Reader) -> Self {
        let cache = locate(db, &entry.schema, &entry.name);
        let encryption =
            cache.as_ref().and_then(|_| HostDatabase::new(db, &entry.schema).sign_of_encryption());
        Self { meaning: reader.meaning(), space: reader.space, cache, encryption, failure: None }
    }

    /// Deletes the cache of the dataset `name`.
    pub fn remove(db: &Connection, schema: &str, name: &str) {
        locate(db, schema, name).flatten().iter().for_each(Cache::remove);
    }

    pub fn cache(&self) -> Result<&Cache, Unavailable> {
        match (&self.cache, &self.encryption) {
            (None, _) => Err(Unavailable::NoFile),
            (_, Some(sign)) => Err(Unavailable::Encrypted(sign.clone())),
            (Some(cache), _) => Ok(cache.as_ref().ok_or(Miss::Off)?),
        }
    }

    pub fn manifest(&self) -> Result<Manifest, Unavailable> {
        let manifest: Manifest = self.cache()?.manifest()?;
        if manifest.label.meaning == self.meaning {
            Ok(manifest)
        } else {
            Err(Unavailable::OtherOptions)
        }
    }

    /// The index that `manifest` describes, or why there is none. Only an interrupt is an error. If it
    /// `may_wait`, each of many partitions is loaded when it is first asked for.
    pub fn load(
        &self,
        db: &Connection,
        manifest: &Manifest,
        graph: Option<&Graph>,
        may_wait: bool,
    ) -> Result<Result<Snapshot, Unavailable>> {
        let Label { stamp, fingerprint, skipped, sites, ref shards, .. } = manifest.label;
        let load = |interrupted: Interrupt| {
            let mut partitions = Partitions::new(self.space, graph).map_err(|_| other_sites())?;
            let load = loader(self.cache()?.clone(), manifest.clone(), self.space, graph.cloned());
            if may_wait && !shards.is_empty() && Shards::can_wait() {
                partitions =
                    partitions.of_shards(Shards::new(shards.clone(), load), sites, fingerprint);
            } else {
                let all = load(&Vec::from_iter(0..=shards.len()), interrupted)?;
                all.into_iter().flatten().for_each(|(key, index)| partitions.set(&key, index));
            }
            match partitions.fingerprint() == fingerprint {
                true => Ok(Snapshot { stamp, ..Snapshot::new(partitions, skipped) }),
                false => Err(other_sites().into()),
            }
        };
        until_interrupted(db, load)
    }

    /// The graph that `manifest` describes, or why there is none.
    pub fn load_graph(
        &self,
        db: &Connection,
        manifest: &Manifest,
    ) -> Result<Result<Graph, Unavailable>> {
        until_interrupted(db, |interrupted| {
            let mut stored = self.cache()?.open(manifest, interrupted)?;
            let part = stored.parts()?.into_iter().find(|part| *part.key == *GRAPH);
            let graph = part
                .map(|part| stored.get(&part))
                .transpose()?
                .filter(|graph| manifest.label.is_on(Some(graph)));
            Ok(graph.ok_or_else(|| {
                Miss::Damaged("it holds another graph than its manifest says".into())
            })?)
        })
    }

    /// Notes that a scan of the links has found the stored graph, if it has.
    pub fn confirm_graph(&self, seen: &Manifest, scanned: &StampedGraph) {
        let mut manifest = seen.clone();
        manifest.label.links = Some(Label::of_links(scanned));
        if seen.label.is_on(Some(&scanned.graph))
            && scanned.stamp.is_some_and(|stamp| stamp.is_shared())
            && manifest != *seen
        {
            let _ = self.if_unchanged(Some(seen), |writer| writer.relabel(&manifest));
        }
    }

    /// Stores a rebuilt `snapshot`, after waiting for any other writer.
    pub fn store(&mut self, db: &Connection, snapshot: &Snapshot) -> Result<()> {
        const PATIENCE: Duration = Duration::from_secs(2);
        if self.encryption.is_some() {
            // It may date from before the database was encrypted.
            self.cache.iter().flatten().for_each(Cache::remove);
        }
        let patience = PATIENCE + Duration::from_micros(snapshot.partitions.sites() as u64);
        let store = |stop: Interrupt| {
            Ok::<_, Unavailable>(self.publish(
                &self.cache()?.writer(patience, stop)?,
                snapshot,
                stop,
            )?)
        };
        self.failure = until_interrupted(db, store)?.err().map(|why| why.to_string());
        Ok(())
    }

    /// Stores what a query had to build, unless another process has stored something since `seen`.
    pub fn offer(
        &mut self,
        db: &Connection,
        snapshot: &Snapshot,
        seen: Option<&Manifest>,
    ) -> Result<()> {
        let offer = |stop: Interrupt| {
            self.if_unchanged(seen, |writer| self.publish(writer, snapshot, stop))
        };
        self.failure = until_interrupted(db, offer)?.err().map(|why| why.to_string());
        Ok(())
    }

    /// Notes that a scan has found the stored sites in `scanned`, or found them right after a patch from
    /// the stamp `patched_from`. That spares the next process the scan.
    pub fn confirm(&self, seen: &Manifest, scanned: &Snapshot, patched_from: Option<Stamp>) {
        let Some(stamp) = scanned.stamp.filter(Stamp::is_shared) else { return };
        let mut manifest = seen.clone();
        let label = &mut manifest.label;
        if label.fingerprint == scanned.partitions.fingerprint() {
            (label.stamp, label.skipped) = (Some(stamp), scanned.skipped.unwrap_or(label.skipped));
        } else if let Some(Stamp { version, .. }) = patched_from {
            label.stamp = Some(Stamp { version, ..stamp });
        }
        if manifest != *seen {
            let _ = self.if_unchanged(Some(seen), |writer| writer.relabel(&manifest));
        }
    }

    fn if_unchanged(
        &self,
        seen: Option<&Manifest>,
        change: impl FnOnce(&cache::Writer) -> Result<(), Miss>,
    ) -> Result<(), Unavailable> {
        let writer = self.cache()?.writer(Duration::ZERO, &|| false)?;
        if self.manifest().ok().as_ref() == seen {
            change(&writer)?;
        }
        Ok(())
    }

    fn publish(
        &self,
        writer: &cache::Writer,
        snapshot: &Snapshot,
        interrupted: Interrupt,
    ) -> Result<(), Miss> {
        let Snapshot { partitions, stamp, links, skipped, .. } = snapshot;
        let all = partitions.all(interrupted).map_err(|_| other_sites())?;
        let mut all = memory::collect(all)?;
        let (shards, lengths) = shards::cut(&mut all);
        let label = Label {
            shards,
            meaning: self.meaning.clone(),
            stamp: stamp.filter(Stamp::is_shared),
            links: links.as_ref().map(Label::of_links),
            fingerprint: partitions.fingerprint(),
            sites: partitions.sites(),
            skipped: skipped.unwrap_or_default(),
        };
        writer.publish(label, interrupted, |values| {
            links.iter().try_for_each(|links| values.put(GRAPH, &links.graph))?;
            let mut rest = all.into_iter().map(|(key, index)| (key, index, index.lists()));
            lengths.into_iter().zip(0u64..).try_for_each(|(length, number)| {
                values.put(&number.to_le_bytes(), &Vec::from_iter(rest.by_ref().take(length)))
            })
        })
    }
}

fn other_sites() -> Miss {
    Miss::Damaged("it holds other sites than its manifest says".into())
}

/// The version stays in the cache for as long as the result is kept, whatever is stored after it.
fn loader(cache: Cache, manifest: Manifest, space: Space, graph: Option<Graph>) -> Loader {
    let kept = cache.keep(&manifest);
    Box::new(move |numbers, interrupted| {
        let (_kept, mut stored) = (&kept, cache.open(&manifest, interrupted)?);
        let mut parts = stored.parts()?;
        parts.retain(|part| *part.key != *GRAPH);
        let restore = |(key, index, lists): (PartitionKey, Index, Option<Arc<Lists>>)| {
            let index = match &graph {
                Some(graph) => index.restored_on(graph, lists).ok(),
                None => Some(index),
            };
            Ok((key, index.filter(|index| index.space() == space).ok_or_else(other_sites)?))
        };
        let shard = |&number: &usize| {
            let shard: Vec<_> = stored.get(parts.get(number).ok_or_else(other_sites)?)?;
            shard.into_iter().map(restore).collect()
        };
        numbers.iter().map(shard).collect()
    })
}

fn locate(db: &Connection, schema: &str, name: &str) -> Option<Option<Cache>> {
    let path = HostDatabase::new(db, schema).path()?;
    Some(Cache::locate(&path, &path.metadata().ok()?, name))
}
