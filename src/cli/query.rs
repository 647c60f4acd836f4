//! `lnn query`: the most likely nearest sites of one point or of many.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, bail};
use rusqlite::types::ValueRef;

use super::input::Opened;
use super::output::{Format, Layout, Output, Unit, add_site_columns};
use super::report::{self, Usage};
use super::site_columns::{SiteColumns, value_of};
use super::source::{Chosen, Purpose};
use super::{args, points};
use crate::{Index, Neighbour, Query, Space};

pub fn run(arguments: &args::Query) -> Result<()> {
    let radius = arguments.radius.unwrap_or(f64::INFINITY);
    let query = Query { k: arguments.k, radius, ..Query::default() };
    if let Some(path) = &arguments.points {
        if path == Path::new("-") && arguments.dataset.source.path == *path {
            bail!(Usage("the sites and the points cannot both come from standard input".into()));
        }
        // First, since closing a file would drop SQLite's locks if it were the same database.
        let opened = Opened::new(path)?;
        let chosen = Chosen::open(&arguments.dataset, Purpose::ManyQueries)?;
        return points::run(opened, &chosen, &query, arguments);
    }
    let chosen = Chosen::open(&arguments.dataset, Purpose::FewQueries)?;
    let point = arguments.at.as_ref().map_or(&[][..], |at| &at.0);
    one_point(&chosen, point, &query, arguments.output.format())
}

fn one_point(chosen: &Chosen, point: &[f64], query: &Query, format: Format) -> Result<()> {
    let found: Vec<Neighbour> = chosen
        .index
        .search(point, query)
        .map_err(|error| Usage(format!("--at: {error}")))?
        .collect();
    if seems_swapped(&chosen.index, point) {
        let order = if chosen.index.space() == Space::Sphere { "longitude" } else { "x" };
        let (a, b) = (point[0], point[1]);
        report::note(format_args!(
            "warning: {a},{b} is far from the sites, but {b},{a} is among them; {order} comes first"
        ));
    }
    let (mut answers, layout) = Answers::new(chosen, Vec::new(), format)?;
    answers.fetch(&layout, found.iter())?;
    let mut output = Output::new(&layout, io::stdout().lock());
    if !found.is_empty() {
        answers.write(&mut output, &layout, &[], &found)?;
    }
    Ok(output.finish()?)
}

/// Whether a point lies outside the sites' box, widened by a tenth, and its mirror image inside.
fn seems_swapped(index: &Index, point: &[f64]) -> bool {
    let (&[a, b], Some(bounds)) = (point, index.bounds()) else { return false };
    let margin = bounds.iter().map(|(lo, hi)| (hi - lo) / 10.0).fold(0.0, f64::max);
    let holds = |point: [f64; 2]| {
        bounds.iter().zip(point).all(|((lo, hi), x)| (lo - margin..=hi + margin).contains(&x))
    };
    !holds([a, b]) && holds([b, a])
}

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
