//! Reading the rows of a query.
//!
//! Rows are found a page at a time, each page by a new search for four times as many, so stopping
//! early is cheap and going on costs a constant factor. Searches repeat to the last bit, so the
//! pages agree.

use std::cell::RefCell;

use fearless_simd::dispatch;

use super::index::Index;
use super::precomputed::Cells;
use super::query::{CheckedQuery, FIRST_PAGE, Neighbour, Order, Query};
use crate::index::error::Result;
use crate::index::network::{RouteBuffers, Routes, Travel};
use crate::index::odds::{self, POSSIBLE, Row, tie};
use crate::index::search::{Around, TreeSite};
use crate::index::sites::{Id, Point};
use crate::index::support::{Interrupt, threads};
use crate::index::tree::{Gatherer, NONE, Tree};

/// Evaluates `$answer` with `$sites` as the stream of the sites within `$radius` of `$point`, in the
/// buffers of `$cursor`. A closure could not take both kinds of stream.
macro_rules! within {
    ($cursor:expr, $index:expr, $point:expr, $radius:expr, |$sites:ident| $answer:expr) => {
        match &$index.travel {
            Some(travel) => match &mut $cursor.routes(travel, &$index.tree, $point, $radius)? {
                $sites => $answer,
            },
            None => match &mut $cursor.around(&$index.tree, $point, $radius)? {
                $sites => $answer,
            },
        }
    };
}
pub(super) use within;

/// The rows of one query after another, in buffers that are allocated once.
///
/// It borrows nothing, so each call takes the index that [`start`](Self::start) was given.
/// [`Index::search`] is the same as an iterator.
///
/// ```
/// # let mut sites = lnn::Sites::new(lnn::Space::Euclidean(1))?;
/// # sites.push(7, &[1.0], 0.4)?;
/// # let index = lnn::Index::new(sites)?;
/// let mut cursor = lnn::Cursor::default();
/// cursor.start(&index, &[0.0], &lnn::Query::nearest(3))?;
/// while cursor.advance(&index) {
///     println!("{} at {}", cursor.id(&index), cursor.distance(&index));
/// }
/// # Ok::<(), lnn::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Cursor {
    point: Point,
    query: CheckedQuery,
    /// The first rows of the answer.
    rows: Vec<Row<TreeSite>>,
    /// How many rows were asked for; 0 before the first page.
    page: usize,
    /// How many rows have been passed, the current one included.
    passed: usize,
    /// A distance from which every shadow is known to be 0.
    zero_from: f64,
    gatherer: Gatherer,
    scratch: RouteBuffers,
    spare: Vec<Row<TreeSite>>,
}

impl Cursor {
    /// Begins a query. The cursor then stands before the first row.
    #[inline]
    pub fn start(&mut self, index: &Index, point: &[f64], query: &Query) -> Result<()> {
        self.query.k = 0;
        self.start_checked(
            index,
            point,
            CheckedQuery::new(&index.tree, index.travel.as_ref(), query)?,
        )
    }

    #[inline]
    pub(super) fn start_checked(
        &mut self,
        index: &Index,
        point: &[f64],
        query: CheckedQuery,
    ) -> Result<()> {
        index.tree.space.embed_into(point, &mut self.point)?;
        (self.query, self.page, self.passed, self.zero_from) = (query, 0, 0, f64::INFINITY);
        self.rows.clear();
        Ok(())
    }

    /// Moves to the next row, and tells whether there is one.
    ///
    /// # Panics
    ///
    /// Without memory, where [`try_advance`](Self::try_advance) gives an error.
    #[inline]
    pub fn advance(&mut self, index: &Index) -> bool {
        self.try_advance(index).expect("there is memory for the rows")
    }

    /// [`advance`](Self::advance), with an error if there is no memory for the rows.
    #[inline]
    pub fn try_advance(&mut self, index: &Index) -> Result<bool> {
        if self.passed >= self.query.k {
            return Ok(false);
        }
        if self.passed == self.page {
            self.turn_page(index).inspect_err(|_| self.query.k = 0)?;
        }
        let found = self.passed < self.rows.len();
        self.passed += usize::from(found);
        Ok(found)
    }

    fn turn_page(&mut self, index: &Index) -> Result<()> {
        let CheckedQuery { k, limit, excluded, least_p, least_likeliness, order, .. } = self.query;
        let bounded = k <= FIRST_PAGE || limit < f64::MAX || least_likeliness > 0.0;
        self.page = k.min(match self.page {
            0 if bounded => FIRST_PAGE,
            0 => 1,
            page => page.saturating_mul(4).max(16),
        });
        if let Some(travel) = &index.travel {
            return self.travel_page(travel, &index.tree);
        }
        if order == Order::Likeliest {
            let plain = limit == f64::MAX && excluded == NONE && least_likeliness == 0.0;
            if self.page == 1
                && plain
                && let Some(row) = index.cells.top_row(&index.tree, &self.point)
            {
                self.rows.push(row);
                return Ok(());
            }
            return self.rank(index);
        }
        let probe = index.tree.probe(&self.point, excluded);
        let mut sites = Around::new(probe, limit, &mut self.gatherer);
        sites.thoroughness = self.query.thoroughness;
        match order {
            Order::Pareto => odds::pareto(&mut sites, self.page, &mut self.rows)?,
            _ => odds::nearest(&mut sites, self.page, least_p, &mut self.rows)?,
        }
        // The rows end where the shadow keeps every later site below the least likeliness wanted.
        if least_likeliness > 0.0 {
            let best = |row: &Row<_>| probe.shadow(row.distance).value() * index.tree.greatest_p();
            let reachable =
                self.rows.partition_point(|row| best(row) >= tie::floor(least_likeliness));
            self.rows.truncate(reachable.max(self.passed));
        }
        Ok(())
    }

    /// A page on a network, where nothing but a walk gives a shadow.
    #[inline(never)]
    fn travel_page(&mut self, travel: &Travel, tree: &Tree) -> Result<()> {
        let CheckedQuery { limit, excluded, least_p, least_likeliness, order, .. } = self.query;
        let (anchor, rows) = (travel.anchor(tree, &self.point), &mut self.rows);
        let mut sites = travel.routes(tree, anchor, limit, excluded, &mut self.scratch)?;
        match order {
            Order::Likeliest => {
                return odds::rank(
                    &mut sites,
                    self.page,
                    least_likeliness,
                    [rows, &mut self.spare],
                );
            }
            Order::Pareto => odds::pareto(&mut sites, self.page, rows)?,
            Order::Nearest => odds::nearest(&mut sites, self.page, least_p, rows)?,
        }
        // Rows that leave out no closer site need no second search.
        if order == Order::Nearest && least_p <= POSSIBLE && least_likeliness == 0.0 {
            dispatch!(tree.level, _ => odds::score(rows, |site| tree.probability(site.slot)));
            return Ok(());
        }
        let closer = rows.last().map_or(-1.0, |last| last.distance.next_down());
        let mut sites = travel.routes(tree, anchor, closer, excluded, &mut self.scratch)?;
        let reachable = odds::score_by_walk(
            &mut sites,
            rows,
            |site| tree.probability(site.slot),
            least_likeliness,
        )?;
        rows.truncate(reachable.max(self.passed));
        Ok(())
    }

    /// The sites within a cost of `radius` of `point`.
    pub(super) fn routes<'a>(
        &'a mut self,
        travel: &'a Travel,
        tree: &'a Tree,
        point: &[f64],
        radius: f64,
    ) -> Result<Routes<'a>> {
        let anchor = travel.anchor(tree, &tree.space.embed(point)?);
        travel.routes(tree, anchor, travel.limit(radius), NONE, &mut self.scratch)
    }

    /// Ranks a page by the search, which every shortcut must agree with.
    #[inline]
    fn rank(&mut self, index: &Index) -> Result<()> {
        let CheckedQuery { limit, excluded, least_likeliness, .. } = self.query;
        let mut sites =
            Around::new(index.tree.probe(&self.point, excluded), limit, &mut self.gatherer);
        if let Cells::Line(line) = &index.cells {
            sites.line = Some(&line.sorted);
        }
        if self.page == 1
            && let Some(row) = sites.decisive_nearest()
            && row.likeliness >= least_likeliness
        {
            self.rows.push(row);
            return Ok(());
        }
        odds::rank(&mut sites, self.page, least_likeliness, [&mut self.rows, &mut self.spare])
    }

    /// The number of the LNN of `point`, without the cells. The cursor then stands on its row.
    #[inline(never)]
    pub(super) fn searched_lnn(&mut self, index: &Index, point: &[f64]) -> Result<Option<u32>> {
        self.start(index, point, &Query::top(1))?;
        (self.page, self.passed) = (1, 1);
        match &index.travel {
            Some(travel) => self.travel_page(travel, &index.tree)?,
            None => self.rank(index)?,
        }
        Ok(self.rows.first().map(|row| row.site.number))
    }

    /// Asks whether to stop, if the queries since it last did have taken about a millisecond.
    #[inline]
    pub(super) fn poll(&mut self, tree: &Tree, interrupted: Interrupt) -> Result<()> {
        // Besides the sites that it gathers, a query examines more with each dimension.
        self.gatherer.examined += (64 << tree.axes) + 8 * std::mem::take(&mut self.scratch.settled);
        if self.gatherer.examined < 1 << 18 {
            return Ok(());
        }
        self.gatherer.examined = 0;
        threads::poll(interrupted)
    }

    /// The sites within `radius` of `point`.
    #[inline]
    pub(super) fn around<'a>(
        &'a mut self,
        tree: &'a Tree,
        point: &[f64],
        radius: f64,
    ) -> Result<Around<'a>> {
        tree.space.embed_into(point, &mut self.point)?;
        let limit = tree.space.squared_limit(radius);
        Ok(Around::new(tree.probe(&self.point, NONE), limit, &mut self.gatherer))
    }

    /// Computes the likeliness of the current row, and of the others where that comes free.
    fn score(&mut self, tree: &Tree) {
        let CheckedQuery { order, least_p, thoroughness, excluded, .. } = self.query;
        let p = |site: TreeSite| tree.probability(site.slot);
        if order == Order::Nearest && least_p <= POSSIBLE && thoroughness == 1.0 {
            return dispatch!(tree.level, _ => odds::score(&mut self.rows, p));
        }
        let ring = self.row().distance;
        // The far members of a Pareto set lie behind so many sites that their product is slow, and 0.
        let shadow = if ring < self.zero_from {
            tree.probe(&self.point, excluded).shadow(ring).value()
        } else {
            0.0
        };
        self.zero_from = if shadow == 0.0 { self.zero_from.min(ring) } else { self.zero_from };
        for row in self.rows[self.passed - 1..].iter_mut().take_while(|row| row.distance == ring) {
            row.likeliness = p(row.site) * shadow;
        }
    }

    #[inline]
    fn row(&self) -> Row<TreeSite> {
        self.rows[self.passed - 1]
    }

    /// The current row's id. Like the other accessors, it panics unless the cursor is on a row.
    #[inline]
    pub fn id<'a>(&self, index: &'a Index) -> Id<'a> {
        index.tree.ids.id(self.row().site.number)
    }

    /// The current row's distance.
    #[inline]
    pub fn distance(&self, index: &Index) -> f64 {
        let distance = self.row().distance;
        match &index.travel {
            Some(travel) => travel.cost(distance),
            None => index.tree.space.distance(distance),
        }
    }

    /// The current row's probability.
    #[inline]
    pub fn probability(&self, index: &Index) -> f64 {
        index.tree.probability(self.row().site.slot)
    }

    /// The current row's likeliness, which is computed only if asked for.
    #[inline]
    pub fn likeliness(&mut self, index: &Index) -> f64 {
        if self.row().likeliness.is_nan() {
            self.score(&index.tree);
        }
        self.row().likeliness
    }

    /// All of the current row.
    #[inline]
    pub fn neighbour<'a>(&mut self, index: &'a Index) -> Neighbour<'a> {
        Neighbour {
            id: self.id(index),
            likeliness: self.likeliness(index),
            distance: self.distance(index),
            probability: self.probability(index),
        }
    }
}

thread_local! {
    /// Lends buffers to the queries that bring none.
    static SPARE: RefCell<Option<Box<Cursor>>> = const { RefCell::new(None) };
}

/// A cursor on loan from its thread.
#[derive(Debug)]
pub(super) struct SpareCursor(Option<Box<Cursor>>);

impl SpareCursor {
    /// Buffers that one large query has grown past this many rows are not kept.
    const KEPT_ROWS: usize = 1 << 16;

    #[inline]
    pub fn new() -> Self {
        Self(SPARE.try_with(RefCell::take).unwrap_or_default())
    }

    #[inline]
    pub fn cursor(&mut self) -> &mut Cursor {
        self.0.get_or_insert_default()
    }
}

impl Drop for SpareCursor {
    #[inline]
    fn drop(&mut self) {
        let cursor = self.0.take().filter(|c| {
            c.gatherer.hits.capacity().max(c.spare.len()).max(c.rows.capacity()) <= Self::KEPT_ROWS
        });
        // A thread that is ending keeps nothing.
        _ = SPARE.try_with(|spare| spare.replace(cursor));
    }
}

/// The rows of [`Index::search`], found as they are read.
#[derive(Debug)]
pub struct Neighbours<'a> {
    pub(super) index: &'a Index,
    pub(super) buffers: SpareCursor,
}

impl<'a> Iterator for Neighbours<'a> {
    type Item = Neighbour<'a>;

    #[inline]
    fn next(&mut self) -> Option<Neighbour<'a>> {
        let cursor = self.buffers.cursor();
        cursor.advance(self.index).then(|| cursor.neighbour(self.index))
    }
}
