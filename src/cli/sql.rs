//! `lnn sql`: runs statements and prints the rows of each.

use std::io;

use anyhow::Result;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::{Batch, Statement};

use super::args::Sql;
use super::is_closed_pipe;
use super::output::{Format, Layout, Output, Unit};
use super::source::{self, Purpose};

pub fn run(arguments: &Sql) -> Result<()> {
    let connection = source::open(&arguments.source, Purpose::Statements)?;
    let mut statements = Batch::new(&connection, &arguments.statements);
    while let Some(mut statement) = statements.next()? {
        match print(&mut statement, arguments.output.format()) {
            // The reader has left, but the statements that follow may write.
            Err(error) if is_closed_pipe(&error) => {}
            result => result?,
        }
    }
    anyhow::ensure!(connection.is_autocommit(), "a transaction had no COMMIT and was rolled back");
    Ok(())
}

/// Runs a statement, and prints its result if it has columns.
pub fn print(statement: &mut Statement, format: Format) -> Result<()> {
    let names = statement.column_names().map(|name| (name.to_owned(), Unit::Exact));
    let layout = Layout::new(format, names);
    let mut output = Output::new(&layout, io::stdout().lock());
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        output.row((0..layout.width()).map(|column| row.get_ref_unwrap(column)))?;
    }
    if layout.width() > 0 {
        output.finish()?;
    }
    Ok(())
}
