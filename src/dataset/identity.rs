//! What a dataset has by living in a file: names on which other connections and processes agree.

use std::fs::Metadata;
use std::hash::Hash;

use rusqlite::Connection;
use xxhash_rust::xxh3::Xxh3;

use crate::store::catalogue::CatalogueEntry;
use crate::store::host::HostDatabase;
use crate::store::names::quote;
use crate::store::reader::Reader;

pub struct Identity {
    /// Equal for the connections that may share the dataset's snapshots.
    pub key: u128,
    /// Equal as long as the file, its schema's version and the dataset are the same.
    pub lineage: Option<u128>,
}

impl Identity {
    /// The caller must hold a read transaction, in which it has read `entry`.
    pub fn of(db: &Connection, entry: &CatalogueEntry, reader: &Reader) -> Option<Self> {
        let key = Self::key(db, entry)?;
        let file = file_identity(&HostDatabase::new(db, &entry.schema).path()?.metadata().ok()?);
        let sql = format!("PRAGMA {}.schema_version", quote(&entry.schema));
        let schema_version: Option<i64> = db.query_row(&sql, [], |row| row.get(0)).ok();
        // Each connection may attach the file under a name of its own.
        let row = CatalogueEntry { schema: String::new(), ..entry.clone() };
        let lineage =
            schema_version.map(|version| hash((key, file, version, row, reader.meaning())));
        Some(Self { key, lineage })
    }

    pub fn key(db: &Connection, entry: &CatalogueEntry) -> Option<u128> {
        Some(hash((HostDatabase::new(db, &entry.schema).path()?, &entry.name)))
    }
}

/// What tells a file from one that later takes its path. File systems reuse inode numbers at once.
fn file_identity(file: &Metadata) -> impl Hash + use<> {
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
