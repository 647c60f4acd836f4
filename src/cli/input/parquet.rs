//! Parquet and GeoParquet, through the column readers of `parquet`. Each leaf of the schema is a
//! column, and one that repeats is a JSON list.

use anyhow::{Context, Result, bail, ensure};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{AsBytes, DataType, Decimal};
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use serde_json::Value;

use super::limit::Limit;
use super::reader::Contents;
use super::request::ReadRequest;
use super::rows::{FileCell, Rows};
use crate::crs::Crs;
use crate::store::value::parse_number;

const BATCH_ROWS: usize = 1024;

/// Adds a column's cell of the next row.
type LeafReader = Box<dyn FnMut(&mut Rows) -> Result<()> + Send>;

pub fn is_parquet(start: &[u8]) -> bool {
    start.starts_with(b"PAR1") && start.contains(&0)
}

pub fn read(
    source: impl ChunkReader + 'static,
    limit: &Limit,
    request: &ReadRequest,
) -> Result<Contents> {
    let file = SerializedFileReader::new(source).context("it is not valid Parquet")?;
    let metadata = file.metadata().file_metadata();
    let leaves = metadata.schema_descr().columns().to_vec();
    let mut contents =
        Contents::new(leaves.iter().map(|leaf| name(leaf)).collect(), Rows::default(), "row");
    find_geometry(metadata, &mut contents, request)?;

    let (limit, mut columns, all) = (limit.clone(), Vec::new(), metadata.num_rows() as u64);
    let (mut groups, mut left, mut number) = (0..file.num_row_groups(), 0, 0);
    contents.stream = Some(Box::new(move |rows| {
        while left <= 0 {
            let Some(group) = groups.next() else { return Ok(false) };
            let group = file.get_row_group(group)?;
            limit.check(group.metadata().total_byte_size() as usize)?;
            let open = |(place, leaf): (usize, &ColumnDescPtr)| {
                Ok(column(group.get_column_reader(place)?, leaf.clone()))
            };
            columns = leaves.iter().enumerate().map(open).collect::<Result<_>>()?;
            left = group.metadata().num_rows();
        }
        (left, number) = (left - 1, number + 1);
        for (column, leaf) in columns.iter_mut().zip(&leaves) {
            column(rows)
                .map_err(|error| error.context(format!("row {number}, column {}", name(leaf))))?;
        }
        rows.end_row(number);
        limit.show(number, all);
        Ok(true)
    }));
    Ok(contents)
}

fn name(leaf: &ColumnDescriptor) -> String {
    leaf.path().string().replace(".list.element", "").replace(".list.item", "")
}

/// Goes by GeoParquet's metadata, or else by Parquet's own types for geometry.
fn find_geometry(
    metadata: &FileMetaData,
    contents: &mut Contents,
    request: &ReadRequest,
) -> Result<()> {
    let property = |key: &str| {
        metadata.key_value_metadata()?.iter().find(|pair| pair.key == key)?.value.as_deref()
    };
    let is_asked =
        |name: &str| request.geometry.as_ref().is_none_or(|asked| asked.eq_ignore_ascii_case(name));
    let geo: Value =
        serde_json::from_str(property("geo").unwrap_or("null")).context("its metadata")?;
    let described =
        geo["columns"].as_object().into_iter().flatten().filter(|(name, _)| is_asked(name));
    let system = if let Some((name, about)) =
        described.max_by_key(|(name, _)| geo["primary_column"] == **name)
    {
        match about["encoding"].as_str().unwrap_or("WKB") {
            "WKB" => contents.geometry = contents.columns.iter().position(|column| column == name),
            "point" => contents.position = Some(["x", "y"].map(|axis| format!("{name}.{axis}"))),
            other => bail!("its geometry is in GeoArrow's {other} encoding; save it as WKB"),
        }
        match about.get("crs") {
            Some(Value::Null) => return Ok(()),
            system => system.map(|json| json.as_str().map_or_else(|| json.to_string(), Into::into)),
        }
    } else {
        let typed = |(place, leaf): (usize, &ColumnDescPtr)| match leaf.logical_type_ref()? {
            _ if !is_asked(leaf.name()) => None,
            LogicalType::Geometry(about) => Some((place, about.crs.clone())),
            LogicalType::Geography(about) => Some((place, about.crs.clone())),
            _ => None,
        };
        let Some((place, system)) =
            metadata.schema_descr().columns().iter().enumerate().find_map(typed)
        else {
            return Ok(());
        };
        contents.geometry = Some(place);
        system.map(|text| {
            text.strip_prefix("projjson:")
                .and_then(property)
                .unwrap_or(text.trim_start_matches("srid:"))
                .to_owned()
        })
    };
    contents.crs =
        request.system(|| system.map_or(Ok(Some(Crs::WGS84)), |text| Crs::declared(&text)))?;
    Ok(())
}

fn column(reader: ColumnReader, leaf: ColumnDescPtr) -> LeafReader {
    let about = leaf.clone();
    match reader {
        ColumnReader::BoolColumnReader(reader) => {
            cells(reader, leaf, |&truth, _| FileCell::Integer(truth.into()))
        }
        ColumnReader::DoubleColumnReader(reader) => {
            cells(reader, leaf, |&real, _| FileCell::Real(real))
        }
        // By way of its shortest digits, so that 0.1 does not become 0.10000000149.
        ColumnReader::FloatColumnReader(reader) => {
            cells(reader, leaf, |&real, _| digits(zmij::Buffer::new().format(real)))
        }
        ColumnReader::Int32ColumnReader(reader) => {
            cells(reader, leaf, move |&value, text| match about.converted_type() {
                ConvertedType::UINT_32 => FileCell::Integer((value as u32).into()),
                _ => integer(&about, value.into(), text),
            })
        }
        ColumnReader::Int64ColumnReader(reader) => {
            cells(reader, leaf, move |&value, text| integer(&about, value, text))
        }
        ColumnReader::Int96ColumnReader(reader) => cells(reader, leaf, |value, text| {
            shown(Field::TimestampMillis(value.to_millis()), text)
        }),
        ColumnReader::ByteArrayColumnReader(reader) => {
            cells(reader, leaf, move |value, text| binary(&about, value.as_bytes(), text))
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            cells(reader, leaf, move |value, text| binary(&about, value.as_bytes(), text))
        }
    }
}

/// Reads a batch at a time. `cell` may spell a value out in the string that it is given.
fn cells<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    leaf: ColumnDescPtr,
    cell: impl for<'a> Fn(&'a T::T, &'a mut String) -> FileCell<'a> + Send + 'static,
) -> LeafReader {
    let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let (mut left, mut level, mut value, mut text) = (0, 0, 0, String::new());
    let (defined, is_list) = (leaf.max_def_level(), leaf.max_rep_level() > 0);
    Box::new(move |rows| {
        if left == 0 {
            definitions.clear();
            repetitions.clear();
            values.clear();
            let read;
            (left, read, _) = reader.read_records(
                BATCH_ROWS,
                Some(&mut definitions),
                Some(&mut repetitions),
                &mut values,
            )?;
            let expected = definitions.iter().filter(|&&own| own == defined).count();
            ensure!(left > 0 && read >= expected, "it is cut short");
            (level, value) = (0, 0);
        }
        left -= 1;
        if !is_list {
            let is_defined = definitions.get(level).is_none_or(|&own| own == defined);
            (level, value) = (level + 1, value + usize::from(is_defined));
            rows.push(match is_defined {
                true => cell(&values[value - 1], &mut text),
                false => FileCell::Empty,
            });
            return Ok(());
        }
        let mut list = Vec::new();
        loop {
            let mut found = FileCell::Empty;
            if definitions.get(level) == Some(&defined) {
                found = cell(&values[value], &mut text);
                value += 1;
            }
            level += 1;
            list.push(match found {
                FileCell::Integer(integer) => integer.into(),
                FileCell::Real(real) => real.into(),
                FileCell::Blob(blob) => hex::encode(blob).into(),
                _ => Value::from(found.text()),
            });
            if repetitions.get(level).is_none_or(|&own| own == 0) {
                let list = Some(list).filter(|list| list[..] != [Value::Null]);
                rows.push(FileCell::Text(
                    &list.map(|list| Value::Array(list).to_string()).unwrap_or_default(),
                ));
                return Ok(());
            }
        }
    })
}

#[inline]
fn integer<'a>(leaf: &ColumnDescriptor, value: i64, text: &'a mut String) -> FileCell<'a> {
    let field = match (leaf.converted_type(), leaf.logical_type_ref()) {
        (ConvertedType::DECIMAL, _) => return digits(&format!("{value}e-{}", leaf.type_scale())),
        (ConvertedType::UINT_64, _) if value < 0 => Field::ULong(value as u64),
        (ConvertedType::DATE, _) => Field::Date(value as i32),
        (ConvertedType::TIME_MILLIS, _) => Field::TimeMillis(value as i32),
        (ConvertedType::TIME_MICROS, _) => Field::TimeMicros(value),
        (ConvertedType::TIMESTAMP_MILLIS, _) => Field::TimestampMillis(value),
        (ConvertedType::TIMESTAMP_MICROS, _) => Field::TimestampMicros(value),
        (_, Some(LogicalType::Timestamp(about))) => match about.unit {
            TimeUnit::MILLIS => Field::TimestampMillis(value),
            TimeUnit::MICROS => Field::TimestampMicros(value),
            TimeUnit::NANOS => Field::TimestampMicros(value.div_euclid(1000)),
        },
        _ => return FileCell::Integer(value),
    };
    shown(field, text)
}

#[inline]
fn binary<'a>(leaf: &ColumnDescPtr, bytes: &'a [u8], text: &'a mut String) -> FileCell<'a> {
    match leaf.converted_type() {
        ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON => {
            str::from_utf8(bytes).map_or(FileCell::Blob(bytes), FileCell::Text)
        }
        ConvertedType::DECIMAL if !bytes.is_empty() => {
            let decimal = Decimal::from_bytes(
                bytes.to_vec().into(),
                leaf.type_precision(),
                leaf.type_scale(),
            );
            *text = Field::Decimal(decimal).to_string().trim_end_matches('.').to_owned();
            if leaf.type_scale() == 0 { FileCell::Raw(text) } else { digits(text) }
        }
        _ if leaf.logical_type_ref() == Some(&LogicalType::Uuid) => {
            *text = hex::encode(bytes);
            [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
            FileCell::Text(text)
        }
        _ if leaf.logical_type_ref() == Some(&LogicalType::Float16) => {
            let half = Field::convert_byte_array(leaf, bytes.to_vec().into());
            half.map_or(FileCell::Blob(bytes), |half| digits(&half.to_string()))
        }
        _ => FileCell::Blob(bytes),
    }
}

fn digits(number: &str) -> FileCell<'static> {
    parse_number(number).map_or(FileCell::Empty, FileCell::Real)
}

fn shown(field: Field, text: &mut String) -> FileCell<'_> {
    *text = field.to_string().trim_end_matches(" +00:00").to_owned();
    // As SQLite writes a time: in UTC, and in whole seconds if it can.
    let whole = text.split_once('.').filter(|(_, rest)| rest.bytes().all(|digit| digit == b'0'));
    text.truncate(whole.map_or(text.len(), |(whole, _)| whole.len()));
    FileCell::Text(text)
}
