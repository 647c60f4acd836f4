//! The first cuts, which divide the box into tiles that threads can finish on their own.

use super::budget::{Budget, Meter};
use super::carver;
use super::field::{Field, Source};
use super::piece::{Corner, Line, Piece};
use super::seam::{Bank, Border, OUTSIDE, Seam};
use super::surface::{Sheet, Surface};
use super::vector::Vector;
use crate::index::{Index, Interrupt, Result, parallel};

/// A tile with at most this many pairs of a candidate and a site goes to a contest,
const CONTEST_PAIRS: usize = 1 << 12;
/// and with at most this many it is one thread's job.
const JOB_PAIRS: usize = 1 << 20;

/// A piece with its field.
pub(super) struct Tile {
    pub piece: Piece,
    pub field: Field,
}

/// A tile cut in two.
pub(super) struct Split {
    pub line: Line,
    pub fields: [Field; 2],
}

impl Tile {
    fn is_large(&self) -> bool {
        self.field.pairs() > JOB_PAIRS
    }

    /// The cut that leaves the smaller fields, unless the tile is best left to a contest.
    pub fn split(&self, surface: &impl Surface, meter: &mut Meter) -> Result<Option<Split>> {
        let Self { piece, field } = self;
        let pairs = field.pairs();
        if pairs <= CONTEST_PAIRS || field.candidates == 1 {
            return Ok(None);
        }
        let Some(halving) = piece.halving(surface) else { return Ok(None) };
        let mut best = self.attempt(surface, halving, false, meter)?;

        // Halving cuts through most regions where they are long and thin, as beside sites in a row,
        // and leaves them all in one half where they meet, as amid sites on a circle. A bisector runs
        // between them.
        let meet = best.fields.iter().any(|half| half.candidates == field.candidates);
        if meet && pairs <= 16 * CONTEST_PAIRS {
            return Ok(None);
        }
        let mut crossed = true;
        if meet || best.pairs() > 1.7 * pairs as f64 {
            match field.parting(surface, piece) {
                Some(line) => {
                    let other = self.attempt(surface, line, meet, meter)?;
                    best = if other.pairs() < best.pairs() { other } else { best };
                }
                None => crossed = false,
            }
        }
        // A cut that thins nothing may still prepare one that does, as through the middle of a
        // distant cluster. That is worth trying only to avoid a large contest full of doubts.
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
        self.piece.cut(line, surface.grain(), Bank::both(0), |_, at| at, &mut halves);
        let [first, second] = halves.map(|half| -> Result<Field> {
            let mut field = self.field.within(surface, &half, meter)?;
            if thorough {
                field.drop_enclosed(surface, &half, meter)?;
            }
            Ok(field)
        });
        Ok(Split { line, fields: [first?, second?] })
    }
}

impl Split {
    fn pairs(&self) -> f64 {
        self.fields.iter().map(|field| field.pairs() as f64).sum()
    }
}

/// Every border in the box, in batches.
pub(super) fn borders(
    index: &Index,
    surface: &impl Surface,
    budget: &Budget,
    interrupted: Interrupt,
) -> Result<Vec<Vec<Border>>> {
    let (mut seams, mut pieces) = (Vec::new(), Vec::new());
    surface.sheets().iter().for_each(|sheet| lay_out(sheet, &mut seams, &mut pieces));
    let threads = parallel::threads_for(pieces.len() * index.len(), 1 << 16);
    let source = Source::new(index);
    let mut tiles = budget.map(threads, pieces, interrupted, |piece, meter| {
        let field = source.field(surface, &piece, meter)?.within(surface, &piece, meter)?;
        Ok(Tile { piece, field })
    })?;
    let threads = parallel::threads_for(tiles.iter().map(|tile| tile.field.len()).sum(), 256);

    let mut jobs: Vec<Tile> = Vec::new();
    while !tiles.is_empty() {
        budget.check_held(tiles.iter().chain(&jobs).map(|tile| tile.field.len()).sum())?;
        let splits = budget.map(threads, tiles, interrupted, |tile, meter| {
            Ok((if tile.is_large() { tile.split(surface, meter)? } else { None }, tile))
        })?;
        tiles = Vec::new();
        for (split, tile) in splits {
            let Some(Split { line, fields }) = split else {
                jobs.push(tile);
                continue;
            };
            let (mut halves, banks) = (Default::default(), Bank::both(seams.len()));
            let ends = tile.piece.cut(line, surface.grain(), banks, |_, at| at, &mut halves);
            seams.push(Seam::new(ends));
            tiles
                .extend(halves.into_iter().zip(fields).map(|(piece, field)| Tile { piece, field }));
        }
    }

    let carve = |tile, meter: &mut Meter| carver::carve(surface, tile, meter);
    let mut batches = Vec::new();
    for carved in budget.map(threads, jobs, interrupted, carve)? {
        batches.push(carved.borders);
        for (bank, stretches) in carved.rim {
            seams[bank.seam()].banks[bank.side()].extend(stretches);
        }
    }
    let mut between_tiles = Vec::new();
    for seam in &mut seams {
        (0..2).for_each(|side| seam.close(side));
        seam.zip(&mut between_tiles);
    }
    batches.push(between_tiles);
    Ok(batches)
}

/// Makes a piece of each cell of `sheet`, and a seam of each line between two corners.
fn lay_out(sheet: &Sheet, seams: &mut Vec<Seam>, pieces: &mut Vec<Piece>) {
    let (columns, rows) = (sheet.len() - 1, sheet[0].len() - 1);
    let mut seam = |ends: [Vector; 2], outside: [Option<u32>; 2]| {
        // At a pole the cells are triangles.
        (ends[0] != ends[1]).then(|| {
            let mut seam = Seam::new(ends);
            (0..2).for_each(|side| outside[side].into_iter().for_each(|o| seam.assign(side, o)));
            seams.push(seam);
            Bank::both(seams.len() - 1)
        })
    };
    let [south, east, north, west] = OUTSIDE;
    let (mut eastward, mut northward) = (Vec::new(), Vec::new());
    for (i, column) in sheet.iter().enumerate() {
        let beside = [(i == 0).then_some(west), (i == columns).then_some(east)];
        let up = column.windows(2).map(|ends| seam([ends[0], ends[1]], beside));
        northward.push(up.collect::<Vec<_>>());
        let beyond = |j| [(j == rows).then_some(north), (j == 0).then_some(south)];
        let next = sheet.get(i + 1).into_iter().flatten().enumerate();
        eastward.push(next.map(|(j, &to)| seam([column[j], to], beyond(j))).collect::<Vec<_>>());
    }
    for (i, j) in (0..columns).flat_map(|i| (0..rows).map(move |j| (i, j))) {
        let edges = [
            (sheet[i][j], eastward[i][j], 0),
            (sheet[i + 1][j], northward[i + 1][j], 0),
            (sheet[i + 1][j + 1], eastward[i][j + 1], 1),
            (sheet[i][j + 1], northward[i][j], 1),
        ];
        let corner = |(at, banks, side): (_, Option<[Bank; 2]>, usize)| {
            Some(Corner { at, bank: banks?[side] })
        };
        pieces.push(Piece { corners: edges.into_iter().filter_map(corner).collect() });
    }
}
