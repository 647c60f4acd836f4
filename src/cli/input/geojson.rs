//! GeoJSON points, through `geojson`: a column for each property, then the coordinates.

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use geojson::feature::Id;
use geojson::{Feature, GeoJson, GeometryValue, JsonObject, JsonValue};

use super::rows::{Cell, MAX_COLUMNS, Rows};
use super::{bytes::Bytes, header::same, reader::Input};

/// Reads one GeoJSON object, or a sequence of them.
pub fn read(mut text: Bytes) -> Result<Input> {
    let mut json = Vec::new();
    text.read_to_end(&mut json)?;
    let (mut features, mut geographic) = (Vec::new(), true);
    for object in serde_json::Deserializer::from_slice(&json).into_iter() {
        match object.context("it is not valid GeoJSON")? {
            GeoJson::FeatureCollection(collection) => {
                geographic &= !collection.foreign_members.as_ref().is_some_and(is_projected);
                features.extend(collection.features);
            }
            GeoJson::Feature(feature) => features.push(feature),
            GeoJson::Geometry(geometry) => features.push(geometry.into()),
        }
    }

    let (mut names, mut columns) = (Vec::new(), HashSet::new());
    for feature in &mut features {
        move_id_to_properties(feature);
        for (name, _) in feature.properties_iter() {
            if columns.insert(name.clone()) {
                names.push(name.clone());
            }
        }
        ensure!(names.len() + 2 <= MAX_COLUMNS, "it is over the limit of {MAX_COLUMNS} columns");
    }

    let mut rows = Rows::default();
    for (feature, number) in features.iter().zip(1..) {
        for name in &names {
            match feature.property(name).unwrap_or(&JsonValue::Null) {
                JsonValue::Null => rows.push(Cell::Empty),
                JsonValue::Bool(truth) => rows.push(Cell::Integer(i64::from(*truth))),
                JsonValue::String(text) => rows.push(Cell::Text(text)),
                JsonValue::Number(n) if n.is_i64() => {
                    rows.push(n.as_i64().map_or(Cell::Empty, Cell::Integer))
                }
                JsonValue::Number(n) if n.is_f64() => {
                    rows.push(n.as_f64().map_or(Cell::Empty, Cell::Real))
                }
                other => rows.push(Cell::Text(&other.to_string())),
            }
        }
        rows.push_position(position(feature).with_context(|| format!("feature {number}"))?);
        rows.end_row(number);
    }
    let mut input = Input::new(names, rows, "feature");
    input.add_position_columns(geographic);
    Ok(input)
}

/// Whether a `crs` member, from before RFC 7946, names a system other than longitude and latitude.
fn is_projected(members: &JsonObject) -> bool {
    let name = members.get("crs").and_then(|crs| crs["properties"]["name"].as_str());
    // WGS 84 twice, then NAD83, ETRS89, GDA94 and GDA2020.
    let geographic = ["CRS84", "4326", "4269", "4258", "4283", "7844"];
    name.and_then(|name| name.rsplit([':', '/']).next()).is_some_and(|c| !geographic.contains(&c))
}

fn move_id_to_properties(feature: &mut Feature) {
    let Some(id) = feature.id.take() else { return };
    let properties = feature.properties.get_or_insert_default();
    if !properties.keys().any(|name| same(name, "id")) {
        let id = match id {
            Id::String(text) => text.into(),
            Id::Number(number) => number.into(),
        };
        properties.shift_insert(0, "id".to_owned(), id);
    }
}

/// The first two coordinates of a feature's point, or none if it has no geometry.
fn position(feature: &Feature) -> Result<Option<[f64; 2]>> {
    let point = match feature.geometry.as_ref().map(|geometry| &geometry.value) {
        None => return Ok(None),
        Some(GeometryValue::Point { coordinates }) => coordinates,
        Some(GeometryValue::MultiPoint { coordinates }) if coordinates.len() == 1 => {
            &coordinates[0]
        }
        Some(other) => bail!("its geometry is a {}, not a Point", other.type_name()),
    };
    Ok(point.as_slice().first_chunk().copied())
}
