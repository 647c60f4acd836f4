//! The part of the triggers that refuses a row which every later query would stumble over.
//!
//! It refuses only what plain SQL can tell on any host. Its messages are constants, since to SQLite
//! 3.40 an expression in RAISE makes the whole file malformed.

use rusqlite::Connection;

use super::Result;
use super::catalogue::Entry;
use super::expression::{as_column, is_portable};
use super::names::{literal, quote};
use super::options::{Coordinates, Options};
use super::table::{Table, UniqueKey, Uniqueness};
use super::value::Affinity;

/// A range as SQL writes it, and as a message does.
struct Range(&'static str, &'static str, &'static str);

const COORDINATE: Range = Range("-1e100", "1e100", "a number of magnitude at most 1e100");
const LONGITUDE: Range = Range("-360", "360", "a longitude from -360 to 360");
const LATITUDE: Range = Range("-90", "90", "a latitude from -90 to 90");
const PROBABILITY: Range =
    Range("-1e-9", "1.000000001", "a probability from 0 to 1, not a percentage");

/// A statement for an AFTER trigger that aborts if the new row is neither a site nor skipped.
pub fn statement(
    db: &Connection,
    entry: &Entry,
    table: &Table,
    options: &Options,
    uniqueness: &Uniqueness,
) -> Result<String> {
    // An expression names columns without NEW, so it needs the row looked up again.
    let key = uniqueness.keys.iter().find(|key| key.locates_rows);
    let evaluate = |expression: &str| match as_column(table, expression) {
        Some(column) => Some(new(column)),
        None => key.filter(|_| is_portable(table, expression)).map(|key| {
            format!(
                "(SELECT {expression} FROM {} AS site WHERE {})",
                quote(&table.name),
                has_key_of_new_row(key)
            )
        }),
    };
    let mut cases = String::new();
    let mut refuse = |condition: String, name: &str, expected: &str| {
        let message = format!("lnn: in dataset '{}', {name} must be {expected}", entry.name);
        cases += &format!("\n    WHEN {condition} THEN RAISE(ABORT, {})", literal(&message));
    };
    let outside = |value: &str,
                   column: Option<&String>,
                   Range(least, most, _): &Range|
     -> Result<String> {
        // Text sorts after every number. The casts turn numeric text into a number first, which a
        // numeric column has done already.
        let affinity =
            column.map(|column| table.comparison(db, column)).transpose()?.map(|by| by.affinity);
        Ok(match affinity {
            Some(Affinity::Numeric) => format!("{value} NOT BETWEEN {least} AND {most}"),
            _ => format!("{value} NOT BETWEEN CAST({least} AS REAL) AND CAST({most} AS REAL)"),
        })
    };

    let columns = options.coordinates.columns();
    for (axis, column) in columns.iter().enumerate() {
        let range = match (&options.coordinates, axis) {
            (Coordinates::Geometry { .. }, _) => {
                refuse(format!("typeof({}) <> 'blob'", new(column)), column, "a geometry");
                continue;
            }
            (Coordinates::Geographic(_), 0) => LONGITUDE,
            (Coordinates::Geographic(_), _) => LATITUDE,
            (Coordinates::Euclidean(_), _) => COORDINATE,
        };
        refuse(outside(&new(column), Some(column), &range)?, column, range.2);
    }
    let p = evaluate(&options.p);
    if let Some(p) = &p {
        refuse(outside(p, as_column(table, &options.p), &PROBABILITY)?, &options.p, PROBABILITY.2);
    }
    if ![table.rowid, uniqueness.rowid.as_deref()].contains(&Some(&options.id)) {
        let id = new(&options.id);
        refuse(
            format!("typeof({id}) NOT IN ('integer', 'text') OR {id} = ''"),
            &options.id,
            "an integer or text",
        );
    }

    let needed = columns.iter().chain(&options.partition).map(|column| new(column)).chain(p);
    let mut is_site: Vec<String> =
        needed.map(|value| format!("{value} <> '' COLLATE BINARY")).collect();
    match options.filter.as_deref().map(evaluate) {
        Some(None) => return Ok(String::new()),
        filter => is_site.extend(filter.flatten()),
    }
    Ok(format!("  SELECT CASE{cases}\n  END WHERE {};\n", is_site.join(" AND ")))
}

/// A condition that the row `site` has the same `key` as the row NEW.
pub fn has_key_of_new_row(key: &UniqueKey) -> String {
    let equal = |(column, collation): &(String, String)| {
        format!("site.{0} = NEW.{0} COLLATE {collation}", quote(column))
    };
    key.columns.iter().map(equal).collect::<Vec<_>>().join(" AND ")
}

fn new(column: &str) -> String {
    format!("NEW.{}", quote(column))
}
