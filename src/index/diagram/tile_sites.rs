//! The sites that matter in a piece: those that may win there, and those that may shadow them.
//!
//! The bounds are those of the precomputed cells. The sites become a [`Shortlist`] for the rectangle
//! around a piece, and those that survive its pruning are kept.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use fearless_simd::Level;

use super::budget::{MAX_BOX_SITES, Meter};
use super::cut::Owner;
use super::piece::{CutSide, Line, Piece};
use super::surface::Surface;
use super::vector::{self, Vector, dot};
use crate::index::error::{Error, Result};
use crate::index::odds::POSSIBLE;
use crate::index::prune::{Entry, Shortlist, locations, within_horizon};
use crate::index::sites::Point;
use crate::index::support::memory;
use crate::index::tree::{Gatherer, Hit, Shell, Tree};

/// The sites at one position.
#[derive(Clone, Copy, Debug)]
pub(super) struct TileSite {
    pub at: Vector,
    pub absence: f64,
    pub owner: Owner,
}

#[derive(Clone, Debug)]
pub(super) struct TileSites {
    all: Arc<Vec<TileSite>>,
    /// Places in `all`, each with its [`Entry::weight`].
    members: Vec<(u32, f64)>,
    pub candidates: usize,
    drift: f64,
    pub level: Level,
}

/// Gathers the sites of the first tiles from the tree.
pub(super) struct SiteSource<'a> {
    tree: &'a Tree,
    /// Shared by the pieces whose horizons hold much of it.
    whole: OnceLock<Result<TileSites>>,
}

impl<'a> SiteSource<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, whole: OnceLock::new() }
    }

    /// Every site within the horizon of `piece`.
    pub fn sites(
        &self,
        surface: &impl Surface,
        piece: &Piece,
        meter: &Meter,
    ) -> Result<Cow<'_, TileSites>> {
        let (centre, mut point) = (surface.embed(piece.centre()), Point::default());
        point[..3].copy_from_slice(&centre);
        let corners = piece.vertices().map(|at| vector::squared_gap(surface.embed(at), centre));
        let rounding = 16.0 * f64::EPSILON * vector::size(centre);
        let radius = corners.fold(0.0, f64::max).sqrt() * (1.0 + 1e-9) + rounding;

        let (tree, possible) = (self.tree, self.tree.counts.possible);
        let most = if possible > MAX_BOX_SITES { MAX_BOX_SITES } else { possible / 16 };
        if let Some(hits) = within_horizon(tree, &point, radius, most)? {
            meter.admit(hits.len(), possible)?;
            return Ok(Cow::Owned(TileSites::new(tree, hits)?));
        }
        meter.admit(possible, possible)?;
        let whole = self.whole.get_or_init(|| {
            let (mut gatherer, all) =
                (Gatherer::default(), Shell::nearest(possible + 1, POSSIBLE, f64::MAX));
            gatherer.gather(&tree.plain_probe(&Point::default()), &all)?;
            TileSites::new(tree, gatherer.hits)
        });
        whole.as_ref().map(Cow::Borrowed).map_err(Error::clone)
    }
}

impl TileSites {
    fn new(tree: &Tree, mut hits: Vec<Hit>) -> Result<Self> {
        // Sites that rounding alone has parted tie from everywhere, as they do in queries.
        let (tolerance, mut found) =
            (tree.space.resolution() / 2.0, memory::with_capacity(hits.len())?);
        locations(tree, &mut hits, tolerance, |hit, location| found.push((hit, location)));
        // The tree's order keeps neighbours close in memory.
        found.sort_unstable_by_key(|(hit, _)| hit.slot);
        let all = found.iter().map(|(hit, location)| TileSite {
            at: tree.vector(hit.slot),
            absence: location.absence.value(),
            owner: location.owner,
        });
        Ok(Self {
            all: Arc::new(memory::collect(all)?),
            members: memory::collect((0..).zip(found.iter().map(|(_, location)| location.p)))?,
            candidates: found.len(),
            drift: 0.0,
            level: tree.level,
        })
    }

    /// Each site with its weight, which is 0 unless it is a candidate.
    pub fn members(&self) -> impl Iterator<Item = (&TileSite, f64)> + Clone {
        self.members.iter().map(|&(place, weight)| (&self.all[place as usize], weight))
    }

    pub fn candidates(&self) -> impl Iterator<Item = (&TileSite, f64)> + Clone {
        self.members().filter(|&(_, weight)| weight > 0.0)
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// How many bisectors there are between a candidate and a site.
    pub fn pairs(&self) -> usize {
        self.candidates.saturating_mul(self.len())
    }

    /// What is left of these sites in `piece`, a part of the piece that they are for.
    pub fn within(&self, surface: &impl Surface, piece: &Piece, meter: &mut Meter) -> Result<Self> {
        let (centre, [along, across]) = piece.rectangle(surface);
        // Bisectors with any one site are affine functions in the order of distance.
        let (datum, mut size) = (self.all[self.members[0].0 as usize].at, 0.0);
        let mut list = Shortlist::with_capacity(self.len(), 0.0, self.level)?;
        for &(number, weight) in &self.members {
            let TileSite { at, absence, .. } = self.all[number as usize];
            let line = surface.bisector(at, datum);
            let slopes = [dot(line, along), dot(line, across)];
            list.push(Entry { value: dot(line, centre), slopes, absence, weight, number });
            size = vector::size(line).max(size);
        }
        (list.slack, list.drift) = (32.0 * f64::EPSILON * size, self.drift);
        list.prune();
        meter.spend(list.work + 2 * self.len(), 0)?;
        Ok(Self {
            all: Arc::clone(&self.all),
            members: list.entries().map(|entry| (entry.number, entry.weight)).collect(),
            candidates: list.candidates(),
            drift: list.drift,
            level: self.level,
        })
    }

    /// Drops the sites that are everywhere in `piece` behind one of a few candidates that beat all
    /// behind them. It is slower than a shortlist, which needs the same candidate to be closer all over
    /// the rectangle.
    pub fn drop_enclosed(
        &mut self,
        surface: &impl Surface,
        piece: &Piece,
        meter: &mut Meter,
    ) -> Result<()> {
        let greatest = self.members().map(|(_, weight)| weight).fold(0.0, f64::max);
        let decisive = |(site, weight): &(&TileSite, f64)| *weight >= greatest * site.absence;
        let places = || self.candidates().filter(decisive).map(|(site, _)| site.at);
        let deciders: Vec<_> =
            piece.vertices().filter_map(|at| nearest(places(), surface.embed(at))).collect();
        let (grain, mut halves, mut rest) = (surface.grain(), Default::default(), Piece::default());
        self.members.retain(|&(place, _)| {
            let at = self.all[place as usize].at;
            rest.corners.clone_from(&piece.corners);
            deciders.contains(&at)
                || deciders.iter().all(|&decider| {
                    let line = Line::new(surface.bisector(at, decider));
                    if rest.reach(line) <= grain {
                        return line.height(rest.centre()) <= 0.0;
                    }
                    rest.cut(line, grain, CutSide::both(0), |_, at| at, &mut halves);
                    std::mem::swap(&mut rest, &mut halves[0]);
                    true
                })
        });
        self.candidates = self.candidates().count();
        meter.spend(16 * self.len(), 0)
    }

    /// The bisector that cuts `piece` most evenly, of those between the candidate nearest to its
    /// centre and another.
    pub fn parting(&self, surface: &impl Surface, piece: &Piece) -> Option<Line> {
        let places = self.candidates().map(|(site, _)| site.at);
        let nearest = nearest(places.clone(), surface.embed(piece.centre()))?;
        let lines = places.map(|other| Line::new(surface.bisector(nearest, other)));
        let cuts =
            lines.map(|line| (piece.reach(line), line)).filter(|cut| cut.0 > surface.grain());
        cuts.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, line)| line)
    }
}

fn nearest(places: impl Iterator<Item = Vector>, to: Vector) -> Option<Vector> {
    let gaps = places.map(|at| (vector::squared_gap(at, to), at));
    gaps.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
}
