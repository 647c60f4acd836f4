//! The boundary with SQLite for scalar functions: arguments in, a result or an error out, no panic.
//!
//! It is on the C interface because rusqlite boxes each function, allocates for auxiliary data and
//! cannot share that data between a statement's calls, all of which shows on a function this quick.

use std::ffi::{CStr, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use rusqlite::ffi;
use rusqlite::types::ValueRef;

use crate::dataset::{Error, Result, Session, View};
use crate::index::Id;
use crate::store::statement;

/// Under a negative key, SQLite keeps auxiliary data for all the calls in one run of a statement. Its
/// JSON functions share their cache in the same way.
const VIEWS_KEY: c_int = -0x6c_6e6e;

/// An argument from SQLite.
#[repr(transparent)]
pub struct Argument(*mut ffi::sqlite3_value);

impl Argument {
    /// # Safety
    /// `values` must point to `count` values that stay valid for `'a`.
    #[inline]
    pub unsafe fn list<'a>(values: *mut *mut ffi::sqlite3_value, count: c_int) -> &'a [Self] {
        match count {
            // SAFETY: as the caller promises.
            1.. => unsafe { std::slice::from_raw_parts(values.cast(), count as usize) },
            // Then the pointer may be null.
            _ => &[],
        }
    }

    #[inline(always)]
    pub fn get(&self) -> ValueRef<'_> {
        // SAFETY: the value is valid while it is borrowed, and we never convert it to another type.
        unsafe { statement::value(self.0) }
    }
}

/// Where a result goes. It is NULL unless it is set.
pub struct Output(*mut ffi::sqlite3_context);

impl Output {
    /// # Safety
    /// `context` must be valid for as long as the output is used.
    #[inline]
    pub unsafe fn new(context: *mut ffi::sqlite3_context) -> Self {
        Self(context)
    }

    #[inline(always)]
    pub fn set(&self, value: ValueRef) {
        // SAFETY: the context is valid, and SQLite copies text and blobs of the length given.
        unsafe {
            let copy = ffi::SQLITE_TRANSIENT();
            match value {
                ValueRef::Null => {}
                ValueRef::Integer(integer) => ffi::sqlite3_result_int64(self.0, integer),
                ValueRef::Real(real) => ffi::sqlite3_result_double(self.0, real),
                ValueRef::Text(text) => {
                    let utf8 = ffi::SQLITE_UTF8 as u8;
                    ffi::sqlite3_result_text64(
                        self.0,
                        text.as_ptr().cast(),
                        text.len() as u64,
                        copy,
                        utf8,
                    );
                }
                ValueRef::Blob(blob) => ffi::sqlite3_result_blob64(
                    self.0,
                    blob.as_ptr().cast(),
                    blob.len() as u64,
                    copy,
                ),
            }
        }
    }

    #[inline]
    pub fn id(&self, id: Id) {
        self.set(match id {
            Id::Integer(integer) => ValueRef::Integer(integer),
            Id::Text(text) => text.into(),
        });
    }

    #[inline]
    pub fn real(&self, real: impl Into<Option<f64>>) {
        self.set(real.into().map_or(ValueRef::Null, ValueRef::Real));
    }

    #[inline]
    pub fn count(&self, count: usize) {
        self.set(ValueRef::Integer(count as i64));
    }

    pub fn text(&self, text: &str) {
        self.set(text.into());
    }

    #[cold]
    pub fn fail(&self, function: &CStr, error: &Error) {
        let message = message(function, error);
        // SAFETY: the context is valid, and SQLite copies the message.
        unsafe {
            ffi::sqlite3_result_error(
                self.0,
                message.as_ptr().cast(),
                message.len().try_into().unwrap_or(0),
            );
            ffi::sqlite3_result_error_code(self.0, error.code());
        }
    }
}

/// What the user reads when `function` fails.
pub fn message(function: &CStr, error: &Error) -> String {
    match error.kind() {
        // Hosts recognise SQLite's own words for a lock or an interrupt.
        ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED | ffi::SQLITE_INTERRUPT => error.to_string(),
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

/// One call of a scalar function.
pub struct Call<'a> {
    pub output: Output,
    pub arguments: &'a [Argument],
}

/// The views that a statement has taken, the one used last first.
struct Views {
    first: View,
    others: Vec<View>,
}

impl Call<'_> {
    #[inline]
    pub fn session<'a>(&self) -> &'a Session {
        // SAFETY: the user data is the session that `register` gave the function, which is running.
        unsafe { &*ffi::sqlite3_user_data(self.output.0).cast() }
    }

    /// The dataset `name` as it was when the statement first used it.
    #[inline(always)]
    pub fn with_view(&self, name: &[u8], work: impl FnOnce(&mut View) -> Result<()>) -> Result<()> {
        // SAFETY: only this module uses the key, and a statement makes one call at a time.
        let views = match unsafe { self.views().as_mut() } {
            Some(views) => views,
            // SAFETY: as above.
            None => unsafe { &mut *self.first_views(name)? },
        };
        if !views.first.is_named(name) {
            views.bring_forward(self.session(), name)?;
        }
        work(&mut views.first)
    }

    #[inline(always)]
    fn views(&self) -> *mut Views {
        // SAFETY: the context is valid.
        unsafe { ffi::sqlite3_get_auxdata(self.output.0, VIEWS_KEY).cast() }
    }

    #[inline(never)]
    fn first_views(&self, name: &[u8]) -> Result<*mut Views> {
        let views =
            Box::into_raw(Box::new(Views { first: self.session().view(name)?, others: vec![] }));
        // SAFETY: SQLite takes over the box. It frees it at once if it has no memory to keep it.
        unsafe {
            ffi::sqlite3_set_auxdata(self.output.0, VIEWS_KEY, views.cast(), Some(free::<Views>))
        };
        if self.views().is_null() { Err(Error::out_of_memory()) } else { Ok(views) }
    }
}

impl Views {
    #[cold]
    fn bring_forward(&mut self, session: &Session, name: &[u8]) -> Result<()> {
        let view = match self.others.iter().position(|view| view.is_named(name)) {
            Some(place) => self.others.swap_remove(place),
            None => session.view(name)?,
        };
        self.others.push(std::mem::replace(&mut self.first, view));
        Ok(())
    }
}

/// A scalar function. Each is a type of its own, so that its work is compiled into its entry point.
pub trait Function {
    const NAME: &'static CStr;
    const FLAGS: c_int;

    fn run(call: &Call) -> Result<()>;
}

/// Adds `F` with any number of arguments, so that a wrong number gets our message.
pub fn register<F: Function>(session: &Rc<Session>) -> rusqlite::Result<()> {
    unsafe extern "C" fn enter<F: Function>(
        context: *mut ffi::sqlite3_context,
        count: c_int,
        values: *mut *mut ffi::sqlite3_value,
    ) {
        // SAFETY: SQLite keeps the context and the values valid during the call.
        let call = unsafe {
            Call { output: Output::new(context), arguments: Argument::list(values, count) }
        };
        if let Err(error) = guarded(|| F::run(&call)) {
            call.output.fail(F::NAME, &error);
        }
    }
    unsafe extern "C" fn release(session: *mut c_void) {
        // SAFETY: SQLite calls this once, with the pointer from `into_raw` below.
        drop(unsafe { Rc::from_raw(session.cast::<Session>()) });
    }
    let (flags, data) =
        (ffi::SQLITE_UTF8 | F::FLAGS, Rc::into_raw(session.clone()).cast_mut().cast());
    // SAFETY: the connection is open, and the callbacks have the signatures that SQLite expects.
    check(unsafe {
        let (db, name) = (session.db.handle(), F::NAME.as_ptr());
        ffi::sqlite3_create_function_v2(
            db,
            name,
            -1,
            flags,
            data,
            Some(enter::<F>),
            None,
            None,
            Some(release),
        )
    })
}

/// A destructor for SQLite to call on a pointer from `Box::<T>::into_raw`.
pub unsafe extern "C" fn free<T>(boxed: *mut c_void) {
    // SAFETY: SQLite calls it once, with the pointer that it was given.
    drop(unsafe { Box::from_raw(boxed.cast::<T>()) });
}

pub fn check(code: c_int) -> rusqlite::Result<()> {
    if code == ffi::SQLITE_OK {
        Ok(())
    } else {
        Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None))
    }
}
