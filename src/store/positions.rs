//! The coordinate system of a dataset's positions. Unless `crs=` gives it, it is looked up whenever the
//! dataset is opened, so it follows a layer that is reprojected and a table that is filled later.

use std::rc::Rc;

use rusqlite::Connection;
use rusqlite::types::{Value, ValueRef};

use super::expression::Expressions;
use super::geometry::{self, Layer, StoredPoint};
use super::names::{find, quote};
use super::options::{Coordinates, Options};
use super::statement::Statement;
use super::table::Table;
use super::{Error, OptionError, Result, value};
use crate::crs::{Crs, CrsKind, fits_globe, looks_like_degrees};

pub struct Positions {
    pub crs: Crs,
    /// The SRID that the database lists for a geometry column, or else that its first point has.
    pub declared: Option<i32>,
    /// The SRID that stands for `crs` in the rows. It is `None` until there is a row to tell by.
    srid: Option<i32>,
    is_given: bool,
    /// What a message calls them.
    source: String,
    /// A SELECT of two columns, and of those for `expressions`.
    select: String,
    expressions: Rc<Expressions>,
}

impl PartialEq for Positions {
    fn eq(&self, other: &Self) -> bool {
        (&self.crs, self.declared, self.srid) == (&other.crs, other.declared, other.srid)
    }
}

impl Positions {
    pub fn find(
        db: &Connection,
        table: &Table,
        options: &Options,
        expressions: &Rc<Expressions>,
    ) -> Result<Self> {
        let columns = options.coordinates.columns();
        let columns = &columns[..columns.len().min(2)];
        let mut selected: Vec<String> = columns.iter().map(|column| quote(column)).collect();
        selected.resize(2, "NULL".into());
        selected.extend(expressions.selected());
        let is_lon_lat = matches!(options.coordinates, Coordinates::Geographic(_));
        let mut positions = Self {
            crs: options.crs.clone().unwrap_or(if is_lon_lat { Crs::WGS84 } else { Crs::NONE }),
            declared: None,
            srid: None,
            is_given: options.crs.is_some(),
            source: columns.join(" and "),
            select: format!(
                "SELECT {} FROM {} WHERE {}",
                selected.join(", "),
                table.sql(),
                expressions.preselection()
            ),
            expressions: expressions.clone(),
        };
        if let Coordinates::Geometry { column, srid: at_creation } = &options.coordinates {
            let listed =
                layers_of(db, table)?.find(|layer| layer.column.eq_ignore_ascii_case(column));
            positions.declared = match listed.filter(|layer| layer.srid != 0) {
                Some(layer) => Some(layer.srid),
                None => positions.read(db, |points| points.next().map(|(_, srid)| srid))?,
            };
            match positions.is_given {
                true => positions.srid = Some(at_creation.unwrap_or(0)),
                false => positions.follow_declaration(db, &table.schema, *at_creation)?,
            }
        }
        Ok(positions)
    }

    fn follow_declaration(
        &mut self,
        db: &Connection,
        schema: &str,
        at_creation: Option<i32>,
    ) -> Result<()> {
        self.srid = self.declared.filter(|&srid| srid != 0).or(at_creation).or(self.declared);
        let Some(srid) = self.srid else { return Ok(()) };
        // A plane that was accepted once stays one, whatever rows come and go.
        let is_new = at_creation.is_none();
        match geometry::system(db, schema, srid) {
            Ok(Some(crs)) => self.crs = crs,
            Ok(None) if is_new => self.refuse_degrees(db)?,
            Ok(None) => {}
            Err(Error::Crs(cause)) => {
                let may_be_angles = self.read(db, |points| match is_new {
                    true => points.next().is_none_or(|(point, _)| fits_globe(point)),
                    false => looks_like_degrees(points.map(|(point, _)| point)),
                })?;
                if may_be_angles {
                    let source = self.source.clone();
                    return Err(OptionError::UnknownSystem { source, cause }.into());
                }
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The error for positions that declare no system, if they look like degrees.
    pub fn refuse_degrees(&self, db: &Connection) -> Result<()> {
        match self.read(db, |points| looks_like_degrees(points.map(|(point, _)| point)))? {
            true => Err(OptionError::LooksLikeDegrees { source: self.source.clone() }.into()),
            false => Ok(()),
        }
    }

    /// The point in a row's geometry, or `None` if it is empty.
    #[inline]
    pub fn point(&self, blob: &[u8]) -> Result<Option<[f64; 2]>> {
        let StoredPoint { position, srid, .. } = geometry::parse(blob)?;
        if position.is_some() && self.srid != Some(srid) {
            self.admit(srid)?;
        }
        Ok(position)
    }

    /// Checks that a row with another SRID than the first has the same meaning.
    #[cold]
    fn admit(&self, srid: i32) -> Result<()> {
        let fits = match Crs::of_srid(srid) {
            _ if self.srid.is_none() => false,
            _ if self.is_given && self.crs == Crs::NONE => true,
            Ok(Some(crs)) => {
                crs == self.crs
                    || self.srid == Some(0) && self.crs == Crs::NONE && crs.kind() == CrsKind::Plane
            }
            other => other.is_ok(),
        };
        match fits {
            true => Ok(()),
            false => Err(Error::usage(format!(
                "its SRID is {srid}, but the dataset's coordinate system is {}; reproject the row, \
                 or leave it out",
                self.crs.name()
            ))),
        }
    }

    /// Gives `look` each position with its SRID, for as long as it asks. The rows that have none are
    /// for the scan to count or refuse.
    fn read<T>(
        &self,
        db: &Connection,
        look: impl FnOnce(&mut dyn Iterator<Item = ([f64; 2], i32)>) -> T,
    ) -> Result<T> {
        let mut statement = Statement::new(db, &self.select)?;
        let (mut rows, mut failure) = (statement.run(&[]), Ok(()));
        let mut next = || -> Result<Option<_>> {
            while rows.step()? {
                if let Ok(None) = self.expressions.value(&rows, 2, &mut Value::Null) {
                    continue;
                }
                let found = match (rows.get(0)?, rows.get(1)?) {
                    (ValueRef::Blob(blob), _) => geometry::parse(blob)
                        .ok()
                        .and_then(|point| Some((point.position?, point.srid))),
                    (x, y) => value::number(x).zip(value::number(y)).map(|xy| (xy.into(), 0)),
                };
                if found.is_some() {
                    return Ok(found);
                }
            }
            Ok(None)
        };
        let seen =
            look(&mut std::iter::from_fn(|| next().map_err(|error| failure = Err(error)).ok()?));
        failure.map(|()| seen)
    }
}

/// The geometry column that the database lists for `table`, if just one. Where the table `has_rivals`
/// for the position, not one that holds other shapes than points, or that was never filled.
pub fn point_layer(db: &Connection, table: &Table, has_rivals: bool) -> Result<Option<String>> {
    let layers: Vec<Layer> = layers_of(db, table)?.collect();
    let [Layer { column, .. }] = &layers[..] else { return Ok(None) };
    let (name, from) = (quote(column), table.sql());
    let Some(column) = find(&table.columns, column) else { return Ok(None) };
    let first = format!("SELECT (SELECT {name} FROM {from} WHERE {name} NOT NULL) FROM {from}");
    let mut first = Statement::new(db, &first)?;
    let mut first = first.run(&[]);
    let is_outranked = has_rivals
        && first.step()?
        && !first.get(0)?.as_blob().is_ok_and(|blob| geometry::parse(blob).is_ok());
    Ok((!is_outranked).then(|| column.clone()))
}

pub fn layers_of(db: &Connection, table: &Table) -> Result<impl Iterator<Item = Layer>> {
    let layers = geometry::layers(db, &table.schema)?.into_iter();
    Ok(layers.filter(|layer| layer.table.eq_ignore_ascii_case(&table.name)))
}
