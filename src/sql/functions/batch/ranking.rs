//! The rankings of a batch, as columns in one blob.

use std::collections::HashMap;

use super::points::BatchPoints;
use crate::dataset::{Error, Result, View};
use crate::index::support::memory;
use crate::index::{self, Id, Interrupt, Query};

/// An id, a likeliness and a distance, then the id's kind.
const SLOT_BYTES: usize = 3 * 8 + 1;
const INTEGER_ID: u8 = 1;
const TEXT_ID: u8 = 2;

/// `limit` is the length of the longest blob.
pub fn columns(
    points: BatchPoints,
    view: &View,
    query: &Query,
    limit: usize,
    interrupted: Interrupt,
) -> Result<Vec<u8>> {
    let (index, k) = (view.index(), query.k);
    let slots = points.len().saturating_mul(k);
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
    let mut texts = TextIds::default();

    points.in_rounds(view, k, interrupted, |coordinates, places| {
        let batch = index.search_batch_until(coordinates, query, interrupted)?;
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
        Ok(())
    })?;
    texts.append_to(&mut blob)?;
    Ok(blob)
}

/// The distinct text ids, in the order of their first use.
#[derive(Default)]
struct TextIds<'a> {
    list: Vec<&'a str>,
    places: HashMap<&'a str, i64>,
}

impl<'a> TextIds<'a> {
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
