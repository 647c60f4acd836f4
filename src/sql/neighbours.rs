//! The table-valued `lnn`, `lnn_nearest` and `lnn_pareto`: the sites around a point, found as they
//! are read.

use rusqlite::types::ValueRef;

use super::arguments::{self, Point, unexpected};
use super::call::{Argument, Output};
use super::plan::{Inputs, Shape};
use super::table::Rows;
use crate::dataset::{Error, Result, Session, Subset, View};
use crate::index::{Cursor, Index, Order, Query};
use crate::store::value::{self, OwnedId};

const ID: usize = 0;
const LIKELINESS: usize = 1;
const DISTANCE: usize = 2;
const PROBABILITY: usize = 3;
const RANK: usize = 4;
const K: usize = LIKELIEST.first_parameter();
const RADIUS: usize = K + 1;
const EXCLUDING: usize = K + 2;
const AMONG: usize = K + 3;
const MIN_PROBABILITY: usize = K + 4;
const EPSILON: usize = K + 5;

/// A ranking of no more rows than this is cheaper than finding out where a distance ends it.
const FEW_ROWS: usize = 64;

static LIKELIEST: Shape = Shape {
    name: c"lnn",
    usage: "SELECT ... FROM lnn(name, [partition,] point) WHERE k = 3",
    results: &["id", "likeliness REAL", "distance REAL", "probability REAL", "rank INTEGER"],
    parameters: &["k", "radius", "excluding", "among", "min_probability", "epsilon"],
    arguments: 19,
    bounds: &[(LIKELINESS, true), (DISTANCE, false), (RANK, false)],
    orders: &[(RANK, false), (LIKELINESS, true)],
};

static NEAREST: Shape = Shape {
    name: c"lnn_nearest",
    usage: "SELECT ... FROM lnn_nearest(name, [partition,] point) WHERE k = 3",
    orders: &[(RANK, false), (DISTANCE, false)],
    ..LIKELIEST
};

static PARETO: Shape = Shape {
    name: c"lnn_pareto",
    usage: "SELECT ... FROM lnn_pareto(name, [partition,] point)",
    ..NEAREST
};

pub fn shape(order: Order) -> &'static Shape {
    match order {
        Order::Likeliest => &LIKELIEST,
        Order::Nearest => &NEAREST,
        Order::Pareto => &PARETO,
    }
}

pub struct Neighbours {
    order: Order,
    view: Option<View>,
    /// The text of `among`, and its sites.
    among: Option<(Vec<u8>, Subset)>,
    /// The parameters as they were given, for a query that also reads them as columns.
    given: Query<'static>,
    excluding: Option<OwnedId>,
    cursor: Cursor,
    rank: usize,
    /// A condition `distance < limit` hides rows of a ranking but must not change their ranks. So the
    /// ranking within the limit runs alongside, and ours ends with it.
    within: Option<f64>,
    nearby: Box<Cursor>,
}

/// The conditions on result columns, beyond which no row is wanted.
struct Bounds {
    likeliness: f64,
    distance: f64,
    rank: usize,
}

impl Rows for Neighbours {
    fn new(shape: &'static Shape) -> Self {
        let order = [Order::Nearest, Order::Pareto]
            .into_iter()
            .find(|&order| self::shape(order).name == shape.name);
        let (given, cursor, nearby) = Default::default();
        Self {
            order: order.unwrap_or_default(),
            view: None,
            among: None,
            given,
            excluding: None,
            cursor,
            rank: 0,
            within: None,
            nearby,
        }
    }

    #[inline]
    fn start(
        &mut self,
        session: &Session,
        arguments: &[Argument],
        inputs: Inputs,
        values: &[Argument],
    ) -> Result<bool> {
        let Some(name) = arguments::name(arguments.first(), shape(self.order).usage)? else {
            return Ok(false);
        };
        if self.among.is_some() && self.view.as_ref().is_none_or(|view| view.name() != name) {
            self.among = None;
        }
        let view = session.view_in(&mut self.view, name)?;
        let mut point = Point::default();
        let point = arguments::place(view, &arguments[1..], &mut point)?;

        let mut query = Query { order: self.order, ..Query::default() };
        let mut bounds = Bounds { likeliness: 0.0, distance: f64::INFINITY, rank: usize::MAX };
        let (mut excluding, mut has_null) = (ValueRef::Null, false);
        for ((column, is_literal), value) in inputs.zip(values) {
            let value = value.get();
            let number = |name| Ok::<_, Error>(arguments::number(value, name)?.unwrap_or_default());
            match column {
                EXCLUDING => excluding = value,
                _ if value == ValueRef::Null => has_null = true,
                K => query.k = arguments::count(value, "k")?.unwrap_or_default(),
                RADIUS => query.radius = number("radius")?,
                MIN_PROBABILITY | EPSILON if self.order != Order::Nearest => {
                    let parameter = LIKELIEST.parameters[column - K];
                    return Err(Error::usage(format!(
                        "{parameter} is a parameter of lnn_nearest only"
                    )));
                }
                MIN_PROBABILITY => query.min_probability = number("min_probability")?,
                EPSILON => query.epsilon = number("epsilon")?,
                AMONG => read_among(session, view, value, is_literal, &mut self.among)?,
                LIKELINESS | DISTANCE | RANK => bounds.narrow(column, value),
                _ => return Err(shape(self.order).misuse(column)),
            }
        }
        let (Some(point), false) = (point, has_null) else { return Ok(false) };
        self.given = query;

        query.k = query.k.min(bounds.rank);
        query.min_likeliness = bounds.likeliness;
        self.within = None;
        if self.order != Order::Likeliest {
            query.radius =
                if bounds.distance < query.radius { bounds.distance } else { query.radius };
        } else if bounds.distance < query.radius && query.k > FEW_ROWS {
            self.within = Some(bounds.distance);
        } else if query.k == 1 && excluding == ValueRef::Null && self.among.is_none() {
            view.expect_queries(|| &session.db, 1)?;
        }
        self.excluding = match excluding {
            ValueRef::Null => None,
            value => view.with_id(&session.db, value, |_, id| id.map(OwnedId::from))?,
        };
        let query = Query { excluding: self.excluding.as_ref().map(OwnedId::get), ..query };
        let index = index(&self.view, &self.among);
        self.cursor.start(index, point, &query)?;
        self.rank = 0;
        if let Some(radius) = self.within {
            self.nearby.start(index, point, &Query { radius, ..query })?;
            if !self.nearby.advance(index) {
                return Ok(false);
            }
        }
        self.advance(session)
    }

    #[inline]
    fn advance(&mut self, _: &Session) -> Result<bool> {
        let index = index(&self.view, &self.among);
        if let Some(limit) = self.within
            && self.rank > 0
            && self.cursor.distance(index) <= limit
            && !self.nearby.advance(index)
        {
            return Ok(false);
        }
        self.rank += 1;
        Ok(self.cursor.advance(index))
    }

    #[inline]
    fn column(&mut self, _: &Session, column: usize, output: &Output) -> Result<()> {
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
            _ => return Err(shape(self.order).misuse(column)),
        }
        Ok(())
    }

    #[inline]
    fn finish(&mut self) {
        (self.view, self.among) = (None, None);
        // A long listing leaves buffers that a connection should not sit on.
        if std::mem::take(&mut self.rank) > 1 << 16 {
            (self.cursor, *self.nearby) = Default::default();
        }
    }

    fn keeps_order(parameter: usize) -> bool {
        parameter != EPSILON
    }
}

impl Bounds {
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
    let malformed = || unexpected("among", "a JSON array of ids", value);
    let ValueRef::Text(json) = value else { return Err(malformed()) };
    let subset = match among {
        Some((known, subset)) if is_literal || known == json => subset,
        other => {
            let ids: Vec<serde_json::Value> =
                serde_json::from_slice(json).map_err(|_| malformed())?;
            let ids = ids.iter().map(|id| match id {
                serde_json::Value::Null => Some(ValueRef::Null),
                serde_json::Value::String(text) => Some(text.as_str().into()),
                _ => id.as_i64().map(ValueRef::Integer).or(id.as_f64().map(ValueRef::Real)),
            });
            let ids: Vec<ValueRef> = ids.collect::<Option<_>>().ok_or_else(malformed)?;
            &mut other.insert((json.to_vec(), view.subset(&session.db, ids.into_iter())?)).1
        }
    };
    subset.follow(view);
    Ok(())
}

#[inline]
fn index<'a>(view: &'a Option<View>, among: &'a Option<(Vec<u8>, Subset)>) -> &'a Index {
    match among {
        Some((_, subset)) => subset.index(),
        None => view.as_ref().expect("rows are read only after a start").index(),
    }
}
