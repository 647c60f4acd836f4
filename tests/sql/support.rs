//! Connections for tests, with results as text that is easy to write down.
//!
//! With `LNN_EXTENSION` set to the built library, every connection loads that instead of calling
//! `lnn::register`, so the same tests try the extension on whichever SQLite they are linked to.

// Each test binary uses its own part.
#![allow(dead_code)]

use std::cell::Cell;
use std::ffi::{CStr, CString, c_int, c_uint, c_void};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, ffi, params_from_iter};
use tempfile::TempDir;

use crate::common::oracle::{Oracle, Row, Site, close};

/// Three sites on a line. At 0 their likelinesses are 0.4, 0.3 and 0.27; without B, C has 0.54.
pub const F: &str = "CREATE TABLE s(id TEXT PRIMARY KEY, x REAL, p REAL);
    INSERT INTO s VALUES ('A', 1, 0.4), ('B', 2, 0.5), ('C', 3, 0.9);
    SELECT lnn_create('s');";

/// An id of either type, ordered as SQLite orders them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AnyId {
    Integer(i64),
    Text(String),
}

impl rusqlite::types::FromSql for AnyId {
    fn column_result(value: ValueRef) -> rusqlite::types::FromSqlResult<Self> {
        value
            .as_i64()
            .map(Self::Integer)
            .or_else(|_| value.as_str().map(|text| Self::Text(text.into())))
    }
}

pub struct Db(pub Connection);

impl Deref for Db {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0
    }
}

impl Db {
    /// A database in memory, after `script`.
    #[track_caller]
    pub fn with(script: &str) -> Self {
        let db = Self::open(":memory:");
        db.run(script);
        db
    }

    pub fn open(path: impl AsRef<Path>) -> Self {
        let db = Self::plain(path);
        db.load();
        db
    }

    /// A connection of a program that knows nothing of the extension.
    pub fn plain(path: impl AsRef<Path>) -> Self {
        let db = Self(Connection::open(path).unwrap());
        // It fails on a database that is locked or unreadable, where it does not matter.
        let _ = db.execute_batch("PRAGMA synchronous = OFF");
        db
    }

    pub fn load(&self) {
        let Ok(library) = std::env::var("LNN_EXTENSION") else {
            return lnn::register(self).unwrap();
        };
        let library = CString::new(library).unwrap();
        // SAFETY: the connection is open, and the library is our own.
        let code = unsafe {
            ffi::sqlite3_enable_load_extension(self.handle(), 1);
            ffi::sqlite3_load_extension(
                self.handle(),
                library.as_ptr(),
                std::ptr::null(),
                std::ptr::null_mut(),
            )
        };
        assert_eq!(code, ffi::SQLITE_OK, "cannot load {library:?}");
    }

    /// Runs every statement of `script`, and gives the rows of the last.
    pub fn try_rows(&self, script: &str) -> rusqlite::Result<String> {
        use rusqlite::fallible_iterator::FallibleIterator;
        let (mut batch, mut text) = (rusqlite::Batch::new(self, script), String::new());
        while let Some(mut statement) = batch.next()? {
            text = Self::rows_of(&mut statement)?;
        }
        Ok(text)
    }

    pub fn rows_of(statement: &mut rusqlite::Statement) -> rusqlite::Result<String> {
        let columns = statement.column_count();
        let line = |row: &rusqlite::Row| {
            Ok((0..columns).map(|i| show(row.get_ref_unwrap(i))).collect::<Vec<_>>().join("|"))
        };
        Ok(statement.query_map([], line)?.collect::<Result<Vec<_>, _>>()?.join(" "))
    }

    /// The last statement's rows with spaces between, their columns with `|`, reals to ten digits.
    #[track_caller]
    pub fn rows(&self, script: &str) -> String {
        match self.try_rows(script) {
            Ok(rows) => rows,
            Err(error) => panic!("{error}\nin {script}"),
        }
    }

    #[track_caller]
    pub fn run(&self, script: &str) {
        self.rows(script);
    }

    #[track_caller]
    pub fn gives(&self, script: &str, expected: &str) {
        assert_eq!(self.rows(script), expected, "from {script}");
    }

    /// Checks that `script` fails with a message that has each of `parts`.
    #[track_caller]
    pub fn refuses(&self, script: &str, parts: &[&str]) {
        let message = match self.try_rows(script) {
            Ok(rows) => panic!("{script}\ngave {rows:?} and no error"),
            Err(rusqlite::Error::SqlInputError { msg, .. }) => msg,
            Err(error) => error.to_string(),
        };
        assert!(
            parts.iter().all(|part| message.contains(part)),
            "{script}\nfailed with: {message}\nwanted: {parts:?}"
        );
    }

    /// Fills a new table `name(id, c0, c1, ..., p)` with `sites`.
    pub fn fill(&self, name: &str, dimensions: usize, sites: &[Site]) {
        let columns: String = (0..dimensions).map(|axis| format!("c{axis} REAL, ")).collect();
        self.run(&format!("BEGIN; CREATE TABLE {name}(id INTEGER PRIMARY KEY, {columns}p REAL)"));
        let mut insert = self
            .prepare(&format!("INSERT INTO {name} VALUES (?, ?{})", ", ?".repeat(dimensions)))
            .unwrap();
        for site in sites {
            let values =
                [site.id as f64].into_iter().chain(site.position.iter().copied()).chain([site.p]);
            insert.execute(params_from_iter(values)).unwrap();
        }
        self.run("COMMIT");
    }

    /// The sites of a SELECT of the id, the probability and the coordinates.
    pub fn sites(&self, select: &str) -> rusqlite::Result<Oracle<AnyId>> {
        let mut statement = self.prepare(select)?;
        let columns = statement.column_count();
        let sites = statement.query_map([], |row| {
            let position = (2..columns).map(|column| row.get(column)).collect::<Result<_, _>>()?;
            Ok(Site { id: row.get(0)?, p: row.get(1)?, position })
        })?;
        Ok(Oracle::euclidean(sites.collect::<Result<_, _>>()?))
    }

    /// Checks `SELECT * FROM source`, a table-valued function, against the oracle's rows.
    #[track_caller]
    pub fn lists<I>(&self, source: &str, parameters: impl Params, expected: &[Row<I>])
    where
        I: rusqlite::types::FromSql + PartialEq + std::fmt::Debug,
    {
        let mut statement = self.prepare_cached(&format!("SELECT * FROM {source}")).unwrap();
        let rows = statement.query_map(parameters, |row| row.try_into()).unwrap();
        let found: Vec<(I, f64, f64, f64, i64)> = rows.collect::<Result<_, _>>().unwrap();
        let is_right = found.len() == expected.len()
            && found.iter().zip(expected).zip(1..).all(|((found, expected), rank)| {
                (&found.0, found.3, found.4) == (&expected.id, expected.p, rank)
                    && close(found.1, expected.likeliness)
                    && (found.2 - expected.distance).abs() <= 1e-6 + 1e-9 * found.2
            });
        assert!(
            is_right,
            "{:?}\nfound    {found:?}\nexpected {expected:?}",
            statement.expanded_sql()
        );
    }

    /// About how many steps SQLite's virtual machine takes during `work`, ours included. Reading a row
    /// takes several, so this shows whether a table was scanned. The idle statement by which long work
    /// polls the host is left out, since its steps measure time.
    pub fn steps(&self, work: impl FnOnce()) -> usize {
        unsafe extern "C" fn trace(
            event: c_uint,
            is_idle: *mut c_void,
            statement: *mut c_void,
            _: *mut c_void,
        ) -> c_int {
            // SAFETY: the pointer is the one below, which outlives the callback, and the statement is valid.
            unsafe {
                let sql = ffi::sqlite3_sql(statement.cast());
                if !sql.is_null() && CStr::from_ptr(sql).to_bytes().starts_with(b"/* lnn: poll */")
                {
                    (*is_idle.cast::<Cell<bool>>()).set(event == ffi::SQLITE_TRACE_STMT);
                }
            }
            0
        }
        let (is_idle, mut steps) = (Cell::new(false), 0);
        let events = ffi::SQLITE_TRACE_STMT | ffi::SQLITE_TRACE_PROFILE;
        // SAFETY: the connection is open, and the callback is removed before `is_idle` goes.
        unsafe {
            ffi::sqlite3_trace_v2(
                self.handle(),
                events,
                Some(trace),
                (&raw const is_idle).cast_mut().cast(),
            )
        };
        let count = || {
            steps += usize::from(!is_idle.get());
            false
        };
        self.with_progress(1, count, work);
        // SAFETY: the connection is open.
        unsafe { ffi::sqlite3_trace_v2(self.handle(), 0, None, std::ptr::null_mut()) };
        steps
    }

    /// Does `work` under a progress handler, which is true to stop a statement.
    pub fn with_progress<H: FnMut() -> bool, T>(
        &self,
        period: c_int,
        mut handler: H,
        work: impl FnOnce() -> T,
    ) -> T {
        unsafe extern "C" fn call<H: FnMut() -> bool>(handler: *mut c_void) -> c_int {
            // SAFETY: the pointer is the one below, which outlives the handler.
            unsafe { (*handler.cast::<H>())().into() }
        }
        // SAFETY: the connection is open, and the handler is removed before it goes.
        unsafe {
            ffi::sqlite3_progress_handler(
                self.handle(),
                period,
                Some(call::<H>),
                (&raw mut handler).cast(),
            );
            let outcome = work();
            ffi::sqlite3_progress_handler(self.handle(), 0, None, std::ptr::null_mut());
            outcome
        }
    }
}

fn show(value: ValueRef) -> String {
    match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(integer) => integer.to_string(),
        ValueRef::Real(real) => format!("{:?}", format!("{real:.9e}").parse::<f64>().unwrap()),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(blob) => format!("{} bytes", blob.len()),
    }
}

/// A table `s` of `n` scattered sites in the unit square. Its ids are 1 to `n`.
pub fn scattered(n: usize) -> String {
    format!(
        "CREATE TABLE s(id INTEGER PRIMARY KEY, x REAL, y REAL, p REAL, note TEXT);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {n})
         INSERT INTO s SELECT i, i * 754877 % 1000003 / 1e6, i * 569841 % 1000033 / 1e6, (i * i % 997 + 1) / 1e3, NULL FROM n;"
    )
}

/// A folder with one database file.
pub struct Folder(pub TempDir);

impl Folder {
    #[track_caller]
    pub fn with(script: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.open().run(script);
        folder
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn database(&self) -> PathBuf {
        self.join("sites.db")
    }

    pub fn cache(&self) -> PathBuf {
        self.join("sites.db-lnn")
    }

    pub fn open(&self) -> Db {
        Db::open(self.database())
    }

    pub fn plain(&self) -> Db {
        Db::plain(self.database())
    }
}

/// `path` and all that is below it, each folder before its contents.
pub fn tree(path: &Path) -> Vec<PathBuf> {
    let mut children: Vec<PathBuf> =
        std::fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    children.sort();
    let below = children.iter().flat_map(|child| tree(child));
    path.exists().then(|| path.to_owned()).into_iter().chain(below).collect()
}
