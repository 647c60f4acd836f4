//! What each site is worth to a demand, in one pass over its points.

use super::cursor::{Cursor, within};
use super::demand::{Demand, Goal};
use super::index::Index;
use crate::index::error::Result;
use crate::index::odds::{self, Near};
use crate::index::search::TreeSite;
use crate::index::sites::Id;
use crate::index::support::{Interrupt, memory, threads};

/// The points are summed in at most so many parts. That does not depend on the cores, so nor do the sums.
const PARTS: usize = 32;
const FEWEST_POINTS: usize = 2048;

/// The result of [`Index::impact`].
#[derive(Clone, Debug, PartialEq)]
pub struct Impact<'a> {
    /// The objective with the sites as they are.
    pub total: f64,
    /// Every site, in order of id.
    pub sites: Vec<SiteImpact<'a>>,
}

/// What one site is worth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SiteImpact<'a> {
    /// The site's id.
    pub id: Id<'a>,
    /// The weight for which it is the nearest present site within the radius. Sites at one distance split
    /// theirs in proportion to p, so the demands add up to the weight covered.
    pub demand: f64,
    /// How much worse the objective is without it.
    pub loss: f64,
    /// How much better it would be if the site's p were 1.
    pub repair: f64,
}

impl Index {
    /// Each site's demand, loss and value of repair, on every core. A point leaves out the sites that it
    /// would come to with a chance under 1e-18.
    ///
    /// ```
    /// use lnn::{Demand, Goal, Index, Space};
    ///
    /// let index = Index::bulk_load(Space::Euclidean(1), [("A", [1.0], 0.5), ("B", [2.0], 1.0)])?;
    /// let mut homes = Demand::new();
    /// homes.push(&[0.0], 100.0)?;
    /// let b = index.impact(&homes, Goal::coverage(5.0), &|| false)?.sites[1];
    /// assert_eq!([b.demand, b.loss, b.repair], [50.0, 50.0, 0.0]);
    /// # Ok::<(), lnn::Error>(())
    /// ```
    pub fn impact(
        &self,
        demand: &Demand,
        goal: Goal,
        interrupted: Interrupt,
    ) -> Result<Impact<'_>> {
        goal.check()?;
        let (tree, points, dimensions) =
            (&*self.tree, demand.points(self)?, self.space().dimensions());
        // Each part has sums for every site, which must not cost more than its points.
        let slots = tree.all_slots().len();
        let size = demand.len().div_ceil(PARTS).max(FEWEST_POINTS).max(slots / 4);
        let parts = points.chunks(size * dimensions).zip(demand.weights.chunks(size));
        let threads = threads::threads_for(demand.len(), size);
        let parts = threads::map(threads, parts, interrupted, |(points, weights), interrupted| {
            let (mut cursor, mut met, mut total) = (Cursor::default(), vec![], 0.0);
            let mut sums: Vec<[f64; 2]> = memory::zeroed(slots)?;
            for (point, weight) in points.chunks(dimensions).zip(weights) {
                let add = |near: Near<TreeSite>, demand: f64, importance: f64| {
                    let sums = &mut sums[near.site.slot as usize];
                    *sums = [sums[0] + weight * demand, sums[1] + weight * importance];
                };
                let goal @ (_, radius) = (goal.objective, goal.radius);
                total += weight
                    * within!(cursor, self, point, radius, |sites| {
                        odds::importance(sites, goal, &mut met, add)
                    })?;
                cursor.poll(tree, interrupted)?;
            }
            Ok((total, sums))
        })?;
        let mut sites = memory::collect(tree.occupied().map(|slot| {
            let sum =
                |of: usize| parts.iter().fold(0.0, |sum, part| sum + part.1[slot as usize][of]);
            let (p, importance) = (tree.probability(slot), sum(1));
            let (loss, repair) = (p * importance, (1.0 - p) * importance);
            SiteImpact { id: tree.id(slot), demand: sum(0), loss, repair }
        }))?;
        sites.sort_unstable_by_key(|site| site.id);
        Ok(Impact { total: parts.iter().fold(0.0, |sum, part| sum + part.0), sites })
    }
}
