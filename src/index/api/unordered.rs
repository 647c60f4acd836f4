//! The same answers from sites that come with their distances, in any order.

use crate::index::error::{Result, check_not_negative};
use crate::index::odds::{self, Absence, Near, Outward};
use crate::index::sites::{Id, OwnedId, check_probability};
use crate::index::support::memory;

#[derive(Default)]
pub(crate) struct Unordered {
    sites: Vec<Near<usize>>,
    ids: Vec<OwnedId>,
}

struct InOrder<'a>(std::slice::Iter<'a, Near<usize>>, &'a [OwnedId]);

impl Outward for InOrder<'_> {
    type Site = usize;

    fn next(&mut self) -> Result<Option<Near<usize>>> {
        Ok(self.0.next().copied())
    }

    fn id(&self, site: usize) -> Id<'_> {
        self.1[site].get()
    }
}

impl Unordered {
    /// Adds a site, unless it is infinitely far. Only [`likeliest`](Self::likeliest) needs ids.
    pub fn push(&mut self, id: Option<Id>, p: f64, distance: f64) -> Result<()> {
        check_not_negative("distance", distance)?;
        let near =
            Near { distance: distance + 0.0, site: self.ids.len(), p: check_probability(p)? };
        if distance < f64::INFINITY {
            id.into_iter().try_for_each(|id| memory::push(&mut self.ids, id.into()))?;
            memory::push(&mut self.sites, near)?;
        }
        Ok(())
    }

    pub fn likeliest(&mut self) -> Result<Option<OwnedId>> {
        let mut rows = vec![];
        odds::rank(&mut self.in_order(), 1, 0.0, [&mut rows, &mut vec![]])?;
        Ok(rows.first().map(|row| self.ids[row.site].clone()))
    }

    pub fn expected_distance(&mut self, cap: f64) -> Result<f64> {
        check_not_negative("cap", cap)?;
        odds::expected_distance(&mut self.in_order(), cap)
    }

    fn in_order(&mut self) -> InOrder<'_> {
        self.sites.sort_unstable_by_key(|near| [near.distance, near.p].map(f64::to_bits));
        InOrder(self.sites.iter(), &self.ids)
    }
}

/// The coverage of a queue of sites. A site leaves without a division, which a p of 1 would not survive.
pub(crate) struct SlidingCoverage {
    /// The p of the newer sites, and their product.
    newer: Vec<f64>,
    absence: Absence,
    /// For each older site, the oldest last, the product over it and the older ones that came after it.
    older: Vec<Absence>,
}

impl Default for SlidingCoverage {
    fn default() -> Self {
        Self { newer: vec![], absence: Absence::CERTAIN, older: vec![] }
    }
}

impl SlidingCoverage {
    pub fn push(&mut self, p: f64) -> Result<()> {
        let p = check_probability(p)?;
        self.absence = self.absence * Absence::of(p);
        memory::push(&mut self.newer, p)
    }

    pub fn remove_oldest(&mut self) -> Result<()> {
        if self.older.is_empty() {
            let products = self.newer.drain(..).rev().scan(Absence::CERTAIN, |product, p| {
                *product = *product * Absence::of(p);
                Some(*product)
            });
            (self.older, self.absence) = (memory::collect(products)?, Absence::CERTAIN);
        }
        self.older.pop();
        Ok(())
    }

    pub fn value(&self) -> f64 {
        self.older.last().map_or(self.absence, |&older| older * self.absence).coverage()
    }
}
