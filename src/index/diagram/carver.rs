//! Cutting one tile until each piece has an owner.

use fearless_simd::Level;

use super::budget::{EXCEEDED, Meter};
use super::contest::{Contest, Verdict};
use super::piece::{Line, Piece};
use super::seam::{self, Bank, Border, Seam, Stretch};
use super::surface::Surface;
use super::tiles::{Split, Tile};
use crate::index::Result;

/// Keeps the recursion within a small stack. Halving alone reaches the grain in 90 cuts.
const MAX_DEPTH: usize = 250;

pub(super) struct Carved {
    pub borders: Vec<Border>,
    /// The owners along each edge of the tile.
    pub rim: Vec<(Bank, Vec<Stretch>)>,
}

pub(super) fn carve(surface: &impl Surface, mut tile: Tile, meter: &mut Meter) -> Result<Carved> {
    let outer: Vec<Bank> = tile.piece.corners.iter().map(|corner| corner.bank).collect();
    for (edge, corner) in tile.piece.corners.iter_mut().enumerate() {
        corner.bank = Bank::both(edge)[corner.bank.side()];
    }
    let mut carver = Carver {
        surface,
        level: tile.field.level,
        meter,
        seams: vec![Seam::default(); outer.len()],
        depth: outer.len(),
        borders: Vec::new(),
        spare_halves: Vec::new(),
        spare_contests: Vec::new(),
    };
    carver.tile(&tile)?;
    let Carver { seams, mut borders, .. } = carver;
    borders.shrink_to_fit();
    let rim = outer.into_iter().zip(seams);
    let rim = rim.map(|(bank, mut seam)| (bank, std::mem::take(&mut seam.banks[bank.side()])));
    Ok(Carved { borders, rim: rim.collect() })
}

struct Carver<'a, 'm, S> {
    surface: &'a S,
    level: Level,
    meter: &'a mut Meter<'m>,
    /// The tile's edges, then the cuts that led to the current piece: `depth` in all.
    seams: Vec<Seam>,
    depth: usize,
    borders: Vec<Border>,
    spare_halves: Vec<[Piece; 2]>,
    spare_contests: Vec<Contest>,
}

impl<S: Surface> Carver<'_, '_, S> {
    fn tile(&mut self, tile: &Tile) -> Result<()> {
        if let Some(Split { line, fields }) = tile.split(self.surface, self.meter)? {
            let mut fields = fields.into_iter();
            return self.cut(&tile.piece, line, |carver, half| {
                let field = fields.next().expect("each half has a field");
                carver.tile(&Tile { piece: half.clone(), field })
            });
        }
        let (mut contest, mut spare) = (self.contest(), self.contest());
        contest.open(self.surface, &tile.field, &tile.piece, &mut spare, self.meter)?;
        self.spare_contests.push(spare);
        self.settle(&tile.piece, &contest)?;
        self.spare_contests.push(contest);
        Ok(())
    }

    fn contest(&mut self) -> Contest {
        self.spare_contests.pop().unwrap_or_else(|| Contest::new(self.level))
    }

    fn settle(&mut self, piece: &Piece, contest: &Contest) -> Result<()> {
        match contest.verdict(self.surface, piece) {
            Verdict::Owner(owner) => seam::award(piece, owner, &mut self.seams),
            Verdict::Cut(line) => {
                self.meter.spend(2 * contest.steps() + 64, 0)?;
                let mut part = self.contest();
                self.cut(piece, line, |carver, half| {
                    part.narrow(contest, half, carver.surface.grain());
                    carver.settle(half, &part)
                })?;
                self.spare_contests.push(part);
            }
        }
        Ok(())
    }

    /// Cuts `piece`, has `finish` find the owners of each half, and collects the borders between them.
    fn cut(
        &mut self,
        piece: &Piece,
        line: Line,
        mut finish: impl FnMut(&mut Self, &Piece) -> Result<()>,
    ) -> Result<()> {
        let (seam, grain) = (self.depth, self.surface.grain());
        if seam > MAX_DEPTH {
            return Err(EXCEEDED);
        }
        let mut halves = self.spare_halves.pop().unwrap_or_default();
        let place = |bank: Bank, at| match bank.side() {
            0 => at,
            _ => self.seams[bank.seam()].weld(at, grain),
        };
        let ends = piece.cut(line, grain, Bank::both(seam), place, &mut halves);
        if seam == self.seams.len() {
            self.seams.push(Seam::default());
        }
        self.seams[seam].reopen(ends);
        self.depth += 1;
        for (side, half) in halves.iter().enumerate() {
            finish(self, half)?;
            self.seams[seam].close(side);
        }
        self.depth -= 1;
        self.spare_halves.push(halves);
        let before = self.borders.len();
        self.seams[seam].zip(&mut self.borders);
        // Merging takes two references to each border.
        self.meter.spend(0, (self.borders.len() - before) * (size_of::<Border>() + 32))
    }
}
