//! The part of the triggers that refuses a row which every later query would stumble over.
//!
//! It refuses only what plain SQL can tell on any host. Its messages are constants, since to SQLite
//! 3.40 an expression in RAISE makes the whole file malformed.

use super::Result;
use super::expression::{Plain, as_column};
use super::names::{literal, quote};
use super::options::Coordinates;
use super::reader::Reader;
use super::table::{UniqueKey, Uniqueness};
use super::value::{Affinity, MISSING};
use crate::index::{MAX_COORDINATE, MAX_LATITUDE, MAX_LONGITUDE, PROBABILITIES};

/// A statement for an AFTER trigger that aborts if the new row is neither a site nor skipped.
pub fn statement(dataset: &str, reader: &Reader, uniqueness: &Uniqueness) -> Result<String> {
    let Reader { table, options, expressions, .. } = reader;
    // An expression names columns without NEW, so it needs the row looked up again. It is NULL where
    // its plain form does not hold.
    let key = uniqueness.keys.iter().find(|key| key.locates_rows);
    let evaluate = |plain: &Option<Plain>| {
        let Plain { sql, provisos, .. } = plain.as_ref()?;
        let row = [has_key_of_new_row(key?)].into_iter().chain(provisos.iter().cloned());
        Some(format!(
            "(SELECT {sql} FROM {} AS site WHERE {})",
            quote(&table.name),
            row.collect::<Vec<_>>().join(" AND ")
        ))
    };
    let Some(mut is_site) = expressions.conditions.iter().map(evaluate).collect::<Option<Vec<_>>>()
    else {
        return Ok(String::new());
    };
    is_site.extend(
        options.partition.iter().map(|column| format!("{} <> '' COLLATE BINARY", new(column))),
    );

    let (mut faults, mut cases) = (vec![], String::new());
    let mut refuse = |condition: String, unless: &str, name: &str, expected: &str| {
        let message = literal(&format!("lnn: in dataset '{dataset}', {name} must be {expected}"));
        cases += &format!("\n    WHEN {condition}{unless} THEN RAISE(ABORT, {message})");
        faults.push(condition);
    };
    let outside = |value: &str, column: Option<&String>, (least, most): (f64, f64)| {
        // Text sorts after every number. The casts turn numeric text into a number first, which a
        // numeric column has done already.
        let affinity =
            column.map(|column| table.comparison(column)).transpose()?.map(|by| by.affinity);
        Result::<_>::Ok(match affinity {
            Some(Affinity::Numeric) => format!("{value} NOT BETWEEN {least:?} AND {most:?}"),
            _ => format!("{value} NOT BETWEEN CAST({least:?} AS REAL) AND CAST({most:?} AS REAL)"),
        })
    };
    let how_to_find = |least: f64, most: f64| {
        format!(
            "; to find the row, SELECT the new values that are NOT BETWEEN {least:?} AND {most:?}"
        )
    };

    let columns = options.coordinates.columns();
    for (axis, column) in columns.iter().enumerate() {
        let (most, expected) = match (&options.coordinates, axis) {
            (Coordinates::Geometry { .. }, _) => {
                refuse(format!("typeof({}) <> 'blob'", new(column)), "", column, "a geometry");
                continue;
            }
            (Coordinates::Node(_), _) => continue,
            (Coordinates::Geographic(_), 0) => (MAX_LONGITUDE, "a longitude"),
            (Coordinates::Geographic(_), _) => (MAX_LATITUDE, "a latitude"),
            (Coordinates::Euclidean(_), _) => (MAX_COORDINATE, "a number"),
        };
        let expected =
            format!("{expected} from {:?} to {most:?}{}", -most, how_to_find(-most, most))
                .replace(".0", "");
        refuse(outside(&new(column), Some(column), (-most, most))?, "", column, &expected);
    }
    let p_column = as_column(table, &options.p);
    let p = p_column.map(|column| new(column)).or_else(|| evaluate(&expressions.value));
    if let Some(p) = &p {
        let unless = format!(" AND {}", is_none_of(p, &["true", "false"]));
        let expected =
            format!("a probability from 0 to 1{}", how_to_find(0.0, 1.0)).replace(".0", "");
        refuse(outside(p, p_column, PROBABILITIES.into_inner())?, &unless, &options.p, &expected);
    }
    if ![table.rowid, uniqueness.rowid.as_deref()].contains(&Some(&options.id)) {
        let id = new(&options.id);
        let condition = format!("(typeof({id}) NOT IN ('integer', 'text') OR {id} = '')");
        refuse(condition, "", &options.id, "an integer or text");
    }

    if faults.is_empty() {
        return Ok(String::new());
    }
    let needed = columns.iter().map(|column| new(column)).chain(p);
    is_site.extend(needed.map(|value| is_none_of(&value, &MISSING)));
    // The quick test comes first, since nearly every row passes it.
    let (is_site, faults) = (is_site.join(" AND "), faults.join(" OR "));
    Ok(format!("  SELECT CASE WHEN ({is_site}) IS NOT 1 THEN NULL{cases}\n  END WHERE {faults};\n"))
}

/// A condition that the row `site` has the same `key` as the row NEW.
pub fn has_key_of_new_row(key: &UniqueKey) -> String {
    let equal = |(column, collation): &(String, String)| {
        format!("site.{0} = NEW.{0} COLLATE {collation}", quote(column))
    };
    key.columns.iter().map(equal).collect::<Vec<_>>().join(" AND ")
}

fn is_none_of(value: &str, words: &[&str]) -> String {
    let words: Vec<String> = words.iter().map(|word| literal(word)).collect();
    format!("trim({value}, char(9, 10, 12, 13, 32)) COLLATE NOCASE NOT IN ({})", words.join(", "))
}

fn new(column: &str) -> String {
    format!("NEW.{}", quote(column))
}
