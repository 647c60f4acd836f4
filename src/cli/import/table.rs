//! Writing a site file's rows into a table, new or old.

use anyhow::{Context, Result, bail};
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::columns::{Columns, Uses};
use super::values::ColumnType;
use crate::cli::input::{Input, Rows, same};
use crate::cli::report::Progress;
use crate::store::lookup::find_table;
use crate::store::names::quote;
use crate::store::value::Affinity;

/// A site file on its way into a table.
pub struct Transfer<'a> {
    pub connection: &'a Connection,
    pub table: &'a str,
    pub input: &'a Input,
    pub rows: &'a Rows,
    pub columns: Columns<'a>,
    pub uses: &'a Uses,
}

impl Transfer<'_> {
    /// Creates the table, with `key` as its primary key.
    pub fn create(&self, key: Option<usize>) -> Result<()> {
        let definition = |(column, name): (usize, &String)| {
            let declared = match self.columns.kind(column) {
                ColumnType::Integer => " INTEGER",
                ColumnType::Real => " REAL",
                ColumnType::Text => " TEXT",
                // Any declared type would make 300 and 300.0 the same.
                ColumnType::Mixed => "",
            };
            let constraint = if key == Some(column) { " PRIMARY KEY" } else { "" };
            format!("{}{declared}{constraint}", quote(name))
        };
        let definitions: Vec<String> =
            self.input.columns.iter().enumerate().map(definition).collect();
        let sql = format!("CREATE TABLE {}({})", quote(self.table), definitions.join(", "));
        Ok(self.connection.execute_batch(&sql)?)
    }

    /// Whether a column can be the rowid, which indexes it for nothing and keeps the file's order.
    pub fn ascends(&self, column: usize) -> bool {
        let mut last = None;
        (0..self.rows.len()).all(|row| match self.columns.value(row, column) {
            ValueRef::Integer(id) => last.replace(id) < Some(id),
            _ => false,
        }) && last.is_some()
    }

    /// Indexes a column, for the joins from answers back to sites.
    pub fn index(&self, column: usize) -> Result<()> {
        let name = &self.input.columns[column];
        let index = quote(&format!("{}_by_{name}", self.table));
        let sql =
            format!("CREATE INDEX IF NOT EXISTS {index} ON {}({})", quote(self.table), quote(name));
        Ok(self.connection.execute_batch(&sql)?)
    }

    /// Checks that the existing table has a place for every value.
    pub fn check_fit(&self) -> Result<()> {
        let table = find_table(self.connection, self.table)?;
        for (column, name) in self.input.columns.iter().enumerate() {
            let keeps_text = table.comparison(name)?.affinity != Affinity::Numeric;
            if let Some(row) = self.columns.first_numeric_label(column).filter(|_| !keeps_text) {
                bail!(
                    "{}: {} would not stay as typed in the table's numeric column",
                    self.input.place_of_cell(self.rows, row, column),
                    self.rows.cell(row, column)
                );
            }
        }
        Ok(())
    }

    /// Inserts the rows, and returns their rowids.
    pub fn insert(&self) -> Result<Vec<i64>> {
        let names: Vec<String> = self.input.columns.iter().map(|name| quote(name)).collect();
        let places = vec!["?"; names.len()].join(", ");
        let sql =
            format!("INSERT INTO {}({}) VALUES ({places})", quote(self.table), names.join(", "));
        let mut statement = self.connection.prepare(&sql)?;
        let progress = Progress::of_rows(self.rows.len(), "importing");
        let insert = |row: usize| {
            for column in 0..names.len() {
                statement.raw_bind_parameter(column + 1, self.columns.value(row, column))?;
            }
            statement.raw_execute().with_context(|| self.describe(row))?;
            if row.is_multiple_of(4096) {
                progress.set(row);
            }
            Ok(self.connection.last_insert_rowid())
        };
        (0..self.rows.len()).map(insert).collect()
    }

    /// A row that the table refused, by the values that make it a site.
    fn describe(&self, row: usize) -> String {
        let is_id = |name| self.uses.id.as_ref().is_some_and(|id| same(id, name));
        let cells = self.input.columns.iter().zip(self.rows.row(row));
        let used = cells.filter(|(name, _)| is_id(name) || self.uses.quantity(name).is_some());
        let used: Vec<String> = used
            .map(|(name, cell)| match self.uses.percent_hint(name, cell) {
                Some(hint) => format!("{name} {cell}: {hint}"),
                None => format!("{name} {cell}"),
            })
            .collect();
        format!("{} ({})", self.input.place(self.rows, row), used.join(", "))
    }
}
