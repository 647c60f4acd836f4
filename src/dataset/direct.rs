//! Datasets without SQL in between, for the command line. `lnn::register` must have been called.

use std::ffi::CStr;
use std::rc::{Rc, Weak};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};

use super::admin::{self, Build, resolve};
pub use super::admin::{Built, Stage};
use super::{Error, Result, Session};
use crate::index::Index;

pub use crate::store::catalogue::Definition;
use crate::store::catalogue::Entry;
pub use crate::store::names::{nearest_name, quote};
pub use crate::store::options::Coordinates;
pub use crate::store::request::Request;
pub use crate::store::value::parse_number;

const KEY: &CStr = c"sqlite-lnn";

/// The names of the connection's datasets.
pub fn names(db: &Connection) -> Result<Vec<String>> {
    Ok(Entry::all(db)?.iter().map(Entry::full_name).collect())
}

pub fn definition(db: &Connection, name: &str) -> Result<Definition> {
    Entry::find(db, name)?.definition()
}

/// The current index of a dataset, or of one of its partitions.
pub fn index(db: &Connection, name: &str, partition: Option<ValueRef>) -> Result<Index> {
    let mut view = session(db)?.view(name.as_bytes())?;
    match (view.partition_column(), partition) {
        (Some(column), None) => {
            return Err(Error::usage(format!("dataset '{name}' needs a value of {column}")));
        }
        (None, Some(_)) => return Err(Error::usage(format!("dataset '{name}' has no partitions"))),
        (_, partition) => view.select(partition.unwrap_or(ValueRef::Null)),
    }
    Ok(view.index().clone())
}

/// Creates a dataset, or rebuilds it if it exists. One that will see few queries does without cells.
pub fn create(
    db: &Connection,
    table: &str,
    options: &[impl AsRef<str>],
    wants_cells: bool,
    progress: &dyn Fn(Stage),
) -> Result<Built> {
    admin::install(&*session(db)?, &resolve(db, table, options)?, &Build { progress, wants_cells })
}

pub fn rebuild(db: &Connection, name: &str, progress: &dyn Fn(Stage)) -> Result<Built> {
    admin::rebuild(&*session(db)?, &Entry::find(db, name)?, &Build { progress, wants_cells: true })
}

/// Lets [`session`] find `session` from its connection.
pub(super) fn attach(session: &Rc<Session>) {
    unsafe extern "C" fn release(weak: *mut std::ffi::c_void) {
        // SAFETY: SQLite calls this once, with the pointer from `into_raw` below.
        drop(unsafe { Weak::from_raw(weak.cast::<Session>()) });
    }
    let weak = Rc::downgrade(session).into_raw().cast_mut().cast();
    // SAFETY: the connection is open, and the command line's bundled SQLite has client data.
    unsafe { ffi::sqlite3_set_clientdata(session.db.handle(), KEY.as_ptr(), weak, Some(release)) };
}

fn session(db: &Connection) -> Result<Rc<Session>> {
    // SAFETY: the pointer is null or the one that `attach` stored, whose count we leave as it is.
    let session = unsafe {
        let weak = ffi::sqlite3_get_clientdata(db.handle(), KEY.as_ptr()).cast::<Session>();
        (!weak.is_null()).then(|| std::mem::ManuallyDrop::new(Weak::from_raw(weak)).upgrade())
    };
    session
        .flatten()
        .ok_or_else(|| Error::usage("lnn::register has not been called on this connection"))
}
