//! Errors as SQLite takes them, and panics stopped before they unwind into the host.

use std::ffi::{CStr, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rusqlite::ffi;

use crate::dataset::{Error, Result};

/// What the user reads when `function` fails.
pub fn message(function: &CStr, error: &Error) -> String {
    match error.kind() {
        // Hosts recognise SQLite's own words for a lock, an interrupt or a lack of memory.
        ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED | ffi::SQLITE_INTERRUPT | ffi::SQLITE_NOMEM => {
            error.to_string()
        }
        _ => format!("{}: {error}", function.to_string_lossy()).replace('\0', "\\0"),
    }
}

/// Runs `work`, and turns a panic into an error before it can unwind into the host.
#[inline]
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::Sqlite {
            code: ffi::SQLITE_INTERNAL,
            message: "internal error; please report it".into(),
        })
    })
}

/// As [`guarded`], for a callback that can give SQLite only a result code.
#[inline]
pub fn guarded_code(work: impl FnOnce() -> c_int) -> c_int {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(ffi::SQLITE_INTERNAL)
}

/// A destructor for SQLite to call.
///
/// # Safety
/// `boxed` must come from `Box::<T>::into_raw`, and must not be used again.
pub unsafe extern "C" fn free<T>(boxed: *mut c_void) {
    // SAFETY: as the caller promises.
    let _ = catch_unwind(|| drop(unsafe { Box::from_raw(boxed.cast::<T>()) }));
}

pub fn check(code: c_int) -> rusqlite::Result<()> {
    if code == ffi::SQLITE_OK {
        Ok(())
    } else {
        Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None))
    }
}
