//! Scalar functions: arguments in, a result or an error out.
//!
//! They are on the C interface because rusqlite boxes each function, allocates for auxiliary data and
//! cannot share that data between a statement's calls, all of which shows on a function this quick.

use std::cell::RefCell;
use std::ffi::{CStr, c_int};
use std::rc::Rc;

use rusqlite::ffi;

use super::failure::{check, free, guarded};
use super::value::{Argument, Output};
use crate::dataset::{Error, Result, Session, View};

/// One call of a scalar function.
pub struct Call<'a> {
    /// Valid for `'a`.
    context: *mut ffi::sqlite3_context,
    pub output: Output,
    pub arguments: &'a [Argument],
}

/// The views that a statement has taken, the one used last first.
struct Views {
    first: View,
    others: Vec<View>,
}

/// Under a negative key, SQLite keeps auxiliary data for all the calls in one run of a statement. Its
/// JSON functions share their cache in the same way, under a key much nearer to 0. Ours comes from an
/// address, since another copy of this library may serve the same connection.
#[inline(always)]
fn views_key() -> c_int {
    static PLACE: u8 = 0;
    c_int::MIN | ((&raw const PLACE).addr() >> 8) as c_int & (c_int::MAX >> 1)
}

impl Call<'_> {
    #[inline]
    pub fn session(&self) -> &Session {
        // SAFETY: the user data is the session that `register_function` gave the function, which is running.
        unsafe { &*ffi::sqlite3_user_data(self.context).cast::<Rc<Session>>() }
    }

    /// The dataset `name` as it was when the statement first used it.
    #[inline(always)]
    pub fn with_view(&self, name: &[u8], work: impl FnOnce(&mut View) -> Result<()>) -> Result<()> {
        let views = match self.views() {
            Some(views) => views,
            None => self.first_views(name)?,
        };
        let mut views = views.borrow_mut();
        if !views.first.is_named(name) {
            views.bring_forward(self.session(), name)?;
        }
        work(&mut views.first)
    }

    #[inline(always)]
    fn views(&self) -> Option<&RefCell<Views>> {
        // SAFETY: only `first_views` sets the key, and SQLite keeps the data until the statement ends.
        unsafe {
            ffi::sqlite3_get_auxdata(self.context, views_key()).cast::<RefCell<Views>>().as_ref()
        }
    }

    #[inline(never)]
    fn first_views(&self, name: &[u8]) -> Result<&RefCell<Views>> {
        let views = RefCell::new(Views { first: self.session().view(name)?, others: vec![] });
        let (views, free) = (Box::into_raw(Box::new(views)).cast(), free::<RefCell<Views>>);
        // SAFETY: SQLite takes over the box. It frees it at once if it has no memory to keep it.
        unsafe { ffi::sqlite3_set_auxdata(self.context, views_key(), views, Some(free)) };
        self.views().ok_or_else(Error::out_of_memory)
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
pub fn register_function<F: Function>(session: &Rc<Session>) -> rusqlite::Result<()> {
    unsafe extern "C" fn enter<F: Function>(
        context: *mut ffi::sqlite3_context,
        count: c_int,
        values: *mut *mut ffi::sqlite3_value,
    ) {
        // SAFETY: SQLite keeps the context and the values valid during the call.
        let call = unsafe {
            Call { context, output: Output::new(context), arguments: Argument::list(values, count) }
        };
        if let Err(error) = guarded(|| F::run(&call)) {
            call.output.fail(F::NAME, &error);
        }
    }
    let (flags, data) =
        (ffi::SQLITE_UTF8 | F::FLAGS, Box::into_raw(Box::new(session.clone())).cast());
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
            Some(free::<Rc<Session>>),
        )
    })
}
