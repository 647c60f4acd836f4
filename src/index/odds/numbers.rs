//! Queries whose answer is a number.

use std::ops::ControlFlow;

use fearless_simd::dispatch;

use super::absence::Absence;
use super::outward::Outward;
use super::ranking::Near;
use super::tie;
use crate::index::error::{Error, Result, check_chance};
use crate::index::support::{Interrupt, memory, threads};

/// A share of a sum that no double can tell.
pub(super) const NEGLIGIBLE: f64 = 1e-18;

/// The share of an expected distance that its tail has at most. It rarely has a hundredth of that.
const TAIL: f64 = 1e-15;

/// The chance that no site is present.
pub(crate) fn absence(sites: &mut impl Outward) -> Result<Absence> {
    if let Some(absence) = sites.absence() {
        return Ok(absence);
    }
    let mut absence = Absence::CERTAIN;
    while let Some(near) = sites.next()? {
        absence = absence * Absence::of(near.p);
    }
    Ok(absence)
}

/// The chance that some site is present.
#[inline]
pub(crate) fn coverage(sites: &mut impl Outward) -> Result<f64> {
    Ok(absence(sites)?.coverage())
}

/// The chance that `m` or more sites are present.
pub(crate) fn at_least(sites: &mut impl Outward, m: usize, interrupted: Interrupt) -> Result<f64> {
    if m <= 1 {
        return if m == 0 { Ok(1.0) } else { coverage(sites) };
    }
    let (mut tally, mut met) = (Tally::new(m), 0usize);
    sites.expect(48.0 + 4.0 * m as f64);
    while let Some(near) = sites.next()? {
        met += 1;
        if met.is_multiple_of(1024) {
            threads::poll(interrupted)?;
        }
        if tally.add(near.p)?.is_break() {
            break;
        }
    }
    Ok(tally.chance())
}

/// The least radius whose coverage reaches `chance`, to within the tie window.
pub(crate) fn reach(sites: &mut impl Outward, chance: f64) -> Result<Option<f64>> {
    check_chance("chance", chance)?;
    let (wanted, mut absence) = (tie::floor(chance), Absence::CERTAIN);
    match chance {
        0.0 => return Ok(Some(0.0)),
        1.0 => return nearest_certain(sites),
        _ if sites.absence().is_some_and(|all| all.coverage() < wanted) => {
            return Ok(None);
        }
        _ => {}
    }
    sites.expect(-(1.0 - chance).ln());
    dispatch!(sites.level(), _ => {
        while let Some(near) = sites.next_in_any_order()? {
            absence = absence * Absence::of(near.p);
            if absence.coverage() >= wanted {
                return Ok(Some(sites.reported(near.distance)));
            }
        }
        Ok(None)
    })
}

fn nearest_certain(sites: &mut impl Outward) -> Result<Option<f64>> {
    loop {
        match sites.next_from(1.0, 1)? {
            Some(near) if near.p < 1.0 => {}
            near => return Ok(near.map(|near| sites.reported(near.distance))),
        }
    }
}

/// The mean of the lesser of `cap` and the distance to the nearest present site. The stream may end
/// at `cap`.
pub(crate) fn expected_distance(sites: &mut impl Outward, cap: f64) -> Result<f64> {
    let (mut absence, mut sum, mut is_finite) = (Absence::CERTAIN, 0.0, cap < f64::INFINITY);
    if !is_finite && sites.greatest_p() < 1.0 {
        return Ok(cap);
    }
    // If the cap is beyond every site, it counts only when none at all is present.
    let farthest = sites.farthest().min(cap);
    let none = if farthest < cap { sites.absence() } else { None };
    sites.expect(38.0);
    dispatch!(sites.level(), _ => {
        while let Some(Near { distance, p, .. }) = sites.next()? {
            // Sites at one distance take their turns: their shares of the sum must not overlap.
            sum += absence.value() * p * sites.reported(distance).min(cap);
            (absence, is_finite) = (absence * Absence::of(p), is_finite || p == 1.0);
            if absence.value() * farthest <= sum * TAIL || absence.value() == 0.0 {
                break;
            }
        }
        Ok::<_, Error>(())
    })?;
    // Even a chance too small for a double makes the mean infinite.
    let is_finite = is_finite || nearest_certain(sites)?.is_some();
    let none = none.unwrap_or(absence).value();
    Ok(if !is_finite {
        cap
    } else if none > 0.0 {
        sum + none * cap
    } else {
        sum
    })
}

/// The distribution of how many sites are present, up to a goal. It only adds positive terms, so
/// small chances keep their digits.
struct Tally {
    goal: usize,
    /// The chances of `fewest`, `fewest` + 1, ... present sites. Other counts have none to speak of.
    chances: Vec<f64>,
    fewest: usize,
    reached: f64,
    /// The share of that which each count may lose.
    negligible: f64,
}

impl Tally {
    /// Chances are scaled by this, so that those worth keeping are never subnormal and slow.
    const SCALE: f64 = f64::from_bits((1023 + 200) << 52);
    const LEAST: f64 = Self::SCALE * 1e-300 * 1e-25;

    fn new(goal: usize) -> Self {
        let mut chances = Vec::with_capacity(goal.min(16));
        chances.push(Self::SCALE);
        Self { goal, chances, fewest: 0, reached: 0.0, negligible: NEGLIGIBLE / goal as f64 }
    }

    #[inline(always)]
    fn add(&mut self, p: f64) -> Result<ControlFlow<()>> {
        let mut carried = 0.0;
        for chance in &mut self.chances {
            (*chance, carried) = (*chance * (1.0 - p) + carried, *chance * p);
        }
        if self.fewest + self.chances.len() == self.goal {
            self.reached += carried;
        } else if carried >= Self::LEAST {
            memory::push(&mut self.chances, carried)?;
        }
        let least = Self::LEAST.max(self.reached * self.negligible);
        if self.chances[0] >= least {
            return Ok(ControlFlow::Continue(()));
        }
        let spent = self.chances.iter().take_while(|&&chance| chance < least).count();
        self.chances.drain(..spent);
        self.fewest += spent;
        Ok(if self.chances.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn chance(&self) -> f64 {
        (self.reached / Self::SCALE).min(1.0)
    }
}
