//! A piece with its sites, and the cut that thins them most.

use super::budget::Meter;
use super::piece::{CutSide, Line, Piece};
use super::surface::Surface;
use super::tile_sites::TileSites;
use crate::index::error::Result;

/// A tile with at most this many pairs of a candidate and a site is settled by bounds,
const FEW_PAIRS: usize = 1 << 12;
/// and with at most this many it is one thread's job.
const JOB_PAIRS: usize = 1 << 20;

/// A piece with its sites.
pub(super) struct Tile {
    pub piece: Piece,
    pub sites: TileSites,
}

/// A tile cut in two.
pub(super) struct Split {
    pub line: Line,
    pub parts: [TileSites; 2],
}

impl Tile {
    pub fn is_large(&self) -> bool {
        self.sites.pairs() > JOB_PAIRS
    }

    /// The cut that leaves the fewest sites, unless the tile is best settled by bounds.
    pub fn split(&self, surface: &impl Surface, meter: &mut Meter) -> Result<Option<Split>> {
        let Self { piece, sites } = self;
        let pairs = sites.pairs();
        if pairs <= FEW_PAIRS || sites.candidates == 1 {
            return Ok(None);
        }
        let Some(halving) = piece.halving(surface) else { return Ok(None) };
        let mut best = self.attempt(surface, halving, false, meter)?;

        // Halving cuts through most regions where they are long and thin, as beside sites in a row,
        // and leaves them all in one half where they meet, as amid sites on a circle. A bisector runs
        // between them.
        let meet = best.parts.iter().any(|half| half.candidates == sites.candidates);
        if meet && pairs <= 16 * FEW_PAIRS {
            return Ok(None);
        }
        let mut crossed = true;
        if meet || best.pairs() > 1.7 * pairs as f64 {
            match sites.parting(surface, piece) {
                Some(line) => {
                    let other = self.attempt(surface, line, meet, meter)?;
                    best = if other.pairs() < best.pairs() { other } else { best };
                }
                None => crossed = false,
            }
        }
        // A cut that thins nothing may still prepare one that does, as through the middle of a
        // distant cluster. That is worth trying only to avoid bounds with a great many doubts.
        let worthwhile = best.pairs() < 1.99 * pairs as f64 || (self.is_large() && crossed);
        Ok(worthwhile.then_some(best))
    }

    fn attempt(
        &self,
        surface: &impl Surface,
        line: Line,
        thorough: bool,
        meter: &mut Meter,
    ) -> Result<Split> {
        let mut halves = Default::default();
        self.piece.cut(line, surface.grain(), CutSide::both(0), |_, at| at, &mut halves);
        let [first, second] = halves.map(|half| -> Result<TileSites> {
            let mut sites = self.sites.within(surface, &half, meter)?;
            if thorough {
                sites.drop_enclosed(surface, &half, meter)?;
            }
            Ok(sites)
        });
        Ok(Split { line, parts: [first?, second?] })
    }
}

impl Split {
    fn pairs(&self) -> f64 {
        self.parts.iter().map(|sites| sites.pairs() as f64).sum()
    }
}
