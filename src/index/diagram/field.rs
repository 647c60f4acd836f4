//! The sites that matter in a piece: those that may win there, and those that may shadow them.
//!
//! A site *dominates* a farther one if it beats it whatever lies between them, which it does when
//! its p is at least the other's p times its own 1 - p. Testing every site against the Pareto set of
//! the piece's centre thins a field in linear time.

use std::sync::Arc;

use super::piece::{Line, Piece, Side};
use super::seam::Owner;
use super::surface::Surface;
use super::vector::{self, Vector};
use crate::index::cells::horizon::within_horizon;
use crate::index::space::Point;
use crate::index::station::Station;
use crate::index::tree::Hit;
use crate::index::{Index, tie};

/// A [`Station`] and where it is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rival {
    pub at: Vector,
    pub p: f64,
    pub absence: f64,
    pub owner: Owner,
}

impl Rival {
    /// Whether this beats any farther site with at most this `p`.
    #[inline(always)]
    pub fn dominates(&self, p: f64) -> bool {
        self.p >= p * self.absence
    }
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    rivals: Arc<Vec<Rival>>,
    candidates: Vec<u32>,
    shadows: Vec<u32>,
}

impl Field {
    /// The field of `piece`, from the tree.
    pub fn gather(index: &Index, surface: &impl Surface, piece: &Piece) -> Self {
        let (centre, mut point) = (surface.embed(piece.centre()), Point::default());
        point[..3].copy_from_slice(&centre);
        let corners = piece.vertices().map(|at| vector::squared_gap(surface.embed(at), centre));
        let radius = corners.fold(0.0, f64::max).sqrt() * (1.0 + 1e-9);

        let mut hits = within_horizon(index, &point, radius, index.len()).unwrap_or_default();
        let mut stations: Vec<_> = index.stations(&mut hits).collect();
        // The tree's order keeps neighbours close in memory.
        stations.sort_unstable_by_key(|(hit, _)| hit.slot);
        let rival = |(hit, Station { p, absence, owner }): (Hit, Station)| Rival {
            at: index.position(hit.slot),
            p,
            absence: absence.value(),
            owner,
        };
        let rivals: Vec<_> = stations.into_iter().map(rival).collect();
        let candidates = (0..rivals.len() as u32).collect();
        Self { rivals: Arc::new(rivals), candidates, shadows: Vec::new() }.within(surface, piece)
    }

    pub fn candidates(&self) -> impl ExactSizeIterator<Item = &Rival> + Clone {
        self.candidates.iter().map(|&i| &self.rivals[i as usize])
    }

    /// The candidates, then the other sites.
    pub fn rivals(&self) -> impl Iterator<Item = &Rival> + Clone {
        self.candidates.iter().chain(&self.shadows).map(|&i| &self.rivals[i as usize])
    }

    pub fn len(&self) -> usize {
        self.candidates.len() + self.shadows.len()
    }

    /// How many bisectors there are between a candidate and a site.
    pub fn pairs(&self) -> usize {
        self.candidates.len().saturating_mul(self.len())
    }

    /// What is left of this field in `piece`, a part of the piece that it is for.
    pub fn within(&self, surface: &impl Surface, piece: &Piece) -> Self {
        let (centre, grain) = (surface.embed(piece.centre()), surface.grain());
        let closer = |a: &Rival, b: &Rival| piece.side(&surface.bisector(a.at, b.at), grain);
        let greatest_p = self.candidates().map(|rival| rival.p).fold(0.0, f64::max);
        let pivots = self.pareto_set(centre, greatest_p);
        let (nearest, strongest) = (pivots[0].1, pivots[pivots.len() - 1].1);

        // What the strongest pivot is sure of, unless that is too little to rule out much.
        let leader = &self.rivals[strongest as usize];
        let shadow = |sure: f64, other: &Rival| match closer(other, leader) {
            Side::Positive => Some(sure),
            _ => Some(sure * other.absence).filter(|&sure| sure > 1e-4 * leader.p),
        };
        let needed = tie::floor(self.rivals().try_fold(leader.p, shadow).unwrap_or(0.0));

        let room = |list: &[u32]| Vec::with_capacity(list.len());
        let (mut candidates, mut shadows) = (room(&self.candidates), room(&self.shadows));
        for (list, running) in [(&self.candidates, true), (&self.shadows, false)] {
            'sites: for &i in list {
                let site = &self.rivals[i as usize];
                let squared = vector::squared_gap(site.at, centre);
                let mut running = running && site.p >= needed;
                for &(_, pivot) in pivots.iter().rev().filter(|pivot| pivot.0 < squared) {
                    let pivot = &self.rivals[pivot as usize];
                    let decisive = pivot.dominates(greatest_p);
                    if !(decisive || running && pivot.dominates(site.p)) {
                        break;
                    }
                    match closer(pivot, site) {
                        // Wherever this site would shadow a candidate, the pivot beats it.
                        Side::Negative if decisive => continue 'sites,
                        Side::Negative => running = false,
                        _ => {}
                    }
                }
                if running { &mut candidates } else { &mut shadows }.push(i);
            }
        }
        if candidates.is_empty() {
            // Only in a piece thinner than the grain can every site seem to lose.
            (candidates, shadows) = (vec![nearest], Vec::new());
        }
        Self { rivals: Arc::clone(&self.rivals), candidates, shadows }
    }

    /// The bisector of two candidates that cuts `piece` most evenly, of those that part the
    /// candidate nearest to its centre from another.
    pub fn parting(&self, surface: &impl Surface, piece: &Piece) -> Option<Line> {
        let centre = surface.embed(piece.centre());
        let gap = |rival: &Rival| vector::squared_gap(rival.at, centre);
        let nearest = self.candidates().min_by(|a, b| gap(a).total_cmp(&gap(b)))?;
        let cuts = self.candidates().filter_map(|other| {
            let line = surface.bisector(nearest.at, other.at);
            match piece.side(&line, surface.grain()) {
                Side::Both(reach) => Some((reach, line)),
                _ => None,
            }
        });
        cuts.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, line)| line)
    }

    /// The candidates with no closer one of equal or greater p, each after its squared distance,
    /// nearest first, up to the first that dominates `greatest_p`.
    fn pareto_set(&self, centre: Vector, greatest_p: f64) -> Vec<(f64, u32)> {
        let strength = |i: u32| match &self.rivals[i as usize] {
            rival if rival.dominates(greatest_p) => f64::INFINITY,
            rival => rival.p,
        };
        let (mut set, mut limit) = (Vec::<(f64, u32)>::new(), f64::INFINITY);
        for (&i, rival) in self.candidates.iter().zip(self.candidates()) {
            let squared = vector::squared_gap(rival.at, centre);
            if squared >= limit {
                continue;
            }
            let place = set.partition_point(|other| other.0 <= squared);
            if place == 0 || strength(set[place - 1].1) < strength(i) {
                let weaker = set[place..].partition_point(|other| strength(other.1) <= strength(i));
                set.drain(place..place + weaker);
                set.insert(place, (squared, i));
                limit = if strength(i) == f64::INFINITY { squared } else { limit };
            }
        }
        set
    }
}
