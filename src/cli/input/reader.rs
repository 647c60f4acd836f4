//! What a format's reader is asked, and what it gives.

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;
use indicatif::ProgressBar;

use super::header::{self, same};
use super::rows::Rows;
use crate::cli::report::unknown;
use crate::dataset::Coordinates;

const CHUNK_ROWS: usize = 1 << 15;
const CHUNK_BYTES: usize = 1 << 22;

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
    pub fn choose_layer<'a>(&self, kind: &str, names: &'a [String]) -> Result<&'a str> {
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

/// Adds a file's next rows, and says whether there may be more.
pub type Stream = Box<dyn FnMut(&mut Rows) -> Result<bool> + Send>;

/// The columns of a file, and its rows still to be taken.
pub struct Input {
    /// What messages call the file.
    pub name: String,
    /// What messages call a row: a line, row or feature.
    pub unit: &'static str,
    pub columns: Vec<String>,
    /// The columns that were made from a geometry.
    pub position: Option<Coordinates>,
    /// The column that the format calls its primary key.
    pub key: Option<usize>,
    /// Counts the bytes read.
    pub progress: ProgressBar,
    rows: Rows,
    pub(super) stream: Option<Stream>,
}

impl Input {
    pub(super) fn new(columns: Vec<String>, rows: Rows, unit: &'static str) -> Self {
        let (name, progress) = (String::new(), ProgressBar::hidden());
        Self { name, unit, columns, progress, position: None, key: None, rows, stream: None }
    }

    pub(super) fn below_header(
        mut rows: Rows,
        unit: &'static str,
        request: &Request,
    ) -> Result<Self> {
        Ok(Self::new(header::take(&mut rows, &request.wanted)?, rows, unit))
    }

    /// Names the two cells at the end of each row, which hold its geometry's coordinates.
    pub(super) fn add_position_columns(&mut self, geographic: bool) {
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
        let rows = self.take(|rows| rows.len() >= CHUNK_ROWS || rows.bytes() >= CHUNK_BYTES)?;
        self.rows = Rows::with_room_of(&rows);
        Ok(rows)
    }

    pub fn take_all(&mut self) -> Result<Rows> {
        self.take(|_| false)
    }

    fn take(&mut self, enough: impl Fn(&Rows) -> bool) -> Result<Rows> {
        let mut rows = std::mem::take(&mut self.rows);
        if let Some(stream) = &mut self.stream {
            while !enough(&rows) && stream(&mut rows).with_context(|| self.name.clone())? {}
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
            "{}: the header has {expected} fields, but this row has {found}: [{:.200}]",
            self.place(rows, row),
            rows.row(row).map(|cell| cell.to_string()).collect::<Vec<_>>().join(", ")
        );
        Ok(())
    }
}
