//! A shapefile's parts: shapes through `shapefile`, attributes from the dBASE table beside them.

use std::io::{BufReader, Cursor, Read, Seek};

use anyhow::{Context, Result, bail, ensure};
use shapefile::dbase::encoding::{DynEncoding, Encoding, EncodingRs};
use shapefile::dbase::{self, CodePageMark, FieldInfo, FieldType};
use shapefile::{Polygon, PolygonRing, ReadableShape, Shape};

use super::bytes::{self, BLOCK, ByteStream, peek};
use super::limit::Limit;
use super::reader::Contents;
use super::request::ReadRequest;
use super::rows::{FileCell, Rows};
use crate::crs::Crs;
use crate::store::value::parse_number;

/// How a .shp starts, and a .shx too.
pub const START: &[u8] = b"\0\0\x27\x0a";

const HEADER_BYTES: usize = 100;

/// One of a shapefile's files. An edit may leave its shapes out of order.
pub trait PartFile: Read + Seek + Send {}

impl<T: Read + Seek + Send> PartFile for T {}

/// `part` opens the file with an extension, if there is one.
pub fn read(
    mut part: impl FnMut(&str) -> Result<Option<Box<dyn PartFile>>>,
    limit: &Limit,
    request: &ReadRequest,
) -> Result<Contents> {
    let mut whole = |ending| part(ending)?.map(|bytes| limit.read_to_end(bytes)).transpose();
    let absent =
        |ending| format!("its .{ending} is missing; keep all parts of a shapefile together");
    let shx = whole("shx")?.context(absent("shx"))?;
    let [prj, cpg] = [whole("prj")?, whole("cpg")?].map(|text| {
        text.map(|text| {
            String::from_utf8_lossy(&text).trim_matches([' ', '\r', '\n', '\u{feff}']).to_owned()
        })
    });
    let crs =
        request.system(|| prj.map_or(Ok(None), |prj| Crs::declared(&prj))).context("its .prj")?;
    let source = BufReader::with_capacity(BLOCK, part("shp")?.context(absent("shp"))?);
    let mut shapes = Shapes { source, position: 0, record: Vec::new() };
    let mut table =
        Attributes::new(part("dbf")?.context(absent("dbf"))?, cpg, request).context("its .dbf")?;
    let count = shx.len().saturating_sub(HEADER_BYTES) / 8;
    ensure!(
        count == table.records,
        "it has {count} shapes, but its .dbf has {} records",
        table.records
    );

    let mut columns: Vec<String> =
        table.fields.iter().map(|field| field.name().to_owned()).collect();
    columns.push("geometry".to_owned());
    let (mut done, limit) = (0, limit.clone());
    let stream = move |rows: &mut Rows| {
        let Some(&entry) = shx.get(HEADER_BYTES + 8 * done..).and_then(<[u8]>::first_chunk) else {
            return Ok(false);
        };
        done += 1;
        let place = || format!("feature {done}");
        if table.read(rows).with_context(place)? {
            shapes.read(entry, rows).with_context(place)?;
            rows.end_row(done as u64);
        }
        limit.show(done as u64, count as u64);
        Ok(true)
    };
    let (geometry, stream) = (Some(columns.len() - 1), Some(Box::new(stream) as _));
    Ok(Contents { geometry, crs, stream, ..Contents::new(columns, Rows::default(), "feature") })
}

/// `shapefile` parses each shape. Its own reader would borrow, or else seek twice for each.
struct Shapes {
    source: BufReader<Box<dyn PartFile>>,
    position: i64,
    record: Vec<u8>,
}

impl Shapes {
    /// Adds the shape that an entry of the .shx locates, by its offset and length in 16-bit words.
    #[inline]
    fn read(&mut self, entry: [u8; 8], rows: &mut Rows) -> Result<()> {
        let entry = u64::from_be_bytes(entry);
        let (start, len) = (2 * (entry >> 32) as i64 + 8, 2 * (entry as u32 as usize));
        self.source.seek_relative(start - self.position)?;
        self.position = start + len as i64;
        let record = match self.source.buffer().get(..len) {
            Some(record) => {
                self.position = start;
                record
            }
            None => {
                self.record.clear();
                self.source.by_ref().take(len as u64).read_to_end(&mut self.record)?;
                &self.record
            }
        };
        ensure!(record.len() == len, "its .shp is cut short");
        match Shape::read_from(&mut Cursor::new(record), len.try_into()?)? {
            Shape::Point(point) => rows.push(FileCell::Point([point.x, point.y])),
            shape => rows.push_geometry(geometry(shape)?),
        }
        Ok(())
    }
}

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
    source: BufReader<ByteStream>,
    fields: Vec<FieldInfo>,
    encoding: DynEncoding,
    records: usize,
    record: Vec<u8>,
}

impl Attributes {
    fn new(bytes: ByteStream, code_page: Option<String>, request: &ReadRequest) -> Result<Self> {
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
            if field.field_type() == FieldType::Numeric
                && let Some(integer) = natural(bytes)
            {
                rows.push(FileCell::Integer(integer));
                continue;
            }
            let bytes = bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())].trim_ascii();
            let text = match bytes.is_ascii() {
                true => str::from_utf8(bytes)?.into(),
                false => {
                    self.encoding.decode(bytes).ok().context("its text is in another encoding")?
                }
            };
            match (field.field_type(), bytes) {
                (FieldType::Character, _) => rows.push(FileCell::Text(&text)),
                (FieldType::Numeric | FieldType::Float, [b'*', ..]) => rows.push(FileCell::Empty),
                (FieldType::Numeric | FieldType::Float, _) => {
                    let real = || parse_number(&text).map_or(FileCell::Raw(&text), FileCell::Real);
                    rows.push(text.parse().map_or_else(|_| real(), FileCell::Integer));
                }
                (FieldType::Logical, [b'T' | b't' | b'Y' | b'y']) => {
                    rows.push(FileCell::Integer(1))
                }
                (FieldType::Logical, [b'F' | b'f' | b'N' | b'n']) => {
                    rows.push(FileCell::Integer(0))
                }
                (FieldType::Date, _)
                    if bytes.len() == 8 && bytes.is_ascii() && bytes != b"00000000" =>
                {
                    rows.push(FileCell::Text(&format!(
                        "{}-{}-{}",
                        &text[..4],
                        &text[4..6],
                        &text[6..]
                    )));
                }
                (FieldType::Logical | FieldType::Date, _) => rows.push(FileCell::Empty),
                (other, _) => bail!(
                    "the column {} is a {other:?}, which a shapefile cannot have",
                    field.name()
                ),
            }
        }
        Ok(true)
    }
}

/// The digits after a field's padding, which is most of what such tables hold.
#[inline]
fn natural(field: &[u8]) -> Option<i64> {
    let digits = Some(field.trim_ascii_start()).filter(|digits| (1..19).contains(&digits.len()))?;
    digits
        .iter()
        .try_fold(0, |sum, digit| Some(10 * sum + i64::from(char::from(*digit).to_digit(10)?)))
}
