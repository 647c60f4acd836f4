//! Sites in order of distance, then of id: all of them, or the Pareto set (the paper's Section 5.2).

use super::absence::{Absence, POSSIBLE, Sweep};
use super::outward::Outward;
use super::ranking::Near;
use super::top_k::Row;
use crate::index::error::Result;
use crate::index::support::memory;

/// Fills `rows` with the `k` nearest sites that have at least `least_p`.
#[inline]
pub(crate) fn nearest<O: Outward>(
    sites: &mut O,
    k: usize,
    least_p: f64,
    rows: &mut Vec<Row<O::Site>>,
) -> Result<()> {
    list::<O, false>(sites, k, least_p, rows)
}

/// Fills `rows` with the first `k` sites of the Pareto set: the nearest, then the nearest with a greater
/// p, and so on.
pub(crate) fn pareto<O: Outward>(
    sites: &mut O,
    k: usize,
    rows: &mut Vec<Row<O::Site>>,
) -> Result<()> {
    list::<O, true>(sites, k, POSSIBLE, rows)
}

#[inline(always)]
fn list<O: Outward, const RISING: bool>(
    sites: &mut O,
    k: usize,
    mut least_p: f64,
    rows: &mut Vec<Row<O::Site>>,
) -> Result<()> {
    rows.clear();
    // `next_p` is what a site beyond the current distance needs.
    let (mut ring, mut next_p, mut tied, greatest_p) = (-1.0, least_p, false, sites.greatest_p());
    loop {
        let is_done = rows.len() >= k || next_p > greatest_p;
        let wanted = if RISING { 1 } else { k.saturating_sub(rows.len()) };
        let near = match sites.may_tie() {
            true => sites.next_from(least_p, wanted)?,
            false if is_done => None,
            false => sites.next_from(next_p, wanted)?,
        };
        let Some(Near { distance, site, p }) = near else { break };
        match distance == ring {
            true => tied = true,
            false if is_done => break,
            false => (ring, least_p) = (distance, next_p),
        }
        if RISING {
            if p < least_p {
                continue;
            }
            next_p = next_p.max(p.next_up());
        }
        memory::push(rows, Row { distance, site, likeliness: f64::NAN })?;
    }
    if tied {
        for ring in rows.chunk_by_mut(|a, b| a.distance == b.distance) {
            if ring.len() > k {
                ring.select_nth_unstable_by_key(k, |row| sites.id(row.site));
            }
            let listed = ring.len().min(k);
            ring[..listed].sort_unstable_by_key(|row| sites.id(row.site));
        }
    }
    rows.truncate(k);
    Ok(())
}

/// Gives their likelinesses to any rows in order of distance, by a walk up to the last. It returns how
/// many of them lie before the place where no site can reach `least_likeliness`.
pub(crate) fn score_by_walk<O: Outward>(
    sites: &mut O,
    rows: &mut [Row<O::Site>],
    p: impl Fn(O::Site) -> f64,
    least_likeliness: f64,
) -> Result<usize> {
    let (mut absence, mut next) = (Absence::CERTAIN, sites.next()?);
    for (place, row) in rows.iter_mut().enumerate() {
        while let Some(near) = next.filter(|near| near.distance < row.distance) {
            (absence, next) = (absence * Absence::of(near.p), sites.next()?);
        }
        row.likeliness = p(row.site) * absence.value();
        if absence.value() * sites.greatest_p() < super::tie::floor(least_likeliness) {
            return Ok(place);
        }
    }
    Ok(rows.len())
}

/// The likeliness of the site that `is_wanted`, which is 0 if it never comes.
pub(crate) fn likeliness_by_walk<O: Outward>(
    sites: &mut O,
    is_wanted: impl Fn(O::Site) -> bool,
) -> Result<f64> {
    let mut sweep = Sweep::after(Absence::CERTAIN);
    while let Some(Near { distance, site, p }) = sites.next()? {
        let has_chance = sweep.is_at(distance) || sweep.absence.value() > 0.0;
        let likeliness = sweep.meet(distance, p);
        if is_wanted(site) || !has_chance {
            return Ok(likeliness);
        }
    }
    Ok(0.0)
}

/// Gives their likelinesses to rows that leave out no closer site. Other rows need
/// [`score_by_walk`], or their shadows.
#[inline(always)]
pub(crate) fn score<Site: Copy>(rows: &mut [Row<Site>], p: impl Fn(Site) -> f64) {
    let mut sweep = Sweep::after(Absence::CERTAIN);
    for row in rows {
        row.likeliness = sweep.meet(row.distance, p(row.site));
    }
}
