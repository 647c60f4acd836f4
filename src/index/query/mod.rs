//! Queries that list sites: what to ask, and the rows that come back.
//!
//! Rows are found a page at a time, each page by a new search for four times as many, so stopping
//! early is cheap and going on costs a constant factor. Searches repeat to the last bit, so the
//! pages agree.

mod listing;
mod odds;
mod podium;
mod ranking;

use std::cell::RefCell;

use super::Index;
use super::error::{Result, check_chance, check_not_negative};
use super::id::Id;
use super::space::Point;
use super::tree::{Gatherer, Hit, NONE, Probe};

/// The least positive probability.
pub(super) const POSSIBLE: f64 = f64::from_bits(1);
/// The size of the first page, where `k` or another bound suggests that all of it will be read.
const FIRST_PAGE: usize = 64;

/// Which sites a query lists, and in which order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The sites with a likeliness above 0, most likely first, under the tie rule.
    #[default]
    Likeliest,
    /// All sites, nearest first, then by id.
    Nearest,
    /// The Pareto set, nearest first: the sites with p > 0 and no strictly closer site of equal or
    /// greater p. It always holds the LNN.
    Pareto,
}

/// What to list. The default is the whole ranking.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Query<'a> {
    /// Which sites, in which order.
    pub order: Order,
    /// At most this many rows. It counts last.
    pub k: usize,
    /// Only sites within this distance, inclusive.
    pub radius: f64,
    /// Answer as if this site did not exist.
    pub excluding: Option<Id<'a>>,
    /// For [`Order::Nearest`]: list only sites with at least this p. The others still shadow.
    pub min_probability: f64,
    /// The caller needs no row below this likeliness, so the rows may end once none can reach it.
    /// It is no filter: the rows are always a prefix of those without it.
    pub min_likeliness: f64,
    /// For [`Order::Nearest`]: each row may be up to 1 + `epsilon` times farther than the exact one.
    pub epsilon: f64,
}

impl Default for Query<'_> {
    fn default() -> Self {
        Self {
            order: Order::Likeliest,
            k: usize::MAX,
            radius: f64::INFINITY,
            excluding: None,
            min_probability: 0.0,
            min_likeliness: 0.0,
            epsilon: 0.0,
        }
    }
}

impl Query<'_> {
    /// The `k` most likely sites.
    pub fn top(k: usize) -> Self {
        Self { k, ..Self::default() }
    }

    /// The `k` nearest sites.
    pub fn nearest(k: usize) -> Self {
        Self { k, order: Order::Nearest, ..Self::default() }
    }
}

/// A site as seen from a query point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour<'a> {
    /// The site's id.
    pub id: Id<'a>,
    /// The chance that it is present and no strictly closer site is.
    pub likeliness: f64,
    /// Its distance from the point; metres on the sphere.
    pub distance: f64,
    /// The chance that it is present.
    pub probability: f64,
}

/// A query checked against an index, with squared distances and slots.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Plan {
    order: Order,
    k: usize,
    limit: f64,
    excluded: u32,
    least_p: f64,
    least_likeliness: f64,
    thoroughness: f64,
}

impl Plan {
    #[inline]
    pub fn new(index: &Index, query: &Query) -> Result<Self> {
        check_not_negative("radius", query.radius)?;
        check_not_negative("epsilon", query.epsilon)?;
        check_chance("min_probability", query.min_probability)?;
        // Pages of an approximate search would not agree.
        let approximate = query.epsilon > 0.0 && query.k <= FIRST_PAGE;
        Ok(Self {
            order: query.order,
            k: query.k,
            limit: index.space.squared_limit(query.radius),
            excluded: query.excluding.and_then(|id| index.slot(id)).unwrap_or(NONE),
            least_p: query.min_probability,
            least_likeliness: query.min_likeliness.max(0.0),
            thoroughness: if approximate { (1.0 + query.epsilon).powi(-2) } else { 1.0 },
        })
    }
}

/// A row. Its likeliness is NaN until someone asks for it.
#[derive(Clone, Copy, Debug, Default)]
struct Row {
    squared: f64,
    slot: u32,
    number: u32,
    likeliness: f64,
}

impl Row {
    #[inline]
    fn unscored(index: &Index, Hit { squared, slot }: Hit) -> Self {
        Self { squared, slot, number: index.tree.number(slot), likeliness: f64::NAN }
    }
}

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
    plan: Plan,
    /// The first rows of the answer.
    rows: Vec<Row>,
    /// How many rows were asked for; 0 before the first page.
    page: usize,
    /// How many rows have been passed, the current one included.
    passed: usize,
    gatherer: Gatherer,
    found: Vec<Row>,
}

impl Cursor {
    /// Begins a query. The cursor then stands before the first row.
    #[inline]
    pub fn start(&mut self, index: &Index, point: &[f64], query: &Query) -> Result<()> {
        self.plan.k = 0;
        self.start_planned(index, point, Plan::new(index, query)?)
    }

    #[inline]
    pub(super) fn start_planned(&mut self, index: &Index, point: &[f64], plan: Plan) -> Result<()> {
        index.space.embed_into(point, &mut self.point)?;
        (self.plan, self.page, self.passed) = (plan, 0, 0);
        self.rows.clear();
        Ok(())
    }

    /// Moves to the next row, and tells whether there is one.
    #[inline]
    pub fn advance(&mut self, index: &Index) -> bool {
        if self.passed >= self.plan.k {
            return false;
        }
        if self.passed == self.page {
            self.turn_page(index);
        }
        let found = self.passed < self.rows.len();
        self.passed += usize::from(found);
        found
    }

    /// [`advance`](Self::advance), with an error if there is no memory for the rows.
    #[inline]
    pub fn try_advance(&mut self, index: &Index) -> Result<bool> {
        Ok(self.advance(index))
    }

    fn turn_page(&mut self, index: &Index) {
        let Plan { k, limit, least_likeliness, order, .. } = self.plan;
        let bounded = k <= FIRST_PAGE || limit < f64::MAX || least_likeliness > 0.0;
        self.page = k.min(match self.page {
            0 if bounded => FIRST_PAGE,
            0 => 1,
            page => page.saturating_mul(4).max(16),
        });
        match order {
            Order::Likeliest => self.rank(index),
            Order::Nearest => self.list_nearest(index),
            Order::Pareto => self.list_pareto(index),
        }
    }

    #[inline]
    fn row(&self) -> Row {
        self.rows[self.passed - 1]
    }

    /// The current row's id. Like the other accessors, it panics unless the cursor is on a row.
    #[inline]
    pub fn id<'a>(&self, index: &'a Index) -> Id<'a> {
        index.ids.id(self.row().number)
    }

    /// The current row's distance.
    #[inline]
    pub fn distance(&self, index: &Index) -> f64 {
        let Row { squared, slot, .. } = self.row();
        index.distance(Hit { squared, slot }, &self.point)
    }

    /// The current row's probability.
    #[inline]
    pub fn probability(&self, index: &Index) -> f64 {
        index.tree.probability(self.row().slot)
    }

    /// The current row's likeliness, which is computed only if asked for.
    #[inline]
    pub fn likeliness(&mut self, index: &Index) -> f64 {
        if self.row().likeliness.is_nan() {
            self.score(index);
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
struct Borrowed(Option<Box<Cursor>>);

impl Borrowed {
    /// Buffers that one large query has grown past this many rows are not kept.
    const KEPT_ROWS: usize = 1 << 16;

    #[inline]
    fn new() -> Self {
        Self(SPARE.try_with(RefCell::take).unwrap_or_default())
    }

    #[inline]
    fn cursor(&mut self) -> &mut Cursor {
        self.0.get_or_insert_default()
    }
}

impl Drop for Borrowed {
    #[inline]
    fn drop(&mut self) {
        let cursor = self
            .0
            .take()
            .filter(|c| c.gatherer.hits.capacity().max(c.found.len()) <= Self::KEPT_ROWS);
        // A thread that is ending keeps nothing.
        _ = SPARE.try_with(|spare| spare.replace(cursor));
    }
}

/// The rows of [`Index::search`], found as they are read.
#[derive(Debug)]
pub struct Neighbours<'a> {
    index: &'a Index,
    buffers: Borrowed,
}

impl<'a> Iterator for Neighbours<'a> {
    type Item = Neighbour<'a>;

    #[inline]
    fn next(&mut self) -> Option<Neighbour<'a>> {
        let cursor = self.buffers.cursor();
        cursor.advance(self.index).then(|| cursor.neighbour(self.index))
    }
}

impl Index {
    /// Lists sites around `point`, lazily.
    #[inline]
    pub fn search(&self, point: &[f64], query: &Query) -> Result<Neighbours<'_>> {
        let mut buffers = Borrowed::new();
        buffers.cursor().start(self, point, query)?;
        Ok(Neighbours { index: self, buffers })
    }

    /// The number of the LNN by the canonical search, which every shortcut must agree with.
    #[inline(never)]
    pub(super) fn searched_lnn(&self, point: &[f64]) -> Result<Option<u32>> {
        let mut buffers = Borrowed::new();
        let cursor = buffers.cursor();
        cursor.start(self, point, &Query::top(1))?;
        cursor.page = 1;
        cursor.rank_by_search(self);
        Ok(cursor.rows.first().map(|row| row.number))
    }

    #[inline]
    pub(super) fn probe<'a>(&'a self, point: &'a Point, excluded: u32) -> Probe<'a> {
        Probe { tree: &self.tree, point, excluded }
    }

    #[inline]
    fn distance(&self, hit: Hit, point: &Point) -> f64 {
        self.space.distance(hit.squared, point, || self.tree.point(hit.slot))
    }
}
