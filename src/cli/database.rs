//! Opening SQLite databases, with the extension's functions registered.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags};

/// Opens a database that must exist, so that a mistyped path makes no new file.
pub fn open(path: &Path) -> Result<Connection> {
    ensure!(path.is_file(), "there is no database {}", path.display());
    connect(path, OpenFlags::empty())
}

/// Opens a database that will not be changed.
pub fn open_to_read(path: &Path) -> Result<Connection> {
    // A read-only connection could neither roll back a crashed writer nor tidy its WAL files away.
    let connection = open(path)?;
    connection.pragma_update(None, "query_only", true)?;
    Ok(connection)
}

pub fn open_or_create(path: &Path) -> Result<Connection> {
    connect(path, OpenFlags::SQLITE_OPEN_CREATE)
}

pub fn in_memory() -> Result<Connection> {
    let connection = Connection::open_in_memory()?;
    crate::register(&connection)?;
    Ok(connection)
}

/// The names of the datasets, of which there must be some.
pub fn datasets(connection: &Connection, path: &Path) -> Result<Vec<String>> {
    let names = crate::dataset::names(connection)?;
    ensure!(!names.is_empty(), "{} has no datasets; see lnn create --help", path.display());
    Ok(names)
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let connect = || -> Result<Connection> {
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // To SQLite, the relative paths `:memory:` and `file:a` are no files.
        let connection = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
        // SQLite reads nothing, and so notices no other kind of file, until it is asked.
        connection.query_row("PRAGMA schema_version", [], |_| Ok(()))?;
        crate::register(&connection)?;
        Ok(connection)
    };
    connect().with_context(|| format!("cannot open {}", path.display()))
}
