//! The table `lnn_info`. Each column is worked out only when it is read, so listing names is cheap.

use crate::crs::{Crs, CrsKind};
use crate::dataset::report::{self, Summary};
use crate::dataset::{Result, Session};
use crate::sql::boundary::{Argument, Inputs, Output, Signature, TableFunction};
use crate::store::catalogue::CatalogueEntry;
use crate::store::reader::Reader;

pub static SHAPE: Signature = Signature {
    name: c"lnn_info",
    usage: "SELECT ... FROM lnn_info",
    results: &[
        "name TEXT COLLATE NOCASE",
        "source TEXT COLLATE NOCASE",
        "options TEXT",
        "dimensions INTEGER",
        "metric TEXT",
        "sites INTEGER",
        "skipped INTEGER",
        "version TEXT",
        "tracked INTEGER",
        "cached INTEGER",
        "cells INTEGER",
        "bytes INTEGER",
        "cache_note TEXT",
        "problem TEXT",
        "crs TEXT",
    ],
    parameters: &[],
    arguments: 0,
    bounds: &[],
    orders: &[],
};

/// A fact about a dataset, or why the dataset cannot be read.
type Fact<T> = std::result::Result<T, String>;

#[derive(Default)]
pub struct Info {
    /// The current row's entry comes last.
    entries: Vec<CatalogueEntry>,
    summary: Option<Fact<Summary>>,
    cache_note: Option<Fact<Option<String>>>,
}

impl TableFunction for Info {
    fn new(_: &'static Signature) -> Self {
        Self::default()
    }

    fn start(
        &mut self,
        session: &Session,
        _: &[Argument],
        _: Inputs,
        _: &[Argument],
    ) -> Result<bool> {
        *self = Self { entries: CatalogueEntry::all(&session.db)?, ..Self::default() };
        self.entries.reverse();
        Ok(!self.entries.is_empty())
    }

    fn advance(&mut self, _: &Session) -> Result<bool> {
        self.entries.pop();
        (self.summary, self.cache_note) = (None, None);
        Ok(!self.entries.is_empty())
    }

    fn column(&mut self, session: &Session, column: usize, output: &Output) -> Result<()> {
        let Some(entry) = self.entries.last() else { return Ok(()) };
        let crs = || {
            fact(
                entry
                    .definition()
                    .and_then(|own| Ok(Reader::new(&session.db, &own)?.positions.crs)),
            )
        };
        match SHAPE.results[column].split(' ').next().unwrap_or_default() {
            "name" => output.text(&entry.full_name()),
            "source" => output.text(&entry.source),
            "options" => output.text(&entry.options),
            "dimensions" => entry
                .definition()
                .iter()
                .for_each(|own| output.count(own.options.coordinates.dimensions())),
            "metric" => match entry.definition().ok().and_then(|own| own.options.travel) {
                Some(travel) => output.text(if travel.is_cost_table { "costs" } else { "network" }),
                None => crs()?.iter().for_each(|crs| output.text(metric(crs))),
            },
            "crs" => crs()?.iter().for_each(|crs| output.text(&crs.identifier())),
            "tracked" => {
                output.count(fact(report::is_tracked(session, entry))?.unwrap_or(false).into())
            }
            "skipped" => fact(report::skipped(session, entry))?
                .into_iter()
                .for_each(|skipped| output.count(skipped)),
            name @ ("cached" | "cache_note") => {
                match (name, once(&mut self.cache_note, || report::cache_note(session, entry))?) {
                    ("cached", note) => output.count(matches!(note, Ok(None)).into()),
                    (_, Ok(note)) => output.set(note.as_deref().into()),
                    (_, Err(_)) => output.text("the dataset cannot be read"),
                }
            }
            name => match (name, once(&mut self.summary, || report::summary(session, entry))?) {
                ("sites", Ok(summary)) => output.count(summary.sites),
                ("version", Ok(summary)) => output.set(summary.version.as_deref().into()),
                ("cells", Ok(summary)) => output.count(summary.cells),
                ("bytes", Ok(summary)) => output.count(summary.bytes),
                ("problem", Err(problem)) => output.text(problem),
                _ => {}
            },
        }
        Ok(())
    }

    fn finish(&mut self) {
        *self = Self::default();
    }
}

fn metric(crs: &Crs) -> &'static str {
    if crs.kind() == CrsKind::Plane { "euclidean" } else { "great-circle" }
}

/// One broken dataset must not hide the others, so only a lock or the like stays an error.
fn fact<T>(result: Result<T>) -> Result<Fact<T>> {
    match result {
        Err(error) if error.is_lasting() => Ok(Err(error.to_string())),
        result => result.map(Ok),
    }
}

fn once<T>(known: &mut Option<Fact<T>>, find: impl FnOnce() -> Result<T>) -> Result<&Fact<T>> {
    Ok(match known {
        Some(fact) => fact,
        unknown => unknown.insert(fact(find())?),
    })
}
