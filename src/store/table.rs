//! What the schema says about a table of sites.
//!
//! Queries must work under an authorizer that denies every PRAGMA, so all that they need from here
//! has another source.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use rusqlite::{Connection, OptionalExtension, ffi};

use super::names::{alternatives, find, quote};
use super::value::{Affinity, Collation};
use super::{Error, Result};

pub const ROWID_NAMES: [&str; 3] = ["rowid", "_rowid_", "oid"];

#[derive(Debug)]
pub struct Table {
    pub schema: String,
    pub name: String,
    pub columns: Vec<String>,
    /// A name for the rowid that no column hides, if the table has one.
    pub rowid: Option<&'static str>,
    is_ordinary: bool,
    /// How each of the columns compares values.
    comparisons: Vec<Comparison>,
}

/// How a column compares values.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub affinity: Affinity,
    pub collation: Collation,
}

impl Comparison {
    pub const NUMBER: Self = Self { affinity: Affinity::Numeric, collation: Collation::Binary };
}

/// Columns whose values no two rows share. Through one, REPLACE deletes rows without any trigger.
#[derive(Debug)]
pub struct UniqueKey {
    /// Each column with its collation.
    pub columns: Vec<(String, String)>,
    /// The name of its index, if DROP INDEX can remove it.
    pub droppable: Option<String>,
    /// Whether it is the key under which the rows are stored, and so is never NULL.
    pub locates_rows: bool,
}

/// The ways in which one write can evict another row.
#[derive(Debug)]
pub struct Uniqueness {
    /// The name of the rowid: the INTEGER PRIMARY KEY, if there is one.
    pub rowid: Option<String>,
    /// The keys that a trigger can look up. The rowid is among them.
    pub keys: Vec<UniqueKey>,
    /// Whether there are no others, such as an index on an expression.
    pub is_complete: bool,
}

impl Table {
    /// The ordinary table `name`, or `None` if the schema has nothing of that name.
    pub fn find(db: &Connection, schema: &str, name: &str) -> Result<Option<Self>> {
        match Self::find_any(db, schema, name)? {
            Some(Self { name, is_ordinary: false, .. }) => Err(Error::usage(format!(
                "{name} is a view or a virtual table, whose changes no trigger can follow; use an \
                 ordinary table, with p= and where= to derive the sites"
            ))),
            table => Ok(table),
        }
    }

    /// The same for a table that is only read, which may also be a view or a virtual one.
    pub fn find_any(db: &Connection, schema: &str, name: &str) -> Result<Option<Self>> {
        let sql = format!(
            "SELECT name, rootpage > 0, sql FROM {}.sqlite_master
             WHERE type IN ('table', 'view') AND name = ?1 COLLATE NOCASE",
            quote(schema)
        );
        let row = db.query_row(&sql, [name], |row| <(String, bool, String)>::try_from(row));
        let Some((name, is_ordinary, definition)) = row.optional()? else { return Ok(None) };
        let table_options = definition.rsplit(')').next().unwrap_or_default();
        let is_strict = table_options.to_ascii_uppercase().contains("STRICT");
        let mut table = Self {
            schema: schema.to_owned(),
            name,
            columns: vec![],
            rowid: None,
            is_ordinary,
            comparisons: vec![],
        };
        table.columns = match table.pragma(db, "table_xinfo", &table.name, |row| row.get("name")) {
            Ok(columns) if !columns.is_empty() => columns,
            _ => {
                let all = db.prepare(&format!("SELECT * FROM {}", table.sql()))?;
                all.column_names().map(Into::into).collect()
            }
        };
        for column in &table.columns {
            let (declared, collation) =
                declaration(db, schema, &table.name, column).unwrap_or_default();
            let affinity = Affinity::of(&declared, is_strict);
            table.comparisons.push(Comparison { affinity, collation: Collation::of(&collation) });
        }
        let unhidden = ROWID_NAMES.into_iter().find(|name| find(&table.columns, name).is_none());
        table.rowid =
            unhidden.filter(|rowid| declaration(db, schema, &table.name, rowid).is_some());
        Ok(Some(table))
    }

    /// The table's name in SQL.
    pub fn sql(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&self.name))
    }

    /// How `column` compares values; an error if there is no such column.
    pub fn comparison(&self, column: &str) -> Result<Comparison> {
        match self.columns.iter().position(|known| known.eq_ignore_ascii_case(column)) {
            Some(place) => Ok(self.comparisons[place]),
            None if self.rowid.is_some() && ROWID_NAMES.contains(&column) => Ok(Comparison::NUMBER),
            None => {
                let others = alternatives(column, "columns", &self.columns);
                Err(Error::usage(format!("{} has no column '{column}'{others}", self.name)))
            }
        }
    }

    pub fn primary_key(&self, db: &Connection) -> Result<Vec<String>> {
        self.columns_where(db, |row| row.get("pk"))
    }

    pub fn generated_columns(&self, db: &Connection) -> Result<Vec<String>> {
        self.columns_where(db, |row| row.get("hidden"))
    }

    /// The columns where REPLACE turns NULL into a default, which it does after the BEFORE triggers.
    pub fn defaulted_columns(&self, db: &Connection) -> Result<Vec<String>> {
        self.columns_where(db, |row| {
            Ok(row.get("notnull")? && row.get::<_, Option<String>>("dflt_value")?.is_some())
        })
    }

    pub fn uniqueness(&self, db: &Connection) -> Result<Uniqueness> {
        let indexes = self.pragma(db, "index_list", &self.name, |row| {
            let (name, origin): (String, String) = (row.get("name")?, row.get("origin")?);
            Ok((row.get("unique")?, row.get("partial")?, name, origin))
        })?;
        let rowid = match &self.primary_key(db)?[..] {
            [alias] if indexes.iter().all(|(_, _, _, origin)| origin != "pk") => {
                Some(alias.clone())
            }
            _ => self.rowid.map(Into::into),
        };
        let keys = rowid.iter().map(|rowid| UniqueKey {
            columns: vec![(rowid.clone(), "BINARY".to_owned())],
            droppable: None,
            locates_rows: true,
        });
        let mut uniqueness = Uniqueness { keys: keys.collect(), rowid, is_complete: true };
        // An authorizer can make a pragma give no rows.
        let sql = format!(
            "SELECT count(*) FROM {}.sqlite_master WHERE type = 'index' AND tbl_name = ?1 COLLATE NOCASE",
            quote(&self.schema)
        );
        uniqueness.is_complete =
            db.query_row(&sql, [&self.name], |row| row.get::<_, u32>(0))? as usize <= indexes.len()
                && !self.columns_where(db, |_| Ok(true))?.is_empty();
        for (is_unique, is_partial, name, origin) in indexes {
            let (true, is_partial): (bool, bool) = (is_unique, is_partial) else { continue };
            let terms = self.pragma(db, "index_xinfo", &name, |row| {
                let (column, collation): (Option<String>, String) =
                    (row.get("name")?, row.get("coll")?);
                // Another program may write the table without knowing a custom collation.
                let is_plain = Collation::of(&collation) != Collation::Custom;
                Ok(row
                    .get::<_, bool>("key")?
                    .then(|| column.filter(|_| is_plain).zip(Some(collation))))
            })?;
            match terms.into_iter().flatten().collect::<Option<Vec<_>>>() {
                Some(columns) if !is_partial && !columns.is_empty() => {
                    let (droppable, locates_rows) = (
                        (origin == "c").then_some(name),
                        origin == "pk" && uniqueness.rowid.is_none(),
                    );
                    uniqueness.keys.push(UniqueKey { columns, droppable, locates_rows });
                }
                _ => uniqueness.is_complete = false,
            }
        }
        // SQLite lists indexes in an order that depends on the connection's history.
        uniqueness.keys.sort_by(|a, b| (&a.columns, &a.droppable).cmp(&(&b.columns, &b.droppable)));
        Ok(uniqueness)
    }

    fn columns_where(
        &self,
        db: &Connection,
        holds: impl Fn(&rusqlite::Row) -> rusqlite::Result<bool>,
    ) -> Result<Vec<String>> {
        let columns =
            self.pragma(db, "table_xinfo", &self.name, |row| Ok((holds(row)?, row.get("name")?)))?;
        Ok(columns.into_iter().filter_map(|(holds, name)| holds.then_some(name)).collect())
    }

    fn pragma<T>(
        &self,
        db: &Connection,
        pragma: &str,
        argument: &str,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let sql = format!("PRAGMA {}.{pragma}({})", quote(&self.schema), quote(argument));
        Ok(db.prepare(&sql)?.query_map([], read)?.collect::<Result<_, _>>()?)
    }
}

pub fn has_table(db: &Connection, schema: &str, table: &str) -> bool {
    declaration(db, schema, table, "rowid").is_some()
}

/// A column's declared type and collation, if the connection's copy of the schema has the column.
fn declaration(
    db: &Connection,
    schema: &str,
    table: &str,
    column: &str,
) -> Option<(String, String)> {
    let [schema, table, column] = [schema, table, column].map(|name| CString::new(name).ok());
    let (schema, table, column) = (schema?, table?, column?);
    let (mut declared, mut collation) = (ptr::null(), ptr::null());
    // SAFETY: the names end in NUL. The results are null or end in NUL, and are copied at once.
    unsafe {
        let code = ffi::sqlite3_table_column_metadata(
            db.handle(),
            schema.as_ptr(),
            table.as_ptr(),
            column.as_ptr(),
            &mut declared,
            &mut collation,
            ptr::null_mut(),
            ptr::null_mut(),
            ptr::null_mut(),
        );
        let text = |text: *const c_char| match text.is_null() {
            true => String::new(),
            false => CStr::from_ptr(text).to_string_lossy().into_owned(),
        };
        (code == ffi::SQLITE_OK).then(|| (text(declared), text(collation)))
    }
}
