//! What to list, and the rows that come back.

use crate::index::error::{Error, Result, check_chance, check_not_negative};
use crate::index::network::Travel;
use crate::index::sites::{Id, Space};
use crate::index::tree::{NONE, Tree};

/// The size of the first page, where `k` or another bound suggests that all of it will be read.
pub(super) const FIRST_PAGE: usize = 64;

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
///
/// ```
/// let query = lnn::Query::top(3).radius(400.0).excluding("harbour");
/// assert_eq!((query.k, query.radius), (3, 400.0));
/// ```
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
    /// Only for [`Order::Nearest`]: list only sites with at least this p. The others still shadow.
    pub min_probability: f64,
    /// The caller needs no row below this likeliness, so the rows may end once none can reach it.
    /// It is no filter: the rows are always a prefix of those without it.
    pub min_likeliness: f64,
    /// Only for [`Order::Nearest`]: each row may be 1 + `epsilon` times as far as the exact one.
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

impl<'a> Query<'a> {
    /// The `k` most likely sites.
    pub fn top(k: usize) -> Self {
        Self { k, ..Self::default() }
    }

    /// The `k` nearest sites.
    pub fn nearest(k: usize) -> Self {
        Self { k, order: Order::Nearest, ..Self::default() }
    }

    /// The Pareto set.
    pub fn pareto() -> Self {
        Self { order: Order::Pareto, ..Self::default() }
    }

    /// Sets [`k`](#structfield.k).
    #[must_use]
    pub fn k(self, k: usize) -> Self {
        Self { k, ..self }
    }

    /// Sets [`radius`](#structfield.radius).
    #[must_use]
    pub fn radius(self, radius: f64) -> Self {
        Self { radius, ..self }
    }

    /// Sets [`excluding`](#structfield.excluding).
    #[must_use]
    pub fn excluding(self, id: impl Into<Id<'a>>) -> Self {
        Self { excluding: Some(id.into()), ..self }
    }

    /// Sets [`min_probability`](#structfield.min_probability).
    #[must_use]
    pub fn min_probability(self, min_probability: f64) -> Self {
        Self { min_probability, ..self }
    }

    /// Sets [`min_likeliness`](#structfield.min_likeliness).
    #[must_use]
    pub fn min_likeliness(self, min_likeliness: f64) -> Self {
        Self { min_likeliness, ..self }
    }

    /// Sets [`epsilon`](#structfield.epsilon).
    #[must_use]
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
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

/// A query checked against a tree, with squared distances and slots.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CheckedQuery {
    pub order: Order,
    pub k: usize,
    pub limit: f64,
    pub excluded: u32,
    pub least_p: f64,
    pub least_likeliness: f64,
    pub thoroughness: f64,
}

impl CheckedQuery {
    #[inline]
    pub fn new(tree: &Tree, travel: Option<&Travel>, query: &Query) -> Result<Self> {
        check_not_negative("radius", query.radius)?;
        check_not_negative("epsilon", query.epsilon)?;
        check_chance("min_probability", query.min_probability)?;
        if query.order != Order::Nearest && (query.min_probability > 0.0 || query.epsilon > 0.0) {
            let (name, found) = match query.epsilon {
                0.0 => ("min_probability", query.min_probability),
                epsilon => ("epsilon", epsilon),
            };
            return Err(Error::Parameter {
                name,
                expected: "0 unless the order is Nearest",
                found,
            });
        }
        // Pages of an approximate search would not agree, and a factor on chords is none on arcs.
        let approximate =
            query.epsilon > 0.0 && query.k <= FIRST_PAGE && tree.space != Space::Sphere;
        Ok(Self {
            order: query.order,
            k: query.k,
            limit: travel.map_or_else(
                || tree.space.squared_limit(query.radius),
                |travel| travel.limit(query.radius),
            ),
            excluded: query.excluding.and_then(|id| tree.slot_of(id)).unwrap_or(NONE),
            least_p: query.min_probability,
            least_likeliness: query.min_likeliness.max(0.0),
            thoroughness: if approximate { (1.0 + query.epsilon).powi(-2) } else { 1.0 },
        })
    }
}
