use std::io::{self, Write};

use anyhow::Result;
use rusqlite::types::ValueRef;

use crate::Neighbour;
use crate::cli::output::site_columns::{SiteColumns, value_of};
use crate::cli::output::{Format, Layout, Output, Unit, add_site_columns};
use crate::cli::source::Chosen;

/// Writes each answer as a row: the point's columns, the result's, then the site's own.
pub struct Answers<'a> {
    chosen: &'a Chosen,
    sites: SiteColumns,
    /// The first column after the point's.
    first: usize,
}

impl<'a> Answers<'a> {
    pub fn new(chosen: &'a Chosen, carried: Vec<String>, format: Format) -> Result<(Self, Layout)> {
        let (sites, first) = (SiteColumns::new(chosen)?, carried.len());
        let mut columns = carried.into_iter().map(|name| (name, Unit::Exact)).collect();
        let results = [
            ("rank", Unit::Exact),
            ("id", Unit::Exact),
            ("likeliness", Unit::Rounded),
            ("distance", Unit::of_distance(chosen.index.space())),
        ];
        add_site_columns(&mut columns, &results, &sites.names);
        Ok((Self { chosen, sites, first }, Layout::new(format, columns)))
    }

    /// Reads the own columns of the sites about to be written.
    pub fn fetch<'n>(
        &mut self,
        layout: &Layout,
        found: impl Iterator<Item = &'n Neighbour<'n>>,
    ) -> Result<()> {
        self.sites.fetch(self.chosen, layout, found.map(|neighbour| neighbour.id))
    }

    /// Writes one point's rows after its encoded fields. With no answer it still gets a row.
    #[inline]
    pub fn write(
        &self,
        output: &mut Output<impl Write>,
        layout: &Layout,
        point: &[u8],
        found: &[Neighbour],
    ) -> io::Result<()> {
        if found.is_empty() {
            return output.row_with(|out| {
                out.extend_from_slice(point);
                layout.nulls(out, self.first..layout.width());
            });
        }
        for (neighbour, rank) in found.iter().zip(1..) {
            output.row_with(|out| {
                out.extend_from_slice(point);
                layout.field(out, self.first, ValueRef::Integer(rank));
                layout.field(out, self.first + 1, value_of(neighbour.id));
                layout.field(out, self.first + 2, ValueRef::Real(neighbour.likeliness));
                layout.field(out, self.first + 3, ValueRef::Real(neighbour.distance));
                self.sites.append(out, layout, neighbour.id);
            })?;
        }
        Ok(())
    }
}
