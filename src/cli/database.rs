//! SQLite databases, with the extension's functions registered, and their datasets without SQL between.

use std::ops::Deref;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags};

use crate::dataset::admin::{self, Build, Built, Stage};
use crate::dataset::{self, Session, View};
use crate::store::catalogue::{CatalogueEntry, Definition};
use crate::store::request::Request;

pub struct Database {
    /// First, so that it goes before the connection closes.
    session: Rc<Session>,
    connection: Connection,
}

impl Deref for Database {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Database {
    fn new(connection: Connection) -> Result<Self> {
        // SAFETY: the session is private, and is dropped before the connection.
        Ok(Self { session: unsafe { crate::sql::attach(&connection)? }, connection })
    }

    /// The names of the datasets.
    pub fn names(&self) -> dataset::Result<Vec<String>> {
        Ok(CatalogueEntry::all(self)?.iter().map(CatalogueEntry::full_name).collect())
    }

    pub fn definition(&self, name: &str) -> dataset::Result<Definition> {
        CatalogueEntry::find(self, name)?.definition()
    }

    pub fn view(&self, name: &str) -> dataset::Result<View> {
        self.session.view(name.as_bytes())
    }

    /// Creates a dataset, or rebuilds it if it exists. One that will see few queries does without cells.
    pub fn create(
        &self,
        table: &str,
        request: &Request,
        wants_cells: bool,
        progress: &dyn Fn(Stage),
    ) -> dataset::Result<Built> {
        admin::install(
            &self.session,
            &request.define(self, table)?,
            &Build { progress, wants_cells },
        )
    }

    pub fn rebuild(&self, name: &str, progress: &dyn Fn(Stage)) -> dataset::Result<Built> {
        admin::rebuild(
            &self.session,
            &CatalogueEntry::find(self, name)?,
            &Build { progress, wants_cells: true },
        )
    }
}

/// Opens a database that must exist, so that a mistyped path makes no new file.
pub fn open(path: &Path) -> Result<Database> {
    ensure!(path.is_file(), "there is no database {}", path.display());
    connect(path, OpenFlags::empty())
}

/// Opens a database that will not be changed.
pub fn open_to_read(path: &Path) -> Result<Database> {
    // A read-only connection could neither roll back a crashed writer nor tidy its WAL files away.
    let connection = open(path)?;
    connection.pragma_update(None, "query_only", true)?;
    Ok(connection)
}

pub fn open_or_create(path: &Path) -> Result<Database> {
    connect(path, OpenFlags::SQLITE_OPEN_CREATE)
}

pub fn in_memory() -> Result<Database> {
    Database::new(Connection::open_in_memory()?)
}

/// The names of the datasets, of which there must be some.
pub fn datasets(database: &Database, path: &Path) -> Result<Vec<String>> {
    let names = database.names()?;
    ensure!(!names.is_empty(), "{} has no datasets; see lnn create --help", path.display());
    Ok(names)
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Database> {
    let connect = || -> Result<Database> {
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // To SQLite, the relative paths `:memory:` and `file:a` are no files.
        let connection = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
        // SQLite reads nothing, and so notices no other kind of file, until it is asked.
        connection.query_row("PRAGMA schema_version", [], |_| Ok(()))?;
        Database::new(connection)
    };
    connect().with_context(|| format!("cannot open {}", path.display()))
}
