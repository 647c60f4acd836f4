//! Many queries at once, on every core, in an order that keeps a large index in the CPU's caches.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::index::Index;
use super::query::{CheckedQuery, Neighbour, Query};
use crate::index::cells::UNSHADOWED;
use crate::index::error::{Error, Result};
use crate::index::sites::Id;
use crate::index::support::{Interrupt, memory, threads};
use crate::index::tree::NONE;

/// The points of one job. A thread is not worth starting for less.
const JOB_POINTS: usize = 4096;
/// A smaller index stays in the caches in any order.
const CACHED_BYTES: usize = 8 << 20;
/// Points are grouped into 2 to this power tiles: few enough that grouping them stays in the caches.
const TILE_BITS: usize = 10;

/// The rows of [`Index::search_batch`], for each point in turn.
#[derive(Debug)]
pub struct Batch<'a> {
    jobs: Vec<JobRows<'a>>,
    turns: Schedule,
}

#[derive(Debug)]
struct JobRows<'a> {
    rows: Vec<Neighbour<'a>>,
    /// For each point, and one more, where its rows start.
    starts: Vec<usize>,
}

impl<'a> Batch<'a> {
    /// The number of points.
    pub fn len(&self) -> usize {
        self.turns.len
    }

    /// Whether there were no points.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows of the `point`th point.
    #[inline]
    pub fn rows(&self, point: usize) -> &[Neighbour<'a>] {
        let turn = self.turns.of(point);
        let (job, at) = (&self.jobs[turn / JOB_POINTS], turn % JOB_POINTS);
        &job.rows[job.starts[at]..job.starts[at + 1]]
    }
}

/// When each point of a batch is answered.
#[derive(Debug)]
struct Schedule {
    len: usize,
    /// `None` for the points' own order.
    turns: Option<Vec<usize>>,
}

impl Schedule {
    #[inline]
    fn of(&self, point: usize) -> usize {
        self.turns.as_ref().map_or(point, |turns| turns[point])
    }

    /// Groups points by the tile of their bounding box that they lie in, and returns them in turn.
    fn by_tile(points: &[f64], dimensions: usize) -> Result<(Self, Vec<f64>)> {
        let (axes, len) = (dimensions.min(3), points.len() / dimensions);
        let side = 1 << (TILE_BITS / axes);
        let scales = (0..axes).map(|axis| {
            let sample = points[axis..].iter().step_by(dimensions * len.div_ceil(256));
            let (low, high) =
                sample.fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
            (low, side as f64 / (high - low))
        });
        let scales: Vec<_> = scales.collect();
        let tile = |point: &[f64]| {
            let steps =
                point.iter().zip(&scales).map(|(x, (low, scale))| ((x - low) * scale) as u16);
            steps.fold(0, |tile, step| tile * side + usize::from(step).min(side - 1))
        };
        let mut turns = memory::collect(points.chunks_exact(dimensions).map(tile))?;
        let mut next = vec![0; 1 << TILE_BITS];
        turns.iter().for_each(|&tile| next[tile] += 1);
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut ordered = memory::zeroed(points.len())?;
        for (turn, point) in turns.iter_mut().zip(points.chunks_exact(dimensions)) {
            let next = &mut next[*turn];
            (*turn, *next) = (*next, *next + 1);
            point.iter().enumerate().for_each(|(axis, &x)| ordered[*turn * dimensions + axis] = x);
        }
        Ok((Self { len, turns: Some(turns) }, ordered))
    }
}

pub(super) fn lnn<'a>(
    index: &'a Index,
    points: &[f64],
    interrupted: Interrupt,
) -> Result<Vec<Option<Id<'a>>>> {
    let tree = &*index.tree;
    let (numbers, turns) = in_jobs(index, points, interrupted, |points, stopped| {
        let (mut cursor, mut numbers) = (Cursor::default(), memory::with_capacity(points.len())?);
        for point in points {
            numbers.push(match index.cells.owner(tree, point) {
                NONE => {
                    cursor.poll(tree, stopped)?;
                    cursor.searched_lnn(index, point)?
                }
                owner => Some(owner & !UNSHADOWED),
            });
        }
        Ok(numbers)
    })?;
    let number = |turn: usize| numbers[turn / JOB_POINTS][turn % JOB_POINTS];
    memory::collect((0..turns.len).map(|point| number(turns.of(point)).map(|n| tree.ids.id(n))))
}

pub(super) fn search<'a>(
    index: &'a Index,
    points: &[f64],
    query: &Query,
    interrupted: Interrupt,
) -> Result<Batch<'a>> {
    let query = CheckedQuery::new(&index.tree, index.travel.as_ref(), query)?;
    let (jobs, turns) = in_jobs(index, points, interrupted, |points, stopped| {
        let mut cursor = Cursor::default();
        let mut job = JobRows {
            rows: memory::with_capacity(points.len())?,
            starts: memory::with_capacity(points.len() + 1)?,
        };
        job.starts.push(0);
        for point in points {
            cursor.start_checked(index, point, query)?;
            while cursor.try_advance(index)? {
                memory::push(&mut job.rows, cursor.neighbour(index))?;
            }
            cursor.poll(&index.tree, stopped)?;
            job.starts.push(job.rows.len());
        }
        Ok(job)
    })?;
    Ok(Batch { jobs, turns })
}

pub(super) fn map<R: Copy + Send>(
    index: &Index,
    points: &[f64],
    interrupted: Interrupt,
    answer: impl Fn(&[f64], Interrupt) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (jobs, turns) = in_jobs(index, points, interrupted, |points, stopped| {
        let mut answers = memory::with_capacity(points.len())?;
        for point in points {
            if answers.len() % 64 == 63 {
                threads::poll(stopped)?;
            }
            answers.push(answer(point, stopped)?);
        }
        Ok(answers)
    })?;
    let answer = |turn: usize| jobs[turn / JOB_POINTS][turn % JOB_POINTS];
    memory::collect((0..turns.len).map(|point| answer(turns.of(point))))
}

/// The results of `work` for each run of `JOB_POINTS` turns.
fn in_jobs<R: Send>(
    index: &Index,
    points: &[f64],
    interrupted: Interrupt,
    work: impl Fn(std::slice::ChunksExact<f64>, Interrupt) -> Result<R> + Sync,
) -> Result<(Vec<R>, Schedule)> {
    let dimensions = index.space().dimensions();
    let (len, found) = (points.len() / dimensions, points.len() % dimensions);
    if found != 0 {
        return Err(Error::CoordinateCount { expected: dimensions, found });
    }
    // Order helps only where points are dense enough to meet the same memory.
    let (turns, points) = if index.bytes() > CACHED_BYTES && len > index.len() / 64 {
        let (turns, ordered) = Schedule::by_tile(points, dimensions)?;
        (turns, Cow::Owned(ordered))
    } else {
        (Schedule { len, turns: None }, Cow::Borrowed(points))
    };
    let jobs = points.chunks(JOB_POINTS * dimensions).map(|job| job.chunks_exact(dimensions));
    let results = threads::map(threads::threads_for(len, JOB_POINTS), jobs, interrupted, work)?;
    Ok((results, turns))
}
