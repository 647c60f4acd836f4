//! Arguments from SQLite, and results for it.

use std::ffi::{CStr, c_int};

use rusqlite::ffi;
use rusqlite::types::ValueRef;

use super::failure::message;
use crate::dataset::Error;
use crate::index::Id;
use crate::store::statement::{self, OutOfMemory};

/// An argument from SQLite.
#[repr(transparent)]
pub struct Argument(*mut ffi::sqlite3_value);

impl Argument {
    /// # Safety
    /// `values` must point to `count` values that stay valid for `'a`.
    #[inline]
    pub(super) unsafe fn list<'a>(
        values: *mut *mut ffi::sqlite3_value,
        count: c_int,
    ) -> &'a [Self] {
        match count {
            // SAFETY: as the caller promises.
            1.. => unsafe { std::slice::from_raw_parts(values.cast(), count as usize) },
            // Then the pointer may be null.
            _ => &[],
        }
    }

    #[inline(always)]
    pub fn get(&self) -> Result<ValueRef<'_>, OutOfMemory> {
        // SAFETY: the value is valid while it is borrowed, and we never convert it to another type.
        unsafe { statement::value(self.0) }
    }
}

/// A copy of an argument, which outlives its call.
pub(super) struct OwnedArgument(Argument);

impl OwnedArgument {
    pub fn of(argument: &Argument) -> Result<Self, OutOfMemory> {
        // SAFETY: the value is valid.
        let copy = unsafe { ffi::sqlite3_value_dup(argument.0) };
        if copy.is_null() { Err(OutOfMemory) } else { Ok(Self(Argument(copy))) }
    }

    pub fn get(&self) -> Result<ValueRef<'_>, OutOfMemory> {
        self.0.get()
    }
}

impl Drop for OwnedArgument {
    fn drop(&mut self) {
        // SAFETY: the value is ours, and is not used again.
        unsafe { ffi::sqlite3_value_free(self.0.0) };
    }
}

/// Where a result goes. It is NULL unless it is set.
pub struct Output(*mut ffi::sqlite3_context);

impl Output {
    /// # Safety
    /// `context` must be valid for as long as the output is used.
    #[inline]
    pub(super) unsafe fn new(context: *mut ffi::sqlite3_context) -> Self {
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
    pub(super) fn fail(&self, function: &CStr, error: &Error) {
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
