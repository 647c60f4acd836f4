//! What sled would take from the host, checked beforehand, since sled meets none of it with an error.

use std::io;
use std::path::Path;
use std::sync::RwLock;
use std::thread;

use super::miss::Miss;
use crate::index::support::memory;

/// No file of the cache is larger: a chunk, sled's log or the manifest.
pub const LARGEST_FILE: usize = 64 << 20;

/// A write past the limit on a file's size would end the host with SIGXFSZ.
pub fn check_file_size() -> Result<(), Miss> {
    #[cfg(unix)]
    if limit(libc::RLIMIT_FSIZE as _).is_some_and(|limit| limit < LARGEST_FILE as libc::rlim_t) {
        return Err(Miss::Limit("file size"));
    }
    Ok(())
}

/// sled aborts if it lacks memory. Its threads never end, and glibc reserves 64 MB of addresses for
/// each. That must not be what a later query lacks, so under a limit it must be a small share.
pub fn check_memory() -> Result<(), Miss> {
    #[cfg(unix)]
    let is_limited = limit(libc::RLIMIT_AS as _).or(limit(libc::RLIMIT_DATA as _)).is_some();
    #[cfg(not(unix))]
    let is_limited = false;
    let spare: u64 = if is_limited { 4 << 30 } else { 64 << 20 };
    Ok(memory::check_room(spare.try_into().unwrap_or(usize::MAX))?)
}

/// The soft limit on `resource`, if there is one.
#[cfg(unix)]
fn limit(resource: std::ffi::c_int) -> Option<libc::rlim_t> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is a place for the answer.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    Some(limit.rlim_cur).filter(|&limit| limit != libc::RLIM_INFINITY)
}

/// sled starts its pool once, ignores a failure, and would then wait for it forever.
pub fn check_threads() -> Result<(), Miss> {
    const POOL: usize = 7;
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let closed = gate.write();
        let start = |_| thread::Builder::new().spawn_scoped(scope, || drop(gate.read())).ok();
        let started: Vec<_> = (0..POOL).map_while(start).collect();
        drop(closed);
        // Unlike the end of the scope, a join waits until the thread is gone.
        let ended = started.into_iter().filter_map(|thread| thread.join().ok()).count();
        if ended == POOL { Ok(()) } else { Err(Miss::Limit("threads")) }
    })
}

/// sled can wait forever for a write that a full disk has refused, so a file of ours tries first.
pub fn check_disk(folder: &Path, bytes: usize) -> Result<(), Miss> {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    let trial = tempfile::tempfile_in(folder).map_err(Miss::at(folder))?;
    match fs2::FileExt::allocate(&trial, bytes as u64) {
        Err(error) if [StorageFull, QuotaExceeded].contains(&error.kind()) => {
            Err(Miss::at(folder)(error))
        }
        // Not every file system can reserve space.
        _ => Ok(()),
    }
}
