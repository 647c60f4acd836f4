//! The sites' own columns, which results carry. Each site's fields are encoded once, and found
//! again by its id.

use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::{Row, types::ValueRef};

use super::layout::Layout;
use crate::Id;
use crate::cli::{input::same, source::Chosen};
use crate::dataset::{Coordinates, quote};
use crate::store::lookup::find_table;
use crate::store::{geometry, value};

/// Up to this many sites are looked up by id, rather than read with all the others.
const FEW: usize = 1000;

pub struct SiteColumns {
    /// The table's columns, less the geometry and an id that results already show by that name.
    pub names: Vec<String>,
    fields: Vec<u8>,
    /// For each partition.
    ranges: Vec<Ranges>,
    has_some: bool,
    has_all: bool,
}

/// Where each site's fields are.
#[derive(Clone, Default)]
struct Ranges {
    by_integer: HashMap<i64, Range<usize>>,
    by_text: HashMap<Box<str>, Range<usize>>,
}

/// A site's row in its table.
struct SiteRow<'a> {
    /// Its place among the chosen partitions.
    partition: usize,
    id: Id<'a>,
    /// The columns that were asked for.
    row: &'a Row<'a>,
}

impl SiteColumns {
    pub fn new(chosen: &Chosen) -> Result<Self> {
        let options = &chosen.definition.options;
        let mut names = find_table(&chosen.connection, &chosen.definition.source)?.columns;
        names.retain(|name| !(same(name, "id") && same(&options.id, "id")));
        if let Coordinates::Geometry { column, .. } = &options.coordinates {
            names.retain(|name| !same(name, column));
        }
        let ranges = vec![Ranges::default(); chosen.partitions.indexes.len()];
        Ok(Self { names, fields: Vec::new(), ranges, has_some: false, has_all: false })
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
        if ids.len() > FEW || std::mem::replace(&mut self.has_some, true) {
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
        select(chosen, &self.names, ids, |SiteRow { partition, id, row }| {
            let start = self.fields.len();
            for column in 0..self.names.len() {
                layout.field(&mut self.fields, first + column, row.get_ref(column)?);
            }
            let (ranges, range) = (&mut self.ranges[partition], start..self.fields.len());
            match id {
                Id::Integer(id) => ranges.by_integer.insert(id, range),
                Id::Text(id) => ranges.by_text.insert(id.into(), range),
            };
            Ok(())
        })
    }

    /// Appends the fields of a site that was fetched, or empty fields.
    #[inline]
    pub fn append(&self, out: &mut Vec<u8>, layout: &Layout, partition: usize, id: Id) {
        let found = match id {
            Id::Integer(id) => self.ranges[partition].by_integer.get(&id),
            Id::Text(id) => self.ranges[partition].by_text.get(id),
        };
        match found {
            Some(range) => out.extend_from_slice(&self.fields[range.clone()]),
            None => layout.nulls(out, layout.width() - self.names.len()..layout.width()),
        }
    }
}

/// Visits each chosen site, or at least each of `ids`, with its position as the table has it and the value of
/// `column`. In one dimension the second coordinate is 0.
pub fn positions(
    chosen: &Chosen,
    column: &str,
    ids: Option<&[Id]>,
    mut visit: impl FnMut(Id, [f64; 2], ValueRef),
) -> Result<()> {
    let coordinates = &chosen.definition.options.coordinates;
    select(
        chosen,
        &[&[column.to_owned()], coordinates.columns()].concat(),
        ids,
        |SiteRow { id, row, .. }| {
            let number = |column| value::number(row.get_ref_unwrap(column));
            let position = match coordinates {
                Coordinates::Geometry { .. } => {
                    geometry::parse(row.get_ref(1)?.as_blob()?)?.position
                }
                _ if coordinates.dimensions() == 1 => number(1).map(|x| [x, 0.0]),
                _ => number(1).zip(number(2)).map(Into::into),
            };
            position.into_iter().for_each(|position| visit(id, position, row.get_ref_unwrap(0)));
            Ok(())
        },
    )
}

/// Visits the table's row, cut down to `columns`, for each chosen site or at least each of `ids`.
fn select(
    chosen: &Chosen,
    columns: &[String],
    ids: Option<&[Id]>,
    mut visit: impl FnMut(SiteRow) -> Result<()>,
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
    if let Some(ids) = ids.filter(|ids| ids.len() <= FEW) {
        conditions.push(format!("{id} IN ({})", vec!["?"; ids.len()].join(", ")));
        parameters.extend(ids.iter().copied().map(value_of));
    }
    let partition = options.partition.as_deref().map_or("NULL".into(), quote);
    let selected: Vec<String> =
        columns.iter().map(|name| quote(name)).chain([id, partition]).collect();
    let (table, conditions) = (quote(&chosen.definition.source), conditions.join(" AND "));
    let sql = format!("SELECT {} FROM {table} WHERE {conditions}", selected.join(", "));
    let mut statement = chosen.connection.prepare(&sql)?;
    let (mut rows, mut key) =
        (statement.query(rusqlite::params_from_iter(parameters))?, Vec::new());
    while let Some(row) = rows.next()? {
        let partition = chosen.partitions.find(row.get_ref(columns.len() + 1)?, &mut key);
        if let Some((partition, id)) = partition.zip(value::id(row.get_ref(columns.len())?)) {
            visit(SiteRow { partition, id, row })?;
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
