//! A prepared statement that can outlive the call that made it, and SQLite's values without copies.
//!
//! rusqlite's statements borrow their connection, and take its mutex twice for each column read.
//! These are kept between queries and read millions of rows, so they use the C interface.

use std::ffi::{CStr, c_int};
use std::ptr::{self, NonNull};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};

use super::{Error, Result};

/// An open statement keeps its connection from closing, so the handle stays valid until it drops.
pub struct Statement(NonNull<ffi::sqlite3_stmt>);

impl Statement {
    pub fn new(db: &Connection, sql: &str) -> Result<Self> {
        let length = sql.len().try_into().map_err(|_| Error::usage("the statement is too long"))?;
        let mut statement = ptr::null_mut();
        // SAFETY: the connection is open, and `sql` has `length` bytes.
        unsafe {
            let (db, sql) = (db.handle(), sql.as_ptr().cast());
            ffi::sqlite3_prepare_v2(db, sql, length, &mut statement, ptr::null_mut());
            NonNull::new(statement).map(Self).ok_or_else(|| last_error(db))
        }
    }

    /// Starts a run with these integers as `?1`, `?2`, ...
    #[inline]
    pub fn run(&mut self, parameters: &[i64]) -> Run<'_> {
        for (place, &parameter) in (1..).zip(parameters) {
            // SAFETY: the statement is valid, and the end of its last run has reset it.
            unsafe { ffi::sqlite3_bind_int64(self.0.as_ptr(), place, parameter) };
        }
        Run(self)
    }

    /// Starts a run with copies of these values as `?1`, `?2`, ...
    pub fn run_with<'a>(
        &mut self,
        values: impl IntoIterator<Item = Result<ValueRef<'a>, OutOfMemory>>,
    ) -> Result<Run<'_>> {
        let (statement, copy) = (self.0.as_ptr(), ffi::SQLITE_TRANSIENT());
        for (place, value) in (1..).zip(values) {
            // SAFETY: the statement is valid and reset, and SQLite copies bytes of the length given.
            unsafe {
                let code = match value? {
                    ValueRef::Null => ffi::sqlite3_bind_null(statement, place),
                    ValueRef::Integer(integer) => {
                        ffi::sqlite3_bind_int64(statement, place, integer)
                    }
                    ValueRef::Real(real) => ffi::sqlite3_bind_double(statement, place, real),
                    ValueRef::Text(text) => {
                        let (start, length) = (text.as_ptr().cast(), text.len() as u64);
                        ffi::sqlite3_bind_text64(
                            statement,
                            place,
                            start,
                            length,
                            copy,
                            ffi::SQLITE_UTF8 as u8,
                        )
                    }
                    ValueRef::Blob(blob) => ffi::sqlite3_bind_blob64(
                        statement,
                        place,
                        blob.as_ptr().cast(),
                        blob.len() as u64,
                        copy,
                    ),
                };
                if code != ffi::SQLITE_OK {
                    return Err(last_error(ffi::sqlite3_db_handle(statement)));
                }
            }
        }
        Ok(Run(self))
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: the statement is valid and is not used again.
        unsafe { ffi::sqlite3_finalize(self.0.as_ptr()) };
    }
}

/// One execution of a statement. While it rests on a row, it holds its database's snapshot open.
pub struct Run<'a>(&'a mut Statement);

impl Run<'_> {
    /// Moves to the next row, if there is one.
    #[inline]
    pub fn step(&mut self) -> Result<bool> {
        let statement = self.0.0.as_ptr();
        // SAFETY: the statement is valid, and so is its connection.
        unsafe {
            match ffi::sqlite3_step(statement) {
                ffi::SQLITE_ROW => Ok(true),
                ffi::SQLITE_DONE => Ok(false),
                _ => Err(last_error(ffi::sqlite3_db_handle(statement))),
            }
        }
    }

    /// A column of the current row; NULL if there is no such column or row.
    #[inline]
    pub fn get(&self, column: usize) -> Result<ValueRef<'_>, OutOfMemory> {
        // SAFETY: the value lasts until the next step, which needs `self` back. One thread at a time
        // is inside a connection, so the value needs no protection by its mutex.
        unsafe { value(ffi::sqlite3_column_value(self.0.0.as_ptr(), column as c_int)) }
    }

    /// A column of the current row, cast to an integer.
    #[inline]
    pub fn integer(&self, column: usize) -> i64 {
        // SAFETY: the statement is valid, and SQLite checks the column.
        unsafe { ffi::sqlite3_column_int64(self.0.0.as_ptr(), column as c_int) }
    }

    /// Whether SQLite has ever had to compile the statement again. It does after DDL, also DDL that
    /// was rolled back, and after VACUUM, DETACH and a restore from a backup.
    #[inline]
    pub fn was_recompiled(&self) -> bool {
        // SAFETY: the statement is valid.
        unsafe {
            ffi::sqlite3_stmt_status(self.0.0.as_ptr(), ffi::SQLITE_STMTSTATUS_REPREPARE, 0) > 0
        }
    }
}

impl Drop for Run<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the statement is valid.
        unsafe { ffi::sqlite3_reset(self.0.0.as_ptr()) };
    }
}

/// SQLite had no memory to expand a blob, or to convert or terminate a text. It has no size, so that
/// reading a number costs no more for it.
#[derive(Debug)]
pub struct OutOfMemory;

impl From<OutOfMemory> for Error {
    #[cold]
    fn from(_: OutOfMemory) -> Self {
        Self::out_of_memory()
    }
}

/// The content of `raw`.
///
/// # Safety
/// `raw` must be valid, and stay so and unchanged for `'a`.
#[inline(always)]
pub unsafe fn value<'a>(raw: *mut ffi::sqlite3_value) -> Result<ValueRef<'a>, OutOfMemory> {
    // SAFETY: as the caller promises. The length is asked for after the pointer, as SQLite requires.
    unsafe {
        let length = || ffi::sqlite3_value_bytes(raw) as usize;
        let bytes = |start: *const u8| match start.is_null() {
            false => Ok(std::slice::from_raw_parts(start, length())),
            // An empty blob has no pointer either. One that could not be expanded has become NULL.
            true if ffi::sqlite3_value_type(raw) == ffi::SQLITE_BLOB && length() == 0 => {
                Ok(&[][..])
            }
            true => Err(OutOfMemory),
        };
        Ok(match ffi::sqlite3_value_type(raw) {
            ffi::SQLITE_FLOAT => ValueRef::Real(ffi::sqlite3_value_double(raw)),
            ffi::SQLITE_INTEGER => ValueRef::Integer(ffi::sqlite3_value_int64(raw)),
            ffi::SQLITE_TEXT => ValueRef::Text(bytes(ffi::sqlite3_value_text(raw))?),
            ffi::SQLITE_BLOB => ValueRef::Blob(bytes(ffi::sqlite3_value_blob(raw).cast())?),
            _ => ValueRef::Null,
        })
    }
}

/// # Safety
/// `db` must be an open connection.
#[cold]
unsafe fn last_error(db: *mut ffi::sqlite3) -> Error {
    // SAFETY: as the caller promises; the message is never null, and is copied at once.
    unsafe {
        let message = CStr::from_ptr(ffi::sqlite3_errmsg(db)).to_string_lossy().into_owned();
        Error::Sqlite { code: ffi::sqlite3_extended_errcode(db), message }
    }
}
