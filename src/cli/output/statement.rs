//! The result of an SQL statement.

use std::ffi::CStr;
use std::ptr::null_mut;

use anyhow::Result;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Statement, ffi};

use super::destination::Destination;
use super::file::Pending;
use super::layout::{Layout, Unit};
use super::position::{Origin, ResultPosition};
use super::shape::RowShape;
use super::writer::RowWriter;
use crate::cli::database::Database;

/// How many rows may come before the first geometry.
const LOOK_AHEAD: usize = 10_000;

/// Runs a statement and writes its result, if it has columns. A file is for the caller to keep.
/// `dataset` settles any doubt about the result's coordinate system.
pub fn write(
    database: &Database,
    statement: &mut Statement,
    dataset: Option<&str>,
    destination: &Destination,
) -> Result<Option<Pending>> {
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let (format, subtypes) = (destination.format(), Subtypes::of(database, statement));
    let mut rows = statement.query([])?;
    if names.is_empty() {
        while rows.next()?.is_some() {}
        return Ok(None);
    }
    let (origin, columns) = (Origin { database, dataset, columns: &names }, 0..names.len());
    let (mut ahead, mut position) = (Vec::new(), None);
    while format.has_geometry() && position.is_none() && ahead.len() < LOOK_AHEAD {
        let Some(row) = rows.next()? else { break };
        let values: Vec<_> = columns.clone().map(|column| row.get_ref_unwrap(column)).collect();
        position = origin.geometry(&values)?;
        let values = values.into_iter().map(Value::try_from).collect::<Result<Vec<_>, _>>()?;
        ahead.push((
            values,
            columns.clone().map(|column| subtypes.is_json(column)).collect::<Vec<_>>(),
        ));
    }
    if format.has_geometry() && position.is_none() {
        position = origin.coordinates()?;
    }

    let hidden = position.as_ref().map_or(&[][..], ResultPosition::geometry_columns);
    let shown: Vec<usize> = columns.clone().filter(|column| !hidden.contains(column)).collect();
    let layout =
        Layout::new(format, shown.iter().map(|&column| (names[column].clone(), Unit::Exact)));
    let mut writer =
        RowWriter::new(destination, &layout, position.as_ref().map(|position| &position.crs))?;
    let mut write = |row: Vec<ValueRef>, is_json: &dyn Fn(usize) -> bool| {
        let geometry = position.as_ref().map(|position| position.of(&row)).transpose()?.flatten();
        writer.row_with(geometry.as_ref().map_or(RowShape::None, RowShape::Other), |out| {
            for (place, &column) in shown.iter().enumerate() {
                match row[column] {
                    ValueRef::Text(json) if is_json(column) => layout.json(out, place, json),
                    value => layout.field(out, place, value),
                }
            }
        })
    };
    for (values, are_json) in &ahead {
        write(values.iter().map(Into::into).collect(), &|column| are_json[column])?;
    }
    while let Some(row) = rows.next()? {
        write(columns.clone().map(|column| row.get_ref_unwrap(column)).collect(), &|column| {
            subtypes.is_json(column)
        })?;
    }
    writer.close()
}

/// A statement's handle, for the subtypes of its values. rusqlite gives neither.
struct Subtypes(*mut ffi::sqlite3_stmt);

impl Subtypes {
    /// The statement must be the newest with its text, and must outlive the result.
    fn of(db: &Connection, statement: &Statement) -> Self {
        let (sql, mut handle) = (statement.expanded_sql().unwrap_or_default(), null_mut());
        // SAFETY: the connection is open, and each handle is one of its live statements.
        unsafe {
            loop {
                handle = ffi::sqlite3_next_stmt(db.handle(), handle);
                let own = ffi::sqlite3_sql(handle);
                if handle.is_null()
                    || !own.is_null() && CStr::from_ptr(own).to_bytes() == sql.as_bytes()
                {
                    return Self(handle);
                }
            }
        }
    }

    /// Whether SQLite marks this value of the current row as JSON.
    fn is_json(&self, column: usize) -> bool {
        // SAFETY: the statement is live, and only this thread uses the connection.
        !self.0.is_null()
            && unsafe {
                ffi::sqlite3_value_subtype(ffi::sqlite3_column_value(self.0, column as i32))
            } == u32::from(b'J')
    }
}
