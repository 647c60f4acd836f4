//! A layer of a GeoPackage or SpatiaLite file, or any table of a SQLite database, read where it
//! lies and left unchanged.

use std::path::Path;

use anyhow::{Context, Result, bail};
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::header::same;
use super::reader::{Input, Request};
use super::rows::{Cell, Rows};
use crate::cli::{database, report::unknown};
use crate::store::catalogue::find_table;
use crate::store::geometry::{self, point_of_geometry};
use crate::store::{table::Table, value::show};

/// Each format's list of layers, with the columns that name a layer and its geometry.
const LAYER_LISTS: [(&str, &str); 2] = [
    ("gpkg_geometry_columns", "table_name, column_name"),
    ("geometry_columns", "f_table_name, f_geometry_column"),
];

pub fn read(path: &Path, request: &Request) -> Result<Input> {
    let connection = database::open_to_read(path)?;
    let layers = layers(&connection)?;
    let names = match layers.is_empty() || request.layer.is_some() {
        true => Table::names(&connection, "main")?,
        false => layers.iter().map(|(table, _)| table.clone()).collect(),
    };
    let table = find_table(&connection, request.choose_layer("layer", &names)?)?;
    let listed = layers.iter().find(|(name, _)| same(name, &table.name)).map(|(_, column)| column);

    let mut statement = connection.prepare(&format!("SELECT * FROM {}", table.sql()))?;
    let all = &table.columns;
    let find = |name: &String| {
        all.iter().position(|column| same(column, name)).ok_or_else(|| unknown("column", name, all))
    };
    let geometry = request.geometry.as_ref().or(listed).map(find).transpose()?;
    let others: Vec<usize> = (0..all.len()).filter(|&column| Some(column) != geometry).collect();

    let mut rows = Rows::default();
    let (mut cursor, mut number) = (statement.query([])?, 0);
    while let Some(row) = cursor.next()? {
        number += 1;
        for &column in &others {
            match row.get_ref(column)? {
                ValueRef::Null => rows.push(Cell::Empty),
                ValueRef::Integer(integer) => rows.push(Cell::Integer(integer)),
                ValueRef::Real(real) => rows.push(Cell::Real(real)),
                ValueRef::Text(text) => rows.push(Cell::Text(&String::from_utf8_lossy(text))),
                ValueRef::Blob(blob) => rows.push(Cell::Blob(blob)),
            }
        }
        if let Some(column) = geometry {
            let place = || format!("row {number}, column {}", all[column]);
            rows.push_position(point(row.get_ref(column)?).with_context(place)?);
        }
        rows.end_row(number);
    }

    let mut input =
        Input::new(others.iter().map(|&column| all[column].clone()).collect(), rows, "row");
    if let [key] = table.primary_key(&connection)?.as_slice() {
        input.key = input.column(key);
    }
    if let Some(column) = geometry {
        let sql = format!(
            "SELECT {0} FROM {1} WHERE {0} NOT NULL",
            crate::dataset::quote(&all[column]),
            table.sql()
        );
        let first = connection.query_row(&sql, [], |row| row.get::<_, Vec<u8>>(0));
        let own =
            first.ok().and_then(|blob| geometry::parse(&blob).ok()).map_or(0, |point| point.srid);
        let listed = geometry::layers(&connection, "main")?;
        let srid = listed
            .iter()
            .find(|layer| same(&layer.table, &table.name))
            .map_or(own, |layer| layer.srid);
        let crs = geometry::system(&connection, "main", srid)?;
        input.add_position_columns(crs.is_some_and(|crs| crs.is_geographic()));
    }
    Ok(input)
}

fn point(value: ValueRef) -> Result<Option<[f64; 2]>> {
    match value {
        ValueRef::Null => Ok(None),
        ValueRef::Blob(blob) => Ok(point_of_geometry(blob)?),
        other => bail!("{} is not a geometry", show(other)),
    }
}

/// The registered layers, each with its geometry column.
fn layers(connection: &Connection) -> Result<Vec<(String, String)>> {
    let mut layers = Vec::new();
    for (list, columns) in LAYER_LISTS {
        if connection.table_exists(None, list)? {
            let mut statement = connection.prepare(&format!("SELECT {columns} FROM {list}"))?;
            for layer in statement.query_map([], |row| row.try_into())? {
                layers.push(layer?);
            }
        }
    }
    Ok(layers)
}
