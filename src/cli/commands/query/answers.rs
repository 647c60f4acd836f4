use anyhow::Result;
use rusqlite::types::ValueRef;

use crate::Neighbour;
use crate::cli::output::site_columns::{SiteColumns, value_of};
use crate::cli::output::{Format, Layout, RowShape, RowWriter, Unit, add_site_columns};
use crate::cli::source::Chosen;

/// Writes each answer as a row: the point's columns, the result's, then the site's own.
pub struct Answers<'a> {
    chosen: &'a Chosen,
    sites: SiteColumns,
    /// The first column after the point's.
    first: usize,
    has_coverage: bool,
}

impl<'a> Answers<'a> {
    pub fn new(
        chosen: &'a Chosen,
        carried: Vec<String>,
        has_coverage: bool,
        format: Format,
    ) -> (Self, Layout) {
        let mut columns = carried.into_iter().map(|name| (name, Unit::Exact)).collect();
        if has_coverage {
            add_site_columns(&mut columns, &[("coverage", Unit::Rounded)], &[]);
        }
        let (sites, first) = (SiteColumns::new(chosen), columns.len());
        let results = [
            ("rank", Unit::Exact),
            ("id", Unit::Exact),
            ("likeliness", Unit::Rounded),
            ("distance", if chosen.is_in_metres() { Unit::Metres } else { Unit::Rounded }),
        ];
        add_site_columns(&mut columns, &results, &sites.names);
        (Self { chosen, sites, first, has_coverage }, Layout::new(format, columns))
    }

    /// Appends the last of a point's fields, if it was asked for.
    #[inline]
    pub fn add_coverage(&self, fields: &mut Vec<u8>, layout: &Layout, coverage: Option<f64>) {
        if self.has_coverage {
            layout.field(fields, self.first - 1, coverage.map_or(ValueRef::Null, ValueRef::Real));
        }
    }

    /// Reads the own columns of the sites about to be written.
    pub fn fetch<'n>(
        &mut self,
        layout: &Layout,
        found: impl Iterator<Item = &'n Neighbour<'n>>,
    ) -> Result<()> {
        self.sites.fetch(self.chosen, layout, found.map(|neighbour| neighbour.id))
    }

    /// Writes the row of the answer with this rank, after the point's encoded fields.
    #[inline]
    pub fn write(
        &self,
        output: &mut RowWriter,
        layout: &Layout,
        (point, shape): (&[u8], RowShape),
        partition: usize,
        (neighbour, rank): (&Neighbour, i64),
    ) -> Result<()> {
        output.row_with(shape, |out| {
            out.extend_from_slice(point);
            layout.field(out, self.first, ValueRef::Integer(rank));
            layout.field(out, self.first + 1, value_of(neighbour.id));
            layout.field(out, self.first + 2, ValueRef::Real(neighbour.likeliness));
            layout.field(out, self.first + 3, ValueRef::Real(neighbour.distance));
            self.sites.append(out, layout, partition, neighbour.id);
        })
    }

    /// Writes the row of a point with no answer.
    pub fn write_none(
        &self,
        output: &mut RowWriter,
        layout: &Layout,
        (point, shape): (&[u8], RowShape),
    ) -> Result<()> {
        output.row_with(shape, |out| {
            out.extend_from_slice(point);
            layout.nulls(out, self.first..layout.width());
        })
    }
}
