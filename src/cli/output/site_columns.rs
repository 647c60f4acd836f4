//! The sites' own columns, which results carry. Each site's fields are encoded once, and found
//! again by its id.

use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::types::ValueRef;

use super::rows::Layout;
use crate::Id;
use crate::cli::{input::same, source::Chosen};
use crate::dataset::{Coordinates, quote};
use crate::store::lookup::find_table;
use crate::store::value;

/// Up to this many sites are looked up by id, rather than read with all the others.
const FEW: usize = 1000;

pub struct SiteColumns {
    /// The table's columns, less the geometry and an id that results already show by that name.
    pub names: Vec<String>,
    fields: Vec<u8>,
    by_integer: HashMap<i64, Range<usize>>,
    by_text: HashMap<Box<str>, Range<usize>>,
    has_all: bool,
}

impl SiteColumns {
    pub fn new(chosen: &Chosen) -> Result<Self> {
        let options = &chosen.definition.options;
        let mut names = find_table(&chosen.connection, &chosen.definition.source)?.columns;
        names.retain(|name| !(same(name, "id") && same(&options.id, "id")));
        if let Coordinates::Geometry { column, .. } = &options.coordinates {
            names.retain(|name| !same(name, column));
        }
        let (fields, by_integer, by_text) = Default::default();
        Ok(Self { names, fields, by_integer, by_text, has_all: false })
    }

    /// Encodes at least the sites in `ids`, as the last columns of `layout`.
    pub fn fetch<'a>(
        &mut self,
        chosen: &Chosen,
        layout: &Layout,
        ids: impl Iterator<Item = Id<'a>>,
    ) -> Result<()> {
        if self.has_all {
            return Ok(());
        }
        let ids: Vec<Id> = ids.take(FEW + 1).collect();
        // Without an index on the id, each look-up scans the table: allow only one.
        if ids.len() > FEW || !self.by_integer.is_empty() || !self.by_text.is_empty() {
            return self.fetch_all(chosen, layout);
        }
        self.encode(chosen, layout, Some(&ids))
    }

    pub fn fetch_all(&mut self, chosen: &Chosen, layout: &Layout) -> Result<()> {
        self.encode(chosen, layout, None)?;
        self.has_all = true;
        // Writers need not wait for the rest of a long output.
        Ok(chosen.connection.execute_batch("COMMIT")?)
    }

    fn encode(&mut self, chosen: &Chosen, layout: &Layout, ids: Option<&[Id]>) -> Result<()> {
        let first = layout.width() - self.names.len();
        let columns: Vec<String> = self.names.iter().map(|name| quote(name)).collect();
        select(chosen, &columns, ids, |id, row| {
            let start = self.fields.len();
            for column in 0..columns.len() {
                layout.field(&mut self.fields, first + column, row.get_ref(column)?);
            }
            match id {
                Id::Integer(id) => self.by_integer.insert(id, start..self.fields.len()),
                Id::Text(id) => self.by_text.insert(id.into(), start..self.fields.len()),
            };
            Ok(())
        })
    }

    /// Appends the fields of a site that was fetched, or empty fields.
    #[inline]
    pub fn append(&self, out: &mut Vec<u8>, layout: &Layout, id: Id) {
        let found = match id {
            Id::Integer(id) => self.by_integer.get(&id),
            Id::Text(id) => self.by_text.get(id),
        };
        match found {
            Some(range) => out.extend_from_slice(&self.fields[range.clone()]),
            None => layout.nulls(out, layout.width() - self.names.len()..layout.width()),
        }
    }
}

/// Visits the table's row, cut down to the SQL `expressions`, for each chosen site or each of `ids`.
pub fn select(
    chosen: &Chosen,
    expressions: &[String],
    ids: Option<&[Id]>,
    mut visit: impl FnMut(Id, &rusqlite::Row) -> Result<()>,
) -> Result<()> {
    let options = &chosen.definition.options;
    let id = quote(&options.id);
    // A row that is no site may share a site's id.
    let needed =
        options.coordinates.columns().iter().map(|name| quote(name)).chain([options.p.clone()]);
    let mut conditions: Vec<String> = needed.map(|value| format!("({value}\n) <> ''")).collect();
    conditions.extend(options.filter.iter().map(|filter| format!("({filter}\n)")));
    let mut parameters: Vec<ValueRef> = Vec::new();
    if let (Some(column), Some(value)) = (&options.partition, &chosen.partition) {
        conditions.push(format!("{} = ?", quote(column)));
        parameters.push(value.into());
    }
    if let Some(ids) = ids {
        conditions.push(format!("{id} IN ({})", vec!["?"; ids.len()].join(", ")));
        parameters.extend(ids.iter().copied().map(value_of));
    }
    let columns = [expressions, &[id]].concat().join(", ");
    let (table, conditions) = (quote(&chosen.definition.source), conditions.join(" AND "));
    let mut statement =
        chosen.connection.prepare(&format!("SELECT {columns} FROM {table} WHERE {conditions}"))?;
    let mut rows = statement.query(rusqlite::params_from_iter(parameters))?;
    while let Some(row) = rows.next()? {
        if let Some(id) = value::id(row.get_ref(expressions.len())?) {
            visit(id, row)?;
        }
    }
    Ok(())
}

pub fn value_of(id: Id<'_>) -> ValueRef<'_> {
    match id {
        Id::Integer(id) => ValueRef::Integer(id),
        Id::Text(id) => id.into(),
    }
}
