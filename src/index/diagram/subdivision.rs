//! Cutting one tile until each piece has an owner.

use fearless_simd::Level;

use super::bounds::{Bounds, Decision};
use super::budget::{EXCEEDED, Meter};
use super::cut::{self, Border, Cut, OwnedPart};
use super::piece::{CutSide, Line, Piece};
use super::surface::Surface;
use super::tile::{Split, Tile};
use crate::index::error::Result;

/// Keeps the recursion within a small stack. Halving alone reaches the grain in 90 cuts.
const MAX_DEPTH: usize = 250;

pub(super) struct Subdivided {
    pub borders: Vec<Border>,
    /// The owners along each edge of the tile.
    pub rim: Vec<(CutSide, Vec<OwnedPart>)>,
}

pub(super) fn subdivide(
    surface: &impl Surface,
    mut tile: Tile,
    meter: &mut Meter,
) -> Result<Subdivided> {
    let outer: Vec<CutSide> = tile.piece.corners.iter().map(|corner| corner.cut_side).collect();
    for (edge, corner) in tile.piece.corners.iter_mut().enumerate() {
        corner.cut_side = CutSide::both(edge)[corner.cut_side.side()];
    }
    let mut this = Subdivision {
        surface,
        level: tile.sites.level,
        meter,
        cuts: vec![Cut::default(); outer.len()],
        depth: outer.len(),
        borders: Vec::new(),
        spare_halves: Vec::new(),
        spare_bounds: Vec::new(),
    };
    this.tile(&tile)?;
    let Subdivision { cuts, mut borders, .. } = this;
    borders.shrink_to_fit();
    let rim = outer.into_iter().zip(cuts);
    let rim = rim
        .map(|(cut_side, mut cut)| (cut_side, std::mem::take(&mut cut.cut_sides[cut_side.side()])));
    Ok(Subdivided { borders, rim: rim.collect() })
}

struct Subdivision<'a, 'm, S> {
    surface: &'a S,
    level: Level,
    meter: &'a mut Meter<'m>,
    /// The tile's edges, then the cuts that led to the current piece: `depth` in all.
    cuts: Vec<Cut>,
    depth: usize,
    borders: Vec<Border>,
    spare_halves: Vec<[Piece; 2]>,
    spare_bounds: Vec<Bounds>,
}

impl<S: Surface> Subdivision<'_, '_, S> {
    fn tile(&mut self, tile: &Tile) -> Result<()> {
        if let Some(Split { line, parts }) = tile.split(self.surface, self.meter)? {
            let mut parts = parts.into_iter();
            return self.cut(&tile.piece, line, |this, half| {
                let sites = parts.next().expect("each half has its sites");
                this.tile(&Tile { piece: half.clone(), sites })
            });
        }
        let (mut bounds, mut spare) = (self.bounds(), self.bounds());
        bounds.open(self.surface, &tile.sites, &tile.piece, &mut spare, self.meter)?;
        self.spare_bounds.push(spare);
        self.settle(&tile.piece, &bounds)?;
        self.spare_bounds.push(bounds);
        Ok(())
    }

    fn bounds(&mut self) -> Bounds {
        self.spare_bounds.pop().unwrap_or_else(|| Bounds::new(self.level))
    }

    fn settle(&mut self, piece: &Piece, bounds: &Bounds) -> Result<()> {
        match bounds.decide(self.surface, piece) {
            Decision::Owner(owner) => cut::award(piece, owner, &mut self.cuts),
            Decision::Cut(line) => {
                self.meter.spend(2 * bounds.steps() + 64, 0)?;
                let mut part = self.bounds();
                self.cut(piece, line, |this, half| {
                    part.narrow(bounds, half, this.surface.grain())?;
                    this.settle(half, &part)
                })?;
                self.spare_bounds.push(part);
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
        let (cut, grain) = (self.depth, self.surface.grain());
        if cut > MAX_DEPTH {
            return Err(EXCEEDED);
        }
        let mut halves = self.spare_halves.pop().unwrap_or_default();
        let place = |cut_side: CutSide, at| match cut_side.side() {
            0 => at,
            _ => self.cuts[cut_side.cut()].weld(at, grain),
        };
        let ends = piece.cut(line, grain, CutSide::both(cut), place, &mut halves);
        if cut == self.cuts.len() {
            self.cuts.push(Cut::default());
        }
        self.cuts[cut].reopen(ends);
        self.depth += 1;
        for (side, half) in halves.iter().enumerate() {
            finish(self, half)?;
            self.cuts[cut].close(side);
        }
        self.depth -= 1;
        self.spare_halves.push(halves);
        let before = self.borders.len();
        self.cuts[cut].zip(&mut self.borders)?;
        // Merging takes two references to each border.
        self.meter.spend(0, (self.borders.len() - before) * (size_of::<Border>() + 32))
    }
}
