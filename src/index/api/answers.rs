//! The queries of an index.

use super::batch::{self, Batch};
use super::cursor::{Neighbours, SpareCursor, within};
use super::index::Index;
use super::intervals::Intervals;
use super::query::{Neighbour, Query};
use crate::index::cells::UNSHADOWED;
#[cfg(feature = "diagram")]
use crate::index::diagram::{self, Region};
use crate::index::error::{Result, check_not_negative};
#[cfg(feature = "diagram")]
use crate::index::network::{Stretches, stretches};
use crate::index::odds::{self, Row};
use crate::index::sites::Id;
use crate::index::support::Interrupt;
use crate::index::tree::NONE;

impl Index {
    /// The id of the most likely nearest neighbour of `point`, or `None` if no site has p > 0.
    #[inline(always)]
    pub fn lnn(&self, point: &[f64]) -> Result<Option<Id<'_>>> {
        // Cells leave points out of range to the search.
        let number = match self.cells.owner(&self.tree, point) {
            NONE => self.searched_lnn(point)?,
            owner => Some(owner & !UNSHADOWED),
        };
        Ok(number.map(|number| self.tree.ids.id(number)))
    }

    #[inline(never)]
    fn searched_lnn(&self, point: &[f64]) -> Result<Option<u32>> {
        SpareCursor::new().cursor().searched_lnn(self, point)
    }

    /// The LNN of `point` with its likeliness and distance: the first row of [`search`](Self::search).
    #[inline]
    pub fn likeliest(&self, point: &[f64]) -> Result<Option<Neighbour<'_>>> {
        let (tree, embedded) = (&*self.tree, self.tree.space.embed(point)?);
        let Some(Row { distance, site, likeliness }) = self.cells.top_row(tree, &embedded) else {
            return self.searched_likeliest(point);
        };
        let probability = tree.probability(site.slot);
        let likeliness = match likeliness.is_nan() {
            true => probability * tree.probe(&embedded, NONE).shadow(distance).value(),
            false => likeliness,
        };
        let (id, distance) = (tree.ids.id(site.number), tree.space.distance(distance));
        Ok(Some(Neighbour { id, likeliness, distance, probability }))
    }

    #[inline(never)]
    fn searched_likeliest(&self, point: &[f64]) -> Result<Option<Neighbour<'_>>> {
        let mut buffers = SpareCursor::new();
        Ok(buffers.cursor().searched_lnn(self, point)?.map(|_| buffers.cursor().neighbour(self)))
    }

    /// Lists sites around `point`, lazily. Without memory for the rows the iterator panics, where
    /// [`Cursor::try_advance`](crate::Cursor::try_advance) gives an error.
    #[inline]
    pub fn search(&self, point: &[f64], query: &Query) -> Result<Neighbours<'_>> {
        let mut buffers = SpareCursor::new();
        buffers.cursor().start(self, point, query)?;
        Ok(Neighbours { index: self, buffers })
    }

    /// The likeliness of the site `id` at `point`, or `None` if there is no such site.
    pub fn likeliness(&self, id: Id, point: &[f64]) -> Result<Option<f64>> {
        let (tree, position, point) = (&*self.tree, point, self.tree.space.embed(point)?);
        let Some(slot) = tree.slot_of(id) else { return Ok(None) };
        if let Some(travel) = &self.travel {
            let mut buffers = SpareCursor::new();
            let mut sites = buffers.cursor().routes(travel, tree, position, f64::INFINITY)?;
            return odds::likeliness_by_walk(&mut sites, |site| site.slot == slot).map(Some);
        }
        let probe = tree.probe(&point, NONE);
        Ok(Some(tree.probability(slot) * probe.shadow(probe.squared_to(slot)).value()))
    }

    /// The chance that some site within `radius` of `point`, inclusive, is present.
    pub fn coverage(&self, radius: f64, point: &[f64]) -> Result<f64> {
        check_not_negative("radius", radius)?;
        if self.travel.is_some() {
            return within!(SpareCursor::new().cursor(), self, point, radius, |sites| {
                odds::coverage(sites)
            });
        }
        // A ball's product needs no buffers, and borrowing them would show.
        let (point, limit) = (self.space().embed(point)?, self.space().squared_limit(radius));
        Ok(self.tree.probe(&point, NONE).absence_within(limit).coverage())
    }

    /// The chance that `m` or more sites within `radius` of `point` are present.
    ///
    /// For m > 1 it visits the sites in the ball until the answer is settled, with up to `m` steps
    /// for each.
    pub fn at_least(&self, m: usize, radius: f64, point: &[f64]) -> Result<f64> {
        self.at_least_until(m, radius, point, &|| false)
    }

    /// The same, giving up soon after `interrupted` returns true: a large `m` can take seconds.
    pub fn at_least_until(
        &self,
        m: usize,
        radius: f64,
        point: &[f64],
        interrupted: Interrupt,
    ) -> Result<f64> {
        check_not_negative("radius", radius)?;
        let is_hopeless = m > self.tree.counts.possible;
        within!(SpareCursor::new().cursor(), self, point, radius, |sites| if is_hopeless {
            Ok(0.0)
        } else {
            odds::at_least(sites, m, interrupted)
        })
    }

    /// The least radius around `point` whose coverage reaches `chance`, to within the tie window, or
    /// `None` if none does. A chance of 1 needs a site with p = 1.
    pub fn reach(&self, chance: f64, point: &[f64]) -> Result<Option<f64>> {
        within!(SpareCursor::new().cursor(), self, point, f64::INFINITY, |sites| odds::reach(
            sites, chance
        ))
    }

    /// The mean of the lesser of `cap` and the distance from `point` to the nearest present site.
    pub fn expected_distance(&self, cap: f64, point: &[f64]) -> Result<f64> {
        check_not_negative("cap", cap)?;
        within!(SpareCursor::new().cursor(), self, point, cap, |sites| odds::expected_distance(
            sites, cap
        ))
    }

    /// The LNN of each point. `points` holds their coordinates, one point after another.
    pub fn lnn_batch(&self, points: &[f64]) -> Result<Vec<Option<Id<'_>>>> {
        batch::lnn(self, points, &|| false)
    }

    /// [`search`](Self::search) for each point. `points` holds their coordinates, one point after
    /// another.
    pub fn search_batch(&self, points: &[f64], query: &Query) -> Result<Batch<'_>> {
        batch::search(self, points, query, &|| false)
    }

    /// [`lnn_batch`](Self::lnn_batch), giving up soon after `interrupted` returns true.
    pub fn lnn_batch_until(
        &self,
        points: &[f64],
        interrupted: Interrupt,
    ) -> Result<Vec<Option<Id<'_>>>> {
        batch::lnn(self, points, interrupted)
    }

    /// [`search_batch`](Self::search_batch), giving up soon after `interrupted` returns true.
    pub fn search_batch_until(
        &self,
        points: &[f64],
        query: &Query,
        interrupted: Interrupt,
    ) -> Result<Batch<'_>> {
        batch::search(self, points, query, interrupted)
    }

    /// The `answer` for each point, on every core. It is given the point, and a callback to pass on.
    ///
    /// ```
    /// let index = lnn::Index::bulk_load(lnn::Space::Euclidean(1), [(1, [0.0], 0.5)])?;
    /// let covered = index.map_batch(&[1.0, 9.0], &|| false, |point, _| index.coverage(2.0, point))?;
    /// assert_eq!(covered, [0.5, 0.0]);
    /// # Ok::<(), lnn::Error>(())
    /// ```
    pub fn map_batch<R: Copy + Send>(
        &self,
        points: &[f64],
        interrupted: Interrupt,
        answer: impl Fn(&[f64], Interrupt) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        batch::map(self, points, interrupted, answer)
    }

    /// The most likely Voronoi diagram of sites on a graph.
    #[cfg(feature = "diagram")]
    pub(crate) fn stretches(
        &self,
        bbox: Option<[f64; 4]>,
        interrupted: Interrupt,
    ) -> Result<Vec<Stretches<'_>>> {
        self.travel
            .as_ref()
            .map_or(Ok(vec![]), |travel| stretches(travel, &self.tree, bbox, interrupted))
    }

    /// The lines of the graph within a box, in runs of steps that have one `class` of coverage.
    #[cfg(feature = "cli")]
    pub(crate) fn coverage_along(
        &self,
        radius: f64,
        steps: ([f64; 4], f64),
        class: impl Fn(f64) -> usize,
        take: impl FnMut(usize, Vec<[f64; 2]>),
    ) -> Result<()> {
        let Some(travel) = &self.travel else { return Ok(()) };
        crate::index::network::coverage_along((travel, &self.tree), radius, steps, class, take)
    }

    /// The most likely Voronoi diagram of sites on a line. It is streamed, so it needs no budget.
    pub fn intervals(&self, interrupted: Interrupt) -> Result<Intervals> {
        Intervals::new(self.tree.clone(), interrupted)
    }

    /// The most likely Voronoi diagram inside `bbox`, in the plane or on the sphere: a region for
    /// each site that owns any area, in order of id. It runs on every core.
    ///
    /// `bbox` is `[west, south, east, north]`, by default [`default_bbox`](Self::default_bbox). On
    /// the sphere, a box whose west is greater than its east crosses the antimeridian. The cost
    /// grows with what lies in the box, and past a budget the result is
    /// [`Error::OverBudget`](crate::Error::OverBudget).
    ///
    /// ```
    /// use lnn::{Index, Sites, Space};
    ///
    /// let mut sites = Sites::new(Space::Euclidean(2))?;
    /// sites.push(1, &[1.0, 1.0], 0.5)?;
    /// sites.push(2, &[2.0, 1.0], 0.9)?;
    /// let index = Index::new(sites)?;
    /// let regions = index.regions(Some([0.0, 0.0, 4.0, 2.0]), &|| false)?;
    /// assert_eq!([regions[0].area, regions[1].area], [3.0, 5.0]);
    /// # Ok::<(), lnn::Error>(())
    /// ```
    #[cfg(feature = "diagram")]
    pub fn regions(
        &self,
        bbox: Option<[f64; 4]>,
        interrupted: Interrupt,
    ) -> Result<Vec<Region<'_>>> {
        diagram::regions(&self.tree, bbox, interrupted)
    }

    /// The sites' bounding box with a margin of 5% of its longer side, or `None` without sites. On
    /// the sphere it crosses the antimeridian if that makes it less than half a turn wide.
    #[cfg(feature = "diagram")]
    pub fn default_bbox(&self) -> Result<Option<[f64; 4]>> {
        diagram::default_bbox(&self.tree)
    }
}
