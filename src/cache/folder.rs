//! The folder of one stored version, which holds a sled database.
//!
//! sled locks a folder against other readers, writes to it on opening, and may panic or lose keys when
//! it is damaged. So it never opens a published folder. A reader gives it a temporary one, with checked
//! copies of the few small files and links to the blobs, which hold the data and which sled only
//! reads. That also serves from a read-only folder.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::access::Access;
use super::limits::LARGEST_FILE;
use super::miss::Miss;
use super::scratch::Scratch;
use super::sled_thread::{OpenMode, SledThread};
use super::values::{SMALLEST_CHUNK, ValueReader, ValueWriter};
use crate::index::Interrupt;
use crate::index::support::codec;

const BLOBS: &str = "blobs";
/// The file of sled's on which a reader holds a shared lock, to keep the folder from being cleared.
const READ_LOCK: &str = "conf";

/// What a reader must know of the folder.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SledFolder {
    /// Tells this folder from every other that a writer has begun.
    number: u64,
    chunks: u32,
    files: Vec<SledFile>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct SledFile {
    is_blob: bool,
    #[serde(with = "codec::text")]
    name: String,
    length: u64,
    /// `None` for a blob of a whole chunk, which is checked if and when it is read.
    checksum: Option<u64>,
}

impl SledFolder {
    pub fn name(&self) -> String {
        format!("{:016x}", self.number)
    }

    /// Writes the values that `fill` puts to a new folder in `parent`, which a failure leaves behind.
    pub fn write(
        parent: &Path,
        access: &Access,
        interrupted: Interrupt,
        fill: impl FnOnce(&mut ValueWriter) -> Result<(), Miss>,
    ) -> Result<Self, Miss> {
        let number = RandomState::new().hash_one(std::process::id());
        let mut this = Self { number, chunks: 0, files: vec![] };
        let folder = parent.join(this.name());
        access.create_folder(&folder).map_err(Miss::at(&folder))?;
        let mut values =
            ValueWriter::new(SledThread::open(&folder, OpenMode::Writing, interrupted)?, number);
        fill(&mut values)?;
        this.chunks = values.finish()?;
        this.files = list(&folder, access).map_err(Miss::at(&folder))?;
        Ok(this)
    }

    /// A lock that keeps this folder of `parent` from being cleared.
    pub fn keep(&self, parent: &Path) -> Option<File> {
        read_lock(&parent.join(self.name())).inspect(|lock| drop(lock.try_lock_shared()))
    }

    /// Opens this folder of `parent`.
    pub fn open<'a>(
        &self,
        parent: &Path,
        interrupted: Interrupt<'a>,
    ) -> Result<ValueReader<'a>, Miss> {
        let folder = parent.join(self.name());
        let lock = self.keep(parent);
        let scratch = Scratch::for_links()?;
        // sled removes its own folder, and must not take the scratch folder's lock with it.
        let copy = scratch.path().join("sled");
        fs::create_dir_all(copy.join(BLOBS)).map_err(Miss::at(&copy))?;
        self.files.iter().try_for_each(|file| file.mirror(&folder, &copy))?;
        let sled = SledThread::open(&copy, OpenMode::Reading, interrupted)?;
        Ok(ValueReader::new(sled, self.number, self.chunks, (scratch, lock)))
    }
}

/// Describes the files in `folder`, and opens them to the database's readers.
fn list(folder: &Path, access: &Access) -> io::Result<Vec<SledFile>> {
    let mut files = vec![];
    for (is_blob, folder) in [(true, &*folder.join(BLOBS)), (false, folder)] {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (path, file) = (entry.path(), entry.metadata()?);
            access.grant(&path)?;
            if file.is_file() {
                let is_chunk = is_blob && file.len() >= SMALLEST_CHUNK as u64;
                let checksum = if is_chunk { None } else { Some(xxh3_64(&fs::read(&path)?)) };
                let name = entry.file_name().to_string_lossy().into_owned();
                files.push(SledFile { is_blob, name, length: file.len(), checksum });
            }
        }
    }
    Ok(files)
}

impl SledFile {
    /// Checks the file in `folder`, and makes it appear in `copy`.
    fn mirror(&self, folder: &Path, copy: &Path) -> Result<(), Miss> {
        let within = Path::new(if self.is_blob { BLOBS } else { "" }).join(&self.name);
        let damaged = || Miss::Damaged(format!("{} has changed", within.display()));
        let (source, target) = (folder.join(&within), copy.join(&within));
        let is_plausible = self.length <= LARGEST_FILE as u64
            && Path::new(&self.name).file_name().is_some_and(|name| *name == *self.name);
        match fs::metadata(&source) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Err(Miss::at(&source)(error));
            }
            Ok(file) if is_plausible && file.is_file() && file.len() == self.length => {}
            _ => return Err(damaged()),
        }
        let mirrored = match self.is_blob {
            #[cfg(unix)]
            true => std::os::unix::fs::symlink(&source, &target),
            // Not `fs::copy`, which would make the copy of a read-only file read-only.
            _ => File::create_new(&target)
                .and_then(|mut copy| io::copy(&mut File::open(&source)?, &mut copy).map(drop)),
        };
        mirrored.map_err(Miss::at(&source))?;
        match self.checksum {
            Some(sum) if sum != xxh3_64(&fs::read(&target).map_err(Miss::at(&source))?) => {
                Err(damaged())
            }
            _ => Ok(()),
        }
    }
}

/// Keeps readers out of `folder` for as long as the result is held; an error if one is inside.
pub fn exclude_readers(folder: &Path) -> Result<Option<File>, TryLockError> {
    match read_lock(folder).map(|lock| (lock.try_lock(), lock)) {
        Some((Err(TryLockError::WouldBlock), _)) => Err(TryLockError::WouldBlock),
        other => Ok(other.map(|(_, lock)| lock)),
    }
}

fn read_lock(folder: &Path) -> Option<File> {
    let path = folder.join(READ_LOCK);
    path.is_file().then(|| File::open(&path).ok())?
}
