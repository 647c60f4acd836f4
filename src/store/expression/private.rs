//! The private database in which expressions are checked and run. It has none of the host's
//! functions, collations, pragmas or authorizer.

use std::cmp::Ordering;
use std::ffi::CString;
use std::ptr;
use std::sync::mpsc::{Receiver, channel};

use rusqlite::config::DbConfig;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, ffi};

use super::term::Conversion;
use crate::store::names::quote;
use crate::store::statement::{OutOfMemory, Statement};
use crate::store::table::Table;
use crate::store::value::{self, Affinity, Collation, is_absent, show};
use crate::store::{BadRow, Error, Result};

/// Refuses what SQLite would not take as the expression of an index on `table`.
pub fn check(table: &Table, expression: &str) -> Result<()> {
    let db = open()?;
    // Or else a missing column in double quotes would pass as a string.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DDL, false)?;
    let name = quote(&table.name);
    let columns: Vec<String> = table.columns.iter().map(|column| quote(column)).collect();
    db.execute(&format!("CREATE TABLE {name}({})", columns.join(", ")), [])?;
    // What parses both enclosed and bare has no stray parenthesis, semicolon or open comment.
    let index = format!("CREATE INDEX lnn_check ON {name}");
    db.prepare(&format!("{index}(({expression}\n) IS NULL)"))?;
    db.prepare(&format!("{index}({}) WHERE {expression}\n", columns[0]))?;
    Ok(())
}

/// Why a date function must not be given `text`, if it must not.
pub fn outside_influence(place: Conversion, text: &[u8]) -> Option<&'static str> {
    let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
    let is_any =
        |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    match place {
        Conversion::Time => is_any(&["now", "subsec", "subsecond"]).then_some("it reads the clock"),
        _ => is_any(&["localtime", "utc"]).then_some("it depends on the time zone"),
    }
}

/// Runs one SELECT on one row's values at a time.
pub struct Evaluator {
    // Declared first, so that it is finalized before its database is closed.
    select: Statement,
    faults: Receiver<Error>,
    _db: Connection,
}

impl Evaluator {
    pub fn new(select: &str) -> Result<Self> {
        let (db, (report, faults)) = (open()?, channel());
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        for conversion in Conversion::ALL {
            let report = report.clone();
            db.create_scalar_function(conversion.function(), 2, flags, move |call| {
                convert(conversion, call.get_raw(0)).or_else(|problem| {
                    let operand = call.get_raw(1).as_str()?;
                    let _ = report.send(BadRow::of(operand, show(call.get_raw(0)), problem));
                    Err(rusqlite::Error::UserFunctionError(problem.into()))
                })
            })?;
        }
        db.create_scalar_function("lnn_compare", 3, flags, |call| {
            let collation = Collation::of(call.get_raw(2).as_str()?);
            Ok(compare(call.get_raw(0), call.get_raw(1), collation).map(|order| order as i8))
        })?;
        // These three follow the locale in a build with ICU, and LIKE has options of its own too.
        db.create_scalar_function("lower", 1, flags, |call| {
            Ok(text(call, 0).map(|text| text.to_ascii_lowercase()))
        })?;
        db.create_scalar_function("upper", 1, flags, |call| {
            Ok(text(call, 0).map(|text| text.to_ascii_uppercase()))
        })?;
        for arguments in [2, 3] {
            db.create_scalar_function("like", arguments, flags, |call| Ok(like(call)))?;
        }
        Ok(Self { select: Statement::new(&db, select)?, faults, _db: db })
    }

    /// The first column of the SELECT's row, if it has one.
    pub fn run<'a>(
        &mut self,
        values: impl Iterator<Item = Result<ValueRef<'a>, OutOfMemory>>,
    ) -> Result<Option<Value>> {
        let mut row = self.select.run_with(values)?;
        match row.step().map_err(|error| self.faults.try_recv().unwrap_or(error))? {
            true => Ok(Some(owned(row.get(0)?))),
            false => Ok(None),
        }
    }
}

fn open() -> Result<Connection> {
    let mut handle = ptr::null_mut();
    // SAFETY: the name ends in NUL, and the connection takes over the new handle. rusqlite's own `open`
    // refuses a host that was built for one thread.
    unsafe {
        ffi::sqlite3_open(c":memory:".as_ptr(), &mut handle);
        if handle.is_null() {
            return Err(Error::out_of_memory());
        }
        Ok(Connection::from_handle_owned(handle)?)
    }
}

fn convert(conversion: Conversion, value: ValueRef) -> Result<Value, &'static str> {
    let Ok(bytes) = value.as_bytes() else { return Ok(owned(value)) };
    match (conversion, numeric(value), value::parse_boolean(bytes)) {
        _ if is_absent(value) => Ok(Value::Null),
        (Conversion::Lenient | Conversion::Number, Some(number), _) => Ok(number),
        (Conversion::Lenient | Conversion::Number, _, Some(truth)) => Ok(truth.into()),
        (Conversion::Number, ..) => Err(
            "expected a number, true or false; a CAST to REAL takes the number that a text starts with",
        ),
        (Conversion::Time | Conversion::Modifier, ..) => {
            outside_influence(conversion, bytes).map_or(Ok(owned(value)), Err)
        }
        _ => Ok(owned(value)),
    }
}

/// The number that `value` is or spells.
fn numeric(value: ValueRef) -> Option<Value> {
    match Affinity::Numeric.apply(value, &mut String::new()) {
        number @ (ValueRef::Integer(_) | ValueRef::Real(_)) => Some(owned(number)),
        _ => None,
    }
}

fn compare(left: ValueRef, right: ValueRef, collation: Collation) -> Option<Ordering> {
    // SQLite's order of types, then the bytes that the collation looks at.
    let key = |value: ValueRef| {
        let mut key = vec![];
        collation.key(value, &mut key);
        (value.as_blob().is_ok(), value.as_bytes().is_ok(), key)
    };
    match (numeric(left), numeric(right)) {
        _ if left == ValueRef::Null || right == ValueRef::Null => None,
        (Some(Value::Integer(left)), Some(Value::Integer(right))) => Some(left.cmp(&right)),
        (Some(_), Some(_)) => value::number(left).partial_cmp(&value::number(right)),
        _ => Some(key(left).cmp(&key(right))),
    }
}

fn like(call: &Context) -> Option<bool> {
    let string = |place| CString::new(text(call, place)?.split('\0').next()?).ok();
    let (pattern, subject) = (string(0)?, string(1)?);
    let escape = if call.len() > 2 { text(call, 2)?.chars().next()?.into() } else { 0 };
    // SAFETY: both strings end in NUL.
    Some(unsafe { ffi::sqlite3_strlike(pattern.as_ptr(), subject.as_ptr(), escape) } == 0)
}

fn text(call: &Context, place: usize) -> Option<String> {
    let bytes =
        |value: ValueRef| Some(String::from_utf8_lossy(value.as_bytes().ok()?).into_owned());
    bytes(Affinity::Text.apply(call.get_raw(place), &mut String::new()))
}

fn owned(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(blob) => Value::Blob(blob.into()),
    }
}
