//! Which columns of an SQL result say where a row is, and in which coordinate system.

use anyhow::{Context, Result, bail, ensure};
use geo::{Geometry, MultiLineString, MultiPoint, MultiPolygon};
use rusqlite::types::ValueRef;

use crate::cli::database::Database;
use crate::cli::input::{FileCell, geometry, same};
use crate::cli::report::Usage;
use crate::crs::Crs;
use crate::store::geometry::{layers, system};
use crate::store::options::Coordinates;
use crate::store::reader::Reader;
use crate::store::request::default_coordinates;
use crate::store::value;

/// A result, and what it may have come from.
pub struct Origin<'a> {
    pub database: &'a Database,
    /// The one dataset to go by, if the user has named it.
    pub dataset: Option<&'a str>,
    pub columns: &'a [String],
}

impl Origin<'_> {
    /// The first of a row's values that is a geometry.
    pub fn geometry(&self, row: &[ValueRef]) -> Result<Option<ResultPosition>> {
        let decoded: Vec<_> = row.iter().map(|&value| decode(value).ok().flatten()).collect();
        let found =
            decoded.iter().enumerate().find_map(|(column, own)| Some((column, own.as_ref()?)));
        let Some((column, (first, srid))) = found else { return Ok(None) };
        let mut srids = Vec::from_iter(*srid);
        // Plain WKB declares nothing, but its column may be a layer's.
        if srid.is_none() && row[column].as_blob().is_ok() && self.dataset.is_none() {
            let layers = layers(self.database, "main")?.into_iter();
            srids.extend(
                layers
                    .filter(|layer| same(&layer.column, &self.columns[column]))
                    .map(|layer| layer.srid),
            );
        }
        let mut systems = Vec::new();
        for srid in srids {
            systems.extend(system(self.database, "main", srid)?);
        }
        if systems.is_empty() {
            systems.extend(self.datasets()?.into_iter().map(|dataset| dataset.positions.crs));
        }
        let is_first =
            |&column: &usize| decoded[column].as_ref().is_some_and(|own| own.0 == *first);
        let columns = (0..row.len()).filter(is_first).collect();
        Ok(Some(ResultPosition { columns, is_geometry: true, srid: *srid, crs: only(systems)? }))
    }

    /// The columns named as a dataset's coordinates are, or else as usual.
    pub fn coordinates(&self) -> Result<Option<ResultPosition>> {
        let find = |coordinates: &Coordinates| -> Option<Vec<usize>> {
            let names = coordinates.columns().first_chunk::<2>()?.iter();
            names.map(|name| self.columns.iter().position(|own| same(own, name))).collect()
        };
        let datasets = self.datasets()?;
        let own = datasets.iter().find_map(|dataset| find(&dataset.options.coordinates));
        let usual = default_coordinates(self.columns).ok().flatten();
        let (columns, systems) = match (own, usual.as_ref().and_then(find)) {
            (Some(columns), _) => {
                let named = datasets.into_iter().filter(|dataset| {
                    find(&dataset.options.coordinates).as_ref() == Some(&columns)
                });
                let systems = named.map(|dataset| dataset.positions.crs).collect();
                (columns, systems)
            }
            (_, Some(columns)) if matches!(usual, Some(Coordinates::Geographic(_))) => {
                (columns, vec![Crs::WGS84])
            }
            (_, Some(columns)) => {
                let systems = datasets.into_iter().map(|dataset| dataset.positions.crs);
                (columns, systems.filter(|crs| !crs.is_geographic()).collect())
            }
            _ => return Ok(None),
        };
        Ok(Some(ResultPosition { columns, is_geometry: false, srid: None, crs: only(systems)? }))
    }

    fn datasets(&self) -> Result<Vec<Reader>> {
        let names =
            self.dataset.map_or_else(|| self.database.names(), |name| Ok(vec![name.into()]))?;
        let read =
            |name: &String| Ok(Reader::new(self.database, &self.database.definition(name)?)?);
        names.iter().map(read).collect()
    }
}

fn only(mut systems: Vec<Crs>) -> Result<Crs> {
    systems.dedup();
    if let [one, other, ..] = &systems[..] {
        let (one, other) = (one.name(), other.name());
        bail!(Usage(format!(
            "the result could be in {one} or {other}; give --name with a dataset in its system"
        )));
    }
    Ok(systems.pop().unwrap_or(Crs::NONE))
}

pub struct ResultPosition {
    /// Two coordinates, or a geometry and then any other spellings of it.
    columns: Vec<usize>,
    is_geometry: bool,
    /// What the first geometry declares.
    srid: Option<i32>,
    pub crs: Crs,
}

impl ResultPosition {
    /// The columns that are not written as properties too.
    pub fn geometry_columns(&self) -> &[usize] {
        if self.is_geometry { &self.columns } else { &[] }
    }

    pub fn of(&self, row: &[ValueRef]) -> Result<Option<Geometry>> {
        let field = |place: usize| row[self.columns[place]];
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
        ValueRef::Blob(blob) => geometry::decode(FileCell::Blob(blob))?,
        // That of `lnn_cells` is in its dataset's system, whatever GeoJSON's default is.
        ValueRef::Text(json @ [b'{', ..]) => {
            (geometry::decode(FileCell::Text(str::from_utf8(json)?))?.0, None)
        }
        ValueRef::Text(text) => geometry::decode(FileCell::Text(str::from_utf8(text)?))?,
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
