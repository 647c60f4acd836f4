//! Questions to the host's SQLite that SQL cannot ask.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_int};
use std::path::PathBuf;
use std::ptr;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ffi};

use super::statement::Statement;

/// One of a connection's databases: `main`, `temp` or an attached one.
pub struct Database<'a> {
    db: &'a Connection,
    schema: CString,
}

impl<'a> Database<'a> {
    pub fn new(db: &'a Connection, schema: &str) -> Self {
        Self { db, schema: CString::new(schema).unwrap_or_default() }
    }

    /// Whether the connection has it open. `temp` is opened when first used.
    pub fn exists(&self) -> bool {
        // SAFETY: the connection is open, and the name ends in NUL.
        unsafe { ffi::sqlite3_db_readonly(self.db.handle(), self.schema.as_ptr()) >= 0 }
    }

    /// Whether the connection may be seeing changes that are not committed.
    pub fn is_being_written(&self) -> bool {
        // SAFETY: the connection is open, and the name ends in NUL.
        unsafe {
            ffi::sqlite3_txn_state(self.db.handle(), self.schema.as_ptr()) == ffi::SQLITE_TXN_WRITE
        }
    }

    /// A number that changes with every commit that this connection has made or seen.
    pub fn commit_count(&self) -> u32 {
        self.control(ffi::SQLITE_FCNTL_DATA_VERSION, 0)
    }

    /// The file, unless there is none or its path now leads to another.
    pub fn path(&self) -> Option<PathBuf> {
        // SAFETY: the connection is open; the result is null or ends in NUL, and is copied at once.
        let path = unsafe {
            let path = ffi::sqlite3_db_filename(self.db.handle(), self.schema.as_ptr());
            CStr::from_ptr(path.as_ref()?).to_bytes()
        };
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path);
        #[cfg(not(unix))]
        let path = str::from_utf8(path).ok()?;
        let in_memory = path.is_empty() || self.vfs() == "memdb";
        (!in_memory && self.control::<c_int>(ffi::SQLITE_FCNTL_HAS_MOVED, 0) == 0)
            .then(|| path.into())
    }

    /// Why the file may be encrypted, if it may.
    pub fn sign_of_encryption(&self) -> Option<String> {
        // SQLCipher keeps a 16-byte vector on each page, also when it leaves the header readable.
        const CIPHER_RESERVE: c_int = 16;
        let vfs = self.vfs();
        if !vfs.starts_with("unix") && !vfs.starts_with("win32") {
            return Some(format!(
                "the database is opened through the VFS {vfs}, which may encrypt it"
            ));
        }
        let reserve: c_int = self.control(ffi::SQLITE_FCNTL_RESERVE_BYTES, -1);
        let is_plain = match self.header() {
            Some(header) if header == *b"SQLite format 3\0" => reserve < CIPHER_RESERVE,
            // The first transaction has not reached the file yet.
            Some(header) => header == [0; 16] && reserve == 0,
            None => false,
        };
        (!is_plain).then(|| "the database is encrypted".to_owned())
    }

    fn vfs(&self) -> String {
        let vfs: *const ffi::sqlite3_vfs = self.control(ffi::SQLITE_FCNTL_VFS_POINTER, ptr::null());
        // SAFETY: a VFS in use stays registered, and its name ends in NUL.
        unsafe { vfs.as_ref().map(|vfs| CStr::from_ptr(vfs.zName).to_string_lossy().into_owned()) }
            .unwrap_or_default()
    }

    /// The file's first bytes, read through SQLite's own descriptor: closing a second one would drop
    /// the process's locks on the file.
    fn header(&self) -> Option<[u8; 16]> {
        let file: *mut ffi::sqlite3_file =
            self.control(ffi::SQLITE_FCNTL_FILE_POINTER, ptr::null_mut());
        let mut header = [0; 16];
        // SAFETY: the file belongs to the open connection, and the buffer has the length given.
        let code = unsafe {
            file.as_ref()?.pMethods.as_ref()?.xRead?(file, header.as_mut_ptr().cast(), 16, 0)
        };
        matches!(code, ffi::SQLITE_OK | ffi::SQLITE_IOERR_SHORT_READ).then_some(header)
    }

    /// The answer to a file control, or `argument` if the VFS has none.
    fn control<T>(&self, operation: c_int, mut argument: T) -> T {
        // SAFETY: each caller in this module passes the type that SQLite documents for its operation.
        unsafe {
            let place = (&raw mut argument).cast();
            ffi::sqlite3_file_control(self.db.handle(), self.schema.as_ptr(), operation, place);
        }
        argument
    }
}

/// Whether we were called from within a statement that writes.
pub fn is_inside_write(db: &Connection) -> bool {
    // SAFETY: the connection is open, and no statement is finalized during the walk.
    unsafe {
        let next =
            |after| Some(ffi::sqlite3_next_stmt(db.handle(), after)).filter(|next| !next.is_null());
        std::iter::successors(next(ptr::null_mut()), |&statement| next(statement)).any(
            |statement| {
                ffi::sqlite3_stmt_busy(statement) != 0 && ffi::sqlite3_stmt_readonly(statement) == 0
            },
        )
    }
}

/// A callback for long work, which says whether the host has called `sqlite3_interrupt`.
///
/// It runs an empty statement, because `sqlite3_is_interrupted` came only with 3.41.
pub fn interruption(db: &Connection) -> impl Fn() -> bool {
    const PATIENCE: Duration = Duration::from_millis(2);
    let clear_at = Cell::new(Instant::now());
    move || {
        if clear_at.get().elapsed() < PATIENCE {
            return false;
        }
        let outcome = Statement::new(db, "SELECT 1").and_then(|mut empty| empty.run(&[]).step());
        let is_interrupted = outcome.is_err_and(|error| error.kind() == ffi::SQLITE_INTERRUPT);
        if !is_interrupted {
            clear_at.set(Instant::now());
        }
        is_interrupted
    }
}
