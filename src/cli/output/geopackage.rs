//! A GeoPackage with one layer. Its readers need a type for each column, which only the last row can
//! settle, so the rows gather in a temporary table first.

use std::path::Path;

use anyhow::{Context, Result};
use geo::{BoundingRect, Geometry, Rect};
use geozero::{CoordDimensions, ToWkb};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params};

use super::shape::RowShape;
use crate::crs::Crs;
use crate::store::names::{find, quote};

/// The tables and rows that version 1.2 of the standard requires.
const SCHEMA: &str = "
    PRAGMA application_id = 0x47504B47;
    PRAGMA user_version = 10200;
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    BEGIN;
    CREATE TABLE gpkg_spatial_ref_sys(srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY,
      organization TEXT NOT NULL, organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL,
      description TEXT);
    CREATE TABLE gpkg_contents(table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL,
      identifier TEXT UNIQUE, description TEXT DEFAULT '',
      last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
      min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE,
      srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
    CREATE TABLE gpkg_geometry_columns(table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name),
      column_name TEXT NOT NULL, geometry_type_name TEXT NOT NULL,
      srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id), z TINYINT NOT NULL, m TINYINT NOT NULL,
      PRIMARY KEY(table_name, column_name));
    INSERT INTO gpkg_spatial_ref_sys VALUES ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
      ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL);";

/// The number of a system without a code.
const OWN_SRID: i32 = 100_000;
/// By the tags of [`encode`]. A column has the last of these that any of its values has.
const TYPES: [&str; 5] = ["TEXT", "INTEGER", "REAL", "BLOB", "TEXT"];

/// A field on its way to [`GeoPackage::insert`]: its type, a number or a length, and any bytes.
pub fn encode(out: &mut Vec<u8>, value: ValueRef) {
    let (tag, word, bytes) = match value {
        ValueRef::Null => (0, 0, &[][..]),
        ValueRef::Integer(integer) => (1, integer as u64, &[][..]),
        ValueRef::Real(real) => (2, real.to_bits(), &[][..]),
        ValueRef::Blob(blob) => (3, blob.len() as u64, blob),
        ValueRef::Text(text) => (4, text.len() as u64, text),
    };
    out.push(tag);
    out.extend(word.to_le_bytes());
    out.extend(bytes);
}

fn decode<'a>(fields: &mut &'a [u8]) -> Option<(u8, ValueRef<'a>)> {
    let tag = *fields.split_off_first()?;
    let word = u64::from_le_bytes(fields.split_off(..8)?.try_into().ok()?);
    let value = match tag {
        0 => ValueRef::Null,
        1 => ValueRef::Integer(word as i64),
        2 => ValueRef::Real(f64::from_bits(word)),
        3 => ValueRef::Blob(fields.split_off(..word as usize)?),
        _ => ValueRef::Text(fields.split_off(..word as usize)?),
    };
    Some((tag, value))
}

pub struct GeoPackage {
    db: Connection,
    layer: String,
    /// `None` for a table without geometry.
    srid: Option<i32>,
    insert: String,
    tags: Vec<u8>,
    geometry_type: Option<&'static str>,
    extent: Option<Rect>,
}

impl GeoPackage {
    /// `path` is an empty file.
    pub fn create(path: &Path, layer: &str, width: usize, crs: Option<&Crs>) -> Result<Self> {
        let db = Connection::open(path)?;
        db.execute_batch(SCHEMA)?;
        add_system(&db, &Crs::WGS84)?;
        let srid = crs.map(|crs| add_system(&db, crs)).transpose()?;
        let columns: String = (0..width).map(|column| format!("c{column}, ")).collect();
        db.execute(&format!("CREATE TEMP TABLE gathered({columns}geometry)"), [])?;
        let insert = format!("INSERT INTO temp.gathered VALUES ({}?)", "?, ".repeat(width));
        let (layer, tags) = (layer.to_owned(), vec![0; width]);
        Ok(Self { db, layer, srid, insert, tags, geometry_type: None, extent: None })
    }

    pub fn insert(&mut self, mut fields: &[u8], shape: RowShape) -> Result<()> {
        let blob = shape.geometry().map(|geometry| self.encode_geometry(&geometry)).transpose()?;
        let mut insert = self.db.prepare_cached(&self.insert)?;
        for (place, greatest) in (1..).zip(&mut self.tags) {
            let (tag, value) = decode(&mut fields).expect("a row has a field for each column");
            *greatest = tag.max(*greatest);
            insert.raw_bind_parameter(place, value)?;
        }
        insert.raw_bind_parameter(self.tags.len() + 1, blob)?;
        Ok(insert.raw_execute().map(drop)?)
    }

    fn encode_geometry(&mut self, geometry: &Geometry) -> Result<Vec<u8>> {
        let own = match geometry {
            Geometry::Point(_) => "POINT",
            Geometry::MultiPoint(_) => "MULTIPOINT",
            Geometry::MultiLineString(_) => "MULTILINESTRING",
            Geometry::MultiPolygon(_) => "MULTIPOLYGON",
            _ => "GEOMETRY",
        };
        let is_usual = self.geometry_type.is_none_or(|usual| usual == own);
        self.geometry_type = Some(if is_usual { own } else { "GEOMETRY" });
        let bounds = geometry.bounding_rect();
        self.extent = bounds.into_iter().chain(self.extent).reduce(|a, b| {
            let least = (a.min().x.min(b.min().x), a.min().y.min(b.min().y));
            Rect::new(least, (a.max().x.max(b.max().x), a.max().y.max(b.max().y)))
        });
        let envelope = bounds.filter(|_| own != "POINT").map_or(vec![], |bounds| {
            vec![bounds.min().x, bounds.max().x, bounds.min().y, bounds.max().y]
        });
        Ok(geometry.to_gpkg_wkb(CoordDimensions::xy(), self.srid, envelope)?)
    }

    pub fn finish<'a>(self, names: impl Iterator<Item = &'a str>) -> Result<()> {
        let mut taken = vec![];
        let mut unique = |name: &str| {
            let mut names =
                (1..).map(|n| if n == 1 { name.to_owned() } else { format!("{name}_{n}") });
            let name = names.find(|name| find(&taken, name).is_none()).expect("numbers do not end");
            taken.push(name.clone());
            name
        };
        let typed =
            names.zip(&self.tags).map(|(name, &tag)| (unique(name), TYPES[usize::from(tag)]));
        let mut columns: Vec<(String, &str)> = typed.collect();
        let mut sources: Vec<String> =
            (0..columns.len()).map(|column| format!("c{column}")).collect();
        let (key, geometry) = (unique("fid"), unique("geom"));
        let (db, layer, geometry_type) =
            (&self.db, &self.layer, self.geometry_type.unwrap_or("GEOMETRY"));

        let [least, most] = [Rect::min, Rect::max].map(|corner| self.extent.map(corner));
        let [x0, y0, x1, y1] =
            [least.map(|c| c.x), least.map(|c| c.y), most.map(|c| c.x), most.map(|c| c.y)];
        db.execute(
            "INSERT INTO gpkg_contents(table_name, identifier, data_type, srs_id, min_x, min_y, max_x, max_y)
             VALUES (?1, ?1, iif(?2 IS NULL, 'attributes', 'features'), ?2, ?3, ?4, ?5, ?6)",
            params![layer, self.srid, x0, y0, x1, y1],
        )?;
        if let Some(srid) = self.srid {
            let list = "INSERT INTO gpkg_geometry_columns VALUES (?, ?, ?, ?, 0, 0)";
            db.execute(list, params![layer, geometry, geometry_type, srid])?;
            columns.push((geometry, geometry_type));
            sources.push("geometry".into());
        }
        let columns = columns.iter().map(|(name, kind)| format!(", {} {kind}", quote(name)));
        db.execute_batch(&format!(
            "CREATE TABLE main.{0}({1} INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL{2});
             INSERT INTO main.{0} SELECT rowid, {3} FROM temp.gathered;
             COMMIT",
            quote(layer),
            quote(&key),
            columns.collect::<String>(),
            sources.join(", ")
        ))?;
        Ok(self.db.close().map_err(|(_, error)| error)?)
    }
}

/// Lists a system, and gives its number.
fn add_system(db: &Connection, crs: &Crs) -> Result<i32> {
    if *crs == Crs::NONE {
        return Ok(-1);
    }
    let (authority, srid) =
        crs.code().map_or(("NONE", OWN_SRID), |(name, code)| (name, code as i32));
    // Readers look an EPSG code up by themselves.
    let wkt = crs.wkt().or((authority == "EPSG").then_some("undefined")).with_context(|| {
        format!(
            "a GeoPackage needs the WKT of {}; give that with --crs, or write GeoJSON",
            crs.name()
        )
    })?;
    let list = "INSERT OR IGNORE INTO gpkg_spatial_ref_sys VALUES (?1, ?2, ?3, ?2, ?4, NULL)";
    db.execute(list, params![crs.name(), srid, authority, wkt])?;
    Ok(srid)
}
