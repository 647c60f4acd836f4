//! The table-valued `lnn`, `lnn_nearest` and `lnn_pareto`: the sites around a point, found as they
//! are read.

use rusqlite::types::ValueRef;

use super::arguments::{self, Point};
use crate::dataset::{Error, Result, Session, Subset, View};
use crate::index::{Cursor, Id, Index, Neighbour, Order, OwnedId, Query};
use crate::sql::boundary::{Argument, Inputs, Output, Signature, TableFunction};
use crate::store::value;

pub(super) const ID: usize = 0;
pub(super) const LIKELINESS: usize = 1;
pub(super) const DISTANCE: usize = 2;
pub(super) const PROBABILITY: usize = 3;
pub(super) const RANK: usize = 4;
const K: usize = LIKELIEST.first_parameter();
const RADIUS: usize = K + 1;
const EXCLUDING: usize = K + 2;
const AMONG: usize = K + 3;
const MIN_PROBABILITY: usize = K + 4;
const EPSILON: usize = K + 5;

/// A ranking of no more rows than this is cheaper than finding out where a distance ends it.
const FEW_ROWS: usize = 64;

static LIKELIEST: Signature = Signature {
    name: c"lnn",
    usage: "SELECT ... FROM lnn(name, [partition,] point) WHERE k = 3",
    results: &["id", "likeliness REAL", "distance REAL", "probability REAL", "rank INTEGER"],
    parameters: &["k", "radius", "excluding", "among", "min_probability", "epsilon"],
    arguments: 19,
    bounds: &[(LIKELINESS, true), (DISTANCE, false), (RANK, false)],
    orders: &[&[(RANK, false)], &[(LIKELINESS, true)]],
};

static NEAREST: Signature = Signature {
    name: c"lnn_nearest",
    usage: "SELECT ... FROM lnn_nearest(name, [partition,] point) WHERE k = 3",
    orders: &[&[(RANK, false)], &[(DISTANCE, false)], &[(DISTANCE, false), (ID, false)]],
    ..LIKELIEST
};

static PARETO: Signature = Signature {
    name: c"lnn_pareto",
    usage: "SELECT ... FROM lnn_pareto(name, [partition,] point)",
    ..NEAREST
};

pub fn shape(order: Order) -> &'static Signature {
    match order {
        Order::Likeliest => &LIKELIEST,
        Order::Nearest => &NEAREST,
        Order::Pareto => &PARETO,
    }
}

pub struct NeighbourRows {
    view: Option<View>,
    /// The text of `among`, and its sites.
    among: Option<(Vec<u8>, Subset)>,
    point: Point,
    /// The parameters as they were given, for a query that also reads them as columns.
    given: Query<'static>,
    bounds: Conditions,
    excluding: Option<OwnedId>,
    rank: usize,
    /// The first row's id, if it has come from the LNN's own quick path, and no search has begun.
    best: Option<OwnedId>,
    is_searching: bool,
    /// Whether this statement has shown that it wants more than the first row's id.
    wants_more: bool,
    cursor: Cursor,
    /// A condition `distance < limit` hides rows of a ranking but must not change their ranks. So the
    /// ranking within the limit runs alongside, and ours ends with it.
    nearby: Option<Box<Cursor>>,
}

/// The conditions on result columns, beyond which no row is wanted.
struct Conditions {
    likeliness: f64,
    distance: f64,
    rank: usize,
}

const UNBOUNDED: Conditions =
    Conditions { likeliness: 0.0, distance: f64::INFINITY, rank: usize::MAX };

impl TableFunction for NeighbourRows {
    fn new(shape: &'static Signature) -> Self {
        let order = [Order::Nearest, Order::Pareto]
            .into_iter()
            .find(|&order| self::shape(order).name == shape.name);
        Self {
            view: None,
            among: None,
            point: Point::default(),
            given: Query { order: order.unwrap_or_default(), ..Query::default() },
            bounds: UNBOUNDED,
            excluding: None,
            rank: 0,
            best: None,
            is_searching: false,
            wants_more: false,
            cursor: Cursor::default(),
            nearby: None,
        }
    }

    #[inline(always)]
    fn start(
        &mut self,
        session: &Session,
        arguments: &[Argument],
        inputs: Inputs,
        values: &[Argument],
    ) -> Result<bool> {
        let order = self.given.order;
        let Some(name) = arguments::name(arguments.first(), shape(order).usage)? else {
            return Ok(false);
        };
        if self.among.is_some() && self.view.as_ref().is_none_or(|view| !view.is_named(name)) {
            self.among = None;
        }
        let view = session.view_in(&mut self.view, name)?;
        let mut point = arguments::place(view, &arguments[1..], &mut self.point)?;

        (self.given, self.bounds) = (Query { order, ..Query::default() }, UNBOUNDED);
        let mut is_plain = order == Order::Likeliest;
        for ((column, is_literal), value) in inputs.zip(values) {
            let value = value.get()?;
            let number = |name| Ok::<_, Error>(arguments::number(value, name)?.unwrap_or_default());
            match column {
                EXCLUDING => {
                    view.with_id(&session.db, value, |_, id| keep(&mut self.excluding, id))?
                }
                _ if matches!(value, ValueRef::Null) => point = None,
                K => self.given.k = arguments::count(value, "k")?.unwrap_or_default(),
                RADIUS => self.given.radius = number("radius")?,
                MIN_PROBABILITY | EPSILON if order != Order::Nearest => {
                    let parameter = LIKELIEST.parameters[column - K];
                    return Err(Error::usage(format!(
                        "{parameter} is a parameter of lnn_nearest only"
                    )));
                }
                MIN_PROBABILITY => self.given.min_probability = number("min_probability")?,
                EPSILON => self.given.epsilon = number("epsilon")?,
                AMONG => read_among(session, view, value, is_literal, &mut self.among)?,
                LIKELINESS | DISTANCE | RANK => self.bounds.narrow(column, value),
                _ => return Err(shape(order).misuse(column)),
            }
            is_plain &= matches!(column, K | RANK);
        }
        let Some(point) = point else { return Ok(false) };

        let k = self.given.k.min(self.bounds.rank);
        let is_quick = is_plain && k > 0 && !self.wants_more;
        if is_quick || (is_plain && k == 1) {
            view.expect_queries(1);
        }
        (self.rank, self.is_searching) = (1, false);
        if is_quick {
            keep(&mut self.best, view.index().lnn(point)?);
            return Ok(self.best.is_some());
        }
        self.search()
    }

    #[inline(always)]
    fn advance(&mut self, _: &Session) -> Result<bool> {
        if self.rank >= self.given.k.min(self.bounds.rank)
            || !(self.is_searching || self.search()?)
        {
            return Ok(false);
        }
        let index = index(&self.view, &self.among);
        if let Some(nearby) = &mut self.nearby
            && self.cursor.distance(index) <= self.bounds.distance
            && !nearby.try_advance(index)?
        {
            return Ok(false);
        }
        self.rank += 1;
        Ok(self.cursor.try_advance(index)?)
    }

    #[inline(always)]
    fn column(&mut self, _: &Session, column: usize, output: &Output) -> Result<()> {
        match (column, &self.best) {
            _ if self.is_searching => {}
            (ID, Some(best)) => {
                output.id(best.get());
                return Ok(());
            }
            (LIKELINESS | DISTANCE | PROBABILITY, _) => drop(self.search()?),
            _ => {}
        }
        let index = index(&self.view, &self.among);
        match column {
            ID => output.id(self.cursor.id(index)),
            LIKELINESS => output.real(self.cursor.likeliness(index)),
            DISTANCE => output.real(self.cursor.distance(index)),
            PROBABILITY => output.real(self.cursor.probability(index)),
            RANK => output.count(self.rank),
            K => output.count(self.given.k.min(i64::MAX as usize)),
            RADIUS => output.real(self.given.radius),
            EXCLUDING => self.excluding.iter().for_each(|id| output.id(id.get())),
            AMONG => self.among.iter().for_each(|(json, _)| output.set(ValueRef::Text(json))),
            MIN_PROBABILITY => output.real(self.given.min_probability),
            EPSILON => output.real(self.given.epsilon),
            _ => return Err(shape(self.given.order).misuse(column)),
        }
        Ok(())
    }

    #[inline]
    fn finish(&mut self) {
        (self.view, self.among, self.excluding, self.nearby) = (None, None, None, None);
        self.wants_more = false;
        // A long listing leaves buffers that a connection should not sit on.
        if std::mem::take(&mut self.rank) > 1 << 16 {
            self.cursor = Cursor::default();
        }
    }

    fn keeps_order(parameter: usize) -> bool {
        parameter != EPSILON
    }
}

impl NeighbourRows {
    /// The row that a listing stands on, and its rank.
    pub(super) fn current(&mut self) -> (Neighbour<'_>, usize) {
        (self.cursor.neighbour(index(&self.view, &self.among)), self.rank)
    }

    /// Starts the cursor and moves it to the first row, if there is one.
    fn search(&mut self) -> Result<bool> {
        (self.is_searching, self.wants_more) = (true, true);
        let index = index(&self.view, &self.among);
        let point = &self.point[..index.space().dimensions()];
        let mut query = Query {
            k: self.given.k.min(self.bounds.rank),
            excluding: self.excluding.as_ref().map(OwnedId::get),
            min_likeliness: self.bounds.likeliness,
            ..self.given
        };
        let within = Query { radius: self.bounds.distance, ..query };
        let is_narrower = within.radius < query.radius;
        if is_narrower && query.order == Order::Likeliest && query.k > FEW_ROWS {
            let nearby = self.nearby.get_or_insert_default();
            nearby.start(index, point, &within)?;
            if !nearby.try_advance(index)? {
                return Ok(false);
            }
        } else {
            self.nearby = None;
            if is_narrower && query.order != Order::Likeliest {
                query = within;
            }
        }
        self.cursor.start(index, point, &query)?;
        Ok(self.cursor.try_advance(index)?)
    }
}

/// Copies `id` to `place`, without allocating for each row.
#[inline]
fn keep(place: &mut Option<OwnedId>, id: Option<Id>) {
    match (place, id) {
        (Some(old), Some(id)) => old.set(id),
        (place, id) => *place = id.map(OwnedId::from),
    }
}

impl Conditions {
    /// Takes in one condition. SQLite still applies it, so a bound may be loose but never tight.
    fn narrow(&mut self, column: usize, value: ValueRef) {
        const LOOSE: f64 = 1e-9;
        let Some(bound) = value::number(value) else { return };
        match column {
            LIKELINESS => self.likeliness = self.likeliness.max(bound * (1.0 - LOOSE)),
            DISTANCE => self.distance = self.distance.min(bound.max(0.0) * (1.0 + LOOSE)),
            _ => self.rank = self.rank.min(bound as usize),
        }
    }
}

/// Brings `among` up to date with `value`. A list that stays the same is parsed and indexed once.
fn read_among(
    session: &Session,
    view: &mut View,
    value: ValueRef,
    is_literal: bool,
    among: &mut Option<(Vec<u8>, Subset)>,
) -> Result<()> {
    let json = value.as_bytes().unwrap_or_default();
    let subset = match among {
        Some((known, subset)) if is_literal || known == json => subset,
        other => {
            let subset = arguments::with_ids(value, "among", |ids| {
                view.subset(&session.db, ids.iter().copied())
            })?;
            &mut other.insert((json.to_vec(), subset)).1
        }
    };
    subset.follow(view)
}

#[inline]
fn index<'a>(view: &'a Option<View>, among: &'a Option<(Vec<u8>, Subset)>) -> &'a Index {
    match among {
        Some((_, subset)) => subset.index(),
        None => view.as_ref().expect("rows are read only after a start").index(),
    }
}
