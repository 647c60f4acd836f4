//! `lnn_batch`: a blob of points in, a blob of columns out, on every core. It is how an array library
//! asks about a million points without a million calls. docs/sql.md gives the layout.

use std::collections::HashMap;
use std::ffi::{CStr, c_int};
use std::time::{Duration, Instant};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};

use super::arguments::{self, unexpected};
use super::call::{Call, Function};
use super::scalars::QUERY;
use crate::dataset::{Error, Result};
use crate::index::{self, Id, Index, Query};
use crate::store::host;

const USAGE: &str = "lnn_batch(name, k, [partition,] points)";
/// An id, a likeliness and a distance, then the id's kind.
const SLOT_BYTES: usize = 3 * 8 + 1;
const INTEGER_ID: u8 = 1;
const TEXT_ID: u8 = 2;
/// The points go in rounds, with a look for an interrupt between. Rounds grow while they are brief.
const BRIEF: Duration = Duration::from_millis(20);
const FIRST_ROUND: usize = 1 << 10;
const MOST_ROWS_PER_ROUND: usize = 1 << 18;

pub struct Batch;

impl Function for Batch {
    const NAME: &CStr = c"lnn_batch";
    const FLAGS: c_int = QUERY;

    fn run(call: &Call) -> Result<()> {
        let Some(name) = arguments::name(call.arguments.first(), USAGE)? else { return Ok(()) };
        let db = &call.session().db;
        call.with_view(name, |view| {
            let rest = call.arguments.get(2..).unwrap_or_default();
            let Some((has_partition, [points])) = arguments::partition(view, rest) else {
                return Err(arguments::wrong_partition(view, USAGE));
            };
            let k = arguments::count(call.arguments[1].get(), "k")?;
            let (Some(k), true) = (k, has_partition && points.get() != ValueRef::Null) else {
                return Ok(());
            };
            let point_bytes = 8 * view.space().dimensions();
            let points = points
                .get()
                .as_blob()
                .ok()
                .filter(|blob| blob.len() % point_bytes == 0)
                .ok_or_else(|| {
                unexpected(
                    "points",
                    &format!("a blob with {point_bytes} bytes for each point"),
                    points.get(),
                )
            })?;
            if k == 1 {
                view.expect_queries(|| db, points.len() / point_bytes)?;
            }
            call.output.set(ValueRef::Blob(&answer(db, view.index(), points, k)?));
            Ok(())
        })
    }
}

fn answer(db: &Connection, index: &Index, points: &[u8], k: usize) -> Result<Vec<u8>> {
    let dimensions = index.space().dimensions();
    let slots = (points.len() / (8 * dimensions)).saturating_mul(k);
    // SAFETY: the connection is open, and a negative value only reads the limit.
    let limit = unsafe { ffi::sqlite3_limit(db.handle(), ffi::SQLITE_LIMIT_LENGTH, -1) } as usize;
    if slots >= limit / SLOT_BYTES {
        let most = limit / SLOT_BYTES - 1;
        return Err(Error::usage(format!(
            "the points times k must be at most {most} to fit a blob; ask in parts"
        )));
    }
    let mut blob = vec![0; slots * SLOT_BYTES];
    let (numbers, kinds) = blob.split_at_mut(slots * 3 * 8);
    let (ids, rest) = numbers.as_chunks_mut::<8>().0.split_at_mut(slots);
    let (likelinesses, distances) = rest.split_at_mut(slots);
    let (mut texts, mut text_places) = (vec![], HashMap::new());

    let interrupted = host::interruption(db);
    let (mut rest, mut first, mut rows_per_round) = (points, 0, FIRST_ROUND);
    let (mut coordinates, mut places) = (vec![], vec![]);
    while !rest.is_empty() {
        let (start, count) = (Instant::now(), rows_per_round.div_ceil(k.max(1)));
        let points;
        (points, rest) = rest.split_at(rest.len().min(count * 8 * dimensions));
        if interrupted() {
            return Err(index::Error::Interrupted.into());
        }
        coordinates.clear();
        places.clear();
        for (place, point) in (first..).zip(points.as_chunks::<8>().0.chunks(dimensions)) {
            let point = point.iter().map(|&bytes| f64::from_le_bytes(bytes));
            if !point.clone().any(f64::is_nan) {
                coordinates.extend(point);
                places.push(place);
            }
        }
        let batch = index.search_batch(&coordinates, &Query::top(k))?;
        for (asked, place) in places.iter().enumerate() {
            for (slot, row) in (place * k..).zip(batch.rows(asked)) {
                let (kind, id) = match row.id {
                    Id::Integer(integer) => (INTEGER_ID, integer),
                    Id::Text(text) => (
                        TEXT_ID,
                        *text_places.entry(text).or_insert_with(|| {
                            texts.push(text);
                            texts.len() as i64 - 1
                        }),
                    ),
                };
                (kinds[slot], ids[slot]) = (kind, id.to_le_bytes());
                (likelinesses[slot], distances[slot]) =
                    (row.likeliness.to_le_bytes(), row.distance.to_le_bytes());
            }
        }
        first += count;
        if start.elapsed() < BRIEF {
            rows_per_round = MOST_ROWS_PER_ROUND.min(4 * rows_per_round);
        }
    }
    serde_json::to_writer(&mut blob, &texts).expect("a vector takes every write");
    Ok(blob)
}
