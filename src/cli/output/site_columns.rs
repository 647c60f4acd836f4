//! The sites' own columns, which results carry. Each site's fields are encoded once, and found
//! again by its id.

use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::types::ValueRef;

use super::layout::Layout;
use crate::cli::{input::same, source::Chosen};
use crate::store::names::quote;
use crate::store::options::Coordinates;
use crate::store::reader::SiteRow;
use crate::store::statement::OutOfMemory;
use crate::{Id, OwnedId};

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

impl SiteColumns {
    pub fn new(chosen: &Chosen) -> Self {
        let options = &chosen.reader.options;
        let mut names = chosen.reader.table.columns.clone();
        names.retain(|name| !(same(name, "id") && same(&options.id, "id")));
        if let Coordinates::Geometry { column, .. } = &options.coordinates {
            names.retain(|name| !same(name, column));
        }
        let ranges = vec![Ranges::default(); chosen.partitions.indexes.len()];
        Self { names, fields: Vec::new(), ranges, has_some: false, has_all: false }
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
        Ok(chosen.database.execute_batch("COMMIT")?)
    }

    fn encode(&mut self, chosen: &Chosen, layout: &Layout, ids: Option<&[Id]>) -> Result<()> {
        let first = layout.width() - self.names.len();
        let own = chosen.reader.width();
        visit(chosen, &self.names, ids, |partition, SiteRow { id, row, .. }| {
            let start = self.fields.len();
            for column in 0..self.names.len() {
                layout.field(&mut self.fields, first + column, row.get(own + column)?);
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

/// Where each chosen site is, or at least each of `ids`, by its partition, if the layout can show that.
pub fn positions(
    chosen: &Chosen,
    layout: &Layout,
    ids: Option<&[Id]>,
) -> Result<HashMap<(usize, OwnedId), [f64; 2]>> {
    let mut positions = HashMap::default();
    if layout.format().has_geometry() && chosen.map_crs().is_some() {
        visit(chosen, &[], ids, |partition, site| {
            let position = chosen.crs().kind().user_point([site.position[0], site.position[1]]);
            positions.insert((partition, site.id.into()), position);
            Ok(())
        })?;
    }
    Ok(positions)
}

/// Gives `take` each chosen site, or at least each of `ids`, with the number of its partition. Its row
/// ends in `columns`.
pub fn visit(
    chosen: &Chosen,
    columns: &[String],
    ids: Option<&[Id]>,
    mut take: impl FnMut(usize, SiteRow) -> Result<(), OutOfMemory>,
) -> Result<()> {
    let (reader, mut conditions, mut values) = (&chosen.reader, vec!["1".to_owned()], Vec::new());
    if let (Some(column), Some(value)) = (&reader.options.partition, &chosen.partition) {
        conditions.push(format!("{} = ?", quote(column)));
        values.push(ValueRef::from(value));
    }
    if let Some(ids) = ids.filter(|ids| ids.len() <= FEW) {
        conditions.push(format!(
            "{} IN ({})",
            quote(&reader.options.id),
            vec!["?"; ids.len()].join(", ")
        ));
        values.extend(ids.iter().copied().map(value_of));
    }
    let columns: Vec<String> = columns.iter().map(|name| quote(name)).collect();
    let mut statement = reader.rows_with(&chosen.database, &columns, &conditions.join(" AND "))?;
    reader.read(
        statement.run_with(values.into_iter().map(Ok))?,
        chosen.graph.as_ref(),
        |site| {
            let Some(partition) = chosen.partitions.with_key(site.partition) else { return Ok(()) };
            take(partition, site).map_err(|OutOfMemory| crate::Error::OutOfMemory)
        },
    )?;
    Ok(())
}

pub fn value_of(id: Id<'_>) -> ValueRef<'_> {
    match id {
        Id::Integer(id) => ValueRef::Integer(id),
        Id::Text(id) => id.into(),
    }
}
