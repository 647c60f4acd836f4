//! `lnn query --points`: a file of any length flows in chunks through three stages that run at
//! once. One thread reads, one searches on every core, and the caller's thread writes.

use std::io::{self, IsTerminal};
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use anyhow::Result;

use super::answers::Answers;
use crate::cli::import::{Chunk, Points};
use crate::cli::output::{Format, Layout, Output};
use crate::cli::report::{self, Progress, count};
use crate::cli::source::Chosen;
use crate::{Batch, Index, Query};

/// The most answers in one batch, which bounds memory whatever `k` is.
const BATCH_ANSWERS: usize = 1 << 17;

/// The answers for some of a chunk's points.
type Part<'a> = (Arc<Chunk>, Range<usize>, Batch<'a>);

pub fn run(mut points: Points, chosen: &Chosen, query: &Query, format: Format) -> Result<()> {
    let (mut answers, layout) = Answers::new(chosen, points.input.columns.clone(), format)?;
    // A bar would tear the rows on a terminal that shows both.
    let progress = (!io::stdout().is_terminal())
        .then(|| Progress::of_bytes(points.input.progress(), "answering"));

    let (name, index) = (points.input.name.clone(), &chosen.index);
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
    let skipped = thread::scope(|scope| {
        let (to_write, parts) = sync_channel(2);
        scope.spawn(move || search(index, query, &chunks, &to_write));
        write(parts, &mut answers, &layout)
    })?;
    let input = reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    drop(progress);
    input.report();
    if skipped > 0 {
        report::note(format_args!("{name}: skipped {} with no position", count(skipped, "row")));
    }
    Ok(())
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
fn write(parts: Receiver<Result<Part>>, answers: &mut Answers, layout: &Layout) -> Result<usize> {
    let mut output = Output::new(layout, io::stdout().lock());
    let (mut fields, mut skipped) = (Vec::new(), 0);
    for part in parts {
        let (chunk, points, batch) = part?;
        answers.fetch(layout, (0..points.len()).flat_map(|point| batch.rows(point)))?;
        let first = points.start.checked_sub(1).map_or(0, |before| chunk.owners[before] + 1);
        let end = if points.end == chunk.owners.len() {
            chunk.len()
        } else {
            chunk.owners[points.end - 1] + 1
        };
        let mut point = points.start;
        for row in first..end {
            fields.clear();
            let has_point = chunk.owners.get(point) == Some(&row);
            for column in 0..chunk.width() {
                match chunk.numeral(row, column).filter(|_| layout.format() != Format::Json) {
                    Some(numeral) => layout.numeral(&mut fields, column, numeral),
                    None => layout.field(&mut fields, column, chunk.value(row, column)),
                }
            }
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
