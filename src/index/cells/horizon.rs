//! The first shortlist of a frame, from the tree: every site up to a horizon.
//!
//! Distances from a point of the frame differ from those from its centre by at most its radius r. So
//! take a site a, and a run of sites that are more than 2r farther out. Once a beats the greatest p
//! shadowed by a and that run, no site more than 2r beyond the run can matter.

use super::chart::Frame;
use super::shortlist::{Entry, Shortlist};
use crate::index::Index;
use crate::index::query::POSSIBLE;
use crate::index::space::Point;
use crate::index::tree::{Gatherer, Hit, NONE, Shell};

impl<const K: usize> Shortlist<K> {
    /// The pruned shortlist of `frame`, unless more than `most` sites lie within its horizon. The
    /// frame's place may be off by the rounding of numbers as large as `magnitude`.
    pub(super) fn from_tree(
        index: &Index,
        frame: &Frame<K>,
        magnitude: f64,
        most: usize,
    ) -> Option<Self> {
        let (tree, frame) = (&*index.tree, frame.embed());
        let radius = frame.radius + 16.0 * f64::EPSILON * magnitude;
        let mut hits = within_horizon(index, &frame.centre, radius, most)?;
        let reach = hits.last().map_or(0.0, |hit| hit.squared.sqrt()) + radius;
        let slack = f64::EPSILON * reach * (256.0 * reach + 64.0 * magnitude) + 1e-300;
        let mut list = Self::with_capacity(hits.len(), slack, tree.level);
        for (hit, station) in index.stations(&mut hits) {
            list.push(Entry {
                value: hit.squared,
                slopes: frame.slopes(|axis| tree.coordinate(hit.slot, axis)),
                absence: station.absence.value(),
                weight: station.p,
                number: station.owner,
            });
        }
        list.work = 8 * hits.len();
        // A frame with many candidates is about to be split, and its children prune for themselves.
        list.prune_with(100);
        Some(list)
    }
}

/// The sites with p > 0 that can matter within `radius` of `centre`, nearest first, unless there are
/// more than `most`.
pub(in crate::index) fn within_horizon(
    index: &Index,
    centre: &Point,
    radius: f64,
    most: usize,
) -> Option<Vec<Hit>> {
    let (tree, probe) = (&*index.tree, index.probe(centre, NONE));
    let behind = |hit: Hit| ((hit.squared.sqrt() + 2.0 * radius) * (1.0 + 1e-12)).powi(2) + 1e-300;
    let (mut gatherer, mut hits) = (Gatherer::default(), Vec::<Hit>::new());
    let mut shell = Shell::nearest(8, POSSIBLE, f64::MAX);
    // Of the sites surely closer than the next, the greatest p over the shadow that it is sure to cast.
    let (mut leader, mut leaders_seen, mut seen) = (0.0f64, 0, 0);
    while shell.after < shell.limit {
        if hits.len() > most {
            return None;
        }
        shell.after = gatherer.gather(&probe, &shell);
        hits.extend_from_slice(&gatherer.hits);
        while seen < hits.len() && shell.limit == f64::MAX {
            let odds = |hit: Hit| tree.probability(hit.slot) / (1.0 - tree.probability(hit.slot));
            while behind(hits[leaders_seen]) < hits[seen].squared {
                leader = leader.max(odds(hits[leaders_seen]));
                leaders_seen += 1;
            }
            leader /= (1.0 - tree.probability(hits[seen].slot)).max(f64::EPSILON);
            if odds(hits[seen]).max(leader * (1.0 - 1e-9)) >= tree.greatest_p() {
                shell.limit = behind(hits[seen]).min(f64::MAX.next_down());
            }
            seen += 1;
        }
        shell.wanted = if shell.limit < f64::MAX {
            (most + 1).saturating_sub(hits.len()).max(1)
        } else {
            2 * hits.len()
        };
    }
    hits.truncate(hits.partition_point(|hit| hit.squared <= shell.limit));
    Some(hits)
}
