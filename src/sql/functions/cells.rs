//! The table-valued `lnn_cells`: the most likely Voronoi diagram, as intervals, polygons or stretches of street.

use geo::CoordsIter;
use geozero::{CoordDimensions, ToWkb};
use rusqlite::types::ValueRef;

use super::arguments::{self, unexpected};
use crate::dataset::{Error, Result, Session, View};
use crate::index::support::memory;
use crate::index::{Intervals, OwnedId};
use crate::sql::boundary::{Argument, Inputs, Output, Signature, TableFunction};
use crate::store::host;

pub static SHAPE: Signature = Signature {
    name: c"lnn_cells",
    usage: "SELECT ... FROM lnn_cells(name [, partition])",
    results: &["id", "lo REAL", "hi REAL", "geometry TEXT", "wkb BLOB", "area REAL", "length REAL"],
    parameters: &["bbox"],
    arguments: 3,
    bounds: &[],
    orders: &[],
};

const ID: usize = 0;
const LO: usize = 1;
const HI: usize = 2;
const GEOMETRY: usize = 3;
const WKB: usize = 4;
const AREA: usize = 5;
const LENGTH: usize = 6;
const BBOX: usize = SHAPE.first_parameter();

/// The encoders abort if they lack memory. This covers their copies, and a text that grows by doubling.
const ENCODING_BYTES_PER_VERTEX: usize = 256;

#[derive(Default)]
pub struct CellRows {
    view: Option<View>,
    bbox: Vec<u8>,
    /// The cells to come: a line's are computed as they are read.
    intervals: Option<Intervals>,
    regions: std::vec::IntoIter<(OwnedId, CellRow)>,
    current: Option<(OwnedId, CellRow)>,
}

enum CellRow {
    Interval {
        lo: f64,
        hi: f64,
    },
    /// Its geometry is encoded only if it is read.
    Shape {
        geometry: geo::Geometry,
        /// Its area or its length, and the column for that.
        size: (f64, usize),
    },
}

impl TableFunction for CellRows {
    fn new(_: &'static Signature) -> Self {
        Self::default()
    }

    fn start(
        &mut self,
        session: &Session,
        arguments: &[Argument],
        _: Inputs,
        values: &[Argument],
    ) -> Result<bool> {
        let Some(name) = arguments::name(arguments.first(), SHAPE.usage)? else { return Ok(false) };
        let view = session.view_in(&mut self.view, name)?;
        let Some((has_partition, [])) = arguments::partition(view, &arguments[1..])? else {
            return Err(arguments::wrong_partition(view, SHAPE.usage));
        };
        let given = values.first().map(Argument::get).transpose()?;
        if !has_partition || given == Some(ValueRef::Null) {
            return Ok(false);
        }
        let bbox = given.map(|given| read_bbox(given, &mut self.bbox)).transpose()?;
        let (index, interrupted) = (view.index(), host::interruption(&session.db));
        match (index.space().dimensions(), bbox) {
            _ if index.graph().is_some() => {
                let stretches = view.kind().stretches(index, bbox, &interrupted)?.into_iter();
                let cells = stretches.map(|own| {
                    (
                        own.id.into(),
                        CellRow::Shape {
                            geometry: own.geometry.into(),
                            size: (own.length, LENGTH),
                        },
                    )
                });
                (self.intervals, self.regions) = (None, memory::collect(cells)?.into_iter());
            }
            (1, None) => self.intervals = Some(index.intervals(&interrupted)?),
            (1, Some(_)) => {
                return Err(Error::usage(
                    "bbox needs 2 dimensions; on a line, filter by lo and hi",
                ));
            }
            (2, _) => {
                let regions = view.kind().regions(index, bbox, &interrupted)?.into_iter();
                let cells = regions.map(|region| {
                    (
                        region.id.into(),
                        CellRow::Shape {
                            geometry: region.geometry.into(),
                            size: (region.area, AREA),
                        },
                    )
                });
                (self.intervals, self.regions) = (None, memory::collect(cells)?.into_iter());
            }
            (dimensions, _) => {
                return Err(Error::usage(format!(
                    "a diagram needs 1 or 2 dimensions or the sphere, but the sites have {dimensions} dimensions"
                )));
            }
        }
        self.advance(session)
    }

    fn advance(&mut self, session: &Session) -> Result<bool> {
        self.current = match &mut self.intervals {
            Some(intervals) => {
                let next = intervals.next_interval(&host::interruption(&session.db))?;
                next.map(|cell| (cell.id.into(), CellRow::Interval { lo: cell.lo, hi: cell.hi }))
            }
            None => self.regions.next(),
        };
        Ok(self.current.is_some())
    }

    fn column(&mut self, _: &Session, column: usize, output: &Output) -> Result<()> {
        let Some((id, cell)) = &self.current else { return Ok(()) };
        match (column, cell) {
            (ID, _) => output.id(id.get()),
            (LO, CellRow::Interval { lo: end, .. }) | (HI, CellRow::Interval { hi: end, .. }) => {
                output.real(*end)
            }
            (_, CellRow::Shape { size: (size, own), .. }) if column == *own => output.real(*size),
            (GEOMETRY, CellRow::Shape { geometry, .. }) => {
                memory::check_room(ENCODING_BYTES_PER_VERTEX * geometry.coords_count())?;
                output.text(&geojson::Geometry::from(geometry).to_string())
            }
            (WKB, CellRow::Shape { geometry, .. }) => {
                memory::check_room(ENCODING_BYTES_PER_VERTEX * geometry.coords_count())?;
                let wkb =
                    geometry.to_wkb(CoordDimensions::xy()).expect("a vector takes every write");
                output.set(ValueRef::Blob(&wkb));
            }
            (BBOX, _) => output.set(ValueRef::Text(&self.bbox)),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self) {
        *self = Self::default();
    }
}

/// The box in `value`, whose text is copied to `text`.
fn read_bbox(value: ValueRef, text: &mut Vec<u8>) -> Result<[f64; 4]> {
    let mut bbox = [0.0; 4];
    if let ValueRef::Text(json) = value
        && let Ok((4, true)) = arguments::array(json, &mut bbox, "bbox")
    {
        json.clone_into(text);
        return Ok(bbox);
    }
    Err(unexpected("bbox", "'[west, south, east, north]'", value))
}
