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
    /// Adds a row, without the spaces around its cells. A row of empty cells is no row.
    pub fn push<S: AsRef<str>>(&mut self, line: u64, cells: impl IntoIterator<Item = S>) {
        let (first_cell, first_byte) = (self.cells.len(), self.text.len());
        for cell in cells {
            let start = self.text.len();
            self.text.push_str(cell.as_ref().trim());
            self.cells.push((start, self.text.len()));
        }
        if self.text.len() == first_byte {
            self.cells.truncate(first_cell);
        } else {
            self.rows.push(Row { first_cell, width: self.cells.len() - first_cell, line });
        }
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
