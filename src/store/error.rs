//! What can go wrong between SQLite and the index, each case with its cause and its remedy.

use std::fmt;

use rusqlite::ffi;

use super::option_error::OptionError;
use crate::{crs, index};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// SQLite's own failure, with its extended result code.
    #[error("{message}")]
    Sqlite { code: i32, message: String },
    #[error(transparent)]
    Index(#[from] index::Error),
    #[error(transparent)]
    Crs(#[from] crs::Error),
    #[error("{0}")]
    Row(Box<BadRow>),
    #[error(transparent)]
    Option(#[from] OptionError),
    /// A part of an index was left in the cache for later, and is gone. Whoever asked starts over.
    #[error("the cache has changed under a query; run it again")]
    CacheLost,
    /// A wrong name or argument.
    #[error("{0}")]
    Usage(String),
    /// A dataset whose table or catalogue row no longer fits it.
    #[error(
        "dataset '{name}' cannot be read: {cause}. Undo that change and run lnn_rebuild('{name}'), \
         or run lnn_drop('{name}') and then lnn_create"
    )]
    Broken { name: String, cause: String },
    #[error(
        "this database's datasets were made by a newer sqlite-lnn (format {found}, but version {} \
         knows up to {known}); upgrade sqlite-lnn",
        env!("CARGO_PKG_VERSION")
    )]
    NewerFormat { found: i64, known: i64 },
}

/// A row that is neither a site nor skipped.
#[derive(Debug)]
pub struct BadRow {
    pub table: String,
    pub rowid: Option<i64>,
    /// The row's id as an SQL literal, unless the id is what is wrong.
    pub id: Option<String>,
    /// The column or expression at fault.
    pub column: String,
    /// Its value as an SQL literal.
    pub value: String,
    pub problem: String,
}

impl BadRow {
    /// The error for a value, to which the reader adds the row.
    pub fn of(column: &str, value: String, problem: impl ToString) -> Error {
        let (column, problem) = (column.to_owned(), problem.to_string());
        Error::Row(Box::new(Self {
            table: String::new(),
            rowid: None,
            id: None,
            column,
            value,
            problem,
        }))
    }
}

impl fmt::Display for BadRow {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.rowid {
            Some(rowid) => write!(f, "row {rowid} of {}", self.table)?,
            None => write!(f, "a row of {}", self.table)?,
        }
        if let Some(id) = &self.id {
            write!(f, " (id {id})")?;
        }
        write!(f, " has {} = {}: {}", self.column, self.value, self.problem)
    }
}

impl Error {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::Usage(message.into())
    }

    pub fn out_of_memory() -> Self {
        Self::Sqlite { code: ffi::SQLITE_NOMEM, message: "out of memory".into() }
    }

    /// The extended result code that the host should see.
    pub fn code(&self) -> i32 {
        match self {
            Self::Sqlite { code, .. } => *code,
            Self::Index(index::Error::Interrupted) => ffi::SQLITE_INTERRUPT,
            Self::Index(index::Error::OutOfMemory) => ffi::SQLITE_NOMEM,
            Self::CacheLost => ffi::SQLITE_IOERR,
            _ => ffi::SQLITE_ERROR,
        }
    }

    /// The primary result code: the kind of failure.
    pub fn kind(&self) -> i32 {
        self.code() & 0xff
    }

    /// Whether the fault lies in the data, the schema or the request, and not in the moment: a lock,
    /// an interrupt, a failing disk.
    pub fn is_lasting(&self) -> bool {
        self.kind() == ffi::SQLITE_ERROR
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error {
            // Its text would quote SQL that the user never wrote.
            rusqlite::Error::SqlInputError { error, msg, .. } => {
                Self::Sqlite { code: error.extended_code.get(), message: msg }
            }
            error => Self::Sqlite {
                code: error
                    .sqlite_error()
                    .map_or(ffi::SQLITE_ERROR, |error| error.extended_code.get()),
                message: error.to_string(),
            },
        }
    }
}
