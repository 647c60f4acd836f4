//! One stored version: a sled database that holds a string of bytes.
//!
//! sled locks a folder against other readers, writes to it on opening, and may panic or lose keys when
//! it is damaged. So it never opens a published folder. A reader checks each file against its checksum
//! and gives sled a private view, with copies of the few small files and links to the blobs, which hold
//! the data and which sled only reads. That also serves from a read-only folder.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::Miss;
use super::access::Access;
use crate::index::{codec, pages, parallel};

/// sled makes a blob of any value above a quarter of a segment.
const SEGMENT: usize = 16 << 10;
/// Chunks that fit the processor's cache load fastest. Each has a tree of its own, since sled writes
/// the values of a shared leaf over and over.
const SMALLEST_CHUNK: usize = 256 << 10;
const MOST_CHUNKS: usize = 512;
const BLOBS: &str = "blobs";
/// The file of sled's on which a reader holds a shared lock, to keep the folder from being cleared.
const READ_LOCK: &str = "conf";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// Tells this folder from every other that a writer has begun.
    number: u64,
    length: u64,
    files: Vec<StoredFile>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct StoredFile {
    is_blob: bool,
    #[serde(deserialize_with = "codec::borrowed_text")]
    name: String,
    length: u64,
    checksum: u64,
}

impl Version {
    pub fn name(&self) -> String {
        format!("{:016x}", self.number)
    }

    /// Writes `bytes` to a new folder in `parent`.
    pub fn write(parent: &Path, access: &Access, bytes: &[u8]) -> Result<Self, Miss> {
        let draft = private_folder(parent).map_err(Miss::at(parent))?;
        with_sled(draft.path(), Purpose::Writing(bytes.len()), |db| {
            for (place, chunk) in (0u32..).zip(bytes.chunks(chunk_length(bytes.len()))) {
                db.open_tree(place.to_be_bytes())?.insert([], chunk)?;
            }
            db.flush()
        })?;
        // Opening it again makes sled write a snapshot, which spares each reader a pass over the log.
        if bytes.len() > SMALLEST_CHUNK {
            let _ = with_sled(draft.path(), Purpose::Writing(0), |db| db.flush());
        }

        let number = xxh3_64(draft.path().as_os_str().as_encoded_bytes());
        let publish = || {
            let mut paths = vec![];
            for (is_blob, folder) in
                [(true, draft.path().join(BLOBS)), (false, draft.path().to_owned())]
            {
                for entry in fs::read_dir(folder)? {
                    paths.push((is_blob, entry?.path()));
                }
            }
            paths.iter().try_for_each(|(_, path)| access.grant(path))?;
            paths.retain(|(_, path)| path.is_file());
            let files = on_every_core(bytes.len(), paths, |(is_blob, path)| {
                let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                io::Result::Ok(StoredFile {
                    is_blob,
                    name,
                    length: fs::metadata(&path)?.len(),
                    checksum: checksum(&path)?,
                })
            })?;
            let version = Self { number, length: bytes.len() as u64, files };
            access.grant(draft.path())?;
            fs::rename(draft.path(), parent.join(version.name())).map(|()| version)
        };
        publish().map_err(Miss::at(parent))
    }

    /// The bytes that were written.
    pub fn read(&self, parent: &Path) -> Result<Vec<u8>, Miss> {
        let folder = parent.join(self.name());
        let _kept = open_lock(&folder).map(|lock| (lock.try_lock_shared(), lock));
        // A container with a read-only image often has no writable /tmp.
        let temporary = std::env::temp_dir();
        let view = private_folder(&temporary)
            .or_else(|error| private_folder("/dev/shm".as_ref()).map_err(|_| error));
        let view = view.map_err(Miss::at(&temporary))?;
        fs::create_dir(view.path().join(BLOBS)).map_err(Miss::at(view.path()))?;
        on_every_core(self.length as usize, &self.files, |file| file.show(&folder, view.path()))?;
        // The files have the lengths listed, so this bounds what a false length can allocate.
        let length = self.length.min(self.files.iter().map(|file| file.length).sum()) as usize;
        let mut bytes = pages::zeroed_bytes(length);
        with_sled(view.path(), Purpose::Reading, |db| {
            on_every_core(
                length,
                (0u32..).zip(bytes.chunks_mut(chunk_length(length))),
                |(place, chunk)| {
                    let stored = db.open_tree(place.to_be_bytes())?.get([])?.unwrap_or_default();
                    // A chunk of another length leaves zeros, which the decoder's checksum finds.
                    if stored.len() == chunk.len() {
                        chunk.copy_from_slice(&stored);
                    }
                    Ok(())
                },
            )
        })?;
        Ok(bytes)
    }
}

fn chunk_length(length: usize) -> usize {
    SMALLEST_CHUNK.max(length.div_ceil(MOST_CHUNKS))
}

/// Does `work` on each of `jobs`, which come to so many `bytes`.
fn on_every_core<J: Send, T: Send, E: Send>(
    bytes: usize,
    jobs: impl IntoIterator<Item = J, IntoIter: Send>,
    work: impl Fn(J) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    const WORTH_A_THREAD: usize = 4 << 20;
    let results =
        parallel::map(parallel::threads_for(bytes, WORTH_A_THREAD), jobs, &|| false, work);
    results.expect("nothing interrupts it").into_iter().collect()
}

impl StoredFile {
    /// Checks the file in `folder`, and makes it appear in `view`.
    fn show(&self, folder: &Path, view: &Path) -> Result<(), Miss> {
        let within = Path::new(if self.is_blob { BLOBS } else { "" }).join(&self.name);
        let damaged = || Miss::Damaged(format!("{} has changed", within.display()));
        let (source, target) = (folder.join(&within), view.join(&within));
        let is_plain = Path::new(&self.name).file_name().is_some_and(|name| *name == *self.name);
        match fs::metadata(&source) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Err(Miss::at(&source)(error));
            }
            Ok(file) if is_plain && file.is_file() && file.len() == self.length => {}
            _ => return Err(damaged()),
        }
        let shown = match self.is_blob {
            #[cfg(unix)]
            true => std::os::unix::fs::symlink(&source, &target),
            // Not `fs::copy`, which would make the copy of a read-only file read-only.
            _ => File::create_new(&target)
                .and_then(|mut copy| io::copy(&mut File::open(&source)?, &mut copy).map(drop)),
        };
        let found = shown.and_then(|()| checksum(&target)).map_err(Miss::at(&source))?;
        if found == self.checksum { Ok(()) } else { Err(damaged()) }
    }
}

/// Keeps readers out of `folder` for as long as the result is held; an error if one is inside.
pub fn exclude_readers(folder: &Path) -> Result<Option<File>, TryLockError> {
    match open_lock(folder).map(|lock| (lock.try_lock(), lock)) {
        Some((Err(TryLockError::WouldBlock), _)) => Err(TryLockError::WouldBlock),
        other => Ok(other.map(|(_, lock)| lock)),
    }
}

fn open_lock(folder: &Path) -> Option<File> {
    let path = folder.join(READ_LOCK);
    path.is_file().then(|| File::open(&path).ok())?
}

fn checksum(path: &Path) -> io::Result<u64> {
    let (mut file, mut hasher) =
        (BufReader::with_capacity(64 << 10, File::open(path)?), Xxh3::new());
    while let block @ [_, ..] = file.fill_buf()? {
        hasher.update(block);
        let length = block.len();
        file.consume(length);
    }
    Ok(hasher.digest())
}

fn private_folder(parent: &Path) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("lnn-").rand_bytes(12).tempdir_in(parent)
}

enum Purpose {
    /// The folder is a view, which need not reach the disk.
    Reading,
    /// With the number of bytes to come.
    Writing(usize),
}

/// Opens the sled database in `folder`, runs `work` and closes it.
fn with_sled<T>(
    folder: &Path,
    purpose: Purpose,
    work: impl FnOnce(&sled::Db) -> sled::Result<T>,
) -> Result<T, Miss> {
    // sled starts a pool of threads once. A forked child inherits none of them, and would wait forever.
    static FIRST_USER: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    if FIRST_USER
        .compare_exchange(0, process, Ordering::SeqCst, Ordering::SeqCst)
        .is_err_and(|user| user != process)
    {
        return Err(Miss::Forked);
    }
    let coming = if let Purpose::Writing(length) = purpose { length } else { 0 };
    check_room(folder, coming + coming / 64 + 4 * SEGMENT).map_err(Miss::at(folder))?;
    let config = sled::Config::new()
        .path(folder)
        .temporary(matches!(purpose, Purpose::Reading))
        .segment_size(SEGMENT)
        .cache_capacity(1 << 20)
        .flush_every_ms(None);
    let run = || {
        // After a failed write, closing waits forever for that write. So then it is left open.
        let db = ManuallyDrop::new(config.open()?);
        work(&db).inspect(|_| drop(ManuallyDrop::into_inner(db)))
    };
    match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(sled::Error::Io(error))) => Err(Miss::at(folder)(error)),
        Ok(Err(error)) => Err(Miss::Damaged(error.to_string())),
        Err(_) => Err(Miss::Damaged("sled gave up".into())),
    }
}

/// sled takes a full disk badly, so a file of ours tries the room first.
fn check_room(folder: &Path, length: usize) -> io::Result<()> {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match fs2::FileExt::allocate(&tempfile::tempfile_in(folder)?, length as u64) {
        Err(error) if [StorageFull, QuotaExceeded, FileTooLarge].contains(&error.kind()) => {
            Err(error)
        }
        // Not every file system can reserve space.
        _ => Ok(()),
    }
}
