//! Authorizers and changesets, which rusqlite offers only with features that we do not build.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use rusqlite::ffi::{self, sqlite3};

use crate::support::Db;

/// What an authorizer answers with SQLITE_IGNORE.
#[derive(Debug)]
pub enum Hidden {
    Column(&'static str, &'static str),
    Pragma(&'static str),
    Function(&'static str),
}

pub fn hide(db: &Db, hidden: &'static Hidden) {
    type Text = *const c_char;
    unsafe extern "C" fn authorize(
        hidden: *mut c_void,
        action: c_int,
        first: Text,
        second: Text,
        _: Text,
        _: Text,
    ) -> c_int {
        let is = |name: Text, wanted: &str| {
            // SAFETY: the names of these actions end in NUL.
            unsafe { CStr::from_ptr(name) }.to_bytes() == wanted.as_bytes()
        };
        // SAFETY: the pointer is the static one below.
        let is_hidden = match (unsafe { &*hidden.cast::<Hidden>() }, action) {
            (Hidden::Column(table, column), ffi::SQLITE_READ) => {
                is(first, table) && is(second, column)
            }
            (Hidden::Pragma(name), ffi::SQLITE_PRAGMA) => is(first, name),
            (Hidden::Function(name), ffi::SQLITE_FUNCTION) => is(second, name),
            _ => false,
        };
        if is_hidden { ffi::SQLITE_IGNORE } else { ffi::SQLITE_OK }
    }
    // SAFETY: the connection is open, and the callback only reads its data.
    unsafe {
        ffi::sqlite3_set_authorizer(
            db.handle(),
            Some(authorize),
            std::ptr::from_ref(hidden).cast_mut().cast(),
        )
    };
}

type Conflict = unsafe extern "C" fn(*mut c_void, c_int, *mut c_void) -> c_int;

unsafe extern "C" {
    fn sqlite3session_create(
        db: *mut sqlite3,
        schema: *const c_char,
        session: *mut *mut c_void,
    ) -> c_int;
    fn sqlite3session_attach(session: *mut c_void, table: *const c_char) -> c_int;
    fn sqlite3session_changeset(
        session: *mut c_void,
        length: *mut c_int,
        bytes: *mut *mut u8,
    ) -> c_int;
    fn sqlite3session_delete(session: *mut c_void);
    fn sqlite3changeset_apply_v2(
        db: *mut sqlite3,
        length: c_int,
        bytes: *const u8,
        filter: *const c_void,
        conflict: Conflict,
        context: *mut c_void,
        rebase: *mut c_void,
        rebase_length: *mut c_int,
        flags: c_int,
    ) -> c_int;
}

/// The changeset of `work`, from a session on every table.
pub fn record(db: &Db, work: impl FnOnce(&Db)) -> Vec<u8> {
    let (mut session, mut length, mut bytes) = (null_mut(), 0, null_mut());
    // SAFETY: the session is deleted before the connection, and the bytes are copied before they are freed.
    unsafe {
        assert_eq!(sqlite3session_create(db.handle(), c"main".as_ptr(), &mut session), 0);
        sqlite3session_attach(session, null());
        work(db);
        sqlite3session_changeset(session, &mut length, &mut bytes);
        sqlite3session_delete(session);
        let changes = if bytes.is_null() {
            vec![]
        } else {
            std::slice::from_raw_parts(bytes, length as usize).to_vec()
        };
        ffi::sqlite3_free(bytes.cast());
        changes
    }
}

/// Applies `changes` or their inverse, replacing what is in the way. It gives the number of conflicts.
pub fn apply(db: &Db, changes: &[u8], invert: bool) -> usize {
    const DATA: c_int = 1;
    const CONFLICT: c_int = 3;
    unsafe extern "C" fn replace(count: *mut c_void, kind: c_int, _: *mut c_void) -> c_int {
        // SAFETY: the pointer is the one below.
        unsafe { *count.cast::<usize>() += 1 };
        [DATA, CONFLICT].contains(&kind).into()
    }
    let (mut conflicts, length, flags) = (0usize, changes.len() as c_int, 2 * c_int::from(invert));
    let count = (&raw mut conflicts).cast();
    // SAFETY: the connection is open, and the changes have the length given.
    unsafe {
        sqlite3changeset_apply_v2(
            db.handle(),
            length,
            changes.as_ptr(),
            null(),
            replace,
            count,
            null_mut(),
            null_mut(),
            flags,
        )
    };
    conflicts
}
