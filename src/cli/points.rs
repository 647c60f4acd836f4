//! `lnn query --points`: a file of any length flows in chunks through three stages that run at
//! once. One thread reads, one searches on every core, and the caller's thread writes.

use std::io::{self, IsTerminal};
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use anyhow::{Context, Result, anyhow, bail};
use rusqlite::types::ValueRef;

use super::args;
use super::input::{Input, Opened, Request, Rows};
use super::output::{Format, Layout, Output};
use super::query::Answers;
use super::report::{self, Progress, Usage, count, unknown};
use super::source::{Chosen, default_coordinate_names};
use super::values::{Kind, Quantity, Spelling};
use crate::dataset::{self, Coordinates};
use crate::{Batch, Index, Query, Space};

/// The most answers in one batch, which bounds memory whatever `k` is.
const BATCH_ANSWERS: usize = 1 << 17;

/// Rows of the file, and the points in them.
struct Chunk {
    rows: Rows,
    points: Vec<f64>,
    /// For each point, its row. A row with an empty coordinate has no point.
    owners: Vec<usize>,
    spelling: Spelling,
}

/// The answers for some of a chunk's points.
type Part<'a> = (Arc<Chunk>, Range<usize>, Batch<'a>);

pub fn run(opened: Opened, chosen: &Chosen, query: &Query, arguments: &args::Query) -> Result<()> {
    let own = &chosen.definition.options.coordinates;
    let named = &arguments.points_coords;
    let wanted = if named.is_empty() {
        [own.columns(), &default_coordinate_names()].concat()
    } else {
        named.clone()
    };
    let bytes = opened.progress.clone();
    let flags = &arguments.dataset.source.sites;
    let input = opened.read(&Request {
        wanted,
        layer: arguments.points_layer.clone(),
        layer_flag: "--points-layer",
        encoding: flags.encoding,
        delimiter: flags.delimiter,
        ..Request::default()
    })?;
    let coordinates = find_coordinates(&input, own, named).context(input.name.clone())?;
    let (mut answers, layout) =
        Answers::new(chosen, input.columns.clone(), arguments.output.format())?;
    let mut carried = Carried {
        coordinates: coordinates.clone(),
        is_text: input.is_text.clone(),
        kinds: Vec::new(),
    };
    // A bar would tear the rows on a terminal that shows both.
    let progress = (!io::stdout().is_terminal()).then(|| Progress::of_bytes(&bytes, "answering"));

    let (name, index) = (input.name.clone(), &chosen.index);
    let mut reader =
        Reader { input, coordinates, space: index.space(), decimal_comma: flags.decimal_comma };
    let (to_search, chunks) = sync_channel(2);
    // Not scoped: after a failure, it may be waiting for input that will never come.
    let reading = thread::spawn(move || {
        while let Some(chunk) = reader.next_chunk().transpose() {
            if to_search.send(chunk).is_err() {
                break;
            }
        }
    });
    let skipped = thread::scope(|scope| {
        let (to_write, parts) = sync_channel(2);
        scope.spawn(move || search(index, query, &chunks, &to_write));
        write(parts, &mut answers, &mut carried, &layout)
    })?;
    reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    drop(progress);
    if skipped > 0 {
        report::note(format_args!("{name}: skipped {} with no position", count(skipped, "row")));
    }
    Ok(())
}

/// The columns named by the user, else the geometry's, else those named as the sites' are, else
/// those with the usual names.
fn find_coordinates(input: &Input, own: &Coordinates, named: &[String]) -> Result<Vec<usize>> {
    let space = own.space();
    let find = |names: &[String]| -> Result<Vec<usize>> {
        names
            .iter()
            .map(|name| input.column(name).ok_or_else(|| unknown("column", name, &input.columns)))
            .collect()
    };
    let expected = match space {
        Space::Sphere => "a longitude and a latitude".to_owned(),
        Space::Euclidean(dimensions) => count(dimensions, "Euclidean coordinate"),
    };
    if !named.is_empty() {
        if named.len() != space.dimensions() {
            bail!(Usage(format!("--points-coords must name {expected}")));
        }
        return find(named);
    }
    let euclidean =
        ["x", "y", "z"].iter().take(space.dimensions()).map(|&name| name.to_owned()).collect();
    let only = |names: &[&str]| {
        let mut found = names.iter().filter(|name| input.column(name).is_some());
        found.next().filter(|_| found.next().is_none()).map(|&name| name.to_owned())
    };
    let geographic = only(dataset::LONGITUDE_NAMES).zip(only(dataset::LATITUDE_NAMES));
    let candidates = [
        input.position.clone(),
        Some(own.clone()),
        geographic.map(|names| Coordinates::Geographic(names.into())),
        Some(Coordinates::Euclidean(euclidean)),
    ];
    let fits =
        |found: &Coordinates| found.space() == space && found.columns().len() == space.dimensions();
    candidates
        .into_iter()
        .flatten()
        .filter(fits)
        .find_map(|found| find(found.columns()).ok())
        .ok_or_else(|| {
            anyhow!(
                "the points need {expected}; name them with --points-coords, from: {}",
                input.columns.join(", ")
            )
        })
}

struct Reader {
    input: Input,
    coordinates: Vec<usize>,
    space: Space,
    decimal_comma: bool,
}

impl Reader {
    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let rows = self.input.take_chunk()?;
        let quantity = Quantity::of_coordinate(self.space);
        let spelling = Spelling::of(
            &rows,
            self.coordinates.iter().map(|&column| (column, quantity)),
            self.decimal_comma,
        );
        self.decimal_comma = spelling.has_decimal_commas();
        let mut points = Vec::with_capacity(rows.len() * self.coordinates.len());
        let mut owners = Vec::with_capacity(rows.len());
        for row in 0..rows.len() {
            if self.coordinates.iter().any(|&column| rows.cell(row, column).is_empty()) {
                continue;
            }
            let start = points.len();
            for &column in &self.coordinates {
                let (cell, place) =
                    (rows.cell(row, column), || self.input.place_of_cell(&rows, row, column));
                let number = spelling.number(cell, quantity).with_context(place)?;
                points.push(
                    number.with_context(|| format!("{}: {cell:?} is not a number", place()))?,
                );
            }
            self.space.check(&points[start..]).with_context(|| self.input.place(&rows, row))?;
            owners.push(row);
        }
        Ok((!rows.is_empty()).then_some(Chunk { rows, points, owners, spelling }))
    }
}

/// Answers each chunk, until there are no more or nobody is left to write them.
fn search<'a>(
    index: &'a Index,
    query: &Query<'a>,
    chunks: &Receiver<Result<Chunk>>,
    parts: &SyncSender<Result<Part<'a>>>,
) {
    let dimensions = index.space().dimensions();
    let step = (BATCH_ANSWERS / query.k.min(index.len()).max(1)).max(1);
    for chunk in chunks {
        let chunk = match chunk {
            Ok(chunk) => Arc::new(chunk),
            Err(error) => return drop(parts.send(Err(error))),
        };
        for start in (0..chunk.owners.len().max(1)).step_by(step) {
            let end = chunk.owners.len().min(start + step);
            let batch =
                index.search_batch(&chunk.points[start * dimensions..end * dimensions], query);
            let part = batch.map(|batch| (Arc::clone(&chunk), start..end, batch));
            if parts.send(part.map_err(Into::into)).is_err() {
                return;
            }
        }
    }
}

/// Writes every row, and returns how many had no point.
fn write(
    parts: Receiver<Result<Part>>,
    answers: &mut Answers,
    carried: &mut Carried,
    layout: &Layout,
) -> Result<usize> {
    let mut output = Output::new(layout, io::stdout().lock());
    let (mut fields, mut skipped) = (Vec::new(), 0);
    for part in parts {
        let (chunk, points, batch) = part?;
        answers.fetch(layout, (0..points.len()).flat_map(|point| batch.rows(point)))?;
        carried.settle_kinds(&chunk, layout.format());
        let first = points.start.checked_sub(1).map_or(0, |before| chunk.owners[before] + 1);
        let end = if points.end == chunk.owners.len() {
            chunk.rows.len()
        } else {
            chunk.owners[points.end - 1] + 1
        };
        let mut point = points.start;
        for row in first..end {
            fields.clear();
            let has_point = chunk.owners.get(point) == Some(&row);
            carried.encode(&mut fields, layout, &chunk, row, has_point.then_some(point));
            if has_point {
                answers.write(&mut output, layout, &fields, batch.rows(point - points.start))?;
                point += 1;
            } else {
                answers.write(&mut output, layout, &fields, &[])?;
                skipped += 1;
            }
        }
    }
    output.finish()?;
    Ok(skipped)
}

/// The points' own columns, on their way through.
struct Carried {
    coordinates: Vec<usize>,
    is_text: Vec<bool>,
    kinds: Vec<Kind>,
}

impl Carried {
    /// The first chunk decides which columns are numbers. Only JSON, and a decimal comma, care.
    fn settle_kinds(&mut self, chunk: &Chunk, format: Format) {
        let matters = format == Format::Json || chunk.spelling.has_decimal_commas();
        for column in self.kinds.len()..self.is_text.len() {
            let is_text = self.is_text[column] || !matters;
            self.kinds.push(if is_text {
                Kind::Text
            } else {
                chunk.spelling.kind(&chunk.rows, column)
            });
        }
    }

    /// Appends a row's fields. Where it has a `point`, they include its coordinates as numbers.
    fn encode(
        &self,
        out: &mut Vec<u8>,
        layout: &Layout,
        chunk: &Chunk,
        row: usize,
        point: Option<usize>,
    ) {
        let commas = chunk.spelling.has_decimal_commas();
        for (column, &kind) in self.kinds.iter().enumerate() {
            let cell = chunk.rows.cell(row, column);
            match point.zip(self.coordinates.iter().position(|&own| own == column)) {
                Some(_) if layout.format() != Format::Json && !(commas && cell.contains(',')) => {
                    layout.numeral(out, column, cell)
                }
                Some((point, axis)) => {
                    let number = chunk.points[point * self.coordinates.len() + axis];
                    layout.field(out, column, ValueRef::Real(number));
                }
                None => layout.field(out, column, chunk.spelling.value(cell, kind)),
            }
        }
    }
}
