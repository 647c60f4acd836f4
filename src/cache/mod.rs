//! Built indexes on disk, so that a new process need not build them again.
//!
//! Each dataset has a folder with one sled database for its stored version, and a manifest that names
//! it and lists its files. A version is never changed once written, and renaming the manifest publishes
//! it. Nothing here is needed for an answer: every failure is a [`Miss`].
//!
//! From the top down: `folder` has a version's files, `values` what is in them, and `sled_thread` sled.

mod access;
mod folder;
mod limits;
mod miss;
mod scratch;
mod sled_thread;
mod values;

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::index::Interrupt;
use crate::index::support::codec;
use access::Access;
use folder::SledFolder;
pub use miss::Miss;
#[cfg(all(unix, feature = "extension"))]
pub use scratch::Scratch;
pub use values::{ValueReader, ValueWriter};

const MANIFEST: &str = "manifest";
const LOCK: &str = "lock";
/// Another release may lay out its indexes otherwise, so its cache is a miss.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// What is stored, under a label of the caller's.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest<L> {
    #[serde(with = "codec::text")]
    release: String,
    pub label: L,
    version: SledFolder,
}

/// One dataset's place in the cache.
#[derive(Clone)]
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
        match codec::decode::<Manifest<L>>(&bytes) {
            Ok(manifest) if manifest.release == RELEASE => Ok(manifest),
            Err(_) if !codec::is_other_format(&bytes) => Err(Miss::Damaged(MANIFEST.into())),
            _ => Err(Miss::OtherRelease),
        }
    }

    /// The values that `manifest` describes.
    pub fn open<'a, L: DeserializeOwned>(
        &self,
        manifest: &Manifest<L>,
        interrupted: Interrupt<'a>,
    ) -> Result<ValueReader<'a>, Miss> {
        // A writer that was killed may be the last for a long time.
        if self.unpublished(&manifest.version.name()).next().is_some()
            && let Ok(writer) = self.writer(Duration::ZERO, &|| false)
        {
            writer.clear_unpublished::<L>();
        }
        manifest.version.open(&self.folder, interrupted)
    }

    /// A lock that keeps writers from deleting the version of `manifest`.
    pub fn keep<L>(&self, manifest: &Manifest<L>) -> Option<File> {
        manifest.version.keep(&self.folder)
    }

    /// What the dataset's folder holds beside the version named `published`.
    fn unpublished(&self, published: &str) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries
            .filter(move |entry| {
                [MANIFEST, LOCK, published].iter().all(|name| entry.file_name() != *name)
            })
            .map(|entry| entry.path())
    }

    /// The sole right to change this dataset's cache, if it can be had within `patience`.
    pub fn writer(&self, patience: Duration, interrupted: Interrupt) -> Result<Writer<'_>, Miss> {
        limits::check_file_size()?;
        let parent = self.root.parent().unwrap_or(&self.root);
        fs::create_dir_all(parent).map_err(Miss::at(parent))?;
        for folder in [&self.root, &self.folder] {
            self.access.create_folder(folder).map_err(Miss::at(folder))?;
        }
        let path = self.folder.join(LOCK);
        if fs::symlink_metadata(&path).is_ok_and(|lock| !lock.is_file()) {
            remove(&path).map_err(Miss::at(&path))?;
        }
        let lock = access::open_lock(&path).map_err(Miss::at(&path))?;
        let _ = self.access.grant(&path);
        let start = Instant::now();
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Writer { cache: self, lock }),
                Err(TryLockError::Error(error)) => return Err(Miss::Io { path, error }),
                Err(_) if start.elapsed() >= patience => return Err(Miss::Locked),
                Err(_) if interrupted() => return Err(Miss::Interrupted),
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
    /// Stores the values that `fill` puts, in place of whatever was there.
    pub fn publish<L: Serialize + DeserializeOwned>(
        &self,
        label: L,
        interrupted: Interrupt,
        fill: impl FnOnce(&mut ValueWriter) -> Result<(), Miss>,
    ) -> Result<(), Miss> {
        let Cache { folder, access, .. } = self.cache;
        scratch::remove_abandoned();
        // Clearing first bounds the folder even if every writer is killed half way.
        self.clear_unpublished::<L>();
        let published = SledFolder::write(folder, access, interrupted, fill).and_then(|version| {
            self.relabel(&Manifest { release: RELEASE.into(), label, version })
        });
        self.clear_unpublished::<L>();
        published
    }

    /// Replaces the manifest in one step.
    pub fn relabel<L: Serialize>(&self, manifest: &Manifest<L>) -> Result<(), Miss> {
        let Cache { folder, access, .. } = self.cache;
        let path = folder.join(MANIFEST);
        let bytes = codec::encode(manifest)?;
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&bytes)?;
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
        for path in self.cache.unpublished(&published) {
            if let Ok(_unread) = folder::exclude_readers(&path) {
                let _ = remove(&path);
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
