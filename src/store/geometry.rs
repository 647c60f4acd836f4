//! Geometries in a database: the registries of GeoPackage and SpatiaLite, and points and lines in their
//! binary formats, PostGIS's (EWKB) and plain WKB.

use geozero::GeozeroGeometry;
use geozero::error::{GeozeroError, Result as Parsed};
use geozero::wkb::{WkbDialect, process_wkb_type_geom};
use geozero::wkt::Wkt;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};

use super::names::quote;
use super::{Error, Result};
use crate::crs::{self, Crs};

/// The names of a format's tables and of their columns.
struct Registry {
    layers: &'static str,
    /// A layer's table, geometry column and SRID.
    layer: [&'static str; 3],
    systems: &'static str,
    /// A system's authority and code, then its definitions, the fullest first.
    system: [&'static str; 4],
}

const REGISTRIES: [Registry; 2] = [
    Registry {
        layers: "gpkg_geometry_columns",
        layer: ["table_name", "column_name", "srs_id"],
        systems: "gpkg_spatial_ref_sys",
        system: ["organization", "organization_coordsys_id", "definition", "definition_12_063"],
    },
    Registry {
        layers: "geometry_columns",
        layer: ["f_table_name", "f_geometry_column", "srid"],
        systems: "spatial_ref_sys",
        system: ["auth_name", "auth_srid", "srtext", "proj4text"],
    },
];

/// A geometry column that a database lists.
#[derive(Debug)]
pub struct Layer {
    pub table: String,
    pub column: String,
    /// The database's number for its system, or 0.
    pub srid: i32,
}

pub fn layers(db: &Connection, schema: &str) -> Result<Vec<Layer>> {
    let mut found = vec![];
    for Registry { layers, layer: [table, column, srid], .. } in REGISTRIES {
        let sql = format!("SELECT {table}, {column}, {srid} FROM {}.{layers}", quote(schema));
        let Some(mut list) = prepare_if_there(db, &sql)? else { continue };
        for layer in list.query_map([], |row| {
            let srid = row.get(2).unwrap_or(0).max(0);
            Ok(Layer { table: row.get(0)?, column: row.get(1)?, srid })
        })? {
            found.push(layer?);
        }
    }
    Ok(found)
}

/// The system that the database calls `srid`, or else the one with that code. It is `None` if the
/// database says that it has none.
pub fn system(db: &Connection, schema: &str, srid: i32) -> Result<Option<Crs>> {
    if srid <= 0 {
        return Ok(None);
    }
    for Registry { systems, system, layer: [.., key], .. } in REGISTRIES {
        let sql = format!("SELECT * FROM {}.{systems} WHERE {key} = ?1", quote(schema));
        let Some(mut find) = prepare_if_there(db, &sql)? else { continue };
        let listed = find.query_row([srid], |row| {
            let text = |column| row.get::<_, String>(column).unwrap_or_default();
            let code = row.get::<_, i64>(system[1]).unwrap_or_default();
            Ok([format!("{}:{code}", text(system[0])), text(system[2]), text(system[3])])
        });
        if let Some([code, definitions @ ..]) = listed.optional()? {
            return Ok(listed_system(&code, &definitions)?);
        }
    }
    Ok(Crs::of_srid(srid)?)
}

fn listed_system(code: &str, definitions: &[String; 2]) -> Result<Option<Crs>, crs::Error> {
    let [first, second] = definitions.each_ref().map(|text| Crs::declared(text));
    match (first, second, Crs::declared(code)) {
        (Ok(Some(defined)), _, code) | (Ok(None), Ok(Some(defined)), code @ Err(_)) => {
            Ok(Some(code.ok().flatten().map_or(defined.clone(), |code| defined.or_code_of(&code))))
        }
        (.., Ok(Some(coded))) => Ok(Some(coded)),
        (Err(error), ..) | (_, Err(error), _) | (.., Err(error @ crs::Error::UnknownCode(_))) => {
            Err(error)
        }
        _ => Ok(None),
    }
}

/// A statement that does not compile is about a format that this database does not have.
fn prepare_if_there<'a>(db: &'a Connection, sql: &str) -> Result<Option<rusqlite::Statement<'a>>> {
    match db.prepare(sql).map_err(Error::from) {
        Err(error) if error.is_lasting() => Ok(None),
        prepared => prepared.map(Some),
    }
}

pub fn parse(mut blob: &[u8]) -> Result<StoredPoint> {
    let (dialect, mut point) = (dialect(blob), StoredPoint::default());
    process_wkb_type_geom(&mut blob, &mut point, dialect).map_err(|_| {
        Error::usage("expected a single point in GeoPackage, SpatiaLite or WKB format")
    })?;
    Ok(point)
}

pub fn dialect(blob: &[u8]) -> WkbDialect {
    match blob {
        [b'G', b'P', ..] => WkbDialect::Geopackage,
        // A point in big-endian WKB has 0 in its second byte too, but is shorter than SpatiaLite's.
        [0, 1 | 0x81, .., 0xfe] => WkbDialect::SpatiaLite,
        [0, 0, .., 0xfe] if blob.len() >= 60 => WkbDialect::SpatiaLite,
        [0, 0x80, .., 0xfe] if blob.len().is_multiple_of(8) => WkbDialect::SpatiaLite,
        // EWKB has flags in the top byte of its type.
        [0, top, ..] | [1, _, _, _, top, ..] if *top != 0 => WkbDialect::Ewkb,
        _ => WkbDialect::Wkb,
    }
}

/// A point, or a multipoint that has no more than one.
#[derive(Default)]
pub struct StoredPoint {
    /// `None` if it is empty.
    pub position: Option<[f64; 2]>,
    /// 0 if it declares no system.
    pub srid: i32,
    in_point: bool,
}

impl geozero::GeomProcessor for StoredPoint {
    fn srid(&mut self, srid: Option<i32>) -> Parsed<()> {
        // The parts of a multipoint come without one.
        self.srid = self.srid.max(srid.unwrap_or(0));
        Ok(())
    }

    fn point_begin(&mut self, _: usize) -> Parsed<()> {
        self.in_point = true;
        Ok(())
    }

    fn multipoint_begin(&mut self, _: usize, place: usize) -> Parsed<()> {
        self.point_begin(place)
    }

    fn xy(&mut self, x: f64, y: f64, _: usize) -> Parsed<()> {
        let is_first = self.position.replace([x, y]).is_none();
        if self.in_point && is_first { Ok(()) } else { Err(GeozeroError::GeometryFormat) }
    }

    fn empty_point(&mut self, _: usize) -> Parsed<()> {
        Ok(())
    }

    /// Collections nest without limit, and the parser would follow them off the stack.
    fn geometrycollection_begin(&mut self, _: usize, _: usize) -> Parsed<()> {
        Err(GeozeroError::GeometryFormat)
    }
}

/// Adds the lines in `value`, which is binary, hexadecimal WKB or WKT, and gives their SRID or 0.
pub fn read_lines(value: ValueRef, lines: &mut Vec<Vec<[f64; 2]>>) -> Result<i32> {
    let mut reader = LineCollector { lines, srid: 0 };
    let binary = |mut blob: &[u8], reader: &mut LineCollector| {
        let dialect = dialect(blob);
        process_wkb_type_geom(&mut blob, reader, dialect)
    };
    let read = match value.as_bytes().unwrap_or_default() {
        blob if value.as_blob().is_ok() => binary(blob, &mut reader),
        text if text.starts_with(b"0") => hex::decode(text)
            .map_or(Err(GeozeroError::GeometryFormat), |blob| binary(&blob, &mut reader)),
        // The parser recurses into collections.
        text if text.iter().filter(|&&byte| byte.eq_ignore_ascii_case(&b'c')).count() > 1 => {
            Err(GeozeroError::GeometryFormat)
        }
        text => Wkt(text).process_geom(&mut reader),
    };
    read.map_err(|_| Error::usage("expected a line in GeoPackage, SpatiaLite, WKB or WKT format"))?;
    reader.lines.retain(|line| !line.is_empty());
    Ok(reader.srid)
}

struct LineCollector<'a> {
    lines: &'a mut Vec<Vec<[f64; 2]>>,
    srid: i32,
}

impl geozero::GeomProcessor for LineCollector<'_> {
    fn srid(&mut self, srid: Option<i32>) -> Parsed<()> {
        self.srid = self.srid.max(srid.unwrap_or(0));
        Ok(())
    }

    fn linestring_begin(&mut self, _: bool, _: usize, _: usize) -> Parsed<()> {
        self.lines.push(vec![]);
        Ok(())
    }

    fn xy(&mut self, x: f64, y: f64, _: usize) -> Parsed<()> {
        let line = self.lines.last_mut();
        line.map(|line| line.push([x, y])).ok_or(GeozeroError::GeometryFormat)
    }

    fn polygon_begin(&mut self, _: bool, _: usize, _: usize) -> Parsed<()> {
        Err(GeozeroError::GeometryFormat)
    }

    fn geometrycollection_begin(&mut self, _: usize, _: usize) -> Parsed<()> {
        Err(GeozeroError::GeometryFormat)
    }
}
