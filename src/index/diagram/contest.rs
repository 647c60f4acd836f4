//! Bounds on likeliness that prove the owner of a piece.
//!
//! A candidate's likeliness changes only across its bisectors with other sites. Those that miss the
//! piece settle a factor of it. Each of the others is a *doubt*: without the doubts' factors the
//! likeliness is an upper bound, and with them all a lower one. A candidate whose upper bound is
//! below another's lower bound is out. Cutting along a doubt settles it in both halves.

use super::field::Field;
use super::piece::{Line, Piece, Side};
use super::seam::Owner;
use super::surface::Surface;
use super::vector::{self, Vector};
use crate::index::tie;

/// A site that is closer than a candidate on the negative side of `line`.
#[derive(Clone, Copy, Debug)]
struct Doubt {
    line: Line,
    absence: f64,
    /// Whether the site dominates the candidate there.
    fatal: bool,
}

#[derive(Clone, Debug)]
struct Claim {
    at: Vector,
    owner: Owner,
    upper: f64,
    doubts: std::ops::Range<usize>,
    /// The doubt to settle first, after how much that promises.
    gravest: (f64, usize),
}

/// The candidates that may still win in a piece.
#[derive(Debug, Default)]
pub(super) struct Contest {
    claims: Vec<Claim>,
    doubts: Vec<Doubt>,
    /// The greatest lower bound.
    assured: f64,
}

pub(super) enum Verdict {
    Owner(Owner),
    Cut(Line),
}

impl Contest {
    /// Starts afresh with the candidates of `field`.
    pub fn open(&mut self, surface: &impl Surface, field: &Field, piece: &Piece) {
        self.clear();
        for candidate in field.candidates() {
            let doubts = field.rivals().map(|other| Doubt {
                line: surface.bisector(other.at, candidate.at),
                absence: other.absence,
                fatal: other.dominates(candidate.p),
            });
            let (at, owner) = (candidate.at, candidate.owner);
            let claim = Claim { at, owner, upper: candidate.p, doubts: 0..0, gravest: (0.0, 0) };
            self.enter(&claim, doubts, piece, surface.grain());
        }
        self.rule_out(|| field.candidates().next().map(|rival| (rival.at, rival.owner)));
    }

    /// Becomes what is left of `whole` in `piece`, a part of the piece that it is for.
    pub fn narrow(&mut self, whole: &Contest, piece: &Piece, grain: f64) {
        self.clear();
        for claim in &whole.claims {
            self.enter(claim, whole.doubts[claim.doubts.clone()].iter().copied(), piece, grain);
        }
        self.rule_out(|| whole.claims.first().map(|claim| (claim.at, claim.owner)));
    }

    pub fn doubts(&self) -> usize {
        self.doubts.len()
    }

    pub fn verdict(&self, surface: &impl Surface, piece: &Piece) -> Verdict {
        if let [only] = &self.claims[..] {
            return Verdict::Owner(only.owner);
        }
        let doubted = self.claims.iter().filter(|claim| !claim.doubts.is_empty());
        let promise = |claim: &Claim| claim.upper * claim.gravest.0;
        if let Some(claim) = doubted.max_by(|a, b| promise(a).total_cmp(&promise(b))) {
            return Verdict::Cut(self.doubts[claim.gravest.1].line);
        }
        // Those left tie all over the piece, and keep one order of distance in it.
        let centre = piece.centre();
        let closer =
            |a: &Claim, b: &Claim| vector::dot(surface.bisector(a.at, b.at).normal, centre);
        let closest = self.claims.iter().reduce(|a, b| if closer(a, b) <= 0.0 { a } else { b });
        Verdict::Owner(closest.expect("a contest has a claim").owner)
    }

    fn clear(&mut self) {
        self.claims.clear();
        self.doubts.clear();
        self.assured = 0.0;
    }

    #[inline(always)]
    fn enter(
        &mut self,
        claim: &Claim,
        doubts: impl Iterator<Item = Doubt>,
        piece: &Piece,
        grain: f64,
    ) {
        let (first, needed) = (self.doubts.len(), tie::floor(self.assured));
        let (mut upper, mut doubted, mut gravest) = (claim.upper, 1.0, (-1.0, first));
        for doubt in doubts {
            match piece.side(&doubt.line, grain) {
                Side::Positive => {}
                Side::Negative => {
                    upper *= doubt.absence;
                    if doubt.fatal || upper < needed {
                        return self.doubts.truncate(first);
                    }
                }
                Side::Both(reach) => {
                    let promise = reach * if doubt.fatal { 1.0 } else { 1.0 - doubt.absence };
                    if promise > gravest.0 {
                        gravest = (promise, self.doubts.len());
                    }
                    doubted *= doubt.absence;
                    self.doubts.push(doubt);
                }
            }
        }
        self.assured = self.assured.max(upper * doubted);
        self.claims.push(Claim { upper, doubts: first..self.doubts.len(), gravest, ..*claim });
    }

    /// Only in a piece thinner than the grain can every claim seem to fail. Then `any` will do.
    fn rule_out(&mut self, any: impl FnOnce() -> Option<(Vector, Owner)>) {
        let needed = tie::floor(self.assured);
        self.claims.retain(|claim| claim.upper >= needed);
        if self.claims.is_empty() {
            let claim =
                |(at, owner)| Claim { at, owner, upper: 1.0, doubts: 0..0, gravest: (0.0, 0) };
            self.claims.extend(any().map(claim));
        }
    }
}
