//! Built indexes on disk, so that a new process need not build them again.
//!
//! Each dataset has a folder with one sled database for its stored version, and a manifest that names
//! it and holds a checksum of each of its files. A version is never changed once written, and renaming
//! the manifest publishes it. Nothing here is needed for an answer: every failure is a [`Miss`].

mod access;
mod version;

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::index::codec;
use access::Access;
use version::Version;

const MANIFEST: &str = "manifest";
const LOCK: &str = "lock";
/// Another release may lay out its indexes otherwise, so its cache is a miss.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Why the cache is of no use just now.
#[derive(Debug, thiserror::Error)]
pub enum Miss {
    #[error("LNN_CACHE_DIR is off")]
    Off,
    #[error("nothing is stored; lnn_rebuild stores the index")]
    Empty,
    #[error("the cache is damaged ({0}); lnn_rebuild replaces it")]
    Damaged(String),
    #[error("the cache was written by sqlite-lnn {0}; lnn_rebuild replaces it")]
    OtherRelease(String),
    #[error("another process is writing the cache")]
    Locked,
    #[error(
        "this process was forked from one that had used the cache, and sled's threads do not survive that"
    )]
    Forked,
    #[error("cannot use {}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
}

impl Miss {
    fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io { path: path.to_owned(), error }
    }
}

/// What is stored, under a label of the caller's.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest<L> {
    #[serde(deserialize_with = "codec::borrowed_text")]
    release: String,
    pub label: L,
    version: Version,
}

/// One dataset's place in the cache.
pub struct Cache {
    /// The folder of all the database's datasets.
    root: PathBuf,
    folder: PathBuf,
    access: Access,
}

impl Cache {
    /// The cache of `dataset` in the file `database`. It need not exist. `None` if it is turned off.
    pub fn locate(database: &Path, metadata: &Metadata, dataset: &str) -> Option<Self> {
        let hash = |bytes: &[u8]| format!("{:016x}", xxh3_64(bytes));
        let mut name = database.file_name().unwrap_or_default().to_owned();
        let mut access = Access::of(metadata);
        let parent = match std::env::var_os("LNN_CACHE_DIR").filter(|folder| !folder.is_empty()) {
            Some(folder) if folder.eq_ignore_ascii_case("off") => return None,
            Some(folder) => {
                name.push(format!("-{}", hash(database.as_os_str().as_encoded_bytes())));
                access = access.away_from(database);
                std::path::absolute(&folder).unwrap_or(folder.into())
            }
            None => database.parent().unwrap_or(database).to_owned(),
        };
        name.push("-lnn");
        let root = parent.join(name);
        // The database may have been made private since the cache was written.
        let _ = access.narrow(&root);
        Some(Self {
            folder: root.join(hash(dataset.to_ascii_lowercase().as_bytes())),
            root,
            access,
        })
    }

    pub fn manifest<L: DeserializeOwned>(&self) -> Result<Manifest<L>, Miss> {
        const LONGEST: u64 = 1 << 20;
        let path = self.folder.join(MANIFEST);
        match fs::metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Miss::Empty),
            Ok(file) if !file.is_file() || file.len() > LONGEST => {
                return Err(Miss::Damaged(MANIFEST.into()));
            }
            _ => {}
        }
        let bytes = fs::read(&path).map_err(Miss::at(&path))?;
        let manifest: Manifest<L> =
            codec::decode(&bytes).map_err(|_| Miss::Damaged(MANIFEST.into()))?;
        if manifest.release == RELEASE {
            Ok(manifest)
        } else {
            Err(Miss::OtherRelease(manifest.release))
        }
    }

    /// The value that `manifest` describes.
    pub fn load<L, T: DeserializeOwned>(&self, manifest: &Manifest<L>) -> Result<T, Miss> {
        codec::decode(&manifest.version.read(&self.folder)?)
            .map_err(|error| Miss::Damaged(error.to_string()))
    }

    /// The sole right to change this dataset's cache, if it can be had within `patience`.
    pub fn writer(
        &self,
        patience: Duration,
        interrupted: &dyn Fn() -> bool,
    ) -> Result<Writer<'_>, Miss> {
        let parent = self.root.parent().unwrap_or(&self.root);
        fs::create_dir_all(parent).map_err(Miss::at(parent))?;
        for folder in [&self.root, &self.folder] {
            self.access.create_folder(folder).map_err(Miss::at(folder))?;
        }
        let path = self.folder.join(LOCK);
        if fs::symlink_metadata(&path).is_ok_and(|lock| !lock.is_file()) {
            remove(&path).map_err(Miss::at(&path))?;
        }
        let lock =
            File::options().append(true).create(true).open(&path).map_err(Miss::at(&path))?;
        let _ = self.access.grant(&path);
        let start = Instant::now();
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Writer { cache: self, lock }),
                Err(TryLockError::Error(error)) => return Err(Miss::Io { path, error }),
                Err(_) if start.elapsed() >= patience || interrupted() => return Err(Miss::Locked),
                Err(_) => std::thread::sleep(Duration::from_millis(2)),
            }
        }
    }

    /// Finds out whether a writer could begin, and leaves nothing behind.
    pub fn check_writable(&self) -> Result<(), Miss> {
        let existing =
            self.folder.ancestors().find(|folder| folder.exists()).unwrap_or(&self.folder);
        tempfile::tempfile_in(existing)
            .map(drop)
            .map_err(|error| Miss::at(existing)(error.kind().into()))
    }

    /// Deletes this dataset's cache, and the database's folder if that leaves it empty.
    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.folder);
        let _ = fs::remove_dir(&self.root);
    }
}

pub struct Writer<'a> {
    cache: &'a Cache,
    lock: File,
}

impl Writer<'_> {
    /// Stores `value` in place of whatever was there.
    pub fn publish<L: Serialize + DeserializeOwned>(
        &self,
        label: L,
        value: &impl Serialize,
    ) -> Result<(), Miss> {
        let Cache { folder, access, .. } = self.cache;
        // Clearing first bounds the folder even if every writer is killed half way.
        self.clear_unpublished::<L>();
        let published = Version::write(folder, access, &codec::encode(value)).and_then(|version| {
            self.relabel(&Manifest { release: RELEASE.into(), label, version })
        });
        self.clear_unpublished::<L>();
        published
    }

    /// Replaces the manifest in one step.
    pub fn relabel<L: Serialize>(&self, manifest: &Manifest<L>) -> Result<(), Miss> {
        let Cache { folder, access, .. } = self.cache;
        let path = folder.join(MANIFEST);
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&codec::encode(manifest))?;
            access.grant(draft.path())?;
            if path.is_dir() {
                remove(&path)?;
            }
            Ok(draft.persist(&path).map(drop)?)
        };
        write().map_err(Miss::at(&path))
    }

    fn clear_unpublished<L: DeserializeOwned>(&self) {
        let published =
            self.cache.manifest::<L>().map(|manifest| manifest.version.name()).unwrap_or_default();
        for entry in fs::read_dir(&self.cache.folder).into_iter().flatten().flatten() {
            let is_kept =
                [MANIFEST, LOCK, &published].iter().any(|name| entry.file_name() == *name);
            if !is_kept && let Ok(_unread) = version::exclude_readers(&entry.path()) {
                let _ = remove(&entry.path());
            }
        }
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        // Closing is not enough if a child process has inherited the descriptor.
        let _ = self.lock.unlock();
    }
}

fn remove(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}
