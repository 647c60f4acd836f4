//! A likeliness that is sure to be reached, where p rises with distance.
//!
//! There every next site beats the last, so leaps creep. Let M be minus the logarithm of the shadow. If it
//! grows as p to the power g, the likeliness peaks at M = 1 / g, which a few secant steps find. With that
//! as the threshold, one leap passes every shell of distance whose own greatest p falls short.

use crate::index::error::Result;
use crate::index::tree::{Gatherer, Probe, Shell};

const STEPS: usize = 8;
/// A step in the logarithm of p that is not worth a search.
const FINE: f64 = 0.1;

/// A likeliness that `k` sites within `limit` have at least, or 0. The search has come as far as sites
/// of `p`, under the shadow `absence`.
#[cold]
pub(super) fn sure_likeliness(
    (probe, gatherer): (&Probe, &mut Gatherer),
    (k, limit): (usize, f64),
    (p, absence): (f64, f64),
) -> Result<f64> {
    let (tree, mut sure) = (probe.tree, 0f64);
    let (mut log_p, mut log_mass, mut power) = (p.ln(), (1.0 - absence).max(p).ln(), 1f64);
    let mut ceiling = tree.greatest_p().ln();
    for _ in 0..STEPS {
        let aim = (log_p - (power.ln() + log_mass) / power).min(ceiling - FINE);
        if (aim - log_p).abs() < FINE {
            break;
        }
        gatherer.gather(probe, &Shell::nearest(k, aim.exp(), limit))?;
        let Some(hits) = gatherer.hits.get(..k) else {
            ceiling = aim.midpoint(log_p);
            continue;
        };
        let least_p = hits.iter().map(|hit| tree.probability(hit.slot)).fold(1.0, f64::min);
        let shadow = probe.shadow(hits[k - 1].squared).value();
        sure = sure.max(least_p * shadow);
        let mass = (-shadow.ln()).clamp(least_p, 700.0).ln();
        power = ((mass - log_mass) / (aim - log_p)).clamp(0.8, 6.0);
        (log_p, log_mass) = (aim, mass);
    }
    Ok(sure)
}
