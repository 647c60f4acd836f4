//! `lnn_batch`: a blob of points in, a blob of columns out, on every core. It is how an array library
//! asks about a million points without a million calls. docs/sql.md gives the layouts.

mod points;
mod ranking;

use std::ffi::{CStr, c_int};

use rusqlite::types::ValueRef;

use self::points::BatchPoints;
use super::arguments::{self, count, number, unexpected};
use super::measure::Measure;
use super::scalars::QUERY;
use crate::dataset::{Error, Result, View};
use crate::index::support::memory;
use crate::index::{Interrupt, Query};
use crate::sql::boundary::{Argument, Call, Function};
use crate::store::{host, value};

const USAGE: &str = "lnn_batch(name, k, [partition,] points) or lnn_batch(name, query, parameters..., [partition,] points)";

enum Question {
    Ranking(Query<'static>),
    Measure(Measure),
}

pub struct LnnBatch;

impl Function for LnnBatch {
    const NAME: &CStr = c"lnn_batch";
    const FLAGS: c_int = QUERY;

    fn run(call: &Call) -> Result<()> {
        let Some(name) = arguments::name(call.arguments.first(), USAGE)? else { return Ok(()) };
        let (db, mut rest) = (&call.session().db, &call.arguments[1..]);
        call.with_view(name, |view| {
            let question = question(&mut rest)?;
            let Some((has_partition, [points])) = arguments::partition(view, rest)? else {
                return Err(arguments::wrong_partition(view, USAGE));
            };
            let points = points.get()?;
            let (Some(question), true) = (question, has_partition && points != ValueRef::Null)
            else {
                return Ok(());
            };
            let (limit, interrupted) = (host::length_limit(db), host::interruption(db));
            let blob = BatchPoints::read(view, points, |view, points| match question {
                Question::Measure(measure) => numbers(points, view, measure, &interrupted),
                Question::Ranking(query) => {
                    if query.k == 1 {
                        view.expect_queries(points.len());
                    }
                    ranking::columns(points, view, &query, limit, &interrupted)
                }
            })?;
            call.output.set(ValueRef::Blob(&blob));
            Ok(())
        })
    }
}

/// Takes what is asked from the front of `rest`. It is `None` if a parameter is NULL.
fn question(rest: &mut &[Argument]) -> Result<Option<Question>> {
    let [first] = take(rest)?;
    let measure = match first {
        ValueRef::Text(b"coverage") => Measure::coverage(take(rest)?),
        ValueRef::Text(b"at_least") => Measure::at_least(take(rest)?),
        ValueRef::Text(b"reach") => Measure::reach(take(rest)?),
        ValueRef::Text(b"expected_distance") => Measure::expected_distance(take(rest)?),
        ValueRef::Text(b"lnn") => {
            let [k, radius] = take(rest)?;
            let both = count(k, "k")?.zip(number(radius, "radius")?);
            return Ok(both.map(|(k, radius)| Question::Ranking(Query::top(k).radius(radius))));
        }
        ValueRef::Text(_) if value::number(first).is_none() => {
            let known = "a number, 'lnn', 'coverage', 'at_least', 'reach' or 'expected_distance'";
            return Err(unexpected("k or the query", known, first));
        }
        k => return Ok(count(k, "k")?.map(|k| Question::Ranking(Query::top(k)))),
    };
    Ok(measure?.map(Question::Measure))
}

fn take<'a, const N: usize>(rest: &mut &'a [Argument]) -> Result<[ValueRef<'a>; N]> {
    let (taken, left) =
        rest.split_first_chunk().ok_or_else(|| Error::usage(format!("usage: {USAGE}")))?;
    *rest = left;
    arguments::values(taken)
}

/// A double for each point, which is NaN for NULL.
fn numbers(
    points: BatchPoints,
    view: &View,
    measure: Measure,
    interrupted: Interrupt,
) -> Result<Vec<u8>> {
    let (index, none) = (view.index(), f64::NAN.to_le_bytes());
    let mut numbers = memory::collect(std::iter::repeat_n(none, points.len()))?;
    points.in_rounds(view, 1, interrupted, |coordinates, places| {
        let found = index.map_batch(coordinates, interrupted, |point, stopped| {
            measure.at(index, point, stopped)
        })?;
        for (&place, number) in places.iter().zip(found) {
            numbers[place] = number.map_or(none, f64::to_le_bytes);
        }
        Ok(())
    })?;
    Ok(numbers.into_flattened())
}
