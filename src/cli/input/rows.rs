//! Rows of text cells in one buffer: what every reader produces.

/// Rows of any lengths, each with its line (or row, or feature) number in the file.
#[derive(Default)]
pub struct Rows {
    text: String,
    /// Where each cell lies in `text`.
    cells: Vec<(usize, usize)>,
    rows: Vec<Row>,
}

struct Row {
    first_cell: usize,
    width: usize,
    line: u64,
}

impl Rows {
    pub fn push<S: AsRef<str>>(&mut self, line: u64, cells: impl IntoIterator<Item = S>) {
        let (mut text, mut ends) = (String::new(), Vec::new());
        for cell in cells {
            text.push_str(cell.as_ref());
            ends.push(text.len());
        }
        self.push_joined(line, &text, &ends);
    }

    /// Adds a row whose cells lie end to end in `text`, without the spaces around them. A row of
    /// empty cells is no row.
    #[inline]
    pub fn push_joined(&mut self, line: u64, text: &str, ends: &[usize]) {
        let (first_cell, offset) = (self.cells.len(), self.text.len());
        let (mut start, mut is_filled) = (0, false);
        self.cells.extend(ends.iter().map(|&end| {
            let cell = &text[start..end];
            let (before, kept) = match cell.as_bytes() {
                [b'!'..=b'~', .., b'!'..=b'~'] => (0, cell.len()),
                _ => (cell.len() - cell.trim_start().len(), cell.trim().len()),
            };
            let first = offset + start + before;
            (start, is_filled) = (end, is_filled || kept > 0);
            (first, first + kept)
        }));
        if is_filled {
            self.text.push_str(text);
            self.rows.push(Row { first_cell, width: ends.len(), line });
        } else {
            self.cells.truncate(first_cell);
        }
    }

    /// Empty rows with room for as many as `other` has.
    pub fn with_room_of(other: &Self) -> Self {
        Self {
            text: String::with_capacity(other.text.capacity()),
            cells: Vec::with_capacity(other.cells.len()),
            rows: Vec::with_capacity(other.rows.len()),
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
        self.text.len() + size_of_val(self.cells.as_slice())
    }

    pub fn line(&self, row: usize) -> u64 {
        self.rows[row].line
    }

    pub fn width(&self, row: usize) -> usize {
        self.rows[row].width
    }

    /// A cell's text, which is empty past the end of its row.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &str {
        let row = &self.rows[row];
        if column >= row.width {
            return "";
        }
        let (start, end) = self.cells[row.first_cell + column];
        &self.text[start..end]
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = &str> {
        (0..self.width(row)).map(move |column| self.cell(row, column))
    }

    /// The cells of a column that are not empty.
    pub fn filled(&self, column: usize) -> impl Iterator<Item = &str> {
        (0..self.len()).map(move |row| self.cell(row, column)).filter(|cell| !cell.is_empty())
    }
}
