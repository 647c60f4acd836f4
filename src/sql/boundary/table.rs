//! Table-valued functions, which are eponymous virtual tables.
//!
//! They are on the C interface because a cursor must hand its snapshot on to its successor: for a
//! correlated subquery, older versions of SQLite open a new cursor for each row.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::rc::Rc;

use rusqlite::ffi;
use rusqlite::types::ValueRef;

use super::failure::{check, free, guarded, guarded_code, message};
use super::plan::{Constraint, Inputs, Signature};
use super::value::{Argument, Output, OwnedArgument};
use crate::dataset::{Error, Result, Session};

/// The rows of one use of a function, for one point after another.
pub trait TableFunction {
    fn new(shape: &'static Signature) -> Self;

    /// Moves to the first row, and tells whether there is one. `values` are those of `inputs`.
    fn start(
        &mut self,
        session: &Session,
        arguments: &[Argument],
        inputs: Inputs,
        values: &[Argument],
    ) -> Result<bool>;

    /// Moves to the next row, and tells whether there is one.
    fn advance(&mut self, session: &Session) -> Result<bool>;

    fn column(&mut self, session: &Session, column: usize, output: &Output) -> Result<()>;

    /// Lets go of what belongs to one statement, and keeps the buffers.
    fn finish(&mut self);

    /// Whether the rows still come in the shape's orders when this parameter is given.
    fn keeps_order(_parameter: usize) -> bool {
        true
    }
}

struct Module {
    session: Rc<Session>,
    shape: &'static Signature,
}

#[repr(C)]
struct VirtualTable<R> {
    base: ffi::sqlite3_vtab,
    session: Rc<Session>,
    shape: &'static Signature,
    /// Numbers the plans, and with them the places in statements where the function is used.
    plans: Cell<c_int>,
    /// The cursor whose opening was the last thing to happen to any cursor, if there is one.
    just_opened: Cell<*mut TableCursor<R>>,
    spare: Cell<Option<Box<TableCursor<R>>>>,
}

#[repr(C)]
struct TableCursor<R> {
    base: ffi::sqlite3_vtab_cursor,
    /// The plan that `rows` last ran.
    plan: Option<c_int>,
    row: i64,
    has_row: bool,
    /// The inputs that SQLite will compare with their columns, which must give them back unchanged.
    retested: Vec<(usize, OwnedArgument)>,
    rows: Box<R>,
}

pub fn register_table<R: TableFunction>(
    session: &Rc<Session>,
    shape: &'static Signature,
) -> rusqlite::Result<()> {
    let methods: &'static ffi::sqlite3_module = const {
        &ffi::sqlite3_module {
            iVersion: 1,
            xConnect: Some(connect::<R>),
            xBestIndex: Some(best_index::<R>),
            xDisconnect: Some(disconnect::<R>),
            xOpen: Some(open::<R>),
            xClose: Some(close::<R>),
            xFilter: Some(filter::<R>),
            xNext: Some(next::<R>),
            xEof: Some(eof::<R>),
            xColumn: Some(column::<R>),
            xRowid: Some(rowid::<R>),
            // SAFETY: the other fields are optional functions, for which zero is `None`.
            ..unsafe { std::mem::zeroed() }
        }
    };
    let module = Box::into_raw(Box::new(Module { session: session.clone(), shape })).cast();
    // SAFETY: the connection is open, the methods are static, and SQLite takes over the box.
    check(unsafe {
        ffi::sqlite3_create_module_v2(
            session.db.handle(),
            shape.name.as_ptr(),
            methods,
            module,
            Some(free::<Module>),
        )
    })
}

// SQLite calls the methods below one at a time for each connection, with the pointers that `connect`
// and `open` gave it, and keeps a table until its cursors are closed. Each SAFETY note rests on that.

unsafe extern "C" fn connect<R: TableFunction>(
    db: *mut ffi::sqlite3,
    module: *mut c_void,
    _: c_int,
    _: *const *const c_char,
    result: *mut *mut ffi::sqlite3_vtab,
    _: *mut *mut c_char,
) -> c_int {
    // SAFETY: the module is the one from `register_table`, and the declaration ends in NUL.
    guarded_code(|| unsafe {
        let Module { session, shape } = &*module.cast::<Module>();
        let code = ffi::sqlite3_declare_vtab(
            db,
            CString::new(shape.declaration()).unwrap_or_default().as_ptr(),
        );
        if code == ffi::SQLITE_OK {
            ffi::sqlite3_vtab_config(db, ffi::SQLITE_VTAB_INNOCUOUS);
            session.add_anchor();
            let (base, plans, spare) = Default::default();
            let just_opened = Cell::new(ptr::null_mut());
            *result = Box::into_raw(Box::new(VirtualTable::<R> {
                base,
                session: session.clone(),
                shape,
                plans,
                just_opened,
                spare,
            }))
            .cast();
        }
        code
    })
}

unsafe extern "C" fn disconnect<R: TableFunction>(table: *mut ffi::sqlite3_vtab) -> c_int {
    // SAFETY: the table is not used again.
    let table = unsafe { Box::from_raw(table.cast::<VirtualTable<R>>()) };
    guarded_code(move || {
        table.session.remove_anchor();
        drop(table);
        ffi::SQLITE_OK
    })
}

unsafe extern "C" fn best_index<R: TableFunction>(
    table: *mut ffi::sqlite3_vtab,
    raw: *mut ffi::sqlite3_index_info,
) -> c_int {
    // SAFETY: the arrays of the index information have the lengths that it gives.
    guarded_code(|| unsafe {
        let table = &*table.cast::<VirtualTable<R>>();
        let constraints: Vec<Constraint> = (0..(*raw).nConstraint)
            .map(|place| {
                let constraint = *(*raw).aConstraint.add(place as usize);
                Constraint {
                    column: constraint.iColumn as usize,
                    operator: constraint.op.into(),
                    is_usable: constraint.usable != 0,
                    is_list: ffi::sqlite3_vtab_in(raw, place, -1) != 0,
                    is_literal: ffi::sqlite3_vtab_rhs_value(raw, place, &mut ptr::null_mut())
                        == ffi::SQLITE_OK,
                }
            })
            .collect();
        let wants_sorting = ffi::sqlite3_vtab_distinct(raw) == 0;
        let info = &mut *raw;
        let Some(mut plan) =
            table.shape.plan(&constraints, |column| info.colUsed >> column & 1 == 1)
        else {
            return ffi::SQLITE_CONSTRAINT;
        };
        for (number, &(place, is_settled)) in (1..).zip(&plan.inputs) {
            let usage = &mut *info.aConstraintUsage.add(place);
            (usage.argvIndex, usage.omit) = (number, is_settled.into());
        }
        if wants_sorting
            && plan.inputs.iter().all(|input| R::keeps_order(constraints[input.0].column))
        {
            let terms = (0..info.nOrderBy as usize).map(|place| *info.aOrderBy.add(place));
            let wanted = Vec::from_iter(terms.map(|term| (term.iColumn as usize, term.desc != 0)));
            let is_utf8 = || {
                let encoding = table.session.db.query_row("PRAGMA encoding", [], |row| row.get(0));
                encoding.is_ok_and(|encoding: String| encoding == "UTF-8")
            };
            info.orderByConsumed = plan.order(table.shape, &wanted, is_utf8).into();
        }
        // One cost for every plan, so that running each side of an OR by itself never wins.
        (info.estimatedCost, info.estimatedRows) = (10.0, 10);
        info.idxNum = table.plans.replace(table.plans.get().wrapping_add(1));
        (info.idxStr, info.needToFreeIdxStr) = (sqlite_string(&plan.text), 1);
        if info.idxStr.is_null() { ffi::SQLITE_NOMEM } else { ffi::SQLITE_OK }
    })
}

unsafe extern "C" fn open<R: TableFunction>(
    table: *mut ffi::sqlite3_vtab,
    result: *mut *mut ffi::sqlite3_vtab_cursor,
) -> c_int {
    // SAFETY: `result` is a place for the cursor.
    guarded_code(|| unsafe {
        let table = &*table.cast::<VirtualTable<R>>();
        let cursor = table.spare.take().unwrap_or_else(|| {
            Box::new(TableCursor {
                base: Default::default(),
                plan: None,
                row: 0,
                has_row: false,
                retested: vec![],
                rows: Box::new(R::new(table.shape)),
            })
        });
        table.just_opened.set(Box::into_raw(cursor));
        *result = table.just_opened.get().cast();
        ffi::SQLITE_OK
    })
}

unsafe extern "C" fn close<R: TableFunction>(raw: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: the cursor is not used again, and one that was just opened is still open.
    guarded_code(|| unsafe {
        let table = &*(*raw).pVtab.cast::<VirtualTable<R>>();
        let successor = table.just_opened.replace(ptr::null_mut());
        let is_followed = !successor.is_null() && successor != raw.cast();
        let mut cursor = Box::from_raw(raw.cast::<TableCursor<R>>());
        // SQLite opens a successor and then closes its predecessor. If this is another cursor, its
        // plan will differ, and `filter` starts afresh.
        if is_followed {
            std::mem::swap(&mut (*successor).rows, &mut cursor.rows);
            (*successor).plan = cursor.plan;
        }
        cursor.rows.finish();
        cursor.retested.clear();
        cursor.plan = None;
        table.spare.set(Some(cursor));
        ffi::SQLITE_OK
    })
}

unsafe extern "C" fn filter<R: TableFunction>(
    raw: *mut ffi::sqlite3_vtab_cursor,
    plan: c_int,
    text: *const c_char,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) -> c_int {
    // SAFETY: the text is the one from `best_index`, and there is a value for each of its inputs.
    unsafe {
        let (text, values) = (CStr::from_ptr(text).to_bytes(), Argument::list(values, count));
        step::<R>(raw, |table, cursor| {
            table.just_opened.set(ptr::null_mut());
            if cursor.plan.replace(plan).is_some_and(|earlier| earlier != plan) {
                cursor.rows.finish();
            }
            cursor.row = 0;
            let (count, retested, inputs) = table.shape.read(text)?;
            cursor.retested.clear();
            for (place, column) in retested {
                cursor.retested.push((column, OwnedArgument::of(&values[place])?));
            }
            let (values, arguments) = values.split_at(values.len() - count);
            cursor.rows.start(&table.session, arguments, inputs, values)
        })
    }
}

unsafe extern "C" fn next<R: TableFunction>(raw: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: the cursor is open.
    unsafe { step::<R>(raw, |table, cursor| cursor.rows.advance(&table.session)) }
}

/// Moves a cursor by `advance`, and reports any error to its table.
///
/// # Safety
/// The cursor must be open.
#[inline]
unsafe fn step<R: TableFunction>(
    raw: *mut ffi::sqlite3_vtab_cursor,
    advance: impl FnOnce(&VirtualTable<R>, &mut TableCursor<R>) -> Result<bool>,
) -> c_int {
    // SAFETY: the cursor is open, and SQLite frees the message.
    unsafe {
        let (table, cursor) =
            ((*raw).pVtab.cast::<VirtualTable<R>>(), &mut *raw.cast::<TableCursor<R>>());
        let outcome = guarded(|| advance(&*table, cursor));
        cursor.row += 1;
        cursor.has_row = matches!(outcome, Ok(true));
        let Err(error) = outcome else { return ffi::SQLITE_OK };
        ffi::sqlite3_free((*table).base.zErrMsg.cast());
        (*table).base.zErrMsg = sqlite_string(&message((*table).shape.name, &error));
        error.code()
    }
}

unsafe extern "C" fn eof<R: TableFunction>(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: the cursor is open.
    unsafe { (!(*cursor.cast::<TableCursor<R>>()).has_row).into() }
}

unsafe extern "C" fn column<R: TableFunction>(
    raw: *mut ffi::sqlite3_vtab_cursor,
    context: *mut ffi::sqlite3_context,
    column: c_int,
) -> c_int {
    // SAFETY: the cursor is open, and the context is valid during the call.
    let (table, cursor, output) = unsafe {
        (
            &*(*raw).pVtab.cast::<VirtualTable<R>>(),
            &mut *raw.cast::<TableCursor<R>>(),
            Output::new(context),
        )
    };
    let column = column as usize;
    let read = || match cursor.retested.iter().find(|(known, _)| *known == column) {
        None => cursor.rows.column(&table.session, column, &output),
        Some((_, given)) => match given.get()? {
            // It would equal nothing, and so hide rows that there are.
            ValueRef::Null => {
                Err(Error::usage("put a parameter that may be NULL among the first 16 conditions"))
            }
            given => {
                output.set(given);
                Ok(())
            }
        },
    };
    let Err(error) = guarded(read) else {
        return ffi::SQLITE_OK;
    };
    output.fail(table.shape.name, &error);
    error.code()
}

unsafe extern "C" fn rowid<R: TableFunction>(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    result: *mut i64,
) -> c_int {
    // SAFETY: the cursor is open, and `result` is a place for the number.
    unsafe { *result = (*cursor.cast::<TableCursor<R>>()).row };
    ffi::SQLITE_OK
}

/// A copy of `text` for SQLite to free; null if there is no memory.
fn sqlite_string(text: &str) -> *mut c_char {
    // SAFETY: the allocation has room for the text and its NUL.
    unsafe {
        let copy = ffi::sqlite3_malloc64(text.len() as u64 + 1).cast::<u8>();
        if !copy.is_null() {
            ptr::copy_nonoverlapping(text.as_ptr(), copy, text.len());
            *copy.add(text.len()) = 0;
        }
        copy.cast()
    }
}
