//! A shapefile's parts: shapes through `shapefile`, attributes from the dBASE table beside them.

use std::io::{BufReader, Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use shapefile::dbase::encoding::{DynEncoding, Encoding, EncodingRs};
use shapefile::dbase::{self, CodePageMark, FieldInfo, FieldType};
use shapefile::{Polygon, PolygonRing, Shape, ShapeReader};

use super::bytes::{self, BLOCK, Bytes, peek};
use super::limit::Limit;
use super::reader::Contents;
use super::request::Request;
use super::rows::{Cell, Rows};
use crate::crs::Crs;
use crate::store::value::parse_number;

/// How a .shp starts, and a .shx too.
pub const START: &[u8] = b"\0\0\x27\x0a";

/// `part` opens the file with an extension, if there is one.
pub fn read(
    mut part: impl FnMut(&str) -> Result<Option<Bytes>>,
    limit: &Limit,
    request: &Request,
) -> Result<Contents> {
    let mut whole = |ending| part(ending)?.map(|bytes| limit.read_to_end(bytes)).transpose();
    let absent =
        |ending| format!("its .{ending} is missing; keep all parts of a shapefile together");
    let [shp, shx] = [whole("shp")?.context(absent("shp"))?, whole("shx")?.context(absent("shx"))?];
    let [prj, cpg] = [whole("prj")?, whole("cpg")?].map(|text| {
        text.map(|text| {
            String::from_utf8_lossy(&text).trim_matches([' ', '\r', '\n', '\u{feff}']).to_owned()
        })
    });
    let crs =
        request.system(|| prj.map_or(Ok(None), |prj| Crs::declared(&prj))).context("its .prj")?;
    let mut shapes = ShapeReader::with_shx(Cursor::new(shp), Cursor::new(shx))?;
    let mut table =
        Attributes::new(part("dbf")?.context(absent("dbf"))?, cpg, request).context("its .dbf")?;
    let count = shapes.shape_count()?;
    ensure!(
        count == table.records,
        "it has {count} shapes, but its .dbf has {} records",
        table.records
    );

    let mut columns: Vec<String> =
        table.fields.iter().map(|field| field.name().to_owned()).collect();
    columns.push("geometry".to_owned());
    let mut done = 0;
    let stream = move |rows: &mut Rows| {
        let Some(shape) = shapes.read_nth_shape(done) else { return Ok(false) };
        done += 1;
        let place = || format!("feature {done}");
        if table.read(rows).with_context(place)? {
            rows.push_geometry(shape.and_then(geometry).with_context(place)?);
            rows.end_row(done as u64);
        }
        Ok(true)
    };
    let (geometry, stream) = (Some(columns.len() - 1), Some(Box::new(stream) as _));
    Ok(Contents { geometry, crs, stream, ..Contents::new(columns, Rows::default(), "feature") })
}

#[inline]
fn geometry(shape: Shape) -> Result<Option<geo::Geometry>, shapefile::Error> {
    match shape {
        Shape::NullShape => Ok(None),
        // Some writers wind their rings the other way.
        Shape::Polygon(polygon) if matches!(polygon.rings(), [PolygonRing::Inner(_), ..]) => {
            let turn = |ring| match ring {
                PolygonRing::Inner(points) => PolygonRing::Outer(points),
                PolygonRing::Outer(points) => PolygonRing::Inner(points),
            };
            Shape::from(Polygon::with_rings(polygon.into_inner().into_iter().map(turn).collect()))
                .try_into()
                .map(Some)
        }
        shape => shape.try_into().map(Some),
    }
}

/// `dbase` reads the header. Its records would lose digits, as it reads floats in 32 bits, and
/// would fall out of step with the shapes, as it passes over deleted ones in silence.
struct Attributes {
    source: BufReader<Bytes>,
    fields: Vec<FieldInfo>,
    encoding: DynEncoding,
    records: usize,
    record: Vec<u8>,
}

impl Attributes {
    fn new(bytes: Bytes, code_page: Option<String>, request: &Request) -> Result<Self> {
        let (start, mut bytes) = peek(bytes, BLOCK)?;
        let open = |encoding: DynEncoding| {
            dbase::ReaderBuilder::new().with_encoding(encoding).build(Cursor::new(&start))
        };
        let header = *open(dbase::UnicodeLossy.into())?.header();
        bytes.read_exact(&mut vec![0; header.offset_to_first_record.into()])?;
        let mark = Some(header.code_page_mark)
            .filter(|mark| !matches!(mark, CodePageMark::Undefined | CodePageMark::Invalid));
        let named = request.encoding.map(|encoding| EncodingRs::from(encoding).into());
        let declared = || DynEncoding::from_name(&code_page?);
        let (encoding, bytes) = match named.or_else(declared).or_else(|| mark?.to_encoding()) {
            Some(encoding) => (encoding, bytes),
            None => bytes::detect(bytes, request)
                .map(|(found, bytes)| (EncodingRs::from(found).into(), bytes))?,
        };
        let fields = open(encoding.clone())?.fields().to_vec();
        // The header's own length of a record, which some writers pad, as `dbase` recomputes it.
        let stated = usize::from(u16::from_le_bytes([start[10], start[11]]));
        let record = vec![0; stated.max(header.size_of_record.into())];
        let source = BufReader::with_capacity(BLOCK, bytes);
        Ok(Self { source, fields, encoding, records: header.num_records as usize, record })
    }

    /// Adds the cells of the next record, and returns true, unless it was deleted.
    #[inline]
    fn read(&mut self, rows: &mut Rows) -> Result<bool> {
        self.source.read_exact(&mut self.record).context("its .dbf is cut short")?;
        let [flag, rest @ ..] = self.record.as_slice() else { bail!("its .dbf is damaged") };
        if *flag == b'*' {
            return Ok(false);
        }
        let mut rest = rest;
        for field in &self.fields {
            let bytes = rest.split_off(..field.length().into()).context("its .dbf is damaged")?;
            let bytes = bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())].trim_ascii();
            let text = match bytes.is_ascii() {
                true => str::from_utf8(bytes)?.into(),
                false => {
                    self.encoding.decode(bytes).ok().context("its text is in another encoding")?
                }
            };
            match (field.field_type(), bytes) {
                (FieldType::Character, _) => rows.push(Cell::Text(&text)),
                (FieldType::Numeric | FieldType::Float, [b'*', ..]) => rows.push(Cell::Empty),
                (FieldType::Numeric | FieldType::Float, _) => {
                    let real = || parse_number(&text).map_or(Cell::Raw(&text), Cell::Real);
                    rows.push(text.parse().map_or_else(|_| real(), Cell::Integer));
                }
                (FieldType::Logical, [b'T' | b't' | b'Y' | b'y']) => rows.push(Cell::Integer(1)),
                (FieldType::Logical, [b'F' | b'f' | b'N' | b'n']) => rows.push(Cell::Integer(0)),
                (FieldType::Date, _)
                    if bytes.len() == 8 && bytes.is_ascii() && bytes != b"00000000" =>
                {
                    rows.push(Cell::Text(&format!(
                        "{}-{}-{}",
                        &text[..4],
                        &text[4..6],
                        &text[6..]
                    )));
                }
                (FieldType::Logical | FieldType::Date, _) => rows.push(Cell::Empty),
                (other, _) => bail!(
                    "the column {} is a {other:?}, which a shapefile cannot have",
                    field.name()
                ),
            }
        }
        Ok(true)
    }
}
