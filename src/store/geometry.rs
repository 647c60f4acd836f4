//! Points in the binary formats of GeoPackage, SpatiaLite, PostGIS (EWKB) and plain WKB.

use geozero::error::{GeozeroError, Result as Parsed};
use geozero::wkb::{WkbDialect, process_wkb_type_geom};
use rusqlite::{Connection, OptionalExtension};

use super::names::{find, quote};
use super::table::Table;
use super::{Error, Result};

const WGS_84: i32 = 4326;

/// The x and y of the point in `blob`, or `None` if it is empty.
pub fn point_of_geometry(blob: &[u8]) -> Result<Option<[f64; 2]>> {
    let expected = "expected a single point in GeoPackage, SpatiaLite or WKB format";
    Ok(parse(blob).map_err(|_| Error::usage(expected))?.position)
}

/// The geometry column that a GeoPackage or SpatiaLite database lists for `table`, if just one.
pub fn registered_column(db: &Connection, table: &Table) -> Result<Option<String>> {
    Ok(match &registered(db, table)?[..] {
        [(column, _)] => find(&table.columns, column).cloned(),
        _ => None,
    })
}

/// Whether `column` is in EPSG:4326, going by the database's list or else by its first geometry.
pub fn is_geographic(db: &Connection, table: &Table, column: &str) -> Result<bool> {
    if let Some((_, code)) =
        registered(db, table)?.iter().find(|(name, _)| name.eq_ignore_ascii_case(column))
    {
        return Ok(*code == Some(WGS_84));
    }
    let sql = format!(
        "SELECT {0} FROM {1} WHERE typeof({0}) = 'blob' LIMIT 1",
        quote(column),
        table.sql()
    );
    let first: Option<Vec<u8>> = db.query_row(&sql, [], |row| row.get(0)).optional()?;
    Ok(first.is_some_and(|blob| parse(&blob).is_ok_and(|point| point.system == Some(WGS_84))))
}

/// The listed geometry columns of `table`, each with its EPSG code.
fn registered(db: &Connection, table: &Table) -> Result<Vec<(String, Option<i32>)>> {
    let schema = quote(&table.schema);
    let geopackage = format!(
        "SELECT column_name, CASE upper(organization) WHEN 'EPSG' THEN organization_coordsys_id END
         FROM {schema}.gpkg_geometry_columns LEFT JOIN {schema}.gpkg_spatial_ref_sys USING (srs_id)
         WHERE table_name = ?1 COLLATE NOCASE"
    );
    let spatialite = format!(
        "SELECT f_geometry_column, srid FROM {schema}.geometry_columns WHERE f_table_name = ?1 COLLATE NOCASE"
    );
    let mut columns = vec![];
    // A statement that does not compile is about a format that this database does not have.
    for mut list in [geopackage, spatialite].iter().filter_map(|sql| db.prepare(sql).ok()) {
        for column in list.query_map([&table.name], |row| row.try_into())? {
            columns.push(column?);
        }
    }
    Ok(columns)
}

fn parse(mut blob: &[u8]) -> Parsed<Point> {
    let dialect = match blob {
        [b'G', b'P', ..] => WkbDialect::Geopackage,
        // A point in big-endian WKB has 0 in its second byte too, but is shorter than SpatiaLite's.
        [0, 1 | 0x81, .., 0xfe] => WkbDialect::SpatiaLite,
        [0, 0, .., 0xfe] if blob.len() >= 60 => WkbDialect::SpatiaLite,
        [0, 0x80, .., 0xfe] if blob.len().is_multiple_of(8) => WkbDialect::SpatiaLite,
        // EWKB has flags in the top byte of its type.
        [0, top, ..] | [1, _, _, _, top, ..] if *top != 0 => WkbDialect::Ewkb,
        _ => WkbDialect::Wkb,
    };
    let mut point = Point::default();
    process_wkb_type_geom(&mut blob, &mut point, dialect)?;
    Ok(point)
}

/// Takes a point, or a multipoint that has no more than one.
#[derive(Default)]
struct Point {
    position: Option<[f64; 2]>,
    system: Option<i32>,
    in_point: bool,
}

impl geozero::GeomProcessor for Point {
    fn srid(&mut self, system: Option<i32>) -> Parsed<()> {
        self.system = system;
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
