//! `lnn query --points`: a file of any length flows in chunks through three stages that run at
//! once. One thread reads, one searches on every core, and the caller's thread writes.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use anyhow::Result;

use super::answers::Answers;
use super::extent::Extent;
use super::search::{Found, PartAnswers, PointSearch};
use crate::Query;
use crate::cli::import::{Chunk, Points};
use crate::cli::output::{Destination, Layout, RowShape, RowWriter};
use crate::cli::report::{self, Progress, count};
use crate::cli::source::Chosen;
use crate::crs::{Crs, Reprojection};
use crate::store::value;

/// How many points show whether their coordinates are swapped.
const SAMPLE: usize = 100;

pub fn run(
    mut points: Points,
    chosen: &Chosen,
    (query, coverage): (&Query, Option<f64>),
    destination: &Destination,
) -> Result<()> {
    let (name, partition) = (points.input.name.clone(), chosen.reader.options.partition.as_deref());
    let column = chosen.partition_column(&points)?;
    let search = PointSearch {
        chosen: &chosen.partitions,
        column,
        has_default: chosen.partition.is_some(),
        query,
        coverage,
    };
    let (answers, layout) = Answers::new(
        chosen,
        points.input.columns.clone(),
        coverage.is_some(),
        destination.format(),
    );
    let (crs, axes) = (points.crs.clone(), points.coordinates.first_chunk().copied());
    let axes = axes.filter(|_| chosen.map_crs().is_some());
    let output = RowWriter::new(destination, &layout, axes.map(|_| &crs))?;
    let mut rows = RowPrinter { output, layout: &layout, answers, axes, skipped: 0, unmatched: 0 };
    // A bar would tear the rows on a terminal that shows both.
    let progress = (!destination.is_terminal())
        .then(|| Progress::of_bytes(points.input.progress(), "answering"));

    let (to_search, chunks) = sync_channel(2);
    // Not scoped: after a failure, it may be waiting for input that will never come.
    let reading = thread::spawn(move || {
        while let Some(chunk) = points.next_chunk().transpose() {
            if to_search.send(chunk).is_err() {
                break;
            }
        }
        points.input
    });
    thread::scope(|scope| {
        let (to_write, parts) = sync_channel(2);
        scope.spawn(move || search.run(&chunks, &to_write));
        rows.write_all(parts, |chunk| {
            if axes.is_some_and(|axes| seem_swapped(chunk, axes, &crs, chosen)) {
                let first = if crs.is_geographic() { "longitude" } else { "x" };
                report::note(format_args!(
                    "warning: the points of {name} are far from the sites, but swapped they are among them; {first} comes first"
                ));
            }
        })
    })?;
    let input = reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    rows.output.finish()?;
    drop(progress);
    input.report();
    if rows.skipped > 0 {
        report::note(format_args!(
            "{name}: skipped {} with no position",
            count(rows.skipped, "row")
        ));
    }
    if let (Some(partition), 1..) = (partition, rows.unmatched) {
        let which = if chosen.partition.is_some() { "is not that of --in" } else { "has no sites" };
        report::note(format_args!(
            "{name}: no answer for {} whose {partition} {which}",
            count(rows.unmatched, "row")
        ));
    }
    Ok(())
}

/// A row's first two coordinates, as the file has them.
fn position(chunk: &Chunk, axes: [usize; 2], row: usize) -> Option<[f64; 2]> {
    let [x, y] = axes.map(|column| value::number(chunk.value(row, column)));
    Some([x?, y?])
}

/// Whether most of a chunk's points would be among the sites only with their coordinates swapped.
fn seem_swapped(chunk: &Chunk, axes: [usize; 2], crs: &Crs, chosen: &Chosen) -> bool {
    let extent = Extent::of(&chosen.partitions.indexes);
    let (Some(extent), Ok(reprojection)) = (extent, Reprojection::new(crs, chosen.crs())) else {
        return false;
    };
    let in_index = |point| {
        let moved = reprojection.as_ref().map_or(Some(point), |to| to.apply(point).ok());
        moved.map(|moved| chosen.crs().kind().index_point(moved))
    };
    let is_swapped = |&row: &usize| {
        let [x, y] = position(chunk, axes, row)?;
        Some(extent.prefers(in_index([y, x])?, in_index([x, y])?))
    };
    let sample = chunk.owners.iter().step_by(chunk.owners.len().div_ceil(SAMPLE));
    2 * sample.clone().filter(|row| is_swapped(row) == Some(true)).count() > sample.len()
}

/// The last stage.
struct RowPrinter<'a> {
    output: RowWriter<'a>,
    layout: &'a Layout,
    answers: Answers<'a>,
    /// The columns of a position on a map.
    axes: Option<[usize; 2]>,
    /// How many rows had no point, and how many points no partition.
    skipped: usize,
    unmatched: usize,
}

impl RowPrinter<'_> {
    /// Writes every row. `inspect` sees the first chunk that has a point.
    fn write_all(
        &mut self,
        parts: Receiver<Result<PartAnswers>>,
        inspect: impl FnOnce(&Chunk),
    ) -> Result<()> {
        let mut inspect = Some(inspect);
        for part in parts {
            let part = part?;
            if let Some(inspect) = inspect.take_if(|_| !part.points.is_empty()) {
                inspect(&part.chunk);
            }
            self.write(&part)?;
        }
        Ok(())
    }

    fn write(&mut self, part @ PartAnswers { chunk, points, .. }: &PartAnswers) -> Result<()> {
        let (layout, format) = (self.layout, self.layout.format());
        self.answers.fetch(
            layout,
            points.clone().filter_map(|point| part.found(point)).flat_map(|found| found.rows),
        )?;
        let first = points.start.checked_sub(1).map_or(0, |before| chunk.owners[before] + 1);
        let end = if points.end == chunk.owners.len() {
            chunk.len()
        } else {
            chunk.owners[points.end - 1] + 1
        };
        let (mut fields, mut point) = (Vec::new(), points.start);
        let axes = self.axes.filter(|_| format.has_geometry());
        for row in first..end {
            fields.clear();
            for column in 0..chunk.width() {
                match chunk.numeral(row, column).filter(|_| !format.is_typed()) {
                    Some(numeral) => layout.numeral(&mut fields, column, numeral),
                    None => layout.field(&mut fields, column, chunk.value(row, column)),
                }
            }
            if chunk.owners.get(point) != Some(&row) {
                self.skipped += 1;
                self.answers.add_coverage(&mut fields, layout, None);
                self.answers.write_none(&mut self.output, layout, (&fields, RowShape::None))?;
                continue;
            }
            self.answers.add_coverage(&mut fields, layout, part.coverage(point));
            let own = (&fields[..], axes.and_then(|axes| position(chunk, axes, row)).into());
            match part.found(point) {
                Some(Found { partition, rows: rows @ [_, ..] }) => {
                    for answer in rows.iter().zip(1..) {
                        self.answers.write(&mut self.output, layout, own, partition, answer)?;
                    }
                }
                none => {
                    self.unmatched += usize::from(none.is_none());
                    self.answers.write_none(&mut self.output, layout, own)?;
                }
            }
            point += 1;
        }
        Ok(())
    }
}
