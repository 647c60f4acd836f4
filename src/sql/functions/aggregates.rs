//! The aggregates, which answer from any rows without a dataset. A row with a missing value is no site.

use std::ffi::CStr;

use rusqlite::Connection;
use rusqlite::functions::{Aggregate, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::{Value, ValueRef};

use super::arguments::{number_or_missing, unexpected};
use crate::dataset::{Error, Result};
use crate::index::{OwnedId, SlidingCoverage, Unordered};
use crate::sql::boundary::message;
use crate::store::value;

pub fn register(db: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    db.create_window_function(ANY, 1, flags, Any)?;
    db.create_aggregate_function(LIKELIEST, 3, flags, Likeliest)?;
    db.create_aggregate_function(MEAN_DISTANCE, 3, flags, MeanDistance)
}

const ANY: &CStr = c"lnn_any";
const LIKELIEST: &CStr = c"lnn_likeliest";
const MEAN_DISTANCE: &CStr = c"lnn_mean_distance";

/// `lnn_any(p)`
struct Any;

impl Aggregate<SlidingCoverage, f64> for Any {
    fn init(&self, _: &mut Context) -> rusqlite::Result<SlidingCoverage> {
        Ok(SlidingCoverage::default())
    }

    fn step(&self, row: &mut Context, sites: &mut SlidingCoverage) -> rusqlite::Result<()> {
        // Each row keeps a place in the queue, since the window will remove it.
        named(ANY, || Ok(sites.push(probability(row.get_raw(0))?.unwrap_or(0.0))?))
    }

    fn finalize(
        &self,
        _: &mut Context,
        mut sites: Option<SlidingCoverage>,
    ) -> rusqlite::Result<f64> {
        self.value(sites.as_mut())
    }
}

impl WindowAggregate<SlidingCoverage, f64> for Any {
    fn value(&self, sites: Option<&mut SlidingCoverage>) -> rusqlite::Result<f64> {
        Ok(sites.map_or(0.0, |sites| sites.value()))
    }

    fn inverse(&self, _: &mut Context, sites: &mut SlidingCoverage) -> rusqlite::Result<()> {
        named(ANY, || Ok(sites.remove_oldest()?))
    }
}

/// `lnn_likeliest(id, p, distance)`
struct Likeliest;

impl Aggregate<Unordered, Value> for Likeliest {
    fn init(&self, _: &mut Context) -> rusqlite::Result<Unordered> {
        Ok(Unordered::default())
    }

    fn step(&self, row: &mut Context, sites: &mut Unordered) -> rusqlite::Result<()> {
        named(LIKELIEST, || {
            let Some((p, distance)) = site(row, 1)? else { return Ok(()) };
            let id = value::id(row.get_raw(0))
                .ok_or_else(|| unexpected("an id", "an integer or text", row.get_raw(0)))?;
            Ok(sites.push(Some(id), p, distance)?)
        })
    }

    fn finalize(&self, _: &mut Context, sites: Option<Unordered>) -> rusqlite::Result<Value> {
        Ok(match named(LIKELIEST, || Ok(sites.unwrap_or_default().likeliest()?))? {
            Some(OwnedId::Integer(id)) => id.into(),
            Some(OwnedId::Text(id)) => id.into(),
            None => Value::Null,
        })
    }
}

/// `lnn_mean_distance(p, distance, cap)`
struct MeanDistance;

/// The sites, and the cap of the first row.
type Capped = (Unordered, Option<f64>);

impl Aggregate<Capped, Option<f64>> for MeanDistance {
    fn init(&self, row: &mut Context) -> rusqlite::Result<Capped> {
        named(MEAN_DISTANCE, || {
            Ok((Unordered::default(), number_or_missing(row.get_raw(2), "cap")?))
        })
    }

    fn step(&self, row: &mut Context, (sites, cap): &mut Capped) -> rusqlite::Result<()> {
        named(MEAN_DISTANCE, || {
            if number_or_missing(row.get_raw(2), "cap")? != *cap {
                return Err(unexpected("cap", "the same in every row of a group", row.get_raw(2)));
            }
            Ok(site(row, 0)?.map_or(Ok(()), |(p, distance)| sites.push(None, p, distance))?)
        })
    }

    fn finalize(&self, _: &mut Context, capped: Option<Capped>) -> rusqlite::Result<Option<f64>> {
        let Some((mut sites, Some(cap))) = capped else { return Ok(None) };
        named(MEAN_DISTANCE, || Ok(Some(sites.expected_distance(cap)?)))
    }
}

/// The p and the distance that start at the argument `first`.
fn site(row: &Context, first: usize) -> Result<Option<(f64, f64)>> {
    Ok(probability(row.get_raw(first))?.zip(number_or_missing(row.get_raw(first + 1), "distance")?))
}

fn probability(p: ValueRef) -> Result<Option<f64>> {
    value::probability(p).map_or_else(|| number_or_missing(p, "p"), |p| Ok(Some(p)))
}

fn named<T>(function: &CStr, work: impl FnOnce() -> Result<T>) -> rusqlite::Result<T> {
    work().map_err(|error: Error| {
        rusqlite::Error::SqliteFailure(
            rusqlite::ffi::Error::new(error.code()),
            Some(message(function, &error)),
        )
    })
}
