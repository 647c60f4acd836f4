//! Finding out whether the connection's authorizer hides a column, by making it read as NULL.
//!
//! Such a connection must not read others' indexes, which would show it the column, nor make one.

use rusqlite::{Connection, ffi};

use super::names::quote;
use super::statement::Statement;
use super::{Error, Result};

/// An SQL expression that is true if `column` of `table` is hidden, whatever its values.
///
/// An aggregate belongs to the query whose column it names, and makes that give a row even from none.
/// A hidden column names nothing.
pub fn is_hidden_sql(table: &str, column: &str) -> String {
    format!("(SELECT (SELECT count(site.{})) FROM {table} AS site WHERE 0) IS NULL", quote(column))
}

/// Refuses a connection that cannot read all these `columns` of `table`, which is given in SQL.
pub fn check_readable(db: &Connection, table: &str, columns: &[impl AsRef<str>]) -> Result<()> {
    if columns.is_empty() {
        return Ok(());
    }
    let tests: Vec<String> =
        columns.iter().map(|column| is_hidden_sql(table, column.as_ref())).collect();
    let mut statement = Statement::new(db, &format!("SELECT {}", tests.join(", ")))?;
    let mut hidden = statement.run(&[]);
    let has_row = hidden.step()?;
    match columns.iter().enumerate().find(|(place, _)| !has_row || hidden.integer(*place) != 0) {
        Some((_, column)) => Err(Error::Sqlite {
            code: ffi::SQLITE_AUTH,
            message: format!(
                "the dataset needs the column {} of {table}, which this connection's authorizer hides",
                column.as_ref()
            ),
        }),
        None => Ok(()),
    }
}
