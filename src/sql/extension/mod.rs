//! The entry point of the loadable extension.

use std::ffi::{c_char, c_int};
use std::mem::offset_of;

use rusqlite::{Connection, ffi};

const OLDEST_HOST: c_int = 3_038_000;
/// How much of the table of functions that version has. We call none of the later ones.
const OLDEST_TABLE: usize = offset_of!(ffi::sqlite3_api_routines, deserialize);

/// What `.load liblnn` calls.
///
/// # Safety
/// The arguments must be those that SQLite gives an extension.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sqlite3_lnn_init(
    db: *mut ffi::sqlite3,
    error: *mut *mut c_char,
    api: *const ffi::sqlite3_api_routines,
) -> c_int {
    unsafe extern "C" fn version_of_bindings() -> c_int {
        ffi::SQLITE_VERSION_NUMBER
    }
    // SAFETY: only fields that every version has are read before the version is known, and then only
    // the prefix that it has. The table holds optional functions, for which zero is `None`.
    unsafe {
        let Some(version) = (!api.is_null()).then(|| (*api).libversion_number).flatten() else {
            return ffi::SQLITE_ERROR;
        };
        if version() < OLDEST_HOST {
            if let Some(mprintf) = (*api).mprintf.filter(|_| !error.is_null()) {
                let (minor, patch) = (version() / 1000 % 1000, version() % 1000);
                *error = mprintf(
                    c"sqlite-lnn needs SQLite 3.38 or later, but this is 3.%d.%d".as_ptr(),
                    minor,
                    patch,
                );
            }
            return ffi::SQLITE_ERROR;
        }
        // rusqlite reads the whole table of its own version, and refuses any host that is older.
        let mut table: ffi::sqlite3_api_routines = std::mem::zeroed();
        std::ptr::copy_nonoverlapping(api.cast::<u8>(), (&raw mut table).cast(), OLDEST_TABLE);
        table.libversion_number = Some(version_of_bindings);
        // The library stays loaded, since indexes and sled's threads outlive the connection.
        Connection::extension_init2(db, error, &mut table, |db| super::register(&db).map(|()| true))
    }
}

/// The same under SQLite's generic name, for a library that has been renamed.
///
/// # Safety
/// As for [`sqlite3_lnn_init`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sqlite3_extension_init(
    db: *mut ffi::sqlite3,
    error: *mut *mut c_char,
    api: *const ffi::sqlite3_api_routines,
) -> c_int {
    // SAFETY: as the caller promises.
    unsafe { sqlite3_lnn_init(db, error, api) }
}
