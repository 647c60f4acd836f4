//! Files of sites or points, as people save them. Every format, told by its content, becomes one
//! thing: named columns over rows of text.

mod delimited;
mod features;
mod header;
mod layer;
mod rows;
mod text;
mod xlsx;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;

use self::delimited::Delimited;
pub use self::header::{mentions, same};
pub use self::rows::Rows;
use super::report::unknown;
use crate::dataset::Coordinates;

/// SQLite's limit for a table.
const MAX_COLUMNS: usize = 2000;
const BLOCK: usize = 1 << 16;
const CHUNK_ROWS: usize = 1 << 15;
const CHUNK_BYTES: usize = 1 << 22;

type Bytes = Box<dyn Read + Send>;

/// What to look for in a file, and what the user has said about it.
#[derive(Default)]
pub struct Request {
    /// Names by which the header is known.
    pub wanted: Vec<String>,
    /// The sheet of a workbook or the table of a database.
    pub layer: Option<String>,
    /// The flag that sets `layer`.
    pub layer_flag: &'static str,
    pub geometry: Option<String>,
    pub encoding: Option<&'static Encoding>,
    pub delimiter: Option<u8>,
}

impl Request {
    fn choose_layer<'a>(&self, kind: &str, names: &'a [String]) -> Result<&'a str> {
        match (&self.layer, names) {
            (Some(asked), _) => match names.iter().find(|name| same(name, asked)) {
                Some(name) => Ok(name),
                None => Err(unknown(kind, asked, names)),
            },
            (None, [only]) => Ok(only),
            (None, []) => bail!("it has no {kind}"),
            (None, _) => bail!("choose a {kind} with {}: {}", self.layer_flag, names.join(", ")),
        }
    }
}

/// A file, or standard input, whose first bytes have been seen.
pub struct Opened {
    path: PathBuf,
    /// Nothing for a SQLite database, which only SQLite may hold open.
    bytes: Option<Bytes>,
    /// Counts the bytes read. It is hidden until a command shows it.
    pub progress: ProgressBar,
}

impl Opened {
    /// Opens a path, where `-` is standard input.
    pub fn new(path: &Path) -> Result<Self> {
        let open = || -> io::Result<Self> {
            let progress = ProgressBar::hidden();
            let bytes: Bytes = if path == Path::new("-") {
                Box::new(io::stdin())
            } else {
                let file = File::open(path)?;
                if file.metadata()?.is_file() {
                    progress.set_length(file.metadata()?.len());
                }
                Box::new(file)
            };
            let (start, bytes) = peek(Box::new(progress.wrap_read(bytes)), BLOCK)?;
            let is_database = start.starts_with(DATABASE) && progress.length().is_some();
            Ok(Self { path: path.to_owned(), bytes: (!is_database).then_some(bytes), progress })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn is_database(&self) -> bool {
        self.bytes.is_none()
    }

    /// The file's name without its extensions.
    pub fn stem(&self) -> String {
        let gzipped = self.path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
        let path = if gzipped { self.path.with_extension("") } else { self.path.clone() };
        match path.file_stem() {
            Some(stem) if stem != "-" => stem.to_string_lossy().into_owned(),
            _ => "stdin".to_owned(),
        }
    }

    /// Reads as far as the header.
    pub fn read(self, request: &Request) -> Result<Input> {
        let is_stdin = self.path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { self.path.display().to_string() };
        let mut input = match self.bytes {
            Some(bytes) => read_bytes(bytes, request),
            None => layer::read(&self.path, request),
        }
        .context(name.clone())?;
        header::distinguish(&mut input.columns, &request.wanted).context(name.clone())?;
        input.is_text.resize(input.columns.len(), false);
        input.name = name;
        Ok(input)
    }
}

const DATABASE: &[u8] = b"SQLite format 3\0";

fn read_bytes(bytes: Bytes, request: &Request) -> Result<Input> {
    let (mut start, mut bytes) = peek(bytes, BLOCK)?;
    if start.starts_with(b"\x1f\x8b") {
        (start, bytes) = peek(Box::new(MultiGzDecoder::new(bytes)), BLOCK)?;
    }
    ensure!(!start.starts_with(DATABASE), "a database must be a plain file, not piped or gzipped");
    ensure!(
        !start.starts_with(b"\xd0\xcf\x11\xe0"),
        "it is an xls workbook or has a password; save it as xlsx or CSV"
    );
    if start.starts_with(b"PK\x03\x04") {
        let mut workbook = Vec::new();
        bytes.read_to_end(&mut workbook)?;
        return xlsx::read(workbook, request);
    }
    let (start, text) = peek(text::decode(bytes, request.encoding)?, BLOCK)?;
    if start.trim_ascii_start().starts_with(b"{") {
        return features::read(text);
    }
    let mut stream = Delimited::new(text, &start, request);
    let mut rows = Rows::default();
    stream.read(&mut rows, is_chunk)?;
    Ok(Input { stream: Some(stream), ..Input::below_header(rows, "line", request)? })
}

fn is_chunk(rows: &Rows) -> bool {
    rows.len() >= CHUNK_ROWS || rows.bytes() >= CHUNK_BYTES
}

/// A copy of the first `len` bytes, and all of the bytes again.
fn peek(mut bytes: Bytes, len: usize) -> io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(len as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

/// The columns of a file, and its rows still to be taken.
pub struct Input {
    /// What messages call the file.
    pub name: String,
    /// What messages call a row: a line, row or feature.
    pub unit: &'static str,
    pub columns: Vec<String>,
    /// For each column, whether the format says that it is text, whatever it looks like.
    pub is_text: Vec<bool>,
    /// The columns that were made from a geometry.
    pub position: Option<Coordinates>,
    /// The column that the format calls its primary key.
    pub key: Option<usize>,
    rows: Rows,
    stream: Option<Delimited>,
}

impl Input {
    fn new(columns: Vec<String>, rows: Rows, unit: &'static str) -> Self {
        let (name, is_text) = Default::default();
        Self { name, unit, columns, is_text, position: None, key: None, rows, stream: None }
    }

    fn below_header(mut rows: Rows, unit: &'static str, request: &Request) -> Result<Self> {
        Ok(Self::new(header::take(&mut rows, &request.wanted)?, rows, unit))
    }

    /// Names the two cells at the end of each row, which hold its geometry's coordinates.
    fn add_position_columns(&mut self, geographic: bool) {
        let mut names = if geographic { ["lon", "lat"] } else { ["x", "y"] }.map(str::to_owned);
        if names.iter().any(|name| self.column(name).is_some()) {
            names = names.map(|name| format!("geometry_{name}"));
        }
        self.columns.extend(names.clone());
        self.position = Some(match geographic {
            true => Coordinates::Geographic(names),
            false => Coordinates::Euclidean(names.into()),
        });
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| same(column, name))
    }

    /// How messages name a row.
    pub fn place(&self, rows: &Rows, row: usize) -> String {
        format!("{}: {} {}", self.name, self.unit, rows.line(row))
    }

    /// How messages name a cell.
    pub fn place_of_cell(&self, rows: &Rows, row: usize, column: usize) -> String {
        format!("{}, column {}", self.place(rows, row), self.columns[column])
    }

    /// The next rows, or none at the end. Delimited text comes in chunks of bounded size.
    pub fn take_chunk(&mut self) -> Result<Rows> {
        let rows = self.take(is_chunk)?;
        self.rows = Rows::with_room_of(&rows);
        Ok(rows)
    }

    pub fn take_all(&mut self) -> Result<Rows> {
        self.take(|_| false)
    }

    fn take(&mut self, enough: impl Fn(&Rows) -> bool) -> Result<Rows> {
        let mut rows = std::mem::take(&mut self.rows);
        if let Some(stream) = &mut self.stream {
            stream.read(&mut rows, enough).with_context(|| self.name.clone())?;
        }
        (0..rows.len()).try_for_each(|row| self.check_width(&rows, row))?;
        Ok(rows)
    }

    /// A field too many or too few would shift values into the wrong columns.
    fn check_width(&self, rows: &Rows, row: usize) -> Result<()> {
        let (found, expected) = (rows.width(row), self.columns.len());
        let is_short = self.stream.is_some() && found < expected;
        let is_long = (expected..found).any(|column| !rows.cell(row, column).is_empty());
        ensure!(
            !is_short && !is_long,
            "{}: the header has {expected} fields, but this row has {found}: {:.200}",
            self.place(rows, row),
            format!("{:?}", rows.row(row).collect::<Vec<_>>())
        );
        Ok(())
    }
}
