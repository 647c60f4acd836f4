//! JSON: GeoJSON features, or any records, as one document or a sequence of them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use serde_json::{Map, Value, value::RawValue};

use super::header::{self, same};
use super::limit::Limit;
use super::reader::Contents;
use super::request::ReadRequest;
use super::rows::{CELL_BYTES, FileCell, MAX_COLUMNS, Rows};
use super::{geometry, unread};
use crate::crs::Crs;

/// How deep in a document its records are looked for. GBFS has them at 2.
const SEARCHED_DEPTH: usize = 4;
/// What starts each text of an RFC 8142 sequence.
const RECORD_SEPARATOR: u8 = 0x1e;
const INVALID: &str = "it is not valid GeoJSON or JSON";

/// Members that are not parsed yet, so that only one record at a time is a tree in memory.
type Object<'a> = BTreeMap<String, &'a RawValue>;

pub fn is_json(start: &[u8]) -> bool {
    match start.trim_ascii_start() {
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [b'{' | b'[' | b']', ..]),
        start => matches!(start, [b'{' | RECORD_SEPARATOR, ..]),
    }
}

pub fn read(mut json: Vec<u8>, limit: &Limit, request: &ReadRequest) -> Result<Contents> {
    make_standard(&mut json);
    let documents = serde_json::Deserializer::from_slice(&json).into_iter();
    let documents: Vec<&RawValue> = documents.collect::<Result<_, _>>().context(INVALID)?;
    let (mut records, mut system) = (Vec::new(), None);
    for &document in &documents {
        let Ok(object) = parse::<Object>(document) else {
            records.extend(parse::<Vec<&RawValue>>(document)?);
            continue;
        };
        unread::refuse_json(|key| object.contains_key(key))?;
        let kind = object.get("type").and_then(|kind| parse::<&str>(kind).ok()).unwrap_or_default();
        if is_geojson(kind) {
            system = object.get("crs").map(|crs| parse::<Value>(crs)).transpose()?.or(system);
        }
        match (kind, object.get("features")) {
            ("FeatureCollection", Some(features)) => {
                records.extend(parse::<Vec<&RawValue>>(features)?)
            }
            _ if is_geojson(kind) || documents.len() > 1 => records.push(document),
            _ => records = find_records(&object, request)?.unwrap_or(vec![document]),
        }
    }

    let mut table = Members::default();
    let (mut rows, mut unit) =
        (Rows::default(), if records.is_empty() { "feature" } else { "record" });
    for (record, number) in records.iter().zip(1..) {
        // A tree takes many times the memory of its text.
        limit.check(rows.bytes() + record.get().len() * CELL_BYTES)?;
        let record: Map<String, Value> =
            parse(record).with_context(|| format!("{unit} {number}"))?;
        let kind = record.get("type").and_then(Value::as_str).unwrap_or_default();
        if number == 1
            && is_geojson(kind)
            && ["geometry", "properties", "coordinates", "geometries"]
                .iter()
                .any(|key| record.contains_key(*key))
        {
            unit = "feature";
        }
        if unit == "feature" {
            table.add_feature(record, &mut rows).with_context(|| format!("feature {number}"))?;
        } else {
            record.into_iter().for_each(|(name, value)| table.add_nested(name, value));
        }
        table.end_row(&mut rows, number)?;
    }
    if unit == "record" {
        return Ok(Contents::new(table.names, rows, unit));
    }
    table.names.insert(0, "geometry".to_owned());
    let crs = request.system(|| declared_system(&system.unwrap_or_default()))?;
    Ok(Contents { geometry: Some(0), crs, ..Contents::new(table.names, rows, unit) })
}

/// Blanks the separators of a sequence, and makes an empty string of each `NaN` that Python writes.
fn make_standard(json: &mut [u8]) {
    let (mut at, mut in_string) = (0, false);
    while at < json.len() {
        match &mut json[at..] {
            [b'"', ..] => in_string = !in_string,
            [b'\\', ..] => at += 1,
            [separator @ RECORD_SEPARATOR, ..] => *separator = b' ',
            rest @ [b'N', b'a', b'N', ..] if !in_string => {
                rest[..3].copy_from_slice(b" \"\"");
            }
            _ => {}
        }
        at += 1;
    }
}

fn parse<'a, T: serde::Deserialize<'a>>(json: &'a RawValue) -> Result<T> {
    serde_json::from_str(json.get()).context(INVALID)
}

fn is_geojson(kind: &str) -> bool {
    let single = kind.trim_start_matches("Multi");
    ["Feature", "FeatureCollection", "GeometryCollection", "Point", "LineString", "Polygon"]
        .contains(&single)
}

/// The system in a `crs` member, from before RFC 7946 allowed only WGS 84.
fn declared_system(member: &Value) -> Result<Option<Crs>> {
    let properties = &member["properties"];
    Ok(
        match [&properties["name"], &properties["code"]].into_iter().find(|value| !value.is_null())
        {
            Some(Value::String(name)) => Crs::declared(name)?,
            Some(code) => Crs::declared(&code.to_string())?,
            None => member.is_null().then_some(Crs::WGS84),
        },
    )
}

/// The list that was asked for, or else the one whose records have the most wanted names. There is
/// none where the document is itself the best record.
fn find_records<'a>(
    document: &Object<'a>,
    request: &ReadRequest,
) -> Result<Option<Vec<&'a RawValue>>> {
    let score = |object: &Object| header::score(object.keys().map(String::as_str), request);
    let (mut lists, mut level) = (Vec::new(), vec![(String::new(), document.clone())]);
    for _ in 0..SEARCHED_DEPTH {
        for (path, object) in std::mem::take(&mut level) {
            for (key, value) in object {
                if let Ok(inner) = parse::<Object>(value) {
                    level.push((format!("{path}{key}."), inner));
                } else if let Ok(list) = parse::<Vec<&RawValue>>(value)
                    && let Some(Ok(first)) = list.first().map(|first| parse::<Object>(first))
                {
                    lists.push((format!("{path}{key}"), score(&first), list));
                }
            }
        }
    }
    if request.layer.is_none() {
        let best = lists.iter().map(|(_, score, _)| *score).max();
        if best.is_none_or(|best| best == (0, 0) && score(document) > best) {
            return Ok(None);
        }
        lists.retain(|(_, score, _)| Some(*score) == best);
    }
    let paths: Vec<String> = lists.iter().map(|(path, ..)| path.clone()).collect();
    let chosen = request.choose_layer("list", &paths)?;
    Ok(lists.into_iter().find(|(path, ..)| path == chosen).map(|(.., list)| list))
}

/// The names met so far, and the values of the current record by column.
#[derive(Default)]
struct Members {
    names: Vec<String>,
    places: HashMap<String, usize>,
    values: Vec<Value>,
}

impl Members {
    fn add(&mut self, name: String, value: Value) {
        let place = *self.places.entry(name).or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.names.len() - 1
        });
        self.values.resize(self.values.len().max(place + 1), Value::Null);
        self.values[place] = value;
    }

    /// Gives the members of an object a column each, as `position.lat`. A geometry stays whole.
    fn add_nested(&mut self, name: String, value: Value) {
        match value {
            Value::Object(members) if !value["type"].as_str().is_some_and(is_geojson) => {
                members
                    .into_iter()
                    .for_each(|(key, value)| self.add_nested(format!("{name}.{key}"), value));
            }
            value => self.add(name, value),
        }
    }

    fn add_feature(&mut self, feature: Map<String, Value>, rows: &mut Rows) -> Result<()> {
        let mut feature = Value::Object(feature);
        let shape = if feature["type"] == "Feature" { &feature["geometry"] } else { &feature };
        rows.push_geometry(geometry::of_geojson(shape)?);
        let properties = match feature["properties"].take() {
            Value::Object(properties) => properties,
            _ => Map::new(),
        };
        if !feature["id"].is_null() && !properties.keys().any(|name| same(name, "id")) {
            self.add("id".to_owned(), feature["id"].take());
        }
        properties.into_iter().for_each(|(name, value)| self.add(name, value));
        Ok(())
    }

    fn end_row(&mut self, rows: &mut Rows, number: u64) -> Result<()> {
        ensure!(self.names.len() <= MAX_COLUMNS, "it is over the limit of {MAX_COLUMNS} columns");
        for value in self.values.drain(..) {
            match (&value, value.as_i64(), value.as_f64().filter(|_| value.is_f64())) {
                (_, Some(integer), _) => rows.push(FileCell::Integer(integer)),
                (.., Some(real)) => rows.push(FileCell::Real(real)),
                (Value::Null, ..) => rows.push(FileCell::Empty),
                (Value::Bool(truth), ..) => rows.push(FileCell::Integer(i64::from(*truth))),
                (Value::String(text), ..) => rows.push(FileCell::Text(text)),
                _ => rows.push(FileCell::Text(&value.to_string())),
            }
        }
        rows.end_row(number);
        Ok(())
    }
}
