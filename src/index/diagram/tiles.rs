//! The first cuts, which divide the box into tiles that threads can finish on their own.

use super::budget::{Budget, Meter};
use super::carver;
use super::field::Field;
use super::piece::{Corner, Line, Piece};
use super::seam::{Bank, Border, OUTSIDE, Seam};
use super::surface::{Sheet, Surface};
use super::vector::Vector;
use crate::index::{Index, Interrupt, Result, parallel};

/// A tile with at most this many pairs of a candidate and a site is one thread's job.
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
    /// The cut that leaves the smaller fields, unless the tile is best left to a contest.
    pub fn split(&self, surface: &impl Surface, meter: &mut Meter) -> Result<Option<Split>> {
        let candidates = self.field.candidates().len();
        if candidates <= 8 || self.field.pairs() <= 1024 {
            return Ok(None);
        }
        let mut attempt = |line: Line| -> Result<(usize, Split)> {
            meter.spend(4 * self.field.len(), 0)?;
            let mut halves = Default::default();
            self.piece.cut(&line, surface.grain(), Bank::both(0), |_, at| at, &mut halves);
            let fields = halves.map(|half| self.field.within(surface, &half));
            let squares = fields.iter().map(|field| field.candidates().len().pow(2)).sum();
            Ok((squares, Split { line, fields }))
        };
        let Some(halving) = self.piece.halving(surface) else { return Ok(None) };
        let mut best = attempt(halving)?;
        // Where regions are long and thin, as around sites in a row, halving cuts through most of
        // them, but a bisector runs between them.
        if best.0 > candidates.pow(2)
            && let Some(parting) = self.field.parting(surface, &self.piece)
        {
            best = std::cmp::min_by_key(best, attempt(parting)?, |attempt| attempt.0);
        }
        Ok(Some(best.1))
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
    let mut tiles = budget.map(threads, pieces, interrupted, |piece, meter| {
        let field = Field::gather(index, surface, &piece);
        meter.spend(8 * field.len(), 0)?;
        Ok(Tile { piece, field })
    })?;
    let threads = parallel::threads_for(tiles.iter().map(|tile| tile.field.len()).sum(), 256);

    let mut jobs = Vec::new();
    while !tiles.is_empty() {
        let splits = budget.map(threads, tiles, interrupted, |tile, meter| {
            let large = tile.field.pairs() > JOB_PAIRS;
            Ok((if large { tile.split(surface, meter)? } else { None }, tile))
        })?;
        tiles = Vec::new();
        for (split, tile) in splits {
            let Some(Split { line, fields }) = split else {
                jobs.push(tile);
                continue;
            };
            let (mut halves, banks) = (Default::default(), Bank::both(seams.len()));
            let ends = tile.piece.cut(&line, surface.grain(), banks, |_, at| at, &mut halves);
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
