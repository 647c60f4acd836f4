//! The result of an SQL statement. For a map, its columns say where each row is.

use std::ffi::CStr;
use std::ptr::null_mut;

use anyhow::{Context, Result, bail, ensure};
use geo::{Geometry, MultiLineString, MultiPoint, MultiPolygon};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Row, Statement, ffi};

use super::destination::Destination;
use super::file::Pending;
use super::layout::{Layout, Unit};
use super::shape::Shape;
use super::writer::Writer;
use crate::cli::input::{Cell, geometry};
use crate::crs::Crs;
use crate::store::options::Coordinates;
use crate::store::request::default_coordinates;
use crate::store::{geometry::system, value};

/// How many rows may come before the first geometry.
const LOOK_AHEAD: usize = 10_000;

/// The system of the datasets that a statement can use, or `None` without any.
pub type SitesSystem<'a> = &'a dyn Fn() -> Result<Option<Crs>>;

/// Runs a statement and writes its result, if it has columns. A file is for the caller to keep.
pub fn write(
    db: &Connection,
    statement: &mut Statement,
    destination: &Destination,
    sites: SitesSystem,
) -> Result<Option<Pending>> {
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let (format, subtypes) = (destination.format(), Subtypes::of(db, statement));
    let mut rows = statement.query([])?;
    if names.is_empty() {
        while rows.next()?.is_some() {}
        return Ok(None);
    }
    let (mut ahead, mut position) = (Vec::<Vec<(Value, bool)>>::new(), None);
    while format.has_geometry() && position.is_none() && ahead.len() < LOOK_AHEAD {
        let Some(row) = rows.next()? else { break };
        let fields: Vec<_> = subtypes.fields(row, names.len()).collect();
        position = Position::of_geometry(db, &fields, sites)?;
        let owned = fields.into_iter().map(|(value, is_json)| Ok((value.try_into()?, is_json)));
        ahead.push(owned.collect::<Result<_>>()?);
    }
    if format.has_geometry() && position.is_none() {
        position = Position::of_coordinates(&names, sites)?;
    }

    let hidden = position.as_ref().map_or(&[][..], Position::geometry_columns);
    let shown: Vec<usize> = (0..names.len()).filter(|column| !hidden.contains(column)).collect();
    let layout =
        Layout::new(format, shown.iter().map(|&column| (names[column].clone(), Unit::Exact)));
    let mut writer =
        Writer::new(destination, &layout, position.as_ref().map(|position| &position.crs))?;
    let mut write = |fields: &[Field]| {
        let geometry =
            position.as_ref().map(|position| position.geometry(fields)).transpose()?.flatten();
        writer.row_with(geometry.as_ref().map_or(Shape::None, Shape::Other), |out| {
            for (place, &column) in shown.iter().enumerate() {
                match fields[column] {
                    (ValueRef::Text(json), true) => layout.json(out, place, json),
                    (value, _) => layout.field(out, place, value),
                }
            }
        })
    };
    for row in &ahead {
        write(&row.iter().map(|(value, is_json)| (value.into(), *is_json)).collect::<Vec<_>>())?;
    }
    while let Some(row) = rows.next()? {
        write(&subtypes.fields(row, names.len()).collect::<Vec<_>>())?;
    }
    writer.close()
}

/// A value, and whether SQLite marks it as JSON.
type Field<'a> = (ValueRef<'a>, bool);

/// A statement's handle, for the subtypes of its values. rusqlite gives neither.
struct Subtypes(*mut ffi::sqlite3_stmt);

impl Subtypes {
    /// The statement must be the newest with its text, and must outlive the result.
    fn of(db: &Connection, statement: &Statement) -> Self {
        let (sql, mut handle) = (statement.expanded_sql().unwrap_or_default(), null_mut());
        // SAFETY: the connection is open, and each handle is one of its live statements.
        unsafe {
            loop {
                handle = ffi::sqlite3_next_stmt(db.handle(), handle);
                let own = ffi::sqlite3_sql(handle);
                if handle.is_null()
                    || !own.is_null() && CStr::from_ptr(own).to_bytes() == sql.as_bytes()
                {
                    return Self(handle);
                }
            }
        }
    }

    fn fields<'a>(&self, row: &'a Row, width: usize) -> impl Iterator<Item = Field<'a>> {
        let handle = self.0;
        (0..width).map(move |column| {
            // SAFETY: the statement is on `row`, and only this thread uses the connection.
            let subtype = (!handle.is_null()).then(|| unsafe {
                ffi::sqlite3_value_subtype(ffi::sqlite3_column_value(handle, column as i32))
            });
            (row.get_ref_unwrap(column), subtype == Some(b'J'.into()))
        })
    }
}

struct Position {
    /// Two coordinates, or a geometry and then any other spellings of it.
    columns: Vec<usize>,
    is_geometry: bool,
    /// What the first geometry declares.
    srid: Option<i32>,
    crs: Crs,
}

impl Position {
    /// The first of `fields` that is a geometry.
    fn of_geometry(db: &Connection, fields: &[Field], sites: SitesSystem) -> Result<Option<Self>> {
        let decoded: Vec<_> = fields.iter().map(|field| decode(field.0).ok().flatten()).collect();
        let Some((first, srid)) = decoded.iter().flatten().next() else { return Ok(None) };
        let is_first =
            |&column: &usize| decoded[column].as_ref().is_some_and(|own| own.0 == *first);
        let crs = match system(db, "main", srid.unwrap_or(0))? {
            Some(declared) => declared,
            None => sites()?.unwrap_or(Crs::NONE),
        };
        let columns = (0..fields.len()).filter(is_first).collect();
        Ok(Some(Self { columns, is_geometry: true, srid: *srid, crs }))
    }

    fn of_coordinates(names: &[String], sites: SitesSystem) -> Result<Option<Self>> {
        let Ok(Some(found)) = default_coordinates(names) else { return Ok(None) };
        let [x, y, ..] = found.columns() else { return Ok(None) };
        let crs = match found {
            Coordinates::Geographic(_) => {
                sites().ok().flatten().filter(Crs::is_geographic).unwrap_or(Crs::WGS84)
            }
            _ => sites()?.unwrap_or(Crs::NONE),
        };
        let columns =
            [x, y].iter().filter_map(|&own| names.iter().position(|name| name == own)).collect();
        Ok(Some(Self { columns, is_geometry: false, srid: None, crs }))
    }

    fn geometry_columns(&self) -> &[usize] {
        if self.is_geometry { &self.columns } else { &[] }
    }

    fn geometry(&self, fields: &[Field]) -> Result<Option<Geometry>> {
        let field = |place: usize| fields[self.columns[place]].0;
        if !self.is_geometry {
            let point = value::number(field(0)).zip(value::number(field(1)));
            let point = point.filter(|(x, y)| x.is_finite() && y.is_finite());
            return Ok(point.map(|point| Geometry::Point(point.into())));
        }
        let decoded =
            decode(field(0)).context("the result's column of geometries has something else")?;
        let Some((geometry, srid)) = decoded else { return Ok(None) };
        ensure!(srid == self.srid, "the result's geometries are in several coordinate systems");
        Ok(Some(geometry))
    }
}

/// A geometry in binary, WKT or GeoJSON, with its SRID. Lines and areas come as collections of them,
/// so that a layer has one type.
fn decode(value: ValueRef) -> Result<Option<(Geometry, Option<i32>)>> {
    let (geometry, srid) = match value {
        _ if value::is_absent(value) => return Ok(None),
        ValueRef::Blob(blob) => geometry::decode(Cell::Blob(blob))?,
        // That of `lnn_cells` is in its dataset's system, whatever GeoJSON's default is.
        ValueRef::Text(json @ [b'{', ..]) => {
            (geometry::decode(Cell::Text(str::from_utf8(json)?))?.0, None)
        }
        ValueRef::Text(text) => geometry::decode(Cell::Text(str::from_utf8(text)?))?,
        _ => bail!("{} is not a geometry", value::show(value)),
    };
    let parts = match geometry.map(|geometry| geometry.into_owned()) {
        None => return Ok(None),
        Some(Geometry::GeometryCollection(parts)) => parts.0,
        Some(one @ (Geometry::LineString(_) | Geometry::Polygon(_))) => vec![one],
        Some(other) => return Ok(Some((other, srid.filter(|&srid| srid > 0)))),
    };
    let whole = all(&parts).map(|parts| MultiPolygon(parts).into());
    let whole = whole.or_else(|| all(&parts).map(|parts| MultiLineString(parts).into()));
    let whole = whole.or_else(|| all(&parts).map(|parts| MultiPoint(parts).into()));
    let whole = whole.unwrap_or_else(|| Geometry::GeometryCollection(parts.into()));
    Ok(Some((whole, srid.filter(|&srid| srid > 0))))
}

fn all<T: TryFrom<Geometry>>(parts: &[Geometry]) -> Option<Vec<T>> {
    parts.iter().map(|part| part.clone().try_into().ok()).collect()
}
