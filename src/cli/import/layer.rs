//! A table without a dataset keeps its coordinate system as a layer: a column of WKB points or lines, listed
//! in the two tables that GDAL's SQLite driver, and so QGIS, reads.

use anyhow::Result;
use rusqlite::{Connection, Row};

use crate::cli::report::note;
use crate::crs::Crs;
use crate::store::{geometry, names::quote, value::number};

const COLUMN: &str = "point";
/// Numbers from here on are no authority's.
const FIRST_OWN_SRID: u32 = 1_000_000;
/// Types of geometry. Lines may have one part or several.
const ANY: u8 = 0;
const POINTS: u8 = 1;
const REGISTRY: &str = "
    CREATE TABLE IF NOT EXISTS geometry_columns(f_table_name TEXT, f_geometry_column TEXT,
        geometry_type INTEGER, coord_dimension INTEGER, srid INTEGER, geometry_format TEXT);
    CREATE TABLE IF NOT EXISTS spatial_ref_sys(srid INTEGER UNIQUE, auth_name TEXT,
        auth_srid INTEGER, srtext TEXT)";

/// GeoPackage and SpatiaLite have lists of their own, with rules that are theirs to keep.
fn has_other_lists(connection: &Connection) -> Result<bool> {
    let has = |table| connection.table_exists(Some("main"), table);
    let is_ours = || connection.column_exists(Some("main"), "geometry_columns", "geometry_format");
    Ok(has("gpkg_contents")? || has("geometry_columns")? && !is_ours()?)
}

/// Gives each row without a point the one in its `axes`, if `crs` or the table has a system.
pub fn register(
    connection: &Connection,
    table: &str,
    crs: Option<&Crs>,
    axes: [&str; 2],
) -> Result<()> {
    if has_other_lists(connection)? {
        if let Some(crs) = crs {
            note(format_args!(
                "{table} does not record that it is in {}; ogr2ogr adds whole layers",
                crs.name()
            ));
        }
        return Ok(());
    }
    let mut column = COLUMN.to_owned();
    let listed = geometry::layers(connection, "main")?;
    let is_listed = |column: &str| {
        listed.iter().any(|layer| layer.table.eq_ignore_ascii_case(table) && layer.column == column)
    };
    // The file may have a column of that name.
    while connection.column_exists(Some("main"), table, column.as_str())? && !is_listed(&column) {
        column.push('_');
    }
    if let Some(own) = system(connection, table)? {
        let crs = crs.unwrap_or(&own);
        anyhow::ensure!(
            own == *crs,
            "table {table} is in {}, but the file is in {}",
            own.name(),
            crs.name()
        );
    } else {
        let Some(crs) = crs else { return Ok(()) };
        connection.execute_batch(&format!("ALTER TABLE {} ADD {column} BLOB", quote(table)))?;
        list(connection, table, &column, POINTS, Some(crs))?;
    }
    let ([x, y], table) = (axes.map(quote), quote(table));
    let mut update =
        connection.prepare(&format!("UPDATE {table} SET {column} = ? WHERE _rowid_ = ?"))?;
    let mut select = connection
        .prepare(&format!("SELECT {x}, {y}, _rowid_ FROM {table} WHERE {column} IS NULL"))?;
    let read = |row: &Row| {
        Ok((number(row.get_ref(0)?).zip(number(row.get_ref(1)?)), row.get::<_, i64>(2)?))
    };
    for (point, rowid) in select.query_map([], read)?.collect::<Result<Vec<_>, _>>()? {
        // Little-endian, and of type 1.
        let wkb =
            point.map(|(x, y)| [&[1, 1, 0, 0, 0][..], &x.to_le_bytes(), &y.to_le_bytes()].concat());
        update.execute((wkb, rowid))?;
    }
    Ok(())
}

/// The system of a table that is listed as a layer.
pub fn system(connection: &Connection, table: &str) -> Result<Option<Crs>> {
    let layers = geometry::layers(connection, "main")?;
    let Some(layer) = layers.iter().find(|layer| layer.table.eq_ignore_ascii_case(table)) else {
        return Ok(None);
    };
    Ok(geometry::system(connection, "main", layer.srid)?.or(Some(Crs::NONE)))
}

/// Lists a column of lines, if the lists are ours to write.
pub fn list_lines(
    connection: &Connection,
    table: &str,
    column: &str,
    crs: Option<&Crs>,
) -> Result<()> {
    if has_other_lists(connection)? { Ok(()) } else { list(connection, table, column, ANY, crs) }
}

/// The SRID that each line must have in itself, where its table cannot be listed.
pub fn srid_for_values(connection: &Connection, crs: Option<&Crs>) -> Result<Option<i32>> {
    let srid = crs.and_then(Crs::code).map(|(_, code)| code as i32);
    Ok(if has_other_lists(connection)? { srid } else { None })
}

fn list(
    connection: &Connection,
    table: &str,
    column: &str,
    kind: u8,
    crs: Option<&Crs>,
) -> Result<()> {
    connection.execute_batch(REGISTRY)?;
    forget(connection, table)?;
    let mut srid = None;
    if let Some(crs) = crs {
        let next = "SELECT max(?, coalesce(max(srid) + 1, 0)) FROM spatial_ref_sys";
        let next: u32 = connection.query_row(next, [FIRST_OWN_SRID], |row| row.get(0))?;
        let (authority, code) = crs.code().unwrap_or(("NONE", next));
        let system = "INSERT OR IGNORE INTO spatial_ref_sys(srid, auth_name, auth_srid, srtext) VALUES (?1, ?2, ?1, ?3)";
        connection.execute(system, (code, authority, crs.wkt().or(crs.definition())))?;
        srid = Some(code);
    }
    let layer = "INSERT INTO geometry_columns VALUES (?, ?, ?, 2, ?, 'WKB')";
    Ok(connection.execute(layer, (table, column, kind, srid)).map(drop)?)
}

/// Takes a table that is being dropped off the list.
pub fn forget(connection: &Connection, table: &str) -> Result<()> {
    if connection.table_exists(Some("main"), "geometry_columns")? && !has_other_lists(connection)? {
        connection.execute(
            "DELETE FROM geometry_columns WHERE f_table_name = ? COLLATE NOCASE",
            [table],
        )?;
    }
    Ok(())
}
