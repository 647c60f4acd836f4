//! The middle stage of `--points`: each point's answers, from its own partition.

use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};

use anyhow::Result;
use rusqlite::types::ValueRef;

use crate::cli::import::Chunk;
use crate::cli::partitions::UsedPartitions;
use crate::{Batch, Index, Neighbour, Query};

/// The most answers in one part, which bounds memory whatever `k` is.
const PART_ANSWERS: usize = 1 << 17;

pub struct PointSearch<'a> {
    pub chosen: &'a UsedPartitions,
    /// The points' column of partitions. Without one, all belong to the only one chosen.
    pub column: Option<usize>,
    /// Whether so do the points that leave that column empty.
    pub has_default: bool,
    pub query: &'a Query<'a>,
    /// The radius, if each point's coverage is wanted.
    pub coverage: Option<f64>,
}

/// The answers for some of a chunk's points.
pub struct PartAnswers<'a> {
    pub chunk: Arc<Chunk>,
    pub points: Range<usize>,
    /// Each with the number of its partition, and any coverages.
    batches: Vec<(usize, Batch<'a>, Vec<f64>)>,
    /// Each point's batch and place in it; `None` if they are all in the first, in order.
    places: Option<Vec<Option<(usize, usize)>>>,
}

pub struct Found<'a> {
    pub partition: usize,
    pub rows: &'a [Neighbour<'a>],
}

impl PartAnswers<'_> {
    /// `None` if the point's partition is not among those chosen.
    #[inline(always)]
    pub fn found(&self, point: usize) -> Option<Found<'_>> {
        let (batch, place) = self.place(point)?;
        let (partition, batch, _) = &self.batches[batch];
        Some(Found { partition: *partition, rows: batch.rows(place) })
    }

    #[inline(always)]
    pub fn coverage(&self, point: usize) -> Option<f64> {
        self.place(point).and_then(|(batch, place)| self.batches[batch].2.get(place).copied())
    }

    #[inline(always)]
    fn place(&self, point: usize) -> Option<(usize, usize)> {
        let point = point - self.points.start;
        self.places.as_ref().map_or(Some((0, point)), |places| places[point])
    }
}

impl<'a> PointSearch<'a> {
    /// Answers each chunk, until there are no more or nobody is left to write them.
    pub fn run(
        &self,
        chunks: &Receiver<Result<Chunk>>,
        parts: &SyncSender<Result<PartAnswers<'a>>>,
    ) {
        let most_sites = self.chosen.indexes.iter().map(Index::len).max().unwrap_or(0);
        let step = (PART_ANSWERS / self.query.k.min(most_sites).max(1)).max(1);
        for chunk in chunks {
            let chunk = match chunk {
                Ok(chunk) => Arc::new(chunk),
                Err(error) => return drop(parts.send(Err(error))),
            };
            for start in (0..chunk.owners.len().max(1)).step_by(step) {
                let points = start..chunk.owners.len().min(start + step);
                if parts.send(self.answer(Arc::clone(&chunk), points)).is_err() {
                    return;
                }
            }
        }
    }

    fn answer(&self, chunk: Arc<Chunk>, points: Range<usize>) -> Result<PartAnswers<'a>> {
        let indexes = &self.chosen.indexes;
        let dimensions = indexes.first().map_or(0, |index| index.space().dimensions());
        let coordinates = |points: Range<usize>| {
            &chunk.points[points.start * dimensions..points.end * dimensions]
        };
        let ask = |partition: usize, points: &[f64]| -> Result<_> {
            let index = &indexes[partition];
            let covered = self.coverage.map(|radius| {
                index.map_batch(points, &|| false, |point, _| index.coverage(radius, point))
            });
            let covered = covered.transpose()?.unwrap_or_default();
            Ok((partition, index.search_batch(points, self.query)?, covered))
        };
        let Some(column) = self.column else {
            let batches = vec![ask(0, coordinates(points.clone()))?];
            return Ok(PartAnswers { chunk, points, batches, places: None });
        };
        let mut key = Vec::new();
        let partition = |point: usize| match chunk.value(chunk.owners[point], column) {
            ValueRef::Null | ValueRef::Text([]) => self.has_default.then_some((0, point)),
            value => Some((self.chosen.find(value, &mut key)?, point)),
        };
        let mut members: Vec<(usize, usize)> = points.clone().filter_map(partition).collect();
        members.sort_unstable();
        let (mut batches, mut places) = (Vec::new(), vec![None; points.len()]);
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            let mut own = Vec::with_capacity(group.len() * dimensions);
            for (place, &(_, point)) in group.iter().enumerate() {
                own.extend(coordinates(point..point + 1));
                places[point - points.start] = Some((batches.len(), place));
            }
            batches.push(ask(group[0].0, &own)?);
        }
        Ok(PartAnswers { chunk, points, batches, places: Some(places) })
    }
}
