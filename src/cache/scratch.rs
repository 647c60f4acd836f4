//! Temporary folders that do not outlast a killed process for long: each holds a lock while it is in
//! use, and a later process removes those whose lock is free.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::TempDir;

use super::access::{is_own_folder, open_lock};
use super::limits;
use super::miss::Miss;

const PREFIX: &str = "lnn-scratch-";
const LOCK: &str = "lock";

/// A private folder, which is removed when it is dropped.
pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    #[cfg(all(feature = "extension", unix))]
    pub fn on_disk() -> Result<Self, Miss> {
        Self::in_either(parents())
    }

    /// One in memory, where hundreds of links are much quicker to make, unless the user has named a folder.
    pub fn for_links() -> Result<Self, Miss> {
        let [disk, memory] = parents();
        let is_free = cfg!(target_os = "linux") && std::env::var_os("TMPDIR").is_none();
        Self::in_either(if is_free { [memory, disk] } else { [disk, memory] })
    }

    fn in_either([usual, other]: [PathBuf; 2]) -> Result<Self, Miss> {
        limits::check_file_size()?;
        remove_abandoned();
        let scratch = Self::within(&usual).or_else(|error| Self::within(&other).map_err(|_| error));
        scratch.map_err(Miss::at(&usual))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    fn within(parent: &Path) -> io::Result<Self> {
        const ATTEMPTS: usize = 8;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        builder.prefix(PREFIX).rand_bytes(12);
        // Until it is locked, another process may take a new folder for an abandoned one.
        for _ in 0..ATTEMPTS {
            let folder = builder.tempdir_in(parent)?;
            if let Some(lock) = claim(folder.path()) {
                return Ok(Self { folder, _lock: lock });
            }
        }
        Err(io::Error::other("no folder there can be locked"))
    }
}

/// Removes what killed processes have left. Once in a process is enough, and listing may be slow.
pub fn remove_abandoned() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if IS_DONE.swap(true, Ordering::Relaxed) {
        return;
    }
    for entry in parents().iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && is_own_folder(&entry.path())
            && let Some(_lock) = claim(&entry.path())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// A container with a read-only image often has no writable /tmp.
fn parents() -> [PathBuf; 2] {
    [std::env::temp_dir(), "/dev/shm".into()]
}

/// The folder's lock, if it is free and the folder is still there.
fn claim(folder: &Path) -> Option<File> {
    let path = folder.join(LOCK);
    open_lock(&path).ok().filter(|lock| lock.try_lock().is_ok() && path.exists())
}
