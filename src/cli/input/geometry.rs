//! A geometry in a cell, in any of its usual forms, and the one position at which it stands.

use std::borrow::Cow;
use std::mem::take;

use anyhow::{Context, Result, anyhow, bail, ensure};
use geo::{
    BoundingRect, Centroid, Coord, Geometry, GeometryCollection, LineString, Point, Polygon,
    Translate,
};
use geozero::error::{GeozeroError, Result as Parsed};
use geozero::{GeozeroGeometry, wkb::process_wkb_type_geom, wkt::Wkt};
use serde::Deserialize;
use serde_json::Value;

use super::rows::FileCell;
use crate::store::geometry::dialect;

/// The parsers recurse into collections.
const MAX_COLLECTIONS: usize = 64;
const WGS_84: i32 = 4326;

/// A geometry, unless it is empty, and the SRID that came with it.
pub type Decoded<'a> = (Option<Cow<'a, Geometry>>, Option<i32>);

/// Whether text is meant as WKT, which starts with a word, and not as hex, JSON or a pair.
pub fn is_wkt(text: &str) -> bool {
    text.as_bytes().get(..4).is_some_and(|start| start.iter().all(u8::is_ascii_alphabetic))
}

/// Whether `decode` is the one to read this text.
pub fn is_encoded(text: &str) -> bool {
    is_wkt(text) || text.starts_with('{') || hex_digits(text).is_some()
}

fn hex_digits(text: &str) -> Option<&str> {
    let digits = text.trim_start_matches("\\x").trim_start_matches("0x");
    (digits.len() >= 18 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(digits)
}

/// The position in a cell that is a point with no SRID, as most are, without building a geometry.
#[inline]
pub fn plain_point(cell: FileCell) -> Option<[f64; 2]> {
    let point = match cell {
        FileCell::Point(point) => point,
        // Little-endian WKB of type 1.
        FileCell::Blob([1, 1, 0, 0, 0, rest @ ..]) => match rest.as_chunks() {
            (&[x, y], []) => [x, y].map(f64::from_le_bytes),
            _ => return None,
        },
        _ => return None,
    };
    (!point[0].is_nan()).then_some(point)
}

pub fn decode(cell: FileCell<'_>) -> Result<Decoded<'_>> {
    match cell {
        FileCell::Geometry(geometry) => Ok((Some(Cow::Borrowed(geometry)), None)),
        FileCell::Point(point) => Ok((Some(Cow::Owned(Point::from(point).into())), None)),
        FileCell::Blob(blob) => binary(blob),
        FileCell::Raw(text) | FileCell::Text(text) if text.starts_with('{') => {
            let json: Value = serde_json::from_str(text).context("it is not valid GeoJSON")?;
            let system = json["crs"]["properties"]["name"].as_str();
            let code = system.and_then(|name| name.rsplit(':').next()?.parse().ok());
            Ok((of_geojson(&json)?.map(Cow::Owned), code.or(Some(WGS_84))))
        }
        FileCell::Raw(text) | FileCell::Text(text) if is_wkt(text) => well_known_text(text),
        _ => match cell.text().and_then(hex_digits) {
            Some(digits) => binary(&hex::decode(digits)?),
            None => bail!("{cell:.80} is not a geometry"),
        },
    }
}

pub fn of_geojson(json: &Value) -> Result<Option<Geometry>> {
    if json.is_null() || json["coordinates"].as_array().is_some_and(Vec::is_empty) {
        return Ok(None);
    }
    let geometry = geojson::Geometry::deserialize(json).context("it is not valid GeoJSON")?;
    Ok(Some(geometry.try_into()?))
}

#[inline]
fn binary(mut blob: &[u8]) -> Result<Decoded<'static>> {
    let (mut parts, dialect) = (Parts::default(), dialect(blob));
    let parsed = process_wkb_type_geom(&mut blob, &mut parts, dialect);
    parts.finish(parsed, "GeoPackage, SpatiaLite or WKB")
}

fn well_known_text(text: &str) -> Result<Decoded<'static>> {
    let mut parts = Parts::default();
    let text = match text.strip_prefix("SRID=").and_then(|rest| rest.split_once(';')) {
        Some((srid, rest)) => {
            parts.srid = Some(srid.parse().context("its SRID is not a number")?);
            rest
        }
        None => text,
    };
    // Only the word GEOMETRYCOLLECTION has a C.
    ensure!(text.matches(['C', 'c']).count() <= 2 * MAX_COLLECTIONS, "it nests too deeply");
    let parsed = Wkt(text).process_geom(&mut parts);
    parts.finish(parsed, "WKT").with_context(|| format!("{:.80}", FileCell::Text(text)))
}

/// Gathers a geometry's points, lines and polygons. geozero's own `GeoWriter` would reserve as much
/// memory as a damaged length says, and fails on an empty point.
#[derive(Default)]
struct Parts {
    /// Apart from the others, so that a lone point needs no allocation.
    first: Option<Geometry>,
    others: Vec<Geometry>,
    line: Option<Vec<Coord>>,
    rings: Option<Vec<LineString>>,
    collections: usize,
    has_curve: bool,
    srid: Option<i32>,
}

impl Parts {
    fn add(&mut self, part: impl Into<Geometry>) {
        match self.first {
            None => self.first = Some(part.into()),
            Some(_) => self.others.push(part.into()),
        }
    }

    fn curve(&mut self) -> Parsed<()> {
        self.has_curve = true;
        Err(GeozeroError::GeometryFormat)
    }

    #[inline]
    fn finish(mut self, parsed: Parsed<()>, form: &str) -> Result<Decoded<'static>> {
        ensure!(!self.has_curve, "it has curves; convert them: ogr2ogr -nlt CONVERT_TO_LINEAR");
        parsed.map_err(|_| anyhow!("expected a geometry in {form} format"))?;
        if !self.others.is_empty() {
            self.others.splice(..0, self.first.take());
            self.first = Some(Geometry::GeometryCollection(GeometryCollection(self.others)));
        }
        Ok((self.first.map(Cow::Owned), self.srid))
    }
}

impl geozero::GeomProcessor for Parts {
    fn srid(&mut self, srid: Option<i32>) -> Parsed<()> {
        self.srid = self.srid.or(srid);
        Ok(())
    }

    #[inline]
    fn xy(&mut self, x: f64, y: f64, _: usize) -> Parsed<()> {
        match &mut self.line {
            Some(line) => line.push(Coord { x, y }),
            None if x.is_nan() && y.is_nan() => {}
            None => self.add(Point::new(x, y)),
        }
        Ok(())
    }

    fn empty_point(&mut self, _: usize) -> Parsed<()> {
        Ok(())
    }

    fn linestring_begin(&mut self, _: bool, _: usize, _: usize) -> Parsed<()> {
        self.line = Some(Vec::new());
        Ok(())
    }

    fn linestring_end(&mut self, _: bool, _: usize) -> Parsed<()> {
        let line = LineString(self.line.take().unwrap_or_default());
        match &mut self.rings {
            Some(rings) => rings.push(line),
            None => self.add(line),
        }
        Ok(())
    }

    fn polygon_begin(&mut self, _: bool, _: usize, _: usize) -> Parsed<()> {
        self.rings = Some(Vec::new());
        Ok(())
    }

    fn polygon_end(&mut self, _: bool, _: usize) -> Parsed<()> {
        let mut rings = take(&mut self.rings).into_iter().flatten();
        if let Some(exterior) = rings.next() {
            self.add(Polygon::new(exterior, rings.collect()));
        }
        Ok(())
    }

    fn geometrycollection_begin(&mut self, _: usize, _: usize) -> Parsed<()> {
        self.collections += 1;
        if self.collections > MAX_COLLECTIONS { Err(GeozeroError::GeometryFormat) } else { Ok(()) }
    }

    fn circularstring_begin(&mut self, _: usize, _: usize) -> Parsed<()> {
        self.curve()
    }

    fn curvepolygon_begin(&mut self, _: usize, _: usize) -> Parsed<()> {
        self.curve()
    }
}

/// The lines that a geometry consists of, unless it has other shapes.
pub fn lines(geometry: Geometry) -> Option<Vec<LineString>> {
    match geometry {
        Geometry::LineString(line) => Some(vec![line]),
        Geometry::MultiLineString(lines) => Some(lines.0),
        Geometry::GeometryCollection(parts) => {
            Some(parts.into_iter().map(lines).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}

/// Where a geometry stands, and whether that is the centroid of more than a point.
#[inline]
pub fn position(geometry: &Geometry, is_geographic: bool) -> Option<([f64; 2], bool)> {
    match geometry {
        Geometry::Point(point) => Some(((*point).into(), false)),
        Geometry::MultiPoint(points) if points.len() == 1 => Some((points[0].into(), false)),
        _ => {
            let across = is_geographic.then(|| centroid_across_antimeridian(geometry)).flatten();
            Some((across.or_else(|| geometry.centroid())?.into(), true))
        }
    }
}

/// The centroid of a geometry that was cut in parts at 180°, as Fiji is.
fn centroid_across_antimeridian(geometry: &Geometry) -> Option<Point> {
    geometry.bounding_rect().filter(|bounds| bounds.width() > 180.0)?;
    let parts: Vec<Geometry> = match geometry.clone() {
        Geometry::MultiPoint(parts) => parts.into_iter().map(Into::into).collect(),
        Geometry::MultiLineString(parts) => parts.into_iter().map(Into::into).collect(),
        Geometry::MultiPolygon(parts) => parts.into_iter().map(Into::into).collect(),
        Geometry::GeometryCollection(parts) => parts.0,
        _ => return None,
    };
    let mut joined = GeometryCollection(parts);
    for part in &mut joined {
        if part.bounding_rect().is_some_and(|bounds| bounds.max().x < 0.0) {
            part.translate_mut(360.0, 0.0);
        }
    }
    joined.bounding_rect().filter(|bounds| bounds.width() <= 180.0)?;
    let (x, y) = joined.centroid()?.x_y();
    Some(Point::new(if x > 180.0 { x - 360.0 } else { x }, y))
}
