//! A layer of a GeoPackage or SpatiaLite file, or any table or view of a SQLite database, read where
//! it lies and left unchanged.

use std::path::Path;

use anyhow::Result;
use rusqlite::types::ValueRef;

use super::header::same;
use super::limit::Limit;
use super::reader::Contents;
use super::request::ReadRequest;
use super::rows::{FileCell, Rows};
use crate::cli::database;
use crate::store::table::ROWID_NAMES;
use crate::store::{
    catalogue::Definition,
    geometry, lookup,
    names::{find, quote},
    options::Coordinates,
};

pub fn read(path: &Path, limit: &Limit, request: &ReadRequest) -> Result<Contents> {
    let connection = database::open_to_read(path)?;
    let strings = |sql: &str, parameters: &[&str]| -> rusqlite::Result<Vec<String>> {
        connection
            .prepare(sql)?
            .query_map(rusqlite::params_from_iter(parameters), |row| row.get(0))?
            .collect()
    };
    let layers = geometry::layers(&connection, "main")?;
    let mut names: Vec<String> = layers.iter().map(|layer| layer.table.clone()).collect();
    names.dedup();
    let is_candidate = |name: &String| find(&request.other_layers, name).is_none();
    names.retain(is_candidate);
    if request.layer.is_some() || names.is_empty() {
        names = lookup::table_names(&connection, "main")?;
        names.retain(|name| !["geometry_columns", "spatial_ref_sys"].contains(&name.as_str()));
        names.retain(is_candidate);
    }
    if request.layer.is_some() {
        names.extend(strings("SELECT name FROM sqlite_schema WHERE type = 'view'", &[])?);
    }
    let name = request.choose_layer("layer", &names)?;

    let select =
        |first: &str| connection.prepare(&format!("SELECT {first} * FROM main.{}", quote(name)));
    let mut statement = select("")?;
    let is_rowid = |id: &&String| ROWID_NAMES.iter().any(|name| same(name, id));
    if let Some(id) = request.id.as_ref().filter(is_rowid)
        && statement.column_index(id).is_err()
    {
        // A view has no rowid, so its rows are numbered.
        statement = select(&format!("{id} AS {id},")).unwrap_or(statement);
    }
    let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let (mut cursor, mut rows) = (statement.query([])?, Rows::default());
    while let Some(row) = cursor.next()? {
        for column in 0..columns.len() {
            match row.get_ref(column)? {
                ValueRef::Null => rows.push(FileCell::Empty),
                ValueRef::Integer(integer) => rows.push(FileCell::Integer(integer)),
                ValueRef::Real(real) => rows.push(FileCell::Real(real)),
                ValueRef::Text(text) => rows.push(FileCell::Text(&String::from_utf8_lossy(text))),
                ValueRef::Blob(blob) => rows.push(FileCell::Blob(blob)),
            }
        }
        rows.end_row(rows.len() as u64 + 1);
        limit.check(rows.bytes())?;
    }

    let mut contents = Contents::new(columns, rows, "row");
    let mut key = strings("SELECT name FROM pragma_table_info(?, 'main') WHERE pk", &[name])?;
    contents.key = key.pop().filter(|_| key.is_empty());
    let is_asked = |column| request.geometry.as_ref().is_none_or(|asked| same(asked, column));
    if let Some(layer) =
        layers.iter().find(|layer| same(&layer.table, name) && is_asked(&layer.column))
    {
        contents.geometry = contents.columns.iter().position(|column| same(column, &layer.column));
        contents.crs = request.system(|| geometry::system(&connection, "main", layer.srid))?;
    } else if request.geometry.is_none() {
        // A dataset knows the system of its table's coordinates.
        for dataset in connection.names()? {
            let Definition { source, options, .. } = connection.definition(&dataset)?;
            if let (true, Some(crs), Coordinates::Euclidean(axes)) =
                (same(&source, name), options.crs, options.coordinates)
                && let Ok(axes) = axes.try_into()
            {
                (contents.position, contents.crs) = (Some(axes), Some(crs));
            }
        }
    }
    Ok(contents)
}
