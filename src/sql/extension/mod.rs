//! The entry point of the loadable extension.

mod library;

use std::ffi::{c_char, c_int, c_void};
use std::mem::offset_of;
use std::sync::{Mutex, PoisonError};

use rusqlite::{Connection, ffi};

use super::boundary::guarded_code;

const OLDEST_HOST: c_int = 3_038_000;
/// How much of the table of functions that version has. We call none of the later ones.
const OLDEST_TABLE: usize = offset_of!(ffi::sqlite3_api_routines, deserialize);

type EntryPoint = unsafe extern "C" fn(
    *mut ffi::sqlite3,
    *mut *mut c_char,
    *const ffi::sqlite3_api_routines,
) -> c_int;

/// What `.load liblnn` calls, and what `sqlite3_auto_extension` takes.
///
/// # Safety
/// The arguments must be those that SQLite gives an extension.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sqlite3_lnn_init(
    db: *mut ffi::sqlite3,
    error: *mut *mut c_char,
    api: *const ffi::sqlite3_api_routines,
) -> c_int {
    // SAFETY: as the caller promises.
    guarded_code(|| unsafe { enter(db, error, api) })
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
    guarded_code(|| unsafe { enter(db, error, api) })
}

/// Never reached by an exported name, which the loader may give to another copy of the library.
///
/// # Safety
/// As for [`sqlite3_lnn_init`].
unsafe fn enter(
    db: *mut ffi::sqlite3,
    error: *mut *mut c_char,
    api: *const ffi::sqlite3_api_routines,
) -> c_int {
    // SAFETY: only fields that every version has are read here.
    unsafe {
        let Some(version) = (!api.is_null()).then(|| (*api).libversion_number).flatten() else {
            return ffi::SQLITE_ERROR;
        };
        let refuse = |why: String| {
            if let Some(mprintf) = (*api).mprintf.filter(|_| !error.is_null()) {
                *error = mprintf(c"%s".as_ptr(), (why + "\0").as_ptr());
            }
            ffi::SQLITE_ERROR
        };
        if version() < OLDEST_HOST {
            let (minor, patch) = (version() / 1000 % 1000, version() % 1000);
            return refuse(format!(
                "sqlite-lnn needs SQLite 3.38 or later, but this is 3.{minor}.{patch}"
            ));
        }
        // Indexes and sled's threads outlive the connection. SQLITE_OK_LOAD_PERMANENTLY would ask for
        // the same, but `sqlite3_auto_extension` takes that for a failure.
        library::keep_loaded();
        match entry_point_for((*api).prepare_v2.map_or(0, |prepare| prepare as usize)) {
            Some(entry_point) => entry_point(db, error, api),
            None => refuse(
                "sqlite-lnn already serves another SQLite library in this process; for this one, load a \
                 copy of the extension's file under another name"
                    .into(),
            ),
        }
    }
}

/// The way into the copy of this library that serves the SQLite with a function at `address`.
fn entry_point_for(address: usize) -> Option<EntryPoint> {
    static SERVED: Mutex<Vec<(usize, EntryPoint)>> = Mutex::new(vec![]);
    let mut served = SERVED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&(_, entry_point)) = served.iter().find(|(known, _)| *known == address) {
        return Some(entry_point);
    }
    let entry_point = if served.is_empty() {
        serve
    } else {
        let symbol = library::load_copy(c"sqlite3_lnn_init")?.as_ptr();
        // SAFETY: that is the symbol's type.
        unsafe { std::mem::transmute::<*mut c_void, EntryPoint>(symbol) }
    };
    served.push((address, entry_point));
    Some(entry_point)
}

/// # Safety
/// As for [`sqlite3_lnn_init`], and every call must come from one SQLite, of 3.38 or later.
unsafe extern "C" fn serve(
    db: *mut ffi::sqlite3,
    error: *mut *mut c_char,
    api: *const ffi::sqlite3_api_routines,
) -> c_int {
    unsafe extern "C" fn version_of_bindings() -> c_int {
        ffi::SQLITE_VERSION_NUMBER
    }
    // SAFETY: the host has this prefix. The table holds optional functions, for which zero is `None`.
    guarded_code(|| unsafe {
        // rusqlite reads the whole table of its own version, and refuses any host that is older.
        let mut table: ffi::sqlite3_api_routines = std::mem::zeroed();
        std::ptr::copy_nonoverlapping(api.cast::<u8>(), (&raw mut table).cast(), OLDEST_TABLE);
        table.libversion_number = Some(version_of_bindings);
        Connection::extension_init2(db, error, &mut table, |db| {
            super::register(&db).map(|()| false)
        })
    })
}
