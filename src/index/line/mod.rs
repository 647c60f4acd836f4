//! Sites on a line: the diagram behind a bucket table, and the sites in order.
//!
//! The diagram is that of exact distances, but queries compare rounded ones. So a cell answers only
//! where rounding cannot matter, and leaves its very ends to the canonical search.

mod envelope;
mod locator;

use serde::{Deserialize, Serialize};

use self::envelope::{Allowance, Envelope, Halted, Sorted};
use self::locator::Locator;
use super::error::{Error, Result, ensure_intact};
use super::id::Id;
use super::parallel::Interrupt;
use super::space::MAX_COORDINATE;
use super::tree::{Hit, NONE, Probe, Shell, Tree, squared_distance};
use super::{Index, Space, codec, sort};

/// Steps of the sweep that a diagram may take: random probabilities need at most 2 ln n a site.
const WORK_PER_SITE: usize = 128;
const LEAST_WORK: usize = 1 << 24;
const CELLS_PER_SITE: usize = 8;
const LEAST_CELLS: usize = 1 << 16;
/// A relative difference that rounding a distance cannot hide.
const ROUNDING: f64 = 8.0 * f64::EPSILON;
/// Shorter distances have no square.
const LEAST_DISTANCE: f64 = 1e-149;

/// Stretches of the line, each with the number of its owner, or `NONE` to ask the tree.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedLine {
    /// Where each stretch but the first begins. A break belongs to the stretch before it.
    #[serde(with = "codec::block")]
    breaks: Vec<f64>,
    #[serde(with = "codec::block")]
    owners: Vec<u32>,
    margin: f64,
    cells: usize,
}

#[derive(Debug)]
pub(super) struct Line {
    breaks: Locator,
    owners: Vec<u32>,
    /// How far past a break a point is too close to call.
    margin: f64,
    cells: usize,
    xs: Locator,
    slots: Vec<u32>,
}

impl Line {
    /// The diagram, or `None` if it passes its budget.
    pub fn build(index: &Index, interrupted: Interrupt) -> Result<Option<Self>> {
        let sorted = Sorted::of(&index.tree);
        let budget = LEAST_WORK.max(WORK_PER_SITE * sorted.xs.len());
        match stretches(index, &sorted, &|work| work <= budget && !interrupted()) {
            Ok(saved) => Ok(Some(Self::new(saved, sorted))),
            Err(Halted) if interrupted() => Err(Error::Interrupted),
            Err(Halted) => Ok(None),
        }
    }

    fn new(SavedLine { breaks, owners, margin, cells }: SavedLine, sorted: Sorted) -> Self {
        let (breaks, xs) = (Locator::new(breaks), Locator::new(sorted.xs));
        Self { breaks, owners, margin, cells, xs, slots: sorted.slots }
    }

    pub fn saved(&self) -> SavedLine {
        let (breaks, owners) = (self.breaks.keys().to_vec(), self.owners.clone());
        SavedLine { breaks, owners, margin: self.margin, cells: self.cells }
    }

    pub fn restore(saved: SavedLine, tree: &Tree) -> Result<Self> {
        let known = |&owner: &u32| owner == NONE || (owner as usize) < tree.census().sites;
        let intact = tree.axes() == 1
            && saved.owners.len() == saved.breaks.len() + 1
            && saved.breaks.is_sorted()
            && saved.breaks.iter().all(|x| x.is_finite())
            && saved.owners.iter().all(known);
        ensure_intact(intact, "cells")?;
        Ok(Self::new(saved, Sorted::of(tree)))
    }

    pub fn cell_count(&self) -> usize {
        self.cells
    }

    pub fn bytes(&self) -> usize {
        let links = size_of_val(&self.owners[..]) + size_of_val(&self.slots[..]);
        self.breaks.bytes() + self.xs.bytes() + links
    }

    /// The number of the LNN at `x`, or `NONE` if the cells cannot tell.
    #[inline(always)]
    pub fn owner(&self, x: f64) -> u32 {
        let (stretch, next_break) = self.breaks.rank_and_next(x);
        if next_break - x > self.margin { self.owners[stretch] } else { NONE }
    }

    /// Gathers a shell of sites with p > 0 by walking both ways from the point, and returns its end.
    #[inline(always)]
    pub fn gather(&self, probe: &Probe, shell: &Shell, hits: &mut Vec<Hit>) -> f64 {
        let (x, xs) = (probe.point[0], self.xs.keys());
        let squared =
            |i: usize| xs.get(i).map_or(f64::INFINITY, |&site| squared_distance(&[site], &[x]));
        let mut right = self.xs.rank_and_next(x).0;
        let mut left = right.wrapping_sub(1);
        let (mut to_left, mut to_right) = (squared(left), squared(right));
        let mut end = shell.limit;
        hits.clear();
        loop {
            let go_left = to_left < to_right;
            let (at, squared_here) = if go_left { (left, to_left) } else { (right, to_right) };
            if squared_here > end {
                return end;
            }
            left = left.wrapping_sub(usize::from(go_left));
            right += usize::from(!go_left);
            (to_left, to_right) = (squared(left), squared(right));
            if squared_here > shell.after && self.slots[at] != probe.excluded {
                hits.push(Hit { squared: squared_here, slot: self.slots[at] });
                if hits.len() == shell.wanted {
                    end = squared_here;
                }
            }
        }
    }
}

/// The cells, with their breaks moved right by half the margin, so that one test covers both sides.
fn stretches(index: &Index, sorted: &Sorted, allowed: Allowance) -> Result<SavedLine, Halted> {
    let mut envelope = Envelope::new(index, sorted, allowed)?;
    let magnitude =
        sorted.xs.first().zip(sorted.xs.last()).map_or(0.0, |(a, b)| a.abs().max(b.abs()));
    let blur = 2.0 * ROUNDING * magnitude + LEAST_DISTANCE;
    let mut doubts = doubtful_spans(&envelope).into_iter().peekable();
    let most_cells = LEAST_CELLS.max(CELLS_PER_SITE * sorted.xs.len());
    let mut line = SavedLine { breaks: vec![], owners: vec![NONE], margin: 2.0 * blur, cells: 0 };
    let mut cell = envelope.next_cell(allowed)?;
    // Everything before this is covered.
    let mut covered = f64::NEG_INFINITY;
    while let Some((_, owner)) = cell {
        cell = envelope.next_cell(allowed)?;
        line.cells += 1;
        if line.cells > most_cells {
            return Err(Halted);
        }
        let end = cell.map_or(f64::INFINITY, |(start, _)| start);
        while covered < end {
            let (owner, until) = match doubts.next_if(|doubt| doubt[0] <= covered) {
                Some(doubt) => (NONE, doubt[1]),
                None => (owner, doubts.peek().map_or(end, |doubt| doubt[0].min(end))),
            };
            if until > covered && covered.is_finite() {
                line.breaks.push(covered + blur);
                line.owners.push(owner);
            }
            covered = covered.max(until);
        }
    }
    Ok(line)
}

/// Where two sites on one side of the point may round to one distance: far from all sites, and far
/// from a site for its gap to the next. Sorted by their starts.
fn doubtful_spans(envelope: &Envelope) -> Vec<[f64; 2]> {
    let stations = &envelope.stations;
    let (Some(first), Some(last)) = (stations.first(), stations.last()) else { return vec![] };
    let reach = if stations.len() == 1 { MAX_COORDINATE } else { 1024.0 * (last.x - first.x) };
    let far = [(first.x - reach).max(-MAX_COORDINATE), (last.x + reach).min(MAX_COORDINATE)];
    let mut spans = vec![[f64::NEG_INFINITY, far[0]], [far[1], f64::INFINITY]];
    let mut start = 0;
    for run in stations.chunk_by(|a, b| b.x - a.x < 2.0 * ROUNDING * reach + LEAST_DISTANCE) {
        if let Some(gap) = run.windows(2).map(|pair| pair[1].x - pair[0].x).reduce(f64::min) {
            let safe = if gap < LEAST_DISTANCE { 0.0 } else { gap / ROUNDING };
            let (_, span) = envelope.influence(start..start + run.len());
            let sides = [[span[0], run[run.len() - 1].x - safe], [run[0].x + safe, span[1]]];
            spans.extend(sides.into_iter().filter(|side| side[0] < side[1]));
        }
        start += run.len();
    }
    spans.sort_by(|a, b| sort::order(a[0], b[0]));
    spans
}

/// A cell of the diagram on a line: a maximal open interval with one LNN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval<'a> {
    /// The LNN throughout the interval.
    pub id: Id<'a>,
    /// The left end; minus infinity for the first cell.
    pub lo: f64,
    /// The right end; infinity for the last cell.
    pub hi: f64,
}

/// The cells of [`Index::intervals`], left to right, computed as they are read.
pub struct Intervals {
    index: Index,
    envelope: Envelope,
    upcoming: Option<(f64, u32)>,
}

impl Intervals {
    /// The next cell. It borrows its id from this stream, which is why this is no `Iterator`.
    pub fn next_interval(&mut self, interrupted: Interrupt) -> Result<Option<Interval<'_>>> {
        let Some((lo, owner)) = self.upcoming else { return Ok(None) };
        self.upcoming =
            self.envelope.next_cell(&|_| !interrupted()).map_err(|_| Error::Interrupted)?;
        let hi = self.upcoming.map_or(f64::INFINITY, |(start, _)| start);
        Ok(Some(Interval { id: self.index.ids.id(owner), lo, hi }))
    }
}

impl Index {
    /// The most likely Voronoi diagram of sites on a line. It is streamed, so it needs no budget.
    pub fn intervals(&self, interrupted: Interrupt) -> Result<Intervals> {
        if self.space != Space::Euclidean(1) {
            let dimensions = self.space.dimensions();
            return Err(Error::Unsupported {
                operation: "a diagram of intervals",
                needs: "a line",
                dimensions,
            });
        }
        let allowed = &|_| !interrupted();
        let start = || {
            let mut envelope = Envelope::new(self, &Sorted::of(&self.tree), allowed)?;
            Ok(Intervals { upcoming: envelope.next_cell(allowed)?, envelope, index: self.clone() })
        };
        start().map_err(|Halted| Error::Interrupted)
    }
}
