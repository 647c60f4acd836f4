//! The forms that arguments take: names, numbers, counts, and a partition with a point.

use rusqlite::types::ValueRef;

use crate::crs::CrsKind;
use crate::dataset::{Error, Result, View};
use crate::index::Space;
use crate::index::support::memory;
use crate::sql::boundary::Argument;
use crate::store::value::{self, is_absent, is_missing, parse_number, show};

/// Room for the coordinates of any point.
pub type Point = [f64; 16];

/// The dataset's name, or `None` for NULL.
#[inline(always)]
pub fn name<'a>(argument: Option<&'a Argument>, usage: &str) -> Result<Option<&'a [u8]>> {
    match argument.map(Argument::get).transpose()? {
        Some(ValueRef::Text(name)) => Ok(Some(name)),
        Some(ValueRef::Null) => Ok(None),
        other => Err(no_name(other, usage)),
    }
}

pub fn text<'a>(argument: &'a Argument, what: &str) -> Result<&'a str> {
    let value = argument.get()?;
    value.as_str().map_err(|_| unexpected(what, "text", value))
}

#[inline(always)]
pub fn values<const N: usize>(arguments: &[Argument; N]) -> Result<[ValueRef<'_>; N]> {
    let mut values = [ValueRef::Null; N];
    for (value, argument) in values.iter_mut().zip(arguments) {
        *value = argument.get()?;
    }
    Ok(values)
}

/// The values of a JSON array of ids, for `read`. `what` names the argument.
pub fn with_ids<T>(
    value: ValueRef,
    what: &str,
    read: impl FnOnce(&[ValueRef]) -> Result<T>,
) -> Result<T> {
    const BYTES_PER_ID: usize = 256;
    let malformed = || unexpected(what, "a JSON array of ids", value);
    let ValueRef::Text(json) = value else { return Err(malformed()) };
    // The parser aborts if it lacks memory, and each id is copied a few times.
    let commas = json.iter().filter(|&&byte| byte == b',').count();
    memory::check_room(BYTES_PER_ID.saturating_mul(commas).saturating_add(4 * json.len()))?;
    let ids: Vec<serde_json::Value> = serde_json::from_slice(json).map_err(|_| malformed())?;
    let ids = ids.iter().map(|id| match id {
        serde_json::Value::Null => Some(ValueRef::Null),
        serde_json::Value::String(text) => Some(text.as_str().into()),
        _ => id.as_i64().map(ValueRef::Integer).or(id.as_f64().map(ValueRef::Real)),
    });
    read(&ids.collect::<Option<Vec<_>>>().ok_or_else(malformed)?)
}

/// A number, or `None` for NULL.
#[inline(always)]
pub fn number(value: ValueRef, what: &str) -> Result<Option<f64>> {
    match value::number(value) {
        None if value != ValueRef::Null => Err(unexpected(what, "a number", value)),
        number => Ok(number),
    }
}

/// A number, or `None` if it is missing, as it would be in a site.
#[inline(always)]
pub fn number_or_missing(value: ValueRef, what: &str) -> Result<Option<f64>> {
    match value::number(value) {
        None if !is_absent(value) => Err(unexpected(what, "a number", value)),
        number => Ok(number),
    }
}

/// A whole number from 0, or `None` for NULL.
#[inline(always)]
pub fn count(value: ValueRef, what: &str) -> Result<Option<usize>> {
    if let ValueRef::Integer(count @ 0..) = value {
        return Ok(Some(count.try_into().unwrap_or(usize::MAX)));
    }
    match number(value, what)? {
        Some(count) if count < 0.0 || count != count.trunc() => {
            Err(unexpected(what, "a whole number, 0 or more", value))
        }
        count => Ok(count.map(|count| count as usize)),
    }
}

/// Selects the partition that `arguments` start with, if the dataset has partitions, and gives the
/// rest. `false` comes with them if the partition is NULL. `None` if it is not given.
#[inline(always)]
pub fn partition<'a>(
    view: &mut View,
    arguments: &'a [Argument],
) -> Result<Option<(bool, &'a [Argument])>> {
    if view.partition_column().is_none() {
        return Ok(Some((true, arguments)));
    }
    let Some((partition, rest)) = arguments.split_first() else { return Ok(None) };
    let partition = partition.get()?;
    view.select(partition)?;
    Ok(Some((partition != ValueRef::Null, rest)))
}

/// Reads `[partition,] point`: selects the one and gives the other as the index takes it, or `None` if any part is NULL.
#[inline(always)]
pub fn place<'a>(
    view: &mut View,
    arguments: &[Argument],
    point: &'a mut Point,
) -> Result<Option<&'a [f64]>> {
    let point = &mut point[..view.space().dimensions()];
    let Some((mut is_known, coordinates)) = partition(view, arguments)? else {
        return Err(wrong_count(view, 0));
    };
    if let [only] = coordinates {
        match only.get()? {
            value if view.takes_nodes() => {
                let Some(node) = view.node(value)? else { return Ok(None) };
                point[0] = node;
                return Ok(is_known.then_some(point));
            }
            ValueRef::Text(text) if text.trim_ascii_start().starts_with(b"[") => {
                let (found, is_complete) = array(text, point, "the point")?;
                view.kind().to_index(point);
                return match found == point.len() {
                    true => Ok((is_known && is_complete).then_some(point)),
                    false => Err(wrong_length(view, found)),
                };
            }
            value if point.len() == 1 => {
                let coordinate = number_or_missing(value, "a coordinate")?;
                point[0] = coordinate.unwrap_or_default();
                return Ok((is_known && coordinate.is_some()).then_some(point));
            }
            value if is_absent(value) => return Ok(None),
            _ => {}
        }
    }
    if coordinates.len() != point.len() {
        return Err(wrong_count(view, arguments.len()));
    }
    for (place, argument) in point.iter_mut().zip(coordinates) {
        match number_or_missing(argument.get()?, "a coordinate")? {
            Some(number) => *place = number,
            None => is_known = false,
        }
    }
    view.kind().to_index(point);
    Ok(is_known.then_some(point))
}

/// Fills `numbers` from a flat JSON array, without allocating. It gives the array's length, and
/// whether no element was missing.
pub fn array(json: &[u8], numbers: &mut [f64], what: &str) -> Result<(usize, bool)> {
    let malformed = || unexpected(what, "a JSON array of numbers", ValueRef::Text(json));
    let text = str::from_utf8(json.trim_ascii()).ok();
    let elements =
        text.and_then(|text| text.strip_prefix('[')?.strip_suffix(']')).ok_or_else(malformed)?;
    let (mut length, mut is_complete) = (0, true);
    for element in
        elements.split(',').map(str::trim_ascii).filter(|_| !elements.trim_ascii().is_empty())
    {
        // json_array quotes the numbers that a table keeps as text.
        let bare =
            element.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(element);
        match (parse_number(bare), numbers.get_mut(length)) {
            (Some(number), Some(place)) => *place = number,
            (Some(_), None) => {}
            (None, _) if !element.is_empty() && is_missing(bare.as_bytes()) => is_complete = false,
            (None, _) => return Err(malformed()),
        }
        length += 1;
    }
    Ok((length, is_complete))
}

#[cold]
pub fn unexpected(what: &str, expected: &str, found: ValueRef) -> Error {
    Error::usage(format!("expected {what} to be {expected}, found {}", show(found)))
}

#[cold]
fn no_name(found: Option<ValueRef>, usage: &str) -> Error {
    let found = found.map(|found| format!("expected a dataset's name, found {}; ", show(found)));
    Error::usage(format!("{}usage: {usage}", found.unwrap_or_default()))
}

#[cold]
pub fn wrong_partition(view: &View, usage: &str) -> Error {
    let name = String::from_utf8_lossy(view.name());
    Error::usage(match view.partition_column() {
        Some(column) => format!(
            "dataset '{name}' expects a value of its partition column {column}; usage: {usage}"
        ),
        None => format!("dataset '{name}' has no partitions; usage: {usage}"),
    })
}

#[cold]
fn wrong_count(view: &View, found: usize) -> Error {
    let partition = view
        .partition_column()
        .map(|column| format!("a value of its partition column {column} and then "));
    let (name, point) = (String::from_utf8_lossy(view.name()), coordinates(view));
    let plural = if found == 1 { "" } else { "s" };
    let forms = if view.takes_nodes() { "" } else { ", as numbers or one JSON array" };
    Error::usage(format!(
        "dataset '{name}' expects {}{point}{forms}; found {found} argument{plural} there",
        partition.unwrap_or_default()
    ))
}

#[cold]
fn wrong_length(view: &View, found: usize) -> Error {
    let (name, point) = (String::from_utf8_lossy(view.name()), coordinates(view));
    Error::usage(format!("dataset '{name}' expects {point}; found an array of {found}"))
}

fn coordinates(view: &View) -> String {
    match view.space() {
        _ if view.takes_nodes() => "the id of a node or an origin".into(),
        _ if view.kind() == CrsKind::WebMercator => "2 coordinates (x, y)".into(),
        Space::Sphere => "2 coordinates (longitude, latitude)".into(),
        Space::Euclidean(1) => "1 coordinate".into(),
        Space::Euclidean(dimensions) => format!("{dimensions} coordinates"),
    }
}
