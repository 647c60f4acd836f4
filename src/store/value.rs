//! What SQLite's values mean to us: numbers, ids, and keys that are equal when SQL's `=` says so.

use std::fmt::Write;

use rusqlite::types::ValueRef;

use super::names::literal;
use crate::index::Id;

/// The number in `text`, if it holds what SQLite takes for one: a decimal, perhaps with spaces around.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim_ascii();
    // Rust also reads "inf" and "NaN".
    if text.ends_with(|c: char| c.is_ascii_alphabetic()) { None } else { text.parse().ok() }
}

/// The number in an integer, a real or numeric text.
#[inline]
pub fn number(value: ValueRef) -> Option<f64> {
    match value {
        ValueRef::Real(real) => Some(real),
        ValueRef::Integer(integer) => Some(integer as f64),
        ValueRef::Text(text) => parse_number(str::from_utf8(text).ok()?),
        ValueRef::Null | ValueRef::Blob(_) => None,
    }
}

/// How R, pandas, spreadsheets, PostgreSQL and SAS write a missing value, in any letter case.
pub const MISSING: [&str; 10] =
    ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "None", "\\N", "."];

/// Whether `text` stands for a missing value where a number or a position is expected.
#[inline]
pub fn is_missing(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    MISSING.iter().any(|spelling| text.eq_ignore_ascii_case(spelling.as_bytes()))
}

/// Whether `value` is NULL or [missing](is_missing).
#[inline]
pub fn is_absent(value: ValueRef) -> bool {
    match value {
        ValueRef::Null => true,
        ValueRef::Text(text) => is_missing(text),
        _ => false,
    }
}

/// The truth in `true` or `false`, in any letter case.
pub fn parse_boolean(text: &[u8]) -> Option<bool> {
    let is = |word: &[u8]| text.trim_ascii().eq_ignore_ascii_case(word);
    (is(b"true") || is(b"false")).then(|| is(b"true"))
}

/// The id in an integer or in text.
#[inline]
pub fn id(value: ValueRef<'_>) -> Option<Id<'_>> {
    match value {
        ValueRef::Integer(integer) => Some(Id::Integer(integer)),
        ValueRef::Text(text) => str::from_utf8(text).ok().map(Id::Text),
        _ => None,
    }
}

/// The p in a number, or in `true` or `false`.
#[inline]
pub fn probability(value: ValueRef) -> Option<f64> {
    number(value).or_else(|| parse_boolean(value.as_bytes().ok()?).map(f64::from))
}

pub const EXPECTED_NODE: &str = "expected a node's id, a whole number or text";

/// The id of a node. Tables that were imported apart spell it differently, so 7, 7.0 and '7' are one;
/// but '07' is text, as a postcode is.
#[inline]
pub fn node_id(value: ValueRef<'_>) -> Option<Id<'_>> {
    match id(whole(value))? {
        Id::Text("") => None,
        Id::Text(text) => {
            let digits = text.strip_suffix(".0").unwrap_or(text);
            let is_plain = digits == "0" || !digits.trim_start_matches('-').starts_with(['0', '+']);
            Some(digits.parse().ok().filter(|_| is_plain).map_or(Id::Text(text), Id::Integer))
        }
        integer => Some(integer),
    }
}

/// `value` for a message: as an SQL literal, cut short if it is long.
pub fn show(value: ValueRef) -> String {
    const LONGEST: usize = 80;
    match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(integer) => integer.to_string(),
        ValueRef::Real(real) => format!("{real:?}"),
        ValueRef::Text(text) if text.len() > LONGEST => {
            show(ValueRef::Text(&text[..LONGEST])) + "..."
        }
        ValueRef::Text(text) => literal(&String::from_utf8_lossy(text)),
        ValueRef::Blob(blob) => format!("a blob of {} bytes", blob.len()),
    }
}

/// What a column converts a value to before comparing it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Affinity {
    Numeric,
    Text,
    None,
}

impl Affinity {
    /// The affinity of a declared type, by the rules in SQLite's "Datatypes", section 3.1.
    pub fn of(declared: &str, is_strict: bool) -> Self {
        let declared = declared.to_ascii_uppercase();
        let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
        match declared.as_str() {
            _ if has(&["INT"]) => Self::Numeric,
            _ if has(&["CHAR", "CLOB", "TEXT"]) => Self::Text,
            _ if has(&["BLOB"]) => Self::None,
            "" => Self::None,
            "ANY" if is_strict => Self::None,
            _ => Self::Numeric,
        }
    }

    /// `value` as `column = value` would compare it, with a whole real as the integer that it equals.
    #[inline]
    pub fn apply<'a>(self, value: ValueRef<'a>, scratch: &'a mut String) -> ValueRef<'a> {
        let mut text = |number: std::fmt::Arguments| {
            scratch.clear();
            scratch.write_fmt(number).expect("a string takes every write");
        };
        match (self, value) {
            (Self::Text, ValueRef::Integer(integer)) => text(format_args!("{integer}")),
            (Self::Text, ValueRef::Real(real)) => text(format_args!("{real:?}")),
            (Self::Numeric, ValueRef::Text(text)) => {
                let integer =
                    str::from_utf8(text.trim_ascii()).ok().and_then(|text| text.parse().ok());
                let real = || number(value).map_or(value, |real| whole(ValueRef::Real(real)));
                return integer.map_or_else(real, ValueRef::Integer);
            }
            _ => return whole(value),
        }
        ValueRef::Text(scratch.as_bytes())
    }
}

#[inline]
fn whole(value: ValueRef<'_>) -> ValueRef<'_> {
    match value {
        // The cast saturates, and 2^63 is the one real that it would wrongly bring back.
        ValueRef::Real(real) if real as i64 as f64 == real && real < i64::MAX as f64 => {
            ValueRef::Integer(real as i64)
        }
        _ => value,
    }
}

/// When a column takes two texts as equal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Collation {
    Binary,
    NoCase,
    RTrim,
    /// One that the host program defines.
    Custom,
}

impl Collation {
    pub fn of(name: &str) -> Self {
        match name.to_ascii_uppercase().as_str() {
            "BINARY" => Self::Binary,
            "NOCASE" => Self::NoCase,
            "RTRIM" => Self::RTrim,
            _ => Self::Custom,
        }
    }

    /// Its name in SQL. Nothing that we write names a custom one.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoCase => "NOCASE",
            Self::RTrim => "RTRIM",
            Self::Binary | Self::Custom => "BINARY",
        }
    }

    /// A value that has this [`key`](Self::key).
    pub fn value_of(key: &[u8]) -> ValueRef<'_> {
        match key.split_first().map(|(tag, bytes)| (tag, bytes, bytes.try_into())) {
            Some((b'i', _, Ok(bytes))) => ValueRef::Integer(i64::from_le_bytes(bytes)),
            Some((b'r', _, Ok(bytes))) => ValueRef::Real(f64::from_le_bytes(bytes)),
            Some((b'b', blob, _)) => ValueRef::Blob(blob),
            Some((b't', text, _)) => ValueRef::Text(text),
            _ => ValueRef::Null,
        }
    }

    /// Sets `key` to bytes that are the same for just those values that are equal to `value`.
    #[inline]
    pub fn key(self, value: ValueRef, key: &mut Vec<u8>) {
        key.clear();
        let mut set = |tag: u8, bytes: &[u8]| {
            key.push(tag);
            key.extend_from_slice(bytes);
        };
        match whole(value) {
            ValueRef::Null => set(b'n', &[]),
            ValueRef::Integer(integer) => set(b'i', &integer.to_le_bytes()),
            ValueRef::Real(real) => set(b'r', &real.to_le_bytes()),
            ValueRef::Blob(blob) => set(b'b', blob),
            ValueRef::Text(text) => {
                set(b't', text);
                match self {
                    Self::NoCase => key.make_ascii_lowercase(),
                    Self::RTrim => while key.pop_if(|last| *last == b' ').is_some() {},
                    Self::Binary | Self::Custom => {}
                }
            }
        }
    }
}
