//! The sites that matter in a piece: those that may win there, and those that may shadow them.
//!
//! The bounds are those of the precomputed cells. A field becomes a [`Shortlist`] for the rectangle
//! around a piece, and keeps what survives its pruning.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use fearless_simd::Level;

use super::budget::{MAX_SITES, Meter};
use super::piece::{Line, Piece};
use super::seam::{Bank, Owner};
use super::surface::Surface;
use super::vector::{self, Vector, dot};
use crate::index::cells::horizon::within_horizon;
use crate::index::cells::shortlist::{Entry, Shortlist};
use crate::index::query::POSSIBLE;
use crate::index::space::Point;
use crate::index::tree::{Gatherer, Hit, NONE, Shell};
use crate::index::{Index, Result};

/// The sites at one position.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rival {
    pub at: Vector,
    pub absence: f64,
    pub owner: Owner,
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    rivals: Arc<Vec<Rival>>,
    /// Places in `rivals`, each with its [`Entry::weight`].
    members: Vec<(u32, f64)>,
    pub candidates: usize,
    drift: f64,
    pub level: Level,
}

/// Draws the first fields from the tree.
pub(super) struct Source<'a> {
    index: &'a Index,
    /// Shared by the pieces whose horizons hold much of it.
    whole: OnceLock<Field>,
}

impl<'a> Source<'a> {
    pub fn new(index: &'a Index) -> Self {
        Self { index, whole: OnceLock::new() }
    }

    /// A field with every site within the horizon of `piece`.
    pub fn field(
        &self,
        surface: &impl Surface,
        piece: &Piece,
        meter: &Meter,
    ) -> Result<Cow<'_, Field>> {
        let (centre, mut point) = (surface.embed(piece.centre()), Point::default());
        point[..3].copy_from_slice(&centre);
        let corners = piece.vertices().map(|at| vector::squared_gap(surface.embed(at), centre));
        let rounding = 16.0 * f64::EPSILON * vector::size(centre);
        let radius = corners.fold(0.0, f64::max).sqrt() * (1.0 + 1e-9) + rounding;

        let (index, possible) = (self.index, self.index.tree.census().possible);
        let most = if possible > MAX_SITES { MAX_SITES } else { possible / 16 };
        if let Some(hits) = within_horizon(index, &point, radius, most) {
            meter.admit(hits.len(), possible)?;
            return Ok(Cow::Owned(Field::new(index, hits)));
        }
        meter.admit(possible, possible)?;
        Ok(Cow::Borrowed(self.whole.get_or_init(|| {
            let (mut gatherer, all) =
                (Gatherer::default(), Shell::nearest(possible + 1, POSSIBLE, f64::MAX));
            gatherer.gather(&index.probe(&Point::default(), NONE), &all);
            Field::new(index, gatherer.hits)
        })))
    }
}

impl Field {
    fn new(index: &Index, mut hits: Vec<Hit>) -> Self {
        let mut stations: Vec<_> = index.stations(&mut hits).collect();
        // The tree's order keeps neighbours close in memory.
        stations.sort_unstable_by_key(|(hit, _)| hit.slot);
        let rivals = stations.iter().map(|(hit, station)| Rival {
            at: index.position(hit.slot),
            absence: station.absence.value(),
            owner: station.owner,
        });
        Self {
            rivals: Arc::new(rivals.collect()),
            members: (0..).zip(stations.iter().map(|(_, station)| station.p)).collect(),
            candidates: stations.len(),
            drift: 0.0,
            level: index.tree.level,
        }
    }

    /// Each site with its weight, which is 0 unless it is a candidate.
    pub fn members(&self) -> impl Iterator<Item = (&Rival, f64)> + Clone {
        self.members.iter().map(|&(place, weight)| (&self.rivals[place as usize], weight))
    }

    pub fn candidates(&self) -> impl Iterator<Item = (&Rival, f64)> + Clone {
        self.members().filter(|&(_, weight)| weight > 0.0)
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// How many bisectors there are between a candidate and a site.
    pub fn pairs(&self) -> usize {
        self.candidates.saturating_mul(self.len())
    }

    /// What is left of this field in `piece`, a part of the piece that it is for.
    pub fn within(&self, surface: &impl Surface, piece: &Piece, meter: &mut Meter) -> Result<Self> {
        let (centre, [along, across]) = piece.rectangle(surface);
        // Bisectors with any one site are affine functions in the order of distance.
        let (datum, mut size) = (self.rivals[self.members[0].0 as usize].at, 0.0);
        let mut list = Shortlist::with_capacity(self.len(), 0.0, self.level);
        for &(number, weight) in &self.members {
            let Rival { at, absence, .. } = self.rivals[number as usize];
            let line = surface.bisector(at, datum);
            let slopes = [dot(line, along), dot(line, across)];
            list.push(Entry { value: dot(line, centre), slopes, absence, weight, number });
            size = vector::size(line).max(size);
        }
        (list.slack, list.drift) = (32.0 * f64::EPSILON * size, self.drift);
        list.prune();
        meter.spend(list.work + 2 * self.len(), 0)?;
        Ok(Self {
            rivals: Arc::clone(&self.rivals),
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
        let decisive = |(rival, weight): &(&Rival, f64)| *weight >= greatest * rival.absence;
        let places = || self.candidates().filter(decisive).map(|(rival, _)| rival.at);
        let fence: Vec<_> =
            piece.vertices().filter_map(|at| nearest(places(), surface.embed(at))).collect();
        let (grain, mut halves, mut rest) = (surface.grain(), Default::default(), Piece::default());
        self.members.retain(|&(place, _)| {
            let at = self.rivals[place as usize].at;
            rest.corners.clone_from(&piece.corners);
            fence.contains(&at)
                || fence.iter().all(|&post| {
                    let line = Line::new(surface.bisector(at, post));
                    if rest.reach(line) <= grain {
                        return line.height(rest.centre()) <= 0.0;
                    }
                    rest.cut(line, grain, Bank::both(0), |_, at| at, &mut halves);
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
        let places = self.candidates().map(|(rival, _)| rival.at);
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
