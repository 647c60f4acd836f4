//! Many queries at once, on every core.

use super::error::{Error, Result};
use super::id::Id;
use super::query::{Cursor, Neighbour, Plan, Query};
use super::{Index, parallel};

/// The points of one job. A thread is not worth starting for less.
const JOB_POINTS: usize = 4096;

/// The rows of [`Index::search_batch`], for each point in turn.
#[derive(Debug)]
pub struct Batch<'a> {
    jobs: Vec<JobRows<'a>>,
    len: usize,
}

#[derive(Debug)]
struct JobRows<'a> {
    rows: Vec<Neighbour<'a>>,
    /// For each point, where its rows start and end.
    spans: Vec<(usize, usize)>,
}

impl<'a> Batch<'a> {
    /// The number of points.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there were no points.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The rows of the `point`th point.
    #[inline]
    pub fn rows(&self, point: usize) -> &[Neighbour<'a>] {
        let job = &self.jobs[point / JOB_POINTS];
        let (start, end) = job.spans[point % JOB_POINTS];
        &job.rows[start..end]
    }
}

impl Index {
    /// The LNN of each point. `points` holds their coordinates, one point after another.
    pub fn lnn_batch(&self, points: &[f64]) -> Result<Vec<Option<Id<'_>>>> {
        let (dimensions, len) = self.count_points(points)?;
        let mut ids = vec![None; len];
        let jobs = points.chunks(JOB_POINTS * dimensions).zip(ids.chunks_mut(JOB_POINTS));
        let threads = parallel::threads_for(len, JOB_POINTS);
        let results = parallel::map(threads, jobs, &|| false, |(points, ids)| {
            for (point, id) in points.chunks_exact(dimensions).zip(ids) {
                *id = self.lnn(point)?;
            }
            Ok(())
        })?;
        results.into_iter().collect::<Result<()>>()?;
        Ok(ids)
    }

    /// [`search`](Self::search) for each point. `points` holds their coordinates, one point after
    /// another.
    pub fn search_batch(&self, points: &[f64], query: &Query) -> Result<Batch<'_>> {
        let (dimensions, len) = self.count_points(points)?;
        let plan = Plan::new(self, query)?;
        let threads = parallel::threads_for(len, JOB_POINTS);
        let jobs =
            parallel::map(threads, points.chunks(JOB_POINTS * dimensions), &|| false, |points| {
                let mut cursor = Cursor::default();
                let mut job = JobRows { rows: Vec::new(), spans: Vec::new() };
                for point in points.chunks_exact(dimensions) {
                    let start = job.rows.len();
                    cursor.start_planned(self, point, plan)?;
                    while cursor.advance(self) {
                        job.rows.push(cursor.neighbour(self));
                    }
                    job.spans.push((start, job.rows.len()));
                }
                Ok(job)
            })?;
        Ok(Batch { jobs: jobs.into_iter().collect::<Result<_>>()?, len })
    }

    fn count_points(&self, points: &[f64]) -> Result<(usize, usize)> {
        let expected = self.space.dimensions();
        match points.len() % expected {
            0 => Ok((expected, points.len() / expected)),
            found => Err(Error::CoordinateCount { expected, found }),
        }
    }
}
