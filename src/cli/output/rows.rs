//! Results as an aligned table, CSV or JSON. Fields are encoded one by one into bytes, so that a
//! piece of a row, such as a site's own columns, can be encoded once and copied many times.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::ops::Range;

use clap::{Args, ValueEnum};
use comfy_table::{CellAlignment, LineStyle, Table, TableStyle};
use rusqlite::{Statement, types::ValueRef};

use crate::Space;
use crate::cli::report::printable;
use crate::dataset::parse_number;

const BUFFER_BYTES: usize = 1 << 18;
/// In a table's buffer, starts a field that is text, and so aligned to the left.
const TEXT_MARK: char = '\u{2}';

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Args)]
pub struct Printing {
    /// How to print [default: a table on a terminal, CSV otherwise]
    #[arg(long)]
    pub format: Option<Format>,
}

impl Printing {
    pub fn format(&self) -> Format {
        self.format.unwrap_or(if io::stdout().is_terminal() { Format::Table } else { Format::Csv })
    }
}

/// How a table shows a column's reals. CSV and JSON always give them in full.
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
    columns: Vec<Column>,
    csv: csv_core::Writer,
}

struct Column {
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
                Format::Table => vec![b'\t'],
                Format::Csv | Format::Json => vec![b','],
            };
            if format == Format::Json {
                json_string(&mut lead, &name);
                lead.push(b':');
            }
            Column { name, unit, lead }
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

    pub fn nulls(&self, out: &mut Vec<u8>, columns: Range<usize>) {
        columns.for_each(|column| self.field(out, column, ValueRef::Null));
    }

    /// Appends the field of one column.
    // Most callers know the type of the value, which inlining turns into one branch.
    #[inline(always)]
    pub fn field(&self, out: &mut Vec<u8>, column: usize, value: ValueRef) {
        let column = self.begin(out, column);
        match (self.format, value) {
            (_, ValueRef::Integer(integer)) => {
                out.extend(itoa::Buffer::new().format(integer).as_bytes())
            }
            (Format::Table, ValueRef::Real(real)) => out.extend(column.unit.show(real).as_bytes()),
            (Format::Table, ValueRef::Null) => {}
            (Format::Table, _) => {
                out.extend(format!("{TEXT_MARK}{}", printable(&text(value))).bytes())
            }
            // JSON has no word for infinity. This is how SQLite writes it.
            (Format::Json, ValueRef::Real(f64::INFINITY)) => out.extend(b"9e999"),
            (Format::Json, ValueRef::Real(f64::NEG_INFINITY)) => out.extend(b"-9e999"),
            (_, ValueRef::Real(real)) => out.extend(zmij::Buffer::new().format(real).as_bytes()),
            (Format::Json, ValueRef::Null) => out.extend(b"null"),
            (Format::Json, _) => json_string(out, &text(value)),
            (Format::Csv, ValueRef::Text(text)) => self.csv_text(out, text),
            (Format::Csv, _) => out.extend(text(value).as_bytes()),
        }
    }

    /// Appends a number that is already written out, in a format that takes any spelling.
    #[inline]
    pub fn numeral(&self, out: &mut Vec<u8>, column: usize, numeral: &str) {
        debug_assert!(self.format != Format::Json);
        self.begin(out, column);
        out.extend(numeral.as_bytes());
    }

    #[inline]
    fn begin(&self, out: &mut Vec<u8>, column: usize) -> &Column {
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
    pub fn of_distance(space: Space) -> Self {
        if space == Space::Sphere { Self::Metres } else { Self::Rounded }
    }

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

/// Writes the rows of one result.
pub struct Output<'a, W: Write> {
    layout: &'a Layout,
    sink: W,
    buffer: Vec<u8>,
    rows: u64,
}

impl<'a, W: Write> Output<'a, W> {
    pub fn new(layout: &'a Layout, sink: W) -> Self {
        let mut buffer = Vec::new();
        match layout.format {
            Format::Table => {}
            Format::Json => buffer.push(b'['),
            Format::Csv => {
                for (position, column) in layout.columns.iter().enumerate() {
                    layout.field(&mut buffer, position, column.name.as_str().into());
                }
                buffer.push(b'\n');
            }
        }
        Self { layout, sink, buffer, rows: 0 }
    }

    /// Writes a row whose fields `encode` appends.
    #[inline]
    pub fn row_with(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush()?;
        }
        let is_json = self.layout.format == Format::Json;
        if is_json {
            self.buffer.extend(if self.rows == 0 { &b"\n{"[..] } else { b",\n{" });
        }
        let start = self.buffer.len();
        encode(&mut self.buffer);
        if self.buffer.len() == start && self.layout.format == Format::Csv {
            // CSV readers skip an empty line.
            self.buffer.extend(b"\"\"");
        }
        self.buffer.push(if is_json { b'}' } else { b'\n' });
        self.rows += 1;
        Ok(())
    }

    pub fn row<'v>(&mut self, values: impl IntoIterator<Item = ValueRef<'v>>) -> io::Result<()> {
        let layout = self.layout;
        self.row_with(|out| {
            values
                .into_iter()
                .enumerate()
                .for_each(|(column, value)| layout.field(out, column, value));
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.layout.format == Format::Json {
            self.buffer.extend(b"\n]\n");
        }
        self.flush()?;
        self.sink.flush()
    }

    /// A long table comes in pages, each aligned by itself, so that memory stays bounded.
    fn flush(&mut self) -> io::Result<()> {
        match self.layout.format {
            Format::Table => writeln!(self.sink, "{}", self.page().trim_fmt())?,
            Format::Csv | Format::Json => self.sink.write_all(&self.buffer)?,
        }
        self.buffer.clear();
        Ok(())
    }

    fn page(&self) -> Table {
        let mut table = Table::new();
        table.load_style(TableStyle::new().header_separator(LineStyle::new(' ', '-', ' ', ' ')));
        table.set_header(self.layout.columns.iter().map(|column| printable(&column.name)));
        let mut is_numeric = vec![true; self.layout.columns.len()];
        for line in String::from_utf8_lossy(&self.buffer).lines() {
            for (field, is_numeric) in line.split('\t').zip(&mut is_numeric) {
                *is_numeric &= !field.starts_with(TEXT_MARK);
            }
            table.add_row(line.split('\t').map(|field| field.trim_start_matches(TEXT_MARK)));
        }
        for (column, is_numeric) in table.column_iter_mut().zip(is_numeric) {
            if is_numeric {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table
    }
}

/// Runs a statement, and prints its result if it has columns.
pub fn print(statement: &mut Statement, format: Format) -> anyhow::Result<()> {
    let names = statement.column_names().map(|name| (name.to_owned(), Unit::Exact));
    let layout = Layout::new(format, names);
    let mut output = Output::new(&layout, io::stdout().lock());
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        output.row((0..layout.width()).map(|column| row.get_ref_unwrap(column)))?;
    }
    if layout.width() > 0 {
        output.finish()?;
    }
    Ok(())
}
