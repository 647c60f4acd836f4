//! Bounds on likeliness that prove the owner of a piece.
//!
//! A candidate's likeliness changes only across its bisectors with other sites. Those that miss the
//! piece settle a factor of it. Each of the others is a *doubt*: without the doubts' factors the
//! likeliness is an upper bound, and with them all a lower one. A candidate is out if its upper bound
//! is below another's lower bound, or if a closer one beats it whatever lies between them. Cutting
//! along a doubt settles it in both halves.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f64x8, prelude::*, u64x8};

use super::budget::{EXCEEDED, MAX_DOUBTS, Meter};
use super::cut::Owner;
use super::piece::{Line, Piece};
use super::surface::Surface;
use super::tile_sites::TileSites;
use super::vector::{self, Vector};
use crate::index::error::{Error, Result};
use crate::index::odds::tie;
use crate::index::support::memory;

/// Sites that are each closer than a candidate on the negative side of a line.
#[derive(Debug, Default)]
struct Doubts {
    /// The line's three coefficients, then the site's absence, negated if it beats the candidate
    /// wherever it is closer. Each column has room for a vector after `len`.
    columns: [Vec<f64>; 4],
    len: usize,
}

impl Doubts {
    #[inline]
    fn reserve(&mut self, more: usize) -> Result<()> {
        let needed = self.len + more + 8;
        if self.columns[0].len() < needed {
            for column in self.columns.iter_mut().rev() {
                column.try_reserve_exact((2 * needed).saturating_sub(column.len()))?;
                column.resize(2 * needed, 0.0);
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
struct Candidate {
    at: Vector,
    owner: Owner,
    upper: f64,
    doubts: Range<usize>,
    /// What settling its gravest doubt promises, with that doubt's place in the low bits.
    gravest: f64,
}

/// The bits of [`Candidate::gravest`] that hold a place.
const PLACE: u64 = u32::MAX as u64;

/// The candidates that may still win in a piece.
#[derive(Debug)]
pub(super) struct Bounds {
    candidates: Vec<Candidate>,
    doubts: Doubts,
    /// The greatest lower bound.
    assured: f64,
    level: Level,
}

pub(super) enum Decision {
    Owner(Owner),
    Cut(Line),
}

impl Bounds {
    pub fn new(level: Level) -> Self {
        Self { candidates: Vec::new(), doubts: Doubts::default(), assured: 0.0, level }
    }

    /// Starts afresh with the candidates of `sites`. `spare` lends its buffers.
    pub fn open(
        &mut self,
        surface: &impl Surface,
        sites: &TileSites,
        piece: &Piece,
        spare: &mut Self,
        meter: &mut Meter,
    ) -> Result<()> {
        self.clear();
        spare.clear();
        spare.doubts.reserve(sites.len())?;
        // Both bounds may keep every candidate.
        memory::check_room(4 * sites.candidates * size_of::<Candidate>())?;
        dispatch!(self.level, simd => {
            for (site, weight) in sites.candidates() {
                let [x, y, z, absence] = &mut spare.doubts.columns;
                let rows = x.iter_mut().zip(y).zip(z).zip(absence);
                for ((((x, y), z), absence), (other, other_weight)) in rows.zip(sites.members()) {
                    [*x, *y, *z] = Line::new(surface.bisector(other.at, site.at)).0;
                    let beats = other_weight >= weight * other.absence;
                    *absence = if beats { -other.absence } else { other.absence };
                }
                let (at, owner) = (site.at, site.owner);
                let candidate = Candidate { at, owner, upper: weight, doubts: 0..sites.len(), gravest: 0.0 };
                self.enter(simd, &candidate, &spare.doubts, piece, surface.grain())?;
                spare.candidates.push(candidate);
                meter.spend(sites.len(), 0)?;
                if self.doubts.len > MAX_DOUBTS {
                    return Err(EXCEEDED);
                }
            }
            Ok(())
        })?;
        self.rule_out(spare);
        Ok(())
    }

    /// Becomes what is left of `whole` in `piece`, a part of the piece that it is for.
    pub fn narrow(&mut self, whole: &Bounds, piece: &Piece, grain: f64) -> Result<()> {
        self.clear();
        self.candidates.try_reserve(whole.candidates.len())?;
        dispatch!(self.level, simd => {
            for candidate in &whole.candidates {
                self.enter(simd, candidate, &whole.doubts, piece, grain)?;
            }
            Ok::<_, Error>(())
        })?;
        self.rule_out(whole);
        Ok(())
    }

    /// The steps that narrowing these bounds takes.
    pub fn steps(&self) -> usize {
        self.doubts.len / 4 + 4 * self.candidates.len()
    }

    pub fn decide(&self, surface: &impl Surface, piece: &Piece) -> Decision {
        if let [only] = &self.candidates[..] {
            return Decision::Owner(only.owner);
        }
        // Settling the strongest candidates first raises the lower bound soonest.
        let doubted = self.candidates.iter().filter(|candidate| !candidate.doubts.is_empty());
        let scale = doubted.clone().map(|candidate| candidate.upper).fold(0.0, f64::max);
        let promise =
            |candidate: &Candidate| (candidate.upper / scale).powi(32) * candidate.gravest;
        let promises =
            doubted.map(|candidate| (promise(candidate), candidate.gravest.to_bits() & PLACE));
        if let Some((_, place)) = promises.max_by(|a, b| a.0.total_cmp(&b.0)) {
            return Decision::Cut(Line([0, 1, 2].map(|i| self.doubts.columns[i][place as usize])));
        }
        // Those left tie all over the piece, and keep one order of distance in it.
        let centre = piece.centre();
        let closer =
            |a: &Candidate, b: &Candidate| vector::dot(surface.bisector(a.at, b.at), centre) <= 0.0;
        let closest = self.candidates.iter().reduce(|a, b| if closer(a, b) { a } else { b });
        Decision::Owner(closest.expect("a piece has a candidate").owner)
    }

    fn clear(&mut self) {
        self.candidates.clear();
        (self.doubts.len, self.assured) = (0, 0.0);
    }

    /// Adds `candidate`, whose doubts are in `source`, with those of them that cut `piece`.
    #[inline(always)]
    fn enter<S: Simd>(
        &mut self,
        simd: S,
        candidate: &Candidate,
        source: &Doubts,
        piece: &Piece,
        grain: f64,
    ) -> Result<()> {
        let needed = tie::floor(self.assured);
        if candidate.upper < needed {
            return Ok(());
        }
        self.doubts.reserve(candidate.doubts.len())?;
        let (one, zero) = (f64x8::splat(simd, 1.0), f64x8::splat(simd, 0.0));
        let lanes = u64x8::from_fn(simd, |lane| lane as u64);
        let (mut settled, mut doubted, mut gravest, mut len) = (one, one, zero, self.doubts.len);
        for start in candidate.doubts.clone().step_by(8) {
            let column = |i: usize| f64x8::from_slice(simd, &source.columns[i][start..][..8]);
            let (x, y, z, signed) = (column(0), column(1), column(2), column(3));
            // This rounds as `Line::height` does, so that a cut finds what was found here.
            let (mut below, mut above) = (zero, zero);
            for [u, v, w] in piece.vertices() {
                let height = x * u + y * v + z * w;
                (below, above) = (below.max(-height), above.max(height));
            }
            let filled = lanes.simd_lt((candidate.doubts.end - start) as u64);
            let reach = below.min(above);
            let cuts = reach.simd_gt(grain) & filled;
            let closer = below.simd_gt(above) & filled & !cuts;
            let (absence, beats) = (signed.abs(), signed.to_bits().simd_ge(1 << 63));
            if (closer & beats).any_true() {
                return Ok(());
            }
            settled = closer.select(settled * absence, settled);
            doubted = cuts.select(doubted * absence, doubted);

            // A doubt promises more the more it weighs and the more evenly it cuts.
            let count = cuts.to_bitmask().count_ones() as usize;
            let promise = reach * beats.select(one, (one - absence).max(f64::EPSILON) * 0.25);
            let promise = (promise.compress(cuts).to_bits() & !PLACE) | (lanes + len as u64);
            gravest =
                lanes.simd_lt(count as u64).select(gravest.max(f64x8::from_bits(promise)), gravest);
            for (column, values) in self.doubts.columns.iter_mut().zip([x, y, z, signed]) {
                values.compress(cuts).store_slice(&mut column[len..][..8]);
            }
            len += count;
        }
        let upper = candidate.upper * settled.reduce_product();
        if upper >= needed {
            self.assured = self.assured.max(upper * doubted.reduce_product());
            let doubts = std::mem::replace(&mut self.doubts.len, len)..len;
            self.candidates.push(Candidate {
                upper,
                doubts,
                gravest: gravest.reduce_max(),
                ..*candidate
            });
        }
        Ok(())
    }

    /// Only in a piece thinner than the grain can every candidate of `whole` seem to fail. Then any
    /// will do.
    fn rule_out(&mut self, whole: &Bounds) {
        let needed = tie::floor(self.assured);
        self.candidates.retain(|candidate| candidate.upper >= needed);
        if self.candidates.is_empty() {
            self.candidates.push(Candidate { doubts: 0..0, ..whole.candidates[0] });
        }
    }
}
