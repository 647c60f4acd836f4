//! `lnn_batch`: a blob of points in, a blob of columns out, on every core. It is how an array library
//! asks about a million points without a million calls. docs/sql.md gives the layout.

use std::collections::HashMap;
use std::ffi::{CStr, c_int};

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::arguments::{self, unexpected};
use super::scalars::QUERY;
use crate::dataset::{Error, Result, View};
use crate::index::support::memory;
use crate::index::{self, Id, Query};
use crate::sql::boundary::{Call, Function};
use crate::store::host;

const USAGE: &str = "lnn_batch(name, k, [partition,] points)";
/// An id, a likeliness and a distance, then the id's kind.
const SLOT_BYTES: usize = 3 * 8 + 1;
const INTEGER_ID: u8 = 1;
const TEXT_ID: u8 = 2;
/// The points go in rounds of so many rows, which bounds the memory beside the result.
const ROWS_PER_ROUND: usize = 1 << 18;

pub struct Batch;

impl Function for Batch {
    const NAME: &CStr = c"lnn_batch";
    const FLAGS: c_int = QUERY;

    fn run(call: &Call) -> Result<()> {
        let Some(name) = arguments::name(call.arguments.first(), USAGE)? else { return Ok(()) };
        let db = &call.session().db;
        call.with_view(name, |view| {
            let rest = call.arguments.get(2..).unwrap_or_default();
            let Some((has_partition, [points])) = arguments::partition(view, rest)? else {
                return Err(arguments::wrong_partition(view, USAGE));
            };
            let k = arguments::count(call.arguments[1].get()?, "k")?;
            let points = points.get()?;
            let (Some(k), true) = (k, has_partition && points != ValueRef::Null) else {
                return Ok(());
            };
            let point_bytes = 8 * view.space().dimensions();
            let points =
                points.as_blob().ok().filter(|blob| blob.len() % point_bytes == 0).ok_or_else(
                    || {
                        unexpected(
                            "points",
                            &format!("a blob with {point_bytes} bytes for each point"),
                            points,
                        )
                    },
                )?;
            if k == 1 {
                view.expect_queries(|| db, points.len() / point_bytes)?;
            }
            call.output.set(ValueRef::Blob(&answer(db, view, points, k)?));
            Ok(())
        })
    }
}

fn answer(db: &Connection, view: &View, points: &[u8], k: usize) -> Result<Vec<u8>> {
    let index = view.index();
    let dimensions = index.space().dimensions();
    let slots = (points.len() / (8 * dimensions)).saturating_mul(k);
    let limit = host::length_limit(db);
    if slots >= limit / SLOT_BYTES {
        let most = limit / SLOT_BYTES - 1;
        return Err(Error::usage(format!(
            "the points times k must be at most {most} to fit a blob; ask in parts"
        )));
    }
    let mut blob = memory::zeroed(slots * SLOT_BYTES)?;
    let (numbers, kinds) = blob.split_at_mut(slots * 3 * 8);
    let (ids, rest) = numbers.as_chunks_mut::<8>().0.split_at_mut(slots);
    let (likelinesses, distances) = rest.split_at_mut(slots);
    let mut texts = Texts::default();

    let interrupted = host::interruption(db);
    let count = ROWS_PER_ROUND.div_ceil(k.max(1));
    let (mut coordinates, mut places) = (vec![], vec![]);
    for (first, points) in (0..).step_by(count).zip(points.chunks(count * 8 * dimensions)) {
        if interrupted() {
            return Err(index::Error::Interrupted.into());
        }
        coordinates.clear();
        places.clear();
        coordinates.try_reserve(points.len() / 8).map_err(index::Error::from)?;
        for (place, point) in (first..).zip(points.as_chunks::<8>().0.chunks(dimensions)) {
            let point = point.iter().map(|&bytes| f64::from_le_bytes(bytes));
            if !point.clone().any(f64::is_nan) {
                coordinates.extend(point);
                memory::push(&mut places, place)?;
            }
        }
        match view.takes_nodes() {
            true => coordinates
                .iter_mut()
                .try_for_each(|id| view.node(ValueRef::Real(*id)).map(|node| *id = node))?,
            false => view.kind().to_index(&mut coordinates),
        }
        let batch = index.search_batch_until(&coordinates, &Query::top(k), &interrupted)?;
        for (asked, place) in places.iter().enumerate() {
            for (slot, row) in (place * k..).zip(batch.rows(asked)) {
                let (kind, id) = match row.id {
                    Id::Integer(integer) => (INTEGER_ID, integer),
                    Id::Text(text) => (TEXT_ID, texts.place(text)?),
                };
                (kinds[slot], ids[slot]) = (kind, id.to_le_bytes());
                (likelinesses[slot], distances[slot]) =
                    (row.likeliness.to_le_bytes(), row.distance.to_le_bytes());
            }
        }
    }
    texts.append_to(&mut blob)?;
    Ok(blob)
}

/// The distinct text ids, in the order of their first use.
#[derive(Default)]
struct Texts<'a> {
    list: Vec<&'a str>,
    places: HashMap<&'a str, i64>,
}

impl<'a> Texts<'a> {
    fn place(&mut self, text: &'a str) -> index::Result<i64> {
        self.places.try_reserve(1)?;
        let next = self.list.len() as i64;
        let place = *self.places.entry(text).or_insert(next);
        if place == next {
            memory::push(&mut self.list, text)?;
        }
        Ok(place)
    }

    fn append_to(&self, blob: &mut Vec<u8>) -> index::Result<()> {
        // JSON writes a byte in at most six, and a text has two quotes and a comma.
        let escapes = |text: &str| {
            text.bytes().filter(|&byte| byte < b' ' || b"\"\\".contains(&byte)).count()
        };
        let most: usize = self.list.iter().map(|text| text.len() + 5 * escapes(text) + 3).sum();
        blob.try_reserve_exact(most + 2)?;
        serde_json::to_writer(blob, &self.list).expect("a vector takes every write");
        Ok(())
    }
}
