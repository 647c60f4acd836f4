//! The sites that can matter in a ball: every site up to a horizon.
//!
//! Distances from a point of the ball differ from those from its centre by at most its radius r. So
//! take a site a, and a run of sites that are more than 2r farther out. Once a beats the greatest p
//! shadowed by a and that run, no site more than 2r beyond the run can matter.

use crate::index::error::Result;
use crate::index::odds::POSSIBLE;
use crate::index::sites::Point;
use crate::index::support::memory;
use crate::index::tree::{Gatherer, Hit, Shell, Tree};

/// The sites with p > 0 that can matter within `radius` of `centre`, nearest first, unless there are
/// more than `most`.
pub(crate) fn within_horizon(
    tree: &Tree,
    centre: &Point,
    radius: f64,
    most: usize,
) -> Result<Option<Vec<Hit>>> {
    let (probe, radius) = (tree.plain_probe(centre), radius + tree.space.resolution());
    let behind = |hit: Hit| ((hit.squared.sqrt() + 2.0 * radius) * (1.0 + 1e-12)).powi(2) + 1e-300;
    let (mut gatherer, mut hits) = (Gatherer::default(), Vec::<Hit>::new());
    let mut shell = Shell::nearest(8, POSSIBLE, f64::MAX);
    // Of the sites surely closer than the next, the greatest p over the shadow that it is sure to cast.
    let (mut leader, mut leaders_seen, mut seen) = (0.0f64, 0, 0);
    while shell.after < shell.limit {
        if hits.len() > most {
            return Ok(None);
        }
        shell.after = gatherer.gather(&probe, &shell)?;
        memory::extend(&mut hits, &gatherer.hits)?;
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
    Ok(Some(hits))
}
