//! Queries whose answer is a number.

use std::ops::ControlFlow;

use super::{Borrowed, POSSIBLE};
use crate::index::absence::{Absence, Sweep};
use crate::index::error::{Error, Result, check_chance, check_not_negative};
use crate::index::id::Id;
use crate::index::parallel::Interrupt;
use crate::index::space::Point;
use crate::index::tree::{Hit, NONE, Shell};
use crate::index::{Index, tie};

/// A share of a sum that no double can tell.
const NEGLIGIBLE: f64 = 1e-18;

impl Index {
    /// The likeliness of the site `id` at `point`, or `None` if there is no such site.
    pub fn likeliness(&self, id: Id, point: &[f64]) -> Result<Option<f64>> {
        let point = self.space.embed(point)?;
        Ok(self.slot(id).map(|slot| {
            let squared = self.tree.squared_distance(slot, &point);
            self.tree.probability(slot) * self.probe(&point, NONE).absence_before(squared).value()
        }))
    }

    /// The chance that some site within `radius` of `point`, inclusive, is present.
    pub fn coverage(&self, radius: f64, point: &[f64]) -> Result<f64> {
        check_not_negative("radius", radius)?;
        let (point, limit) = (self.space.embed(point)?, self.space.squared_limit(radius));
        Ok(self.probe(&point, NONE).absence_within(limit).coverage())
    }

    /// The chance that `m` or more sites within `radius` of `point` are present.
    ///
    /// For m > 1 it visits the sites in the ball until the answer is settled, with up to `m` steps
    /// for each.
    pub fn at_least(&self, m: usize, radius: f64, point: &[f64]) -> Result<f64> {
        self.at_least_until(m, radius, point, &|| false)
    }

    /// The same, giving up soon after `interrupted` returns true: a large `m` can take seconds.
    pub(crate) fn at_least_until(
        &self,
        m: usize,
        radius: f64,
        point: &[f64],
        interrupted: Interrupt,
    ) -> Result<f64> {
        let coverage = self.coverage(radius, point)?;
        match m {
            0 => return Ok(1.0),
            1 => return Ok(coverage),
            _ if m > self.tree.census().possible => return Ok(0.0),
            _ => {}
        }
        let mut tally = Tally::new(m);
        let limit = self.space.squared_limit(radius);
        let mut sites = 0usize;
        let outcome = self.outward(&self.space.embed(point)?, POSSIBLE, limit, |_, p| {
            sites += 1;
            match sites.is_multiple_of(1024) && interrupted() {
                true => ControlFlow::Break(Err(Error::Interrupted)),
                false => tally.add(p).map_break(Ok),
            }
        });
        outcome.transpose().map(|_| tally.chance())
    }

    /// The least radius around `point` whose coverage reaches `chance`, to within the tie window, or
    /// `None` if none does. A chance of 1 needs a site with p = 1.
    pub fn reach(&self, chance: f64, point: &[f64]) -> Result<Option<f64>> {
        check_chance("chance", chance)?;
        let point = self.space.embed(point)?;
        if chance == 0.0 {
            return Ok(Some(0.0));
        }
        let (least_p, wanted) =
            if chance == 1.0 { (1.0, 1.0) } else { (POSSIBLE, tie::floor(chance)) };
        if self.tree.absence().coverage() < wanted {
            return Ok(None);
        }
        let mut absence = Absence::CERTAIN;
        Ok(self.outward(&point, least_p, f64::MAX, |hit, p| {
            absence = absence * Absence::of(p);
            match absence.coverage() >= wanted {
                true => ControlFlow::Break(self.distance(hit, &point)),
                false => ControlFlow::Continue(()),
            }
        }))
    }

    /// The mean of the lesser of `cap` and the distance from `point` to the nearest present site.
    pub fn expected_distance(&self, cap: f64, point: &[f64]) -> Result<f64> {
        check_not_negative("cap", cap)?;
        let point = self.space.embed(point)?;
        let (mut sweep, mut sum) = (Sweep::after(Absence::CERTAIN), 0.0);
        let beyond = |absence: f64| if absence > 0.0 { absence * cap } else { 0.0 };
        self.outward(&point, POSSIBLE, self.space.squared_limit(cap), |hit, p| {
            // Sites at one distance take their turns: their shares of the sum must not overlap.
            sum += sweep.absence.value() * p * self.distance(hit, &point).min(cap);
            sweep.meet(hit.squared, p);
            match beyond(sweep.absence.value()) <= sum * NEGLIGIBLE {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        let certain = cap == f64::INFINITY && self.tree.greatest_p() == 1.0;
        Ok(match cap == f64::INFINITY {
            // Even a chance too small for a double makes the mean infinite.
            true if !certain => cap,
            _ => sum + beyond(sweep.absence.value()),
        })
    }

    /// Shows `visit` each site with at least `least_p` and its p, nearest first, until it breaks.
    fn outward<T>(
        &self,
        point: &Point,
        least_p: f64,
        limit: f64,
        mut visit: impl FnMut(Hit, f64) -> ControlFlow<T>,
    ) -> Option<T> {
        let mut buffers = Borrowed::new();
        let gatherer = &mut buffers.cursor().gatherer;
        let mut shell = Shell::nearest(12, least_p, limit);
        while shell.after < limit {
            shell.after = gatherer.gather(&self.probe(point, NONE), &shell);
            // A fixed order within a ring keeps sums independent of the tree's shape.
            for ring in gatherer.hits.chunk_by_mut(|a, b| a.squared == b.squared) {
                ring.sort_unstable_by_key(|hit| self.tree.probability(hit.slot).to_bits());
                for &hit in &*ring {
                    if let ControlFlow::Break(result) = visit(hit, self.tree.probability(hit.slot))
                    {
                        return Some(result);
                    }
                }
            }
            shell.wanted *= 3;
        }
        None
    }
}

/// The distribution of how many sites are present, up to a goal. It only adds positive terms, so
/// small chances keep their digits.
struct Tally {
    goal: usize,
    /// The chances of `fewest`, `fewest` + 1, ... present sites. Other counts have none to speak of.
    chances: Vec<f64>,
    fewest: usize,
    reached: f64,
}

impl Tally {
    /// Chances are scaled by this, so that those worth keeping are never subnormal and slow.
    const SCALE: f64 = f64::from_bits((1023 + 200) << 52);
    const LEAST: f64 = Self::SCALE * 1e-300 * 1e-25;

    fn new(goal: usize) -> Self {
        Self { goal, chances: vec![Self::SCALE], fewest: 0, reached: 0.0 }
    }

    fn add(&mut self, p: f64) -> ControlFlow<()> {
        let mut carried = 0.0;
        for chance in &mut self.chances {
            (*chance, carried) = (*chance * (1.0 - p) + carried, *chance * p);
        }
        if self.fewest + self.chances.len() == self.goal {
            self.reached += carried;
        } else if carried >= Self::LEAST {
            self.chances.push(carried);
        }
        let least = Self::LEAST.max(self.reached * NEGLIGIBLE * 1e-9);
        let spent = self.chances.iter().take_while(|&&chance| chance < least).count();
        self.chances.drain(..spent);
        self.fewest += spent;
        if self.chances.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn chance(&self) -> f64 {
        (self.reached / Self::SCALE).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use crate::index::{Error, Index, Sites, Space};

    #[test]
    fn a_long_tally_can_be_interrupted() {
        let mut sites = Sites::new(Space::Euclidean(1)).unwrap();
        (0..4001).for_each(|id| sites.push(id, &[id as f64], 0.5).unwrap());
        let index = Index::without_cells(sites).unwrap();
        let majority = |stop: bool| index.at_least_until(2001, 1e9, &[0.0], &|| stop);
        assert_eq!(majority(true), Err(Error::Interrupted));
        assert!((majority(false).unwrap() - 0.5).abs() < 1e-12);
    }
}
