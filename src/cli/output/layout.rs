//! A result's columns, and its fields. They are encoded one by one into bytes, so that a piece of a
//! row, such as a site's own columns, can be encoded once and copied many times.

use std::borrow::Cow;
use std::ops::Range;

use clap::ValueEnum;
use rusqlite::types::ValueRef;

use super::{geopackage, table};
use crate::cli::report::printable;
use crate::store::value::parse_number;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
    Geojson,
    Gpkg,
}

impl Format {
    pub fn has_geometry(self) -> bool {
        matches!(self, Self::Geojson | Self::Gpkg)
    }

    /// Whether it tells numbers from text.
    #[inline]
    pub fn is_typed(self) -> bool {
        !matches!(self, Self::Table | Self::Csv)
    }

    fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::Geojson)
    }
}

/// How a table shows a column's reals. The other formats always give them in full.
#[derive(Clone, Copy)]
pub enum Unit {
    Exact,
    Rounded,
    Metres,
    SquareMetres,
}

/// Adds columns that describe a site. One whose name is taken gets the prefix `site_`.
pub fn add_site_columns(
    columns: &mut Vec<(String, Unit)>,
    results: &[(&str, Unit)],
    own: &[String],
) {
    let own = own.iter().map(|name| (name.as_str(), Unit::Exact));
    for (name, unit) in results.iter().copied().chain(own) {
        let mut name = name.to_owned();
        while columns.iter().any(|(taken, _)| taken.eq_ignore_ascii_case(&name)) {
            name.insert_str(0, "site_");
        }
        columns.push((name, unit));
    }
}

/// The columns of a result, and how their fields are encoded.
pub struct Layout {
    format: Format,
    columns: Vec<ResultColumn>,
    csv: csv_core::Writer,
}

struct ResultColumn {
    name: String,
    unit: Unit,
    /// What comes before each field: a separator, and in JSON the key.
    lead: Vec<u8>,
}

impl Layout {
    pub fn new(format: Format, columns: impl IntoIterator<Item = (String, Unit)>) -> Self {
        let column = |(position, (name, unit)): (usize, (String, Unit))| {
            let mut lead = match format {
                _ if position == 0 => Vec::new(),
                Format::Gpkg => Vec::new(),
                Format::Table => vec![b'\t'],
                Format::Csv | Format::Json | Format::Geojson => vec![b','],
            };
            if format.is_json() {
                json_string(&mut lead, &name);
                lead.push(b':');
            }
            ResultColumn { name, unit, lead }
        };
        let columns = columns.into_iter().enumerate().map(column).collect();
        Self { format, columns, csv: csv_core::Writer::new() }
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    pub fn nulls(&self, out: &mut Vec<u8>, columns: Range<usize>) {
        columns.for_each(|column| self.field(out, column, ValueRef::Null));
    }

    /// Appends the field of one column.
    // Most callers know the type of the value, which inlining turns into one branch.
    #[inline(always)]
    pub fn field(&self, out: &mut Vec<u8>, column: usize, value: ValueRef) {
        let column = self.begin(out, column);
        match (self.format, value) {
            (Format::Gpkg, _) => geopackage::encode(out, value),
            (_, ValueRef::Integer(integer)) => {
                out.extend(itoa::Buffer::new().format(integer).as_bytes())
            }
            (Format::Table, ValueRef::Real(real)) => out.extend(column.unit.show(real).as_bytes()),
            (Format::Table, ValueRef::Null) => {}
            (Format::Table, _) => out.extend(table::text_field(&printable(&text(value))).bytes()),
            // JSON has no word for infinity. This is how SQLite writes it.
            (Format::Json | Format::Geojson, ValueRef::Real(f64::INFINITY)) => out.extend(b"9e999"),
            (Format::Json | Format::Geojson, ValueRef::Real(f64::NEG_INFINITY)) => {
                out.extend(b"-9e999")
            }
            (_, ValueRef::Real(real)) => out.extend(zmij::Buffer::new().format(real).as_bytes()),
            (Format::Json | Format::Geojson, ValueRef::Null) => out.extend(b"null"),
            (Format::Json | Format::Geojson, _) => json_string(out, &text(value)),
            (Format::Csv, ValueRef::Text(text)) => self.csv_text(out, text),
            (Format::Csv, _) => out.extend(text(value).as_bytes()),
        }
    }

    /// Appends a number that is already written out, in a format that takes any spelling.
    #[inline]
    pub fn numeral(&self, out: &mut Vec<u8>, column: usize, numeral: &str) {
        debug_assert!(!self.format.is_typed());
        self.begin(out, column);
        out.extend(numeral.as_bytes());
    }

    /// Appends text that is known to be JSON, which JSON takes as it is.
    pub fn json(&self, out: &mut Vec<u8>, column: usize, json: &[u8]) {
        match str::from_utf8(json) {
            Ok(_) if self.format.is_json() => {
                self.begin(out, column);
                out.extend(json);
            }
            _ => self.field(out, column, ValueRef::Text(json)),
        }
    }

    #[inline]
    fn begin(&self, out: &mut Vec<u8>, column: usize) -> &ResultColumn {
        let column = &self.columns[column];
        match column.lead.as_slice() {
            [] => {}
            &[separator] => out.push(separator),
            lead => out.extend_from_slice(lead),
        }
        column
    }

    fn csv_text(&self, out: &mut Vec<u8>, text: &[u8]) {
        let guard: &[u8] = if is_formula(text) { b"'" } else { b"" };
        if !self.csv.should_quote(text) {
            out.extend(guard);
            return out.extend(text);
        }
        out.push(b'"');
        out.extend(guard);
        let start = out.len();
        out.resize(start + 2 * text.len(), 0);
        let (_, _, written) = csv_core::quote(text, &mut out[start..], b'"', b'"', true);
        out.truncate(start + written);
        out.push(b'"');
    }
}

/// Whether a spreadsheet would run this text. A number or a lone sign is harmless.
fn is_formula(text: &[u8]) -> bool {
    matches!(text, [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', _, ..])
        && str::from_utf8(text).ok().and_then(parse_number).is_none()
}

fn json_string(out: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(out, text).expect("a string can be written to memory");
}

/// A value as text from which a number reads back exactly. A blob is in hexadecimal.
pub fn text(value: ValueRef<'_>) -> Cow<'_, str> {
    match value {
        ValueRef::Null => "".into(),
        ValueRef::Integer(integer) => integer.to_string().into(),
        ValueRef::Real(real) => zmij::Buffer::new().format(real).to_owned().into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes),
        ValueRef::Blob(bytes) => hex::encode(bytes).into(),
    }
}

impl Unit {
    pub fn show(self, real: f64) -> String {
        match self {
            Self::Metres => format!("{real:.1} m"),
            Self::SquareMetres => format!("{real:.0} m²"),
            Self::Rounded if real == 0.0 || (1e-3..1e15).contains(&real) => format!("{real:.4}"),
            Self::Rounded => format!("{real:.2e}"),
            Self::Exact => text(ValueRef::Real(real)).into_owned(),
        }
    }
}
