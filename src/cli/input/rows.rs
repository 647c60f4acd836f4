//! Rows of cells in one buffer: what every reader produces.

use std::fmt;

/// SQLite's limit for a table.
pub const MAX_COLUMNS: usize = 2000;

/// A value, of the type that its format gives it.
#[derive(Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Empty,
    /// Text as someone typed it, which may stand for a number.
    Raw(&'a str),
    Text(&'a str),
    Integer(i64),
    Real(f64),
    Blob(&'a [u8]),
}

impl<'a> Cell<'a> {
    pub fn is_empty(self) -> bool {
        matches!(self, Self::Empty)
    }

    pub fn text(self) -> Option<&'a str> {
        if let Self::Raw(text) | Self::Text(text) = self { Some(text) } else { None }
    }
}

/// As messages show it.
impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Real(real) => write!(f, "{real}"),
            Self::Blob(blob) => write!(f, "a blob of {} bytes", blob.len()),
            _ => write!(f, "{:?}", self.text().unwrap_or_default()),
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
    Blob(usize, u32),
}

/// Rows of any lengths, each with its line (or row, or feature) number in the file. Text is kept
/// without the spaces around it, and a row of empty cells is no row.
#[derive(Default)]
pub struct Rows {
    text: String,
    blobs: Vec<u8>,
    cells: Vec<Stored>,
    rows: Vec<Span>,
    /// The first cell of the row being added.
    open: usize,
}

struct Span {
    first_cell: usize,
    width: usize,
    line: u64,
}

impl Rows {
    /// Adds a cell to the row that `end_row` will close.
    #[inline]
    pub fn push(&mut self, cell: Cell) {
        let mut keep = |text: &str, stored: fn(usize, u32) -> Stored| {
            let (start, text) = (self.text.len(), text.trim());
            self.text.push_str(text);
            if text.is_empty() { Stored::Empty } else { stored(start, text.len() as u32) }
        };
        self.cells.push(match cell {
            Cell::Empty => Stored::Empty,
            Cell::Raw(text) => keep(text, Stored::Raw),
            Cell::Text(text) => keep(text, Stored::Text),
            Cell::Integer(integer) => Stored::Integer(integer),
            Cell::Real(real) => Stored::Real(real),
            Cell::Blob(blob) => {
                self.blobs.extend(blob);
                Stored::Blob(self.blobs.len() - blob.len(), blob.len() as u32)
            }
        });
    }

    /// Adds raw cells that lie end to end in `text`, with one copy.
    #[inline]
    pub fn push_joined(&mut self, text: &str, ends: &[usize]) {
        let (offset, mut start) = (self.text.len(), 0);
        self.cells.extend(ends.iter().map(|&end| {
            let cell = &text[start..end];
            let (before, kept) = match cell.as_bytes() {
                [b'!'..=b'~', .., b'!'..=b'~'] => (0, cell.len()),
                _ => (cell.len() - cell.trim_start().len(), cell.trim().len()),
            };
            let first = offset + std::mem::replace(&mut start, end) + before;
            if kept == 0 { Stored::Empty } else { Stored::Raw(first, kept as u32) }
        }));
        self.text.push_str(text);
    }

    /// Adds a feature's position, as the last two cells of its row.
    pub fn push_position(&mut self, position: Option<[f64; 2]>) {
        self.cells.extend(position.map_or([Stored::Empty; 2], |at| at.map(Stored::Real)));
    }

    #[inline]
    pub fn end_row(&mut self, line: u64) {
        let (first_cell, width) = (self.open, self.cells.len() - self.open);
        if self.cells[first_cell..].iter().all(|cell| matches!(cell, Stored::Empty)) {
            return self.cells.truncate(first_cell);
        }
        self.rows.push(Span { first_cell, width, line });
        self.open = self.cells.len();
    }

    /// Empty rows with room for as many as `other` has.
    pub fn with_room_of(other: &Self) -> Self {
        Self {
            text: String::with_capacity(other.text.capacity()),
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
        self.text.len() + self.blobs.len() + size_of_val(self.cells.as_slice())
    }

    pub fn line(&self, row: usize) -> u64 {
        self.rows[row].line
    }

    pub fn width(&self, row: usize) -> usize {
        self.rows[row].width
    }

    /// A cell, which is empty past the end of its row.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let row = &self.rows[row];
        match if column < row.width { self.cells[row.first_cell + column] } else { Stored::Empty } {
            Stored::Empty => Cell::Empty,
            Stored::Raw(start, len) => Cell::Raw(&self.text[start..start + len as usize]),
            Stored::Text(start, len) => Cell::Text(&self.text[start..start + len as usize]),
            Stored::Integer(integer) => Cell::Integer(integer),
            Stored::Real(real) => Cell::Real(real),
            Stored::Blob(start, len) => Cell::Blob(&self.blobs[start..start + len as usize]),
        }
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        (0..self.width(row)).map(move |column| self.cell(row, column))
    }

    /// The cells of a column that are not empty.
    pub fn filled(&self, column: usize) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(move |row| self.cell(row, column)).filter(|cell| !cell.is_empty())
    }
}
