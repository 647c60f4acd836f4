//! Questions to the host's SQLite that SQL cannot ask.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_int};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::ptr;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ffi};

use super::Result;
use super::statement::Statement;
use crate::index::{self, Interrupt};

/// An operation of `sqlite3_file_control`, whose argument points to a `T`.
struct FileControl<T>(c_int, PhantomData<T>);

impl<T> FileControl<T> {
    /// # Safety
    /// `T` must be the type that SQLite documents for `operation`.
    const unsafe fn new(operation: c_int) -> Self {
        Self(operation, PhantomData)
    }
}

// SAFETY: an unsigned int.
const DATA_VERSION: FileControl<u32> = unsafe { FileControl::new(ffi::SQLITE_FCNTL_DATA_VERSION) };
// SAFETY: an int.
const HAS_MOVED: FileControl<c_int> = unsafe { FileControl::new(ffi::SQLITE_FCNTL_HAS_MOVED) };
// SAFETY: an int.
const RESERVE_BYTES: FileControl<c_int> =
    unsafe { FileControl::new(ffi::SQLITE_FCNTL_RESERVE_BYTES) };
// SAFETY: a pointer to the VFS.
const VFS_POINTER: FileControl<*const ffi::sqlite3_vfs> =
    unsafe { FileControl::new(ffi::SQLITE_FCNTL_VFS_POINTER) };
// SAFETY: a pointer to the file.
const FILE_POINTER: FileControl<*mut ffi::sqlite3_file> =
    unsafe { FileControl::new(ffi::SQLITE_FCNTL_FILE_POINTER) };

/// One of a connection's databases: `main`, `temp` or an attached one.
pub struct HostDatabase<'a> {
    db: &'a Connection,
    schema: Cow<'a, CStr>,
}

impl<'a> HostDatabase<'a> {
    pub fn new(db: &'a Connection, schema: &str) -> Self {
        Self { db, schema: CString::new(schema).unwrap_or_default().into() }
    }

    /// The same without an allocation, for what every statement asks.
    #[inline]
    pub fn named(db: &'a Connection, schema: &'a CStr) -> Self {
        Self { db, schema: schema.into() }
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
        self.control(DATA_VERSION, 0)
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
        (!in_memory && self.control(HAS_MOVED, 0) == 0).then(|| path.into())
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
        let reserve = self.control(RESERVE_BYTES, -1);
        let is_plain = match self.header() {
            Some(header) if header == *b"SQLite format 3\0" => reserve < CIPHER_RESERVE,
            // The first transaction has not reached the file yet.
            Some(header) => header == [0; 16] && reserve == 0,
            None => false,
        };
        (!is_plain).then(|| "the database is encrypted".to_owned())
    }

    fn vfs(&self) -> String {
        let vfs = self.control(VFS_POINTER, ptr::null());
        // SAFETY: a VFS in use stays registered, and its name ends in NUL.
        unsafe { vfs.as_ref().map(|vfs| CStr::from_ptr(vfs.zName).to_string_lossy().into_owned()) }
            .unwrap_or_default()
    }

    /// The file's first bytes, read through SQLite's own descriptor: closing a second one would drop
    /// the process's locks on the file.
    fn header(&self) -> Option<[u8; 16]> {
        let file = self.control(FILE_POINTER, ptr::null_mut());
        let mut header = [0; 16];
        // SAFETY: the file belongs to the open connection, and the buffer has the length given.
        let code = unsafe {
            file.as_ref()?.pMethods.as_ref()?.xRead?(file, header.as_mut_ptr().cast(), 16, 0)
        };
        matches!(code, ffi::SQLITE_OK | ffi::SQLITE_IOERR_SHORT_READ).then_some(header)
    }

    /// The answer to a file control, or `argument` if the VFS has none.
    fn control<T>(&self, FileControl(operation, _): FileControl<T>, mut argument: T) -> T {
        // SAFETY: the connection is open, and the argument has the operation's type.
        unsafe {
            let place = (&raw mut argument).cast();
            ffi::sqlite3_file_control(self.db.handle(), self.schema.as_ptr(), operation, place);
        }
        argument
    }
}

/// The statements that a connection is in the midst of.
pub struct Running {
    pub statements: usize,
    /// Whether one of them writes.
    pub writes: bool,
}

impl Running {
    pub fn on(db: &Connection) -> Self {
        let mut running = Self { statements: 0, writes: false };
        // SAFETY: the connection is open, and no statement is finalized during the walk.
        unsafe {
            let next = |after| {
                Some(ffi::sqlite3_next_stmt(db.handle(), after)).filter(|next| !next.is_null())
            };
            let all = std::iter::successors(next(ptr::null_mut()), |&statement| next(statement));
            for statement in all.filter(|&statement| ffi::sqlite3_stmt_busy(statement) != 0) {
                running.statements += 1;
                running.writes |= ffi::sqlite3_stmt_readonly(statement) == 0;
            }
        }
        running
    }
}

/// The most bytes that a text or a blob may have.
pub fn length_limit(db: &Connection) -> usize {
    // SAFETY: the connection is open, and a negative value only reads the limit.
    unsafe { ffi::sqlite3_limit(db.handle(), ffi::SQLITE_LIMIT_LENGTH, -1) as usize }
}

/// How many parameters to give one statement at most.
pub fn most_parameters(db: &Connection) -> usize {
    // SAFETY: the connection is open, and a negative value only reads the limit.
    let limit = unsafe { ffi::sqlite3_limit(db.handle(), ffi::SQLITE_LIMIT_VARIABLE_NUMBER, -1) };
    limit.clamp(1, 30_000) as usize
}

/// A callback for long work, which says whether the host has asked it to stop, by
/// `sqlite3_interrupt` or from a progress handler. Once true, it stays so.
///
/// SQLite calls a progress handler only after so many steps of a statement. So this runs an idle
/// one, for two steps to each microsecond of work: a period of 100,000 comes round every 50 ms.
pub fn interruption(db: &Connection) -> impl Fn() -> bool {
    /// The work that one run of the idle statement stands for.
    const INTERVAL: Duration = Duration::from_millis(2);
    const MOST_RUNS: u128 = 32;
    let (asked_at, is_stopped) = (Cell::new(Instant::now()), Cell::new(false));
    // SQLite counts steps for each statement, across its runs.
    let idle = RefCell::new(None);
    let run = move |runs| -> Result<()> {
        let mut idle = idle.borrow_mut();
        let idle = match &mut *idle {
            Some(idle) => idle,
            none => none.insert(idle_statement(db)?),
        };
        for _ in 0..runs {
            let mut rows = idle.run(&[]);
            while rows.step()? {}
        }
        Ok(())
    };
    move || {
        let work = asked_at.get().elapsed();
        if work >= INTERVAL && !is_stopped.get() {
            let outcome = run(MOST_RUNS.min(work.as_nanos() / INTERVAL.as_nanos()));
            is_stopped.set(outcome.is_err_and(|error| error.kind() == ffi::SQLITE_INTERRUPT));
            asked_at.set(Instant::now());
        }
        is_stopped.get()
    }
}

/// Runs `work` with an [`interruption`], and fails if that was ever true, whatever `work` made of it.
pub fn until_interrupted<T>(db: &Connection, work: impl FnOnce(Interrupt) -> T) -> Result<T> {
    let interrupted = interruption(db);
    let outcome = work(&interrupted);
    if interrupted() { Err(index::Error::Interrupted.into()) } else { Ok(outcome) }
}

/// About 4,000 of the cheapest steps, which need no table and nothing that an authorizer would refuse.
fn idle_statement(db: &Connection) -> Result<Statement> {
    let (columns, rows) = (", 0".repeat(59), ", (0)".repeat(63));
    Statement::new(db, &format!("/* lnn: poll */ SELECT 0{columns} FROM (VALUES (0){rows})"))
}
