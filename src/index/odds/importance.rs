//! How much each site matters to one point: Birnbaum's importance, the difference between its being
//! certain and its being gone. Products run from both ends, so nothing is divided by 1 - p.

use std::str::FromStr;

use super::absence::Absence;
use super::numbers::NEGLIGIBLE;
use super::outward::Outward;
use super::ranking::Near;
use crate::index::error::{Error, Result};
use crate::index::support::memory;

/// What a plan is judged by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Objective {
    /// The sum of weight times coverage, to be raised: Daskin's expected covering.
    #[default]
    Coverage,
    /// The sum of weight times expected distance, capped at the radius, to be lowered: the p-median with
    /// failures.
    Distance,
}

/// Reads `coverage` or `distance`, in any case.
impl FromStr for Objective {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match &*name.to_ascii_lowercase() {
            "coverage" => Ok(Self::Coverage),
            "distance" => Ok(Self::Distance),
            _ => Err(Error::Name { expected: "coverage or distance".into(), found: name.into() }),
        }
    }
}

/// A site, and the chance that none before it is present.
pub(crate) type Shadowed<Site> = (Near<Site>, Absence);

/// Gives `take` each site that matters, with its demand and its importance, and returns the point's
/// value. The stream ends at `radius`. `met` is only a buffer.
pub(crate) fn importance<O: Outward>(
    sites: &mut O,
    (objective, radius): (Objective, f64),
    met: &mut Vec<Shadowed<O::Site>>,
    mut take: impl FnMut(Near<O::Site>, f64, f64),
) -> Result<f64> {
    met.clear();
    // `others` leaves out the likeliest site, since that may be the one that is taken away.
    let (mut absence, mut others, mut greatest_p) = (Absence::CERTAIN, 1.0, 0f64);
    while let Some(near) = sites.next_from(0.0, 32 + 2 * met.len())? {
        if others < NEGLIGIBLE && met.last().is_some_and(|last| last.0.distance < near.distance) {
            break;
        }
        memory::push(met, (near, absence))?;
        absence = absence * Absence::of(near.p);
        (others, greatest_p) = (others * (1.0 - near.p.min(greatest_p)), greatest_p.max(near.p));
    }
    // For coverage, every site is as good as here and none is as bad as 1.
    let (mut reached, mut beyond) =
        (if objective == Objective::Coverage { 1.0 } else { radius }, 0.0);
    for ring in met.chunk_by(|a, b| a.0.distance == b.0.distance).rev() {
        let distance = match objective {
            Objective::Coverage => 0.0,
            Objective::Distance => sites.reported(ring[0].0.distance).min(reached),
        };
        (beyond, reached) = (beyond + (reached - distance), distance);
        let p = || ring.iter().map(|(near, _)| near.p);
        let share = match ring {
            [_] => 1.0,
            _ => {
                let absence = p().fold(Absence::CERTAIN, |product, p| product * Absence::of(p));
                absence.coverage() / p().sum::<f64>().max(f64::MIN_POSITIVE)
            }
        };
        for &(near, before) in ring.iter().rev() {
            take(near, ring[0].1.value() * share * near.p, before.value() * beyond);
            beyond *= 1.0 - near.p;
        }
    }
    Ok(if objective == Objective::Coverage { absence.coverage() } else { reached + beyond })
}

/// A point's expected distance as a function of the cap: what it would pay with one more, certain site
/// at that distance.
#[derive(Default)]
pub(crate) struct CappedDistance {
    /// From each site on: the distance, the value there, and the slope.
    pieces: Vec<[f64; 3]>,
}

/// The piece before the first site.
const ALONE: [f64; 3] = [0.0, 0.0, 1.0];

impl CappedDistance {
    /// Becomes that of `sites`. It returns the distance past which no new site could matter.
    pub fn read(&mut self, sites: &mut impl Outward) -> Result<f64> {
        self.pieces.clear();
        let (mut last, mut absence) = (ALONE, Absence::CERTAIN);
        while let Some(near) = sites.next()? {
            let distance = sites.reported(near.distance);
            absence = absence * Absence::of(near.p);
            last = [distance, last[1] + last[2] * (distance - last[0]), absence.value()];
            memory::push(&mut self.pieces, last)?;
            if absence.value() < NEGLIGIBLE * NEGLIGIBLE {
                return Ok(distance);
            }
        }
        Ok(f64::INFINITY)
    }

    pub fn at(&self, cap: f64) -> f64 {
        let piece = self.pieces.partition_point(|piece| piece[0] <= cap);
        let [from, value, slope] = self.pieces[..piece].last().copied().unwrap_or(ALONE);
        value + slope * (cap - from)
    }
}
