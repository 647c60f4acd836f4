//! Rows of cells in one buffer: what every reader produces.

use std::fmt;
use std::ops::RangeInclusive;

use geo::Geometry;

use crate::store::value::{is_missing, parse_number};

/// SQLite's limit for a table.
pub const MAX_COLUMNS: usize = 2000;
pub const CELL_BYTES: usize = size_of::<Stored>();

/// A value, of the type that its format gives it.
#[derive(Clone, Copy, PartialEq)]
pub enum FileCell<'a> {
    Empty,
    /// Text as someone typed it, which may stand for a number.
    Raw(&'a str),
    Text(&'a str),
    Integer(i64),
    Real(f64),
    /// A fraction that a workbook shows as a percentage.
    Percent(f64),
    Blob(&'a [u8]),
    Point([f64; 2]),
    Geometry(&'a Geometry),
}

impl<'a> FileCell<'a> {
    pub fn is_empty(self) -> bool {
        matches!(self, Self::Empty)
    }

    /// Whether it is empty, or says `NA` or the like.
    #[inline]
    pub fn is_missing(self) -> bool {
        // No spelling of a missing value ends in a digit.
        let says_so = |text: &str| {
            !text.ends_with(|c: char| c.is_ascii_digit()) && is_missing(text.as_bytes())
        };
        self.is_empty() || self.text().is_some_and(says_so)
    }

    /// Whether it is a number in some spelling, which tells data from names.
    pub fn is_number(self) -> bool {
        match self.text() {
            Some(text) => parse_number(&text.trim_end_matches('%').replace(',', ".")).is_some(),
            None => matches!(self, Self::Integer(_) | Self::Real(_) | Self::Percent(_)),
        }
    }

    #[inline]
    pub fn text(self) -> Option<&'a str> {
        if let Self::Raw(text) | Self::Text(text) = self { Some(text) } else { None }
    }
}

/// As messages show it.
impl fmt::Display for FileCell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Real(real) | Self::Percent(real) => write!(f, "{real}"),
            Self::Blob(blob) => write!(f, "a blob of {} bytes", blob.len()),
            Self::Point(_) | Self::Geometry(_) => f.write_str("a geometry"),
            _ => f.pad(&format!("{:?}", self.text().unwrap_or_default())),
        }
    }
}

/// A cell whose bytes are in a buffer, by their start and length.
#[derive(Clone, Copy)]
enum Stored {
    Empty,
    Raw(usize, u32),
    Text(usize, u32),
    Integer(i64),
    Real(f64),
    Percent(f64),
    Blob(usize, u32),
    Point(usize),
    Geometry(usize),
}

/// Rows of any lengths, each with its line (or row, or feature) number in the file. Text is kept
/// without the spaces around it.
#[derive(Default)]
pub struct Rows {
    text: String,
    blobs: Vec<u8>,
    points: Vec<[f64; 2]>,
    geometries: Vec<Geometry>,
    /// What the vertices of geometries take, and what text that cells share will take in a table.
    other_bytes: usize,
    cells: Vec<Stored>,
    rows: Vec<CellSpan>,
    /// The first cell of the row being added, and the start of its text.
    open: usize,
    open_text: usize,
}

struct CellSpan {
    first_cell: usize,
    width: usize,
    line: u64,
}

impl Rows {
    /// Adds a cell to the row that `end_row` will close.
    // Most callers know the kind of cell, which inlining turns into one branch.
    #[inline(always)]
    pub fn push(&mut self, cell: FileCell) {
        let mut keep = |text: &str, stored: fn(usize, u32) -> Stored| {
            let (start, text) = (self.text.len(), text.trim());
            self.text.push_str(text);
            if text.is_empty() { Stored::Empty } else { stored(start, text.len() as u32) }
        };
        self.cells.push(match cell {
            FileCell::Empty => Stored::Empty,
            FileCell::Raw(text) => keep(text, Stored::Raw),
            FileCell::Text(text) => keep(text, Stored::Text),
            FileCell::Integer(integer) => Stored::Integer(integer),
            FileCell::Real(real) if real.is_nan() => Stored::Empty,
            FileCell::Real(real) => Stored::Real(real),
            FileCell::Percent(real) => Stored::Percent(real),
            FileCell::Point(point) => {
                self.points.push(point);
                Stored::Point(self.points.len() - 1)
            }
            FileCell::Geometry(geometry) => return self.push_geometry(Some(geometry.clone())),
            FileCell::Blob(blob) => {
                self.blobs.extend(blob);
                Stored::Blob(self.blobs.len() - blob.len(), blob.len() as u32)
            }
        });
    }

    #[inline]
    pub fn push_geometry(&mut self, geometry: Option<Geometry>) {
        let Some(geometry) = geometry else { return self.cells.push(Stored::Empty) };
        self.other_bytes += geo::CoordsIter::coords_count(&geometry) * size_of::<geo::Coord>();
        self.cells.push(Stored::Geometry(self.geometries.len()));
        self.geometries.push(geometry);
    }

    /// Adds the raw cells between the delimiters in `text`, with one copy.
    #[inline]
    pub fn push_split(&mut self, text: &str, delimiter: u8) {
        let (offset, mut start) = (self.text.len(), 0);
        for end in memchr::memchr_iter(delimiter, text.as_bytes()).chain([text.len()]) {
            let cell = &text[start..end];
            let (before, kept) = match cell.as_bytes() {
                [b'!'..=b'~', .., b'!'..=b'~'] => (0, cell.len()),
                _ => (cell.len() - cell.trim_start().len(), cell.trim().len()),
            };
            self.cells.push(if kept == 0 {
                Stored::Empty
            } else {
                Stored::Raw(offset + start + before, kept as u32)
            });
            start = end + 1;
        }
        self.text.push_str(text);
    }

    #[inline]
    pub fn end_row(&mut self, line: u64) {
        self.rows.push(CellSpan {
            first_cell: self.open,
            width: self.cells.len() - self.open,
            line,
        });
        (self.open, self.open_text) = (self.cells.len(), self.text.len());
    }

    /// Returns the width of the row, if it is one.
    #[inline]
    pub fn end_row_unless_blank(&mut self, line: u64) -> Option<usize> {
        let cells = &self.cells[self.open..];
        let width = cells.iter().any(|cell| !matches!(cell, Stored::Empty)).then_some(cells.len());
        if width.is_some() {
            self.end_row(line);
        } else {
            self.cells.truncate(self.open);
            self.text.truncate(self.open_text);
        }
        width
    }

    /// Gives each row `width` cells, less the `dropped` column, and then the position that
    /// `locate` finds for it.
    #[inline]
    pub fn add_positions<E>(
        &mut self,
        width: usize,
        dropped: Option<usize>,
        mut locate: impl FnMut(&Self, usize) -> Result<Option<[f64; 2]>, E>,
    ) -> Result<(), E> {
        let new_width = width + 2 - usize::from(dropped.is_some());
        let mut cells = Vec::with_capacity(self.len() * new_width);
        for row in 0..self.len() {
            let own = &self.cells[self.rows[row].first_cell..][..self.width(row)];
            for column in (0..width).filter(|&column| Some(column) != dropped) {
                cells.push(own.get(column).copied().unwrap_or(Stored::Empty));
            }
            cells.extend(locate(self, row)?.map_or([Stored::Empty; 2], |at| at.map(Stored::Real)));
            (self.rows[row].first_cell, self.rows[row].width) = (row * new_width, new_width);
        }
        (self.open, self.cells) = (cells.len(), cells);
        Ok(())
    }

    /// Replaces a cell, unless its row ends before it.
    pub fn set(&mut self, row: usize, column: usize, cell: FileCell) {
        if column < self.width(row) {
            self.push(cell);
            self.cells.swap_remove(self.rows[row].first_cell + column);
        }
    }

    /// Copies a column's cell in the first of these lines to the other rows among them.
    pub fn fill_down(&mut self, lines: RangeInclusive<u64>, column: usize) {
        let first = self.rows.partition_point(|row| row.line < *lines.start());
        let [top, below @ ..] = &mut self.rows[first..] else { return };
        if top.line != *lines.start() || column >= top.width {
            return;
        }
        for row in below.iter_mut().take_while(|row| row.line <= *lines.end()) {
            if column >= row.width {
                let (old, first_cell) =
                    (row.first_cell..row.first_cell + row.width, self.cells.len());
                self.cells.extend_from_within(old);
                self.cells.resize(first_cell + top.width, Stored::Empty);
                (row.first_cell, row.width, self.open) = (first_cell, top.width, self.cells.len());
            }
            let cell = self.cells[top.first_cell + column];
            self.cells[row.first_cell + column] = cell;
            if let Stored::Raw(_, len) = cell {
                self.other_bytes += len as usize;
            }
        }
    }

    /// Empty rows with room for as many as `other` has.
    pub fn with_room_of(other: &Self) -> Self {
        Self {
            text: String::with_capacity(other.text.capacity()),
            blobs: Vec::with_capacity(other.blobs.capacity()),
            points: Vec::with_capacity(other.points.len()),
            geometries: Vec::with_capacity(other.geometries.len()),
            cells: Vec::with_capacity(other.cells.len()),
            rows: Vec::with_capacity(other.rows.len()),
            ..Self::default()
        }
    }

    /// Whether some cell, or a row that was skipped, has a comma.
    pub fn has_comma(&self) -> bool {
        self.text.contains(',')
    }

    /// Forgets the first `count` rows.
    pub fn skip(&mut self, count: usize) {
        self.rows.drain(..count);
    }

    /// Forgets the empty columns to the left of a table.
    pub fn drop_margin(&mut self) {
        let margins =
            (0..self.len()).filter_map(|row| self.row(row).position(|cell| !cell.is_empty()));
        let margin = margins.min().unwrap_or(0);
        for row in &mut self.rows {
            row.first_cell += margin;
            row.width -= margin;
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The memory that the rows take, roughly.
    pub fn bytes(&self) -> usize {
        let geometries = size_of_val(self.geometries.as_slice())
            + size_of_val(self.points.as_slice())
            + self.other_bytes;
        let cells = size_of_val(self.cells.as_slice()) + size_of_val(self.rows.as_slice());
        self.text.len() + self.blobs.len() + geometries + cells
    }

    pub fn line(&self, row: usize) -> u64 {
        self.rows[row].line
    }

    pub fn width(&self, row: usize) -> usize {
        self.rows[row].width
    }

    /// A cell, which is empty past the end of its row.
    #[inline(always)]
    pub fn cell(&self, row: usize, column: usize) -> FileCell<'_> {
        let row = &self.rows[row];
        match if column < row.width { self.cells[row.first_cell + column] } else { Stored::Empty } {
            Stored::Empty => FileCell::Empty,
            Stored::Raw(start, len) => FileCell::Raw(&self.text[start..start + len as usize]),
            Stored::Text(start, len) => FileCell::Text(&self.text[start..start + len as usize]),
            Stored::Integer(integer) => FileCell::Integer(integer),
            Stored::Real(real) => FileCell::Real(real),
            Stored::Percent(real) => FileCell::Percent(real),
            Stored::Point(place) => FileCell::Point(self.points[place]),
            Stored::Geometry(place) => FileCell::Geometry(&self.geometries[place]),
            Stored::Blob(start, len) => FileCell::Blob(&self.blobs[start..start + len as usize]),
        }
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = FileCell<'_>> {
        (0..self.width(row)).map(move |column| self.cell(row, column))
    }

    /// The cells of a column that are not empty.
    pub fn filled(&self, column: usize) -> impl Iterator<Item = FileCell<'_>> {
        (0..self.len()).map(move |row| self.cell(row, column)).filter(|cell| !cell.is_empty())
    }
}
