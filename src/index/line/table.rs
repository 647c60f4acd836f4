//! The diagram of a line behind a bucket table: one look-up names the owner on ordinary data.
//!
//! The diagram is that of exact distances, but queries compare rounded ones. So a cell answers only
//! where rounding cannot matter, and leaves the rest, such as its very ends, to the canonical search.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use super::envelope::{Envelope, OVER_BUDGET};
use crate::index::error::{Result, ensure_intact};
use crate::index::limits::MAX_COORDINATE;
use crate::index::support::buckets::Buckets;
use crate::index::support::{Interrupt, codec, memory, sort};
use crate::index::tree::NONE;

const CELLS_PER_SITE: usize = 8;
const LEAST_CELLS: usize = 1 << 16;
/// With this many, about one look-up in a hundred meets a bucket with several breaks.
const BUCKETS_PER_BREAK: usize = 8;
/// A relative difference that rounding a distance cannot hide.
const ROUNDING: f64 = 8.0 * f64::EPSILON;
/// Shorter distances have no square.
const LEAST_DISTANCE: f64 = 1e-149;

/// The line cut into stretches, each with the number of its owner, or `NONE` to ask the tree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LineOwners {
    #[serde(with = "codec::block")]
    breaks: Vec<f64>,
    #[serde(with = "codec::block")]
    owners: Vec<u32>,
    /// Within this of a break, a point is too close to call.
    blur: f64,
    /// Beyond this from a break, sites may round to one distance that the stretches take as distinct.
    far: f64,
    pub(super) cells: usize,
}

impl LineOwners {
    /// Reads the cells of `envelope`, unless they pass their budget.
    pub(super) fn new(mut envelope: Envelope, interrupted: Interrupt) -> Result<Self> {
        let locations = &envelope.locations;
        let [first, last] =
            [locations.first(), locations.last()].map(|location| location.map_or(0.0, |s| s.x));
        let magnitude = first.abs().max(last.abs());
        // A point that is answered must also be a valid one.
        let far = match MAX_COORDINATE / 1e5 {
            limit if magnitude > limit => 0.0,
            limit if first == last => limit,
            _ => 1024.0 * (last - first),
        };
        let blur = 2.0 * ROUNDING * magnitude + LEAST_DISTANCE;
        let most_cells = LEAST_CELLS.max(CELLS_PER_SITE * locations.len());
        let mut doubts = doubtful_spans(&envelope, far)?.into_iter().peekable();
        let mut line = Self { breaks: Vec::new(), owners: Vec::new(), blur, far, cells: 0 };
        let (mut cell, mut covered) = (envelope.next_cell(interrupted)?, f64::NEG_INFINITY);
        while let Some((_, owner)) = cell {
            (cell, line.cells) = (envelope.next_cell(interrupted)?, line.cells + 1);
            if line.cells > most_cells {
                return Err(OVER_BUDGET);
            }
            let end = cell.map_or(f64::INFINITY, |(start, _)| start);
            while covered < end {
                let (owner, until) = match doubts.next_if(|doubt| doubt[0] <= covered) {
                    Some(doubt) => (NONE, doubt[1]),
                    None => (owner, doubts.peek().map_or(end, |doubt| doubt[0].min(end))),
                };
                if until > covered {
                    if covered.is_finite() {
                        memory::push(&mut line.breaks, covered)?;
                    }
                    memory::push(&mut line.owners, owner)?;
                    covered = until;
                }
            }
        }
        line.owners.resize(line.breaks.len() + 1, NONE);
        Ok(line)
    }

    /// Checks decoded stretches of a line with `sites` sites.
    pub(super) fn validate(&self, sites: usize) -> Result<()> {
        let intact = self.owners.len() == self.breaks.len() + 1
            && self.owners.iter().all(|&owner| owner == NONE || (owner as usize) < sites)
            && self.breaks.is_sorted()
            && self.breaks.iter().all(|x| x.is_finite())
            && [self.blur, self.far].iter().all(|x| (0.0..MAX_COORDINATE).contains(x));
        ensure_intact(intact, "cells")
    }
}

/// Where, within `far` of the sites, two on one side of the point may round to one distance and so
/// stop shadowing each other. Sorted by their starts.
fn doubtful_spans(envelope: &Envelope, far: f64) -> Result<Vec<[f64; 2]>> {
    let (mut spans, mut start) = (Vec::new(), 0);
    for run in envelope.locations.chunk_by(|a, b| b.x - a.x < 2.0 * ROUNDING * far + LEAST_DISTANCE)
    {
        if let Some(gap) = run.windows(2).map(|pair| pair[1].x - pair[0].x).reduce(f64::min) {
            let safe = if gap < LEAST_DISTANCE { 0.0 } else { gap / ROUNDING };
            let (_, span) = envelope.influence(start..start + run.len());
            let sides = [[span[0], run[run.len() - 1].x - safe], [run[0].x + safe, span[1]]];
            spans.try_reserve(2)?;
            spans.extend(sides.into_iter().filter(|side| side[0] < side[1]));
        }
        start += run.len();
    }
    spans.sort_unstable_by(|a, b| sort::order(a[0], b[0]));
    Ok(spans)
}

/// A break and the owners on its two sides. A bucket with several has NaN, and their range.
#[derive(Clone, Copy, Debug)]
struct Bucket(f64, [u32; 2]);

#[derive(Debug)]
pub(super) struct BucketTable {
    pub stretches: LineOwners,
    buckets: Buckets,
    entries: Vec<Bucket>,
    /// The distances between blur and far, as the first and the number of their bit patterns.
    clear: (u64, u64),
}

impl BucketTable {
    /// `range` is that of the sites.
    pub fn new(stretches: LineOwners, range: [f64; 2]) -> Result<Self> {
        let LineOwners { breaks, owners, blur, far, .. } = &stretches;
        let buckets = Buckets::new(breaks, BUCKETS_PER_BREAK, range)?;
        // A break counts in each bucket that its blur reaches.
        let ended = buckets.earlier(breaks.iter().map(|x| x + blur))?;
        let begun = buckets.earlier(breaks.iter().map(|x| x - blur))?;
        let entries = ended.iter().zip(&begun[1..]).map(|(&first, &end)| match end - first {
            0 => Bucket(range[0], [owners[first as usize]; 2]),
            1 => Bucket(breaks[first as usize], [owners[first as usize], owners[end as usize]]),
            _ => Bucket(f64::NAN, [first, end]),
        });
        let clear = (blur.to_bits() + 1, far.to_bits().saturating_sub(blur.to_bits()));
        Ok(Self { entries: memory::collect(entries)?, clear, buckets, stretches })
    }

    pub fn bytes(&self) -> usize {
        let LineOwners { breaks, owners, .. } = &self.stretches;
        size_of_val(&breaks[..])
            + size_of_val(&owners[..])
            + size_of_val(&self.entries[..])
            + self.buckets.bytes()
    }

    /// The number of the LNN at `x`, or `NONE` if the cells cannot tell.
    #[inline(always)]
    pub fn owner(&self, x: f64) -> u32 {
        let Bucket(at, [left, right]) = self.entries[self.buckets.of(x)];
        if (x - at).abs().to_bits().wrapping_sub(self.clear.0) < self.clear.1 {
            select_unpredictable(x < at, left, right)
        } else if at.is_nan() {
            self.owner_in_crowd(x, left as usize..right as usize)
        } else {
            NONE
        }
    }

    #[cold]
    fn owner_in_crowd(&self, x: f64, crowd: std::ops::Range<usize>) -> u32 {
        let LineOwners { breaks, owners, blur, far, .. } = &self.stretches;
        let stretch = crowd.start + breaks[crowd.clone()].partition_point(|at| x - at > *blur);
        let clear = breaks.get(stretch).is_none_or(|at| at - x > *blur)
            && (x - breaks[crowd.start]).abs() < *far;
        if clear { owners[stretch] } else { NONE }
    }
}
