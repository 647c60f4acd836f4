//! What a dataset has by living in a file: an identity that other connections and processes agree on,
//! and a place in the cache.

use std::fs::Metadata;
use std::hash::Hash;
use std::time::Duration;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::partitions::Partitions;
use super::snapshot::{Lineage, Snapshot, Stamp};
use crate::cache::{self, Cache, Miss};
use crate::crs::Kind;
use crate::index::support::codec;
use crate::index::{Index, Interrupt, Space};
use crate::store::catalogue::Entry;
use crate::store::host::Database;
use crate::store::names::quote;
use crate::store::reader::PartitionKey;

/// What the cache knows about the index that it holds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Label {
    #[serde(deserialize_with = "codec::borrowed_text")]
    options: String,
    /// A state of the table that had these sites.
    pub stamp: Option<Stamp>,
    pub fingerprint: u128,
    pub sites: usize,
    skipped: usize,
}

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
    #[error(transparent)]
    Cache(#[from] Miss),
}

pub struct Home {
    /// Equal for the connections that may share this dataset's snapshots.
    pub key: Option<u128>,
    pub lineage: Option<Lineage>,
    pub options: String,
    cache: Option<Cache>,
    has_file: bool,
    encryption: Option<String>,
}

impl Home {
    /// The caller must hold a read transaction, in which it has read `entry`.
    pub fn find(db: &Connection, entry: &Entry, kind: Kind) -> Self {
        let database = Database::new(db, &entry.schema);
        // The same options mean another index once the layer declares another system.
        let options = format!("{} {kind:?}", entry.options);
        let Some((path, file)) =
            database.path().and_then(|path| path.metadata().ok().map(|file| (path, file)))
        else {
            return Self {
                key: None,
                lineage: None,
                options,
                cache: None,
                has_file: false,
                encryption: None,
            };
        };
        let sql = format!("PRAGMA {}.schema_version", quote(&entry.schema));
        let schema_version: Option<i64> = db.query_row(&sql, [], |row| row.get(0)).ok();
        // Each connection may attach the file under a name of its own.
        let row = Entry { schema: String::new(), ..entry.clone() };
        Self {
            key: Some(hash((&path, &entry.name, &options))),
            lineage: schema_version
                .map(|version| Lineage::Public(hash((&path, identity(&file), version, row)))),
            options,
            cache: Cache::locate(&path, &file, &entry.name),
            has_file: true,
            encryption: database.sign_of_encryption(),
        }
    }

    pub fn cache(&self) -> Result<&Cache, Unavailable> {
        match (&self.cache, &self.encryption) {
            _ if !self.has_file => Err(Unavailable::NoFile),
            (_, Some(sign)) => Err(Unavailable::Encrypted(sign.clone())),
            (cache, _) => Ok(cache.as_ref().ok_or(Miss::Off)?),
        }
    }

    pub fn manifest(&self) -> Result<Manifest, Unavailable> {
        let manifest: Manifest = self.cache()?.manifest()?;
        if manifest.label.options == self.options {
            Ok(manifest)
        } else {
            Err(Unavailable::OtherOptions)
        }
    }

    pub fn load(
        &self,
        manifest: &Manifest,
        space: Space,
        interrupted: Interrupt,
    ) -> Result<Snapshot, Unavailable> {
        let Label { stamp, fingerprint, skipped, .. } = manifest.label;
        let mut stored = self.cache()?.open(manifest, interrupted)?;
        let parts = stored.parts()?.into_iter();
        let indexes = parts.map(|part| stored.get(&part).map(|index| (part.key, index)));
        let indexes: Vec<(PartitionKey, Index)> = indexes.collect::<Result<_, _>>()?;
        let fits = indexes.iter().all(|(_, index)| index.space() == space);
        match Partitions::new(space, indexes) {
            Ok(partitions) if fits && partitions.fingerprint() == fingerprint => {
                Ok(Snapshot { stamp, ..Snapshot::new(partitions, skipped) })
            }
            _ => Err(Miss::Damaged("it holds other sites than its manifest says".into()).into()),
        }
    }

    /// Stores a rebuilt `snapshot`, after waiting for any other writer.
    pub fn store(
        &self,
        snapshot: &Snapshot,
        interrupted: &dyn Fn() -> bool,
    ) -> Result<(), Unavailable> {
        const PATIENCE: Duration = Duration::from_secs(2);
        if self.encryption.is_some() {
            // It may date from before the database was encrypted.
            self.remove_cache();
        }
        let patience = PATIENCE + Duration::from_micros(snapshot.partitions.sites() as u64);
        Ok(self.publish(&self.cache()?.writer(patience, interrupted)?, snapshot, interrupted)?)
    }

    /// Stores what a query had to build, unless another process has stored something since `seen`.
    pub fn offer(
        &self,
        snapshot: &Snapshot,
        seen: Option<&Manifest>,
        interrupted: Interrupt,
    ) -> Result<(), Unavailable> {
        self.if_unchanged(seen, |writer| self.publish(writer, snapshot, interrupted))
    }

    /// Notes that a scan has found the stored sites at `stamp`, which spares the next process the scan.
    pub fn confirm(&self, seen: &Manifest, stamp: Stamp, skipped: Option<usize>) {
        let mut manifest = seen.clone();
        manifest.label.stamp = Some(stamp);
        manifest.label.skipped = skipped.unwrap_or(seen.label.skipped);
        if manifest != *seen && matches!(stamp.lineage, Lineage::Public(_)) {
            let _ = self.if_unchanged(Some(seen), |writer| writer.relabel(&manifest));
        }
    }

    pub fn remove_cache(&self) {
        self.cache.iter().for_each(Cache::remove);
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
        let Snapshot { partitions, stamp, skipped, .. } = snapshot;
        let label = Label {
            options: self.options.clone(),
            stamp: stamp.filter(|stamp| matches!(stamp.lineage, Lineage::Public(_))),
            fingerprint: partitions.fingerprint(),
            sites: partitions.sites(),
            skipped: skipped.unwrap_or_default(),
        };
        writer.publish(label, interrupted, |values| {
            partitions.iter().try_for_each(|(key, index)| values.put(key, index))
        })
    }
}

/// What tells a file from one that later takes its path. File systems reuse inode numbers at once.
fn identity(file: &Metadata) -> impl Hash {
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(file);
    #[cfg(not(unix))]
    let inode = ();
    (inode, file.created().ok())
}

fn hash(value: impl Hash) -> u128 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.digest128()
}
