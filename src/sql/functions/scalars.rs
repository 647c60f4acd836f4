//! The scalar queries, each of the form `function(name, parameters..., [partition,] point)`.

use std::cell::LazyCell;
use std::ffi::{CStr, c_int};
use std::rc::Rc;

use rusqlite::ffi;
use rusqlite::types::ValueRef;

use super::arguments::{self, Point};
use super::measure::Measure;
use crate::dataset::{Error, Result, Session, View};
use crate::sql::boundary::{Call, Function, register_function};
use crate::store::host;

pub fn register(session: &Rc<Session>) -> rusqlite::Result<()> {
    register_function::<Lnn>(session)?;
    register_function::<Likeliness>(session)?;
    register_function::<Coverage>(session)?;
    register_function::<AtLeast>(session)?;
    register_function::<Reach>(session)?;
    register_function::<ExpectedDistance>(session)
}

/// A query only reads, so views and triggers may use it under `trusted_schema=OFF`.
pub const QUERY: c_int = ffi::SQLITE_INNOCUOUS;

/// Calls `answer` with the view, the `N` parameters and the point, unless the name or the place is NULL.
#[inline(always)]
fn ask<const N: usize>(
    call: &Call,
    usage: &str,
    answer: impl FnOnce(&mut View, [ValueRef; N], &[f64]) -> Result<()>,
) -> Result<()> {
    let Some(name) = arguments::name(call.arguments.first(), usage)? else { return Ok(()) };
    let Some((parameters, place)) = call.arguments[1..].split_first_chunk::<N>() else {
        return Err(Error::usage(format!("usage: {usage}")));
    };
    call.with_view(name, |view| match arguments::place(view, place, &mut Point::default()) {
        Ok(Some(point)) => answer(view, arguments::values(parameters)?, point),
        Ok(None) => Ok(()),
        Err(Error::Usage(error)) => Err(Error::usage(format!("{error}; usage: {usage}"))),
        Err(error) => Err(error),
    })
}

struct Lnn;

impl Function for Lnn {
    const NAME: &CStr = c"lnn";
    const FLAGS: c_int = QUERY;

    #[inline]
    fn run(call: &Call) -> Result<()> {
        ask(call, "lnn(name, [partition,] point)", |view, [], point| {
            view.expect_queries(1);
            view.index().lnn(point)?.into_iter().for_each(|id| call.output.id(id));
            Ok(())
        })
    }
}

struct Likeliness;

impl Function for Likeliness {
    const NAME: &CStr = c"lnn_likeliness";
    const FLAGS: c_int = QUERY;

    fn run(call: &Call) -> Result<()> {
        ask(call, "lnn_likeliness(name, id, [partition,] point)", |view, [id], point| {
            let likeliness = view.with_id(&call.session().db, id, |index, id| match id {
                Some(id) => index.likeliness(id, point),
                None => index.space().check(point).map(|()| None),
            })?;
            call.output.real(likeliness?);
            Ok(())
        })
    }
}

#[inline(always)]
fn measure<const N: usize>(
    call: &Call,
    usage: &str,
    read: impl FnOnce([ValueRef; N]) -> Result<Option<Measure>>,
) -> Result<()> {
    ask(call, usage, |view, parameters, point| {
        if let Some(measure) = read(parameters)? {
            // Few calls last long enough to ask, and making the callback reads the clock.
            let callback = LazyCell::new(|| host::interruption(&call.session().db));
            call.output.real(measure.at(view.index(), point, &|| callback())?);
        }
        Ok(())
    })
}

struct Coverage;

impl Function for Coverage {
    const NAME: &CStr = c"lnn_coverage";
    const FLAGS: c_int = QUERY;

    fn run(call: &Call) -> Result<()> {
        measure(call, "lnn_coverage(name, radius, [partition,] point)", Measure::coverage)
    }
}

struct AtLeast;

impl Function for AtLeast {
    const NAME: &CStr = c"lnn_at_least";
    const FLAGS: c_int = QUERY;

    fn run(call: &Call) -> Result<()> {
        measure(call, "lnn_at_least(name, m, radius, [partition,] point)", Measure::at_least)
    }
}

struct Reach;

impl Function for Reach {
    const NAME: &CStr = c"lnn_reach";
    const FLAGS: c_int = QUERY;

    fn run(call: &Call) -> Result<()> {
        measure(call, "lnn_reach(name, chance, [partition,] point)", Measure::reach)
    }
}

struct ExpectedDistance;

impl Function for ExpectedDistance {
    const NAME: &CStr = c"lnn_expected_distance";
    const FLAGS: c_int = QUERY;

    fn run(call: &Call) -> Result<()> {
        measure(
            call,
            "lnn_expected_distance(name, cap, [partition,] point)",
            Measure::expected_distance,
        )
    }
}
